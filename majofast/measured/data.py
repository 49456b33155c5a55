"""A measurement in the model's units: a curve of the lowest level, or conductance maps."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.measured.sweeps import one_direction

if TYPE_CHECKING:
    import xarray as xr

MIN_BIAS_POINTS = 15
_MAX_HOLE = 3  # missing points in a row; more could hide a peak


@dataclass(frozen=True)
class ConductanceMap:
    """dI/dV, in any unit, over (`zeeman`, `bias`), both in meV.

    Both axes are sorted, and the bias is made even. Masked and NaN points are no data: up to three
    in a row are bridged from their neighbours, and a field with a wider hole is left out.
    """

    zeeman: np.ndarray
    bias: np.ndarray
    conductance: np.ndarray
    name: str = "dI/dV"

    def __post_init__(self) -> None:
        names = ("zeeman", "bias", "conductance")
        zeeman, bias, values = (unmasked(name, getattr(self, name)) for name in names)
        if zeeman.ndim != 1 or bias.ndim != 1 or values.shape != (len(zeeman), len(bias)):
            raise InputError(
                f"conductance has shape {values.shape}, but needs one row for each of "
                f"{zeeman.size} fields and one column for each of {bias.size} biases."
            )
        rows, columns = (np.argsort(axis)[: np.isfinite(axis).sum()] for axis in (zeeman, bias))
        bias, values = _evenly(bias[columns], values[np.ix_(rows, columns)])
        usable = np.isfinite(values).all(axis=1)
        if not usable.any():
            raise InputError(
                f"{self.name!r} has no field with {MIN_BIAS_POINTS} or more different biases and "
                f"at most {_MAX_HOLE} missing points in a row."
            )
        for name, value in zip(names, (zeeman[rows][usable], bias, values[usable]), strict=True):
            object.__setattr__(self, name, value)

    @property
    def step(self) -> float:
        return float(self.bias[1] - self.bias[0])


@dataclass(frozen=True)
class Curve:
    """The lowest level, `energy` ≥ 0, against ascending `zeeman` ≥ 0, both in meV.

    Masked and NaN points are left out. A curve that was extracted keeps its `maps`, with their
    bias offsets removed, and the `resolution` in meV below which a pair of peaks merges. One that
    was read from maps in a file keeps them as `dataset`. `notes` tell what was done to the data.
    """

    zeeman: np.ndarray
    energy: np.ndarray
    notes: tuple[str, ...] = ()
    maps: tuple[ConductanceMap, ...] = ()
    resolution: float = 0.0
    dataset: "xr.Dataset | None" = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        zeeman, energy, notes = _present_points(self.zeeman, self.energy)
        object.__setattr__(self, "zeeman", zeeman)
        object.__setattr__(self, "energy", energy)
        object.__setattr__(self, "notes", (*self.notes, *notes))


def unmasked(name: str, values: ArrayLike) -> np.ndarray:
    """Plain floats, with NaN for masked and infinite points."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array: np.ndarray = np.ma.asarray(values, dtype=float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    return np.where(np.isfinite(array), array, np.nan)


def _present_points(
    zeeman: ArrayLike, energy: ArrayLike
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    fields, levels = unmasked("zeeman", zeeman), unmasked("energy", energy)
    if fields.ndim != 1 or fields.shape != levels.shape:
        raise InputError(
            "zeeman and energy must be one-dimensional and of one length, "
            f"not of shapes {fields.shape} and {levels.shape}."
        )
    present = np.isfinite(fields) & np.isfinite(levels)
    notes = [] if present.all() else [f"Left out {np.sum(~present)} point(s) with a missing value."]
    return fields[present], levels[present], notes


def _evenly(bias: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An even bias axis and the rows on it. A row that cannot be completed becomes NaN."""
    present = np.isfinite(values)
    # The range that nearly all fields cover.
    rows = present.any(axis=1).sum()
    usual = np.flatnonzero(present.sum(axis=0) >= max(1, rows - max(1, rows // 10)))
    if len(np.unique(bias[usual])) < MIN_BIAS_POINTS:
        return bias, np.full((len(values), 1), np.nan)
    kept = slice(usual[0], usual[-1] + 1)
    bias, values, present = bias[kept], values[:, kept], present[:, kept]
    steps = np.diff(np.unique(bias))
    if len(steps) == len(bias) - 1 and np.ptp(steps) <= 1e-6 * steps[0] and present.all():
        return bias, values
    # Many sweeps are finer around zero bias: keep that detail.
    step = steps.mean() if np.ptp(steps) < 0.5 * steps.mean() else np.quantile(steps, 0.25)
    grid = np.linspace(bias[0], bias[-1], min(round(np.ptp(bias) / step) + 1, 4 * len(bias)))
    even = np.full((len(values), len(grid)), np.nan)
    for row, trace, known in zip(even, values, present, strict=True):
        if np.diff(np.r_[-1, np.flatnonzero(known), len(known)]).max() <= _MAX_HOLE + 1:
            row[:] = np.interp(grid, bias[known], trace[known])
    return grid, even


def forward_fields(zeeman: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Fields with the sweep's longer side made positive, and NaN on its other side."""
    notes = []
    if -np.nanmin(zeeman) > np.nanmax(zeeman) + 1e-3 * np.ptp(zeeman):
        zeeman = 0.0 - zeeman
        notes.append("The field is negative; its magnitude is used.")
    # A reading of zero field may be slightly negative.
    zeeman = np.where((zeeman < 0) & (zeeman > -1e-3 * np.ptp(zeeman)), 0.0, zeeman)
    if (behind := zeeman < 0).any():
        count = len(np.unique(zeeman[behind]))
        notes.append(f"Left out {count} field(s) on the other side of zero.")
    return np.where(behind, np.nan, zeeman), notes


def make_curve(zeeman: ArrayLike, energy: ArrayLike, field_sweep: int | None = None) -> Curve:
    """A curve from points in meV, in any order, with missing values and either sign of energy."""
    fields, levels, notes = _present_points(zeeman, energy)
    if not len(fields):
        raise InputError("no point has both a field and an energy.")
    keep, chosen = one_direction(fields, field_sweep)
    # A sweep back along the other branch is no repeat.
    if field_sweep is not None or levels[keep].sum() * levels[~keep].sum() >= 0:
        fields, levels, notes = fields[keep], levels[keep], notes + chosen
    fields, turned = forward_fields(fields)
    notes += turned
    levels = np.abs(levels[np.isfinite(fields)])
    fields, group = np.unique(fields[np.isfinite(fields)], return_inverse=True)
    counts = np.bincount(group)
    # The mean magnitude of the +E and −E branches is also free of any bias offset.
    mean = np.bincount(group, levels) / counts
    if (repeated := counts[group] > 1).any():
        scatter = np.quantile(np.abs(levels - mean[group])[repeated], 0.8)
        if scatter > 0.12 * levels.max():
            raise InputError(
                f"energies at one field differ by {2 * scatter:.3g} meV, so the data hold more "
                "than one curve. Keep the lowest level of one sweep; in a file, pick it with "
                "`select` or `field_sweep`."
            )
        notes.append("Energies at one field, such as the +E and −E branches, are averaged.")
    return Curve(fields, mean, tuple(notes))
