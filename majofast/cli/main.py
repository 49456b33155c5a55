"""The `majofast` command."""

import sys
from collections.abc import Sequence

import typer

from majofast.cli import classify, entanglement, learn, sweep, wire
from majofast.errors import MajofastError

app = typer.Typer(
    help="Simulate disordered Majorana nanowires and learn from the results.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (sweep, wire, learn, classify, entanglement):
    app.add_typer(commands.app)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, turning what a user can mend into one message."""
    try:
        app(args=arguments, prog_name="majofast")
    except (MajofastError, OSError) as error:
        sys.exit(f"majofast: {error}")
