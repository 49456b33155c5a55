"""Compression of curves of shape (wires, channels, fields) to a few latent numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn
from torch.nn import functional

from majofast.learn.layers import FieldConvolution, FieldDoubling, pad_fields, round_up
from majofast.learn.torch_state import default_device, isolated, seeded
from majofast.learn.training import Batches, History, TrainingSchedule, fit
from majofast.support.checks import whole_number
from majofast.support.files import PathLike

MOST_LATENTS = 256


def check_latent_size(latent_size: int) -> int:
    """Refuse a size that is no compression."""
    return whole_number("latent_size", latent_size, 1, MOST_LATENTS)


class Encoder(nn.Module):
    """A map from curves to latent vectors."""

    def __init__(self, channels: int, fields: int, latent_size: int) -> None:
        super().__init__()
        self.shape = (channels, fields, latent_size)

    @isolated()
    def encode(self, curves: np.ndarray) -> np.ndarray:
        """The latent vectors of `curves`."""
        device = default_device()
        self.to(device)
        parts = torch.tensor(curves, dtype=torch.float32).split(max(1, 2**15 // self.shape[1]))
        latents = torch.cat([self(part.to(device)).cpu() for part in parts])
        self.cpu()
        return latents.numpy()


class Autoencoder(Encoder):
    """The convolutional autoencoder of arXiv:2512.13825, Appendix I.1.

    The paper gives no kernel size or activation. Ours are 3 and ReLU.
    """

    def __init__(self, channels: int, fields: int, latent_size: int = 15) -> None:
        super().__init__(channels, fields, latent_size)
        coarse = round_up(fields, 8) // 8
        self.encoder = nn.Sequential(
            FieldConvolution(channels, 32, stride=2),
            nn.ReLU(inplace=True),
            FieldConvolution(32, 64, stride=2),
            nn.ReLU(inplace=True),
            FieldConvolution(64, 128, stride=2),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(128 * coarse, latent_size),
        )
        self.decoder = nn.Sequential(
            nn.Linear(latent_size, 128 * coarse),
            nn.ReLU(inplace=True),
            nn.Unflatten(1, (coarse, 128)),
            FieldDoubling(128, 64),
            nn.ReLU(inplace=True),
            FieldDoubling(64, 32),
            nn.ReLU(inplace=True),
            FieldDoubling(32, channels),
        )

    def forward(self, curves: Tensor) -> Tensor:
        return self.encoder(pad_fields(curves.transpose(1, 2).contiguous(), 8))

    def decode(self, latents: Tensor) -> Tensor:
        """The curves that `latents` stand for."""
        return self.decoder(latents)[:, : self.shape[1]].transpose(1, 2)

    @isolated()
    def keep_distances(self, curves: np.ndarray) -> None:
        """Choose the latent coordinates whose distances best match those between `curves`.

        Training fixes the latents only up to a linear map, and k-means depends on that map. This
        one makes their distances those of the curves' linear regression on them, as PCA's are.
        """
        latents = self.encode(curves).astype(float)
        # Directions that hold only rounding noise must not be blown up.
        regression = np.linalg.pinv(latents - latents.mean(axis=0), rtol=1e-4)
        flat = curves.reshape(len(curves), -1)
        slopes = regression.astype(np.float32) @ (flat - flat.mean(axis=0))
        variances, directions = np.linalg.eigh(slopes.astype(float) @ slopes.T)
        stretch = (directions * variances.clip(0) ** 0.5).T
        last, first = self.encoder[-1], self.decoder[0]
        for values in last.parameters():
            values.copy_(torch.from_numpy(stretch @ values.detach().numpy()))
        weight = first.get_parameter("weight")
        weight.copy_(torch.from_numpy(weight.detach().numpy() @ np.linalg.pinv(stretch, rtol=1e-6)))


class PrincipalComponents(Encoder):
    """The linear counterpart of the autoencoder."""

    mean: Tensor
    components: Tensor

    def __init__(self, channels: int, fields: int, latent_size: int = 15) -> None:
        super().__init__(channels, fields, latent_size)
        self.register_buffer("mean", torch.zeros(channels * fields, dtype=torch.float32))
        self.register_buffer("components", self.mean.new_zeros(latent_size, channels * fields))

    @isolated()
    def fit(self, curves: np.ndarray) -> float:
        """Find the components of `curves`, and return the share of the variance that they hold."""
        flat = curves.reshape(len(curves), -1)
        count = min(self.shape[2], *flat.shape)
        pca = PCA(count, random_state=0).fit(flat)
        self.mean[:] = torch.tensor(pca.mean_)
        self.components[:count] = torch.tensor(pca.components_.copy())
        return float(pca.explained_variance_ratio_.sum())

    def forward(self, curves: Tensor) -> Tensor:
        return (curves.flatten(1) - self.mean) @ self.components.T


def sample_size(fields: int) -> int:
    """How many wires fix the principal components, or an autoencoder's distances."""
    return max(2**23 // fields, 1000)


def default_epochs(wires: int) -> float:
    """Six passes; more for a small sweep, and fewer once 300,000 wires have been shown."""
    return min(30.0, min(max(6 * wires, 15_000), 300_000) / wires)


def train_autoencoder(
    batches: Batches,
    sample: np.ndarray,
    latent_size: int,
    epochs: float,
    *,
    seed: int = 0,
    progress: bool = True,
    checkpoint: PathLike | None = None,
    identity: Mapping[str, Any] | None = None,
) -> tuple[Autoencoder, History]:
    """Train to the least squared error on unscaled curves, then keep a `sample`'s distances."""
    shape = (sample.shape[1], sample.shape[2], check_latent_size(latent_size))
    with seeded(seed):
        network = Autoencoder(*shape)
    history = fit(
        network,
        batches,
        lambda network, curves: functional.mse_loss(network.decode(network(curves)), curves),
        TrainingSchedule(epochs, learning_rate=2e-3),
        seed=seed,
        bfloat16=True,
        progress="Training the autoencoder" if progress else None,
        checkpoint=checkpoint,
        identity={**(identity or {}), "shape": shape},
    )
    network.keep_distances(sample)
    return network, history
