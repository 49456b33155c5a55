"""The semiconductor-superconductor wire."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from majofast.errors import InputError
from majofast.models.chain import PAULI, Chain
from majofast.models.model import DotContact, Model, PotentialLayout
from majofast.models.points import Points
from majofast.models.subbands import check_subbands
from majofast.models.terms import Terms, has_only_chiral_terms, nanowire_chain
from majofast.support.checks import Floats, axis, number, one_of
from majofast.support.elementwise import smaller
from majofast.support.parameters import Quantity, check_parameters, declared, parameter

if TYPE_CHECKING:
    from majofast.models.leads import Leads

KINETIC_CONSTANT = 38.0998212  # ħ²/2mₑ in meV·nm²
BOHR_MAGNETON = 0.0578838  # meV/T
MAX_SITES = 1_000_000
PROFILES = ("delta", "alpha", "g_profile", "phase")
COMPONENTS = ("electron_up", "electron_down", "hole_down", "hole_up")
# The two parts of `field_angle`
ANGLES = {
    "field_theta": Quantity("angle θ of the field from the wire", "rad"),
    "field_phi": Quantity("angle φ of the field around the wire, from the spin-orbit field", "rad"),
}
_KEEP_CHIRAL = {"mu", "mass", "closing_field", "parent_gap", *PROFILES}
_SAME_ON_ALL_SITES = {"zeeman", "mu"}
_ALONG_THE_WIRE = (0.0, 0.0)
_ROUNDING = 1e-15  # of an angle's sine
_HOPPING_RANGE = (1e-3, 1e6)  # meV

# Their sources are in docs/physics.md.
DEVICES: dict[str, dict[str, Any]] = {
    "paper": {},
    "InAs-Al": {"mass": 0.023, "alpha": 0.14, "parent_gap": 0.3, "delta": 0.2},
    "InAs-Pb": {"mass": 0.023, "alpha": 0.14, "parent_gap": 1.3, "delta": 0.8},
}


@dataclass(frozen=True)
class Nanowire(Model):
    """A Rashba wire with induced pairing, on a lattice, with open ends.

    The defaults are those of "Unreasonable effectiveness of unsupervised learning in identifying
    Majorana topology" (arXiv:2512.13825).

    Parameters
    ----------
    length
        In µm. It is rounded to the nearest whole site (halves up), and holds the rounded value.
    mu
        Chemical potential in meV.
    delta
        Pairing in meV: one number, or one value per site. With a parent it is the pairing at zero
        energy, which is often called the coupling γ.
    alpha
        Rashba coupling in eV·Å: one number, or one value per site. A bond takes the mean of its
        two sites.
    mass
        Effective mass in electron masses.
    spacing
        Lattice spacing in nm.
    closing_field
        Zeeman energy Vc in meV at which the pairing closes, as ``delta * sqrt(1 - (Vz/Vc)**2)``.
        With a parent, it is `parent_gap` that closes in this way. With None, nothing does.
    parent_gap
        Gap Δp in meV of the parent superconductor, whose self-energy then replaces the fixed
        pairing. None is the limit of an infinite Δp.
    field_angle
        (θ, φ) in radians: the field points along σx cos θ + σy sin θ cos φ + σz sin θ sin φ. The
        wire lies along x, and the spin-orbit field along y.
    g_profile
        A factor on the Zeeman energy: one number, or one value per site.
    phase
        Of the pairing, in radians: one number, or one value per site.
    subbands, width
        So many of the lowest modes of a strip with hard walls, `width` µm apart. `mu` counts from
        the lowest. The solvers refuse a strip whose electrons fill more subbands than it keeps.
    """

    length: float = parameter("wire length", "µm", positive=True, high=1e12)
    mu: float = parameter("chemical potential", "meV", default=1.0)
    delta: float | Sequence[float] | Floats = parameter(
        "pairing at zero field", "meV", default=0.2, per="site"
    )
    alpha: float | Sequence[float] | Floats = parameter(
        "spin-orbit strength", "eV Å", default=0.5, low=-1e3, high=1e3, per="site"
    )
    mass: float = parameter("effective mass", "m_e", default=0.01519, positive=True, low=1e-6)
    spacing: float = parameter("lattice spacing", "nm", default=10.0, positive=True, low=1e-3)
    closing_field: float | None = parameter(
        "Zeeman energy at which the pairing closes", "meV", default=None, positive=True
    )
    parent_gap: float | None = parameter(
        "gap of the parent superconductor", "meV", default=None, positive=True, low=1e-6, high=1e12
    )
    field_angle: Sequence[float] = _ALONG_THE_WIRE
    g_profile: float | Sequence[float] | Floats = parameter(
        "factor on the Zeeman energy", default=1.0, low=-1e3, high=1e3, per="site"
    )
    phase: float | Sequence[float] | Floats = parameter(
        "phase of the pairing", "rad", default=0.0, per="site"
    )
    subbands: int = parameter(
        "transverse modes that are kept", default=1, low=1, high=64, whole=True
    )
    width: float | None = parameter(
        "width of the strip, for its subbands",
        "µm",
        default=None,
        positive=True,
        low=1e-4,
        high=1e3,
    )

    to_get_both_leads = "use Leads(ends='both')"
    shaping = ("length", "spacing", "subbands")

    def __post_init__(self) -> None:
        check_parameters(self)
        if self.field_angle is not _ALONG_THE_WIRE:
            object.__setattr__(self, "field_angle", _angles(self.field_angle))
        if self.subbands > 1 and self.width is None:
            raise InputError(
                f"subbands is {self.subbands}, so the strip needs a width in µm, such as width=0.12"
            )
        if not 1 <= self.sites <= MAX_SITES:
            raise InputError(
                f"length {self.length:g} µm is {self.sites:,} sites at a spacing of "
                f"{self.spacing:g} nm, but a wire has 1 to {MAX_SITES:,}; length is in µm"
            )
        if not _HOPPING_RANGE[0] <= self.hopping <= _HOPPING_RANGE[1]:
            raise InputError(
                f"mass {self.mass:g} and spacing {self.spacing:g} give a hopping of "
                f"{self.hopping:g} meV, outside {_HOPPING_RANGE[0]:g} to {_HOPPING_RANGE[1]:g}; "
                "mass is in electron masses and spacing in nm"
            )
        for name in PROFILES:
            if isinstance(values := getattr(self, name), tuple) and len(values) != self.sites:
                raise InputError(
                    f"{name} has shape ({len(values)},), but must be a number or one value for "
                    f"each of the {self.sites} sites"
                )
        object.__setattr__(self, "length", float(f"{self.sites * self.spacing / 1000:.12g}"))

    @classmethod
    def named(cls, device: str, length: float, **changes: Any) -> "Nanowire":
        """A wire of a known material: ``"InAs-Al"``, ``"InAs-Pb"`` or ``"paper"``.

        `changes` set any other parameter, or override the material's.
        """
        spelt = {name.lower(): name for name in DEVICES}.get(str(device).lower(), device)
        return cls(length, **DEVICES[one_of("device", spelt, tuple(DEVICES))] | changes)

    @cached_property
    def sites(self) -> int:
        """The number of lattice sites."""
        return math.floor(1000 * self.length / self.spacing + 0.5 + 1e-9)

    @property
    def positions(self) -> Floats:
        """The middle of each site's cell, in µm from the left end."""
        return (np.arange(self.sites) + 0.5) * self.spacing / 1000

    @property
    def hopping(self) -> float:
        """t in meV."""
        return KINETIC_CONSTANT / (self.mass * self.spacing**2)

    @cached_property
    def spin_orbit(self) -> float:
        """The spin-flip hopping s in meV, of a wire with one `alpha`."""
        self.require_even("spin_orbit", "alpha")
        return self.spin_orbit_for(self.at_end("alpha"))

    def spin_orbit_for(self, alpha: Any) -> Any:
        return 100 * alpha / (2 * self.spacing)

    @property
    def block(self) -> int:
        """The orbitals of one site, holes included."""
        return 4 * self.subbands

    @property
    def field_direction(self) -> tuple[Any, ...]:
        """The field's unit vector, along (σx, σy, σz)."""
        if self.field_angle is _ALONG_THE_WIRE:
            return 1.0, 0.0, 0.0
        theta, phi = self.field_angle
        across = np.sin(theta) * np.cos(phi)
        return np.cos(theta), across * (abs(across) > _ROUNDING), np.sin(theta) * np.sin(phi)

    @property
    def confinement(self) -> float:
        """The energy of the lowest mode across the strip, in meV."""
        width = 1.0 if self.width is None else self.width
        return KINETIC_CONSTANT / self.mass * (math.pi / (1000 * width)) ** 2

    @property
    def subband_energies(self) -> Floats:
        """Each mode's confinement energy above the lowest, in meV."""
        return self.confinement * (np.arange(1, self.subbands + 1, dtype=np.float64) ** 2 - 1)

    @cached_property
    def uneven(self) -> dict[str, Floats]:
        """The parameters that differ between sites, with their values."""
        given = {name: getattr(self, name) for name in PROFILES}
        return {
            name: np.array(values)
            for name, values in given.items()
            if isinstance(values, tuple) and min(values) < max(values)
        }

    @cached_property
    def kept_terms(self) -> dict[tuple[int, int], Terms]:
        """For `Terms.of`, by the first site and the number of sites."""
        return {}

    def profile(self, name: str) -> Floats:
        """A parameter's value on each site."""
        return np.full(self.sites, getattr(self, name), dtype=np.float64)

    def at_end(self, name: str, end: int = 0) -> float:
        """A parameter's value on the first site, or with `end` = 1 on the last."""
        values = getattr(self, name)
        return values[-end] if isinstance(values, tuple) else values

    def is_even(self, *names: str) -> bool:
        """Whether these parameters are the same on all sites."""
        return self.uneven.keys().isdisjoint(names)

    def require_even(self, what: str, *names: str) -> None:
        for name in names:
            if not self.is_even(name):
                raise InputError(
                    f"{what} needs one {name} for the whole wire, but this wire's varies; ask it "
                    f"of dataclasses.replace(wire, {name}=value)"
                )

    @cached_property
    def is_single_band(self) -> bool:
        """Whether it is one chiral band, which the fastest engine solves."""
        return self.is_even("phase") and has_only_chiral_terms(self)

    @cached_property
    def pairing(self) -> Floats:
        """The pairing on each site at zero field, in meV."""
        pairing = np.full(self.sites, self.delta, dtype=np.float64)
        pairing.flags.writeable = False
        return pairing

    def pairing_scale(self, zeeman: Floats) -> Any:
        """The factor by which each field weakens the pairing at zero energy."""
        closing = self._closing(zeeman)
        return closing if self.parent_gap is None else np.sign(closing)

    def parent_gaps(self, zeeman: Floats) -> Any:
        """The parent's gap in meV at each field. It is infinite if the pairing is fixed."""
        return np.inf if self.parent_gap is None else self.parent_gap * self._closing(zeeman)

    def _closing(self, zeeman: Floats) -> Any:
        if self.closing_field is None:
            return 1.0
        ratio = smaller(abs(zeeman), self.closing_field) / self.closing_field
        return np.sqrt((1 - ratio) * (1 + ratio))

    @property
    def gap(self) -> float:
        """The pairing of the bulk in meV. With a parent, `bulk_gap` is smaller.

        It is the median of `delta` over the paired sites, or 0 if under a tenth of them are.
        """
        paired = np.sort(np.abs(self.pairing[self.pairing != 0]))
        return float(paired[(len(paired) - 1) // 2]) if 10 * len(paired) >= self.sites else 0.0

    @property
    def critical_field(self) -> float:
        """Where the clean, infinite wire turns topological, Vz² = Δ² + μ², in meV.

        It is infinite if the pairing closes first, or if a tilted field has closed the gap.
        """
        self._require_one_band("critical_field", "g_profile")
        closing, g = self.closing_field or math.inf, abs(self.at_end("g_profile"))
        weakening = 0 if self.parent_gap else self.gap / closing
        slope = math.hypot(g, weakening)
        field = math.hypot(self.mu, self.gap) / slope if slope else math.inf
        if not field < closing:
            return math.inf
        pairing = self.gap * float(self.pairing_scale(np.array(field)))
        return math.inf if g * field * abs(self.field_direction[1]) > pairing else field

    def _require_one_band(self, what: str, *even: str) -> None:
        self.require_even(what, *even)
        if self.subbands > 1:
            raise InputError(
                f"{what} is a formula for one band, but this wire has subbands={self.subbands}; "
                "use ring_invariant, bulk_gap and decay_length"
            )

    def fermi_velocity(self, zeeman: float = 0.0) -> float:
        """ħv_F in meV·µm, at the outer Fermi point of the unpaired wire in the continuum."""
        self._require_one_band("the Fermi velocity", "alpha", "g_profile")
        zeeman = number("zeeman", zeeman, unit="meV") * self.at_end("g_profile")
        if zeeman and self.field_direction[1]:
            raise InputError(
                "with this field_angle the two directions differ in their Fermi velocity; ask for "
                "it at zeeman=0, or use decay_length"
            )
        kinetic, rashba = KINETIC_CONSTANT / self.mass, 100 * self.at_end("alpha")
        # (kinetic k² - μ)² = Vz² + rashba² k² is a quadratic in k².
        middle = 2 * kinetic * self.mu + rashba**2
        discriminant = middle**2 - 4 * kinetic**2 * (self.mu**2 - zeeman**2)
        if discriminant < 0 or middle + math.sqrt(discriminant) <= 0:
            raise InputError(f"a wire with mu={self.mu:g} is empty at zeeman={zeeman:g} meV")
        k = math.sqrt((middle + math.sqrt(discriminant)) / 2) / kinetic
        spin_orbit_slope = rashba**2 * k / math.hypot(zeeman, rashba * k) if rashba else 0.0
        return (2 * kinetic * k - spin_orbit_slope) / 1000

    def coherence_length(self, zeeman: float = 0.0) -> float:
        """ξ = ħv_F / Δ in µm."""
        velocity = self.fermi_velocity(zeeman)
        gap = self.gap * float(self.pairing_scale(np.array(number("zeeman", zeeman))))
        return velocity / gap if gap else math.inf

    def localization_length(self, sigma: float, zeeman: float = 0.0) -> float:
        """ℓ_loc = (ħv_F)² / (σ² a) in µm, for site disorder of strength `sigma` in meV."""
        strength = number("sigma", sigma, 0, unit="meV") ** 2 * self.spacing / 1000
        return self.fermi_velocity(zeeman) ** 2 / strength if strength else math.inf

    def site_distance(self, caller: str) -> float:
        return self.spacing / 1000

    @property
    def parameters(self) -> Mapping[str, Quantity]:
        return {name: one.quantity for name, one in declared(self).items()} | ANGLES

    def value_of(self, name: str) -> Any:
        return (self._fields() | dict(zip(ANGLES, self.field_angle, strict=True)))[name]

    def changed(self, values: Mapping[str, Any]) -> "Nanowire":
        return replace(self, **self._as_fields(values))

    def _as_fields(self, values: Mapping[str, Any]) -> dict[str, Any]:
        changes = {name: value for name, value in values.items() if name not in ANGLES}
        if len(changes) < len(values):
            changes["field_angle"] = tuple(map(values.get, ANGLES, self.field_angle))
        return changes

    def can_vary(self, name: str, values: Floats, leads: "Leads | None") -> bool:
        has_fitted_barrier = leads is not None and leads.normal_conductance is not None
        if name in self.shaping or (has_fitted_barrier and name in ("mu", "alpha", "mass")):
            return False
        for value in (values.min(), values.max()) if len(values) else ():
            self.changed({name: value})  # which checks it
        return True

    def is_even_in_field(self, varied: Collection[str]) -> bool:
        return self.is_single_band and _KEEP_CHIRAL.issuperset(varied)

    def chains(
        self, points: Points, potentials: Floats, leads: "Leads | None", matched: bool = False
    ) -> Iterator[Chain]:
        at_once = 2**22 // self.block**2
        if not _SAME_ON_ALL_SITES.issuperset(points.values):  # others may need a table over them
            at_once = min(at_once, max(2**22 // (self.block * self.sites), 128))
        for part in points.parts(at_once):
            wire = self._at(part)
            check_subbands(wire, part, potentials)
            yield nanowire_chain(wire, part, potentials, leads, matched)

    def _at(self, points: Points) -> "Nanowire":
        """A copy for `terms`, which holds an array for each parameter that the points vary."""
        if len(points.values) == 1:
            return self
        varied = {name: own for name, own in points.values.items() if name != "zeeman"}
        copy = object.__new__(Nanowire)
        vars(copy).update(self._fields() | self._as_fields(varied))
        return copy

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def lead_kinds(self, leads: "Leads") -> tuple[str | None, ...]:
        left, right = leads.contacts
        return "normal" if left.attached else None, "normal" if right.attached else None

    def closed_lead(self, chain: Chain, end: int, point: int) -> str:
        lead = chain.leads[end]
        assert lead is not None
        weights = {term.name: chain.at_points(term.weight)[point] for term in lead.onsite}
        mu, width = -weights["mu"], 2 * weights["mass"]
        remedy = (
            "the field pulls this coarse lattice's spin bands apart, so use a smaller spacing"
            if 0 < mu < width
            else f"give the leads a mu inside their band, about 0 to {width:.4g} meV"
        )
        where = chain.points.describe(point)
        return f"a lead with mu={mu:g} meV has no open channel at {where} meV; {remedy}"

    def bulk(self, caller: str) -> "Nanowire":
        self.require_even(caller, "alpha", "g_profile", "phase")
        even = {name: self.at_end(name) for name in PROFILES} | {"delta": self.gap}
        return self.changed(even | {"length": self.spacing / 1000})

    def dot_contact(self, chain: Chain) -> DotContact:
        wire = self._at(chain.points)
        direction = [np.ravel(part)[0] for part in wire.field_direction]
        splitting = chain.points.zeeman[0] * np.tensordot(direction, PAULI, 1)
        bond = chain.electron_rows(chain.hopping)[-1, :2, :2]
        return DotContact(splitting, bond / -bond[0, 0].real)

    def potential_shapes(self) -> dict[tuple[int, ...], str]:
        shapes = super().potential_shapes()
        if self.subbands > 1:
            shapes[self.sites, self.subbands, self.subbands] = "between its subbands"
        return shapes

    def checked_potential(self, potential: Any) -> tuple[Floats, bool]:
        values, is_several = super().checked_potential(potential)
        if values.ndim == 2:
            return values, is_several
        mirrored = values.swapaxes(-1, -2)
        if np.abs(values - mirrored).max(initial=0) > 1e-12 * np.abs(values).max(initial=0):
            raise InputError(
                "potential must be a symmetric matrix between the subbands on each site"
            )
        return (values + mirrored) / 2, is_several

    def potential_layout(self, inner: tuple[int, ...]) -> PotentialLayout:
        if not inner:
            return super().potential_layout(inner)
        units, modes = np.eye(self.subbands**2).reshape(-1, *inner), np.arange(self.subbands) + 1
        matrices = [np.kron(unit + unit.T, np.eye(2) / 2) for unit in units]
        axes = {"position": self.positions, "subband": modes, "other_subband": modes}
        return PotentialLayout(matrices, axes)

    def orbital_axes(self) -> dict[str, Any]:
        modes = {"subband": np.arange(self.subbands) + 1} if self.subbands > 1 else {}
        return {"position": self.positions, **modes, "component": list(COMPONENTS)}

    @cached_property
    def _json(self) -> str:
        return json.dumps(self._fields())

    def attributes(self, leads: "Leads | None", *, metallic: bool = False) -> dict[str, str]:
        attributes = {"nanowire": self._json}
        if leads is not None:
            attributes["leads"] = (leads.metallic(self) if metallic else leads).json
        return attributes


def _angles(given: Sequence[float]) -> tuple[float, ...]:
    angles = tuple(axis("field_angle", given).tolist())
    if len(angles) != 2:
        raise InputError(
            f"field_angle must be a pair (θ, φ) in radians, not {given!r:.40}; (θ, 0) tilts the "
            "field towards the spin-orbit field"
        )
    return angles
