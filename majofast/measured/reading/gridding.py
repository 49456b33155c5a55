"""Points of a dI/dV measurement, in the order they were taken, to a map.

Here "field" is whatever is stepped from trace to trace, and "bias" the axis along a trace.
"""

from typing import NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import MIN_BIAS_POINTS
from majofast.measured.passes import one_direction
from majofast.measured.reading import sweeps
from majofast.measured.reading.columns import check_size

_MIN_SWEEP = 5


class GriddedSignals(NamedTuple):
    """`values` are over (signal, field, bias), both ascending, with NaN where none was taken."""

    field: np.ndarray
    bias: np.ndarray
    values: np.ndarray
    notes: list[str]


def grid_points(
    field: np.ndarray,
    bias: np.ndarray,
    signals: np.ndarray,
    names: tuple[str, str],
    field_sweep: int | None,
) -> GriddedSignals:
    """The map of `signals`, over (signal, point). The first one decides on lag and repeats.

    `names` are those of the two axes, for messages.
    """
    placed = np.isfinite(field) & np.isfinite(bias)
    lost = np.sum(~placed & np.isfinite(signals[0]))
    notes = [f"Left out {lost} point(s) with no {names[0]} or {names[1]}."] if lost else []
    # Arrays that were made in advance end in zeros if the run was stopped.
    placed &= np.cumsum(((field != 0) | (bias != 0) | (signals[0] != 0))[::-1])[::-1] > 0
    field, bias, signals = field[placed], bias[placed], signals[:, placed]
    signals = np.where(np.isfinite(signals), signals, np.nan)
    if np.isfinite(signals[0]).sum() < MIN_BIAS_POINTS:
        raise InputError(f"a map needs {MIN_BIAS_POINTS} or more points that hold numbers.")
    bias_is_fast = sweeps.travel(bias) >= sweeps.travel(field)
    fast, slow = (bias, field) if bias_is_fast else (field, bias)
    starts = sweeps.sweep_starts(fast, slow)
    if len(fast) < _MIN_SWEEP * len(starts):  # in no order
        slow, fast, bias_is_fast = sweeps.set_points(field), sweeps.set_points(bias), True
        order = np.lexsort((fast, slow))
        fast, slow, signals = fast[order], slow[order], signals[:, order]
        starts = np.unique(slow, return_index=True)[1]
        if len(fast) < MIN_BIAS_POINTS * len(starts):
            raise InputError(
                f"a map needs {MIN_BIAS_POINTS} or more points in each trace, but {len(fast)} "
                f"points lie at {len(starts)} values of the {names[0]}. Name the set points with "
                "`bias`, and `field` or `axis`; or, for a curve, name its level with `energy`."
            )
    parts = [slice(a, b) for a, b in zip(starts, [*starts[1:], len(fast)], strict=True)]
    axis, lines = _on_one_axis(fast, signals, parts)
    lines[:, _never_written(lines[0])] = np.nan
    if lag := sweeps.find_lag(lines[0], ways := np.sign([fast[p][-1] - fast[p][0] for p in parts])):
        index = np.arange(len(axis))
        for signal, line in np.ndindex(lines.shape[:2]):
            lines[signal, line] = np.interp(index + lag * ways[line], index, lines[signal, line])
        notes.append(
            f"The {names[int(bias_is_fast)]} was swept up and down in turn. "
            f"A lag of {lag:.2g} step(s) is removed."
        )

    places = np.array([np.median(slow[part]) for part in parts])
    scatter = max(np.median([np.std(slow[part]) for part in parts]), 1e-9 * np.ptp(slow))
    if bias_is_fast:
        keep, chosen = one_direction(places, field_sweep, scatter, names[0])
        places, lines, notes = places[keep], lines[:, keep], notes + chosen
    places, lines, averaged = _average_repeats(places, lines, scatter)
    if averaged:
        notes.append("Repeated sweeps are averaged.")

    # An interrupted run leaves a last sweep that may have missed the level altogether.
    counts = np.isfinite(lines).sum(axis=2).max(axis=0)
    whole = counts > 0.9 * np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    whole &= counts >= counts.max() / 4
    if not whole.all():
        notes.append(f"Left out {np.sum(~whole)} empty or unfinished sweep(s).")
    reached = np.isfinite(lines[:, whole]).any(axis=(0, 1))
    places, axis, lines = places[whole], axis[reached], lines[:, whole][:, :, reached]
    grid = GriddedSignals(places, axis, lines, notes)
    if not bias_is_fast:
        grid = GriddedSignals(axis, places, lines.swapaxes(1, 2), notes)
    if missing := int(np.isnan(grid.values).sum()):
        notes.append(
            f"{missing} point(s) of the map hold no value. Nothing is measured on a trace with "
            "more than three of them in a row."
        )
    if len(grid.bias) < MIN_BIAS_POINTS:
        raise InputError(
            f"a map needs {MIN_BIAS_POINTS} or more values of the {names[1]}, not {len(grid.bias)}."
        )
    return grid


