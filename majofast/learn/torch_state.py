"""Torch's global state: set aside while our networks run, and handed back as it was."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import torch
from torch import Tensor, nn

from majofast.support.checks import whole_number
from majofast.support.cores import default_threads

Network = TypeVar("Network", bound=nn.Module)

_IMPORTED_IN = os.getpid()


def check_seed(seed: object, name: str = "seed") -> int:
    """A seed that both torch and NumPy take."""
    return whole_number(name, seed, 0, 2**63 - 1)


def default_device() -> torch.device:
    """The GPU if torch sees one, else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def most_threads() -> int:
    """The CPU quota; or one in a fork, where OpenMP would wait for its parent's threads."""
    is_worker = multiprocessing.parent_process() is not None
    forked = is_worker and multiprocessing.get_start_method(allow_none=True) == "fork"
    return 1 if forked or os.getpid() != _IMPORTED_IN else default_threads()


@contextmanager
def isolated(*, gradients: bool = False) -> Iterator[None]:
    """A block, or a function, that ignores the caller's device, grad mode and precision."""
    with ExitStack() as stack:
        if (threads := torch.get_num_threads()) > (most := most_threads()):
            torch.set_num_threads(most)
            stack.callback(torch.set_num_threads, threads)
        if torch.empty(0).device.type != "cpu":  # asked first, since the override slows every call
            stack.enter_context(torch.device("cpu"))
        products = getattr(torch.backends.mkldnn, "matmul", None)
        if products is not None and products.fp32_precision in ("bf16", "tf32"):
            stack.callback(setattr, products, "fp32_precision", products.fp32_precision)
            products.fp32_precision = "ieee"
        elif products is None:  # older torch has one switch for all backends
            stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
            torch.set_float32_matmul_precision("highest")
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.set_grad_enabled(gradients))
        for device in {"cpu", default_device().type}:
            stack.enter_context(torch.autocast(device, enabled=False))
        yield


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """An `isolated` block for building or training a network, in which `seed` decides all draws."""
    with isolated(gradients=True), torch.random.fork_rng(), ExitStack() as stack:
        torch.manual_seed(check_seed(seed))
        if (dtype := torch.get_default_dtype()) != torch.float32:
            torch.set_default_dtype(torch.float32)
            stack.callback(torch.set_default_dtype, dtype)
        yield


def restored(build: Callable[[], Network], tensors: Mapping[str, Tensor]) -> Network:
    """A new network that holds `tensors` in place of its random weights."""
    with isolated(), torch.random.fork_rng(devices=[]):
        network = build()
        network.load_state_dict(tensors, assign=True)
    return network.eval()
