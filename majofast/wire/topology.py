"""The topological visibility: the determinant of the reflection matrix at zero energy."""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from majofast.support.checks import Floats, instance, one_of
from majofast.wire.compiled import core, execution
from majofast.wire.leads import (
    DEFAULT_LEADS,
    MIRROR,
    Leads,
    check_leads,
    for_core,
    require_open_channel,
    self_energy,
)
from majofast.wire.model import Nanowire
from majofast.wire.problem import Chain, Problem, padded

_POINTS_PER_CALL = 8192  # bounds the recursion's output, which is 32 numbers a point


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
        The leads at the two ends. Each needs an open channel at every field. By default they are
        matched to the wire, so that the Majoranas couple to them well.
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
    for index, field in product(range(len(result)), range(len(problem.fields))):
        at = problem.fields[field]
        result[index, field] = at_point(
            chain, index, leads.matched(wire, at), at, problem.pairing_scale[field]
        )
    return problem.as_asked(result)


@lru_cache(maxsize=8)
def _lead_at_zero_energy(t: float, s: float, mus: bytes, fields: bytes) -> Floats:
    """Cached, since the wires of a sweep share their leads."""
    mu, zeeman = np.frombuffer(mus), np.frombuffer(fields)
    require_open_channel(t, s, mu, zeeman)
    return for_core(self_energy(t, s, mu, zeeman), t, s)


def _by_recursion(problem: Problem, leads: Leads, settings: tuple[str, int]) -> Floats:
    """TV = det(H + Σ_L† + Σ_R) / det(H + Σ_L + Σ_R); all but the last factors cancel."""
    wire, chain = problem.wire, problem.chain.with_barriers(leads)
    result = np.empty((len(chain.onsite), len(problem.fields)))
    for start in range(0, len(problem.fields), _POINTS_PER_CALL):
        columns = slice(start, start + _POINTS_PER_CALL)
        count = len(problem.fields[columns])
        fields, scale = padded(problem.fields[columns]), padded(problem.pairing_scale[columns])
        left, right = (
            _lead_at_zero_energy(
                wire.hopping,
                wire.spin_orbit,
                contact.matched_mu(wire, fields).tobytes(),
                fields.tobytes(),
            )
            for contact in (leads.left, leads.right)
        )
        step = max(1, _POINTS_PER_CALL // len(fields))
        for first in range(0, len(result), step):
            wires = Chain(wire, chain.onsite[first : first + step], chain.pairing).compiled()
            factors = core.zero_modes(wires, fields, scale, left[MIRROR], right, *settings)
            advanced, retarded = _determinant(factors.transpose(2, 3, 1, 0, 4))
            result[first : first + step, columns] = (advanced / retarded)[:, :count]
    return np.clip(result, -1, 1)


def _determinant(matrix: Floats) -> Floats:
    """Laplace's expansion over the first two axes, which is far faster than LAPACK for 4 × 4."""

    def minor(row: int, left: int, right: int) -> Floats:
        return (
            matrix[row, left] * matrix[row + 1, right] - matrix[row, right] * matrix[row + 1, left]
        )

    total = np.zeros(matrix.shape[2:])
    for a, b, c, d in ((0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2)):  # even permutations
        total += minor(0, a, b) * minor(2, c, d) + minor(0, c, d) * minor(2, a, b)
    return total


def _by_banded_solve(
    chain: Chain, index: int, leads: Leads, zeeman: float, pairing_scale: float
) -> float:
    """TV = det(1 + (Σ_L† - Σ_L) G), with G = (H + Σ_L + Σ_R)⁻¹ on the first site.

    The matrix is real in the basis (v, u) of the two Majorana sectors.
    """
    from scipy.linalg import solve_banded

    t, s, one = chain.wire.hopping, chain.wire.spin_orbit, np.eye(2)
    flip = np.array([[0.0, 1], [-1, 0]])
    sigma = self_energy(t, s, np.array([leads.left.mu, leads.right.mu]), np.full(2, zeeman))
    left, right = sigma[[[2, 1], [1, 0]], 0], sigma[[[0, 1], [1, 2]], 1]

    blocks = np.multiply.outer(chain.onsite[index], np.eye(4)) + zeeman * np.kron(one, 1 - one)
    blocks += np.multiply.outer(chain.pairing * pairing_scale, np.kron(np.diag([1, -1]), flip))
    for site, lead in ((0, left), (-1, right)):
        blocks[site] += np.kron(one, lead.real) - np.kron(flip, lead.imag)
    hop = np.kron(one, -t * one - s * flip)

    band = np.zeros((15, len(blocks), 4))
    for row, column in np.ndindex(4, 4):
        band[7 + row - column, :, column] = blocks[:, row, column]
        band[3 + row - column, 1:, column] = hop[row, column]
        band[11 + row - column, :-1, column] = hop[column, row]
    green = solve_banded((5, 5), band.reshape(15, -1)[2:-2], np.eye(4 * len(blocks), 4))[:4]
    return np.linalg.det(np.eye(4) + 2 * np.kron(flip, left.imag) @ green)
