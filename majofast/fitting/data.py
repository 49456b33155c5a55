"""The measured conductances, as one array."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import LOCAL, QUANTA, unmasked
from majofast.measured.units import MEV_PER_UNIT, conversion
from majofast.observables.transport import CONDUCTANCES
from majofast.support.checks import Floats, axis
from majofast.support.progress import log
from majofast.sweep.settings import possible_values

if TYPE_CHECKING:
    import xarray as xr

DIMS = ("gate", "field", "bias")
FEWEST_GATES, MOST_VALUES = 32, 2_000_000
_NEAR_PINCH_OFF = 5  # in sigmas


class Data(NamedTuple):
    """`values` are over (gate, conductance, field, bias), in e²/h, and NaN where missing.

    The field is in tesla if `is_tesla`, and else a Zeeman energy. The gate is in volts, unless the
    file has it in something that is no voltage.
    """

    values: Floats
    names: tuple[str, ...]
    gate: Floats
    field: Floats
    bias: Floats
    is_tesla: bool = False
    gate_unit: str = "V"

    @classmethod
    def of(cls, maps: "xr.Dataset", settings: Mapping[str, Any]) -> "Data":
        """From what `read_maps` or `conductance` gives, and a device's settings."""
        names = tuple(name for name in CONDUCTANCES if name in getattr(maps, "data_vars", ()))
        if set(LOCAL).isdisjoint(names):
            raise InputError("a fit needs a Dataset with g_ll or g_rr, as read_maps gives it")
        _check_ends(names, settings["ends"])
        maps = _over_dims(maps[list(names)])
        for name in names:
            if (unit := maps[name].attrs.get("units", QUANTA)) != QUANTA:
                raise InputError(
                    f"{name} is in {unit or 'no known unit'}, but a fit needs its true size; give "
                    "`conductance_unit`"
                )
        values = np.stack([unmasked(name, maps[name].values) for name in names], axis=1)
        _check_amount(values, names)
        field, is_tesla = _field(maps, settings["g_factor"] is not None)
        bias = axis("bias", maps.bias, "mV")
        if settings["bias_offset"] is None:
            bias = bias - maps.attrs.get("bias_offset", 0)
        gate, gate_unit = _gate(maps.gate)
        _warn_of_reach(gate, gate_unit, settings)
        return cls(values, names, gate, field, bias, is_tesla, gate_unit)

    def part(
        self, gates: Any = slice(None), fields: Any = slice(None), biases: Any = slice(None)
    ) -> "Data":
        return self._replace(
            values=self.values[gates][:, :, fields][..., biases],
            gate=self.gate[gates],
            field=self.field[fields],
            bias=self.bias[biases],
        )

    def coords(self) -> dict[str, Any]:
        units = (self.gate_unit, "T" if self.is_tesla else "meV", "mV")
        return {
            dim: (dim, getattr(self, dim), {"units": unit})
            for dim, unit in zip(DIMS, units, strict=True)
        }


def _check_ends(names: tuple[str, ...], ends: str) -> None:
    own = {"left": LOCAL[:1], "right": LOCAL[1:]}.get(ends, names)
    if others := [name for name in names if name not in own]:
        raise InputError(
            f"the maps hold {', '.join(others)}, but the device has a lead only at its {ends} end; "
            "leave out its setting ends, or those conductances"
        )


def _over_dims(maps: "xr.Dataset") -> "xr.Dataset":
    """Over `DIMS`, each of them ascending."""
    if "zeeman" in maps.coords and "field" not in maps.coords:
        maps = maps.rename(zeeman="field")
    maps = maps.expand_dims([dim for dim in DIMS if dim in maps.coords and not maps[dim].ndim])
    if "zeeman" in maps.dims:
        maps = maps.swap_dims(zeeman="field")
    if set(maps.dims) != set(DIMS) or not set(DIMS) <= set(maps.coords):
        advice = "name the columns with `gate` and `field`"
        if set(maps.dims) == set(DIMS[:2]):
            advice = "add a column with the bias and its unit, or in Python assign_coords(bias=0)"
        elif "wire" in maps.dims:
            advice = "label the wires, as in maps.rename(wire='gate').assign_coords(gate=volts)"
        raise InputError(
            "a fit needs conductances over a gate, the field and the bias, but these are over "
            f"{', '.join(map(str, maps.dims))}; {advice}"
        )
    for dim in DIMS:
        if len(repeats := maps[dim].values[maps.indexes[dim].duplicated()]):
            raise InputError(
                f"the {dim} has the value {repeats[0]} more than once; average the repeated "
                f"sweeps, as in maps.groupby({dim!r}).mean(), or keep one"
            )
    return maps.sortby(list(DIMS)).transpose(*DIMS)


def _check_amount(values: Floats, names: tuple[str, ...]) -> None:
    if values.size > MOST_VALUES:
        raise InputError(
            f"the maps hold {values.size:,} values, but a fit takes at most {MOST_VALUES:,}; a few "
            "fields and biases are enough"
        )
    counts = np.isfinite(values).any(axis=(2, 3)).sum(axis=0)
    if counts.min() < FEWEST_GATES:
        raise InputError(
            f"{names[counts.argmin()]} has values at {counts.min()} gate voltages, but a fit needs "
            f"{FEWEST_GATES} or more: the potential shows in how the conductance follows the gate"
        )


def _gate(gate: "xr.DataArray") -> tuple[Floats, str]:
    unit = gate.attrs.get("units") or "V"
    if not (millivolts := conversion(unit, MEV_PER_UNIT)) or "e" in unit.lower():
        return axis("gate", gate), unit  # the lever arm is then per unit of the file
    return axis("gate", gate) * (millivolts / 1000), "V"


def _warn_of_reach(gate: Floats, unit: str, settings: Mapping[str, Any]) -> None:
    """A forgotten offset, or a slip of units, would look like a device that does not fit.

    The settings are the middles of their ranges, so this is no reason to refuse.
    """
    mus = settings["mu"] + settings["lever_arm"] * (gate - settings["gate_offset"])
    sigmas = possible_values(settings["sigma"])
    if np.ptp(mus) < min(sigmas):
        doubt = "which is less than sigma"
    elif np.abs(mus).min() > _NEAR_PINCH_OFF * max(sigmas):
        doubt = "which is never near pinch-off, at 0"
    elif np.median(np.abs(np.diff(mus))) > max(sigmas):
        doubt = "in steps above sigma"
    else:
        return
    log.warning(
        f"The gate takes μ from {mus[0]:.3g} to {mus[-1]:.3g} meV, {doubt}. Check mu, gate_offset "
        f"in {unit} and lever_arm in meV/{unit}."
    )


def _field(maps: "xr.Dataset", has_g_factor: bool) -> tuple[Floats, bool]:
    is_tesla = maps.field.attrs.get("units") == "T"
    if has_g_factor and not is_tesla:
        raise InputError(
            "the field is not labelled as in T, so it is a Zeeman energy already; leave the "
            "device's g_factor out, or give the field in tesla with the unit T"
        )
    if has_g_factor or not is_tesla:
        return axis("field", maps.field, "" if is_tesla else "meV"), is_tesla
    if "zeeman" not in maps.coords:
        raise InputError("the field is in tesla; give g_factor, or its range, in the device file")
    return axis("zeeman", maps.zeeman, "meV"), False
