"""A sweep's settings, from a preset, a TOML file or keywords."""

import difflib
import math
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import MISSING
from functools import cached_property
from typing import Any, Self

import numpy as np

from majofast.errors import InputError
from majofast.recipes.axes import AXES, SHARED_AXES
from majofast.recipes.interface import SIMULATED_LENGTH, WITH_OWN_POTENTIALS, Draw, Recipe, extremes
from majofast.recipes.outputs import OUTPUTS, STANDARD
from majofast.recipes.user_function import UserFunction, split_name
from majofast.support.checks import refuse_masked
from majofast.support.files import PathLike, user_path
from majofast.support.parameters import Parameter, Quantity
from majofast.sweep.choice import recipe_for
from majofast.sweep.potentials import fingerprint, load_potentials
from majofast.sweep.settings import (
    describe,
    parse_axis,
    parse_setting,
    parse_value,
    parse_values,
    plain,
    possible_values,
)

MAX_REALIZATIONS = 10**9
MAX_WIRES = 10**13

_COUNTS = {
    "seed": Parameter(
        Quantity("seed of the disorder and of drawn settings", low=0, high=2**63 - 1, whole=True), 0
    ),
    "realizations": Parameter(
        Quantity("wires in each cell of the grid", low=1, high=MAX_REALIZATIONS, whole=True),
        MISSING,
    ),
}
# What all wires of a sweep have in common.
SHARED = {
    **_COUNTS,
    "outputs": Parameter(Quantity("further results to store", names=tuple(OUTPUTS)), ()),
    "leave_out": Parameter(Quantity("standard results not to store", names=STANDARD), ()),
    **AXES,
    "potentials": Parameter(Quantity("your own potentials, as a file or an array"), None),
    "model": Parameter(
        Quantity('your own function that returns a wire, as `"FILE.py:NAME"`'), None
    ),
}
# What a sweep file holds beside the settings and the results.
BOOKKEEPING = {
    "realization": Quantity("disorder realization", low=0, high=1e9, whole=True),
    "done": Quantity("1 where the row's results count"),
    "potentials": Quantity("potentials supplied by the user", "meV"),
    "potential": Quantity("number of the supplied potential"),
    "site": Quantity("lattice site"),
}
_RESERVED = {"preset", SIMULATED_LENGTH, *SHARED, *BOOKKEEPING}.union(
    *(output.variables for output in OUTPUTS.values())
)


