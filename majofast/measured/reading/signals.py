"""Which columns hold the measured signal, and the conductance that follows from them."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.measured import units
from majofast.measured.data import LOCAL, NONLOCAL, QUANTA
from majofast.measured.reading.columns import Column
from majofast.measured.reading.roles import Roles

# The kinds of signal, from the most direct to the least, with what each one is a measure of.
_KINDS = {
    "conductance": "dI/dV",
    "differential resistance": "dV/dI",
    "lock-in": "dI/dV",
    "current": "I",
    "resistance": None,
    "unnamed": "dI/dV",
}
# In e²/h, nA and ohm.
_FACTORS = {
    "dI/dV": units.QUANTA_PER_UNIT,
    "dV/dI": units.OHM_PER_UNIT,
    "V/I": units.OHM_PER_UNIT,
    "I": {unit: 1e9 * factor for unit, factor in units.AMPERE_PER_UNIT.items()},
}
_BY_COUNT = {1: LOCAL[:1], 2: LOCAL, 4: ("g_ll", "g_lr", "g_rl", "g_rr")}
_SIDE = re.compile(r"(?:^| |g)([lr][lr]|left|right|l|r)\b")
_CURRENT_OVER_BIAS = re.compile(r"di ?(l|r|1|2)(?:eft|ight)? ?d[vu] ?(l|r|1|2)(?:eft|ight)?\b")
_NUMBERED = re.compile(r"\bg ?([12])([12])\b")
_ACROSS = re.compile(r"\b(?:non ?local|g ?nl)\b")
_NOT_LINEAR = re.compile(r"\b(?:log\d*|ln|d2i\w*)\b")
_QUADRATURES = (
    re.compile(r"\b(?:(?:li|cond)?x|in phase)\b"),
    re.compile(r"\b(?:(?:li|cond)?y|out of phase|quadrature)\b"),
)
_VOLTAGE = re.compile(
    r"\b(?:(?:d|delta) ?[vu](?: ?(?:ac|sd|xx|\d))?|[vu] ?(?:ac|xx|diff|[24][ptw]))\b"
)


class Signal(NamedTuple):
    """One signal at each point: a conductance, or a direct current that is yet to be derived.

    `end` is its name in the conductance matrix, or empty if the file does not say.
    """

    end: str
    label: str
    values: np.ndarray
    unit: str
    is_current: bool


def read_signals(roles: Roles, bias: np.ndarray | None) -> list[Signal]:
    """The file's signals, local ones first. `bias` is None if it was not swept."""
    named = roles.named("conductance")
    columns = named or _candidates(roles)
    ends = [_end(column, roles.biased_side) for column in columns]
    local = [end for end in ends if end not in NONLOCAL]
    if not ends or len(set(ends)) < len(ends) or ("" in ends and len(local) > 1):
        if not named:
            raise roles.undecided("conductance")
        if len(columns) not in _BY_COUNT:
            raise InputError("`conductance` takes 1, 2 or 4 columns: g_ll, g_lr, g_rl, g_rr.")
        ends = list(_BY_COUNT[len(columns)])
    signals = [_signal(roles, *pair, bias) for pair in zip(roles.take(columns), ends, strict=True)]
    return sorted(signals, key=lambda signal: (signal.end in NONLOCAL, signal.end))


def as_conductance(
    signal: Signal, values: np.ndarray, bias: np.ndarray, notes: list[str]
) -> np.ndarray:
    """The signal's map as dI/dV, in e²/h if its unit is known."""
    if signal.is_current:
        factor = 1e-6 * units.KLITZING if signal.unit == QUANTA else 1.0
        values = factor * np.gradient(values, bias, axis=-1)
    if signal.end not in NONLOCAL and np.nansum(values) < 0:
        notes.append(f"{signal.label!r} gives a negative local conductance; its sign is turned.")
        return -values
    return values


def is_differential(column: Column) -> bool:
    """Whether the name or the unit is that of a dI/dV or a dV/dI."""
    kinds = ("conductance", "differential resistance", "lock-in")
    return not column.is_logged and _kind(column) in kinds


def _kind(column: Column) -> str:
    named = [kind for kind in _KINDS if kind != "unnamed" and column.may_be(kind)]
    if column.is_in(units.QUANTA_PER_UNIT):
        return "conductance"
    if column.is_in(units.OHM_PER_UNIT):
        is_differential = {"differential resistance", "lock-in"} & set(named)
        return "differential resistance" if is_differential else "resistance"
    if column.is_in(units.MEV_PER_UNIT) and column.words in ("x", "y", "r"):
        return "lock-in"
    if column.is_in(units.AMPERE_PER_UNIT) and not named:
        return "current"
    return named[0] if named else "unnamed"


