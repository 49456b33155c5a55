"""MATLAB files. Both generations become nested dicts and lists, and those become arrays."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from majofast.errors import InputError
from majofast.measured.reading.columns import Column, check_size
from majofast.measured.reading.formats.arrays import array_columns, numeric_arrays
from majofast.measured.reading.layout import Layout


def read_matlab(path: Path, layout: Layout) -> list[Column]:
    content = {}
    with path.open("rb") as stream:
        for name, variable in scipy.io.matlab.varmats_from_mat(stream):
            try:
                [(_, shape, _)] = scipy.io.whosmat(variable)
            except TypeError:  # an object, such as a datetime, a string or a table, has no shape
                continue
            if name:
                check_size(math.prod(shape))
                content[name] = scipy.io.loadmat(variable, simplify_cells=True)[name]
    return _columns(content, layout)


def read_matlab_hdf5(path: Path, layout: Layout) -> list[Column]:
    import h5py

    total = 0

    def load(item: Any) -> Any:
        nonlocal total
        if {"MATLAB_object_decode", "MATLAB_empty"} & set(item.attrs):
            return None
        if isinstance(item, h5py.Group):
            parts = {name: load(item[name]) for name in item if not name.startswith("#")}
            # A struct array stores, for each field, one reference for each element.
            if parts and all(
                isinstance(part, list) and "MATLAB_class" not in item[name].attrs
                for name, part in parts.items()
            ):
                return [
                    dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)
                ]
            return parts
        check_size(item.size)
        check_size((total := total + item.size) / 10)
        values = item[()].T  # MATLAB stores its dimensions in reverse
        if h5py.check_ref_dtype(item.dtype):
            return [load(item.file[reference]) for reference in values.flat]
        if item.attrs.get("MATLAB_class") == b"char":
            return "".join(map(chr, values.flat))
        return (values["real"] + 1j * values["imag"] if item.dtype.names else values).squeeze()

    with h5py.File(path) as file:
        return _columns(load(file), layout)


def _columns(content: dict[str, Any], layout: Layout) -> list[Column]:
    series = [name for name, value in content.items() if _is_struct_array(value) and _plain(value)]
    if layout.sheet in content:
        content = {str(layout.sheet): content[layout.sheet]}
    elif layout.sheet is not None or len(series) > 1:
        raise InputError(
            f"choose one of its variables with `sheet`: {', '.join(series or content)}."
        )
    arrays = dict(numeric_arrays("", _plain(content)))
    if not arrays:
        raise InputError(
            "it holds no arrays of numbers. Objects such as a table cannot be read: save the "
            "result of table2struct."
        )
    return array_columns(arrays, layout)


def _is_struct_array(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _plain(value: Any, headers: tuple[list[str], ...] = ()) -> Any:
    """Only dicts and arrays. A list of traces gains a first axis, and a table is split up."""
    if _is_struct_array(value):
        # Often only the first element names the columns.
        elements = [_leaves(_plain(each, _headers(value[0]))) for each in value]
        names = dict.fromkeys(name for each in elements for name in each)
        stacked = {name: _stacked([each.get(name) for each in elements]) for name in names}
        width = max((each.shape[1] for each in stacked.values()), default=0)
        return {
            name: np.broadcast_to(each, (len(value), width)) if each.shape[1] == 1 else each
            for name, each in stacked.items()
            if width > 1
        }
    if isinstance(value, dict):
        return {name: _plain(part, (*_headers(value), *headers)) for name, part in value.items()}
    if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        cells = list(value) if np.iterable(value) else []
        return _stacked(cells) if cells and all(map(_is_trace, cells)) else None
    values = np.asarray(value)
    if values.dtype.kind not in "iufc":
        return None
    for labels in headers:
        if values.ndim == 2 and values.shape[1] == len(labels):
            return dict(zip(labels, values.T, strict=True))
    return values


def _headers(struct: dict[str, Any]) -> tuple[list[str], ...]:
    """The lists of words in a struct, which may name the columns of a table beside them."""
    cells = (part for part in struct.values() if isinstance(part, list | np.ndarray))
    return tuple(
        list(part) for part in cells if np.iterable(part) and all(isinstance(w, str) for w in part)
    )


def _is_trace(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and value.ndim <= 1


def _leaves(struct: dict[str, Any]) -> dict[str, np.ndarray]:
    found: dict[str, Any] = {}
    for name, part in struct.items():
        found |= _leaves(part) if isinstance(part, dict) else {name: part}
    return {name: part for name, part in found.items() if _is_trace(part) and part.size}


def _stacked(traces: list[Any]) -> np.ndarray:
    """A row for each trace, filled up with NaN."""
    rows = [np.ravel(np.nan if trace is None else trace) for trace in traces]
    width = max(map(len, rows))
    check_size(len(rows) * width)
    return np.array([np.append(row, np.full(width - len(row), np.nan)) for row in rows])
