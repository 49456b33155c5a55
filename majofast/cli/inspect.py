"""`majofast inspect` and `majofast compare`."""

import json
import re
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from majofast.cli.layout import AsJson, Files, Output, Overwrite, with_flags, with_layout
from majofast.cli.sweep import Threads
from majofast.errors import InputError
from majofast.support.cores import using_threads

if TYPE_CHECKING:
    from majofast.measured import Inspection, Layout

app = typer.Typer()


@app.command()
@with_layout
def inspect(
    files: Files,
    gap: Annotated[
        float | None, typer.Option(metavar="MEV", help="Take the pair of peaks nearest to this.")
    ] = None,
    output: Output = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    threads: Threads = None,
    *,
    layout: "Layout",
) -> None:
    """Show conductance maps as read, and measure their gap, states and peaks."""
    from majofast.studies.inspect import inspect_files

    with using_threads(threads):
        found = inspect_files(files, layout, gap=gap, folder=output, overwrite=overwrite)
    print(json.dumps(found.to_dict()) if as_json else _in_words(found))
    point_to_report(output, as_json)


@app.command()
@with_layout
def compare(
    files: Annotated[list[Path], typer.Argument(help="Lab files or folders, one for each run.")],
    runs: Annotated[str, typer.Option(help="Runs of a QCoDeS database, as in 3,7-12.")] = "",
    output: Output = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    threads: Threads = None,
    *,
    layout: "Layout",
) -> None:
    """Measure several runs alike, and print one table. Energies are in meV."""
    import pandas as pd

    from majofast.studies.compare import compare_runs

    with using_threads(threads):
        rows = compare_runs(files, layout, runs=_numbers(runs), folder=output, overwrite=overwrite)
    if as_json:
        print(json.dumps(rows))
        return
    table = pd.DataFrame(rows).drop(columns="remark", errors="ignore").fillna(float("nan"))
    # A gate may be swept over a thousandth of its voltage.
    places = dict.fromkeys(("peak from", "peak to"), "{:.7g}".format)
    print("Energies are in meV.")
    print(table.to_string(index=False, na_rep="–", float_format="{:.3g}".format, formatters=places))
    for run, remark in {row["run"]: row["remark"] for row in rows if row.get("remark")}.items():
        print(textwrap.fill(f"{run}: {with_flags(remark)}", 100))
    if output is not None:
        point_to_report(output, as_json)


def _numbers(runs: str) -> list[int]:
    numbers: list[int] = []
    for part in runs.split(",") if runs else ():
        found = re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not 0 < len(span) <= 1000:
            raise InputError(
                f"--runs takes numbers and ranges of up to 1000, as in 3,7-12: {part!r}"
            )
        numbers += span
    return numbers


def point_to_report(output: Path | None, as_json: bool) -> None:
    if output is not None:
        print(f"Report: {output / 'report.html'}", file=sys.stderr)
    elif not as_json:
        print("Add -o FOLDER for a report with figures.", file=sys.stderr)


def _in_words(inspection: "Inspection") -> str:
    from majofast.report.findings import CAVEAT, findings

    lines = []
    for title, rows in findings(inspection).items():
        named = (f"  {name:<19} {text}" for name, text in rows)
        lines += [
            title,
            *(textwrap.fill(row, 100, subsequent_indent=" " * 22) for row in named),
            "",
        ]
    return "\n".join(
        [*lines, *(textwrap.fill(with_flags(note), 100) for note in (*inspection.notes, CAVEAT))]
    )
