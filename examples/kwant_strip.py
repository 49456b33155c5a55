"""A 2D Rashba strip in a perpendicular field, with its orbital effect, written in Kwant.

The flux through the strip halves the topological gap. It needs Kwant. Writes kwant_strip.png.
"""

import kwant
import numpy as np
from matplotlib.figure import Figure

import majofast as mf

A, LENGTH, WIDTH = 20.0, 100, 5  # nm, and sites
T, S, MU, DELTA, G = 3.66, 0.75, 1.3, 0.25, 50  # meV, and the g factor
FLUX = 2 * np.pi * A / 4135.67  # the phase of a bond, per tesla and nm from the middle
ONE, X, Y, Z = np.eye(2), np.eye(2)[::-1], np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
TAU_Z, TAU_X, SIGMA_Z = np.kron(Z, ONE), np.kron(X, ONE), np.kron(ONE, Z)
ALONG, ACROSS = np.kron(Z, -T * ONE + 1j * S * Y), np.kron(Z, -T * ONE - 1j * S * X)
lattice = kwant.lattice.square(A, norbs=4)


def normal(site, b):
    return (4 * T - MU) * TAU_Z + G * 0.0578838 * b / 2 * SIGMA_Z


def along(site, _, b, orbital):
    phase = orbital * FLUX * b * (site.pos[1] - A * (WIDTH - 1) / 2)
    return np.exp(1j * phase * TAU_Z.diagonal())[:, None] * ALONG


def fill(builder, length, onsite):
    builder[(lattice(x, y) for x in range(length) for y in range(WIDTH))] = onsite
    builder[kwant.builder.HoppingKind((1, 0), lattice)] = along
    builder[kwant.builder.HoppingKind((0, 1), lattice)] = ACROSS
    return builder


strip = fill(kwant.Builder(), LENGTH, lambda site, b: normal(site, b) + DELTA * TAU_X)
lead = kwant.Builder(kwant.TranslationalSymmetry((-A, 0)), conservation_law=-TAU_Z)
fill(lead, 1, lambda site, b: normal(site, b) - 2 * TAU_Z)
strip.attach_lead(lead)
strip.attach_lead(lead.reversed())

tesla, bias = np.linspace(0, 0.6, 40), np.linspace(-0.3, 0.3, 41)
barriers = np.zeros(LENGTH)
barriers[[0, -1]] = 8.0
figure = Figure(figsize=(10, 6), dpi=90, layout="constrained")
columns = figure.subplots(2, 2, sharex=True, sharey="row").T
for orbital, (top, bottom) in enumerate(columns):
    wire = mf.from_kwant(strip, "b", {"orbital": orbital})
    name = f"{'with' if orbital else 'without'} the orbital effect"
    levels = mf.spectrum(wire, tesla)
    tunnel = mf.conductance(wire, tesla, barriers, bias=bias, dissipation=0.005)
    print(f"{name}: at {tesla[-1]} T the second level is {levels[-1, 1]:.3f} meV")

    top.plot(tesla, np.hstack([levels, -levels]), color="black", lw=0.7)
    top.set(title=name, ylabel="energy (meV)")
    mesh = bottom.pcolormesh(tesla, bias, tunnel.g_ll.T, vmin=0, vmax=2)
    bottom.set(xlabel="perpendicular field (T)", ylabel="bias (mV)")
figure.colorbar(mesh, ax=bottom, label="left conductance (e²/h)")
figure.savefig("kwant_strip.png")
