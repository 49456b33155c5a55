"""The report on one wire."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import CenteredNorm, PowerNorm
from matplotlib.figure import Figure

from majofast.models.leads import Contact, Leads
from majofast.models.nanowire import Nanowire
from majofast.report import style
from majofast.report.page import Report
from majofast.support.words import counted

# The splitting oscillates, so it is quoted with its largest value within this many meV of field.
NEARBY = 0.1
_CONDUCTANCES = {
    "g_ll": "local, left end",
    "g_lr": "nonlocal: left current, right bias",
    "g_rl": "nonlocal: right current, left bias",
    "g_rr": "local, right end",
}


@dataclass(frozen=True)
class WireView:
    """What was computed for one wire. `state` and `density` are at one field."""

    wire: Nanowire
    potential: np.ndarray
    zeeman: np.ndarray
    levels: np.ndarray
    parity: np.ndarray
    visibility: np.ndarray
    ring_invariant: np.ndarray
    state: xr.Dataset
    density: xr.DataArray
    probe: Leads
    conductance: xr.Dataset

    def arrays(self) -> dict[str, np.ndarray]:
        curves = ("potential", "zeeman", "levels", "parity", "visibility", "ring_invariant")
        of_state = ("position", "wavefunction", "majorana_left", "majorana_right")
        return {
            **{name: getattr(self, name) for name in curves},
            **{name: self.state[name].values for name in of_state},
            **{str(name): values.values for name, values in self.conductance.items()},
            "ldos": self.density.values,
            "ldos_energy": self.density.energy.values,
            "bias": self.conductance.bias.values,
            "conductance_zeeman": self.conductance.zeeman.values,
        }


def critical_field(wire: Nanowire) -> float | None:
    """None for a wire that has no single one."""
    return wire.critical_field if wire.subbands == 1 and wire.is_even("g_profile") else None


def headline(summary: Mapping[str, Any]) -> str:
    """The wire at its one field, in words."""
    text = (
        "At Vz = {field:.4g} meV: splitting {splitting:.4g} meV, next level {next_level:.4g} meV, "
        "TV {visibility:+.4f}".format(**summary)
    )
    if summary["overlap"] is None or np.isnan(summary["overlap"]):
        return f"{text}. No state lies below the parent's gap."
    text += f", Majorana overlap {summary['overlap']:.3g}."
    if summary.get("near_parity_crossing"):
        text += " This field is near a parity crossing, where the splitting is untypically small."
    if nearby := summary.get("splitting_nearby"):
        text += f" Within {NEARBY} meV of field, the splitting reaches {nearby:.3g} meV."
    return text


def wire_report(view: WireView, summary: Mapping[str, Any]) -> Report:
    """The page of `majofast wire`."""
    report, field = Report(f"A {view.wire.length:g} µm wire"), f"{summary['field']:.4g} meV"
    report.callout(headline(summary))
    report.figure(
        "spectrum",
        _curves(view, summary["field"]),
        "Top: the lowest levels of the closed wire. Bottom: the topological visibility TV, through "
        "open leads, and the ring invariant, which are −1 in the topological phase. The parity "
        f"flips at each zero crossing. The dotted line marks {field}, and any dashed line the "
        "critical field of the clean, infinite wire.",
    )
    report.figure(
        "wavefunction",
        _wavefunction(view),
        f"The two Majorana components of the lowest state at {field}, and the potential. A "
        "topological pair sits at opposite ends. Its overlap falls towards 0 as the wire gets "
        "longer, while that of an ordinary state stays near 1.",
    )
    report.figure(
        "density",
        _density(view.density),
        f"The local density of states of the closed wire at {field}, with levels broadened by "
        f"{1000 * view.density.dissipation:.2g} µeV.",
    )
    report.figure(
        "conductance",
        _conductance(view.conductance, view.probe),
        f"The conductance at {1000 * view.conductance.temperature:g} mK. {_contacts(view.probe)}",
    )
    return report


def _contacts(leads: Leads) -> str:
    def describe(contact: Contact) -> str:
        if not contact.attached:
            return "no lead"
        barrier = f"{counted(contact.barrier_sites, 'site')} of {contact.barrier_height:.4g} meV"
        behind = barrier if contact.barrier_sites else "no barrier"
        return f"a lead of {contact.mu:.4g} meV behind {behind}"

    left, right = map(describe, leads.contacts)
    return (
        f"Each end has {left}."
        if left == right
        else f"The left end has {left}, and the right {right}."
    )


def _curves(view: WireView, field: float) -> Figure:
    figure, panels = style.new_figure(2, 2, size=(6.3, 3.0), sharex=True)
    (linear, logarithmic), (visibility, signs) = panels
    for sign in (1, -1):
        linear.plot(view.zeeman, sign * view.levels[:, 1:], color=style.GREY, lw=0.7)
        linear.plot(view.zeeman, sign * view.levels[:, 0], color=style.RED)
    linear.set(ylabel="energy (meV)")
    logarithmic.semilogy(view.zeeman, view.levels[:, 1], color=style.GREY, label="next level")
    logarithmic.semilogy(view.zeeman, view.levels[:, 0], color=style.RED, label="splitting $E_s$")
    logarithmic.set(ylabel="energy (meV)")
    visibility.plot(view.zeeman, view.visibility, color="black")
    visibility.set(xlabel=style.ZEEMAN_LABEL, ylabel=style.VISIBILITY_LABEL, ylim=(-1.1, 1.1))
    signs.plot(view.zeeman, view.ring_invariant, color=style.SKY, lw=3, label="ring invariant")
    signs.plot(view.zeeman, view.parity, color="black", lw=0.8, label="parity")
    signs.set(xlabel=style.ZEEMAN_LABEL, ylabel="sign", ylim=(-1.1, 1.1), yticks=[-1, 0, 1])
    for axes in (logarithmic, signs):
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    critical = critical_field(view.wire)
    for axes in figure.axes:
        axes.axvline(field, color="black", ls=":", lw=0.8)
        if critical is not None and view.zeeman[0] <= critical <= view.zeeman[-1]:
            axes.axvline(critical, color="black", ls="--", lw=0.8)
    return figure


def _wavefunction(view: WireView) -> Figure:
    figure, (weights, potential) = style.new_figure(2, size=(12.6, 2.0), sharex=True)
    x, lowest = view.wire.positions, view.state.isel(level=0)
    for name, color in (("left", style.RED), ("right", style.PURPLE)):
        weights.plot(x, lowest[f"majorana_{name}"], color=color, label=f"{name} Majorana")
    weights.set(ylabel="weight per site")
    weights.legend()
    in_lowest_band = view.potential if view.potential.ndim == 1 else view.potential[:, 0, 0]
    potential.plot(x, in_lowest_band, color=style.GREY, lw=0.7)
    potential.set(xlabel="position (µm)", ylabel="potential (meV)")
    return figure


def _density(density: xr.DataArray) -> Figure:
    figure, axes = style.new_figure(size=(12.6, 3.2))
    # More columns than pixels would only slow the drawing down.
    shown = density.coarsen(position=-(-density.sizes["position"] // 1500), boundary="pad").mean()
    mesh = axes.pcolormesh(
        shown.position, shown.energy, shown, cmap="magma", norm=PowerNorm(0.5, 0)
    )
    figure.colorbar(mesh, label="states per meV and site")
    axes.set(xlabel="position (µm)", ylabel="energy (meV)")
    return figure


def _conductance(data: xr.Dataset, leads: Leads) -> Figure:
    names = {"left": ["g_ll"], "right": ["g_rr"]}.get(leads.ends, list(map(str, data)))
    side = 2 if len(names) > 1 else 1
    figure, _ = style.new_figure(side, side, size=(6.3, 3.0), sharex=True, sharey=True)
    local, across = (
        np.abs(data[pair].to_array()).max().item() for pair in (["g_ll", "g_rr"], ["g_lr", "g_rl"])
    )
    for axes, name in zip(list(figure.axes), names, strict=True):
        colors: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": local}
        if name in ("g_lr", "g_rl"):
            colors = {"cmap": "RdBu_r", "norm": CenteredNorm(halfrange=across)}
        mesh = axes.pcolormesh(data.zeeman, data.bias, data[name].T, **colors)
        axes.set(xlabel=style.ZEEMAN_LABEL, ylabel="bias (mV)")
        axes.label_outer()
        axes.set_title(_CONDUCTANCES[name], fontsize="medium")
        figure.colorbar(mesh, label=f"$g_{{{name[2:]}}}$ ($e^2/h$)")
    return figure
