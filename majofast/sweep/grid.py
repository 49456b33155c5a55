"""The rows of a sweep: which wire each flat row number stands for."""

import math
from collections.abc import Iterator

import numpy as np

from majofast.sweep.config import SweepConfig
from majofast.sweep.draws import draw, encode, round_digits
from majofast.sweep.settings import SETTINGS, Draw

# Passes over all rows go in blocks of this many, so that memory does not grow with the grid.
BLOCK_ROWS = 1 << 14


class Grid:
    """Maps row numbers, which count through the axes in C order, to settings.

    Attributes
    ----------
    axes
        The values along every dimension before `realization`.
    dimensions, shape
        The names and sizes of all dimensions but `zeeman`.
    stored
        The values that the file stores per row, because the axes do not give them.
    """

    def __init__(self, config: SweepConfig) -> None:
        self.config = config
        self.settings = {name: value for name, value in config if name in SETTINGS}
        self.axes = {
            name: encode(name, setting)
            for name, setting in self.settings.items()
            if isinstance(setting, tuple)
        }
        self.dimensions = (*self.axes, "realization")
        self.shape = (*map(len, self.axes.values()), config.realizations)
        self.rows = math.prod(self.shape)
        self.stored = [name for name, setting in self.settings.items() if isinstance(setting, Draw)]
        if "length" in self.axes and isinstance(config.spacing, tuple | Draw):
            self.stored.append("simulated_length")

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield all row numbers, a block at a time."""
        for start in range(0, self.rows, BLOCK_ROWS):
            yield np.arange(start, min(start + BLOCK_ROWS, self.rows))

    def positions(self, dimension: str, rows: np.ndarray) -> np.ndarray:
        """Return where the rows lie along one dimension."""
        index = self.dimensions.index(dimension)
        return rows // math.prod(self.shape[index + 1 :]) % self.shape[index]

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return a setting, "realization" or "simulated_length" per row, as the file stores it."""
        if name == "realization":
            return self.positions(name, rows)
        if name == "simulated_length" or (name == "length" and name not in self.axes):
            return round_digits(self.sites(rows) * self.values("spacing", rows) / 1000)
        return self._requested(name, rows)

    def sites(self, rows: np.ndarray) -> np.ndarray:
        """Return the number of sites per row, rounded as `Nanowire` does."""
        ratio = 1000 * self._requested("length", rows) / self.values("spacing", rows)
        return np.floor(ratio + 0.5 + 1e-9).astype(np.int64)

    def _requested(self, name: str, rows: np.ndarray) -> np.ndarray:
        setting = self.settings[name]
        if name in self.axes:
            return self.axes[name][self.positions(name, rows)]
        if not isinstance(setting, Draw):
            return np.repeat(encode(name, [setting]), len(rows))
        # The keys are values, not positions, so a sub-grid repeats the full grid's draws. Like the
        # disorder they ignore the further axes, so a map over those follows one and the same wire.
        keys = [axis for axis in ("sigma", "length", "realization") if axis in self.dimensions]
        return draw(name, setting, self.config.seed, (self.values(key, rows) for key in keys))
