"""The rows of a sweep: which wire each flat row number stands for, and what it stores."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from majofast.recipes.axes import AXES, SHARED_AXES
from majofast.recipes.interface import Device, Draw, Row
from majofast.recipes.outputs import OUTPUTS, Batch
from majofast.recipes.wires import effort
from majofast.sweep.config import SweepConfig
from majofast.sweep.draws import draw
from majofast.sweep.settings import decode, encode

# Passes over all rows go in blocks of this many, so that memory does not grow with the grid.
BLOCK_ROWS = 1 << 14
Source = Callable[[str, np.ndarray], np.ndarray]


def stretches(rows: np.ndarray) -> Iterator[slice]:
    """Yield the parts of some row numbers that are consecutive."""
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1).tolist()
    return map(slice, starts, [*starts[1:], len(rows)])


class Grid:
    """Maps row numbers, which count through the axes in C order, to settings.

    Attributes
    ----------
    axes
        The values along every dimension of the rows before `realization`.
    dimensions, shape
        The names and sizes of all dimensions of the rows.
    sample_dimensions
        Those that decide a wire's random numbers.
    stored
        The values that the file stores per row, because the axes do not give them.
    varied, differing
        The entries of a row that the axes and the draws set, and those that take several values.
    fields
        All those at which any output is computed.
    work
        The points of one wire, times their cost.
    outputs, output_axes
        The entries that the sweep computes, and the values of every axis that they may name.
    """

    def __init__(self, config: SweepConfig) -> None:
        self.config, self.recipe = config, config.recipe
        self.settings = {name: config[name] for name in self.recipe.settings}
        self.axes = {
            name: encode(config.quantity(name), setting)
            for name, setting in self.settings.items()
            if isinstance(setting, tuple)
        }
        self.dimensions = (*self.axes, "realization")
        self.sample_dimensions = (*(n for n in self.recipe.sample if n in self.axes), "realization")
        self.shape = (*map(len, self.axes.values()), config.realizations)
        self.rows = math.prod(self.shape)
        drawn = [name for name, setting in self.settings.items() if isinstance(setting, Draw)]
        self.stored = [*drawn, *self.recipe.derived(self.settings)]
        self.varied = [*self.dimensions, *drawn]
        sizes = zip(self.dimensions, self.shape, strict=True)
        self.differing = [*(name for name, size in sizes if size > 1), *drawn]
        self.outputs = {name: OUTPUTS[name] for name in config.stored_outputs}
        self.output_axes = {name: np.array(config[self.dimension_for(name)] or ()) for name in AXES}
        used = {output.dimensions[0] for output in self.outputs.values()}
        self.fields = np.concatenate([self.output_axes[name] for name in AXES if name in used])
        self.work = sum(one.cost * math.prod(self.points(k)) for k, one in self.outputs.items())
        self._fixed = {
            name: config.effective(name) if values[0] is None else values[0]
            for name, values in config.options().items()
        }

    def dimension_for(self, axis: str) -> str:
        """Return the file's name for an output's axis."""
        return SHARED_AXES.get(axis, axis) if self.config[axis] is None else axis

    def points(self, output: str) -> tuple[int, ...]:
        """Return the shape of an output for one wire."""
        return tuple(len(self.output_axes[axis]) for axis in self.outputs[output].dimensions)

    def first_points(self, output: str) -> dict[str, np.ndarray]:
        """Return the output's axes cut to one value each, apart from those that it reads whole."""
        reads = self.outputs[output].reads
        return {k: values if k in reads else values[:1] for k, values in self.output_axes.items()}

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield all row numbers, a block at a time."""
        for start in range(0, self.rows, BLOCK_ROWS):
            yield np.arange(start, min(start + BLOCK_ROWS, self.rows))

    def unfinished(self, done: Callable[[slice], np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the numbers of the rows that are not `done`, a block at a time."""
        for block in self.blocks():
            if (rows := block[~done(np.s_[int(block[0]) : int(block[-1]) + 1])]).size:
                yield rows

    def positions(self, dimension: str, rows: np.ndarray) -> np.ndarray:
        """Return where the rows lie along one dimension."""
        index = self.dimensions.index(dimension)
        return rows // math.prod(self.shape[index + 1 :]) % self.shape[index]

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return a setting, the realization or a derived value for each row, as it is stored."""
        return self.recipe.column(name, lambda other: self._requested(other, rows), self.settings)

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        """Return numbers in rough proportion to the rows' times."""
        return self.recipe.sizes(lambda name: self._requested(name, rows))

    def row_settings(self, rows: np.ndarray, source: Source | None = None) -> list[Row]:
        """Return all that makes each row's device. A `source` stands in for `values`."""
        settings = [self._fixed.copy() for _ in range(len(rows))]
        for name in self.varied:
            column = decode(self.config.quantity(name), (source or self.values)(name, rows))
            for row, value in zip(settings, column.tolist(), strict=True):
                row[name] = value
        return list(settings)

    def own_potentials(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the user's potential for each row, if the sweep has any."""
        potentials = self.config.potentials
        if potentials is None:
            return None
        return potentials[self.positions("realization", rows) % len(potentials)].astype(np.float64)

    def device(self, row: int, source: Source | None = None) -> Device:
        """Return the wire, the leads and the potential of one row."""
        rows = np.array([row])
        (settings,), own = self.row_settings(rows, source), self.own_potentials(rows)
        return self.recipe.device(settings, None if own is None else own[0])

    def batch(
        self,
        rows: Sequence[Row],
        own_potentials: np.ndarray | None = None,
        axes: Mapping[str, np.ndarray] | None = None,
        threads: int = 1,
    ) -> Batch:
        """Return rows of one of the recipe's groups, to be solved at the `axes` or the sweep's."""
        axes = axes or self.output_axes
        return Batch(axes, self.recipe, rows, self.differing, own_potentials, threads, self.work)

    def effort(self, row: Row) -> float:
        """Return the rough time of one point of a row, in sites of a single band."""
        return effort(self.recipe.clean_wire(row)[0], self.fields)

    def _requested(self, name: str, rows: np.ndarray) -> np.ndarray:
        if name == "realization":
            return self.positions(name, rows)
        setting, quantity = self.config.effective(name), self.config.quantity(name)
        if name in self.axes:
            return self.axes[name][self.positions(name, rows)]
        if not isinstance(setting, Draw):
            return np.repeat(encode(quantity, [setting]), len(rows))
        # The keys are values, not positions, so a sub-grid repeats the full grid's draws. Like the
        # disorder they ignore the further axes, so a map over those follows one and the same wire.
        keys = (self.values(key, rows) for key in self.sample_dimensions)
        return draw(name, quantity, setting, self.config.seed, keys)
