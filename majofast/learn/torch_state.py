"""Torch's global state: set aside while our networks run, and handed back as it was."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from majofast.support.checks import one_of, whole_number
from majofast.support.cores import chosen_threads, default_threads

Network = TypeVar("Network", bound=nn.Module)

_IMPORTED_IN = os.getpid()


def check_seed(seed: object, name: str = "seed") -> int:
    """A seed that both torch and NumPy take."""
    return whole_number(name, seed, 0, 2**63 - 1)


def default_device() -> torch.device:
    """The one that MAJOFAST_TORCH_DEVICE names, or else the GPU if torch sees one.

    A fork cannot use a GPU that its parent has used, so it takes the CPU.
    """
    if not (name := os.environ.get("MAJOFAST_TORCH_DEVICE")):
        return torch.device("cuda" if not _is_forked() and torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    known = ("cpu", "cuda", *gpus) if gpus else ("cpu",)
    return torch.device(one_of("MAJOFAST_TORCH_DEVICE", name, known))


def _is_forked() -> bool:
    is_worker = multiprocessing.parent_process() is not None
    by_fork = is_worker and multiprocessing.get_start_method(allow_none=True) == "fork"
    return by_fork or os.getpid() != _IMPORTED_IN


def most_threads() -> int:
    """One, unless `--threads` or OMP_NUM_THREADS asks for more, up to the CPU quota.

    Our networks are small, so their threads meet every few microseconds. On a busy machine they
    then spin for one that is not running, and to let them sleep costs even more. A fork has one,
    since OpenMP would wait for its parent's threads.
    """
    if _is_forked():
        return 1
    if chosen := chosen_threads.get():
        return min(chosen, default_threads())
    return default_threads() if os.environ.get("OMP_NUM_THREADS") else 1


@contextmanager
def isolated(*, gradients: bool = False) -> Iterator[None]:
    """A block, or a function, that ignores the caller's device, grad mode and precision."""
    with ExitStack() as stack:
        threads, most = torch.get_num_threads(), most_threads()
        if threads > most or (threads < most and chosen_threads.get()):
            # BLAS is restored last, since torch's switch also sets an MKL that they share.
            stack.enter_context(threadpool_limits(most, "blas"))
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(most)
        if torch.empty(0).device.type != "cpu":  # asked first, since the override slows every call
            stack.enter_context(torch.device("cpu"))
        is_gpu = default_device().type == "cuda"
        _use_full_precision(stack, is_gpu)
        if is_gpu:
            _make_gpu_repeatable(stack)
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.set_grad_enabled(gradients))
        for device in ("cpu", "cuda") if is_gpu else ("cpu",):
            stack.enter_context(torch.autocast(device, enabled=False))
        yield


def _set_for_now(stack: ExitStack, owner: object, name: str, value: object) -> None:
    stack.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _use_full_precision(stack: ExitStack, is_gpu: bool) -> None:
    backends: Any = torch.backends
    if not hasattr(backends.mkldnn, "matmul"):  # older torch has one switch for all products
        stack.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        _set_for_now(stack, backends.cudnn, "allow_tf32", False)
        return
    on_cpu = backends.mkldnn.matmul, backends.mkldnn.conv
    for operation in (*on_cpu, backends.cuda.matmul, backends.cudnn.conv) if is_gpu else on_cpu:
        if operation.fp32_precision in ("bf16", "tf32"):
            _set_for_now(stack, operation, "fp32_precision", "ieee")


def _make_gpu_repeatable(stack: ExitStack) -> None:
    """Its convolutions and the backward pass of `interpolate` otherwise sum in any order."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    stack.callback(
        torch.use_deterministic_algorithms,
        torch.are_deterministic_algorithms_enabled(),
        warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    # Strictly, older torch would refuse to go on if the caller has used cuBLAS before.
    torch.use_deterministic_algorithms(True, warn_only=True)
    _set_for_now(stack, torch.backends.cudnn, "benchmark", False)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """An `isolated` block for building or training a network, in which `seed` decides all draws.

    Networks draw on the CPU, whose random state is the only one that a checkpoint holds.
    """
    with isolated(gradients=True), torch.random.fork_rng(devices=[]), ExitStack() as stack:
        torch.default_generator.manual_seed(check_seed(seed))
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
