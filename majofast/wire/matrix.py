"""The Bogoliubov-de Gennes matrix of the closed wire."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.support.checks import number, one_of
from majofast.wire.model import Nanowire
from majofast.wire.problem import single_wire


def hamiltonian(
    wire: Nanowire,
    zeeman: float,
    potential: ArrayLike | None = None,
    *,
    format: str = "banded",
    energy: float | None = None,
) -> Any:
    """The real symmetric matrix H in meV, in the basis (ψ↑, ψ↓, ψ↓†, -ψ↑†) site by site.

    Parameters
    ----------
    wire, zeeman, potential
        As for `splitting`, but one field and one potential.
    format
        ``"banded"`` gives LAPACK's upper band storage, of shape (6, 4 sites), which
        `scipy.linalg.eig_banded` takes as it is. ``"sparse"`` gives a `scipy.sparse.csc_array`.
    energy
        Needed with a parent, and below its gap. The matrix is then H + Σ(energy), and `energy` is
        a level if it is an eigenvalue of that.
    """
    one_of("format", format, ("banded", "sparse"))
    problem = single_wire("hamiltonian", wire, zeeman, potential)
    at = np.inf if energy is None else number("energy", energy, unit="meV")
    if wire.parent_gap and abs(at) >= (gap := wire.parent_gaps(problem.fields)[0]):
        raise InputError(
            f"with a parent the matrix depends on the energy, and is real only below the gap of "
            f"{gap:g} meV; give such an energy=, or use spectrum for the levels"
        )
    pairing, shift = np.real(wire.self_energy(problem.zeeman[0], at))
    onsite, tau_z = 2 * wire.hopping - wire.mu + problem.potentials[0], np.array([1, 1, -1, -1])

    band = np.zeros((6, wire.sites, 4))  # row 5 - k holds the entries k places above the diagonal
    band[5] = np.outer(onsite, tau_z) - shift * np.abs(wire.pairing)[:, None]
    band[4, :, 1::2] = problem.zeeman[0]
    band[3, :, 2:] = pairing * wire.pairing[:, None]
    band[2, 1:, ::2] = tau_z[::2] * wire.spin_orbit
    band[1, 1:] = -tau_z * wire.hopping
    band[0, 1:, 1::2] = -tau_z[::2] * wire.spin_orbit
    if format == "banded":
        return band.reshape(6, -1)

    from scipy import sparse

    shape = (4 * wire.sites,) * 2
    upper = sparse.dia_array((band.reshape(6, -1), range(5, -1, -1)), shape=shape).tocsc()
    return sparse.csc_array(upper + sparse.triu(upper, k=1).T)
