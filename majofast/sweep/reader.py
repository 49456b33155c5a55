"""Reading a sweep file, finished or not."""

import copy
import json
import os
import weakref
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

import h5py
import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.recipes.corrections import FIRST_COMPUTATION, corrected_since
from majofast.recipes.interface import Device, Profile
from majofast.support.files import PathLike, user_path
from majofast.support.progress import log
from majofast.sweep.config import SweepConfig
from majofast.sweep.grid import Grid, stretches
from majofast.sweep.layout import (
    FORMAT,
    FORMAT_VERSION,
    coordinates,
    draft_path,
    results,
    variables,
)
from majofast.sweep.settings import decode, possible_values


class SweepFile:
    """A sweep read row by row, where a row is one wire and rows count through `axes` in C order.

    It can be pickled and used from threads and forked workers. It takes no lock, so the sweep may
    be running.

    Attributes
    ----------
    path, config, attrs
        The file, its settings and its attributes.
    location
        Where it was found: at `path`, or for a moment beside it as a draft.
    stored_settings
        The settings exactly as the file records them, without those that are newer than it.
    outputs
        The names that `read` takes.
    computation, outdated
        The number of the computation that made it. And each entry of the setting `outputs` whose
        values a later release has corrected, with the reason.
    coordinates, zeeman
        The values along the outputs' own dimensions; among them, the Zeeman energies in meV.
    varied
        The settings that differ between rows.
    shape, rows
        The size along each of the `axes`, and the number of rows.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = user_path(path).absolute()
        self._stream = _open(self.path)
        self.location = Path(self._stream.name)
        self._close = weakref.finalize(self, self._stream.close)
        try:
            # Through a stream, HDF5 neither locks the file nor clashes with another open handle.
            with h5py.File(self._stream, "r") as file:
                self._read_header(file)
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"{path} is not a majofast sweep, or is damaged ({error})") from error
        self.zeeman = self.grid.output_axes["zeeman"]
        self.outputs = tuple(k for k in results(self.grid) if k not in self.grid.recipe.measured)
        self.varied = tuple(
            k for k, one in self.grid.settings.items() if len(set(possible_values(one))) > 1
        )
        self.shape, self.rows = self.grid.shape, self.grid.rows
        self.computation = int(self.attrs.get("computation", FIRST_COMPUTATION))
        options = self.config.options() | {k: tuple(v) for k, v in self.grid.output_axes.items()}
        self.outdated = corrected_since(
            self.computation, self.grid.outputs, options if self.config.model is None else None
        )

    @cached_property
    def axes(self) -> dict[str, np.ndarray]:
        """The values along every dimension of the rows."""
        axes = {
            name: decode(self.config.quantity(name), values)
            for name, values in self.grid.axes.items()
        }
        return axes | {"realization": np.arange(self.config.realizations)}

    @cached_property
    def done(self) -> np.ndarray:
        """Whether each row is finished, as it was when first asked."""
        return self.done_now(np.s_[0 : self.rows])

    @property
    def finished(self) -> np.ndarray:
        """The numbers of the finished rows."""
        return np.flatnonzero(self.done)

    @property
    def complete(self) -> bool:
        """Whether every row is finished."""
        return bool(self.done.all())

    def done_now(self, rows: slice | np.ndarray) -> np.ndarray:
        """Return whether some rows are finished at this moment."""
        if isinstance(rows, np.ndarray):
            return self.stored("done", rows) == 1
        flags = np.empty(rows.stop - rows.start, np.int8)
        self._read_into(flags, self.offsets["done"] + rows.start)
        return flags == 1

    def dimensions_of(self, name: str) -> tuple[str, ...]:
        """Return the dimensions that one of the `outputs` has for each row."""
        if name not in self.outputs:
            raise InputError(
                f"{self.path} has no {name}, only {', '.join(self.outputs)}; "
                "its settings outputs and leave_out say which results a sweep has"
            )
        return self.variables[name].dimensions[len(self.shape) :]

    def read(self, name: str, rows: ArrayLike) -> np.ndarray:
        """Return one of the `outputs` over (rows, its own dimensions). Unfinished rows are NaN."""
        shape = [len(self.coordinates[dimension]) for dimension in self.dimensions_of(name)]
        numbers = self._row_numbers(rows)
        for output, reason in self.outdated.items():
            if name in self.grid.outputs[output].variables:
                _warn_once(f"{self.path} is out of date: {reason}. Compute it again")
        # The flags are read first: a row that they call finished no longer changes.
        done = self.done[numbers]
        values = self.stored(name, numbers)
        values[~done] = np.nan
        return values.reshape(*np.shape(rows), *shape)

    def values(self, name: str, rows: ArrayLike) -> np.ndarray:
        """Return a setting, the "realization" or the "simulated_length" of some rows.

        The built-in wire's length is the simulated one.
        """
        name, numbers = (
            self.grid.recipe.stored_as(name, self.grid.settings),
            self._row_numbers(rows),
        )
        if name in self.grid.recipe.measured:
            measured = np.where(self.done[numbers], self.stored(name, numbers), np.nan)
            return measured.reshape(np.shape(rows))
        setting = self.config.effective(name) if name in self.grid.settings else None
        is_unset = setting is None or isinstance(setting, Profile)
        if is_unset and name not in ("realization", *self.grid.stored):
            raise InputError(f"{name} is not a setting with a value for each wire in {self.path}")
        values = decode(self.config.quantity(name), self._setting(name, numbers))
        return values.reshape(np.shape(rows))

    def disorder_ids(self, rows: ArrayLike) -> np.ndarray:
        """Return a number per row that is the same for rows with the same random numbers.

        Rows that differ only along axes other than sigma, length and realization are one sample
        seen under other conditions. Keep them on one side of a split into training and test.
        """
        numbers = self._row_numbers(rows)
        ids = np.zeros_like(numbers)
        for dimension, size in zip(self.grid.dimensions, self.shape, strict=True):
            if dimension in self.grid.sample_dimensions:
                ids = ids * size + self.grid.positions(dimension, numbers)
        return ids.reshape(np.shape(rows))

    def row(self, **coordinates: Any) -> int:
        """Return the number of the row with these values on the `axes`."""
        needed = {name for name, values in self.axes.items() if len(values) > 1}
        if not needed <= set(coordinates) <= set(self.axes):
            raise InputError(f"a row is named by {', '.join(self.axes)}, not {list(coordinates)}")
        positions = []
        for name, values in self.axes.items():
            wanted = coordinates.get(name, values[0])
            if values.dtype == object:
                found = np.flatnonzero(values == wanted)
            else:
                found = np.flatnonzero(np.isclose(values, wanted, rtol=1e-12, atol=0))
            if not found.size:
                raise InputError(f"{name} {wanted!r} is not on the axis of {self.path}")
            positions.append(found[0])
        return int(np.ravel_multi_index(positions, self.shape))

    def device(self, row: int, model: Any = None) -> Device:
        """Rebuild the wire, the leads and the potential of one row.

        A file never runs code, so a sweep of your own `model` needs that again, as it was given.
        """
        grid = self.grid if model is None else Grid(self.config.with_model(model))
        return grid.device(self._row_numbers(row).item(), self._setting)

    def stored(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return rows of a variable as they lie in the file, finished or not."""
        variable = self.variables[name]
        values = np.empty((len(rows), *variable.shape[len(self.shape) :]), variable.dtype)
        for part in stretches(rows):
            offset = self.offsets[name] + int(rows[part.start]) * values[:1].nbytes
            self._read_into(values[part], offset)
        return values

    def close(self) -> None:
        """Release the file."""
        self._close()

    def reopened(self) -> Self:
        """Return this reader or, once it is closed, a new one that counts the same rows as done."""
        return copy.copy(self) if self._stream.closed else self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Path, str, np.ndarray]:
        return self.path, self.attrs["uuid"], np.packbits(self.done)

    def __setstate__(self, state: tuple[Path, str, np.ndarray]) -> None:
        path, identity, done = state
        SweepFile.__init__(self, path)
        if self.attrs["uuid"] != identity:
            raise InputError(f"{path} has been replaced by another sweep; open it again")
        self.done = np.unpackbits(done, count=self.rows).astype(bool)

    def _read_header(self, file: h5py.File) -> None:
        if str(file.attrs.get("format")) != FORMAT:
            raise InputError(f"{self.path} is an HDF5 file, but not a majofast sweep")
        self.attrs: dict[str, Any] = dict(file.attrs)
        if self.attrs["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.path} has format version {self.attrs['format_version']}, and this "
                f"majofast reads up to {FORMAT_VERSION}; upgrade majofast"
            )
        arrays = {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}
        self.offsets = {name: array.id.get_offset() for name, array in arrays.items()}
        rewritten = InputError(
            f"{self.path} was cut or rewritten by another program; use the original sweep, "
            "or open this copy with xarray.open_dataset"
        )
        if None in self.offsets.values():
            raise rewritten
        self.attrs["history"] = np.bytes_(self.attrs["history"]).decode(errors="replace")
        self.stored_settings: dict[str, Any] = json.loads(self.attrs["settings"])
        settings = dict(self.stored_settings)
        if settings["potentials"] is not None:
            shape = arrays["potentials"].shape
            offset = self.offsets["potentials"]
            settings["potentials"] = np.memmap(self._stream, "<f8", "r", offset, shape)
        self.config = SweepConfig.from_stored(settings)
        self.grid = Grid(self.config)
        self.variables, self.coordinates = variables(self.grid), coordinates(self.grid)
        for name, variable in self.variables.items():
            if (arrays[name].shape, arrays[name].dtype) != (variable.shape, variable.dtype):
                raise rewritten
        for name, values in (self.grid.axes | self.coordinates).items():
            if not np.array_equal(arrays[name], values):
                raise rewritten

    def _setting(self, name: str, rows: np.ndarray) -> np.ndarray:
        return self.stored(name, rows) if name in self.grid.stored else self.grid.values(name, rows)

    def _row_numbers(self, rows: ArrayLike) -> np.ndarray:
        numbers = np.ravel(rows)
        if numbers.size and (
            numbers.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= self.rows
        ):
            raise InputError(f"rows must be whole numbers from 0 to {self.rows - 1}, not {numbers}")
        return numbers.astype(np.int64)

    def _read_into(self, values: np.ndarray, offset: int) -> None:
        remaining = memoryview(values.reshape(-1).view(np.uint8).data)
        while remaining:
            count = os.preadv(self._stream.fileno(), [remaining], offset)
            if count == 0:
                raise InputError(f"{self.path} was cut short while it was open")
            remaining, offset = remaining[count:], offset + count


def _open(path: Path) -> BinaryIO:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file")
    # The draft may get its name between two looks.
    for place in (path, draft_path(path), path):
        with suppress(FileNotFoundError, NotADirectoryError):
            return place.open("rb")
    raise InputError(f"{path} does not exist")


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
