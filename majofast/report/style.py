"""One look for all figures. The colours are Okabe and Ito's, safe for colour-blind readers."""

from typing import Any

from matplotlib.figure import Figure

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
