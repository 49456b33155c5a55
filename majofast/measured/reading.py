"""From a lab file to a curve: choose the columns, convert their units, extract the level."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from majofast.errors import InputError
from majofast.measured import units
from majofast.measured.columns import Column, candidate_columns, list_columns, named_column
from majofast.measured.data import Curve, make_curve
from majofast.measured.extraction import extract_level
from majofast.measured.formats import read_columns
from majofast.measured.gridding import grid_map

Key = str | int


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a file does not say about itself. Each attribute is also a flag of the command.

    Attributes
    ----------
    g_factor
        Needed for a magnetic field: Vz = |g| μB B / 2.
    field, energy, bias, conductance
        Columns or variables, by name or by number from 1. Two `energy` columns are the two
        branches; two `conductance` columns are the two ends of the wire.
    field_unit, energy_unit, bias_unit
        The unit of the values after scaling. It overrides the file's.
    field_scale, energy_scale, bias_scale
        Factors on the stored values, such as a divider ratio or volts per DAC count.
    bias_offset
        The offset to remove from a map's bias, in mV. By default it is found from the symmetry.
    select
        Keep only the points at which each named column is nearest to the value given.
    sheet
        The sheet of a workbook that has several.
    encoding
        The encoding of a text file.
    """

    g_factor: float | None = None
    field: Key | None = None
    energy: Key | Sequence[Key] | None = None
    bias: Key | None = None
    conductance: Key | Sequence[Key] | None = None
    field_unit: str | None = None
    energy_unit: str | None = None
    bias_unit: str | None = None
    field_scale: float = 1.0
    energy_scale: float = 1.0
    bias_scale: float = 1.0
    bias_offset: float | None = None
    select: Mapping[str, float] | None = None
    sheet: str | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        for name in ("g_factor", "field_scale", "energy_scale", "bias_scale"):
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and value != 0):
                flag = "--" + name.replace("_", "-")
                raise InputError(f"{flag} must be a finite number other than 0, not {value}.")
        if self.energy and (self.bias or self.conductance):
            raise InputError("Give --energy for a curve, or --bias and --conductance for a map.")