def _candidates(roles: Roles) -> list[Column]:
    def is_free(column: Column) -> bool:
        has_role = column.may_be("field", "bias", "gate", "repeat")
        is_voltage = column.is_in(units.MEV_PER_UNIT)
        is_signal = _kind(column) in ("conductance", "differential resistance")
        return not has_role or (is_signal and not is_voltage)

    free = [c for c in roles.unused if not c.is_logged and is_free(c)]
    constant = [c for c in free if not (c.varies or c.fault)]
    roles.notes += [
        f"Left out column {c.label!r}, which never changes."
        for c in constant
        if _kind(c) == "conductance"
    ]
    free = [c for c in free if c not in constant]
    for kind in _KINDS:
        if columns := [column for column in free if _kind(column) == kind]:
            columns = [column for column in columns if not column.fault] or columns[:1]
            return _in_phase(columns)
    return []


def _in_phase(columns: list[Column]) -> list[Column]:
    """A lock-in's X is the signal, unless its phase was set so that more of it is in Y."""
    x, y = ([c for c in columns if part.search(c.words)] for part in _QUADRATURES)
    if not 0 < len(x) < len(columns):
        return columns
    if len(x) == len(y) == 1 and _structure(y[0]) > _structure(x[0]):
        label = f"{x[0].label} + i {y[0].label}"
        return [replace(x[0], label=label, values=x[0].values + 1j * y[0].values)]
    return x


def _structure(column: Column) -> float:
    """The covariance of neighbouring points, to which white noise adds nothing."""
    values = column.finite.real
    values = values - values.mean() if values.size else values
    return float(values[1:] @ values[:-1])


def _end(column: Column, biased: str) -> str:
    """The place in the conductance matrix: the end whose current it is, then the one biased."""
    if pair := _CURRENT_OVER_BIAS.search(column.words) or _NUMBERED.search(column.words):
        return "g_" + "".join(pair.groups()).replace("1", "l").replace("2", "r")
    side = _SIDE.search(column.words)
    # An R may also be a resistance, or a lock-in's magnitude.
    is_other_r = _kind(column) in ("lock-in", "resistance", "differential resistance")
    if side is None or (is_other_r and side[1] == "r"):
        if _ACROSS.search(column.words):
            return "g_lr" if biased == "r" else "g_rl"
        return biased and f"g_{biased}{biased}"
    if len(side[1]) == 2:
        return f"g_{side[1]}"
    own = side[1][0]
    if _ACROSS.search(column.words):
        return "g_lr" if own == "l" else "g_rl"
    return f"g_{own}{biased or own}"


def _signal(roles: Roles, column: Column, end: str, bias: np.ndarray | None) -> Signal:
    layout, notes, label = roles.layout, roles.notes, repr(column.label)
    unit = roles.unit(column, "conductance")
    kind = _kind(replace(column, unit=unit))
    if calibrated := _calibration(roles, unit, end, kind):
        notes.append(f"{label} is converted with the circuit's gain and excitation.")
        scale, unit, kind = calibrated
        column = replace(column, values=scale * column.values)
    quantity = layout.quantity or _KINDS[kind]
    if bias is None and quantity in ("I", "V/I"):
        raise InputError(
            f"{label} is taken at one bias, so it cannot be differentiated. Set `quantity` to "
            "'dI/dV' if it is a lock-in's signal."
        )
    if quantity is None:
        raise InputError(
            f"{label} is a resistance, which may be dV/dI or V/I. Set `quantity` to one of them."
        )
    if layout.quantity is None and (_NOT_LINEAR.search(column.words) or unit.casefold() == "db"):
        raise InputError(
            f"{label} seems to be a logarithm or a second derivative. Name another column with "
            "`conductance`, or set `quantity` if it is a plain signal after all."
        )
    values = roles.scaled(column, "conductance", notes)
    if np.iscomplexobj(values):
        phase = np.angle(np.nansum(values**2)) / 2
        values = (values * np.exp(-1j * phase)).real
        notes.append(
            f"{label} is complex; its part at a phase of {np.degrees(phase):.0f}° is used."
        )
    if layout.quantity is None and end not in NONLOCAL and bias is not None:
        _check_parity(values, bias, quantity, kind, label)
    if layout.quantity is None and not calibrated and _is_voltage(column, unit, kind):
        if not layout.conductance:
            raise InputError(
                f"{label} is a voltage, which measures a resistance under a current bias, and a "
                "conductance behind a current amplifier. Set `quantity` to 'dV/dI' or to 'dI/dV'."
            )
        notes.append(f"{label} is a voltage, and is taken as dI/dV because `conductance` names it.")

    factor = units.conversion(unit, _FACTORS[quantity])
    if factor is None and layout.conductance_unit and not calibrated:
        raise InputError(
            f"`conductance_unit` is {unit!r}, which is no unit of {quantity}. "
            "Use one such as e^2/h, 2e^2/h or uS for dI/dV, kOhm for a resistance or nA for I."
        )
    values = values * (factor or 1.0)
    if quantity in ("dV/dI", "V/I"):
        # Ohm to e²/h, or ohm and mV to nA.
        numerator: float | np.ndarray = units.KLITZING if factor else 1.0
        if quantity == "V/I" and bias is not None:
            numerator = 1e6 * bias
        values = numerator / np.where(values == 0, np.nan, values)
    if quantity != "dI/dV":
        notes.append(f"{label} is taken as {quantity}, and converted to dI/dV.")
    is_current = quantity in ("I", "V/I")
    own_unit = "" if quantity != "dI/dV" else unit
    return Signal(end, column.label, values, QUANTA if factor else own_unit, is_current)


