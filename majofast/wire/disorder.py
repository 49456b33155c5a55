"""Gaussian disorder as a pure function of its labels."""

import hashlib

import numpy as np

from majofast.support.checks import Floats, instance, number, whole_number
from majofast.wire.model import Nanowire

MAX_SEED = 2**128


def gaussian_disorder(
    wire: Nanowire,
    sigma: float,
    seed: int = 0,
    realization: int = 0,
    correlation_length: float = 0.0,
) -> Floats:
    """A random potential in meV, Gaussian on every site, neither clipped nor re-centred.

    The pattern depends on the seed, sigma (to 12 significant digits), the number of sites and the
    realization. Changing any of them gives an independent one.

    Parameters
    ----------
    wire
        The wire.
    sigma
        Standard deviation on each site in meV.
    seed, realization
        Non-negative integers.
    correlation_length
        ℓ in µm, for ⟨V(x) V(x')⟩ = σ² exp(-(x - x')² / 2ℓ²). With 0, sites are independent.

    Returns
    -------
    ndarray
        Shape (sites,).
    """
    from majofast.wire import noise  # importing Numba takes longer than most solves

    instance("wire", wire, Nanowire)
    rounded_sigma = f"{abs(number('sigma', sigma, 0, unit='meV')):.12g}"
    seed = whole_number("seed", seed, 0, MAX_SEED)
    realization = whole_number("realization", realization, 0, MAX_SEED)
    reach = number("correlation_length", correlation_length, 0, unit="µm") * 1000 / wire.spacing

    label = f"{seed} {rounded_sigma} {wire.sites} {realization}".encode()
    stream = np.frombuffer(hashlib.blake2b(label, digest_size=20).digest(), "<u4").astype(np.uint64)
    return float(rounded_sigma) * noise.unit_noise(stream, wire.sites, reach)
