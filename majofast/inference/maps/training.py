"""What the map network learns from: devices that are measured anew in every epoch."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from majofast.inference.instrument import Random
from majofast.inference.maps import instrument
from majofast.inference.maps.calibration import ZERO_LEVEL
from majofast.inference.maps.profiles import FAMILIES
from majofast.inference.maps.simulated import Device
from majofast.inference.maps.view import Scan, view
from majofast.inference.network import pinball_loss
from majofast.learn.training import Batch
from majofast.support.cores import thread_count
from majofast.support.workers import one_ahead

BATCH = 96
WEAKEST_SIGMA = 0.05  # meV; weaker disorder leaves no trace
_FORGED_SHARE, _SEVERED_SHARE = 0.04, 0.04
# Wires that are divided, across or along, can hide a second pair of Majoranas. They are the ones
# that deceive, so their errors count for more, and a claim for less.
_FIRST_DIVIDED, _DIVIDED_WEIGHTS = FAMILIES.index("subbands"), (1.3, 0.5)


def targets(device: Device, rows: np.ndarray, scan: Scan) -> tuple[np.ndarray, ...]:
    """The phase, the two lowest levels and the disorder, in the units of the network."""
    levels = np.array([device.level[rows], device.gap[rows]]) / np.float32(scan.window)
    sigma = np.log(max(device.sigma, WEAKEST_SIGMA), dtype=np.float32)
    return device.topological[rows], *np.sqrt(np.minimum(levels, 1)), sigma


def now_and_then_severed(device: Device, random: Random) -> Device:
    """Local maps can never show a bulk, and severed devices teach the network just that."""
    return instrument.severed(device) if random.random() < _SEVERED_SHARE else device


def is_deceptive(device: Device) -> bool:
    """Whether it is divided, and has a trivial zero mode at many fields."""
    is_trivial_mode = (device.level < ZERO_LEVEL * device.reach) & ~device.topological
    return device.family >= _FIRST_DIVIDED and is_trivial_mode.mean() > 0.25


class Measurements:
    """Batches of views with their truth, and whether each was forged."""

    def __init__(self, devices: Sequence[Device], threads: int | None = None) -> None:
        self.devices, self.threads = devices, thread_count(threads)

    def __len__(self) -> int:
        return -(-len(self.devices) // BATCH)

    def epoch(self, random: Random) -> Iterator[Batch]:
        # To measure a batch takes at least half as long as to learn from it.
        has_spare_core = self.threads > torch.get_num_threads()
        return one_ahead(self._batches(random)) if has_spare_core else self._batches(random)

    def _batches(self, random: Random) -> Iterator[Batch]:
        for numbers in np.array_split(random.permutation(len(self.devices)), len(self)):
            sweeps = instrument.sweeps(len(numbers), instrument.field_count(random), random)
            pairs = zip(numbers, sweeps, strict=True)
            examples = [_example(self.devices[number], rows, random) for number, rows in pairs]
            yield [np.stack(arrays) for arrays in zip(*examples, strict=True)]


def _example(device: Device, rows: np.ndarray, random: Random) -> tuple[Any, ...]:
    device = now_and_then_severed(device, random)
    scan = instrument.measure(device, rows, random)
    is_forged = random.random() < _FORGED_SHARE
    seen = view(instrument.forge(scan, random) if is_forged else scan)
    hints = np.tanh(device.margin[rows] / 2), np.full(len(rows), device.family)
    return *seen, np.float32(is_forged), *hints, *targets(device, rows, scan)


def loss(network: nn.Module, *batch: Tensor) -> Tensor:
    image, conditions, log_window, forged, margin, family, phases, level, gap, sigma = batch
    found, topological = network(image, conditions, log_window), phases.float()
    entropy = functional.binary_cross_entropy_with_logits
    is_trivial_mode = (1 - topological) * (level < ZERO_LEVEL**0.5)
    families = functional.cross_entropy(found.family.transpose(1, 2), family, reduction="none")
    # The gap must be right wherever the network believes in one, and not only where there is one.
    belief = found.topological.detach().sigmoid()
    trivial, true = _DIVIDED_WEIGHTS
    weight = (trivial + (true - trivial) * topological).where(family >= _FIRST_DIVIDED, 1)
    per_field = (
        entropy(found.topological, topological, weight, reduction="none")
        + 0.15 * (found.margin - margin).square()
        + 0.5 * (found.level - level).square()
        + pinball_loss(found.gap, gap) * (0.6 + 3 * belief)
        + 0.06 * families * is_trivial_mode
    )
    per_map = per_field.mean(1) + 0.08 * pinball_loss(found.sigma, sigma)
    return (per_map * (1 - forged)).mean() + 0.25 * entropy(found.forged, forged)
