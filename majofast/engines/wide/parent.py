"""The levels of a wide wire with a parent: each is an eigenvalue of the wire dressed at itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from majofast.engines.wide.factors import columns_of
from majofast.models.chain import Chain, Complexes
from majofast.support.checks import Floats

_SAME_LEVEL = 1e-9  # meV
_NEAR_GAP = 1 - 10.0 ** -np.arange(1.5, 10, 2)


class BelowParent:
    """The k-th eigenvalue less the energy falls as the energy rises, so it has one root at most.

    Parameters
    ----------
    lowest
        Gives a matrix's lowest eigenvalues in meV, and their states as rows.
    count_below
        Gives the number of a matrix's non-negative eigenvalues below an energy in meV.
    tolerance
        Gives that of a level of some size.
    """

    def __init__(
        self,
        chain: Chain,
        lowest: Callable[[Any], tuple[Floats, Complexes]],
        count_below: Callable[[Any, float], int],
        tolerance: Callable[[float], float],
    ) -> None:
        self._chain, self._gap = chain, float(chain.at_points(chain.parent_gap)[0])
        self._lowest, self._count_below, self._tolerance = lowest, count_below, tolerance
        self._dressing = chain.dressing()
        self._solved: dict[float, tuple[Floats, Complexes]] = {}

    def fill(self, levels: Floats, states: Complexes) -> None:
        """Write those that lie below the gap, and leave the other places as they are."""
        energy, first_alike = 0.0, 0
        for k in range(len(levels)):
            if self._excess(energy, k) > (_SAME_LEVEL if k else 0):
                if (root := self._root(k, energy)) is None:
                    return
                energy, first_alike, self._solved = root, k, {root: self._solved[root]}
            found, vectors = self._solved[energy]
            levels[k] = energy if k == first_alike else found[k]
            alike = slice(first_alike, k + 1)
            states[alike] = np.linalg.qr(vectors[alike].T)[0].T

    def _root(self, k: int, low: float) -> float | None:
        from scipy.optimize import brentq

        guess = min(1.5 * (low + self._excess(low, k)), 0.9 * self._gap)
        for high in (guess, *self._gap * _NEAR_GAP):
            if high > low and self._count_below(self._dressed(high)[0], high) > k:
                return brentq(self._excess, low, high, (k,), xtol=self._tolerance(guess))
        return None

    def _excess(self, energy: float, k: int) -> float:
        if energy not in self._solved:
            matrix, scales = self._dressed(energy)
            found, vectors = self._lowest(matrix)
            self._solved[energy] = found, vectors * scales
        return self._solved[energy][0][k] - energy

    def _dressed(self, energy: float) -> tuple[Any, Floats]:
        on_pairing, scales = self._dressing(energy)
        matrix = columns_of(self._chain, self._chain.blocks(self._chain.onsite, on_pairing))
        matrix.data *= scales[matrix.indices] * scales.repeat(np.diff(matrix.indptr))
        return matrix, scales
