"""Training an autoencoder on a scan, and choosing its latent size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor

from majofast.learn.scan.networks import ScanAutoencoder, Standardize, tiles, weight_penalty
from majofast.learn.scan.speed import step_lengths
from majofast.learn.torch_state import seeded
from majofast.learn.training import Batch, TrainingSchedule, fit

BOTTLENECKS = tuple(range(2, 11))
KEPT_VARIANCE = 0.99
BATCH_SIZE = 32
# Samples, evenly spread along the scan, on which a trained network is judged.
PROBES = 2000
SCHEDULE = TrainingSchedule(epochs=1, learning_rate=5e-3)
# Without a penalty, the shape of the latent curve is largely left to the initial weights.
PENALTY, VAE_PENALTY = 1e-4, 1e-3


@dataclass(frozen=True)
class RandomBatches:
    """A fixed number of random mini-batches, so that training costs the same for any scan."""

    arrays: tuple[np.ndarray, ...]
    steps: int
    chances: np.ndarray | None = None

    def __len__(self) -> int:
        return self.steps

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
        if len(self.arrays[0]) <= BATCH_SIZE // 2:
            yield from [self.arrays] * self.steps
            return
        for rows in random.choice(len(self.arrays[0]), (self.steps, BATCH_SIZE), p=self.chances):
            yield [array[rows] for array in self.arrays]


@dataclass(frozen=True, eq=False)
class Encoding:
    """A trained network, and how well it describes the scan.

    Attributes
    ----------
    explained
        The share of the scan's variance that the reconstruction explains.
    collapsed
        Whether that is under half of what one linear coordinate explains. A collapsed VAE's
        latent means still vary a little, and give plausible but meaningless boundaries.
    dimension
        The principal components that hold 99% of the latent variance.
    """

    network: ScanAutoencoder
    explained: float
    collapsed: bool
    dimension: int

    def latent(self, samples: np.ndarray) -> np.ndarray:
        """The latent vectors of `samples`; for a VAE, their means."""
        return _latent(self.network, samples)


class EncoderTrainer:
    """Trains autoencoders of any size on one scan."""

    def __init__(
        self, samples: np.ndarray, *, variational: bool, kl_weight: float, steps: int
    ) -> None:
        self.variational, self.kl_weight = variational, kl_weight
        self.standardize = Standardize(samples)
        self.batches = RandomBatches(
            (samples,), steps, _path_shares(samples) if variational else None
        )
        self.probes = samples[:: -(-len(samples) // PROBES)]
        pca = PCA(1, svd_solver="randomized", random_state=0)
        pca.fit(self.standardize(torch.tensor(self.probes)).flatten(1).numpy())
        self.linear_share = float(pca.explained_variance_ratio_[0])

    def train(self, size: int, seed: int) -> Encoding:
        """Train one network with `size` latent numbers."""
        with seeded(seed):
            network = ScanAutoencoder(self.standardize, size, self.variational)
        fit(network, self.batches, self._loss, SCHEDULE, seed=seed)
        unexplained = 0.0
        with torch.no_grad():
            for part in map(torch.tensor, tiles(self.probes)):
                error = network.unexplained(part, network(part)[:, :size]).item()
                unexplained += error * len(part) / len(self.probes)
        explained = 1 - unexplained
        dimension = needed_dimension(_latent(network, self.probes))
        return Encoding(network, explained, explained < self.linear_share / 2, dimension)

    def _loss(self, network: ScanAutoencoder, samples: Tensor) -> Tensor:
        if not self.variational:
            return network.unexplained(samples, network(samples)) + PENALTY * weight_penalty(
                network
            )
        mean, log_variance = network(samples).chunk(2, dim=1)
        noise = torch.randn(mean.shape, dtype=mean.dtype).to(mean.device)
        latent = mean + noise * (log_variance / 2).exp()
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=1).mean() / 2
        penalty = self.kl_weight * divergence + VAE_PENALTY * weight_penalty(network)
        return network.unexplained(samples, latent) + penalty


def needed_dimension(latent: np.ndarray) -> int:
    """How many principal components of `latent` hold 99% of its variance."""
    cumulative = np.cumsum(np.linalg.svdvals(latent - latent.mean(axis=0)) ** 2)
    return int(np.searchsorted(cumulative, KEPT_VARIANCE * cumulative[-1])) + 1


def dominant_dimension(dimensions: dict[int, list[int]]) -> int:
    """The commonest dimension in the wider half of the bottlenecks; on a tie, the larger."""
    wide = sorted(dimensions)[len(dimensions) // 2 :]
    counts = np.bincount([found for size in wide for found in dimensions[size]])
    return int(np.flatnonzero(counts == counts.max())[-1])


def _path_shares(samples: np.ndarray) -> np.ndarray:
    """Chances that follow the distance travelled along the scan, with a floor for plateaus.

    A VAE spreads its training samples over a Gaussian. Drawn evenly, a phase that fills most of
    the scan would fill most of the latent space, and k-means would cut it in two.
    """
    lengths = np.convolve(step_lengths(samples.reshape(len(samples), -1), np.ones(1)), [1, 1])
    lengths += lengths.mean() / 20
    return lengths / lengths.sum()


@torch.no_grad()
def _latent(network: ScanAutoencoder, samples: np.ndarray) -> np.ndarray:
    parts = [network(torch.tensor(part))[:, : network.size] for part in tiles(samples)]
    return torch.cat(parts).double().numpy()
