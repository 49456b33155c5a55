"""A sweep in words: one that is planned, and one that has a file."""

from typing import Any

import numpy as np

from majofast.support.cores import thread_count
from majofast.support.lock import is_running
from majofast.sweep.config import SweepConfig
from majofast.sweep.devices import check_extremes
from majofast.sweep.grid import Grid
from majofast.sweep.progress import counted, describe_size, format_seconds, seconds_per_cost
from majofast.sweep.reader import SweepFile
from majofast.sweep.schedule import costs
from majofast.sweep.settings import SETTINGS, ZEEMAN, describe

_COST_SAMPLES = 100_000


def sweep_status(file: SweepFile) -> dict[str, Any]:
    """Return the state, the counts, the settings and the history of a sweep."""
    running = is_running(file.path)
    done = int(file.done.sum())
    return {
        "state": "complete" if done == file.rows else "running" if running else "stopped",
        "wires": file.rows,
        "done": done,
        "settings": file.config.to_dict(),
        "history": file.attrs["history"].splitlines(),
    }


def describe_status(file: SweepFile) -> str:
    """Return `sweep_status` as text."""
    status = sweep_status(file)
    percent = 1000 * status["done"] // file.rows / 10
    count = f"{status['done']:,} of {counted(file.rows, 'wire')} done ({percent:g}%)"
    advice = "; run its command again to resume" if status["state"] == "stopped" else ""
    lines = [f"{file.path.name}: {status['state']}, {count}{advice}", describe_size(file.grid)]
    lines += ["", "Settings", *_describe_settings(file.config)]
    lines += ["", "Runs", *(f"  {line}" for line in status["history"] or ["none"])]
    return "\n".join(lines)


def describe_plan(config: SweepConfig, threads: int | None) -> str:
    """Return the size, the time and the settings of a sweep, without touching any file."""
    check_extremes(config)
    grid = Grid(config)
    sample = np.random.default_rng(0).integers(grid.rows, size=_COST_SAMPLES)
    seconds = seconds_per_cost(grid) * costs(grid, sample).mean() * grid.rows
    threads = thread_count(threads)
    estimate = f"{format_seconds(seconds / threads)} on {counted(threads, 'thread')}"
    lines = [describe_size(grid), f"Estimated time: {estimate} ({seconds / 3600:.2g} core-hours)"]
    return "\n".join([*lines, "", "Settings", *_describe_settings(config)])


def _describe_settings(config: SweepConfig) -> list[str]:
    units = {name: quantity.units for name, quantity in (SETTINGS | {"zeeman": ZEEMAN}).items()}
    return [
        f"  {name:<22}{describe(value)} {units.get(name, '')}".rstrip()
        for name, value in config.to_shown().items()
    ]
