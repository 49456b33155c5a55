"""Muon: momentum whose matrix updates are orthogonalised (arXiv:2502.16982)."""

import torch


def orthogonalize(matrix: torch.Tensor) -> torch.Tensor:
    """Push every singular value to about one with five quintic Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = matrix.T if tall else matrix
    wide = wide / (wide.norm() + 1e-12)
    for _ in range(5):
        gram = wide @ wide.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        wide = torch.addmm(wide, polynomial, wide, beta=3.4445)
    return wide.T if tall else wide


def suits_muon(weight: torch.Tensor) -> bool:
    """Whether `weight` is a hidden matrix or kernel, rather than a bias, input or output layer."""
    return weight.ndim >= 2 and min(weight.shape[:2]) >= 16


class Muon(torch.optim.Optimizer):
    """Muon in float32 for matrices and kernels; torch's own needs bfloat16 and 2D weights."""

    def __init__(self, weights: list[torch.nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not self.state[weight]:
                    self.state[weight]["velocity"] = torch.zeros_like(weight)
                velocity = self.state[weight]["velocity"].lerp_(weight.grad, 1 - group["momentum"])
                direction = weight.grad.lerp(velocity, group["momentum"]).flatten(1)
                # This gives the step the size of AdamW's, so one learning rate serves both.
                size = 0.2 * max(direction.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(
                    orthogonalize(direction).reshape(weight.shape), alpha=-group["lr"] * size
                )
