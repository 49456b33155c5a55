"""The report on a fitted device."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from majofast.fitting import Device, Fit
from majofast.fitting.device import SETTINGS
from majofast.measured.data import NONLOCAL
from majofast.report import style
from majofast.report.page import Report
from majofast.sweep.settings import describe

if TYPE_CHECKING:
    import xarray as xr

_MOST_BIASES = 8  # at each field


def fit_report(fit: Fit, device: Device, source: str, phases: "xr.Dataset | None") -> Report:
    """`phases` are those of a good fit."""
    report = Report(f"A model fitted to {source}")
    report.callout(fit.explanation, style.GREY if fit.is_good else style.RED)
    if phases is not None:
        report.heading("The fitted device")
        caption = "The potential with two standard errors, and the ring invariant of that wire."
        report.figure("device", _device_figure(fit, phases), caption)
        if fit.parameters:
            rows = [(k, *one, SETTINGS[k].quantity.units) for k, one in fit.parameters.items()]
            report.table(("Setting", "Value", "Standard error", "Unit"), rows)
        report.text("The errors hold within the model, and with all fixed settings taken as exact.")
    report.heading("Data, fit and residual")
    caption = "Each field has a band of rows, in which the bias rises. Noise has no pattern."
    report.figure("residual", _maps_figure(fit.maps), caption)
    report.heading("What was assumed")
    settings = [
        (name, describe(value), SETTINGS[name].quantity.units, origin)
        for origin, own in (("device file", device.given), ("default", device.defaults))
        for name, value in own.items()
    ]
    report.table(("Setting", "Value or range", "Unit", "From"), settings)
    return report


def _labels(maps: "xr.Dataset") -> tuple[str, str]:
    field = "field B (T)" if maps.field.units == "T" else style.ZEEMAN_LABEL
    return f"gate ({maps.gate.units})", field


def _device_figure(fit: Fit, phases: "xr.Dataset") -> Figure:
    figure, (left, right) = style.new_figure(1, 2, size=(5.0, 3.4))
    x, potential, reach = fit.wire.positions, fit.potential, 2 * fit.potential_error
    left.fill_between(x, potential - reach, potential + reach, color=style.PURPLE, alpha=0.4)
    left.plot(x, potential, color="black", linewidth=1)
    left.set(xlabel="position (µm)", ylabel="potential (meV)")
    colors = [style.PHASE_COLORS[name] for name in ("trivial", "crossover", "topological")]
    mesh = style.draw_plane(
        right,
        phases.gate,
        phases.field,
        phases.p_topological.values,
        _labels(phases),
        cmap=LinearSegmentedColormap.from_list("phase", colors),
        vmin=0,
        vmax=1,
    )
    right.locator_params(axis="x", nbins=5)
    figure.colorbar(mesh, label="probability of the invariant −1")
    return figure


def _maps_figure(maps: "xr.Dataset") -> Figure:
    maps = maps.thin(bias=-(-maps.sizes["bias"] // _MOST_BIASES))
    names, biases = maps.conductance.values, maps.sizes["bias"]
    figure, rows = style.new_figure(
        len(names), 3, size=(3.6, 2.2), sharex=True, sharey=True, squeeze=False
    )
    traces = np.arange(maps.sizes["field"] * biases) + 1
    for name, row in zip(names, rows, strict=True):
        own = maps.sel(conductance=name)
        reach = 4 * float(own.residual.std())
        same: Any = {"vmin": float(own.measured.min()), "vmax": float(own.measured.max())}
        if name in NONLOCAL:
            size = float(abs(own.measured).max())
            same = {"vmin": -size, "vmax": size, "cmap": "RdBu_r"}
        scales: list[Any] = [same, same, {"vmin": -reach, "vmax": reach, "cmap": "RdBu_r"}]
        for axes, part, scale in zip(row, ("measured", "fitted", "residual"), scales, strict=True):
            values = own[part].values.reshape(maps.sizes["gate"], -1)
            mesh = style.draw_plane(axes, maps.gate, traces, values, _labels(maps), **scale)
            axes.set_title(f"{name}, {part}")
            axes.label_outer()
            if part != "measured":
                figure.colorbar(mesh, label="e²/h")
    rows[0, 0].locator_params(axis="x", nbins=5)
    shown = slice(None, None, -(-maps.sizes["field"] // 6))
    ticks = traces.reshape(-1, biases).mean(axis=1)[shown]
    rows[0, 0].set_yticks(ticks, [f"{field:.3g}" for field in maps.field.values[shown]])
    return figure
