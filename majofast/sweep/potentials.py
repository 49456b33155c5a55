"""Potentials from the user's own file."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np


def load_potentials(given: Any) -> np.ndarray:
    """Return a (potentials, sites) array in meV from a .npy file, a text table or an array."""
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if not path.is_file():
            raise ValueError(f"names {path}, which is not a file")
        given = _read_array(path) if path.suffix.lower() == ".npy" else _read_table(path)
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
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"names {path}, which is neither UTF-8 text nor a .npy file") from error
    rows: list[np.ndarray] = []
    for number, line in enumerate(lines, start=1):
        # A comment needs its space: "#N/A" is a spreadsheet's missing value.
        cells = _split(line.partition("# ")[0])
        if not cells:
            continue
        if not rows and not any(map(_is_number, cells)):
            continue
        bad = next((cell for cell in cells if not _is_number(cell)), None)
        if bad is not None:
            raise ValueError(f"has {bad!r} for a number in line {number} of {path}")
        if rows and len(cells) != len(rows[0]):
            raise ValueError(
                f"has {len(cells)} values in line {number} of {path}, but {len(rows[0])} above it"
            )
        rows.append(np.array(cells, dtype=float))
    if not rows:
        raise ValueError(f"names {path}, which holds no numbers")
    table = np.array(rows)
    first = table[0]
    if len(table) > 1 and len(first) > 2 and first[0] in (0, 1) and (np.diff(first) == 1).all():
        raise ValueError(f"has column numbers as the first row of {path}; save it with no header")
    return table.T if table.shape[1] == 1 else table


def _split(line: str) -> list[str]:
    separator = next((mark for mark in ";\t," if mark in line), None)
    # A comma that does not separate the cells is a decimal comma.
    cells = [cell.strip(' "').replace(",", ".") for cell in line.split(separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
