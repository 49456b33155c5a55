"""From simulated devices to a calibrated and tested map model."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.inference.maps import instrument
from majofast.inference.maps.calibration import (
    WEAK_SIGMA,
    Calibration,
    Case,
    calibrate,
    held_logit,
    runs,
)
from majofast.inference.maps.gallery import Gallery
from majofast.inference.maps.model import MapClassifier, raw_prediction
from majofast.inference.maps.network import MapNetwork
from majofast.inference.maps.simulated import Devices
from majofast.inference.maps.training import train, truth_of
from majofast.inference.maps.view import INPUTS
from majofast.inference.maps.world import FAMILIES
from majofast.inference.scores import calibration_error, reliability, share
from majofast.learn.torch_state import seeded
from majofast.learn.training import TrainingSchedule
from majofast.support.progress import Progress

_MOST_CALIBRATION, _MOST_TEST, _MOST_VALIDATION = 6500, 2000, 3000


def fit_map_classifier(
    devices: Devices,
    *,
    epochs: float | None = None,
    core_minutes: float | None = None,
    start: MapClassifier | None = None,
    seed: int = 0,
    checkpoint: Path | None = None,
    origin: Mapping[str, Any] | None = None,
) -> MapClassifier:
    """Train on most `devices`, from any `start`. Calibrate and test on the others."""
    if not 0.01 < np.concatenate([sweep.topological for sweep in devices.sweeps]).mean() < 0.99:
        raise InputError(
            "a classifier needs both phases, but under 1% of these wires' fields are topological "
            "with a gap. Let zeeman run well past sqrt(mu² + delta²), and length past 1.5 decay "
            "lengths."
        )
    random = np.random.default_rng(seed)
    counts = [min(len(devices) // 5, _MOST_CALIBRATION), min(len(devices) // 10, _MOST_TEST)]
    held, test, training = map(
        devices.some, np.split(random.permutation(len(devices)), np.cumsum(counts))
    )
    with seeded(seed):
        network = MapNetwork() if start is None else copy.deepcopy(start.network)
    rate = 4e-3 if start is None else 5e-4
    schedule = TrainingSchedule(epochs, core_minutes, rate, weight_decay=0.04, optimizer="muon")
    validation = held.some(np.arange(min(len(held), _MOST_VALIDATION)))
    history = train(network, training, validation, schedule, seed, checkpoint, origin or {})

    calibrations, scores = {}, {}
    with Progress("Calibrating") as bar:
        for number, evidence in enumerate(INPUTS):
            # One end never decides. The others need many imitators, so each is measured twice.
            may_decide = evidence != "one end"
            cases = [
                c for _ in range(1 + may_decide) for c in _cases(network, held, evidence, random)
            ]
            calibrations[evidence] = fitted = calibrate(cases, may_decide)
            scores[evidence] = score(list(_cases(network, test, evidence, random)), fitted)
            bar.reach((number + 1) / len(INPUTS))
    record = {"training_devices": len(training), "history": asdict(history), "test": scores}
    return MapClassifier(
        network, calibrations, Gallery.of(devices, random), {**(origin or {}), **record}
    )


def _cases(
    network: MapNetwork, devices: Devices, evidence: str, random: np.random.Generator
) -> Iterator[Case]:
    for number in range(len(devices)):
        device = devices[number]
        rows = instrument.choose_fields(len(device.zeeman), instrument.field_count(random), random)
        scan = instrument.measure(device, rows, random, evidence)
        truth = truth_of(device, rows, scan)
        known = device.topological[rows], truth.level, truth.gap, float(truth.sigma)
        yield Case(raw_prediction(network, scan), scan.field, device.family, *known)


def score(raw: Sequence[Case], calibration: Calibration) -> dict[str, Any]:
    """How well the calibrated answers agree with the truth."""
    cases = [case._replace(prediction=calibration.apply(case.prediction)) for case in raw]
    threshold = np.inf if calibration.verdict_logit is None else calibration.verdict_logit

    def is_claimed(case: Case) -> bool:
        claimed = held_logit(case.field, case.prediction.logit) > threshold
        return claimed and bool(case.prediction.strangeness <= 0)

    p = np.concatenate([case.prediction.p_topological for case in cases])
    truth = np.concatenate([case.topological for case in cases])
    is_weak = np.concatenate([np.full(len(c.field), c.sigma <= np.log(WEAK_SIGMA)) for c in cases])
    likeliest = [(case, case.prediction.logit.argmax()) for case in cases]
    gaps = [(c.prediction.gap[row], c.gap[row]) for c, row in likeliest if c.topological[row]]
    imitators = [case for case in cases if case.is_imitator]
    return {
        "devices": len(cases),
        "refused": share([bool(case.prediction.strangeness > 0) for case in cases]),
        "found": share([is_claimed(c) for c in cases if runs(c.field, c.topological)]),
        "false_alarms": {
            name: [sum(claims), len(claims)]
            for number, name in enumerate(FAMILIES)
            if (claims := [is_claimed(case) for case in imitators if case.family == number])
        },
        "calibration_error": calibration_error(p, truth),
        "calibration_by_disorder": {
            name: calibration_error(p[chosen], truth[chosen])
            for name, chosen in (("weak", is_weak), ("strong", ~is_weak))
            if chosen.any()
        },
        "sigma_coverage": share(
            [c.prediction.sigma[0] <= c.sigma <= c.prediction.sigma[2] for c in cases]
        ),
        "gap_coverage": share([low <= true <= high for (low, _, high), true in gaps]),
        "reliability": reliability(p, truth).tolist(),
    }
