"""From lab files to labelled conductance maps, or to a curve of the lowest level."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from majofast.errors import InputError
from majofast.measured.data import Curve, make_curve
from majofast.measured.measuring.extraction import extract_level
from majofast.measured.reading.columns import side_in
from majofast.measured.reading.formats import read_columns
from majofast.measured.reading.formats.folders import read_folder
from majofast.measured.reading.layout import Layout
from majofast.measured.reading.maps import UNPLACED, join_ends, maps_of, with_named_axes
from majofast.measured.reading.measurements import measurements
from majofast.measured.reading.roles import Roles
from majofast.measured.reading.series import remove_resistances
from majofast.measured.units import zeeman_per_tesla
from majofast.support.files import PathLike, user_path

if TYPE_CHECKING:
    import xarray as xr

Files = PathLike | Sequence[PathLike]
Measurement: TypeAlias = "xr.Dataset | Curve"


def read_maps(path: Files, layout: Layout | None = None, **options: Any) -> "xr.Dataset":
    """Read the conductance maps in a lab file.

    Parameters
    ----------
    path
        A lab file, or a folder with a file for each trace; or a pair of them, for the left and the
        right end.
    layout, **options
        What the file does not say, as a `Layout` or as its attributes. `setup` names a TOML file
        of such attributes, which the others override.

    Returns
    -------
    xarray.Dataset
        Those of ``g_ll``, ``g_lr``, ``g_rl`` and ``g_rr`` that were measured, each with its
        ``units``: e²/h where the file's unit is known. Their dimensions are ``bias`` and up to two
        of ``field``, ``gate``, ``angle``, ``temperature`` and ``setting``, or two of these alone
        if the bias was fixed. The second of two gates is ``gate2``. The field is in T, or
        in meV if the file gives a Zeeman energy; with that or a `g_factor` there is a coordinate
        ``zeeman`` too. The bias is in mV, with its offset still in it. The attribute ``notes``
        says, a line each, what was read and done.

    Examples
    --------
    >>> read_maps("experiments.db", run=12).g_ll.plot(x="field")  # doctest: +SKIP
    """
    return cast("xr.Dataset", _read(lab_paths(path), _with_options(layout, options), True))


def read_curve(path: Files, layout: Layout | None = None, **options: Any) -> Curve:
    """Read the lowest level against Zeeman energy from a curve or from conductance maps.

    The arguments are those of `read_maps`. A magnetic field needs a `g_factor`.
    """
    paths, layout = lab_paths(path), _with_options(layout, options)
    data = _read(paths, layout)
    with naming(paths):
        return data if isinstance(data, Curve) else extract_level(data)


def read_measurement(path: Files, layout: Layout | None = None, **options: Any) -> "Measurement":
    """What a file holds: maps as from `read_maps`, or a curve as from `read_curve`."""
    return _read(lab_paths(path), _with_options(layout, options))


def lab_paths(given: Files) -> list[Path]:
    """The one file, or those of the left and the right end."""
    paths = [user_path(each) for each in (given if isinstance(given, list | tuple) else [given])]
    if len(paths) not in (1, 2):
        raise InputError(
            f"give one file, or one for each end of the wire, not {len(paths)}. Traces of one map "
            "go in a folder, and `majofast compare` sets different runs side by side."
        )
    if len(paths) == 2 and paths[0].resolve() == paths[1].resolve():
        raise InputError(
            f"{paths[0]} is given for both ends. Give it once, or the other end's too."
        )
    return paths[::-1] if [side_in(path.stem) for path in paths] == ["r", "l"] else paths


@contextmanager
def naming(paths: Sequence[Path]) -> Iterator[None]:
    """Put the files' names in front of what is wrong with them."""
    try:
        yield
    except InputError as error:
        names = [piece for path in paths for piece in (" and ", path)][1:]
        raise InputError(*names, ": ", error) from error.__cause__


