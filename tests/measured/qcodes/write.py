"""Write the files in this folder with the real QCoDeS (0.58): `pip install qcodes`, then run it.

The tests read the files and need no QCoDeS.
"""

import gzip
import tempfile
from pathlib import Path

import numpy as np
from qcodes.dataset import (
    Measurement,
    initialise_or_create_database_at,
    load_or_create_experiment,
)
from qcodes.parameters import ManualParameter

HERE = Path(__file__).parent
TESLA, MILLIVOLT = np.linspace(0, 1, 5), np.linspace(-0.4, 0.4, 21)


def signal(tesla, millivolt):
    return 1 + tesla + millivolt + 5 * millivolt**2


def run(*, points=None, shaped=False, phase=None, buffered=False, gates=(None,)):
    field = ManualParameter("B", label="Magnetic field", unit="T")
    bias = ManualParameter("dac_ch2", label="Bias", unit="V")
    gate = ManualParameter("plunger", label="Plunger gate", unit="V")
    conductance = ManualParameter("lockin_G", label="Conductance", unit="e^2/h")
    fridge = ManualParameter("T_mc", label="Mixing chamber", unit="K")
    axes = (field, bias) if gates == (None,) else (gate, field, bias)
    measurement = Measurement()
    for axis in axes:
        buffer = buffered and axis is bias
        measurement.register_parameter(axis, paramtype="array" if buffer else "numeric")
    kind = "array" if buffered else "numeric" if phase is None else "complex"
    measurement.register_parameter(conductance, setpoints=axes, paramtype=kind)
    # Logged once a field. QCoDeS cannot export that from a ragged run, so there it is left out.
    logged = points is None or shaped
    if logged:
        measurement.register_parameter(fridge, setpoints=(field,))
    if shaped:
        measurement.set_shapes({"lockin_G": (len(TESLA), len(MILLIVOLT)), "T_mc": (len(TESLA),)})
    biases = [MILLIVOLT] if buffered else MILLIVOLT
    steps = [(g, b, v) for g in gates for b in TESLA for v in biases][:points]
    with measurement.run() as saver:
        for g, b, v in steps:
            value = (signal(b, v) + (g or 0)) * (1 if phase is None else np.exp(1j * phase))
            setting = [(field, b), (bias, v / 1e3)] + ([] if g is None else [(gate, g)])
            saver.add_result(*setting, (conductance, value))
            if logged and g == gates[0] and np.min(v) == MILLIVOLT[0]:
                saver.add_result((field, b), (fridge, 0.02 + b / 100))
    return saver.dataset


def keep(path, name):
    (HERE / f"{name}.gz").write_bytes(gzip.compress(Path(path).read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        initialise_or_create_database_at(database := Path(folder, "runs.db"), journal_mode="DELETE")
        load_or_create_experiment("maps", sample_name="simulated")
        runs = {
            "whole": run(shaped=True),
            "stopped": run(points=90),
            "stopped-shaped": run(points=90, shaped=True),
            "complex": run(phase=0.7),
            "buffered": run(buffered=True),
            "gated": run(gates=(0.0, 0.5)),
        }
        keep(database, "runs.db")
        for name, dataset in runs.items():
            dataset.export("netcdf", path=folder)
            keep(dataset.export_info.export_paths["nc"], f"{name}.nc")
