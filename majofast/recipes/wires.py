"""The wires of several rows, in the few calls of a solver that they need."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from majofast.engines.choice import cost
from majofast.models.model import Model
from majofast.observables.problem import Problem, Scanned
from majofast.recipes import sharing
from majofast.recipes.interface import OF_POTENTIAL, SITE_OVERHEAD, Recipe, Row
from majofast.support.checks import Floats

# A call of the solvers takes as long to set up as so many sites times points times their cost.
CALL_WORK = 20_000


class _Call(NamedTuple):
    """The `rows` are at `places` in the result of solving the `wire` with the `potentials`."""

    wire: Model | Scanned
    potentials: Floats
    rows: np.ndarray
    places: tuple[np.ndarray, ...]


@dataclass
class _Family:
    """Wires that differ only in their `free` parameters and their potential.

    For each that was built, it holds a count of `rows`, their `values` and its `features`.
    """

    wire: Model
    free: list[str]
    rows: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    values: list[list[float]] = field(default_factory=list)
    features: list[list[Floats]] = field(default_factory=list)


class Wires:
    """Rows of one of a recipe's `groups`. No row's result depends on which others are here.

    They differ at most in the settings `varied`. `work` is a row's points times their cost.
    """

    def __init__(
        self,
        recipe: Recipe,
        rows: Sequence[Row],
        varied: Collection[str],
        own_potentials: Floats | None,
        threads: int,
        work: float,
    ) -> None:
        self.recipe, self.rows, self.varied = recipe, rows, varied
        self.own_potentials, self.threads, self.work = own_potentials, threads, work
        self.leads = recipe.leads(rows[0])
        self._families = self._sorted_into_families()
        self._calls: dict[bool, list[_Call]] = {}

    @property
    def potentials(self) -> Floats:
        """The potential of each row."""
        calls = self._planned(False)
        return _by_row([call.potentials[call.places[0]] for call in calls], calls)

    def each(self, measure: Callable[[Model], float]) -> Floats:
        """A number for each row, which none of its wire's free parameters changes."""
        numbers = np.empty(len(self.rows))
        for family in self._families:
            numbers[family.rows] = measure(family.wire)
        return numbers

    def solve(
        self,
        solver: Callable[..., Any],
        zeeman: Floats,
        *,
        same_hopping: bool = False,
        **options: Any,
    ) -> Any:
        """Call a public solver, for an array over the rows. A Dataset gives several, by name.

        A solver whose rounding depends on the largest hopping of its call needs `same_hopping`.
        """
        calls = self._planned(same_hopping)
        results = [
            solver(call.wire, zeeman, call.potentials, threads=self.threads, **options)
            for call in calls
        ]

        def joined(arrays: Iterable[Any]) -> np.ndarray:
            pairs = zip(arrays, calls, strict=True)
            return _by_row([np.asarray(array)[call.places] for array, call in pairs], calls)

        if names := getattr(results[0], "data_vars", None):
            return {name: joined(one[name] for one in results) for name in names}
        return joined(results)

    def _sorted_into_families(self) -> list[_Family]:
        families: dict[Hashable, _Family] = {}
        free_of: dict[Hashable, list[str]] = {}
        is_shared = len(self.rows) > 1
        built_from = [name for name in self.recipe.built_from if name in self.varied]
        for rows in sharing.grouped(self.rows, built_from):
            wire, features = self.recipe.clean_wire(self.rows[rows[0]])
            values = sharing.values_of(wire)
            # What is free depends only on which values are numbers, and on any phase.
            if (types := (*map(type, values.values()), values.get("phase") == 0)) not in free_of:
                free_of[types] = sharing.free_parameters(wire, self.leads) if is_shared else []
            numbers = [values.pop(name) for name in free_of[types]]
            shape = (types, *values.values(), *(one.shape for one in features))
            if shape not in families:
                families[shape] = _Family(wire, free_of[types])
            families[shape].rows += rows
            families[shape].counts.append(len(rows))
            families[shape].values.append(numbers)
            families[shape].features.append(features)
        return list(families.values())

    def _planned(self, same_hopping: bool) -> list[_Call]:
        if same_hopping not in self._calls:
            calls = (self._calls_of(family, same_hopping) for family in self._families)
            self._calls[same_hopping] = [call for some in calls for call in some]
        return self._calls[same_hopping]

    def _calls_of(self, family: _Family, same_hopping: bool) -> Iterator[_Call]:
        potentials, lines = self._potentials_of(family)
        variants, numbers = self._variants_of(family), np.array(family.rows)
        if not variants:
            yield _Call(family.wire, potentials, numbers, (lines,))
            return
        for wire, places in sharing.kinds(family.wire, variants, same_hopping):
            own = sharing.differing({name: values[places] for name, values in variants.items()})
            columns = _numbered(zip(*(values.tolist() for values in own.values()), strict=True))
            tiles: Iterable[Any] = [np.arange(len(places))]
            if own and len(potentials) > 1:
                spare = CALL_WORK / (self.work * effort(wire, sharing.FAINT_FIELD))
                tiles = sharing.tiles(lines[places].tolist(), columns.tolist(), spare)
            for tile in tiles:
                used, line = np.unique(lines[places[tile]], return_inverse=True)
                rows = numbers[places[tile]]
                if not own:
                    yield _Call(wire, potentials[used], rows, (line,))
                    continue
                _, firsts, column = np.unique(columns[tile], return_index=True, return_inverse=True)
                over = {name: values[tile][firsts] for name, values in own.items()}
                yield _Call(Scanned(wire, over, True), potentials[used], rows, (line, column))

    def _variants_of(self, family: _Family) -> dict[str, Floats]:
        """The parameters that differ, for each of its rows."""
        if not family.free:
            return {}
        table = np.repeat(family.values, family.counts, axis=0)
        columns = dict(zip(family.free, table.T, strict=True))
        for name in family.free:
            if name in self.varied and name in self.recipe.passed_on:
                columns[name] = np.array([self.rows[number][name] for number in family.rows])
        return sharing.differing(columns)

    def _potentials_of(self, family: _Family) -> tuple[Floats, np.ndarray]:
        """Its distinct potentials, and which of them each of its rows has."""
        rows, own = [self.rows[number] for number in family.rows], self.own_potentials
        built = np.repeat(np.arange(len(family.counts)), family.counts)
        labels = [built.tolist()] if family.features[0] else []
        if any(name in self.varied for name in OF_POTENTIAL):
            labels.append(self.recipe.disorder_labels(rows))
        if own is not None:
            labels.append([row["realization"] for row in rows])
        lines = _numbered(zip(*labels, strict=True)) if labels else np.zeros_like(built)
        potentials = []
        for place in np.unique(lines, return_index=True)[1]:
            given = None if own is None else own[family.rows[place]]
            features = family.features[built[place]]
            potentials.append(self.recipe.potential(family.wire, rows[place], given, features))
        return np.array(potentials), lines


def _numbered(labels: Iterable[Hashable]) -> np.ndarray:
    """A number from 0 for each distinct label."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])


def _by_row(parts: list[np.ndarray], calls: list[_Call]) -> np.ndarray:
    return np.concatenate(parts)[np.argsort(np.concatenate([call.rows for call in calls]))]


def effort(wire: Model, zeeman: Floats) -> float:
    """The rough time of one point, in sites of a single band, as the engines state it."""
    chain = next(Problem(wire, zeeman[-1:], threads=1, is_ring=None).chains())
    return (wire.sites + SITE_OVERHEAD) * cost(chain)
