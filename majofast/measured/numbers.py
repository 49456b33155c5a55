"""Cells of a table to numbers, with decimal points or commas, refusing what could be either."""

import re
from collections.abc import Sequence

import numpy as np

_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "–", "—"}
_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+−]?\d+)?|nan", re.IGNORECASE)
_COMPLEX = re.compile(r"\(?[-+\d.e]+j\)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(cell: str) -> bool:
    """Whether `cell` is written as a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell) or _COMPLEX.fullmatch(cell))


def parse_numbers(cells: Sequence[str], lines: Sequence[int]) -> np.ndarray:
    """One column's values, with NaN for missing ones.

    Raises
    ------
    ValueError
        Naming the line of a cell that is no number or can be read in two ways.
    """
    _check_marks(cells, lines)
    values: list[complex] = []
    for cell, line in zip(cells, lines, strict=True):
        text = cell.replace(",", ".").replace("−", "-")
        try:
            values.append(complex(text) if "j" in text else float(text))
        except ValueError:
            if cell.casefold() not in _MISSING:
                raise ValueError(
                    f"line {line} has {cell[:40]!r} where a number belongs. Write plain numbers "
                    "with no units or thousands separators, and start remarks with #"
                ) from None
            values.append(np.nan)
    return np.array(values)


def _check_marks(cells: Sequence[str], lines: Sequence[int]) -> None:
    marked = [i for i, cell in enumerate(cells) if "," in cell or "." in cell]
    comma = next((i for i in marked if "," in cells[i] and is_number(cells[i])), None)
    point = next((i for i in marked if "." in cells[i] and is_number(cells[i])), None)
    if comma is not None and point is not None:
        raise ValueError(
            f"line {lines[comma]} has a comma in {cells[comma]!r} and line {lines[point]} a point "
            f"in {cells[point]!r}. Use one decimal mark and no thousands separators"
        )
    # 950 followed by 1,000 or 1.000 is what a spreadsheet's digit grouping looks like.
    grouped = marked and all(_THOUSANDS.fullmatch(cells[i]) for i in marked)
    if grouped and any(re.fullmatch(r"[-+−]?\d{3}", cell) for cell in cells):
        raise ValueError(
            f"{cells[marked[0]]!r} on line {lines[marked[0]]} may hold a decimal mark or a "
            "thousands separator. Save the numbers without digit grouping"
        )
