"""What a sweep file holds, and how an empty one is made. docs/sweep-format.md is the contract.

All space is allocated, contiguously, when the file is made. Storing a result then changes none of
HDF5's own structures, so no moment of a kill can leave the file unreadable.
"""

import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import h5py
import numpy as np

import majofast
from majofast.errors import MajofastError
from majofast.sweep.config import SweepConfig
from majofast.sweep.grid import BLOCK_ROWS, Grid
from majofast.sweep.settings import SETTINGS, ZEEMAN, Quantity
from majofast.wire import instruction_set

FORMAT = "majofast sweep"
FORMAT_VERSION = 1
HISTORY_BYTES = 16_384

RESULTS = {
    "splitting": ("<f8", Quantity("lowest level of the closed wire", "meV")),
    "visibility": ("<f4", Quantity("topological visibility", "1")),
    "next_level": ("<f8", Quantity("second lowest level of the closed wire", "meV")),
    "bulk_visibility": ("<f4", Quantity("topological visibility without the end feature", "1")),
}
_QUANTITIES = SETTINGS | {name: quantity for name, (_, quantity) in RESULTS.items()}
_QUANTITIES |= {
    "zeeman": ZEEMAN,
    "realization": Quantity("disorder realization"),
    "simulated_length": Quantity("wire length in whole sites", "µm"),
    "done": Quantity("1 where the row's results count"),
    "potentials": Quantity("potentials supplied by the user", "meV"),
    "potential": Quantity("number of the supplied potential"),
    "site": Quantity("lattice site"),
}


@dataclass(frozen=True)
class Variable:
    """The place of one array in the file."""

    dimensions: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    attributes: dict[str, Any] = field(default_factory=dict)


def result_types(config: SweepConfig) -> dict[str, np.dtype]:
    """Return the name and type of every result that a sweep computes."""
    names = ("splitting", "visibility", *config.outputs)
    return {name: np.dtype(RESULTS[name][0]) for name in names}


def row_bytes(config: SweepConfig) -> int:
    """Return the size of one wire's results."""
    return len(config.zeeman) * sum(dtype.itemsize for dtype in result_types(config).values())


def variables(grid: Grid) -> dict[str, Variable]:
    """Return every array of the file, coordinates first."""
    config = grid.config
    sizes = dict(zip(grid.dimensions, grid.shape, strict=True)) | {"zeeman": len(config.zeeman)}
    arrays: dict[str, tuple[tuple[str, ...], Any]] = {
        name: ((name,), values.dtype) for name, values in grid.axes.items()
    }
    arrays |= {"realization": (("realization",), "i8"), "zeeman": (("zeeman",), "f8")}
    if config.potentials is not None:
        sizes["potential"], sizes["site"] = config.potentials.shape
        arrays |= {"potential": (("potential",), "i8"), "site": (("site",), "i8")}
        arrays["potentials"] = (("potential", "site"), "f8")
    arrays["done"] = (grid.dimensions, "i1")
    for name in grid.stored:
        arrays[name] = (grid.dimensions, grid.values(name, np.arange(1)).dtype)
    for name, dtype in result_types(config).items():
        arrays[name] = ((*grid.dimensions, "zeeman"), dtype)
    return {
        name: Variable(
            dimensions,
            tuple(sizes[dimension] for dimension in dimensions),
            np.dtype(dtype).newbyteorder("<"),
            _attributes(_QUANTITIES[name]),
        )
        for name, (dimensions, dtype) in arrays.items()
    }


def file_bytes(grid: Grid) -> int:
    """Return the size of the file's arrays."""
    return sum(math.prod(item.shape) * item.dtype.itemsize for item in variables(grid).values())


