"""Which wires share a solve. Each of them must get the very bits that it gets alone.

Wires share if they differ only in their potential and in numbers that are the same on all sites,
and have the same terms in their Hamiltonian.
"""

import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from majofast.models.leads import Leads
from majofast.models.model import Model
from majofast.models.nanowire import ANGLES, Nanowire
from majofast.models.points import curves
from majofast.support.checks import Floats

_FIELDS = [field.name for field in fields(Nanowire) if field.name != "field_angle"]
FAINT_FIELD = np.array([1e-9])  # meV; it shows the field's terms, and fills no subband


def values_of(wire: Model) -> dict[str, Any]:
    """All that tells it from other wires."""
    if type(wire) is not Nanowire:
        return {"model": wire}
    angles = dict(zip(ANGLES, wire.field_angle, strict=True))
    return {name: getattr(wire, name) for name in _FIELDS} | angles


def free_parameters(wire: Model, leads: Leads) -> list[str]:
    """Those in which other wires may differ from this one, and share its solves."""
    # A Kwant model's matrices are interpolated between the points of a call, to rounding.
    if type(wire) is not Nanowire:
        return []
    free = {name for name, value in values_of(wire).items() if isinstance(value, float)}
    free -= {"width", "phase"}  # the first shapes the disorder
    # Where α varies along the wire, the mass decides which engine can solve it.
    if "alpha" not in free:
        free.discard("mass")
    return sorted(name for name in free if wire.can_vary(name, np.empty(0), leads))


def differing(columns: Mapping[str, Floats]) -> dict[str, Floats]:
    """The columns that hold several values."""
    return {name: values for name, values in columns.items() if (values != values[0]).any()}


def kinds(
    wire: Model, variants: Mapping[str, Floats], same_hopping: bool
) -> Iterator[tuple[Model, np.ndarray]]:
    """Sort the variants into those that an engine treats alike: the first wire, and the places.

    They have the same terms, and the same power of two as their unit; or even the `same_hopping`.
    """
    count = len(next(iter(variants.values())))
    marks: dict[Any, Floats] = defaultdict(lambda: np.zeros(count))
    done = 0
    for chain in wire.chains(curves(variants, FAINT_FIELD)[0], np.zeros((1, wire.sites)), None):
        part, done = slice(done, done + len(chain.points)), done + len(chain.points)
        hopping = np.abs(chain.hopping[0].weight)
        marks["unit"][part] = hopping if same_hopping else np.rint(np.log2(hopping))
        for term in (*chain.onsite, *chain.hopping):
            marks[term.name][part] = term.weight != 0
    # A chiral wire is solved at |Vz|, unless its field turns within the call.
    for name in variants.keys() & ANGLES.keys():
        marks[name] = np.where(marks["zeeman_y"], 0, variants[name])
    labels = [own.tolist() for own in marks.values() if np.ptp(own)]
    alike = gathered(zip(*labels, strict=True))
    for places in map(np.array, alike) if alike else [np.arange(count)]:
        first = {name: values[places[0]].item() for name, values in variants.items()}
        yield wire.changed(first) if places[0] else wire, places


def tiles(potentials: Sequence[int], variants: Sequence[int], spare: float) -> Iterator[list[int]]:
    """Cut wires into calls, given the number of each one's potential and variant.

    A call solves each of its potentials with each of its variants. It may solve `spare` wires that
    nobody asked for, where that is cheaper than another call.
    """
    rectangles = defaultdict(list)
    for same in gathered(potentials):
        rectangles[tuple(variants[place] for place in same)].append(same)
    tile: list[int] = []
    height = width = 0
    for own, lines in rectangles.items():
        asked = [place for line in lines for place in line]
        if tile and (height + len(lines)) * (width + len(own)) > len(tile) + len(asked) + spare:
            yield tile
            tile, height, width = [], 0, 0
        tile, height, width = tile + asked, height + len(lines), width + len(own)
    yield tile


def grouped(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> list[list[int]]:
    """The numbers of the rows, sorted into lists by their values of these settings."""
    return gathered(map(operator.itemgetter(*names), rows)) if names else [list(range(len(rows)))]


def gathered(labels: Iterable[Hashable]) -> list[list[int]]:
    """For each distinct label, the places that have it."""
    found = defaultdict(list)
    for place, label in enumerate(labels):
        found[label].append(place)
    return list(found.values())
