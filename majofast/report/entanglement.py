"""The report of the entanglement study, with the kinds of figure in arXiv:2105.03870."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from majofast.report.page import Report
from majofast.report.style import BLUE, GREY, ORANGE, OTHER_COLORS, RED, new_figure
from majofast.support.words import counted

if TYPE_CHECKING:
    from majofast.learn.scan import ScanResult

ROUTES = {"speed_peak": "speed peak", "kmeans": "k-means", "cnn": "CNN"}
# Clusters carry no phase's name, so they take no phase's colour. Grey is kept for guide lines.
CLUSTER_COLORS = [color for color in OTHER_COLORS if color != GREY]


@dataclass(frozen=True, eq=False)
class ChainView:
    """What the report shows of the chain itself. The analysis never sees `exact`."""

    title: str
    label: str
    exact: Sequence[float]
    parameter: np.ndarray
    spectrum: np.ndarray
    entropy: np.ndarray
    seed_inputs: np.ndarray


def transition_texts(summary: Mapping[str, Any]) -> dict[str, str]:
    """Each route's transitions in words, with their spread where there is one."""
    texts = {}
    for key, name in ROUTES.items():
        values = summary["transitions"][key]
        spreads = summary["spread"].get(key, [None] * len(values))
        parts = [
            f"{value:.6g}" if spread is None or np.isnan(spread) else f"{value:.4g} ± {spread:.2g}"
            for value, spread in zip(values, spreads, strict=True)
        ]
        texts[name] = ", ".join(parts) or "none"
    return texts


def entanglement_report(
    result: "ScanResult", view: ChainView, settings: Mapping[str, Any]
) -> Report:
    """The whole page for one scan."""
    report = Report(f"Phases of the {view.title} from entanglement")
    start, stop, count = settings["range"]
    report.callout(
        f"The clustering finds {counted(result.phases, 'phase')} for {view.label} from {start:g} "
        f"to {stop:g} ({count:,} points), from input type {settings['input']}.",
        BLUE,
    )
    for note in result.notes:
        report.callout(note, ORANGE)
    exact = ", ".join(f"{value:g}" for value in view.exact) or "none"
    rows = [*transition_texts(result.summary()).items(), ("exact, for comparison", exact)]
    report.table(["Route", f"Transitions in {view.label}"], rows)
    report.text(
        f"The speed peak is good to the grid step, {(stop - start) / (count - 1):.3g}. A spread is "
        "the standard deviation over repeats: it shows repeatability, not accuracy. Dashed lines "
        "in the figures mark the exact transitions, which no route is told."
    )

    report.heading("Along the scan")
    report.figure(
        "entanglement",
        _entanglement(view),
        f"Entanglement spectrum and entropy of a block of {settings['sites']} sites. Levels "
        "pinned at ½ are the edge modes of the topological phase.",
    )
    report.figure(
        "speed",
        _speed(result, view),
        "How fast the Majorana correlation matrix changes. Its peaks are the transitions.",
    )
    if result.phases > 1:
        _add_networks(report, result, view, settings)
    report.heading("Settings")
    report.table(["Setting", "Value"], [item for item in settings.items() if item[1] is not None])
    return report


def _add_networks(
    report: Report, result: "ScanResult", view: ChainView, settings: Mapping[str, Any]
) -> None:
    report.heading("Clusters in the latent space")
    report.text(
        f"The {settings['encoder'].upper()} has a latent size of {result.latent_size}, and "
        f"reconstructs at least {result.explained.min():.1%} of the variance in each repeat."
    )
    report.figure(
        "choices",
        _choices(result),
        "The dimensions that hold 99% of the latent variance for each bottleneck tried, unless "
        "the size was given; and the mean silhouette of each repeat against the number of "
        "clusters. Orange marks the choices.",
    )
    report.figure(
        "latent",
        _latent(result, view),
        "The first repeat's latent vectors, coloured by cluster. Stars are the seeds: the points "
        "of highest silhouette.",
    )
    report.figure("inputs", _inputs(result, view), "What the encoder sees at each seed.")
    report.heading("Phase diagram")
    report.figure(
        "phases",
        _phases(result, view),
        "The share of repeats in which k-means assigns each cluster, and the output of CNNs "
        f"on a block of {settings['cnn_sites']} sites, as the mean and the range over repeats. "
        "They train around the seeds, and then ever closer to each boundary. Dotted lines are each "
        "route's mean boundaries.",
    )


def _along_scan(axes: Any, view: ChainView, quantity: str) -> None:
    axes.set(xlabel=view.label, ylabel=quantity, xlim=view.parameter[[0, -1]])
    for value in view.exact:
        axes.axvline(value, color=GREY, linestyle="--", linewidth=1, zorder=0)


def _color(cluster: int) -> str:
    return CLUSTER_COLORS[cluster % len(CLUSTER_COLORS)]


