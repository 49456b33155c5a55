"""Simulated or measured maps, brought to the grid that the gap protocol works on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline

from majofast.errors import InputError
from majofast.measured.data import LOCAL, NONLOCAL, QUANTA, forward_fields
from majofast.measured.measuring.offset import find_bias_offset
from majofast.measured.measuring.traces import traces_of

if TYPE_CHECKING:
    import xarray as xr

AXES = ("barrier", "field", "gate")
# What a `parameter_map`, and its export to the protocol's layout, call those axes.
_OTHER_NAMES = {
    "cutter_pair_index": "barrier",
    "zeeman": "field",
    "B": "field",
    "mu": "gate",
    "V": "gate",
}
_MOST_BIASES = 4001


class End(NamedTuple):
    """What one end's bias drives, over (`AXES`, bias). The biases are even about zero."""

    local: np.ndarray
    across: np.ndarray
    bias: np.ndarray

    @property
    def step(self) -> float:
        return float(self.bias[1] - self.bias[0])


def joined(maps: "xr.Dataset | Sequence[xr.Dataset]") -> "xr.Dataset":
    """The four conductances over (`AXES`, bias), all ascending, on one side of zero field."""
    import xarray as xr

    parts = [_renamed(one) for one in (maps if isinstance(maps, Sequence) else [maps])]
    try:
        whole = xr.concat(parts, "barrier", join="exact", coords="minimal", compat="override")
    except ValueError:
        raise InputError(
            "maps must be Datasets that share their fields, gates and biases"
        ) from None
    fields = whole.field.copy(data=forward_fields(whole.field.values)[0])
    whole = whole.assign_coords(field=fields).transpose(*AXES, "bias")
    for axis in ("field", "gate", "bias"):
        values, first = np.unique(whole[axis].values, return_index=True)
        if not np.array_equal(values, whole[axis].values) or np.isnan(values[-1]):
            whole = whole.isel({axis: first[np.isfinite(values)]})
    return whole


def ends_of(maps: "xr.Dataset", bias_offset: float | None) -> list[End]:
    """Both ends of `joined` maps. As in the protocol, an offset is removed in whole steps."""
    ends = []
    for local, across in (("g_ll", "g_rl"), ("g_rr", "g_lr")):
        own = maps[[local, across]].dropna("bias", how="all")
        if own.sizes["bias"] < 3:
            raise InputError(f"the gap protocol needs {local} at three biases or more")
        bias, step = own.bias.values, float(np.median(np.diff(own.bias)))
        offset = bias_offset
        if offset is None:
            offset = find_bias_offset(traces_of(own[local].mean(["barrier", "gate"]))).value
        centre = step * round(offset / step)
        reach = min(centre - bias[0], bias[-1] - centre)
        step = max(step, 2 * reach / (_MOST_BIASES - 1))
        if (count := int(reach / step + 1e-6)) < 1:
            raise InputError("the gap protocol needs both signs of the bias")
        grid = step * np.arange(-count, count + 1)
        near, far = (_on_grid(own[name].values, bias - centre, grid) for name in (local, across))
        ends.append(End(near, far, grid))
    return ends


def _renamed(maps: "xr.Dataset") -> "xr.Dataset":
    names = [*LOCAL, *NONLOCAL]
    if missing := [name for name in names if name not in getattr(maps, "data_vars", ())]:
        raise InputError(
            f"the gap protocol needs all four conductances, and {missing[0]} is missing"
        )
    if any(maps[name].attrs.get("units", QUANTA) != QUANTA for name in names):
        raise InputError("the gap protocol needs the conductances in e²/h")
    maps = maps[names].reset_coords(drop=True)
    maps = maps.rename({old: new for old, new in _OTHER_NAMES.items() if old in maps.dims})
    if set(maps.dims) - {"barrier"} != {"field", "gate", "bias"}:
        raise InputError(
            f"the gap protocol needs maps over field, gate and bias, not over {tuple(maps.dims)}"
        )
    maps = maps.drop_vars("barrier", errors="ignore")
    return maps if "barrier" in maps.dims else maps.expand_dims("barrier")


def _on_grid(values: np.ndarray, bias: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Each trace interpolated over its holes, or all NaN if it lacks a fifth of its points."""
    known = np.isfinite(values)
    is_whole = known.all(axis=-1)
    result = make_interp_spline(bias, np.nan_to_num(values), k=1, axis=-1)(grid)
    result[~is_whole] = np.nan
    for place in map(tuple, np.argwhere(~is_whole & (known.mean(axis=-1) > 0.8))):
        result[place] = np.interp(grid, bias[known[place]], values[place][known[place]])
    return result
