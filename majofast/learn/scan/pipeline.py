"""The pipeline of arXiv:2105.03870, for any samples along a parameter."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError, MajofastError
from majofast.learn.clustering import Partition, partition, principal_view
from majofast.learn.scan import classifier
from majofast.learn.scan.boundaries import Boundaries, in_scan_order, label_changes
from majofast.learn.scan.encoding import EncoderTrainer, Encoding, dominant_dimension
from majofast.learn.scan.refinement import Refinement
from majofast.learn.scan.result import ScanResult
from majofast.learn.scan.samples import checked_scan
from majofast.learn.scan.settings import ScanSettings
from majofast.learn.scan.speed import SpeedPeaks, speed_peaks
from majofast.learn.torch_state import isolated
from majofast.support.progress import tracked

# The silhouette costs the square of the points. It is taken on this many, evenly spread.
SILHOUETTE_POINTS = 2001


class CollapsedEncoderError(MajofastError):
    """No trained encoder reconstructs the samples, so its clusters would mean nothing."""


@isolated()
def analyze_scan(
    samples: ArrayLike,
    parameter: ArrayLike,
    *,
    sampler: classifier.Sampler | None = None,
    window: float | None = None,
    speed: SpeedPeaks | None = None,
    progress: bool = False,
    **options: Any,
) -> ScanResult:
    """Find the phases of a scan, and the transitions between them, without labels.

    An autoencoder compresses the samples, and k-means clusters them. A CNN then learns the phases
    from windows around each cluster's most typical point, and further CNNs close in on each
    boundary. Independently, the peaks of the speed along the scan locate the transitions and
    decide whether there are any.

    Parameters
    ----------
    samples : array, shape (n,), (n, d) or (n, height, width)
        One real sample per point, with all entries on a common scale.
    parameter : array, shape (n,)
        At least 20 distinct values, in any order and with any spacing.
    sampler : callable, optional
        Computes samples for an array of parameter values. The CNN then trains on 2,000 fresh
        points in each `window`, and classifies the sampler's output along the scan, which may
        differ in shape from `samples`. Without it, the CNN trains on the tenth of each cluster
        that lies nearest to its seed.
    window : float, optional
        Width of the sampler's windows. By default, 0.5% of the scan.
    speed : SpeedPeaks, optional
        The result of `speed_peaks` on other samples of the same scan, if they suit it better.
    progress : bool
        Whether to show progress.
    **options
        The fields of `ScanSettings`, such as `encoder`, `repeats`, `seed` and `phases`.

    Raises
    ------
    CollapsedEncoderError
        If no encoder learns to reconstruct the samples. One that reconstructs less than half of
        what one principal component does is left out.

    Notes
    -----
    For the latent size, autoencoders with bottlenecks of 2, 4, 6, 8 and 10 are trained. PCA counts
    the dimensions that hold 99% of each one's latent variance, and the commonest count in the wider
    half wins.

    The number of clusters has the best mean silhouette, from 2 to one more than the number of speed
    peaks, and at most 6. Partitions with one boundary for each peak come first, or a phase that the
    scan barely enters would be lost. A cluster's seed is its point of highest silhouette, as the
    median over repeats. For the chains, the windows around the seeds are up to 0.1t or 0.1w wide.
    """
    settings = ScanSettings(**options)
    samples, parameter = checked_scan(samples, parameter)
    if samples.ndim > 3:
        raise InputError(f"samples has shape {samples.shape}; make each a vector or a matrix.")
    if window is not None and (sampler is None or not 0 < window < math.inf):
        raise InputError(f"window is {window!r}; give a positive width together with a sampler.")
    speed = speed or speed_peaks(
        samples, parameter, prominence=settings.prominence, smoothing=settings.smoothing
    )
    if (settings.phases or len(speed.transitions) + 1) == 1:
        # The silhouette would split this scan too: it cannot answer "one".
        return ScanResult(parameter, 1, speed, tuple(_notes(speed, {}, 0)))
    # One stream for each stage, so that adding repeats leaves the earlier ones as they were.
    sizing, encoding, classifying, refining = np.random.default_rng(settings.seed).spawn(4)

    trainer = EncoderTrainer(
        samples,
        variational=settings.encoder == "vae",
        kl_weight=settings.kl_weight,
        steps=settings.steps,
    )
    dimensions: dict[int, list[int]] = {}
    if settings.latent_size is None:
        sizes = tracked(settings.bottlenecks, "latent size", shown=progress)
        for trial in _usable([trainer.train(size, _draw(sizing)) for size in sizes], settings):
            dimensions.setdefault(trial.network.size, []).append(trial.dimension)
    size = settings.latent_size or dominant_dimension(dimensions)
    repeats = range(settings.repeats)
    trained = [
        trainer.train(size, _draw(encoding)) for _ in tracked(repeats, "encoders", shown=progress)
    ]
    latents = [encoder.latent(samples) for encoder in _usable(trained, settings)]

    probes = np.linspace(0, len(samples) - 1, min(len(samples), SILHOUETTE_POINTS)).astype(int)
    by_k = _partitions([latent[probes] for latent in latents], settings, progress)
    silhouettes = {k: [found.silhouette for found in each] for k, each in by_k.items()}
    peaks = len(speed.transitions)

    def merit(k: int) -> tuple[bool, float]:
        """The silhouette alone would merge a phase that the scan barely enters."""
        rows = _label(latents, by_k[k], parameter, probes)[0]
        drawn = Boundaries.over([label_changes(parameter, row, speed.smoothing) for row in rows])
        return len(drawn.mean) == peaks, float(np.mean(silhouettes[k]))

    phases = settings.phases or max((k for k in by_k if k <= peaks + 1), key=merit)
    labels, seeds = _label(latents, by_k[phases], parameter, probes)

    if sampler is None:
        windows = classifier.nearest_windows(parameter, labels[0], seeds)
        examples = samples[np.concatenate(windows)]
    else:
        windows = classifier.fresh_windows(parameter, seeds, window)
        points = np.concatenate(windows)
        examples = classifier.gathered(classifier.sampled(sampler, points), len(points))
    classes = np.repeat(np.arange(phases), [len(each) for each in windows])
    draws = (_draw(classifying) for _ in tracked(repeats, "classifiers", shown=progress))
    networks = classifier.train_classifiers(examples, classes, draws, settings.steps // 3)
    del examples
    parts = [samples] if sampler is None else classifier.sampled(sampler, parameter)
    outputs = classifier.probabilities(networks, parts)

    unrefined = outputs.argmax(axis=2)
    refinement = Refinement(parameter, samples, sampler, speed.smoothing)
    for repeat in tracked(repeats, "refining", shown=progress):
        refinement.apply(outputs[repeat], refining)

    kmeans, seed_cnn, cnn = (
        Boundaries.over([label_changes(parameter, row, speed.smoothing) for row in rows])
        for rows in (labels, unrefined, outputs.argmax(axis=2))
    )
    collapsed = len(trained) - len(latents)
    return ScanResult(
        parameter=parameter,
        phases=phases,
        speed=speed,
        kmeans=kmeans,
        cnn=cnn,
        seed_cnn=seed_cnn,
        dimensions=dimensions,
        latent_size=size,
        explained=np.array([encoder.explained for encoder in trained]),
        collapsed=collapsed,
        silhouettes=silhouettes,
        latent_view=principal_view(latents[0])[:, :2],
        labels=labels,
        seeds=seeds,
        probabilities=outputs,
        notes=tuple(_notes(speed, {"k-means": kmeans, "the CNN": cnn}, collapsed)),
    )


def _draw(random: np.random.Generator) -> int:
    return int(random.integers(2**63))


def _usable(trained: list[Encoding], settings: ScanSettings) -> list[Encoding]:
    usable = [encoder for encoder in trained if not encoder.collapsed]
    if not usable:
        best = max(0, *(encoder.explained for encoder in trained))
        remedy = f"Raise steps above {settings.steps}"
        if settings.encoder == "vae":
            remedy = f"Lower kl_weight below {settings.kl_weight:g}, or use the encoder 'ae'"
        raise CollapsedEncoderError(
            f"The {settings.encoder.upper()} collapsed: it reconstructs {best:.0%} of the "
            f"samples' variance, so its boundaries would mean nothing. {remedy}."
        )
    return usable


def _partitions(
    latents: list[np.ndarray], settings: ScanSettings, progress: bool
) -> dict[int, list[Partition]]:
    distinct = min(len(np.unique(latent, axis=0)) for latent in latents)
    ks = set(range(2, min(settings.max_phases, distinct, len(latents[0]) - 1) + 1))
    ks.add(settings.phases or 2)
    return {
        k: [partition(latent, k, seed=settings.seed) for latent in latents]
        for k in tracked(sorted(ks), "k-means", shown=progress)
    }


def _label(
    latents: list[np.ndarray], found: list[Partition], parameter: np.ndarray, probes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each repeat's label for every sample, and each cluster's median seed."""
    labels, seeds = [], []
    for latent, clusters in zip(latents, found, strict=True):
        distances = [np.linalg.norm(latent - center, axis=1) for center in clusters.centers]
        labels.append(in_scan_order(np.argmin(distances, axis=0)))
        rows = probes[clusters.sample]
        members = labels[-1][rows] == np.arange(len(clusters.centers))[:, None]
        seeds.append(parameter[rows[np.where(members, clusters.sample_silhouettes, -2).argmax(1)]])
    # The lower median is one of the seeds. A mean of two could fall between the two parts of a
    # phase that the scan enters twice.
    return np.array(labels), np.quantile(seeds, 0.5, axis=0, method="lower")


def _notes(speed: SpeedPeaks, routes: dict[str, Boundaries], collapsed: int) -> Iterator[str]:
    peaks = len(speed.transitions)
    if peaks == 0:
        yield "No transition here: the speed has no peak inside the scan."
    if collapsed:
        yield f"{collapsed} of the encoders collapsed, and are left out."
    for name, route in routes.items():
        if route.agreeing < len(route.each):
            yield (
                f"Only {route.agreeing} of {len(route.each)} repeats of {name} agree on the "
                "number of boundaries; the mean and spread are theirs."
            )
        if route.each and len(route.mean) != peaks:
            yield (
                f"The number of transitions is {peaks} by the speed, but {len(route.mean)} by "
                f"{name}. Trust the speed."
            )