def format_bytes(count: float) -> str:
    """Return a size such as "922 MB"."""
    power = min(int(math.log10(max(count, 1) * 1.0005) // 3), 5)
    return f"{count / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def write_at(descriptor: int, offset: int, values: np.ndarray) -> None:
    """Write all of an array's bytes at a position in the file."""
    remaining = memoryview(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    while remaining:
        written = os.pwrite(descriptor, remaining, offset)
        remaining, offset = remaining[written:], offset + written


def create(path: Path, grid: Grid) -> None:
    """Make a sweep file with no finished rows. It appears under its name whole or not at all."""
    draft = path.with_name(f"{path.name}.creating")
    draft.unlink(missing_ok=True)
    needed, free = file_bytes(grid), shutil.disk_usage(path.parent).free
    if needed > free:
        raise MajofastError(
            f"{path} needs {format_bytes(needed)}, but only {format_bytes(free)} of disk space is "
            "free there; choose another place, or fewer wires or fields"
        )
    try:
        with draft.open("w+b") as stream:
            offsets = _write_structure(stream, grid)
            stream.flush()
            _reserve(stream.fileno(), os.fstat(stream.fileno()).st_size, path)
            for name, first, values in _known_values(grid):
                position = offsets[name] + first * values.itemsize
                write_at(stream.fileno(), position, values.astype(values.dtype.newbyteorder("<")))
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def record_run(path: Path, summary: str) -> None:
    """Add a line to the history, whose fixed size lets it be rewritten in place."""
    line = f"{_now()} majofast {majofast.__version__}, {instruction_set()}, {summary}"
    with path.open("r+b") as stream, h5py.File(stream, "r+") as file:
        lines = [*file.attrs["history"].splitlines(), line.encode()]
        while sum(map(len, lines)) + len(lines) > HISTORY_BYTES:
            del lines[1]
        file.attrs.modify("history", np.array(b"\n".join(lines), dtype=f"S{HISTORY_BYTES}"))


def _reserve(descriptor: int, size: int, path: Path) -> None:
    """Claim the blocks now, so that a quota or a full disk shows before any work is done."""
    if not hasattr(os, "posix_fallocate"):  # macOS
        return
    try:
        os.posix_fallocate(descriptor, 0, size)
    except OSError as error:
        raise MajofastError(
            f"{path} needs {format_bytes(size)} of disk space, which was refused "
            f"({error.strerror}); choose another place, or fewer wires or fields"
        ) from error


def _write_structure(stream: Any, grid: Grid) -> dict[str, int]:
    # The newer formats mark a file as open, and a killed writer leaves that mark for good.
    with h5py.File(stream, "w", libver="earliest") as file:
        file.attrs.update(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            package_version=majofast.__version__,
            instruction_set=instruction_set(),
            created=_now(),
            uuid=str(uuid.uuid4()),
            settings=json.dumps(grid.config.to_dict()),
            history=np.array(b"", dtype=f"S{HISTORY_BYTES}"),
        )
        for name, variable in variables(grid).items():
            properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
            dataset = file.create_dataset(name, variable.shape, variable.dtype, dcpl=properties)
            dataset.attrs.update(variable.attributes)
            if variable.dimensions == (name,):
                dataset.make_scale(name)
            else:
                for axis, dimension in zip(dataset.dims, variable.dimensions, strict=True):
                    axis.attach_scale(file[dimension])
        return {name: dataset.id.get_offset() for name, dataset in file.items()}


def _known_values(grid: Grid) -> Iterator[tuple[str, int, np.ndarray]]:
    """Yield all but the results, in pieces: the variable, the first element and the values."""
    config = grid.config
    for name, values in (grid.axes | {"zeeman": np.array(config.zeeman)}).items():
        yield name, 0, values
    for first in range(0, config.realizations, BLOCK_ROWS):
        yield "realization", first, np.arange(first, min(first + BLOCK_ROWS, config.realizations))
    if config.potentials is not None:
        count, sites = config.potentials.shape
        yield "potential", 0, np.arange(count)
        yield "site", 0, np.arange(sites)
        for index, potential in enumerate(config.potentials):
            yield "potentials", index * sites, potential.astype(np.float64)
    for rows in grid.blocks():
        yield "done", int(rows[0]), np.zeros(len(rows), np.int8)
        for name in grid.stored:
            yield name, int(rows[0]), grid.values(name, rows)


def _attributes(quantity: Quantity) -> dict[str, Any]:
    attributes: dict[str, Any] = {"long_name": quantity.meaning}
    if quantity.units:
        attributes["units"] = quantity.units
    if quantity.names:
        attributes["flag_values"] = np.arange(len(quantity.names), dtype=np.int8)
        attributes["flag_meanings"] = " ".join(quantity.names)
    return attributes


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
