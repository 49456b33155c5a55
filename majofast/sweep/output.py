"""Getting the output ready: make it, resume it or refuse it, and copy in what can be reused."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from majofast.errors import Argument, InputError
from majofast.recipes.corrections import COMPUTATION
from majofast.support.lock import locked
from majofast.support.words import counted
from majofast.sweep.config import SweepConfig
from majofast.sweep.grid import Grid
from majofast.sweep.growth import check_growth, copy_rows
from majofast.sweep.layout import create, draft_path, exists
from majofast.sweep.plan import DRIFTED, check_new, describe_size, has_model_drifted
from majofast.sweep.reader import SweepFile
from majofast.sweep.settings import describe
from majofast.sweep.signals import Signals
from majofast.sweep.writers import Writer

_REPLACE = (", or replace it with ", Argument("overwrite", True))


class OtherSweepError(InputError):
    """The output holds something else than the sweep that was asked for. `reason` says what."""

    def __init__(self, reason: str, *remedy: str | Argument) -> None:
        super().__init__(reason, *(remedy or ("choose another output", *_REPLACE)))
        self.reason = reason

    @property
    def parts(self) -> list[str | Argument]:
        return InputError(self.reason, ". It is left as it is: ", *self.args[1:]).parts


def open_matching(path: Path, config: SweepConfig) -> SweepFile:
    """Open the sweep at `path`, if `config` asks for it or did in the release that wrote it."""
    try:
        file = SweepFile(path)
    except InputError as error:
        raise OtherSweepError(str(error)) from error
    try:
        _check_match(path, file, config)
    except InputError:
        file.close()
        raise
    return file


def _check_match(path: Path, file: SweepFile, config: SweepConfig) -> None:
    if file.attrs["format_version"] == 1:
        config = config.inheriting(file.config)
    if differences := file.config.differences(config).items():
        listed = "; ".join(
            f"{k} is {there} there and {here} here" for k, (there, here) in differences
        )
        reuse = "choose another output (`grow_from` reuses the wires in common)"
        raise OtherSweepError(
            f"{path} holds a sweep with other settings: {listed}", reuse, *_REPLACE
        )
    if file.computation > COMPUTATION:
        raise InputError(f"{path} was computed by a later release; upgrade majofast to resume it")
    if outdated := "; ".join(file.outdated.values()):
        raise OtherSweepError(f"{path} was computed by an earlier release, and {outdated}")
    if has_model_drifted(file, config):
        raise OtherSweepError(f"{path} holds another sweep: {DRIFTED}")


def open_output(
    stack: ExitStack,
    path: Path,
    config: SweepConfig,
    overwrite: bool,
    grow_from: Path | None,
    signals: Signals,
    say: Callable[[str], None],
) -> tuple[SweepFile, int]:
    """Return the output, locked until `stack` closes, and the number of rows copied into it."""
    if path.exists() and not path.is_file():
        raise InputError(f"the output {path} is not a file; name one, such as {path / 'sweep.h5'}")
    old = None if grow_from is None else stack.enter_context(SweepFile(grow_from))
    if old is not None and _is_same_file(path, old):
        raise InputError(f"a sweep cannot grow from its own output {path}; choose a new output")
    is_checked = not exists(path)
    if is_checked:  # before the lock makes the output's folder
        check_new(config)
    stack.enter_context(locked(path))
    file = _existing(path, config, overwrite)
    if file is not None:
        stack.enter_context(file)
    elif not is_checked:
        check_new(config)
    grid = Grid(config) if file is None else file.grid
    if old is not None:
        check_growth(old, Grid(grid.config.with_model(config.model)))
    say(f"{path}: {describe_size(grid)}")
    for name in grid.config.differences(config):
        say(f"Keeping {name} = {describe(grid.config[name])}, the default when the sweep was made")
    if file is None:
        create(path, grid, signals.raise_if_received)
        file = stack.enter_context(SweepFile(path))
    if old is None:
        return file, 0
    with closing(Writer(file.location, file.offsets)) as writer:
        copied = copy_rows(old, file, writer, lambda: bool(signals.received))
    say(f"Reused {counted(copied, 'wire')} from {grow_from}")
    return file, copied


def _is_same_file(path: Path, file: SweepFile) -> bool:
    return path.samefile(file.location) if path.exists() else draft_path(path) == file.location


def _existing(path: Path, config: SweepConfig, overwrite: bool) -> SweepFile | None:
    try:
        return open_matching(path, config) if exists(path) else None
    except OtherSweepError:
        if overwrite:
            return None
        raise
