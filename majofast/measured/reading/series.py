"""The correction for the resistance of each line and of the ground."""

from typing import TYPE_CHECKING

import numpy as np
import scipy

from majofast.errors import InputError
from majofast.measured.data import LOCAL, MIN_BIAS_POINTS, NONLOCAL, QUANTA
from majofast.measured.measuring.offset import find_bias_offset
from majofast.measured.measuring.traces import traces_of
from majofast.measured.units import KLITZING

if TYPE_CHECKING:
    import xarray as xr


def remove_resistances(
    data: "xr.Dataset", lines: dict[str, float], ground: float, offset: float | None
) -> "xr.Dataset":
    """The maps of the wire alone, given the ohms of the `lines` "l" and "r" and of the `ground`.

    The wire's ends are at V − Z I, with Z = diag(lines) + ground. The end that is not biased
    stays near zero, so it answers with its conductances at zero bias. The bias keeps its offset.
    """
    _check(data, lines, ground)
    sides = [end[3] for end in LOCAL if end in data]
    drop = (np.diag([lines.get(side, 0.0) for side in "lr"]) + ground) / KLITZING
    is_swept = "bias" in data.dims
    applied = data.bias.values if is_swept else np.zeros(1)
    # Over (current's end, biased end, trace, bias)
    seen = np.zeros((2, 2, data[f"g_{sides[0] * 2}"].size // len(applied), len(applied)))
    places = {str(name): tuple(map("lr".index, str(name)[2:])) for name in data.data_vars}
    for name, place in places.items():
        seen[place] = data[name].values.reshape(-1, len(applied))
    zeros = [_zero(data, side, offset) if is_swept and side in sides else 0.0 for side in "lr"]
    whole = _bridged(applied, seen)
    at_zero = np.nan_to_num(
        [[_at(zeros[biased], applied, row[biased]) for biased in (0, 1)] for row in whole]
    ).transpose(2, 0, 1)
    linear = at_zero @ np.linalg.inv(np.eye(2) - drop @ at_zero)

    corrected, biases = np.empty_like(seen), {}
    for biased, other in ((0, 1), (1, 0)):
        # The change of each end's voltage, for a unit change of this bias.
        moved = np.eye(2)[biased, :, None, None] - np.tensordot(drop, whole[:, biased], 1)
        answer = linear[:, :, other].T[:, :, None] * moved[other]
        corrected[:, biased] = (seen[:, biased] - answer) / moved[biased]
        if is_swept and "lr"[biased] in sides:
            across = scipy.integrate.cumulative_trapezoid(moved[biased], applied, initial=0)
            biases[biased] = across - _at(zeros[biased], applied, across)[:, None] + zeros[biased]

    if is_swept:
        # One axis that every trace covers, with as many points as before.
        rows = np.concatenate(list(biases.values()))
        axis = np.linspace(np.nanmax(rows[:, 0]), np.nanmin(rows[:, -1]), len(applied))
        data = data.assign_coords(bias=data.bias.copy(data=axis))
        for place in places.values():
            pairs = zip(biases[place[1]], corrected[place], strict=True)
            corrected[place] = [np.interp(axis, *pair) for pair in pairs]
    return data.copy(data={n: corrected[at].reshape(data[n].shape) for n, at in places.items()})


def _zero(data: "xr.Dataset", side: str, offset: float | None) -> float:
    local = data[f"g_{side * 2}"]
    if offset is not None:
        return offset
    return find_bias_offset(traces_of(local.mean(local.dims[:-2]))).value


def _at(zero: float, bias: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.array([np.interp(zero, bias, row) for row in rows])


def _bridged(bias: np.ndarray, values: np.ndarray) -> np.ndarray:
    whole = values.copy()
    for row in whole.reshape(-1, len(bias)):
        if (known := np.isfinite(row)).any():
            row[:] = np.interp(bias, bias[known], row[known])
    return whole


def _check(data: "xr.Dataset", lines: dict[str, float], ground: float) -> None:
    if data.sizes.get("bias", MIN_BIAS_POINTS) < MIN_BIAS_POINTS:
        raise InputError(
            f"`series_resistance` needs the current, and so {MIN_BIAS_POINTS} or more biases to "
            "sum the conductance over. Correct these few before they are read."
        )
    if any(name in data for name in NONLOCAL) and not all(end in data for end in LOCAL):
        raise InputError("`series_resistance` needs g_ll and g_rr to correct nonlocal data.")
    if any(each.attrs["units"] != QUANTA for each in data.data_vars.values()):
        raise InputError(
            "`series_resistance` needs the conductance in a known unit. Give "
            "`conductance_unit`, with `conductance_scale` if the values need a factor."
        )
    for end in (end for end in LOCAL if end in data):
        # Current that leaves through the other end does not pass the ground line.
        ohms = lines[end[3]] + (0.0 if any(name in data for name in NONLOCAL) else ground)
        if (least := KLITZING / float(data[end].max())) <= ohms:
            raise InputError(
                f"`series_resistance` is {ohms:g} ohm, but wire and resistor together measure only "
                f"{least:.0f} ohm at one point. Check its value and the conductance's unit."
            )
