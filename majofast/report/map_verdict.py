"""The report on measured conductance maps, and the report on a trained model for maps."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from majofast.inference.maps.advice import meaning, percent
from majofast.inference.maps.answers import GateClassification, MapClassification
from majofast.inference.maps.gallery import Neighbour
from majofast.inference.maps.preparation import field_axis
from majofast.inference.zero_modes import find_runs
from majofast.measured.data import LOCAL, NONLOCAL
from majofast.report import style
from majofast.report.inspection import add_inspection, as_picture, broken_at_holes
from majofast.report.page import Report
from majofast.report.protocol import add_protocol
from majofast.report.verdict import add_test, reliability_figure

_MOST_PIXELS = 400
_NOT_OF_THE_WIRE = ("seed", "outputs", "kind", "ends")
_NEIGHBOUR = {
    "family": "Kind",
    "likeness": "Correlation with your maps",
    "topological_share": "Share of fields topological",
    "length": "Length (µm)",
    "mu": "Bare μ (meV)",
    "delta": "Pairing (meV)",
    "sigma": "σ (meV)",
    "subbands": "Subbands",
}


def map_report(
    whole: MapClassification | GateClassification, source: str, origin: Mapping[str, Any]
) -> Report:
    """The page for the answer on the file named `source`, by a model of this `origin`."""
    report = Report(f"Verdict on {source}")
    report.callout(whole.explanation, style.VERDICT_COLORS[whole.verdict], whole.verdict)
    *read, caveat = whole.notes
    report.text(caveat)
    report.table(["Quantity", "Value"], whole.figures)
    if isinstance(whole, GateClassification):
        caption = "The probability of a topological bulk. Dots mark the ranges that get the "
        caption += "verdict, and grey the maps that are missing or were refused. The rest of the "
        report.figure(
            "gate", gate_figure(whole), caption + "page is for the gate value at the arrow."
        )
    answer = whole.answers[whole.best] if isinstance(whole, GateClassification) else whole
    if answer.p_topological is not None:
        caption = (
            "Top: the energies in the maps, with pink where there is a zero-bias peak. Bottom: "
            "the probability, among the model's devices, of a gapped topological bulk, with green "
            "where that supports the verdict topological."
        )
        report.figure("verdict", verdict_figure(answer), caption)
    if answer.causes:
        report.heading("What could make the zero mode")
        causes = [(name, meaning(name), percent(p)) for name, p in answer.causes.items()]
        report.table(["Explanation", "Meaning", "Among the model's devices"], causes)
    if answer.nearest:
        report.heading("The nearest simulated devices")
        caption = "Your maps above the simulated ones that correlate best with them, each on its "
        caption += "own scales. A green strip marks a topological bulk. If none resembles yours, "
        report.figure(
            "nearest", nearest_figure(answer), caption + "do not rely on the probabilities."
        )
        rows = [
            [number, *map((one.to_dict() | {"family": _kind(one)}).get, _NEIGHBOUR)]
            for number, one in enumerate(answer.nearest, 1)
        ]
        report.table(["Device", *_NEIGHBOUR.values()], rows)
    add_inspection(report, answer.inspection)
    if isinstance(whole, GateClassification) and whole.protocol:
        add_protocol(report, whole.protocol)
    report.heading("How the file was read")
    for note in read:
        report.text(note)
    _describe_model(report, origin)
    return report


def verdict_figure(answer: MapClassification) -> Figure:
    """The innermost peak and the predicted gap, above the probability."""
    figure, (upper, lower) = style.new_figure(2, size=(7.5, 2.0), sharex=True)
    upper.plot(answer.fields, answer.levels, "k.", markersize=4, label="innermost peak")
    if answer.gap is not None and answer.gap_interval is not None:
        field = answer.fields[np.argmax(np.asarray(answer.p_topological))]
        upper.vlines(field, *answer.gap_interval, color=style.RED)
        upper.plot(field, answer.gap, "o", color=style.RED, label="second level, with 90% interval")
    upper.set(ylabel="energy (meV)")
    upper.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    lower.plot(
        *broken_at_holes(answer.fields, np.asarray(answer.p_topological)),
        ".-",
        color="black",
        linewidth=0.8,
    )
    lower.set(ylim=(-0.05, 1.05), yticks=[0, 0.5, 1], ylabel="p(topological)")
    lower.set(xlabel=_field_label(answer.field_unit))
    lower.grid(axis="y", linestyle=":")
    for axes, runs, name in (
        (upper, answer.near_zero, "zero-mode"),
        (lower, answer.windows, "topological"),
    ):
        for run in runs:
            axes.axvspan(*run, color=style.VERDICT_COLORS[name], alpha=0.25, linewidth=0)
    return figure


def gate_figure(answer: GateClassification) -> Figure:
    """The probability over field and gate."""
    figure, axes = style.new_figure(size=(7.5, 4.0))
    labels = _field_label(answer.field_unit), style.plain(answer.gate_name)
    p = np.ma.masked_invalid(answer.p_topological.T)
    mesh = style.draw_plane(
        axes, answer.fields, answer.gate, p, labels, vmin=0, vmax=1, cmap="Greens"
    )
    axes.set_facecolor("0.8")
    for gate, one in zip(answer.gate, answer.answers, strict=True):
        fields = one.fields[one.in_windows]
        axes.plot(fields, np.full(len(fields), gate), ".", color="white", markersize=2)
    arrow = {
        "marker": ">",
        "color": "black",
        "clip_on": False,
        "transform": axes.get_yaxis_transform(),
    }
    axes.plot(0.01, answer.gate[answer.best], **arrow)
    figure.colorbar(mesh, label="p(topological)")
    return figure


def nearest_figure(answer: MapClassification) -> Figure:
    """The measured maps in the first row, and a simulated device's in each further one."""
    measured = answer.inspection.maps
    names = [name for name in (*LOCAL, *NONLOCAL) if name in measured]
    # A lone end is compared with the simulations' left one.
    simulated_names = (
        names if "g_ll" in names else [n.translate(str.maketrans("lr", "rl")) for n in names]
    )
    count = 1 + len(answer.nearest)
    shape = (count, len(names)) if len(names) > 1 else (2, -(-count // 2))
    figure, grid = style.new_figure(*shape, size=(9.0 / max(shape[1], 2), 2.3), squeeze=False)
    figure.set_layout_engine("constrained", hspace=0.08)
    rows = grid.reshape(-1, len(names))
    fields = measured.field.copy(data=field_axis(measured)[0])
    for axes, name in zip(rows[0], names, strict=True):
        _draw(axes, measured[name].assign_coords(field=fields), "field", name in LOCAL)
        axes.set(xlabel=_field_label(answer.field_unit))
        axes.set_title(f"Measured: {name}", fontsize="medium", fontweight="bold")
    for number, (row, neighbour) in enumerate(zip(rows[1:], answer.nearest, strict=False), 1):
        maps, half_step = neighbour.maps(), np.diff(neighbour.zeeman).mean() / 2
        for axes, name in zip(row, simulated_names, strict=True):
            _draw(axes, maps[name], "zeeman", name in LOCAL)
            axes.set(xlabel=style.ZEEMAN_LABEL)
            for low, high in find_runs(neighbour.zeeman, neighbour.topological):
                axes.axvspan(low - half_step, high + half_step, ymax=0.05, color=style.GREEN)
        row[0].set_title(f"Device {number}: {_kind(neighbour)}", fontsize="medium")
    for axes in grid[:, 0]:
        axes.set(ylabel="bias (mV)")
    return figure


def _kind(neighbour: Neighbour) -> str:
    return "plain wire" if neighbour.family == "disorder" else neighbour.family


def _draw(axes: Any, data: Any, field: str, is_local: bool) -> None:
    data = as_picture(data, field, _MOST_PIXELS)
    low, high = np.nanquantile(data if is_local else np.abs(data), [0.01, 0.99])
    norm = PowerNorm(0.6, low, high, clip=True) if is_local else Normalize(-high, high)
    colors = "viridis" if is_local else "RdBu_r"
    axes.set_facecolor("0.6")
    axes.pcolormesh(data[field], data.bias, data, shading="nearest", norm=norm, cmap=colors)


def _field_label(unit: str) -> str:
    return "field B (T)" if unit == "T" else style.ZEEMAN_LABEL


def map_training_report(origin: Mapping[str, Any]) -> Report:
    """The page for a newly trained model."""
    report = Report("Classifier for conductance maps")
    report.text("To use it, run: majofast classify FILE --model FOLDER")
    caption = "Stated probability against the share of fields that are truly topological."
    report.figure("reliability", reliability_figure(origin["test"]), caption)
    caption = "The loss after each epoch. It can jump at the start of a round, when devices that "
    caption += "were bred to fool the model join the training."
    report.figure("losses", losses_figure(origin["history"]), caption)
    _describe_model(report, origin)
    report.heading("What the model assumes")
    report.text(
        "These are the ranges of the bare wire. The training added random profiles along it, "
        "and drew contacts, temperatures and instruments where none were given. Unless subbands "
        "or a normal conductance were given, about 5% of the wires were strips with their own μ."
    )
    for name, settings in origin["devices"].items():
        rows = [(k, _rounded(str(v))) for k, v in settings.items() if k not in _NOT_OF_THE_WIRE]
        report.table([f"Setting of {name}", "Value"], rows)
    return report


def _rounded(setting: str) -> str:
    return re.sub(r"\d+\.\d{5,}", lambda number: f"{float(number[0]):.3g}", setting)


def losses_figure(history: Mapping[str, Any]) -> Figure:
    figure, axes = style.new_figure(size=(4.6, 3.2))
    for name, color in (("training", style.GREY), ("validation", style.BLUE)):
        axes.plot(
            history["at"], history[f"{name}_loss"], "o-", color=color, label=name, markersize=4
        )
    axes.set(xlabel="epochs", ylabel="loss")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return figure


def _describe_model(report: Report, origin: Mapping[str, Any]) -> None:
    tests = origin["test"]
    report.heading("How well the model does")
    add_test(report, {name.capitalize(): test for name, test in tests.items()})
    # Models that were scored by another rule for the verdict lack this entry.
    if verdicts := tests["nonlocal"].get("verdicts"):
        found = verdicts["found"]
        rows = [["Devices with a topological range", None if found is None else f"{found:.1%}"]]
        for family, (fooled, count) in verdicts["false_alarms"].items():
            rows.append([f"Trivial zero modes: {family}", f"{fooled} of {count}"])
        if searched := list(origin.get("last_search", {}).values()):
            fooled, count = np.sum(searched, axis=0)
            rows.append(["Trivial devices that were optimised to fool it", f"{fooled} of {count}"])
        report.table(["With nonlocal maps", "Called topological"], rows)
