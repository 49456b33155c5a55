"""Simulated wires with their true labels, and batches of them as instruments would see them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from majofast.errors import InputError
from majofast.inference import instrument
from majofast.inference.coverage import MAX_POINTS, MIN_POINTS, Coverage
from majofast.learn.wires import Wires

# Wires times fields held in memory, at 8 bytes each. A larger sweep is sampled.
MAX_HELD = 100_000_000


def bulk_labelled(wires: Wires) -> Wires:
    """A sweep's wires in memory, over its non-negative fields in ascending order.

    Their "visibility" is that of each wire with its end feature removed.
    """
    if "bulk_visibility" in wires.channels:
        label = "bulk_visibility"
    elif (wires.values("kind") == "plain").all():
        label = "visibility"
    else:
        raise InputError(
            "a classifier needs the phase of each wire without its dot or smooth potential. "
            'Add outputs = ["bulk_visibility"] to the settings and sweep again.'
        )
    zeeman = np.asarray(wires.zeeman)
    order = np.argsort(zeeman)[np.sum(zeeman < 0) :]
    splitting, visibility = (
        np.concatenate([chunk.read(name)[:, order] for chunk in wires.chunks()])
        for name in ("splitting", label)
    )
    held = Wires.from_arrays(splitting, visibility, wires.length, wires.sigma, zeeman[order])
    return replace(held, patterns=wires.patterns)


def coverage_of(wires: Wires) -> Coverage:
    """The extent of wires from `bulk_labelled`."""
    splitting, zeeman = wires.read("splitting"), np.asarray(wires.zeeman)
    tops, at_zero = splitting.max(axis=1), splitting[:, 0]
    lengths = np.geomspace(wires.length.min(), wires.length.max(), 8)
    # Wires at least as long as the step before, so that no step is short of wires.
    longer = [wires.length >= 0.999 * start for start in (lengths[0], *lengths[:-1])]
    return Coverage(
        length=(float(wires.length.min()), float(wires.length.max())),
        sigma=(float(wires.sigma.min()), float(wires.sigma.max())),
        gap=(float(np.quantile(tops, 0.01)), float(np.quantile(at_zero, 0.9))),
        ceilings=tuple(float(np.quantile(tops[rows], 0.999)) for rows in longer),
        largest_gap=float(np.quantile(at_zero, 0.99)),
        max_field=float(zeeman[-1]),
        field_step=float(np.median(np.diff(zeeman))),
        max_points=min(MAX_POINTS, wires.fields),
    )


def at_chosen_fields(
    wires: Wires, size: int, random: np.random.Generator
) -> Iterator[tuple[Wires, np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of wires, with apparent fields, noiseless levels and TV at a choice of fields."""
    most, zeeman = min(MAX_POINTS, wires.fields), np.asarray(wires.zeeman)
    for rows in np.array_split(random.permutation(len(wires)), math.ceil(len(wires) / size)):
        points = round(random.triangular(MIN_POINTS - 0.49, MIN_POINTS + most / 5, most))
        batch, at = wires[rows], instrument.choose_fields(wires.fields, len(rows), points, random)
        yield (
            batch,
            instrument.misjudge_g_factor(zeeman[at], random),
            np.take_along_axis(batch.read("splitting"), at, axis=1),
            np.take_along_axis(batch.read("visibility"), at, axis=1),
        )
