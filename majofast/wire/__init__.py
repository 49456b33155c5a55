"""One nanowire: its model, disorder, leads, levels, visibility and conductance."""

from majofast.support.cores import default_threads
from majofast.wire.compiled import instruction_set, instruction_sets
from majofast.wire.devices import end_dot, shape_pairing, smooth_potential
from majofast.wire.disorder import gaussian_disorder
from majofast.wire.kwant_export import to_kwant
from majofast.wire.leads import Leads, check_leads
from majofast.wire.levels import fermion_parity, spectrum, splitting
from majofast.wire.maps import parameter_map, to_gap_protocol
from majofast.wire.matrix import hamiltonian
from majofast.wire.model import MAX_SITES, Nanowire
from majofast.wire.states import eigenstates
from majofast.wire.topology import visibility
from majofast.wire.transport import conductance

__all__ = [
    "MAX_SITES",
    "Leads",
    "Nanowire",
    "check_leads",
    "conductance",
    "default_threads",
    "eigenstates",
    "end_dot",
    "fermion_parity",
    "gaussian_disorder",
    "hamiltonian",
    "instruction_set",
    "instruction_sets",
    "parameter_map",
    "shape_pairing",
    "smooth_potential",
    "spectrum",
    "splitting",
    "to_gap_protocol",
    "to_kwant",
    "visibility",
]
