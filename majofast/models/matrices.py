"""A chain's first wire and point as a sparse or a banded matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from majofast.models.chain import Chain, Indices, Sparse, Term
from majofast.support.elementwise import is_ever

# Of the matrix's upper half: how far above the diagonal, the column within a block, the first site
# that has it, and its value, which is a number or an array over the sites from there on.
Entry = tuple[int, int, int, Any]


def site_matrix(chain: Chain, blocks: Sparse, *, dense: bool = False) -> Any:
    sites = np.arange(chain.sites)
    return _placed(chain, blocks, sites, sites, dense)


def bond_matrix(chain: Chain, blocks: Sparse, *, closing: bool = False, dense: bool = False) -> Any:
    """The bonds to the next site, or with `closing` only that from the last site to the first."""
    sites = np.array([chain.sites - 1]) if closing else np.arange(chain.sites - 1)
    return _placed(chain, blocks, sites, (sites + 1) % chain.sites, dense)


def _placed(chain: Chain, blocks: Sparse, first: Indices, second: Indices, dense: bool) -> Any:
    from scipy import sparse

    entries = np.broadcast_to(blocks.entries[0, 0], (chain.sites, len(blocks.rows)))[first]
    rows = np.add.outer(first * chain.block, blocks.rows)
    columns = np.add.outer(second * chain.block, blocks.columns)
    shape = (chain.sites * chain.block,) * 2
    if dense:
        matrix = np.zeros(shape, np.complex128)
        matrix[rows, columns] = entries
        return matrix
    return sparse.csr_array((entries.ravel(), (rows.ravel(), columns.ravel())), shape)


def in_site_basis(chain: Chain, blocks: Sparse) -> Sparse:
    """The blocks as the model's users see them. Its `basis` only moves and signs the orbitals."""
    places = np.abs(chain.basis).argmax(axis=0)
    signs = chain.basis.sum(axis=0)
    entries, rows, columns = blocks
    return Sparse(entries * (signs[rows] * signs[columns]), places[rows], places[columns])


def upper_entries(chain: Chain, energy: float) -> list[Entry]:
    """Those of H + Σ(energy) in the chain's `basis`, for an energy below any parent's gap.

    Most are the same on all sites, and so are summed as numbers and not as arrays.
    """
    on_pairing = on_bonds = _first(chain.pairing_scale)
    if has_parent := chain.has_parent:
        on_pairing, shift = (_first(part).real for part in chain.self_energy(energy))
    onsite, bonds = _sums(chain, chain.onsite, on_pairing), _sums(chain, chain.hopping, on_bonds)
    if has_parent:
        for orbital, coupling in enumerate(_over_sites(chain.couplings()) * 2):
            onsite[orbital, orbital] = onsite.get((orbital, orbital), 0.0) - shift * coupling

    block, turned = chain.block, chain.basis.T
    is_used = turned.nonzero()
    places, signs = is_used[1].tolist(), turned[is_used].tolist()
    entries = []
    for first, sums in enumerate((onsite, bonds)):
        for (row, column), value in sums.items():
            if (above := first * block + places[column] - places[row]) >= 0:
                own = value[:-1] if first and isinstance(value, np.ndarray) else value
                own = own if signs[row] == signs[column] else -own
                entries.append((above, places[column], first, own))
    return entries


def _sums(chain: Chain, terms: Sequence[Term], on_pairing: float) -> dict[tuple[int, int], Any]:
    """What `Chain.blocks` gives, by row and column."""
    electrons: dict[tuple[int, int], Any] = {}
    for _, (entries, rows, columns), weight, profile in terms:
        factor = _first(weight)
        if profile is not None:
            factor = factor * _over_sites(profile.reshape(1, 1, -1, 1))[0]
        places = zip(rows.tolist(), columns.tolist(), strict=True)
        for place, entry in zip(places, _over_sites(entries), strict=True):
            is_real = type(entry) is complex and not entry.imag
            electrons[place] = electrons.get(place, 0.0) + factor * (
                entry.real if is_real else entry
            )
    half, sums = chain.block // 2, {}
    for (row, column), value in electrons.items():
        if column < half:
            sums[row, column], sums[row + half, column + half] = value, -value.conjugate()
        else:
            pairing = sums[row, column] = value * on_pairing
            sums[row + half, column - half] = pairing.conjugate() * (1 if chain.is_singlet else -1)
    return sums


def _first(values: Any) -> Any:
    return values.item(0) if isinstance(values, np.ndarray) else values


def _over_sites(table: Any) -> list[Any]:
    """For each place of a table over (wires, points, sites, places), a number or an array."""
    return table[0, 0, 0].tolist() if table.shape[2] == 1 else list(table[0, 0].T)


def upper_band(chain: Chain, entries: Sequence[Entry]) -> Any:
    """LAPACK's upper band storage, whose row -1 - k lies k places above the diagonal."""
    width = max([entry[0] for entry in entries], default=0) + 1
    band = np.zeros((width, chain.sites, chain.block), _number_type(entries))
    is_real = band.dtype == np.float64
    for above, column, first, value in entries:
        band[-1 - above, first:, column] = value.real if is_real else value
    return band.reshape(width, -1)


def whole_matrix(chain: Chain, entries: Sequence[Entry]) -> Any:
    from scipy import sparse

    table = np.zeros((len(entries), chain.sites), np.complex128)
    for own, (_, _, first, value) in zip(table, entries, strict=True):
        own[first:] = value
    above, within = np.array([entry[:2] for entry in entries], np.intp).reshape(-1, 2).T
    numbers, sites = (table != 0).nonzero()
    values, columns = table[numbers, sites], sites * chain.block + within[numbers]
    rows = columns - above[numbers]
    is_off = rows != columns
    places = np.append(rows, columns[is_off]), np.append(columns, rows[is_off])
    values = np.append(values, values[is_off].conj())
    return sparse.csc_array((values, places), (chain.sites * chain.block,) * 2)


def _number_type(entries: Sequence[Entry]) -> Any:
    for _, _, _, value in entries:
        if type(value) is not float and np.iscomplexobj(value) and is_ever(value.imag):
            return np.complex128
    return np.float64
