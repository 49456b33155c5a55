"""What the pipeline finds in a scan."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from majofast.learn.scan.boundaries import Boundaries
from majofast.learn.scan.speed import SpeedPeaks


@dataclass(frozen=True, eq=False)
class ScanResult:
    """The phases of a scan. Arrays along the scan follow `parameter`, which ascends.

    Attributes
    ----------
    phases : int
        The number of distinct phases; 1 if the speed has no peak. No network is then trained,
        and all that would come from one is empty.
    speed : SpeedPeaks
        The speed along the scan and its peaks: the most accurate of the three routes.
    kmeans, seed_cnn, cnn : Boundaries
        The boundaries from clustering, from the CNN that knows the seeds alone, and from the CNNs
        that then close in on them.
    dimensions : dict
        For each bottleneck tried, the dimensions that hold 99% of the latent variance.
    latent_size : int
        The size of the bottleneck that was used.
    explained : ndarray
        The share of variance that each repeat reconstructs, collapsed ones included.
    collapsed : int
        The repeats that collapsed. They are left out of all that follows.
    silhouettes : dict
        For each number of clusters, the mean silhouette of each repeat.
    latent_view : ndarray, shape (n, 2)
        The first two principal components of the first repeat's latent vectors.
    labels : ndarray, shape (repeats, n)
        Each sample's cluster, numbered in order of first appearance.
    seeds : ndarray, shape (phases,)
        The parameter value of each cluster's highest silhouette: the median over repeats.
    probabilities : ndarray, shape (repeats, n, phases)
        For each sample, the output of the last CNN that judged it.
    notes : tuple of str
        What to know before trusting the boundaries.
    """

    parameter: np.ndarray
    phases: int
    speed: SpeedPeaks
    notes: tuple[str, ...] = ()
    kmeans: Boundaries = field(default_factory=lambda: Boundaries.over([]))
    cnn: Boundaries = field(default_factory=lambda: Boundaries.over([]))
    seed_cnn: Boundaries = field(default_factory=lambda: Boundaries.over([]))
    dimensions: dict[int, list[int]] = field(default_factory=dict)
    latent_size: int | None = None
    explained: np.ndarray = field(default_factory=lambda: np.empty(0))
    collapsed: int = 0
    silhouettes: dict[int, list[float]] = field(default_factory=dict)
    latent_view: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    labels: np.ndarray = field(default_factory=lambda: np.empty((0, 0), int))
    seeds: np.ndarray = field(default_factory=lambda: np.empty(0))
    probabilities: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 1)))

    @property
    def transitions(self) -> dict[str, list[float]]:
        """The transitions by route: "kmeans", "cnn" and "speed_peak"."""
        return {
            "kmeans": self.kmeans.mean.tolist(),
            "cnn": self.cnn.mean.tolist(),
            "speed_peak": self.speed.transitions.tolist(),
        }

    @property
    def best_k(self) -> int | None:
        """The number of clusters that the silhouette alone prefers. It is never 1."""
        return max(self.silhouettes, key=lambda k: np.mean(self.silhouettes[k]), default=None)

    def summary(self) -> dict[str, Any]:
        """All but the arrays along the scan."""
        routes = {"kmeans": self.kmeans, "cnn": self.cnn}
        return {
            "phases": self.phases,
            "transitions": self.transitions,
            "seed_cnn": self.seed_cnn.mean.tolist(),
            "spread": {name: route.spread.tolist() for name, route in routes.items()},
            "agreeing_repeats": {name: route.agreeing for name, route in routes.items()},
            "each_repeat": {name: [x.tolist() for x in r.each] for name, r in routes.items()},
            "latent_size": self.latent_size,
            "dimensions": self.dimensions,
            "explained_variance": self.explained.tolist(),
            "collapsed": self.collapsed,
            "silhouette": {k: float(np.mean(scores)) for k, scores in self.silhouettes.items()},
            "best_k": self.best_k,
            "seeds": self.seeds.tolist(),
            "notes": list(self.notes),
        }
