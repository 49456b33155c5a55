"""The settings of the pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from majofast.learn.torch_state import check_seed
from majofast.support.checks import one_of, positive, whole_number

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
        checked: dict[str, Any] = {
            "encoder": one_of("encoder", self.encoder, ENCODERS),
            "repeats": whole_number("repeats", self.repeats, 1, 1000),
            "seed": check_seed(self.seed),
            "max_phases": whole_number("max_phases", self.max_phases, 2, 50),
            "steps": whole_number("steps", self.steps, 3, 10**6),
            "bottlenecks": tuple(whole_number("a bottleneck", n, 1, 64) for n in self.bottlenecks),
            "kl_weight": positive("kl_weight", self.kl_weight),
        }
        whole_number("the number of bottlenecks", len(self.bottlenecks), 1, 1000)
        for name, most in {"latent_size": 64, "phases": 50}.items():
            if getattr(self, name) is not None:
                checked[name] = whole_number(name, getattr(self, name), 1, most)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
