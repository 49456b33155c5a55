"""The standard models of a tunnel spectrum, fitted to one trace.

The conductance is that of Blonder, Tinkham and Klapwijk at the energy E + iΓ, for two spins that
are shifted by ±h, smeared by the temperature. At zero transparency it is Dynes's density of states.
Two terms allow for real junctions: the barrier bends the background as exp(bend E²), and scattering
between the spins gives the inner pair of split peaks more than half the weight.
"""

from operator import attrgetter
from typing import NamedTuple

import numpy as np
import scipy

from majofast.measured.measuring.estimate import Estimate, estimate

_BOLTZMANN = 0.08617333  # meV/K
_WINDOW = 3.0  # in energies of the coherence peaks
_POOR = 0.03  # of the trace's range: the misfit that is left beyond the noise
_FEWEST_POINTS = 12
_CELLS = 300
_COST = attrgetter("cost")
# In units of the energy and the height of the peaks.
_LIMITS = {
    "delta": (0.1, 2.0),
    "gamma": (1e-4, 2.0),
    "thermal": (2e-3, 1.0),
    "transparency": (0.0, 1.0),
    "normal": (0.0, 10.0),
    "bend": (-0.3, 0.3),
    "splitting": (0.0, 1.0),
    "inner_share": (0.45, 0.7),
    "state_energy": (0.0, 0.8),
    "state_height": (0.0, 1.0),
    "state_width": (0.03, 0.25),
}
# Distances from Δ, in units of it, that crowd towards the singularity.
_NODES = 1e-4 * np.sinh(np.linspace(-np.arcsinh(1e4), np.arcsinh(2e6), 500))


class Fit(NamedTuple):
    """The best fit to the trace, averaged with its mirror image. Energies are in meV.

    Attributes
    ----------
    model
        "Dynes" if the transparency cannot be told from zero, and otherwise "BTK".
    delta
        If a state in the gap or a hidden splitting fits better, twice the error reaches that Δ too.
    temperature
        In K. It includes the smearing by a lock-in's excitation.
    splitting
        The energy h by which each spin is shifted, or None if the trace needs none.
    misfit, is_poor
        The rms residual beyond the noise, over the trace's range. Do not quote a poor fit.
    energy, measured, fitted
        The points of the trace, and the model there.
    """

    model: str
    delta: Estimate
    broadening: Estimate
    temperature: Estimate
    transparency: Estimate
    splitting: Estimate | None
    misfit: float
    is_poor: bool
    energy: np.ndarray
    measured: np.ndarray
    fitted: np.ndarray


class _Solution(NamedTuple):
    parameters: dict[str, Estimate]
    residuals: np.ndarray
    cost: float


def model_conductance(energy: np.ndarray, values: dict[str, float]) -> np.ndarray:
    """dI/dV at ascending energies. `values` may leave out the splitting and the state."""
    delta, thermal, transparency = values["delta"], values["thermal"], values["transparency"]
    z = 1 + _NODES + 1j * values["gamma"] / delta
    andreev = z - np.sqrt(z - 1) * np.sqrt(z + 1)
    size, reflection = np.abs(andreev) ** 2, 1 - transparency
    cold = 1 + transparency * size - reflection * size**2
    cold /= np.abs(1 - reflection * andreev**2) ** 2

    # Averaged over even cells through its integral, so that no cell can miss the singularity.
    nodes = delta * z.real
    integral = np.r_[0, np.cumsum(np.diff(nodes) * (cold[1:] + cold[:-1]) / 2)]
    cell = energy[-1] / _CELLS
    reach = int(10 * thermal / cell) + 2
    edges = cell * (np.arange(-reach, _CELLS + reach + 2) - 0.5)
    shift, share = values.get("splitting", 0.0), values.get("inner_share", 0.5)
    places = np.r_[0, np.abs(edges)] + [[shift], [-shift]]
    current = [share, 1 - share] @ (np.sign(places) * np.interp(np.abs(places), nodes, integral))
    cells = np.diff(np.sign(edges) * (current[1:] - current[0])) / cell

    fermi = np.diff(np.tanh(cell * (np.arange(-reach, reach + 2) - 0.5) / (2 * thermal)))
    warm = np.convolve(cells, fermi / fermi.sum(), "valid")
    background = values["normal"] * np.exp(values["bend"] * energy**2)
    conductance = background * np.interp(energy, cell * np.arange(_CELLS + 1), warm)
    if "state_height" in values:
        distance = (energy - values["state_energy"]) / values["state_width"]
        conductance += values["state_height"] * np.exp(-(distance**2) / 2)
    return conductance


