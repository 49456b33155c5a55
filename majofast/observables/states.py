"""Wave functions of the closed wire, and the two Majoranas that make up each."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.models.chain import Chain
from majofast.models.model import Model
from majofast.observables.labels import attributes, coordinates, dataset, observable
from majofast.observables.levels import checked_levels
from majofast.observables.problem import Problem, Solve
from majofast.support.checks import check_size

if TYPE_CHECKING:
    import xarray as xr


@observable()
def eigenstates(
    wire: Model,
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
        - ``wavefunction`` (position, component): normalised, in the basis of `hamiltonian`, and
          real for one chiral band with no phase. Subbands add a dimension ``subband``. That of a
          Kwant model is over ``orbital``, in the order of its finalised system.
        - ``density`` (position): its weight on each site.
        - ``majorana_left``, ``majorana_right`` (position): the weights of the two Majoranas
          ψ ± τyσy ψ, ordered by their mean position. Each sums to 1. Without that chiral symmetry,
          they are the two Majoranas of the state whose mean positions lie furthest apart.
        - ``overlap``: Σ sqrt(majorana_left · majorana_right), from 0 for separate Majoranas to 1
          for an ordinary fermion.
        - ``polarization_left``, ``polarization_right``: the Majorana polarisation of each half,
          Σ ψᵀ τyσy ψ / Σ |ψ|². For separate Majoranas, one's conjugate times the other is -1.
        - ``quasiparticle_weight``: the share of the state that lies in the wire and not in a
          parent. An expectation value in the wire, such as the charge, needs this factor.
        - ``parity``, over zeeman alone: see `fermion_parity`.
    """
    problem = Problem(wire, zeeman, potential, threads, is_even=False)
    wire, count = problem.wire, checked_levels(problem, levels)
    check_size("the wave functions", 2 * wire.block * problem.size * count * wire.sites)

    def solved(chain: Chain, solve: Solve) -> tuple[Any, ...]:
        energy = solve(chain, "levels", count, True)
        states, weights = solve(chain, "states", energy)
        shares = chain.quasiparticle_weights(energy, states)
        return (
            energy,
            solve(chain, "parity"),
            states,
            weights,
            shares,
            _polarizations(chain, states),
        )

    found = problem.each_chain("wave functions", solved)
    problem.decided("levels", found[0])
    energy, parity, states, weights, shares, polarizations = map(problem.as_asked, found)
    mean_places = np.einsum("...x,x", weights, wire.positions)
    is_reversed = mean_places[..., 1] < mean_places[..., 0]
    weights[is_reversed] = weights[is_reversed][:, ::-1]
    left, right = np.moveaxis(weights, -2, 0)
    dims, inner = (*problem.dims, "level"), wire.orbital_axes()
    axes = {"level": np.arange(count)} | inner
    labels: dict[str, Any] = {
        name: (name, own, {}) for name, own in axes.items() if own is not None
    }
    return dataset(
        {
            "energy": (dims, energy, {"units": "meV"}),
            "wavefunction": ((*dims, *inner), _on_own_orbitals(wire, states), {}),
            "density": ((*dims, "position"), (left + right) / 2, {}),
            "majorana_left": ((*dims, "position"), left, {}),
            "majorana_right": ((*dims, "position"), right, {}),
            "overlap": (dims, np.minimum(np.sqrt(left * right).sum(axis=-1), 1), {}),
            "polarization_left": (dims, polarizations[..., 0], {}),
            "polarization_right": (dims, polarizations[..., 1], {}),
            "quasiparticle_weight": (dims, shares, {}),
            "parity": (dims[:-1], parity.astype(np.int8), {}),
        },
        labels | coordinates(problem, position=wire.positions),
        attributes(problem),
    )


def _polarizations(chain: Chain, states: Any) -> Any:
    """Over (..., half). A singlet's partner has the other spin, so its polarisation is 0."""
    swap = np.roll(np.eye(chain.block), chain.block // 2, axis=0) * (not chain.is_singlet)
    partners = chain.basis @ swap @ chain.basis.T
    found = []
    for half in np.split(states, [chain.sites // 2], axis=-2):
        products = half.swapaxes(-1, -2) @ half
        flat = half.reshape(*half.shape[:-2], -1)
        norms = np.vecdot(flat, flat).real
        with np.errstate(invalid="ignore"):  # a state may have no weight there
            found.append((products * partners).sum(axis=(-2, -1)) / norms)
    return np.stack(found, axis=-1)


def _on_own_orbitals(wire: Model, states: Any) -> Any:
    """From (..., sites, block) to the axes of the model's wave functions."""
    shape = states.shape[:-2]
    if (orbitals := wire.orbitals()) is None:
        return states.reshape(*shape, *map(len, wire.orbital_axes().values()))
    flat = states.reshape(-1, orbitals.shape[1])
    return (orbitals @ flat.T).T.reshape(*shape, orbitals.shape[0])
