"""Wave functions of the closed wire, and the two Majoranas that make up each."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from majofast.support.checks import check_size, whole_number
from majofast.wire.labels import coordinate, settings_of
from majofast.wire.levels import MAX_LEVELS, solve_levels
from majofast.wire.model import Nanowire
from majofast.wire.problem import Problem

if TYPE_CHECKING:
    import xarray as xr

COMPONENTS = ("electron_up", "electron_down", "hole_down", "hole_up")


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
    are some orthonormal basis. With a parent, a state is its part in the wire, normalised; so
    different levels are not orthogonal. A level at the parent's gap is no state, and has NaN.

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

    problem = Problem(wire, zeeman, potential, threads)
    levels = whole_number("levels", levels, 1, MAX_LEVELS)
    check_size("the wave functions", 8 * problem.size * levels * wire.sites)
    energy = solve_levels(problem, levels)[0]
    with problem.solver("Wave functions") as solver:
        wavefunction, weights = map(problem.as_asked, solver.states(energy))
        parity = problem.as_asked(solver.parity()).astype(np.int8)

    # The states at -Vz are those at +Vz turned by iσy.
    flipped = (..., problem.zeeman < 0, slice(None), slice(None), slice(None))
    wavefunction[flipped] = wavefunction[flipped][..., [1, 0, 3, 2]] * [1, -1, 1, -1]
    is_reversed = np.diff(np.einsum("...x,x", weights, wire.positions))[..., 0] < 0
    weights[is_reversed] = weights[is_reversed][:, ::-1]
    left, right = np.moveaxis(weights, -2, 0)
    dims = (*problem.dims, "level")
    return xr.Dataset(
        {
            "energy": (dims, problem.as_asked(energy), {"units": "meV"}),
            "wavefunction": ((*dims, "x", "component"), wavefunction),
            "density": ((*dims, "x"), (left + right) / 2),
            "majorana_left": ((*dims, "x"), left),
            "majorana_right": ((*dims, "x"), right),
            "overlap": (dims, np.minimum(np.sqrt(left * right).sum(axis=-1), 1)),
            "parity": (dims[:-1], parity),
        },
        {
            "zeeman": coordinate("zeeman", problem.zeeman),
            "level": np.arange(levels),
            "x": coordinate("x", wire.positions),
            "component": list(COMPONENTS),
        },
        settings_of(wire),
    )
