"""Everything about one wire: spectrum, wave function, visibility and conductance."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.report.wire import WireView, wire_report
from majofast.studies.folder import result_folder
from majofast.support.checks import number, whole_number
from majofast.sweep import SweepConfig
from majofast.sweep.grid import Grid
from majofast.wire import conductance, eigenstates, fermion_parity, spectrum, splitting, visibility
from majofast.wire.recipe import Device

# Open contacts show no resonances, so a wire without barriers is probed through these.
PROBE_SITES, PROBE_HEIGHT = 2, 10.0
_CONDUCTANCE_FIELDS = 128
_BIASES = 161
_LEVELS = 6


def inspect_wire(
    config: SweepConfig,
    folder: str | Path,
    *,
    realization: int = 0,
    field: float | None = None,
    temperature: float = 0.03,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Simulate one wire of a sweep's settings, write its report, and return the summary.

    Parameters
    ----------
    config
        Settings with one value each, apart from the fields.
    folder
        Where the results go.
    realization
        Which disorder pattern; the same as in a sweep with these settings.
    field
        Zeeman energy in meV of the wave function. By default, where the lowest level lies furthest
        below the next.
    temperature
        Of the conductance, in kelvin.
    overwrite
        Replace results made with other settings.
    """
    number("temperature", temperature, 0, 1e3, "K")
    if field is not None:
        number("field", field, unit="meV")
    wire, leads, potential = _device(config, realization)
    chosen = {"realization": realization, "field": field, "temperature": temperature}
    with result_folder(folder, {"wire": config.to_dict(), **chosen}, overwrite=overwrite) as out:
        if out.finished:
            return out.summary()

        zeeman = np.sort(config.zeeman)
        levels = spectrum(wire, zeeman, potential, levels=min(_LEVELS, 2 * wire.sites))
        if field is None:
            field = float(zeeman[np.argmax(levels[:, 1] - 2 * levels[:, 0])])
        state = eigenstates(wire, field, potential, levels=2).isel(zeeman=0)
        probe = leads
        if not leads.barrier_sites:
            probe = replace(leads, barrier_sites=PROBE_SITES, barrier_height=PROBE_HEIGHT)
        reach = 1.5 * (wire.gap or 0.2)
        view = WireView(
            wire,
            potential,
            zeeman,
            levels,
            fermion_parity(wire, zeeman, potential),
            visibility(wire, zeeman, potential, leads=leads),
            state,
            probe,
            conductance(
                wire,
                zeeman[:: -(-len(zeeman) // _CONDUCTANCE_FIELDS)],
                potential,
                bias=np.linspace(-reach, reach, _BIASES),
                leads=probe,
                temperature=temperature,
            ),
        )
        summary = {
            "length": wire.length,
            "sites": wire.sites,
            "critical_field": wire.critical_field,
            "field": field,
            "splitting": splitting(wire, field, potential)[0],
            "next_level": state.energy.values[1],
            "visibility": visibility(wire, field, potential, leads=leads)[0],
            "overlap": state.overlap.values[0],
            "parity": state.parity.item(),
            "settings": config.to_dict(),
            "realization": realization,
        }
        out.finish(wire_report(view, summary), summary, view.arrays())
        return out.summary()


def _device(config: SweepConfig, realization: int) -> Device:
    row = whole_number("realization", realization, 0, 10**6)
    grid = Grid(config.replace(realizations=row + 1))
    several = [name for name, values in grid.axes.items() if len(values) > 1]
    if several:
        raise InputError(f"one wire takes one value of {several[0]}; use a sweep for several")
    if len(config.zeeman) < 2:
        raise InputError("the curves need at least two fields, such as zeeman 0:2:512")
    return grid.device(row)
