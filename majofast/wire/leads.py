"""The normal leads at the two ends, and their self-energies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.errors import InputError
from majofast.support.checks import MAX_POTENTIAL, Floats, axis, instance, number, whole_number
from majofast.wire.model import Nanowire

MAX_BARRIER_SITES = 100_000
MIRROR = [4, 5, 2, 3, 0, 1]  # the rows of `for_core` that turn a right lead into a left one


class Contact(NamedTuple):
    """One end's lead and barrier."""

    mu: float
    barrier_sites: int
    barrier_height: float


@dataclass(frozen=True)
class Leads:
    """Two semi-infinite leads: the wire's chain, with its field but without pairing or disorder.

    Each setting is one value for both ends, or a ``(left, right)`` pair.

    Parameters
    ----------
    mu
        Chemical potential of the lead in meV.
    barrier_sites
        Extra unpaired sites, at the wire's chemical potential, between the lead and the wire.
    barrier_height
        Potential on those sites in meV.
    """

    mu: float | Sequence[float] = 25.0
    barrier_sites: int | Sequence[int] = 0
    barrier_height: float | Sequence[float] = 0.0

    def __post_init__(self) -> None:
        checks: dict[str, Callable[[str, object], float]] = {
            "mu": lambda name, value: number(name, value, unit="meV"),
            "barrier_sites": lambda name, value: whole_number(name, value, 0, MAX_BARRIER_SITES),
            "barrier_height": lambda name, value: number(
                name, value, -MAX_POTENTIAL, MAX_POTENTIAL, "meV"
            ),
        }
        for name, check in checks.items():
            given, label = getattr(self, name), f"the leads' {name}"
            is_pair = isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0
            if is_pair and len(given) != 2:
                raise InputError(f"{label} must be one value or a (left, right) pair, not {given}")
            left, right = (check(label, value) for value in (given if is_pair else (given, given)))
            object.__setattr__(self, name, left if left == right else (left, right))

    @property
    def left(self) -> Contact:
        return self._contact(0)

    @property
    def right(self) -> Contact:
        return self._contact(1)

    def _contact(self, end: int) -> Contact:
        settings = (self.mu, self.barrier_sites, self.barrier_height)
        return Contact._make(v[end] if isinstance(v, tuple) else v for v in settings)


DEFAULT_LEADS = Leads()


def check_leads(wire: Nanowire, zeeman: ArrayLike, leads: Leads) -> None:
    """Raise `InputError` unless both leads conduct at zero energy at every field."""
    instance("leads", leads, Leads)
    fields = axis("zeeman", zeeman)
    for mu in {leads.left.mu, leads.right.mu}:
        require_open_channel(wire.hopping, wire.spin_orbit, mu, fields)


def require_open_channel(hopping: float, spin_orbit: float, mu: float, zeeman: Floats) -> None:
    roots, spread = _mode_roots(hopping, spin_orbit, np.full_like(zeeman, mu), zeeman)
    is_open = ((spread.imag == 0) & (roots.real > 0) & (roots.real < 2)).any(axis=0)
    is_open &= (spread != 0) | (abs(spin_orbit) < 1e-99)  # a Rashba band's bottom carries nothing
    if not is_open.all():
        raise InputError(
            f"a lead with mu={mu:g} meV has no open channel at zeeman={zeeman[~is_open][0]:g} meV; "
            f"give the leads a mu inside their band, about 0 to {4 * hopping:.4g} meV"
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
