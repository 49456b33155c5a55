"""Long-form points of a dI/dV measurement to a map on a regular bias grid."""

import numpy as np

from majofast.errors import InputError
from majofast.measured.columns import check_size
from majofast.measured.data import ConductanceMap, forward_fields

MIN_BIAS_POINTS = 15


def grid_map(
    zeeman: np.ndarray, bias: np.ndarray, signal: np.ndarray, name: str
) -> tuple[ConductanceMap, list[str]]:
    """The map of points given in any order, and notes on what was done to them."""
    zeeman, notes = forward_fields(zeeman)
    started = len(np.unique(zeeman[np.isfinite(zeeman)]))
    present = np.isfinite(zeeman) & np.isfinite(bias) & np.isfinite(signal)
    zeeman, bias, signal = zeeman[present], bias[present], signal[present]
    order = np.lexsort((bias, zeeman))
    fields, starts = np.unique(zeeman[order], return_index=True)
    if len(order) < MIN_BIAS_POINTS * max(1, len(fields)):
        raise InputError(
            f"a map needs {MIN_BIAS_POINTS} or more bias points at each field, but {len(order)} "
            f"points lie at {len(fields)} different fields. Give the field's set points with "
            "--field, not a reading that drifts; or, for a curve, name its level with --energy."
        )
    if np.iscomplexobj(signal):
        phase = np.angle(np.sum(signal**2)) / 2
        signal = (signal * np.exp(-1j * phase)).real
        notes.append(
            f"{name!r} is complex; its part at a phase of {np.degrees(phase):.0f}° is used."
        )
    if signal.mean() < 0:
        signal = -signal
        notes.append(f"{name!r} is negative, which a local conductance is not; its sign is turned.")

    traces = [_trace(bias[rows], signal[rows]) for rows in np.split(order, starts[1:])]
    sizes = np.array([len(points) for points, _ in traces])
    # An interrupted run leaves a last trace that may have missed the level altogether.
    whole = np.flatnonzero(sizes >= max(MIN_BIAS_POINTS, 0.9 * np.median(sizes)))
    if len(whole) == 0:
        raise InputError(f"a map needs {MIN_BIAS_POINTS} or more different bias values.")
    if len(whole) < started:
        notes.append(f"Left out {started - len(whole)} field(s) with an unfinished bias sweep.")
    traces = [traces[index] for index in whole]
    low, high = np.median([(points[0], points[-1]) for points, _ in traces], axis=0)
    # Many sweeps are finer around zero bias: keep that detail.
    step = np.median([np.quantile(np.diff(points), 0.25) for points, _ in traces])
    count = min(round((high - low) / step) + 1, 4 * sizes.max())
    check_size(count * len(traces))
    grid = np.linspace(low, high, count)
    conductance = np.array([np.interp(grid, *trace) for trace in traces])
    return ConductanceMap(fields[whole], grid, conductance, name), notes


def _trace(bias: np.ndarray, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One field's trace, with repeats averaged if they show the same thing."""
    points, group = np.unique(bias, return_inverse=True)
    mean = np.bincount(group, signal) / np.bincount(group)
    if len(bias) >= 2 * len(points) and np.std(signal - mean[group]) > 0.5 * np.std(signal):
        raise InputError(
            "it holds several different traces at one field, as when a gate is stepped too. "
            "Pick one with --select, as in --select V=0.3."
        )
    return points, mean
