"""The ways to give a setting: fixed, as an axis or drawn."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.recipes.interface import Draw, Profile
from majofast.support.checks import refuse_units
from majofast.support.parameters import Quantity
from majofast.support.ranges import (
    MAX_COUNT,
    Range,
    parse_number,
    parse_range,
    round_digits,
    rounded,
)

LAWS = ("uniform", "log_uniform", "choice")


def parse_setting(name: str, given: Any, quantity: Quantity) -> Any:
    """Return a fixed value, a `Profile`, a tuple (an axis) or a `Draw`."""
    if isinstance(given, Draw | Profile):
        given = plain(given)
    if isinstance(given, Mapping):
        if quantity.per == "site" and set(given) == {"profile"}:
            return Profile(parse_values(name, given["profile"], quantity))
        return _parse_draw(name, given, quantity)
    if is_list(given) or (isinstance(given, str) and ("," in given or ":" in given)):
        return parse_axis(name, given, quantity)
    return parse_value(name, given, quantity)


def parse_axis(name: str, given: Any, quantity: Quantity) -> tuple[Any, ...]:
    """Return what `parse_values` does, if all values differ."""
    values = parse_values(name, given, quantity)
    value, count = Counter(values).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} has {value} {count} times; the values of an axis must differ")
    return values


def parse_values(name: str, given: Any, quantity: Quantity) -> tuple[Any, ...]:
    """Return the checked values of a list, of "A,B,C", of "START:STOP:COUNT" or of a lone value."""
    refuse_units(name, given, quantity.units)
    if isinstance(given, Mapping | Draw):
        raise InputError(f"{name} cannot be drawn; give a list or START:STOP:COUNT")
    if isinstance(given, str) and ":" in given and not quantity.names:
        given = parse_range(name, given).values().tolist()
    elif isinstance(given, str):
        given = given.strip().rstrip(",").split(",")
    items = list(given) if is_list(given) else [given]
    if not 1 <= len(items) <= MAX_COUNT:
        raise InputError(f"{name} has {len(items):,} values; give between 1 and {MAX_COUNT:,}")
    if not (quantity.names or quantity.whole) and {*map(type, items)} == {float}:
        # A long axis is quicker to check by its ends. With any NaN, both are NaN.
        values = np.array(items) + 0.0
        for edge in (values.min(), values.max()):
            quantity.check(name, edge)
        is_rounded = np.abs(values).max() < 1e12 and (round_digits(values) == values).all()
        return tuple(values.tolist() if is_rounded else map(rounded, items))
    return tuple(parse_value(name, item, quantity) for item in items)


def parse_value(name: str, given: Any, quantity: Quantity) -> Any:
    """Return one checked number or word. Words may come in any letter case."""
    if quantity.names:
        spellings = {word.lower(): word for word in quantity.names}
        word = str(given).strip()
        known = word if word in quantity.names else spellings.get(word.lower(), given)
        return quantity.check(name, known)
    if isinstance(given, str):
        is_exact = quantity.whole and given.strip().isdecimal() and len(given) < 100
        given = int(given) if is_exact else parse_number(name, given)
    if not quantity.whole:
        return rounded(quantity.check(name, given))
    return quantity.check(name, rounded(given) if isinstance(given, float) else given)


def possible_values(setting: Any) -> tuple[Any, ...]:
    """Return the values that a parsed setting takes, or the two limits of its range."""
    if isinstance(setting, Draw):
        return setting.values
    return setting if isinstance(setting, tuple) else (setting,)


def plain(setting: Any) -> Any:
    """Return a parsed setting as a TOML file would give it."""
    if isinstance(setting, Draw):
        weights = {"weights": list(setting.weights)} if setting.weights else {}
        return {setting.law: list(setting.values), **weights}
    if isinstance(setting, Profile):
        return {"profile": list(setting.values)}
    return list(setting) if isinstance(setting, tuple) else setting


def describe(setting: Any) -> str:
    """Return a parsed setting in a few words, as it could be typed."""
    if isinstance(setting, Draw | Profile):
        parts = (f"{key} = {values}" for key, values in plain(setting).items())
        return f"{{{', '.join(parts)}}}"
    if not isinstance(setting, tuple):
        return "not set" if setting is None else str(setting)
    if len(setting) > 3 and not isinstance(setting[0], str):
        even = Range(setting[0], setting[-1], len(setting))
        if tuple(map(rounded, even.values())) == setting:
            return "{:.12g}:{:.12g}:{}".format(*even)
    words = [f"{value:.12g}" if isinstance(value, float) else value for value in setting]
    if len(words) > 16:
        return f"{', '.join(map(str, words[:8]))}, ... {words[-1]} ({len(words)} values)"
    return ", ".join(map(str, words)) or "none"


def encode(quantity: Quantity, values: Iterable[float | str]) -> np.ndarray:
    """Return a setting's values as the numbers that the file stores."""
    if quantity.names:
        return np.array([quantity.names.index(str(value)) for value in values], dtype=np.int8)
    return np.array(list(values), dtype=np.int64 if quantity.whole else np.float64)


def decode(quantity: Quantity, stored: np.ndarray) -> np.ndarray:
    """Return stored values, with the codes of a setting that is a word turned into words."""
    names = quantity.names
    return np.array(names, dtype=object)[stored] if names else stored


def is_list(given: Any) -> bool:
    scalar = isinstance(given, str) or getattr(given, "ndim", None) == 0
    return isinstance(given, Iterable) and not scalar


def _parse_draw(name: str, given: Mapping[str, Any], quantity: Quantity) -> Draw:
    law = next((key for key in given if key in LAWS), None)
    if law is None or set(given) - {law, "weights" if law == "choice" else law}:
        raise InputError(
            f"{name} is a table with the keys {list(given)}; to draw it per wire, write "
            "{uniform = [LOW, HIGH]}, {log_uniform = [LOW, HIGH]} or "
            "{choice = [A, B], weights = [1, 1]}"
        )
    values = parse_values(name, given[law], quantity)
    if law == "choice":
        if "weights" not in given:
            return Draw(law, values)
        weights = parse_values(name, given["weights"], Quantity("weight", high=1e300))
        if len(weights) != len(values) or min(weights) <= 0:
            raise InputError(f"{name} needs {len(values)} positive weights, not {list(weights)}")
        return Draw(law, values, weights)
    if quantity.names:
        raise InputError(f"{name} is a word and cannot be {law}; use a choice")
    if len(values) != 2 or values[0] >= values[1]:
        raise InputError(
            f"{name} needs {law} = [LOW, HIGH] with LOW below HIGH, not {list(values)}"
        )
    if law == "log_uniform" and values[0] <= 0:
        raise InputError(f"{name} needs positive limits for log_uniform, not {list(values)}")
    return Draw(law, values)
