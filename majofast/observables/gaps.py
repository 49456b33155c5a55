"""The gap that the nonlocal conductance shows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from majofast.errors import InputError
from majofast.support.checks import Floats, number, positive

if TYPE_CHECKING:
    import xarray as xr

TRANSPORT_SHARE = 0.05
# A nonlocal signal this far below the local ones has only tunnelled through the gap.
_FAINTEST = 1e-4
# A level is alone in the gap if the signal returns only at so many times its energy.
_ALONE = 2
_STRAIGHT = 1.5


def transport_gap(
    conductances: "xr.Dataset | xr.DataArray", *, share: float = TRANSPORT_SHARE, noise: float = 0.0
) -> "xr.DataArray":
    """The lowest bias at which quasiparticles cross the wire, in meV.

    That is where the part of the nonlocal conductance that is odd in bias first passes `share` of
    its largest value along the trace. A level that lies alone near zero, as that of two
    overlapping Majoranas does, is passed over. With both ``g_lr`` and ``g_rl``, the lower bias
    counts.

    Parameters
    ----------
    conductances
        Simulated or measured maps over ``bias`` in mV, of both signs and centred on the true zero,
        or one nonlocal conductance alone.
    noise
        Odd parts up to this size are ignored. Give it for measured maps, in their unit.

    Returns
    -------
    xarray.DataArray
        Over the other dimensions. NaN where the biases do not reach the gap, or no odd part
        exceeds `noise`.
    """
    import xarray as xr

    share, noise = positive("share", share, high=1), number("noise", noise, 0, np.inf)
    if isinstance(conductances, xr.DataArray):
        maps = [conductances]
    else:
        names = getattr(conductances, "data_vars", ())
        maps = [conductances[name] for name in ("g_lr", "g_rl") if name in names]
    if not maps or any("bias" not in one.indexes for one in maps):
        raise InputError(
            "conductances must hold g_lr or g_rl over a bias, as mf.conductance gives them"
        )
    maps = [one.drop_duplicates("bias").sortby("bias") for one in maps]
    bias = maps[0].bias.values
    reach = min(-bias[0], bias[-1]) * (1 + 1e-9) if len(bias) else 0
    sizes = bias[(bias > 1e-9 * reach) & (bias <= reach)]
    if not len(sizes):
        raise InputError(
            "the odd part needs biases of both signs; use a range such as "
            "np.linspace(-0.3, 0.3, 121)"
        )
    place = np.interp(-sizes, bias, np.arange(len(bias)))
    below = place.astype(int)

    def edges(values: Floats, local: Floats) -> Floats:
        mirrored = values[..., below] + (place - below) * np.diff(values)[..., below]
        odd = np.nan_to_num((values[..., np.searchsorted(bias, sizes)] - mirrored) / 2)
        rounding = 1e-9 * np.nan_to_num(np.abs(values)).max(axis=-1)
        floors = np.maximum(np.maximum(noise, rounding), _FAINTEST * np.nan_to_num(local))
        return _edges(odd, sizes, share, noise, floors[..., None])

    local: Any = 0.0
    if {"g_ll", "g_rr"} <= set(getattr(conductances, "data_vars", ())):
        local = np.sqrt(
            abs(conductances.g_ll).max("bias") * abs(conductances.g_rr).max("bias")
        ).compute()
    gaps = [
        xr.apply_ufunc(edges, one.compute(), local, input_core_dims=[["bias"], []]) for one in maps
    ]
    gap = xr.apply_ufunc(np.fmin, gaps[0], gaps[-1])
    gap.name, gap.attrs = "transport_gap", {"long_name": "transport gap", "units": "meV"}
    return gap


def _edges(odd: Floats, biases: Floats, share: float, noise: float, floors: Floats) -> Floats:
    """For each trace of odd parts over the positive biases. Values up to `floors` are none."""
    steps, size = np.arange(len(biases)), np.abs(odd)

    def first(is_so: Any) -> Any:
        """The step, or one past the last."""
        return np.where(is_so.any(axis=-1), is_so.argmax(axis=-1), len(steps))[..., None]

    def onset(after: Any) -> Any:
        rest = np.where(steps >= after, size, 0)
        return first((rest >= share * rest.max(axis=-1, keepdims=True)) & (rest > floors))

    def at(step: Any) -> Any:
        return np.append(biases, np.inf)[step]

    # The first hump ends where the signal has fallen to half. One that rises from zero bias no
    # faster than a straight line is a level broader than its energy, and ends at its peak.
    start = onset(0)
    sign = np.sign(np.take_along_axis(odd, np.minimum(start, steps[-1]), axis=-1))
    hump = np.where(steps >= start, sign * odd, 0)
    highest = np.maximum.accumulate(hump, axis=-1)
    top = first(hump < highest - noise)
    slopes = np.where(steps < top, sign * odd / biases, -np.inf)
    is_broad = slopes.max(axis=-1, keepdims=True) < _STRAIGHT * slopes[..., :1] - noise / biases[0]
    end = np.where(is_broad, top, first(hump < highest / 2 - noise))
    peak = np.where(steps < end, hump, 0).argmax(axis=-1)[..., None]
    following = onset(first((steps >= end) & (np.diff(size, append=0) > 0)))
    returns = np.minimum(at(following), 1.4 * biases[-1])  # a guess, if it lies beyond the biases
    is_alone = (end < len(steps)) & (returns > _ALONE * at(peak))
    start = np.where(is_broad | is_alone, following, start)

    # The tunnelling tail below a gap rises to the last bias without a peak, and never levels off.
    rises = np.where(steps > start, np.diff(size, prepend=0), np.nan)
    last = rises[..., -1:]
    is_tail = ~(rises < 0).any(axis=-1, keepdims=True) & ~(
        last < np.fmax.reduce(rises, axis=-1, keepdims=True) / 2
    )
    return np.where(is_tail | (start == len(steps)), np.nan, at(start))[..., 0]
