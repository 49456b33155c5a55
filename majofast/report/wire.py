"""The report on one wire."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from majofast.report import style
from majofast.report.page import Report
from majofast.wire import Leads, Nanowire


@dataclass(frozen=True)
class WireView:
    """What was computed for one wire. `state` is at one field, and `probe` gave `conductance`."""

    wire: Nanowire
    potential: np.ndarray
    zeeman: np.ndarray
    levels: np.ndarray
    parity: np.ndarray
    visibility: np.ndarray
    state: xr.Dataset
    probe: Leads
    conductance: xr.Dataset

    def arrays(self) -> dict[str, np.ndarray]:
        curves = ("potential", "zeeman", "levels", "parity", "visibility")
        of_state = ("x", "wavefunction", "majorana_left", "majorana_right")
        return {
            **{name: getattr(self, name) for name in curves},
            **{name: self.state[name].values for name in of_state},
            **{str(name): values.values for name, values in self.conductance.items()},
            "bias": self.conductance.bias.values,
            "conductance_zeeman": self.conductance.zeeman.values,
        }


def wire_report(view: WireView, summary: Mapping[str, Any]) -> Report:
    """The page of `majofast wire`."""
    report = Report(f"A {view.wire.length:g} µm wire")
    report.table(
        ("Zeeman field (meV)", "splitting (meV)", "next level (meV)", "TV", "overlap", "parity"),
        [
            [
                summary[k]
                for k in ("field", "splitting", "next_level", "visibility", "overlap", "parity")
            ]
        ],
    )
    report.figure(
        "spectrum",
        _curves(view, summary["field"]),
        "The lowest levels of the closed wire, and the visibility of the open one. The dashed line "
        "is the critical field of the clean, infinite wire; the dotted line is the field above.",
    )
    report.figure(
        "wavefunction",
        _wavefunction(view),
        f"The two Majorana components of the lowest state at {summary['field']:.4g} meV, and the "
        "potential. A topological pair sits at opposite ends, with an overlap near 0.",
    )
    report.figure(
        "conductance",
        _conductance(view.conductance),
        f"Local and non-local conductance at {1000 * view.conductance.temperature:g} mK, through "
        f"barriers of {view.probe.barrier_sites} sites and {view.probe.barrier_height} meV.",
    )
    return report


def _curves(view: WireView, field: float) -> Figure:
    figure, (linear, logarithmic, invariant) = style.new_figure(1, 3, sharex=True)
    for sign in (1, -1):
        linear.plot(view.zeeman, sign * view.levels[:, 1:], color=style.GREY, lw=0.7)
        linear.plot(view.zeeman, sign * view.levels[:, 0], color=style.RED)
    linear.set(ylabel="energy (meV)")
    logarithmic.semilogy(view.zeeman, view.levels[:, 1], color=style.GREY, label="next level")
    logarithmic.semilogy(view.zeeman, view.levels[:, 0], color=style.RED, label="splitting $E_s$")
    logarithmic.set(ylabel="energy (meV)")
    logarithmic.legend()
    invariant.plot(view.zeeman, view.parity, color=style.SKY, lw=0.8, label="parity")
    invariant.plot(view.zeeman, view.visibility, color="black", label="TV")
    invariant.set(ylabel=style.VISIBILITY_LABEL, ylim=(-1.1, 1.1))
    invariant.legend()
    for axes in figure.axes:
        axes.set(xlabel=style.ZEEMAN_LABEL)
        axes.axvline(field, color="black", ls=":", lw=0.8)
        if view.zeeman[0] <= view.wire.critical_field <= view.zeeman[-1]:
            axes.axvline(view.wire.critical_field, color="black", ls="--", lw=0.8)
    return figure


def _wavefunction(view: WireView) -> Figure:
    figure, (weights, potential) = style.new_figure(2, size=(12.6, 2.0), sharex=True)
    x, lowest = view.wire.positions, view.state.isel(level=0)
    for name, color in (("left", style.RED), ("right", style.PURPLE)):
        weights.plot(x, lowest[f"majorana_{name}"], color=color, label=f"{name} Majorana")
    weights.set(ylabel="weight per site")
    weights.legend()
    potential.plot(x, view.potential, color=style.GREY, lw=0.7)
    potential.set(xlabel="position (µm)", ylabel="potential (meV)")
    return figure


def _conductance(data: xr.Dataset) -> Figure:
    figure, panels = style.new_figure(2, 2, size=(6.3, 3.0), sharex=True, sharey=True)
    for axes, (name, values) in zip(panels.flat, data.items(), strict=True):
        is_local = name in ("g_ll", "g_rr")
        colors = {"cmap": "viridis"} if is_local else {"cmap": "RdBu_r", "norm": CenteredNorm()}
        mesh = axes.pcolormesh(data.zeeman, data.bias, values.T, **colors)
        figure.colorbar(mesh, label=f"$g_{{{str(name)[2:]}}}$ ($e^2/h$)")
        axes.set(xlabel=style.ZEEMAN_LABEL, ylabel="bias (mV)")
        axes.label_outer()
    return figure
