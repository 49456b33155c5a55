"""Measurements with no model, on maps whose answers are known."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy
import xarray as xr

import majofast as mf
from majofast.cli.main import main
from majofast.errors import InputError
from majofast.measured import (
    EXAMPLES,
    Curve,
    classify,
    inspect_maps,
    read_curve,
    read_maps,
)
from majofast.report.findings import findings
from majofast.report.inspection import local_figure

TESLA, BIAS = np.linspace(-0.1, 2, 64), np.linspace(-1.2, 1.2, 161)
GAP, OFFSET, G_FACTOR, WIDTH = 0.5, 0.07, 14, 0.08
LEVEL = np.maximum(0.4 - G_FACTOR * 0.0289419 * np.abs(TESLA), 0)
EXAMPLE = EXAMPLES / "simulated-map.csv"


def local(level=LEVEL, height=0.5, softness=0.02, seed=0):
    """A gap whose floor rises from 1 T and is half filled at 1.5 T, and one level in it."""
    energy, tesla = BIAS - OFFSET, np.abs(TESLA)[:, None]

    def peak(centre):
        return np.exp(-4 * np.log(2) * ((energy - centre) / WIDTH) ** 2)

    floor = softness + (1 - softness) * np.clip(tesla - 1, 0, 1)
    edge = scipy.special.expit((np.abs(energy) - GAP + 0.02) / 0.02)
    values = floor + (1 - floor) * (edge + 2 * (peak(GAP) + peak(-GAP)))
    values += height * (0.4 * peak(level[:, None]) + 0.6 * peak(-level[:, None]))
    return values + np.random.default_rng(seed).normal(0, 0.005, values.shape)


def dataset(**maps):
    variables = {name: (("field", "bias"), g, {"units": "e^2/h"}) for name, g in maps.items()}
    return xr.Dataset(variables, {"field": ("field", TESLA, {"units": "T"}), "bias": BIAS})


def assert_covers(found, truth, precision):
    assert abs(found.value - truth) <= 2 * found.error <= 2 * precision


@pytest.mark.parametrize("has_unit", [True, False])
def test_the_two_ends_share_their_colours_if_they_share_a_unit(has_unit):
    maps = dataset(g_ll=local(), g_rr=3 * local(seed=1))
    if not has_unit:
        maps.g_ll.attrs = maps.g_rr.attrs = {}
    left, right = local_figure(inspect_maps(maps)).axes[:6:3]
    assert (left.collections[0].get_clim() == right.collections[0].get_clim()) == has_unit


def test_every_measurement_covers_its_true_value():
    inspection = inspect_maps(dataset(g_ll=local()))
    end = inspection.ends["g_ll"]
    assert_covers(end.bias_offset, OFFSET, 0.01)
    assert end.gap.size.value == pytest.approx(GAP, abs=0.01)
    assert_covers(end.gap.size, GAP - 0.02, WIDTH / 2)  # down to the edge under the peaks
    assert_covers(end.gap.hardness, 0.02, 0.01)
    assert_covers(end.gap.closing_field, 1.5, 0.2)
    (state,), (peak,) = end.states, end.zero_bias_peaks
    assert_covers(inspection.g_factor(state), G_FACTOR, 1)
    assert_covers(peak.width, WIDTH, 0.02)
    # The pair merges at 0.42 of its width, which is 0.08 T before the level reaches zero.
    assert 0.88 < peak.start.value < 1.0
    assert peak.end.value == 2
    assert peak.highest == pytest.approx(1.5, abs=0.03)


def test_a_shoulder_on_a_soft_gap_is_a_level():
    energy, level = np.abs(BIAS), 0.5 - 0.1 * np.abs(TESLA)[:, None]
    values = 0.3 + energy + 0.04 * np.exp(-(((energy - level) / 0.07) ** 2))
    assert (np.diff(values[:, 80:]) > 0).all()
    values += np.random.default_rng(0).normal(0, 0.002, values.shape)
    found = inspect_maps(dataset(g_ll=values)).ends["g_ll"].level
    np.testing.assert_allclose(found, level.ravel(), atol=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_found_in_an_empty_gap_whatever_the_noise(seed):
    random = np.random.default_rng(seed)
    values = local(height=0, seed=seed) + random.normal(0, 0.02, (64, 161))
    values *= np.repeat(random.uniform(0.8, 1.2, 8), 8)[:, None]  # charge jumps
    values[random.integers(64, size=4), 70:] *= 1.2
    memory = np.exp(-1)
    values = scipy.signal.lfilter([1 - memory], [1, -memory], values, zi=memory * values[:, :1])[0]
    fine = np.linspace(-1.2, 1.2, 481)
    end = inspect_maps(dataset(g_ll=values).interp(bias=fine)).ends["g_ll"]
    assert not (end.level < GAP - WIDTH).any()
    assert not end.states
    assert not end.zero_bias_peaks
    assert end.bias_offset.value == pytest.approx(OFFSET, abs=BIAS[1] - BIAS[0])


def test_the_closing_edge_of_the_example_is_no_subgap_state():
    for end in inspect_maps(read_maps(EXAMPLES / "simulated-matrix.csv")).ends.values():
        assert end.states  # the Majorana's level
        assert all(state.energy.max() < 0.05 for state in end.states)


@pytest.mark.parametrize("seed", range(5))
def test_separate_levels_above_the_gap_are_neither_its_edge_nor_states(seed):
    random = np.random.default_rng(seed)
    wire = mf.Nanowire(random.uniform(2, 3), mu=random.uniform(0.5, 1.5))
    zeeman, bias = np.linspace(0, 0.6 * wire.critical_field, 20), np.linspace(-0.4, 0.4, 101)
    leads = mf.Leads(barrier_sites=2, barrier_height=random.uniform(10, 30))
    maps = mf.conductance(wire, zeeman, bias=bias, leads=leads, temperature=0.03, dissipation=0.002)
    end = inspect_maps(maps[["g_ll"]] + random.normal(0, 0.001, maps.g_ll.shape)).ends["g_ll"]
    clean = maps.g_ll.values[0, 50:]
    first, *later = bias[50:][scipy.signal.find_peaks(clean, prominence=0.2 * clean.max())[0]]
    assert later
    step = bias[1] - bias[0]
    assert wire.delta - step <= end.gap.size.value <= first + step
    assert not end.states


def test_the_example_keeps_its_level_when_interpolated():
    data = read_maps(EXAMPLE)
    finer = data.interp(bias=np.linspace(-0.25, 0.25, 301))
    plain, interpolated = (inspect_maps(maps).ends["g_ll"].level for maps in (data, finer))
    wire = mf.Nanowire(3.0)
    true = mf.splitting(wire, 0.0, mf.gaussian_disorder(wire, 0.3, seed=1))
    # At zero field the lowest few levels share one peak, 12 µeV above the lowest.
    assert true <= plain[0] <= true + 0.012
    assert interpolated[0] == pytest.approx(plain[0], abs=0.001)
    np.testing.assert_allclose(interpolated, plain, atol=0.015)


@pytest.mark.parametrize(
    "values", [np.ones((64, 161)), np.random.default_rng(0).normal(size=(64, 161))]
)
def test_a_map_with_no_features_claims_none(values):
    end = inspect_maps(dataset(g_ll=values)).ends["g_ll"]
    assert (end.bias_offset, end.gap, end.states) == ((0, np.inf), None, [])
    assert np.isnan(end.level).all()


def test_whether_the_ends_agree():
    same = inspect_maps(dataset(g_ll=local(), g_rr=local(height=0.2, seed=1))).agreement
    assert same.ends_agree
    assert same.share.value > 0.9
    one = inspect_maps(dataset(g_ll=local(), g_rr=local(height=0))).agreement
    assert not one.ends_agree
    assert (one.both, one.either > 25) == (0, True)


def test_transport_gap_is_the_onset_of_the_odd_part():
    energy, gap = BIAS - OFFSET, 0.1 + 0.3 * np.abs(TESLA - 1)[:, None]
    odd = np.sign(energy) * np.clip((np.abs(energy) - gap) / 0.1, 0, 1)
    noise = np.random.default_rng(0).normal(0, 1e-3, odd.shape)
    found = inspect_maps(dataset(g_ll=local(), g_rl=odd + 3 + noise, g_lr=noise))
    seen = found.transport_gaps["g_rl"]
    assert (np.abs(seen.gap - (gap.ravel() + 0.005)) <= 2 * seen.error).all()
    assert seen.error.max() < 0.01
    assert np.isnan(found.transport_gaps["g_lr"].gap).all()


def test_a_later_dip_does_not_hide_the_reopening():
    gap = np.minimum(0.015 + 0.4 * np.abs(TESLA - 1), 0.15)
    gap[-2] = 0.012  # as when Majoranas overlap
    energy = BIAS - OFFSET
    odd = np.sign(energy) * np.clip((np.abs(energy) - gap[:, None]) / 0.1, 0, 1)
    noise = np.random.default_rng(0).normal(0, 1e-3, odd.shape)
    found = inspect_maps(dataset(g_ll=local(), g_rl=odd + 3 + noise))
    rows = dict(findings(found)["Nonlocal conductance g_rl"])
    assert np.argmin(found.transport_gaps["g_rl"].gap) == len(TESLA) - 2
    assert rows["Smallest"].endswith("at 1 T")
    assert float(rows["Largest after that"].split()[0]) == pytest.approx(155, abs=10)


def test_a_simulated_wire_closes_its_transport_gap_at_the_transition():
    wire, zeeman = mf.Nanowire(2.0), np.linspace(0, 1.6, 33)
    leads = mf.Leads(barrier_sites=1, barrier_height=30)
    bias = np.linspace(-0.3, 0.3, 61)
    found = inspect_maps(mf.conductance(wire, zeeman, bias=bias, leads=leads, dissipation=0.004))
    transition = np.hypot(wire.mu, wire.delta)
    assert zeeman[np.nanargmin(found.transport_gaps["g_rl"].gap)] == pytest.approx(
        transition, abs=0.15
    )
    assert found.agreement.ends_agree


def test_masked_points_are_no_data():
    clean = read_curve(EXAMPLES / "simulated-curve.csv", g_factor=20)
    hidden = np.arange(len(clean.zeeman)) % 7 == 3
    energy = np.ma.array(np.where(hidden, 99.0, clean.energy), mask=hidden)
    expected = classify((clean.zeeman[~hidden], clean.energy[~hidden]), 3).p_topological
    for data in ((clean.zeeman, energy), Curve(clean.zeeman, energy)):
        np.testing.assert_array_equal(classify(data, 3).p_topological, expected)
    assert len(Curve(np.ma.array(clean.zeeman, mask=hidden), clean.energy).energy) == sum(~hidden)

    values = local(height=0)
    mask = np.zeros(values.shape, bool)
    mask[:, 84:86] = mask[5, 20:60] = True
    end = inspect_maps(dataset(g_ll=np.ma.array(np.where(mask, 50, values), mask=mask))).ends[
        "g_ll"
    ]
    assert len(end.field) == 63
    assert np.nanmin(end.level) > GAP - WIDTH
    with pytest.raises(InputError, match="missing points"):
        inspect_maps(dataset(g_ll=np.ma.masked_all(values.shape)))


def run(*words):
    with pytest.raises(SystemExit) as leaving:
        main(list(map(str, words)))
    return leaving.value.code


def test_the_command_needs_no_torch_and_no_g_factor(tmp_path):
    table = (
        dataset(g_ll=local(), g_rr=local(seed=1), g_lr=local() * BIAS).to_dataframe().reset_index()
    )
    table.rename(columns={"field": "B (T)", "bias": "bias (mV)"}).to_csv(tmp_path / "<b>$.csv")
    script = (
        "import atexit, sys; from majofast.cli.main import main\n"
        "atexit.register(lambda: print({'torch', 'sklearn', 'safetensors'} & set(sys.modules)))\n"
        "main()"
    )
    command = [sys.executable, "-c", script, "inspect", "<b>$.csv", "-o", "out"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "the ends agree" in done.stdout
    assert done.stdout.endswith("set()\n")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["ends"]["g_rr"]["states"][0]["g_factor"]["value"] == pytest.approx(14, abs=1)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert "Transport gap" in page


def test_messages_name_flags_on_the_command_line_only(tmp_path):
    pd.DataFrame(local(), TESLA, BIAS).to_csv(path := tmp_path / "matrix.csv")
    assert "--field-unit" in run("inspect", path)
    assert "--series-resistance" in run("inspect", path, "--series-resistance", -1)
    with pytest.raises(InputError, match=r"(?s)^(?!.* --).*`field_unit`"):
        read_maps(path)


def test_a_refused_map_is_still_measured_in_its_report(tmp_path):
    (other := tmp_path / "other-end.csv").write_bytes(EXAMPLE.read_bytes())
    assert run("classify", EXAMPLE, other, "--length", 300, "--g-factor", 20, "-o", tmp_path) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["verdict"] == "outside-model"
    assert summary["measurements"]["agreement"]["ends_agree"]
    assert "Zero-field gap" in (tmp_path / "report.html").read_text(encoding="utf-8")
