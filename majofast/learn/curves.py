"""Curves as callers hand them in: plain arrays, or xarray's with their fields attached."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.support.checks import real_array


def with_fields(
    name: str, curves: Any, zeeman: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Checked `curves` with the field as their last axis, and the fields if they are known."""
    fields = None if zeeman is None else real_array("zeeman", zeeman)
    if "zeeman" in getattr(curves, "dims", ()):
        curves = curves.transpose(..., "zeeman")
        if "zeeman" in curves.coords:
            own = real_array("zeeman", curves["zeeman"])
            if fields is not None and not same_fields(own, fields):
                raise InputError(f"{name} is labelled with other fields than those given with it")
            fields = own
    return real_array(name, curves, keep_float32=True), fields


def same_fields(first: ArrayLike, second: ArrayLike) -> bool:
    """Whether two field grids agree, but for rounding to single precision."""
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=1e-5, atol=1e-6)
