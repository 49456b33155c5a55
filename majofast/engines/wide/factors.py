"""One wire at one point as a sparse matrix, and its factors. These come from csrc/wide."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from majofast.engines.compiled import core
from majofast.models.chain import Chain, Complexes, Sparse

# Rounding errors grow by this much, at most, in factors that are used as they are.
MOST_GROWTH = 1e6


def columns_of(chain: Chain, onsite: Sparse, diagonal: Any = 0.0) -> Any:
    """The first wire and point with these blocks and a `diagonal` more, in the chain's `unit`."""
    from scipy import sparse

    block, sites, bonds = chain.block, chain.sites, chain.bond_blocks()
    orbitals = np.arange(block)
    forward = np.broadcast_to(bonds.entries[0, 0], (sites, len(bonds.rows))).copy()
    forward[-1] = 0
    parts = [
        (np.roll(forward, 1, axis=0), bonds.rows - block, bonds.columns),
        (onsite.entries[0, 0], onsite.rows, onsite.columns),
        (np.asarray(diagonal), orbitals, orbitals),
        (forward.conj(), bonds.columns + block, bonds.rows),
    ]
    entries = np.hstack([np.broadcast_to(own, (sites, len(rows))) for own, rows, _ in parts])
    rows, columns = (np.concatenate([part[axis] for part in parts]) for axis in (1, 2))
    order = np.argsort(columns, kind="stable")
    firsts = np.arange(sites, dtype=np.int32)[:, None]
    starts = firsts * len(rows) + np.searchsorted(columns[order], orbitals).astype(np.int32)
    rows = np.clip(firsts * block + rows[order].astype(np.int32), 0, sites * block - 1)
    entries = (entries if entries.imag.any() else entries.real).take(order, axis=1)
    entries *= 1 / chain.unit
    layout = entries.ravel(), rows.ravel(), np.append(starts, np.int32(entries.size))
    matrix = sparse.csc_array(layout, (sites * block,) * 2)
    matrix.eliminate_zeros()
    return matrix


class Ordered:
    """A matrix of the chain in the order of its elimination, which spares the `kept` slices."""

    def __init__(
        self, chain: Chain, matrix: Any, kept: Sequence[int] = (), *, is_hermitian: bool = True
    ) -> None:
        self.is_real, self._block = not np.iscomplexobj(matrix), chain.block
        sides = [matrix] if is_hermitian else _with_adjoint(matrix)
        together = 1 if chain.is_singlet or chain.block % 4 else 2
        self._ordered = (core.RealMatrix if self.is_real else core.ComplexMatrix)(
            sides[0].indptr,
            sides[0].indices,
            [side.data for side in sides],
            chain.block,
            together,
            list(kept),
        )

    def factor(self, shift: float = 0.0, *, keeps: bool = True) -> "Factors":
        compiled, remainder = self._ordered.factor(shift, keeps)
        return Factors(compiled, remainder, self.is_real)

    def factor_majoranas(self, *, keeps: bool = True) -> "MajoranaFactors":
        compiled, remainder = self._ordered.factor_majoranas(keeps)
        return MajoranaFactors(compiled, remainder, self._block)


class Factors:
    """See csrc/wide/factors.hpp, which also explains the `remainder` on the kept slices."""

    def __init__(self, compiled: Any, remainder: Any, is_real: bool) -> None:
        self._compiled, self.remainder, self._is_real = compiled, remainder, is_real
        self.growth, self.negatives = compiled.growth, compiled.negatives
        self.parity, self.inverse_diagonal = compiled.parity, compiled.inverse_diagonal

    def solve(self, rows: Complexes, *, from_kept: bool = False) -> Complexes:
        if not self._is_real:
            return self._compiled.solve(rows, from_kept)
        parts = self._compiled.solve(np.concatenate([rows.real, rows.imag]), from_kept)
        return parts[: len(rows)] + 1j * parts[len(rows) :]


class MajoranaFactors(Factors):
    """Those of a Hamiltonian at zero energy, from the real matrix of csrc/wide/majoranas.hpp.

    Its methods take and give electrons and holes. The `remainder` has only the electrons' rows.
    """

    def __init__(self, compiled: Any, remainder: Any, block: int) -> None:
        self._half = half = block // 2
        first, second = np.moveaxis(remainder.reshape(-1, 2, half, 3, 2, half), 1, 0)
        plain, primed = np.moveaxis(1j * first - second, 3, 0)
        electrons = np.stack([plain - 1j * primed, plain + 1j * primed], axis=3) / 2
        super().__init__(compiled, electrons.reshape(-1, half, 3 * block), is_real=True)

    def solve(self, rows: Complexes, *, from_kept: bool = False) -> Complexes:
        electrons, holes = np.moveaxis(rows.reshape(len(rows), -1, 2, self._half), 2, 0)
        sources = np.stack([-1j * (electrons + holes), holes - electrons], axis=2) / 2
        found = super().solve(sources.reshape(rows.shape), from_kept=from_kept)
        plain, primed = np.moveaxis(found.reshape(sources.shape), 2, 0)
        return np.stack([plain + 1j * primed, plain - 1j * primed], axis=2).reshape(rows.shape)


def condensed(
    chain: Chain, kept: Sequence[int], longest: int, factor: Callable[[list[int]], Factors]
) -> Iterator[tuple[list[int], Factors]]:
    """Factors that spare the `kept` slices and the ends, each with all the slices that it spares.

    A stretch between two such slices is eliminated as if it were a closed wire. Near one of that
    wire's levels the errors grow, so each further attempt has shorter stretches than `longest`.
    """
    last = chain.sites - 1
    for stretch in sorted({min(longest, own) for own in (last, 48, 11, 3, 1)}, reverse=True):
        evenly = np.linspace(0, last, -(-last // stretch) + 1).round().astype(int)
        slices = sorted({*kept, *evenly.tolist()})
        if (factors := factor(slices)).growth < MOST_GROWTH:
            yield slices, factors


def _with_adjoint(matrix: Any) -> list[Any]:
    """Both with the same pattern."""
    from scipy import sparse

    own = matrix.tocoo()
    places = np.append(own.row, own.col), np.append(own.col, own.row)
    filled = sparse.csc_array((np.append(own.data, np.zeros(own.nnz)), places), own.shape)
    return [filled, filled.conj().T.tocsc()]


class _OneThread:
    """Keeps every BLAS on one thread for as long as any caller is inside."""

    def __init__(self) -> None:
        from threadpoolctl import ThreadpoolController

        core.link_lapack()
        self._libraries = ThreadpoolController().select(user_api="blas")
        self._lock, self._callers = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._callers:
                self._limit = self._libraries.limit(limits=1)
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limit.restore_original_limits()


_one_thread, _STARTING = cache(_OneThread), threading.Lock()


def own_blas() -> Any:
    """A context with LAPACK linked. Its threads would fight with ours, and change the last bits."""
    with _STARTING:
        return _one_thread()()
