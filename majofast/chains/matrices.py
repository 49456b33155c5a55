"""What follows from K[j, l] = ⟨i a_j b_l⟩, for a stack of blocks of shape (n, L, L)."""

import numpy as np
from scipy.special import entr

from majofast.chains.fourier import Array


def majorana_matrix(k: Array) -> Array:
    """M[p, q] = (i/2) ⟨[d_p, d_q]⟩ with d = (a_0, b_0, a_1, …)."""
    count, sites, _ = k.shape
    matrix = np.zeros((count, 2 * sites, 2 * sites))
    matrix[:, 0::2, 1::2] = k
    matrix[:, 1::2, 0::2] = -k.mT
    return matrix


def block_matrix(k: Array) -> Array:
    """B = ⟨ΨΨ†⟩ with Ψ = (c_0, c†_0, c_1, …)."""
    count, sites, _ = k.shape
    symmetric, antisymmetric = (k + k.mT) / 4, (k - k.mT) / 4
    matrix = np.empty((count, 2 * sites, 2 * sites))
    matrix[:, 0::2, 0::2] = np.eye(sites) / 2 - symmetric
    matrix[:, 1::2, 1::2] = np.eye(sites) / 2 + symmetric
    matrix[:, 0::2, 1::2] = antisymmetric
    matrix[:, 1::2, 0::2] = -antisymmetric
    return matrix


def spectrum(k: Array) -> Array:
    """The eigenvalues of B, ascending: (1 ± singular values of K)/2."""
    # Both chains are mirror symmetric, so K with its columns reversed is symmetric, and an
    # L × L eigenproblem does the work of the 2L × 2L one.
    signed = np.linalg.eigvalsh(k[:, :, ::-1]).clip(-1, 1)
    return np.sort(np.hstack([1 - signed, 1 + signed]) / 2)


def entropy(k: Array) -> Array:
    """Von Neumann entropy in nats. The spectrum lists each mode as λ and as 1 − λ."""
    return entr(spectrum(k)).sum(axis=1)


def squared_eigenvectors(k: Array, tau: float) -> Array:
    """B's eigenvectors as columns, squared, and averaged over eigenvalues within `tau`."""
    count, sites, _ = k.shape
    signed, vectors = np.linalg.eigh(k[:, :, ::-1])
    even, odd = (vectors + vectors[:, ::-1]) ** 2 / 4, (vectors - vectors[:, ::-1]) ** 2 / 4
    # The mode at (1 − s)/2 has its mirror-even part on c and its odd part on c†. Its partner at
    # (1 + s)/2 has them swapped.
    squares = np.empty((count, 2 * sites, 2 * sites))
    squares[:, 0::2, :sites] = squares[:, 1::2, sites:] = even
    squares[:, 1::2, :sites] = squares[:, 0::2, sites:] = odd
    values = np.hstack([1 - signed, 1 + signed]) / 2
    order = np.argsort(values)[:, None, :]
    if tau == 0:
        return np.take_along_axis(squares, order, axis=2)
    distance = (values[:, :, None] - np.sort(values)[:, None, :]) / tau
    # The cap keeps clear of subnormal numbers, which are slow.
    weights = np.exp(-np.minimum(distance**2 / 2, 100))
    return squares @ (weights / weights.sum(axis=1, keepdims=True))
