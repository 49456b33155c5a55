"""Conductance maps as they were read, and what was measured on them with no model."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from majofast.measured.measuring.estimate import field_steps, holes, runs
from majofast.measured.measuring.gap import Gap
from majofast.measured.measuring.inspection import End, Inspection
from majofast.report import style
from majofast.report.findings import (
    CAVEAT,
    axis_name,
    findings,
    place,
    title,
    zero_bias_plane,
)
from majofast.report.page import Report

_MOST_PIXELS = 1000
_MOST_NUMBERED = 12


def inspection_report(inspection: Inspection, source: str) -> Report:
    """The page for the maps in the files named `source`."""
    report = Report(f"Measurements on {source}")
    report.text(CAVEAT)
    add_inspection(report, inspection)
    report.heading("How the file was read")
    for note in inspection.notes:
        report.text(note)
    return report


def add_inspection(report: Report, inspection: Inspection) -> None:
    """Add the maps and the measurements to a report."""
    for warning in inspection.warnings:
        report.callout(warning, style.RED)
    report.heading("The maps")
    if inspection.slices:
        caption = "Left: the conductance at zero bias. Right: pink marks a zero-bias peak."
        report.figure("cube", cube_figure(inspection), caption)
    elif not inspection.ends and not inspection.transport_gaps:
        report.figure("map", plain_figure(inspection), "The conductance as read.")
    elif inspection.ends and inspection.axes:
        report.figure(
            "map",
            local_figure(inspection),
            "Left: the conductance as read, with a dashed line at the zero of bias that is used. "
            "Middle: the same with that offset removed. Dots mark the innermost peak or shoulder, "
            "numbered lines the subgap states, bars the gap, and a pink strip the traces with a "
            "zero-bias peak. Check that they follow what you see. Right: a few traces.",
        )
    if any(_has_trace(inspection, end) for end in inspection.ends.values()):
        report.figure(
            "gap",
            gap_figure(inspection),
            "Left: the trace on which the gap is measured. The orange band is the gap with twice "
            "its error, and dotted lines are the other pairs of peaks. Middle and right: the fit "
            "to that trace, averaged with its mirror image, and what the fit leaves over. Along a "
            "gate or an angle, the fit is to the median of the traces that show the gap.",
        )
    if inspection.transport_gaps and inspection.axes:
        report.figure(
            "nonlocal",
            nonlocal_figure(inspection),
            "The nonlocal conductance as read, and the transport gap: where its part that is odd "
            "in bias passes 5% of its largest value. Triangles are upper bounds, set by the noise.",
        )
    report.heading("What was measured")
    report.text("A number after ± is one standard uncertainty.")
    for name, rows in findings(inspection).items():
        report.table([name, "Value"], rows)


def local_figure(inspection: Inspection) -> Figure:
    """For each end: the map as read, the map with what was found, and some traces."""
    figure, grid = style.new_figure(len(inspection.ends), 3, size=(4.3, 3.8), squeeze=False)
    for (plain, marked, traces), (name, end) in zip(grid, inspection.ends.items(), strict=True):
        norm = _local_norm(inspection, inspection.ends, name)
        mesh = _draw_map(plain, inspection, name, 0.0, norm=norm, cmap="viridis")
        plain.axhline(end.bias_offset.value, color="white", linestyle="--", linewidth=0.6)
        plain.set_title(title(inspection, name), fontsize="medium")
        figure.colorbar(mesh, label=_conductance_label(inspection, name), extend="max")
        norm = _local_norm(inspection, [name], name)  # so that a faint end's marks can be checked
        _draw_map(marked, inspection, name, end.bias_offset.value, norm=norm, cmap="Greys_r")
        _mark(marked, end)
        _draw_traces(traces, inspection, name)
    return figure


def _has_trace(inspection: Inspection, end: End) -> bool:
    return bool(end.gap or end.fit or not inspection.axes)


def gap_figure(inspection: Inspection) -> Figure:
    """For each end: the gap's trace with its pairs of peaks, the fit, and its residual."""
    ends = {name: end for name, end in inspection.ends.items() if _has_trace(inspection, end)}
    figure, grid = style.new_figure(len(ends), 3, size=(4.3, 3.2), squeeze=False)
    for (whole, fitted, residual), (name, end) in zip(grid, ends.items(), strict=True):
        trace, heading = inspection.maps[name], title(inspection, name)
        for axis in inspection.axes:
            trace = trace.isel(
                {axis: np.argmin(np.abs(trace[axis].values - (end.gap.position if end.gap else 0)))}
            )
            heading += f" at {place(inspection, float(trace[axis]))}"
        label = _conductance_label(inspection, name)
        whole.plot(trace.bias - end.bias_offset.value, trace, color="black", linewidth=0.9)
        whole.set(xlabel="bias − offset (mV)", ylabel=label)
        whole.set_title(style.plain(heading), fontsize="medium")
        if end.gap:
            _mark_gap(whole, end.gap)
        if (fit := end.fit) is None:
            fitted.set_axis_off()
            residual.set_axis_off()
            continue
        color = style.RED if fit.is_poor else style.BLUE
        fitted.plot(fit.energy, fit.measured, ".", color="black", markersize=3)
        fitted.plot(fit.energy, fit.fitted, color=color)
        fitted.set(xlabel="|bias − offset| (mV)", ylabel=label)
        verdict = "poor" if fit.is_poor else f"Δ = {fit.delta * 1e3} µeV"
        fitted.set_title(f"{fit.model} fit: {verdict}", fontsize="medium", color=color)
        residual.plot(
            fit.energy, fit.measured - fit.fitted, ".-", color=color, markersize=3, linewidth=0.6
        )
        residual.axhline(0, color=style.GREY, linewidth=0.6)
        residual.set(xlabel="|bias − offset| (mV)", ylabel="measured − fitted")
    for axes in figure.axes:
        axes.locator_params(axis="x", nbins=6)
    return figure


