"""The engine for a chain repeated without end: its bands and its gap, from LAPACK and ARPACK."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from majofast.engines.engine import Engine
from majofast.errors import InputError
from majofast.models.chain import Chain, Sparse
from majofast.models.matrices import bond_matrix, site_matrix
from majofast.support.checks import Floats

MOST_DENSE = 600  # orbitals of a period
_GRID = 48  # wave numbers from 0 to π, for a larger period
_SEEDS = 8  # of the slowest decays at zero energy, at whose phases the search for a gap begins
_TRAVELLING = 1e-5  # the decay that rounding may give a wave at a band's edge
_BELOW_PARENT = 1 - 1e-12


class BlochEngine(Engine):
    @classmethod
    def cost(cls, chain: Chain, task: str) -> float | None:
        return 1e3 * (chain.block / 4) ** 3

    def _periods(self) -> Iterator["Period"]:
        chain, count = self.chain, len(self.chain.points)
        with_pairing = chain.blocks(chain.onsite, chain.pairing_scale)
        blocks = chain.blocks(chain.onsite, 0.0), with_pairing, chain.bond_blocks()
        for point in range(count):
            self.execution.report(point / count)
            yield Period(chain, point, *(own.at(point) for own in blocks))

    def bands(self, phases: Floats, count: int) -> Floats:
        found = [period.bands(phases, count) for period in self._periods()]
        return np.reshape(found, (1, len(found), len(phases), count))

    def bulk_gap(self) -> Floats:
        return np.array([[period.gap() for period in self._periods()]], np.float64)


class Period:
    """One period at one point."""

    def __init__(
        self, chain: Chain, point: int, unpaired: Sparse, paired: Sparse, bonds: Sparse
    ) -> None:
        self._parent = float(chain.at_points(chain.parent_gap)[point])
        self._size = chain.sites * chain.block
        self._is_dense = dense = self._size <= MOST_DENSE
        inside, normal = (
            bond_matrix(chain, bonds, dense=dense),
            site_matrix(chain, unpaired, dense=dense),
        )
        self._parts = (
            normal + inside + inside.conj().T,
            site_matrix(chain, paired, dense=dense) - normal,
            bond_matrix(chain, bonds, closing=True, dense=dense),
        )
        if self._parent < np.inf:
            self._dressing = chain.select(np.zeros(1, np.intp), np.array([point])).dressing()

    def _at(self, energy: float) -> tuple[Any, Any]:
        """The period's own matrix, and its bond to the next."""
        normal, pairing, bond = self._parts
        if self._parent == np.inf:
            return normal + pairing, bond
        on_pairing, scales = self._dressing(energy)
        inside = normal + pairing * on_pairing
        return inside * scales * scales[:, None], bond * scales * scales[:, None]

    def _levels(self, inside: Any, bond: Any, phases: Floats, count: int) -> Floats:
        """All of a small period, or the `count` nearest zero of a large one."""
        if self._is_dense:
            levels = np.empty((len(phases), self._size))
            at_once = 2**22 // self._size**2
            for first in range(0, len(phases), at_once):
                forward = np.multiply.outer(np.exp(1j * phases[first : first + at_once]), bond)
                bloch = inside + forward + forward.conj().swapaxes(1, 2)
                levels[first : first + at_once] = np.linalg.eigvalsh(bloch)
            return levels

        from scipy.sparse.linalg import LinearOperator, eigsh, splu

        start = np.random.default_rng(0).standard_normal(self._size) + 0j
        found = []
        for turn in np.exp(1j * phases):
            bloch = (inside + turn * bond + (turn * bond).conj().T).tocsc()
            factors = splu(bloch, "MMD_AT_PLUS_A", 0.01, options={"SymmetricMode": True})
            inverse = LinearOperator(bloch.shape, factors.solve, dtype=np.complex128)
            found.append(eigsh(bloch, count, sigma=0, OPinv=inverse, v0=start, tol=1e-10)[0])
        return np.sort(np.reshape(found, (len(phases), count)))

    def bands(self, phases: Floats, count: int) -> Floats:
        if self._parent == np.inf:
            levels = self._levels(*self._at(0), phases, count)
        elif self._is_dense:
            levels = np.array([self._dressed_levels(phase) for phase in phases[:, None]])
        else:
            raise InputError(
                f"with a parent, bands takes a period of at most {MOST_DENSE} orbitals, not "
                f"{self._size:,}; use bulk_gap"
            )
        nearest = np.argsort(np.abs(levels), axis=-1, kind="stable")[..., :count]
        return np.sort(np.take_along_axis(levels, nearest, axis=-1))

    def _dressed_levels(self, phase: Floats) -> list[float]:
        def size(band: int) -> float:
            return self._solved(lambda h, bond: abs(self._levels(h, bond, phase, 0)[0, band]))

        if self._parent == 0:
            return [0.0] * self._size
        signs = np.sign(self._levels(*self._at(0), phase, 0)[0])
        return [sign * size(band) for band, sign in enumerate(signs)]

    def gap(self) -> float:
        if not self._parent:
            return 0.0
        return self._descended() if self._is_dense else self._solved(self._lowest_on_grid)

    def _solved(self, level: Callable[[Any, Any], float]) -> float:
        """The E that equals `level` of the matrices at E, or the parent's gap if there is none."""
        from scipy.optimize import brentq

        if (at_zero := level(*self._at(0))) == 0 or self._parent == np.inf:
            return at_zero

        def excess(energy: float) -> float:
            return level(*self._at(energy)) - energy if energy else at_zero

        highest = self._parent * _BELOW_PARENT
        return self._parent if excess(highest) >= 0 else brentq(excess, 0, highest, xtol=1e-12)

    def _distances(self, inside: Any, bond: Any, k: Floats) -> Floats:
        """From zero to the nearest band. In a small period it is negative if one has crossed.

        The bands at -k are those at k upside down, so half of the zone is enough.
        """
        levels = self._levels(inside, bond, k, 1)
        if not self._is_dense:
            return np.abs(levels[:, 0])
        return np.minimum(levels[:, self._size // 2], -levels[:, self._size // 2 - 1])

    def _descended(self) -> float:
        """Any band below an energy lies between two wave numbers that travel at that energy.

        So the lowest level halfway between those is the next energy, until none is lower. This
        converges quadratically, and misses no dip however narrow it is.
        """
        matrices, gap, trial = self._at(0), np.inf, np.inf
        rounding = 1e-15 * max(np.abs(matrix).max() for matrix in matrices)
        phases, decays = _solutions(*matrices, 0.0)
        k = np.append(_distinct(phases[np.argsort(decays)[:_SEEDS]]), [0, np.pi])
        while len(k):
            distances = self._distances(*matrices, k)
            lowest, at = float(distances.min()), k[[distances.argmin()]]
            if lowest > trial - rounding:
                break
            if self._parent < np.inf:
                lowest = self._dressed_distance(at)
            if lowest <= 0 or lowest >= gap:
                return max(min(lowest, gap), 0.0)
            gap, trial = lowest, min(lowest, self._parent * _BELOW_PARENT)
            matrices = self._at(trial)
            phases, decays = _solutions(*matrices, trial)
            ends = np.sort(phases[decays < _TRAVELLING])
            k = _distinct(ends + np.diff(ends, append=ends[:1] + 2 * np.pi) / 2)
        return gap

    def _dressed_distance(self, k: Floats) -> float:
        return self._solved(lambda inside, bond: max(self._distances(inside, bond, k)[0], 0))

    def _lowest_on_grid(self, inside: Any, bond: Any) -> float:
        from scipy.optimize import minimize_scalar

        def distance(step: float, middle: float) -> float:
            return self._distances(inside, bond, np.array([middle + step]))[0]

        k, spacing = np.linspace(0, np.pi, _GRID, retstep=True)
        inner = self._distances(inside, bond, k)
        best, values = inner.min(), np.pad(inner, 1, "reflect")
        for at in np.flatnonzero((inner < values[:-2]) & (inner <= values[2:])):
            # A dip can hardly be deeper than its sides are steep.
            if best > 0 and 3 * inner[at] - 2 * values[at : at + 3].max() < best:
                search = minimize_scalar(
                    distance, bounds=(-spacing, spacing), args=(k[at],), options={"xatol": 1e-6}
                )
                best = min(best, search.fun)
        return float(best)


def _solutions(inside: Any, bond: Any, energy: float) -> tuple[Floats, Floats]:
    """The phase of each solution at this energy over a period, and its decay from 0 to 1.

    A solution gains a factor λ in each period. Only the orbitals that the bond touches meet λ, and
    the others are projected out, which leaves a small pencil.
    """
    from scipy.linalg import eigvals, qr

    size, scale = len(bond), np.abs(bond).max()
    is_last, is_first = bond.any(axis=1), bond.any(axis=0)
    if not scale:
        return np.empty(0), np.empty(0)
    # The unknowns are the period's orbitals, and then the last ones of the period before it.
    last = int(is_last.sum())
    fixed = np.zeros((size + last, size + last), np.complex128)
    fixed[:size, :size] = (inside - energy * np.eye(size)) / scale
    fixed[:size, size:] = bond[is_last].conj().T / scale
    fixed[size:, :size] = -np.eye(size)[is_last]
    moving = np.zeros_like(fixed)
    moving[:size, :size], moving[size:, size:] = bond / scale, np.eye(last)
    is_kept = np.append(is_first, np.ones(last, bool))
    pencil = fixed[:, is_kept], -moving[:, is_kept]
    if others := np.count_nonzero(~is_kept):
        projection = qr(fixed[:, ~is_kept])[0][:, others:].conj().T
        pencil = projection @ pencil[0], projection @ pencil[1]
    above, below = eigvals(*pencil, homogeneous_eigvals=True)
    sizes = np.abs([above, below])
    return np.angle(above * below.conj()), 1 - sizes.min(axis=0) / (sizes.max(axis=0) + 1e-300)


def _distinct(phases: Floats) -> Floats:
    """Each |k| once, from 0 to π."""
    folded = np.abs(np.angle(np.exp(1j * phases)))
    return folded[np.unique(folded.round(10), return_index=True)[1]]
