"""The simulated devices of a world, and what is true of each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from majofast.errors import MajofastError
from majofast.inference.maps.profiles import POTENTIAL, draw_bumps, family_of, with_bumps
from majofast.inference.maps.view import CHANNELS
from majofast.inference.maps.world import BIASES, FIELDS, Part
from majofast.models.nanowire import PROFILES, Nanowire
from majofast.observables.levels import spectrum
from majofast.observables.states import eigenstates
from majofast.observables.topology import decay_length, ring_invariant
from majofast.observables.transport import conductance
from majofast.recipes.interface import Row
from majofast.sweep import SweepConfig
from majofast.sweep.grid import Grid

_CLEARLY_TRIVIAL = 0.6  # a clearance up to which the Majoranas' places are not worth finding
_SITE = 10.0  # nm
_OPAQUE = 1e-14  # e²/h; anything less is rounding
_ATTEMPTS, _GATE_STEPS = 4, 8


class Device(NamedTuple):
    """Row `row` of a world's part with its `bumps`: its maps, and its `truth` at each field."""

    part: int
    row: int
    bumps: np.ndarray
    family: int
    length: float
    sigma: float
    temperature: float
    field: float
    reach: float
    scales: np.ndarray
    maps: np.ndarray
    clearance: np.ndarray
    margin: np.ndarray
    level: np.ndarray
    gap: np.ndarray

    @property
    def zeeman(self) -> np.ndarray:
        return self.field / (FIELDS - 1) * np.arange(FIELDS)

    @property
    def bias(self) -> np.ndarray:
        return self.reach * (2 / (BIASES - 1) * np.arange(BIASES) - 1)

    @property
    def topological(self) -> np.ndarray:
        return self.clearance > 1

    def conductances(self, rows: np.ndarray) -> np.ndarray:
        """In e²/h, over (`CHANNELS`, these fields, bias)."""
        # Torch widens half precision twenty times faster than NumPy.
        return torch.from_numpy(self.maps[:, rows]).float().numpy() * self.scales[:, None, None]


