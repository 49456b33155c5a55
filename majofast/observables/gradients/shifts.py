"""How a chain changes with a parameter.

A model may be any Python code, so it is only asked for its matrices at nearby values. Those are
smooth where an observable is not, and mostly linear.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from majofast.models.chain import Chain, Complexes, Indices, Sparse, Term
from majofast.models.model import DotContact, Model
from majofast.models.points import Points
from majofast.observables.gradients.change import (
    Factor,
    LeadChange,
    Part,
    on_diagonal,
    parent_parts,
)
from majofast.observables.gradients.differences import slope
from majofast.observables.problem import Solve
from majofast.support.checks import Floats

# The wire with a parameter moved by a step, and the first part of its chain at some points
Shifted = Callable[[Points, float], tuple[Model, Chain]]

_FIRST_STEP, _LEAST_STEP = 1e-4, 1e-12  # of the parameter's size
_ROUNDING = 1e-13  # of the hopping


class Shift:
    """One way to move the parameters, seen at the points of one chain.

    `size` is the parameter's own, and `scale` that over which it is expected to act linearly.
    """

    def __init__(self, chain: Chain, shifted: Shifted, size: float, scale: float) -> None:
        self._chain, self._shifted = chain, shifted
        self._steps = _FIRST_STEP * scale, _LEAST_STEP * size
        self._pairs = cache(lambda step: list(self._either_side(chain.points, step)))

    def _either_side(self, points: Points, step: float) -> Iterator[tuple[Chain, Chain]]:
        above, below = (self._shifted(points, sign * step)[1] for sign in (1, -1))
        if (fits := min(len(above.points), len(below.points))) == len(points):
            yield above, below
        else:
            for part in (slice(fits), slice(fits, None)):
                yield from self._either_side(points.select(part), step)

    def _slope(self, change: Callable[[Chain, Chain], Any], axes: int = 1) -> Any:
        """From `change(above, below)`, whose first axis is over the points or has length 1."""

        def difference(step: float) -> Any:
            pairs = self._pairs(step)
            found = [change(*pair) for pair in pairs]
            if len(found) == 1:
                return found[0]
            shape = np.broadcast_shapes(*(one.shape[1:] for one in found))
            lengths = (len(above.points) for above, _ in pairs)
            return np.concatenate(
                [np.broadcast_to(one, (n, *shape)) for one, n in zip(found, lengths, strict=True)]
            )

        return slope(difference, *self._steps, _ROUNDING * self._chain.scale, axes)

    def of_gap(self) -> Floats:
        if not self._chain.has_parent:
            return np.zeros(1)
        rate = self._slope(lambda above, below: np.ravel(above.parent_gap - below.parent_gap))
        # The gap closes with an infinite slope, so at that very field it counts as closed.
        return np.where(np.ravel(self._chain.parent_gap) > 0, rate, 0.0)

    def parts(self, site_owners: Indices, bond_owners: Indices) -> list[Part]:
        """Those that are not zero."""
        chain, half = self._chain, self._chain.block // 2
        onsite, bonds = (
            self._slope(lambda *pair, name=name: _block_difference(name, *pair))[None]
            for name in ("onsite", "hopping")
        )
        blocks = Sparse.of(onsite)
        parts = [Part(blocks, site_owners)]
        if chain.has_parent:
            is_pairing = (blocks.rows < half) != (blocks.columns < half)
            couplings = _coupling_changes(chain, onsite[..., :half, half:])
            parts = [
                Part(blocks.only(~is_pairing), site_owners),
                Part(blocks.only(is_pairing), site_owners, factor=lambda a, b, gap: a),
                Part(on_diagonal(couplings), site_owners, factor=lambda a, b, gap: -b),
            ]
            if (rate := self.of_gap()).any():
                parts += parent_parts(chain, site_owners, *_by_gap(rate))
        parts.append(Part(Sparse.of(bonds), bond_owners, is_bond=True))
        return [part for part in parts if part.blocks.entries.any()]

    def moved_ends(self) -> list[int]:
        """Those whose lead changes."""

        def moves(end: int, *pair: Chain) -> bool:
            above, below = (one.lead_blocks(lead) for one in pair if (lead := one.leads[end]))
            return not np.array_equal(above, below)

        ends = [end for end, lead in enumerate(self._chain.leads) if lead]
        pairs = self._pairs(self._steps[0])
        return [end for end in ends if any(moves(end, *pair) for pair in pairs)]

    def of_lead(self, owner: int, end: int, solve: Solve, energies: Any) -> LeadChange:
        """An absorbing site with that lead has g = (constant - Σ)⁻¹, also off the real axis."""
        scale, one = self._chain.scale, Sparse.of(np.eye(self._chain.block // 2))

        def green(chain: Chain) -> Complexes:
            site = replace(
                chain,
                wires=1,
                sites=1,
                onsite=[Term("sink", one, -1j * scale)],
                hopping=[Term("unused", one)],
                parent_gap=np.inf,
                electrons=None,
                barriers=(0, 0),
                leads=tuple(lead if own == end else None for own, lead in enumerate(chain.leads)),
            )
            return scale**2 * solve(site, "green", energies + 0j, 0.0, [0])[0]

        inner = self._slope(lambda above, below: green(above) - green(below), axes=2)
        return LeadChange(owner, end, scale * np.linalg.inv(green(self._chain))[None], inner[None])

    def of_contact(self) -> DotContact:
        """For a chain at one point."""

        def at(step: float) -> Complexes:
            wire, chain = self._shifted(self._chain.points, step)
            return np.array(wire.dot_contact(chain).from_lower_level())

        return DotContact(*slope(lambda step: at(step) - at(-step), *self._steps, _ROUNDING))


def _by_gap(rate: Floats) -> tuple[Factor, Factor]:
    return lambda a, b, gap: -rate * a * b**2 / gap, lambda a, b, gap: -rate * a**2 * b / gap


def _block_difference(name: str, above: Chain, below: Chain) -> Complexes:
    """Over (points, sites, block, block). Terms that stay the same add no rounding."""
    pair = above, below
    scales = [1.0 if one.has_parent else one.pairing_scale for one in pair]
    keeps_pairing = np.array_equal(scales[0], scales[1])

    def stays(term: Term, others: Sequence[Term]) -> bool:
        if not keeps_pairing and (term.matrix.columns >= above.block // 2).any():
            return False
        named = (other for other in others if other.name == term.name)
        return any(all(map(np.array_equal, _factors(term), _factors(other))) for other in named)

    terms = [getattr(one, name) for one in pair]
    first, second = (
        one.dense(one.blocks([term for term in own if not stays(term, others)], scale))[0]
        for one, own, others, scale in zip(pair, terms, terms[::-1], scales, strict=True)
    )
    return first - second


def _factors(term: Term) -> tuple[Any, ...]:
    return term.weight, term.profile, *term.matrix


def _coupling_changes(chain: Chain, of_pairing: Complexes) -> Floats:
    """Of |δ|, from those of δ. Where δ vanishes, it is that for a rising parameter."""
    entries, rows, columns = chain.pairing(chain.onsite)
    half, couplings = chain.block // 2, chain.couplings()
    along = (entries.conj() * of_pairing[..., rows, columns - half]).real @ np.eye(half)[rows]
    from_zero = np.linalg.norm(of_pairing, axis=-1)
    return np.where(couplings > 0, along / np.where(couplings > 0, couplings, 1), from_zero)
