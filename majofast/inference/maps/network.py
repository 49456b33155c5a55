"""The network: convolutions over field and bias, then attention between the fields."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from majofast.inference.calibration import QUANTILES
from majofast.inference.maps.profiles import FAMILIES
from majofast.inference.maps.view import BINS, CONDITIONS, PLANES
from majofast.learn.layers import Attention, Residual


class Outputs(NamedTuple):
    """Uncalibrated. The first five are per field, and the others per map.

    `gap` holds the `QUANTILES` of √(gap / window), and `sigma` those of ln σ. `margin` and `level`
    only help the training.
    """

    topological: Tensor
    margin: Tensor
    level: Tensor
    gap: Tensor
    family: Tensor
    sigma: Tensor
    forged: Tensor


class MapNetwork(nn.Module):
    def __init__(self, widths: tuple[int, int, int] = (32, 48, 96)) -> None:
        super().__init__()
        self.widths = first, second, width = widths
        self.fine = nn.Conv2d(PLANES, first, (3, 4), (1, 2), 1)
        self.coarse = nn.Conv2d(first, second, (3, 4), (1, 2), 1)
        self.wide = nn.Conv2d(second, second, 3, padding=1)
        self.traces = nn.Sequential(nn.Linear(second * BINS // 4, width), nn.LayerNorm(width))
        self.conditions = nn.Linear(CONDITIONS, width)
        self.fields = nn.Sequential(
            Residual(width),
            Attention(width),
            Residual(width),
            Attention(width),
            nn.LayerNorm(width),
        )
        self.per_field = nn.Linear(width, 3 + len(QUANTILES) + len(FAMILIES))
        self.forged = nn.Linear(width, 1)
        self.pooled, self.scale = nn.Linear(width, width), nn.Linear(1, width)
        self.sigma = nn.Linear(width, len(QUANTILES))

    def forward(self, image: Tensor, conditions: Tensor, log_window: Tensor) -> Outputs:
        planes = self.coarse(self.fine(image.permute(0, 3, 1, 2)).relu_()).relu_()
        planes = planes + self.wide(planes).relu_()
        traces = self.traces(planes.permute(0, 2, 3, 1).flatten(2))
        fields = self.fields(traces + self.conditions(conditions))
        found, whole = self.per_field(fields).float(), fields.mean(1)
        sigma = self.sigma(functional.gelu(self.pooled(whole) + self.scale(log_window))).float()
        return Outputs(
            topological=found[..., 0],
            margin=found[..., 1],
            level=found[..., 2],
            gap=_ordered(0.3 * found[..., 3:6], 0.2),
            family=found[..., 6:],
            sigma=_ordered(sigma, 1),
            forged=self.forged(whole)[:, 0].float(),
        )


def _ordered(values: Tensor, spread: float) -> Tensor:
    below, median, above = values.unbind(-1)
    below, above = (spread * functional.softplus(side) for side in (below, above))
    return torch.stack([median - below, median, median + above], -1)
