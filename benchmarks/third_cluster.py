"""Whether the middle one of three clusters is the crossover band, seed by seed.

    python benchmarks/third_cluster.py SWEEP.h5 [SEED...]

The band is the wires above 1.2 µm whose TV, averaged as for the clusters' names, is within ±0.5.
"""

import sys

import numpy as np

from majofast.learn import Wires, find_phases
from majofast.learn.clustering import agreement
from majofast.learn.naming import CLEAR_VISIBILITY, window_visibility

SHORT = 1.2


def main(sweep, *seeds):
    wires = Wires.from_sweep(sweep)
    short = wires.length <= SHORT
    band = ~short & (np.abs(window_visibility(wires)) < CLEAR_VISIBILITY)
    linear = find_phases(wires, [2, 3], encoder="pca")

    def show(title, phases):
        middle = phases.labels[3] == 1
        rand = ", ".join(f"{agreement(phases.labels[k], linear.labels[k]):.2f}" for k in (2, 3))
        cells = [title, "; ".join(phases.model.names[3])]
        cells += [f"{middle[band].mean():.0%}", f"{middle[short].mean():.0%}", rand]
        print(f"| {' | '.join(cells)} |", flush=True)

    print("| Latents | Names | Of the band | Of the short wires | Rand against PCA, k = 2, 3 |")
    show("PCA", linear)
    for seed in map(int, seeds or range(5)):
        show(f"Seed {seed}", find_phases(wires, [2, 3], seed=seed, progress=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
