"""What a sweep knows of the wires that it simulates: a recipe, from rows of settings to devices."""

import functools
import itertools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass
from typing import Any, NamedTuple

import numpy as np

from majofast.engines.compiled import instruction_set
from majofast.errors import InputError, MajofastError
from majofast.models import noise
from majofast.models.disorder import ACROSS, gaussian_disorder
from majofast.models.impurities import impurity_disorder
from majofast.models.leads import Leads
from majofast.models.model import Model
from majofast.recipes import contacts
from majofast.recipes.axes import CONDITIONS
from majofast.support.checks import Floats
from majofast.support.parameters import Parameter, Quantity

# One value for each of a recipe's settings and lists, the "seed" and the "realization".
Row = Mapping[str, Any]
# The values that each setting can take: all those of a list, or the two ends of a range.
Options = Mapping[str, tuple[Any, ...]]
# Gives one setting for each of some rows.
Columns = Callable[[str], np.ndarray]

SIGMA = Parameter(Quantity("standard deviation of the disorder", "meV", low=0), MISSING)
DISORDER_SHAPE = {
    "correlation_length": Parameter(
        Quantity("correlation length of the disorder", "µm", low=0), 0.0
    ),
    "disorder_across": Parameter(
        Quantity("how the disorder varies across a wide wire", names=ACROSS), "even"
    ),
    "impurity_density": Parameter(Quantity("density of charged impurities", "1/µm", low=0), 0.0),
    "impurity_amplitude": Parameter(Quantity("potential at an impurity", "meV", low=0), 0.0),
    "screening_length": Parameter(
        Quantity("screening length of the impurities", "µm", positive=True), 0.015
    ),
}
_GAUSSIAN = ("sigma", "correlation_length")
_IMPURITIES = ("impurity_density", "impurity_amplitude", "screening_length")
# Rows that differ only in these have the same wire, and other potentials.
OF_POTENTIAL = (*_GAUSSIAN, *_IMPURITIES, "realization")
_POTENTIAL_OF = operator.itemgetter(*OF_POTENTIAL)
SIMULATED_LENGTH = "simulated_length"
# What a wire costs apart from its length, in sites.
SITE_OVERHEAD = 15

# Named sets of defaults.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"sigma": "0.1:6:60", "length": "0.6:15:25", "zeeman": "0:2:512", "realizations": 100},
    # A sub-grid of the paper's, so that it can grow into it.
    "quick": {
        "sigma": "0.1,0.3,0.5,0.7,1,1.5,2,2.5,3,3.5,4,4.5,5,5.5,6",
        "length": "0.6,1.2,2.4,3.6,4.8,6,7.8,10.2,12.6,15",
        "zeeman": "0:2:512",
        "realizations": 20,
    },
}
# A user's own potentials replace the disorder, unless it is stated.
WITH_OWN_POTENTIALS = {"sigma": 0.0}


class Device(NamedTuple):
    """One wire of a sweep, ready for `splitting`, `visibility` and the like.

    Attributes
    ----------
    wire, leads
        The wire, with any dot or pairing profile, and its leads.
    potential
        The sum of the disorder, the user's potential and the end feature, in meV per site.
        If the disorder scatters between subbands, each site has a matrix.
    """

    wire: Any
    leads: Leads
    potential: Floats


@dataclass(frozen=True)
class Draw:
    """A setting that is drawn anew for every wire.

    Attributes
    ----------
    law
        "uniform" or "log_uniform" between two `values`, or a "choice" among the `values`.
    weights
        The relative frequencies of a choice. Empty means equal.
    """

    law: str
    values: tuple[Any, ...]
    weights: tuple[float, ...] = ()


@dataclass(frozen=True)
class Profile:
    """Values of a per-site parameter, spread evenly from the first site to the last."""

    values: tuple[float, ...]

    def on_sites(self, sites: int) -> Floats:
        places = np.arange(len(self.values))
        return np.interp(np.linspace(0, places[-1], sites), places, self.values)


