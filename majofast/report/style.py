"""One look for all figures. The colours are Okabe and Ito's, safe for colour-blind readers."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from numpy.typing import ArrayLike

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#777777"

PHASE_COLORS = {"topological": GREEN, "crossover": ORANGE, "trivial": BLUE, "outside-model": GREY}
VERDICT_COLORS = {**PHASE_COLORS, "zero-mode": PURPLE}
# For series and clusters that are no phase, and so must not borrow a phase's colour.
OTHER_COLORS = (PURPLE, GREY, RED, SKY, YELLOW, "#000000")

ZEEMAN_LABEL = "Zeeman field $V_z$ (meV)"
SIGMA_LABEL = "disorder σ (meV)"
LENGTH_LABEL = "length L (µm)"
SPLITTING_LABEL = "splitting $E_s$ (meV)"
VISIBILITY_LABEL = "topological visibility TV"


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (4.2, 3.2), **options: Any
) -> tuple[Figure, Any]:
    """A figure of panels `size` inches each, and its axes. `options` go to `Figure.subplots`.

    It is unknown to pyplot, so it needs no display and no closing.
    """
    # With less padding, a colour bar's label reads as a part of the next panel's.
    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=110, layout=layout)
    return figure, figure.subplots(rows, columns, **options)


def plain(text: str) -> str:
    """A user's text, made safe from mathtext for a title or label."""
    return text.replace("$", r"\$")


def draw_plane(
    axes: Any,
    x: ArrayLike,
    y: ArrayLike,
    values: ArrayLike,
    labels: tuple[str, str] = (SIGMA_LABEL, LENGTH_LABEL),
    **options: Any,
) -> Any:
    """Draw `values` over (x, y) as cells, and return the mesh. An axis may hold words."""
    axes.set(xlabel=labels[0], ylabel=labels[1])
    edges, orders = [], []
    for axis, given in ((axes.xaxis, np.asarray(x)), (axes.yaxis, np.asarray(y))):
        is_words = given.dtype.kind in "OU"
        centers = np.arange(len(given)) if is_words else given
        if is_words or len(given) <= 3:
            axis.set_ticks(centers, given if is_words else None)
        orders.append(np.argsort(centers))
        edges.append(_edges(np.sort(centers), cut_at_zero=not is_words and centers.min() >= 0))
    return axes.pcolormesh(*edges, np.ma.asarray(values)[np.ix_(*orders)].T, **options)


def _edges(centers: np.ndarray, cut_at_zero: bool) -> np.ndarray:
    if len(centers) == 1:
        return centers + np.array([-0.05, 0.05])
    inner = (centers[1:] + centers[:-1]) / 2
    first = 2 * centers[0] - inner[0]
    return np.array([max(0, first) if cut_at_zero else first, *inner, 2 * centers[-1] - inner[-1]])
