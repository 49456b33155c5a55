"""From labels along a scan to phase boundaries, and their statistics over repeats."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d


@dataclass(frozen=True, eq=False)
class Boundaries:
    """The boundaries that one route found, over its repeats.

    Attributes
    ----------
    mean, spread : ndarray
        Each boundary's mean and sample standard deviation over the agreeing repeats. The spread
        is NaN for a single repeat. It measures repeatability, not the distance from the truth.
    agreeing : int
        How many repeats found the commonest number of boundaries.
    each : tuple of ndarray
        The boundaries of every repeat, agreeing or not.
    """

    mean: np.ndarray
    spread: np.ndarray
    agreeing: int
    each: tuple[np.ndarray, ...]

    @classmethod
    def over(cls, repeats: Sequence[np.ndarray]) -> "Boundaries":
        """Summarise the boundaries of each repeat."""
        if not repeats:
            return cls(np.empty(0), np.empty(0), 0, ())
        votes = Counter(map(len, repeats))
        count = max(sorted(votes), key=votes.__getitem__)
        agreeing = np.array([found for found in repeats if len(found) == count])
        shifts = agreeing - agreeing[0]  # so that equal repeats have a spread of exactly zero
        spread = shifts.std(axis=0, ddof=1) if len(agreeing) > 1 else np.full(count, np.nan)
        return cls(agreeing.mean(axis=0), spread, len(agreeing), tuple(repeats))


def label_changes(parameter: np.ndarray, labels: np.ndarray, smoothing: float) -> np.ndarray:
    """The midpoints where the label changes, after a local vote if the samples are noisy."""
    if smoothing:
        votes = np.eye(labels.max() + 1)[labels]
        labels = gaussian_filter1d(votes, 2 * smoothing, axis=0).argmax(axis=1)
    changes = np.flatnonzero(np.diff(labels))
    return (parameter[changes] + parameter[changes + 1]) / 2


def in_scan_order(labels: np.ndarray) -> np.ndarray:
    """`labels` renumbered by first appearance, so that repeats can be compared."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
