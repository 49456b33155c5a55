"""The report's account of a predictor: Figures 4, S3 and S4 of arXiv:2512.13825."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from majofast.report.clusters import Arrays, Summary, numbered
from majofast.report.page import Report
from majofast.report.style import (
    PURPLE,
    RED,
    SPLITTING_LABEL,
    ZEEMAN_LABEL,
    draw_plane,
    new_figure,
)
from majofast.support.words import format_seconds

SCORES = ("visibility_rmse", "visibility_r2", "sigma_rmse", "sigma_r2")
TERMS = (
    "The splitting E_s is a wire's lowest energy, L its length and σ the strength of its disorder. "
    "The topological visibility TV runs from −1 (topological) to +1 (trivial)."
)


def add_predictions(report: Report, summary: Summary, arrays: Arrays) -> None:
    """Add the whole account of one predictor."""
    report.text(TERMS)
    add_scores(report, summary)
    add_accuracy(report, summary, arrays, "accuracy", "")
    add_error_maps(report, arrays, "error-maps", "")
    add_examples(report, arrays)
    report.heading("From E_s and L, through the predicted TV, to the cluster")
    add_chain(report, summary)


def add_scores(report: Report, summary: Summary) -> None:
    """Add how the predictor was trained, and its test errors beside the baseline's."""
    wires, training, (low, high) = summary["wires"], summary["training"], summary["sigma_range"]
    name, spent = summary["architecture"], format_seconds(training["core_seconds"])
    report.text(
        f"The {name} network predicts TV and σ from the splitting and the length, for σ from "
        f"{low:.3g} to {high:.3g} meV. It trained on {wires['training']:,} wires for "
        f"{training['epochs']:.3g} epochs ({spent} of processor time). "
        f"Another {wires['validation']:,} chose the best epoch, and {wires['test']:,} were used "
        "only for the test."
    )
    rows = {
        name: summary["test"],
        f"{name}, on σ ≤ 1 meV only": summary["test_weak"],
        "mean of the 10 nearest training wires": summary["nearest_neighbors"],
    }
    report.table(
        ["predictor", "test wires", "TV RMSE", "TV R²", "σ RMSE (meV)", "σ R²"],
        [
            [label, f"{scores['wires']:,}", *(_number(scores[key]) for key in SCORES)]
            for label, scores in rows.items()
            if scores
        ],
    )


def add_accuracy(report: Report, summary: Summary, arrays: Arrays, name: str, title: str) -> None:
    """Add predicted against true values, and the course of training."""
    figure, (visibility, sigma, losses) = new_figure(1, 3, size=(3.9, 3.3))
    edges, counts = arrays["histogram_edges"], arrays["histogram"].T
    mesh = visibility.pcolormesh(
        edges, edges, counts, norm=LogNorm(1, counts.max() + 1), cmap="Greys"
    )
    figure.colorbar(mesh, ax=visibility, label="points")
    visibility.set(xlabel="true TV", ylabel="predicted TV")
    opacity = float(np.clip(500 / len(arrays["sigma"]), 0.05, 0.6))
    sigma.scatter(arrays["sigma"], arrays["predicted_sigma"], 9, "black", alpha=opacity, lw=0)
    sigma.set(xlabel="true σ (meV)", ylabel="predicted σ (meV)")
    for panel, ends in ((visibility, [-1, 1]), (sigma, summary["sigma_range"])):
        panel.plot(ends, ends, "--", color=RED)
    training = summary["training"]
    epochs = np.minimum(np.arange(len(training["training_loss"])) + 1, training["epochs"])
    losses.plot(epochs, training["training_loss"], ".-", color="black", label="training")
    losses.plot(epochs, training["validation_loss"], ".-", color=PURPLE, label="validation")
    losses.set(xlabel="epoch", ylabel="loss", xlim=(0, None), ylim=(0, None))
    losses.xaxis.set_major_locator(MaxNLocator(integer=True))
    losses.legend()
    report.figure(
        name,
        figure,
        f"{title}Predicted against true TV (every field of every test wire) and σ; the dashed "
        "line is a perfect prediction. Right: the loss during training.",
    )


def add_error_maps(report: Report, arrays: Arrays, name: str, title: str) -> None:
    """Add the test errors over sigma and length."""
    figure, axes = new_figure(1, 2, size=(4.6, 3.3))
    plane = arrays["map_sigma"], arrays["map_length"]
    labels = {"map_visibility_rmse": "RMSE of TV", "map_sigma_rmse": "RMSE of σ (meV)"}
    for panel, (key, label) in zip(axes, labels.items(), strict=True):
        figure.colorbar(draw_plane(panel, *plane, arrays[key], vmin=0), ax=panel, label=label)
    report.figure(name, figure, f"{title}Test errors by cell. A white cell has no test wire.")


def add_examples(report: Report, arrays: Arrays) -> None:
    """Add three test wires with their predictions."""
    figure, axes = new_figure(2, 3, size=(3.9, 2.3), sharex=True, sharey="row")
    order = np.argsort(arrays["zeeman"])
    zeeman = arrays["zeeman"][order]
    for index, (top, bottom) in enumerate(axes.T):
        wire = {key: values[index] for key, values in arrays.items() if key.startswith("example_")}
        top.semilogy(zeeman, wire["example_splitting"][order].clip(1e-30), color="black", lw=1)
        top.set_title(
            f"L = {wire['example_length']:.3g} µm, σ = {wire['example_sigma']:.3g} meV "
            f"(predicted {wire['example_predicted_sigma']:.2f})",
            fontsize="medium",
        )
        bottom.plot(zeeman, wire["example_visibility"][order], color="black", label="true")
        predicted = wire["example_predicted_visibility"][order]
        bottom.plot(zeeman, predicted, color=RED, lw=1.2, label="predicted")
        bottom.set(xlabel=ZEEMAN_LABEL, ylim=(-1.1, 1.1))
    axes[0, 0].set_ylabel(SPLITTING_LABEL)
    axes[1, 0].set_ylabel("TV")
    axes[1, 0].legend(loc="lower left")
    report.figure("examples", figure, "Three test wires, picked by their disorder alone.")


def add_chain(report: Report, summary: Summary) -> None:
    """Add how often the predicted TV leads to the same cluster as the true one."""
    source = "majofast cluster" if summary["settings"]["clusters"] else "PCA on the training wires"
    report.text(
        "An experiment has no TV. The table shows how often a test wire falls into the same "
        f"cluster with its predicted TV as with its true one. The clusters come from {source}."
    )
    rows = []
    for k, chain in summary["chain"].items():
        confusion = np.array(chain["confusion"])
        rows.append([k, "all", f"{confusion.sum():,}", f"{chain['agreement']:.0%}"])
        clusters = numbered(chain["names"]), confusion.sum(axis=1), confusion.diagonal()
        for name, wires, same in zip(*clusters, strict=True):
            rows.append(["", f"  {name}", f"{wires:,}", f"{same / wires:.0%}" if wires else None])
    report.table(["k", "true cluster", "test wires", "same cluster"], rows)


def _number(value: Any) -> str | None:
    return None if value is None else f"{value:.3f}"
