"""The results for a run of consecutive rows."""

import itertools
import threading
import time
from dataclasses import dataclass

import numpy as np

from majofast.errors import MajofastError
from majofast.sweep.devices import Row, add_feature, bulk_device, row_settings
from majofast.sweep.grid import Grid
from majofast.sweep.layout import result_types
from majofast.wire import spectrum, splitting, visibility

# Equal wires go to the kernels together, up to this many sites times fields: a tenth of a second,
# which spreads the cost of a call and still lets a sweep stop promptly.
BATCH_POINTS = 4_000_000


@dataclass(frozen=True)
class Task:
    """Rows `start` up to `stop`, with their predicted cost and any potentials from the user."""

    start: int
    stop: int
    cost: float
    potentials: np.ndarray | None = None


@dataclass(frozen=True)
class Finished:
    """The first `count` rows of a task: all of them, unless the sweep is stopping."""

    start: int
    count: int
    cost: float
    seconds: float
    results: dict[str, np.ndarray]


def simulate(grid: Grid, task: Task, threads: int, stopping: threading.Event) -> Finished:
    """Compute a task's rows in order, until they are done or `stopping` is set."""
    began = time.perf_counter()
    zeeman = np.array(grid.config.zeeman)
    numbers = np.arange(task.start, task.stop)
    rows = row_settings(grid.config, grid.values, numbers)
    sites = grid.sites(numbers)
    results = {
        name: np.empty((len(rows), len(zeeman)), dtype)
        for name, dtype in result_types(grid.config).items()
    }
    count = 0
    while count < len(rows) and not stopping.is_set():
        limit = max(1, BATCH_POINTS // (int(sites[count]) * len(zeeman)))
        batch = _equal_wires(rows[count : count + limit])
        span = slice(count, count + len(batch))
        own = None if task.potentials is None else task.potentials[span]
        try:
            for name, values in compute(grid, batch, own, zeeman, threads).items():
                results[name][span] = values
        except MajofastError as error:
            where = ", ".join(f"{name} {batch[0][name]}" for name in _labels(grid))
            raise type(error)(f"the wire with {where} failed: {error}") from error
        count = span.stop
    results = {name: values[:count] for name, values in results.items()}
    cost = task.cost * count / len(rows)
    return Finished(task.start, count, cost, time.perf_counter() - began, results)


def compute(
    grid: Grid, batch: list[Row], own: np.ndarray | None, zeeman: np.ndarray, threads: int
) -> dict[str, np.ndarray]:
    """Return the results for rows that differ in their disorder alone."""
    config = grid.config
    bulks = [
        bulk_device(config, row, None if own is None else own[i]) for i, row in enumerate(batch)
    ]
    devices = [add_feature(bulk, row) for bulk, row in zip(bulks, batch, strict=True)]
    wire, leads, _ = devices[0]
    potentials = np.array([device.potential for device in devices])
    results = {
        "splitting": splitting(wire, zeeman, potentials, threads=threads),
        "visibility": visibility(wire, zeeman, potentials, leads=leads, threads=threads),
    }
    if "next_level" in config.outputs:
        results["next_level"] = spectrum(wire, zeeman, potentials, levels=2, threads=threads)[
            ..., 1
        ]
    if "bulk_visibility" in config.outputs:
        results["bulk_visibility"] = results["visibility"]
        if batch[0]["kind"] != "plain":
            potentials = np.array([bulk.potential for bulk in bulks])
            results["bulk_visibility"] = visibility(
                bulks[0].wire, zeeman, potentials, leads=leads, threads=threads
            )
    return results


def _equal_wires(rows: list[Row]) -> list[Row]:
    """Return the leading rows that share one wire and its leads."""
    groups = itertools.groupby(rows, key=lambda row: {**row, "sigma": 0, "realization": 0})
    return list(next(groups)[1])


def _labels(grid: Grid) -> list[str]:
    return [name for name in (*grid.dimensions, *grid.stored) if name != "simulated_length"]
