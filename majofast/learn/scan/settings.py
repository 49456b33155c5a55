"""The settings of the pipeline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from majofast.errors import InputError

ENCODERS = ("ae", "vae")


@dataclass(frozen=True)
class ScanSettings:
    """How a scan is analysed.

    Parameters
    ----------
    encoder : {"ae", "vae"}
        An autoencoder (convolutional for matrices, dense for vectors) or a dense VAE.
    repeats : int
        Encoders and classifiers trained from different random weights.
    seed : int
        Seed of all random choices.
    latent_size : int, optional
        By default, chosen by the 99% rule from one network for each of `bottlenecks`.
    bottlenecks : sequence of int
        The sizes tried. List a size several times to train it several times.
    phases : int, optional
        By default, the number of clusters with the best silhouette, up to `max_phases` and to
        one more than the number of speed peaks.
    kl_weight : float
        The VAE's loss is the unexplained share of variance plus this times the KL divergence.
    steps : int
        Training steps of each autoencoder. A classifier takes a third as many.
    prominence, smoothing
        As for `speed_peaks`.
    """

    encoder: str = "ae"
    repeats: int = 3
    seed: int = 0
    latent_size: int | None = None
    bottlenecks: Sequence[int] = (2, 4, 6, 8, 10)
    phases: int | None = None
    max_phases: int = 6
    kl_weight: float = 0.1
    steps: int = 500
    prominence: float = 0.2
    smoothing: float | None = None

    def __post_init__(self) -> None:
        if self.encoder not in ENCODERS:
            raise InputError(f"encoder is {self.encoder!r}; choose {' or '.join(ENCODERS)}.")
        _require_count("repeats", self.repeats, 1, 1000)
        _require_count("seed", self.seed, 0, 2**63 - 1)
        _require_count("max_phases", self.max_phases, 2, 50)
        _require_count("steps", self.steps, 3, 10**6)
        _require_count("the number of bottlenecks", len(self.bottlenecks), 1, 1000)
        for size in self.bottlenecks:
            _require_count("a bottleneck", size, 1, 64)
        if self.latent_size is not None:
            _require_count("latent_size", self.latent_size, 1, 64)
        if self.phases is not None:
            _require_count("phases", self.phases, 1, 50)
        if not isinstance(self.kl_weight, Real) or not 0 < self.kl_weight < math.inf:
            raise InputError(f"kl_weight is {self.kl_weight!r}; give a positive number, as 0.1.")


def _require_count(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= value <= most:
        raise InputError(f"{name} is {value!r}; give a whole number from {least} to {most}.")
