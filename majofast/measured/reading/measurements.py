"""One file may hold a measurement for each end of the wire, each over its own bias."""

from dataclasses import replace
from itertools import groupby

from majofast.errors import InputError
from majofast.measured.reading.columns import Column, list_columns
from majofast.measured.reading.layout import Key, Layout
from majofast.measured.reading.signals import is_differential


def measurements(columns: list[Column], layout: Layout) -> list[tuple[list[Column], Layout]]:
    """The maps that the layout asks for, or else all: their columns, and the layout of each."""
    groups = [list(group) for _, group in groupby(columns, lambda column: column.measurement)]
    if len(groups) == 1:
        return [(columns, layout)]
    keys, found = layout.keys_of("conductance"), []
    for group in groups:
        if layout.bias is None:
            has_bias = any(column.may_be("bias") and column.varies for column in group)
        else:
            has_bias = _holds(group, layout.bias)
        own = [key for key in keys if _holds(group, key)]
        if has_bias and (own or not keys):
            found.append((group, replace(layout, conductance=own or None)))
    if not keys:
        found = [each for each in found if any(map(is_differential, each[0]))] or found
    if len(found) > 2:
        raise InputError(
            f"it holds {len(found)} measurements over different axes. Name one or two signals "
            f"with `conductance`. The columns are {list_columns(columns)}."
        )
    if not all(any(_holds(group, key) for group, _ in found) for key in keys):
        found = []  # columns by number, or a wrong name, which is reported later
    return found or [(groups[0], layout)]


def _holds(group: list[Column], key: Key) -> bool:
    return any(column.is_called(key) for column in group)
