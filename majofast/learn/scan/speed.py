"""Transitions from the speed ‖dx/dp‖ of samples along a scan, with no labels and no training."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.signal import fftconvolve, find_peaks

from majofast.errors import InputError
from majofast.learn.scan.samples import checked_scan

# From its highest peak to its deepest trough, white noise spans about this many deviations.
_NOISE_SPAN = 8
# Entries converted to double precision at once.
_TILE = 2**21


@dataclass(frozen=True, eq=False)
class SpeedPeaks:
    """The speed along a scan, and where it peaks.

    Attributes
    ----------
    transitions : ndarray
        Parameter values of the peaks, ascending. Empty means no transition here.
    parameter, speed : ndarray
        The speed curve, at the midpoints between samples.
    smoothing : float
        Width of the Gaussian that was applied first, in samples.
    """

    transitions: NDArray[np.float64]
    parameter: NDArray[np.float64]
    speed: NDArray[np.float64]
    smoothing: float


def speed_peaks(
    samples: ArrayLike,
    parameter: ArrayLike,
    *,
    prominence: float = 0.2,
    smoothing: float | None = None,
) -> SpeedPeaks:
    """Locate transitions as the peaks of ‖x_{i+1} − x_i‖ / |p_{i+1} − p_i|.

    Parameters
    ----------
    samples : array, shape (n, ...)
        One sample per point. It must not depend on arbitrary signs or phases.
    parameter : array, shape (n,)
        Distinct values in any order and with any spacing.
    prominence : float
        A peak counts if the speed falls on both sides by this share of the peak's height (or of
        the mean speed, if that is larger), and by more than the noise explains.
    smoothing : float, optional
        Gaussian width in samples. By default, the least that tames the noise measured in the
        samples: none for clean data. Four widths are lost at either end of the scan.
    """
    samples, parameter = checked_scan(samples, parameter)
    samples = samples.reshape(len(samples), -1)
    if not isinstance(prominence, Real) or not 0 < prominence < 1:
        raise InputError(f"prominence is {prominence!r}; give a share between 0 and 1.")
    widest = (len(samples) - 5) / 8
    if smoothing is not None and not 0 <= smoothing <= widest:
        raise InputError(f"smoothing is {smoothing!r}; give 0 to {widest:g} samples for this scan.")

    total_noise, leading_noise = _noise(samples)
    width = smoothing or 0.0
    while True:
        kernel = _gaussian(width)
        steps = np.convolve(np.diff(parameter), kernel, "valid")
        speed = step_lengths(samples, kernel) / steps
        gain = np.linalg.norm(np.diff(kernel, prepend=0, append=0)) / steps
        # Noise lifts the whole curve by its total size, but shakes it by one direction's worth.
        ripple = _NOISE_SPAN * leading_noise * gain
        fastest = speed.argmax()
        tamed = max(5 * total_noise * gain[fastest], 4 * ripple[fastest]) <= speed[fastest]
        wider = max(1.0, 2 * width)
        if tamed or smoothing is not None or wider > len(samples) / 32:
            break
        width = wider

    midpoints = np.convolve((parameter[1:] + parameter[:-1]) / 2, kernel, "valid")
    required = prominence * np.maximum(speed, np.average(speed, weights=steps))
    # Samples that change more slowly than their precision do so in stairs, which are no peaks.
    stair = 2 * float(np.finfo(samples.dtype).eps) * math.sqrt(samples.shape[1])
    ripple += stair * max(float(samples.max()), -float(samples.min())) * kernel.max() / steps
    # A ramp of one part in 1e12 breaks ties: two equally high summits of one peak would each
    # be credited with its whole prominence.
    ramp = 1 + 1e-12 * np.linspace(0, 1, len(speed))
    peaks, _ = find_peaks(speed * ramp, prominence=(np.maximum(required, ripple), None))
    return SpeedPeaks(midpoints[peaks], midpoints, speed, width)


def _gaussian(width: float) -> NDArray[np.float64]:
    reach = int(4 * width)
    if reach == 0:
        return np.ones(1)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return kernel / kernel.sum()


def step_lengths(samples: NDArray[np.floating], kernel: NDArray[np.float64]) -> NDArray[np.float64]:
    """The distances between neighbouring flat samples, after smoothing with `kernel`."""
    squared = np.zeros(len(samples) - len(kernel))
    columns = max(1, _TILE // len(samples))
    for start in range(0, samples.shape[1], columns):
        steps = np.diff(samples[:, start : start + columns].astype(float), axis=0)
        if len(kernel) > 1:
            steps = fftconvolve(steps, kernel[:, None], "valid", axes=0)
        squared += np.einsum("ij,ij->i", steps, steps)
    return np.sqrt(squared)


def _noise(samples: NDArray[np.floating]) -> tuple[float, float]:
    """Deviation of white noise in a sample: in total, and along its strongest direction."""
    rows = np.linspace(0, len(samples) - 4, min(len(samples) - 3, 256)).astype(int)
    x0, x1, x2, x3 = (samples[rows + shift].astype(float) for shift in range(4))
    bend, next_bend = x0 - 2 * x1 + x2, x1 - 2 * x2 + x3
    # Successive bends of a smooth curve point the same way. Those of noise point opposite ways,
    # at least 73% of the time.
    if np.mean(np.einsum("ij,ij->i", bend, next_bend) < 0) <= 0.5:
        return 0.0, 0.0
    residuals = (next_bend - bend) / np.sqrt(20)
    sizes = np.linalg.norm(residuals, axis=1)
    # The few large residuals at a jump are signal.
    residuals = residuals[sizes <= 5 * np.median(sizes)]
    strengths = np.linalg.svdvals(residuals) / np.sqrt(len(residuals))
    total = float(np.linalg.norm(strengths))
    # In few samples of many entries, chance alone strengthens the top direction by this much.
    return total, float(strengths[0]) - total / math.sqrt(len(residuals))
