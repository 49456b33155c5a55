"""Which column of a file is the field, the bias or a level, and its values in our units."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import combinations

import numpy as np

from majofast.errors import InputError
from majofast.measured import units
from majofast.measured.data import MIN_BIAS_POINTS
from majofast.measured.reading import sweeps
from majofast.measured.reading.columns import Column, list_columns, named_column, side_in
from majofast.measured.reading.layout import Layout

_COMPONENT = re.compile(r"(?:^| |b|field)(x|y|z|par|perp|ip|oop)(?:allel|endicular|field)?\b")
_UNITS = {
    "field": {*units.TESLA_PER_UNIT, "ev", "mev", "uev"},
    "energy": set(units.MEV_PER_UNIT),
    "bias": set(units.MEV_PER_UNIT),
}


class Roles:
    """Gives the columns of one file their roles, and keeps notes on what it did."""

    def __init__(self, columns: list[Column], layout: Layout, file_side: str = "") -> None:
        self.columns = columns
        self.layout = layout
        self.notes: list[str] = []
        self.faults: list[str] = []
        self.file_side = file_side  # "l" or "r", if the file is known to be that end's
        self.used: list[Column] = []
        self.biased_side = ""  # "l" or "r", if only that end's bias is swept
        for name, value in (layout.select or {}).items():
            self._select(name, value)

    @property
    def unused(self) -> list[Column]:
        return [column for column in self.columns if column not in self.used]

    def picked(self, role: str) -> list[Column]:
        """The columns that the layout names for a role."""
        return [named_column(self.columns, key, role) for key in self.layout.keys_of(role)]

    def best(self, role: str) -> list[Column]:
        return self.named(role) or self.candidates(role)

    def named(self, role: str) -> list[Column]:
        """Those that are `picked`, which must have no other role."""
        chosen = self.picked(role)
        if len({*chosen, *self.used}) < len(chosen) + len(self.used):
            raise InputError(f"`{role}` names a column that already has a role.")
        return chosen

    def take(self, columns: list[Column]) -> list[Column]:
        """Mark the columns as used, if they can be."""
        for column in columns:
            if column.fault:
                raise InputError(f"in column {column.label!r}, {column.fault}.")
            if not column.finite.size:
                raise InputError(f"column {column.label!r} holds no numbers.")
        self.used += columns
        return columns

    def undecided(self, role: str) -> InputError:
        return InputError(
            f"cannot tell which column is the {role}. Name it with `{role}`, by name or number. "
            f"The columns are {list_columns(self.columns)}."
        )

    def candidates(self, role: str) -> list[Column]:
        """The best claims to an axis: one that varies, then a fitting unit, then a plain name."""
        ranks = {}
        for column in self.unused:
            unit, claim = units.canonical_unit(column.unit), column.claim(role)
            is_magnetic = role == "field" and unit in units.TESLA_PER_UNIT
            if claim is not None or (is_magnetic and not column.is_logged):
                is_foreign = unit not in _UNITS[role] and units.is_unit(unit)
                is_constant = not (column.fault or column.varies)
                ranks[column] = (is_foreign, is_constant, 9 if claim is None else claim, not unit)
        return [column for column, rank in ranks.items() if rank == min(ranks.values())]

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """Go on after a fault, so that `raise_faults` can name all of them at once."""
        try:
            yield
        except InputError as error:
            self.faults.append(str(error))

    def raise_faults(self) -> None:
        if faults := list(dict.fromkeys(self.faults)):
            raise InputError("\nAlso, ".join(faults))

    def field(self) -> tuple[np.ndarray, str]:
        """The field at each point, and its unit: T, or meV for a Zeeman energy."""
        columns = self.best("field")
        columns = [column for column in columns if not column.fault] or columns[:1]
        if len(columns) > 1:
            columns = self._field_columns(columns)
        if not columns:
            raise self.undecided("field")
        if (kind := columns[0].axis_kind) != "setting":
            raise InputError(f"{columns[0].label!r} is the {kind}. Leave out `field` and its unit.")
        parts = np.array([self._converted(column, "field") for column in self.take(columns)])
        is_magnetic = not units.conversion(self.unit(columns[0], "field"), units.MEV_PER_UNIT)
        if not is_magnetic and self.layout.g_factor is not None:
            self.notes.append("The field is a Zeeman energy already; the g-factor is unused.")
        field = parts[0] if len(parts) == 1 else self._magnitude(parts, columns)
        return field, "T" if is_magnetic else "meV"

    def bias_columns(self) -> list[Column]:
        """The best claims to the bias. A map may also be over energy."""
        return self.best("bias") or self.candidates("energy")

    def bias(self) -> np.ndarray:
        """The bias at each point in mV."""
        [column] = self.take([self._set_value(self.bias_columns(), "bias")])
        least = 0.1 * span(column.values)
        swept = [c for c in self.unused if c.may_be("bias") and span(c.values) > least]
        if len({side_in(each.words) for each in (column, *swept)} - {""}) == 1:
            self.biased_side = side_in(column.words)
        bias = self._converted(column, "bias")
        if divider := self.layout.at_end("bias_divider", self.biased_side or self.file_side):
            self.notes.append(f"{column.label!r} is divided by {divider:g}.")
        return bias / (divider or 1.0)

    def fixed_bias(self) -> float | None:
        """In mV, if one column states it, with a unit, for all points."""
        columns = [column for column in self.unused if column.may_be("bias")]
        if len(columns) != 1 or columns[0].varies or columns[0].fault or not columns[0].finite.size:
            return None
        has_unit = units.canonical_unit(self.unit(columns[0], "bias")) in _UNITS["bias"]
        return float(np.nanmax(self.bias())) if has_unit else None

    def levels(self) -> list[np.ndarray]:
        """A curve's level at each point in meV, or its two branches."""
        columns = self.named("energy")
        if not columns:
            columns = self.candidates("energy")
            signs = [np.sign(np.nansum(column.values.real)) for column in columns]
            if len(columns) != 1 and sorted(signs) != [-1, 1]:
                raise self.undecided("energy")
        return [self._converted(column, "energy") for column in self.take(columns)]

    def holds_a_curve(self) -> bool:
        """Whether the file has a level at each field, and no sweep of the bias."""
        if self.layout.energy or self.layout.bias or self.layout.conductance:
            return bool(self.layout.energy)
        levels = self.candidates("energy")
        if not levels:
            return False
        fields = self.best("field")
        if not any(column.varies or column.fault for column in fields):
            return not any(column.may_be("conductance") for column in self.columns)
        field, values = fields[0].points, (self.candidates("bias") or levels)[0].finite.real
        if len(values) < 2 * MIN_BIAS_POINTS or sum(c.varies for c in self.unused) < 3:
            return True
        if len(np.unique(field)) <= len(field) / MIN_BIAS_POINTS:
            return False
        # With a field that is read back, a map still sweeps through zero bias again and again.
        count = len(sweeps.sweep_starts(values, np.zeros(len(values))))
        is_repeated = 3 <= count <= len(values) / MIN_BIAS_POINTS
        return not (is_repeated and values.min() < -values.max() / 5)

    def _select(self, name: str, value: float) -> None:
        column = named_column(self.columns, name, "select")
        points = sweeps.set_points(column.points)
        values = np.unique(points[np.isfinite(points)])
        steps = np.diff(values)
        slack = 0.2 * steps.min() if len(steps) else 1e-3 * np.abs(values).max(initial=0)
        if not (values.size and values[0] - slack <= value <= values[-1] + slack):
            held = f"{values[0]:g} to {values[-1]:g}" if values.size else "no numbers"
            raise InputError(f"`select` asks for {name} = {value:g}, but that column has {held}.")
        nearest = values[np.argmin(np.abs(values - value))]
        keep = (points == nearest).reshape(column.values.shape)
        self.columns = [replace(other, values=other.values[keep]) for other in self.columns]
        self.notes.append(f"Kept the points with {column.name} = {nearest:g}.")

    def _field_columns(self, columns: list[Column]) -> list[Column]:
        """One column for the field, or one for each component that is swept."""
        factors = [units.TESLA_PER_UNIT.get(units.canonical_unit(c.unit), 1.0) for c in columns]
        spans = [f * span(column.values) for f, column in zip(factors, columns, strict=True)]
        components: dict[str, list[Column]] = {}
        for column, reach in zip(columns, spans, strict=True):
            if reach >= 0.02 * max(spans):
                letter = _COMPONENT.search(column.words)
                components.setdefault(letter[1] if letter else "", []).append(column)
        # A column that names no direction is the magnitude, unless another one outruns it.
        unlettered = [spans[columns.index(column)] for column in components.get("", ())]
        if unlettered and max(unlettered) < 0.9 * max(spans):
            raise self.undecided("field")
        groups = [components[""]] if "" in components else components.values()
        for group in groups:
            for first, second in combinations(group, 2):
                if _differ_in_number(first.words, second.words):
                    raise InputError(
                        f"{first.label!r} and {second.label!r} may be two components of the field, "
                        "or two readings of it. Name the one to use with `field`, with a "
                        "`field_scale` if it is only a part of the magnitude."
                    )
        return [self._set_value(group, "field") for group in groups]

    def _magnitude(self, parts: np.ndarray, columns: list[Column]) -> np.ndarray:
        known = parts[:, np.isfinite(parts).all(axis=0)]
        weights, directions = np.linalg.eigh(known @ known.T)
        names = " and ".join(repr(column.label) for column in columns)
        if weights[-2] > 1e-4 * weights[-1]:
            raise InputError(
                f"the field's components {names} do not keep one direction. If the field turns, "
                "name its angle or a component with `axis`. If they are stepped apart, name one "
                "with `field` and keep one value of the other with `select`."
            )
        self.notes.append(f"The field is the magnitude of {names}.")
        along = directions[:, -1] @ parts
        return along if np.nanmax(along) >= -np.nanmin(along) else -along

    def _set_value(self, columns: Sequence[Column], role: str) -> Column:
        """Of columns that hold one quantity as it was set and as it was read back, the set one."""
        if len(columns) > 1:
            first, *others = (self._converted(column, role, notes=[]) for column in columns)
            if not all(span(first - other) <= 0.1 * span(first) for other in others):
                raise self.undecided(role)
            return min(columns, key=lambda column: len(np.unique(column.values)))
        return columns[0]

    def unit(self, column: Column, role: str) -> str:
        return getattr(self.layout, f"{role}_unit") or column.unit

    def scaled(self, column: Column, role: str, notes: list[str]) -> np.ndarray:
        """The column's values times the layout's factor, with a note on what the layout changed."""
        given, scale = getattr(self.layout, f"{role}_unit"), getattr(self.layout, f"{role}_scale")
        if given and given != column.unit:
            notes.append(f"{column.label!r} is taken to be in {given}, as asked.")
        if scale != 1:
            notes.append(f"{column.label!r} is multiplied by {scale:g}.")
        return scale * column.values.astype(np.result_type(column.values, float)).ravel()

    def _converted(self, column: Column, role: str, notes: list[str] | None = None) -> np.ndarray:
        """In tesla for a magnetic field, and otherwise in meV."""
        if np.iscomplexobj(column.values):
            raise InputError(f"the {role} column {column.label!r} holds complex numbers.")
        written = self.unit(column, role)
        if (unit := units.canonical_unit(written)) not in _UNITS[role]:
            stated = f"no known unit, only {written!r}" if unit else "no unit"
            known = "T, mT, G, meV or ueV" if role == "field" else "eV, meV, ueV, V, mV or uV"
            other = " If it is no magnetic field, name it with `axis`." if role == "field" else ""
            self.faults.append(
                f"the {role} column {column.name!r} has {stated}. Give `{role}_unit` ({known}), "
                f"with `{role}_scale` if the values need a factor.{other}"
            )
        factor = units.conversion(written, units.TESLA_PER_UNIT | units.MEV_PER_UNIT) or 1.0
        return factor * self.scaled(column, role, self.notes if notes is None else notes)


def span(values: np.ndarray) -> float:
    finite = values.real[np.isfinite(values)]
    return float(np.ptp(finite)) if finite.size else 0.0


def _differ_in_number(first: str, second: str) -> bool:
    return first != second and re.split(r"\d+", first) == re.split(r"\d+", second)
