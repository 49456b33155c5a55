"""A measurement in the model's units: a curve of the lowest level, or conductance maps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError


@dataclass(frozen=True)
class ConductanceMap:
    """Local dI/dV, in any unit, over ascending `zeeman` and evenly spaced `bias`, both in meV."""

    zeeman: np.ndarray
    bias: np.ndarray
    conductance: np.ndarray
    name: str = "dI/dV"


@dataclass(frozen=True)
class Curve:
    """The lowest level, `energy` ≥ 0, against ascending `zeeman` ≥ 0, both in meV.

    A curve that was extracted keeps its `maps`, with their bias offsets removed, and the
    `resolution` in meV below which a pair of peaks merges. `notes` tell what was done to the data.
    """

    zeeman: np.ndarray
    energy: np.ndarray
    notes: tuple[str, ...] = ()
    maps: tuple[ConductanceMap, ...] = ()
    resolution: float = 0.0


def forward_fields(zeeman: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Fields with the sweep's longer side made positive, and NaN on its other side."""
    notes = []
    if -np.nanmin(zeeman) > np.nanmax(zeeman):
        zeeman = 0.0 - zeeman
        notes.append("The field is negative; its magnitude is used.")
    if (behind := zeeman < 0).any():
        count = len(np.unique(zeeman[behind]))
        notes.append(f"Left out {count} field(s) on the other side of zero.")
    return np.where(behind, np.nan, zeeman), notes


def make_curve(zeeman: ArrayLike, energy: ArrayLike) -> Curve:
    """A curve from points in meV, in any order, with missing values and either sign of energy."""
    try:
        fields, levels = np.asarray(zeeman, dtype=float), np.asarray(energy, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"zeeman and energy must be arrays of numbers in meV: {error}") from None
    if fields.ndim != 1 or fields.shape != levels.shape:
        raise InputError(
            "zeeman and energy must be one-dimensional and of one length, "
            f"not of shapes {fields.shape} and {levels.shape}."
        )
    present = np.isfinite(fields) & np.isfinite(levels)
    if not present.any():
        raise InputError("no point has both a field and an energy.")
    fields, notes = forward_fields(fields[present])
    if not present.all():
        notes.append(f"Left out {np.sum(~present)} point(s) with a missing value.")
    levels = np.abs(levels[present][np.isfinite(fields)])
    fields, group = np.unique(fields[np.isfinite(fields)], return_inverse=True)
    counts = np.bincount(group)
    # The mean magnitude of the +E and −E branches is also free of any bias offset.
    mean = np.bincount(group, levels) / counts
    if (repeated := counts[group] > 1).any():
        scatter = np.quantile(np.abs(levels - mean[group])[repeated], 0.8)
        if scatter > 0.12 * levels.max():
            raise InputError(
                f"energies at one field differ by {2 * scatter:.3g} meV, so the data hold more "
                "than one curve. Keep the lowest level of one sweep, or pick one with --select."
            )
        notes.append("Energies at one field, such as the +E and −E branches, are averaged.")
    return Curve(fields, mean, tuple(notes))
