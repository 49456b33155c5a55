"""Getting the output ready: make it, resume it or refuse it, and copy in what can be reused."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from majofast.errors import InputError
from majofast.support.lock import locked
from majofast.sweep.grid import Grid
from majofast.sweep.growth import check_growth, copy_rows
from majofast.sweep.layout import create
from majofast.sweep.reader import SweepFile
from majofast.sweep.writers import Writer


def open_output(
    stack: ExitStack,
    path: Path,
    grid: Grid,
    overwrite: bool,
    grow_from: Path | None,
    stopped: Callable[[], bool],
) -> tuple[SweepFile, int]:
    """Return the output, locked until `stack` closes, and the number of rows copied into it."""
    if path.exists() and not path.is_file():
        raise InputError(f"the output {path} is not a file; name one, such as {path / 'sweep.h5'}")
    old = None
    if grow_from is not None:
        old = stack.enter_context(SweepFile(grow_from))
        if path.exists() and path.samefile(grow_from):
            raise InputError(f"a sweep cannot grow from its own output {path}; choose a new output")
        check_growth(old, grid)
    stack.enter_context(locked(path))
    if overwrite or not path.exists():
        create(path.resolve(), grid)
    file = stack.enter_context(_open_matching(path, grid))
    if old is None:
        return file, 0
    with closing(Writer(path, file.offsets)) as writer:
        return file, copy_rows(old, file, writer, stopped)


def _open_matching(path: Path, grid: Grid) -> SweepFile:
    try:
        file = SweepFile(path)
    except InputError as error:
        raise InputError(
            f"{error}. It is left as it is: choose another output, or replace it with --overwrite"
        ) from error
    differences = file.config.differences(grid.config)
    if differences:
        file.close()
        listed = "; ".join(
            f"{name} is {there} there and {here} here"
            for name, (there, here) in differences.items()
        )
        raise InputError(
            f"{path} holds a sweep with other settings: {listed}. It is left as it is: choose "
            "another output (--from reuses the wires in common), or replace it with --overwrite"
        )
    return file
