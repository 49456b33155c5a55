"""What is known before a sweep starts: whether it can work, and its size."""

import itertools

import numpy as np

from majofast.errors import InputError
from majofast.recipes.checking import check_device
from majofast.recipes.interface import Row, extremes
from majofast.recipes.outputs import OUTPUTS, STANDARD
from majofast.support.progress import hidden_progress
from majofast.support.words import counted, format_bytes
from majofast.sweep.config import SweepConfig
from majofast.sweep.grid import Grid
from majofast.sweep.layout import coordinates, file_bytes, row_bytes
from majofast.sweep.reader import SweepFile
from majofast.sweep.simulate import failure

# A thread holds a wire's results several times over while it computes them.
MAX_ROW_BYTES = 250_000_000
TRIAL_SITES = 50
DRIFTED = (
    "the model's text is the same, but its results are not, so something that it reads has changed"
)


def check_new(config: SweepConfig) -> None:
    """Refuse a sweep that is yet to be made if a setting does nothing, or a wire would fail."""
    refuse_idle(config)
    grid = Grid(config)
    if isinstance(config.potentials, dict):
        raise InputError("potentials is only the checksum of some; give their file or array")
    if (size := row_bytes(grid)) > MAX_ROW_BYTES:
        raise InputError(
            f"one wire's results at {_describe_points(grid)} take {format_bytes(size)}, over the "
            f"limit of {format_bytes(MAX_ROW_BYTES)}; use fewer values"
        )
    (first,) = grid.row_settings(np.arange(1))
    for corner in grid.recipe.corners(first, config.options()):
        try:
            check_device(grid.recipe, corner, grid.fields, grid.outputs)
        except Exception as error:
            if config.model is None:
                raise
            raise failure(grid, corner, error) from error
    # A tiny piece of smooth disorder can be one deep well, which no whole wire would have.
    _try_outputs(grid, grid.recipe.without_disorder(first) if config.model is None else first)
    if config.model is not None and not _agree(_spot(grid, 0), _spot(grid, 0)):
        raise InputError(
            f"the model {config.model.name} built two different wires from the same arguments; "
            "for random numbers, give it the arguments seed and realization, and draw from those"
        )


def refuse_idle(config: SweepConfig) -> None:
    """Refuse the settings that are in use but can change no result."""
    idle, unused = list(config.recipe.idle_settings(config.options())), config.unused_by_outputs()
    for name, (_, default) in config.parameters.items():
        if name in unused and name != "zeeman" and config[name] != default:
            user = next(k for k, entry in OUTPUTS.items() if name in entry.uses)
            remedy = (
                f'do not leave out "{user}"' if user in STANDARD else f'add "{user}" to outputs'
            )
            idle.append((name, f"no output uses it; {remedy}"))
    for name in config.outputs:
        if (needed := OUTPUTS[name].needs) and not any(config.options()[needed]):
            idle.append((name, f"it is 0 without a {needed}; set {needed} above 0"))
    if idle:
        raise InputError(". ".join(f"{name} does nothing, because {why}" for name, why in idle))


def has_model_drifted(file: SweepFile, config: SweepConfig) -> bool:
    """Return whether the user's model, though its text is the same, gives other results now.

    It may read a data file, say. The first and the last finished wire are computed at two fields.
    """
    if config.model is None or not config.model.can_run or not file.done.any():
        return False
    grid = Grid(file.config.with_model(config.model))
    for row in {int(file.done.argmax()), file.rows - 1 - int(file.done[::-1].argmax())}:
        fresh = _spot(grid, row)
        stored = {name: file.stored(name, np.array([row])) for name in fresh}
        if not _agree(fresh, {k: one[:, _two_places(one[0])] for k, one in stored.items()}):
            return True
    return False


def describe_size(grid: Grid) -> str:
    """Return the number of wires and points, and the size of the file."""
    axes = " × ".join(f"{n:,} {name}" for name, n in zip(grid.dimensions, grid.shape, strict=True))
    size = format_bytes(file_bytes(grid))
    return f"{counted(grid.rows, 'wire')} ({axes}) at {_describe_points(grid)}, {size}"


def _try_outputs(grid: Grid, first: Row) -> None:
    """Let each further output refuse a device or a setting of its own, on tiny wires."""
    options = grid.config.options()
    for name in grid.config.outputs:
        settings, field = OUTPUTS[name].settings, OUTPUTS[name].dimensions[0]
        strongest = grid.output_axes[field][[np.abs(grid.output_axes[field]).argmax()]]
        axes = grid.first_points(name) | {field: strongest}
        corners = itertools.product(*(set(extremes(options[k])) for k in settings))
        conditions = [{**first, **dict(zip(settings, one, strict=True))} for one in corners]
        for row in (*conditions, *itertools.islice(grid.recipe.edges(first, options), 1, None)):
            with hidden_progress():
                grid.batch([grid.recipe.shortened(row, TRIAL_SITES)], axes=axes).result(name)


def _spot(grid: Grid, row: int) -> dict[str, np.ndarray]:
    """Return a row's results at two of its fields, from a wire that is built anew."""
    numbers, fields = np.array([row]), {output.dimensions[0] for output in grid.outputs.values()}
    axes = {k: v[_two_places(v)] if k in fields else v for k, v in grid.output_axes.items()}
    rows = grid.row_settings(numbers)
    grid.recipe.forget()
    try:
        with hidden_progress():
            batch = grid.batch(rows, grid.own_potentials(numbers), axes)
            return {k: one for name in grid.outputs for k, one in batch.result(name).items()}
    except Exception as error:
        raise failure(grid, rows[0], error) from error


def _two_places(axis: np.ndarray) -> list[int]:
    return sorted({len(axis) // 2, len(axis) - 1})


def _agree(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> bool:
    # Loose enough for single precision and for another processor.
    return all(
        np.allclose(first[k], second[k], rtol=1e-5, atol=1e-7, equal_nan=True) for k in first
    )


def _describe_points(grid: Grid) -> str:
    fields, *others = coordinates(grid).items()
    further = (f"{len(values):,} {name}" for name, values in others)
    return ", ".join([counted(len(fields[1]), "field"), *further])
