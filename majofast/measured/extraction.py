"""The lowest level of a dI/dV map: its innermost pair of peaks, about the true zero of bias."""

from dataclasses import replace

import numpy as np
import scipy  # its submodules load on first use, which spares a plain curve a second

from majofast.errors import InputError
from majofast.measured.data import ConductanceMap, Curve, make_curve

# Smoothing, as a standard deviation in meV: under the thermal width at 20 mK.
_SMOOTHING = 0.002
# White noise reaches this prominence, in standard deviations, in under 1% of traces.
_PROMINENCE = 6.5
# The faintest peak taken from a map without noise, as a share of the trace's height.
_CONTRAST = 1e-3
# Two equal peaks merge when each lies within about this share of its full width from zero.
_MERGING = 0.35


def extract_level(*maps: ConductanceMap, bias_offset: float | None = None) -> Curve:
    """Extract the lowest level that the maps show at each field.

    Parameters
    ----------
    maps
        The local conductance at one end of a wire, or one map for each end.
    bias_offset
        The bias in mV at which the wire really has none. By default, each map's centre of symmetry.
    """
    notes, centred, resolutions = [], [], []
    fields = np.unique(np.concatenate([m.zeeman for m in maps]))
    lowest = np.full(len(fields), np.nan)
    for scan in maps:
        offset = find_bias_offset(scan) if bias_offset is None else bias_offset
        notes.append(f"Removed a bias offset of {1e3 * offset:.1f} µV from {scan.name!r}.")
        centred.append(replace(scan, bias=scan.bias - offset))
        levels, resolution = _innermost_level(centred[-1])
        rows = np.searchsorted(fields, scan.zeeman)
        lowest[rows] = np.fmin(lowest[rows], levels)
        resolutions.append(resolution)
    found = np.isfinite(lowest)
    if not found.all():
        notes.append(f"No peak stands out of the noise at {np.sum(~found)} of {len(found)} fields.")
    if not found.any():
        return Curve(fields[found], lowest[found], tuple(notes), tuple(centred))
    curve = make_curve(fields[found], lowest[found])
    return replace(
        curve, notes=(*notes, *curve.notes), maps=tuple(centred), resolution=max(resolutions)
    )


def find_bias_offset(scan: ConductanceMap) -> float:
    """The bias about which the map is most nearly its own mirror image."""
    bias, count = scan.bias, len(scan.bias)
    reach = 0.2 * (bias[-1] - bias[0])
    if min(-bias[0], bias[-1]) < reach / 2:
        raise InputError(
            f"the bias runs from {bias[0]:.3g} to {bias[-1]:.3g} mV, so its offset cannot be found "
            "from the symmetry about zero. Give it with --bias-offset, which may be 0."
        )
    # Peaks at ±E agree in place but not in height. So compare where the peaks are, not how tall:
    # otherwise one bright peak, matched with itself, would be moved to zero bias.
    smooth = scipy.ndimage.gaussian_filter1d(scan.conductance, 1.0, axis=1, mode="nearest")
    faint = 5 * (_noise(scan.conductance) + 1e-4 * np.ptp(smooth)) or 1.0
    height = np.arcsinh((smooth - smooth.min(axis=1, keepdims=True)) / faint)
    peaked = np.tanh(-5 * np.gradient(np.gradient(height, axis=1), axis=1).clip(max=0))
    centres = np.linspace(bias[0], bias[-1], 2 * count - 1)

    def best_centre(window: np.ndarray) -> float:
        # The convolution of a trace with itself compares it with its mirror image about every
        # half step.
        transform = np.fft.rfft(peaked * window, 2 * count, axis=1)
        match = np.fft.irfft(np.sum(transform**2, axis=0))[: 2 * count - 1]
        best = int(np.argmax(np.where(np.abs(centres) <= reach, match, -np.inf)))
        return float(np.interp(_summit(match, best), np.arange(len(centres)), centres))

    # A peak cut by the edge pulls the estimate, so look again through a symmetric, tapered window.
    rough = best_centre(np.ones(count))
    inside = min(rough - bias[0], bias[-1] - rough) - np.abs(bias - rough)
    return best_centre(np.clip(inside / (reach / 2), 0, 1))


