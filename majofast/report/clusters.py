"""The report's account of a clustering: Figures 2, 3 and S2 of arXiv:2512.13825."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.patches import Patch

from majofast.report.page import Report
from majofast.report.style import (
    OTHER_COLORS,
    PHASE_COLORS,
    VISIBILITY_LABEL,
    draw_plane,
    new_figure,
)
from majofast.report.sweep import label
from majofast.sweep import SweepConfig

Summary = Mapping[str, Any]
Arrays = Mapping[str, np.ndarray]
MOST_POINTS = 5000
_OTHER_KEYS = (
    "wires",
    "rows",
    "axes",
    "clusters",
    "settings",
    "agreement",
    "stability",
    "training",
)


def add_clusters(report: Report, summary: Summary, arrays: Arrays) -> None:
    """Add the whole account of one clustering."""
    add_method(report, summary)
    add_diagrams(report, summary, arrays, "phase-diagrams", "")
    add_latent_space(report, summary, arrays, "")
    report.text(summary["naming_rule"])
    add_names(report, summary)
    if summary["stability"]:
        _add_stability(report, summary)


def add_method(report: Report, summary: Summary) -> None:
    """Say what was clustered, how, and with what outcome."""
    settings = summary["settings"]
    curves = "splitting and TV" if "visibility" in settings["channels"] else "splitting"
    encoder = "PCA" if settings["encoder"] == "pca" else "a convolutional autoencoder"
    best = str(summary["best_k"])
    variance = summary["linear_variance"] or 0.0
    report.text(
        f"The {curves} curves of {summary['wires']:,} wires were compressed by {encoder} to "
        f"{settings['latent_size']} numbers, and split by k-means, which saw no wire's settings. "
        f"For comparison, that many principal components hold {variance:.1%} of the variance. The "
        f"silhouette, which says how well clusters are separated, is highest for k = {best} "
        f"clusters. Their names are: {', '.join(numbered(_names(summary, best)))}."
    )


def add_diagrams(report: Report, summary: Summary, arrays: Arrays, name: str, title: str) -> None:
    """Add the phase diagrams, their agreement and the silhouette."""
    ks = _shown(summary)
    figure, axes = new_figure(2, len(ks) + 1, size=(3.9, 3.1))
    x, y = _axes(summary)
    config = _config(summary)
    plane = summary[axis_key(x)], summary[axis_key(y)]
    labels = label(x, config), label(y, config)
    for (top, bottom), k in zip(axes.T, ks, strict=False):
        names = _names(summary, k)
        majority = np.ma.masked_less(arrays[f"majority_{k}"], 0)
        colors = ListedColormap(_colors(names))
        draw_plane(top, *plane, majority, labels, cmap=colors, vmin=-0.5, vmax=len(names) - 0.5)
        top.set_title(f"k = {k}: majority cluster")
        top.legend(handles=_patches(names), loc="upper right", fontsize="small", framealpha=0.9)
        shares = np.array(summary["agreement"][k], float)
        mesh = draw_plane(
            bottom, *plane, shares, labels, cmap="cividis", vmin=1 / int(ks[-1]), vmax=1
        )
        bottom.set_title(f"k = {k}: agreement")
        figure.colorbar(mesh, ax=bottom, label="share of the cell's wires")
    silhouettes, curves = axes[:, -1]
    tried = [int(k) for k in summary["silhouette"]]
    silhouettes.plot(tried, list(summary["silhouette"].values()), "o-", color="black")
    silhouettes.set(
        xlabel="clusters k", ylabel="mean silhouette", xticks=tried[:: 1 + len(tried) // 12]
    )
    silhouettes.set_ylim(min(0, *summary["silhouette"].values()), 1)
    silhouettes.set_title("separation of the clusters")
    order = np.argsort(arrays["zeeman"])
    for mean, color in zip(arrays[f"visibility_{ks[-1]}"], _colors(names), strict=True):
        curves.plot(arrays["zeeman"][order], mean[order], color=color)
    curves.axhline(0, color="black", linewidth=0.5)
    curves.set(xlabel=label("zeeman", config), ylabel=VISIBILITY_LABEL, ylim=(-1.05, 1.05))
    curves.set_title(f"k = {ks[-1]}: each cluster's mean TV")
    report.figure(
        name,
        figure,
        f"{title}Each cell takes the cluster that most of its wires are in (top), and the share of "
        "its wires in that cluster is shown below. On the right are the silhouette, and the mean "
        f"topological visibility TV: −1 is topological, and +1 trivial. Settings other than {x} "
        f"and {y} are pooled.",
    )


def add_latent_space(report: Report, summary: Summary, arrays: Arrays, title: str) -> None:
    """Add the latent space, coloured by cluster and by the axes of the diagram."""
    shown = np.random.default_rng(0).permutation(summary["wires"])[:MOST_POINTS]
    points = arrays["principal_components"][shown]
    ks = _shown(summary)[:2]
    figure, axes = new_figure(2, len(ks) + 2, size=(3.0, 2.9), sharex=True, sharey="row")
    for row, component in zip(axes, (1, 2), strict=True):
        row[0].set_ylabel(f"PC{component + 1}")
        xy, dots = (points[:, 0], points[:, component]), {"s": 5, "linewidths": 0}
        for panel, k in zip(row, ks, strict=False):
            colors = np.array(_colors(_names(summary, k)))
            panel.scatter(*xy, c=colors[arrays[f"labels_{k}"][shown]], **dots)
        meshes = [
            panel.scatter(*xy, c=arrays[axis_key(quantity)][shown], cmap=colormap, **dots)
            for panel, quantity, colormap in zip(
                row[-2:], _axes(summary), ("plasma", "viridis"), strict=True
            )
        ]
    for panel, k in zip(axes[0], ks, strict=False):
        legend = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "frameon": False}
        handles = _patches(_names(summary, k))
        # It shares the band that the colour bars reserve above the panels.
        panel.legend(handles=handles, title=f"k = {k}", fontsize=9, **legend).set_in_layout(False)
    config = _config(summary)
    for panel, mesh, axis in zip(axes[0, -2:], meshes, _axes(summary), strict=True):
        bar = figure.colorbar(mesh, ax=panel, label=label(axis, config), location="top")
        if words := config.quantity(axis).names:
            used = summary[axis_key(axis)]
            bar.set_ticks([words.index(word) for word in used], labels=used)
    for panel in axes[1]:
        panel.set_xlabel("PC1")
        panel.locator_params(axis="x", nbins=4)
    report.figure(
        "latent-space",
        figure,
        f"{title}The first three principal components of the latent space, for {len(shown):,} "
        f"wires, coloured by cluster, by {' and by '.join(_axes(summary))}.",
    )


def add_names(report: Report, summary: Summary) -> None:
    """Add the evidence for each cluster's name."""
    is_own = _config(summary).model is not None  # whose lengths may have no unit
    header = ["k", "silhouette", "cluster", "wires", "topological", "crossover", "trivial"]
    report.table(
        [*header, "median σ (meV)", "median L" if is_own else "median L (µm)"],
        [
            [
                k,
                f"{summary['silhouette'][k]:.2f}",
                name,
                f"{cluster['wires']:,}",
                *(f"{cluster['shares'][phase]:.0%}" for phase in header[-3:]),
                cluster["median_sigma"],
                cluster["median_length"],
            ]
            for k in _shown(summary)
            for name, cluster in zip(
                numbered(_names(summary, k)), summary["clusters"][k], strict=True
            )
        ],
    )


