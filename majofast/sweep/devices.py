"""From one row's settings to its wire, leads and potential."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from majofast.sweep.config import SweepConfig
from majofast.sweep.settings import SETTINGS, possible_values
from majofast.wire import (
    Leads,
    Nanowire,
    check_leads,
    end_dot,
    gaussian_disorder,
    shape_pairing,
    smooth_potential,
)

Row = dict[str, Any]

_WIRE_SETTINGS = ("length", "mu", "delta", "alpha", "mass", "spacing", "closing_field")
_LEAD_SETTINGS = ("lead_mu", "barrier_sites", "barrier_height")

# Settings that limit one another, so that their extremes must be tried together.
_LINKED = (
    ("length", "spacing", "dot_length", "smooth_width", "feature_end"),
    ("lead_mu", "lead_mu_right", "mass", "spacing", "alpha"),
)


class Device(NamedTuple):
    """One wire of a sweep, ready for `splitting`, `visibility` and the like.

    Attributes
    ----------
    wire, leads
        The wire, with any dot or pairing profile, and its leads.
    potential
        The sum of the disorder, the user's potential and the end feature, in meV per site.
    """

    wire: Nanowire
    leads: Leads
    potential: np.ndarray


def row_settings(
    config: SweepConfig, values: Callable[[str, np.ndarray], np.ndarray], rows: np.ndarray
) -> list[Row]:
    """Return every setting and the realization for each row, given a source of stored values."""
    fixed = {name: getattr(config, name) for name in SETTINGS}
    varied = [name for name, value in fixed.items() if possible_values(value) != (value,)]
    columns = {name: decode(name, values(name, rows)).tolist() for name in [*varied, "realization"]}
    return [
        fixed | dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ]


def decode(name: str, stored: np.ndarray) -> np.ndarray:
    """Return stored values with the codes of `kind` and `feature_end` turned into names."""
    names = SETTINGS[name].names if name in SETTINGS else ()
    return np.array(names, dtype=object)[stored] if names else stored


def bulk_device(config: SweepConfig, row: Row, own_potential: np.ndarray | None) -> Device:
    """Return a row's device without its end feature."""
    wire = _wire(config, row)
    potential = gaussian_disorder(
        wire,
        row["sigma"],
        seed=config.seed,
        realization=row["realization"],
        correlation_length=row["correlation_length"],
    )
    if own_potential is not None:
        potential = potential + own_potential
    return Device(wire, _leads(row), potential)


def add_feature(bulk: Device, row: Row) -> Device:
    """Return the device with the dot or the smooth potential that the row's kind asks for."""
    wire, leads, potential = bulk
    end = row["feature_end"]
    if "dot" in row["kind"]:
        wire, well = end_dot(wire, row["dot_length"], row["dot_depth"], end=end)
        potential = potential + well
    if "smooth" in row["kind"]:
        hill = smooth_potential(wire, row["smooth_height"], row["smooth_width"], end=end)
        potential = potential + hill
    return Device(wire, leads, potential)


def own_potentials(config: SweepConfig, realizations: np.ndarray) -> np.ndarray | None:
    """Return the user's potential for each of the realizations, if the sweep has any."""
    if config.potentials is None:
        return None
    return config.potentials[realizations % len(config.potentials)].astype(np.float64)


def check_extremes(config: SweepConfig) -> None:
    """Raise now the InputError that a wire at the edge of the ranges would raise hours later."""
    options = {name: possible_values(getattr(config, name)) for name in SETTINGS}
    extremes = {
        name: values if SETTINGS[name].names or len(values) == 1 else (min(values), max(values))
        for name, values in options.items()
    }
    first = {name: values[0] for name, values in extremes.items()}
    for group in (*_LINKED, *((name,) for name in SETTINGS if len(extremes[name]) > 1)):
        for corner in itertools.product(*(extremes[name] for name in group)):
            row = first | dict(zip(group, corner, strict=True))
            wire, leads = _wire(config, row), _leads(row)
            check_leads(wire, config.zeeman, leads)
            for kind in options["kind"]:
                add_feature(Device(wire, leads, np.zeros(wire.sites)), row | {"kind": kind})


def _wire(config: SweepConfig, row: Row) -> Nanowire:
    wire = Nanowire(**{name: row[name] for name in _WIRE_SETTINGS})
    return wire if config.pairing_profile is None else shape_pairing(wire, config.pairing_profile)


def _leads(row: Row) -> Leads:
    mu, sites, height = (
        row[name] if row[f"{name}_right"] is None else (row[name], row[f"{name}_right"])
        for name in _LEAD_SETTINGS
    )
    return Leads(mu=mu, barrier_sites=sites, barrier_height=height)
