"""Layers over (wires, fields, channels). With channels last, a CPU needs no reordering."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class FieldConvolution(nn.Conv1d):
    """A convolution along the field axis that pads with zeros to `fields / stride` outputs."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, padding=(kernel - stride + 1) // 2)

    def forward(self, curves: Tensor) -> Tensor:
        # Only the 2D routine has a channels-last path.
        stride, padding = (1, self.stride[0]), (0, int(self.padding[0]))
        image = curves.transpose(1, 2).unsqueeze(2)
        image = functional.conv2d(image, self.weight.unsqueeze(2), self.bias, stride, padding)
        return image.squeeze(2).transpose(1, 2)


class FieldDoubling(nn.ConvTranspose1d):
    """A transposed convolution of stride 2 that exactly doubles the field axis."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, kernel_size=3, stride=2, padding=1, output_padding=1)

    def forward(self, curves: Tensor) -> Tensor:  # type: ignore[override]
        image = curves.transpose(1, 2).unsqueeze(2)
        weight = self.weight.unsqueeze(2)
        image = functional.conv_transpose2d(image, weight, self.bias, (1, 2), (0, 1), (0, 1))
        return image.squeeze(2).transpose(1, 2)


class Residual(nn.Module):
    """Adds what a convolution and a mixing of channels find."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spread = FieldConvolution(width, width)
        self.mix = nn.Linear(width, width, bias=False)

    def forward(self, curves: Tensor) -> Tensor:
        return curves + self.mix(self.spread(curves).relu_())


class Attention(nn.Module):
    """A transformer layer of four heads, for a few tens of tokens."""

    def __init__(
        self, width: int, activation: type[nn.Module] = nn.GELU, merge_bias: bool = False
    ) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width, bias=merge_bias)
        self.dense = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            activation(),
            nn.Linear(2 * width, width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.project(tokens).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        # Written out: in bfloat16 on a CPU, torch's fused kernel takes longer than all the rest.
        weights = (query @ key.transpose(2, 3) * query.shape[3] ** -0.5).softmax(-1)
        tokens = tokens + self.merge((weights @ value).transpose(1, 2).flatten(2))
        return tokens + self.dense(tokens)


def round_up(fields: int, multiple: int) -> int:
    """The field count after `pad_fields`."""
    return fields + -fields % multiple


def pad_fields(curves: Tensor, multiple: int) -> Tensor:
    """Repeat the last field until their count is a `multiple`, so that any count can be halved."""
    missing = -curves.shape[1] % multiple
    return torch.cat([curves, curves[:, -1:].expand(-1, missing, -1)], 1) if missing else curves