def _add_stability(report: Report, summary: Summary) -> None:
    report.heading(f"Stability over {summary['settings']['repeats']} seeds")
    report.text("Ranges over the seeds or their pairs. The figures above show the first seed.")
    report.table(
        ["k", "adjusted Rand index", "share of cells with the same name", "silhouette"],
        [
            [k, *(_range(runs[key]) for key in ("adjusted_rand", "same_cells", "silhouette"))]
            for k, runs in summary["stability"].items()
        ],
    )


def _range(values: Sequence[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


def _axes(summary: Summary) -> list[str]:
    """Summaries that name no axes are over sigma and length."""
    return summary.get("axes", ["sigma", "length"])


def axis_key(axis: str) -> str:
    """The key of an axis's values in the summary and the arrays. A model's names may be any."""
    return f"{axis}_values" if axis in _OTHER_KEYS else axis


def _config(summary: Summary) -> SweepConfig:
    return SweepConfig.from_stored(summary["settings"]["sweep"])


def _shown(summary: Summary) -> list[str]:
    """The paper's k = 2 and 3, and the best k."""
    return [k for k in summary["clusters"] if int(k) in (2, 3, summary["best_k"])]


def _names(summary: Summary, k: str) -> list[str]:
    return [cluster["name"] for cluster in summary["clusters"][k]]


def numbered(names: Sequence[str]) -> list[str]:
    """Tells clusters of the same name apart."""
    return [
        f"{name} {names[: k + 1].count(name)}" if names.count(name) > 1 else name
        for k, name in enumerate(names)
    ]


def _colors(names: Sequence[str]) -> list[np.ndarray]:
    """A phase's own colour, paler for each further cluster of that name."""
    seen: Counter[str] = Counter()
    colors = []
    for name in names:
        kind = name if name in PHASE_COLORS else "other"
        color = PHASE_COLORS.get(name, OTHER_COLORS[seen[kind] % len(OTHER_COLORS)])
        strength = 0.6 ** seen[kind] if name in PHASE_COLORS else 1.0
        colors.append(1 - strength * (1 - np.array(to_rgb(color))))
        seen[kind] += 1
    return colors


def _patches(names: Sequence[str]) -> list[Patch]:
    pairs = zip(numbered(names), _colors(names), strict=True)
    return [Patch(color=tuple(color), label=name) for name, color in pairs]
