"""The bare wires that a map model learns from, before each gets its random profiles."""

import math
from typing import Any, NamedTuple

import numpy as np

from majofast.errors import InputError
from majofast.models.nanowire import KINETIC_CONSTANT
from majofast.recipes.interface import Profile
from majofast.sweep import SweepConfig
from majofast.sweep.grid import Grid
from majofast.sweep.settings import plain

FIELDS, BIASES = 48, 144
_HIGHEST_MU = 5.0  # meV
# The general engine takes ten times as long for one band, and forty times for two.
_GENERAL_SHARE, _STRIP_SHARE = 0.012, 0.004
_WIDE_STRIP_SHARES = {2: 0.035, 3: 0.006}  # by the number of subbands
_LONGEST_GENERAL, _LONGEST_STRIP = 5.5, 3.5  # µm
_ROOM = 1.1  # so that a strip's first omitted subband stays empty in a shallow well too

Settings = dict[str, Any]


class Part(NamedTuple):
    """Wires that share their fields and biases, as the keywords of a `SweepConfig`."""

    name: str
    settings: Settings


def world_of(device: SweepConfig) -> list[Part]:
    """About as many wires as `device` has. A few are "general", and a few have subbands."""
    if device.model is not None:
        raise InputError(
            "a model for maps learns from variants of the built-in wire; leave out model"
        )
    if device.potentials is not None:
        raise InputError("a model for maps draws its own disorder; leave out potentials")
    if max(device.zeeman) <= 0 or _largest(device, "delta") <= 0:
        raise InputError("a model for maps needs a delta above 0, and a zeeman that rises from 0")
    general = _costly(device, _LONGEST_GENERAL, 96)
    if device.bounds("field_theta") == (0, 0):
        general["field_theta"] = {"choice": [0, 0.03, 0.1, 0.3], "weights": [4, 1, 1, 1]}
    variants = {"plain": (1 - _GENERAL_SHARE, {}), "general": (_GENERAL_SHARE, general)}
    # Only one band has a normal conductance.
    if device.bounds("subbands")[1] == 1 and device.normal_conductance is None:
        variants["strip"] = _STRIP_SHARE, _costly(device, _LONGEST_STRIP, 72) | _strip(device)
        # With fewer biases, a network would know these by their wider levels.
        sharp = _costly(device, _LONGEST_STRIP, BIASES)
        for count, share in _WIDE_STRIP_SHARES.items():
            variants[f"{count}-subband strip"] = share, sharp | _wide_strip(device, count)
    base, parts = _base(device), []
    per_share = Grid(device).rows / sum(share for share, _ in variants.values())
    for number, (name, (share, change)) in enumerate(variants.items()):
        seed = (100 * device.seed + number) % 2**63
        settings = base | change | {"realizations": math.ceil(share * per_share), "seed": seed}
        parts.append(Part(name, {k: v for k, v in settings.items() if v is not None}))
    return parts


def _base(device: SweepConfig) -> Settings:
    """The device with its axes made draws, no features, and a probe if it has none."""
    recipe = device.recipe
    given = {name: _drawn(device[name]) for name in (*recipe.settings, *recipe.lists)}
    settings = {
        name: value
        for name, value in given.items()
        if not name.startswith(("kind", "feature_", "dot_", "smooth_", "ends"))
        and (name in recipe.lists or value != recipe.settings[name].default)
    }
    if not recipe.has_barriers(device.options()):
        hopping = (
            KINETIC_CONSTANT / np.mean(device.bounds("mass")) / device.bounds("spacing")[1] ** 2
        )
        heights = _uniform(0.5 * hopping, 11 * hopping, "log_uniform")
        settings |= {"barrier_sites": 1, "barrier_height": heights, "barrier_height_right": heights}
    settings |= {"zeeman": f"0:{max(device.zeeman):g}:{FIELDS}", "outputs": ["conductance"]}
    return settings | _energies(device, BIASES)


