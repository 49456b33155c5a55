"""From a lab file and a device file to a fitted wire and its report."""

from contextlib import nullcontext

from majofast.fitting import Device, Fit, fit_device
from majofast.fitting.fit import DESCENTS
from majofast.measured import Layout, read_maps
from majofast.measured.reading.files import Files, lab_paths, naming
from majofast.studies.folder import ResultFolder, result_folder
from majofast.studies.inspect import input_settings, source_name
from majofast.support.files import PathLike
from majofast.support.progress import log

# No real wire has the defaults of these.
_ESSENTIAL = ("mu", "delta", "alpha", "mass")


def fit_file(
    path: Files,
    device: Device | PathLike,
    layout: Layout | None = None,
    *,
    descents: int = DESCENTS,
    seed: int = 0,
    folder: PathLike | None = None,
    overwrite: bool = False,
) -> Fit:
    """Do what `majofast fit` does: `fit_device` on lab files, with a report in `folder`."""
    device = device if isinstance(device, Device) else Device.from_toml(device)
    paths, layout = lab_paths(path), layout or Layout()
    maps = read_maps(paths, layout)
    log.info(maps.notes)
    if left_out := [f"{k} = {device.defaults[k]:g}" for k in _ESSENTIAL if k in device.defaults]:
        log.info(f"The device file leaves these at their defaults: {', '.join(left_out)}.")
    read = {str(name): variable.values for name, variable in maps.variables.items()}
    settings = {
        "analysis": "fit",
        "device": device.to_dict(),
        **input_settings(paths, layout, read),
    }
    settings |= {"descents": descents, "seed": seed}
    place = (
        nullcontext()
        if folder is None
        else result_folder(folder, settings, overwrite=overwrite, reuse=False)
    )
    with place as out:
        with naming(paths):
            fit = fit_device(maps, device, descents=descents, seed=seed)
        if out is not None:
            _write(out, fit, device, source_name(paths))
    return fit


def _write(out: ResultFolder, fit: Fit, device: Device, source: str) -> None:
    from majofast.report.fit import fit_report

    fields = None if fit.maps.field.any() else [0.0]
    summary, phases = fit.to_dict(), fit.phases(field=fields) if fit.is_good else None
    arrays = {str(name): variable.values for name, variable in fit.maps.variables.items()}
    if phases is not None:
        arrays |= {name: summary[name] for name in ("position", "potential", "potential_error")}
        named = phases.rename(gate="invariant_gate", field="invariant_field")
        arrays |= {str(name): variable.values for name, variable in named.variables.items()}
    out.finish(fit_report(fit, device, source, phases), summary, arrays)
