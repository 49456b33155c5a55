"""Several runs, measured alike and set side by side."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from majofast.errors import InputError
from majofast.measured import Inspection, Layout
from majofast.report.findings import CAVEAT, kind
from majofast.studies.inspect import inspect_files
from majofast.support.files import PathLike, user_path

Row = dict[str, Any]


def compare_runs(
    paths: Sequence[PathLike],
    layout: Layout | None = None,
    *,
    runs: Sequence[int | str | None] = (),
    folder: PathLike | None = None,
    overwrite: bool = False,
) -> list[Row]:
    """A row for each end of each file, or of each of the `runs` of each database.

    Energies are in meV, and None is what cannot be seen. A run that cannot be read keeps its row,
    with the cause as its remark. Given a `folder`, the table is written there as a page and as CSV.
    """
    files, layout = [user_path(path) for path in paths], layout or Layout()
    rows: list[Row] = []
    for path in files:
        for run in runs or [layout.run]:
            name = path.name if [f.name for f in files].count(path.name) == 1 else str(path)
            name += "" if run is None else f" run {run}"
            try:
                rows += _rows(name, inspect_files(path, layout.updated(run=run)))
            except (InputError, OSError) as error:
                rows.append({"run": name, "remark": str(error).removeprefix(f"{path}: ")})
    if not any("measurement" in row for row in rows):
        raise InputError("\n".join(f"{row['run']}: {row['remark']}" for row in rows))
    names = [name for name in max(rows, key=len) if any(row.get(name) is not None for row in rows)]
    rows = [{name: row.get(name) for name in names} for row in rows]
    if folder is not None:
        from majofast.report.page import Report
        from majofast.studies.folder import result_folder

        report = Report("Comparison of runs")
        report.text(f"Energies are in meV. {CAVEAT}")
        report.table(names, [list(row.values()) for row in rows])
        compared = [row["run"] for row in rows]
        settings = {"analysis": "compare", "runs": compared, "layout": asdict(layout)}
        with result_folder(folder, settings, overwrite=overwrite, reuse=False) as out:
            out.finish(report, {"rows": rows}, extra={"table.csv": _as_csv(rows)})
    return rows


def _rows(run: str, inspection: Inspection) -> Iterator[Row]:
    for index, part in enumerate(inspection.slices):
        outer = inspection.axes[0]
        yield from _rows(f"{run} at {outer} = {float(inspection.maps[outer][index]):g}", part)
    remark = " ".join(inspection.warnings) or None
    if not (inspection.ends or inspection.slices):
        yield {"run": run, "measurement": kind(inspection), "remark": remark}
    for name, end in inspection.ends.items():
        gap, fit = end.gap, end.fit
        peaks = end.zero_bias_peaks
        peak = max(peaks, key=lambda each: each.end.value - each.start.value, default=None)
        g_factors = filter(None, map(inspection.g_factor, end.states))
        yield {
            "run": run,
            "measurement": kind(inspection),
            "end": name,
            **_with_error("gap", gap.size if gap else None),
            "hardness": gap and gap.hardness and gap.hardness.value,
            **_with_error("fitted delta", fit and fit.delta),
            "fit": fit and ("poor" if fit.is_poor else fit.model),
            "closing field": gap and gap.closing_field and gap.closing_field.value,
            **_with_error(
                "g-factor", min(g_factors, key=lambda g: g.error / g.value, default=None)
            ),
            "peak from": peak.start.value if peak and inspection.axes else None,
            "peak to": peak.end.value if peak and inspection.axes else None,
            "axis unit": inspection.unit(inspection.axes[0]) if inspection.axes else None,
            "peak height": peak and peak.height.value,
            "height unit": peak and inspection.maps[name].attrs.get("units"),
            "remark": remark,
        }


def _with_error(name: str, estimate: tuple[float, float] | None) -> Row:
    return dict(zip((name, f"{name} error"), estimate or (None, None), strict=True))


def _as_csv(rows: list[Row]) -> bytes:
    """A spreadsheet would run a name that starts like a formula, so a quote is put in front."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
            for cell in row.values()
        )
    return text.getvalue().encode("utf-8-sig")
