"""Containers of named arrays with no named dimensions: .npz, .npy and plain HDF5."""

import math
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from majofast.errors import InputError
from majofast.measured.reading.columns import Column, check_size, make_column, names_a_role
from majofast.measured.reading.formats.labber import labber_columns
from majofast.measured.reading.layout import Layout
from majofast.measured.units import unit_among

# Each array with its unit, by its path in the file.
Arrays = dict[str, tuple[np.ndarray, str]]

_MAX_TABLE_WIDTH = 12


def is_npz(path: Path, head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04") and b".npy" in head


def read_npz(path: Path, layout: Layout) -> list[Column]:
    arrays: Arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                is_first_version = npy.read_magic(stream) == (1, 0)
                header = (
                    npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                )
                shape, _, dtype = header(stream)
                if dtype.hasobject:  # pickled notes, which loading would run
                    continue
                _check_room(arrays, math.prod(shape))
                stream.seek(0)
                arrays.update(numeric_arrays(member.removesuffix(".npy"), npy.read_array(stream)))
    return array_columns(arrays, layout)


def read_npy(path: Path, layout: Layout) -> list[Column]:
    values = npy.open_memmap(path, mode="r")
    check_size(values.size)
    return array_columns(dict(numeric_arrays("", np.array(values))), layout)


def read_hdf5(path: Path, layout: Layout) -> list[Column]:
    import h5py

    arrays: Arrays = {}

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or not item.size or item.dtype.kind not in "iufcV":
            return
        _check_room(arrays, item.size)
        values = item[()]
        if item.dtype.names == ("real", "imag"):
            values = values["real"] + 1j * values["imag"]
        arrays.update(numeric_arrays(name, values, unit_among(item.attrs)))

    with h5py.File(path) as file:
        if "Data/Channel names" in file:
            return labber_columns(file)
        file.visititems(visit)
    return array_columns(arrays, layout)


def _check_room(arrays: Arrays, size: int) -> None:
    check_size(size)
    check_size((size + sum(array.size for array, _ in arrays.values())) / 10)


def numeric_arrays(
    name: str, value: Any, unit: str = ""
) -> Iterator[tuple[str, tuple[np.ndarray, str]]]:
    """The arrays of numbers in a value, which may be a structure."""
    parts = getattr(getattr(value, "dtype", None), "names", None)
    if parts or isinstance(value, Mapping):
        for part in parts or value:
            yield from numeric_arrays(f"{name}/{part}".lstrip("/"), value[part])
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and value.size > 1:
        check_size(value.size)
        yield name, (value.squeeze(), str(unit))


def array_columns(arrays: Arrays, layout: Layout) -> list[Column]:
    if not arrays:
        raise InputError("it holds no arrays of numbers.")
    leaves = Counter(path.rpartition("/")[2] for path in arrays)
    columns = []
    for path, (values, unit) in arrays.items():
        leaf = path.rpartition("/")[2]
        # The slash of a name such as "dI/dV" makes a group in HDF5.
        is_clear = leaves[leaf] == 1 and (names_a_role(leaf) or not names_a_role(path))
        columns.append(make_column(leaf if is_clear else path, values, unit))
    main = max(columns, key=lambda c: (c.values.ndim, not c.is_logged, c.values.size)).values
    if len(columns) == 1 and main.ndim == 2 and min(main.shape) <= _MAX_TABLE_WIDTH:
        table = main.T if main.shape[0] > main.shape[1] else main
        return [make_column(f"column {number}", values) for number, values in enumerate(table, 1)]
    return [_spread(column, main.shape, layout) for column in columns]


def _spread(column: Column, shape: tuple[int, ...], layout: Layout) -> Column:
    """The column over the main array's shape. An axis is matched to its dimension by length."""
    values, fault = column.values, ""
    fitting = [axis for axis, size in enumerate(shape) if values.shape == (size,)]
    if values.shape == shape:
        return column
    if len(fitting) > 1 and layout.rows is None:
        fault = (
            f"its {values.size} values fit both the rows and the columns of the map. Set `rows` "
            "to the one that changes along the first index: 'field', 'gate', 'axis' or 'bias'"
        )
    elif not fitting:
        fault = f"its shape {values.shape} does not fit the largest array's, {shape}"
    if fault:
        values = np.array(np.nan)
    else:
        axis = fitting[0 if layout.rows and _is_first(column, layout.rows, layout) else -1]
        values = values.reshape([-1 if index == axis else 1 for index in range(len(shape))])
    return replace(column, values=np.broadcast_to(values, shape), fault=fault)


def _is_first(column: Column, rows: str, layout: Layout) -> bool:
    """Whether the column has the role `rows`."""
    if (key := getattr(layout, rows)) is not None and not str(key).isdecimal():
        return column.is_called(key)
    if rows == "bias":
        is_field = column.may_be("field") or column.is_called(layout.field or "")
        return not is_field and column.axis_kind == "setting"
    return not column.may_be("bias") if rows == "axis" else column.may_be(rows)
