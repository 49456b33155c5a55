"""The Hamiltonian of a `Nanowire`, term by term.

A parameter of the wire is a number, a tuple over its sites, or here also an array over the points.
"""

from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from majofast.models.chain import I_SIGMA_Y, PAULI, Chain, Lead, Sparse, Term
from majofast.models.points import Points
from majofast.support.checks import Floats
from majofast.support.elementwise import is_ever

if TYPE_CHECKING:
    from majofast.models.leads import Contact, Leads
    from majofast.models.nanowire import Nanowire

_OF_FIELD = ("zeeman_x", "zeeman_y", "zeeman_z")
_MOST_KEPT = 8  # stretches of one wire


@cache
def _matrices(subbands: int) -> dict[str, Sparse]:
    """The electrons' rows of each term, subband by subband and spin by spin."""
    modes = np.eye(subbands)
    m, other = np.indices(modes.shape) + 1
    is_odd = (m + other) % 2 == 1
    momentum = -4j * is_odd * m * other / np.where(is_odd, m**2 - other**2, 1)  # k_y × width
    flip = np.kron(modes, I_SIGMA_Y)
    blocks = {
        "one": np.eye(2 * subbands),
        "confinement": np.kron(modes * (m**2 - 1), np.eye(2)),
        "mixing": np.kron(momentum, PAULI[0]),
        "flip": flip,
        "pairing": np.hstack([0 * flip, flip]),
        **{axis: np.kron(modes, sigma) for axis, sigma in zip("xyz", PAULI, strict=True)},
    }
    return {name: Sparse.of(block) for name, block in blocks.items()}


@cache
def site_basis(subbands: int) -> Floats:
    """From electrons and then holes to (ψ↑, ψ↓, ψ↓†, -ψ↑†), subband by subband."""
    electrons, holes = np.eye(4, 2), np.eye(4, 2, -2) @ I_SIGMA_Y
    return np.hstack([np.kron(np.eye(subbands), part) for part in (electrons, holes)])


class Stretch:
    """Some sites of a wire. Those beyond an end continue that end."""

    def __init__(self, wire: "Nanowire", first: int, count: int) -> None:
        self.wire, self.first, self.count = wire, first, count
        self.matrices = _matrices(wire.subbands)

    def split(self, name: str) -> tuple[Any, Floats | None]:
        """A parameter as a term's weight and its profile."""
        if name not in self.wire.uneven:
            return self.wire.at_end(name), None
        sites = np.arange(self.first, self.first + self.count)
        values = self.wire.uneven[name].take(sites, mode="clip")
        return (1.0, values) if self.count > 1 else (values[0], None)

    def onsite(self) -> list[Term]:
        """At a field of 1 meV, and without the pairing and the potential."""
        wire, matrices = self.wire, self.matrices
        g, g_profile = self.split("g_profile")
        one = matrices["one"]
        terms = [Term("mass", one, 2 * wire.hopping), Term("mu", one, -wire.mu)]
        for name, axis, part in zip(_OF_FIELD, "xyz", wire.field_direction, strict=True):
            if is_ever(part):
                terms.append(Term(name, matrices[axis], g * part, g_profile))
        if wire.subbands > 1 and wire.width is not None:
            alpha, alpha_profile = self.split("alpha")
            mixing = -100 * alpha / (1000 * wire.width)
            terms.append(Term("width", matrices["confinement"], wire.confinement))
            terms.append(Term("alpha", matrices["mixing"], mixing, alpha_profile))
        return terms

    def hopping(self) -> list[Term]:
        alpha, profile = self.split("alpha")
        if profile is not None:
            profile = (profile + np.roll(profile, -1)) / 2
        return [
            Term("mass", self.matrices["one"], -self.wire.hopping),
            Term("alpha", self.matrices["flip"], -self.wire.spin_orbit_for(alpha), profile),
        ]

    def pairing(self) -> Term:
        """Only the wire's own sites have any."""
        (delta, profile), (phase, phases) = self.split("delta"), self.split("phase")
        if self.count > self.wire.sites:
            is_inside = np.zeros(self.count)
            is_inside[-self.first : self.wire.sites - self.first] = 1
            profile = is_inside if profile is None else profile * is_inside
        if phases is not None:
            profile = unit_phase(-phases) * (1.0 if profile is None else profile)
        elif is_ever(phase):
            delta = delta * unit_phase(-phase)
        return Term("delta", self.matrices["pairing"], delta, profile)


