"""Subgap states followed from trace to trace, and the ranges with a zero-bias peak."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from majofast.measured.measuring.curvature import scatter, spread
from majofast.measured.measuring.estimate import Estimate, estimate, field_steps, runs
from majofast.measured.measuring.peaks import Peak, Spectrum
from majofast.measured.measuring.traces import Placed

_MIN_FIELDS = 4
_NEAR_ZERO = 0.02  # meV, the width that 65 mK gives to any peak
_GROWN = 0.9  # of the usual rise of a zero-bias peak
_INSIDE = 0.85  # of the gap at zero field


@dataclass(frozen=True)
class State(Placed):
    """A level in the gap, in meV, at each position at which it is seen.

    `slope` is in meV per unit of the axis, over the `fitted` range of its longest rise or fall.
    """

    position: np.ndarray
    energy: np.ndarray
    slope: Estimate | None
    fitted: tuple[float, float] | None


class ZeroBiasPeak(NamedTuple):
    """A range of the stepped axis with one peak at zero bias.

    If it fades in or out, twice the errors of `start` and `end` reach to where it is fully grown.
    `height` is the conductance at zero bias and `width` the full width in mV at half prominence:
    each the median over the range, with the scatter as its error.
    """

    start: Estimate
    end: Estimate
    height: Estimate
    highest: float
    width: Estimate


def subgap_states(spectrum: Spectrum, edges: np.ndarray, gap: float) -> list[State]:
    """The levels that last for some fields inside the `gap`, and are not its moving edge."""
    # Levels move with a gate and the gap stays, so there a level may also return to the edge.
    is_gate = spectrum.axis == "gate"
    limits = _INSIDE * np.fmin(gap, np.where(is_gate and np.isfinite(gap), np.inf, edges))
    states = []
    for track in _tracks(spectrum):
        inside = [
            peak.energy < limits[row] and not _is_rim(spectrum, row, peak, gap)
            for row, peak in track
        ]
        if sum(inside) < _MIN_FIELDS:
            continue
        # A state may come out of the edge.
        first, last = np.flatnonzero(inside)[[0, -1]]
        part = track[first : last + 1] if is_gate else track[first:]
        if sum(inside) >= len(part) / 2:
            rows, peaks = zip(*part, strict=True)
            field, energy = spectrum.position[list(rows)], np.array([peak.energy for peak in peaks])
            errors = np.array([peak.error for peak in peaks])
            states.append(State(field, energy, *_slope(field, energy, errors, spectrum)))
    sign = abs if spectrum.axis == "field" else float
    return sorted(states, key=lambda state: sign(state.position[0]))


def _is_rim(spectrum: Spectrum, row: int, peak: Peak, gap: float) -> bool:
    """Whether the conductance rises up to the peak and then stays, as at what is left of a gap."""
    if peak.energy == 0:
        return False
    trace = spectrum.smoothed(row, peak.scale)
    place = min(round(peak.energy / spectrum.energy[1]), len(trace) - 1)
    beyond = trace[place:][spectrum.energy[place:] <= max(2 * peak.energy, gap, spectrum.step)]
    return bool(np.ptp(beyond) < 0.6 * (trace[place] - trace[: place + 1].min()))


def _tracks(spectrum: Spectrum) -> list[list[tuple[int, Peak]]]:
    """Chains of peaks, followed outwards from zero field. One field may be skipped."""
    finished: list[list[tuple[int, Peak]]] = []
    alive: list[list[tuple[int, Peak]]] = []
    for row in spectrum.outwards().tolist():
        finished += [track for track in alive if abs(track[-1][0] - row) > 2]
        alive = [track for track in alive if abs(track[-1][0] - row) <= 2]
        peaks = spectrum.peaks[row]
        energies = np.array([peak.energy for peak in peaks])
        offers = []
        for number, track in enumerate(alive if peaks else []):
            expected, tolerance = _expected(spectrum, track, row)
            misses = np.abs(energies - expected)
            offers += [
                (misses[i], number, i) for i in np.argsort(misses)[:2] if misses[i] <= tolerance
            ]
        free_tracks, free_peaks = set(range(len(alive))), set(range(len(peaks)))
        for _, number, index in sorted(offers):
            if number in free_tracks and index in free_peaks:
                alive[number].append((row, peaks[index]))
                free_tracks.remove(number)
                free_peaks.remove(index)
        alive += [[(row, peaks[index])] for index in sorted(free_peaks)]
    return finished + alive


def _expected(spectrum: Spectrum, track: list[tuple[int, Peak]], row: int) -> tuple[float, float]:
    """Where a track should go on at `row`, and by how much it may miss."""
    last, peak = track[-1]
    if len(track) == 1:
        return peak.energy, spectrum.reach(peak, last, row)
    # A level that has just passed through zero has turned round.
    before, older = track[-2 if len(track) == 2 or track[-2][1].energy == 0 else -3]
    field = spectrum.position
    move = (peak.energy - older.energy) * (field[row] - field[last]) / (field[last] - field[before])
    merging = 2 * spectrum.resolution if peak.energy < 2 * spectrum.resolution else 0.0
    slack = max(2 * peak.scale, 1.5 * spectrum.step, 3 * peak.error, merging)
    return abs(peak.energy + move), slack + abs(move) / 2


def _slope(
    field: np.ndarray, energy: np.ndarray, errors: np.ndarray, spectrum: Spectrum
) -> tuple[Estimate | None, tuple[float, float] | None]:
    # The longest way down or up, between points that are not merged into a zero-bias peak.
    drops = [np.maximum.accumulate(sign * energy) - sign * energy for sign in (1, -1)]
    falls = drops[0].max() >= 0.7 * drops[1].max()
    stop = int(np.argmax(drops[not falls]))
    start = int(np.argmax((energy if falls else -energy)[: stop + 1]))
    chosen = np.arange(start, stop + 1)[energy[start : stop + 1] > 0]
    if len(chosen) >= 2 * _MIN_FIELDS:
        # A level flattens where it leaves the gap's edge, and where it meets its mirror image.
        low, high = energy[chosen].min(), energy[chosen].max()
        central = np.abs(energy[chosen] - (low + high) / 2) <= 0.42 * (high - low)
        chosen = chosen[central] if central.sum() >= _MIN_FIELDS else chosen
    if len(chosen) < _MIN_FIELDS or np.ptp(energy[chosen]) < spectrum.step:
        return None, None
    x, y = np.abs(field[chosen]) if spectrum.axis == "field" else field[chosen], energy[chosen]
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    # Neighbouring peaks push each other, which no scatter shows: allow for it at both ends.
    pushed = np.sqrt(2) * max(np.median(errors[chosen]), spectrum.resolution / 4) / np.ptp(x)
    span = float(field[chosen[0]]), float(field[chosen[-1]])
    fitted = estimate(slope, np.sqrt(covariance[0, 0]), pushed)
    return (fitted, span) if abs(slope) > 2 * fitted.error else (None, None)


def has_zero_bias_peak(spectrum: Spectrum, gap: float) -> np.ndarray:
    """Whether each trace has one maximum at zero bias, or a pair too close to zero to matter.

    A hump that dwarfs the gap is none. `inspect` and `classify` both go by this.
    """
    is_one = [bool(p) and p[0].top == 0 and p[0].width < 3 * gap for p in spectrum.peaks]
    near = min(_NEAR_ZERO, spectrum.energy[-1] / 20)
    lowest = spectrum.lowest
    present = np.array(is_one) | ((lowest > 0) & (lowest <= near))
    # One trace on which noise splits the top of a lasting peak does not end it.
    widths = np.where(present, [p[0].width if p else np.nan for p in spectrum.peaks], np.nan)
    present[1:-1] |= lowest[1:-1] < np.minimum(widths[:-2], widths[2:]) / 2
    return present


def zero_bias_peaks(spectrum: Spectrum, present: np.ndarray) -> list[ZeroBiasPeak]:
    """Each range of neighbouring traces with a zero-bias peak."""
    field, found = spectrum.position, []
    steps, noise = field_steps(field), spread(scatter(spectrum.folded)[:, 0])
    for run in runs(present, field):
        traces, places = spectrum.folded[run], field[run]
        heights = traces[:, 0]
        widths = [np.fmax(p[0].width, 2 * p[0].energy) for p in spectrum.peaks[run]]
        rises = np.ptp(traces[:, spectrum.energy <= np.median(widths)], axis=1)
        grown = places[rises >= _GROWN * np.median(rises)]
        start, end = (
            estimate(places[k], steps[run][k] / 2, (grown[k] - places[k]) / 2) for k in (0, -1)
        )
        height = estimate(np.median(heights), max(np.std(heights), noise))
        width = estimate(np.median(widths), np.std(widths), spectrum.step / 2)
        found.append(ZeroBiasPeak(start, end, height, float(heights.max()), width))
    return found
