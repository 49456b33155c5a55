"""Curves that no wire of the model makes. The network learns to tell them from real ones."""

import numpy as np

from majofast.inference.coverage import Coverage


def make_impostors(
    zeeman: np.ndarray, energy: np.ndarray, domain: Coverage, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Spoil or replace each row of noiseless curves in one of several ways."""
    rows, points = energy.shape

    def between(low: float, high: float) -> np.ndarray:
        return np.exp(random.uniform(np.log(low), np.log(high), (rows, 1)))

    def white() -> np.ndarray:
        return random.normal(size=energy.shape)

    def fitted(shape: np.ndarray) -> np.ndarray:
        """`shape` at a believable height, either touching zero or crossing it."""
        lowest, extent = shape.min(axis=1, keepdims=True), np.ptp(shape, axis=1, keepdims=True)
        level = (shape - lowest) / (extent + 1e-12) + random.uniform(-0.5, 0.3, (rows, 1))
        level = np.where(random.random((rows, 1)) < 0.5, np.abs(level), np.maximum(level, 0))
        return height * level / level.max(axis=1, keepdims=True).clip(1e-6)

    height = domain.gap[1] * between(0.2, 1.05)
    position = np.linspace(0, 1, points)
    walk = np.cumsum(white(), axis=1)
    falling = np.exp(-position * between(1, 8))
    turn = (np.arange(points) + (points * between(0.2, 0.8)).astype(int)) % points
    forgeries = [
        (zeeman, energy * between(0.12, 0.35)),  # a smaller gap
        (zeeman, energy * np.maximum(between(2, 5), height / energy.max(axis=1, keepdims=True))),
        (zeeman * between(0.15, 0.4), energy),  # far too small a g-factor
        (zeeman, energy[:, ::-1]),
        (zeeman, np.take_along_axis(energy, turn, axis=1)),
        (zeeman, energy + domain.gap[1] * between(0.15, 0.5)),
        (zeeman, np.abs(energy + domain.max_noise * between(3, 15) * white())),
        (zeeman, fitted(white() + between(0.01, 1) * walk)),
        (zeeman, fitted(walk)),
        (zeeman, fitted(np.cumsum(walk - walk.mean(axis=1, keepdims=True), axis=1))),
        (zeeman, fitted(walk) * falling),
        (zeeman, fitted(position ** between(0.3, 3) * random.choice([-1, 1, 1], (rows, 1)))),
    ]
    kind = random.integers(len(forgeries), size=rows)
    fields, levels = (
        np.stack(part)[kind, np.arange(rows)] for part in zip(*forgeries, strict=True)
    )
    return fields, levels