def _with_options(layout: Layout | None, options: dict[str, Any]) -> Layout:
    if not isinstance(layout, Layout | None):
        raise InputError("layout must be a Layout. Give the files of two ends as one pair.")
    return (layout or Layout()).updated(**options)


def _read(paths: list[Path], layout: Layout, maps_only: bool = False) -> Measurement:
    parts, notes, held = [], [], set()
    for path, roles in _sources(paths, layout):
        with naming([path]):
            if roles.holds_a_curve():
                if len(paths) > 1 or maps_only:
                    raise InputError("it holds one level at each field, and no conductance map.")
                return _curve(roles)
            parts.append(maps_of(roles))
            is_swept = any(axis.attrs["kind"] == "bias" for axis in parts[-1].coords.values())
            held.add(None if is_swept else roles.fixed_bias())
        notes += _notes(roles, f" from {path.name}" if len(paths) > 1 else "")

    with naming(paths):
        if len(parts) > 2:
            raise InputError("one of them holds both ends already. Give that one alone.")
        data = with_named_axes(join_ends(*parts) if len(parts) == 2 else parts[0])
        sides = {"l": roles.file_side} if UNPLACED in data else {"l": "l", "r": "r"}
        data = data.rename({UNPLACED: "g_ll"} if UNPLACED in data else {})
        if layout.series_resistance or layout.ground_resistance:
            lines = {
                end: layout.at_end("series_resistance", side) or 0.0 for end, side in sides.items()
            }
            ground = layout.ground_resistance or 0.0
            data = remove_resistances(data, lines, ground, layout.bias_offset)
            ohms = " and ".join(f"{value:g}" for value in dict.fromkeys(lines.values()))
            notes.append(f"Corrected for {ohms} ohm in series, and {ground:g} ohm to ground.")
            held = held if held == {0} else {None}  # any other bias differs from point to point
    if len(held) == 1 and None not in held:
        data = data.assign_coords(bias=((), held.pop(), {"units": "mV"}))
    if "field" in data.dims and np.isfinite(per_field := _per_field(data.field.units, layout)):
        data = data.assign_coords(zeeman=("field", data.field.values * per_field, {"units": "meV"}))
    given = {} if layout.bias_offset is None else {"bias_offset": layout.bias_offset}
    return data.assign_attrs(notes="\n".join(dict.fromkeys(notes)), **given)


def _per_field(unit: str, layout: Layout) -> float:
    """The Zeeman energy in meV of one unit of field, or NaN if it is not known."""
    return zeeman_per_tesla(layout.g_factor or np.nan) if unit == "T" else 1.0


def _sources(paths: list[Path], layout: Layout) -> Iterator[tuple[Path, Roles]]:
    sides = "lr" if len(paths) == 2 else [side_in(paths[0].stem)]
    for path, side in zip(paths, sides, strict=True):
        with naming([path]):
            columns = read_folder(path, layout) if path.is_dir() else read_columns(path, layout)
            found = [Roles(*each, side) for each in measurements(columns, layout)]
        yield from ((path, roles) for roles in found)


def _curve(roles: Roles) -> Curve:
    if roles.layout.series_resistance or roles.layout.ground_resistance:
        raise InputError("it holds a curve, and `series_resistance` can be corrected in maps only.")
    with roles.noting_faults():
        field, unit = roles.field()
        if np.isnan(per_field := _per_field(unit, roles.layout)):
            roles.faults.append(
                f"{roles.used[0].label!r} is a magnetic field. Give the wire's g-factor with "
                "`g_factor`, to turn it into a Zeeman energy."
            )
        branches = roles.levels()
    roles.raise_faults()
    # Point by point, so that the order of the sweep is kept.
    levels = np.transpose(branches).ravel()
    curve = make_curve(per_field * field.repeat(len(branches)), levels, roles.layout.field_sweep)
    return replace(curve, notes=(*_notes(roles), *curve.notes))


def _notes(roles: Roles, source: str = "") -> list[str]:
    return [f"Read {', '.join(repr(column.label) for column in roles.used)}{source}.", *roles.notes]
