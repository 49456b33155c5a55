"""The Dataset of conductance maps: making it from columns, and joining two ends."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import LOCAL, NONLOCAL
from majofast.measured.reading.axes import Axis, find_axes
from majofast.measured.reading.columns import check_size
from majofast.measured.reading.gridding import grid_points, nearest
from majofast.measured.reading.roles import Roles
from majofast.measured.reading.signals import as_conductance, read_signals

if TYPE_CHECKING:
    import xarray as xr

# The name of a local conductance whose end the file does not give.
UNPLACED = "g"
# The dimensions until `with_named_axes`. FAST is the bias, if that is swept.
OUTER, SLOW, FAST = "outer", "slow", "fast"


def maps_of(roles: Roles) -> "xr.Dataset":
    """The maps in one file's columns, over ([OUTER,] SLOW, FAST)."""
    import xarray as xr

    with roles.noting_faults():
        axes = find_axes(roles)
        signals = read_signals(roles, axes[-1].values if axes[-1].kind == "bias" else None)
    roles.raise_faults()
    if len(axes) == 1:
        axes.insert(0, Axis("", np.zeros(len(axes[0].values)), ""))
    *outer, slow, fast = axes
    values = np.array([signal.values for signal in signals])

    def one_map(points: np.ndarray | slice) -> xr.Dataset:
        chosen = slow.values[points], fast.values[points], values[:, points]
        grid = grid_points(*chosen, (slow.kind, fast.kind), roles.layout.field_sweep)
        roles.notes += grid.notes
        variables = {
            signal.end or UNPLACED: (
                (SLOW, FAST),
                as_conductance(signal, matrix, grid.bias, roles.notes),
                {"units": signal.unit, "long_name": signal.label},
            )
            for signal, matrix in zip(signals, grid.values, strict=True)
        }
        coords = _coordinate(SLOW, grid.field, slow) | _coordinate(FAST, grid.bias, fast)
        return xr.Dataset(variables, coords)

    if not outer:
        return one_map(slice(None))
    settings = outer[0].values
    order = np.argsort(settings, kind="stable")[: np.isfinite(settings).sum()]
    steps, starts = np.unique(settings[order], return_index=True)
    groups = np.split(order, starts[1:])
    # An interrupted run may have barely begun its last map.
    most = max(map(len, groups))
    begun = [np.isfinite(values[0, points]).sum() >= most / 10 for points in groups]
    if not all(begun):
        roles.notes.append(f"Left out {begun.count(False)} unfinished value(s) of {outer[0].name}.")
    maps = [one_map(points) for points, kept in zip(groups, begun, strict=True) if kept]
    stacked = xr.concat(regrid(maps), OUTER, join="outer")
    # Beside a field, a voltage with no telling name is a gate's.
    is_gate = outer[0].kind == "setting" and slow.kind == "field"
    axis = outer[0]._replace(kind="gate") if is_gate else outer[0]
    return stacked.assign_coords(_coordinate(OUTER, steps[begun], axis))


def _coordinate(dim: str, values: np.ndarray, axis: Axis) -> dict[str, Any]:
    names = {"long_name": axis.name} if axis.name else {}
    return {dim: (dim, values, {"kind": axis.kind, "units": axis.unit, **names})}


def with_named_axes(data: "xr.Dataset") -> "xr.Dataset":
    """Each axis under the name of its kind, with a 2 on the outer of two of one kind."""
    names: dict[str, str] = {}
    for dim in (dim for dim in (FAST, SLOW, OUTER) if dim in data.dims):
        if kind := data[dim].attrs.pop("kind"):
            names[dim] = f"{kind}2" if kind in names.values() else kind
        else:
            data = data.squeeze(dim, drop=True)
    last = ("field", "bias") if "field" in names.values() else ()
    return data.rename(names).transpose(..., *last, missing_dims="ignore")


def regrid(maps: Sequence["xr.Dataset"]) -> list["xr.Dataset"]:
    """The maps on one fast axis, with values of the slow one that nearly agree made equal."""
    most = max((data[SLOW].values for data in maps), key=len)
    finest = min((data[FAST].values for data in maps), key=lambda fast: np.diff(fast).mean())
    step = np.diff(finest).mean()
    low = min(data[FAST].values[0] for data in maps)
    high = max(data[FAST].values[-1] for data in maps)
    check_size((high - low) / step * len(most))
    below, above = (
        np.arange(1, reach / step + 0.01) for reach in (finest[0] - low, high - finest[-1])
    )
    fast = np.r_[finest[0] - step * below[::-1], finest, finest[-1] + step * above]
    tolerance = 0.1 * np.diff(most).min() if len(most) > 1 else 0.0

    aligned = []
    for data in maps:
        own, attrs = data[SLOW].values, data[FAST].attrs
        closest = most[nearest(most, own)]
        snapped = np.where(np.abs(closest - own) <= tolerance, closest, own)
        if len(np.unique(snapped)) == len(own):
            data = data.assign_coords({SLOW: data[SLOW].copy(data=snapped)})
        if data.sizes[FAST] != len(fast) or np.abs(data[FAST].values - fast).max() > 0.1 * step:
            data = data.interp({FAST: fast})
        aligned.append(data.assign_coords({FAST: (FAST, fast, attrs)}))
    return aligned


def join_ends(left: "xr.Dataset", right: "xr.Dataset") -> "xr.Dataset":
    """One Dataset from the measurement with the left bias swept and that with the right one."""
    import xarray as xr

    axes = [
        [f"{data[dim].kind} ({data[dim].units})" for dim in data.dims if data[dim].kind]
        for data in (left, right)
    ]
    if sorted(axes[0]) != sorted(axes[1]):
        raise InputError(
            f"the two ends must have the same axes, not {', '.join(axes[0])} and "
            f"{', '.join(axes[1])}. `majofast compare` sets different runs side by side."
        )
    # Names that say which end a file is from outrank the order of the files.
    repeated = any(end in left and end in right for end in LOCAL)
    if ("g_rr" in left or "g_ll" in right) and not repeated:
        left, right = right, left
    halves = []
    for data, own, other, across in ((left, *LOCAL, "g_rl"), (right, *LOCAL[::-1], "g_lr")):
        local = next((name for name in (own, UNPLACED, other) if name in data), None)
        if local is None:
            raise InputError("each of the two files must hold a local conductance.")
        extra = [name for name in NONLOCAL if name in data]
        names = {local: own} | ({across if across in extra else extra[0]: across} if extra else {})
        halves.append(data[list(names)].rename(names))
    return xr.merge(regrid(halves), join="outer", compat="no_conflicts")
