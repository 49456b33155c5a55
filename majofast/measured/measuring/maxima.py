"""The maxima of all traces of a folded map, found in one pass."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from majofast.measured.measuring.estimate import summit

_ROW = 2**32  # further than any two places of one row


class Maxima(NamedTuple):
    """In the order of their rows and places. `summits` are the places between the points."""

    rows: np.ndarray
    places: np.ndarray
    summits: np.ndarray
    widths: np.ndarray

    def nearest(self, others: "Maxima") -> np.ndarray:
        """For each of the `others`, the number of the nearest one, in its row if there is any."""
        own, wanted = (one.rows * _ROW + one.places for one in (self, others))
        return np.searchsorted(own[:-1] + own[1:], 2 * wanted)


def folded_maxima(halves: np.ndarray, height: ArrayLike, prominence: ArrayLike) -> Maxima:
    """Of rows that go on as their own mirror image before their first point."""
    count = halves.shape[1]

    def in_line(before: ArrayLike, values: ArrayLike) -> np.ndarray:
        line = np.full((len(halves), 2 * count), np.inf)  # with a wall after each row
        line[:, : count - 1], line[:, count - 1 : -1] = before, values
        return line.ravel()

    line = in_line(halves[:, :0:-1], halves)
    # These heights leave out the mirror image and the walls.
    heights = in_line(np.inf, height), np.finfo(float).max
    found, shapes = scipy.signal.find_peaks(
        line, heights, prominence=in_line(0, prominence), width=0
    )
    rows, places = np.divmod(found - (count - 1), 2 * count)
    return Maxima(rows, places, abs(summit(line, found) - found + places), shapes["widths"])
