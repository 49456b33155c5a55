"""The lowest levels of a wide wire, by Davidson's iteration, and certified by a count.

The factors of H - σ do both. They turn a state's residual into its correction, and their inertia
counts the levels below σ. The search ends when it holds that many states. A level's error is then
below its squared residual over its distance from σ.
"""

from functools import partial
from typing import Any

import numpy as np

from majofast.engines.wide.factors import MOST_GROWTH, Factors, Ordered, columns_of
from majofast.engines.wide.parent import BelowParent
from majofast.engines.wide.subspace import Estimates, Subspace, lengths
from majofast.models.chain import Chain, Complexes
from majofast.support.checks import Floats

_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 1e-10, 1e-7  # meV, and of a small level
# The rest is in units of the hopping.
_MARGIN = 1e-6  # from a known level to σ, far more than rounding can blur the count
_MOST_GROWTH = 1e8
_STATE_RESIDUAL, _LEAST_RESIDUAL = 1e-10, 5e-13
_SMALL, _FLOOR = 1e-7, 2.0**-45  # levels that need a longer sum, and those that count as 0
_MOST_DENSE = 200  # orbitals
_MOST_STEPS, _PATIENCE = 400, 50


def _tolerance(levels: Any) -> Any:
    return np.minimum(_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE * levels)


class Undecided(Exception):
    """The search has not ended."""


