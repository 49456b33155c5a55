"""The topological visibility: the determinant of the reflection matrix at zero energy."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from majofast.wire.arguments import Floats, instance, one_of
from majofast.wire.compiled import core, execution
from majofast.wire.leads import (
    DEFAULT_LEADS,
    Leads,
    check_leads,
    for_core,
    require_open_channel,
    self_energy,
)
from majofast.wire.matrix import general_band, upper_band
from majofast.wire.model import Nanowire
from majofast.wire.problem import Chain, Problem, padded

_POINTS_PER_CALL = 8192  # bounds the recursion's output, which is 32 numbers a point
# Column pairs for Laplace's expansion of a 4 × 4 determinant, ordered so that all signs are plus.
_FIRST, _SECOND = np.array([[0, 2, 0, 1, 1, 2], [1, 0, 3, 2, 3, 3]])


def visibility(
    wire: Nanowire,
    zeeman: ArrayLike,
    potential: ArrayLike | None = None,
    *,
    leads: Leads = DEFAULT_LEADS,
    threads: int | None = None,
    backend: str = "core",
) -> Floats:
    """The topological visibility TV = det r at zero energy: +1 trivial, -1 topological.

    Accurate to 1e-7. In short wires it depends on the leads, and a smooth potential at an end can
    make it negative while the bulk is trivial.

    Parameters
    ----------
    wire, zeeman, potential, threads
        As for `splitting`.
    leads
        The leads at the two ends. Each needs an open channel at every field.
    backend
        ``"core"`` is the compiled recursion. ``"scipy"`` (a pivoted banded solve) and ``"kwant"``
        (its scattering matrix) are slow references.

    Returns
    -------
    ndarray
        Shape (fields,), or (n, fields).
    """
    problem = Problem(wire, zeeman, potential)
    instance("leads", leads, Leads)
    settings = execution(threads)
    if one_of("backend", backend, ("core", "scipy", "kwant")) == "core":
        return problem.as_asked(_by_recursion(problem, leads, settings))

    check_leads(wire, problem.fields, leads)
    if backend == "kwant":
        from majofast.wire.kwant_export import reflection_determinant as at_point
    else:
        at_point = _by_banded_solve
    chain = problem.chain.with_barriers(leads)
    result = np.empty((len(chain.onsite), len(problem.fields)))
    for index, field in np.ndindex(result.shape):
        result[index, field] = at_point(
            chain, index, leads, problem.fields[field], problem.pairing_scale[field]
        )
    return problem.as_asked(result)


@lru_cache(maxsize=8)
def _lead_at_zero_energy(t: float, s: float, mu: float, fields: bytes) -> Floats:
    """Cached, since the wires of a sweep share their leads."""
    zeeman = np.frombuffer(fields)
    require_open_channel(t, s, mu, zeeman)
    return for_core(self_energy(t, s, np.full_like(zeeman, mu), zeeman), t, s)


def _by_recursion(problem: Problem, leads: Leads, settings: tuple[str, int]) -> Floats:
    """TV = det(H + Σ_L† + Σ_R) / det(H + Σ_L + Σ_R); all but the last factors cancel."""
    wire, chain = problem.wire, problem.chain.with_barriers(leads)
    result = np.empty((len(chain.onsite), len(problem.fields)))
    for start in range(0, len(problem.fields), _POINTS_PER_CALL):
        columns = slice(start, start + _POINTS_PER_CALL)
        count = len(problem.fields[columns])
        fields, scale = padded(problem.fields[columns]), padded(problem.pairing_scale[columns])
        left, right = (
            _lead_at_zero_energy(wire.hopping, wire.spin_orbit, contact.mu, fields.tobytes())
            for contact in (leads.left, leads.right)
        )
        step = max(1, _POINTS_PER_CALL // len(fields))
        for first in range(0, len(result), step):
            wires = Chain(wire, chain.onsite[first : first + step], chain.pairing).compiled()
            pairs = core.zero_modes(wires, fields, scale, right, *settings)
            result[first : first + step, columns] = _close_left_end(pairs, left)[:, :count]
    return np.clip(result, -1, 1)


def _close_left_end(pairs: Floats, lead: Floats) -> Floats:
    """The ratio of the last two determinants, from solutions over (wires, 8, 4, fields).

    With Σ = Λ - iΓ the left end's equations are [[Λ, ±Γ], [∓Γ, Λ]] ψ[0] + ψ[-1] on (v, u).
    """
    wires, fields = len(pairs), pairs.shape[-1]
    beyond, first = pairs.reshape(wires, 2, 2, 2, 4, fields).swapaxes(0, 1)
    # The mirror image of the right lead, as (real or imaginary part, row, column, 1, field).
    sigma = lead[[[[4, 2], [2, 0]], [[5, 3], [3, 1]]], None]
    shifted, coupled = (
        part[:, 0] * first[:, :, :1] + part[:, 1] * first[:, :, 1:] for part in sigma
    )
    shifted += beyond
    coupled = coupled[:, ::-1]
    coupled[:, 0] *= -1
    return _determinant(shifted - coupled) / _determinant(shifted + coupled)


def _determinant(rows: Floats) -> Floats:
    """Of 4 × 4 matrices stored as (wires, 2, 2, columns, fields)."""
    top, bottom = rows[:, :, 0], rows[:, :, 1]
    minors = top[:, :, _FIRST] * bottom[:, :, _SECOND] - top[:, :, _SECOND] * bottom[:, :, _FIRST]
    return (minors[:, 0] * minors[:, 1, ::-1]).sum(axis=1)


def _by_banded_solve(
    chain: Chain, index: int, leads: Leads, zeeman: float, pairing_scale: float
) -> float:
    """TV = det(1 + (Σ_L† - Σ_L) G) with G = (H + Σ_L + Σ_R)⁻¹ on the first site."""
    from scipy.linalg import solve_banded

    band = general_band(upper_band(chain, index, zeeman, pairing_scale)).astype(np.complex128)
    width, order = len(band) // 2, band.shape[1]
    left = _nambu_self_energy(chain.wire, leads.left.mu, zeeman)[[1, 0, 3, 2]][:, [1, 0, 3, 2]]
    right = _nambu_self_energy(chain.wire, leads.right.mu, zeeman)
    rows, columns = np.indices((4, 4))
    band[width + rows - columns, columns] += left
    band[width + rows - columns, order - 4 + columns] += right
    green = solve_banded((width, width), band, np.eye(order, 4))[:4]
    return np.linalg.det(np.eye(4) + (left.conj().T - left) @ green).real


def _nambu_self_energy(wire: Nanowire, mu: float, zeeman: float) -> NDArray[np.complex128]:
    """The right lead at zero energy. The hole block is -σy Σ* σy."""
    a, b, d = self_energy(wire.hopping, wire.spin_orbit, np.array([mu]), np.array([zeeman]))[:, 0]
    sigma = np.zeros((4, 4), np.complex128)
    sigma[:2, :2] = [[a, b], [b, d]]
    sigma[2:, 2:] = -np.conj([[d, -b], [-b, a]])
    return sigma
