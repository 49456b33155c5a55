"""What a measurement does: the fields that it takes, of curves and maps, and a curve's faults.

Every function of arrays works on rows of curves.
"""

import numpy as np

from majofast.inference.coverage import G_FACTOR_ERROR, MAX_START, MIN_SPAN, Coverage

Random = np.random.Generator


def between(low: float, high: float, random: Random) -> float:
    """A draw that is uniform in its logarithm."""
    return float(low * (high / low) ** random.random())


def choose_fields(
    grid: int, rows: int, points: int, random: Random, latest: float = MAX_START, skip: float = 8
) -> np.ndarray:
    """Ascending indices into a field grid, (rows, points): cut short, late to start, uneven.

    A sweep starts by the share `latest` of its last field, and a hole is about `skip` steps wide.
    """
    stop = MIN_SPAN + (1 - MIN_SPAN) * np.sqrt(random.random((rows, 1)))
    start = np.minimum(latest * stop * random.random((rows, 1)), stop - MIN_SPAN)
    start *= _some(0.25, rows, random)
    span = np.clip(np.round((stop - start) * (grid - 1)), points - 1, grid - 1)
    order = np.arange(points)

    stride = np.clip(np.round(span / (points - 1)), 1, (grid - 1) // (points - 1))
    # Steps that drift, jitter, and now and then skip a stretch.
    drift = np.cumsum(random.normal(size=(rows, points)), axis=1) / np.sqrt(points)
    jitter = random.normal(size=(rows, points)) * random.random((rows, 1))
    steps = np.exp(2 * random.random((rows, 1)) * drift + jitter)
    steps *= 1 + skip * (random.random((rows, points)) < 0.01)
    share = np.cumsum(steps, axis=1) - steps[:, :1]
    uneven = order + np.round(share / share[:, -1:] * (span - (points - 1)))

    offsets = np.where(_some(0.5, rows, random), stride * order, uneven)
    first = np.minimum(np.round(start * (grid - 1)), grid - 1 - offsets[:, -1:])
    return (first + offsets).astype(int)


def misjudge_g_factor(zeeman: np.ndarray, random: Random) -> np.ndarray:
    """The fields as they appear with a wrong g-factor."""
    return zeeman * (1 + G_FACTOR_ERROR * random.uniform(-1, 1, (len(zeeman), 1)))


def blur(
    energy: np.ndarray,
    noise: float | np.ndarray,
    floor: float | np.ndarray,
    random: Random,
) -> np.ndarray:
    """Add Gaussian noise and hide levels under the floor.

    Labs differ, so each row takes one of four habits: an unresolved level is written as 0 or as
    the floor, and either carries noise or does not.
    """
    rows = len(energy)
    scatter = noise * random.normal(size=energy.shape)
    unresolved = floor * _some(0.5, rows, random)
    noise_last = _some(0.5, rows, random)
    seen = np.abs(energy + scatter * ~noise_last)
    return np.abs(np.where(seen < floor, unresolved, seen) + scatter * noise_last)


def measure(energy: np.ndarray, domain: Coverage, random: Random) -> np.ndarray:
    """The levels as read by instruments of every quality that the domain allows."""
    rows = len(energy)
    real = _some(0.93, rows, random)
    noise = domain.max_noise * random.random((rows, 1)) ** 1.5 * real
    floor = domain.max_floor * random.random((rows, 1)) ** 2 * real * _some(0.9, rows, random)
    energy = np.where(real & _some(0.2, rows, random), _miss_levels(energy, random), energy)
    seen = blur(energy, noise, floor, random)
    pixel = 0.5 * domain.max_floor * random.uniform(0.05, 1, (rows, 1))
    return np.where(real & _some(0.1, rows, random), pixel * np.round(seen / pixel), seen)


def _miss_levels(energy: np.ndarray, random: Random) -> np.ndarray:
    """Over a few stretches the lowest level is too faint, and a higher one is taken for it."""
    rows, points = energy.shape
    position = np.linspace(0, 1, points)
    # Levels fall with field, so what stands in for the lowest lies under the curve's top.
    top = energy.max(axis=1, keepdims=True)
    for chance in (1.0, 0.6, 0.4, 0.3):
        centre, height, tilt, width = random.random((4, rows, 1))
        inside = np.abs(position - centre) < 0.5 / points + 0.25 * width**2
        higher = top * np.clip(
            height * (1 - 0.6 * centre) - (3 * tilt - 1) * (position - centre), 0, 1
        )
        energy = np.where(inside & _some(chance, rows, random), np.maximum(energy, higher), energy)
    return energy


def _some(share: float, rows: int, random: Random) -> np.ndarray:
    return random.random((rows, 1)) < share
