"""A sweep's predicted costs follow the engine of each wire."""

import threading

import numpy as np
import pytest

from majofast.sweep import SweepConfig, plan, simulate
from majofast.sweep.grid import Grid
from majofast.sweep.schedule import costs

ONE_WIRE = {"sigma": 0.5, "length": 3, "zeeman": "0:2:512", "realizations": 1}


@pytest.mark.parametrize(
    "settings",
    [
        {"field_theta": [0, 0.2], "field_phi": [0, np.pi / 2], "phase_difference": [0, 1]},
        {"subbands": [1, 2], "width": 0.1},
        {"field_theta": {"uniform": [0, 1]}},
        {"alpha": {"profile": [0.3, 0.5]}},
        {"g_profile": {"profile": [2, 2]}, "delta": {"profile": [0.1, 0.2]}},
    ],
)
def test_a_row_costs_more_if_it_goes_to_the_general_engine(settings):
    grid = Grid(SweepConfig(**ONE_WIRE | settings))
    (plain,) = costs(Grid(SweepConfig(**ONE_WIRE)), np.arange(1))
    for row, cost in enumerate(costs(grid, np.arange(grid.rows))):
        assert cost == plain if grid.device(row).wire.is_single_band else cost > 5 * plain


def test_the_estimate_holds_for_engines_that_no_trial_met(monkeypatch):
    def seconds(subbands, sites, points):
        return (1 if subbands == 1 else 7 * subbands**3) * sites * points

    def trial(grid, output, row, axes):
        met.add(row["subbands"])
        return seconds(row["subbands"], 100 * row["length"], len(axes.get("zeeman", [0])))

    # All five trials fall on the middle of the three.
    settings = {"sigma": "1:5:5", "subbands": [1, 2, 6], "width": 0.3}
    grid, met = Grid(SweepConfig(**ONE_WIRE | settings)), set()
    monkeypatch.setattr(plan, "_trial", trial)
    estimate = plan.seconds_per_cost(grid) * costs(grid, np.arange(grid.rows)).sum()
    assert met == {2}
    expected = 5 * len(grid.outputs) * sum(seconds(n, 300, 512) for n in (1, 2, 6))
    assert estimate == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(("theta", "batches"), [(0, 1), (0.1, 8)])
def test_slow_wires_go_in_smaller_batches_so_that_a_sweep_stops_soon(monkeypatch, theta, batches):
    grid, calls = Grid(SweepConfig(**ONE_WIRE | {"field_theta": theta, "realizations": 8})), []
    monkeypatch.setattr(simulate, "compute", lambda *given: calls.append(given) or {})
    simulate.simulate(grid, simulate.Task(0, 8, 1.0), 1, threading.Event())
    assert len(calls) == batches
