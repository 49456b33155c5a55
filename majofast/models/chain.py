"""The one description of a Hamiltonian that every model gives, and every engine takes.

H is block tridiagonal, with one block for each site along the wire. A block holds the site's
electrons and then their holes, so that it is [[h, Δ], [-Δ*, -h*]]. Only the electrons' rows [h, Δ]
are stated. A singlet model that leaves out the spin has +Δ* in place of -Δ*.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from majofast.models.points import Points
from majofast.support.checks import Floats
from majofast.support.elementwise import is_ever

Complexes = NDArray[np.complex128]
Indices = NDArray[np.intp]

MAX_BLOCK = 1024  # orbitals of one site, holes included
I_SIGMA_Y = np.array([[0.0, 1], [-1, 0]])
PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


class Sparse(NamedTuple):
    """Blocks with the same pattern.

    `entries` is over (wires, points, sites, places). Each of the first three axes has length 1 if
    nothing changes along it.
    """

    entries: NDArray[Any]
    rows: Indices
    columns: Indices

    @classmethod
    def of(cls, blocks: Any) -> "Sparse":
        """From dense blocks over the last two axes."""
        rows, columns = np.nonzero(np.any(blocks, axis=tuple(range(blocks.ndim - 2))))
        return cls(np.array(blocks[..., rows, columns], np.complex128, ndmin=4), rows, columns)

    def only(self, is_kept: Any) -> "Sparse":
        return Sparse(self.entries[..., is_kept], self.rows[is_kept], self.columns[is_kept])

    def at(self, point: int) -> "Sparse":
        return (
            self if self.entries.shape[1] == 1 else self._replace(entries=self.entries[:, [point]])
        )


class Term(NamedTuple):
    """A part of each block: `weight` × `profile` × `matrix`.

    Attributes
    ----------
    name
        Of the parameter that it belongs to.
    weight
        A number, or one for each point.
    profile
        None, or a factor over (sites,) or over (wires, points, sites).
    """

    name: str
    matrix: Sparse
    weight: Any = 1.0
    profile: NDArray[Any] | None = None

    def values(self) -> Complexes:
        """The product, laid out as the matrix's entries."""
        factor = np.asarray(self.weight).reshape(1, -1, 1)
        if self.profile is not None:
            factor = factor * self.profile
        return factor[..., None] * self.matrix.entries


class Lead(NamedTuple):
    """One cell of a semi-infinite lead, with its H[j, j+1], and how many electrons it has."""

    onsite: Sequence[Term]
    hopping: Sequence[Term]
    electrons: int
    is_paired: bool = False


