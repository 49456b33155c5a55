"""All that the library says while it works, through the "majofast" logger.

``logging.getLogger("majofast").setLevel("WARNING")`` silences it, bars included.
"""

import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from majofast.support.words import format_seconds

QUIET_SECONDS = 2.0
FIRST_LINE_SECONDS = 5.0
LINE_SECONDS = 60.0
Item = TypeVar("Item")

log = logging.getLogger("majofast")
_covered = ContextVar("covered", default=False)


def _left_to_us() -> bool:
    """Whether the host program has set up no logging that would receive our records."""
    return len(log.handlers) == 1 and not (log.propagate and logging.root.handlers)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if _left_to_us() and sys.stderr is not None:
            wipe_bar = "\r\x1b[K" if sys.stderr.isatty() and _covered.get() else ""
            print(wipe_bar + self.format(record), file=sys.stderr, flush=True)


log.addHandler(_StandardError())
log.setLevel(log.level or logging.INFO)


class Progress:
    """A bar on a terminal, or lines at growing intervals in a log. Quick work shows nothing.

    Use it in a `with` block. One that is opened inside another stays hidden, so a solver can have
    its own. Any thread may advance it.

    Parameters
    ----------
    total
        The work to do, in any unit that is proportional to time.
    """

    def __init__(self, label: str, total: float = 1.0, *, shown: bool = True) -> None:
        self.label, self.total, self.done = label, total, 0.0
        self._shown = shown and total > 0 and not _covered.get() and log.isEnabledFor(logging.INFO)
        self._began, self._inherited = time.monotonic(), 0.0
        self._next_line = FIRST_LINE_SECONDS
        self._bar: Any = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        self._was_covered = _covered.get()
        _covered.set(True)
        return self

    def __exit__(self, *_: object) -> None:
        _covered.set(self._was_covered)
        if self._bar is not None:
            self._bar.close()

    def resume(self, done: float) -> None:
        """Start from the work of an earlier run, which says nothing about this one's speed."""
        self.done = self._inherited = done

    def advance(self, work: float = 1, note: str = "") -> None:
        """Count more finished work. `note` is shown beside it."""
        with self._lock:
            self.reach(self.done + work, note)

    def reach(self, done: float, note: str = "") -> None:
        """State how much of the work is finished in all."""
        with self._lock:
            self.done = min(done, self.total)
            elapsed = time.monotonic() - self._began
            if not self._shown or elapsed < QUIET_SECONDS or self.done <= self._inherited:
                return
            left = format_seconds(
                elapsed * (self.total - self.done) / (self.done - self._inherited)
            )
            state = f"{note} after {format_seconds(elapsed)}, about {left} left".lstrip()
            if _left_to_us() and sys.stderr is not None and sys.stderr.isatty():
                self._draw(state)
            elif elapsed >= self._next_line:
                self._next_line = elapsed + min(elapsed, LINE_SECONDS)
                share = f"{self.done / self.total:.0%}{',' if note else ''}"
                log.info("%s: %s %s", self.label, share, state)

    def _draw(self, state: str) -> None:
        if self._bar is None:
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {unit}"
            start = {"desc": self.label, "initial": self.done, "unit": state}
            self._bar = tqdm(**start, total=self.total, bar_format=layout, leave=False)
        self._bar.unit = state
        self._bar.update(self.done - self._bar.n)


def tracked(items: Sequence[Item], label: str, *, shown: bool = True) -> Iterator[Item]:
    """Yield `items`, each an equal share of the work."""
    with Progress(label, len(items), shown=shown) as progress:
        for item in items:
            yield item
            progress.advance()


def hidden_progress() -> Progress:
    """Hide every `Progress` that this thread opens inside, as in a part of a larger job."""
    return Progress("", shown=False)
