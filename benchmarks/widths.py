"""Wires of every width against Kwant with MUMPS, in processor time on one thread.

    python benchmarks/widths.py PYTHON [MODEL ...]

PYTHON is an interpreter whose Kwant has MUMPS, such as conda-forge's Kwant 1.4.4. Our time is the
whole public call, and the peer's its solve alone, with its matrices built beforehand.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import width_models as models

import majofast as mf
from majofast.models.nanowire import KINETIC_CONSTANT

TASKS = {
    "conductance": lambda *given, leads: (
        mf.conductance(*given, bias=models.BIAS, leads=leads, threads=1).g_ll
    ),
    "splitting": lambda *given, leads: mf.splitting(*given, threads=1),
    "levels": lambda *given, leads: mf.spectrum(*given, levels=models.LEVELS, threads=1),
    "states": lambda *given, leads: mf.eigenstates(*given, levels=models.LEVELS, threads=1).energy,
    "ldos": lambda *given, leads: mf.ldos(*given, energy=models.BIAS, leads=leads, threads=1),
}
CURVE = np.linspace(0.2, 1.7, 16)
SAMPLES = np.array([3, 9, 14])  # the fields of the curve at which the peer is timed


def device(name):
    """The wire, its potential and its leads. A single chain is the built-in wire."""
    if len(models.SHAPES[name]) > 1:
        return mf.from_kwant(models.builder(name)), None, mf.Leads()
    wire = mf.Nanowire(
        3.0,
        mu=models.MU,
        delta=models.DELTA,
        alpha=models.RASHBA / 5,
        mass=KINETIC_CONSTANT / (100 * models.HOPPING),
        field_angle=(models.TILTS.get(name, 0), 0),
    )
    return wire, models.disorder(name), mf.Leads(mu=4 * models.MU)


def timed(task, wire, potential, leads, fields):
    began = time.process_time()
    found = TASKS[task](wire, fields, potential, leads=leads)
    seconds = (time.process_time() - began) / np.size(fields)
    values = np.reshape(np.asarray(found), (np.size(fields), -1))
    return values.sum(axis=1, keepdims=True) if task == "ldos" else values, seconds


def ratios(python, name):
    """For each task: the peer's time, and how many times faster one point is, and a curve."""
    own, fields = device(name), CURVE[SAMPLES]
    steps = 17 if own[0].block <= 12 else 1  # narrow wires are solved on finer curves
    fine = np.linspace(CURVE[0], CURVE[-1], 15 * steps + 1)
    command = [python, Path(__file__).with_name("width_peer.py"), name, *map(str, fields)]
    peer = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    timed("conductance", *own, 1.0)  # so that neither side is timed while it imports
    for task in TASKS:
        expected, theirs = zip(*(at_field[task] for at_field in peer), strict=True)
        alone = np.mean([timed(task, *own, field)[1] for field in fields])
        curve, per_point = timed(task, *own, fine)
        np.testing.assert_allclose(curve[steps * SAMPLES], expected, rtol=1e-6, atol=1e-9)
        yield task, np.mean(theirs), np.mean(theirs) / alone, np.mean(theirs) / per_point


if __name__ == "__main__":
    for model in sys.argv[2:] or models.SHAPES:
        for task, seconds, one, many in ratios(sys.argv[1], model):
            print(f"{model}, {task}: peer {seconds:.3f} s, {one:.1f}, curve {many:.1f}", flush=True)
