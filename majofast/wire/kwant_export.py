"""Any wire as a Kwant system, built from the model's definition and not from the core."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import MajofastError
from majofast.support.checks import instance, number
from majofast.wire.leads import Leads
from majofast.wire.model import Nanowire
from majofast.wire.problem import single_wire

_ONE, _X, _Z = np.eye(2), np.array([[0.0, 1], [1, 0]]), np.diag([1.0, -1])
_I_Y = np.array([[0.0, 1], [-1, 0]])
_TAU_Z, _TAU_X, _SIGMA_X = np.kron(_Z, _ONE), np.kron(_X, _ONE), np.kron(_ONE, _X)
_PARTICLE_HOLE = -np.kron(_I_Y, _I_Y)  # τy σy


def to_kwant(
    wire: Nanowire,
    zeeman: float,
    potential: ArrayLike | None = None,
    leads: Leads | None = None,
    *,
    energy: float | None = None,
    dissipation: float = 0.0,
) -> Any:
    """The wire as a `kwant.Builder`, to extend or to finalise.

    Sites lie on a chain with the wire's spacing in nm; the wire's first site has index 0. The left
    lead comes before the right one, each with electrons as block 0 and holes as block 1.

    Parameters
    ----------
    wire, zeeman, potential
        As for `splitting`, but one field and one potential.
    leads
        None gives the closed wire. Leads with no `mu` are those of `conductance`; for those of
        `visibility`, pass ``leads.matched(wire, zeeman)``.
    energy
        In meV, at which to take a parent's self-energy. With None it is a parameter of the system,
        as in ``kwant.smatrix(system, e, params={"energy": e})``.
    dissipation
        As for `conductance`. With it, or above a parent's gap, Kwant needs
        ``check_hermiticity=False``.
    """
    problem = single_wire("to_kwant", wire, zeeman, potential)
    contacts = () if leads is None else instance("leads", leads, Leads).contacts
    (potentials,), pairing, (first, _) = problem.with_barriers(leads)
    loss, field = 1j * number("dissipation", dissipation, 0, unit="meV"), problem.zeeman[0]

    def onsite(site: Any, energy: float) -> Any:
        j, (even, shift) = first + site.tag[0], wire.self_energy(field, energy + loss)
        diagonal = shift * abs(pairing[j]) + loss * (0 <= site.tag[0] < wire.sites)
        block = (2 * wire.hopping - wire.mu + potentials[j]) * _TAU_Z + field * _SIGMA_X
        block = block + even * pairing[j] * _TAU_X - diagonal * np.eye(4)
        return block if block.imag.any() else block.real

    kwant = _kwant()
    lattice = kwant.lattice.chain(wire.spacing, norbs=4)
    hopping = np.kron(_Z, -wire.hopping * _ONE - wire.spin_orbit * _I_Y)
    at = 0.0 if energy is None else number("energy", energy, unit="meV")
    system = kwant.Builder()
    for site in map(lattice, range(-first, len(pairing) - first)):
        system[site] = onsite if wire.parent_gap and energy is None else onsite(site, at)
    system[kwant.builder.HoppingKind((-1,), lattice)] = hopping

    for contact, direction in zip(contacts, (-1, 1), strict=False):
        if not contact.attached:
            continue
        lead = kwant.Builder(
            kwant.TranslationalSymmetry([direction * wire.spacing]),
            conservation_law=-_TAU_Z,
            particle_hole=_PARTICLE_HOLE,
        )
        lead[lattice(0)] = (
            2 * wire.hopping - contact.metallic_mu(wire)
        ) * _TAU_Z + field * _SIGMA_X
        lead[lattice(0), lattice(1)] = hopping
        system.attach_lead(lead)
    return system


def reflection_determinant(
    wire: Nanowire, zeeman: float, potential: ArrayLike, leads: Leads, dissipation: float, end: int
) -> float:
    system = to_kwant(wire, zeeman, potential, leads, energy=0, dissipation=dissipation)
    matrix = _kwant().smatrix(system.finalized(), 0.0, check_hermiticity=False)
    lead = end if leads.ends == "both" else 0
    return np.linalg.det(matrix.submatrix(lead, lead)).real


def _kwant() -> ModuleType:
    try:
        import kwant
    except ImportError:
        raise MajofastError(
            "this needs Kwant, which is not installed; get it with `conda install -c conda-forge "
            "kwant`, or see docs/install.md for pip"
        ) from None
    return kwant