def _on_one_axis(
    fast: np.ndarray, signals: np.ndarray, parts: list[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """The axis that the sweeps share, and the signals on it over (signal, sweep, axis)."""
    sizes = np.array([part.stop - part.start for part in parts])
    axis = np.unique(fast)
    axis = axis[np.r_[True, np.diff(axis) > 1e-6 * np.ptp(axis)]]
    is_shared = len(axis) <= 2 * sizes.max()
    if not is_shared:  # read back, or different from sweep to sweep
        full = [np.sort(fast[part]) for part in parts if part.stop - part.start > sizes.max() / 2]
        usual = np.bincount([len(points) for points in full]).argmax()
        axis = np.unique(np.median([points for points in full if len(points) == usual], axis=0))
    check_size(len(parts) * len(axis) / 4)
    near = 0.3 * np.gradient(axis) if len(axis) > 1 else np.zeros(1)

    lines = np.full((len(signals), len(parts), len(axis)), np.nan)
    for index, part in enumerate(parts):
        points, group = np.unique(fast[part], return_inverse=True)
        if len(points) == len(axis) and (np.abs(points - axis) <= near).all():
            points = axis
        inside = (axis >= points[0] - near) & (axis <= points[-1] + near)
        if is_shared and 0.9 * inside.sum() < len(points) < inside.sum():
            # It has lost a few rows, which are missing values like any other.
            inside &= np.abs(axis - points[nearest(points, axis)]) <= near
        # A missing value stays missing: it spreads only to the points next to it.
        for line, signal in zip(lines[:, index], signals[:, part], strict=True):
            mean = np.bincount(group, signal) / np.bincount(group)
            if len(group) >= 2 * len(points):
                _check_alike(signal - mean[group], signal)
            line[inside] = np.interp(axis[inside], points, mean)
    return axis, lines


def nearest(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The place of each value's nearest among the ascending `points`."""
    return np.rint(np.interp(values, points, np.arange(len(points)))).astype(int)


def _never_written(lines: np.ndarray) -> np.ndarray:
    """The zeros of a stopped run: they fill the last lines, and no measured value is exactly 0."""
    zero = lines == 0
    at_ends = zero.cumprod(axis=1) | zero[:, ::-1].cumprod(axis=1)[:, ::-1]
    counts = zero.sum(axis=1)
    begun = np.sum((counts > 0) & (counts < zero.shape[1]))
    is_stopped = max(counts[[0, -1]]) > 3 and begun <= 1 and np.array_equal(zero, at_ends)
    return zero & (is_stopped and not zero.all())


def _average_repeats(
    places: np.ndarray, lines: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    order = np.argsort(places, kind="stable")
    places, lines = places[order], lines[:, order]
    is_new = np.r_[True, np.diff(places) > tolerance]
    starts, group = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    counts = np.add.reduceat(np.isfinite(lines), starts, axis=1, dtype=int)
    mean = np.add.reduceat(np.nan_to_num(lines), starts, axis=1) / np.where(counts, counts, np.nan)
    repeated = (counts[0] > 1)[group] & np.isfinite(lines[0])
    averaged = repeated.sum() >= MIN_BIAS_POINTS
    if averaged:
        _check_alike((lines[0] - mean[0][group])[repeated], lines[0][repeated])
    return places[starts], mean, bool(averaged)


def _check_alike(differences: np.ndarray, values: np.ndarray) -> None:
    if np.std(differences) > 0.5 * np.std(values):
        raise InputError(
            "it holds several different traces at one setting, as when something else is stepped "
            "too. Name that column with `gate`, pick one of its values with `select`, or pick "
            "one `field_sweep`."
        )
