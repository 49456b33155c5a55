"""The bottom of one valley of the misfit, and the Gaussian posterior around it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from majofast.fitting.data import Data
from majofast.fitting.model import DeviceModel
from majofast.fitting.residual import noise_levels
from majofast.observables.pieces import pieces
from majofast.support.checks import Floats

_SLOPES_AT_ONCE = 2**21
_MOST_STEPS = 12


class Posterior(NamedTuple):
    """`spread` turns standard normal numbers into deviations from the best `scores`."""

    scores: Floats
    spread: Floats
    residual: Floats

    @classmethod
    def near(cls, start: Floats, model: DeviceModel, data: Data, noise: Floats) -> "Posterior":
        """By least squares on all data, with a `noise` for each conductance."""
        spread = _spread(_derivatives(start, model, data, noise)[1])
        known: dict[bytes, tuple[Floats, Floats]] = {}

        # In these coordinates the valley is round, and a unit is one standard deviation.
        def derivatives(place: Floats) -> tuple[Floats, Floats]:
            if (key := place.tobytes()) not in known:
                known[key] = _derivatives(start + spread @ place, model, data, noise)
            return known[key]

        def cost(place: Floats) -> float:
            scores = start + spread @ place
            residual = (model.conductances(scores, data) - data.values) / noise
            return float(np.nansum(residual**2) + scores @ scores) / 2

        place = minimize(
            cost,
            np.zeros(model.size),
            method="trust-exact",
            jac=lambda place: derivatives(place)[0] @ spread,
            hess=lambda place: spread.T @ derivatives(place)[1] @ spread,
            options={"gtol": 0.3, "maxiter": _MOST_STEPS, "initial_trust_radius": 500},
        ).x
        scores = start + spread @ place
        residual = data.values - model.conductances(scores, data)
        return cls(scores, _spread(derivatives(place)[1]), residual)

    def reweighted(self, model: DeviceModel, data: Data) -> "Posterior":
        """With the noise that each conductance has turned out to have."""
        return self.near(self.scores, model, data, noise_levels(self.residual, model.device.noise))

    def squares(self) -> float:
        return float(np.nansum(self.residual**2))

    def draws(self, count: int) -> Floats:
        """Over (draws, scores)."""
        normal = np.random.default_rng(0).normal(size=(count, len(self.scores)))
        return self.scores + normal @ self.spread.T


def _derivatives(
    scores: Floats, model: DeviceModel, data: Data, noise: Floats
) -> tuple[Floats, Floats]:
    """The cost's gradient, and Gauss and Newton's curvature."""
    gradient, curvature = scores.copy(), np.eye(len(scores))
    room = _SLOPES_AT_ONCE // (4 * len(scores) * model.energy_count(scores, data))
    for gates, fields in pieces([len(data.gate), len(data.field)], max(room, 16)):
        residual, slopes = model.with_slopes(scores, data.part(gates, fields))
        slopes = (slopes / noise[..., None]).reshape(-1, len(scores))
        gradient += (residual / noise).ravel() @ slopes
        curvature += slopes.T @ slopes
    return gradient, curvature


def _spread(curvature: Floats) -> Floats:
    return solve_triangular(np.linalg.cholesky(curvature).T, np.eye(len(curvature)))
