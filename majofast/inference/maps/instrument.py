"""A laboratory: what it measures of a simulated device, and how it spoils that."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from majofast.inference.instrument import Random, between, choose_fields
from majofast.inference.maps.profiles import FAMILIES
from majofast.inference.maps.simulated import Device, warmed
from majofast.inference.maps.view import INPUTS, MAX_FIELDS, MIN_FIELDS, Scan
from majofast.measured.units import KLITZING
from majofast.observables.transport import BOLTZMANN

# Which of the four conductances are measured, and how often. The first three are the `INPUTS`.
_WIRINGS = np.array([[1, 0, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0]], bool)
_WIRING_SHARES = (0.13, 0.1, 0.71, 0.05, 0.01)
_FORGERIES = {
    "fields shuffled": 0.22,
    "fields reversed": 0.12,
    "biases shuffled": 0.18,
    "points shuffled": 0.08,
    "traces shifted": 0.08,
    "axes exchanged": 0.12,
    "white noise": 0.06,
    "smooth noise": 0.14,
}


def field_count(random: Random) -> int:
    """How many fields a measurement has. Any with more is cut down to the most."""
    return int(min(MAX_FIELDS, random.triangular(MIN_FIELDS, 41, 56)))


def sweeps(devices: int, count: int, random: Random) -> np.ndarray:
    """For so many devices, the rows of sweeps that may start late, skip fields or stop early."""
    return choose_fields(MAX_FIELDS, devices, count, random, latest=0.8, skip=60)


def severed(device: Device) -> Device:
    """Two copies of the device that do not touch. Each gives one end its local map."""
    nothing = np.zeros_like(device.clearance)
    return device._replace(
        scales=device.scales * np.array([1, 0, 1, 0], np.float32),
        family=FAMILIES.index("cut"),
        clearance=nothing,
        margin=nothing - 9,
        gap=device.level,
    )


def measure(
    device: Device,
    rows: np.ndarray,
    random: Random,
    evidence: str | None = None,
    is_careful: bool = False,
) -> Scan:
    """The device at these fields, through an instrument drawn at random.

    `evidence` is one of the `INPUTS`, and by default drawn too. A careful measurement is cold,
    spans the gap, and has no fault but noise.
    """
    is_careful = is_careful or random.random() < 0.4
    window = device.reach * min(0.97, random.triangular(0.6 if is_careful else 0.25, 0.95, 1.2))
    bias = np.linspace(-window, window, int(between(41, 141, random)))
    g = _probed(device, rows, bias, random, is_careful)
    if random.random() < 0.5:
        g = g[[2, 3, 0, 1]]
    if not is_careful:
        g = _spoilt(g, bias, random)
    if random.random() < 0.92:
        g = _noisy(g, random, is_careful)
    drawn = random.choice(len(_WIRINGS), p=_WIRING_SHARES)
    wiring = _WIRINGS[drawn if evidence is None else INPUTS.index(evidence)]
    g[~wiring] = np.nan
    if not is_careful and random.random() < 0.2:
        _lose_parts(g, random)
    if wiring[2] and random.random() < 0.5:
        g = g[[2, 3, 0, 1]]

    def stated(value: float, error: float, chance: float) -> float | None:
        factor = error if is_careful or random.random() < 0.9 else 3
        return value * between(1 / factor, factor, random) if random.random() < chance else None

    known = stated(1, 1.25, 0.7), stated(device.length, 1.1, 0.8), random.random() < 0.7
    return Scan(device.zeeman[rows], bias, g, window, *known)


def _probed(
    device: Device, rows: np.ndarray, bias: np.ndarray, random: Random, is_careful: bool
) -> np.ndarray:
    """The maps at a temperature, with a lock-in's excitation and what is left of an offset."""
    window, is_cold = bias[-1], is_careful or random.random() < 0.5
    kelvin = between(0.015, 0.06 if is_cold else 0.3, random)
    thermal = 0 if device.temperature else min(BOLTZMANN * kelvin, window / 10)
    blur = window * between(0.004, 0.07, random) * (not is_careful and random.random() < 0.35)
    offset = window * random.normal() * (0.004 if random.random() < 0.85 else 0.025)
    energies = (bias + offset) * (-1) ** random.integers(2)
    return warmed(device.conductances(rows), device.bias, energies, np.hypot(thermal, blur))


def _sizes(g: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.square(g[::2]), axis=(1, 2))) + 1e-15


def _spoilt(g: np.ndarray, bias: np.ndarray, random: Random) -> np.ndarray:
    if random.random() < 0.18:
        g = _behind_resistors(g, bias, between(300, 6000, random) / KLITZING)
    if random.random() < 0.45:
        for end, size in zip((0, 2), _sizes(g), strict=True):
            _add_background(g[end], size, random)
    if random.random() < 0.35:
        _jump(g, random)
    if random.random() < 0.25:  # A shared line copies the local signal into the nonlocal one.
        g[1::2] += np.float32(random.normal(0, between(0.002, 0.2, random), (2, 1, 1))) * g[::2]
    return g


def _noisy(g: np.ndarray, random: Random, is_careful: bool) -> np.ndarray:
    """The noise never depends on the nonlocal signal, or it would tell whether there is one."""
    ends = _sizes(g)
    sizes = np.full((4, 1, 1), np.sqrt(ends.prod()) * between(3e-4, 0.035, random), np.float32)
    noise = _white(g.shape, random)
    if not is_careful:
        sizes[::2, 0, 0] += ends * between(0.003, 0.25, random)
        noise *= 1 + np.float32(random.uniform(-0.05, 0.04)).clip(0) * np.abs(g) / sizes
        noise += np.float32(random.normal(size=(4, 1, 1)) * random.choice([0, 0.3, 3]))
        noise.ravel()[random.integers(noise.size, size=random.choice([0, 0, 5, 50]))] *= 8
    g += sizes * noise
    if random.random() < 0.3:  # a lock-in, read every 0.7 to 3 time constants
        memory = np.exp(-between(0.7, 3, random))
        g = lfilter([1 - memory], [1, -memory], g, zi=memory * g[..., :1])[0].astype(np.float32)
    return g


