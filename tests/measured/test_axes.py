"""Measurements along any axis are named for what they are, and others are refused as such."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import majofast as mf
from majofast.cli.main import main
from majofast.errors import InputError
from majofast.measured import classify, inspect_maps, read_curve, read_maps
from majofast.measured.measuring.offset import find_bias_offset
from majofast.measured.measuring.traces import Traces
from majofast.measured.units import KLITZING
from majofast.report.findings import findings
from majofast.report.inspection import inspection_report

STEPS, BIAS = np.linspace(0, 1, 21), np.linspace(-1, 1, 81)
X, V = np.meshgrid(STEPS, BIAS, indexing="ij")
NOISE = np.random.default_rng(0).normal(size=X.shape)


def spectrum(x=X, v=V):
    """A gap of 0.5 meV, and a level that stays at zero from 0.4 to 0.6."""
    level = np.clip(np.abs(x - 0.5) - 0.1, 0, None) ** 0.5 / 2

    def pair(centre):
        return np.exp(-0.5 * ((np.abs(v) - centre) / 0.04) ** 2)

    return 0.3 + 0.25 * np.tanh((np.abs(v) - 0.45) / 0.03) + pair(0.5) + 0.4 * pair(level)


G = spectrum() + 0.003 * NOISE


@pytest.fixture
def table(tmp_path):
    def write(named, name="map.csv"):
        columns = map(np.ravel, np.broadcast_arrays(*named.values()))
        pd.DataFrame(dict(zip(named, columns, strict=True))).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def against(others):
    return {**others, "bias (mV)": V, "G (e^2/h)": G}


def run(*words):
    with pytest.raises(SystemExit) as leaving:
        main(list(map(str, words)))
    return leaving.value.code


AXES = {
    "gate": ({"plunger (V)": X - 2}, "gate", "V"),
    "instrument's gate": ({"dac12 (BG)": X}, "gate", ""),
    "gate read back": ({"Vg (V)": X + 1e-4 * NOISE}, "gate", "V"),
    "fixed field": ({"B (T)": 0.5, "Vg (V)": X}, "gate", "V"),
    "noisy field": ({"B (T)": 0.5 + 1e-3 * NOISE, "Vg (V)": X}, "gate", "V"),
    "drifting field": ({"B (mT)": 0.1 * X + 0.001 * NOISE, "Vg (V)": X}, "gate", "V"),
    "drifting fridge": ({"T (mK)": 20 + X + 0.01 * NOISE, "Vg (V)": X}, "gate", "V"),
    "angle": ({"Bx (T)": np.cos(X), "By (T)": np.sin(X), "phi (rad)": X}, "angle", "rad"),
    "temperature": ({"T_mK": 20 + 900 * X + NOISE}, "temperature", "mK"),
    "other": ({"power (dBm)": X}, "setting", "dBm"),
    "electric field": ({"displacement field (V/nm)": X}, "setting", "V/nm"),
    "nothing": ({}, "setting", ""),
}


@pytest.mark.parametrize(("others", "axis", "unit"), AXES.values(), ids=AXES)
def test_an_axis_is_named_for_what_it_is(table, others, axis, unit):
    maps = read_maps(table(against(others)), g_factor=10)
    assert (maps.g_ll.dims, maps[axis].units) == ((axis, "bias"), unit)
    assert "zeeman" not in maps.coords
    np.testing.assert_allclose(maps.g_ll, G)


def test_a_gate_map_has_no_tesla_and_no_g_factor(table):
    path = table({"Vg (V)": X - 2, "bias (mV)": V, "G_left": G, "G_right": 0.5 * G[::-1]})
    inspection = inspect_maps(read_maps(path, field_unit="T"))
    end = inspection.ends["g_ll"]
    assert end.gap.size.value == pytest.approx(0.5, abs=0.01)
    [peak] = end.zero_bias_peaks
    assert (peak.start.value, peak.end.value) == pytest.approx((-1.6, -1.4))
    assert inspection.agreement == (5, 5)
    text = json.dumps(inspection.to_dict() | {"notes": ""}) + str(findings(inspection))
    assert not any(word in text for word in ("field", "g_factor", "|g|", " T "))
    with pytest.raises(InputError, match="is the gate"):
        read_maps(path, field="Vg", field_unit="T")
    for function in (classify, read_curve):
        with pytest.raises(InputError, match="not over gate and bias"):
            function(path, g_factor=10)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_gate_matrix_under_a_title_with_the_field(tmp_path, transposed):
    frame, labels = pd.DataFrame(G, STEPS, BIAS), ["Vg (V)", "bias (mV)"]
    frame, labels = (frame.T, labels[::-1]) if transposed else (frame, labels)
    frame.index.name = " \\ ".join(labels)
    (path := tmp_path / "m.csv").write_text("B = 0.5 T\n" + frame.to_csv())
    np.testing.assert_allclose(read_maps(path).g_ll.transpose("gate", "bias"), G)


def finite_wire(bias, potential, noise, **settings):
    """The conductance of a wire that has separate resonances above its gap."""
    wire = mf.Nanowire(0.02 * np.shape(potential)[-1], spacing=20, **settings)
    leads = mf.Leads(barrier_sites=1, barrier_height=30.0, ends="left")
    options = {"bias": bias, "leads": leads, "temperature": 0.08, "dissipation": 0.006}
    values = mf.conductance(wire, 0, potential, **options).g_ll.values.squeeze()
    return values + 0.01 * values.max() * noise.standard_normal(values.shape)


def test_chance_resonances_do_not_set_the_offset_of_a_single_spectrum():
    random, bias, found = np.random.default_rng(7), np.linspace(-0.6, 0.6, 241), []
    for _ in range(40):
        offset, potential = random.normal(0, 0.03), random.normal(0, 0.3, random.integers(30, 150))
        trace = finite_wire(bias - offset, potential, random, mu=random.uniform(0.5, 4))
        value, error = find_bias_offset(Traces("", np.zeros(1), bias, trace[None]))
        found.append((abs(value - offset), error))
    misses, errors = np.transpose(found)
    assert np.mean(misses < 0.01) >= 0.8
    assert np.mean(misses < 3 * errors) >= 0.9


def test_a_level_that_a_gate_pulls_out_of_the_edge_and_back_is_a_state(tmp_path):
    gate, bias, is_dot = np.linspace(-1, 1, 41), np.linspace(-0.6, 0.6, 241), np.arange(100) < 7
    settings = {"mu": 2.0, "delta": 0.22 * ~is_dot}
    values = finite_wire(bias, -2 * np.outer(gate, is_dot), np.random.default_rng(0), **settings)
    rows = np.column_stack([gate.repeat(241), np.tile(bias, 41), values.ravel()])
    np.savetxt(tmp_path / "a.csv", rows, delimiter=",", header="gate (V),bias (mV),G (e^2/h)")
    (state,) = inspect_maps(read_maps(tmp_path / "a.csv")).ends["g_ll"].states
    assert state.energy.min() == pytest.approx(0.153, abs=0.01)


def test_a_single_spectrum_swept_up_and_down(table):
    there_and_back = {"E (meV)": np.r_[BIAS, BIAS[::-1]], "dI/dV": np.r_[G[0], G[0, ::-1]]}
    inspection = inspect_maps(read_maps(table({"B (T)": 0.1, **there_and_back})))
    assert inspection.maps.g_ll.dims == ("bias",)
    assert inspection.ends["g_ll"].gap.size.value == pytest.approx(0.5, abs=0.01)
    assert list(inspection_report(inspection, "one").images) == ["gap"]


@pytest.mark.parametrize(
    ("inner", "dims"), [("B (T)", ("gate", "field")), ("Vtg (V)", ("gate2", "gate"))]
)
def test_a_cube(table, inner, dims):
    gate = np.array([-0.5, 0.0, 0.1, 0.5])[:, None, None]
    values = spectrum(X + gate) + 0.003 * NOISE
    inspection = inspect_maps(
        read_maps(table({"Vp (V)": gate, inner: X, "V (mV)": V, "G": values}))
    )
    assert inspection.maps.g_ll.dims == (*dims, "bias")
    starts = [each.ends["g_ll"].zero_bias_peaks[0].start.value for each in inspection.slices]
    assert starts == pytest.approx([0.9, 0.4, 0.3, 0.0])
    rows = dict(findings(inspection)["Local conductance"])
    assert rows[f"Longest along {dims[0]}"].startswith("0 V to 0.1 V")
    assert len(inspection.to_dict()["slices"]) == 4


@pytest.mark.parametrize(
    "other", [{"B (T)": X}, {"Vg2 (V)": X}, {"B (T)": X, "bias (mV)": 1e-3 * NOISE}]
)
def test_a_map_at_one_bias(table, other):
    values = 1 + np.cos(2 * np.pi * V / np.where(X < 0.5, 0.4, 0.2))
    inspection = inspect_maps(read_maps(table({**other, "Vg1 (V)": V, "G (e^2/h)": values})))
    assert not inspection.ends
    low, high = inspection.planes["g_ll"].spacings["gate"]
    assert (low.value, high.value) == pytest.approx((0.4, 0.2), abs=0.005)
    assert "zero-bias peak" not in str(findings(inspection)).casefold()


def test_a_cube_with_an_unnamed_bias_is_no_map_at_one_bias(table):
    gate = STEPS[:16, None, None]
    with pytest.raises(InputError, match="`bias`"):
        read_maps(table({"Vg (V)": gate, "B (T)": X, "dac2": V, "G": G}))


@pytest.mark.parametrize(
    ("named", "options", "cause"),
    [
        ({"I_bias (nA)": V, "dV/dI (kOhm)": G}, {"bias_unit": "mV"}, "biased by a current"),
        ({"I (uA)": V, "V (mV)": V**3 + 1e-2 * NOISE, "dV/dI": G}, {}, "biased by a current"),
        ({"I (uA)": V, "V (mV)": V * (abs(V) > 0.2), "dV/dI": G}, {}, "biased by a current"),
        ({"dac2 (Ibias(*1nA))": V, "out": G}, {"bias": 2, "bias_unit": "V"}, "biased by a current"),
        ({"current (uA)": V + 1e-2 * NOISE, "dV/dI": G}, {}, "biased by a current"),
        ({"R (Ohm)": G}, {}, "sweeps no bias"),
        ({"drive (GHz)": 5 + V, "out": G}, {}, "sweeps a frequency"),
    ],
)
def test_other_measurements_are_refused_as_what_they_are(table, named, options, cause):
    with pytest.raises(InputError, match=cause):
        read_maps(table({"B (T)": X, **named}), **options)


def test_all_that_is_missing_is_named_at_once(table):
    with pytest.raises(InputError, match=r"(?s)`bias_unit`.*`field_unit`.*`quantity`"):
        read_maps(table({"B": X, "bias": V, "R": G}))


@pytest.mark.parametrize(
    ("bias", "per_millivolt", "signal", "per_quantum"),
    [
        ("dac2 (Vbias(*10uV))", 100, "2e2/h", 0.5),
        ("bias (x 1e-4 V)", 10, "G (10^-3 e2/h)", 1000),
        ("Bias (V) [set]", 1e-3, "Conductance (µS) - in phase", 1e6 / KLITZING),
        ("bias: uV", 1e3, "G_2e2/h", 0.5),
        ("bias <mV>", 1, "dIdV_e2h", 1),
        ("bias-mV", 1, "G / (2e^2/h)", 0.5),
    ],
)
def test_units_however_a_header_states_them(table, bias, per_millivolt, signal, per_quantum):
    maps = read_maps(table({"B (T)": X, bias: per_millivolt * V, signal: per_quantum * G}))
    np.testing.assert_allclose(maps.bias, BIAS, atol=1e-12)
    np.testing.assert_allclose(maps.g_ll, G)
    assert maps.g_ll.units == "e^2/h"


@pytest.mark.parametrize(
    ("pattern", "axis", "sign"),
    [
        ("trace_{:.2f}T.csv", "field", 1),
        ("trace-{:.2f}T.csv", "field", 1),
        ("dev3_20mK_Vg=-{:.2f}V.csv", "gate", -1),
        ("Vg_m{:.2f}V_B0.5T.csv", "gate", -1),
        ("003_T_{:.2f}K.csv", "temperature", 1),
        ("run 7 Vg {:.2f} V.csv", "gate", 1),
    ],
)
def test_a_folder_with_a_file_for_each_trace(table, tmp_path, pattern, axis, sign):
    for step, trace in zip(STEPS[1::4], G[1::4], strict=True):
        table({"bias (mV)": BIAS, "G": trace}, pattern.format(step))
    (tmp_path / "setup.toml").touch()
    maps = read_maps(tmp_path).sortby(axis, ascending=sign > 0)
    np.testing.assert_allclose(maps[axis], sign * STEPS[1::4])
    np.testing.assert_allclose(maps.g_ll, G[1::4])


def test_a_setup_file_against_a_solved_circuit(table, tmp_path):
    wire = np.array([[1.2, -0.2], [-0.3, 0.8]]) / KLITZING
    seen = np.linalg.inv(np.linalg.inv(wire) + np.diag([3000, 5000]) + 700)
    (setup := tmp_path / "setup.toml").write_text(
        "bias_divider = [1000, 100]\ncurrent_gain = [1e7, 1e6]\nexcitation = [10, 5]\n"
        "series_resistance = [3000, 5000]\nground_resistance = 1\nbias_offset = 0\n"
    )
    files = []
    for end, (divider, excitation) in enumerate([(1000, 10e-6), (100, 5e-6)]):
        volts = seen[:, end] * excitation * [1e7, 1e6]
        signals = {"G_local (V)": volts[end], "G_nonlocal (V)": volts[1 - end]}
        signals = {name: value * (1 + 1e-9 * NOISE) for name, value in signals.items()}
        files.append(table({"Vg (V)": X, "bias (V)": V * divider / 1e3, **signals}, f"{end}.csv"))
    maps = read_maps(files, setup=setup, ground_resistance=700)
    for name, expected in zip(("g_ll", "g_lr", "g_rl", "g_rr"), wire.flat, strict=True):
        np.testing.assert_allclose(maps[name], expected * KLITZING, rtol=1e-6)
    shares = np.diag(np.eye(2) - (np.diag([3000, 5000]) + 700) @ seen)
    assert float(maps.bias.max()) == pytest.approx(shares.min())
    with pytest.raises(InputError, match="differs between the ends"):
        read_maps(files[0], setup=setup)
    setup.write_text("gain = 5")
    with pytest.raises(InputError, match=r"setup\.toml: there is no option 'gain'"):
        read_maps(files, setup=setup)


def test_several_runs_in_one_table(table, tmp_path, capsys):
    gate, broken = table(against({"Vg (V)": X}), "=a.csv"), table({"a": X, "b": V}, "c.csv")
    field = table({"B (T)": X, "bias (mV)": V / 2, "G": G}, "b.csv")
    assert run("compare", gate, field, broken, "-o", tmp_path / "out") == 0
    assert "c.csv: no column is a bias" in capsys.readouterr().out
    rows = pd.read_csv(tmp_path / "out/table.csv")
    assert list(rows.run) == ["'=a.csv", "b.csv", "c.csv"]
    np.testing.assert_allclose(rows.gap, [0.5, 0.25, np.nan], atol=0.01)
    assert list(rows["g-factor"].isna()) == [True, False, True]


def test_the_table_tells_the_steps_of_a_narrow_sweep_apart(table, capsys):
    assert run("compare", table(against({"Vg (mV)": 10 * X - 2070}))) == 0
    assert capsys.readouterr().out.split()[-5:-3] == ["-2066", "-2064"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("angle_{}", "angle"), ("tilt={}deg", "angle"), ("trace-{}mK", "temperature")],
)
def test_the_names_in_a_folder_say_what_was_stepped(table, tmp_path, name, kind):
    for value in (10, 20, 40):
        table({"bias (mV)": BIAS, "G": G[0]}, f"{name.format(value)}.csv")
    maps = read_maps(tmp_path)
    assert maps[kind].values.tolist() == [10, 20, 40]
    assert findings(inspect_maps(maps))["Measurement"] == [("What it is", f"bias against {kind}")]


def test_a_bias_far_from_zero_is_shown_and_not_measured():
    inspection = inspect_maps(xr.Dataset({"g_ll": ("bias", G[0])}, {"bias": BIAS + 4}))
    assert not inspection.ends
    assert "does not reach zero" in inspection.warnings[0]