class SweepConfig:
    """Everything that decides the numbers in a sweep. Each setting is an attribute.

    The keywords are the keys of a sweep's TOML file, which docs/sweeps.md lists: the parameters of
    `Nanowire` and `Leads`, the disorder, the end features, and the `outputs` with their axes. A
    wire's setting is fixed (``1.0``), a grid axis (``[1, 2]`` or ``"0:2:21"``) or drawn per wire
    (``{"uniform": [0, 2]}``, ``{"log_uniform": [0.1, 6]}``, ``{"choice": [1, 2]}``).

    With ``model=``, a function or ``"FILE.py:NAME"``, that function builds the wires, and its
    keywords take the place of those of `Nanowire` and of the end features.

    Attributes
    ----------
    recipe
        What turns the settings into wires.
    parameters
        The meaning and the default of each setting.

    Examples
    --------
    >>> SweepConfig(sigma=[0.5, 1], length=3, mu="0:2:41", realizations=20).sigma
    (0.5, 1.0)
    """

    _values: dict[str, Any]
    recipe: Recipe
    parameters: dict[str, Parameter]

    def __init__(self, /, **settings: Any) -> None:
        recipe, given = recipe_for(settings, SHARED, _RESERVED)
        parameters = SHARED | dict(recipe.lists) | recipe.settings
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        for key, table in recipe.tables.items():
            choices = Quantity(key, names=tuple(table))
            defaults |= table[parse_value(key, given.pop(key, choices.names[0]), choices)]
        if unknown := [name for name in given if name not in parameters]:
            known = [*recipe.tables, *parameters]
            raise InputError("; ".join(explain_unknown(k, given[k], known) for k in unknown))
        if "potentials" in given:
            given["potentials"] = _parse_potentials(given["potentials"])
            defaults |= WITH_OWN_POTENTIALS
            defaults["realizations"] = _shape(given["potentials"])[0]
        vars(self).update(recipe=recipe, parameters=parameters, _values={})
        self._values.update({k: self._parse(k, value) for k, value in (defaults | given).items()})
        self._check_size()
        self._check_outputs(given.get("outputs"))
        self._values.update(recipe.checked(self._values, self.options()))
        self._check_potentials()

    @classmethod
    def from_toml(cls, path: PathLike, **overrides: Any) -> Self:
        """Read a TOML file. Keywords override the file, and the file overrides its preset."""
        return cls(**{**read_toml(path), **overrides})

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any]) -> Self:
        """Read the `to_dict` of any release. Settings that it did not know take their defaults."""
        if settings.get("model") is not None:
            # Only the settings that a user passes may name code.
            return cls(**{**settings, "model": UserFunction.recorded(settings["model"])})
        recipe, _ = recipe_for({}, SHARED, _RESERVED)
        known = {*SHARED, *recipe.lists, *recipe.settings}
        if unknown := [k for k, value in settings.items() if k not in known and value is not None]:
            raise InputError(
                f"the stored settings have {', '.join(unknown)}, which this majofast does not "
                "know; upgrade majofast"
            )
        return cls(**settings)

    def to_dict(self) -> dict[str, Any]:
        """Return all settings as plain data, with a checksum for potentials and a model's text."""
        settings = {name: plain(value) for name, value in self}
        if isinstance(self.potentials, np.ndarray):
            settings["potentials"] = fingerprint(self.potentials)
        if self.model is not None:
            settings["model"] = self.model.record()
        return settings

    def comparable(self) -> dict[str, Any]:
        """Return `to_dict` in the one form that all comparisons of settings use."""
        settings = self.to_dict() | {"model": self.model and list(self.model.identity)}
        return settings | {k: v for k, v in self._unset_means.items() if settings[k] is None}

    def physics(self) -> dict[str, Any]:
        """Return the `comparable` settings of the device, without those that choose samples."""
        names = {"model", "potentials", *self.recipe.device_settings, *self.recipe.lists}
        names -= set(self.recipe.sample)
        return {name: value for name, value in self.comparable().items() if name in names}

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some settings changed."""
        return type(self)(**{**self._values, **changes})

    def inheriting(self, stored: "SweepConfig") -> Self:
        """Return these settings as the release that wrote `stored`, in format 1, read them."""
        inherited = {
            name: former
            for name, former in self.recipe.former_defaults.items()
            if self[name] is None and stored[name] == former
        }
        return self.replace(**inherited) if inherited else self

    def for_other_ranks(self) -> Self:
        """Return a copy that can be pickled, and is small enough to send to every rank."""
        if self.potentials is None and self.model is None:
            return self
        return type(self)(**self.to_dict() | {"model": self.model and self.model.for_other_ranks()})

    def with_model(self, model: Any) -> Self:
        """Return stored settings with the code of their model, which must be the recorded one."""
        if model is None or self.model is None:
            return self
        function = UserFunction.given(model)
        if function.identity != self.model.identity:
            raise InputError(
                f"model is {_describe_model(function)}, but the sweep's is "
                f"{_describe_model(self.model)}"
            )
        return self.replace(model=function)

    @property
    def stored_outputs(self) -> tuple[str, ...]:
        """The standard outputs that are not left out, and the further ones."""
        return (*(name for name in STANDARD if name not in self.leave_out), *self.outputs)

    def quantity(self, name: str) -> Quantity:
        """Return the meaning of a setting, a dimension or a result."""
        for quantities in (BOOKKEEPING, self.recipe.quantities):
            if name in quantities:
                return quantities[name]
        if name in self.parameters:
            return self.parameters[name].quantity
        return next(one.variables[name] for one in OUTPUTS.values() if name in one.variables)

    def effective(self, name: str) -> Any:
        """Return a setting or, if it is unset, the value that this amounts to, if there is one."""
        return self._unset_means.get(name) if self[name] is None else self[name]

    def options(self) -> dict[str, tuple[Any, ...]]:
        """Return the values that each setting of a row takes, or the two limits of its range."""
        lists = {name: (self[name],) for name in (*self.recipe.lists, "seed")}
        return {name: possible_values(self[name]) for name in self.recipe.settings} | lists

    def bounds(self, name: str) -> tuple[float, float]:
        """Return the lowest and the highest value that a numeric setting can take."""
        low, high = extremes(possible_values(self.effective(name)))
        return low, high

    def differences(self, other: "SweepConfig") -> dict[str, tuple[str, str]]:
        """Return the settings in which `other` differs, each described here and there."""
        mine, theirs = self.comparable(), other.comparable()
        names = mine | theirs if mine["model"] == theirs["model"] else ["model"]
        differing = [name for name in names if mine.get(name) != theirs.get(name)]
        pairs = {name: (self._shown(name), other._shown(name)) for name in differing}
        return {
            k: _contrast(mine[k], theirs[k]) if here is there is None else _contrast(here, there)
            for k, (here, there) in pairs.items()
        }

    def mismatches(self, wire: Any, leads: Any) -> dict[str, tuple[Any, Any]]:
        """Return the settings of a wire or leads that no row has, each as given and as here."""
        found = {}
        for name, given in self.recipe.mismatches(self.options(), wire, leads).items():
            here = self.effective(name.removesuffix("_right") if self[name] is None else name)
            found[name] = given, plain(here)
        return found

    def to_shown(self) -> dict[str, Any]:
        """Return the settings that are in use, for display."""
        unused = self.recipe.unused_defaults(self.options()) | self.unused_by_outputs()
        unused |= set() if self.leave_out else {"leave_out"}
        shown = (name for name, value in self if value is not None and name not in unused)
        return {name: self._shown(name) for name in shown}

    def unused_by_outputs(self) -> set[str]:
        """Return the axes and settings that only outputs which this sweep lacks would use."""
        used = set(self.model.arguments if self.model else ())
        used = used.union(*(OUTPUTS[name].uses for name in self.stored_outputs))
        used |= {SHARED_AXES[k] for k in used if k in SHARED_AXES and self[k] is None}
        return set().union(*(output.uses for output in OUTPUTS.values())) - used

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_values", ()):
            raise AttributeError(f"a SweepConfig has no setting {name!r}")
        return self._values[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a SweepConfig cannot be changed; use replace({name}=...)")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(self._values.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SweepConfig) and self.comparable() == other.comparable()

    def __hash__(self) -> int:
        return hash((self.seed, self.realizations, self.zeeman))

    def __repr__(self) -> str:
        shown = (f"{name}: {describe(value)}" for name, value in self.to_shown().items())
        return f"<SweepConfig {'; '.join(shown)}>"

    @cached_property
    def _unset_means(self) -> dict[str, Any]:
        is_probed = any(OUTPUTS[name].probes for name in self.outputs)
        return self.recipe.unset_means(self.options(), is_probed)

    def _shown(self, name: str) -> Any:
        if name == "model" and self.model is not None:
            return _describe_model(self.model)
        if name != "potentials" or self.potentials is None:
            return self._values.get(name)
        stored = self.to_dict()["potentials"]
        return "{} of {} sites (SHA-256 {:.8})".format(*stored["shape"], stored["sha256"])

    def _check_size(self) -> None:
        sizes = {
            name: len(self[name]) for name in self.recipe.settings if isinstance(self[name], tuple)
        }
        sizes["realizations"] = self.realizations
        if (wires := math.prod(sizes.values())) > MAX_WIRES:
            axes = " × ".join(f"{size:,} {name}" for name, size in sizes.items() if size > 1)
            raise InputError(
                f"{axes} make {wires:.3g} wires, but a sweep holds at most {MAX_WIRES:.0e}; use "
                "fewer values, or draw settings per wire, as in {uniform = [0, 2]}"
            )

    def _check_outputs(self, asked: Any) -> None:
        if both := set(self.leave_out) & set(_listed("outputs", asked or ())):
            raise InputError(
                f"{both.pop()} is both in outputs and in leave_out; take it out of one"
            )
        if not self.stored_outputs:
            raise InputError("leave_out leaves nothing to store; name some other outputs")

    def _parse(self, name: str, given: Any) -> Any:
        quantity = self.parameters[name].quantity
        if given is MISSING:
            raise InputError(f"the model needs its argument {name}; give it as a setting")
        if given is None or name in ("potentials", "model"):
            return given
        if name in _COUNTS:
            return parse_value(name, given, quantity)
        if name == "leave_out":
            return _listed(name, given)
        if name == "outputs":
            return tuple(output for output in _listed(name, given) if output not in STANDARD)
        if name in AXES or name in self.recipe.lists:
            return (parse_axis if name in AXES else parse_values)(name, given, quantity)
        setting = parse_setting(name, given, quantity)
        is_lone_sample = name in self.recipe.sample and not isinstance(setting, tuple | Draw)
        return (setting,) if is_lone_sample else setting

    def _check_potentials(self) -> None:
        if self.potentials is None:
            return
        count, sites = _shape(self.potentials)
        if 1 < count < self.realizations:
            raise InputError(
                f"realizations is {self.realizations}, but there are only {count} potentials"
            )
        self.recipe.check_site_count(self.options(), count, sites)


def read_toml(path: PathLike) -> dict[str, Any]:
    """Return a TOML file's settings, with the files that it names taken as lying beside it."""
    path = user_path(path)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as a TOML file must be") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Numbers take a decimal point, and words and "
            'ranges take quotes, as in "0.1:6:60"'
        ) from error
    # The keywords of a model may differ in nothing but their case, as t and T do.
    has_model = "model" in map(str.lower, table)
    settings = {
        key if has_model and key.lower() not in SHARED else key.lower(): value
        for key, value in table.items()
    }
    if len(settings) < len(table):
        raise InputError(f"{path} gives a setting twice, in different letter case")
    if isinstance(settings.get("potentials"), str):
        settings["potentials"] = path.parent / user_path(settings["potentials"])
    if has_model:
        file, function = split_name(settings["model"])
        settings["model"] = f"{path.parent / user_path(file)}:{function}"
    return settings