def _white(shape: tuple[int, ...], random: Random) -> np.ndarray:
    """A stretch of one long stream of noise, since fresh numbers would take a tenth of the time."""
    start = random.integers(len(_stream()) - math.prod(shape))
    return _stream()[start : start + math.prod(shape)].reshape(shape).copy()


@cache
def _stream() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(2**22, np.float32)


def _behind_resistors(g: np.ndarray, bias: np.ndarray, resistance: float) -> np.ndarray:
    """Each line takes a part of the bias, and the far end's voltage drives a current of its own."""
    local = np.maximum(g[::2], 0)
    divider = 1 + resistance * local
    across = g[1::2] / divider / divider[::-1, :, len(bias) // 2, None]
    seen = np.stack([local / divider, across], axis=1).reshape(g.shape)
    applied = np.cumsum(divider, axis=2) * (bias[1] - bias[0])
    applied -= (applied[..., (len(bias) - 1) // 2, None] + applied[..., len(bias) // 2, None]) / 2
    # One interpolation for all traces, which lie side by side on a common axis.
    shifts = 4 * np.abs(applied).max() * np.arange(4 * g.shape[1]).reshape(4, -1, 1)
    known = (applied.repeat(2, axis=0) + shifts).ravel()
    return np.interp(bias + shifts, known, seen.ravel()).astype(np.float32)


def _add_background(g: np.ndarray, scale: float, random: Random) -> None:
    """States that the model lacks, which grow with the field, and a lopsided, drifting barrier."""
    field = np.linspace(0, 1, len(g), dtype=np.float32)[:, None]
    bias = np.linspace(-1, 1, g.shape[1], dtype=np.float32)
    rise = random.uniform(0, 0.4) + field ** random.uniform(0.7, 3)
    shape = random.uniform(0.2, 1) + random.uniform(0, 1) * np.abs(bias) ** random.uniform(1, 3)
    g += scale * between(0.05, 2.5, random) * rise * shape
    drift = np.sin(random.uniform(1, 7) * field + random.uniform(0, 7)) * random.uniform(0, 0.5)
    g *= np.exp(drift + random.normal(0, 0.35) * np.tanh(bias * random.uniform(1, 4)))


def _jump(g: np.ndarray, random: Random) -> None:
    """Charges that move near a barrier: steps along the field, and stripes."""
    rows, points = g.shape[1:]
    for end in (slice(0, 2), slice(2, 4)):
        gain = np.ones(rows * points, np.float32)
        for start in random.integers(gain.size, size=random.integers(4)):
            gain[start:] *= between(0.7, 1.4, random)
        for start in random.integers(gain.size, size=random.integers(6)):
            gain[start : start + random.integers(1, 2 * points)] *= between(0.7, 1.4, random)
        g[end] *= gain.reshape(rows, points)


def _lose_parts(g: np.ndarray, random: Random) -> None:
    rows, points = g.shape[1:]
    loss = random.integers(4)
    if loss == 0:  # a bias range that is not centred
        cut = random.integers(1, points // 2 + 1)
        g[..., slice(None, cut) if random.random() < 0.5 else slice(-cut, None)] = np.nan
    elif loss == 1:  # one end stopped early, or started late
        cut = random.integers(1, rows // 2)
        g[2:, slice(None, cut) if random.random() < 0.3 else slice(-cut, None)] = np.nan
    elif loss == 2:  # one end has a narrower range
        cut = random.integers(1, points // 4)
        g[2:, :, :cut] = g[2:, :, -cut:] = np.nan
    else:
        g[:, random.integers(rows, size=3), random.integers(points) :] = np.nan


def forge(scan: Scan, random: Random) -> Scan:
    """Maps that no device makes: noise, or these maps out of order."""
    g, (_, rows, points) = scan.conductances, scan.conductances.shape
    kind = random.choice(list(_FORGERIES), p=list(_FORGERIES.values()))
    if kind == "fields shuffled":
        forged = g[:, random.permutation(rows)]
    elif kind == "fields reversed":
        forged = g[:, ::-1]
    elif kind == "biases shuffled":
        forged = g[:, :, random.permutation(points)]
    elif kind == "points shuffled":
        forged = random.permuted(g.reshape(4, -1), axis=1).reshape(g.shape)
    elif kind == "traces shifted":
        columns = (np.arange(points) + random.integers(points, size=(rows, 1))) % points
        forged = g[:, np.arange(rows)[:, None], columns]
    elif kind == "axes exchanged":
        along, across = (
            np.linspace(0, a - 1, b).astype(int) for a, b in ((rows, points), (points, rows))
        )
        forged = g[:, along][:, :, across].transpose(0, 2, 1)
    else:
        forged = _noise(g.shape, kind == "smooth noise", random) * between(1e-3, 1, random)
    forged = np.where(scan.measured[:, None, None], np.nan_to_num(forged), np.nan)
    return replace(scan, conductances=forged.astype(np.float32))


def _noise(shape: tuple[int, ...], is_smooth: bool, random: Random) -> np.ndarray:
    noise = _white(shape, random)
    widths = [size * between(0.005, 0.06, random) * is_smooth for size in shape[1:]]
    noise = gaussian_filter(noise, (0, *widths))
    return noise / noise.std() + random.choice([0, 1, 1]) * between(1, 30, random)
