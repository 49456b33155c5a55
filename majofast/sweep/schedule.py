"""Cutting the unfinished rows into tasks that keep every thread of every rank busy to the end."""

from collections.abc import Callable, Iterator

import numpy as np

from majofast.sweep.grid import Grid, stretches
from majofast.sweep.layout import row_bytes
from majofast.sweep.simulate import Finished, Task

# A kill loses the task at hand, and each task costs a message and a write.
TASK_SECONDS = 1.0
SHORTEST_TASK_SECONDS = 0.1
TASK_BYTES = 1 << 22
TASK_ROWS = 2048


class Schedule:
    """Hands out the unfinished rows in order, sized by the speed of whoever asks.

    Attributes
    ----------
    wires, cost
        The number and the predicted cost of the rows that were unfinished at the start.
    """

    def __init__(self, grid: Grid, done: Callable[[slice], np.ndarray], threads: int) -> None:
        self._grid, self._done, self._threads = grid, done, threads
        self.wires = self.cost = 0
        for rows in grid.unfinished(done):
            self.wires += len(rows)
            self.cost += int(grid.sizes(rows).sum())
        self._cost_left = self.cost
        size = row_bytes(grid)
        if grid.config.potentials is not None:
            size += 8 * grid.config.potentials.shape[1]
        self._most_rows = min(TASK_ROWS, max(1, TASK_BYTES // size))
        self._runs = self._unfinished_runs()
        self._ahead: list[tuple[int, np.ndarray]] = []  # runs that come first, from last to next

    def take_back(self, finished: Finished) -> None:
        """Put the rows that a task has left first in line."""
        start = finished.start + finished.count
        totals = np.cumsum([0, *self._grid.sizes(np.arange(start, start + finished.left))])
        self._ahead.append((start, totals))
        self._cost_left += totals[-1]

    def next_task(self, last: Finished | None = None) -> Task | None:
        """Return the next task for a thread that has finished `last`, or None if none is left."""
        run = self._ahead.pop() if self._ahead else next(self._runs, None)
        if run is None:
            return None
        start, totals = run
        affordable = int(totals.searchsorted(totals[0] + self._budget(last), side="right")) - 1
        count = min(max(affordable, 1), self._most_rows)
        cost = int(totals[count] - totals[0])
        if count < len(totals) - 1:
            self._ahead.append((start + count, totals[count:]))
        self._cost_left -= cost
        potentials = self._grid.own_potentials(np.arange(start, start + count))
        return Task(start, start + count, cost, potentials)

    def _budget(self, last: Finished | None) -> float:
        if last is None or not last.cost:
            return 0.0
        speed = last.cost / last.seconds
        # Tasks shrink towards the end, so that all threads finish together.
        share = self._cost_left / (3 * self._threads)
        # They grow in steps, because a short task says little about a busy machine's speed.
        wanted = min(share, TASK_SECONDS * speed, 8 * last.cost)
        return max(wanted, SHORTEST_TASK_SECONDS * speed)

    def _unfinished_runs(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the first row of each unfinished stretch, and the running total of its costs."""
        for rows in self._grid.unfinished(self._done):
            totals = np.concatenate([[0.0], np.cumsum(self._grid.sizes(rows))])
            for part in stretches(rows):
                yield int(rows[part.start]), totals[part.start : part.stop + 1]
