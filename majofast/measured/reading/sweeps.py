"""The order in which points were taken: the sweeps of the fast axis, and their lag."""

import numpy as np

from majofast.measured.measuring.estimate import summit

_MAX_LAG = 8  # steps between a sweep up and a sweep down


def set_points(values: np.ndarray) -> np.ndarray:
    """The values, with those that scatter tightly about one set point made equal."""
    finite = np.isfinite(values)
    distinct, group = np.unique(values[finite], return_inverse=True)
    if len(distinct) < 4 or np.mean(np.diff(group) == 0) > 0.9:
        return values
    gaps = np.diff(distinct)
    ranked = np.sort(gaps)[::-1][: max(2, len(group) // 5)]
    split = ranked[np.argmax(ranked[:-1] / ranked[1:])]
    cluster = np.r_[0, np.cumsum(gaps >= split)]
    centres = np.bincount(cluster[group], values[finite]) / np.bincount(cluster[group])
    if np.abs(distinct - centres[cluster]).max() > 0.2 * split:
        return values
    snapped = values.astype(float)
    snapped[finite] = centres[cluster[group]]
    return snapped


def travel(values: np.ndarray) -> float:
    """How many times the values cross their own range."""
    return float(np.abs(np.diff(values)).sum() / (np.ptp(values) or 1.0))


def sweep_starts(fast: np.ndarray, slow: np.ndarray) -> np.ndarray:
    """The first index of each sweep of the fast axis. Either axis may be a noisy reading."""
    span = np.ptp(fast) or 1.0
    share = (fast - fast.min()) / span
    # Each stay on one side of the range holds one turning point, whatever the noise.
    side = (share > 0.6).astype(int) - (share < 0.4)
    decided = np.flatnonzero(side)
    stays = decided[np.r_[True, np.diff(side[decided]) != 0]]
    ends = [*stays[1:], len(fast)]
    turns = np.array([a + np.argmax(side[a] * fast[a:b]) for a, b in zip(stays, ends, strict=True)])
    turns = turns[(turns > 0) & (turns < len(fast) - 1)]

    # The new sweep starts just before or just after the turn: at a flyback, or where the slow
    # axis moves and the fast one rests.
    fast_step, slow_step = np.abs(np.diff(fast)), np.abs(np.diff(slow))
    usual_fast = np.median(fast_step) if len(turns) else 1.0
    usual_slow = np.ptp(slow) / max(1, len(turns))
    evidence = slow_step / (usual_slow or 1.0) + np.abs(fast_step / (usual_fast or 1.0) - 1)
    starts = turns + (evidence[turns] >= evidence[turns - 1])
    changes = np.flatnonzero(slow_step) + 1
    if _median_length(changes, len(fast)) >= 0.5 * _median_length(np.unique(starts), len(fast)):
        starts = np.r_[starts, changes]
    return np.unique(np.r_[0, starts])


def _median_length(starts: np.ndarray, count: int) -> float:
    return float(np.median(np.diff(np.r_[0, starts, count])))


def find_lag(lines: np.ndarray, directions: np.ndarray) -> float:
    """By how many steps each line trails its axis, from neighbours that run opposite ways."""
    whole = np.flatnonzero(np.isfinite(lines).mean(axis=1) > 0.9)
    turned = directions[whole[:-1]] * directions[whole[1:]] < 0
    first, second = whole[:-1][turned], whole[1:][turned]
    reach = min(_MAX_LAG, lines.shape[1] // 5)
    if len(first) < 2 or reach < 2:
        return 0.0
    up = lines[np.where(directions[first] > 0, first, second)]
    down = lines[np.where(directions[first] > 0, second, first)]
    # Centred slopes, so that a change of background between neighbours does not count.
    up, down = up[:, 2:] - up[:, :-2], down[:, 2:] - down[:, :-2]
    inner = np.arange(reach, up.shape[1] - reach)
    shifts = np.arange(-reach, reach + 1)
    mismatch = np.array(
        [
            np.nanmean((up[:, inner + shift // 2] - down[:, inner + shift // 2 - shift]) ** 2)
            for shift in shifts
        ]
    )
    best = int(np.argmin(mismatch))
    # Levels that move with the field match equally well when shifted either way; a lag does not.
    if best in (0, 2 * reach) or mismatch[best] > 0.9 * mismatch[::-1][best]:
        return 0.0
    fraction = summit(-mismatch, best) - best
    return float(shifts[best] + (fraction if abs(fraction) > 0.25 else 0.0)) / 2
