"""The derivative of an observable by the potential, a profile or a parameter."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError
from majofast.models.model import Model, as_model
from majofast.observables.gradients.rules import RULES
from majofast.observables.gradients.variables import quantities
from majofast.observables.labels import coordinates, dataset
from majofast.observables.problem import Problem
from majofast.support.checks import one_of


def gradient(
    observable: Callable[..., Any],
    wire: Model,
    zeeman: ArrayLike,
    potential: ArrayLike | None = None,
    *,
    wrt: str = "potential",
    **options: Any,
) -> Any:
    """The derivative of an observable, from its own wave functions.

    Where levels cross each other or zero, it is the derivative of the ascending levels as the
    variable rises. A level at a parent's gap moves with that gap. At zero field, the capacitance
    has the slope for a rising field. Any other kink of a response gives a finite value that need
    not be that of either side.

    Parameters
    ----------
    observable
        `splitting`, `spectrum`, `visibility`, `conductance`, `supercurrent`, `free_energy`, or the
        static `quantum_capacitance` or `capacitance_shift`.
    wire, zeeman, potential
        As for `splitting`.
    wrt
        ``"potential"``, ``"zeeman"``, or one of ``wire.parameters`` that does not set the number
        of sites or orbitals. With leads, also ``"lead_mu"``, ``"barrier_height"`` and
        ``"normal_conductance"``. These move both ends, or with ``_left`` or ``_right`` one. Leads
        and barriers that follow the wire's parameters follow them here too.
    **options
        The observable's other keywords.

    Returns
    -------
    ndarray, xarray.DataArray or xarray.Dataset
        Of the observable's own kind and shape, and then over the shape of the variable. So the
        potential, or a parameter that the wire holds as a profile, adds the dimension
        ``position``. A single number adds none, nor does ``zeeman``.

    Examples
    --------
    >>> gradient(splitting, wire, zeeman, potential).shape == (len(zeeman), wire.sites)
    True
    """
    wire, settings = as_model(wire), settings_of(observable, options)
    # With no fields, the observable checks its options and gives its labels at no cost.
    labels = observable(wire, [], potential, **options)
    known = quantities(wire, settings.get("leads"))
    one_of("wrt", wrt, tuple(known))
    problem = Problem(wire, zeeman, potential, settings["threads"], is_even=False)
    solved, variable = RULES[observable](problem, wrt, **settings)
    slopes = variable.as_given(problem.as_asked(solved))
    if isinstance(labels, np.ndarray):
        return slopes
    return _labelled(labels, problem, slopes, variable.axes, wrt, known[wrt].units)


def settings_of(observable: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of an observable that has a gradient, with its defaults."""
    if not any(observable is one for one in RULES):
        names = ", ".join(one.__name__ for one in RULES)
        given = getattr(observable, "__name__", observable)
        raise InputError(f"observable is {given!r:.40}, but must be one of majofast's {names}")
    keywords = inspect.signature(observable).parameters.values()
    return {one.name: one.default for one in keywords if one.kind is one.KEYWORD_ONLY} | {**options}


def _labelled(
    like: Any, problem: Problem, slopes: Any, axes: dict[str, Any], wrt: str, per: str
) -> Any:
    import xarray as xr

    placed = {name: own for name, own in axes.items() if name == "position"}
    coords = {name: (name, own.values, own.attrs) for name, own in like.coords.variables.items()}
    coords |= {name: (name, values, {}) for name, values in axes.items()}
    coords |= coordinates(problem, **placed)

    def variable(own: Any, values: Any) -> tuple[Any, ...]:
        units = f"{own.attrs['units']} per {per}" if per else own.attrs["units"]
        return (*own.dims, *axes), values, own.attrs | {"units": units, "wrt": wrt}

    if isinstance(like, xr.DataArray):
        name = str(like.name)
        return dataset({name: variable(like, slopes)}, coords, {})[name]
    each = np.moveaxis(slopes, -1 - len(axes), 0)
    pairs = zip(like, each, strict=True)
    variables = {name: variable(like.variables[name], one) for name, one in pairs}
    return dataset(variables, coords, like.attrs | {"wrt": wrt})
