"""The voltages on a row of gates that give a wire its largest topological gap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize
from scipy.special import logsumexp, softmax

from majofast.errors import InputError
from majofast.models.nanowire import Nanowire
from majofast.observables.gradients.gradient import gradient
from majofast.observables.levels import spectrum
from majofast.observables.topology import ring_invariant, visibility
from majofast.support.checks import (
    Floats,
    axis,
    instance,
    number,
    positive,
    real_array,
    whole_number,
)

_LEVELS = 6
_SOFTNESS = 0.005  # of the pairing: levels this close to the second rise with it
_OFFSETS = 21
_MOST_SOLVES = 150


@dataclass(frozen=True)
class Tuning:
    """The result of `tune_gates`.

    Attributes
    ----------
    voltages
        Of the gates from left to right, in V.
    shift
        What they add to the potential on each site, in meV.
    gap
        The `topological_gap` with that shift, in meV. It is 0 if no topological setting was found.
    solves
        How many settings were solved. Those of the descent were also differentiated.
    """

    voltages: Floats
    shift: Floats
    gap: float
    solves: int


def gate_row(wire: Nanowire, count: int, lever_arm: float = 1.0, distance: float = 0.03) -> Floats:
    """The potential in meV that 1 V on each of `count` equal gates adds, over (gates, sites).

    The gates tile the wire at a `distance` in µm, as strips in one plane do. Together they lower
    the potential by the `lever_arm` in meV/V.
    """
    count = whole_number("gates", count, 1, instance("wire", wire, Nanowire).sites)
    edges = np.r_[-np.inf, np.arange(1, count) * wire.length / count, np.inf]
    angles = np.arctan((edges[:, None] - wire.positions) / positive("distance", distance, "µm"))
    return -number("lever_arm", lever_arm) * np.diff(angles, axis=0) / np.pi


def topological_gap(wire: Nanowire, zeeman: float, potential: ArrayLike | None = None) -> Any:
    """The distance in meV from the lowest level to the next, times minus the `visibility`.

    It is 0 unless both that and the `ring_invariant` are negative. Many potentials give many.
    """
    arguments = wire, number("zeeman", zeeman, unit="meV"), potential
    gap = -visibility(*arguments) * np.diff(spectrum(*arguments, levels=2))[..., 0]
    return np.where((ring_invariant(*arguments) < 0) & (gap > 0), gap, 0.0)[..., 0][()]


def tune_gates(
    wire: Nanowire,
    zeeman: float,
    potential: ArrayLike | None,
    gates: ArrayLike,
    *,
    limit: float | None = None,
) -> Tuning:
    """Find the voltages with the largest `topological_gap` at one field.

    The gates first level the potential, at the best of some values of μ. L-BFGS then climbs from
    there with exact gradients, to a local maximum.

    Parameters
    ----------
    wire, zeeman, potential
        As for `splitting`, but one field and one potential.
    gates
        The potential in meV that 1 V on each gate adds, over (gates, sites): from `gate_row`, or
        from your own electrostatics.
    limit
        The largest size of a voltage, in V.
    """
    zeeman = number("zeeman", zeeman, unit="meV")
    sites, gates = instance("wire", wire, Nanowire).sites, real_array("gates", gates)
    potential = np.zeros(sites) if potential is None else axis("potential", potential, "meV")
    if gates.shape[1:] != (sites,) or potential.shape != (sites,) or not gates.any():
        raise InputError(
            f"gates has shape {gates.shape} and potential {potential.shape}, but each gate and the "
            f"potential need {sites} values, and some gate must act; gate_row(wire, 20) gives such"
        )
    limit = np.inf if limit is None else positive("limit", limit, "V")
    scale = wire.gap or 1.0
    # In V, so that the steps suit each gate's lever arm. Gates within a decade share a unit.
    strengths = np.abs(gates).max(axis=1)
    decades = np.log10(strengths.max() / np.where(strengths > 0, strengths, strengths.max()))
    unit = scale / strengths.max() * 10 ** np.floor(decades)

    mus = np.linspace(-1, 1, _OFFSETS)[:, None] * zeeman
    starts = np.linalg.lstsq(gates.T, (wire.mu - mus - potential).T, rcond=1e-3)[0].T
    tried = list(starts.clip(-limit, limit))
    gaps = list(topological_gap(wire, zeeman, potential + np.array(tried) @ gates))

    def cost(place: Floats) -> tuple[float, Floats]:
        shifted = potential + unit * place @ gates
        gap, value, slopes = _smooth_gap(wire, zeeman, shifted, _SOFTNESS * scale)
        tried.append(unit * place)
        gaps.append(gap)
        return -value / scale, -unit[:, None] / scale * gates @ slopes

    start = tried[int(np.argmax(gaps)) if any(gaps) else _OFFSETS // 2] / unit
    bounds, options = Bounds(-limit / unit, limit / unit), {"maxfun": _MOST_SOLVES, "ftol": 1e-6}
    minimize(cost, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    best = int(np.argmax(gaps)) if any(gaps) else _OFFSETS // 2
    return Tuning(tried[best], tried[best] @ gates, float(gaps[best]), len(tried))


def _smooth_gap(
    wire: Nanowire, zeeman: float, potential: Floats, softness: float
) -> tuple[float, float, Floats]:
    """The gap, a stand-in without kinks where levels cross, and that one's slope by each site."""
    arguments, count = (wire, zeeman, potential), min(_LEVELS, wire.electrons)
    levels, factor = spectrum(*arguments, levels=count)[0], -visibility(*arguments)[0]
    of_levels = gradient(spectrum, *arguments, levels=count)[0]
    lowest = np.hypot(levels[0], softness)
    distance = -softness * logsumexp(-levels[1:] / softness) - lowest
    weights = np.append(-levels[0] / lowest, softmax(-levels[1:] / softness))
    slopes = factor * weights @ of_levels - distance * gradient(visibility, *arguments)[0]
    return topological_gap(*arguments), factor * distance, slopes
