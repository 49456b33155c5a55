"""The semiconductor-superconductor wire."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.support.checks import Floats, number, one_of
from majofast.support.parameters import check_parameters, parameter

KINETIC_CONSTANT = 38.0998212  # ħ²/2mₑ in meV·nm²
BOHR_MAGNETON = 0.0578838  # meV/T
MAX_SITES = 1_000_000
_HOPPING_RANGE = (1e-3, 1e6)  # meV

# Their sources are in docs/physics.md.
DEVICES: dict[str, dict[str, Any]] = {
    "paper": {},
    "InAs-Al": {"mass": 0.023, "alpha": 0.14, "parent_gap": 0.3, "delta": 0.2},
    "InAs-Pb": {"mass": 0.023, "alpha": 0.14, "parent_gap": 1.3, "delta": 0.8},
}


@dataclass(frozen=True)
class Nanowire:
    """A single-band Rashba wire with induced pairing, on a lattice, with open ends.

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
        Rashba coupling in eV·Å.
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
    """

    length: float = parameter("wire length", "µm", positive=True, high=1e12)
    mu: float = parameter("chemical potential", "meV", default=1.0)
    delta: float | Sequence[float] | Floats = parameter(
        "pairing at zero field", "meV", default=0.2, per="site"
    )
    alpha: float = parameter("spin-orbit strength", "eV Å", default=0.5, low=-1e3, high=1e3)
    mass: float = parameter("effective mass", "m_e", default=0.01519, positive=True, low=1e-6)
    spacing: float = parameter("lattice spacing", "nm", default=10.0, positive=True, low=1e-3)
    closing_field: float | None = parameter(
        "Zeeman energy at which the pairing closes", "meV", default=None, positive=True
    )
    parent_gap: float | None = parameter(
        "gap of the parent superconductor", "meV", default=None, positive=True, low=1e-6, high=1e12
    )

    def __post_init__(self) -> None:
        check_parameters(self)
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
        if isinstance(self.delta, tuple) and len(self.delta) != self.sites:
            raise InputError(
                f"delta has shape ({len(self.delta)},), but must be a number or one value for "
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

    @property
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

    @property
    def spin_orbit(self) -> float:
        """The spin-flip hopping s in meV."""
        return 100 * self.alpha / (2 * self.spacing)

    @cached_property
    def pairing(self) -> Floats:
        """The pairing on each site at zero field, in meV."""
        pairing = np.full(self.sites, self.delta, dtype=np.float64)
        pairing.flags.writeable = False
        return pairing

    def pairing_scale(self, zeeman: Floats) -> Floats:
        """The factor by which each field weakens the pairing at zero energy."""
        closing = self._closing(zeeman)
        return closing if self.parent_gap is None else np.sign(closing)

    def parent_gaps(self, zeeman: Floats) -> Floats:
        """The parent's gap in meV at each field. It is infinite if the pairing is fixed."""
        if self.parent_gap is None:
            return np.full_like(zeeman, np.inf)
        return self.parent_gap * self._closing(zeeman)

    def self_energy(self, zeeman: float, energy: complex) -> tuple[complex, complex]:
        """The factors (a, b) of a site's superconducting term, δ a τx - |δ| b."""
        field = np.array(zeeman, dtype=np.float64)
        if self.parent_gap is None:
            return float(self.pairing_scale(field)), 0.0
        gap = float(self.parent_gaps(field))
        if gap == 0:
            return 0.0, 1j
        if energy in (gap, -gap):
            raise InputError(
                f"at energy={energy.real:g} meV, the parent's gap, its self-energy is infinite; "
                "move the energy a little, or add dissipation"
            )
        # Two roots pick the side of the cut that lies just above the real axis.
        root = cmath.sqrt(complex(gap - energy.real, -energy.imag)) * cmath.sqrt(gap + energy)
        return gap / root, energy / root

    def _closing(self, zeeman: Floats) -> Floats:
        if self.closing_field is None:
            return np.ones_like(zeeman)
        ratio = np.minimum(np.abs(zeeman), self.closing_field) / self.closing_field
        return np.sqrt((1 - ratio) * (1 + ratio))

    @property
    def gap(self) -> float:
        """The largest `delta` along the wire in meV. With a parent, `bulk_gap` is smaller."""
        return float(np.abs(self.pairing).max())

    @property
    def critical_field(self) -> float:
        """Where the clean, infinite wire turns topological, Vz² = Δ² + μ², in meV.

        It is infinite if the pairing closes first.
        """
        closing = self.closing_field or math.inf
        weakening = 0 if self.parent_gap else self.gap / closing
        field = math.hypot(self.mu, self.gap) / math.hypot(1, weakening)
        return field if field < closing else math.inf

    def fermi_velocity(self, zeeman: float = 0.0) -> float:
        """ħv_F in meV·µm, at the outer Fermi point of the unpaired wire in the continuum."""
        zeeman = number("zeeman", zeeman, unit="meV")
        kinetic, rashba = KINETIC_CONSTANT / self.mass, 100 * self.alpha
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
        gap = self.gap * float(self.pairing_scale(np.array([zeeman], dtype=np.float64))[0])
        return velocity / gap if gap else math.inf

    def localization_length(self, sigma: float, zeeman: float = 0.0) -> float:
        """ℓ_loc = (ħv_F)² / (σ² a) in µm, for site disorder of strength `sigma` in meV."""
        strength = number("sigma", sigma, 0, unit="meV") ** 2 * self.spacing / 1000
        return self.fermi_velocity(zeeman) ** 2 / strength if strength else math.inf