def _innermost_level(scan: ConductanceMap) -> tuple[np.ndarray, float]:
    """Each trace's lowest level, NaN if it shows none, and the map's resolution."""
    step = scan.bias[1] - scan.bias[0]
    if not scan.bias[0] - step <= 0 <= scan.bias[-1] + step:
        raise InputError("the bias range does not reach zero once the offset is removed.")
    sharp, widths = _innermost_peaks(scan, max(_SMOOTHING, 0.4 * step))
    narrow = np.quantile(widths, 0.25) if widths else 0.0
    # Smoothing to the peaks' own width brings out faint ones, but blurs: it counts only where
    # it finds a level well inside the sharp one.
    blur = max(narrow / 2.5, 1.2 * step)
    faint, _ = _innermost_peaks(scan, blur)
    levels = np.where(np.isnan(sharp) | (faint < sharp - 3 * blur), faint, sharp)
    return levels, float(max(_MERGING * narrow, step / 2))


def _innermost_peaks(scan: ConductanceMap, smoothing: float) -> tuple[np.ndarray, list[float]]:
    """The distance from zero of each symmetrised trace's nearest peak, and the peaks' widths."""
    step = scan.bias[1] - scan.bias[0]
    # Half steps, so that a zero between two measured points blurs nothing.
    middle = int(2 * max(-scan.bias[0], scan.bias[-1]) / step)
    energies = np.arange(-middle, middle + 1) * step / 2
    covered = (energies >= scan.bias[0] - step) & (energies <= scan.bias[-1] + step)
    width = min(smoothing / step, len(scan.bias) / 10)
    smooth = scipy.ndimage.gaussian_filter1d(scan.conductance, width, axis=1, mode="reflect")
    kernel = scipy.ndimage.gaussian_filter1d(np.eye(1, len(scan.bias), len(scan.bias) // 2), width)
    both_signs = np.mean(covered & covered[::-1]) > 0.5
    noise = _noise(scan.conductance) * np.linalg.norm(kernel) / np.sqrt(2 if both_signs else 1)

    levels, widths = np.full(len(smooth), np.nan), []
    for row, measured in enumerate(smooth):
        trace = np.interp(energies, scan.bias, measured) * covered
        trace = (trace + trace[::-1]) / (covered.astype(int) + covered[::-1])
        prominence = max(_PROMINENCE * noise, _CONTRAST * np.ptp(trace))
        peaks, shapes = scipy.signal.find_peaks(trace, prominence=prominence, width=0)
        if len(outer := np.flatnonzero(peaks >= middle)):
            peak = peaks[outer[0]]
            # Noise on top of one zero-bias peak makes twins, with no real dip between them.
            split = trace[peak] - trace[middle] > prominence / 3
            levels[row] = abs(_summit(trace, peak) - middle) * step / 2 if split else 0.0
            widths.append(shapes["widths"][outer[0]] * step / 2)
    return levels, widths


def _noise(conductance: np.ndarray) -> float:
    """The standard deviation of white noise, from fourth differences, which peaks barely touch."""
    return float(np.median(np.abs(np.diff(conductance, 4, axis=1))) / (0.6745 * np.sqrt(70)))


def _summit(values: np.ndarray, index: int) -> float:
    """The fractional index of the top of the parabola through a maximum and its neighbours."""
    if not 0 < index < len(values) - 1:
        return index
    before, top, after = values[index - 1 : index + 2]
    curvature = before - 2 * top + after
    return index + (np.clip((before - after) / (2 * curvature), -0.5, 0.5) if curvature < 0 else 0)
