"""The superconducting gap in a local conductance: its size, its hardness and where it closes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from majofast.errors import InputError
from majofast.measured.measuring.estimate import Estimate, estimate, summit
from majofast.measured.measuring.fit import Fit, fit_trace
from majofast.measured.measuring.peaks import Peak, Spectrum
from majofast.measured.measuring.traces import Placed

_NEAR_ZERO = 0.1  # of the highest field
_MIN_DEPTH = 0.15  # of the conductance above the gap
_FARTHEST = 0.85  # of the bias range
_TALLEST = "it is the tallest pair after which the conductance stays up"
_FIRST = "it is the first tall pair, and separate levels follow it in place of a continuum"


class Pair(NamedTuple):
    """Features at ±`energy` in meV, and the conductance there. `kind` is "peak" or "shoulder"."""

    energy: float
    height: float
    kind: str


@dataclass(frozen=True)
class Gap(Placed):
    """The gap on one trace: nearest to zero field, coldest, or else the hardest of the typical.

    Attributes
    ----------
    size
        The energy of the coherence peaks in meV. Twice its error reaches Δ, which broadening
        puts below them, and any other pair that might be the gap.
    pairs, reason
        Every pair of features on that trace, and why this one was taken.
    hardness
        The conductance in the middle of the gap over that above it: 0 for a hard gap. None if
        the bias stops at the coherence peaks.
    closing_field
        Where the deepest point of the gap has filled halfway. None if it never does, or the axis
        is no field.
    """

    position: float
    size: Estimate
    pairs: list[Pair]
    reason: str
    hardness: Estimate | None
    closing_field: Estimate | None


class _Edge(NamedTuple):
    energy: float = np.nan
    rivals: tuple[float, ...] = ()
    reason: str = ""

    @property
    def is_peak(self) -> bool:
        return self.reason in (_TALLEST, _FIRST)


class Choice(NamedTuple):
    """The gap's trace, and the energy of its peaks: infinite if no gap is seen.

    `scatter` is that of the edge over the traces that show it, which are the `alike` rows.
    """

    row: int
    energy: float = np.inf
    pairs: Sequence[Pair] = ()
    edge: _Edge = _Edge()
    scatter: float = 0.0
    alike: Sequence[int] = ()


def gap_edges(spectrum: Spectrum) -> np.ndarray:
    """On each trace, the energy of the peak at which the conductance steps up to stay, or NaN."""
    return np.array([_edge(spectrum, row).energy for row in range(len(spectrum.peaks))])


def _edge(spectrum: Spectrum, row: int) -> _Edge:
    energy, trace, peaks = spectrum.energy, spectrum.folded[row], spectrum.peaks[row]
    whole = _edge_within(energy, trace, peaks)
    tops = [peak.top for peak in peaks if 0 < peak.top < energy[-1] / 6]
    if tops and not (whole.is_peak and whole.energy < _FARTHEST * energy[-1]):
        # A background that rises over a wide bias range hides a gap from the whole trace.
        near = energy <= 3 * tops[0]
        if (close := _edge_within(energy[near], trace[near], peaks)).is_peak:
            return close
    return whole


def _edge_within(energy: np.ndarray, folded: np.ndarray, peaks: list[Peak]) -> _Edge:
    trace = scipy.ndimage.gaussian_filter1d(folded, min(len(folded) / 100, 8), mode="mirror")
    outer = 3 * len(folded) // 4
    floor, above = trace[:outer].min(), trace[outer:].mean()
    # Clipped, a bright state in the gap weighs no more than its width.
    step = int(np.argmax(np.cumsum((floor + above) / 2 - np.clip(trace, floor, above))))
    inside = np.median(trace[: step + 1])
    if not peaks or step < 2 or inside > (1 - _MIN_DEPTH) * above:
        return _Edge()
    trace = (trace - floor) / (above - floor)
    tops, shapes = scipy.signal.find_peaks(trace, prominence=0.1)
    energies = summit(trace, tops) * energy[1]
    rises, prominences = trace[tops], shapes["prominences"]
    falls = np.array([trace[top:outer].min(initial=1) for top in tops])
    # Only the search for bends knows the noise.
    bends = np.array([[peak.energy, peak.top] for peak in peaks]).ravel()
    is_edge = (np.abs(bends / energies[:, None] - 1) < 0.25).any(axis=1) & (tops >= 0.8 * step)
    if is_edge.any():
        has_continuum = trace[outer:].min() > 0.5
        if has_continuum:
            is_edge &= prominences >= 0.3 * prominences[is_edge].max()
            # The conductance falls again after a state, and stays up after the edge.
            if (is_edge & (falls > 0.7)).any():
                is_edge &= falls > 0.7
            tall = 0.95 * rises[is_edge].max()
        else:
            # A finite wire has separate levels above its gap, and any of them may be the tallest.
            tall = 0.6 * min(rises[is_edge].max(), 3)
        best = int(np.argmax(is_edge & (rises >= tall)))
        is_inner = (falls > 0.3) & ((prominences >= 0.2 * prominences[best]) | (rises > 0.8))
        is_outer = (rises > 1) & (prominences >= 0.5 * prominences[best])
        rivals = [*energies[:best][is_inner[:best]], *energies[best + 1 :][is_outer[best + 1 :]]]
        reason = _TALLEST if has_continuum else _FIRST
        edge = _Edge(float(energies[best]), tuple(map(float, rivals)), reason)
    else:
        knee = next((peak.energy for peak in peaks if peak.energy >= energy[step]), np.nan)
        edge = _Edge(knee, (), "no peak stands at the gap's edge, so its knee is taken")
    # A slope that runs on to the end of the sweep is a background.
    return _Edge() if edge.energy > _FARTHEST * energy[-1] and inside > above / 2 else edge


def reference_rows(spectrum: Spectrum, edges: np.ndarray) -> np.ndarray:
    """The traces that show the gap undisturbed, the best one first."""
    rows, distance = np.flatnonzero(np.isfinite(edges)), np.abs(spectrum.position)
    if spectrum.axis == "field":
        near = np.argsort(distance)[:3]
        return near[(distance[near] <= _NEAR_ZERO * distance.max()) & np.isfinite(edges[near])]
    if spectrum.axis in ("temperature", ""):
        return rows[rows == 0]
    if not len(rows):
        return rows
    # Levels move with a gate and the gap stays, so it is the edge that most traces share.
    is_alike = np.abs(np.log(edges[rows, None] / edges[rows[:: len(rows) // 500 + 1]])) < 0.1
    usual = edges[rows[np.argmax(is_alike.sum(axis=1))]]
    rows = rows[np.abs(np.log(edges[rows] / usual)) < 0.25]
    if len(rows) < max(min(4, len(edges)), len(edges) / 8):
        return rows[:0]
    # The best trace has a hard gap, and the usual shape: no passing level stands on its peaks.
    shapes = _shapes(spectrum.folded[rows][:, spectrum.energy <= 2 * usual])
    softness = np.abs(shapes[:, : shapes.shape[1] // 10 + 1]).mean(axis=1)
    return rows[np.argsort(softness + np.std(shapes - np.median(shapes, axis=0), axis=1))]


def _shapes(traces: np.ndarray) -> np.ndarray:
    """The traces, each scaled to the size of the first."""
    sizes = np.abs(traces).mean(axis=1, keepdims=True)
    return traces * (sizes[0] / sizes)


def choose_gap(spectrum: Spectrum, edges: np.ndarray, wanted: float | None) -> Choice:
    """The pair of peaks that is the gap, or else the one nearest to `wanted`."""
    rows = reference_rows(spectrum, edges)
    row = rows[0] if len(rows) else int(np.argmin(np.abs(spectrum.position)))
    if not len(rows) and wanted is None:
        return Choice(row)
    edge = _edge(spectrum, row)
    pairs = _pairs(spectrum, row, edge)
    if not pairs or (wanted and min(abs(pair.energy / wanted - 1) for pair in pairs) > 0.3):
        listed = ", ".join(f"{pair.energy:.3g}" for pair in pairs) or "none"
        raise InputError(f"`gap` is {wanted:g} meV, and no pair of peaks is near: {listed}.")
    place = min((pair.energy for pair in pairs), key=lambda at: abs(at - (wanted or edge.energy)))
    if wanted:
        return Choice(row, place, pairs, _Edge(place, (), "it was asked for"), 0.0, rows.tolist())
    return Choice(row, place, pairs, edge, float(np.std(edges[rows])), rows.tolist())


def measure_gap(spectrum: Spectrum, choice: Choice) -> tuple[Gap | None, Fit | None]:
    """The gap, if the map shows one, and the fit to its trace."""
    row, place, pairs, (_, rivals, reason), scatter, alike = choice
    energy, trace = spectrum.energy, spectrum.folded[row]
    if np.isinf(place):
        return None, _open_contact(spectrum, row)
    lower = [pair.energy for pair in pairs if pair.energy < 0.9 * place]
    # Along a gate, the median is free of the levels that pass through.
    rows = alike if alike and spectrum.axis != "field" else [row]
    typical = np.median(_shapes(spectrum.folded[rows, ::2]), axis=0)
    fit = fit_trace(energy[::2], typical, place, lower)
    # Twice the error reaches each rival, and the fitted Δ, which broadening puts below the peaks.
    shifts = [abs(rival - place) / 1.8 for rival in rivals]
    if fit:
        distance = min(abs(place - fit.delta.value), place / 2)
        shifts.append(distance / 2 + min(fit.delta.error, 0.03 * place))
    bend = min(spectrum.peaks[row], key=lambda peak: abs(peak.energy - place))
    size = estimate(place, max(shifts, default=0), bend.error, spectrum.step / np.sqrt(12), scatter)
    if rivals:
        named = " or ".join(f"{1e3 * rival:.0f}" for rival in rivals)
        reason += f"; the error also covers {named} µeV, which might be the gap instead"

    above = energy >= min(1.5 * place, _FARTHEST * energy[-1])
    hardness = None
    if energy[above][0] >= 1.1 * place:
        inner, outer = trace[energy <= max(min([place, *rivals]) / 5, spectrum.step)], trace[above]
        ratio = inner.mean() / outer.mean()
        # Neighbouring points share their noise, so the scatter is not divided by their number.
        hardness = estimate(ratio, inner.std() / outer.mean(), ratio * outer.std() / outer.mean())
    closing = _closing_field(spectrum, place, above) if spectrum.axis == "field" else None
    return Gap(float(spectrum.position[row]), size, list(pairs), reason, hardness, closing), fit


def _open_contact(spectrum: Spectrum, row: int) -> Fit | None:
    """Such a contact conducts more inside the gap than above it, so only a good fit shows one."""
    if not (bends := [peak for peak in spectrum.peaks[row] if peak.energy > 0]):
        return None
    clearest = max(bends, key=lambda peak: peak.significance)
    fit = fit_trace(spectrum.energy[::2], spectrum.folded[row, ::2], clearest.energy, [])
    return fit if fit and not fit.is_poor and fit.model == "BTK" else None


def _pairs(spectrum: Spectrum, row: int, edge: _Edge) -> list[Pair]:
    """The peaks and shoulders of one trace. Several bends on one top count once."""
    kinds: dict[float, str] = {}
    found = sorted(spectrum.peaks[row], key=lambda peak: -peak.significance)
    for peak in (peak for peak in found if peak.energy > 0 and peak.top != 0):
        place = peak.top if peak.top > 0 else peak.energy
        is_new = all(abs(place - other) > max(peak.scale, 0.08 * place) for other in kinds)
        if is_new and (place < 0.95 * spectrum.energy[-1] or peak.energy == edge.energy):
            kinds[place] = "peak" if peak.top > 0 else "shoulder"
    for top in (edge.energy, *edge.rivals):
        if top > 0 and all(abs(top - other) > 0.05 * top for other in kinds):
            kinds[top] = "peak"
    heights = np.interp(list(kinds), spectrum.energy, spectrum.folded[row]).tolist()
    return sorted(map(Pair, kinds, heights, kinds.values()))


def _closing_field(spectrum: Spectrum, gap: float, above: np.ndarray) -> Estimate | None:
    rows = spectrum.outwards()
    traces = spectrum.smoothed(rows, gap / 10)
    outer = traces[:, above].mean(axis=1)
    # The deepest point, so that a zero-bias peak does not pass for a closed gap.
    deepest = traces[:, spectrum.energy <= gap / 2].min(axis=1)
    ratio = np.divide(deepest, outer, out=np.ones(len(rows)), where=outer > 0)
    ratio = scipy.ndimage.median_filter(ratio, 3, mode="nearest")
    if ratio[0] > 1 - _MIN_DEPTH:
        return None
    filled = np.maximum.accumulate((ratio - ratio[0]) / (1 - ratio[0]))
    if filled[-1] < 0.5:
        return None
    fields = spectrum.position[rows]

    def crossing(share: float) -> float:
        after = min(int(np.searchsorted(filled, share)), len(filled) - 1)
        return float(np.interp(share, filled[after - 1 : after + 1], fields[after - 1 : after + 1]))

    step = np.median(np.abs(np.diff(fields)))
    return estimate(crossing(0.5), (crossing(0.65) - crossing(0.35)) / 2, step / 2)
