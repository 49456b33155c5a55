"""Readers for the file formats of measurement software."""

import io
import re
import zipfile
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np

from majofast.errors import InputError
from majofast.measured.columns import Column, check_size
from majofast.measured.tables import make_row, split_text, table_columns
from majofast.measured.units import split_label

MAX_BYTES = 500_000_000

_QTLAB_NAME = re.compile(r"^#\s*Column \d+:?\s*\n(?:#.*\n)*?#\s*name:\s*(.*)", re.MULTILINE)


def read_columns(path: Path, encoding: str, sheet: str | None) -> list[Column]:
    """Read a file of any supported format, told apart by its first bytes."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"it is larger than the limit of {MAX_BYTES // 10**6} MB. "
            "Save one map or curve to a file of its own."
        )
    content = path.read_bytes()
    if content.startswith((b"\x89HDF", b"CDF\x01", b"CDF\x02")):
        return _read_netcdf(path)
    if content.startswith(b"PK\x03\x04"):
        return _read_workbook(content, sheet)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old or encrypted Excel workbook. Save it as .xlsx or CSV.")
    if path.suffix.lower() == ".mtx":
        return _read_spyview(content, encoding)
    text = _decode(content, encoding)
    # QTLab describes each column in the remarks. Its declared sizes can be wrong and are not used.
    return table_columns(split_text(text), _QTLAB_NAME.findall(text))


def _decode(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise InputError(
            f"it is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None


def _read_workbook(content: bytes, sheet: str | None) -> list[Column]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {}
        for page in book.worksheets:
            page.reset_dimensions()  # some writers declare too small a range
            rows = []
            for line, cells in enumerate(page.iter_rows(values_only=True), 1):
                check_size(line * max(1, len(cells)))
                rows.append(make_row(line, ["" if cell is None else str(cell) for cell in cells]))
            sheets[page.title] = rows
    except (zipfile.BadZipFile, KeyError, OSError, ParseError) as error:
        raise InputError(f"it is not a readable .xlsx workbook ({error}).") from None
    tables = [name for name, rows in sheets.items() if sum(r.numbers >= 2 for r in rows) >= 3]
    chosen = [name for name in tables if sheet is None or name.casefold() == sheet.casefold()]
    if not tables:
        raise InputError("none of its sheets has rows of two or more numbers.")
    if len(chosen) != 1:
        raise InputError(f"choose a sheet with --sheet. Those with tables are {tables}.")
    return table_columns(sheets[chosen[0]])


def _read_netcdf(path: Path) -> list[Column]:
    import xarray as xr

    try:
        with xr.open_dataset(path, decode_times=False, decode_timedelta=False) as dataset:
            numeric = [
                dataset[name]
                for name in (*dataset.coords, *dataset.data_vars)
                if np.issubdtype(dataset[name].dtype, np.number)
            ]
            if not numeric:
                raise InputError("it has no numeric variables at its top level.")
            sizes = dict(max(numeric, key=lambda array: array.size).sizes)
            check_size(int(np.prod(list(sizes.values()), dtype=float)))
            columns = []
            for array in numeric:
                if set(array.dims) <= set(sizes):
                    name, unit = split_label(str(array.name))
                    unit = str(array.attrs.get("units", array.attrs.get("unit", unit)))
                    columns.append(Column(name, unit, array.variable.set_dims(sizes).values))
            return columns
    except InputError:
        raise
    except (OSError, ValueError, IndexError, KeyError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"it is not a readable netCDF file ({reason}).") from None


def _read_spyview(content: bytes, encoding: str) -> list[Column]:
    try:
        description, layout, body = content.split(b"\n", 2)
        *shape, item_size = map(int, layout.split())
        entries = [entry.strip() for entry in _decode(description, encoding).split(",")]
        # The quantity's name is free text and may hold commas, so count from the end.
        axes = [entries[len(entries) - 9 + 3 * axis :][:3] for axis in range(3)]
        spans = [(name, float(first), float(last)) for name, first, last in axes]
        if entries[0] != "Units" or len(shape) != 3 or min(shape) < 1 or item_size not in (4, 8):
            raise ValueError
    except InputError:
        raise
    except ValueError:
        raise InputError(
            "it is not a Spyview matrix: line 1 must be 'Units', the quantity and three axes, "
            "and line 2 three sizes and 4 or 8."
        ) from None
    count = shape[0] * shape[1] * shape[2]
    check_size(count)
    if len(body) < count * item_size:
        raise InputError(
            f"it is cut short: its header promises {count * item_size:,} bytes of data "
            f"and {len(body):,} follow."
        )
    values = np.frombuffer(body, f"<f{item_size}", count).reshape(shape)
    ticks = [np.linspace(*span[1:], size) for span, size in zip(spans, shape, strict=True)]
    grids = np.meshgrid(*ticks, indexing="ij", copy=False)
    columns = [Column(*split_label(s[0]), grid) for s, grid in zip(spans, grids, strict=True)]
    return [*columns, Column(*split_label(",".join(entries[1:-9])), values)]