def _calibration(roles: Roles, unit: str, end: str, kind: str) -> tuple[float, str, str] | None:
    """The factor, the new unit and the new kind of a signal that is in volts or amperes."""
    layout = roles.layout
    drained, biased = (end[2], end[3]) if end else (roles.file_side,) * 2
    if end in NONLOCAL and roles.file_side and not roles.biased_side:
        drained, biased = "rl" if roles.file_side == "l" else "lr"
    millivolts = units.conversion(unit, units.MEV_PER_UNIT)
    amperes = units.conversion(unit, units.AMPERE_PER_UNIT)
    if layout.quantity in ("dV/dI", "V/I") or kind == "differential resistance":
        return None
    if millivolts and (gain := layout.at_end("current_gain", drained)):
        amperes = 1e-3 * millivolts / gain
    is_direct = layout.quantity == "I" or (kind == "current" and layout.quantity is None)
    if amperes and not is_direct and (microvolts := layout.at_end("excitation", biased)):
        return 1e6 * amperes / microvolts, "S", "lock-in"
    if millivolts and amperes:
        return amperes, "A", "lock-in" if kind in ("lock-in", "conductance") else "current"
    if layout.excitation and not (is_direct or units.conversion(unit, units.QUANTA_PER_UNIT)):
        raise InputError(
            "`excitation` needs a signal in amperes, or one in volts and a `current_gain`. Give "
            "`conductance_unit` if the file has none."
        )
    return None


def _is_voltage(column: Column, unit: str, kind: str) -> bool:
    """Whether all that the file says of a signal is that it is a voltage."""
    if kind == "unnamed" and units.canonical_unit(unit) in units.MEV_PER_UNIT:
        return True
    return kind in ("unnamed", "lock-in") and bool(_VOLTAGE.search(column.words))


def _check_parity(
    values: np.ndarray, bias: np.ndarray, quantity: str, kind: str, label: str
) -> None:
    """A direct current changes sign with the bias, and a local conductance does not."""
    known = np.isfinite(values) & np.isfinite(bias)
    if not known.any():
        return
    values, bias = values[known], bias[known]
    low, high = np.quantile(bias, [0.15, 0.85])
    below, above = np.median(values[bias <= low]), np.median(values[bias >= high])
    is_odd = below * above < 0 and abs(above - below) > np.std(values)
    # An amplifier's offset may keep a current on one side of zero.
    is_two_sided = min(-low, high) > 0.3 * max(-low, high)
    if not is_odd and (is_two_sided or quantity == "I") and np.ptp(values):
        is_odd = abs(np.corrcoef(bias, values)[0, 1]) > 0.9
    if quantity == "I" and not is_odd:
        raise InputError(
            f"{label} is a current that does not change sign with the bias. Set `quantity` to "
            "'dI/dV' if it is a lock-in's signal, or to 'I' if it is the direct current."
        )
    if is_odd and kind in ("unnamed", "lock-in"):
        raise InputError(
            f"{label} changes sign with the bias or follows it, as a direct current does. "
            "Set `quantity` to 'I' if it is one, or to 'dI/dV' if not."
        )
