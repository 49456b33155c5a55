"""How far a classifier's answers can be trusted, measured on wires whose truth is known."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from majofast.inference.answer import CONFIDENT, Classification
from majofast.inference.curve_verdict import classify_curve
from majofast.measured.data import make_curve

if TYPE_CHECKING:
    from majofast.inference.classifier import Classifier


def reliability(p: np.ndarray, truth: np.ndarray, bins: int = 10) -> np.ndarray:
    """Rows of mean probability, true share and count, over the equal bins that are occupied."""
    index = np.minimum((p * bins).astype(int), bins - 1)
    count = np.bincount(index)
    sums = np.stack([np.bincount(index, p), np.bincount(index, truth), count**2], axis=1)
    return sums[count > 0] / count[count > 0, None]


def calibration_error(p: np.ndarray, truth: np.ndarray) -> float:
    """The expected calibration error: the mean distance of the reliability curve from ideal."""
    stated, found, count = reliability(p, truth).T
    return float(np.average(np.abs(stated - found), weights=count))


class Outcome(NamedTuple):
    """What was said of a device and what is true: of each field's phase, and of its disorder."""

    p_topological: np.ndarray
    topological: np.ndarray
    sigma_quantiles: Sequence[float] | np.ndarray
    sigma: float


def score_outcomes(outcomes: Sequence[Outcome], tested: int) -> dict[str, Any]:
    """The scores for curves and for maps alike. Of those `tested`, the refused have no outcome."""
    if not outcomes:
        return {"refused": 1.0}
    probabilities, phases, quantiles, sigma = zip(*outcomes, strict=True)
    p, truth = np.concatenate(probabilities), np.concatenate(phases)
    lower, median, upper = np.transpose(quantiles)
    return {
        "refused": 1 - len(outcomes) / tested,
        "calibration_error": calibration_error(p, truth),
        "precision": share(truth[p > CONFIDENT]),
        "recall": share(p[truth] > CONFIDENT),
        "reliability": reliability(p, truth).tolist(),
        "sigma_coverage": share((lower <= sigma) & (upper >= sigma)),
        "sigma_rmse": float(np.sqrt(np.mean(np.square(median - sigma)))),
    }


def share(flags: np.ndarray | Sequence[bool]) -> float:
    """The share that is true, or NaN of none."""
    return float(np.mean(flags)) if len(flags) else np.nan


def classify_rows(
    model: "Classifier", zeeman: np.ndarray, energy: np.ndarray, length: np.ndarray
) -> list[Classification]:
    """`classify` for each row of curves, with all its checks."""
    curves = zip(zeeman, energy, length.tolist(), strict=True)
    return [
        classify_curve(make_curve(fields, levels), size, model) for fields, levels, size in curves
    ]


def score(
    answers: Sequence[Classification], truth: Sequence[np.ndarray], sigma: np.ndarray
) -> dict[str, Any]:
    """Accuracy of `answers`, given where each wire is topological and its true disorder."""
    outcomes = []
    for answer, phases, disorder in zip(answers, truth, sigma, strict=True):
        if (p := answer.p_topological) is not None and answer.sigma_interval is not None:
            quantiles = np.insert(answer.sigma_interval, 1, np.array(answer.sigma))
            outcomes.append(Outcome(p, phases[: len(p)], quantiles, disorder))
    verdicts = dict(Counter(answer.verdict for answer in answers))
    return {"curves": len(answers), "verdicts": verdicts} | score_outcomes(outcomes, len(answers))
