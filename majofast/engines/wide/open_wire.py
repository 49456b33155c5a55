"""A wide wire between its leads at one energy.

All but a few slices are eliminated first. Those few form a short, dense chain, which takes the
leads and is solved with full row exchanges. A stretch of a topological wire has Majoranas of its
own, so near zero energy the stretches are kept short.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from majofast.engines.wide.factors import MOST_GROWTH, Factors, Ordered, columns_of, condensed
from majofast.engines.wide.leads import Contact
from majofast.models.chain import Chain, Complexes, Lead
from majofast.support.checks import Floats

_NEAR_ZERO = 1e-6  # in units of the hopping
_SHORT_STRETCH = 48
_MOST_ERROR = 1e-6  # of a channel's current, and the share of a result that rounding may decide
Contacts = Callable[[Lead, complex], list[Contact] | None]


class Unsolved(Exception):
    """The result would not be reliable."""


class End(NamedTuple):
    """A `Contact` on the whole block, with which of its waves are holes."""

    contact: Contact
    is_hole: Any


def end_at(chain: Chain, end: int, energy: complex, contacts: Contacts) -> End:
    """A hole's contact is an electron's at minus the energy, conjugated."""
    block, lead = chain.block, chain.leads[end]
    sigma, terms = np.zeros((2, block, block), complex)
    solutions, waves = np.eye(block, dtype=complex), np.empty((block, 0), complex)
    if lead is None:
        return End(Contact(sigma, waves, solutions, terms), np.empty(0, bool))
    electrons = np.arange(lead.electrons)
    holes = electrons + block // 2
    parts = [(np.append(electrons, holes), energy)]
    if not lead.is_paired:
        parts = [(electrons, energy), (holes, -energy.conjugate())]
    kinds = []
    for is_hole, (places, at) in enumerate(parts):
        if (found := contacts(lead, at)) is None:
            raise Unsolved
        own, square = found[end], np.ix_(places, places)
        if is_hole:
            own = Contact(-own.sigma.conj(), own.waves.conj(), own[2].conj(), -own.terms.conj())
        sigma[square], solutions[square], terms[square] = own.sigma, own.solutions, own.terms
        placed = np.zeros((block, own.waves.shape[1]), complex)
        placed[places] = own.waves
        waves = np.hstack([waves, placed])
        kinds += [is_hole] * placed.shape[1]
    return End(Contact(sigma, waves, solutions, terms), np.array(kinds, bool))


class OpenWire:
    """The first wire and point of a chain. Its matrix is H + Σ - z, in the chain's `unit`."""

    def __init__(self, chain: Chain, energy: complex, dissipation: float, contacts: Contacts):
        self._chain, gap = chain, float(chain.at_points(chain.parent_gap)[0])
        self.ends = [end_at(chain, end, energy / chain.unit, contacts) for end in (0, 1)]
        self._absorbs = bool(dissipation or energy.imag or abs(energy) >= gap)
        self._is_near_zero = abs(energy + 1j * dissipation) < _NEAR_ZERO * chain.unit
        lossy = energy + 1j * dissipation
        # At the parent's gap the results have a finite limit.
        lossy *= 1 - 2e-16 * (lossy in (gap, -gap))
        diagonal = np.full((chain.sites, 1), -energy)
        diagonal[chain.barriers[0] : chain.sites - chain.barriers[1]] -= 1j * dissipation
        self._matrix = columns_of(chain, chain.site_blocks(lossy), diagonal)

    def _solutions(
        self, sites: Sequence[int], sources: Sequence[Complexes], *, keeps: bool = False
    ) -> tuple[list[int], Complexes, Factors]:
        """Each of the `sites` has some columns of sources. The result is over the spared slices."""
        chain, block = self._chain, self._chain.block
        longest = _SHORT_STRETCH if self._is_near_zero else chain.sites

        def factor(spared: list[int]) -> Factors:
            ordered = Ordered(chain, self._matrix, spared, is_hermitian=not self._absorbs)
            return ordered.factor(keeps=keeps)

        for slices, factors in condensed(chain, sites, longest, factor):
            ends = np.cumsum([0, *(own.shape[1] for own in sources)])
            sides = np.zeros((len(slices), block, ends[-1] + 1), complex)
            for site, own, first in zip(sites, sources, ends, strict=False):
                sides[slices.index(site), :, first : first + own.shape[1]] = own
            # The last column finds a state at zero energy that is hidden from the leads.
            sides[..., -1] = np.random.default_rng(0).standard_normal(sides.shape[:2])
            found = _solve_chain(factors.remainder + 0j, [end.contact for end in self.ends], sides)
            rounding = 2e-16 * np.linalg.norm(found[..., -1]) * self._is_near_zero
            if not rounding < _MOST_ERROR:
                break
            if rounding * factors.growth < _MOST_ERROR:
                return slices, found[..., :-1], factors
        raise Unsolved

    def scattering(self) -> Complexes:
        """Between the open channels, with those of the left lead first."""
        waves = [end.contact.waves for end in self.ends]
        found = self._solutions([0, self._chain.sites - 1], waves)[1]
        s = 1j * np.vstack([waves[0].conj().T @ found[0], waves[1].conj().T @ found[-1]])
        s += np.eye(len(s))
        currents = (np.abs(s) ** 2).sum(axis=0)
        if not (np.where(self._absorbs, currents - 1, np.abs(currents - 1)) < _MOST_ERROR).all():
            raise Unsolved
        return s

    def scattering_in(self, bases: Sequence[Any]) -> Complexes:
        """Between the columns of a basis for each end, which must span its open channels."""
        from scipy.linalg import block_diag

        waves = [end.contact.waves / np.linalg.norm(end.contact.waves, axis=0) for end in self.ends]
        waves = block_diag(*(basis.conj().T @ own for basis, own in zip(bases, waves, strict=True)))
        if not (np.linalg.norm(waves, axis=0) > 1 - _MOST_ERROR / 1000).all():
            raise Unsolved
        s = self.scattering()
        return np.eye(len(waves)) + waves @ (s - np.eye(len(s))) @ waves.conj().T

    def green(self, sites: Sequence[int]) -> Complexes:
        slices, found, _ = self._solutions(
            sites, [np.eye(self._chain.block, dtype=complex)] * len(sites)
        )
        return -np.vstack([found[slices.index(site)] for site in sites]) / self._chain.unit

    def densities(self) -> Floats:
        """Of the electrons and of the holes, over (2, sites)."""
        chain, half = self._chain, self._chain.block // 2
        on_orbitals = self._from_inverse() if self._absorbs else self._from_waves()
        is_real = np.arange(half) < np.reshape(
            half if chain.electrons is None else chain.electrons, (-1, 1, 1)
        )
        return (on_orbitals.reshape(-1, 2, half) * is_real).sum(axis=-1).T / (np.pi * chain.unit)

    def _from_waves(self) -> Floats:
        """All states come in from the leads."""
        chain, waves = self._chain, [end.contact.waves for end in self.ends]
        slices, found, factors = self._solutions([0, chain.sites - 1], waves, keeps=True)
        total = np.zeros(chain.sites * chain.block)
        for first in range(0, found.shape[-1], 16):
            part = np.moveaxis(found[..., first : first + 16], -1, 0)
            states = np.zeros((len(part), chain.sites, chain.block), complex)
            states[:, slices] = part
            states = factors.solve(states.reshape(len(part), -1), from_kept=True)
            total += sum(np.einsum("ij,ij->j", own, own) for own in (states.real, states.imag))
        return total / 2

    def _from_inverse(self) -> Floats:
        from scipy import sparse

        left, right = (sparse.csc_array(end.contact.sigma) for end in self.ends)
        inside = self._matrix.shape[0] - 2 * self._chain.block
        leads = sparse.block_diag([left, sparse.csc_array((inside, inside)), right])
        factors = Ordered(self._chain, self._matrix + leads, is_hermitian=False).factor()
        if not factors.growth < 100 * MOST_GROWTH:
            raise Unsolved
        return factors.inverse_diagonal().imag


