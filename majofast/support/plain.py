"""NumPy values and paths as the plain Python values that JSON can hold."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np


def jsonable(value: Any, *, keep_nan: bool = False) -> Any:
    """`value` as JSON types: arrays and tuples become lists, and keys and paths text.

    NaN and infinities become None, as strict JSON needs, unless `keep_nan`.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item, keep_nan=keep_nan) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [jsonable(item, keep_nan=keep_nan) for item in value]
    if isinstance(value, float) and not (keep_nan or math.isfinite(value)):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value