def fit_trace(energy: np.ndarray, trace: np.ndarray, peak: float, inner: list[float]) -> Fit | None:
    """Fit a trace with coherence peaks near `peak`, and with further pairs at `inner` energies."""
    energy, trace = energy[energy <= _WINDOW * peak], trace[energy <= _WINDOW * peak]
    if len(energy) < _FEWEST_POINTS or (height := trace.max()) <= 0 or not np.ptp(trace):
        return None
    x, y = energy / peak, trace / height
    start = {"delta": 0.9, "gamma": 0.03, "thermal": 0.05, "transparency": 0.02}
    start |= {"normal": max(y[-1], 0.01), "bend": 0.0}

    def best_of(*changes: dict[str, float]) -> _Solution:
        return min((_solve(x, y, start | each) for each in changes), key=_COST)

    lows = [each / peak for each in inner[-2:]] or [0.7]
    plain = best_of({}, {"transparency": 0.7})
    split = best_of(
        *({"delta": 0.46 * (1 + at), "splitting": (1 - at) / 2, "inner_share": 0.5} for at in lows)
    )
    state = best_of({"state_energy": min(lows[-1], 0.5), "state_height": 0.1, "state_width": 0.1})
    # With only one peak to show for it, a splitting stands in for some other broadening.
    tops, _ = scipy.signal.find_peaks(y + split.residuals, prominence=0.01, distance=3)
    best = split if len(tops) > 1 and split.cost < 0.5 * plain.cost else plain
    found = best.parameters
    delta, other = found["delta"], min(best, split, state, key=_COST).parameters["delta"]
    # An error of the bias offset blurs the folded trace by a part of a step.
    doubts = max(delta.error, other.error), (other.value - delta.value) / 1.8, x[1] / np.sqrt(12)
    delta = estimate(delta.value, *doubts)

    noise = np.median(np.abs(np.diff(best.residuals, 2))) / (0.6745 * np.sqrt(6))
    misfit = float(np.sqrt(max(np.mean(best.residuals**2) - noise**2, 0)) / np.ptp(y))
    is_at_limit = np.isclose(delta.value, _LIMITS["delta"]).any()
    return Fit(
        "BTK" if found["transparency"].value > 2 * found["transparency"].error else "Dynes",
        delta * peak,
        found["gamma"] * peak,
        found["thermal"] * (peak / _BOLTZMANN),
        found["transparency"],
        found["splitting"] * peak if best is split else None,
        misfit,
        bool(misfit > _POOR or delta.error > 0.25 * delta.value or is_at_limit),
        energy,
        trace,
        trace + height * best.residuals,
    )


def _solve(x: np.ndarray, y: np.ndarray, start: dict[str, float]) -> _Solution:
    """Vary the parameters in `start`. The soft loss keeps a spike from pulling the edge."""
    lowest, highest = np.transpose([_LIMITS[name] for name in start])
    result = scipy.optimize.least_squares(
        lambda values: model_conductance(x, dict(zip(start, values, strict=True))) - y,
        list(start.values()),
        bounds=(lowest, highest),
        loss="soft_l1",
        f_scale=0.05,
        ftol=1e-4,
        max_nfev=60,
    )
    # Residuals that keep their sign over many points count as one, and so widen the errors.
    stretches = 1 + np.count_nonzero(np.diff(np.sign(result.fun)))
    variance = np.sum(result.fun**2) / max(2 * stretches - len(start), 1)
    # No parameter is less well known than its allowed range.
    prior = np.diag(variance / (highest - lowest) ** 2 + 1e-12)
    errors = np.sqrt(variance * np.diag(np.linalg.inv(result.jac.T @ result.jac + prior)))
    parameters = dict(zip(start, map(estimate, result.x, errors), strict=True))
    return _Solution(parameters, result.fun, result.cost)
