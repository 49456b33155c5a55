"""One run of a QCoDeS database, read with SQLite alone."""

import io
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from majofast.errors import InputError
from majofast.measured.reading.columns import Column, check_size, make_column, of_measurements
from majofast.measured.reading.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROWS = 200  # a row may hold a whole trace
_SAME_GRID = 0.9  # the share of a signal's points that must lie on another's grid


def read_run(path: Path, layout: Layout) -> list[Column]:
    """The run's measurements with the most axes: their set points, and all stored at them."""
    with _opened(path.resolve()) as database:
        run, table = _choose_run(database, layout.run)
        query = "SELECT layout_id, parameter, unit, label FROM layouts WHERE run_id = ?"
        described = database.execute(query, (run,)).fetchall()
        names = {key: name for key, name, *_ in described}
        query = "SELECT independent FROM dependencies WHERE dependent = ? ORDER BY axis_num"
        axes = {names[key]: [names[a] for (a,) in database.execute(query, (key,))] for key in names}
        most = max(map(len, axes.values()), default=0)
        signals = {
            name: _points(database, table, [*own, name])
            for name, own in axes.items()
            if len(own) == most > 0
        }
        # Inferred parameters have no axes, but a row for each row of the signal beside them.
        loose = [n for n in axes if not axes[n] and not any(n in own for own in axes.values())]
        for name in loose:
            values, rows = _points(database, table, [name])[name], _rows(database, table, name)
            for signal, points in signals.items():
                if 0 < rows == _rows(database, table, signal) and not len(points) % len(values):
                    points[name] = values.to_numpy().repeat(len(points) // len(values))
                    break
    labels = {name: (unit or "", label or "") for _, name, unit, label in described}
    columns = of_measurements(
        [make_column(name, points[name].to_numpy(), *labels[name]) for name in points]
        for points in _on_shared_grids(signals, axes)
    )
    if not columns:
        raise InputError("that run holds no measured points. Choose another `run`.")
    return columns


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Even to read, SQLite creates a log and its index beside a database, unless told not to."""
    log, index = (path.with_name(path.name + suffix) for suffix in ("-wal", "-shm"))
    with path.open("rb") as stream:
        keeps_a_log = stream.read(19)[18:] == b"\x02"
    options = "immutable=1" if keeps_a_log and not log.exists() else "mode=ro"
    with ExitStack() as stack:
        if log.exists() and not index.exists():  # the log holds the latest points
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            shutil.copy(log, scratch)
            path = Path(shutil.copy(path, scratch))
        yield stack.enter_context(closing(sqlite3.connect(f"{path.as_uri()}?{options}", uri=True)))


def _choose_run(database: sqlite3.Connection, run: int | str | None) -> tuple[int, str]:
    """By the number that QCoDeS shows, which stays with a run when it is extracted, or by GUID."""
    stored = [name for _, name, *_ in database.execute("PRAGMA table_info(runs)")]
    number, guid = (name if name in stored else "run_id" for name in ("captured_run_id", "guid"))
    runs = database.execute(
        f"SELECT coalesce({number}, run_id), {guid}, run_id, result_table_name FROM runs"
    ).fetchall()
    if not runs:
        raise InputError("the database holds no runs.")
    chosen = [each for each in runs if run is None or run in each[:2]]
    if len(chosen) == 1:
        return chosen[0][2:]
    if chosen and run is not None:
        guids = ", ".join(each[1] for each in chosen)
        raise InputError(f"several runs were captured as {run}. Give `run` as one GUID: {guids}.")
    numbers = sorted({each[0] for each in runs})
    listed = f"{numbers[0]} to {numbers[-1]}"
    if len(numbers) < min(20, numbers[-1] - numbers[0] + 1):
        listed = ", ".join(map(str, numbers))
    raise InputError(f"the database holds runs {listed}. Choose a `run`.")


def _on_shared_grids(
    signals: "dict[str, pd.DataFrame]", axes: dict[str, list[str]]
) -> "list[pd.DataFrame]":
    """QCoDeS gives each signal rows of its own. Join those that were taken at the same points."""
    grids: list[tuple[set[str], pd.DataFrame]] = []
    for name in sorted(signals, key=lambda name: -len(signals[name])):
        points, keys = signals[name], axes[name]
        for number, (own, grid) in enumerate(grids):
            if own == set(keys) and (joined := _joined(grid, points, keys)) is not None:
                grids[number] = own, joined
                break
        else:
            grids.append((set(keys), points))
    return [grid for _, grid in grids if len(grid)]


def _joined(grid: "pd.DataFrame", points: "pd.DataFrame", keys: list[str]) -> "pd.DataFrame | None":
    """Both, in the order in which the `grid` was swept; or None if they lie at other points."""
    first, second = (
        each.assign(
            _repeat=each.groupby(keys, dropna=False).cumcount(), **{order: range(len(each))}
        )
        for each, order in ((grid, "_first"), (points, "_second"))
    )
    both = first.merge(second, "outer", [*keys, "_repeat"]).sort_values("_second")
    if len(both) - len(grid) > (1 - _SAME_GRID) * len(points):
        return None
    # A point that the grid misses follows the one that was measured before it.
    both["_first"] = both["_first"].ffill().bfill()
    return both.sort_values(["_first", "_second"]).drop(columns=["_repeat", "_first", "_second"])


def _rows(database: sqlite3.Connection, table: str, name: str) -> int:
    [(count,)] = database.execute(f"SELECT count({_quoted(name)}) FROM {_quoted(table)}")
    return int(count)


def _points(database: sqlite3.Connection, table: str, names: list[str]) -> "pd.DataFrame":
    """The values of the named parameters, at each point at which the last one was measured."""
    import pandas as pd

    check_size(_rows(database, table, names[-1]))
    source = f"FROM {_quoted(table)} WHERE {_quoted(names[-1])} IS NOT NULL"
    blocks, count = [[np.empty(0)] * len(names)], 0
    rows = database.execute(f"SELECT {', '.join(map(_quoted, names))} {source} ORDER BY id")
    while batch := rows.fetchmany(_BATCH_ROWS):
        if all(type(cell) in (float, int) for row in batch for cell in row):
            parts = [list(np.array(batch, float).T)]
        else:
            parts = [list(map(np.ravel, np.broadcast_arrays(*map(_value, row)))) for row in batch]
        check_size(count := count + sum(len(part[0]) for part in parts))
        blocks.append([np.concatenate(column) for column in zip(*parts, strict=True)])
    columns = map(np.concatenate, zip(*blocks, strict=True))
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _value(cell: Any) -> Any:
    """Arrays and complex numbers are stored as .npy files, and NaN as text."""
    if isinstance(cell, bytes):
        return np.load(io.BytesIO(cell), allow_pickle=False).squeeze()
    return cell if isinstance(cell, int | float) else np.nan


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
