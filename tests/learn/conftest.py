import numpy as np
import pytest
import torch

from majofast.learn import VisibilityPredictor, Wires
from majofast.sweep import SweepConfig, run_sweep


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def config():
    # 37 fields: no power of two, and no multiple of any stride.
    return SweepConfig(sigma=[0.2, 0.6, 5, 6], length=[3, 5], zeeman="0:2:37", realizations=40)


@pytest.fixture(scope="session")
def sweep(config, tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "sweep.h5"
    run_sweep(config, path, progress=False)
    return path


@pytest.fixture(scope="session")
def wires(sweep):
    return Wires.from_sweep(sweep)


@pytest.fixture(scope="session")
def predictor(wires):
    training, validation, _ = wires.split()
    return VisibilityPredictor.train(training, validation, epochs=8, progress=False)


@pytest.fixture
def random():
    return np.random.default_rng(0)
