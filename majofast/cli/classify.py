"""`majofast classify` and `majofast example`."""

import json
import shlex
import sys
import textwrap
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from majofast.errors import InputError

if TYPE_CHECKING:
    from majofast.measured import Classification

app = typer.Typer()


def _layout(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Where the file does not say")


@app.command()
def classify(
    file: Annotated[
        Path,
        typer.Argument(
            help="A curve or dI/dV map: CSV, TSV, xlsx, QCoDeS, QTLab, netCDF, Spyview."
        ),
    ],
    length: Annotated[float, typer.Option(help="Length of the proximitised wire in µm.")],
    g_factor: Annotated[float | None, typer.Option(help="Needed for a field in tesla.")] = None,
    model: Annotated[
        Path | None, typer.Option(help="Folder from `majofast run`, for a model of your own.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Folder for report.html and the figures.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace other results in that folder.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
    field: Annotated[str | None, _layout("Field: name or number from 1.", "COLUMN")] = None,
    energy: Annotated[list[str] | None, _layout("Level; twice for ±E.", "COLUMN")] = None,
    bias: Annotated[str | None, _layout("Bias of a map.", "COLUMN")] = None,
    conductance: Annotated[
        list[str] | None, _layout("dI/dV; twice for both ends.", "COLUMN")
    ] = None,
    field_unit: Annotated[str | None, _layout("T, mT, G, meV or ueV.", "UNIT")] = None,
    energy_unit: Annotated[str | None, _layout("eV, meV, ueV, V, mV or uV.", "UNIT")] = None,
    bias_unit: Annotated[str | None, _layout("V, mV, uV, eV, meV or ueV.", "UNIT")] = None,
    field_scale: Annotated[float, _layout("Factor on the stored field.", "X")] = 1.0,
    energy_scale: Annotated[float, _layout("Factor on the stored energy.", "X")] = 1.0,
    bias_scale: Annotated[float, _layout("Factor on the stored bias.", "X")] = 1.0,
    bias_offset: Annotated[float | None, _layout("In mV; else found by symmetry.", "MV")] = None,
    select: Annotated[list[str] | None, _layout("Pick one gate value.", "COLUMN=VALUE")] = None,
    sheet: Annotated[str | None, _layout("Sheet of a workbook.", "NAME")] = None,
    encoding: Annotated[str, _layout("Such as cp1252 or utf-16.", "NAME")] = "utf-8-sig",
) -> None:
    """Give a verdict on a measured curve or conductance map. `majofast example` writes one."""
    from majofast.measured import Layout
    from majofast.studies.classify import classify_file

    layout = Layout(
        g_factor=g_factor,
        field=field,
        energy=energy,
        bias=bias,
        conductance=conductance,
        field_unit=field_unit,
        energy_unit=energy_unit,
        bias_unit=bias_unit,
        field_scale=field_scale,
        energy_scale=energy_scale,
        bias_scale=bias_scale,
        bias_offset=bias_offset,
        select=dict(map(_selection, select or [])),
        sheet=sheet,
        encoding=encoding,
    )
    answer = classify_file(file, length, layout, model=model, folder=output, overwrite=overwrite)
    print(json.dumps(answer.to_dict()) if as_json else _in_words(answer))
    if output is not None:
        print(f"Report: {output / 'report.html'}", file=sys.stderr)
    elif not as_json:
        print("Add -o FOLDER for a report with figures.", file=sys.stderr)


def _selection(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name, float(value)
    except ValueError:
        raise InputError(f"--select takes COLUMN=VALUE, as in V=0.3, not {text!r}.") from None


def _in_words(answer: "Classification") -> str:
    lines = [f"Verdict: {answer.verdict}", textwrap.fill(answer.explanation, 100), ""]
    lines += [f"  {name:<22}{value}" for name, value in answer.figures]
    notes = answer.to_dict()["notes"]
    return "\n".join([*lines, "", *(textwrap.fill(n, 100, break_on_hyphens=False) for n in notes)])


class Example(StrEnum):
    curve = "curve"
    map = "map"
    device = "device"


_EXAMPLES = {
    Example.curve: ("simulated-curve.csv", "classify {} --length 3 --g-factor 20 -o verdict"),
    Example.map: ("simulated-map.csv", "classify {} --length 3 --g-factor 20 -o verdict-map"),
    Example.device: ("device.toml", "run {} -o my-device --classifier-minutes 5"),
}


@app.command()
def example(
    which: Annotated[
        Example, typer.Argument(help="A simulated measurement, or a device's settings to edit.")
    ] = Example.curve,
    output: Annotated[Path, typer.Option("--output", "-o", help="Folder to write to.")] = Path(),
) -> None:
    """Write a simulated lab file to try `classify` on, or a device file to train a model from."""
    from majofast.measured import EXAMPLES

    name, command = _EXAMPLES[which]
    content, target = (EXAMPLES / name).read_bytes(), output / name
    if target.exists() and target.read_bytes() != content:
        raise InputError(f"{target} exists and differs from the example. Move it, or use -o.")
    output.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)
    print(f"Wrote {target}. Next:\n  majofast {command.format(shlex.quote(str(target)))}")
