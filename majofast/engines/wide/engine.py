"""The wide engine's tasks. It solves one wire at one point at a time, on each thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from majofast.engines.engine import Engine, Execution
from majofast.engines.general import GeneralEngine
from majofast.engines.majoranas import majorana_weights
from majofast.engines.wide.factors import (
    MOST_GROWTH,
    Factors,
    Ordered,
    columns_of,
    condensed,
    own_blas,
)
from majofast.engines.wide.leads import Contact, contacts
from majofast.engines.wide.levels import Search
from majofast.engines.wide.open_wire import Contacts, OpenWire, Unsolved, end_at
from majofast.engines.wide.thermal import thermal_conductances
from majofast.errors import MajofastError
from majofast.models.chain import Chain, Complexes, Lead, Sparse, Term
from majofast.support.checks import Floats

# Pieces of a curve are solved apart. They never depend on the threads, so neither do the results.
_POINTS_PER_PIECE = 16
_NARROWEST = 24  # block. The general engine is faster below it, even for one point.
_PARITY_STRETCH = 48  # slices


class WideEngine(Engine):
    _found: tuple[Floats, Complexes] | None = None

    @classmethod
    def cost(cls, chain: Chain, task: str) -> float | None:
        if chain.sites < 2 or chain.block < _NARROWEST:
            return None
        # Measured on strips. Subbands all couple to each other, which leaves nothing to dissect.
        is_dense = max(len(term.matrix.rows) for term in chain.onsite) > 3 * chain.block
        return (4000 + 75 * (chain.block / 4) ** 2) * (2 if is_dense else 1)

    def _each(self, solve: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        pool, results = ThreadPoolExecutor(self.execution.threads), []
        each = pool.map if min(self.execution.threads, len(jobs)) > 1 else map
        with own_blas():
            try:
                for result in each(solve, jobs):
                    results.append(result)
                    self.execution.report(len(results) / len(jobs))
            finally:
                pool.shutdown(cancel_futures=True)
        return results

    def _one(self, wire: int, point: int) -> Chain:
        return self.chain.select(np.array([wire]), np.array([point]))

    # The closed wire

    def levels(self, count: int, with_states: bool = False) -> Floats:
        chain, length = self.chain, self.chain.points.curve_length
        shape = chain.wires, len(chain.points), count
        levels = np.empty(shape)
        states = np.empty((*shape, chain.sites * chain.block * with_states), complex)

        def solve(job: tuple[int, range]) -> None:
            wire, points = job
            search = Search(count, self.execution.operations, wants_states=with_states)
            for point in points:
                levels[wire, point], found = search.solve(self._one(wire, point))
                states[wire, point] = found[:, : states.shape[-1]]

        pieces = [
            range(first, min(first + _POINTS_PER_PIECE, curve + length))
            for curve in range(0, len(chain.points), length)
            for first in range(curve, curve + length, _POINTS_PER_PIECE)
        ]
        self._each(solve, [(wire, piece) for wire in range(chain.wires) for piece in pieces])
        self._found = (levels.copy(), states) if with_states else None
        return levels

    def states(self, levels: Floats) -> tuple[NDArray[Any], Floats]:
        if self._found is None or not np.array_equal(self._found[0], levels):
            self.levels(levels.shape[-1], with_states=True)
        if self._found is None or np.isnan(self._found[0]).any():
            raise MajofastError("the search for the states did not end; move the field a little")
        states = self._found[1].reshape(*levels.shape, self.chain.sites, self.chain.block)
        return self.chain.in_basis(states), majorana_weights(states, self.chain.is_singlet)

    def parity(self) -> Floats:
        return self._parities("parity", 1)

    def ring_parity(self) -> Floats:
        return self._parities("ring_parity", 1)

    def ring_invariant(self) -> Floats:
        return self._parities("ring_invariant", 2)

    def _parities(self, task: str, rings: int) -> Floats:
        """The Pfaffian is that of all that is eliminated, times that of the chain that remains."""

        def solve(job: tuple[int, ...]) -> float:
            one = self._one(*job)
            matrix = columns_of(one, one.blocks(one.onsite, one.pairing_scale))

            def factor(spared: list[int]) -> Factors:
                return Ordered(one, matrix, spared).factor_majoranas(keeps=False)

            if task == "parity" and (whole := factor([])).growth < MOST_GROWTH:
                return whole.parity
            for _, factors in condensed(one, [], _PARITY_STRETCH, factor):
                rest = GeneralEngine(_short_chain(one, factors.remainder), Execution(1, float))
                return factors.parity**rings * getattr(rest, task)()[0, 0]
            return np.nan

        shape = self.chain.wires, len(self.chain.points)
        if self.chain.is_singlet:  # its levels cross zero in pairs
            return np.ones(shape)
        return np.reshape(self._each(solve, list(np.ndindex(shape))), shape)

    # The wire between its leads

    def _contacts(self) -> Callable[[Chain], Contacts]:
        """Wires, points and ends that have the same lead share its solution."""

        @lru_cache(4 * self.execution.threads)
        def solved(blocks: bytes, size: int, energy: complex) -> list[Contact] | None:
            self.execution.operations["leads"] += 1
            return contacts(np.frombuffer(blocks, complex).reshape(2, size, size), energy)

        def of_chain(one: Chain) -> Contacts:
            def of_lead(lead: Lead, energy: complex) -> list[Contact] | None:
                blocks = one.lead_blocks(lead)[0] / one.unit
                return solved(blocks.tobytes(), blocks.shape[-1], energy)

            return of_lead

        return of_chain

    def _at_energies(
        self,
        energies: Any,
        dissipation: float,
        result: Callable[[OpenWire], Any],
        shape: tuple[int, ...],
        kind: type = float,
    ) -> Any:
        """Over (wires, points, energies, *shape)."""
        chain, of_chain = self.chain, self._contacts()
        found: Any = np.full((chain.wires, len(chain.points), len(energies), *shape), np.nan, kind)

        def solve(job: tuple[int, ...]) -> None:
            point, at, wire = job
            one = self._one(wire, point)
            with suppress(Unsolved), np.errstate(all="ignore"):
                opened = OpenWire(one, complex(energies[at]), dissipation, of_chain(one))
                found[wire, point, at] = result(opened)

        self._each(solve, list(np.ndindex(len(chain.points), len(energies), chain.wires)))
        return found

    def visibility(self, dissipation: float) -> Floats:
        def determinants(wire: OpenWire) -> Any:
            s, left = wire.scattering(), len(wire.ends[0].is_hole)
            both = np.linalg.det(s[:left, :left]), np.linalg.det(s[left:, left:])
            return np.clip(np.real(both), -1, 1)

        return self._at_energies([0], dissipation, determinants, (2,))[:, :, 0]

    def transmission(self, dissipation: float) -> Floats:
        def total(wire: OpenWire) -> float:
            left = len(wire.ends[0].is_hole)
            return float((np.abs(wire.scattering()[:left, left:]) ** 2).sum())

        return self._at_energies([0], dissipation, total, ())[:, :, 0]

    def conductances(self, energies: Floats, dissipation: float) -> Floats:
        return self._at_energies(energies, dissipation, _conductances, (8,))

    def scattering(self, energies: Floats, dissipation: float) -> Complexes:
        block = self.chain.block
        on_orbitals = partial(OpenWire.scattering_in, bases=[np.eye(block)] * 2)
        return self._at_energies(energies, dissipation, on_orbitals, (2 * block,) * 2, complex)

    def thermal_conductances(self, biases: Floats, kt: float, dissipation: float) -> Floats:
        shape, of_chain = (self.chain.wires, len(self.chain.points)), self._contacts()
        found = np.full((*shape, len(biases), 4), np.nan)

        def solve(job: tuple[int, ...]) -> None:
            one = self._one(*job)
            with suppress(Unsolved):
                found[job], count = thermal_conductances(
                    one, biases, kt, dissipation, of_chain(one)
                )
                self.execution.operations["energies"] += count

        self._each(solve, list(np.ndindex(shape)))
        return found

    def local_density(self, energies: Floats, dissipation: float) -> Floats:
        return self._at_energies(energies, dissipation, OpenWire.densities, (2, self.chain.sites))

    def green(self, energies: Complexes, dissipation: float, sites: list[int]) -> Complexes:
        shape = (len(sites) * self.chain.block,) * 2
        return self._at_energies(energies, dissipation, lambda w: w.green(sites), shape, complex)

    def lead_terms(self, energies: Floats) -> tuple[Complexes, Floats]:
        chain, of_chain = self.chain, self._contacts()
        shape = 1, len(chain.points), len(energies), 2
        sigmas = np.zeros((*shape, chain.block, chain.block), complex)
        channels = np.full((*shape, 2), np.nan)

        def solve(job: tuple[int, ...]) -> None:
            _, point, at, end = job
            one = self._one(0, point)
            with suppress(Unsolved):
                own = end_at(one, end, complex(energies[at] / one.unit), of_chain(one))
                sigmas[job] = own.contact.sigma * one.unit
                channels[job] = (~own.is_hole).sum(), own.is_hole.sum()

        self._each(solve, list(np.ndindex(shape)))
        return sigmas, channels


def _conductances(wire: OpenWire) -> Floats:
    """A hole at +energy is an electron at -energy."""
    is_hole = np.concatenate([end.is_hole for end in wire.ends])
    is_right = np.arange(len(is_hole)) >= len(wire.ends[0].is_hole)
    charges = np.where(is_hole[:, None] == is_hole, -1, 1) * np.abs(wire.scattering()) ** 2
    charges += np.eye(len(charges))
    return np.array(
        [
            charges[np.ix_(is_right == to, (is_right == start) & (is_hole == kind))].sum()
            for kind, to, start in np.ndindex(2, 2, 2)
        ]
    )


def _short_chain(one: Chain, remainder: Any) -> Chain:
    """The slices that a `remainder` joins, with the wire's own closing bond."""
    block, rows = one.block, remainder * one.unit
    closing = one.stretch(one.sites - 1, one.sites)
    closing_bond = one.dense(closing.bond_blocks())[0, 0, 0]
    rows[-1, :, 2 * block :] = closing_bond[: block // 2]
    return replace(
        one,
        sites=len(rows),
        onsite=[Term("wire", Sparse.of(rows[:, :, block : 2 * block]))],
        hopping=[Term("wire", Sparse.of(rows[:, :, 2 * block :]))],
        pairing_scale=1.0,
        parent_gap=np.inf,
        electrons=None,
    )
