"""The corrections that every model fits on devices that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

QUANTILES = (0.05, 0.5, 0.95)


@dataclass(frozen=True)
class Calibration:
    """For one kind of input. With no `verdict_logit`, it never supports a topological verdict.

    Below the `sure_logit`, which few wires with a hidden level reach, the gap may be 0.
    """

    logit_scale: float = 1.0
    logit_shift: float = 0.0
    sigma_margins: Sequence[float] = (0.0, 0.0)
    refusal_threshold: float = 0.0
    gap_margins: Sequence[float] = (0.0, 0.0)
    verdict_logit: float | None = None
    sure_logit: float | None = None

    @classmethod
    def fitted(
        cls,
        logits: np.ndarray,
        labels: np.ndarray,
        intervals: ArrayLike,
        sigmas: ArrayLike,
        strangeness: Sequence[np.ndarray],
        refused: float,
    ) -> Self:
        """Platt scaling, conformal margins for sigma, and a threshold that refuses a set share."""
        threshold = float(np.quantile(strangeness, 1 - refused)) if strangeness else 0.0
        return cls(*_platt_scaling(logits, labels), interval_margins(intervals, sigmas), threshold)

    def apply(
        self, logits: np.ndarray, sigma: np.ndarray, strangeness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A network's outputs, corrected."""
        logits = self.logit_scale * logits + self.logit_shift
        return logits, widened(sigma, self.sigma_margins), strangeness - self.refusal_threshold


def _platt_scaling(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The scale and the shift of the logits that make them the best probabilities."""

    def cost(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = line[0] * logits + line[1]
        excess = expit(fitted) - labels
        gradient = np.array([np.mean(excess * logits), np.mean(excess)])
        return np.mean(np.logaddexp(0, fitted) - labels * fitted), gradient

    best = minimize(cost, [1.0, 0.0], jac=True, bounds=[(0.1, 3), (-5, 5)])
    return float(best.x[0]), float(best.x[1])


def interval_margins(quantiles: ArrayLike, truth: ArrayLike) -> tuple[float, float]:
    """How far the outer two of each row of `QUANTILES` must move to miss 5% of the time each."""
    lower, _, upper = np.transpose(quantiles)
    below, above = np.quantile([lower - truth, truth - upper], QUANTILES[2], axis=1)
    return float(below), float(above)


def widened(quantiles: np.ndarray, margins: Sequence[float]) -> np.ndarray:
    """The `QUANTILES` along the last axis, with the outer two moved by their margins."""
    lower, median, upper = np.moveaxis(quantiles, -1, 0)
    lower, upper = np.minimum(lower - margins[0], median), np.maximum(upper + margins[1], median)
    return np.stack([lower, median, upper], axis=-1)
