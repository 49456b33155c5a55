"""A set of wires to learn from, whose curves are read a batch at a time."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from majofast.errors import InputError

CHANNELS = ("splitting", "visibility")
TEST_SHARE = 0.05
VALIDATION_SHARE, MOST_VALIDATION_WIRES = 0.03, 2000
FEWEST_WIRES = 20


def finite_array(name: str, values: ArrayLike) -> np.ndarray:
    """`values` as floats; anything else is an error that names them."""
    try:
        array = np.asarray(values)
        if array.dtype.kind != "f":
            array = array.astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers") from error
    if not np.isfinite(array).all():
        raise InputError(
            f"{name} holds NaN or infinity: drop those wires (unfinished rows are NaN)"
        )
    return array


class Split(NamedTuple):
    """Three sets of wires with no disorder pattern in common."""

    training: "Wires"
    validation: "Wires"
    test: "Wires"


@dataclass(frozen=True)
class Wires:
    """Wires of a sweep file or of arrays. Only a few numbers per wire are held in memory.

    Attributes
    ----------
    zeeman
        The field grid in meV, or None for arrays that came without one.
    sigma, length, rows
        Per wire: disorder in meV, length in µm, and its row in the source.
    patterns
        Per wire, a number shared by the wires that have the same disorder pattern.
    settings
        The sweep's settings, or None for arrays.
    """

    fields: int
    zeeman: np.ndarray | None
    sigma: np.ndarray
    length: np.ndarray
    rows: np.ndarray
    patterns: np.ndarray
    settings: dict[str, Any] | None
    source: Callable[[str, np.ndarray], np.ndarray]

    @classmethod
    def from_sweep(
        cls,
        path: str | Path,
        *,
        sigma_min: float | None = None,
        sigma_max: float | None = None,
        partial: bool = False,
    ) -> "Wires":
        """The wires of a sweep with sigma in a closed range.

        An unfinished sweep is refused, unless `partial` asks for its finished wires.
        """
        from majofast.sweep import SweepFile

        file = SweepFile(path)
        rows = file.finished
        if not len(rows) or not (file.complete or partial):
            raise InputError(
                f"{path} is a partial sweep ({len(rows):,} of {file.rows:,} wires are finished): "
                "run its sweep command again to finish it"
                + (", or use the finished wires with --partial" if len(rows) else "")
            )
        wires = cls(
            len(file.zeeman),
            np.asarray(file.zeeman),
            file.values("sigma", rows),
            file.values("length", rows),
            rows,
            file.disorder_ids(rows),
            file.config.to_dict(),
            file.read,
        )
        return wires.within(sigma_min, sigma_max)

    @classmethod
    def from_arrays(
        cls,
        splitting: ArrayLike,
        visibility: ArrayLike,
        length: ArrayLike,
        sigma: ArrayLike,
        zeeman: ArrayLike | None = None,
    ) -> "Wires":
        """Wires from curves of shape (wires, fields), and one length and sigma for each."""
        curves = {
            "splitting": finite_array("splitting", splitting),
            "visibility": finite_array("visibility", visibility),
        }
        length, sigma = finite_array("length", length), finite_array("sigma", sigma)
        shape = curves["splitting"].shape
        if len(shape) != 2 or curves["visibility"].shape != shape or 0 in shape:
            raise InputError(
                "splitting and visibility must both have shape (wires, fields), "
                f"got {shape} and {curves['visibility'].shape}"
            )
        if length.shape != shape[:1] or sigma.shape != shape[:1]:
            raise InputError(
                f"length and sigma need one value for each of {shape[0]} wires, "
                f"got shapes {length.shape} and {sigma.shape}"
            )
        if length.min() <= 0 or sigma.min() < 0 or curves["splitting"].min() < 0:
            raise InputError("length must be positive, and sigma and splitting not negative")
        grid = None if zeeman is None else finite_array("zeeman", zeeman)
        if grid is not None and grid.shape != shape[1:]:
            raise InputError(f"zeeman must have shape {shape[1:]} like a curve, got {grid.shape}")
        rows = np.arange(shape[0])
        return cls(shape[1], grid, sigma, length, rows, rows, None, _Arrays(curves))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray | slice) -> "Wires":
        columns = ("sigma", "length", "rows", "patterns")
        return replace(self, **{name: getattr(self, name)[index] for name in columns})

    def within(self, sigma_min: float | None = None, sigma_max: float | None = None) -> "Wires":
        """The wires with sigma in a closed range; None leaves that side open."""
        low = 0.0 if sigma_min is None else sigma_min
        high = math.inf if sigma_max is None else sigma_max
        inside = (self.sigma >= low) & (self.sigma <= high)
        if not inside.any():
            raise InputError(
                f"no wire has sigma from {low:g} to {high:g} meV: choose a range that meets "
                f"the sweep's, {self.sigma.min():g} to {self.sigma.max():g} meV"
            )
        return self[inside]

    def read(self, channel: str) -> np.ndarray:
        """The "splitting" or "visibility" of all these wires: float32 of shape (wires, fields)."""
        return self.source(channel, self.rows).astype(np.float32, copy=False)

    def curves(self, channels: Sequence[str] = CHANNELS) -> np.ndarray:
        """Several channels, stacked to (wires, channels, fields)."""
        return np.stack([self.read(channel) for channel in channels], axis=1)

    def chunks(self, values: int = 2**18) -> Iterator["Wires"]:
        """Consecutive parts, of about `values` numbers a channel."""
        size = max(1, values // self.fields)
        return (self[start : start + size] for start in range(0, len(self), size))

    def sample(self, count: int, seed: int = 0) -> "Wires":
        """At most `count` wires, drawn at random and kept in order."""
        return self[np.sort(np.random.default_rng(seed).permutation(len(self))[:count])]

    def split(self, seed: int = 0) -> Split:
        """Set 5% aside for the test, and a little of the other 95% for validation."""
        patterns, pattern_of_wire = np.unique(self.patterns, return_inverse=True)
        if len(patterns) < FEWEST_WIRES:
            raise InputError(
                f"too few wires to train on: {len(patterns)} independent ones, where a 95/5 split "
                f"needs {FEWEST_WIRES}. Simulate more realizations, or widen the sigma range"
            )
        place = np.random.default_rng(seed).permutation(len(patterns))[pattern_of_wire]
        test = round(TEST_SHARE * len(patterns))
        share = min(VALIDATION_SHARE, MOST_VALIDATION_WIRES / len(self))
        held = test + max(1, round(share * len(patterns)))
        return Split(
            self[place >= held], self[(place >= test) & (place < held)], self[place < test]
        )

    def fingerprint(self) -> str:
        """A digest that tells these wires from others."""
        digest = hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode())
        digest.update(self.rows.astype("<i8").tobytes())
        if self.settings is None:
            digest.update(np.stack([self.sigma, self.length]).tobytes())
            for chunk in self.chunks():
                digest.update(chunk.curves().tobytes())
        return digest.hexdigest()[:16]


@dataclass(frozen=True)
class _Arrays:
    curves: dict[str, np.ndarray]

    def __call__(self, channel: str, rows: np.ndarray) -> np.ndarray:
        return self.curves[channel][rows]


@dataclass(frozen=True)
class WireBatches:
    """Shuffled mini-batches for `training.fit`. `load` reads the arrays of one batch."""

    wires: Wires
    load: Callable[[Wires], Sequence[np.ndarray]]
    batch_size: int = 64

    def __len__(self) -> int:
        return math.ceil(len(self.wires) / self.batch_size)

    def epoch(self, random: np.random.Generator) -> Iterator[Sequence[np.ndarray]]:
        for index in np.array_split(random.permutation(len(self.wires)), len(self)):
            yield self.load(self.wires[np.sort(index)])
