import contextlib
import os
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

from majofast.sweep import SweepConfig, SweepFile, run_sweep


@pytest.fixture(scope="session")
def small():
    return SweepConfig(sigma=[0.3, 2.0], length=[0.3, 0.9], zeeman="0:2:9", realizations=3, seed=5)


@pytest.fixture(scope="session")
def mixed():
    """Every way of giving a setting at once."""
    return SweepConfig(
        sigma={"log_uniform": [0.1, 3]},
        length={"uniform": [0.4, 0.9]},
        mu=[0.2, 1.0],
        delta={"uniform": [0.15, 0.3]},
        closing_field=2.5,
        correlation_length=0.03,
        pairing_profile=[1.0, 0.5],
        kind={"choice": ["plain", "dot", "smooth", "dot+smooth"]},
        feature_end={"choice": ["left", "right", "both"]},
        dot_length={"uniform": [0.05, 0.15]},
        dot_depth=0.7,
        smooth_height=1.5,
        smooth_width=0.1,
        barrier_sites={"uniform": [0, 2]},
        barrier_height=4.0,
        lead_mu_right=12.0,
        outputs=["next_level", "bulk_visibility", "conductance"],
        map_zeeman=[0.4, 1.5],
        bias=[-0.1, 0, 0.25],
        temperature={"choice": [0, 0.05]},
        dissipation=0.01,
        zeeman="0:2:7",
        realizations=12,
        seed=3,
    )


@pytest.fixture
def run(tmp_path):
    """Run a sweep quietly into the test's folder and return its path."""

    def run(config, name="sweep.h5", **options):
        return run_sweep(config, tmp_path / name, **{"progress": False, **options}).path

    return run


@pytest.fixture(scope="session")
def assert_same():
    """Compare every array of two files to the bit, without majofast's own reader."""

    def assert_same(first, second):
        with h5py.File(first) as one, h5py.File(second) as other:
            assert set(one) == set(other)
            assert one["done"][...].all()
            for name in one:
                assert one[name].shape == other[name].shape, name
                assert one[name][...].tobytes() == other[name][...].tobytes(), name

    return assert_same


@pytest.fixture(scope="session")
def unfinish():
    """Clear some rows' flags and leave rubbish in their place, as a kill can."""

    def unfinish(path, rows):
        with h5py.File(path, "r+") as file:
            for row in rows:
                index = np.unravel_index(row, file["done"].shape)
                file["done"][index] = 0
                file["splitting"][index] = file["visibility"][index] = 77.0

    return unfinish


@pytest.fixture
def start(tmp_path):
    """Start `python ARGUMENTS` in the test's folder, and kill it if it outlives the test."""
    started = []

    def start(*arguments, launcher=(), env=None):
        process = subprocess.Popen(
            [*launcher, sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


@pytest.fixture(scope="session")
def wait_for_rows():
    """Wait until a running process has committed more than `beyond` rows, and return how many."""

    def wait_for_rows(process, path, beyond=0):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            assert process.poll() is None, process.communicate()
            if path.exists():
                with SweepFile(path) as file:
                    if len(file.finished) > beyond:
                        return len(file.finished)
            time.sleep(0.05)
        pytest.fail("the sweep committed no rows")

    return wait_for_rows