class Terms(NamedTuple):
    """Those of a `Stretch`. They depend on the wire alone, which keeps them from call to call."""

    onsite: tuple[Term, ...]
    hopping: tuple[Term, ...]
    pairing: Term

    @classmethod
    def of(cls, wire: "Nanowire", first: int, count: int) -> "Terms":
        if not wire.uneven and count <= wire.sites:
            first, count = 0, 1  # all sites are alike
        kept = wire.kept_terms
        if (terms := kept.get((first, count))) is None:
            if len(kept) >= _MOST_KEPT:
                kept.clear()
            sites = Stretch(wire, first, count)
            terms = cls(tuple(sites.onsite()), tuple(sites.hopping()), sites.pairing())
            kept[first, count] = terms
        return terms

    def at(self, zeeman: Any, mu: Any = None) -> list[Term]:
        """The on-site terms at these fields, and with another μ if one is given."""
        terms = list(self.onsite)
        for place, (name, matrix, weight, profile) in enumerate(terms):
            if name in _OF_FIELD:
                terms[place] = Term(name, matrix, zeeman * weight, profile)
            elif mu is not None and name == "mu":
                terms[place] = Term(name, matrix, -mu)
        return terms


def _potential(subbands: int, potentials: Floats) -> Term:
    if potentials.ndim == 2:
        return Term("potential", _matrices(subbands)["one"], 1.0, potentials[:, None])
    return Term("potential", Sparse.of(np.kron(potentials[:, None], np.eye(2))))


def has_only_chiral_terms(wire: "Nanowire") -> bool:
    """A field along σy counts even where g is 0, since a scan may vary that."""
    own = Terms.of(wire, 0, wire.sites)
    chiral = ("mass", "mu", "alpha", "zeeman_x", "zeeman_z")
    others = [term for term in own.onsite + own.hopping if term.name not in chiral]
    return not any(term.weight or term.name == "zeeman_y" for term in others)


def unit_phase(angle: Any) -> Any:
    """exp(i angle). The rounding of π would split a junction's Majoranas more than its length."""
    cos, sin = (part * (np.abs(part) > 1e-15) for part in (np.cos(angle), np.sin(angle)))
    return cos + 1j * sin if sin.any() else cos


def nanowire_chain(
    wire: "Nanowire", points: Points, potentials: Floats, leads: "Leads | None", matched: bool
) -> Chain:
    # Arithmetic on a number is ten times faster than on an array of one.
    zeeman: Any = points.zeeman
    if len(zeeman) == 1:
        zeeman = zeeman.item()

    barriers = (0, 0)
    attached: tuple[Lead | None, ...] = (None, None)
    if leads is not None:
        left, right = leads.contacts
        lead = _lead(wire, 0, left, zeeman, matched)
        is_alike = left == right and wire.is_even("alpha", "g_profile")
        attached = lead, lead if is_alike else _lead(wire, 1, right, zeeman, matched)
        barriers = left.barrier_sites, right.barrier_sites
        if barriers != (0, 0):
            potentials = _with_barriers(wire, potentials, leads)
    wires, sites = potentials.shape[:2]
    terms, hopping = Terms.of(wire, -barriers[0], sites), wire.hopping
    return Chain(
        wires=wires,
        points=points,
        sites=sites,
        basis=site_basis(wire.subbands),
        onsite=[*terms.at(zeeman), terms.pairing, _potential(wire.subbands, potentials)],
        hopping=terms.hopping,
        scale=hopping if isinstance(hopping, float) else float(hopping.max()),
        pairing_scale=wire.pairing_scale(zeeman),
        parent_gap=wire.parent_gaps(zeeman),
        barriers=barriers,
        leads=attached,
    )


def _lead(
    wire: "Nanowire", end: int, contact: "Contact", zeeman: Any, matched: bool
) -> Lead | None:
    if not contact.attached:
        return None
    cell = Terms.of(wire, end * (wire.sites - 1), 1)
    mu = contact.matched_mu(wire, end, zeeman) if matched else contact.metallic_mu(wire)
    return Lead(cell.at(zeeman, mu), cell.hopping, 2 * wire.subbands)


def _with_barriers(wire: "Nanowire", potentials: Floats, leads: "Leads") -> Floats:
    first, last = leads.left.barrier_sites, leads.right.barrier_sites
    count, sites, *modes = potentials.shape
    on_each_mode = np.eye(modes[0]) if modes else 1.0
    longer = np.empty((count, first + sites + last, *modes))
    longer[:, :first] = leads.left.height(wire, 0) * on_each_mode
    longer[:, first : first + sites] = potentials
    longer[:, first + sites :] = leads.right.height(wire, 1) * on_each_mode
    return longer