def _entanglement(view: ChainView) -> Figure:
    figure, (left, right) = new_figure(1, 2)
    left.plot(view.parameter, view.spectrum, color="black", linewidth=1)
    right.plot(view.parameter, view.entropy, color="black")
    _along_scan(left, view, "eigenvalue λ")
    _along_scan(right, view, "entropy (nats)")
    return figure


def _speed(result: "ScanResult", view: ChainView) -> Figure:
    figure, axes = new_figure(size=(8.4, 3.0))
    speed = result.speed
    axes.plot(speed.parameter, speed.speed, color="black")
    if len(speed.transitions):
        heights = np.interp(speed.transitions, speed.parameter, speed.speed)
        axes.plot(speed.transitions, heights, "o", color=RED, label="peak")
        axes.legend()
    axes.set_ylim(bottom=0)
    _along_scan(axes, view, f"speed ‖dx‖ / d({view.label})")
    return figure


def _choices(result: "ScanResult") -> Figure:
    figure, panels = new_figure(1, 1 + bool(result.dimensions), squeeze=False)
    if result.dimensions:
        axes = panels[0, 0]
        counts = Counter((n, d) for n, found in result.dimensions.items() for d in found)
        sizes = [60 * count for count in counts.values()]
        axes.scatter(*zip(*counts, strict=True), s=sizes, color="black")
        axes.axhline(result.latent_size, color=ORANGE, zorder=0)
        highest = max(dimension for _, dimension in counts)
        axes.set(xlabel="bottleneck", ylabel="dimensions for 99%", xticks=list(result.dimensions))
        axes.set_yticks(range(highest + 2))
    axes, ks = panels[0, -1], list(result.silhouettes)
    axes.boxplot(list(result.silhouettes.values()), positions=ks, medianprops={"color": "black"})
    axes.plot(ks, [np.mean(scores) for scores in result.silhouettes.values()], color=GREY)
    axes.axvline(result.phases, color=ORANGE, zorder=0)
    axes.set(xlabel="number of clusters", ylabel="mean silhouette")
    return figure


def _latent(result: "ScanResult", view: ChainView) -> Figure:
    figure, (left, right) = new_figure(1, 2)
    first, second = result.latent_view.T
    seeds = np.searchsorted(result.parameter, result.seeds)
    for axes, x, y in ((left, first, second), (right, result.parameter, first)):
        for cluster in range(result.phases):
            members = result.labels[0] == cluster
            name = f"cluster {cluster + 1}"
            axes.plot(x[members], y[members], ".", markersize=3, color=_color(cluster), label=name)
        axes.plot(x[seeds], y[seeds], "*", color="black", markersize=10)
    left.set(xlabel="first principal component", ylabel="second principal component")
    _along_scan(right, view, "first principal component")
    right.legend(markerscale=3)
    return figure


def _inputs(result: "ScanResult", view: ChainView) -> Figure:
    figure, panels = new_figure(1, result.phases, size=(2.9, 2.7), sharey=True)
    highest = view.seed_inputs.max()
    for cluster, (axes, sample) in enumerate(zip(panels, view.seed_inputs, strict=True)):
        axes.set_title(
            f"cluster {cluster + 1}: {view.label} = {result.seeds[cluster]:.4g}", size=10
        )
        axes.locator_params(axis="x", integer=True)
        if sample.ndim == 1:
            axes.plot(sample, "o", color=_color(cluster))
            axes.set(xlabel="level", ylabel="eigenvalue λ")
        else:
            image = axes.imshow(sample, vmin=0, vmax=highest, cmap="cividis", aspect="auto")
            axes.locator_params(axis="y", integer=True)
            axes.set(xlabel="column", ylabel="row")
        axes.label_outer()
    if view.seed_inputs.ndim == 3:
        figure.colorbar(image, ax=panels, label="entry", shrink=0.8)
    return figure


def _phases(result: "ScanResult", view: ChainView) -> Figure:
    figure, (top, bottom) = new_figure(2, 1, size=(8.4, 2.6), sharex=True)
    for cluster in range(result.phases):
        color, outputs = _color(cluster), result.probabilities[:, :, cluster]
        share = (result.labels == cluster).mean(axis=0)
        top.plot(result.parameter, share, color=color, label=f"cluster {cluster + 1}")
        bottom.plot(result.parameter, outputs.mean(axis=0), color=color)
        low, high = outputs.min(axis=0), outputs.max(axis=0)
        bottom.fill_between(result.parameter, low, high, color=color, alpha=0.25, linewidth=0)
    for axes, route, quantity in (
        (top, result.kmeans, "k-means: share of repeats"),
        (bottom, result.cnn, "CNN: probability"),
    ):
        _along_scan(axes, view, quantity)
        for value in route.mean:
            axes.axvline(value, color="black", linestyle=":", linewidth=1)
        axes.label_outer()
    top.legend(loc="center right")
    return figure