def _energies(device: SweepConfig, points: int) -> Settings:
    """The biases, and the broadening that lets the instrument take the thermal average itself.

    That is several times cheaper than the solver's average. It needs levels about half a step
    wide; the weight of the narrowest is then right within 15%, and within 0.4% at a whole step.
    """
    reach = 1.5 * _largest(device, "delta")
    if device.parent_gap is not None:
        reach = min(1.3 * _largest(device, "parent_gap"), 2 * reach)
    reach = float(f"{reach:.4g}")
    settings: Settings = {"bias": f"{-reach}:{reach}:{points}"}
    if device.bounds("temperature")[1] == 0 or points < BIASES:
        step = 2 * reach / (points - 1)
        widths = [0.42, 0.5, 0.7, 1, 1.6, 2.6, 4.5, 8]
        soft = {"choice": [float(f"{step * width:.4g}") for width in widths]}
        soft["weights"] = [9, 4, 3, 2, 1.2, 0.8, 0.6, 0.4]
        is_wide_enough = device.bounds("dissipation")[0] >= step / 2
        settings |= {"temperature": None} | ({} if is_wide_enough else {"dissipation": soft})
    return settings


def _costly(device: SweepConfig, longest: float, biases: int) -> Settings:
    """No longer wires, and no more biases, than the general engine can afford."""
    shortest, own = device.bounds("length")
    length = _uniform(shortest, min(own, longest), "log_uniform")
    return {"length": length, **_energies(device, biases)}


def _strip(device: SweepConfig) -> Settings:
    """Two subbands, with a chemical potential anywhere up to a high one."""
    field, kinetic = max(device.zeeman), KINETIC_CONSTANT / np.mean(device.bounds("mass"))
    half_band = 2 * kinetic / device.bounds("spacing")[1] ** 2
    top = max(min(_HIGHEST_MU, half_band), device.bounds("mu")[1], 1.5 * field)
    filling = _ROOM * (top + _lowering(device, _largest(device, "alpha")))
    return _subbands(device, 2, filling / 8, 0.8) | {"mu": _uniform(0, top)}


def _wide_strip(device: SweepConfig, count: int) -> Settings:
    """So many subbands as close as they can be, with the chemical potential between the top two.

    Both then close their gaps at about one field, and leave two Majoranas at each end. Those stay
    near zero energy if the spin-orbit coupling is weak, so that is drawn from its lower values.
    """
    weak, alpha = {}, _largest(device, "alpha")
    if not isinstance(device["alpha"], Profile):
        lowest = device.bounds("alpha")[0]
        weak["alpha"] = _uniform(lowest, alpha := 0.6 * lowest + 0.4 * alpha)
    # Subband n starts at n² − 1 confinement energies.
    lower, upper, omitted = ((count + step) ** 2 - 1 for step in (-1, 0, 1))
    low, high = (lower + share * (upper - lower) for share in (0.35, 0.8))
    confinement = _ROOM * _lowering(device, alpha) / (omitted - high)
    mu = _uniform(low * confinement, high * confinement)
    return _subbands(device, count, confinement, 0.95 if count > 2 else 0.85) | weak | {"mu": mu}


def _subbands(device: SweepConfig, count: int, confinement: float, narrowest: float) -> Settings:
    """A strip whose width gives this confinement energy, or is down to a share of that width."""
    mass = float(np.mean(device.bounds("mass")))
    widest = math.pi * math.sqrt(KINETIC_CONSTANT / mass / confinement) / 1000
    width = _uniform(narrowest * widest, widest)
    return {"subbands": count, "mass": mass, "width": width, "disorder_across": "random"}


def _lowering(device: SweepConfig, alpha: float) -> float:
    """How far the highest field and the spin-orbit coupling lower the bottom of a subband."""
    kinetic = KINETIC_CONSTANT / float(np.mean(device.bounds("mass")))
    g = max(_largest(device, "g_profile"), 1)
    return g * max(device.zeeman) + (100 * alpha) ** 2 / (4 * kinetic)


def _largest(device: SweepConfig, name: str) -> float:
    is_profile = isinstance(device[name], Profile)
    return max(device[name].values) if is_profile else device.bounds(name)[1]


def _drawn(setting: Any) -> Any:
    if not isinstance(setting, tuple):
        return plain(setting)
    return {"choice": list(setting)}


def _uniform(low: float, high: float, law: str = "uniform") -> Any:
    low, high = (float(f"{limit:.4g}") for limit in (low, high))
    return {law: [low, high]} if low < high else {"choice": [low]}
