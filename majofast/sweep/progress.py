"""What a sweep says on standard error: its size and time up front, then its progress."""

import sys
import time

import numpy as np

from majofast.sweep.devices import row_settings
from majofast.sweep.grid import Grid
from majofast.sweep.layout import file_bytes, format_bytes
from majofast.sweep.schedule import WIRE_OVERHEAD
from majofast.sweep.simulate import compute

FIRST_LINE_SECONDS = 5.0
LINE_SECONDS = 60.0
PROBES = 5
PROBE_SITES = 1000
PROBE_FIELDS = 1024


def counted(count: int, noun: str) -> str:
    """Return "1 wire" or "3,000 wires"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_seconds(seconds: float) -> str:
    """Return a duration in the unit that suits it."""
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def describe_size(grid: Grid) -> str:
    """Return the number of wires and fields, and the size of the file."""
    axes = " × ".join(f"{n:,} {name}" for name, n in zip(grid.dimensions, grid.shape, strict=True))
    fields = counted(len(grid.config.zeeman), "field")
    return f"{counted(grid.rows, 'wire')} ({axes}) at {fields}, {format_bytes(file_bytes(grid))}"


def seconds_per_cost(grid: Grid) -> float:
    """Time a few short, plain wires from across the grid on one thread."""
    fields = np.array(grid.config.zeeman)
    zeeman = fields[:: -(-len(fields) // PROBE_FIELDS)]
    numbers = ((np.arange(PROBES) + 0.5) * grid.rows / PROBES).astype(np.int64)
    sites = np.minimum(grid.sites(numbers), PROBE_SITES)
    seconds = 0.0
    for row, count in zip(row_settings(grid.config, grid.values, numbers), sites, strict=True):
        probe = [{**row, "length": count * row["spacing"] / 1000, "kind": "plain"}]
        compute(grid, probe, None, zeeman[:1], threads=1)  # the first call compiles
        began = time.thread_time()
        compute(grid, probe, None, zeeman, threads=1)
        seconds += time.thread_time() - began
    return seconds / (sites + WIRE_OVERHEAD).sum() * len(fields) / len(zeeman)


class Progress:
    """A bar on a terminal, and plain lines at growing intervals in a log."""

    def __init__(self, total: int, unfinished: int, cost: float, shown: bool) -> None:
        self.computed = 0
        self._total, self._before = total, total - unfinished
        self._cost, self._cost_done = cost, 0.0
        self._began = time.monotonic()
        self._next_line = FIRST_LINE_SECONDS if shown else np.inf
        self._bar = None
        if shown and sys.stderr.isatty():
            from tqdm import tqdm

            # The bar counts cost, not wires, which makes its time left right.
            layout = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"
            self._bar = tqdm(total=cost, bar_format=layout, smoothing=0.05, leave=False)

    def advance(self, wires: int, cost: float) -> None:
        """Count finished wires."""
        self.computed += wires
        self._cost_done += cost
        elapsed = time.monotonic() - self._began
        if self._bar is not None:
            self._bar.set_description_str(self._count(), refresh=False)
            self._bar.update(cost)
        elif elapsed >= self._next_line and self._cost_done:
            self._next_line = elapsed + min(elapsed, LINE_SECONDS)
            left = format_seconds(elapsed * (self._cost / self._cost_done - 1))
            say(f"{self._count()} after {format_seconds(elapsed)}, about {left} left")

    def close(self) -> None:
        """Take the bar away."""
        if self._bar is not None:
            self._bar.close()

    def _count(self) -> str:
        return f"{self._before + self.computed:,} of {counted(self._total, 'wire')}"


def say(line: str) -> None:
    """Print a line of progress at once."""
    print(line, file=sys.stderr, flush=True)