def _mark_gap(axes: Any, gap: Gap) -> None:
    for sign in (1, -1):
        size, error = gap.size * sign
        axes.axvspan(size - 2 * error, size + 2 * error, color=style.ORANGE, alpha=0.2, linewidth=0)
        for pair in gap.pairs:
            axes.axvline(sign * pair.energy, color=style.GREY, linestyle=":", linewidth=0.8)
        axes.axvline(size, color=style.ORANGE)


def plain_figure(inspection: Inspection) -> Figure:
    """Each conductance as read: a map at one bias, or data on which nothing can be measured."""
    figure, grid = style.new_figure(1, len(inspection.maps), size=(5.4, 4.0), squeeze=False)
    for axes, name in zip(grid[0], map(str, inspection.maps), strict=True):
        data = inspection.maps[name].transpose(*inspection.axes, ...)
        if data.ndim == 1:
            axes.plot(data.bias, data, color="black", linewidth=0.9)
            axes.set(xlabel="bias (mV)", ylabel=_conductance_label(inspection, name))
        else:
            _draw_plane(axes, inspection, name, data[0] if data.ndim == 3 else data)
        axes.set_title(title(inspection, name), fontsize="medium")
    return figure


def cube_figure(inspection: Inspection) -> Figure:
    """For each end, over the two stepped axes: the conductance at zero bias, and the peaks."""
    names = [name for name in map(str, inspection.maps) if name in inspection.slices[0].ends]
    figure, grid = style.new_figure(len(names) or 1, 2, size=(5.0, 3.6), squeeze=False)
    for (picture, peaks), name in zip(grid, names, strict=False):
        offset = np.median([each.ends[name].bias_offset.value for each in inspection.slices])
        data = inspection.maps[name].sortby("bias").sel(bias=offset, method="nearest")
        data = data.transpose(*inspection.axes)
        _draw_plane(picture, inspection, name, data)
        picture.set_title(title(inspection, name), fontsize="medium")
        colors = ListedColormap(["white", style.VERDICT_COLORS["zero-mode"]])
        labels = picture.get_xlabel(), picture.get_ylabel()
        flags = zero_bias_plane(inspection, name)
        style.draw_plane(
            peaks,
            data[data.dims[0]],
            data[data.dims[1]],
            flags,
            labels,
            cmap=colors,
            vmin=0,
            vmax=1,
        )
        peaks.set_title("Zero-bias peaks", fontsize="medium")
        peaks.set_facecolor("0.6")
    return figure


def _draw_plane(axes: Any, inspection: Inspection, name: str, data: Any) -> None:
    x, y = (_axis_label(inspection, dim) for dim in data.dims)
    mesh = style.draw_plane(axes, data[data.dims[0]], data[data.dims[1]], data.values, (x, y))
    axes.locator_params(nbins=5)
    axes.figure.colorbar(mesh, label=_conductance_label(inspection, name))


def nonlocal_figure(inspection: Inspection) -> Figure:
    """Each nonlocal map beside its transport gap."""
    gaps = inspection.transport_gaps
    figure, grid = style.new_figure(len(gaps), 2, size=(5.0, 3.2), squeeze=False)
    for (picture, curve), (name, gap) in zip(grid, gaps.items(), strict=True):
        most = np.abs(_quantiles(inspection, gaps, name, [0.005, 0.995])).max() or 1.0
        mesh = _draw_map(picture, inspection, name, 0.0, norm=Normalize(-most, most), cmap="RdBu_r")
        picture.set_title(title(inspection, name), fontsize="medium")
        figure.colorbar(mesh, label=_conductance_label(inspection, name), extend="both")
        for chosen, marker in ((~gap.is_bound, "."), (gap.is_bound, "v")):
            points = (values[chosen] for values in (gap.position, gap.gap, gap.error))
            curve.errorbar(*points, fmt=marker, color=style.BLUE, markersize=4, linewidth=0.6)
        curve.set(xlim=picture.get_xlim(), ylim=(0, None))
        curve.set(xlabel=_axis_label(inspection), ylabel="transport gap (meV)")
    return figure


def _local_norm(inspection: Inspection, names: Iterable[str], name: str) -> Normalize:
    """A root scale shows the faint peaks in a hard gap."""
    low, high = _quantiles(inspection, names, name, [0.002, 0.998])
    return PowerNorm(0.5, low, high) if low < 0.1 * high else Normalize(low, high)


