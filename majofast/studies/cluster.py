"""From a sweep to unsupervised phase diagrams and their report."""

from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.learn.clustering import agreement, principal_view
from majofast.learn.diagram import Plane
from majofast.learn.naming import NAMING_RULE
from majofast.learn.phases import Phases, check_options, find_phases
from majofast.learn.wires import CHANNELS, Wires
from majofast.report.clusters import add_clusters
from majofast.report.folder import CHECKPOINT_PATTERN, claim_folder, read_summary
from majofast.report.page import Report
from majofast.support.plain import jsonable

MOST_REPEATS = 100


def cluster_sweep(
    sweep: str | Path,
    folder: str | Path,
    *,
    sigma_min: float | None = None,
    sigma_max: float | None = None,
    splitting_only: bool = False,
    encoder: str = "autoencoder",
    latent_size: int = 15,
    max_k: int = 6,
    repeats: int = 1,
    epochs: float | None = None,
    seed: int = 0,
    partial: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Do what `majofast cluster` does, with the same options, and return its summary."""
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"repeats must be from 1 to {MOST_REPEATS}, got {repeats}")
    folder = Path(folder)
    wires = Wires.from_sweep(sweep, sigma_min=sigma_min, sigma_max=sigma_max, partial=partial)
    ks = range(2, max_k + 1)
    check_options(wires, ks, encoder, latent_size, epochs)
    method: dict[str, Any] = {
        "encoder": encoder,
        "channels": CHANNELS[:1] if splitting_only else CHANNELS,
        "latent_size": latent_size,
        "epochs": epochs,
    }
    settings = {"analysis": "cluster", **method, "max_k": max_k, "repeats": repeats, "seed": seed}
    settings |= {"sigma_min": sigma_min, "sigma_max": sigma_max, "sweep": wires.settings}
    if claim_folder(folder, settings | {"wires": len(wires)}, overwrite=overwrite):
        return read_summary(folder)

    def find(repeat: int) -> Phases:
        checkpoint = folder / CHECKPOINT_PATTERN.replace("*", str(repeat))
        return find_phases(wires, ks, **method, seed=seed + repeat, checkpoint=checkpoint)

    runs = [find(repeat) for repeat in range(repeats)]
    phases, plane = runs[0], Plane.of(wires.sigma, wires.length)
    votes = {k: plane.vote(labels) for k, labels in phases.labels.items()}
    summary = {
        "wires": len(wires),
        "best_k": phases.best_k,
        "silhouette": phases.silhouette,
        "clusters": {k: _clusters(phases, k, wires) for k in votes},
        "naming_rule": NAMING_RULE,
        "linear_variance": phases.linear_variance,
        "stability": _stability(runs, plane) if repeats > 1 else None,
        "sigma": plane.sigma,
        "length": plane.length,
        "phase_diagram": {k: _diagram(phases, k, plane) for k in votes},
        "agreement": {k: shares for k, (_, shares) in votes.items()},
        "training": phases.training,
        "settings": settings,
    }
    arrays = {"rows": wires.rows, "sigma": wires.sigma, "length": wires.length}
    arrays |= {"zeeman": np.asarray(wires.zeeman), "latents": phases.latents}
    arrays["principal_components"] = principal_view(phases.latents)
    for k, (winners, _) in votes.items():
        arrays[f"labels_{k}"], arrays[f"majority_{k}"] = phases.labels[k], winners
        arrays[f"visibility_{k}"] = np.array([c.visibility for c in phases.clusters[k]])

    summary = jsonable(summary)
    report = Report("Unsupervised phase diagram")
    add_clusters(report, summary, arrays)
    phases.model.save(folder)
    report.write(folder, summary, arrays)
    for checkpoint in folder.glob(CHECKPOINT_PATTERN):
        checkpoint.unlink()
    return summary


def _clusters(phases: Phases, k: int, wires: Wires) -> list[dict[str, Any]]:
    rows = []
    for label, cluster in enumerate(phases.clusters[k]):
        members = wires[phases.labels[k] == label]
        row = {name: value for name, value in asdict(cluster).items() if name != "visibility"}
        row |= {
            "median_sigma": np.median(members.sigma),
            "median_length": np.median(members.length),
        }
        rows.append(row)
    return rows


def _diagram(phases: Phases, k: int, plane: Plane) -> np.ndarray:
    # An empty cell's vote is -1, which picks the None.
    return np.array([*phases.model.names[k], None])[plane.vote(phases.labels[k])[0]]


def _stability(runs: list[Phases], plane: Plane) -> dict[int, dict[str, Any]]:
    """By k, how each pair of runs agrees."""
    filled = plane.total(np.ones(len(plane.cells))) > 0
    return {
        k: {
            "adjusted_rand": [
                agreement(a.labels[k], b.labels[k]) for a, b in combinations(runs, 2)
            ],
            "same_cells": [
                np.mean((_diagram(a, k, plane) == _diagram(b, k, plane))[filled])
                for a, b in combinations(runs, 2)
            ],
            "silhouette": [run.silhouette[k] for run in runs],
            "names": [run.model.names[k] for run in runs],
        }
        for k in runs[0].labels
    }
