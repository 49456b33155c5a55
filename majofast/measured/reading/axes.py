"""What a file was measured against: the bias, and up to two values that were stepped."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.measured import units
from majofast.measured.data import MIN_BIAS_POINTS
from majofast.measured.reading import sweeps
from majofast.measured.reading.columns import Column, list_columns, names_a_role
from majofast.measured.reading.roles import Roles, span

# If several columns step together, the first of these kinds names the axis.
_KINDS = ("gate", "angle", "temperature", "setting")
_NO_AXES = ("repeat", "conductance", "differential resistance", "lock-in", "bias")
_RAMPED = 0.5  # the evenness of a set value, which nothing that is measured reaches
_DRIFT = 5e-4  # tesla; a magnet's reading wanders by less


class Axis(NamedTuple):
    """`values` has one for each point. `kind` is "bias", "field" or one of `_KINDS`."""

    kind: str
    values: np.ndarray
    unit: str
    name: str = ""


def find_axes(roles: Roles) -> list[Axis]:
    """The axes from the outermost inwards. The last is the bias, unless that has few values."""
    _refuse_other_drives(roles)
    biases = roles.bias_columns()
    if few := _at_few_biases(roles, biases):
        return few
    if not roles.layout.bias and not any(map(_is_smooth, biases)) and (plane := _plane(roles)):
        return plane
    if not any(column.varies or column.fault for column in biases):
        roles.take([column for column in roles.columns if column.fault and _is_known(column)])
        if all(_is_known(column) for column in roles.columns if column.varies):
            raise InputError(
                f"it sweeps no bias, and is no map of {MIN_BIAS_POINTS} or more points a side over "
                "two gates or a gate and the field, so majofast has no use for it. The columns "
                f"are {list_columns(roles.columns)}."
            )
        raise InputError(
            "no column is a bias voltage that is swept, by its name. If this is dI/dV against a "
            "bias, name that with `bias` and give `bias_unit`; name a magnetic field with `field` "
            "and give `field_unit`. For a map at one bias, name its two axes with `gate` and "
            "`axis`, and for a curve its level with `energy`. The columns are "
            f"{list_columns(roles.columns)}."
        )
    bias = Axis("bias", roles.bias(), "mV")
    if (slow := _slow_axis(roles, bias.values)) is None:
        return [bias]
    return [*_outer_axis(roles, slow, bias), slow, bias]


def _refuse_other_drives(roles: Roles) -> None:
    """No choice of columns or units makes a tunnel spectrum of these."""
    biases = roles.bias_columns()
    # The voltage that a current drives may rise smoothly too, but not in steps as even as its own.
    least = max([_RAMPED, *(_evenness(c) - 0.05 for c in roles.columns if _is_current(c))])
    if any(_evenness(c) > least and not _is_current(c) and not c.is_logged for c in biases):
        return
    named = roles.named("bias")
    has_resistance = any(c.may_be("differential resistance") for c in roles.columns)
    for column in named or roles.columns:
        is_driven = column in biases or column.may_be("bias") or _evenness(column) > _RAMPED
        is_driven |= has_resistance and not biases
        if _is_current(column) and column.varies and is_driven and not column.may_be("field"):
            raise InputError(
                f"it is biased by a current, {column.label!r}, as a Josephson junction is. "
                "majofast measures dI/dV against a bias voltage, and has no use for it."
            )
        if column.unit.endswith("Hz") and _evenness(column) > _RAMPED and (named or not biases):
            raise InputError(
                f"it sweeps a frequency, {column.label!r}, and no bias voltage. majofast measures "
                "dI/dV, and has no use for it."
            )


def _is_known(column: Column) -> bool:
    """Whether its name says that it is something other than a bias."""
    others = ("field", "gate", "conductance", "differential resistance", "resistance")
    return column.axis_kind != "setting" or column.may_be(*others)


def _is_current(column: Column) -> bool:
    if column.unit:
        return column.is_in(units.AMPERE_PER_UNIT)
    return column.words.startswith(("ibias", "i bias", "bias current", "current bias"))


def _evenness(column: Column) -> float:
    """The share of its steps that repeat the one before."""
    steps = np.diff(column.finite.real)
    return np.count_nonzero(np.abs(np.diff(steps)) < 0.01 * np.abs(steps[1:])) / max(len(steps), 1)


def _is_smooth(column: Column) -> bool:
    """False for the reading of a value that is held fixed."""
    return column.varies and bool(np.var(np.diff(column.finite)) < np.var(column.finite))


def _at_few_biases(roles: Roles, biases: list[Column]) -> list[Axis]:
    """Traces along a gate, at some fields and at too few biases for a spectrum, as a fit takes."""
    gates = roles.named("gate") or [c for c in roles.unused if c.may_be("gate") and c.varies]
    if len(biases) != 1 or len(gates) != 1 or not roles.best("field") or biases[0].fault:
        return []
    bias, gate = (len(np.unique(column.finite)) for column in (*biases, *gates))
    if not 1 < bias < MIN_BIAS_POINTS <= gate:
        return []
    return [Axis("bias", roles.bias(), "mV"), Axis("field", *roles.field()), _axis(roles, gates[0])]


def _plane(roles: Roles) -> list[Axis]:
    """Two gates, or a gate and the field, if there is about one point at each pair of values."""
    named = [*roles.named("gate"), *roles.named("axis")]
    fields = roles.best("field")
    gates = [column for column in roles.unused if column.may_be("gate")]
    columns = [column for column in dict.fromkeys([*named, *fields, *gates]) if column.varies]
    points = {column: sweeps.set_points(column.points) for column in columns}
    for first, second in combinations(columns, 2):
        pairs = len(np.unique(points[first] + 1j * points[second]))
        is_grid = _splits(points[first], points[second]) or _splits(points[second], points[first])
        are_components = {first, second} <= {*fields} - {*named}
        if is_grid and pairs > 0.4 * first.values.size and not are_components:
            roles.notes.append("No bias is swept, so this is a map at one bias.")
            axes = [
                Axis("field", *roles.field()) if c in fields and c not in named else _axis(roles, c)
                for c in (first, second)
            ]
            return sorted(axes, key=lambda axis: len(np.unique(axis.values)))
    return []


def _slow_axis(roles: Roles, bias: np.ndarray) -> Axis | None:
    """What changes from trace to trace, or None for a single spectrum."""
    points = np.flatnonzero(np.isfinite(bias))
    traces = np.split(points, sweeps.sweep_starts(bias[points], np.zeros(len(points)))[1:])
    named = [*roles.named("axis"), *roles.named("gate")]
    fields = [c for c in roles.best("field") if c not in named]
    # A spoilt cell in an axis is reported, unless a sound column holds the same.
    for group in (fields, [c for c in roles.unused if c.axis_kind == "gate"]):
        if all(column.fault for column in group):
            roles.take(group)
    stepped = [c for c in roles.unused if c not in fields and _is_stepped(c, bias, traces)]
    stepped.sort(key=lambda column: _rank(column, bias))

    swept = [column for column in fields if _is_swept_field(column, bias)]
    is_single = len(traces) <= 2 and len(np.unique(bias)) > len(bias) / 3
    if not roles.layout.field and (stepped or is_single):
        swept = [column for column in swept if _is_stepped(column, bias, traces)]
    # A field that only follows another axis, as its components follow an angle, is none itself.
    leaders = named or [column for column in stepped if column.axis_kind == "angle"]
    if swept and all(_spans(leader.points, swept[0].points) for leader in leaders):
        return Axis("field", *roles.field())
    for fixed in (c for c in fields if c not in swept and c.finite.size):
        roles.notes.append(f"{fixed.label!r} stays near {np.nanmedian(fixed.points):.4g}.")

    column = next((c for c in (*leaders, *stepped) if c.varies or c.fault), None)
    if column is None and len(traces) <= 2:
        return None
    if column is None:
        roles.notes.append("No column is stepped from sweep to sweep, so the sweeps are numbered.")
        numbers = _held(np.arange(1, len(traces) + 1), traces, len(bias))
        return Axis("setting", numbers, "", "sweep number")
    is_unknown = column.axis_kind == "setting" and not (column.unit or fields or named)
    if is_unknown and roles.layout.field_unit:
        roles.layout = roles.layout.updated(field=roles.columns.index(column) + 1)
        return Axis("field", *roles.field())
    axis = _axis(roles, column)
    if axis.kind == "temperature":  # a thermometer is read anew at every point
        medians = [np.nanmedian(axis.values[trace]) for trace in traces]
        return axis._replace(values=_held(medians, traces, len(bias)))
    return axis


def _rank(column: Column, bias: np.ndarray) -> tuple[bool, int, float]:
    """Exact set points come first, then the likelier kind, and then the inner of two loops."""
    loops = sweeps.travel(column.finite.real)
    return not _splits(column.points, bias), _KINDS.index(column.axis_kind), -loops


def _held(values: ArrayLike, traces: list[np.ndarray], count: int) -> np.ndarray:
    """Each trace's value at each of its points."""
    held = np.full(count, np.nan)
    held[np.concatenate(traces)] = np.repeat(values, list(map(len, traces)))
    return held


