"""The `majofast` command."""

import atexit
import gc
import io
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from typing import Annotated, Any

import typer

from majofast.cli import classify, entanglement, fit, inspect, learn, sweep, wire
from majofast.cli.version import describe_installation
from majofast.errors import Argument, MajofastError
from majofast.support.launcher import launch
from majofast.support.terminal import spell_out_missing_characters

app = typer.Typer(
    help="Simulate disordered Majorana nanowires and learn from the results.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (sweep, wire, learn, inspect, classify, fit, entanglement):
    app.add_typer(commands.app)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(describe_installation())
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            help="Show the release, and the instruction set, MPI and HDF5 in use.",
        ),
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, turning what a user can mend into one message."""
    spell_out_missing_characters()
    if arguments is None:
        _spare_collections()
    words = sys.argv[1:] if arguments is None else list(arguments)
    launched = launch()
    follower = words[:1] in (["sweep"], ["run"]) and launched is not None and launched.rank > 0
    with _silenced() if follower else nullcontext():
        try:
            app(args=words, prog_name="majofast")
        except MajofastError as error:
            group: Any = typer.main.get_command(app)
            command = group.commands.get(words[0], group)
            options = {option.name: option for option in command.params}
            sys.exit("majofast: " + "".join(_spelled(part, options) for part in error.parts))
        except OSError as error:
            sys.exit(f"majofast: {error}")


def _spare_collections() -> None:
    """Searching the libraries' objects for garbage would take a quarter of a short command."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _spelled(part: str | Argument, options: dict[str, Any]) -> str:
    """A part of an error's message, with an argument as its flag among the command's `options`."""
    if isinstance(part, str) or part.name not in options:
        return str(part)
    flag, form = max(options[part.name].opts, key=len), options[part.name].metavar or ""
    match part.value:
        case dict(pairs):
            return " ".join(
                f"{flag} {name}={value}".removesuffix(".0") for name, value in pairs.items()
            )
        case list(names):
            return " ".join(f"{flag} {name}" for name in names)
    return f"{flag} {form}" if "=" in form else flag


@contextmanager
def _silenced() -> Iterator[None]:
    """Leave all talking to rank 0, which meets the same errors."""
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    except SystemExit as leaving:
        if not leaving.code:
            raise
        # A launcher may kill all ranks when one fails, so give rank 0 the time to say why.
        # Once MPI is in use, its shutdown waits for rank 0 anyway.
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi is None or mpi.COMM_WORLD.size == 1:
            time.sleep(2)
        sys.exit(leaving.code if isinstance(leaving.code, int) else 1)
