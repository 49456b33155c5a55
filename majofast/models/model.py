"""What every kind of wire offers to the observables."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.models.chain import Chain, Complexes
from majofast.models.points import Points
from majofast.support.checks import MAX_POTENTIAL, Floats, real_array
from majofast.support.parameters import Quantity

if TYPE_CHECKING:
    from majofast.models.leads import Leads

ENDS = ("left", "right")


class DotContact(NamedTuple):
    """How a dot of one site continues the wire. It couples to the first electrons of an end site.

    Both matrices are between its electrons: the `splitting` of its spin, and the `bond` K / t.
    """

    splitting: Complexes
    bond: Complexes

    def from_lower_level(self) -> "DotContact":
        """With the dot's lowest level at zero."""
        lowest = np.linalg.eigvalsh(self.splitting)[0]
        return self._replace(splitting=self.splitting - lowest * np.eye(len(self.bond)))


class PotentialLayout(NamedTuple):
    """What the numbers of a checked potential stand for.

    Each of a site's numbers adds one of the `matrices` to its electrons. `to_given`, if there is
    one, is the matrix from slopes by all those numbers to slopes by the ones that the user gave.
    Those have the dimensions `axes`, each with its labels.
    """

    matrices: Sequence[Floats]
    axes: dict[str, Any]
    to_given: Any = None


class Model(ABC):
    """A wire: a row of sites, each of which holds electrons and their holes."""

    parent_gap: float | None
    spacing: float
    position_unit = "µm"
    field_unit = "meV"
    shaping: tuple[str, ...] = ()  # the parameters that set the number of sites or orbitals
    can_close = True  # to a ring
    has_visibility = True  # which needs a lead at each end, and one of them normal
    to_get_both_leads = "attach a lead to each end of the model"  # for messages

    @property
    @abstractmethod
    def sites(self) -> int: ...

    @property
    @abstractmethod
    def block(self) -> int:
        """The orbitals of the largest site, holes included."""

    @property
    @abstractmethod
    def positions(self) -> Floats: ...

    @property
    def electrons(self) -> int:
        """The electron orbitals of the whole wire, which is also the number of its levels."""
        return self.sites * self.block // 2

    @abstractmethod
    def site_distance(self, caller: str) -> float:
        """From one site to the next, in µm."""

    @property
    @abstractmethod
    def parameters(self) -> Mapping[str, Quantity]:
        """Those that `changed` takes."""

    @abstractmethod
    def value_of(self, name: str) -> Any:
        """That of one of the `parameters`."""

    @abstractmethod
    def changed(self, values: Mapping[str, Any]) -> "Model":
        """The same model with other values of some parameters."""

    @abstractmethod
    def can_vary(self, name: str, values: Floats, leads: "Leads | None") -> bool:
        """Whether the points of one chain may take these values of a parameter, or any if none."""

    def is_even_in_field(self, varied: Collection[str]) -> bool:
        """Whether turning the field around only rotates the spin, for any values of `varied`."""
        return False

    @abstractmethod
    def chains(
        self, points: Points, potentials: Floats, leads: "Leads | None", matched: bool = False
    ) -> Iterator[Chain]:
        """The Hamiltonian at the points, in as many parts as its memory needs.

        `leads` is None for the closed wire. With `matched`, a lead whose chemical potential is left
        open takes one near the wire's, and otherwise a metal's.
        """

    @abstractmethod
    def lead_kinds(self, leads: "Leads") -> tuple[str | None, ...]:
        """At each end ``"normal"``, ``"superconducting"`` or None."""

    @abstractmethod
    def closed_lead(self, chain: Chain, end: int, point: int) -> str:
        """The message for a lead that has no open channel at a point."""

    @abstractmethod
    def bulk(self, caller: str) -> "Model":
        """One period of the clean, infinite wire."""

    @abstractmethod
    def dot_contact(self, chain: Chain) -> DotContact:
        """For a chain of this wire at one point."""

    def superconducting_leads(self) -> "Leads | None":
        """The leads that belong to a junction, if the model has any that are superconducting."""
        return None

    def check_shape(self, *, is_ring: bool) -> None:  # noqa: B027
        """Raise `InputError` unless the wire can be closed to a ring, or else has two ends."""

    def checked_potential(self, potential: Any) -> tuple[Floats, bool]:
        """The potentials over a first axis of wires, and whether they were given with that axis."""
        if potential is None:
            return np.zeros((1, self.sites)), False
        values = real_array("potential", potential, MAX_POTENTIAL, unit="meV")
        if values.shape == (self.sites,):
            return values[None], False
        shapes = self.potential_shapes()
        for shape in shapes:
            if values.shape == shape:
                return values[None], False
            if values.shape[1:] == shape:
                return values, True
        others = "".join(f"; {meaning}, {shape}" for shape, meaning in shapes.items() if meaning)
        raise InputError(
            f"potential has shape {values.shape}, but this wire needs ({self.sites},), "
            f"or (n, {self.sites}) for n wires{others}"
        )

    def potential_shapes(self) -> dict[tuple[int, ...], str]:
        """The shapes of one wire's potential, each with its meaning if it is not the plain one."""
        return {(self.sites,): ""}

    def potential_layout(self, inner: tuple[int, ...]) -> PotentialLayout:
        """For a checked potential with this shape on each site."""
        return PotentialLayout([np.eye(self.block // 2)], {"position": self.positions})

    def orbitals(self) -> Any:
        """The sparse matrix from the orbitals of all sites to the model's own, if those differ."""
        return None

    @abstractmethod
    def orbital_axes(self) -> dict[str, Any]:
        """The dimensions of a wave function, each with its labels."""

    @abstractmethod
    def attributes(self, leads: "Leads | None", *, metallic: bool = False) -> dict[str, str]:
        """What a result records about the wire and its leads, as text that netCDF can store."""


def as_model(wire: object) -> Model:
    if not isinstance(wire, Model):
        raise InputError(
            f"wire must be a majofast.Nanowire or come from from_kwant, not {reprlib.repr(wire)}"
        )
    return wire