def _outer_axis(roles: Roles, slow: Axis, bias: Axis) -> list[Axis]:
    """The column at each of whose values a whole map was taken, if there is one."""
    named = [*roles.picked("gate"), *roles.picked("axis")]
    found = [column for column in named if column.varies and column in roles.unused] or [
        column
        for column in roles.unused
        if _may_be_an_axis(column)
        and (_is_smooth(column) or not column.is_logged)
        and all(_splits(column.points, axis.values) for axis in (slow, bias))
    ]
    found.sort(key=lambda column: _KINDS.index(column.axis_kind))
    points = [sweeps.set_points(column.points) for column in found]
    # Gates that move together are one axis.
    if any(not _go_together(points[0], other) for other in points[1:]):
        raise InputError(
            f"{' and '.join(repr(column.label) for column in found)} are all stepped. "
            "Keep one value of all but one of them with `select`."
        )
    return [_axis(roles, column)._replace(values=points[0]) for column in found[:1]]


def _axis(roles: Roles, column: Column) -> Axis:
    roles.take([column])
    kind = "gate" if column in roles.picked("gate") else column.axis_kind
    if kind == "setting" and not column.unit and not roles.layout.axis:
        advice = f"{column.label!r} is stepped. If it is a magnetic field, give `field_unit`."
        (roles.faults if roles.faults else roles.notes).append(advice)
    if names_a_role(column.unit) and not units.is_unit(column.unit):  # as in "dac12 (BG)"
        return Axis(kind, column.points, "", column.label)
    return Axis(kind, column.points, column.unit, column.name)


