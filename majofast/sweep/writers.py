"""Storing finished rows so that a kill at any moment loses only the last seconds."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from majofast.sweep.layout import write_at

COMMIT_SECONDS = 2.0
HELD_BYTES = 1 << 24


class Writer:
    """Writes rows straight to the places that HDF5 allocated for them.

    A row's flag is set only after its values have reached the disk, so even after a power cut
    every flagged row is whole. Rows wait in memory for their commit while they are few, so that a
    kill seldom finds values in the file that have no flag.
    """

    def __init__(self, path: Path, offsets: dict[str, int]) -> None:
        self._descriptor = os.open(path, os.O_RDWR)
        self._offsets = offsets
        self._held: list[tuple[int, dict[str, np.ndarray]]] = []
        self._held_bytes = 0
        self._unflagged: list[tuple[int, int]] = []
        self._committed_at = time.monotonic()

    def write(self, start: int, results: dict[str, np.ndarray]) -> None:
        """Store consecutive rows. They count as finished from the next commit on."""
        self._held.append((start, results))
        self._held_bytes += sum(values.nbytes for values in results.values())
        if self._held_bytes >= HELD_BYTES:
            self._write_held()

    def commit_if_due(self) -> None:
        """Commit if the last commit is a few seconds old."""
        if time.monotonic() - self._committed_at >= COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        """Flag the rows written so far."""
        self._write_held()
        # Taken first: after a failed sync, a second one may succeed without the data.
        spans, self._unflagged = self._unflagged, []
        if spans:
            os.fsync(self._descriptor)
        for start, count in spans:
            self._store("done", start, np.ones(count, np.int8))
        self._committed_at = time.monotonic()

    def close(self) -> None:
        """Release the file, without a commit."""
        try:
            os.fsync(self._descriptor)
        finally:
            os.close(self._descriptor)

    def _write_held(self) -> None:
        held, self._held, self._held_bytes = self._held, [], 0
        for start, results in held:
            for name, values in results.items():
                self._store(name, start, values)
            self._unflagged.append((start, len(values)))

    def _store(self, name: str, start: int, values: np.ndarray) -> None:
        write_at(self._descriptor, self._offsets[name] + start * values[:1].nbytes, values)


class ParallelWriter(Writer):
    """Writes a rank's own rows through HDF5's mpio driver.

    Only opening and closing are collective. Writes are independent, because ranks make different
    numbers of them, and each rank syncs its own node's data, because HDF5's flush is collective.
    """

    def open(self, path: Path, communicator: Any) -> None:
        """Open the file on all ranks together."""
        self._file = h5py.File(path, "r+", driver="mpio", comm=communicator, libver="earliest")
        self._datasets = {name: self._file[name] for name in self._offsets}
        self._shape = self._datasets["done"].shape

    def close(self) -> None:
        """Close the file on all ranks together."""
        try:
            self._file.close()
        finally:
            super().close()

    def _store(self, name: str, start: int, values: np.ndarray) -> None:
        for index, first, count in _boxes(self._shape, start, len(values)):
            dataset = self._datasets[name]
            block = values[first - start : first - start + count]
            dataset[index] = block.reshape(-1, *dataset.shape[len(index) :])


def _boxes(
    shape: tuple[int, ...], start: int, count: int
) -> Iterator[tuple[tuple[int | slice, ...], int, int]]:
    """Cut consecutive rows into a few hyperslabs, and yield each with its first row and size.

    Each is one stretch of the file. For a scattered selection, MPI-IO would read and write back
    the gaps, which may hold another rank's rows.
    """
    stop = start + count
    while start < stop:
        axis, stride = len(shape) - 1, 1
        while axis > 0 and start % (wider := stride * shape[axis]) == 0 and start + wider <= stop:
            axis, stride = axis - 1, wider
        position = [int(index) for index in np.unravel_index(start, shape)]
        steps = min(shape[axis] - position[axis], (stop - start) // stride)
        span = slice(position[axis], position[axis] + steps)
        yield (*position[:axis], span), start, steps * stride
        start += steps * stride
