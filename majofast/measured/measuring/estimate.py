"""A measured number and how well it is known."""

import math
from typing import Any, NamedTuple, SupportsFloat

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


def summit(values: np.ndarray, index: Any) -> Any:
    """The fractional index of the top of the parabola through a maximum and its neighbours.

    An array of indices gives one for each.
    """
    before, top, after = (values.take(index + step, mode="clip") for step in (-1, 0, 1))
    bend = before - 2 * top + after
    is_top = (index > 0) & (index < len(values) - 1) & (bend < 0)
    return index + np.clip((before - after) / (2 * np.where(is_top, bend, np.inf)), -0.5, 0.5)


def holes(fields: np.ndarray) -> np.ndarray:
    """Whether each step between the fields is far longer than those beside it."""
    steps = np.abs(np.diff(fields))
    beside = np.maximum(np.r_[0, steps][:-1], np.r_[steps, 0][1:])
    return (steps > 3.5 * beside) & (beside > 0)


def runs(flags: np.ndarray, fields: np.ndarray) -> list[slice]:
    """Each stretch of true values. A hole in their `fields` ends one."""
    joined = flags[:-1] & flags[1:] & ~holes(fields)
    starts = np.flatnonzero(flags & ~np.r_[False, joined]).tolist()
    lasts = np.flatnonzero(flags & ~np.r_[joined, False]).tolist()
    return [slice(start, last + 1) for start, last in zip(starts, lasts, strict=True)]


def field_steps(fields: np.ndarray) -> np.ndarray:
    """The step around each field, not counting holes."""
    steps = np.where(holes(fields), 0, np.diff(fields))
    before, after = np.r_[0, steps], np.r_[steps, 0]
    return (before + after) / np.maximum(np.count_nonzero([before, after], axis=0), 1)