class Search:
    """Solves one point after another, and starts each from the states of the last."""

    def __init__(self, count: int, operations: Any, *, wants_states: bool) -> None:
        self._count, self._operations, self._wants_states = count, operations, wants_states
        self._random = np.random.default_rng(0)
        self._latest: Estimates | None = None
        self._next_level = 0.0  # above the latest, roughly

    def solve(self, chain: Chain) -> tuple[Floats, Complexes]:
        """The levels in meV, and their states as rows."""
        try:
            if chain.has_parent:
                return self._below_parent(chain)
            onsite = chain.blocks(chain.onsite, chain.pairing_scale)
            return self._lowest(chain, columns_of(chain, onsite), self._count)
        except Undecided:
            self._latest = None
            return self._unknown(chain, np.nan)

    def _unknown(self, chain: Chain, level: float) -> tuple[Floats, Complexes]:
        states = np.full((self._count, chain.sites * chain.block), np.nan, complex)
        return np.full(self._count, level), states

    def _below_parent(self, chain: Chain) -> tuple[Floats, Complexes]:
        def count_below(matrix: Any, energy: float) -> int:
            factors = self._factor(Ordered(chain, matrix), energy / chain.unit)
            return factors.negatives - matrix.shape[0] // 2

        gap = float(chain.at_points(chain.parent_gap)[0])
        levels, states = self._unknown(chain, gap)
        if gap > _FLOOR * chain.unit:
            lowest = partial(self._lowest, chain, count=self._count)
            BelowParent(chain, lowest, count_below, _tolerance).fill(levels, states)
        return levels, states

    def _lowest(self, chain: Chain, matrix: Any, count: int) -> tuple[Floats, Complexes]:
        space = Subspace(chain, matrix)
        if matrix.shape[0] <= max(_MOST_DENSE, 12 * count):
            space.fill()
            levels, states, *_ = space.lowest(count)
        else:
            self._latest = self._converged(chain, matrix, space, count)
            levels, states = self._latest.levels[:count].copy(), self._latest.states[:count]
        for k in np.flatnonzero(levels < _SMALL):
            state = states[k].astype(np.clongdouble)
            levels[k] = abs(np.vdot(state, matrix.astype(np.clongdouble) @ state).real)
        return np.maximum.accumulate(np.where(levels < _FLOOR, 0, levels)) * chain.unit, states

    def _factor(self, ordered: Ordered, shift: float) -> Factors:
        self._operations["factorisations"] += 1
        factors = ordered.factor(shift)
        if not factors.growth < _MOST_GROWTH:
            raise Undecided
        return factors

    def _shifted(self, ordered: Ordered, above: float) -> tuple[float, Factors]:
        """The factors at a σ a little `above` some energy, where they happen to be stable."""
        for margins in (1, 2.7):
            try:
                return above + margins * _MARGIN, self._factor(ordered, above + margins * _MARGIN)
            except Undecided:
                continue
        return above + 30 * _MARGIN, self._factor(ordered, above + 30 * _MARGIN)

    def _near_zero(self, chain: Chain, ordered: Ordered) -> tuple[float, Factors]:
        """Real factors at σ = 0 are the cheapest, unless a Majorana makes them unstable."""
        if not (ordered.is_real or chain.is_singlet):
            self._operations["real factorisations"] += 1
            if (factors := ordered.factor_majoranas()).growth < MOST_GROWTH:
                return 0.0, factors
        return self._shifted(ordered, 0.0)

    def _solved(self, factors: Factors, rows: Complexes) -> Complexes:
        self._operations["solves"] += len(rows)
        return factors.solve(rows)

    def _noise(self, count: int, size: int) -> Complexes:
        return (self._random.random((count, 2 * size)) - 0.5).view(complex)

    def _converged(self, chain: Chain, matrix: Any, space: Subspace, count: int) -> Estimates:
        ordered, size, start = Ordered(chain, matrix), matrix.shape[0], 0.0
        if self._latest is not None:
            space.add(self._latest.states)
            start = min(space.lowest(count).bounds[-1], 2 * self._latest.levels[count - 1])
            # After a long step, a σ from the last point would have a crowd of levels below it.
            start *= start < self._next_level
        shift, factors = self._shifted(ordered, start) if start else self._near_zero(chain, ordered)
        near_zero = None if start else factors
        steps, bound, is_lowest = 0, np.inf, False
        for _ in range(_MOST_STEPS):
            below = factors.negatives - size // 2 if shift else 0
            is_counted = count <= below and (below <= 2 * count + 6 or is_lowest)
            wanted = below if is_counted else count
            if 6 * wanted > size:
                space = Subspace(chain, matrix)
                space.fill()
                return space.lowest(count)
            if len(space) < wanted:
                space.add(self._solved(factors, self._noise(wanted - len(space), size)))
            found = space.lowest(wanted)
            is_open = self._is_open(found, count, shift if is_counted else 0, chain.unit)
            if is_counted and not is_open.any():
                if not np.allclose(found.states.conj() @ found.states.T, np.eye(wanted), atol=1e-9):
                    raise Undecided
                self._next_level = space.bounds()[min(count, len(space) - 1)]
                return found

            steps, gain, bound = steps + 1, bound - found.bounds[count - 1], found.bounds[count - 1]
            is_too_low = below < count and (gain < 0.02 * bound or steps > 12)
            is_too_high = below > count and not is_counted and steps > 3
            is_lowest = is_lowest or (is_too_high and bound + 2 * _MARGIN > shift)
            if is_too_low or (is_too_high and not is_lowest) or steps > _PATIENCE:
                # A level right at σ, or a crowd of them, can stall the search.
                shift, factors = self._shifted(ordered, bound + 5 * _MARGIN * (steps > _PATIENCE))
                steps = 0
                continue

            is_low = found.levels < shift / 2
            if near_zero is None and steps > 4 and (is_low & is_open).any():
                near_zero = self._near_zero(chain, ordered)[1]
            is_low &= near_zero is not None
            if len(space) + is_open.sum() > min(5 * wanted + 8, size // 2 - 1):
                space.shrink(min(2 * wanted + 2, len(space) - 1))
            corrections = [
                self._solved(own, found.residuals[is_open & which])
                for own, which in ((near_zero, is_low), (factors, ~is_low))
                if own is not None and (is_open & which).any()
            ]
            if not corrections or (is_counted and found.bounds[-1] > shift and steps % 3 == 0):
                # Corrections never lead to a state that all others are orthogonal to by symmetry.
                corrections.append(self._solved(factors, self._noise(1, size)))
            space.add(np.concatenate(corrections))
        raise Undecided

    def _is_open(self, found: Estimates, count: int, shift: float, unit: float) -> Any:
        """Which states need more work, if all are meant to lie below `shift`."""
        sizes = lengths(found.residuals)
        if not shift:
            return sizes > _STATE_RESIDUAL
        room = shift - found.levels
        tolerances = _tolerance(found.levels * unit) / unit
        is_rough = sizes * np.linalg.norm(sizes) > tolerances * room
        is_rough |= self._wants_states & (sizes > _STATE_RESIDUAL)
        is_rough &= (sizes > _LEAST_RESIDUAL) & (np.arange(len(sizes)) < count)
        return is_rough | (sizes > room / 4)