def _quantiles(
    inspection: Inspection, names: Iterable[str], name: str, shares: list[float]
) -> tuple[float, float]:
    """The ends of a map's colours. Those of `names` share them, if their unit is known."""
    maps = inspection.maps
    alike = [other for other in names if maps[other].attrs.get("units")]
    limits = [np.nanquantile(maps[each], shares) for each in (alike if name in alike else [name])]
    return np.min(limits), np.max(limits)


def as_picture(conductance: Any, field: str, most_pixels: int) -> Any:
    """A map over (bias, field), averaged down to so many pixels a side. Holes stay blank."""
    data = conductance.transpose("bias", field).dropna(field, how="all").sortby([field, "bias"])
    blocks = {axis: -(-size // most_pixels) for axis, size in data.sizes.items()}
    data = data.coarsen(blocks, boundary="trim").mean()
    fields = data[field].values
    steps, before = field_steps(fields), np.flatnonzero(holes(fields))
    margins = np.maximum(steps[before], steps[before + 1])
    blanks = np.r_[fields[before] + margins, fields[before + 1] - margins]
    order = np.argsort(np.r_[fields, blanks], kind="stable")
    padded = data.drop_indexes(field).pad({field: (0, len(blanks))})
    return padded.assign_coords({field: np.r_[fields, blanks]}).isel({field: order})


def broken_at_holes(fields: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The points of a line that does not cross unmeasured fields."""
    return np.insert([fields, values], np.flatnonzero(holes(fields)) + 1, np.nan, axis=1)


def _draw_map(axes: Any, inspection: Inspection, name: str, offset: float, **options: Any) -> Any:
    data = as_picture(inspection.maps[name], axis := inspection.axes[0], _MOST_PIXELS)
    axes.set(xlabel=_axis_label(inspection), ylabel="bias − offset (mV)" if offset else "bias (mV)")
    axes.set_facecolor("0.6")
    shown = data.clip(options["norm"].vmin, None)
    return axes.pcolormesh(data[axis], data.bias - offset, shown, shading="nearest", **options)


def _mark(axes: Any, end: End) -> None:
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    for sign in (1, -1):
        axes.plot(end.position, sign * end.level, ".", color=style.RED, markersize=3, zorder=3)
        if end.gap is not None:
            bar = (end.gap.position, sign * end.gap.size.value)
            axes.plot(*bar, "_", color=style.ORANGE, markersize=16, markeredgewidth=2, zorder=4)
    for number, state in enumerate(end.states, 1):
        axes.plot(*broken_at_holes(state.position, state.energy), color=style.SKY, linewidth=1)
        if len(end.states) <= _MOST_NUMBERED:
            start = (state.position[0], state.energy[0])
            label = axes.annotate(number, start, (0, 3), textcoords="offset points", zorder=5)
            label.set(color="white", path_effects=[withStroke(linewidth=2, foreground="black")])
    half_steps = field_steps(end.position) / 2
    for run in runs(end.zero_bias, end.position):
        span = (end.position - half_steps)[run][0], (end.position + half_steps)[run][-1]
        axes.axvspan(*span, ymax=0.025, color=style.VERDICT_COLORS["zero-mode"], linewidth=0)


def _draw_traces(axes: Any, inspection: Inspection, name: str) -> None:
    end = inspection.ends[name]
    [axis], ordered = inspection.axes, end.position
    if axis == "field":
        ordered = ordered[np.argsort(np.abs(ordered))]
    positions = np.linspace(ordered[0], ordered[-1], min(4, len(ordered)))
    data = inspection.maps[name].dropna(axis, how="all").sortby(axis)
    colors = ("black", style.BLUE, style.GREEN, style.ORANGE)
    for position, color in zip(positions, colors, strict=False):
        trace = data.sel({axis: position}, method="nearest")
        label = style.plain(place(inspection, float(trace[axis])))
        axes.plot(
            trace.bias - end.bias_offset.value, trace, color=color, linewidth=0.9, label=label
        )
    axes.axvline(0, color=style.GREY, linestyle=":", linewidth=0.6)
    axes.set(xlabel="bias − offset (mV)", ylabel=_conductance_label(inspection, name))
    axes.locator_params(axis="x", nbins=6)
    axes.legend(
        ncols=4,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        frameon=False,
        fontsize="small",
        handlelength=1,
        handletextpad=0.4,
        columnspacing=0.8,
    )


def _axis_label(inspection: Inspection, axis: str = "") -> str:
    axis = axis or inspection.axes[-1]
    if axis == "field":
        return "field B (T)" if inspection.field_unit == "T" else style.ZEEMAN_LABEL
    name, unit = axis_name(inspection, axis), inspection.unit(axis)
    return style.plain(f"{name} ({unit})" if unit else name)


def _conductance_label(inspection: Inspection, name: str) -> str:
    unit = inspection.maps[name].attrs.get("units") or "unit of the file"
    return style.plain(f"dI/dV ({unit.replace('^2', '²')})")
