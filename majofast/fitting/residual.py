"""Whether what a fit leaves over is noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import chdtri, ndtr

from majofast.fitting.data import DIMS, Data
from majofast.support.checks import Floats

_SIGNIFICANT = 5.0  # standard deviations
_NOISE_MARGIN = 1.1  # since a stated noise is itself an estimate
_QUIETEST = 0.2  # of the stated noise, so that the solver's own error never counts
_LAGS = (1, 2, 3, 4)
_STRETCH = 8  # gate voltages


def noise_levels(residual: Floats, stated: float) -> Floats:
    """Of each conductance, in a shape that divides the residual."""
    return np.maximum(_rms(residual), _QUIETEST * stated)[:, None, None]


def faults(residual: Floats, data: Data, stated: float) -> list[str]:
    """In words, each way in which the residual is not white noise of at most the stated size."""
    found, sizes = [], _rms(residual)
    counts = np.isfinite(residual).sum(axis=(0, 2, 3))
    excess = sizes / (_NOISE_MARGIN + _SIGNIFICANT / np.sqrt(2 * counts)) / stated
    if excess.max() > 1:
        found.append(
            f"the residual of {data.names[excess.argmax()]} is {sizes[excess.argmax()]:.2g} e²/h, "
            f"but the noise is {stated:.2g}"
        )
    scaled = residual / noise_levels(residual, stated)
    for dim, axis in zip(DIMS, (0, 2, 3), strict=True):
        # Each conductance has its own test, or the sound ones would hide a poor one.
        lines = np.moveaxis(scaled, (1, axis), (0, 1))
        if any(_is_correlated(own[lag:], own[:-lag]) for own in lines for lag in _LAGS):
            found.append(f"the residual is correlated along the {dim}")
    if not found and (excess := _local_excess(scaled)).max() > 1:
        start, number = np.unravel_index(excess.argmax(), excess.shape)
        found.append(
            f"the residual of {data.names[number]} stands out near the gate voltage "
            f"{data.gate[start + _STRETCH // 2]:.3g}"
        )
    return found


def _local_excess(scaled: Floats) -> Floats:
    """Over (stretches of the gate, conductances): the squares, over the most that noise gives.

    A potential that is wrong only deep in the wire misses a few resonances, and little else.
    """
    squares, counts = (
        sliding_window_view(np.nansum(one, axis=(2, 3)), _STRETCH, axis=0).sum(axis=-1)
        for one in (scaled**2, np.isfinite(scaled))
    )
    return squares / chdtri(np.maximum(counts, 1), ndtr(-_SIGNIFICANT) / squares.size)


def _rms(residual: Floats) -> Floats:
    return np.sqrt(np.nanmean(residual**2, axis=(0, 2, 3)))


def _is_correlated(first: Floats, second: Floats) -> bool:
    products = first * second
    return bool(abs(np.nansum(products)) > _SIGNIFICANT * np.sqrt(np.isfinite(products).sum()))
