"""Find a nanowire's topological transition from its bulk correlations, and check it against TV.

Each sample is the matrix of correlations within a short block in the middle of the wire. The
pipeline sees neither the leads nor the spectrum.
"""

import numpy as np

import majofast as mf
from majofast.learn.scan import analyze_scan

wire = mf.Nanowire(length=2.0, mu=0.5, delta=0.3, spacing=25.0)
potential = mf.gaussian_disorder(wire, sigma=0.2, seed=7)
zeeman = np.linspace(0.1, 1.2, 111)
temperature = 0.0086  # meV, or 100 mK
# Four rows of the Hamiltonian belong to each site.
block = slice(4 * (wire.sites // 2 - 5), 4 * (wire.sites // 2 + 5))


def correlations(field: float) -> np.ndarray:
    hamiltonian = mf.hamiltonian(wire, field, potential, format="sparse").toarray()
    energies, states = np.linalg.eigh(hamiltonian)
    # Unlike the eigenvectors, correlations have no arbitrary signs. At zero temperature they would
    # also jump at each parity crossing of the overlapping Majoranas, which is no phase transition.
    occupation = (1 - np.tanh(energies / (2 * temperature))) / 2
    return (states[block] * occupation) @ states[block].T


samples = np.array([correlations(field) for field in zeeman])
result = analyze_scan(samples, zeeman, encoder="vae", latent_size=2, repeats=2, steps=300)

visibility = mf.visibility(wire, zeeman, potential, leads=mf.Leads(mu=2.0))
changes = np.flatnonzero(np.diff(np.sign(visibility)))

print(f"{result.phases} phases. Transitions in meV, on a grid of {zeeman[1] - zeeman[0]:.2f}:")
found = result.transitions | {
    "TV changes sign": (zeeman[changes] + zeeman[changes + 1]) / 2,
    "clean, infinite": [wire.critical_field],
}
for route, fields in found.items():
    print(f"  {route:<17}{', '.join(f'{field:.3f}' for field in fields)}")
for note in result.notes:
    print(note)
