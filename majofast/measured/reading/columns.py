"""The form that every lab file is read into, named columns of one shape, and what names mean."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from majofast.errors import InputError
from majofast.measured.units import OF_ANGLE, OF_TEMPERATURE, canonical_unit, is_unit, split_label

MAX_VALUES = 10_000_000
# netCDF fills unwritten cells with 9.97e36, and SCPI meters report an overload as 9.9e37.
_NO_READING = 9e36

_SIDE = r"(?:left|right|l|r)"
# For each role, the names that claim it, from the plainest to the loosest.
_NAMES = {
    "field": (
        r".*zeeman.*|[ve] ?z",
        r"(?!.*(?:electric|displacement|gate))(?:.* )?"
        r"(?:b ?(?:[xyz]|par|parallel|perp|ext|field|set)?|field|magnet|magneticfield)(?: .*)?",
    ),
    "energy": (r"(?:.* )?(?:e ?(?:s|0|1|min)?|energy|energies|splitting|level)(?: .*)?",),
    "bias": (
        r"(?!.*gate)(?:.*bias.*|source drain(?: voltage)?|(?:.* )?v ?(?:sd|ds|dc)(?: .*)?|v ?b)",
        r"v|voltage",
    ),
    "gate": (
        r".*(?:gate|plunger|cutter).*|v ?[a-z]?[gp]\d?"
        r"|(?:.* )?(?:v ?[a-z]?g|[bfpst]g) ?\d*(?: .*)?",
    ),
    "conductance": (
        rf".*(?:conductance|di\w*(?: {_SIDE}| [12])? ?d[vu]).*|"
        rf"(?!v )(?:.* )?g ?(?:[lr][lr]|[12][12]|{_SIDE}|(?:non ?)?local|nl)?|"
        r"g (?:diff|meas|ac)\w*",
    ),
    "differential resistance": (
        rf".*(?:\bdu|dv)(?: ?(?:{_SIDE}|sd|\d))? ?di.*|.*diff\w* resistance.*|r ?(?:d|diff)",
    ),
    "lock-in": (r".*(?:lock ?in|lia|\bli[xy]|sr8\d\d|mfli|demod).*|(?:.* )?i ?ac(?: .*)?",),
    "current": (r"(?:.* )?(?:i ?(?:dc|sd|ds|meas|[lr])?|current)(?: .*)?",),
    "resistance": (r"(?:.* )?(?:r|r(?:xx|sd|ds|ac|dc|[24][ptw])|res|resistance)(?: .*)?",),
    "repeat": (r".*(?:direction|repeat|repetition).*|dir|rep|sweep|pass",),
}
# What is logged beside a measurement, and is never its field, its bias or a signal.
_LOGGED = re.compile(
    r".*\b(?:err|error|std|sigma|uncertainty|time\w*|elapsed|temp\w*|leak\w*|theta|angle"
    r"|(?<!in )(?<!out of )phase|freq\w*|rate|heater|helium|pressure|excitation"
    r"|thermo\w*|ruo[2x]|cernox|wait|delay)\b.*|index|n|point|unnamed \d+"
)
_LOGGED_UNITS = {"K", "mK", "min", "h", "Hz", "kHz", "MHz", "GHz", "deg", "rad", "°", "%", "mbar"}
_SECONDS = {"s", "ms", "us", "μs", "ns"}  # or siemens, typed in lower case


@dataclass(frozen=True, eq=False)
class Column:
    """One quantity of a file. `fault` says why it cannot be used, should it be chosen.

    Columns share their points if they have the same `measurement`.
    """

    label: str
    name: str
    unit: str
    values: np.ndarray
    long_name: str = ""
    fault: str = ""
    measurement: int = 0

    @property
    def points(self) -> np.ndarray:
        """The real values, in one row."""
        return np.asarray(self.values.real, float).ravel()

    @property
    def finite(self) -> np.ndarray:
        return self.values[np.isfinite(self.values)]

    @cached_property
    def varies(self) -> bool:
        finite = self.finite
        return bool((finite != finite[:1]).any())

    @property
    def words(self) -> str:
        return words(f"{self.name} {self.long_name}")

    @property
    def is_logged(self) -> bool:
        is_time = self.unit in _SECONDS and claims(self.name, "conductance") is None
        return is_time or self.unit in _LOGGED_UNITS or bool(_LOGGED.fullmatch(words(self.name)))

    @property
    def axis_kind(self) -> str:
        """What the column would be as an axis other than the field and the bias."""
        if self.is_in(OF_TEMPERATURE) or re.search(r"\btemp", self.words):
            return "temperature"
        is_turn = self.is_in(OF_ANGLE) and "phase" not in self.words
        if is_turn or re.search(r"\b(?:angle|theta|phi)\b", self.words):
            return "angle"
        return "gate" if self.may_be("gate") else "setting"

    def claim(self, role: str) -> int | None:
        """How plainly the column's names claim `role`: 0 is the plainest, None is no claim."""
        if self.is_logged:
            return None
        # In "dac2 (Vbias)", the brackets hold no unit but what the instrument sets.
        has_purpose = len(self.unit) > 1 and not is_unit(self.unit)
        purpose = self.unit if has_purpose and role in ("field", "bias", "gate") else ""
        ranks = [claims(name, role) for name in (self.name, self.long_name, purpose)]
        return min((rank for rank in ranks if rank is not None), default=None)

    def may_be(self, *roles: str) -> bool:
        return any(self.claim(role) is not None for role in roles)

    def is_in(self, units: Collection[str]) -> bool:
        return canonical_unit(self.unit) in units

    def is_called(self, key: str | int, spelled: Callable[[str], str] = str.casefold) -> bool:
        names = filter(None, (self.name, self.label, self.long_name))
        return spelled(" ".join(str(key).split())) in map(spelled, names)


