"""A sweep file as a torch Dataset."""

import operator
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from majofast.learn.wires import Wires


class SweepDataset(Dataset[dict[str, Tensor]]):
    """The wires of a sweep, read from disk on demand. Safe with forked or spawned workers.

    An item holds float32 tensors: "splitting" (meV) and "visibility" over the fields, and the
    numbers "sigma" (meV) and "length" (µm).

    Parameters
    ----------
    sigma_min, sigma_max
        Keep the wires in this closed range.
    partial
        Use the finished wires of an unfinished sweep, instead of refusing it.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        sigma_min: float | None = None,
        sigma_max: float | None = None,
        partial: bool = False,
    ) -> None:
        self.wires = Wires.from_sweep(
            path, sigma_min=sigma_min, sigma_max=sigma_max, partial=partial
        )
        self.zeeman = self.wires.zeeman

    def __len__(self) -> int:
        return len(self.wires)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return self.__getitems__([operator.index(index)])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Tensor]]:
        wires = self.wires[np.asarray(indices)]
        columns = {
            "splitting": wires.read("splitting"),
            "visibility": wires.read("visibility"),
            "sigma": wires.sigma,
            "length": wires.length,
        }
        return [
            {name: torch.tensor(values[i], dtype=torch.float32) for name, values in columns.items()}
            for i in range(len(wires))
        ]
