"""Rows that differ in a parameter share a call, and each keeps the bits that it has alone."""

import numpy as np
import pytest

import majofast as mf
from majofast.recipes import outputs
from majofast.sweep import SweepConfig, SweepFile
from majofast.sweep.grid import Grid
from majofast.sweep.simulate import compute

RANGES = {
    "mu": (-1, 3),
    "g_profile": (-1, 2),
    "closing_field": (1, 4),
    "delta": (0, 0.5),
    "alpha": (-0.5, 1),
    "mass": (0.01, 0.04),
    "parent_gap": (0.2, 1),
    "field_theta": (0, 1.5),
}
TOGETHER = ("mu", "g_profile", "delta", "alpha", "mass")
DEVICES = {
    "plain": {},
    "parent": {"parent_gap": 0.3, "closing_field": 1.7, "temperature": 0.05},
    "barriers": {"barrier_sites": 2, "barrier_height": 5, "closing_field": 3},
    "fitted barriers": {"barrier_sites": 2, "normal_conductance": 0.05},
    "dot": {"kind": "dot", "dot_length": 0.05, "dot_depth": 1},
    "covered": {"patches": 1, "patch_share": 0.2, "covered_factor": 0.5},
    "tilted": {"field_theta": 0.3, "field_phi": 0.4},
    "junction": {"phase_difference": 1},
    "subbands": {"subbands": 2, "width": 0.06, "disorder_across": "random"},
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", [*RANGES, "all"])
def test_a_row_has_the_same_bits_in_any_batch(name, device):
    random = np.random.default_rng(list(f"{name}{device}".encode()))
    axes = {k: random.uniform(*RANGES[k], 3) for k in (TOGETHER if name == "all" else [name])}
    if name in ("g_profile", "alpha", "field_theta"):
        axes[name][0] = 0  # which takes a term away
    if device == "fitted barriers" and "mu" in axes:
        axes["mu"] = np.abs(axes["mu"]) + 0.3
    skipped = {"bulk_gap", "bands"} if device in ("covered", "junction") else set()
    skipped |= set() if name == "all" else {"critical_current"}  # which is slow
    settings = {
        "sigma": 0.7,
        "length": 0.2,
        "realizations": 2,
        "zeeman": [1.3, -0.4, 0, 0.9, 2],
        "map_zeeman": [0.5, 1.2],
        "bias": "-0.25:0.25:5",
        "dissipation": 0.01,
        "junction_phase": [1, 2],
        "momentum": [0, 0.2],
        "outputs": [output for output in outputs.OUTPUTS if output not in skipped],
    }
    grid = Grid(SweepConfig(**settings | DEVICES[device] | axes))
    assert_same_bits_alone(grid, np.arange(1, min(grid.rows, 8)))  # which starts inside a cell


def assert_same_bits_alone(grid, numbers):
    rows = grid.row_settings(numbers)
    for group in grid.recipe.groups(rows, grid.differing):
        together = compute(grid, [rows[k] for k in group], None, threads=1)
        for place, number in list(enumerate(group))[::2]:
            for result, alone in compute(grid, [rows[number]], None, threads=1).items():
                assert together[result][place].tobytes() == alone[0].tobytes(), result


def plain_wire(mu, length=0.3):
    return mf.Nanowire(length, mu=mu)


def varied_wire(x: float):
    """Some of these have the same structure, and others not."""
    wire = mf.Nanowire(0.2 if x < 0.5 else 0.1, mu=x, delta=0.5 - x, phase=3 * max(x - 0.7, 0))
    return (wire, mf.smooth_potential(wire, x, 0.05)) if x > 0.25 else wire


@pytest.mark.parametrize(
    "settings",
    [
        {"model": varied_wire, "x": "0:1:12", "realizations": 2},
        {"length": 0.2, "mu": {"uniform": [0, 2]}, "mass": {"uniform": [0.01, 0.04]}},
        {"length": 0.2, "kind": "smooth", "smooth_width": 0.05, "smooth_height": "0:2:4"},
    ],
    ids=["own model", "drawn", "feature"],
)
def test_rows_with_other_potentials_have_the_same_bits_too(settings):
    shared = {"sigma": 0.7, "zeeman": [0.3, 1.3], "realizations": 12, "dissipation": 0.01}
    shared["outputs"] = ["ldos", "bulk_visibility", "bands", "bulk_gap", "overlap"]
    grid = Grid(SweepConfig(**shared | settings))
    assert_same_bits_alone(grid, np.arange(grid.rows))


@pytest.mark.parametrize(
    "settings",
    [
        {"mu": "0:2:500"},
        {"mu": "0:2:100", "temperature": [0, 0.1], "outputs": "conductance", "realizations": 2},
        {"mu": {"uniform": [0, 2]}, "sigma": 0, "realizations": 500},
        {"mu": "0:2:500", "model": plain_wire},
        {"mu": {"uniform": [0, 2]}, "realizations": 500},
        {"mass": "0.01:0.04:500"},
        {"field_theta": "0:1:500"},
        {"kind": "smooth", "smooth_width": 0.1, "smooth_height": "0:2:500"},
    ],
    ids=["axis", "interleaved", "drawn", "own model", "own disorder", "mass", "tilt", "feature"],
)
def test_many_values_of_a_parameter_take_few_calls(run, monkeypatch, settings):
    calls = []

    def counted(*arguments, **options):
        calls.append(1)
        return mf.splitting(*arguments, **options)

    monkeypatch.setattr(outputs, "splitting", counted)
    config = SweepConfig(**{"sigma": 1, "length": 0.3, "zeeman": 1.2, "realizations": 1} | settings)
    with SweepFile(run(config, threads=1)) as file:
        assert len(calls) < file.rows / 8
        for row in range(0, file.rows, 37):
            wire, _, potential = file.device(row, config.model)
            assert file.read("splitting", row) == mf.splitting(wire, 1.2, potential)
