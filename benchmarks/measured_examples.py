"""Simulate the example files that `majofast example` writes.

Run as `python benchmarks/measured_examples.py`; it replaces the files in the package.
"""

import numpy as np
from measured_maps import G_FACTOR, lab_table

from majofast import Nanowire, gaussian_disorder, splitting, visibility
from majofast.measured import EXAMPLES, zeeman_per_tesla

wire = Nanowire(length=3.0)
potential = gaussian_disorder(wire, sigma=0.3, seed=1)
tesla = np.linspace(0, 3, 61)
zeeman = tesla * zeeman_per_tesla(G_FACTOR)
topological = zeeman[visibility(wire, zeeman, potential) < 0]
random = np.random.default_rng(1)
label = (
    "# SIMULATED by majofast. This is not a measurement.\n"
    "# A wire of 3 um with g = 20 and a disorder of 0.3 meV.\n"
    f"# Truly topological at {len(topological)} fields from Vz = {topological[0]:.2f} "
    f"to {topological[-1]:.2f} meV.\n"
)

level = np.abs(splitting(wire, zeeman, potential) + random.normal(0, 0.002, len(zeeman)))
rows = (f"{b:.2f},{1e3 * e * (e > 0.005):.1f}\n" for b, e in zip(tesla, level, strict=True))
(EXAMPLES / "simulated-curve.csv").write_text(
    label + "# 2 ueV of noise; levels under 5 ueV read as 0.\nB (T),E (ueV)\n" + "".join(rows)
)

table = lab_table(wire, zeeman, potential, random, np.linspace(-0.25, 0.25, 101)).iloc[:, :3]
table.columns = ["B (T)", "bias (mV)", "dI/dV (e^2/h)"]
(EXAMPLES / "simulated-map.csv").write_text(
    label
    + "# One end at 30 mK, with noise and a bias offset.\n"
    + table.round(3).to_csv(index=False)
)
