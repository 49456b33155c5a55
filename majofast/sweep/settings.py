"""The settings that a sweep can vary, and the three ways to give one: fixed, an axis or drawn."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

MAX_AXIS = 100_000
LAWS = ("uniform", "log_uniform", "choice")


@dataclass(frozen=True)
class Draw:
    """A setting that is drawn anew for every wire.

    Attributes
    ----------
    law
        "uniform" or "log_uniform" between two `values`, or a "choice" among the `values`.
    weights
        The relative frequencies of a choice. Empty means equal.
    """

    law: str
    values: tuple[Any, ...]
    weights: tuple[float, ...] = ()

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the table that stands for this draw in a TOML file."""
        weights = {"weights": list(self.weights)} if self.weights else {}
        return {self.law: list(self.values), **weights}


@dataclass(frozen=True)
class Quantity:
    """What a setting or a result means, and which values it can take."""

    meaning: str
    units: str = ""
    sign: Literal["any", "positive", "non-negative"] = "any"
    whole: bool = False
    # A setting with names is stored as the position of its name here: append, never reorder.
    names: tuple[str, ...] = ()


# In the order of the file's dimensions.
SETTINGS = {
    "sigma": Quantity("standard deviation of the disorder", "meV", "non-negative"),
    "length": Quantity("wire length", "µm", "positive"),
    "mu": Quantity("chemical potential", "meV"),
    "delta": Quantity("pairing at zero field", "meV", "non-negative"),
    "alpha": Quantity("spin-orbit strength", "eV Å"),
    "mass": Quantity("effective mass", "m_e", "positive"),
    "spacing": Quantity("lattice spacing", "nm", "positive"),
    "closing_field": Quantity("Zeeman energy at which the pairing closes", "meV", "positive"),
    "correlation_length": Quantity("correlation length of the disorder", "µm", "non-negative"),
    "kind": Quantity("end feature", names=("plain", "dot", "smooth", "dot+smooth")),
    "feature_end": Quantity("end that has the feature", names=("left", "right", "both")),
    "dot_length": Quantity("length of the dot", "µm", "positive"),
    "dot_depth": Quantity("depth of the dot", "meV"),
    "smooth_height": Quantity("height of the smooth potential", "meV"),
    "smooth_width": Quantity("width of the smooth potential", "µm", "positive"),
    "lead_mu": Quantity("chemical potential of the leads", "meV"),
    "barrier_sites": Quantity("sites in the barriers", "", "non-negative", whole=True),
    "barrier_height": Quantity("height of the barriers", "meV"),
    "lead_mu_right": Quantity("chemical potential of the right lead", "meV"),
    "barrier_sites_right": Quantity("sites in the right barrier", "", "non-negative", whole=True),
    "barrier_height_right": Quantity("height of the right barrier", "meV"),
}
ZEEMAN = Quantity("Zeeman energy", "meV")


def rounded(value: float) -> float:
    """Round to 12 digits, so that a typed 0.3 and a computed 0.1 + 0.2 are the same wire."""
    return float(f"{value:.12g}") + 0.0  # adding zero turns -0.0 into 0.0


def parse_setting(given: Any, quantity: Quantity) -> Any:
    """Return a fixed value, a tuple (an axis) or a `Draw`. Raises ValueError with the reason."""
    if isinstance(given, Draw):
        given = given.to_dict()
    if isinstance(given, Mapping):
        return _parse_draw(given, quantity)
    if _is_list(given) or (isinstance(given, str) and ("," in given or ":" in given)):
        return parse_axis(given, quantity)
    return parse_value(given, quantity)


def parse_axis(given: Any, quantity: Quantity) -> tuple[Any, ...]:
    """Return the values of a list, of "A,B,C" or of "START:STOP:COUNT"."""
    if isinstance(given, Mapping | Draw):
        raise ValueError("cannot be drawn; give a list or START:STOP:COUNT")
    if isinstance(given, str):
        given = _parse_range(given) if ":" in given else given.strip().rstrip(",").split(",")
    values = parse_values(given, quantity)
    value, count = Counter(values).most_common(1)[0]
    if count > 1:
        raise ValueError(f"has {value} {count} times; the values of an axis must differ")
    return values


def parse_values(given: Any, quantity: Quantity) -> tuple[Any, ...]:
    """Return a list's checked values. A lone value counts as a list of one."""
    items = list(given) if _is_list(given) else [given]
    if not 1 <= len(items) <= MAX_AXIS:
        raise ValueError(f"has {len(items):,} values; give between 1 and {MAX_AXIS:,}")
    return tuple(parse_value(item, quantity) for item in items)


