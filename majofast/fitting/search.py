"""The search for the right valley of the misfit.

A slow change of the conductance with the gate comes from near an end, and a fast one from deep in
the wire. So a descent fits the slow changes first, and works its way inwards. It often slips by
half a wavelength on the way, mostly by missing a well. So several candidates are changed and start
again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from majofast.fitting.data import Data
from majofast.fitting.device import Device
from majofast.fitting.model import DeviceModel
from majofast.models.nanowire import KINETIC_CONSTANT, Nanowire
from majofast.support.checks import Floats

_SMALLEST_MODE, _DAMPED_MODE = 0.0015, 0.02  # of the largest
_MOST_GATES = 512
_WINDOW = 12  # gate steps
_BLUR = 0.45  # of sigma, at the first step
_FIRST_STEPS, _LATER_STEPS = 24, 18
_DRAWS = 32  # from the prior, of which the best is a start
_TRUST, _DAMPING = 100.0, 8.0  # of a trace and of a step, against a prior of 1
# From the best candidate to the worst: its share of the descents, and the failures that end it
_SHARES, _PATIENCE = (0.45, 0.25, 0.15, 0.15), (20, 8, 6, 6)
_PROGRESS = 0.03  # a fall of the misfit that is more than chance
# Of the data's spread. Parts that are met more closely weigh no more, or they would pin a slip.
_CLOSE_ENOUGH = 0.017
_SEAM = 0.04  # µm
_MOVES = {
    "trade an end": 0.2,
    "level a stretch": 0.3,
    "shift a stretch": 0.1,
    "dig a well": 0.17,
    "move a well": 0.23,
}
_WELL_DEPTH = 2.6  # in sigmas
_KEPT_END = 0.2  # of the length


@dataclass
class Candidate:
    """`misfit` is a mean logarithm, which rewards any part of the data that is met closely."""

    scores: Floats
    misfit: float
    rms: float
    failures: int = 0


class Search:
    """It works with a rough `model` of the leading modes, and with a part of large data.

    Given the scores of an `earlier` fit, it starts from that one's ends and settings, which the
    data determine best, and knows nothing of its middle.
    """

    def __init__(
        self, device: Device, modes: Floats, data: Data, seed: int, earlier: Floats | None = None
    ) -> None:
        sizes = np.linalg.norm(modes, axis=0)
        is_kept = sizes > _SMALLEST_MODE * sizes[0]
        self.model = DeviceModel(device, modes[:, is_kept], is_rough=True)
        self._to_weights = (modes / (sizes**2 + (_DAMPED_MODE * sizes[0]) ** 2)).T[is_kept]
        self._sigma, values = float(np.sqrt(np.mean(sizes**2))), device.values()
        step = abs(values["lever_arm"]) * np.diff(data.gate).mean()
        stride = _gate_stride(device.wire(values), self._sigma, step, len(data.gate))
        self._data = data.part(slice(None, None, stride))
        self._blur = np.clip(_BLUR * self._sigma / (stride * step), 3, _WINDOW)  # in gate steps
        self._judged = self._data.part(
            fields=_spread(len(data.field)), biases=_spread(len(data.bias))
        )
        self._random, self._waves = np.random.default_rng(seed), _waves(len(self._data.gate))
        self._floor = device.noise**2 / 4 + (_CLOSE_ENOUGH * float(np.nanstd(data.values))) ** 2
        self._positions = device.wire(values).positions
        self._well_area = np.pi * _velocity(device.wire(values), _WELL_DEPTH * self._sigma)
        self._modes, self._earlier = modes, earlier

    def candidates(self) -> Iterator[Candidate]:
        """The end of one descent after another, for ever."""
        pool: list[Candidate] = []
        while True:
            if len(pool) < len(_SHARES):
                found = self._descent(self._start(), np.geomspace(self._blur, 1.2, _FIRST_STEPS))
                pool.append(found)
            else:
                pool.sort(key=lambda one: one.misfit)
                rank, other = self._random.choice(len(pool), 2, replace=False, p=_SHARES)
                parent = pool[rank]
                start = self._changed(parent.scores, pool[other].scores)
                found = self._descent(start, np.geomspace(self._blur / 2, 1, _LATER_STEPS))
                if found.misfit > parent.misfit - _PROGRESS:
                    found.failures = parent.failures = parent.failures + 1
                pool[rank] = min(parent, found, key=lambda one: one.misfit)
                if found.failures >= _PATIENCE[rank]:
                    del pool[rank]
            yield found

    def _start(self) -> Floats:
        draws, data = self._random.normal(0, 0.8, (_DRAWS, self.model.size)), self._few_traces()
        if self._earlier is not None:
            weights, settings = np.split(self._earlier, [self._modes.shape[1]])
            x, length = self._positions, self._positions[0] + self._positions[-1]
            at_ends = expit((np.abs(x - length / 2) - (0.5 - _KEPT_END) * length) / _SEAM)
            mixed = at_ends * (self._modes @ weights) + (1 - at_ends) * self.model.potential(draws)
            draws = np.hstack([mixed @ self._to_weights.T, np.tile(settings, (_DRAWS, 1))])
        return min(draws, key=lambda scores: self._rated(scores, data, 2).misfit)

    def _changed(self, scores: Floats, other: Floats) -> Floats:
        """The scores after one of the `_MOVES`. The `other` ones may give an end."""
        random, x, model = self._random, self._positions, self.model
        potential, length = model.potential(scores), x[0] + x[-1]
        first, last = np.sort(random.uniform([-0.05, 0.35], [0.65, 1.05])) * length
        inside = expit((x - first) / _SEAM) * expit((last - x) / _SEAM) + 1e-9
        match random.choice(list(_MOVES), p=list(_MOVES.values())):
            case "trade an end":
                seam = random.uniform(0.2, 0.8) * length
                beyond = expit(random.choice([-1, 1]) * (x - seam) / _SEAM)
                change = beyond * (model.potential(other) - potential)
            case "level a stretch":
                mean = np.average(potential, weights=inside)
                change = inside * (random.normal(mean, 0.2 * self._sigma) - potential)
            case "shift a stretch":
                shifted = np.interp(x + random.normal(0, 2 * _SEAM), x, potential)
                change = inside * (shifted - potential)
            case "dig a well":
                change = self._well(potential, 0.5)
            case "move a well":
                change = self._well(potential, 0.5) - self._well(potential, 2)
        return np.append(self._to_weights @ (potential + change), scores[model.mode_count :])

    def _well(self, potential: Floats, preference: float) -> Floats:
        """One that adds a phase of about π, by `preference` where the potential is low already."""
        random, x = self._random, self._positions
        middle = random.choice(x, p=softmax(-preference * potential / self._sigma))
        width = random.uniform(0.7, 1.3) * self._well_area / (_WELL_DEPTH * self._sigma)
        shape = np.exp(-np.pi * ((x - middle) / width) ** 2) / width
        return -random.uniform(0.8, 1.2) * self._well_area * shape

    def _descent(self, scores: Floats, blurs: Floats) -> Candidate:
        """Damped Gauss-Newton steps. Each window and frequency weighs as much as it is met."""
        trust = _TRUST / len(self._data.gate)
        for step, blur in enumerate(blurs):
            passed = np.exp(-((np.pi / _WINDOW * np.arange(_WINDOW) * blur) ** 2) / 2)
            passed = passed[passed > 0.05, None, None, None]
            found = self.model.with_slopes(scores, self._few_traces(), by_settings=step % 3 == 0)
            residual, slopes = (self._spectrum(one, len(passed)) for one in found)
            weights = (passed * np.sqrt(trust / self._power(residual))).astype(np.float32)
            slopes = (slopes * weights).reshape(residual.size, -1)
            moved, kept = np.split(scores, [slopes.shape[1]])
            curvature = slopes.T @ slopes + (1 + _DAMPING) * np.eye(len(moved))
            change = np.linalg.solve(curvature, (residual * weights).ravel() @ slopes + moved)
            scores = np.append(moved - change, kept)
        return self._rated(scores, self._judged, _WINDOW)

    def _rated(self, scores: Floats, data: Data, frequencies: int) -> Candidate:
        residual = np.nan_to_num(self.model.conductances(scores, data) - data.values)
        misfit = np.log(self._power(self._spectrum(residual, frequencies))).mean()
        return Candidate(scores, float(misfit), float(np.sqrt(np.mean(residual**2))))

    def _few_traces(self) -> Data:
        """Two fields, at a bias and at its negative, which share a solve."""
        data = self._data
        bias = self._random.integers(len(data.bias))
        biases = np.unique([bias, np.abs(data.bias + data.bias[bias]).argmin()])
        return data.part(fields=self._random.permutation(len(data.field))[:2], biases=biases)

    def _spectrum(self, values: NDArray[Any], frequencies: int) -> NDArray[np.float32]:
        """Over (window, frequency, cosine or sine, conductance, all else)."""
        waves = self._waves[:, :frequencies]
        flat = values.reshape(len(values), -1).astype(np.float32, copy=False)
        spectrum = waves.reshape(-1, len(values)) @ flat
        return spectrum.reshape(*waves.shape[:3], values.shape[1], -1)

    def _power(self, spectrum: NDArray[np.float32]) -> NDArray[np.float32]:
        return (spectrum**2).mean(axis=(2, 4), keepdims=True) + self._floor


def _waves(count: int) -> NDArray[np.float32]:
    """In overlapping windows along the gate, over (window, frequency, cosine or sine, gate)."""
    steps, middles = np.arange(count), np.linspace(0, count - 1, round(count / _WINDOW) + 1)
    windows = np.cos(np.pi / 2 * np.clip((steps - middles[:, None]) / middles[1], -1, 1))
    phases = np.pi / _WINDOW * np.outer(np.arange(_WINDOW), steps)
    waves = windows[:, None, None] * np.stack([np.cos(phases), np.sin(phases)], axis=1)
    return (waves / np.sqrt(_WINDOW)).astype(np.float32)


def _gate_stride(wire: Nanowire, sigma: float, step: float, count: int) -> int:
    """A `step` of μ far below ħv / L shows nothing new, for an electron with the energy sigma."""
    finest = _velocity(wire, sigma) / wire.length
    return max(min(int(1.2 * finest / step), count // 128), -(-count // _MOST_GATES))


def _velocity(wire: Nanowire, energy: float) -> float:
    """ħv in meV µm, of an electron with this kinetic energy."""
    return 2 * np.sqrt(KINETIC_CONSTANT / wire.mass * energy) / 1000


def _spread(count: int) -> NDArray[np.intp]:
    """Up to four of so many places."""
    return np.unique(((np.arange(4) + 0.5) * count / 4).astype(np.intp))
