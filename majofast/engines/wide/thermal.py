"""The conductances of a wide wire at a temperature.

The core fits the scattering amplitudes over the energy, and so needs them in one fixed basis. That
of all orbitals would be far too large, so this one spans only the channels that ever open.
"""

from typing import Any

import numpy as np

from majofast.engines.compiled import core, instruction_set
from majofast.engines.wide.open_wire import Contacts, OpenWire, end_at
from majofast.models.chain import Chain, Complexes
from majofast.support.checks import Floats

_REACH = 40  # in kT beyond the biases
_SAMPLES = 5  # energies at which the channels are looked up
_NEGLIGIBLE = 1e-7  # of an amplitude


def thermal_conductances(
    chain: Chain, biases: Floats, kt: float, dissipation: float, contacts: Contacts
) -> tuple[Floats, int]:
    """For the chain's first wire and point. With them comes the number of energies solved."""
    highest = (np.abs(biases).max(initial=0) + _REACH * kt) / chain.unit
    bases = _bases(chain, highest * np.sin(np.linspace(0.1, np.pi / 2, _SAMPLES)), contacts)
    block = bases[0].shape[1]

    def scatter(energy: float) -> Complexes:
        s = OpenWire(chain, complex(energy), dissipation, contacts).scattering_in(bases)
        return s.reshape(2, block, 2, block).swapaxes(1, 2)

    gap = chain.at_points(chain.parent_gap)[0]
    return core.thermal_average(scatter, block, gap, dissipation, biases, kt, instruction_set())


def _bases(chain: Chain, energies: Floats, contacts: Contacts) -> list[Any]:
    """For each end, orthonormal columns: some of electrons, and then their conjugates of holes."""
    from scipy.linalg import block_diag

    vectors, size = [], 1
    for end in (0, 1):
        waves = np.hstack([end_at(chain, end, e + 0j, contacts).contact.waves for e in energies])
        electrons, holes = np.split(waves / np.linalg.norm(waves, axis=0), 2)
        own, strengths, _ = np.linalg.svd(np.hstack([electrons, holes.conj()]))
        vectors.append(own)
        size = max(size, int((strengths > _NEGLIGIBLE).sum()))
    return [block_diag(own[:, :size], own[:, :size].conj()) for own in vectors]
