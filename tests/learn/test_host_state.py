"""What the calling program has done to torch changes no result, and is left as it was."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from majofast import InputError
from majofast.learn import (
    PhaseModel,
    SweepDataset,
    VisibilityPredictor,
    evaluate_neighbors,
    find_phases,
    torch_state,
)
from majofast.learn.scan import analyze_scan
from majofast.measured import EXAMPLES, classify
from majofast.support.cores import using_threads


def everything(sweep, wires, folder):
    few = wires[::8]
    VisibilityPredictor.train(few, few, epochs=1, seed=np.int64(2)).save(folder)
    find_phases(few, np.array([2]), epochs=np.int64(1), latent_size=np.int64(3)).model.save(folder)
    curves = {name: few.read(name) for name in few.channels}
    x = np.linspace(-1, 1, 40)
    scan = analyze_scan(np.tanh(9 * x), x, repeats=1, latent_size=1, steps=60, max_phases=2)
    stored = EXAMPLES.parents[1] / "inference" / "pretrained"
    return [
        *VisibilityPredictor.load(folder).predict(curves["splitting"], 3, zeeman=few.zeeman),
        PhaseModel.load(folder).encoder.encode(few.curves()),
        evaluate_neighbors(few, few).predicted_sigma,
        SweepDataset(sweep)[0]["splitting"].numpy(),
        scan.probabilities,
        classify(EXAMPLES / "simulated-curve.csv", 3, g_factor=20, model=stored).p_topological,
    ]


@contextmanager
def unusual_defaults():
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.device("meta"), torch.autocast("cpu"), torch.inference_mode():
            yield
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")


def state():
    return (
        torch.empty(0).dtype,
        torch.empty(0).device,
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_float32_matmul_precision(),
        torch.get_num_threads(),
        torch.get_rng_state().numpy().tobytes(),
        np.random.get_state()[1].tobytes(),  # noqa: NPY002
    )


def test_results_and_state_are_untouched(sweep, wires, tmp_path):
    expected = everything(sweep, wires, tmp_path)
    torch.manual_seed(123)
    with unusual_defaults():
        before = state()
        found = everything(sweep, wires, tmp_path)
        assert state() == before
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def gpu_state():
    cudnn = torch.backends.cudnn
    has_tf32 = cudnn.conv.fp32_precision == "tf32" if hasattr(cudnn, "conv") else cudnn.allow_tf32
    return torch.are_deterministic_algorithms_enabled(), cudnn.benchmark, has_tf32


def test_a_gpu_is_made_repeatable_and_left_as_it_was(monkeypatch):
    monkeypatch.setattr(torch_state, "default_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with torch_state.seeded(1):
        assert gpu_state() == (True, False, False)
    assert gpu_state() == (False, True, True)


def test_the_device_can_be_chosen_and_a_fork_takes_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name, expected in (("cpu", "cpu"), ("cuda:1", "cuda:1"), ("", "cuda")):
        monkeypatch.setenv("MAJOFAST_TORCH_DEVICE", name)
        assert str(torch_state.default_device()) == expected
    monkeypatch.setattr(torch_state, "_IMPORTED_IN", -1)
    assert str(torch_state.default_device()) == "cpu"
    monkeypatch.setenv("MAJOFAST_TORCH_DEVICE", "cuda:2")
    with pytest.raises(InputError, match=r"MAJOFAST_TORCH_DEVICE.*cuda:1"):
        torch_state.default_device()


@pytest.mark.parametrize(("asked", "expected"), [("8", 2), ("", 1)])
def test_threads_are_one_unless_asked_for_and_keep_to_the_quota(monkeypatch, asked, expected):
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    monkeypatch.setattr(torch_state, "default_threads", lambda: 2)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    torch.set_num_threads(8)
    with threadpool_limits(3, "blas"):
        with torch_state.isolated():
            inside = torch.get_num_threads(), blas_threads()
        after = torch.get_num_threads(), blas_threads()
    torch.set_num_threads(1)
    assert (inside, after) == ((expected, {expected}), (8, {3}))


@pytest.mark.parametrize(("before", "chosen", "expected"), [(1, 2, 2), (3, 1, 1), (1, 64, 3)])
def test_chosen_threads_overrule_the_environment(monkeypatch, before, chosen, expected):
    monkeypatch.setattr(torch_state, "default_threads", lambda: 3)
    monkeypatch.setenv("OMP_NUM_THREADS", str(before))
    torch.set_num_threads(before)
    with using_threads(chosen), torch_state.isolated():
        inside = torch.get_num_threads()
    after = torch.get_num_threads()
    torch.set_num_threads(1)
    assert (inside, after) == (expected, before)


FORK_AFTER_USE = """
import multiprocessing, numpy as np, torch
from majofast.learn.clustering import partition
from majofast.measured import EXAMPLES, classify

def work(_):
    partition(np.random.default_rng(0).random((2000, 2)), 2)
    return classify(EXAMPLES / "simulated-curve.csv", 3, g_factor=20).verdict

torch.set_num_threads(2)
torch.ones(10**6).exp()
expected = work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(work, [0]).get(60) == [expected]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe on Linux only")
def test_forked_pool_after_use(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    subprocess.run([sys.executable, "-c", FORK_AFTER_USE], check=True)
