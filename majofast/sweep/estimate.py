"""The time that a sweep will take, from a few short trials and the costs that the engines state."""

import math
import time
from contextlib import suppress

import numpy as np

from majofast.errors import MajofastError
from majofast.recipes.interface import Row
from majofast.support.progress import hidden_progress
from majofast.sweep.grid import Grid

TRIALS = 5
TRIAL_SITES = (50, 1000)
# Sites times points times their cost, in one trial of one output.
TRIAL_WORK = 1_000_000
# A slow wire's trial still keeps so many points: fewer leave lanes empty, and predict poorly.
TRIAL_POINTS = 16
# A trial of few points takes up to so many rows, where those share a batch.
TRIAL_ROWS = 256
SAMPLES, SAMPLES_OF_GROUP = 64, 4
# All ranks wait for the estimate, so each of its parts stops early after this long.
PATIENCE_SECONDS = 1.0


def seconds_per_size(grid: Grid) -> float:
    """Return one thread's time for a unit of `Grid.sizes`, or NaN if a wire on the way failed."""
    with suppress(MajofastError), hidden_progress():
        return sum(_seconds_per_effort(grid, name) for name in grid.outputs) * _mean_effort(grid)
    return math.nan  # the sweep will meet that wire itself, after saving those before it


def spread_rows(grid: Grid, count: int) -> np.ndarray:
    """Return so many row numbers that lie evenly along every axis, or all rows, in any order."""
    random = np.random.default_rng(0)
    if grid.rows <= count:
        return random.permutation(grid.rows)
    places = [(random.permutation(count) + 0.5) * size / count for size in grid.shape]
    return np.asarray(np.ravel_multi_index(tuple(np.array(places, np.int64)), grid.shape))


def _mean_effort(grid: Grid) -> float:
    """Return the engines' cost for a unit of size."""
    numbers, began = spread_rows(grid, SAMPLES), time.monotonic()
    rows, total, size = grid.row_settings(numbers), 0.0, 0.0
    for group in grid.recipe.groups(rows, grid.differing):
        total += len(group) * np.mean([grid.effort(rows[k]) for k in group[:SAMPLES_OF_GROUP]])
        size += grid.sizes(numbers[group]).sum()
        if time.monotonic() - began > PATIENCE_SECONDS:
            break
    return total / size


def _seconds_per_effort(grid: Grid, name: str) -> float:
    """Time an output for a few short, plain wires from across the grid."""
    output, recipe = grid.outputs[name], grid.recipe
    # Only the first axis is thinned: time need not be proportional to the others.
    first, (count, *others) = output.dimensions[0], grid.points(name)
    work, seconds, efforts = output.cost * math.prod(others), 0.0, 0.0
    began = time.monotonic()
    most_rows = min(TRIAL_ROWS, 1 + grid.rows // 40)
    for turn, number in enumerate(spread_rows(grid, TRIALS)):
        rows = grid.row_settings(np.arange(number, min(number + most_rows, grid.rows)))
        per_site = grid.effort(recipe.shortened(rows[0], 100)) / 100
        sites = int(np.clip(TRIAL_WORK / (work * per_site), *TRIAL_SITES))
        each = grid.effort(recipe.shortened(rows[0], sites))
        affordable = TRIAL_WORK / (work * each)
        points = int(np.clip(affordable, min(count, max(1, TRIAL_POINTS // work)), count))
        thinned = grid.output_axes[first][((np.arange(points) + 0.5) * count / points).astype(int)]
        batch = [0]
        if affordable >= 2 * count:
            batch = recipe.groups(rows, grid.differing)[0][: int(affordable / count)]
        trial = [recipe.shortened(rows[k], sites) for k in batch]
        if turn == 0:
            timed(grid, name, trial[:1], {})  # the first call compiles and imports
        axes = grid.output_axes | {first: thinned}
        taken = timed(grid, name, trial, axes)
        if grid.config.model is not None:
            # A Kwant model is evaluated at each field only once for all its realizations.
            again = timed(grid, name, trial, axes)
            taken = again + max(taken - again, 0) / grid.config.realizations
        seconds += taken
        efforts += each * len(trial) * points / count
        is_brief = seconds / efforts * each * grid.rows < 1  # and so not worth more trials
        if time.monotonic() - began > PATIENCE_SECONDS or is_brief:
            break
    return seconds / efforts


def timed(grid: Grid, output: str, rows: list[Row], axes: dict[str, np.ndarray]) -> float:
    """Return the seconds that an output takes, at one point of each axis that is not given."""
    began = time.thread_time()
    grid.batch(rows, axes=grid.first_points(output) | axes).result(output)
    return time.thread_time() - began
