"""Check random points of a sweep against LAPACK's banded eigensolver and against Kwant.

python benchmarks/spot_check.py sweep.h5 [POINTS]
"""

import sys

import numpy as np
from peers import banded_lu_splitting
from scipy.linalg import eigvals_banded
from tqdm import trange

import majofast as mf
from majofast.sweep import SweepFile

random = np.random.default_rng(0)
absolute, relative, visibility = [], [], []
with SweepFile(sys.argv[1]) as file:
    for _ in trange(int(sys.argv[2]) if len(sys.argv) > 2 else 1000, disable=None):
        row, index = random.choice(file.finished), random.integers(len(file.zeeman))
        (wire, leads, potential), field = file.device(row), file.zeeman[index]
        level, stored = (file.read(name, [row])[0, index] for name in ("splitting", "visibility"))

        band, lowest = mf.hamiltonian(wire, field, potential), 2 * wire.sites
        absolute.append(level - eigvals_banded(band, select="i", select_range=(lowest, lowest))[0])
        if level < 1e-3:  # only the LU of the chiral block resolves these
            relative.append(level / banded_lu_splitting(wire, field, potential, 0)()[0] - 1)
        kwant = mf.visibility(wire, field, potential, leads=leads, backend="kwant")
        visibility.append(stored - kwant[0])

for name, errors, limit in (
    ("splitting against LAPACK, meV", absolute, 1e-9),
    ("splitting below 1e-3 meV, relative", relative, 1e-6),
    ("visibility against Kwant", visibility, 1e-7),
):
    sizes = np.abs(errors)
    print(
        f"{name}: largest of {len(sizes)} errors {sizes.max(initial=0):.1e}, "
        f"{np.sum(~(sizes <= limit))} over {limit:g}"
    )
