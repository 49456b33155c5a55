"""The variance of TV over the paper's grid, for other leads and other readings of its disorder.

Run as `python benchmarks/visibility_variance.py`. The paper's RMSE and R² imply 0.75, and 0.85
for σ ≤ 1 meV.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import majofast as mf

SIGMA = np.linspace(0.1, 6, 60)
TRIALS = {
    "Default: matched leads": {},
    "Leads at 25 meV": {"lead_mu": 25},
    "Leads at 5 meV": {"lead_mu": 5},
    "Leads at 25 meV, barrier of 10 meV on 2 sites": {
        "lead_mu": 25,
        "barrier_sites": 2,
        "barrier_height": 10,
    },
    "Disorder weaker by √3": {"sigma": SIGMA / 3**0.5},
    "Disorder weaker by 2": {"sigma": SIGMA / 2},
}

for name, changes in TRIALS.items():
    config = mf.SweepConfig(**{"zeeman": "0:2:64", "realizations": 2, "seed": 2} | changes)
    with TemporaryDirectory() as folder:
        mf.run_sweep(config, path := Path(folder, "sweep.h5"), progress=False)
        with mf.open_sweep(path) as sweep:
            visibility = sweep.visibility.values
    print(f"| {name} | {visibility.var():.2f} | {visibility[:10].var():.2f} |", flush=True)
