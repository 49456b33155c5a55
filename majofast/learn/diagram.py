"""The plane of two parameters, and votes and averages over its cells."""

from dataclasses import dataclass

import numpy as np

# An axis with more distinct values than a grid would have was drawn per wire, and is binned.
MOST_VALUES, BINS = 200, 16


@dataclass(frozen=True)
class Plane:
    """The cells' ascending `x` and `y`, and the flat index of each wire's cell."""

    x: np.ndarray
    y: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, most_values: int = MOST_VALUES) -> "Plane":
        """The plane of wires with these values, which may be numbers or words."""
        (xs, row), (ys, column) = _axis(x, most_values), _axis(y, most_values)
        return cls(xs, ys, row * len(ys) + column)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of per-wire `values` in each cell, over (x, y)."""
        shape = len(self.x), len(self.y)
        return np.bincount(self.cells, values, shape[0] * shape[1]).reshape(shape)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean of per-wire `values` in each cell; NaN where there is no wire."""
        counts = self.total(np.ones(len(self.cells)))
        return self.total(values) / np.where(counts, counts, np.nan)

    def vote(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's most common label and the share of its wires that have it.

        A tie goes to the highest label. An empty cell has -1 and NaN.
        """
        shares = np.stack([self.mean(labels == label) for label in range(labels.max() + 1)])
        agreement = shares.max(axis=0)
        winners = len(shares) - 1 - shares[::-1].argmax(axis=0)
        return np.where(np.isnan(agreement), -1, winners), agreement


def _axis(values: np.ndarray, most_values: int) -> tuple[np.ndarray, np.ndarray]:
    distinct, index = np.unique(values, return_inverse=True)
    drawn = len(distinct) > max(BINS, len(values) / 2)
    if distinct.dtype.kind not in "iuf" or (len(distinct) <= most_values and not drawn):
        return distinct, index
    edges = np.linspace(distinct[0], distinct[-1], min(BINS, most_values) + 1)
    return (edges[1:] + edges[:-1]) / 2, np.digitize(values, edges[1:-1])
