"""The two chains, each infinite and in its ground state."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from majofast.chains import matrices
from majofast.chains.fourier import Array, phase_coefficients
from majofast.errors import InputError
from majofast.support.checks import number, one_of, real_array, whole_number

INPUT_TYPES = ("I", "II", "III")
MAX_BLOCK = 2000
MAX_RESULT_BYTES = 16 * 10**9
# Matrix entries worked on at once, so that a scan needs little more memory than its result.
_BATCH_ENTRIES = 2**18
_BATCH_POINTS = 4096
# The chains have no unit of energy, so any finite number will do.
_LARGEST = sys.float_info.max


class Chain(ABC):
    """What can be computed for a block of `sites` sites cut from either chain.

    Where the chain's first parameter is an array, its shape leads the shape of every result.

    All follow from K[j, l] = ⟨i a_j b_l⟩, with indices from zero. Each chain states its K through
    g_r = (1/2π) ∫ exp(−ikr) f / abs(f) dk, and its own f(k).
    """

    def majorana_correlations(self, sites: int = 10) -> Array:
        """Return M[p, q] = (i/2) ⟨[d_p, d_q]⟩, of shape (2 sites, 2 sites).

        The order is d = (a_0, b_0, a_1, …), with a = c + c† and b = −i(c − c†). So
        M[2j, 2l+1] = K[j, l] = −M[2l+1, 2j].
        """
        return self._map(matrices.majorana_matrix, sites, rank=2)

    def block_correlations(self, sites: int = 10) -> Array:
        """Return B = ⟨ΨΨ†⟩ with Ψ = (c_0, c†_0, c_1, …), of shape (2 sites, 2 sites)."""
        return self._map(matrices.block_matrix, sites, rank=2)

    def entanglement_spectrum(self, sites: int = 10) -> Array:
        """Return the 2 × `sites` eigenvalues of B, ascending. Edge modes lie at ½."""
        return self._map(matrices.spectrum, sites, rank=1)

    def entanglement_entropy(self, sites: int = 10) -> Array:
        """Return the block's von Neumann entropy in nats."""
        return self._map(matrices.entropy, sites, rank=0)

    def network_input(
        self, kind: str = "I", sites: int = 10, *, tau: float = 1e-3, dtype: DTypeLike = float
    ) -> NDArray[np.floating]:
        """Return one of the three inputs of arXiv:2105.03870, with entries in [0, 1].

        Parameters
        ----------
        kind : {"I", "II", "III"}
            (M + 1)/2; the entanglement spectrum; or B's eigenvectors as columns, squared.
        sites : int
            Length of the block.
        tau : float
            Type III averages columns with weights exp(−(λ_n − λ_m)²/2τ²). With 0 it does not,
            and then depends on rounding wherever eigenvalues pile up.
        dtype : dtype
            Of the result. The arithmetic is always in double precision.
        """
        kind, tau = one_of("kind", kind, INPUT_TYPES), _number("tau", tau, low=0)
        if kind == "I":
            return self._map(lambda k: (matrices.majorana_matrix(k) + 1) / 2, sites, 2, dtype)
        if kind == "II":
            return self._map(matrices.spectrum, sites, 1, dtype)
        return self._map(partial(matrices.squared_eigenvectors, tau=tau), sites, 2, dtype)

    @abstractmethod
    def _symbol(self) -> tuple[Array, float, float]:
        """The coefficients of f(k) = a + b cos k + i c sin k."""

    @abstractmethod
    def _layout(self, sites: int) -> tuple[NDArray[np.int_], Array]:
        """The offsets r and the factors for which K = factor × g_r, entry by entry."""

    def _map(
        self, compute: Callable[[Array], Array], sites: int, rank: int, dtype: DTypeLike = float
    ) -> Array:
        sites = whole_number("sites", sites, 1, MAX_BLOCK)
        a, b, c = self._symbol()
        offsets, factors = self._layout(sites)
        shape = (2 * sites,) * rank
        size = a.size * (2 * sites) ** rank * np.dtype(dtype).itemsize
        if size > MAX_RESULT_BYTES:
            raise InputError(
                f"{a.size} points at sites={sites} would take {size / 1e9:.0f} GB, above the "
                f"limit of {MAX_RESULT_BYTES / 1e9:.0f} GB. Compute the scan in pieces."
            )
        # Only the phase of f matters. A power of two rescales it exactly, clear of overflow.
        scale = 2.0 ** -np.frexp(max(abs(b), abs(c)) or np.abs(a).max(initial=0))[1]
        points, reach = a.ravel() * scale, int(offsets.max())
        result = np.empty((a.size, *shape), dtype)
        batch = max(1, _BATCH_ENTRIES // (2 * sites) ** 2)
        for start in range(0, a.size, _BATCH_POINTS):
            part = slice(start, start + _BATCH_POINTS)
            g = phase_coefficients(points[part], b * scale, c * scale, reach)
            for row in range(0, len(g), batch):
                rows = slice(row, row + batch)
                result[part][rows] = compute(factors * g[rows][:, offsets + reach])
        return result.reshape(a.shape + shape)[()]

    def _require_ground_state(self, names: str) -> None:
        a, b, c = self._symbol()
        if b == 0 and c == 0 and (a == 0).any():
            raise InputError(f"{names} are all 0, so there is no unique ground state. Set one.")


@dataclass(frozen=True, eq=False)
class Kitaev(Chain):
    """H = Σ [−t (c†_j c_{j+1} + h.c.) + Δ (c_j c_{j+1} + h.c.) − μ (n_j − ½)].

    Topological for |μ| < 2|t| and Δ ≠ 0. It has f(k) = μ + 2t cos k + 2iΔ sin k, and
    K[j, l] = g_{j−l}.

    Parameters
    ----------
    mu : float or array
        Chemical potential μ itself, not μ/2t. An array is a scan.
    t, delta : float
        Hopping and pairing, in the unit of `mu`.
    """

    mu: ArrayLike = 1.0
    t: float = 1.0
    delta: float = 1.0

    def __post_init__(self) -> None:
        self._require_ground_state("mu, t and delta")

    def _symbol(self) -> tuple[Array, float, float]:
        return _scan("mu", self.mu), 2 * _number("t", self.t), 2 * _number("delta", self.delta)

    def _layout(self, sites: int) -> tuple[NDArray[np.int_], Array]:
        site = np.arange(sites)
        return site[:, None] - site, np.ones((sites, sites))


@dataclass(frozen=True, eq=False)
class SSH(Chain):
    """H = Σ [v A†_m B_m + w A†_{m+1} B_m + h.c.] at half filling.

    Topological for |v| < |w|. A block starts on an A site and holds whole cells. It has
    f(k) = v + w exp(ik), and K[2m, 2n+1] = K[2n+1, 2m] = −g_{m−n}, with all other entries 0.

    Parameters
    ----------
    v : float or array
        Hopping within a cell. An array is a scan.
    w : float
        Hopping between cells.
    """

    v: ArrayLike = 0.5
    w: float = 1.0

    def __post_init__(self) -> None:
        self._require_ground_state("v and w")

    def _symbol(self) -> tuple[Array, float, float]:
        w = _number("w", self.w)
        return _scan("v", self.v), w, w

    def _layout(self, sites: int) -> tuple[NDArray[np.int_], Array]:
        if sites % 2:
            raise InputError(f"sites is {sites}; an SSH block has two sites a cell. Make it even.")
        cell, sublattice = np.divmod(np.arange(sites), 2)
        # +1 from an A site to a B site, −1 the other way, 0 within a sublattice.
        direction = sublattice - sublattice[:, None]
        return direction * (cell[:, None] - cell), -np.abs(direction).astype(float)


def _number(name: str, value: float, low: float = -_LARGEST) -> float:
    return number(name, value, low, _LARGEST)


def _scan(name: str, value: ArrayLike) -> Array:
    return real_array(name, value, _LARGEST)