@dataclass(frozen=True)
class Chain:
    """Some wires that differ in their potential, each at the same points.

    Attributes
    ----------
    onsite, hopping
        The terms of H[j, j] and of H[j, j+1]. The last bond is the one that would close a ring.
    scale
        A typical hopping in meV.
    basis
        The unitary from a block to the orbitals in which the model's users see a site.
    pairing_scale, parent_gap
        A number, or one for each point. The first is a factor on all pairing at zero energy. With a
        finite gap, the on-site pairing δ stands for the self-energy (δ Δp - |δ| z) / √(Δp² - z²).
    electrons
        How many each site really has, if any has fewer than half a block.
    barriers
        The sites at each end that lie outside the wire. They take no dissipation.
    """

    wires: int
    points: Points
    sites: int
    basis: NDArray[Any]
    onsite: Sequence[Term]
    hopping: Sequence[Term]
    scale: float
    pairing_scale: Any = 1.0
    parent_gap: Any = np.inf
    electrons: Indices | None = None
    barriers: tuple[int, ...] = (0, 0)
    leads: tuple[Lead | None, ...] = (None, None)
    is_singlet: bool = False

    @property
    def block(self) -> int:
        return len(self.basis)

    @property
    def unit(self) -> float:
        """A power of two near the hopping, in meV. Dividing by it rounds nothing."""
        return 2.0 ** round(math.log2(self.scale))

    @property
    def has_parent(self) -> bool:
        return is_ever(self.parent_gap < np.inf)

    def at_points(self, values: Any) -> NDArray[Any]:
        """A number, or one for each point, as an array over the points."""
        return np.full(len(self.points), values)

    def in_basis(self, states: Any) -> Any:
        """Wave functions as the model's users see them. The `basis` moves and signs orbitals."""
        places = np.abs(self.basis).argmax(axis=1)
        return states[..., places] * self.basis.sum(axis=1)

    def pairing(self, terms: Sequence[Term]) -> Sparse:
        """The part Δ of their sum."""
        total = summed(self._with_pairing(terms))
        return total.only(total.columns >= self.block // 2)

    def _with_pairing(self, terms: Sequence[Term]) -> list[Term]:
        half = self.block // 2
        return [term for term in terms if max([0, *term.matrix.columns.tolist()]) >= half]

    def is_paired(self) -> NDArray[np.bool_]:
        """Whether there is any pairing at each point."""
        terms = self._with_pairing([*self.onsite, *self.hopping])
        if len(terms) == 1 and terms[0].profile is None:  # which nothing can cancel
            (entries, _, columns), weight = terms[0].matrix, terms[0].weight
            if entries.shape[1] == 1 and is_ever(entries * (columns >= self.block // 2)):
                return self.at_points((weight != 0) & (self.pairing_scale != 0))
        on_sites, on_bonds = (
            self.pairing(terms).entries.any(axis=(0, 2, 3)) for terms in (self.onsite, self.hopping)
        )
        return (on_sites | on_bonds) & (self.at_points(self.pairing_scale) != 0)

    def couplings(self) -> Floats:
        """Each electron's |δ| to the parent, over (wires, points, sites, electrons)."""
        half = self.block // 2
        if not self.has_parent:
            return np.zeros((1, 1, 1, half))
        entries, rows, _ = self.pairing(self.onsite)
        return np.sqrt(np.abs(entries) ** 2 @ np.eye(half)[rows])

    def self_energy(self, energy: Any) -> tuple[Any, Any]:
        """The factors (a, b) that make the pairing δ a - |δ| b at this energy, at each point."""
        if not self.has_parent:
            return self.at_points(self.pairing_scale), self.at_points(0.0)
        gap, energy = self.at_points(self.parent_gap), np.asarray(energy, np.complex128)
        # Two roots pick the side of the cut that lies just above the real axis.
        root = np.sqrt((gap - energy.conj()).conj()) * np.sqrt(gap + energy)
        with np.errstate(all="ignore"):
            return np.where(gap > 0, gap / root, 0), np.where(gap > 0, energy / root, 1j)

    def dressing(self) -> Callable[[float], tuple[float, Floats]]:
        """From an energy below a parent's gap to Δp / R and Z^-½, for the first wire and point.

        Here R² = Δp² - E², and Z = 1 + |δ| / R on each orbital. A level is an E that is an
        eigenvalue of Z^-½ (h + Δ Δp / R) Z^-½.
        """
        gap, on_sites = self.at_points(self.parent_gap)[0], np.tile(self.couplings()[0, 0], 2)
        couplings = np.broadcast_to(on_sites, (self.sites, self.block)).ravel()

        def at(energy: float) -> tuple[float, Floats]:
            root = np.sqrt((gap - energy) * (gap + energy))
            return gap / root, (1 + couplings / root) ** -0.5

        return at

    def electron_rows(self, terms: Sequence[Term]) -> Complexes:
        """Their sum for the first wire and point, over (sites, half a block, block)."""
        rows = self.dense(summed(terms))[0, 0, :, : self.block // 2]
        return np.broadcast_to(rows, (self.sites, *rows.shape[1:]))

    def with_holes(self, electrons: Sparse) -> Sparse:
        """Whole blocks from their electrons' rows."""
        (entries, rows, columns), half = electrons, self.block // 2
        holes = -entries.conj()
        if self.is_singlet:
            holes[..., columns >= half] *= -1
        return Sparse(
            np.concatenate([entries, holes], axis=-1),
            np.concatenate([rows, rows + half]),
            np.concatenate([columns, (columns + half) % self.block]),
        )

    def blocks(self, terms: Sequence[Term], on_pairing: Any = 1.0) -> Sparse:
        """The whole blocks of their sum, with a factor on the pairing at each point."""
        (entries, rows, columns), half = self.with_holes(summed(terms)), self.block // 2
        is_pairing = (rows < half) != (columns < half)
        factors = np.where(is_pairing, np.reshape(on_pairing, (1, -1, 1, 1)), 1)
        return Sparse(entries * factors, rows, columns)

    def site_blocks(self, energy: Any = 0.0) -> Sparse:
        """H[j, j] + Σ(energy)."""
        on_pairing, shift = self.self_energy(energy)
        blocks = self.blocks(self.onsite, on_pairing)
        if not self.has_parent:
            return blocks
        orbitals = np.arange(self.block)
        diagonal = Sparse(np.tile(self.couplings() + 0j, 2), orbitals, orbitals)
        return summed([Term("wire", blocks), Term("parent_gap", diagonal, -shift)])

    def bond_blocks(self) -> Sparse:
        """H[j, j+1]."""
        return self.blocks(self.hopping, self.pairing_scale)

    def dense(self, blocks: Sparse) -> Complexes:
        """Over (wires, points, sites, block, block), with the axes of length 1 that they have."""
        values = np.zeros((*blocks.entries.shape[:3], self.block, self.block), np.complex128)
        values[..., blocks.rows, blocks.columns] = blocks.entries
        return values

    def lead_blocks(self, lead: Lead) -> Complexes:
        """Over (points, 2, n, n): its cell and its bond, with the holes only if it is paired."""
        half, parts = self.block // 2, (lead.onsite, lead.hopping)
        rows = np.zeros((len(self.points), 2, half, self.block), np.complex128)
        for number, terms in enumerate(parts):
            for term in terms:
                rows[:, number, term.matrix.rows, term.matrix.columns] += term.values()[0, :, 0]
        normal = rows[..., : lead.electrons, : lead.electrons]
        if not lead.is_paired:
            return np.ascontiguousarray(normal)
        pairing = rows[..., : lead.electrons, half : half + lead.electrons]
        sign = 1 if self.is_singlet else -1
        return np.block([[normal, pairing], [sign * pairing.conj(), -normal.conj()]])

    def quasiparticle_weights(self, levels: Floats, states: Any) -> Floats:
        """The share of each state that lies in the wire and not in its parent.

        `states` are over (wires, points, levels, sites, block), in the `basis`.
        """
        if not self.has_parent:
            return np.ones(levels.shape)
        half, states = self.block // 2, states @ self.basis
        entries, rows, columns = self.pairing(self.onsite)
        pairs = states[..., rows].conj() * entries[:, :, None] * states[..., columns]
        densities = np.abs(states[..., :half]) ** 2 + np.abs(states[..., half:]) ** 2
        paired = 2 * pairs.real.sum(axis=(-2, -1))
        coupled = (densities * self.couplings()[:, :, None]).sum(axis=(-2, -1))
        gap = self.at_points(self.parent_gap)[:, None]
        with np.errstate(all="ignore"):  # a level at the gap is no state
            slope = gap * (levels * paired - gap * coupled) / (gap**2 - levels**2) ** 1.5
        return 1 / (1 - slope)

    def stretch(self, first: int, end: int) -> "Chain":
        """The sites from `first` up to `end`, with the leads and barriers that they touch.

        Beyond the last site, it goes on around the ring.
        """

        def of_sites(table: Any, axis: int) -> Any:
            is_even = table is None or table.shape[axis] == 1
            return table if is_even else table.take(range(first, end), axis, mode="wrap")

        def of_terms(terms: Sequence[Term]) -> list[Term]:
            return [
                Term(
                    name,
                    matrix._replace(entries=of_sites(matrix.entries, 2)),
                    weight,
                    of_sites(profile, -1),
                )
                for name, matrix, weight, profile in terms
            ]

        has_left, has_right = first == 0, end == self.sites
        return replace(
            self,
            sites=end - first,
            onsite=of_terms(self.onsite),
            hopping=of_terms(self.hopping),
            electrons=of_sites(self.electrons, 0),
            barriers=(self.barriers[0] if has_left else 0, self.barriers[1] if has_right else 0),
            leads=(self.leads[0] if has_left else None, self.leads[1] if has_right else None),
        )

    def conjugated(self) -> "Chain":
        """That of H*, whose Green's function is the transposed one. If H is real, it is itself."""

        def of_terms(terms: Sequence[Term]) -> list[Term]:
            return [
                Term(
                    name,
                    matrix._replace(entries=matrix.entries.conj()),
                    np.conj(weight),
                    None if profile is None else profile.conj(),
                )
                for name, matrix, weight, profile in terms
            ]

        own = [terms for one in (self, *self.leads) if one for terms in (one.onsite, one.hopping)]
        factors: Any = ((t.matrix.entries, t.weight, t.profile) for terms in own for t in terms)
        if not any(np.iscomplexobj(one) and one.imag.any() for some in factors for one in some):
            return self
        return self._with_terms(of_terms)

    def _with_terms(
        self, of_terms: Callable[[Sequence[Term]], list[Term]], **others: Any
    ) -> "Chain":
        """With this change to its own terms and to those of its leads."""
        return replace(
            self,
            onsite=of_terms(self.onsite),
            hopping=of_terms(self.hopping),
            leads=tuple(
                lead and lead._replace(onsite=of_terms(lead.onsite), hopping=of_terms(lead.hopping))
                for lead in self.leads
            ),
            **others,
        )

    def select(self, wires: Indices, points: Indices) -> "Chain":
        """The same chain for some of its wires and points."""

        def of_points(values: Any) -> Any:
            return values[points] if np.size(values) > 1 else values

        def of_table(table: Any) -> Any:
            if np.ndim(table) < 3:
                return table
            table = table[wires] if table.shape[0] > 1 else table
            return table[:, points] if table.shape[1] > 1 else table

        def of_terms(terms: Sequence[Term]) -> list[Term]:
            return [
                Term(
                    name,
                    matrix._replace(entries=of_table(matrix.entries)),
                    of_points(weight),
                    of_table(profile),
                )
                for name, matrix, weight, profile in terms
            ]

        return self._with_terms(
            of_terms,
            wires=len(wires),
            points=self.points.select(points),
            pairing_scale=of_points(self.pairing_scale),
            parent_gap=of_points(self.parent_gap),
        )


def shared_pattern(matrices: Sequence[Sparse]) -> tuple[Indices, Indices, list[Indices]]:
    """The rows and columns that any of them has, and each one's places among those."""
    keys = [(matrix.rows << 32) + matrix.columns for matrix in matrices]
    used = np.unique(np.concatenate([np.empty(0, np.intp), *keys]))
    return used >> 32, used & 0xFFFFFFFF, [np.searchsorted(used, own) for own in keys]


def summed(terms: Sequence[Term]) -> Sparse:
    rows, columns, places = shared_pattern([term.matrix for term in terms])
    values = [term.values() for term in terms]
    shape = np.broadcast_shapes((1, 1, 1), *{one.shape[:3] for one in values})
    total = np.zeros((*shape, len(rows)), np.complex128)
    for own, one in zip(places, values, strict=True):
        total[..., own] += one
    return Sparse(total, rows, columns)