def _solve_chain(rows: Complexes, ends: Sequence[Contact], sides: Complexes) -> Complexes:
    """Gauss's elimination along a `remainder`, with the pivots chosen from two slices at a time."""
    from scipy.linalg import blas, lapack

    count, block = rows.shape[:2]
    before, own, after = slice(block), slice(block, 2 * block), slice(2 * block, None)
    # An end's unknowns are the amplitudes of its lead's solutions.
    is_turned = [not np.array_equal(end.solutions, np.eye(block)) for end in ends]
    for end, at, beside, turns in zip(
        ends, (0, -1), ((1, before), (-2, after)), is_turned, strict=True
    ):
        if turns:
            rows[at, :, own] = rows[at, :, own] @ end.solutions
            rows[beside[0], :, beside[1]] = rows[beside[0], :, beside[1]] @ end.solutions
        rows[at, :, own] += end.terms

    carried, steps = np.hstack([rows[0, :, block:], sides[0]]), []
    for j in range(1, count + 1):
        reach = min(count - j, 2) * block  # the later unknowns in these rows
        stack = np.zeros((block * (1 + (j < count)), block + reach + sides.shape[2]), complex, "F")
        stack[:block, : block + min(reach, block)] = carried[:, : block + min(reach, block)]
        stack[:block, block + reach :] = carried[:, -sides.shape[2] :]
        if j < count:
            stack[block:, : block + reach] = rows[j, :, : block + reach]
            stack[block:, block + reach :] = sides[j]
        lu, exchanges, _ = lapack.zgetrf(stack[:, :block], overwrite_a=True)
        rest = lapack.zlaswp(stack[:, block:], exchanges, overwrite_a=True)
        top = blas.ztrsm(1, lu[:block], rest[:block], lower=True, diag=True)
        carried = rest[block:] - lu[block:] @ top
        steps.append((lu[:block].copy("F"), top, reach))

    found = np.zeros(sides.shape, complex)
    for j, (triangle, top, reach) in reversed(list(enumerate(steps))):
        later = found[j + 1 : j + 3].reshape(reach, sides.shape[2])
        found[j] = blas.ztrsm(1, triangle, top[:, reach:] - top[:, :reach] @ later)
    for end, at, turns in zip(ends, (0, -1), is_turned, strict=True):
        found[at] = end.solutions @ found[at] if turns else found[at]
    return found
