"""The simulated devices of a map model's world, kept in files so that a run can resume."""

import io
import json
import shutil
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from majofast.errors import Argument
from majofast.inference.maps.simulated import Device, World
from majofast.studies.folder import MADE_BY
from majofast.support.files import write_atomically
from majofast.support.progress import Progress, log
from majofast.support.workers import quiet_pool
from majofast.sweep import world as ranks
from majofast.sweep.output import OtherSweepError

_CHUNK = 100
_BYTES = 57_000  # of a device, on disk and in memory


class _Chunk(NamedTuple):
    path: Path
    part: int
    rows: range


def _chunks(world: World, folder: Path) -> list[_Chunk]:
    """The parts take turns, so that the time left can be told from the time spent."""
    chunks = [
        _Chunk(folder / f"{part}-{start}.npy", part, range(start, min(start + _CHUNK, grid.rows)))
        for part, grid in enumerate(world.grids)
        for start in range(0, grid.rows, _CHUNK)
    ]
    return sorted(chunks, key=lambda one: np.mean(one.rows) / world.grids[one.part].rows)


def simulate_devices(
    world: World, folder: Path, job: ranks.World, threads: int | None, overwrite: bool
) -> None:
    """Simulate what `folder` lacks. All ranks of the `job` share the work, and the root writes."""
    missing = job.from_root(lambda: _missing(world, folder, overwrite))
    with (
        Progress("Simulating maps", _wires_in(missing), shown=job.is_root) as bar,
        quiet_pool(threads) as pool,
    ):

        def simulated(turn: list[_Chunk]) -> bytes:
            content = io.BytesIO()
            for _, part, rows in turn[job.rank : job.rank + 1]:
                devices = []
                for device in pool.map(world.drawn, world.bare(part, rows)):
                    devices.append(device)
                    bar.advance(_wires_in(turn) / len(rows))  # The other ranks keep pace.
                first = {name: np.asarray(own) for name, own in devices[0]._asdict().items()}
                record = [(name, own.dtype, own.shape) for name, own in first.items()]
                np.save(content, np.array(devices, record))
            return content.getvalue()

        for start in range(0, len(missing), job.size):
            turn = missing[start : start + job.size]
            job.from_root(partial(_write, turn, job.from_all(partial(simulated, turn))))


def load_devices(world: World, folder: Path) -> list[Device]:
    """All that `simulate_devices` has written."""
    return [Device(*row) for chunk in _chunks(world, folder) for row in np.load(chunk.path)]


def _wires_in(chunks: list[_Chunk]) -> int:
    return sum(len(chunk.rows) for chunk in chunks)


def _write(chunks: list[_Chunk], contents: list[bytes]) -> None:
    for chunk, content in zip(chunks, contents, strict=False):
        write_atomically(chunk.path, content)


def _missing(world: World, folder: Path, overwrite: bool) -> list[_Chunk]:
    path, settings = folder / "world.json", json.dumps([MADE_BY, *world.parts])
    if path.exists() and path.read_text() != settings:
        if not overwrite:
            raise OtherSweepError(
                f"{folder} holds devices of other settings, or of another release",
                "choose another folder, or replace them with ",
                Argument("overwrite_sweep", True),
            )
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, settings)
    wires = sum(grid.rows for grid in world.grids)
    log.info(f"{wires:,} devices, about {wires * _BYTES / 1e9:.2g} GB")
    return [chunk for chunk in _chunks(world, folder) if not chunk.path.exists()]
