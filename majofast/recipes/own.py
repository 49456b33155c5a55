"""The recipe for the wires that a user's function builds."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING
from typing import Any

from majofast.errors import InputError, MajofastError
from majofast.models.leads import Leads
from majofast.models.model import Model
from majofast.models.nanowire import Nanowire
from majofast.recipes import contacts
from majofast.recipes.axes import CONDITIONS
from majofast.recipes.interface import (
    DISORDER_SHAPE,
    OF_POTENTIAL,
    PRESETS,
    SIGMA,
    SIMULATED_LENGTH,
    Options,
    Recipe,
    Row,
)
from majofast.recipes.sharing import grouped
from majofast.recipes.user_function import ModelError, UserFunction, user_traceback
from majofast.support.checks import MAX_POTENTIAL, Floats, real_array
from majofast.support.parameters import Parameter, Quantity
from majofast.support.ranges import rounded

# A function that has a keyword of one of these names does that job in place of the sweep.
_SWEEPS_OWN = {"sigma": SIGMA, **DISORDER_SHAPE, **contacts.SETTINGS}
# It is told these if it asks for them.
TOLD = ("seed", "realization", *CONDITIONS)
TRUTHS = ("false", "true")


class OwnRecipe(Recipe):
    """Its methods are explained in `Recipe`. `arguments` are the function's own settings."""

    quantities: Mapping[str, Quantity] = {
        SIMULATED_LENGTH: Quantity("wire length, in µm if the model knows its unit"),
        "zeeman": Quantity("field of the model"),
        "map_zeeman": Quantity("field of the maps"),
    }
    measured: Mapping[str, Any] = {SIMULATED_LENGTH: lambda wire: _length(wire)}

    def __init__(self, function: UserFunction, arguments: Mapping[str, Parameter]) -> None:
        self.function, self.arguments = function, dict(arguments)
        others = {name: one for name, one in _SWEEPS_OWN.items() if name not in arguments}
        self.device_settings = {"sigma": SIGMA, **arguments, **others}
        if "sigma" in arguments:  # whose presets are no whole numbers
            self.device_settings["sigma"] = SIGMA._replace(default=arguments["sigma"].default)
        self.built_from = [*arguments, *(name for name in TOLD if name in function.arguments)]
        self._taken_over = {
            name: 0.0 if default is MISSING else default
            for name, (_, default) in _SWEEPS_OWN.items()
            if name in arguments
        }
        # Disorder that the function draws may be the same pattern for any sigma and length.
        is_its_own = "sigma" in arguments or "realization" in function.arguments
        self.sample = (
            () if is_its_own else tuple(k for k in ("sigma", "length") if k in self.settings)
        )
        own_defaults = {name for name, one in arguments.items() if one.default is not MISSING}
        left_out = {"length", *own_defaults}
        self.tables = {
            "preset": {
                preset: {name: value for name, value in values.items() if name not in left_out}
                for preset, values in PRESETS.items()
            }
        }
        self._last = threading.local()

    @property
    def settings(self) -> dict[str, Parameter]:
        settings = super().settings
        for name in CONDITIONS.keys() & self.function.arguments.keys():
            if (default := self.function.arguments[name].default) is not None:
                settings[name] = settings[name]._replace(default=default)
        return settings

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function, self.arguments)

    def idle_settings(self, options: Options) -> Iterator[tuple[str, str]]:
        return super().idle_settings(self._left_to_sweep(options))

    def has_barriers(self, options: Options) -> bool:
        return super().has_barriers(self._left_to_sweep(options))

    def unset_means(self, options: Options, is_probed: bool) -> dict[str, Any]:
        means = super().unset_means(options, is_probed)
        return {name: value for name, value in means.items() if name not in self.arguments}

    def unused_defaults(self, options: Options) -> set[str]:
        usual = {k for k, (_, default) in _SWEEPS_OWN.items() if options[k] == (default,)}
        return usual - self.arguments.keys()

    def mismatches(self, options: Options, wire: Any, leads: Leads | None) -> dict[str, Any]:
        raise InputError(
            f"a wire cannot be compared with those of the model {self.function.name}; "
            "leave out wire and leads"
        )

    def clean_wire(self, row: Row) -> tuple[Model, list[Floats]]:
        """Each thread keeps its last wire, which the next realization is likely to have too."""
        key = [row[name] for name in self.built_from]
        if getattr(self._last, "key", None) != key:
            built = self.function(**self._keywords(row))
            self._last.built, self._last.key = self._checked(built), key
        return self._last.built

    def measuring(self, row: Row) -> Row:
        return {**row, **self._taken_over} if self._taken_over else row

    def groups(self, rows: Sequence[Row], varied: Sequence[str]) -> list[list[int]]:
        apart = [name for name in varied if name not in (*self.arguments, *OF_POTENTIAL)]
        # Kwant models are large and share no solve, so a batch holds only one.
        if not isinstance(self.clean_wire(rows[0])[0], Nanowire):
            apart += self.built_from
        return grouped(rows, apart)

    def forget(self) -> None:
        self._last.key = None

    def explained(self, error: Exception) -> MajofastError:
        # The functions of a Kwant model run later, inside the solvers.
        cause: BaseException = error
        while isinstance(cause, MajofastError) and cause.__cause__ is not None:
            cause = cause.__cause__
        if isinstance(error, ModelError) or isinstance(cause, MajofastError):
            return super().explained(error)
        return ModelError(super().explained(error), "\n", user_traceback(cause))

    def _left_to_sweep(self, options: Options) -> Options:
        return {**options, **{name: (value,) for name, value in self._taken_over.items()}}

    def _keywords(self, row: Row) -> dict[str, Any]:
        keywords = {}
        for name in self.built_from:
            value, own = row[name], self.function.arguments.get(name)
            if name in self.arguments and self.arguments[name].quantity.names == TRUTHS:
                value = value == "true"
            if own and isinstance(own.default, float) and value == rounded(own.default):
                value = own.default  # with all its digits
            if value is not None:
                keywords[name] = value
        return keywords

    def _checked(self, built: Any) -> tuple[Model, list[Floats]]:
        wire, *rest = built if isinstance(built, tuple) and len(built) == 2 else [built]
        if not isinstance(wire, Model):
            raise InputError(
                f"the model {self.function.name} returned a {type(wire).__name__}, but must return "
                "a Nanowire or a wire from from_kwant, alone or as (wire, potential)"
            )
        potentials = [real_array("the model's potential", one, MAX_POTENTIAL) for one in rest]
        if any(wire.checked_potential(one)[1] for one in potentials):
            raise InputError(
                f"the model {self.function.name} must return one potential, not several"
            )
        return wire, potentials


def _length(wire: Model) -> float:
    return rounded(wire.sites * wire.spacing / (1000 if wire.position_unit == "µm" else 1))
