"""A user's samples along a parameter, checked and put in order."""

import sys

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.errors import InputError
from majofast.support.checks import real_array

MIN_POINTS = 20


def checked_scan(
    samples: ArrayLike, parameter: ArrayLike
) -> tuple[NDArray[np.floating], NDArray[np.float64]]:
    """Return the samples and the parameter in ascending order."""
    samples, parameter = sample_array("samples", samples), sample_array("parameter", parameter)
    if parameter.ndim != 1 or samples.shape[:1] != parameter.shape or samples.size == 0:
        raise InputError(
            f"samples has shape {samples.shape} and parameter {parameter.shape}; "
            "give shapes (n, ...) and (n,), with one sample per parameter value."
        )
    if len(parameter) < MIN_POINTS:
        raise InputError(f"The scan has {len(parameter)} points; give at least {MIN_POINTS}.")
    order = np.argsort(parameter, kind="stable")
    if (np.diff(order) != 1).any():
        samples, parameter = samples[order], parameter[order]
    repeated = parameter[1:][np.diff(parameter) == 0]
    if repeated.size:
        raise InputError(
            f"parameter holds {repeated[0]:g} more than once; average the samples at each value."
        )
    if samples.ndim == 1:
        samples = samples[:, None]
    return np.ascontiguousarray(samples), parameter.astype(float)


def sample_array(name: str, values: ArrayLike) -> NDArray[np.floating]:
    """Return `values` as finite floats of any size, without a copy if they already are."""
    kind = getattr(getattr(values, "dtype", None), "kind", "")
    if kind == "c":
        raise InputError(f"{name} is complex; stack its real and imaginary parts, or take moduli.")
    if kind == "b":
        values = np.asanyarray(values).astype(float)
    return np.atleast_1d(real_array(name, values, sys.float_info.max, keep_float32=True))
