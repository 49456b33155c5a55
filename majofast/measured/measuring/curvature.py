"""The curvature of a map along the bias at several scales, with its noise.

A peak and a shoulder both bend a trace downwards, whatever the background. The noise is measured
on the curvature itself, between fields, so it is right for filtered and interpolated traces too.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy  # its submodules load on first use, which spares a plain curve a second

from majofast.measured.measuring.traces import Traces

_MAX_BIASES = 2048
_FINEST = 0.7  # steps
_COARSEST = 1 / 16  # of the bias range
# Noise that grows with the conductance is believed up to this share of it. Any more is likelier
# to be a sharp peak that moves between fields.
_MAX_RELATIVE_NOISE = 0.03
_NOISE_SAMPLES = 50_000  # which give each group's noise within 3%
_FAR = 3  # fields between which noise is independent, even in a smoothed map
_QUARTILE = 0.3186  # of the magnitude of a standard normal


class Curvature(NamedTuple):
    """Over (field, bias): the map smoothed over `scale` steps, how far it bends down, and noise."""

    scale: float
    smooth: np.ndarray
    bend: np.ndarray
    noise: np.ndarray


def binned(scan: Traces) -> Traces:
    """The map with neighbouring biases averaged, if it has more than any peak needs."""
    size = -(-len(scan.bias) // _MAX_BIASES)
    if size == 1:
        return scan

    def mean(values: np.ndarray) -> np.ndarray:
        whole = values[..., : values.shape[-1] // size * size]
        return whole.reshape(*values.shape[:-1], -1, size).mean(axis=-1)

    return scan._replace(bias=mean(scan.bias), conductance=mean(scan.conductance))


def curvatures(scan: Traces) -> Iterator[Curvature]:
    """From the finest scale that the data resolve, in factors of two."""
    values, count = scan.conductance, len(scan.bias)
    stride = _measured_step(values)
    scale = max(_FINEST, 0.55 * stride)
    gaps = np.diff(np.unique(values[:: max(1, len(values) // 20)]))
    # Rounding hides the noise of a flat stretch. A few different values are a model, not rounding.
    rounding = gaps.min() if len(gaps) > 10 else 0.0
    floor = max(0.15 * rounding, 1e-9 * np.ptp(values), np.finfo(float).tiny)
    # Fourth differences hold the noise and little of any peak.
    rough = np.diff(values[:, :: round(stride)], 4, axis=1) / np.sqrt(70)
    roughness, hidden = spread(rough), _hidden_by_smoothing(rough)
    while True:
        margin = int(4 * scale + 2)
        # Continued in a straight line, an edge does not bend. One at zero bias has a mirror image.
        padded = values
        for sides, edge in (((margin, 0), scan.bias[0]), ((0, margin), scan.bias[-1])):
            kind: Literal["even", "odd"] = "even" if abs(edge) < 1.5 * scan.step else "odd"
            padded = np.pad(padded, ((0, 0), sides), "reflect", reflect_type=kind)
        wide = scipy.ndimage.gaussian_filter1d(padded, scale, axis=1)
        smooth = wide[:, margin:-margin]
        bend = -(scale**2 + 0.3) * np.diff(wide, 2, axis=1)[:, margin - 1 : 1 - margin]
        # What repeats at every field, such as a DAC's uneven steps, shows only along the bias.
        pattern = roughness * np.sqrt(0.17 * stride / scale)
        noise = np.maximum(_noise(bend, smooth, scale, hidden), max(floor, pattern))
        yield Curvature(scale, smooth, bend, noise)
        scale *= 2
        if scale > _COARSEST * count:
            return


def scatter(values: np.ndarray, lag: int = 1) -> np.ndarray:
    """What is left of a map once all that changes smoothly with the field is taken out.

    Its spread is that of noise that is independent between fields `lag` apart.
    """
    if len(values) < 4 * lag + 4:  # too few fields: all that is left is to assume white noise
        rough = np.diff(values, 2, axis=1) / np.sqrt(6)
        return np.pad(rough, ((0, 0), (1, 1)), "edge")
    for _ in range(4):
        values = values[lag:] - values[:-lag]
    return np.pad(values / np.sqrt(70), ((2 * lag, 2 * lag), (0, 0)), "symmetric")


def spread(residuals: np.ndarray, axis: int | None = None) -> Any:
    """The standard deviation of noise, from its smallest quarter, which peaks barely touch."""
    return np.quantile(np.abs(residuals), 0.25, axis=axis) / _QUARTILE


def _measured_step(values: np.ndarray) -> float:
    """Over how many steps the noise hangs together: 1 if white, 3 if interpolated threefold."""
    if len(values) < 8:
        return 1.0
    # Slopes, since a charge jump moves a whole trace; and clipped, since peaks are no noise.
    slopes = scatter(np.diff(values, axis=1))
    size, change = (
        np.minimum(each, np.quantile(each, 0.9)).mean()
        for each in (np.abs(slopes), np.abs(np.diff(slopes, axis=1)))
    )
    return float(np.clip(np.sqrt(3) * size / (change or 1.0), 1, max(1, values.shape[1] / 30)))


def _hidden_by_smoothing(rough: np.ndarray) -> float:
    """By what factor smoothing along the field hides noise from next neighbours."""
    if len(rough) < 4 * _FAR + 4 or not (near := spread(scatter(rough))):
        return 1.0
    return max(1.0, spread(scatter(rough, _FAR)) / near)


def _noise(bend: np.ndarray, smooth: np.ndarray, scale: float, hidden: float) -> np.ndarray:
    """The noise of the curvature, as a function of the conductance nearby."""
    if len(bend) < 8:
        return np.full(bend.shape, spread(bend))
    level = scipy.ndimage.uniform_filter(smooth, (3, 2 * int(scale) + 1), mode="nearest")
    stride = level.size // _NOISE_SAMPLES + 1
    order = stride * np.argsort(level.ravel()[::stride])
    groups = np.array_split(order, min(8, max(1, len(order) // 600)))
    levels = np.array([level.flat[group[len(group) // 2]] for group in groups])
    residuals = scatter(bend).ravel()
    sizes = hidden * np.array([spread(residuals[group]) for group in groups])
    if hidden > 1:
        residuals = scatter(bend, _FAR).ravel()
        sizes = np.clip([spread(residuals[group]) for group in groups], sizes / hidden, sizes)
    least = sizes.min()
    height = level - min(0.0, levels[0])
    proportional = sizes[-1] * height / max(levels[-1] - min(0.0, levels[0]), 1e-300)
    measured = np.where(level > levels[-1], proportional, np.interp(level, levels, sizes))
    return np.minimum(measured, np.hypot(1.2 * least, _MAX_RELATIVE_NOISE * height))
