"""What a lab file does not say about itself."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.support import checks
from majofast.support.cells import decode
from majofast.support.files import PathLike, user_path

Key = str | int
PerEnd = float | Sequence[float]

QUANTITIES = ("dI/dV", "dV/dI", "I", "V/I")
_FACTORS = ("g_factor", "field_scale", "energy_scale", "bias_scale", "conductance_scale")
# The lowest and the highest value, and the unit.
_CIRCUIT = {
    "bias_divider": (1, 1e9, ""),
    "current_gain": (1, 1e15, "V/A"),
    "excitation": (0.01, 1e6, "µV"),
    "series_resistance": (0, 1e9, "ohm"),
    "ground_resistance": (0, 1e9, "ohm"),
}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a file does not say about itself. Each attribute is also a flag of the commands.

    Attributes
    ----------
    g_factor
        Turns a magnetic field into a Zeeman energy: Vz = |g| μB B / 2.
    field, energy, bias, gate, conductance
        Columns or variables, by name or by number from 1. Two `energy` columns are the two
        branches. Two `conductance` columns are g_ll and g_rr; four are g_ll, g_lr, g_rl and g_rr.
    axis
        The column that is stepped, if it is no field and no gate: an angle, a temperature or any
        other set value. It never counts as a magnetic field.
    field_unit, energy_unit, bias_unit, conductance_unit
        The unit of the values after scaling. It overrides the file's, and any factor in that.
        Fields take T, mT, G, kG or Oe, or meV or ueV for a Zeeman energy. Biases and energies take
        V to uV, or eV to ueV. Signals take e^2/h, 2e^2/h, G0, S to fS, Ohm to MOhm, or A to fA.
    field_scale, energy_scale, bias_scale, conductance_scale
        Factors on the stored values, such as volts per DAC count.
    quantity
        What the `conductance` columns hold: "dI/dV", "dV/dI", the direct current "I", or "V/I".
    bias_divider
        1000 if the device gets a thousandth of the stored bias.
    current_gain, excitation
        The current amplifier's gain in V/A, and the lock-in's excitation at the device in µV. They
        turn a signal in volts or amperes into a conductance.
    series_resistance, ground_resistance
        In ohm: between the bias source and each end, and between the superconductor and ground.
        The first, and the three attributes above, may be a pair: left and right.
    bias_offset
        The offset of a map's bias, in mV. By default it is found from the symmetry, which needs
        biases of both signs.
    select
        Keep only the points at which each named column is nearest to the value given.
    field_sweep
        Which sweep to keep, from 1, if the field was swept more than once.
    rows
        "field", "gate", "axis" or "bias": the one that changes from row to row of a matrix.
        A square array needs it, and so does a matrix whose bias is not plain to see.
    sheet, run
        If there are several: the sheet of a workbook or the struct array of a MATLAB file; and the
        run of a QCoDeS database, by the number that QCoDeS shows or by its GUID.
    encoding
        The encoding of a text file that is not in UTF-8, UTF-16 or cp1252.
    """

    g_factor: float | None = None
    field: Key | None = None
    energy: Key | Sequence[Key] | None = None
    bias: Key | None = None
    gate: Key | None = None
    axis: Key | None = None
    conductance: Key | Sequence[Key] | None = None
    field_unit: str | None = None
    energy_unit: str | None = None
    bias_unit: str | None = None
    conductance_unit: str | None = None
    field_scale: float = 1.0
    energy_scale: float = 1.0
    bias_scale: float = 1.0
    conductance_scale: float = 1.0
    quantity: str | None = None
    bias_divider: PerEnd | None = None
    current_gain: PerEnd | None = None
    excitation: PerEnd | None = None
    series_resistance: PerEnd = 0.0
    ground_resistance: float | None = None
    bias_offset: float | None = None
    select: Mapping[str, float] | None = None
    field_sweep: int | None = None
    rows: str | None = None
    sheet: str | None = None
    run: int | str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        checked: dict[str, object] = {}
        for name in _FACTORS:
            if (value := getattr(self, name)) is not None:
                checked[name] = checks.number(f"`{name}`", value, -1e30, 1e30)
                if value == 0:
                    raise InputError(f"`{name}` must be a finite number other than 0.")
        for name in ("field_sweep", "run"):
            value = getattr(self, name)
            if name == "run" and isinstance(value, str):  # a GUID, or a number as it was typed
                checked[name] = int(value) if value.isdecimal() else value
            elif value is not None:
                checked[name] = checks.whole_number(f"`{name}`", value, 1, 10**9)
        for name, choices in (
            ("quantity", QUANTITIES),
            ("rows", ("field", "gate", "axis", "bias")),
        ):
            if (value := getattr(self, name)) is not None:
                spelled = {choice.casefold(): choice for choice in choices}
                value = spelled.get(str(value).casefold(), value)
                checked[name] = checks.one_of(f"`{name}`", value, choices)
        for name, limits in _CIRCUIT.items():
            if (value := getattr(self, name)) is not None:
                given = value if np.iterable(value) and not isinstance(value, str) else [value]
                numbers = tuple(checks.number(f"`{name}`", each, *limits) for each in given)
                if not 1 <= len(numbers) <= (1 if name == "ground_resistance" else 2):
                    raise InputError(f"`{name}` cannot take {len(numbers)} values.")
                checked[name] = numbers if len(set(numbers)) == 2 else numbers[0]
        for name in ("field_unit", "energy_unit", "bias_unit", "conductance_unit", "sheet"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"`{name}` must be text, not {value!r}.")
        if self.bias_offset is not None:
            checked["bias_offset"] = checks.number("`bias_offset`", self.bias_offset, unit="mV")
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.energy and (self.bias or self.conductance):
            raise InputError("Give `energy` for a curve, or `bias` and `conductance` for a map.")

    def keys_of(self, role: str) -> list[Key]:
        """The names or numbers of the columns that are given for a role."""
        keys = getattr(self, role)
        return [] if keys is None else [keys] if np.ndim(keys) == 0 else list(keys)

    def at_end(self, name: str, side: str) -> float | None:
        """A setting of the circuit, for the side "l" or "r", or "" if that is not known."""
        value = getattr(self, name)
        if not isinstance(value, tuple):
            return value
        if not side:
            raise InputError(
                f"`{name}` differs between the ends, and no name says which end was measured. "
                "Give that end's value alone."
            )
        return float(value["lr".index(side)])

    def updated(self, setup: PathLike | None = None, **options: Any) -> "Layout":
        """This layout with the attributes in a TOML file, `setup`, and then with the `options`."""
        layout = self
        if setup is not None:
            try:
                stored = tomllib.loads(decode(user_path(setup).read_bytes()))
                stored = {name.replace("-", "_"): value for name, value in stored.items()}
                layout = self.updated(None, **stored)
            except (tomllib.TOMLDecodeError, InputError, TypeError) as error:
                raise InputError(f"in the setup file {setup}: {error}") from None
        known = [field.name for field in fields(self)]
        if unknown := [name for name in options if name not in known]:
            raise InputError(f"there is no option {unknown[0]!r}. They are {', '.join(known)}.")
        return replace(layout, **options)
