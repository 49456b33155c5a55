"""The report on a measured curve or map, and the report on a trained classifier."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from majofast.inference.answer import CAVEAT, CONFIDENT, OWN_DEVICE
from majofast.measured import Classification, Inspection
from majofast.report import style
from majofast.report.inspection import add_inspection
from majofast.report.page import Report

_SCORES = {
    "curves": "Curves tested",
    "devices": "Devices tested",
    "refused": "Share refused as outside the model",
    "calibration_error": "Calibration error of p(topological)",
    "precision": f"Of the fields with p > {CONFIDENT}, share truly topological",
    "recall": f"Of the truly topological fields, share with p > {CONFIDENT}",
    "sigma_coverage": "Share of the 90% intervals that hold the true σ",
    "gap_coverage": "The same for the gap",
    "sigma_rmse": "RMS error of σ (meV)",
}
_SHARES = ("refused", "calibration_error", "precision", "recall", "sigma_coverage", "gap_coverage")


def verdict_report(
    answer: Classification,
    source: str,
    origin: Mapping[str, Any],
    inspection: Inspection | None = None,
) -> Report:
    """The page for the `answer` on the file named `source`, by a model of this `origin`."""
    report = Report(f"Verdict on {source}")
    report.callout(answer.explanation, style.VERDICT_COLORS[answer.verdict], answer.verdict)
    report.text(CAVEAT)
    if answer.verdict == "outside-model":
        report.text(OWN_DEVICE)
    report.table(["Quantity", "Value"], answer.figures)
    caption = "The lowest level as it was read."
    if answer.p_topological is not None:
        caption += " Below it, the probability of a topological bulk and the expected visibility"
        caption += " (−1 topological, +1 trivial). "
        caption += "Both hold among the model's wires only. Shading marks a zero mode."
    report.figure("verdict", verdict_figure(answer), caption)
    if inspection is not None:
        add_inspection(report, inspection)
    report.heading("How the file was read")
    for note in answer.curve.notes:
        report.text(note)
    _describe_model(report, origin)
    return report


def verdict_figure(answer: Classification) -> Figure:
    """The curve, above what was predicted from it."""
    panels = [(answer.energy, "lowest level (meV)")]
    if answer.p_topological is not None and answer.visibility is not None:
        panels += [
            (answer.p_topological, "model's p(topological)"),
            (answer.visibility, "expected TV"),
        ]
    size = (7.5, 2.0 if len(panels) > 1 else 3.2)
    figure, grid = style.new_figure(len(panels), size=size, sharex=True, squeeze=False)
    axes = grid[:, 0]
    for panel, (values, label) in zip(axes, panels, strict=True):
        panel.plot(answer.zeeman, values, ".-", color="black", linewidth=0.8)
        panel.set_ylabel(label)
        for run in answer.zero_modes:
            panel.axvspan(*run, color=style.VERDICT_COLORS["zero-mode"], alpha=0.25)
    if len(axes) > 1:
        axes[1].set(ylim=(-0.05, 1.05), yticks=[0, 0.5, CONFIDENT])
        axes[2].set(ylim=(-1.1, 1.1), yticks=[-1, 0, 1])
        for panel in axes[1:]:
            panel.grid(axis="y", linestyle=":")
    axes[-1].set_xlabel(style.ZEEMAN_LABEL)
    return figure


def training_report(origin: Mapping[str, Any]) -> Report:
    """The page for a newly trained classifier."""
    report = Report("Classifier for measured curves")
    report.text("To use it, run: majofast classify FILE --length L --model FOLDER")
    if "reliability" in origin["test"]:
        caption = "Stated probability against the share of fields that are truly topological."
        report.figure("reliability", reliability_figure({"test wires": origin["test"]}), caption)
    _describe_model(report, origin)
    return report


def reliability_figure(scores: Mapping[str, Mapping[str, Any]]) -> Figure:
    """The reliability curve of each named set of scores."""
    figure, axes = style.new_figure(size=(4.6, 4.0))
    axes.plot([0, 1], [0, 1], ":", color="black", label="ideal")
    for (name, entry), color in zip(scores.items(), style.OTHER_COLORS, strict=False):
        stated, found, _ = np.transpose(entry["reliability"])
        axes.plot(stated, found, "o-", color=color, label=name, markersize=4)
    axes.set(xlabel="stated p(topological)", ylabel="share truly topological")
    axes.legend()
    return figure


def add_test(report: Report, tests: Mapping[str, Mapping[str, Any]]) -> None:
    """Add a model's scores, with a column for each named test."""
    report.text(
        "These scores are on simulated wires that it never saw, through all the instruments of its "
        "training, poor ones included. A real device may differ from every one of them."
    )
    rows = []
    for key, title in _SCORES.items():
        values = [test.get(key) for test in tests.values()]
        if any(value is not None for value in values):
            rows.append(
                [title, *(f"{v:.1%}" if key in _SHARES and v is not None else v for v in values)]
            )
    report.table(["Measure", *tests], rows)


def _describe_model(report: Report, origin: Mapping[str, Any]) -> None:
    if test := origin.get("test"):
        report.heading("How well the model does")
        add_test(report, {"Value": test})
    if settings := origin.get("sweep"):
        report.heading("What the model assumes")
        report.text(
            "The probabilities hold for wires drawn from these settings. Energies are in meV, "
            "lengths in µm, the spacing in nm and alpha in eV·Å."
        )
        report.table(["Setting", "Value"], settings.items())
