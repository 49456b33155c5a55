"""The levels of a Josephson junction against its phase difference.

A trivial junction that reflects keeps its levels away from zero. In a topological one a level
crosses zero at π, so it returns only after 4π. Writes josephson_junction.png.
"""

import numpy as np
from matplotlib.figure import Figure

import majofast as mf

x = mf.Nanowire(16.0, spacing=20).positions - 8.0
in_link = np.abs(x) < 0.04
phases, fields = np.linspace(0, 2 * np.pi, 61), {"trivial": 0.1, "topological": 1.3}
junctions = [
    mf.Nanowire(16.0, spacing=20, delta=0.2 * ~in_link, phase=phase * (x > 0)) for phase in phases
]
levels = np.array([mf.spectrum(one, list(fields.values()), 1.5 * in_link) for one in junctions])

figure = Figure(figsize=(10, 4), dpi=90, layout="constrained")
for k, (axes, name) in enumerate(zip(figure.subplots(1, 2), fields, strict=True)):
    # In the topological phase the lowest level belongs to the two outer ends.
    print(f"{name}: at a phase of π the second level is {levels[30, k, 1]:.1e} meV")
    axes.plot(phases / np.pi, np.hstack([levels[:, k], -levels[:, k]]), color="black", lw=0.8)
    axes.set(title=f"{name}, Vz = {fields[name]} meV", xlabel="phase difference (π)")
    axes.set(ylabel="energy (meV)")
figure.savefig("josephson_junction.png")
