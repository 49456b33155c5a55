"""The normal leads at the two ends, and their self-energies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.errors import InputError
from majofast.support.checks import MAX_POTENTIAL, Floats, axis, instance, number
from majofast.support.parameters import check_parameters, parameter
from majofast.wire.model import Nanowire

MAX_BARRIER_SITES = 100_000
METALLIC_MU = 25.0  # meV
MATCHING_MARGIN = 0.5  # meV
MIRROR = [4, 5, 2, 3, 0, 1]  # the rows of `for_core` that turn a right lead into a left one


class Contact(NamedTuple):
    """One end's lead and barrier."""

    mu: float | None
    barrier_sites: int
    barrier_height: float

    def metallic_mu(self, wire: Nanowire) -> float:
        """The stated μ, or a metal's, but no higher than the middle of the lattice's band."""
        return min(METALLIC_MU, 2 * wire.hopping) if self.mu is None else self.mu

    def matched_mu(self, wire: Nanowire, zeeman: Floats) -> Floats:
        """The stated μ, or one just high enough that the lead carries all of the wire's bands."""
        if self.mu is not None:
            return np.full_like(zeeman, self.mu)
        t, field = wire.hopping, np.abs(zeeman)
        from_edge = min(wire.mu, 4 * t - wire.mu)
        matched = np.maximum(from_edge + field, 0) + min(MATCHING_MARGIN, t)
        # On a coarse lattice that would fill the lower spin band, and so close it.
        matched = np.minimum(matched, 3 * t - field)
        return matched if wire.mu <= 2 * t else 4 * t - matched


@dataclass(frozen=True, eq=False)
class Leads:
    """Two semi-infinite leads: the wire's chain, with its field but without pairing or disorder.

    Each setting is one value for both ends, or a ``(left, right)`` pair.

    Parameters
    ----------
    mu
        Chemical potential of the lead in meV. Left unset, the visibility takes a lead that is
        `matched` to the wire, and the conductance a `metallic` one.
    barrier_sites
        Extra unpaired sites, at the wire's chemical potential, between the lead and the wire.
    barrier_height
        Potential on those sites in meV.
    """

    mu: float | Sequence[float | None] | None = parameter(
        "chemical potential of the lead", "meV", default=None, per="end"
    )
    barrier_sites: int | Sequence[int] | None = parameter(
        "sites in the barrier", default=None, low=0, high=MAX_BARRIER_SITES, whole=True, per="end"
    )
    barrier_height: float | Sequence[float] = parameter(
        "height of the barrier",
        "meV",
        default=0.0,
        low=-MAX_POTENTIAL,
        high=MAX_POTENTIAL,
        per="end",
    )

    def __post_init__(self) -> None:
        check_parameters(self, "the leads' {}")
        for sites, height in zip(
            *map(_pair, (self.barrier_sites, self.barrier_height)), strict=True
        ):
            if height and sites is None:
                raise InputError(
                    f"the leads' barrier_height is {height:g} meV, but no site has it; give "
                    "barrier_sites too, such as barrier_sites=2"
                )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Leads) and (self.left, self.right) == (other.left, other.right)

    def __hash__(self) -> int:
        return hash((self.left, self.right))

    @property
    def left(self) -> Contact:
        return self._contact(0)

    @property
    def right(self) -> Contact:
        return self._contact(1)

    def matched(self, wire: Nanowire, zeeman: float) -> "Leads":
        """These leads with the `mu` that `visibility` uses: as a rule μ + |Vz| + 0.5 meV."""
        wire, field = instance("wire", wire, Nanowire), np.array(number("zeeman", zeeman))
        return replace(self, mu=[float(c.matched_mu(wire, field)) for c in (self.left, self.right)])

    def metallic(self, wire: Nanowire) -> "Leads":
        """These leads with the `mu` that `conductance` uses: 25 meV, or 2t if that is less."""
        instance("wire", wire, Nanowire)
        return replace(self, mu=[contact.metallic_mu(wire) for contact in (self.left, self.right)])

    def _contact(self, end: int) -> Contact:
        mu, sites, height = (
            _pair(v)[end] for v in (self.mu, self.barrier_sites, self.barrier_height)
        )
        return Contact(mu, sites or 0, height)


def _pair(setting: Any) -> tuple[Any, Any]:
    return setting if isinstance(setting, tuple) else (setting, setting)