def truth(wire: Nanowire, zeeman: np.ndarray, potential: np.ndarray) -> tuple[np.ndarray, ...]:
    """At each field the clearance, the middle's margin, and the two lowest levels.

    A field is topological if the middle half of the wire has a ring invariant of -1, and the
    clearance passes 1. That is the least of three ratios: of the second level to three times the
    first, and to an eighth of the induced gap; and of the Majoranas' distance to half the length.
    The margin is the middle's length in decay lengths, made negative where it is trivial.
    """
    inner = slice(wire.sites // 4, wire.sites - wire.sites // 4)
    cut: dict[str, Any] = {name: wire.profile(name)[inner] for name in PROFILES}
    middle = replace(wire, length=len(potential[inner]) * wire.spacing / 1000, **cut)
    ring = middle, zeeman, potential[inner]
    decays = middle.length / np.maximum(decay_length(*ring, threads=1), 1e-9)
    margin = -ring_invariant(*ring, threads=1) * decays

    level, gap = spectrum(wire, zeeman, potential, levels=2, threads=1).T
    induced = max(wire.gap / (1 + wire.gap / (wire.parent_gap or np.inf)), 1e-9)
    clearance = gap / np.maximum(3 * level, induced / 8) * (margin > 0)
    if (rows := clearance > _CLEARLY_TRIVIAL).any():
        states = eigenstates(wire, zeeman[rows], potential, levels=1, threads=1)
        apart = states["majorana_right"].values - states["majorana_left"].values
        clearance[rows] = np.fmin(clearance[rows], 2 * apart[:, 0] @ wire.positions / wire.length)
    return clearance, margin, level, gap


def white_sigma(row: Row) -> float:
    """The σ of uncorrelated disorder on 10 nm sites that has the same ∫⟨V(0) V(x)⟩ dx."""
    reach = max(row["spacing"], np.sqrt(2 * np.pi) * 1000 * row["correlation_length"])
    return float(row["sigma"] * np.sqrt(reach / _SITE))


def warmed(maps: np.ndarray, energies: np.ndarray, bias: np.ndarray, thermal: float) -> np.ndarray:
    """Maps over even `energies`, thermally averaged at each `bias` with kT = `thermal`."""
    # Narrower than this, the window would not interpolate between the energies.
    thermal = max(thermal, 0.22 * (energies[1] - energies[0]))
    distance = np.abs(np.subtract.outer(energies / thermal, bias / thermal, dtype=np.float32))
    kernel = np.exp(-np.minimum(distance, 30))
    kernel /= np.square(1 + kernel)
    kernel /= kernel.sum(axis=0)
    return (maps.reshape(-1, len(energies)) @ kernel).reshape(*maps.shape[:-1], -1)


class Bare:
    """One wire of a world, to which any bumps can be added."""

    def __init__(self, grid: Grid, part: int, settings: Row) -> None:
        self.config, self.part, self.settings = grid.config, part, settings
        self.wire, self.leads, self.potential = grid.recipe.device(settings, None)

    def maps(self, wire: Nanowire, potential: np.ndarray) -> np.ndarray:
        """Over (`CHANNELS`, zeeman, bias), at the sweep's own temperature."""
        given = {name: self.settings[name] for name in ("temperature", "dissipation")}
        given |= {"bias": np.array(self.config.bias), "leads": self.leads, "threads": 1}
        found = conductance(wire, np.array(self.config.zeeman), potential, **given)
        return np.stack([found.variables[name].values for name in CHANNELS])

    def device(self, bumps: np.ndarray, most_clearance: float = np.inf) -> Device | None:
        """None if the solvers refuse it, as an overfilled strip, or if it passes the clearance."""
        zeeman, bias = np.array(self.config.zeeman), np.array(self.config.bias)
        wire, potential = with_bumps(self.wire, self.potential, bumps)
        with suppress(MajofastError):
            if (known := truth(wire, zeeman, potential))[0].max() > most_clearance:
                return None
            maps = self.maps(wire, potential)
            if len(bias) != BIASES:
                maps = warmed(maps, bias, np.linspace(bias[0], bias[-1], BIASES), 0)
            scales = np.abs(maps).max(axis=(1, 2)).clip(_OPAQUE) / 1e4
            return Device(
                *(self.part, self.settings["realization"], bumps),
                *(family_of(wire, zeeman[-1], bumps), wire.length, white_sigma(self.settings)),
                *(self.settings["temperature"], zeeman[-1], bias[-1], scales.astype(np.float32)),
                (maps / scales[:, None, None]).astype(np.float16),
                *(each.astype(np.float32) for each in known),
            )
        return None


class World:
    """The `parts` that a model learns from. A device is a function of its part and its row."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.grids = [Grid(SweepConfig(**part.settings)) for part in parts]

    def bare(self, part: int, rows: Sequence[int]) -> list[Bare]:
        grid = self.grids[part]
        return [Bare(grid, part, row) for row in grid.row_settings(np.array(rows))]

    def drawn(self, bare: Bare) -> Device:
        """The wire with random profiles."""
        random = np.random.default_rng([bare.config.seed, bare.settings["realization"]])
        is_general = self.parts[bare.part].name == "general"
        field = bare.config.zeeman[-1]
        for step in range(-_ATTEMPTS, _GATE_STEPS):
            bumps = draw_bumps(bare.wire, field, is_general, random)
            if step >= 0:  # The bare wire, gated ever further if its disorder overfills a strip.
                bumps[:, POTENTIAL:] = 0
                bumps[-1, POTENTIAL] = step * field
            if device := bare.device(bumps):
                return device
        bare.maps(bare.wire, bare.potential)  # says what is wrong with it
        raise MajofastError(f"the phase of this wire cannot be found: {dict(bare.settings)}")