class Recipe(ABC):
    """The settings of one kind of device, and the route from rows of them to devices.

    Attributes
    ----------
    device_settings
        Those that can vary from row to row. Their order is that of a sweep file's dimensions.
    lists
        Settings that are one list of numbers, shared by all rows.
    sample
        With the seed and the realization, these settings decide a wire's random numbers.
    passed_on, built_from
        The settings in which the wires of one of its `groups` may differ: those that are the
        wire's parameter of the same name, and those for which the wire has to be built anew.
    tables
        Keys whose values name sets of defaults. The first entry is each table's default.
    former_defaults
        Those that have changed since sweep format 1, whose files recorded them as if stated.
    quantities
        The meaning of the values that it stores beside the settings, and of axes that it redefines.
    measured
        The values that it stores for each row, and that only the built wire gives.
    """

    device_settings: Mapping[str, Parameter]
    lists: Mapping[str, Parameter] = {}
    sample: tuple[str, ...]
    passed_on: Collection[str] = ()
    built_from: Sequence[str]
    tables: Mapping[str, Mapping[str, Mapping[str, Any]]]
    former_defaults: Mapping[str, Any] = {}
    quantities: Mapping[str, Quantity]
    measured: Mapping[str, Callable[[Model], float]] = {}

    @property
    def settings(self) -> dict[str, Parameter]:
        """All that can vary from row to row."""
        return {**self.device_settings, **CONDITIONS}

    # The settings as a whole. `settings` holds each as a value, a tuple (an axis) or a `Draw`.

    def checked(self, settings: Mapping[str, Any], options: Options) -> dict[str, Any]:
        """Refuse settings that contradict each other, and return those that it has to round."""
        return {}

    def check_site_count(self, options: Options, count: int, sites: int) -> None:  # noqa: B027
        """Refuse the user's `count` potentials, if it is known that they fit not every wire."""

    def edges(self, first: Row, options: Options) -> Iterator[Row]:
        """The first row, and those in which one setting of the device is at a limit instead."""
        yield first
        for name in self.device_settings:
            if name not in OF_POTENTIAL and len(options[name]) > 1:
                limits = extremes(options[name])
                yield from ({**first, name: edge} for edge in limits if edge != first[name])

    def corners(self, first: Row, options: Options) -> Iterable[Row]:
        """The rows at the edges of the ranges, where a wire is most likely to be refused."""
        return self.edges(first, options)

    def idle_settings(self, options: Options) -> Iterator[tuple[str, str]]:
        """Each setting that is in use but can change no wire, with the reason and the remedy."""
        if any(options["correlation_length"]) and not any(options["sigma"]):
            yield "correlation_length", "there is no disorder; set sigma above 0"
        for name, needed in itertools.permutations(_IMPURITIES[:2]):
            if any(options[name]) and not any(options[needed]):
                yield name, f"there are no impurities; set {needed} above 0"
        if not _is_default(options, "screening_length") and not any(options["impurity_density"]):
            yield "screening_length", "there are no impurities; set impurity_density above 0"
        yield from contacts.idle_settings(options)

    def unused_defaults(self, options: Options) -> set[str]:
        """The settings whose value is not worth showing."""
        return {name for name in ("disorder_across", *_IMPURITIES) if _is_default(options, name)}

    def has_barriers(self, options: Options) -> bool:
        return contacts.has_barriers(options)

    def unset_means(self, options: Options, is_probed: bool) -> dict[str, Any]:
        """What leaving a setting unset amounts to, where a stated value can say the same."""
        # Behind a tunnel probe, the visibility would hide the phase.
        leaves_out = is_probed and self.has_barriers(options)
        return contacts.UNSET_MEANS | {"visibility_through": "open" if leaves_out else "barriers"}

    @abstractmethod
    def mismatches(self, options: Options, wire: Any, leads: Leads | None) -> dict[str, Any]:
        """The settings of a wire or of leads that no row has, each with its value."""

    # Many rows at once, with no wire built.

    def derived(self, settings: Mapping[str, Any]) -> list[str]:
        """The names that `column` adds to the settings, which the file stores for each row."""
        return []

    def column(self, name: str, requested: Columns, settings: Mapping[str, Any]) -> np.ndarray:
        """A setting as it is simulated, or one of the `derived` values."""
        return requested(name)

    def sizes(self, requested: Columns) -> np.ndarray:
        """Numbers that are in rough proportion to the rows' times."""
        return np.ones_like(requested("realization"))

    def stored_as(self, name: str, settings: Mapping[str, Any]) -> str:
        """The setting or the stored value that holds what was really simulated for `name`."""
        return name

    # Building.

    @abstractmethod
    def clean_wire(self, row: Row) -> tuple[Model, list[Floats]]:
        """The wire, and the potentials that belong to it."""

    def leads(self, row: Row) -> Leads:
        return contacts.leads_of(self.measuring(row))

    def measuring(self, row: Row) -> Row:
        """The row as it holds for the disorder and the leads that the sweep adds to the wire."""
        return row

    def forget(self) -> None:  # noqa: B027
        """Drop any wire that it has kept."""

    def potential(
        self, wire: Model, row: Row, own: Floats | None, features: Sequence[Floats]
    ) -> Floats:
        """The sum of the disorder, the user's `own` potential and the wire's `features`."""
        row = self.measuring(row)
        labels = {name: row[name] for name in ("seed", "realization")}
        shape = {name: row[name] for name in _GAUSSIAN}
        parts = [gaussian_disorder(wire, across=row["disorder_across"], **shape, **labels)]
        if row["impurity_density"]:
            parts.append(impurity_disorder(wire, *(row[name] for name in _IMPURITIES), **labels))
        if own is not None:
            parts.append(own)
        return functools.reduce(_sum, [*parts, *features])

    def device(self, row: Row, own_potential: Floats | None = None) -> Device:
        wire, features = self.clean_wire(row)
        return Device(wire, self.leads(row), self.potential(wire, row, own_potential, features))

    @abstractmethod
    def groups(self, rows: Sequence[Row], varied: Sequence[str]) -> list[list[int]]:
        """The numbers of the rows that can share a batch, given the settings that differ."""

    def disorder_labels(self, rows: Sequence[Row]) -> list[Any]:
        """What is equal for the rows of one wire that have the same disorder."""
        return [
            _POTENTIAL_OF(row) if row["sigma"] or row["impurity_density"] else None
            for row in map(self.measuring, rows)
        ]

    def without_feature(self, row: Row) -> Row:
        """The same wire and disorder, with no dot or smooth potential at its ends."""
        return row

    def without_disorder(self, row: Row) -> Row:
        return {**row, "sigma": 0.0, "impurity_density": 0.0}

    def shortened(self, row: Row, sites: int) -> Row:
        """For a trial: a wire of the same material, with at most so many sites if that can be."""
        return row

    def explained(self, error: Exception) -> MajofastError:
        """An error that a row has raised, as its user needs to see it."""
        if isinstance(error, MajofastError):
            return error
        return MajofastError(f"{type(error).__name__}: {error}")

    # The ranks of a job.

    def compiled_code(self) -> Any:
        """What one rank compiles for all."""
        return noise.KERNEL.compiled()

    def adopt_code(self, code: Any) -> None:
        noise.KERNEL.code = code

    @property
    def instruction_set(self) -> str:
        return instruction_set()


def _is_default(options: Options, name: str) -> bool:
    return options[name] == (DISORDER_SHAPE[name].default,)


def _sum(first: Floats, second: Floats) -> Floats:
    """Of two potentials, which may have a matrix between subbands."""
    if len(first) != len(second):
        if not first.any():
            return second
        raise InputError(
            f"a potential of {len(second):,} values cannot be added to one of "
            f"{len(first):,}; the disorder has a value for each slice of the wire, or with "
            'disorder_across = "random" for each site of a Kwant model'
        )
    plain, matrices = sorted([first, second], key=np.ndim)
    if plain.ndim == matrices.ndim:
        return first + second
    return matrices + plain[..., None, None] * np.eye(matrices.shape[-1])


def extremes(values: Sequence[Any]) -> tuple[Any, ...]:
    """The lowest and the highest of some numbers. Words have no order, so all of them count."""
    if isinstance(values[0], str):
        return tuple(values)
    return min(values), max(values)