DEFAULT_LEADS = Leads()


def check_leads(wire: Nanowire, zeeman: ArrayLike, leads: Leads) -> None:
    """Raise `InputError` unless both leads conduct at zero energy at every field."""
    instance("leads", leads, Leads)
    fields = axis("zeeman", zeeman)
    for mu in {leads.left.mu, leads.right.mu} - {None}:
        require_open_channel(wire.hopping, wire.spin_orbit, np.full_like(fields, mu), fields)


def require_open_channel(hopping: float, spin_orbit: float, mu: Floats, zeeman: Floats) -> None:
    roots, spread = _mode_roots(hopping, spin_orbit, mu, zeeman)
    is_open = ((spread.imag == 0) & (roots.real > 0) & (roots.real < 2)).any(axis=0)
    is_open &= (spread != 0) | (abs(spin_orbit) < 1e-99)  # a Rashba band's bottom carries nothing
    if not is_open.all():
        raise InputError(
            f"a lead with mu={mu[~is_open][0]:g} meV has no open channel at "
            f"zeeman={zeeman[~is_open][0]:g} meV; give the leads a mu inside their band, about 0 "
            f"to {4 * hopping:.4g} meV"
        )


def _mode_roots(
    t: float, s: float, filling: Floats, zeeman: Floats
) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """The upper and lower root y = 1 - cos k of (2ty - filling)² = Vz² + 4s² y (2 - y).

    Also returns the square root in their formula.
    """
    norm = t * t + s * s
    middle = t * filling + 2 * s * s
    spread = np.sqrt(s * s * (filling * (4 * t - filling) + 4 * s * s) + norm * zeeman**2 + 0j)
    # The root nearer to zero comes from the product of the two, which avoids cancellation.
    outer = middle + np.where(middle < 0, -spread, spread)
    inner = (filling - zeeman) * (filling + zeeman) / np.where(outer == 0, 1, 2 * outer)
    outer = outer / (2 * norm)
    return np.where(middle < 0, [inner, outer], [outer, inner]), spread


def self_energy(t: float, s: float, filling: Floats, zeeman: Floats) -> NDArray[np.complex128]:
    """Entries 00, 01 and 11 of the right lead's retarded electron self-energy, in meV.

    `filling` is the lead's μ plus the energy. The left lead's has 00 and 11 swapped.

    The step F of the outgoing waves, ψ[j+1] = F ψ[j], has the two mode factors as eigenvalues. With
    p their sum and q their product, F² = pF - q turns the lead's equation into a linear one for F.
    That needs no eigenvectors, so degenerate modes are no special case.
    """
    roots, spread = _mode_roots(t, s, filling, zeeman)
    cos, sin = 1 - roots, np.sqrt(roots * (2 - roots))
    propagates = sin.imag == 0
    moves_left = t * spread.real + np.array([[1], [-1]]) * s * s * (2 * t - filling) < 0
    forward, backward = cos + 1j * sin, cos - 1j * sin
    larger = np.where(np.abs(forward) > np.abs(backward), forward, backward)
    factors = np.where(propagates, np.where(moves_left, backward, forward), 1 / larger)
    p, q = factors.sum(axis=0), factors.prod(axis=0)

    # Σ = hop F, where (onsite + p hop) F = q hop - hopᵀ and hop = -t - s iσy.
    diagonal = 2 * t - filling - p * t
    upper, lower = zeeman - p * s, zeeman + p * s
    det = diagonal**2 - upper * lower
    at_band_edge = (det == 0) | (q == 1)
    if at_band_edge.any():  # 0/0, but Σ is continuous there
        return self_energy(t, s, filling - at_band_edge * 1e-15 * (t + np.abs(filling)), zeeman)
    even, odd = t * (1 - q) / det, s * (1 + q) / det
    f00, f01 = diagonal * even - upper * odd, -diagonal * odd - upper * even
    f10, f11 = diagonal * odd - lower * even, diagonal * even + lower * odd
    return np.array([-t * f00 - s * f10, -t * f01 - s * f11, s * f01 - t * f11])


def for_core(sigma: NDArray[np.complex128], t: float, s: float) -> Floats:
    """A self-energy as six rows of real and imaginary parts, in the core's unit of energy."""
    return np.stack([sigma.real, sigma.imag], axis=1).reshape(6, -1) / np.hypot(t, s)
