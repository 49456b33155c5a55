"""One look for all figures. The colours are Okabe and Ito's, safe for colour-blind readers."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, GREY = "#CC79A7", "#56B4E9", "#F0E442", "#777777"

PHASE_COLORS = {"topological": GREEN, "crossover": ORANGE, "trivial": BLUE, "outside-model": GREY}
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
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=110, layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def plain(text: str) -> str:
    """A user's text, made safe from mathtext for a title or label."""
    return text.replace("$", r"\$")


def draw_plane(
    axes: Any, sigma: ArrayLike, length: ArrayLike, values: ArrayLike, **options: Any
) -> Any:
    """Draw `values` over (sigma, length) as cells, and return the mesh."""
    axes.set(xlabel=SIGMA_LABEL, ylabel=LENGTH_LABEL)
    return axes.pcolormesh(_edges(sigma), _edges(length), np.ma.transpose(values), **options)


def _edges(values: ArrayLike) -> np.ndarray:
    centers = np.asarray(values)
    if len(centers) == 1:
        return centers + np.array([-0.05, 0.05])
    inner = (centers[1:] + centers[:-1]) / 2
    return np.array([max(0, 2 * centers[0] - inner[0]), *inner, 2 * centers[-1] - inner[-1]])