def parse_value(given: Any, quantity: Quantity) -> Any:
    """Return one checked number or name."""
    if quantity.names:
        name = str(given).strip().lower()
        if name not in quantity.names:
            raise ValueError(f"must be one of {', '.join(quantity.names)}, not {given!r}")
        return name
    value = _parse_number(given)
    if (quantity.sign == "positive" and value <= 0) or (quantity.sign != "any" and value < 0):
        raise ValueError(f"must be {quantity.sign}, not {value:g}")
    if quantity.whole and not value.is_integer():
        raise ValueError(f"must be a whole number, not {value:g}")
    return int(value) if quantity.whole else value


def possible_values(setting: Any) -> tuple[Any, ...]:
    """Return the values that a parsed setting takes, or the two limits of its range."""
    if isinstance(setting, Draw):
        return setting.values
    return setting if isinstance(setting, tuple) else (setting,)


def describe(setting: Any) -> str:
    """Return a parsed setting in a few words, as it could be typed."""
    if isinstance(setting, Draw):
        parts = (f"{key} = {values}" for key, values in setting.to_dict().items())
        return f"{{{', '.join(parts)}}}"
    if not isinstance(setting, tuple):
        return "not set" if setting is None else str(setting)
    if len(setting) > 3 and not isinstance(setting[0], str):
        text = f"{setting[0]:.12g}:{setting[-1]:.12g}:{len(setting)}"
        if tuple(rounded(value) for value in _parse_range(text)) == setting:
            return text
    words = [f"{value:.12g}" if isinstance(value, float) else value for value in setting]
    if len(words) > 16:
        return f"{', '.join(map(str, words[:8]))}, ... {words[-1]} ({len(words)} values)"
    return ", ".join(map(str, words)) or "none"


def _is_list(given: Any) -> bool:
    scalar = isinstance(given, str) or getattr(given, "ndim", None) == 0
    return isinstance(given, Iterable) and not scalar


def _parse_number(given: Any) -> float:
    if isinstance(given, np.ndarray) and given.ndim == 0:
        given = given.item()
    try:
        if isinstance(given, bool) or not isinstance(given, Real | str):
            raise ValueError
        value = float(given)
    except (ValueError, OverflowError):
        raise ValueError(
            f"has {given!r} where a number is expected (with a decimal point and no unit)"
        ) from None
    if not math.isfinite(value):
        raise ValueError(f"must be finite, not {value}")
    return rounded(value)


def _parse_range(text: str) -> list[float]:
    parts = text.split(":")
    if len(parts) != 3:
        raise ValueError(f"is {text!r}; write START:STOP:COUNT or A,B,C")
    start, stop, count = map(_parse_number, parts)
    if not count.is_integer() or not 1 <= count <= MAX_AXIS or (count == 1 and start != stop):
        raise ValueError(
            f"is {text!r}; in START:STOP:COUNT the last part is the number of values, "
            f"a whole number from 2 to {MAX_AXIS:,}"
        )
    values = np.linspace(start, stop, int(count))
    # A range through zero leaves a rounding error there, which 12 digits would keep.
    values[1:-1][np.abs(values[1:-1]) < 1e-14 * abs(stop - start)] = 0.0
    return values.tolist()


def _parse_draw(given: Mapping[str, Any], quantity: Quantity) -> Draw:
    law = next((key for key in given if key in LAWS), None)
    if law is None or set(given) - {law, "weights" if law == "choice" else law}:
        raise ValueError(
            f"is a table with the keys {list(given)}; to draw it per wire, write "
            "{uniform = [LOW, HIGH]}, {log_uniform = [LOW, HIGH]} or "
            "{choice = [A, B], weights = [1, 1]}"
        )
    values = parse_values(given[law], quantity)
    if law == "choice":
        if "weights" not in given:
            return Draw(law, values)
        weights = parse_values(given["weights"], Quantity("weight"))
        if len(weights) != len(values) or min(weights) <= 0:
            raise ValueError(f"needs {len(values)} positive weights, not {list(weights)}")
        return Draw(law, values, weights)
    if quantity.names:
        raise ValueError(f"is a name and cannot be {law}; use a choice")
    if len(values) != 2 or values[0] >= values[1]:
        raise ValueError(f"needs {law} = [LOW, HIGH] with LOW below HIGH, not {list(values)}")
    if law == "log_uniform" and values[0] <= 0:
        raise ValueError(f"needs positive limits for log_uniform, not {list(values)}")
    return Draw(law, values)
