"""Settings drawn per wire, as pure functions of the seed and the wire's coordinates.

Growing a sweep relies on these streams, so they are part of the file format.

A stream's state starts as the first 8 bytes, little-endian, of the SHA-256 of "SEED NAME". For each
of sigma, length and realization that is a dimension, the state becomes mix((state xor the
coordinate's float64 bits) + γ), with SplitMix64's mix and γ. The top 53 bits of mix(state + γ) are
the uniform number. Drawn values are rounded to 12 digits.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from majofast.recipes.interface import Draw
from majofast.support.parameters import Quantity
from majofast.support.ranges import round_digits
from majofast.sweep.settings import encode

_STEP = np.uint64(0x9E3779B97F4A7C15)


def draw(
    name: str, quantity: Quantity, setting: Draw, seed: int, keys: Iterable[np.ndarray]
) -> np.ndarray:
    """Return one value per wire, given the arrays of numbers that tell the wires apart.

    A setting with names gives their positions in `Quantity.names`.
    """
    uniform = _uniform(f"{seed} {name}", keys)
    if setting.law == "choice":
        limits = np.cumsum(setting.weights or np.ones(len(setting.values)))
        chosen = np.searchsorted(limits[:-1], uniform * limits[-1], side="right")
        return encode(quantity, setting.values)[chosen]
    low, high = setting.values
    # The highest whole number gets the whole interval above it.
    end = high + 1 if quantity.whole else high
    if setting.law == "uniform":
        values = low + uniform * (end - low)
    else:
        values = low * (end / low) ** uniform
    if quantity.whole:
        return np.clip(np.floor(values), low, high).astype(np.int64)
    if max(abs(low), abs(high)) < 1e-11:  # such as joules, which lie below the last digit kept
        return values
    return np.clip(round_digits(values), low, high)


def _uniform(stream: str, keys: Iterable[np.ndarray]) -> np.ndarray:
    state = np.frombuffer(hashlib.sha256(stream.encode()).digest()[:8], dtype="<u8")
    for key in keys:
        state = _mix((state ^ key.astype(np.float64).view(np.uint64)) + _STEP)
    return (_mix(state + _STEP) >> np.uint64(11)) * 2.0**-53


def _mix(state: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
