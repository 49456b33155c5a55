"""A sliced Kwant model, and its blocks at any field."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.support.checks import MAX_POTENTIAL, Floats
from majofast.wire.blocks import Blocks, Complexes, Term, Times, normal_term, unit_near
from majofast.wire.kwant_layout import Indices, Layout

_ASYMMETRY = 1e-10  # of the largest entry
_WORST_CONDITION = 100
_KEPT_BYTES = 2**28  # of evaluated blocks, for later calls


class NotSymmetricError(InputError):
    """The model lacks the particle-hole symmetry that was tried."""

    defect: float


class Sparse(NamedTuple):
    """Blocks over the slices, with the entries at `places`: row × block + column."""

    entries: Complexes
    places: Indices


class Sliced(NamedTuple):
    """The model at one field, with one cell of each lead as a slice of its own."""

    onsite: Sparse
    hopping: Sparse
    inverse: Sparse
    has_inverse: Floats
    leads: list[Complexes | None]

    @property
    def nbytes(self) -> int:
        return sum(part.entries.nbytes for part in (self.onsite, self.hopping, self.inverse))


class KwantLead(NamedTuple):
    """A finalised lead, the layout of its cell, and the wire's orbitals that it touches."""

    system: Any
    layout: Layout
    interface: Indices


class KwantWire:
    """A Kwant model as a wire, made by `from_kwant`. Each slice counts as one site.

    Attributes
    ----------
    system
        The finalised Kwant system.
    field, params
        The parameter that `zeeman` sets, and the values of the others.
    sites, block
        The number of slices, and of the orbitals in the largest.
    positions, spacing
        The middle of each slice in µm, and their mean distance in nm.
    ends
        Those that have a lead.
    """

    parent_gap = None
    is_single_band = False
    _lock = Lock()  # of the class, so that a wire can be pickled

    def __init__(
        self,
        system: Any,
        field: str,
        params: Mapping[str, Any],
        layout: Layout,
        leads: Sequence[KwantLead | None],
        positions: Floats,
        closing_bond: int | None,
        trial_field: float,
    ) -> None:
        self.system, self.field, self.params = system, field, dict(params)
        self.layout, self._leads, self.closing_bond = layout, leads, closing_bond
        self.positions, self.sites, self.block = positions, len(positions), 2 * layout.half
        self.spacing = 1000 * float(np.ptp(positions)) / max(self.sites - 1, 1)
        self.ends = tuple(end for end, lead in zip(("left", "right"), leads, strict=True) if lead)
        self.barriers = tuple(int(lead is not None) for lead in leads)
        self._kept: OrderedDict[float, Sliced] = OrderedDict()
        trial = self._sliced(trial_field)
        self._unit = unit_near(np.abs(trial.hopping.entries).max(initial=0) or 1.0)
        # Whole vectors of lanes, and few enough that their blocks are all kept.
        self.fields_at_once = int(np.clip(_KEPT_BYTES // (16 * trial.nbytes + 1) * 8, 8, 128))

    def __repr__(self) -> str:
        return (
            f"<Kwant model of {self.sites} slices of {self.block} orbitals, with the field "
            f"{self.field!r} and leads at {list(self.ends)}>"
        )

    def blocks(self, fields: Floats, potentials: Floats, with_leads: bool) -> Blocks:
        """The model at these fields, with a potential for each slice."""
        found = [self._at(field) for field in fields.tolist() or [0.0]]
        first, barriers = self.barriers[0], self.barriers if with_leads else (0, 0)
        rows = np.arange(first - barriers[0], first + self.sites + barriers[1])
        bonds = np.append(rows[:-1], first + (self.closing_bond or 0))
        inside, half = slice(barriers[0], barriers[0] + self.sites), self.block // 2
        padded, electrons = (
            np.zeros((len(potentials), 1, len(rows))),
            np.full(len(rows), 1.0 * half),
        )
        padded[:, 0, inside], electrons[inside] = potentials, self.layout.electrons
        charges = [normal_term(np.eye(half), padded)]
        if (is_spare := np.arange(half) >= electrons[:, None]).any():
            # Whatever the potential, the spare orbitals must stay above every level.
            highest = 2 * np.abs(padded).max(axis=-1, keepdims=True)
            charges.append(normal_term(is_spare[:, None] * np.eye(half), highest))
        return Blocks(
            self.block,
            self._unit,
            [_stacked([one.onsite for one in found], rows), *charges],
            [_stacked([one.hopping for one in found], bonds)],
            [_stacked([one.inverse for one in found], bonds)],
            np.array([one.has_inverse[bonds] for one in found])[None],
            np.zeros(len(rows)),
            electrons[None, None],
            barriers,
            [
                np.array([one.leads[end] for one in found])[None, :, None] if barrier else None
                for end, barrier in enumerate(barriers)
            ],
        )

    def _at(self, field: float) -> Sliced:
        with self._lock:
            if field not in self._kept:
                sliced = self._kept[field] = self._sliced(field)
                while len(self._kept) > max(_KEPT_BYTES // (sliced.nbytes + 4096), 1):
                    self._kept.popitem(last=False)
            return self._kept[field]

    def _sliced(self, field: float) -> Sliced:
        from scipy import sparse

        def evaluated(method: Callable[..., Any], **options: Any) -> Any:
            try:
                return method(params=self.params | {self.field: field}, **options)
            except (TypeError, ValueError) as error:
                raise InputError(f"Kwant cannot evaluate the model: {error}") from error

        layout, size, half = self.layout, self.block, self.block // 2
        matrix = evaluated(self.system.hamiltonian_submatrix, sparse=True).tocsr()
        inner = sparse.coo_array(layout.adjoint @ matrix @ layout.basis)
        count, start = self.sites + sum(self.barriers), size * self.barriers[0]
        pieces = [(inner.row + start, inner.col + start, inner.data)]
        spare, leads = [layout.spare().ravel()], list[Complexes | None]([None, None])

        def add(block: Any, row: int, column: int) -> None:
            rows, columns = np.nonzero(block)
            pieces.append((rows + row, columns + column, block[rows, columns]))

        for end, lead in enumerate(self._leads):
            if lead is None:
                continue
            turn, m = lead.layout.basis.toarray(), lead.layout.electrons[0]
            inwards = turn.conj().T @ evaluated(lead.system.inter_cell_hopping)
            cell = turn.conj().T @ evaluated(lead.system.cell_hamiltonian) @ turn
            bond = inwards @ turn[: inwards.shape[1]]
            if (
                np.abs([cell[:half, half:], bond[:half, half:]]).max()
                > _ASYMMETRY * abs(bond).max()
            ):
                raise InputError(
                    "a lead mixes the electrons and holes of conservation_law, but leads must be "
                    "normal; make a superconducting contact part of the finite model"
                )
            _checked(np.array([cell, bond]), np.roll([cell, bond], half, (1, 2)), field)
            onwards = bond.conj().T if end else bond
            leads[end] = np.array([cell[:m, :m], onwards[:m, :m]])
            own, near = end * (count - 1) * size, end * (self.sites - 1) * size
            contact = inwards @ layout.basis[lead.interface][:, near : near + size].toarray()
            add(cell, own, own)
            add(contact, own, start + near)
            add(contact.conj().T, start + near, own)
            spare.insert(2 * end, lead.layout.spare()[0])

        rows, columns, values = map(np.concatenate, zip(*pieces, strict=True))
        largest = np.abs(values).max(initial=0)
        if not largest <= MAX_POTENTIAL:
            raise InputError(
                f"at {self.field}={field:g} the model has an entry of {largest:g}, but energies "
                f"are in meV and at most {MAX_POTENTIAL:g}"
            )
        # Spare orbitals lie above every level.
        lift = 2 * np.bincount(rows, np.abs(values)).max(initial=0) + 1
        (extra,) = np.nonzero(signs := np.concatenate(spare))
        rows, columns = np.append(rows, extra), np.append(columns, extra)
        values = np.append(values, lift * signs[extra])

        numbers, distance = rows // size, columns // size - rows // size
        places = rows % size * size + columns % size
        onsite, hopping = (
            _symmetric(numbers[chosen], places[chosen], values[chosen], count, size, step, field)
            for step, chosen in enumerate([distance == 0, distance == 1])
        )
        return Sliced(onsite, hopping, *_inverted(hopping, size), leads)


def _checked(entries: Complexes, mirrored: Complexes, field: float) -> Complexes:
    """The entries, with the last bit of their particle-hole symmetry restored."""
    defect = np.abs(entries + mirrored.conj()).max(initial=0)
    if defect > _ASYMMETRY * np.abs(entries).max(initial=1e-3):
        error = NotSymmetricError(
            f"the model is not particle-hole symmetric: at a field of {field:g}, H + U H* U† has "
            f"an entry of {defect:.3g}. Check the signs of the hole blocks, and of a Peierls phase "
            "on them; if the basis is an unusual one, give its particle_hole=U"
        )
        error.defect = defect
        raise error
    return (entries - mirrored.conj()) / 2


def _symmetric(
    numbers: Indices,
    places: Indices,
    values: Complexes,
    count: int,
    size: int,
    is_hopping: int,
    field: float,
) -> Sparse:
    """The entries as blocks, which are checked for their symmetries."""
    grid = np.arange(size * size).reshape(size, size)
    mirror, transpose = np.roll(grid, size // 2, (0, 1)).ravel(), grid.T.ravel()
    is_used = np.bincount(places, minlength=size * size) > 0
    is_used |= is_used[mirror]
    is_used |= is_used[transpose] & (not is_hopping)
    (used,), slots = np.nonzero(is_used), np.cumsum(is_used) - 1
    entries = np.zeros((count, len(used)), np.complex128)
    entries[numbers, slots[places]] = values
    if not is_hopping:
        adjoint = entries[:, slots[transpose[used]]].conj()
        if np.abs(entries - adjoint).max(initial=0) > _ASYMMETRY * np.abs(entries).max(initial=0):
            raise InputError(
                f"at a field of {field:g} an on-site term of the model is not Hermitian; leave "
                "any loss out of it, and give the solvers a dissipation"
            )
        entries = (entries + adjoint) / 2
    return Sparse(_checked(entries, entries[:, slots[mirror[used]]], field), used)


def _inverted(hopping: Sparse, size: int) -> tuple[Sparse, Floats]:
    """The inverse of each bond that has a good one, and which those are."""
    is_new = np.append(True, (hopping.entries[1:] != hopping.entries[:-1]).any(axis=1))
    found = []
    for entries in hopping.entries[is_new]:
        bond = np.zeros((size, size), np.complex128)
        bond.flat[hopping.places] = entries
        try:
            inverse: Any = np.linalg.inv(bond).ravel()
        except np.linalg.LinAlgError:
            inverse = np.full(size * size, np.inf)
        largest = np.abs(inverse).max()
        is_good = largest < 1e30 and largest * np.abs(bond).max() < _WORST_CONDITION
        (places,) = np.nonzero(inverse if is_good else [])
        found.append(Sparse(inverse[None, places], places))
    entries, places = _on_shared_places(found)
    which = np.cumsum(is_new) - 1
    has_inverse = np.array([float(len(one.places) > 0) for one in found])
    return Sparse(entries[which, 0], places), has_inverse[which]


def _on_shared_places(parts: Sequence[Sparse]) -> Sparse:
    places = np.unique(np.concatenate([part.places for part in parts]))
    entries = np.zeros((len(parts), len(parts[0].entries), len(places)), np.complex128)
    for into, part in zip(entries, parts, strict=True):
        is_all = len(part.places) == len(places)
        into[:, slice(None) if is_all else np.searchsorted(places, part.places)] = part.entries
    return Sparse(entries, places)


def _stacked(over_fields: Sequence[Sparse], rows: Indices) -> Term:
    entries, places = _on_shared_places([Sparse(e[rows], places) for e, places in over_fields])
    return Term(Times.ONE, np.ones((1, 1, 1)), entries[None], places)
