"""The phase alternates as the subbands of a strip fill, and disorder that mixes them blurs it.

Writes subbands.png.
"""

import numpy as np
from matplotlib.figure import Figure

import majofast as mf

wire = mf.Nanowire(3.0, mass=0.026, alpha=0.3, delta=0.25, spacing=20, subbands=3, width=0.12)
mu, zeeman = np.linspace(-2, 10, 72), np.linspace(0, 1.4, 24)
potentials = {"clean": None, "disordered": mf.gaussian_disorder(wire, 1.0, across="random")}
print("The subbands begin at", np.round(wire.subband_energies, 2), "meV")

figure = Figure(figsize=(10, 4), dpi=90, layout="constrained")
for axes, (name, potential) in zip(figure.subplots(1, 2), potentials.items(), strict=True):
    visibility = mf.parameter_map(wire, zeeman, potential, mu=mu).visibility
    print(f"{name}: TV < 0 on {(visibility < 0).mean().item():.0%} of the map")
    mesh = axes.pcolormesh(zeeman, mu, visibility, cmap="RdBu", vmin=-1, vmax=1)
    axes.set(title=name, xlabel="Zeeman field (meV)", ylabel="chemical potential (meV)")
figure.colorbar(mesh, label="visibility TV")
figure.savefig("subbands.png")
