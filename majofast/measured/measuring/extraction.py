"""The lowest level of dI/dV maps: the innermost pair of peaks, about the true zero of bias."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import LOCAL, Curve, make_curve
from majofast.measured.measuring.inspection import over_field_and_bias
from majofast.measured.measuring.peaks import find_peaks
from majofast.measured.measuring.traces import traces_of

if TYPE_CHECKING:
    import xarray as xr


def extract_level(maps: "xr.Dataset", *, bias_offset: float | None = None) -> Curve:
    """Extract the lowest level that either end shows at each field.

    Parameters
    ----------
    maps
        From `read_maps` with a Zeeman energy or a `g_factor`, or from `majofast.conductance`.
    bias_offset
        The bias in mV at which the wire really has none. By default, each map's centre of symmetry.
    """
    ends = [end for end in LOCAL if end in getattr(maps, "data_vars", ())]
    if not ends:
        raise InputError("the lowest level needs a Dataset with a local conductance, g_ll or g_rr.")
    if "gate" in (named := over_field_and_bias(maps)).dims:
        gate, stepped = named.gate, named.gate.attrs.get("long_name", "gate")
        raise InputError(
            f"it holds a map at each of {gate.size} values of {stepped!r}, "
            f"from {float(gate.min()):g} to {float(gate.max()):g}. Pick one with `select`."
        )
    if "zeeman" not in maps.coords:
        raise InputError("its field is a magnetic one. Give the wire's g-factor with `g_factor`.")
    bias_offset = maps.attrs.get("bias_offset") if bias_offset is None else bias_offset
    notes, spectra = maps.attrs.get("notes", "").splitlines(), []
    for end in ends:
        spectrum, offset = find_peaks(traces_of(maps[end].squeeze(), "zeeman"), bias_offset)
        notes.append(f"Removed a bias offset of {1e3 * offset.value:z.1f} µV from {end}.")
        spectra.append(spectrum)
    fields = np.unique(np.concatenate([spectrum.position for spectrum in spectra]))
    lowest = np.full(len(fields), np.nan)
    for spectrum in spectra:
        np.fmin.at(lowest, np.searchsorted(fields, spectrum.position), spectrum.lowest)
    found = np.isfinite(lowest)
    if not found.all():
        notes.append(f"No peak stands out of the noise at {np.sum(~found)} of {len(found)} fields.")
    if not found.any():
        return Curve(fields[found], lowest[found], tuple(notes), dataset=maps)
    curve = make_curve(fields[found], lowest[found])
    resolution = max(spectrum.resolution for spectrum in spectra)
    return replace(curve, notes=(*notes, *curve.notes), resolution=resolution, dataset=maps)
