import pytest

# `make quick` leaves out the tests that start with one of these, and those marked `slow`.
SLOW = (
    "tests/emulated/",
    "tests/fitting/test_fit.py",
    "tests/inference/",
    "tests/learn/test_commands.py",
    "tests/learn/test_estimators.py",
    "tests/learn/test_host_state.py",
    "tests/learn/test_predictor.py",
    "tests/measured/test_axes.py",
    "tests/measured/test_inspect.py",
    "tests/scan/test_command.py",
    "tests/scan/test_pipeline.py",
    "tests/sweep/test_batches.py",
    "tests/sweep/test_command.py",
    "tests/sweep/test_hosts.py",
    "tests/sweep/test_mpi.py",
    "tests/sweep/test_response_outputs.py",
    "tests/test_command_line.py",
    "tests/test_examples.py",
    "tests/wire/test_engines.py",
    "tests/wire/test_from_kwant.py",
    "tests/wire/test_general.py",
    "tests/wire/test_gradients.py",
    "tests/wire/test_kwant.py",
    "tests/wire/test_kwant_forms.py",
    "tests/wire/test_open_wire.py",
    "tests/wire/test_parent.py",
    "tests/wire/test_responses.py",
    "tests/wire/test_scan.py",
    "tests/wire/test_wide.py",
    "tests/wire/test_wire_command.py",
)


def pytest_addoption(parser):
    parser.addoption("--full-size", action="store_true", help="Run the manual's sweeps unshrunk.")


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker(pytest.mark.slow)
