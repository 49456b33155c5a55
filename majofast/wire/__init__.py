"""One nanowire: its model, disorder, leads, levels, visibility and conductance."""

from majofast.support.cores import default_threads
from majofast.wire.compiled import instruction_set, instruction_sets
from majofast.wire.density import ldos
from majofast.wire.devices import bare_patches, end_dot, shape_pairing, smooth_potential
from majofast.wire.disorder import gaussian_disorder
from majofast.wire.gap_protocol import to_gap_protocol
from majofast.wire.gaps import bulk_gap, transport_gap
from majofast.wire.kwant_export import to_kwant
from majofast.wire.kwant_import import from_kwant
from majofast.wire.leads import Leads
from majofast.wire.levels import fermion_parity, spectrum, splitting
from majofast.wire.maps import parameter_map
from majofast.wire.matrix import hamiltonian
from majofast.wire.model import MAX_SITES, Nanowire
from majofast.wire.problem import check_leads
from majofast.wire.states import eigenstates
from majofast.wire.topology import decay_length, ring_invariant, visibility
from majofast.wire.transport import conductance, thermal_conductance

__all__ = [
    "MAX_SITES",
    "Leads",
    "Nanowire",
    "bare_patches",
    "bulk_gap",
    "check_leads",
    "conductance",
    "decay_length",
    "default_threads",
    "eigenstates",
    "end_dot",
    "fermion_parity",
    "from_kwant",
    "gaussian_disorder",
    "hamiltonian",
    "instruction_set",
    "instruction_sets",
    "ldos",
    "parameter_map",
    "ring_invariant",
    "shape_pairing",
    "smooth_potential",
    "spectrum",
    "splitting",
    "thermal_conductance",
    "to_gap_protocol",
    "to_kwant",
    "transport_gap",
    "visibility",
]
