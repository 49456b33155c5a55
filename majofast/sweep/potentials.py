"""Potentials from the user's own file."""

import hashlib
import os
from collections.abc import Iterable
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from majofast.support.cells import Row, decode, parse_numbers, split_text
from majofast.support.files import user_path


def load_potentials(given: Any) -> np.ndarray:
    """Return a (potentials, sites) array in meV from a .npy file, a text table or an array."""
    if isinstance(given, str | os.PathLike):
        path = user_path(given)
        if not path.is_file():
            raise ValueError(f"names {path}, which is not a file")
        given = _read_array(path) if path.suffix.lower() == ".npy" else _read_table(path)
    if np.ma.is_masked(given):
        raise ValueError("has masked values; fill them in")
    array = np.atleast_2d(np.asarray(given))
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "fiu":
        raise ValueError(
            "must be real numbers of shape (sites,) or (potentials, sites), "
            f"not {array.dtype} of shape {array.shape}"
        )
    for index, row in enumerate(array):
        if not np.isfinite(row).all():
            raise ValueError(f"has NaN or infinity in potential {index}")
    return array


def fingerprint(potentials: np.ndarray) -> dict[str, Any]:
    """Return what stands for the potentials among a sweep's recorded settings."""
    digest = hashlib.sha256()
    for row in potentials:
        digest.update(row.astype("<f8").tobytes())
    return {"shape": list(potentials.shape), "sha256": digest.hexdigest()}


def _read_array(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"names {path}, which is not a NumPy array of numbers") from error


def _read_table(path: Path) -> np.ndarray:
    """Read one potential per line, or a single one as a column, below any lines of text."""
    try:
        table = _numbers(split_text(decode(path.read_bytes())))
    except ValueError as error:
        raise ValueError(f"names {path}, but {str(error).rstrip('.')}") from error
    return table.T if table.shape[1] == 1 else table


def _numbers(rows: Iterable[Row]) -> np.ndarray:
    filled = (row for row in rows if row.cells and not row.remark)
    numbers: list[np.ndarray] = []
    width = first_line = 0
    for row in dropwhile(lambda row: not row.numbers, filled):
        width, first_line = width or len(row.cells), first_line or row.line
        if len(row.cells) != width:
            raise ValueError(
                f"line {row.line} has {len(row.cells)} values, and line {first_line} has {width}"
            )
        values = parse_numbers(row.cells, [row.line] * width)
        if np.isnan(values).any():
            raise ValueError(f"line {row.line} has a missing value")
        numbers.append(values)
    if not numbers:
        raise ValueError("it holds no numbers")
    table = np.array(numbers)
    first = table[0]
    if len(table) > 1 and width > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all():
        raise ValueError("its first row holds column numbers; save it with no header")
    return table
