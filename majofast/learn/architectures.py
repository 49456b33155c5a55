"""Networks from (E_s, log L) to (the logit of TV, log sigma). Both logarithms are standardised."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from majofast.learn.features import SplittingFeatures, log_splitting
from majofast.learn.layers import Attention, FieldConvolution, Residual, pad_fields, round_up


class PaperNetwork(nn.Module):
    """The encoder, global context vector and FiLM decoder of arXiv:2512.13825, Appendix I.2.

    The paper gives no kernel size, activation or input scaling. Ours are 3, ReLU and log E_s.
    """

    def __init__(self, fields: int) -> None:
        super().__init__()
        filters, context = 128, 64
        encoded = filters * round_up(fields, 8) // 8
        self.encoder = nn.ModuleList(FieldConvolution(n, filters) for n in (1, filters, filters))
        self.context = nn.Linear(encoded + 1, context)
        self.sigma = nn.Sequential(nn.Linear(context, 32), nn.ReLU(), nn.Linear(32, 1))
        self.local = nn.Linear(context, encoded)
        self.decoder = nn.ModuleList(FieldConvolution(filters, filters) for _ in range(3))
        self.films = nn.ModuleList(nn.Linear(context, 2 * filters) for _ in range(3))
        self.output = FieldConvolution(filters, 1)

    def forward(self, splitting: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
        curves = pad_fields(2 * log_splitting(splitting)[..., None], 8)
        for convolution in self.encoder:
            image = convolution(curves).relu_().transpose(1, 2).unsqueeze(2)
            curves = functional.avg_pool2d(image, (1, 2)).squeeze(2).transpose(1, 2)
        context = functional.silu(self.context(torch.cat([curves.flatten(1), length[:, None]], 1)))
        curves = curves + self.local(context).view(curves.shape)
        for convolution, film in zip(self.decoder, self.films, strict=True):
            image = curves.transpose(1, 2).unsqueeze(2)
            image = functional.interpolate(image, scale_factor=(1, 2), mode="bilinear")
            scale, shift = film(context)[:, None].chunk(2, -1)
            curves = convolution(image.squeeze(2).transpose(1, 2))
            curves = torch.addcmul(shift, curves, 1 + scale).relu_()
        return self.output(curves)[:, : splitting.shape[1], 0], self.sigma(context)[:, 0]


class AttentionUNet(nn.Module):
    """A U-Net whose coarsest level is a transformer.

    The skip connections put TV's steps where E_s has its kinks, which the paper's decoder cannot
    see. Every level works on groups of at least eight fields, which keeps a wire cheap.
    """

    widths: tuple[int, ...] = (64, 80, 96)
    residuals, attentions = 1, 2

    def __init__(self, fields: int) -> None:
        super().__init__()
        group, widths = 8, self.widths
        self.multiple = group * 2 ** (len(widths) - 1)
        groups = round_up(fields, self.multiple) // group
        self.features = SplittingFeatures(fields)
        self.stem = FieldConvolution(self.features.count, widths[0], group + 2, group)
        self.position = nn.Parameter(torch.zeros(1, groups, widths[0]))
        self.coarse_position = nn.Parameter(
            0.1 * torch.randn(1, groups * group // self.multiple, widths[-1])
        )
        self.length = nn.Sequential(nn.Linear(1, 15), nn.Tanh(), nn.Linear(15, sum(widths)))
        self.encoder = nn.ModuleList(self._level(width) for width in widths[:-1])
        self.halve = nn.ModuleList(nn.Linear(2 * a, b, bias=False) for a, b in pairwise(widths))
        self.attention = nn.Sequential(
            Residual(widths[-1]), *(Attention(widths[-1]) for _ in range(self.attentions))
        )
        self.expand = nn.ModuleList(nn.Linear(b, 2 * a, bias=False) for a, b in pairwise(widths))
        self.decoder = nn.ModuleList(self._level(width) for width in widths[:-1])
        self.output = nn.Linear(widths[0], group)
        self.sigma = nn.Sequential(
            nn.LayerNorm(widths[-1]), nn.Linear(widths[-1], 64), nn.GELU(), nn.Linear(64, 1)
        )

    def _level(self, width: int) -> nn.Module:
        blocks = [Residual(width) for _ in range(self.residuals)]
        return nn.Sequential(*blocks) if self.residuals > 1 else blocks[0]

    def forward(self, splitting: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
        wires, fields = splitting.shape
        shifts = self.length(length[:, None, None]).split(self.widths, -1)
        curves = self.stem(pad_fields(self.features(splitting), self.multiple)) + self.position
        skips = []
        for block, halve, shift in zip(self.encoder, self.halve, shifts, strict=False):
            skips.append(block(curves + shift))
            curves = halve(skips[-1].reshape(wires, curves.shape[1] // 2, -1))
        curves = self.attention(curves + self.coarse_position + shifts[-1])
        sigma = self.sigma(curves.mean(1))[:, 0]
        for level in reversed(range(len(skips))):
            doubled = self.expand[level](curves).view(skips[level].shape)
            curves = self.decoder[level](skips[level] + doubled)
        return self.output(curves).flatten(1)[:, :fields], sigma


class LargeUNet(AttentionUNet):
    """Wider and deeper, for hundreds of thousands of wires."""

    widths = (64, 96, 128)
    residuals, attentions = 2, 3
