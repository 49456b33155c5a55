"""The simulated devices that look most like a measurement.

A model keeps a thumbnail and the settings of each, and simulates again those that are asked for.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from majofast.errors import InputError
from majofast.inference.maps.profiles import FAMILIES, with_bumps
from majofast.inference.maps.simulated import Bare, Device, World, warmed, white_sigma
from majofast.inference.maps.view import BINS, CHANNELS, Scan, view
from majofast.observables.levels import fermion_parity
from majofast.observables.transport import BOLTZMANN
from majofast.recipes.interface import Row
from majofast.sweep import SweepConfig
from majofast.sweep.grid import Grid

MOST_DEVICES = 5000
_FIELDS, _BINS = 12, 8
_WEIGHTS = np.array([1, 0.3, 1, 0.3])
_LENGTH_WEIGHT = 0.05
_SHOWN_KELVIN = 0.03


@dataclass(frozen=True)
class Neighbour:
    """A simulated device like the measured one.

    Attributes
    ----------
    family
        The kind of device, named after what would hold a trivial zero mode in it.
    likeness
        The correlation of the two sets of maps at a coarse resolution: at most 1.
    topological
        Whether its bulk is topological, at each of `zeeman`.
    """

    family: str
    likeness: float
    zeeman: np.ndarray
    topological: np.ndarray
    _grid: Grid
    _part: int
    _settings: Row
    _bumps: np.ndarray
    _window: float
    _is_mirrored: bool

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of its bare wire, by their names in a sweep. Its profiles come on top."""
        return dict(self._settings)

    @cached_property
    def _bare(self) -> Bare:
        """Only when needed, since the first disorder of a process takes a second to compile."""
        return Bare(self._grid, self._part, self._settings)

    @property
    def can_be_simulated(self) -> bool:
        """A stored model may hold strips with too few subbands, which the solvers refuse."""
        if self.settings["subbands"] == 1:
            return True
        wire, potential = with_bumps(self._bare.wire, self._bare.potential, self._bumps)
        try:
            fermion_parity(wire, self.zeeman[-1], potential)
        except InputError:
            return False
        return True

    def to_dict(self) -> dict[str, Any]:
        """What tells it from the others, in JSON types."""
        row = self.settings
        return {
            "family": self.family,
            "likeness": self.likeness,
            "topological_share": float(self.topological.mean()),
            **{name: row[name] for name in ("length", "mu", "delta", "parent_gap", "subbands")},
            "sigma": white_sigma(row),
        }

    def maps(self) -> xr.Dataset:
        """Simulate its four conductances over (zeeman, bias), at 30 mK and free of noise."""
        bare, bias = self._bare, np.linspace(-1, 1, 121) * self._window
        cold = bare.maps(*with_bumps(bare.wire, bare.potential, self._bumps))[:, : len(self.zeeman)]
        thermal = 0 if bare.settings["temperature"] else BOLTZMANN * _SHOWN_KELVIN
        warm = warmed(cold, np.array(bare.config.bias), bias, thermal)
        names = CHANNELS[2:] + CHANNELS[:2] if self._is_mirrored else CHANNELS
        maps = {name: (("zeeman", "bias"), g) for name, g in zip(names, warm, strict=True)}
        return xr.Dataset(maps, {"zeeman": self.zeeman, "bias": bias})


