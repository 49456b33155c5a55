"""The form that every lab file is read into: named columns of one shape."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from majofast.errors import InputError
from majofast.measured.units import TESLA_PER_UNIT, canonical_unit

MAX_VALUES = 10_000_000

# For each role, the names that claim it, from the plainest to the loosest.
_NAMES = {
    "field": (
        r".*zeeman.*|[ve] ?z",
        r"(?:.* )?(?:b ?(?:[xyz]|par|parallel|ext|field)?|field|magnet|magneticfield)(?: .*)?",
    ),
    "energy": (r"(?:.* )?(?:e ?(?:s|0|1|min)?|energy|energies|splitting|level)(?: .*)?",),
    "bias": (r".*bias.*|v ?(?:sd|ds|dc|b)", r"v|voltage"),
    "conductance": (r"g ?(?:ll|rr)", r".*(?:conductance|di ?dv).*|g|g (?:left|right|l|r)"),
}
_NEVER = re.compile(r".*\b(?:err|error|std|sigma|uncertainty)\b.*")


@dataclass(frozen=True)
class Column:
    """One quantity of a file. `fault` says why it cannot be used, should it be chosen."""

    name: str
    unit: str
    values: np.ndarray
    fault: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def varies(self) -> bool:
        finite = self.values[np.isfinite(self.values)]
        return bool(finite.size and (finite != finite[0]).any())


def check_size(values: int) -> None:
    """Refuse a file with more points than any measured map has, before it is loaded."""
    if values > MAX_VALUES:
        raise InputError(
            f"it holds {values:,} points and the limit is {MAX_VALUES:,}. "
            "Save one map or curve to a file of its own."
        )


def list_columns(columns: Sequence[Column]) -> str:
    """The columns by number and label, for a message."""
    shown = [f"{number}: {column.label[:40]!r}" for number, column in enumerate(columns[:12], 1)]
    return ", ".join(shown) + (", ..." if len(columns) > 12 else "")


def named_column(columns: Sequence[Column], key: str | int, flag: str) -> Column:
    """The column that the user named, by its name, its label or its number from 1."""
    wanted = " ".join(str(key).split())
    for spelled in (str, str.casefold):
        matches = [c for c in columns if spelled(wanted) in (spelled(c.name), spelled(c.label))]
        if len(matches) == 1:
            return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise InputError(
        f"{flag} {key!r} does not pick out one column. Give a name or a number from "
        f"{list_columns(columns)}."
    )


def claims(name: str, role: str) -> int | None:
    """How plainly `name` claims `role`: 0 is the plainest, None is no claim."""
    words = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    if _NEVER.fullmatch(words):
        return None
    return next((i for i, names in enumerate(_NAMES[role]) if re.fullmatch(names, words)), None)


def names_a_role(name: str) -> bool:
    """Whether `name` is one that a field, energy, bias or conductance goes by."""
    return any(claims(name, role) is not None for role in _NAMES)


def candidate_columns(columns: Sequence[Column], role: str) -> list[Column]:
    """The columns with the plainest claim to `role`. One that varies beats one that does not."""
    ranked = []
    for column in columns:
        rank = claims(column.name, role)
        if rank is None and role == "field" and canonical_unit(column.unit) in TESLA_PER_UNIT:
            rank = len(_NAMES[role])
        if rank is not None:
            ranked.append(((not (column.fault or column.varies), rank), column))
    best = min((rank for rank, _ in ranked), default=None)
    return [column for rank, column in ranked if rank == best]