def make_column(
    label: str, values: np.ndarray, unit: str = "", long_name: str = "", fault: str = ""
) -> Column:
    """A column whose unit is given apart or is part of its `label`."""
    name, own_unit = split_label(label)
    label = " ".join(label.split())
    if unit and not own_unit:
        label = f"{label} ({unit})"
    if (is_unread := np.abs(values) >= _NO_READING).any():
        values = np.where(is_unread, np.nan, values)
    return Column(label, name, unit or own_unit, values, long_name, fault)


def of_measurements(groups: Iterable[list[Column]]) -> list[Column]:
    """The columns of several measurements, each marked with its own."""
    return [replace(c, measurement=index) for index, group in enumerate(groups) for c in group]


def check_size(values: float) -> None:
    """Refuse a file with more points than any measured map has, before it is loaded."""
    if values > MAX_VALUES:
        raise InputError(
            f"it holds {values:,.0f} points and the limit is {MAX_VALUES:,}. "
            "Save one map or curve to a file of its own."
        )


def list_columns(columns: Sequence[Column]) -> str:
    """The columns by number and label, for a message."""
    shown = [f"{number}: {column.label[:40]!r}" for number, column in enumerate(columns[:12], 1)]
    return ", ".join(shown) + (", ..." if len(columns) > 12 else "")


def named_column(columns: Sequence[Column], key: str | int, argument: str) -> Column:
    """The column that the user named, by one of its names or by its number from 1."""
    for spelled in (str, str.casefold):
        if len(matches := [column for column in columns if column.is_called(key, spelled)]) == 1:
            return matches[0]
    if str(key).strip().isdecimal() and 1 <= int(key) <= len(columns):
        return columns[int(key) - 1]
    raise InputError(
        f"`{argument}` {key!r} does not pick out one column. Give a name or a number from "
        f"{list_columns(columns)}."
    )


def words(name: str) -> str:
    """A name in lower case, with single spaces for its punctuation."""
    return " ".join(re.findall(r"[^\W_]+", name[:200].casefold()))


def side_in(name: str) -> str:
    """The one end of the wire that `name` holds as a word, "l" or "r"; or else nothing."""
    sides = {side[0] for side in re.findall(rf"(?<![a-z]){_SIDE}(?![a-z])", name.casefold())}
    return sides.pop() if len(sides) == 1 else ""


def claims(name: str, role: str) -> int | None:
    """How plainly `name` claims `role`: 0 is the plainest, None is no claim."""
    text = words(name)
    return next((i for i, names in enumerate(_NAMES[role]) if re.fullmatch(names, text)), None)


def names_a_role(name: str) -> bool:
    """Whether `name` is one that an axis or a signal goes by."""
    return any(claims(name, role) is not None for role in _NAMES if role != "repeat")