def read_curve(path: str | PathLike[str], layout: Layout | None = None) -> Curve:
    """Read the lowest level against Zeeman energy from a curve or a conductance map.

    Parameters
    ----------
    path
        A CSV, TSV, xlsx, QCoDeS, QTLab, netCDF or Spyview file.
    layout
        Columns, units and scale factors, where the file does not give them.
    """
    layout = layout or Layout()
    try:
        columns = read_columns(Path(path), layout.encoding, layout.sheet)
        return _Interpreter(columns, layout).curve()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Interpreter:
    """Gives the columns of one file their roles, and keeps notes on what it did."""

    def __init__(self, columns: list[Column], layout: Layout) -> None:
        self.columns = columns
        self.layout = layout
        self.notes: list[str] = []
        self.used: list[Column] = []
        for name, value in (layout.select or {}).items():
            self._select(name, value)

    def curve(self) -> Curve:
        zeeman = self._in_mev(self._choose("field")[0], "field")
        curve = self._from_map(zeeman) if self._is_map() else self._from_energies(zeeman)
        read = "Read " + ", ".join(repr(column.label) for column in self.used) + "."
        return replace(curve, notes=(read, *self.notes, *curve.notes))

    def _is_map(self) -> bool:
        if self.layout.energy or self.layout.bias or self.layout.conductance:
            return not self.layout.energy
        signals = candidate_columns(self._unused(), "conductance")
        return any(signal.varies for signal in signals) or not self._candidates("energy")

    def _from_energies(self, zeeman: np.ndarray) -> Curve:
        branches = [self._in_mev(column, "energy") for column in self._choose("energy")]
        return make_curve(np.tile(zeeman, len(branches)), np.concatenate(branches))

    def _from_map(self, zeeman: np.ndarray) -> Curve:
        if not (self.layout.bias or self._candidates("bias")):
            raise InputError(
                "cannot tell which column is the energy. Name it with --energy, or for a map "
                f"give --bias and --conductance. The columns are {list_columns(self.columns)}."
            )
        bias = self._in_mev(self._choose("bias")[0], "bias")
        maps = []
        for signal in self._choose("conductance"):
            gridded, notes = grid_map(zeeman, bias, signal.values.ravel(), signal.label)
            maps.append(gridded)
            self.notes += [note for note in notes if note not in self.notes]
        return extract_level(*maps, bias_offset=self.layout.bias_offset)

    def _select(self, name: str, value: float) -> None:
        column = named_column(self.columns, name, "--select")
        values = column.values[np.isfinite(column.values)]
        slack = 1e-6 * np.abs(values).max(initial=0)
        if not (values.size and values.min() - slack <= value <= values.max() + slack):
            span = f"{values.min():g} to {values.max():g}" if values.size else "no numbers"
            raise InputError(f"--select {name}={value:g} is outside that column, which has {span}.")
        nearest = values[np.argmin(np.abs(values - value))]
        keep = column.values == nearest
        self.columns = [replace(other, values=other.values[keep]) for other in self.columns]
        self.notes.append(f"Kept the points with {column.name} = {nearest:g}.")

    def _unused(self) -> list[Column]:
        return [c for c in self.columns if not any(c is used for used in self.used)]

    def _candidates(self, role: str) -> list[Column]:
        found = candidate_columns(self._unused(), role)
        if role == "bias" and not found:
            return candidate_columns(self._unused(), "energy")  # a map over energy
        if role == "conductance" and not found:
            return [column for column in self._unused() if column.varies]
        return found

    def _choose(self, role: str) -> list[Column]:
        if keys := getattr(self.layout, role):
            keys = [keys] if isinstance(keys, Key) else keys
            chosen = [named_column(self.columns, key, f"--{role}") for key in keys]
            if any(column is used for column in chosen for used in self.used):
                raise InputError(f"--{role} names a column that already has another role.")
        else:
            chosen = self._candidates(role)
            if not (len(chosen) == 1 or _is_pair(chosen, role)):
                raise InputError(
                    f"cannot tell which column is the {role}. Name it with --{role}, by name "
                    f"or number. The columns are {list_columns(self.columns)}."
                )
        for column in chosen:
            if column.fault:
                raise InputError(f"in column {column.label!r}, {column.fault}.")
            if not np.isfinite(column.values).any():
                raise InputError(f"column {column.label!r} holds no numbers.")
        self.used += chosen
        return chosen

    def _in_mev(self, column: Column, role: str) -> np.ndarray:
        given, scale = getattr(self.layout, f"{role}_unit"), getattr(self.layout, f"{role}_scale")
        unit = units.canonical_unit(given or column.unit)
        if np.iscomplexobj(column.values):
            raise InputError(f"the {role} column {column.label!r} holds complex numbers.")
        if given and column.unit and unit != units.canonical_unit(column.unit):
            self.notes.append(f"{column.label!r} is taken to be in {given}, as asked.")
        if scale != 1:
            self.notes.append(f"{column.label!r} is multiplied by {scale:g}.")
        values = scale * column.values.astype(float).ravel()
        if role == "field" and unit in units.TESLA_PER_UNIT:
            if self.layout.g_factor is None:
                raise InputError(
                    f"{column.label!r} is a magnetic field. Give the wire's g-factor with "
                    "--g-factor, to turn it into a Zeeman energy."
                )
            return (
                values * units.TESLA_PER_UNIT[unit] * units.zeeman_per_tesla(self.layout.g_factor)
            )
        if unit in units.MEV_PER_UNIT and (role != "field" or unit.endswith("ev")):
            if role == "field" and self.layout.g_factor is not None:
                self.notes.append("The field is a Zeeman energy already; the g-factor is unused.")
            return values * units.MEV_PER_UNIT[unit]
        stated = (
            f"the unit {given or column.unit!r}, which is not known here" if unit else "no unit"
        )
        known = "T, mT, G, meV or ueV" if role == "field" else "eV, meV, ueV, V, mV or uV"
        raise InputError(
            f"the {role} column {column.name!r} has {stated}. Give --{role}-unit ({known}), "
            f"with --{role}-scale if the values need a factor."
        )


def _is_pair(columns: Sequence[Column], role: str) -> bool:
    """Whether two columns belong together: the ±E branches, or the two ends of the wire."""
    if role == "energy" and len(columns) == 2:
        return bool(np.nansum(columns[0].values) * np.nansum(columns[1].values) < 0)
    names = sorted(column.name.casefold().replace("_", "") for column in columns)
    return role == "conductance" and names == ["gll", "grr"]
