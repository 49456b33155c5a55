"""What the predictor sees of a splitting curve."""

import torch
from torch import Tensor, nn

# Far below any splitting that says more than "exponentially small", and normal in float32.
SPLITTING_FLOOR = 1e-30
QUANTILES = 17


def log_splitting(splitting: Tensor) -> Tensor:
    """The logarithm of E_s / 1 meV, with its long tail of tiny values drawn in."""
    return torch.asinh(0.2 * (splitting.clamp_min(SPLITTING_FLOOR).log() + 5))


def _signed_log(values: Tensor) -> Tensor:
    return values.abs().log1p().copysign(values)


def _slope(curves: Tensor) -> Tensor:
    return curves.diff(dim=1, prepend=curves[:, :1])


def _curvature(curves: Tensor) -> Tensor:
    return curves.diff(2, dim=1, prepend=curves[:, :1], append=curves[:, -1:])


class SplittingFeatures(nn.Module):
    """E_s on several scales, with its slope and curvature, each of unit variance.

    Kinks mark level crossings, and the slope between them is a state's spin. The last feature is
    the rank of E_s among training wires at the same field. It resolves low fields, where all
    wires lie within a few µeV of the gap.
    """

    count = 8
    mean: Tensor
    deviation: Tensor
    quantiles: Tensor

    def __init__(self, fields: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(self.count))
        self.register_buffer("deviation", torch.ones(self.count))
        self.register_buffer("quantiles", torch.zeros(fields, QUANTILES))

    def calibrate(self, splitting: Tensor) -> None:
        """Take the scales from a sample of training curves."""
        self.quantiles = splitting.quantile(torch.linspace(0, 1, QUANTILES), dim=0).T.contiguous()
        features = self._unscaled(splitting)
        self.mean, self.deviation = features.mean((0, 1)), features.std((0, 1)).clamp_min(1e-6)

    def forward(self, splitting: Tensor) -> Tensor:
        return (self._unscaled(splitting) - self.mean) / self.deviation

    def _unscaled(self, splitting: Tensor) -> Tensor:
        logarithm = splitting.clamp_min(SPLITTING_FLOOR).log()
        slope = _slope(splitting)
        features = [
            splitting.sqrt(),
            _signed_log(0.2 * (logarithm + 5)),
            slope,
            _signed_log(1e5 * slope),
            _signed_log(1e6 * _curvature(splitting)),
            _signed_log(10 * _slope(logarithm)),
            _signed_log(30 * _curvature(logarithm)),
            self._rank(splitting),
        ]
        return torch.stack(features, -1)

    def _rank(self, splitting: Tensor) -> Tensor:
        by_field = splitting.T.contiguous()
        upper = torch.searchsorted(self.quantiles, by_field).clamp(1, QUANTILES - 1)
        low, high = self.quantiles.gather(1, upper - 1), self.quantiles.gather(1, upper)
        return (upper + ((by_field - low) / (high - low + SPLITTING_FLOOR)).clamp(0, 1)).T