def _listed(name: str, given: Any) -> tuple[str, ...]:
    """Return the outputs that are named, in their own order."""
    quantity = SHARED[name].quantity
    is_empty = isinstance(given, list | tuple | str) and not given
    wanted = () if is_empty else parse_values(name, given, quantity)
    return tuple(output for output in quantity.names if output in wanted)


def _describe_model(function: UserFunction) -> str:
    return f"{function.name} (SHA-256 {function.sha256:.8})"


def _parse_potentials(given: Any) -> Any:
    """Return an array, or the checksum that stands for one among stored settings."""
    if isinstance(given, Mapping) and set(given) == {"shape", "sha256"}:
        return dict(given)
    refuse_masked("potentials", given)
    try:
        return load_potentials(given)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"potentials {error}") from None


def _shape(potentials: Any) -> tuple[int, ...]:
    return potentials.shape if isinstance(potentials, np.ndarray) else tuple(potentials["shape"])


def _contrast(mine: Any, theirs: Any) -> tuple[str, str]:
    here, there = describe(mine), describe(theirs)
    if here != there:
        return here, there
    if isinstance(mine, tuple) and isinstance(theirs, tuple):
        index = next(i for i, (a, b) in enumerate(zip(mine, theirs, strict=True)) if a != b)
        return f"{mine[index]} at position {index}", str(theirs[index])
    return (
        (f"an axis of {here}", there) if isinstance(mine, tuple) else (here, f"an axis of {there}")
    )


def explain_unknown(name: str, value: Any, known: list[str]) -> str:
    if isinstance(value, dict) and name in ("sweep", "grid", "wire", "leads"):
        return f"[{name}] is not a setting; the file has no sections, only {', '.join(known)}"
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(known)}"
    return f"{name} is not a setting; {hint}"
