"""Errors of predictions on test wires, and the baseline that they must beat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from majofast.errors import InputError
from majofast.learn.curves import same_fields
from majofast.learn.features import log_splitting
from majofast.learn.predictor import Prediction, VisibilityPredictor
from majofast.learn.torch_state import isolated
from majofast.learn.wires import Wires
from majofast.support.checks import whole_number

HISTOGRAM_EDGES = np.linspace(-1, 1, 51)


@dataclass(frozen=True)
class Errors:
    """How predictions differ from the truth on some wires.

    Attributes
    ----------
    visibility_error, visibility_mean, visibility_square
        Per wire, the means over the fields of the squared error, the true TV and its square.
    histogram
        Counts of (true, predicted) TV between `HISTOGRAM_EDGES`.
    """

    wires: Wires
    predicted_sigma: np.ndarray
    visibility_error: np.ndarray
    visibility_mean: np.ndarray
    visibility_square: np.ndarray
    histogram: np.ndarray

    @classmethod
    def of(cls, predict: Callable[[Wires], Prediction], wires: Wires, chunk: int) -> "Errors":
        """Score `predict`, which is called on `chunk` numbers of E_s at a time."""
        columns, histogram = [], np.zeros([len(HISTOGRAM_EDGES) - 1] * 2)
        for part in wires.chunks(chunk):
            (predicted, sigma), true = predict(part), part.read("visibility").clip(-1, 1)
            means = [x.mean(axis=1, dtype=float) for x in ((predicted - true) ** 2, true, true**2)]
            columns.append([sigma, *means])
            histogram += np.histogram2d(true.ravel(), predicted.ravel(), HISTOGRAM_EDGES)[0]
        sigma, error, mean, square = np.concatenate(columns, axis=1)
        return cls(wires, sigma, error, mean, square, histogram)

    def scores(self, sigma_max: float = np.inf) -> dict[str, float]:
        """RMSE and R² of TV and sigma, over the wires up to `sigma_max`."""
        chosen = self.wires.sigma <= sigma_max
        sigma = self.wires.sigma[chosen]
        spread = self.visibility_square[chosen].mean() - self.visibility_mean[chosen].mean() ** 2
        scores: dict[str, float] = {"wires": int(chosen.sum())}
        for name, error, variance in (
            ("visibility", self.visibility_error[chosen].mean(), spread),
            ("sigma", np.mean((self.predicted_sigma[chosen] - sigma) ** 2), sigma.var()),
        ):
            scores[f"{name}_rmse"] = float(np.sqrt(error))
            scores[f"{name}_r2"] = float(1 - error / variance) if variance > 1e-12 else np.nan
        return scores


def evaluate(predictor: VisibilityPredictor, wires: Wires) -> Errors:
    """The errors of `predictor` on `wires`, which must have its physics, leads and fields."""
    predictor.domain.check_wires(wires)
    return Errors.of(lambda w: predictor.extrapolate(w.read("splitting"), w.length), wires, 2**18)


def evaluate_neighbors(training: Wires, wires: Wires, neighbors: int = 10) -> Errors:
    """The errors of the mean over the nearest training wires, in log E_s and log L."""
    neighbors = whole_number("neighbors", neighbors, 1, 10_000)
    if wires.fields != training.fields or not (
        wires.zeeman is None
        or training.zeeman is None
        or same_fields(wires.zeeman, training.zeeman)
    ):
        raise InputError("the wires must be on the same fields as the training wires")
    return Errors.of(lambda w: _neighbor_mean(training, w, neighbors), wires, 2**21)


@isolated()
def _neighbor_mean(training: Wires, wires: Wires, neighbors: int) -> Prediction:
    queries = _place(wires)
    distances, nearest = (
        queries.new_empty(len(wires), 0),
        torch.empty(len(wires), 0, dtype=torch.long),
    )
    start = 0
    for part in training.chunks(2**24 // len(wires) * training.fields // 8):
        indices = torch.arange(start, start := start + len(part)).expand(len(wires), -1)
        distances = torch.cat([distances, torch.cdist(queries, _place(part))], 1)
        distances, kept = distances.topk(min(neighbors, distances.shape[1]), largest=False)
        nearest = torch.cat([nearest, indices], 1).gather(1, kept)
    ranks = [training[column] for column in nearest.numpy().T]
    visibility = np.mean([rank.read("visibility") for rank in ranks], axis=0)
    return Prediction(visibility, np.mean([rank.sigma for rank in ranks], axis=0))


def _place(wires: Wires) -> torch.Tensor:
    curves = log_splitting(torch.from_numpy(wires.read("splitting"))) / wires.fields**0.5
    return torch.cat([curves, 0.2 * torch.tensor(wires.length[:, None]).float().log()], 1)
