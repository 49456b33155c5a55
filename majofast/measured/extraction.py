"""The lowest level of dI/dV maps: the innermost pair of peaks, about the true zero of bias."""

from dataclasses import replace

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import ConductanceMap, Curve, make_curve
from majofast.measured.estimate import Estimate
from majofast.measured.offset import find_bias_offset
from majofast.measured.peaks import find_peaks
from majofast.support import checks


def extract_level(*maps: ConductanceMap, bias_offset: float | None = None) -> Curve:
    """Extract the lowest level that the maps show at each field.

    Parameters
    ----------
    maps
        The local conductance at one end of a wire, or one map for each end.
    bias_offset
        The bias in mV at which the wire really has none. By default, each map's centre of symmetry.
    """
    if not maps or not all(isinstance(scan, ConductanceMap) for scan in maps):
        raise InputError("extract_level takes one ConductanceMap, or one for each end of the wire.")
    notes, shifted, resolutions = [], [], []
    fields = np.unique(np.concatenate([scan.zeeman for scan in maps]))
    lowest = np.full(len(fields), np.nan)
    for scan in maps:
        scan, offset = centred(scan, bias_offset)
        notes.append(f"Removed a bias offset of {1e3 * offset.value:z.1f} µV from {scan.name!r}.")
        spectrum = find_peaks(scan)
        np.fmin.at(lowest, np.searchsorted(fields, scan.zeeman), spectrum.lowest)
        shifted.append(scan)
        resolutions.append(spectrum.resolution)
    found = np.isfinite(lowest)
    if not found.all():
        notes.append(f"No peak stands out of the noise at {np.sum(~found)} of {len(found)} fields.")
    if not found.any():
        return Curve(fields[found], lowest[found], tuple(notes), tuple(shifted))
    curve = make_curve(fields[found], lowest[found])
    return replace(
        curve, notes=(*notes, *curve.notes), maps=tuple(shifted), resolution=max(resolutions)
    )


def centred(scan: ConductanceMap, bias_offset: float | None) -> tuple[ConductanceMap, Estimate]:
    """The map with its bias offset removed, and that offset, as given or else as found."""
    if bias_offset is None:
        offset = find_bias_offset(scan)
    else:
        offset = Estimate(checks.number("`bias_offset`", bias_offset, unit="mV"), 0.0)
    return replace(scan, bias=scan.bias - offset.value), offset
