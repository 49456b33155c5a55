"""A matrix of conductances, with one axis along its first row and the other down its side."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from majofast.errors import InputError
from majofast.measured.reading.columns import Column, check_size, claims, make_column
from majofast.measured.reading.layout import Layout
from majofast.measured.units import is_unit, split_label
from majofast.support.cells import Row, first_to_last, is_number, parse_numbers

_MIN_TICKS = 5
# With a number in its corner, only its width tells a matrix from a table with no header.
_MIN_TICKS_UNLABELLED = 15
_MAX_TITLE_ROWS = 200
_ROWS_AHEAD = 20
_TICK = re.compile(r"(?:[^=]*=)?\s*([-+−]?[\d.,]+(?:[eE][-+]?\d+)?)\s*(\D*)")
_LABEL_BREAK = re.compile(r"\\|\s+(?:/|vs\.?)\s+|(?<=[)\]])\s*[/,;|]?\s*(?=\w)|:")
_SIGNALS = ("conductance", "differential resistance", "current", "resistance")


def matrix_columns(rows: Iterator[Row], head: list[Row], layout: Layout) -> list[Column] | None:
    """The two axes and the signal; or None for no matrix, with the rows read in `head`."""
    for index in range(_MAX_TITLE_ROWS):
        head += islice(rows, index + _ROWS_AHEAD - len(head))
        if index >= len(head):
            break
        header = head[index]
        below = [row for row in head[index + 1 :] if not row.remark and row.numbers]
        if not below:
            continue
        side = next(i for i, cell in enumerate(below[0].cells) if cell)
        width = max(len(row.cells) for row in below) - side - 1
        corner, ticks = header.cells[:-width], header.cells[-width:]
        has_label = not any(map(is_number, corner))
        least = _MIN_TICKS if has_label else _MIN_TICKS_UNLABELLED
        is_framed = len(ticks) == width >= least and is_number(below[0].cells[side])
        if is_framed and (axis := _axis(ticks, header.line)):
            rest, repeat = chain(head[index + 1 :], rows), header.cells
            body = (row for row in rest if not row.remark and row.cells != repeat)
            above = [cell for row in head[:index] for cell in row.cells]
            return _columns(body, side, *axis, " ".join(corner), above, layout)
        if header.numbers >= _MIN_TICKS and not header.remark:
            break
    return None


def _axis(cells: Sequence[str], line: int) -> tuple[np.ndarray, str] | None:
    """The values and the unit of cells such as "0.1" or "B = 0.1 T", if they run one way."""
    ticks = [_TICK.fullmatch(cell) for cell in cells]
    unit = Counter(tick and tick[2] for tick in ticks).most_common(1)[0][0]
    if unit is None or (unit and not is_unit(unit)):
        return None
    good = [tick[1] for tick in ticks if tick and tick[2] == unit]
    try:
        values = parse_numbers(good, [line] * len(good))
    except ValueError:
        return None
    steps = np.diff(values)
    if not ((steps > 0).all() or (steps < 0).all()):
        return None
    if len(good) == len(cells):
        return values, unit
    if len(good) < _MIN_TICKS_UNLABELLED:
        return None
    bad = next(cell for cell, tick in zip(cells, ticks, strict=True) if not tick or tick[2] != unit)
    raise InputError(f"line {line} has {bad[:40]!r} where a bias or field of its matrix belongs.")


def _columns(
    body: Iterable[Row],
    side: int,
    across: np.ndarray,
    across_unit: str,
    corner: str,
    above: list[str],
    layout: Layout,
) -> list[Column]:
    lines: list[np.ndarray] = []
    for row in first_to_last(body, lambda row: row.numbers >= 2):
        lines.append(values := np.full(len(across) + 1, np.nan))
        check_size(len(lines) * len(across))
        cells = row.cells[side:]
        if len(cells) > len(values):
            raise InputError(f"line {row.line} has more cells than the matrix's first row.")
        try:
            values[: len(cells)] = parse_numbers(cells, [row.line] * len(cells))
        except ValueError as fault:
            raise InputError(f"{fault}.") from None
    table = np.array(lines)
    down, signal = table[:, 0], table[:, 1:]
    if across[0] in (0, 1) and (np.diff(across) == 1).all() and not across_unit:
        raise InputError(
            "the first row of its matrix only numbers the columns. Put the biases or fields there."
        )

    labels = [part.strip() for text in (corner, *above) for part in _LABEL_BREAK.split(text)]
    slow, fast = _axis_labels(corner, labels)
    sides = [(down[:, None], ""), (across, across_unit)]
    if not _slow_is_down(down, across, corner, (slow, fast), layout):
        sides.reverse()
    columns = [
        make_column(label, np.broadcast_to(values, signal.shape), unit)
        for label, (values, unit) in zip((slow, fast), sides, strict=True)
    ]
    others = [label for label in labels if label not in (column.label for column in columns)]
    # Even with no unit, a title that says dV/dI must not pass for a conductance.
    inverse = [label for label in others if claims(label, "differential resistance") is not None]
    inverse += [label for label in others if label.casefold() == "resistance"]
    name = _label(others, *_SIGNALS) or next(iter(inverse), "signal")
    return [*columns, make_column(name, signal)]


def _axis_labels(corner: str, labels: Sequence[str]) -> tuple[str, str]:
    """Those of the stepped axis and of the bias; or of two other axes, if the corner names them."""
    parts = [part.strip() for part in _LABEL_BREAK.split(corner)]
    columns = [make_column(part, np.empty(0)) for part in parts if part and not is_number(part)]
    stepped = [c for c in columns if not c.may_be("bias", "energy", *_SIGNALS)]
    known = [c.label for c in stepped if c.axis_kind != "setting" or c.may_be("field")]
    if len(known) == 2:
        return known[0], known[1]
    named = [c.label for c in stepped if is_unit(c.unit) or len(stepped) == 1 < len(columns)]
    titled = _label(labels, "field") or _label(labels, "gate")
    slow = next(iter(known + named), titled or "stepped value")
    # A field whose unit stands in a title.
    if titled and not split_label(slow)[1] and claims(slow, "field") is not None:
        slow = titled
    return slow, _label(labels, "bias") or "bias"


def _label(labels: Sequence[str], *roles: str) -> str:
    """The first label that names one of the roles and has a unit, and is no fixed setting."""
    for label in labels:
        name, unit = split_label(label)
        is_setting = "=" in name or is_number(name.rpartition(" ")[2])
        has_role = any(claims(name, role) is not None for role in roles)
        if has_role and is_unit(unit) and not is_setting:
            return label
    return ""


def _slow_is_down(
    down: np.ndarray, across: np.ndarray, corner: str, labels: tuple[str, str], layout: Layout
) -> bool:
    named = [" ".join(part.split()) for part in _LABEL_BREAK.split(corner)]
    if labels[1] in named and claims(split_label(labels[1])[0], "bias") is None:
        return True
    if layout.rows is not None:
        return layout.rows != "bias"
    clues = set()
    if _straddles_zero(down) != _straddles_zero(across):
        clues.add(_straddles_zero(across))
    is_slow = [
        part == labels[0]
        for part in named
        if part == labels[0] or claims(split_label(part)[0], "bias") is not None
    ]
    # A lone label may belong to either axis, so it yields to the numbers.
    if len(is_slow) == 2 or (is_slow == [True] and not clues):
        clues.add(is_slow[0])
    if len(clues) != 1:
        raise InputError(
            "cannot tell which side of its matrix is the bias. Set `rows` to 'bias' if the biases "
            "run down the first column, or else to 'field' or 'gate'."
        )
    return clues.pop()


def _straddles_zero(values: np.ndarray) -> bool:
    return bool(min(-np.nanmin(values), np.nanmax(values)) > 0.3 * np.nanmax(np.abs(values)))
