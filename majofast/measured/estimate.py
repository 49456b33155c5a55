"""A measured number and how well it is known."""

import math
from typing import NamedTuple, SupportsFloat

import numpy as np


class Estimate(NamedTuple):
    """A value with its standard uncertainty."""

    value: float
    error: float

    def __mul__(self, factor: float) -> "Estimate":  # type: ignore[override]
        return Estimate(self.value * factor, self.error * abs(factor))

    def __str__(self) -> str:
        if not 0 < self.error < math.inf:
            return f"{self.value:.3g}"
        digits = 1 - math.floor(math.log10(self.error))
        if not -4 < digits < 7:
            return f"{self.value:.3g} ± {self.error:.2g}"
        value, error = (f"{round(x, digits) + 0.0:.{max(0, digits)}f}" for x in self)
        return f"{value} ± {error}"


def estimate(value: SupportsFloat, *errors: SupportsFloat) -> Estimate:
    """A value with independent errors, which add in quadrature."""
    return Estimate(float(value), math.hypot(*errors))


def summit(values: np.ndarray, index: int) -> float:
    """The fractional index of the top of the parabola through a maximum and its neighbours."""
    if not 0 < index < len(values) - 1:
        return index
    before, top, after = values[index - 1 : index + 2]
    bend = before - 2 * top + after
    return index + (min(0.5, max(-0.5, (before - after) / (2 * bend))) if bend < 0 else 0)


def runs(flags: np.ndarray) -> list[slice]:
    """Each stretch of true values."""
    edges = np.flatnonzero(np.diff(np.r_[0, flags.astype(int), 0])).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
