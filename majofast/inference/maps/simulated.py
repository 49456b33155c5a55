"""The simulated devices of a world, and what is true of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from majofast.inference.maps.view import CHANNELS
from majofast.inference.maps.world import FAMILIES, Part
from majofast.sweep import SweepFile

# Then a Majorana's weight at the far end is under 5%.
DECAY_LENGTHS = 1.5
_SITE = 10.0  # nm
_OPAQUE = 1e-14  # e²/h; anything less is rounding
_CHUNK = 500


class Device(NamedTuple):
    """One device's maps, over (`CHANNELS`, zeeman, bias), and its truth at each field.

    `margin` is the length in decay lengths, made negative where the ring invariant is trivial.
    `level` is the lowest level with the end features, and `gap` the second lowest without them.
    """

    zeeman: np.ndarray
    bias: np.ndarray
    conductances: np.ndarray
    temperature: float
    length: float
    sigma: float
    family: int
    topological: np.ndarray
    margin: np.ndarray
    level: np.ndarray
    gap: np.ndarray


def white_sigma(sigma: np.ndarray, spacing: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """The σ of uncorrelated disorder on 10 nm sites that has the same ∫⟨V(0) V(x)⟩ dx."""
    reach = np.maximum(spacing, np.sqrt(2 * np.pi) * 1000 * correlation)
    return sigma * np.sqrt(reach / _SITE)


class Sweep:
    """One part of a world in memory, where a device takes 77 kB."""

    def __init__(self, part: Part, path: Path) -> None:
        self.part = part
        with SweepFile(path) as file:
            self.rows = file.finished
            self._read_truth(file, self.rows)
            self._read_maps(file, self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def _read_maps(self, file: SweepFile, rows: np.ndarray) -> None:
        self._scales = np.empty((len(rows), len(CHANNELS), 1, 1), np.float32)
        self._maps = np.empty((*self._scales.shape[:2], len(self.zeeman), len(self.bias)), "f2")
        for channel, name in enumerate(CHANNELS):
            for start in range(0, len(rows), _CHUNK):
                chunk = slice(start, start + _CHUNK)
                maps = file.read(name, rows[chunk])
                scales = np.abs(maps).max(axis=(1, 2), keepdims=True).clip(_OPAQUE) / 1e4
                self._scales[chunk, channel], self._maps[chunk, channel] = scales, maps / scales

    def _read_truth(self, file: SweepFile, rows: np.ndarray) -> None:
        self.zeeman, self.bias = np.array(file.config.zeeman), np.array(file.config.bias)
        self.length, self.temperature = (file.values(k, rows) for k in ("length", "temperature"))
        disorder = (file.values(name, rows) for name in ("sigma", "spacing", "correlation_length"))
        self.sigma = white_sigma(*disorder)
        self.level, self.gap = (file.read(k, rows) for k in ("splitting", "bulk_next_level"))
        decays = self.length[:, None] / np.maximum(file.read("bulk_decay_length", rows), 1e-9)
        self.margin = -file.read("bulk_invariant", rows) * decays
        self.topological = self.margin > DECAY_LENGTHS
        if file.config.closing_field is not None:
            self.topological &= self.zeeman < file.values("closing_field", rows)[:, None]

    def device(self, row: int) -> Device:
        return Device(
            self.zeeman,
            self.bias,
            self._maps[row] * self._scales[row],
            self.temperature[row],
            self.length[row],
            self.sigma[row],
            FAMILIES.index(self.part.family),
            *(values[row] for values in (self.topological, self.margin, self.level, self.gap)),
        )


@dataclass(frozen=True)
class Devices:
    """Some devices of some sweeps. `places` holds the number of the sweep and the row of each."""

    sweeps: Sequence[Sweep]
    places: np.ndarray

    @classmethod
    def of(cls, sweeps: Sequence[Sweep]) -> "Devices":
        places = [(n, row) for n, sweep in enumerate(sweeps) for row in range(len(sweep))]
        return cls(sweeps, np.array(places))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, number: int) -> Device:
        sweep, row = self.places[number]
        return self.sweeps[sweep].device(row)

    def some(self, chosen: np.ndarray) -> "Devices":
        return Devices(self.sweeps, self.places[chosen])

    @property
    def families(self) -> np.ndarray:
        return np.array([sweep.part.family for sweep in self.sweeps])[self.places[:, 0]]
