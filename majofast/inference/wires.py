"""Simulated wires with their true labels, and batches of them as instruments would see them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from majofast.errors import InputError
from majofast.inference import instrument
from majofast.inference.domain import MAX_POINTS, MIN_POINTS, Domain
from majofast.sweep import SweepFile

# Wires times fields held in memory, at 8 bytes each. A larger sweep is sampled.
MAX_HELD = 100_000_000


@dataclass(frozen=True)
class Wires:
    """Rows of a sweep. `visibility` is that of the wire with its end feature removed."""

    zeeman: np.ndarray
    splitting: np.ndarray
    visibility: np.ndarray
    length: np.ndarray
    sigma: np.ndarray

    @classmethod
    def read(cls, sweep: SweepFile, rows: np.ndarray) -> "Wires":
        """These rows of a sweep, over its non-negative fields in ascending order."""
        if "bulk_visibility" in sweep.outputs:
            label = "bulk_visibility"
        elif (sweep.values("kind", rows) == "plain").all():
            label = "visibility"
        else:
            raise InputError(
                "a classifier needs the phase of each wire without its dot or smooth potential. "
                'Add outputs = ["bulk_visibility"] to the settings and sweep again.'
            )
        order = np.argsort(sweep.zeeman)
        order = order[sweep.zeeman[order] >= 0]

        def read(name: str) -> np.ndarray:
            values = np.empty((len(rows), len(order)), np.float32)
            for start in range(0, len(rows), 4096):
                values[start : start + 4096] = sweep.read(name, rows[start : start + 4096])[
                    :, order
                ]
            return values

        length, sigma = sweep.values("length", rows), sweep.values("sigma", rows)
        return cls(sweep.zeeman[order], read("splitting"), read(label), length, sigma)

    def __len__(self) -> int:
        return len(self.length)

    def domain(self) -> Domain:
        """The extent of these wires."""
        tops, at_zero = self.splitting.max(axis=1), self.splitting[:, 0]
        lengths = np.geomspace(self.length.min(), self.length.max(), 8)
        # Wires at least as long as the step before, so that no step is short of wires.
        longer = [self.length >= 0.999 * start for start in (lengths[0], *lengths[:-1])]
        return Domain(
            length=(float(self.length.min()), float(self.length.max())),
            sigma=(float(self.sigma.min()), float(self.sigma.max())),
            gap=(float(np.quantile(tops, 0.01)), float(np.quantile(at_zero, 0.9))),
            ceilings=tuple(float(np.quantile(tops[rows], 0.999)) for rows in longer),
            largest_gap=float(np.quantile(at_zero, 0.99)),
            max_field=float(self.zeeman[-1]),
            field_step=float(np.median(np.diff(self.zeeman))),
            max_points=min(MAX_POINTS, len(self.zeeman)),
        )

    def batch_count(self, size: int) -> int:
        """The number of batches that `batches` yields."""
        return math.ceil(len(self) / size)

    def batches(
        self, size: int, random: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Rows, with apparent fields, noiseless levels and TV at a random choice of fields."""
        most = min(MAX_POINTS, len(self.zeeman))
        for rows in np.array_split(random.permutation(len(self)), self.batch_count(size)):
            points = round(random.triangular(MIN_POINTS - 0.49, MIN_POINTS + most / 5, most))
            at = instrument.choose_fields(len(self.zeeman), len(rows), points, random)
            zeeman = instrument.misjudge_g_factor(self.zeeman[at], random)
            yield (
                rows,
                zeeman,
                self.splitting[rows[:, None], at],
                self.visibility[rows[:, None], at],
            )
