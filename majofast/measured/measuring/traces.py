"""One conductance as plain arrays, with an even bias axis and no holes, for filters to work on."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import MIN_BIAS_POINTS, unmasked

if TYPE_CHECKING:
    import xarray as xr

_MAX_HOLE = 3  # missing points in a row; more could hide a peak


class Traces(NamedTuple):
    """`conductance` is over (`position`, `bias`), which both ascend.

    `axis` names what was stepped: "field", "gate" and so on, or "" for a single spectrum. The
    filters' comments say "field" for any of them.
    """

    axis: str
    position: np.ndarray
    bias: np.ndarray
    conductance: np.ndarray

    @property
    def step(self) -> float:
        return float(self.bias[1] - self.bias[0])


class Placed:
    """A finding with a `position` along the stepped axis."""

    position: Any

    @property
    def field(self) -> Any:
        """The position, on a map over a field."""
        return self.position


def traces_of(conductance: "xr.DataArray", coordinate: str | None = None) -> Traces:
    """The usable traces, at the values of their own dimension or of another `coordinate`.

    Up to three missing points in a row are bridged, and a trace with a wider hole is left out.
    """
    conductance = conductance.transpose(..., "bias")
    axis = str(conductance.dims[0]) if conductance.ndim > 1 else ""
    name = str(conductance.attrs.get("long_name", conductance.name))
    position = unmasked(axis, conductance[coordinate or axis].values if axis else [0.0])
    bias = unmasked("bias", conductance.bias.values)
    values = unmasked(name, np.atleast_2d(conductance.values))
    rows, columns = (np.argsort(each)[: np.isfinite(each).sum()] for each in (position, bias))
    bias, values = _evenly(bias[columns], values[np.ix_(rows, columns)])
    usable = np.isfinite(values).all(axis=1)
    if not usable.any():
        raise InputError(
            f"{name!r} has no trace with {MIN_BIAS_POINTS} or more different biases and "
            f"at most {_MAX_HOLE} missing points in a row."
        )
    axis = "field" if axis == "zeeman" else axis
    return Traces(axis, position[rows][usable], bias, values[usable])


def _evenly(bias: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An even bias axis and the rows on it. A row that cannot be completed becomes NaN."""
    present = np.isfinite(values)
    # The range that nearly all fields cover.
    rows = present.any(axis=1).sum()
    usual = np.flatnonzero(present.sum(axis=0) >= max(1, rows - max(1, rows // 10)))
    if len(np.unique(bias[usual])) < MIN_BIAS_POINTS:
        return bias, np.full((len(values), 1), np.nan)
    # Rather than lose a trace that stops a little short, give up the biases that it misses.
    firsts, lasts = present.argmax(axis=1), len(bias) - 1 - present[:, ::-1].argmax(axis=1)
    slack = (usual[-1] - usual[0]) // 10
    is_long = present.any(axis=1) & (firsts <= usual[0] + slack) & (lasts >= usual[-1] - slack)
    kept = slice(firsts[is_long].max(initial=usual[0]), lasts[is_long].min(initial=usual[-1]) + 1)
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
