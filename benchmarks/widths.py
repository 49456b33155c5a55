"""Wide wires against Kwant with MUMPS, in processor time on one thread.

    python benchmarks/wide.py PYTHON [MODEL ...]

PYTHON is an interpreter whose Kwant has MUMPS, such as conda-forge's Kwant 1.4.4. Our time is the
whole public call, and the peer's its solve alone, with its matrices built beforehand.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import wide_models as models

import majofast as mf

TASKS = {
    "conductance": lambda *given: mf.conductance(*given, bias=models.BIAS, threads=1).g_ll,
    "splitting": lambda *given: mf.splitting(*given, threads=1),
    "levels": lambda *given: mf.spectrum(*given, levels=models.LEVELS, threads=1),
    "states": lambda *given: mf.eigenstates(*given, levels=models.LEVELS, threads=1).energy,
    "ldos": lambda *given: mf.ldos(*given, energy=models.BIAS, leads=mf.Leads(), threads=1).sum(
        "position"
    ),
}
SAMPLES = (3, 9, 14)  # the fields of the curve at which the peer is timed


def timed(task, wire, fields):
    began = time.process_time()
    values = np.reshape(np.asarray(TASKS[task](wire, fields)), (np.size(fields), -1))
    return values, (time.process_time() - began) / np.size(fields)


def ratios(python, name):
    """For each task: how many times faster one point is, and a curve."""
    wire, fields = mf.from_kwant(models.builder(name)), models.CURVE[list(SAMPLES)]
    command = [python, Path(__file__).with_name("wide_peer.py"), name, *map(str, fields)]
    peer = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    timed("conductance", wire, 1.0)  # so that neither side is timed while it imports
    for task in TASKS:
        expected, theirs = zip(*(at_field[task] for at_field in peer), strict=True)
        alone = np.mean([timed(task, wire, field)[1] for field in fields])
        curve, per_point = timed(task, wire, models.CURVE)
        np.testing.assert_allclose(curve[list(SAMPLES)], expected, rtol=1e-6, atol=1e-9)
        yield task, np.mean(theirs), np.mean(theirs) / alone, np.mean(theirs) / per_point


if __name__ == "__main__":
    for model in sys.argv[2:] or models.SHAPES:
        for task, seconds, one, many in ratios(sys.argv[1], model):
            print(f"{model}, {task}: peer {seconds:.2f} s, {one:.1f}, curve {many:.1f}", flush=True)
