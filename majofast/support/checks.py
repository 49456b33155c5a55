"""Checks of what callers pass in, with errors that name the argument."""

import math
import numbers
import reprlib
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.errors import InputError

Floats = NDArray[np.float64]
T = TypeVar("T")

MAX_ENERGY = 1e6
MAX_POTENTIAL = 1e9
MAX_SEED = 2**63 - 1
MAX_VALUES = 500_000_000


def _unwrapped(name: str, value: object) -> object:
    """The number inside a zero-dimensional array, such as a coordinate picked from a dataset."""
    refuse_masked(name, value)
    return np.asarray(value).item() if getattr(value, "ndim", None) == 0 else value


def _as_float(name: str, value: object) -> float:
    value = _unwrapped(name, value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a real number, not {reprlib.repr(value)}")
    try:
        return float(value)
    except OverflowError:  # a huge integer
        return math.inf


def number(
    name: str, value: object, low: float = -MAX_ENERGY, high: float = MAX_ENERGY, unit: str = ""
) -> float:
    result = _as_float(name, value)
    if not low <= result <= high:
        span = f"{low:g} and {high:g} {unit}".strip()
        raise InputError(f"{name} is {result:g}, but must lie between {span}")
    return result


def positive(name: str, value: object, unit: str = "", high: float = MAX_ENERGY) -> float:
    result = _as_float(name, value)
    if not 0 < result < math.inf:
        raise InputError(f"{name} must be a positive, finite number, not {result:g}")
    return number(name, result, 0, high, unit)


def whole_number(name: str, value: object, low: int, high: int) -> int:
    value = _unwrapped(name, value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
        raise InputError(
            f"{name} must be a whole number from {low} to {high:,}, not {reprlib.repr(value)}"
        )
    return value


def one_of(name: str, value: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return value


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a majofast.{kind.__name__}, not {reprlib.repr(value)}")
    return value


def flag(name: str, value: object) -> bool:
    value = _unwrapped(name, value)
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return value


def refuse_masked(name: str, values: object) -> None:
    """NumPy drops a mask on conversion, which would turn the hidden values into data."""
    rows = values if isinstance(values, list | tuple) else [values]
    if any(getattr(row, "_mask", None) is not None and np.ma.is_masked(row) for row in rows):
        raise InputError(f"{name} has masked values: leave those points out, or fill them in")


def real_array(
    name: str, values: ArrayLike, limit: float = MAX_ENERGY, *, keep_float32: bool = False
) -> Floats:
    refuse_masked(name, values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold real numbers, not {reprlib.repr(values)}")
    check_size(name, array.size)
    if not (keep_float32 and array.dtype == np.float32):
        array = array.astype(np.float64, copy=False)
    most = min(limit, float(np.finfo(array.dtype).max))
    if not -most <= array.min(initial=0) <= array.max(initial=0) <= most:
        where = np.unravel_index(np.argmin(np.abs(array) <= most), array.shape)
        place = f"{name}[{', '.join(map(str, where))}]" if where else name
        raise InputError(f"{place} is {array[where]}, but must be finite and within ±{limit:g}")
    return array


def axis(name: str, values: ArrayLike) -> Floats:
    """A number or a sequence of numbers, as a one-dimensional array."""
    array = np.atleast_1d(real_array(name, values))
    if array.ndim != 1:
        raise InputError(f"{name} has shape {array.shape}, but must be a number or a 1-D array")
    return array


def check_size(what: str, values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"{what} would hold {values:,} values, over the limit of {MAX_VALUES:,} for one call; "
            "split the work, or use run_sweep"
        )
