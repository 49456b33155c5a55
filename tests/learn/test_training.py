import numpy as np
import pytest
import torch
from torch import nn

from majofast.errors import InputError, MajofastError
from majofast.learn import training
from majofast.learn.muon import orthogonalize
from majofast.learn.torch_state import seeded
from majofast.learn.training import ArrayBatches, TrainingSchedule, fit
from majofast.support import progress


def squared_error(network, x, y):
    return ((network(x) - y) ** 2).mean()


def make_network():
    with seeded(1):
        return nn.Sequential(nn.Linear(16, 32), nn.Dropout(0.2), nn.ReLU(), nn.Linear(32, 1))


@pytest.fixture
def batches(random):
    x = random.normal(size=(200, 16)).astype("f4")
    return ArrayBatches(x, np.abs(x[:, :1]), batch_size=32)


def test_finds_the_least_squares_solution(random):
    x = random.normal(size=(256, 3)).astype("f4")
    y = (x @ [[1], [-0.5], [0.2]] + 0.1 * random.normal(size=(256, 1))).astype("f4")
    network = nn.Linear(3, 1, bias=False)
    fit(
        network, ArrayBatches(x, y), squared_error, TrainingSchedule(60, None, 0.05, weight_decay=0)
    )
    np.testing.assert_allclose(network.weight.detach().T, np.linalg.lstsq(x, y)[0], atol=3e-3)


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
@pytest.mark.parametrize("stop", [3, 10, 17])
def test_resumed_run_equals_an_uninterrupted_one(batches, tmp_path, monkeypatch, optimizer, stop):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    schedule, calls = TrainingSchedule(3, optimizer=optimizer), []
    options = {"validation": batches, "seed": 4}
    whole = make_network()
    expected = fit(whole, batches, squared_error, schedule, **options)

    def interrupted(network, x, y):
        calls.extend([1] * network.training)
        if len(calls) == stop + 1:
            raise KeyboardInterrupt
        return squared_error(network, x, y)

    options["checkpoint"] = tmp_path / "checkpoint.safetensors"
    with pytest.raises(KeyboardInterrupt):
        fit(make_network(), batches, interrupted, schedule, **options)
    resumed = make_network()
    history = fit(resumed, batches, interrupted, schedule, **options)
    assert len(calls) == expected.steps + 1
    assert history.validation_loss == expected.validation_loss
    assert history.training_loss == expected.training_loss
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_foreign_or_damaged_checkpoint_is_refused(batches, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    path = tmp_path / "checkpoint.safetensors"
    fit(make_network(), batches, squared_error, TrainingSchedule(1), checkpoint=path)
    with pytest.raises(InputError, match="another seed"):
        fit(make_network(), batches, squared_error, TrainingSchedule(1), checkpoint=path, seed=1)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        fit(make_network(), batches, squared_error, TrainingSchedule(1), checkpoint=path)


def test_keeps_the_weights_with_the_best_validation_loss(batches):
    x, y = batches.arrays
    network = make_network()
    opposite = ArrayBatches(x, -y)
    history = fit(network, batches, squared_error, TrainingSchedule(5), validation=opposite)
    kept = squared_error(network, torch.tensor(x), torch.tensor(-y)).item()
    assert kept == pytest.approx(min(history.validation_loss))
    assert kept < history.validation_loss[-1]


def test_time_budget_ends_training_and_leaves_torch_unseeded(batches, caplog, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0)
    network, state = make_network(), torch.get_rng_state()
    history = fit(network, batches, squared_error, TrainingSchedule(1e9, 0.001), progress="Fitting")
    assert history.core_seconds >= 0.06
    assert torch.equal(state, torch.get_rng_state())
    assert "Fitting: " in caplog.text


def test_divergence_is_an_error(batches):
    with pytest.raises(MajofastError, match="diverged"):
        fit(make_network(), batches, lambda n, x, y: n(x).sum() * np.nan, TrainingSchedule(1))


@pytest.mark.parametrize("budget", [{}, {"epochs": 0}, {"core_minutes": -1}, {"epochs": np.nan}])
def test_bad_budget(budget):
    with pytest.raises(InputError, match=r"epochs|core_minutes"):
        TrainingSchedule(**budget)


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
def test_orthogonalize_approaches_the_polar_factor(random, shape):
    matrix = random.normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalize(torch.tensor(matrix)).numpy() @ right.T
    np.testing.assert_allclose(core, np.eye(20), atol=0.35)
    np.testing.assert_allclose(core, np.diag(np.diag(core)), atol=1e-10)
