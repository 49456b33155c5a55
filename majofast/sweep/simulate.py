"""The results for a run of consecutive rows."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from majofast.errors import MajofastError
from majofast.recipes.interface import Row
from majofast.support.progress import hidden_progress
from majofast.sweep.grid import Grid
from majofast.sweep.layout import results

# Wires go to the kernels together, up to this many sites times points times their cost: a tenth of
# a second, which spreads the cost of a call and still lets a sweep stop promptly.
BATCH_WORK = 5_000_000
# A task whose wires prove slower than those before them hands back its rest after this long.
LONGEST_TASK_SECONDS = 3.0


@dataclass(frozen=True)
class Task:
    """Rows `start` up to `stop`, with their predicted cost and any potentials from the user."""

    start: int
    stop: int
    cost: float
    potentials: np.ndarray | None = None


@dataclass(frozen=True)
class Finished:
    """The first `count` rows of a task. It has `left` more, perhaps because of an `error`."""

    start: int
    count: int
    cost: float
    seconds: float
    results: dict[str, np.ndarray]
    left: int = 0
    error: Exception | None = None


def simulate(grid: Grid, task: Task, threads: int, stopping: threading.Event) -> Finished:
    """Compute a task's rows, until they are done, the time is up or `stopping` is set."""
    began, numbers = time.perf_counter(), np.arange(task.start, task.stop)
    rows, is_done = grid.row_settings(numbers), np.zeros(len(numbers), bool)
    found = {
        name: np.empty((len(rows), *result.shape), result.dtype)
        for name, result in results(grid).items()
    }

    def solve(batches: Iterator[list[int]]) -> Exception | None:
        try:
            for batch in batches:
                is_late = time.perf_counter() - began > LONGEST_TASK_SECONDS
                if stopping.is_set() or (is_late and is_done[0]):
                    break
                places = np.array(batch)
                own = None if task.potentials is None else task.potentials[places]
                for name, values in compute(grid, [rows[k] for k in batch], own, threads).items():
                    # Reshaping refuses a wrong shape, which assignment alone might broadcast.
                    found[name][places] = values.reshape(len(batch), *found[name].shape[1:])
                is_done[places] = True
        except Exception as error:
            return error
        return None

    # After a failure the rows go one by one, which saves those before it and finds the one to name.
    error = solve(_batches(grid, rows)) and solve([k] for k in np.flatnonzero(~is_done).tolist())
    count = len(rows) if is_done.all() else int(is_done.argmin())
    return Finished(
        task.start,
        count,
        float(grid.sizes(numbers[:count]).sum()) if count < len(rows) else task.cost,
        time.perf_counter() - began,
        {name: values[:count] for name, values in found.items()},
        len(rows) - count,
        error and failure(grid, rows[count], error),
    )


def compute(
    grid: Grid, rows: list[Row], own: np.ndarray | None, threads: int
) -> dict[str, np.ndarray]:
    """Return the results for rows of one of the recipe's groups."""
    batch = grid.batch(rows, own, threads=threads)
    with hidden_progress():
        found = {k: values for name in grid.outputs for k, values in batch.result(name).items()}
    return found | {name: batch.each(measure) for name, measure in grid.recipe.measured.items()}


def failure(grid: Grid, row: Row, error: Exception) -> MajofastError:
    """Return an error that names the row, and that can be sent to another rank."""
    where = ", ".join(f"{name} {row[name]}" for name in grid.varied)
    kind = type(error) if isinstance(error, MajofastError) else MajofastError
    named = kind(f"the wire with {where} failed: ", grid.recipe.explained(error))
    named.__cause__ = error
    return named


def _batches(grid: Grid, rows: list[Row]) -> Iterator[list[int]]:
    for group in grid.recipe.groups(rows, grid.differing):
        size = 1
        if len(group) > 1:
            slowest = max(grid.effort(rows[number]) for number in (group[0], group[-1]))
            size = max(1, int(BATCH_WORK / grid.work / slowest))
        yield from (group[start : start + size] for start in range(0, len(group), size))
