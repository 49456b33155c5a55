"""The peaks and shoulders of a map, folded about zero bias."""

from typing import NamedTuple

import numpy as np
import scipy

from majofast.errors import InputError
from majofast.measured.data import forward_fields
from majofast.measured.measuring.curvature import Curvature, binned, curvatures
from majofast.measured.measuring.estimate import Estimate, summit
from majofast.measured.measuring.maxima import folded_maxima
from majofast.measured.measuring.offset import centred
from majofast.measured.measuring.traces import Traces

# In standard deviations of the curvature's noise.
_SIGNIFICANT = 4.5
_CERTAIN = 10.0
# How often a level may cross the bias range over the sweep of the field, if faint and if certain.
_CROSSINGS = (4.0, 12.0)
# Two equal peaks merge when each lies within about this share of its full width from zero.
_MERGING = 0.35
# A top whose middle sags by less than this share of its prominence is one peak.
_SAG = 0.1
_SAME_LEVEL = 0.15  # of its full width


class Peak(NamedTuple):
    """A pair of features at ±`energy`, or one at zero bias. Energies are in meV.

    `top`, the place of the conductance's own maximum, and `width`, its full width at half
    prominence, are NaN for a shoulder. `scale` is the smoothing at which it was found.
    """

    energy: float
    error: float
    significance: float
    scale: float
    top: float
    width: float


class Spectrum(NamedTuple):
    """A map averaged with its mirror image, over (position, energy ≥ 0), and each trace's peaks."""

    axis: str
    position: np.ndarray
    energy: np.ndarray
    folded: np.ndarray
    peaks: list[list[Peak]]

    @property
    def step(self) -> float:
        return 2 * float(self.energy[1])

    def smoothed(self, row: int | np.ndarray, blur: float) -> np.ndarray:
        """The traces of some rows, smoothed over `blur` meV."""
        return scipy.ndimage.gaussian_filter1d(
            self.folded[row], blur / self.energy[1], mode="mirror"
        )

    @property
    def lowest(self) -> np.ndarray:
        """The innermost peak at each field, or NaN if there is none."""
        return np.array([peaks[0].energy if peaks else np.nan for peaks in self.peaks])

    def outwards(self) -> np.ndarray:
        """The rows in order: those of a field from zero along its longer side, and else all."""
        order = forward_fields(self.position)[0] if self.axis == "field" else self.position
        return np.argsort(order)[: np.isfinite(order).sum()]

    @property
    def resolution(self) -> float:
        """The level under which two peaks show as one at zero bias."""
        widths = [peaks[0].width for peaks in self.peaks if peaks and peaks[0].width > 0]
        return max(_MERGING * float(np.quantile(widths or [0.0], 0.25)), self.step / 2)

    def reach(self, peak: Peak, row: int, other: int) -> float:
        """How far the level of a peak can have moved between two fields."""
        span = self.position[-1] - self.position[0]
        share = abs(self.position[other] - self.position[row]) / (span or 1.0)
        crossings = _CROSSINGS[peak.significance >= _CERTAIN]
        return max(1.5 * peak.scale, self.step, crossings * share * self.energy[-1])


def find_peaks(scan: Traces, bias_offset: float | None) -> tuple[Spectrum, Estimate]:
    """The features of a map about its bias offset, and that offset, as given or else as found."""
    scan = binned(scan)
    known = list(curvatures(scan)) if bias_offset is None else None
    scan, offset = centred(scan, bias_offset, known)
    if not scan.bias[0] - scan.step <= 0 <= scan.bias[-1] + scan.step:
        raise InputError("the bias range does not reach zero once the offset is removed.")
    # Half steps, so that a zero between two measured points blurs nothing.
    energy = np.arange(int(2 * np.abs(scan.bias).max() / scan.step) + 1) * scan.step / 2
    found: list[list[Peak]] = [[] for _ in scan.position]
    finest = 0.0
    for curvature in known or curvatures(scan):
        finest = finest or curvature.scale * scan.step
        for row, new in enumerate(_peaks_at_scale(scan, energy, curvature)):
            if new and new[0].energy == 0:
                new[:1] = _unfolded(new[0], scan.bias, curvature, row, finest)
            _merge(found[row], new)
    folded = fold(scan.bias, scan.conductance, energy)
    spectrum = Spectrum(scan.axis, scan.position, energy, folded, found)
    spectrum = spectrum._replace(peaks=[_one_top(spectrum, row) for row in range(len(found))])
    return spectrum._replace(peaks=[_lasting(spectrum, row) for row in range(len(found))]), offset


