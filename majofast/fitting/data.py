"""The measured conductances, as one array."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import LOCAL, QUANTA, unmasked
from majofast.measured.units import MEV_PER_UNIT, conversion
from majofast.observables.transport import CONDUCTANCES
from majofast.support.checks import Floats, axis

if TYPE_CHECKING:
    import xarray as xr

DIMS = ("gate", "field", "bias")
FEWEST_GATES, MOST_VALUES = 32, 2_000_000


class Data(NamedTuple):
    """`values` are over (gate, conductance, field, bias), in e²/h, and NaN where missing.

    The gate is in volts. The field is in tesla if `is_tesla`, and else a Zeeman energy.
    """

    values: Floats
    names: tuple[str, ...]
    gate: Floats
    field: Floats
    bias: Floats
    is_tesla: bool = False

    @classmethod
    def of(cls, maps: "xr.Dataset", settings: Mapping[str, Any]) -> "Data":
        """From what `read_maps` or `conductance` gives, and a device's settings."""
        names = tuple(name for name in CONDUCTANCES if name in getattr(maps, "data_vars", ()))
        if set(LOCAL).isdisjoint(names):
            raise InputError("a fit needs a Dataset with g_ll or g_rr, as read_maps gives it")
        if "zeeman" in maps.dims:
            maps = maps.assign_coords(field=maps.zeeman).swap_dims(zeeman="field")
        maps = maps[list(names)]
        maps = maps.expand_dims([dim for dim in DIMS if dim in maps.coords and not maps[dim].ndim])
        if set(maps.dims) != set(DIMS) or not set(DIMS) <= set(maps.coords):
            raise InputError(
                "a fit needs conductances over a gate, the field and the bias, but these are over "
                f"{', '.join(map(str, maps.dims))}; name the columns with `gate` and `field`"
            )
        for name in names:
            if (unit := maps[name].attrs.get("units", QUANTA)) != QUANTA:
                raise InputError(
                    f"{name} is in {unit or 'no known unit'}, but a fit needs its true size; give "
                    "`conductance_unit`"
                )
        maps = maps.sortby(list(DIMS)).transpose(*DIMS)
        values = np.stack([unmasked(name, maps[name].values) for name in names], axis=1)
        _check_amount(values, names)
        field, is_tesla = _field(maps, settings["g_factor"] is not None)
        bias = axis("bias", maps.bias, "mV")
        if settings["bias_offset"] is None:
            bias = bias - maps.attrs.get("bias_offset", 0)
        return cls(values, names, _volts(maps.gate), field, bias, is_tesla)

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
        units = ("V", "T" if self.is_tesla else "meV", "mV")
        return {
            dim: (dim, getattr(self, dim), {"units": unit})
            for dim, unit in zip(DIMS, units, strict=True)
        }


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


def _volts(gate: "xr.DataArray") -> Floats:
    unit = gate.attrs.get("units") or "V"
    if not (millivolts := conversion(unit, MEV_PER_UNIT)) or "e" in unit.lower():
        return axis("gate", gate)  # the lever arm is then per unit of the file
    return axis("gate", gate) * (millivolts / 1000)


def _field(maps: "xr.Dataset", has_g_factor: bool) -> tuple[Floats, bool]:
    is_tesla = maps.field.attrs.get("units") == "T"
    if has_g_factor and not is_tesla:
        raise InputError("the field is a Zeeman energy already, so leave the device's g_factor out")
    if has_g_factor or not is_tesla:
        return axis("field", maps.field, "" if is_tesla else "meV"), is_tesla
    if "zeeman" not in maps.coords:
        raise InputError("the field is in tesla; give g_factor, or its range, in the device file")
    return axis("zeeman", maps.zeeman, "meV"), False
