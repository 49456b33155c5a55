"""The one training loop for all networks."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, Literal, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from majofast.errors import InputError, MajofastError
from majofast.learn.checkpoint import read_checkpoint, write_checkpoint
from majofast.learn.muon import Muon, suits_muon
from majofast.learn.torch_state import check_seed, default_device, seeded
from majofast.support.checks import positive
from majofast.support.files import PathLike, user_path
from majofast.support.progress import Progress

Batch = Sequence[np.ndarray | Tensor]
Loss = Callable[..., Tensor]

CHECKPOINT_SECONDS = 20.0
WARMUP_SHARE = 0.03
MAX_BUDGET = 1e9


class Batches(Protocol):
    """A source of mini-batches. All its randomness comes from the generator it is handed."""

    def __len__(self) -> int:
        """The number of batches in one epoch."""

    def epoch(self, random: np.random.Generator) -> Iterable[Batch]:
        """One pass over the data."""


class ArrayBatches:
    """Shuffled mini-batches of arrays that share their first axis."""

    def __init__(self, *arrays: np.ndarray | Tensor, batch_size: int = 64) -> None:
        self.arrays = arrays
        self.batch_size = batch_size

    def __len__(self) -> int:
        return math.ceil(len(self.arrays[0]) / self.batch_size)

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
        for rows in np.array_split(random.permutation(len(self.arrays[0])), len(self)):
            yield [array[rows] for array in self.arrays]


@dataclass(frozen=True)
class TrainingSchedule:
    """How long and how fast to train. The rate warms up, then falls linearly to zero.

    Parameters
    ----------
    epochs
        Passes over the data. With this budget alone, a seed decides the result.
    core_minutes
        Processor time, summed over threads. Training ends with the first budget that runs out.
    optimizer
        "muon" orthogonalises the updates of hidden layers, and leaves the rest to AdamW.
    """

    epochs: float | None = None
    core_minutes: float | None = None
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    optimizer: Literal["adamw", "muon"] = "adamw"

    def __post_init__(self) -> None:
        if self.epochs is None and self.core_minutes is None:
            raise InputError("training needs a budget: give epochs or core_minutes")
        for name in ("epochs", "core_minutes", "learning_rate"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, positive(name, value, high=MAX_BUDGET))

    def spent(self, epochs: float, core_seconds: float) -> float:
        """The share of the budget that is used."""
        return max(
            epochs / (self.epochs or math.inf), core_seconds / 60 / (self.core_minutes or math.inf)
        )


@dataclass
class History:
    """What training did. The losses have one entry per epoch, the last possibly partial."""

    steps: int = 0
    epochs: float = 0.0
    core_seconds: float = 0.0
    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def fit(
    network: nn.Module,
    batches: Batches,
    loss: Loss,
    schedule: TrainingSchedule,
    *,
    validation: Batches | None = None,
    seed: int = 0,
    bfloat16: bool = False,
    progress: str | None = None,
    checkpoint: PathLike | None = None,
    identity: Mapping[str, Any] | None = None,
    device: str | torch.device | None = None,
) -> History:
    """Train `network` in place, and leave it on the CPU in evaluation mode.

    Parameters
    ----------
    loss
        Called as ``loss(network, *batch)``, with the batch as tensors on the device.
    validation
        Scored after each epoch; the best weights are kept.
    bfloat16
        Multiply in bfloat16 on a CPU that has instructions for it, which halves the time. The
        weights and the validation stay in float32.
    progress
        A label under which progress is shown. None is silent.
    checkpoint
        A file that is written every few seconds, and resumed from if it exists. The caller
        removes it once the model is saved.
    identity
        JSON that describes the data and the network. A checkpoint made with another identity,
        schedule or seed is refused.
    """
    device = torch.device(device or default_device())
    checkpoint = None if checkpoint is None else user_path(checkpoint, "checkpoint")
    seed, bfloat16 = check_seed(seed), bfloat16 and _has_bfloat16()
    identity = {**(identity or {}), **asdict(schedule), "seed": seed, "batches": len(batches)}
    history, best, epoch_loss = History(), dict[str, Tensor](), 0.0

    with seeded(seed), Progress(progress or "", shown=progress is not None) as bar:
        network.to(device)
        optimizers = _optimizers(network, schedule)
        if checkpoint is not None and checkpoint.exists():
            best, state = read_checkpoint(checkpoint, identity, network, optimizers)
            history, epoch_loss = History(**state["history"]), state["epoch_loss"]
            bar.resume(schedule.spent(history.epochs, history.core_seconds))
        started, saved = time.process_time() - history.core_seconds, time.monotonic()

        while (spent := schedule.spent(history.epochs, history.core_seconds)) < 1:
            epoch, done = divmod(history.steps, len(batches))
            network.train()
            for batch in islice(batches.epoch(np.random.default_rng([seed, epoch])), done, None):
                rate = min((spent + 1e-3) / WARMUP_SHARE, 1 - spent) * schedule.learning_rate
                # Inside another autocast, cached copies of the weights would outlive the step.
                with torch.autocast("cpu", torch.bfloat16, bfloat16, cache_enabled=False):
                    value = loss(network, *_on(device, batch))
                epoch_loss += _step(network, value, optimizers, rate)
                done += 1
                history.steps += 1
                history.epochs = history.steps / len(batches)
                history.core_seconds = time.process_time() - started
                spent = schedule.spent(history.epochs, history.core_seconds)
                bar.reach(spent, f"epoch {epoch + 1}, loss {epoch_loss / done:.4g}")

                if done == len(batches) or spent >= 1:
                    history.training_loss.append(epoch_loss / done)
                    epoch_loss = 0.0
                    if validation is not None:
                        history.validation_loss.append(_score(network, validation, loss, device))
                        if history.validation_loss[-1] <= min(history.validation_loss):
                            best = {k: v.clone() for k, v in network.state_dict().items()}
                if checkpoint is not None and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                    state = {"history": asdict(history), "epoch_loss": epoch_loss}
                    write_checkpoint(checkpoint, identity, network, optimizers, best, state)
                    saved = time.monotonic()
                if spent >= 1:
                    break

        if best:
            network.load_state_dict(best)
        network.zero_grad()
        network.cpu().eval()
    return history


def _has_bfloat16() -> bool:
    # An older torch cannot say, and emulated bfloat16 is slower than float32.
    return hasattr(torch.cpu, "get_capabilities") and bool(
        torch.cpu.get_capabilities().get("avx512_bf16")
    )


def _optimizers(network: nn.Module, schedule: TrainingSchedule) -> list[torch.optim.Optimizer]:
    weights = list(network.parameters())
    hidden = [w for w in weights if schedule.optimizer == "muon" and suits_muon(w)]
    others = [w for w in weights if not any(w is other for other in hidden)]
    rate, decay = schedule.learning_rate, schedule.weight_decay
    adamw = torch.optim.AdamW(others, rate, betas=(0.9, 0.99), weight_decay=decay, fused=True)
    return [adamw, Muon(hidden, rate, decay)] if hidden else [adamw]


def _on(device: torch.device, batch: Batch) -> list[Tensor]:
    return [torch.as_tensor(array, device=device) for array in batch]


def _step(
    network: nn.Module, loss: Tensor, optimizers: list[torch.optim.Optimizer], rate: float
) -> float:
    value = loss.item()
    if not math.isfinite(value):
        raise MajofastError(f"training diverged (the loss is {value}): lower the learning rate")
    network.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    for optimizer in optimizers:
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
    return value


@torch.no_grad()
def _score(network: nn.Module, batches: Batches, loss: Loss, device: torch.device) -> float:
    network.eval()
    total, rows = 0.0, 0
    for batch in batches.epoch(np.random.default_rng(0)):
        total += loss(network, *_on(device, batch)).item() * len(batch[0])
        rows += len(batch[0])
    return total / rows
