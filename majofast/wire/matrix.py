"""The Bogoliubov-de Gennes matrix of the closed wire."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.support.checks import Floats, one_of
from majofast.wire.compiled import core
from majofast.wire.model import Nanowire
from majofast.wire.problem import Chain, single_wire


def hamiltonian(
    wire: Nanowire, zeeman: float, potential: ArrayLike | None = None, *, format: str = "banded"
) -> Any:
    """The real symmetric matrix H in meV, in the basis (ψ↑, ψ↓, ψ↓†, -ψ↑†) site by site.

    Parameters
    ----------
    wire, zeeman, potential
        As for `splitting`, but one field and one potential.
    format
        ``"banded"`` gives LAPACK's upper band storage, of shape (6, 4 sites), which
        `scipy.linalg.eig_banded` takes as it is. ``"sparse"`` gives a `scipy.sparse.csc_array`.
    """
    one_of("format", format, ("banded", "sparse"))
    problem = single_wire("hamiltonian", wire, zeeman, potential)
    band = upper_band(problem.chain, 0, problem.zeeman[0], problem.pairing_scale[0])
    if format == "banded":
        return band

    from scipy import sparse

    order = band.shape[1]
    upper = sparse.dia_array((band, range(len(band) - 1, -1, -1)), shape=(order, order)).tocsc()
    return sparse.csc_array(upper + sparse.triu(upper, k=1).T)


def upper_band(chain: Chain, index: int, zeeman: float, pairing_scale: float) -> Floats:
    one = Chain(chain.wire, chain.onsite[index : index + 1], chain.pairing * pairing_scale)
    return core.band(one.compiled(), zeeman)


def general_band(upper: Floats) -> Floats:
    """A symmetric band with its lower half filled in, as `scipy.linalg.solve_banded` takes it."""
    width = len(upper) - 1
    lower = [np.roll(upper[width - offset], -offset) for offset in range(1, width + 1)]
    return np.vstack([upper, *lower])
