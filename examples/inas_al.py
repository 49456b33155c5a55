"""A paper's figure set for a 3 µm InAs-Al wire, with the parent's self-energy.

Writes inas_al.png: the phase map, the conductance matrix, the density of states and the gaps.
"""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, SymLogNorm
from matplotlib.figure import Figure

import majofast as mf
from majofast.report.style import PHASE_COLORS

wire = mf.Nanowire.named("InAs-Al", 3.0, mu=0.4, closing_field=1.6)
potential = mf.gaussian_disorder(wire, sigma=0.08, seed=3, correlation_length=0.02)
zeeman, energy = np.linspace(0, 1.2, 121), np.linspace(-0.2, 0.2, 201)
probe = mf.Leads(barrier_sites=2, normal_conductance=0.5)
field = 0.6

phases = mf.parameter_map(wire, zeeman, potential, mu=np.linspace(-0.6, 1.2, 121))
maps = mf.conductance(
    wire, zeeman, potential, bias=energy, leads=probe, temperature=0.03, dissipation=0.001
)
density = mf.ldos(wire, field, potential, energy=energy, dissipation=0.002).squeeze("zeeman")

figure = Figure(figsize=(13, 9), dpi=80, layout="constrained")
panels = figure.subplot_mosaic(
    [["phase", "g_ll", "g_lr"], ["gap", "g_rl", "g_rr"], ["ldos", "ldos", "ldos"]]
)
colors = [PHASE_COLORS["topological"], "white", PHASE_COLORS["trivial"]]
phases.visibility.plot(
    ax=panels["phase"], cmap=LinearSegmentedColormap.from_list("phases", colors), vmin=-1, vmax=1
)
panels["phase"].axhline(wire.mu, color="black", ls=":")
for name, values in maps.items():
    is_local = name in ("g_ll", "g_rr")
    norm = PowerNorm(0.7, 0, 2) if is_local else SymLogNorm(0.01, vmin=-0.5, vmax=0.5)
    values.plot(ax=panels[name], x="zeeman", cmap="viridis" if is_local else "RdBu_r", norm=norm)

transport = mf.transport_gap(maps)
transport.plot(ax=panels["gap"], marker=".", ls="", label="transport gap")
panels["gap"].plot(zeeman, mf.bulk_gap(wire, zeeman), "k--", label="clean bulk")
panels["gap"].plot(zeeman, mf.splitting(wire, zeeman, potential), label="lowest level")
panels["gap"].set(ylabel="energy [meV]")
panels["gap"].legend()
density.plot(ax=panels["ldos"], cmap="magma", norm=PowerNorm(0.5))
panels["ldos"].set(title=f"Local density of states at {field} meV")
figure.savefig("inas_al.png")

print(f"At {field} meV: ring invariant {mf.ring_invariant(wire, field, potential)[0]:+d},")
print(f"decay length {mf.decay_length(wire, field, potential)[0]:.2f} µm,")
print(f"transport gap {1000 * transport.sel(zeeman=field, method='nearest').item():.0f} µeV")
