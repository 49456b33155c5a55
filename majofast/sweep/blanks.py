"""Filling unfinished rows with NaN while the sweep runs, so that no rank waits for a large file."""

import math
import os
import threading
from collections.abc import Iterator

import numpy as np

from majofast.errors import MajofastError
from majofast.sweep.grid import stretches
from majofast.sweep.layout import draft_path, results, row_bytes, write_at
from majofast.sweep.reader import SweepFile

FILL_BYTES = 1 << 25
# A stopping sweep goes on filling for this long.
GRACE_SECONDS = 3.0


class Blanker:
    """A thread that goes through the rows in order, ahead of those that are dealt out.

    A new file keeps the name of a draft until then, because any other reader than majofast's
    would take the zeros of its unfinished rows for results. Format 1 left such zeros too.
    """

    def __init__(self, file: SweepFile) -> None:
        self._file, self._is_draft = file, file.location == draft_path(file.path)
        is_needed = self._is_draft or file.attrs["format_version"] == 1
        self._reached = 0 if is_needed else math.inf
        self.error: MajofastError | None = None
        self._advanced = threading.Condition()
        self._blanks: dict[str, np.ndarray] = {}
        self._giving_up = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wait_for(self, rows: int) -> None:
        """Return once the first so many rows may be written, or there is an `error`."""
        with self._advanced:
            self._advanced.wait_for(lambda: self._reached >= rows)

    def close(self) -> None:
        """End the thread. A draft that is left is resumed like any sweep."""
        self._thread.join(GRACE_SECONDS)
        self._giving_up = True
        self._thread.join()

    def _run(self) -> None:
        if self._reached:
            return
        try:
            with self._file.location.open("r+b") as stream:
                for rows in self._pieces():
                    if self._giving_up:
                        return
                    self._fill(stream.fileno(), rows)
                    self._advance(int(rows[-1]) + 1)
            if self._is_draft:
                self._file.location = self._file.location.replace(self._file.path.resolve())
        except Exception as error:
            self.error = MajofastError(f"writing the output failed: {error}")
        finally:
            self._blanks.clear()
            self._advance(math.inf)

    def _pieces(self) -> Iterator[np.ndarray]:
        """Yield the unfinished rows, some megabytes at a time."""
        step = max(1, FILL_BYTES // row_bytes(self._file.grid))
        for rows in self._file.grid.unfinished(self._file.done_now):
            yield from (rows[start : start + step] for start in range(0, len(rows), step))

    def _fill(self, descriptor: int, rows: np.ndarray) -> None:
        for name, result in results(self._file.grid).items():
            if len(self._blanks.get(name, ())) < len(rows):
                self._blanks[name] = np.full((len(rows), *result.shape), np.nan, result.dtype)
            for part in stretches(rows):
                offset = self._file.offsets[name] + int(rows[part.start]) * result.bytes
                write_at(descriptor, offset, self._blanks[name][part])
        # Or this node's cache might later overwrite what another node has written there.
        os.fsync(descriptor)

    def _advance(self, reached: float) -> None:
        with self._advanced:
            self._reached = reached
            self._advanced.notify_all()
