"""Tables as people save them: bytes to rows of cells, and cells to numbers."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from majofast.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|", " ")
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_REMARK = re.compile(r'\s*"?(?:#(?![A-Z/0]+[!?]|N/A)|%|//)+\s*')
_TRAILING_REMARK = re.compile(r"(\s*[-+]?\.?\d[^#]*)# ")
_WORD_WITH_UNIT = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]]+)?|[(\[][^)\]]*[)\]]')
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "–", "—"}
_NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+−]?\d+)?|nan", re.IGNORECASE)
_COMPLEX = re.compile(r"\(?[-+\d.e]+j\)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    """The cells of one line, without the empty ones at its end, and how many are numbers."""

    line: int
    cells: list[str]
    numbers: int
    remark: bool


def make_row(line: int, cells: Sequence[str], remark: bool = False) -> Row:
    """A row with its cells trimmed."""
    trimmed = [cell.strip() for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return Row(line, trimmed, sum(map(is_number, trimmed)), remark)


def decode(content: bytes, encoding: str | None = None) -> str:
    """The text in `content`: in the named encoding, or else in one that spreadsheets write."""
    from charset_normalizer import from_bytes

    if encoding is not None:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"`encoding` {encoding!r} does not fit: {error}.") from None
    # Rows of numbers look like a mess to the library, so that test is switched off.
    text = from_bytes(content, cp_isolation=_ENCODINGS, threshold=np.inf).best()
    if text is None:
        raise InputError("it is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8.")
    return str(text)


def split_text(text: str) -> list[Row]:
    """The rows of a text table, split at the separator that yields the most rows of numbers."""
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    sample = [(number, line[:2000]) for number, line in lines[:: max(1, len(lines) // 100)]]

    def fit(separator: str) -> tuple[int, int]:
        rows = [_split_line(*line, separator) for line in sample]
        data = [row for row in rows if not row.remark and row.numbers >= 2]
        return len(data), sum(row.numbers - sum(map(bool, row.cells)) for row in data)

    separator = max(_SEPARATORS, key=fit)
    return [_split_line(*line, separator) for line in lines]


def _split_line(number: int, line: str, separator: str) -> Row:
    if remark := _REMARK.match(line):
        line = '"' * ('"' in remark[0]) + line[remark.end() :]
    elif "#" in line and (data := _TRAILING_REMARK.match(line)):
        line = data[1]
    if separator == " ":
        cells = [cell.strip('"') for cell in _WORD_WITH_UNIT.findall(line)]
    elif '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"line {number} is not a row of a table ({error}).") from None
    else:
        cells = line.split(separator)
    return make_row(number, cells, bool(remark))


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