@dataclass(frozen=True)
class Gallery:
    """`sweeps` holds each part's name and settings as JSON. The arrays have a row per device.

    `places` holds its part, its row, and its first and last field. `phases` is packed into bits.
    """

    ARRAYS: ClassVar = ("thumbnails", "places", "windows", "lengths", "phases", "families", "bumps")

    sweeps: tuple[str, ...]
    thumbnails: np.ndarray
    places: np.ndarray
    windows: np.ndarray
    lengths: np.ndarray
    phases: np.ndarray
    families: np.ndarray
    bumps: np.ndarray

    @classmethod
    def of(cls, world: World, devices: Sequence[Device], random: np.random.Generator) -> "Gallery":
        """Some of the `devices`, each over a range of field and bias that a lab might choose."""
        entries = []
        for number in random.permutation(len(devices))[:MOST_DEVICES]:
            device = devices[number]
            fields = len(device.zeeman)
            rows = np.arange(min(fields, int(random.integers(fields // 2, 3 * fields // 2))))
            window = device.reach * random.uniform(0.55, 1)
            thermal = 0 if device.temperature else BOLTZMANN * _SHOWN_KELVIN
            maps = warmed(device.conductances(rows), device.bias, device.bias, thermal)
            picture = _thumbnail(Scan(device.zeeman[rows], device.bias, maps, window))
            place = np.array([device.part, device.row, rows[0], rows[-1]], np.int32)
            kind = np.packbits(device.topological), device.family, device.bumps.astype(np.float16)
            entries.append((picture, place, window, device.length, *kind))
        sweeps = tuple(json.dumps(part, separators=(",", ":")) for part in world.parts)
        return cls(sweeps, *map(np.stack, zip(*entries, strict=True)))

    def nearest(self, scan: Scan, count: int = 3) -> tuple[Neighbour, ...]:
        """The devices whose maps correlate best with the measured ones, either way round.

        If the length is known, a similar one counts too.
        """
        weights = _WEIGHTS * scan.measured / (_WEIGHTS @ scan.measured)
        stored, own = _standardised(self.thumbnails), _standardised(_thumbnail(scan))
        straight = np.einsum("ncp,cp->nc", stored, own) @ weights
        turned = np.einsum("ncp,cp->nc", stored, own[[2, 3, 0, 1]]) @ weights[[2, 3, 0, 1]]
        likeness = np.maximum(straight, turned)
        unlike = 0 if scan.length is None else np.abs(np.log(self.lengths / scan.length))
        best = np.argsort(_LENGTH_WEIGHT * unlike - likeness, kind="stable")
        found = (self._neighbour(n, likeness[n], turned[n] > straight[n]) for n in best)
        return tuple(islice((one for one in found if one.can_be_simulated), count))

    def _neighbour(self, number: int, likeness: float, is_mirrored: bool) -> Neighbour:
        sweep, row, _, last = self.places[number].tolist()
        family, settings = FAMILIES[self.families[number]], json.loads(self.sweeps[sweep])[1]
        # A loaded file names no other file to read.
        grid = Grid(SweepConfig(**settings | {"potentials": None}))
        fields = slice(last + 1)
        zeeman, phases = np.array(grid.config.zeeman), np.unpackbits(self.phases[number]) > 0
        (own,), bumps = grid.row_settings(np.array([row])), self.bumps[number].astype(np.float32)
        hidden = grid, sweep, own, bumps, float(self.windows[number]), bool(is_mirrored)
        return Neighbour(family, float(likeness), zeeman[fields], phases[fields], *hidden)


def _thumbnail(scan: Scan) -> np.ndarray:
    """Each conductance's telling part, over few fields and biases, as bytes."""
    image = view(scan).image
    local = (image[..., [0, 2]] + image[..., [8, 10]]) / 2
    planes = np.stack([local, np.abs(image[..., [5, 7]])], axis=-1)
    planes = planes.reshape(len(image), _BINS, BINS // _BINS, len(CHANNELS)).mean(axis=2)
    place = (scan.field - scan.field[0]) / np.ptp(scan.field) * (_FIELDS - 1)
    weights = np.exp(-2 * np.square(place - np.arange(_FIELDS)[:, None])) + 1e-30
    coarse = np.einsum("fr,rbc->cfb", weights / weights.sum(axis=1, keepdims=True), planes)
    return (80 * coarse).clip(0, 255).astype(np.uint8).reshape(len(CHANNELS), -1)


def _standardised(thumbnails: np.ndarray) -> np.ndarray:
    centred = thumbnails - thumbnails.mean(axis=-1, keepdims=True, dtype=np.float32)
    return centred / (np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-6)
