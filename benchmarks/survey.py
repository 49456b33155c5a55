"""Every observable on every kind of model, at one point and along a curve, with the slowest last.

    python benchmarks/survey.py [WORD ...]

The peer is one sparse LU factorisation of the same wire by SciPy, with its matrix built beforehand.
Any general solver needs at least that for each value, and most need much more. Words pick the rows
whose names hold one of them. Times are processor time on one thread.
"""

import sys
import time
from functools import partial

import numpy as np
import width_models
from scipy.sparse.linalg import splu
from threadpoolctl import threadpool_limits

import majofast as mf

FIELD = 1.3  # meV
PATIENCE = 0.2  # seconds
STEP = np.arange(300) >= 150
MODELS = {
    "one band": lambda: mf.Nanowire(3.0),
    "30,000 sites": lambda: mf.Nanowire(300.0),
    "parent": lambda: mf.Nanowire.named("InAs-Al", 3.0),
    "uneven": lambda: mf.Nanowire(3.0, alpha=0.5 - 0.2 * STEP, g_profile=1 + 0.2 * STEP),
    "tilted": lambda: mf.Nanowire(3.0, field_angle=(0.1, 0.5)),
    "junction": lambda: mf.Nanowire(3.0, phase=2.0 * STEP),
    "three subbands": lambda: mf.Nanowire(3.0, mu=7.0, subbands=3, width=0.12),
    "Kwant strip 10": lambda: mf.from_kwant(width_models.builder("strip 10")),
}
AT_BIAS, AT_ENERGY = {"bias": 0.03}, {"energy": 0.03}
CALLS = {
    **{
        solve.__name__: solve
        for solve in (
            *(mf.splitting, mf.spectrum, mf.eigenstates, mf.fermion_parity, mf.visibility),
            *(mf.ring_invariant, mf.decay_length, mf.thermal_conductance),
            *(mf.critical_current, mf.quantum_capacitance),
        )
    },
    "conductance": partial(mf.conductance, **AT_BIAS),
    "conductance at 30 mK": partial(mf.conductance, **AT_BIAS, temperature=0.03),
    "shot_noise": partial(mf.shot_noise, **AT_BIAS),
    "scattering_matrix": partial(mf.scattering_matrix, **AT_ENERGY),
    "greens_function": partial(mf.greens_function, **AT_ENERGY),
    "ldos": partial(mf.ldos, **AT_ENERGY, dissipation=0.01),
    "supercurrent": partial(mf.supercurrent, phase=1.0),
    "gradient of splitting": partial(mf.gradient, mf.splitting),
    "gradient of conductance": partial(mf.gradient, mf.conductance, **AT_BIAS),
    "bulk_gap": lambda wire, zeeman, _, threads: mf.bulk_gap(wire, zeeman, threads=threads),
    "bands": lambda wire, zeeman, _, threads: mf.bands(wire, zeeman, 0.3, threads=threads),
}


def seconds(call):
    """The best of up to five runs, of which only the first may take long."""
    times = []
    while len(times) < 5 and sum(times) < PATIENCE / 2:
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return min(times)


def rows(words):
    for model, build in MODELS.items():
        chosen = [name for name in CALLS if any(word in f"{name}, {model}" for word in words)]
        if not chosen:
            continue
        wire = build()
        potential = mf.gaussian_disorder(wire, 0.5)
        matrix = mf.hamiltonian(wire, FIELD, potential, format="sparse", energy=0.03)
        peer = seconds(partial(splu, matrix + 0j))
        for name in chosen:
            solve = partial(CALLS[name], wire, threads=1)
            try:
                CALLS[name](mf.Nanowire(0.2), FIELD, None, threads=1)  # loads its libraries
                one = seconds(partial(solve, FIELD, potential))
            except mf.InputError:  # it has no meaning for this model
                continue
            fields = np.linspace(0.1, 2, 8 if one > PATIENCE / 20 else 64)
            each = seconds(partial(solve, fields, potential)) / len(fields)
            yield peer / each, peer / one, each, f"{name}, {model}"


if __name__ == "__main__":
    with threadpool_limits(1):
        found = sorted(rows(sys.argv[1:] or [""]), reverse=True)
    print(f"{'call':42}{'ms a point':>11}{'times faster: curve':>21}{'one point':>11}")
    for along_curve, alone, each, name in found:
        print(f"{name:42}{1e3 * each:11.3f}{along_curve:21.2f}{alone:11.2f}")
