"""Fourier coefficients of the phase of f(k) = a + b cos k + i c sin k.

The phase jumps where the gap closes, so a uniform k grid converges slowly near a transition.
Gauss–Legendre panels that shrink towards every possible zero of f stay at rounding error.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Twelve nodes reach 1e-15 on a panel no wider than its distance from a complex zero of f.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
# The innermost panel is too narrow to matter, whatever the integrand does there.
_HALVINGS = 0.5 ** np.arange(50)
# Below this |c/b|, a grid graded towards each Fermi point is cheaper than one shared fine grid.
_WEAK_PAIRING = 2e-3
# Integrand values held at once: few enough to stay in cache.
_TILE = 2**16


def phase_coefficients(a: Array, b: float, c: float, reach: int) -> Array:
    """Return g_r = (1/2π) ∫ exp(−ikr) f/|f| dk for r = −reach … reach, one row per `a`."""
    # k → π − k maps the outer half of the zone onto the inner one, with b → −b and r → −r.
    # Folding keeps full precision near π.
    signs = (-1.0) ** np.arange(-reach, reach + 1)
    return _inner_half(a, b, c, reach) + signs * _inner_half(a, -b, c, reach)[:, ::-1]


def _inner_half(a: Array, b: float, c: float, reach: int) -> Array:
    """The part of g_r from |k| < π/2."""
    width = min(0.25, 6 / max(reach, 1))
    if abs(c) >= _WEAK_PAIRING * abs(b):
        # Zeros near the Fermi points lie at least |c/b| off the real axis.
        width = min(width, abs(c / b)) if b else width
        return _integrate(a, b, c, reach, _panel_edges(width))

    edges = _panel_edges(width)
    result = np.empty((len(a), 2 * reach + 1))
    # sin²(k_F/2); beyond 0.7 the Fermi point is more than a panel away from this half.
    filling = (a + b) / (2 * b)
    nearby = (filling > 0) & (filling < 0.7)
    result[~nearby] = _integrate(a[~nearby], b, c, reach, edges)
    steps = width * _HALVINGS[abs(c / b) / 4 <= width * _HALVINGS]
    for row in np.flatnonzero(nearby):
        fermi = 2 * np.arcsin(np.sqrt(filling[row])) + np.concatenate([-steps, [0], steps])
        graded = np.union1d(edges, fermi.clip(0, np.pi / 2))
        result[row] = _integrate(a[row : row + 1], b, c, reach, graded)[0]
    return result


def _panel_edges(width: float) -> Array:
    uniform = np.linspace(0, np.pi / 2, int(np.ceil(np.pi / 2 / width)) + 1)
    return np.union1d(uniform, uniform[1] * _HALVINGS)


def _integrate(a: Array, b: float, c: float, reach: int, edges: Array) -> Array:
    half_widths = np.diff(edges)[:, None] / 2
    k = (edges[:-1, None] + half_widths * (1 + _NODES)).ravel()
    weights = (half_widths * _WEIGHTS).ravel() / np.pi
    angles = np.outer(k, np.arange(reach + 1))
    # Re f = (a + b) − dip does not cancel at the gap closing, as a + b cos k would.
    dip = 2 * b * np.sin(k / 2) ** 2
    imaginary = c * np.sin(k)
    cosines = weights[:, None] * np.cos(angles)
    sines = (weights * imaginary)[:, None] * np.sin(angles)
    # The floor turns 0/0 on a node into 0.
    imaginary_squared = np.maximum(imaginary**2, np.finfo(float).tiny)

    result = np.empty((len(a), 2 * reach + 1))
    rows = max(1, _TILE // len(k))
    for start in range(0, len(a), rows):
        real = (a[start : start + rows, None] + b) - dip
        inverse_modulus = 1 / np.sqrt(real * real + imaginary_squared)
        even, odd = (real * inverse_modulus) @ cosines, inverse_modulus @ sines
        result[start : start + rows] = np.hstack([(even - odd)[:, :0:-1], even + odd])
    return result
