"""The nanowire paper from start to end: sweep, clusters, predictors and one report."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from majofast.errors import InputError
from majofast.learn.wires import FEWEST_WIRES, Wires
from majofast.report.folder import (
    CHECKPOINT_PATTERN,
    RESULT_FILES,
    SETTINGS_FILE,
    OccupiedFolderError,
    claim_folder,
    read_arrays,
)
from majofast.report.study import study_report
from majofast.studies.cluster import cluster_sweep
from majofast.studies.train import WEAK_SIGMA, check_training, train_on_sweep
from majofast.studies.train_classifier import train_classifier
from majofast.sweep import SweepConfig, SweepFile, run_sweep
from majofast.sweep.settings import describe

STAGES = ("cluster", "cluster-splitting", "cluster-weak", "train", "train-weak", "classifier")


def run_study(
    config: SweepConfig,
    folder: str | Path,
    *,
    architecture: str = "unet",
    epochs: float | None = None,
    classifier_minutes: float | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Do what `majofast run` does, and return the summaries of its stages by name.

    Finished stages are skipped. One made with other settings is an error or, with `overwrite`,
    is made again. The sweep's seed also seeds the learning.
    """
    folder, sweep = Path(folder), Path(folder, "sweep.h5")
    check_training(architecture, epochs, classifier_minutes)
    claim_folder(folder, {"analysis": "run"}, overwrite=overwrite)
    stale = overwrite and sweep.exists() and not _holds(sweep, config)
    if stale:
        _discard_results(folder)
    run_sweep(config, sweep, threads=threads, overwrite=stale)
    wires = Wires.from_sweep(sweep)
    wires.split()  # Too few wires should fail now, not after the clustering.
    weak = wires[wires.sigma <= WEAK_SIGMA]
    summaries: dict[str, Any] = {}

    def stage(name: str, study: Callable[..., dict[str, Any]], **options: Any) -> None:
        finished = (folder / name / "summary.json").exists()
        print(f"Stage {name}{': found finished' if finished else ''}", file=sys.stderr, flush=True)
        try:
            summaries[name] = study(sweep, folder / name, seed=config.seed, **options)
        except OccupiedFolderError:
            if not overwrite:
                raise
            summaries[name] = study(
                sweep, folder / name, seed=config.seed, overwrite=True, **options
            )

    training = {"architecture": architecture, "epochs": epochs}
    stage("cluster", cluster_sweep, epochs=epochs)
    stage("cluster-splitting", cluster_sweep, epochs=epochs, splitting_only=True, max_k=3)
    stage("train", train_on_sweep, **training, clusters=folder / "cluster")
    if len(weak) < len(wires) and len(set(weak.patterns)) >= FEWEST_WIRES:
        stage("cluster-weak", cluster_sweep, epochs=epochs, sigma_max=WEAK_SIGMA)
        clusters = folder / "cluster-weak"
        stage("train-weak", train_on_sweep, **training, sigma_max=WEAK_SIGMA, clusters=clusters)
    results = {name: (summary, read_arrays(folder / name)) for name, summary in summaries.items()}

    try:
        stage("classifier", train_classifier, core_minutes=classifier_minutes)
        model = shlex.quote(str(folder))
        note = f"To use it: majofast classify FILE --length L --model {model}"
    except OccupiedFolderError:
        raise
    except InputError as error:
        note = f"No classifier was trained: {error}"
        print(note, file=sys.stderr)
    shown = {name: describe(value) for name, value in config.to_shown().items()}
    study_report(shown, results, note).write(folder, summaries)
    return summaries


def _discard_results(folder: Path) -> None:
    """A stage that the new sweep skips must not leave the old sweep's model behind."""
    for settings in folder.glob(f"*/{SETTINGS_FILE}"):
        if settings.parent.name in STAGES:
            for pattern in (
                *RESULT_FILES,
                CHECKPOINT_PATTERN,
                "clusters.*",
                "predictor.*",
                "classifier.*",
            ):
                for path in settings.parent.glob(pattern):
                    path.unlink()


def _holds(sweep: Path, config: SweepConfig) -> bool:
    try:
        with SweepFile(sweep) as file:
            return file.config == config
    except InputError:
        return False
