"""From simulated devices to a calibrated and tested map model."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.inference.instrument import Random
from majofast.inference.maps import instrument
from majofast.inference.maps.calibration import Case, calibrate, runs
from majofast.inference.maps.decision import decide
from majofast.inference.maps.gallery import Gallery
from majofast.inference.maps.model import MapClassifier, raw_prediction
from majofast.inference.maps.network import MapNetwork
from majofast.inference.maps.profiles import FAMILIES
from majofast.inference.maps.search import GENERATIONS, careful_scan, search
from majofast.inference.maps.simulated import Device, World
from majofast.inference.maps.training import (
    Measurements,
    is_deceptive,
    loss,
    now_and_then_severed,
    targets,
)
from majofast.inference.maps.view import INPUTS, Scan
from majofast.inference.scores import Outcome, score_outcomes, share
from majofast.learn.torch_state import seeded
from majofast.learn.training import TrainingSchedule, fit
from majofast.support.progress import tracked

_MOST_CALIBRATION, _MOST_TEST, _MOST_VALIDATION = 7000, 2000, 2500
# Each round's share of the budget, and of the first learning rate. A search follows each.
_ROUNDS = ((0.7, 1), (0.15, 0.35), (0.15, 0.25))
_DEVICES_PER_CHILD, _REPEATS = 56, 4
_WEAK_SIGMA = 0.9  # meV


def fit_map_classifier(
    world: World,
    devices: Sequence[Device],
    *,
    epochs: float | None = None,
    core_minutes: float | None = None,
    start: MapClassifier | None = None,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: Callable[[int], Path | None] = lambda _: None,
    origin: Mapping[str, Any] | None = None,
) -> MapClassifier:
    """Train on most `devices` and on those that fool it. Calibrate and test on the others."""
    if not 0.01 < np.mean([device.topological for device in devices]) < 0.99:
        raise InputError(
            "a classifier needs both phases, but under 1% of these wires' fields are topological "
            "with a gap. Let zeeman run well past sqrt(mu² + delta²), length past two decay "
            "lengths, and sigma down to a weak disorder."
        )
    random = np.random.default_rng(seed)
    counts = [min(len(devices) // 5, _MOST_CALIBRATION), min(len(devices) // 10, _MOST_TEST)]
    held, test, training = (
        [devices[number] for number in numbers]
        for numbers in np.split(random.permutation(len(devices)), np.cumsum(counts))
    )
    with seeded(seed):
        network = MapNetwork() if start is None else copy.deepcopy(start.network)
    rate, size = 5e-3 if start is None else 6e-4, -(-len(training) // _DEVICES_PER_CHILD)
    hard, found, histories = list(filter(is_deceptive, training)), list[Device](), []
    for number, (part, slower) in enumerate(_ROUNDS):
        if number:
            found += chain(*search(network, world, training, size, random, threads))
            # Always as many, so that this round's checkpoint fits when a run is resumed.
            hard = list(islice(cycle(found), _REPEATS * number * GENERATIONS * size))
        passes, minutes = (each and part * each for each in (epochs, core_minutes))
        history = fit(
            network,
            Measurements(training + hard, threads),
            loss,
            TrainingSchedule(passes, minutes, slower * rate, weight_decay=0.06, optimizer="muon"),
            validation=Measurements(held[:_MOST_VALIDATION], threads),
            seed=(seed + number) % 2**63,
            bfloat16=True,
            progress=f"Training on maps, round {number + 1} of {len(_ROUNDS)}",
            checkpoint=checkpoint(number),
            identity=origin,
        )
        histories.append(asdict(history))
    record = {"training_devices": len(training), "history": _joined(histories)}
    model = MapClassifier(
        network, {}, Gallery.of(world, devices, random), {**(origin or {}), **record}
    )
    first, *_, last = search(network, world, held, -(-size // 3), random, threads)
    return _calibrated(model, held, first, last, test, np.random.default_rng([seed, 1]))


def _calibrated(
    model: MapClassifier,
    held: list[Device],
    bred: Sequence[Device],
    optimised: Sequence[Device],
    test: Sequence[Device],
    random: Random,
) -> MapClassifier:
    """With its calibrations, and its scores on the `test` devices and on the `optimised` ones."""
    calibrations = {}
    for evidence in tracked(INPUTS, "Calibrating"):
        may_decide = evidence == "nonlocal"
        measured = _measured(held if may_decide else held[:_MOST_VALIDATION], evidence, random)
        # The world's imitators are mostly harmless. Those that the search has bred are not.
        worst = _measured(2 * list(bred) if may_decide else [], evidence, random)
        cases, hard = (
            [Case(raw_prediction(model.network, scan), *known) for scan, known in each]
            for each in (measured, worst)
        )
        calibrations[evidence] = calibrate(cases, hard, may_decide)
    model = replace(model, calibrations=calibrations)
    fooled = [bool(decide(careful_scan(d, random), model).windows) for d in optimised]
    record = {
        "last_search": _counts(
            [(FAMILIES[d.family], f) for d, f in zip(optimised, fooled, strict=True)]
        ),
        "test": {evidence: score(model, test, evidence, random) for evidence in INPUTS},
    }
    return replace(model, origin={**model.origin, **record})


def _joined(histories: list[dict[str, Any]]) -> dict[str, Any]:
    """The rounds as one training, with the epoch at which each loss was taken."""
    ends = [0.0]
    for epochs in (history["epochs"] for history in histories):
        ends += (ends[-1] + np.append(np.arange(1, epochs), epochs)).tolist()
    first, *others = histories
    return {k: sum((one[k] for one in others), first[k]) for k in first} | {"at": ends[1:]}


def _measured(
    devices: Sequence[Device], evidence: str, random: Random
) -> Iterator[tuple[Scan, tuple[Any, ...]]]:
    """Each device through an instrument, with what a `Case` holds beside the prediction."""
    for device in (now_and_then_severed(device, random) for device in devices):
        (rows,) = instrument.sweeps(1, instrument.field_count(random), random)
        groups = [family := FAMILIES[device.family]]
        # Poor instruments and strong disorder fool no one, and must not hide those that do.
        if is_careful := evidence == "nonlocal" and random.random() < 0.6:
            rows = np.arange(random.integers(36, len(device.zeeman) + 1))
            groups += [f"{family}, at its best"] * bool(device.sigma <= _WEAK_SIGMA)
        elif rows[0] > rows[-1] / 4 or np.diff(rows).max() > rows[-1] / 8:
            groups.append("fields missing")
        groups += ["may hide a level"] * bool(is_deceptive(device))
        scan = instrument.measure(device, rows, random, evidence, is_careful)
        yield scan, (scan.field, tuple(groups), *targets(device, rows, scan))


def _counts(flags: Sequence[tuple[str, bool]]) -> dict[str, list[int]]:
    """For each name, how many of its flags are set, and how many it has."""
    named = defaultdict(list)
    for name, flag in flags:
        named[name].append(flag)
    return {name: [sum(own), len(own)] for name, own in sorted(named.items())}


def score(
    model: MapClassifier, devices: Sequence[Device], evidence: str, random: Random
) -> dict[str, Any]:
    """How well the answers that users would get agree with the truth."""
    outcomes, found, false_alarms, gaps = [], [], [], []
    for scan, known in _measured(devices, evidence, random):
        prediction, refusal, windows, _ = decide(scan, model)
        case = Case(prediction or model.predict(scan), *known)
        if not refusal:
            sigmas = np.exp(case.prediction.sigma), np.exp(case.sigma)
            outcomes.append(Outcome(case.prediction.p_topological, case.topological, *sigmas))
        if runs(case.field, case.topological):
            found.append(bool(windows))
        elif case.is_imitator:
            false_alarms.append((case.groups[0], bool(windows)))
        if windows or (evidence != "nonlocal" and case.prediction.logit.max() > 0):
            gaps.append(case.likeliest_gap)
    return {
        "devices": len(devices),
        "verdicts": {"found": share(found), "false_alarms": _counts(false_alarms)},
        **score_outcomes(outcomes, len(devices)),
        "gap_coverage": share([low <= true <= high for (low, _, high), true in gaps]),
    }
