"""The bias at which the wire really has none: the centre of symmetry of a map's features."""

from collections.abc import Sequence

import numpy as np
import scipy

from majofast.errors import InputError
from majofast.measured.measuring.curvature import Curvature, binned, curvatures
from majofast.measured.measuring.estimate import Estimate, estimate, summit
from majofast.measured.measuring.traces import Traces
from majofast.support import checks

_REACH = 0.2  # of the bias range, on either side of zero
_LEAST_LIKENESS = 0.15  # about twice what noise alone reaches
_RIVAL = 0.75  # of the best likeness
_BLOCKS = 5
_EMPTY = 0.08  # of the range of a trace


def find_bias_offset(scan: Traces, known: Sequence[Curvature] | None = None) -> Estimate:
    """The bias in mV about which peaks and dips best mirror each other.

    Its error is the scatter between ranges of field. A map with no features gives 0 ± infinity.
    A caller that needs the map's `curvatures` too may hand them over as `known`.
    """
    scan = binned(scan)
    bias = scan.bias
    reach = _REACH * np.ptp(bias)
    if min(-bias[0], bias[-1]) < reach / 2:
        raise InputError(
            f"the bias runs from {bias[0]:.3g} to {bias[-1]:.3g} mV, so its offset cannot be found "
            "from the symmetry about zero. Give it as `bias_offset`, which may be 0."
        )
    scales = {c.scale: _features(c.bend, c.noise) for c in known or curvatures(scan)}
    # Coarse features count less, since lopsided peaks pull them further.
    features = [0.8**number * each for number, each in enumerate(scales.values())]
    # The gap at low field counts more: it is symmetric even when later states are lopsided.
    fields = np.abs(scan.position)
    is_low = (fields <= fields.min() + 0.15 * np.ptp(fields))[:, None] & (scan.axis == "field")
    centres = np.linspace(bias[0], bias[-1], 2 * len(bias) - 1)
    length = scipy.fft.next_fast_len(len(centres), real=True)

    def likeness(centre: float | None) -> np.ndarray:
        # The convolution of a trace with itself compares it with its mirror image about every
        # half step.
        power = sum(
            np.fft.rfft(each * window(centre, scale * scan.step), length, axis=1) ** 2
            for each, scale in zip(features, scales, strict=True)
        )
        return np.fft.irfft(power, length, axis=1)[:, : len(centres)]

    def window(centre: float | None, scale: float) -> np.ndarray:
        # A peak cut by the edge pulls the estimate, unless the window is symmetric and tapered.
        if centre is None:
            return np.ones(len(bias))
        inside = min(centre - bias[0], bias[-1] - centre) - np.abs(bias - centre) - 2 * scale
        return np.clip(inside / (reach / 2), 0, 1)

    def best(match: np.ndarray, near: float, within: float) -> float:
        index = int(np.argmax(np.where(np.abs(centres - near) <= within, match, -np.inf)))
        return float(np.interp(summit(match, index), np.arange(len(centres)), centres))

    whole = np.mean((1 + is_low) * likeness(None), axis=0)
    if whole.max() < _LEAST_LIKENESS:
        return Estimate(0.0, np.inf)
    # A zero-bias peak mirrors a side peak nearly as well as itself. The smaller offset is likelier.
    within = np.where(np.abs(centres) <= reach, whole, -np.inf)
    rivals = centres[scipy.signal.find_peaks(within, height=_RIVAL * within.max())[0]]
    rough, *others = sorted(rivals, key=abs) or [0.0]
    apart = min((abs(other - rough) / 2 for other in others), default=np.inf)
    near = max(min(reach / 4, apart), 2 * scan.step)
    # In a few traces, resonances above the gap can mirror each other by chance.
    middle = _middle_of_hard_gap(scan) if len(scan.position) < _BLOCKS else None
    rival = rough
    if middle is not None and abs(middle) <= reach:
        rough, near = middle, 2 * scan.step
    closer = best(np.sum((1 + is_low) * likeness(rough), axis=0), rough, near)
    match = (1 + 4 * is_low) * likeness(closer)
    offset = best(match.sum(axis=0), closer, max(near / 2, scan.step))
    # Jackknife: leave out each block of fields in turn.
    blocks = np.array_split(match, min(_BLOCKS, len(match)))
    partial = [best(match.sum(axis=0) - block.sum(axis=0), offset, near) for block in blocks]
    # A lock-in delays every feature by a part of the finest scale, which no symmetry shows.
    delay = 0.7 * min(scales) * scan.step
    doubt = 0.0 if rough == rival else max(abs(rival - offset), abs(rough - offset)) / 2
    return estimate(offset, np.std(partial) * np.sqrt(len(partial) - 1), delay, doubt)


def _middle_of_hard_gap(scan: Traces) -> float | None:
    """Of the empty stretch around zero bias, if there is one with an edge on each side."""
    trace = scipy.ndimage.gaussian_filter1d(scan.conductance.mean(axis=0), 1)
    zero = np.abs(scan.bias).argmin()
    (filled,) = np.nonzero(trace > trace.min() + _EMPTY * np.ptp(trace))
    below, above = filled[filled <= zero], filled[filled >= zero]
    if not len(below) or not len(above) or above[0] - below[-1] < 10:
        return None
    return float(scan.bias[below[-1]] + scan.bias[above[0]]) / 2


def _features(bend: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The curvature, made to saturate, and silent where it is only noise.

    Peaks at ±E agree in place but not in height. Otherwise one bright peak, matched with itself,
    would be moved to zero bias.
    """
    typical = 0.3 * np.median(np.abs(bend), axis=1, keepdims=True)
    significant = np.sign(bend) * np.maximum(np.abs(bend) - noise, 0)
    features = np.tanh(significant / (3 * noise + typical))
    # The flanks of one bright peak mirror each other over a wide range, so dips count less.
    features[features < 0] *= 0.4
    # Each scale counts alike, though a coarse feature covers more points.
    return features / np.sqrt(1 + np.sum(features**2, axis=1, keepdims=True))


def centred(
    scan: Traces, bias_offset: float | None, known: Sequence[Curvature] | None = None
) -> tuple[Traces, Estimate]:
    """The map with its bias offset removed, and that offset, as given or else as found."""
    if bias_offset is None:
        offset = find_bias_offset(scan, known)
    else:
        offset = Estimate(checks.number("`bias_offset`", bias_offset, unit="mV"), 0.0)
    return scan._replace(bias=scan.bias - offset.value), offset
