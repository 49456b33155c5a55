"""Which columns hold the measured signal, and the conductance that follows from them."""

import re
from typing import NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.measured import units
from majofast.measured.columns import Column
from majofast.measured.roles import Roles

QUANTA = "e^2/h"
LOCAL, NONLOCAL = ("g_ll", "g_rr"), ("g_lr", "g_rl")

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


class Signal(NamedTuple):
    """One signal at each point: a conductance, or a direct current that is yet to be derived.

    `end` is its name in the conductance matrix, or empty if the file does not say.
    """

    end: str
    label: str
    values: np.ndarray
    unit: str
    is_current: bool


def read_signals(roles: Roles, bias: np.ndarray) -> list[Signal]:
    """The file's signals, local ones first."""
    if columns := roles.named("conductance"):
        ends = [_end(column) for column in columns]
        if len(columns) > 1 and ("" in ends or len(set(ends)) < len(ends)):
            if len(columns) not in _BY_COUNT:
                raise InputError("`conductance` takes 1, 2 or 4 columns: g_ll, g_lr, g_rl, g_rr.")
            ends = list(_BY_COUNT[len(columns)])
    else:
        columns = _candidates(roles)
        ends = [_end(column) for column in columns]
        if len(columns) != 1 and (not ends or "" in ends or len(set(ends)) < len(ends)):
            raise roles.undecided("conductance")
    signals = [_signal(roles, *pair, bias) for pair in zip(roles.take(columns), ends, strict=True)]
    return sorted(signals, key=lambda signal: (signal.end in NONLOCAL, signal.end))


def differentiate(current: np.ndarray, bias: np.ndarray, signal: Signal) -> np.ndarray:
    """dI/dV along the last axis, in e²/h if the current's unit is known."""
    slope = np.gradient(current, bias, axis=-1)
    return slope * 1e-6 * units.KLITZING if signal.unit == QUANTA else slope


def _kind(column: Column) -> str:
    unit = units.canonical_unit(column.unit)
    named = [kind for kind in _KINDS if kind != "unnamed" and column.claim(kind) is not None]
    if unit in units.QUANTA_PER_UNIT:
        return "conductance"
    if unit in units.OHM_PER_UNIT:
        is_differential = {"differential resistance", "lock-in"} & set(named)
        return "differential resistance" if is_differential else "resistance"
    if unit in units.AMPERE_PER_UNIT and not named:
        return "current"
    return named[0] if named else "unnamed"


def _candidates(roles: Roles) -> list[Column]:
    def is_free(column: Column) -> bool:
        has_role = any(
            column.claim(role) is not None for role in ("field", "bias", "gate", "repeat")
        )
        is_voltage = units.canonical_unit(column.unit) in units.MEV_PER_UNIT
        is_signal = _kind(column) in ("conductance", "differential resistance")
        return not has_role or (is_signal and not is_voltage)

    free = [c for c in roles.unused if (c.varies or c.fault) and not c.is_logged and is_free(c)]
    for kind in _KINDS:
        if columns := [column for column in free if _kind(column) == kind]:
            columns = [column for column in columns if not column.fault] or columns[:1]
            # A lock-in's X is the signal; its Y and R add nothing.
            in_phase = [column for column in columns if re.search(r"\bx\b", column.words)]
            return in_phase if 0 < len(in_phase) < len(columns) else columns
    return []


def _end(column: Column) -> str:
    side = _SIDE.search(column.words)
    is_magnitude = _kind(column) in ("lock-in", "resistance") and side and side[1] == "r"
    if side is None or is_magnitude:
        return ""
    return "g_" + (side[1] if len(side[1]) == 2 else side[1][0] * 2)


def _signal(roles: Roles, column: Column, end: str, bias: np.ndarray) -> Signal:
    layout, notes, label = roles.layout, roles.notes, repr(column.label)
    unit = layout.conductance_unit or column.unit
    kind = _kind(Column(column.label, column.name, unit, column.values, column.long_name))
    quantity = layout.quantity or _KINDS[kind]
    if quantity is None:
        raise InputError(
            f"{label} is a resistance, which may be dV/dI or V/I. Set `quantity` to one of them."
        )
    values = roles.scaled(column, "conductance", notes)
    if np.iscomplexobj(values):
        phase = np.angle(np.nansum(values**2)) / 2
        values = (values * np.exp(-1j * phase)).real
        notes.append(
            f"{label} is complex; its part at a phase of {np.degrees(phase):.0f}° is used."
        )
    if layout.quantity is None and end not in NONLOCAL:
        _check_parity(values, bias, quantity, kind, label)

    factor = _FACTORS[quantity].get(units.canonical_unit(unit))
    if factor is None and layout.conductance_unit:
        raise InputError(
            f"`conductance_unit` is {unit!r}, which is no unit of {quantity}. "
            "Use one such as e^2/h, 2e^2/h or uS for dI/dV, kOhm for a resistance or nA for I."
        )
    values = values * (factor or 1.0)
    if quantity in ("dV/dI", "V/I"):
        # Ohm to e²/h, or ohm and mV to nA.
        numerator = 1e6 * bias if quantity == "V/I" else units.KLITZING if factor else 1.0
        values = numerator / np.where(values == 0, np.nan, values)
    if quantity != "dI/dV":
        notes.append(f"{label} is taken as {quantity}, and converted to dI/dV.")
    is_current = quantity in ("I", "V/I")
    own_unit = "" if quantity != "dI/dV" else unit
    return Signal(end, column.label, values, QUANTA if factor else own_unit, is_current)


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
    if quantity == "I" and not is_odd:
        raise InputError(
            f"{label} is a current that does not change sign with the bias. Set `quantity` to "
            "'dI/dV' if it is a lock-in's signal, or to 'I' if it is the direct current."
        )
    if is_odd and kind in ("unnamed", "lock-in"):
        raise InputError(
            f"{label} changes sign with the bias, as a direct current does. Set `quantity` to "
            "'I' if it is one, or to 'dI/dV' if not."
        )
