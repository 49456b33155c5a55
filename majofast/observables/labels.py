"""Units and settings that go with labelled results."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from majofast._version import __version__
from majofast.models.leads import Leads
from majofast.observables.problem import Problem
from majofast.support.checks import Floats

if TYPE_CHECKING:
    import xarray as xr

Function = TypeVar("Function", bound=Callable[..., Any])

_COORDINATES = {
    "bias": ("bias", "mV"),
    "energy": ("energy", "meV"),
    "phase": ("phase difference", "rad"),
    "detuning": ("detuning of the dot", "meV"),
    "flux": ("flux", "h/2e"),
    "k": ("phase from one period to the next", "rad"),
}


class Labels(NamedTuple):
    """What `scan` needs to label a plain array: its units, and its axes after the field's.

    An axis that is named like an argument takes that argument's values.
    """

    units: str
    axes: tuple[str, ...]


OBSERVABLES: dict[Callable[..., Any], Labels] = {}


def observable(units: str = "", *axes: str) -> Callable[[Function], Function]:
    """Declare a function that hands its wire to a `Problem`, which lets `scan` batch it."""

    def declare(function: Function) -> Function:
        OBSERVABLES[function] = Labels(units, axes)
        return function

    return declare


def coordinate(name: str, values: Floats, *label: str) -> tuple[str, Floats, dict[str, str]]:
    """`label` is the long name and the units, unless they are known."""
    long_name, units = label or _COORDINATES[name]
    return name, values.copy(), {"long_name": long_name, "units": units}


def coordinates(problem: Problem, **others: Any) -> dict[str, Any]:
    """Those of the problem's axes, and of others such as ``bias`` and ``position``."""
    wire = problem.wire
    labels = {
        "zeeman": ("Zeeman energy" if wire.field_unit else "field", wire.field_unit),
        "position": ("position", wire.position_unit),
    }
    for name in problem.axes.keys() - labels.keys():
        labels[name] = wire.parameters[name].meaning, wire.parameters[name].units
    axes = problem.axes | others
    return {name: coordinate(name, axes[name], *labels.get(name, ())) for name in axes}


def labelled(
    problem: Problem, solved: Any, name: str, units: str, axes: dict[str, Any], **settings: Any
) -> "xr.DataArray":
    """A result over (wires, points, *axes), as it was asked for."""
    known = {axis: values for axis, values in axes.items() if axis in (*_COORDINATES, "position")}
    others: dict[str, Any] = {one: (one, axes[one], {}) for one in axes if one not in known}
    attrs = attributes(problem, units=units, **settings)
    variable = (*problem.dims, *axes), problem.as_asked(solved), attrs
    return dataset({name: variable}, coordinates(problem, **known) | others, {})[name]


def dataset(
    variables: Mapping[str, tuple[tuple[str, ...], Any, dict[str, Any]]],
    labels: Mapping[str, tuple[str, Any, dict[str, str]]],
    attrs: dict[str, Any],
) -> "xr.Dataset":
    """``xarray.Dataset(variables, labels, attrs)``, for arrays with labels on every dimension.

    That constructor aligns and merges, which takes ten times as long as solving one point, and
    xarray has no public way around it. The result owns the arrays.
    """
    import pandas as pd
    import xarray as xr
    from xarray.indexes import PandasIndex

    members: dict[Any, xr.Variable] = {
        name: xr.Variable(*parts, fastpath=True) for name, parts in variables.items()
    }
    indexes: dict[Any, Any] = {}
    for name, (_, given, own) in labels.items():
        values = np.asarray(given)
        index = pd.Index(values, name=name, copy=False)
        indexes[name] = PandasIndex(index, name, values.dtype, fastpath=True)
        members |= indexes[name].create_variables()
        members[name].attrs = own
    return xr.Dataset._construct_direct(members, set(labels), attrs=attrs, indexes=indexes)


def attributes(
    problem: Problem, leads: Leads | None = None, *, metallic: bool = False, **others: Any
) -> dict[str, Any]:
    settings = problem.wire.attributes(leads, metallic=metallic)
    return {"majofast_version": __version__, **settings, **others}
