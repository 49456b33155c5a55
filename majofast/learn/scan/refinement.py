"""Growing the labelled regions towards each other, until they meet at a transition.

Seeds lie far from a transition, so a CNN that knows only them puts the boundary halfway between
them, by the distance between samples. Labelling more on both sides of that boundary and training
again moves it to where the samples change fastest.
"""

from dataclasses import dataclass

import numpy as np

from majofast.learn.scan import classifier
from majofast.learn.scan.boundaries import label_changes

# The share of its reach that a round keeps: more while the boundary moves, lest it be stranded.
KEPT_AT_REST, KEPT_IN_MOTION = 2 / 3, 0.9
STEPS = 30
FRESH_POINTS, MOST_POINTS, FEWEST_POINTS = 16, 256, 8


@dataclass(frozen=True)
class Refinement:
    """The scan whose boundaries are refined. `smoothing` is the speed's, in samples."""

    parameter: np.ndarray
    samples: np.ndarray
    sampler: classifier.Sampler | None
    smoothing: float

    def apply(self, probabilities: np.ndarray, random: np.random.Generator) -> None:
        """Rewrite one repeat's `probabilities` (n, phases) around each of its boundaries."""
        found = label_changes(self.parameter, probabilities.argmax(axis=1), self.smoothing)
        stretches = np.searchsorted(found, self.parameter)
        phases = [probabilities[stretches == n].mean(0).argmax() for n in range(len(found) + 1)]
        limits = np.r_[self.parameter[0], (found[1:] + found[:-1]) / 2, self.parameter[-1]]
        for n, boundary in enumerate(found):
            self._close_in(probabilities, boundary, limits[n : n + 2], phases[n : n + 2], random)

    def _close_in(
        self,
        probabilities: np.ndarray,
        boundary: float,
        limits: np.ndarray,
        phases: list,
        random: np.random.Generator,
    ) -> None:
        reach = np.abs(limits - boundary).max()
        fewest = 2 if self.sampler and not self.smoothing else FEWEST_POINTS * (1 + self.smoothing)
        while True:
            low, high = np.clip([boundary - reach, boundary + reach], *limits)
            rows = np.flatnonzero((self.parameter >= low) & (self.parameter <= high))
            if len(rows) < fewest:
                return
            points, samples = self._within(low, high, rows)
            # The outer quarters take the phases of their sides.
            quarter = len(points) // 4
            examples = np.concatenate([samples[:quarter], samples[-quarter:]])
            if (examples == examples[0]).all():
                return
            # With the same initial weights, each round would push the boundary the same way.
            seed = int(random.integers(2**63))
            networks = classifier.train_classifiers(
                examples, np.arange(2).repeat(quarter), [seed], STEPS
            )
            beyond = classifier.probabilities(networks, [samples])[0, :, 1]
            shift = _crossing(points, beyond) - boundary
            boundary += shift
            reach = np.clip(8 * abs(shift), KEPT_AT_REST * reach, KEPT_IN_MOTION * reach)
            beyond = np.interp(self.parameter[rows], points, beyond)
            probabilities[rows] = 0
            probabilities[rows, phases[0]] += 1 - beyond
            probabilities[rows, phases[1]] += beyond

    def _within(self, low: float, high: float, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.sampler is None:
            rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_POINTS)).astype(int)]
            return self.parameter[rows], self.samples[rows]
        points = np.linspace(low, high, MOST_POINTS if self.smoothing else FRESH_POINTS)
        return points, np.concatenate(list(classifier.sampled(self.sampler, points)))


def _crossing(points: np.ndarray, beyond: np.ndarray) -> float:
    """Where `beyond` rises through one half. Sorted, it does so once even with noise."""
    return float(np.interp(0.5, np.sort(beyond), points))