def _covered(bias: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """Whether each of +energy and −energy was measured."""
    slack = 0.01 * (bias[1] - bias[0])
    plus, minus = energy <= bias[-1] + slack, -energy >= bias[0] - slack
    return np.array([plus | ~minus, minus])


def fold(bias: np.ndarray, values: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """The mean of each row at ±energy, or its value on the one side that was measured."""
    spline = scipy.interpolate.make_interp_spline(bias, values, axis=1)
    covered = _covered(bias, energy)
    plus, minus = (
        spline.design_matrix(np.clip(sign * energy, bias[0], bias[-1]), spline.t, spline.k)
        * share[:, None]
        for sign, share in zip((1, -1), covered / covered.sum(axis=0), strict=True)
    )
    return np.ascontiguousarray(((plus + minus) @ spline.c).T)


def _peaks_at_scale(scan: Traces, energy: np.ndarray, curvature: Curvature) -> list[list[Peak]]:
    half_step, scale = scan.step / 2, curvature.scale * scan.step
    bends, traces = (fold(scan.bias, each, energy) for each in (curvature.bend, curvature.smooth))
    # Averaging two sides halves the variance, except near zero, where they are the same points.
    has_both = _covered(scan.bias, energy).all(axis=0)
    alone = np.where(has_both, np.exp(-((energy / scale / 2) ** 2)), 1)
    variance = np.maximum(fold(scan.bias, curvature.noise**2, energy), curvature.noise.min() ** 2)
    noises = np.maximum(np.sqrt(variance * (1 + alone) / 2), _faintest(traces) / _SIGNIFICANT)
    least = _SIGNIFICANT * noises
    bent, tops = folded_maxima(bends, least, least), folded_maxima(traces, -np.inf, least)
    level = np.where(bent.places > 0, bent.summits * half_step, 0.0)
    significance = bends[bent.rows, bent.places] / noises[bent.rows, bent.places]

    top, width = np.full((2, len(level)), np.nan)
    if len(tops.rows):
        nearest = tops.nearest(bent)
        full, distance = tops.widths[nearest] * half_step, abs(tops.places[nearest] - bent.places)
        is_top = tops.rows[nearest] == bent.rows
        is_top &= distance * half_step <= np.maximum(scale, full / 2)
        top[is_top] = tops.summits[nearest[is_top]] * half_step
        width[is_top] = np.sqrt(np.maximum(full**2 - (2.355 * scale) ** 2, full**2 / 4))[is_top]
    error = np.hypot(2 * np.fmax(scale, width / 3) / significance, scan.step / 10)
    # The top is the same place, with less noise.
    level = np.where((level > 0) & (top > 0) & (abs(top - level) < 2 * error), top, level)

    table = np.column_stack([level, error, significance, np.full_like(level, scale), top, width])
    counts = (level > 0) | np.isfinite(top)  # at zero bias, only a maximum does
    rows: list[list[Peak]] = [[] for _ in bends]
    for row, values in zip(bent.rows[counts].tolist(), table[counts].tolist(), strict=True):
        rows[row].append(Peak(*values))
    return rows


def _faintest(traces: np.ndarray) -> np.ndarray:
    """The least bend that counts, however low the noise. A peak bends by a third of its height.

    It has to show against the conductance around it, or else on the scale of the whole trace.
    """
    local, whole = np.abs(traces), np.ptp(traces, axis=1, keepdims=True)
    return np.clip(5e-3 * whole, 4e-3 * local, 2e-2 * local) + 3e-4 * whole


def _unfolded(
    peak: Peak, bias: np.ndarray, curvature: Curvature, row: int, finest: float
) -> list[Peak]:
    """What a zero-bias peak is in the trace as measured.

    Folding also makes one of a peak that lies to one side, and of a kink in the wall of a dip.
    """
    near = np.flatnonzero(np.abs(bias) <= np.fmax(3 * peak.scale, peak.width / 2))
    if len(near) < 3 or near[0] == 0 or near[-1] == len(bias) - 1:
        return [peak]
    bend, trace = curvature.bend[row], curvature.smooth[row]
    if not np.any((trace[near] >= trace[near - 1]) & (trace[near] >= trace[near + 1])):
        return []
    level = abs(np.interp(summit(bend, near[np.argmax(bend[near])]), np.arange(len(bias)), bias))
    if level <= max(1.8 * finest, 3 * peak.error):
        return [peak]
    return [peak._replace(energy=float(level), top=float(level))]


def _merge(known: list[Peak], coarser: list[Peak]) -> None:
    """Add what only a coarser scale shows, and let it place a peak that was faint before."""
    for peak in coarser:
        low, high = peak.energy - 2 * peak.scale, peak.energy + 2 * peak.scale
        inside = [old for old in known if low < old.energy < high]
        inside += [old for old in inside if low < -old.energy < 0]  # and their mirror images
        if not inside:
            known.append(peak)
        elif len(inside) == 1 and abs((old := inside[0]).energy - peak.energy) < peak.scale:
            is_faint = old.significance < 2 * _CERTAIN
            if is_faint and peak.error < old.error:
                known[known.index(old)] = peak
    known.sort()


def _one_top(spectrum: Spectrum, row: int) -> list[Peak]:
    """The peaks, with one in place of the bends on top of a broad peak that covers zero bias."""
    peaks, energy = spectrum.peaks[row], spectrum.energy
    if not peaks:
        return peaks
    first = peaks[0]
    # Finer than the scale at which it was found, which may have filled a dip at zero bias.
    trace = spectrum.smoothed(row, max(first.scale, first.energy) / 4)
    # The foot is the lowest point before the trace climbs above the top again.
    inner = np.searchsorted(energy, first.energy + first.scale)
    top = int(np.argmax(trace[: inner + 1]))
    falling = trace[top : top + np.argmax(np.r_[trace[top:], np.inf] > trace[top])]
    half_width = energy[top + np.argmax(falling < (trace[top] + falling.min()) / 2)]
    # A narrow pair on a broad hump is judged by the fall near it.
    fall = trace[top] - falling[: 4 * inner].min()
    if first.energy > 0.45 * half_width or fall < 10 * _faintest(trace[None])[0, top]:
        return peaks
    if trace[top] - trace[: top + 1].min() > _SAG * fall:
        # Smoothing draws the two peaks of a close pair together.
        is_close = 0 < first.energy < first.scale
        place = float(energy[top])
        return sorted([first._replace(energy=place, top=place), *peaks[1:]]) if is_close else peaks
    width = first.width if first.top == 0 else 2 * float(half_width)
    # Bends further out than this are two levels, even under one top.
    outer = [peak for peak in peaks if peak.energy > _SAME_LEVEL * width]
    level = first.energy if first in outer else 0.0
    return [first._replace(energy=level, top=0.0, width=width), *(p for p in outer if p != first)]


def _lasting(spectrum: Spectrum, row: int) -> list[Peak]:
    """The peaks that go on at a neighbouring field. Noise and charge jumps do not."""
    peaks = spectrum.peaks
    if len(peaks) < 3:
        return peaks[row]
    beside = [other for other in (row - 1, row + 1) if 0 <= other < len(peaks)]

    def goes_on(peak: Peak, other: int) -> bool:
        reach = spectrum.reach(peak, row, other)
        return any(abs(peak.energy - neighbour.energy) <= reach for neighbour in peaks[other])

    return [peak for peak in peaks[row] if any(goes_on(peak, other) for other in beside)]
