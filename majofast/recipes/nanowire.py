"""The recipe for the built-in wire, with its end features and patches.

A field declared on `Nanowire` is a setting with no word added here.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from majofast.errors import InputError
from majofast.models.devices import bare_patches, end_dot, shape_pairing, smooth_potential
from majofast.models.leads import Leads
from majofast.models.nanowire import ANGLES, DEVICES, Nanowire
from majofast.recipes import contacts
from majofast.recipes.interface import (
    DISORDER_SHAPE,
    OF_POTENTIAL,
    PRESETS,
    SIGMA,
    SIMULATED_LENGTH,
    SITE_OVERHEAD,
    Columns,
    Draw,
    Options,
    Profile,
    Recipe,
    Row,
    extremes,
)
from majofast.recipes.sharing import free_parameters, grouped, values_of
from majofast.support.checks import Floats
from majofast.support.parameters import Parameter, Quantity, declared
from majofast.support.ranges import round_digits

_WIRE = declared(Nanowire)
_ANGLES = {name: Parameter(quantity, 0.0) for name, quantity in ANGLES.items()}
_FEATURES = {"dot": ("dot_length", "dot_depth"), "smooth": ("smooth_height", "smooth_width")}
_FEATURE_SIZES = {
    "dot_length": Parameter(Quantity("length of the unpaired dot", "µm", positive=True), None),
    "dot_depth": Parameter(Quantity("depth of the dot's well", "meV"), None),
    "smooth_height": Parameter(Quantity("height of the smooth potential", "meV"), None),
    "smooth_width": Parameter(Quantity("width of the smooth potential", "µm", positive=True), None),
}
_RIGHT_FEATURE_SIZES = contacts.at_right_end(_FEATURE_SIZES)
_PATCHES = {
    "patches": Parameter(
        Quantity("unpaired patches, spread evenly along the wire", low=0, high=1000, whole=True), 0
    ),
    "patch_share": Parameter(Quantity("share of the length in patches", low=0, high=1), 0.0),
    "patch_depth": Parameter(Quantity("depth of the patches' wells", "meV"), 0.0),
    "covered_factor": Parameter(
        Quantity("factor on g and `alpha` wherever there is pairing", low=0, high=1), 1.0
    ),
}

# The order is that of a sweep file's dimensions: insert anywhere, but never reorder.
_SETTINGS: dict[str, Parameter] = {
    "sigma": SIGMA,
    **_WIRE,
    **_ANGLES,
    "phase_difference": Parameter(Quantity("phase added to the wire's right half", "rad"), 0.0),
    **DISORDER_SHAPE,
    "kind": Parameter(
        Quantity("end feature", names=("plain", "dot", "smooth", "dot+smooth")), "plain"
    ),
    "feature_end": Parameter(
        Quantity("end that has the feature", names=("left", "right", "both")), "left"
    ),
    **_FEATURE_SIZES,
    **_RIGHT_FEATURE_SIZES,
    **_PATCHES,
    **contacts.SETTINGS,
}
_LISTS = {
    "pairing_profile": Parameter(
        Quantity("evenly spaced factors on `delta`, interpolated along each wire", low=0), None
    )
}
# These change a potential, and leave the wire as it is.
_OF_FEATURES = (
    "patch_depth",
    *(k for k in _FEATURE_SIZES | _RIGHT_FEATURE_SIZES if "length" not in k),
)
# Beyond every pair of settings, these limit one another all at once.
_LINKED = (
    ("length", "spacing", "kind", "dot_length", "dot_length_right", "feature_end"),
    ("lead_mu", "lead_mu_right", "mass", "spacing", "alpha"),
    ("subbands", "width", "mu", "mass", "alpha"),
)


class NanowireRecipe(Recipe):
    """Its methods are explained in `Recipe`."""

    device_settings = _SETTINGS
    lists = _LISTS
    sample = ("sigma", "length")
    passed_on = (_WIRE | _ANGLES).keys() - Nanowire.shaping
    built_from = _OF_FEATURES
    tables: Mapping[str, Any] = {"preset": PRESETS, "device": DEVICES}
    former_defaults: Mapping[str, Any] = {"lead_mu": 25.0}
    quantities: Mapping[str, Quantity] = {
        SIMULATED_LENGTH: Quantity("wire length in whole sites", "µm")
    }

    def checked(self, settings: Mapping[str, Any], options: Options) -> dict[str, Any]:
        _check_features(options)
        lengths, spacing = settings["length"], settings["spacing"]
        if isinstance(lengths, Draw) or isinstance(spacing, tuple | Draw):
            return {}
        typed: dict[float, float] = {}
        for length in lengths:
            simulated = Nanowire(length, spacing=spacing).length
            if simulated in typed:
                raise InputError(
                    f"length has {typed[simulated]:g} and {length:g}, which are the same wire at "
                    f"a spacing of {spacing:g} nm; the values of an axis must differ"
                )
            typed[simulated] = length
        return {"length": tuple(typed)}

    def check_site_count(self, options: Options, count: int, sites: int) -> None:
        limits = (extremes(options[name]) for name in ("length", "spacing"))
        for length, spacing in itertools.product(*limits):
            if (found := Nanowire(length, spacing=spacing).sites) != sites:
                raise InputError(
                    f"potentials holds {count} × {sites} values (potentials × sites), but a wire "
                    f"of {length:g} µm has {found} sites; if the table is right, set "
                    f"length = {sites * spacing / 1000:g} and one spacing"
                )

    def corners(self, first: Row, options: Options) -> Iterable[Row]:
        edges = {k: options[k] if len(options[k]) == 1 else extremes(options[k]) for k in _SETTINGS}
        lowest = {name: values[0] for name, values in edges.items()}
        varied = [name for name, values in edges.items() if len(values) > 1]
        corners = {
            tuple((lowest | dict(zip(group, corner, strict=True))).values()): None
            for group in (*_LINKED, *itertools.combinations_with_replacement(varied, 2))
            for corner in itertools.product(*(edges[name] for name in group))
        }
        return ({**first, **dict(zip(lowest, corner, strict=True))} for corner in corners)

    def idle_settings(self, options: Options) -> Iterator[tuple[str, str]]:
        def has(name: str) -> bool:
            return any(options[name])

        if options["feature_end"] != ("left",) and options["kind"] == ("plain",):
            yield "feature_end", 'no wire has an end feature; set kind too, such as kind = "dot"'
        if has("smooth_width") and not has("smooth_height"):
            yield "smooth_width", "smooth_height is 0; give the potential a height"
        for feature, names in _FEATURES.items():
            is_there = any(feature in kind for kind in options["kind"])
            for name in (f"{name}_right" for name in names):
                if options[name] != (None,) and not (
                    is_there and options["feature_end"] != ("left",)
                ):
                    yield (
                        name,
                        f'no right end has it; set kind = "{feature}" and feature_end = "both"',
                    )
        for name, needed in (
            ("patches", "patch_share"),
            ("patch_share", "patches"),
            ("patch_depth", "patches"),
        ):
            if has(name) and not has(needed):
                yield name, f"there are no patches; set {needed} above 0"
        for name in ("closing_field", "parent_gap", "pairing_profile", "phase_difference"):
            if has(name) and not has("delta"):
                yield name, "there is no pairing; set delta above 0"
        if has("phase") and not isinstance(options["phase"][0], Profile):
            yield "phase", "only its differences act; set phase_difference, or give a profile"
        if has("field_phi") and not has("field_theta"):
            yield "field_phi", "the field lies along the wire; set field_theta too"
        for name, is_set in (
            ("width", has("width")),
            ("disorder_across", "random" in options["disorder_across"]),
        ):
            if is_set and max(options["subbands"]) == 1:
                yield name, "the wire has one band; set subbands above 1"
        yield from super().idle_settings(options)

    def unused_defaults(self, options: Options) -> set[str]:
        phases = ("phase", "phase_difference")
        general = (*_ANGLES, *_PATCHES, *phases, "g_profile", "subbands")
        unused = {name for name in general if options[name] == (_SETTINGS[name].default,)}
        unused |= super().unused_defaults(options)
        return unused | ({"feature_end"} if options["kind"] == ("plain",) else set())

    def mismatches(self, options: Options, wire: Any, leads: Leads | None) -> dict[str, Any]:
        found = {}
        for name, given in _settings_of(wire, leads).items():
            own = name.removesuffix("_right") if options[name] == (None,) else name
            values = (contacts.UNSET_MEANS.get(own),) if options[own] == (None,) else options[own]
            if name not in self.sample and not _spans(options, name, given, values):
                found[name] = given
        return found

    def derived(self, settings: Mapping[str, Any]) -> list[str]:
        is_axis = isinstance(settings["length"], tuple)
        return (
            [SIMULATED_LENGTH] if is_axis and isinstance(settings["spacing"], tuple | Draw) else []
        )

    def column(self, name: str, requested: Columns, settings: Mapping[str, Any]) -> np.ndarray:
        if name == SIMULATED_LENGTH or (name == "length" and isinstance(settings[name], Draw)):
            return round_digits(_site_counts(requested) * requested("spacing") / 1000)
        return requested(name)

    def stored_as(self, name: str, settings: Mapping[str, Any]) -> str:
        if name in ("length", SIMULATED_LENGTH):
            return SIMULATED_LENGTH if self.derived(settings) else "length"
        return name

    def sizes(self, requested: Columns) -> np.ndarray:
        return _site_counts(requested) + SITE_OVERHEAD

    def clean_wire(self, row: Row) -> tuple[Nanowire, list[Floats]]:
        wire, features = _wire(row), []
        if row["patches"]:
            wire, wells = bare_patches(wire, row["patches"], row["patch_share"], row["patch_depth"])
            features.append(wells)
        for end, (length, depth) in _features_of(row, "dot"):
            wire, well = end_dot(wire, length, depth, end=end)
            features.append(well)
        for end, (height, width) in _features_of(row, "smooth"):
            features.append(smooth_potential(wire, height, width, end=end))
        if row["covered_factor"] != 1:
            factor = np.where(wire.pairing, row["covered_factor"], 1)
            alpha, g = (wire.profile(name) * factor for name in ("alpha", "g_profile"))
            wire = replace(wire, alpha=alpha, g_profile=g)
        return wire, features

    def groups(self, rows: Sequence[Row], varied: Sequence[str]) -> list[list[int]]:
        direct, groups = [name for name in varied if name in self.passed_on], []
        others = [k for k in varied if k not in (*direct, *self.built_from, *OF_POTENTIAL)]
        for group in grouped(rows, others):
            if not direct or len(group) == 1:
                groups.append(group)
                continue
            first = rows[group[0]]
            free = free_parameters(self.clean_wire(first)[0], self.leads(first))
            parts = grouped([rows[k] for k in group], [k for k in direct if k not in free])
            groups += [[group[place] for place in part] for part in parts]
        return groups

    def without_feature(self, row: Row) -> Row:
        return {**row, "kind": "plain"}

    def shortened(self, row: Row, sites: int) -> Row:
        length = min(row["length"], sites * row["spacing"] / 1000)
        return {**self.without_feature(row), "patches": 0, "length": length}


NANOWIRE = NanowireRecipe()


def _site_counts(requested: Columns) -> np.ndarray:
    """The number of sites of many wires at once, rounded as `Nanowire` does."""
    return np.floor(1000 * requested("length") / requested("spacing") + 0.5 + 1e-9).astype(np.int64)


def _settings_of(wire: Any, leads: Leads | None) -> dict[str, Any]:
    """The settings that give this wire and these leads."""
    settings = {} if leads is None else contacts.settings_of(leads)
    if wire is None:
        return settings
    if not isinstance(wire, Nanowire):
        raise InputError(
            "these settings, and a model trained on them, take a Nanowire, and no wire from "
            "from_kwant; sweep that with the setting model"
        )
    return values_of(wire) | settings


def _spans(options: Options, name: str, given: Any, values: tuple[Any, ...]) -> bool:
    """Whether a value from `_settings_of` lies within the `values` that a setting takes."""
    if given is None or values[0] is None or isinstance(given, str):
        return given in values
    if isinstance(values[0], Profile):
        return bool(np.allclose(given, values[0].on_sites(np.size(given)), rtol=1e-9, atol=0))
    if name == "phase" and any(options["phase_difference"]):
        steps, allowed = np.diff(np.atleast_1d(given)), options["phase_difference"]
        return sum(steps != 0) < 2 and _spans(options, "phase_difference", steps.sum(), allowed)
    if name == "delta" and options["pairing_profile"] != (None,):
        return True
    if name == "delta" and np.any(given) and any("dot" in kind for kind in options["kind"]):
        given = np.trim_zeros(np.atleast_1d(given))
    return bool(np.allclose(np.clip(given, *extremes(values)), given, rtol=1e-9, atol=0))


def _check_features(options: Options) -> None:
    """A feature's settings are given if and only if some wire has the feature."""
    for feature, names in _FEATURES.items():
        used = any(feature in kind for kind in options["kind"])
        for name in names:
            if used and options[name] == (None,):
                raise InputError(f"kind has {feature} wires, so {name} must be set")
            if not used and options[name] != (None,):
                raise InputError(f'{name} is set, but no wire has it; set kind = "{feature}"')


def _features_of(row: Row, feature: str) -> list[tuple[str, list[float]]]:
    """Each end that has a dot, or a smooth potential, with its two sizes."""
    if feature not in row["kind"]:
        return []
    left = [row[name] for name in _FEATURES[feature]]
    right = [row[k] if row[f"{k}_right"] is None else row[f"{k}_right"] for k in _FEATURES[feature]]
    if left == right or row["feature_end"] == "left":
        return [(row["feature_end"], left)]
    return [("right", right)] + [("left", left)] * (row["feature_end"] == "both")


def _wire(row: Row) -> Nanowire:
    values = {name: row[name] for name in _WIRE}
    for name, value in values.items():
        if isinstance(value, Profile):
            values[name] = value.on_sites(Nanowire(row["length"], spacing=row["spacing"]).sites)
    wire = Nanowire(**values, field_angle=[row[name] for name in _ANGLES])
    if step := row["phase_difference"]:
        is_right = np.arange(wire.sites) >= wire.sites // 2
        wire = replace(wire, phase=wire.profile("phase") + step * is_right)
    return wire if row["pairing_profile"] is None else shape_pairing(wire, row["pairing_profile"])
