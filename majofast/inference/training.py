"""Train a classifier on simulated wires, then calibrate it on others."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from majofast.inference import instrument
from majofast.inference.calibration import Calibration
from majofast.inference.classifier import Classifier, to_root_scale
from majofast.inference.coverage import Coverage
from majofast.inference.examples import at_chosen_fields, coverage_of
from majofast.inference.impostors import make_impostors
from majofast.inference.network import CurveNetwork, features, pinball_loss
from majofast.learn.torch_state import seeded
from majofast.learn.training import TrainingSchedule, fit
from majofast.learn.wires import Wires
from majofast.measured.data import Curve

BATCH_SIZE = 112
IMPOSTORS_PER_BATCH = 16
CALIBRATION_CURVES = 8000
# The share of the model's own curves that the learned check may refuse.
REFUSAL_RATE = 0.01


def fit_classifier(
    training: Wires,
    validation: Wires,
    *,
    epochs: float | None = None,
    core_minutes: float | None = None,
    seed: int = 0,
    origin: Mapping[str, Any] | None = None,
    checkpoint: Path | None = None,
    progress: bool = True,
) -> Classifier:
    """Train on `training` until a budget is spent, and calibrate on `validation`.

    `origin` is JSON that describes the wires. It is saved with the model, and a `checkpoint`
    is resumed only if it matches.
    """
    domain = coverage_of(training)
    schedule = TrainingSchedule(epochs, core_minutes, 4e-3, weight_decay=0.03, optimizer="muon")
    with seeded(seed):
        network = CurveNetwork()
    history = fit(
        network,
        _MeasuredBatches(training, domain),
        _loss,
        schedule,
        validation=_MeasuredBatches(validation, domain),
        seed=seed,
        progress="Training the classifier" if progress else None,
        checkpoint=checkpoint,
        identity=origin,
    )
    record = {"seed": seed, "wires": len(training), **asdict(history)}
    classifier = Classifier(network, domain, origin={**(origin or {}), "training": record})
    return replace(classifier, calibration=calibrate(classifier, validation, seed))


class _MeasuredBatches:
    """Wires measured afresh in every epoch, followed in each batch by a few impostors."""

    def __init__(self, wires: Wires, domain: Coverage) -> None:
        self.wires = wires
        self.domain = domain

    def __len__(self) -> int:
        return math.ceil(len(self.wires) / BATCH_SIZE)

    def epoch(self, random: np.random.Generator) -> Iterator[list[np.ndarray]]:
        few = slice(IMPOSTORS_PER_BATCH)
        for batch, zeeman, energy, visibility in at_chosen_fields(self.wires, BATCH_SIZE, random):
            false_zeeman, false_energy = make_impostors(
                zeeman[few], energy[few], self.domain, random
            )
            inputs = features(
                np.concatenate([zeeman, false_zeeman]),
                instrument.measure(np.concatenate([energy, false_energy]), self.domain, random),
                np.concatenate([batch.length, batch.length[few]]),
                self.domain,
            )
            sigma = to_root_scale(batch.sigma, self.domain)
            yield [inputs, visibility, sigma.astype(np.float32)]


def _loss(network: CurveNetwork, inputs: Tensor, visibility: Tensor, sigma: Tensor) -> Tensor:
    real = len(sigma)
    logit, predicted, quantiles, impostor = network(inputs)
    is_impostor = torch.arange(len(inputs), device=inputs.device) >= real
    return (
        cross_entropy(logit[:real], (visibility < 0).float())
        + 0.5 * (predicted[:real] - visibility).square().mean()
        + 2.0 * pinball_loss(quantiles[:real], sigma).mean()
        + 0.2 * cross_entropy(impostor, is_impostor.float())
    )


def calibrate(classifier: Classifier, wires: Wires, seed: int = 0) -> Calibration:
    """The corrections for curves like those of these `wires`."""
    random, domain = np.random.default_rng(seed), classifier.domain
    logits, labels, intervals, sigmas, scores = [], [], [], [], []
    for _ in range(-(-CALIBRATION_CURVES // len(wires))):
        for batch, zeeman, energy, visibility in at_chosen_fields(wires, BATCH_SIZE, random):
            energy, length = instrument.measure(energy, domain, random), batch.length
            logit, _, quantiles, impostor = classifier.outputs(zeeman, energy, length)
            logits.append(logit.ravel())
            labels.append(visibility.ravel() < 0)
            intervals.append(quantiles)
            sigmas.append(to_root_scale(batch.sigma, domain))
            curves = zip(zeeman, energy, length, impostor, strict=True)
            scores += [s for z, e, size, s in curves if not domain.objections(Curve(z, e), size)]
    logit, label, interval, sigma = map(np.concatenate, (logits, labels, intervals, sigmas))
    return Calibration.fitted(logit, label, interval, sigma, scores, REFUSAL_RATE)
