"""Results of a sweep as maps or curves."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure

from majofast.report import style
from majofast.support.parameters import Quantity
from majofast.sweep import SweepConfig

_LABELS = {
    "zeeman": style.ZEEMAN_LABEL,
    "sigma": style.SIGMA_LABEL,
    "length": style.LENGTH_LABEL,
    "mu": "chemical potential μ (meV)",
    "splitting": style.SPLITTING_LABEL,
    "visibility": style.VISIBILITY_LABEL,
}
_PHASES = LinearSegmentedColormap.from_list(
    "phases", [style.PHASE_COLORS["topological"], "white", style.PHASE_COLORS["trivial"]]
)
_OTHER_END = {"g_ll": "g_rr", "g_rr": "g_ll", "g_lr": "g_rl", "g_rl": "g_lr"}
_LONGEST_MEANING = 28
LOG_DECADES = 6


class Panel(NamedTuple):
    """One result's values over the figure's axes."""

    result: str
    title: str
    values: np.ndarray


def label(name: str, config: SweepConfig) -> str:
    """What a figure calls a setting, a dimension or a result, with its unit."""
    quantity = config.quantity(name)
    words = quantity.meaning if len(quantity.meaning) <= _LONGEST_MEANING else name
    units = quantity.units.replace("^2", "²")
    if name in _LABELS and quantity == _built_in().quantity(name):  # and not a model's namesake
        return _LABELS[name]
    return style.plain(words if units in ("", "1") else f"{words} ({units})")


@cache
def _built_in() -> SweepConfig:
    return SweepConfig()


def sweep_figure(
    panels: Sequence[Panel],
    axes: Mapping[str, np.ndarray],
    title: str,
    log: bool,
    config: SweepConfig,
    in_a_row: int = 1,
) -> Figure:
    """Maps over two `axes`, or curves over one. A result has one scale, at both ends too.

    `in_a_row` is how many successive panels belong side by side.
    """
    results = list(dict.fromkeys(panel.result for panel in panels))
    columns = in_a_row if 1 < in_a_row < len(panels) else math.ceil(len(panels) ** 0.5)
    columns = len(panels) if len(panels) <= 3 else columns
    size = (6.0, 4.4) if len(panels) == 1 else (4.6, 3.5)
    figure, places = style.new_figure(
        math.ceil(len(panels) / columns), columns, size=size, squeeze=False
    )
    scales = {}
    for result in results:
        alike = (result, _OTHER_END.get(result))
        values = np.array([panel.values for panel in panels if panel.result in alike])
        scales[result] = _scale(config.quantity(result), values, log)
    (x, along), *further = axes.items()
    for place, panel in zip(places.flat, panels, strict=False):
        values = np.abs(panel.values) if log else panel.values
        name = label(panel.result, config)
        if log and (panel.values < 0).any():
            name = f"|{name}|"
        if further:
            ((y, across),) = further
            labels = label(x, config), label(y, config)
            mesh = style.draw_plane(place, along, across, values, labels, **scales[panel.result])
            figure.colorbar(mesh, ax=place, label=name)
        else:
            order = np.arange(len(along)) if along.dtype == object else np.argsort(along)
            place.plot(along[order], values[order], "o-" if len(along) < 30 else "-", c=style.BLUE)
            place.set(xlabel=label(x, config), ylabel=name, yscale="log" if log else "linear")
        place.set_title(style.plain(textwrap.fill(panel.title, 48)), fontsize="medium")
    for place in places.flat[len(panels) :]:
        place.remove()
    figure.suptitle(style.plain(textwrap.fill(title, int(11 * size[0] * columns))), size="medium")
    return figure


def _scale(quantity: Quantity, values: np.ndarray, log: bool) -> dict[str, Any]:
    """Colours that diverge from zero if the result has either sign. Grey is unfinished."""
    known = values[np.isfinite(values)]
    top = float(np.abs(known).max(initial=0)) or 1.0
    norm, colors = Normalize(0, top), colormaps["viridis"]
    if log:
        least = np.abs(known[known != 0]).min(initial=top / 10)
        norm = LogNorm(max(least, top / 10**LOG_DECADES), top, clip=True)
    elif (quantity.low, quantity.high) == (-1, 1):
        norm, colors = Normalize(-1, 1), _PHASES
    elif known.min(initial=0) < -1e-6 * top:
        norm, colors = Normalize(-top, top), colormaps["RdBu_r"]
    return {
        "norm": norm,
        "cmap": colors.with_extremes(bad="#BBBBBB"),
        "rasterized": True,
    }
