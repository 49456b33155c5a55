"""Simulated dI/dV maps with known answers, spoilt as a laboratory spoils them."""

from typing import NamedTuple

import numpy as np
import scipy

from majofast.measured import zeeman_per_tesla

FAULTS = ("filtered noise", "interpolation", "charge jumps", "rising background")


class Truth(NamedTuple):
    """A map, with its `step` as measured. `levels` and `edge` are over the fields, in meV."""

    field: np.ndarray
    bias: np.ndarray
    conductance: np.ndarray
    step: float
    offset: float
    levels: np.ndarray
    edge: np.ndarray
    width: float
    coherence_peak: float
    g_factors: np.ndarray


def spectrum(random, states, jumps):
    """A gap that closes with the field, hard or soft, with `states` broad levels in it."""
    gap, top = random.uniform(0.2, 1.0), random.uniform(1, 4)
    field = np.linspace(-0.05 * top * random.integers(2), top, random.integers(40, 201))
    bias = np.linspace(-1, 1, random.integers(60, 201)) * gap * random.uniform(1.6, 2.8)
    offset = random.uniform(-0.12, 0.12) * bias[-1]
    energy, size = bias - offset, np.abs(field)[:, None]

    width = gap * random.uniform(0.1, 0.3)
    edge = gap * np.sqrt(np.clip(1 - (size / (top * random.uniform(0.8, 2.5))) ** 2, 0, 1))
    # A Dynes density of states, smeared by the temperature.
    fine = np.linspace(-4 * gap, 4 * gap, 1601)
    z = fine + 1j * gap * 10 ** random.uniform(-2.3, -0.7)
    density = np.abs((z / np.sqrt(z**2 - edge**2)).real)
    density = scipy.ndimage.gaussian_filter1d(density, width / 2.355 / (gap / 200), mode="nearest")
    values = scipy.interpolate.make_interp_spline(fine, density, axis=1)(energy)
    top_of_edge = abs(fine[np.argmax(density[np.argmin(size)])])

    starts = gap * random.uniform(0.4, 0.9, states)
    slopes = starts / (top * random.uniform(0.3, 0.9, states))
    levels = starts - slopes * size
    levels = np.where(random.random(states) < 0.5, levels.clip(min=0), levels)  # some stick at zero
    for start in random.integers(0, len(field), 2 * jumps):
        levels[start:] += random.normal(0, 0.05 * gap, states) * (levels[start:] != 0)
    levels = np.where(np.abs(levels) < edge, np.abs(levels), np.nan)
    for level in levels.T:
        height, share = 10 ** random.uniform(-1.2, 0), random.uniform(0.2, 0.8)
        for sign, weight in ((1, share), (-1, 1 - share)):
            peak = 1 / (1 + (2 * (energy - sign * level[:, None]) / width) ** 2)
            values += 2 * height * weight * np.nan_to_num(peak)
    values *= 1 + random.uniform(-0.4, 0.4) * np.tanh(energy / gap / 1.5)
    g_factors = slopes / zeeman_per_tesla(1)
    step = bias[1] - bias[0]
    return Truth(
        field, bias, values, step, offset, levels, edge[:, 0], width, top_of_edge, g_factors
    )


def spoil(truth, faults, random, scale=1.0):
    """The map with noise of 0.2 to 3% of `scale`, up to 4% of the signal, and the named faults."""
    field, bias, values = truth.field, truth.bias, truth.conductance.copy()
    if "rising background" in faults:
        shape = 1 + random.uniform(-0.3, 0.3) * (bias / bias[-1]) + 0.5 * (bias / bias[-1]) ** 2
        rise = (np.abs(field) / field[-1]) ** random.uniform(1, 3)
        values += scale * random.uniform(0.3, 2) * rise[:, None] * shape
    if "charge jumps" in faults:
        for start in random.integers(0, len(field), 3):  # steps, which start within a sweep
            values.ravel()[start * len(bias) + random.integers(len(bias)) :] *= random.uniform(
                0.8, 1.25
            )
        for row in np.flatnonzero(random.random(len(field)) < 0.1):  # stripes, whole or in part
            first, last = np.sort(random.integers(-len(bias), 2 * len(bias), 2)).clip(0)
            values[row, first:last] *= random.uniform(0.8, 1.25)
    noise = np.hypot(scale * 10 ** random.uniform(-2.7, -1.5), random.uniform(0, 0.04) * values)
    values += noise * random.normal(size=values.shape)
    if "filtered noise" in faults:  # a lock-in, read every 1 to 2 time constants
        memory = np.exp(-random.uniform(1, 2))
        values = scipy.signal.lfilter(
            [1 - memory], [1, -memory], values, zi=memory * values[:, :1]
        )[0]
    if "smoothing" in faults:
        values = scipy.ndimage.gaussian_filter(values, random.uniform(0.5, 1.2, 2), mode="nearest")
    if "interpolation" in faults:
        fine = np.linspace(bias[0], bias[-1], (len(bias) - 1) * random.integers(2, 5) + 1)
        order = random.choice([1, 3])
        values, bias = scipy.interpolate.make_interp_spline(bias, values, order, axis=1)(fine), fine
    return truth._replace(bias=bias, conductance=values)


def lab_map(seed, faults=FAULTS, states=None):
    """The map of this seed, with 0 to 2 subgap states unless `states` says."""
    random = np.random.default_rng(seed)
    states = random.integers(3) if states is None else states
    return spoil(spectrum(random, states, "charge jumps" in faults), faults, random)
