"""From a sweep to a calibrated, tested classifier for measured curves."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.inference import instrument
from majofast.inference.classifier import Classifier
from majofast.inference.scores import classify_rows, score
from majofast.inference.training import fit_classifier
from majofast.inference.wires import MAX_HELD, Wires
from majofast.report.verdict import training_report
from majofast.studies.folder import result_folder
from majofast.support.plain import jsonable
from majofast.sweep import SweepFile
from majofast.sweep.settings import describe

DEFAULT_CORE_MINUTES = 0.6
MIN_WIRES = 200
MIN_FIELDS = 32
MAX_VALIDATION_WIRES = 8000
MAX_TEST_WIRES = 1000


def train_classifier(
    sweep_path: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    epochs: float | None = None,
    core_minutes: float | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Train the model that `classify` uses, save it with a report in `folder`, and summarise it.

    Training stops after `epochs` or `core_minutes` of processor time, and resumes if interrupted.
    A finished model is kept. One made with other settings is replaced only with `overwrite`.
    """
    if epochs is None and core_minutes is None:
        core_minutes = DEFAULT_CORE_MINUTES
    with SweepFile(sweep_path) as sweep:
        parts, settings = _split(sweep, seed), sweep.config.to_dict()
        shown = {name: describe(value) for name, value in sweep.config.to_shown().items()}
        recipe = {"epochs": epochs, "core_minutes": core_minutes, "seed": seed}
        claim = {"analysis": "classifier", "sweep": settings, "wires": len(sweep.finished)}
    with result_folder(folder, claim | recipe, overwrite=overwrite, model="classifier") as out:
        if out.finished:
            return out.summary()
        with sweep.reopened() as file:
            training, validation, test = (Wires.read(file, rows) for rows in parts)
        if not 0.01 < np.mean(training.visibility < 0) < 0.99:
            raise InputError(
                "a classifier needs both phases, but the wires of this sweep are in one at over "
                "99% of the fields. Let zeeman run from 0 to well past sqrt(mu² + delta²)."
            )
        classifier = fit_classifier(
            training,
            validation,
            epochs=epochs,
            core_minutes=core_minutes,
            seed=seed,
            origin={"sweep": shown},
            checkpoint=out.checkpoint(),
        )
        summary = jsonable({**classifier.origin, "test": _test(classifier, test, seed)})
        out.finish(training_report(summary), summary, model=replace(classifier, origin=summary))
    return summary


def _split(sweep: SweepFile, seed: int) -> list[np.ndarray]:
    """Rows for training, validation and test. Wires that share their disorder stay together."""
    fields = sweep.zeeman[sweep.zeeman >= 0]
    if len(fields) < MIN_FIELDS or fields.min() > 0.05 * fields.max():
        raise InputError(
            f"a classifier needs a sweep of {MIN_FIELDS} or more fields from 0 upwards. "
            'Set, for example, zeeman = "0:2:129".'
        )
    random, rows = np.random.default_rng(seed), sweep.finished
    if len(rows) > (most := MAX_HELD // len(fields)):
        rows = np.sort(random.choice(rows, most, replace=False))
    patterns, pattern = np.unique(sweep.disorder_ids(rows), return_inverse=True)
    if len(patterns) < MIN_WIRES:
        raise InputError(
            f"a classifier needs {MIN_WIRES} or more finished wires with their own disorder, and "
            f"the sweep has {len(patterns)}. Raise realizations; 20,000 wires make a good model."
        )
    place = random.permutation(len(patterns))[pattern] / len(patterns)
    test = min(0.1, MAX_TEST_WIRES / len(rows))
    held_out = test + min(0.1, MAX_VALIDATION_WIRES / len(rows))
    return [rows[place >= held_out], rows[(place >= test) & (place < held_out)], rows[place < test]]


def _test(classifier: Classifier, wires: Wires, seed: int) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    answers, truth, sigma = [], [], []
    for rows, zeeman, energy, visibility in wires.batches(16, random):
        energy = instrument.measure(energy, classifier.domain, random)
        answers += classify_rows(classifier, zeeman, energy, wires.length[rows])
        truth += list(visibility < 0)
        sigma += list(wires.sigma[rows])
    return score(answers, truth, np.array(sigma))
