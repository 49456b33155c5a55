"""The supervised step: a CNN learns the phases from windows around the seeds."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from majofast.errors import InputError
from majofast.learn.scan.encoding import RandomBatches
from majofast.learn.scan.networks import PhaseClassifier, Standardize, tiles, weight_penalty
from majofast.learn.scan.samples import sample_array
from majofast.learn.torch_state import seeded
from majofast.learn.training import TrainingSchedule, fit

Sampler = Callable[[np.ndarray], ArrayLike]

WINDOW_POINTS = 2000
# With a sampler, a window spans this share of the scan unless told otherwise.
WINDOW_SHARE = 0.005
# Without a sampler, a window holds this share of its cluster.
NEAREST_SHARE = 0.1
PENALTY = 5e-3
SCHEDULE = TrainingSchedule(epochs=1, learning_rate=2e-2)
# Entries asked of a sampler at once: 32 MB in single precision.
_REQUEST = 2**23


def nearest_windows(
    parameter: np.ndarray, labels: np.ndarray, seeds: np.ndarray
) -> list[np.ndarray]:
    """For each cluster, the indices of its samples that lie nearest to its seed."""
    windows = []
    for label, seed in enumerate(seeds):
        members = np.flatnonzero(labels == label)
        count = int(np.clip(NEAREST_SHARE * len(members), 3, WINDOW_POINTS))
        windows.append(members[np.argsort(np.abs(parameter[members] - seed))[:count]])
    return windows


def fresh_windows(
    parameter: np.ndarray, seeds: np.ndarray, width: float | None
) -> list[np.ndarray]:
    """Evenly spaced parameter values around each seed, within the scan."""
    start, stop = parameter[0], parameter[-1]
    half = (width or WINDOW_SHARE * (stop - start)) / 2
    return [np.linspace(max(s - half, start), min(s + half, stop), WINDOW_POINTS) for s in seeds]


def sampled(sampler: Sampler, parameter: np.ndarray) -> Iterable[np.ndarray]:
    """The sampler's output for `parameter`, in parts small enough to hold."""
    start, rows = 0, 1
    while start < len(parameter):
        points = parameter[start : start + rows]
        part = sample_array("sampler(parameter)", sampler(points))
        if len(part) != len(points) or part.ndim > 3:
            raise InputError(
                f"sampler returned shape {part.shape} for {len(points)} parameter values; "
                "it must return one vector or matrix per value."
            )
        yield part[:, None] if part.ndim == 1 else part
        start, rows = start + rows, max(1, _REQUEST // part[0].size)


def gathered(parts: Iterable[np.ndarray], count: int) -> np.ndarray:
    """`count` rows as one array, without ever holding them twice."""
    whole, start = np.empty(0), 0
    for part in parts:
        if start == 0:
            whole = np.empty((count, *part.shape[1:]), part.dtype)
        whole[start : start + len(part)] = part
        start += len(part)
    return whole


def train_classifiers(
    samples: np.ndarray, labels: np.ndarray, random_seeds: Iterable[int], steps: int
) -> list[PhaseClassifier]:
    """One classifier for each random seed, all trained on the same labelled samples."""
    standardize, counts = Standardize(samples), np.bincount(labels)
    # Equal chances for all phases: a larger class would push the boundary away from itself.
    batches = RandomBatches((samples, labels), steps, 1 / (len(counts) * counts[labels]))
    networks = []
    for seed in random_seeds:
        with seeded(seed):
            networks.append(PhaseClassifier(standardize, len(counts)))
        fit(networks[-1], batches, _loss, SCHEDULE, seed=seed)
    return networks


@torch.no_grad()
def probabilities(networks: Sequence[PhaseClassifier], parts: Iterable[np.ndarray]) -> np.ndarray:
    """Each network's output for each sample, of shape (networks, samples, phases)."""
    outputs = []
    for part in parts:
        for tile in map(torch.tensor, tiles(part)):
            # The networks share their standardisation.
            images = networks[0].images(tile)
            outputs.append(torch.stack([network(images) for network in networks]))
    return torch.cat(outputs, dim=1).softmax(dim=2).numpy()


def _loss(network: PhaseClassifier, samples: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy, with a penalty on the weights that favours the widest margin.

    The windows say nothing about the gap between them. Without the penalty, where the boundary
    falls in that gap depends on the initial weights.
    """
    # Distances between standardised samples grow as the root of their size.
    penalty = PENALTY * samples[0].numel() ** 0.5 * weight_penalty(network)
    return functional.cross_entropy(network(network.images(samples)), labels) + penalty
