"""A user's samples along a parameter, checked and put in order."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.errors import InputError

MIN_POINTS = 20


def checked_scan(
    samples: ArrayLike, parameter: ArrayLike
) -> tuple[NDArray[np.floating], NDArray[np.float64]]:
    """Return the samples and the parameter in ascending order."""
    samples, parameter = real_array("samples", samples), real_array("parameter", parameter)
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


def real_array(name: str, values: ArrayLike) -> NDArray[np.floating]:
    """Return `values` as finite floats, without a copy if they already are."""
    try:
        array = np.atleast_1d(values)
    except ValueError as error:
        raise InputError(f"{name} has rows of different shapes; give one array.") from error
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex; stack its real and imaginary parts, or take moduli.")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} has dtype {array.dtype}; give an array of real numbers.")
    finite = np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
    if not finite.all():
        raise InputError(f"{name}[{finite.argmin()}] holds NaN or infinity; drop that point.")
    return array if array.dtype in (np.float32, np.float64) else array.astype(float)
