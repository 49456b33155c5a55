"""A sweep file as a torch Dataset."""

import operator
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from majofast.learn.wires import Wires
from majofast.support.checks import one_of
from majofast.support.files import PathLike


class SweepDataset(Dataset[dict[str, Tensor]]):
    """The wires of a sweep, read from disk on demand. Safe with forked or spawned workers.

    An item holds float32 tensors: each output of the sweep under its name, such as "splitting"
    (meV) over the fields or "g_ll" over fields and biases, and the numbers "sigma" (meV) and
    "length" (µm).

    Parameters
    ----------
    channels
        The outputs to read. By default, all.
    sigma_min, sigma_max
        Keep the wires in this closed range.
    partial
        Use the finished wires of an unfinished sweep, instead of refusing it.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        channels: Sequence[str] | None = None,
        sigma_min: float | None = None,
        sigma_max: float | None = None,
        partial: bool = False,
    ) -> None:
        self.wires = Wires.from_sweep(
            path, sigma_min=sigma_min, sigma_max=sigma_max, partial=partial
        )
        self.zeeman = self.wires.zeeman
        names = [channels] if isinstance(channels, str) else channels or self.wires.channels
        self.channels = [one_of("a channel", name, self.wires.channels) for name in names]

    def __len__(self) -> int:
        return len(self.wires)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return self.__getitems__([operator.index(index)])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Tensor]]:
        wires = self.wires[np.asarray(indices)]
        columns = {name: wires.read(name) for name in self.channels}
        columns |= {"sigma": wires.sigma, "length": wires.length}
        return [
            {name: torch.from_numpy(np.array(values[i], "f4")) for name, values in columns.items()}
            for i in range(len(wires))
        ]
