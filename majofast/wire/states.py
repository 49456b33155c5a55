"""Wave functions of the closed wire, and the two Majoranas that make up each."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from majofast.support.checks import Floats, check_size, whole_number
from majofast.wire.labels import coordinate, settings_of
from majofast.wire.levels import MAX_LEVELS, fermion_parity, solve_levels
from majofast.wire.matrix import general_band, upper_band
from majofast.wire.model import Nanowire
from majofast.wire.problem import Problem

if TYPE_CHECKING:
    import xarray as xr

COMPONENTS = ("electron_up", "electron_down", "hole_down", "hole_up")
# Each row spans one eigenspace of the chiral symmetry τy σy, which H maps onto the other.
_SECTORS = np.array([[[1, 0, 0, 1], [0, 1, -1, 0]], [[1, 0, 0, -1], [0, 1, 1, 0]]]) / np.sqrt(2)
_ITERATIONS = 4  # the level is known to 1e-9 meV, so each gains that over the level spacing


def eigenstates(
    wire: Nanowire,
    zeeman: ArrayLike,
    potential: ArrayLike | None = None,
    *,
    levels: int = 4,
    threads: int | None = None,
) -> "xr.Dataset":
    """The lowest levels of the closed wire, with their wave functions and Majorana components.

    The arguments are those of `spectrum`. Within a set of levels closer than 1e-9 meV, the states
    are some orthonormal basis.

    Returns
    -------
    xarray.Dataset
        Over (zeeman, level), after a dimension ``wire`` if there are several potentials:

        - ``energy``: the level in meV.
        - ``wavefunction`` (x, component): real and normalised, in the basis of `hamiltonian`.
        - ``density`` (x): its weight on each site.
        - ``majorana_left``, ``majorana_right`` (x): the weights of the two Majoranas ψ ± τyσy ψ,
          ordered by their mean position. Each sums to 1.
        - ``overlap``: Σ sqrt(majorana_left · majorana_right), from 0 for separate Majoranas to 1
          for an ordinary fermion.
        - ``parity``, over zeeman alone: see `fermion_parity`.
    """
    import xarray as xr

    problem = Problem(wire, zeeman, potential)
    levels = whole_number("levels", levels, 1, MAX_LEVELS)
    states = len(problem.chain.onsite) * len(problem.zeeman) * levels
    check_size("the wave functions", 8 * states * wire.sites)
    energy = solve_levels(problem, levels, threads)[0]

    halves = np.empty((*energy.shape, 2, wire.sites, 4))
    for index, field in product(range(len(energy)), range(len(problem.fields))):
        band = upper_band(problem.chain, index, problem.fields[field], problem.pairing_scale[field])
        halves[index, field] = _majorana_halves(general_band(band), energy[index, field])
    halves = problem.as_asked(halves)
    # The states at -Vz are those at +Vz turned by iσy.
    flipped = problem.zeeman < 0
    turned = halves[..., flipped, :, :, :, :][..., [1, 0, 3, 2]] * [1, -1, 1, -1]
    halves[..., flipped, :, :, :, :] = turned

    weights = (halves**2).sum(axis=-1)
    order = np.argsort(weights @ wire.positions, axis=-1)[..., None]
    left, right = np.moveaxis(np.take_along_axis(weights, order, axis=-2), -2, 0)
    dims = ("wire", "zeeman", "level")[not problem.batched :]
    return xr.Dataset(
        {
            "energy": (dims, problem.as_asked(energy), {"units": "meV"}),
            "wavefunction": ((*dims, "x", "component"), halves.sum(axis=-3) / np.sqrt(2)),
            "density": ((*dims, "x"), (left + right) / 2),
            "majorana_left": ((*dims, "x"), left),
            "majorana_right": ((*dims, "x"), right),
            "overlap": (dims, np.minimum(np.sqrt(left * right).sum(axis=-1), 1)),
            "parity": (dims[:-1], fermion_parity(wire, zeeman, potential, threads=threads)),
        },
        {
            "zeeman": coordinate("zeeman", problem.zeeman),
            "level": np.arange(levels),
            "x": coordinate("x", wire.positions),
            "component": list(COMPONENTS),
        },
        settings_of(wire),
    )


def _majorana_halves(band: Floats, energies: Floats) -> Floats:
    """The two normalised chiral halves of each level's state, over (levels, 2, sites, 4).

    Inverse iteration that keeps the halves apart, so that it need not tell +E from -E, and keeps
    each orthogonal to those of the lower levels, so that degenerate levels get distinct states.
    """
    from scipy.linalg import blas, lapack

    width, order = len(band) // 2, band.shape[1]
    sites, rounding = order // 4, 1e-15 * np.abs(band[: width - 3]).max(initial=1)
    found = np.empty((2, len(energies), 2 * sites))
    halves = np.empty((len(energies), 2, sites, 4))
    random = np.random.default_rng(0)
    for level, energy in enumerate(energies):
        shifted = np.vstack([np.zeros((width, order)), band])
        # Staying clear of an exact degeneracy amplifies all of its states alike.
        shifted[2 * width] -= energy + 100 * rounding
        lu, pivots, _ = lapack.dgbtrf(shifted, width, width)
        lu[2 * width, lu[2 * width] == 0] = rounding
        state = random.standard_normal(order)
        for _ in range(_ITERATIONS):
            solved = lapack.dgbtrs(lu, width, width, state, pivots)[0].reshape(sites, 4)
            for sector, basis in enumerate(_SECTORS):
                half, lower = (solved @ basis.T).ravel(), found[sector, :level]
                for _ in range(2):
                    half -= (lower @ half) @ lower
                found[sector, level] = half / np.linalg.norm(half)
                halves[level, sector] = found[sector, level].reshape(sites, 2) @ basis
            state = halves[level].sum(axis=0).ravel()
        if state @ blas.dsbmv(width, 1.0, band[: width + 1], state) < 0:
            halves[level, 1] *= -1
    return halves
