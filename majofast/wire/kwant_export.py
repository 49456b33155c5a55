"""Any wire as a Kwant system, built from the model's definition and not from the core."""

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import MajofastError
from majofast.support.checks import instance
from majofast.wire.leads import Leads
from majofast.wire.model import Nanowire
from majofast.wire.problem import Chain, single_wire

_ONE, _X, _Z = np.eye(2), np.array([[0.0, 1], [1, 0]]), np.diag([1.0, -1])
_I_Y = np.array([[0.0, 1], [-1, 0]])
_TAU_Z, _TAU_X, _SIGMA_X = np.kron(_Z, _ONE), np.kron(_X, _ONE), np.kron(_ONE, _X)
_PARTICLE_HOLE = -np.kron(_I_Y, _I_Y)  # τy σy


def to_kwant(
    wire: Nanowire, zeeman: float, potential: ArrayLike | None = None, leads: Leads | None = None
) -> Any:
    """The wire as a `kwant.Builder`, to extend or to finalise.

    Sites lie on a chain with the wire's spacing in nm; the wire's first site has index 0. Lead 0 is
    on the left and lead 1 on the right, each with electrons as block 0 and holes as block 1.

    Parameters
    ----------
    wire, zeeman, potential
        As for `splitting`, but one field and one potential.
    leads
        None gives the closed wire. Leads with no `mu` are those of `conductance`; for those of
        `visibility`, pass ``leads.matched(wire, zeeman)``.
    """
    problem = single_wire("to_kwant", wire, zeeman, potential)
    chain = problem.chain
    if leads is not None:
        chain = chain.with_barriers(instance("leads", leads, Leads))
    return _build(chain, 0, leads, problem.zeeman[0], problem.pairing_scale[0])


def reflection_determinant(
    chain: Chain, index: int, leads: Leads, zeeman: float, pairing_scale: float
) -> float:
    system = _build(chain, index, leads, zeeman, pairing_scale).finalized()
    return np.linalg.det(_kwant().smatrix(system, 0.0).submatrix(0, 0)).real


def _kwant() -> ModuleType:
    try:
        import kwant
    except ImportError:
        raise MajofastError(
            "this needs Kwant, which is not installed; get it with `conda install -c conda-forge "
            "kwant`, or see docs/install.md for pip"
        ) from None
    return kwant


def _build(
    chain: Chain, index: int, leads: Leads | None, zeeman: float, pairing_scale: float
) -> Any:
    kwant, wire = _kwant(), chain.wire
    lattice = kwant.lattice.chain(wire.spacing, norbs=4)
    hopping = np.kron(_Z, -wire.hopping * _ONE - wire.spin_orbit * _I_Y)
    first = -leads.left.barrier_sites if leads else 0

    system = kwant.Builder()
    for j, (onsite, pairing) in enumerate(zip(chain.onsite[index], chain.pairing, strict=True)):
        system[lattice(first + j)] = (
            onsite * _TAU_Z + zeeman * _SIGMA_X + pairing * pairing_scale * _TAU_X
        )
    system[kwant.builder.HoppingKind((-1,), lattice)] = hopping

    for contact, direction in ((leads.left, -1), (leads.right, 1)) if leads else ():
        lead = kwant.Builder(
            kwant.TranslationalSymmetry([direction * wire.spacing]),
            conservation_law=-_TAU_Z,
            particle_hole=_PARTICLE_HOLE,
        )
        lead[lattice(0)] = (
            2 * wire.hopping - contact.metallic_mu(wire)
        ) * _TAU_Z + zeeman * _SIGMA_X
        lead[lattice(0), lattice(1)] = hopping
        system.attach_lead(lead)
    return system
