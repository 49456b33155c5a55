"""`majofast fit`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from majofast.cli.inspect import point_to_report
from majofast.cli.layout import AsJson, Files, Output, Overwrite, with_layout
from majofast.cli.sweep import Threads
from majofast.support.cores import using_threads

if TYPE_CHECKING:
    from majofast.fitting import Fit
    from majofast.measured import Layout

app = typer.Typer()


@app.command()
@with_layout
def fit(
    files: Files,
    device: Annotated[
        Path, typer.Option(metavar="DEVICE.toml", help="What is known, and ranges for the rest.")
    ],
    descents: Annotated[
        int | None, typer.Option(help="Give up after so many descents; by default 300.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the search.")] = 0,
    output: Output = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    threads: Threads = None,
    *,
    layout: "Layout",
) -> None:
    """Fit a wire's potential and parameters to conductances over gate, field and bias."""
    from majofast.studies.fit import DESCENTS, fit_file

    descents = DESCENTS if descents is None else descents
    with using_threads(threads):
        found = fit_file(
            files, device, layout, descents=descents, seed=seed, folder=output, overwrite=overwrite
        )
    print(json.dumps(found.to_dict()) if as_json else _in_words(found))
    point_to_report(output, as_json)


def _in_words(found: "Fit") -> str:
    from majofast.fitting.device import SETTINGS

    lines = [f"Verdict: {found.verdict}", textwrap.fill(found.explanation, 100)]
    if found.is_good:
        size, error = found.potential.std(), found.potential_error.mean()
        lines += ["", f"  {'potential':<21} {size:.3g} meV rms, ± {error:.2g} on a site"]
        for name, (value, error) in found.parameters.items():
            lines.append(f"  {name:<21} {value:.6g} ± {error:.2g} {SETTINGS[name].quantity.units}")
    return "\n".join(lines)