def _may_be_an_axis(column: Column) -> bool:
    is_other = column.is_logged or any(column.claim(role) == 0 for role in _NO_AXES)
    return column.varies and (column.axis_kind != "setting" or not is_other)


def _is_swept_field(column: Column, bias: np.ndarray) -> bool:
    tesla = units.conversion(column.unit, units.TESLA_PER_UNIT) or np.inf
    return column.varies and (tesla * span(column.values) > _DRIFT or _splits(column.points, bias))


def _is_stepped(column: Column, bias: np.ndarray, traces: list[np.ndarray]) -> bool:
    """Whether a whole trace lies at each of its values, or it holds still during each trace."""
    if not _may_be_an_axis(column):
        return False
    values = column.points
    if not column.is_logged and _splits(values, bias):
        return True
    parts = (values[trace] for trace in traces[:: max(1, len(traces) // 200)])
    quartiles = [np.nanquantile(p, [0.25, 0.5, 0.75]) for p in parts if np.isfinite(p).any()]
    low, middle, high = np.reshape(quartiles, (-1, 3)).T
    # A column with no telling name may be the signal.
    is_unknown = column.axis_kind == "setting" and not column.may_be("field")
    share = 0.01 if is_unknown else 0.2
    return len(middle) > 1 and np.median(high - low) < share * np.ptp(middle)


def _splits(values: np.ndarray, inner: np.ndarray) -> bool:
    """Whether about equally many points lie at each set point of `values`, and span `inner`."""
    counts = np.unique(sweeps.set_points(values[np.isfinite(values)]), return_counts=True)[1]
    # The last one may be unfinished.
    is_even = len(counts) > 1 and np.sort(counts)[1] >= max(MIN_BIAS_POINTS, 0.9 * counts.max())
    return is_even and _spans(values, inner)


def _spans(values: np.ndarray, inner: np.ndarray) -> bool:
    """Whether `inner` runs through its range at the commonest set point of `values`."""
    points = sweeps.set_points(values)
    distinct, counts = np.unique(points[np.isfinite(points)], return_counts=True)
    return len(counts) > 0 and span(inner[points == distinct[counts.argmax()]]) >= 0.9 * span(inner)


def _go_together(first: np.ndarray, second: np.ndarray) -> bool:
    pairs = len(np.unique(first + 1j * second))
    return pairs == len(np.unique(first)) == len(np.unique(second))
