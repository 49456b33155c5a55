import json
import re

import numpy as np
import pytest

import majofast as mf
from majofast.cli.main import main
from majofast.errors import InputError, MajofastError
from majofast.fitting import Device, fit_device
from majofast.fitting.data import Data
from majofast.fitting.fit import DESCENTS
from majofast.fitting.model import DeviceModel, thermal_rule
from majofast.fitting.residual import faults
from majofast.measured import read_maps, zeeman_per_tesla
from majofast.observables.transport import BOLTZMANN

TRUE = {"alpha": 0.12, "lever_arm": 11, "barrier_height": 2.6, "barrier_height_right": 3.3}


def test_the_truth_lies_within_the_errors(measure, settings):
    of_sites, of_settings = [], []
    for seed in (0, 3):
        potential, maps = measure(seed)
        maps.g_lr[5 * seed : 5 * seed + 4] = np.nan
        fit = fit_device(maps, Device(**settings), descents=40)
        assert np.corrcoef(fit.potential, potential)[0, 1] > 0.9999
        of_sites.append((fit.potential - potential) / fit.potential_error)
        of_settings += [(v - TRUE[name]) / error for name, (v, error) in fit.parameters.items()]
    for scores in (of_sites, of_settings):
        assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.5

    wire, phases = mf.Nanowire(0.6, 0, 0.15, 0.12, 0.03, 20), fit.phases(field=[0.3, 0.7])
    true = mf.ring_invariant(wire, [0.3, 0.7], potential - 11 * phases.gate.values[:, None])
    assert set(true.ravel()) == {1, -1}
    assert np.abs(phases.p_topological - (true < 0)).mean() < 0.01
    assert (phases.invariant == true).mean() > 0.98


def test_a_warm_wire_without_noise(measure, settings):
    potential, maps = measure(3, noise=0, temperature=0.08)
    fit = fit_device(
        maps, Device(**settings | TRUE | {"temperature": {"uniform": [0.02, 0.1]}}), descents=20
    )
    assert fit.parameters["temperature"].value == pytest.approx(0.08, abs=1e-3)
    assert np.abs(fit.potential - potential).max() < 0.005


def test_a_second_subband_does_not_fit(measure, settings):
    fit = fit_device(measure(subbands=2, width=0.11)[1], Device(**settings), descents=2)
    assert fit.verdict == "does not fit"
    assert "potential" not in fit.to_dict()
    for asked in (lambda: fit.potential, lambda: fit.wire, lambda: fit.parameters, fit.phases):
        with pytest.raises(MajofastError, match="does not fit"):
            asked()


def test_noise_that_hides_the_potential_is_no_good_fit(measure, settings):
    fit = fit_device(measure(3, noise=0.4)[1], Device(**settings | {"noise": 0.4}), descents=10)
    assert fit.verdict == "undetermined"


def test_a_noisy_fit_needs_a_second_search(measure, settings):
    maps, device = measure(3, noise=0.03)[1], Device(**settings | TRUE | {"noise": 0.03})
    confirmed = fit_device(maps, device, descents=40)
    assert confirmed.is_good
    assert (
        "no second search" in fit_device(maps, device, descents=confirmed.descents - 1).explanation
    )


def test_noise_is_told_from_a_faint_pattern():
    random, shape = np.random.default_rng(0), (192, 4, 4, 2)
    data = Data(np.zeros(shape), ("g_ll", "g_lr", "g_rl", "g_rr"), np.arange(192), None, None)
    assert not any(faults(random.normal(size=shape), data, 1.0) for _ in range(100))
    assert "is 1.3" in faults(1.3 * random.normal(size=shape), data, 1.0)[0]
    resonance = random.normal(size=shape)
    resonance[100:104, 3] *= 2.8
    assert "g_rr stands out near the gate voltage 10" in faults(resonance, data, 1.0)[0]
    for dim, axis in (("gate", 0), ("field", 2), ("bias", 3)):
        residual = random.normal(size=shape)
        residual[:, 3] += 0.7 * np.roll(residual, 1, axis)[:, 3]
        assert faults(residual, data, 2.0) == [f"the residual is correlated along the {dim}"]


@pytest.mark.parametrize(
    ("temperature", "dissipation"), [(0.005, 0.02), (0.05, 0.015), (0.2, 0.003)]
)
def test_the_thermal_rule_agrees_with_the_adaptive_one(temperature, dissipation):
    wire, biases = mf.Nanowire(1.0), np.array([-0.11, 0.0, 0.03, 0.21])
    arguments = wire, [0.5, 1.2], mf.gaussian_disorder(wire, 1.0)
    options = {"leads": mf.Leads(barrier_sites=2, barrier_height=10), "dissipation": dissipation}
    energies, weights = thermal_rule(biases, BOLTZMANN * temperature, dissipation)
    found = mf.conductance(*arguments, bias=energies, **options).g_ll.values @ weights.T
    expected = mf.conductance(*arguments, bias=biases, temperature=temperature, **options).g_ll
    assert found == pytest.approx(expected.values, abs=1e-4)


def test_the_slopes_agree_with_differences(measure, settings):
    device = Device(**settings, temperature=0.05, bias_offset={"uniform": [-0.01, 0.02]})
    model, data = DeviceModel(device, device.modes()), Data.of(measure()[1], device.values())
    scores, direction = np.random.default_rng(1).normal(size=(2, model.size))
    above, below = (model.conductances(scores + h * direction, data) for h in (1e-6, -1e-6))
    slopes = model.with_slopes(scores, data)[1] @ direction
    assert slopes == pytest.approx((above - below) / 2e-6, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"alhpa": 1}, "did you mean alpha"),
        ({"delta": [0.1, 0.2]}, "uniform"),
        ({"length": {"uniform": [1, 2]}}, "cannot be fitted"),
        ({"lever_arm": {"uniform": [-1, 1]}}, "lever_arm"),
        ({"length": 30}, "at most 1,000"),
        ({"correlation_length": 50}, "both are in µm"),
        ({"alpha": {"uniform": [-0.2, 0.2]}}, "both signs"),
        ({"alpha": {"min": 0.1, "max": 0.2}}, "a range as {uniform"),
        ({"alpha": "0.1:0.2"}, "a range as {uniform"),
        ({"barrier_height": [2, 3]}, "barrier_height_right"),
        ({"ends": "left"}, "g_lr, g_rl, g_rr, but the device has a lead only at its left"),
        ({"dissipation": 0}, "dissipation"),
        ({"temperature": 50}, "kelvin"),
        ({"g_factor": 10}, "Zeeman energy already"),
    ],
)
def test_a_faulty_device_is_refused(measure, settings, change, message):
    with pytest.raises(InputError, match=message):
        fit_device(measure()[1], Device(**settings | change))


def test_maps_that_cannot_be_fitted_are_refused(measure, settings):
    maps = measure()[1]
    for faulty, message in (
        (maps.isel(gate=0, drop=True), "over a gate"),
        (maps.isel(gate=slice(20)), "32 or more"),
        (maps.isel(bias=0, drop=True), "a column with the bias"),
        (maps.rename(gate="wire"), "label the wires"),
        (maps.assign_coords(gate=np.zeros(64)), "gate has the value 0.0 more than once"),
        (maps[["g_lr"]], "g_ll or g_rr"),
        (maps.assign(g_ll=maps.g_ll.assign_attrs(units="")), "true size"),
    ):
        with pytest.raises(InputError, match=message):
            fit_device(faulty, Device(**settings))


def test_one_field_and_a_gate_that_is_no_voltage(measure, settings):
    maps = measure()[1].isel(zeeman=1)
    maps.gate.attrs["units"] = "DAC"
    data = Data.of(maps, Device(**settings, g_factor=None).values())
    assert data.field.tolist() == [0.5]
    assert data.values[:, 0, 0] == pytest.approx(maps.g_ll.values)
    assert data.coords()["gate"][2] == {"units": "DAC"}


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({}, ""),
        ({"gate_offset": -2}, "from 19.5 to 23.5 meV, which is never near pinch-off"),
        ({"lever_arm": 0.01}, "less than sigma"),
        ({"lever_arm": 200, "gate_offset": -0.05}, "steps above sigma"),
    ],
)
def test_a_gate_that_misses_the_wire_is_pointed_out(measure, settings, caplog, change, doubt):
    Data.of(measure()[1], Device(**settings | {"lever_arm": 10} | change).values())
    assert doubt in caplog.text
    assert bool(caplog.text) == bool(doubt)


def write_lab_file(maps, path, order=("gate", "zeeman", "bias")):
    table = maps.to_dataframe().reset_index().sort_values(list(order))
    table["gate"] *= 1000
    table["zeeman"] /= zeeman_per_tesla(12)
    labels = {"gate": "Vg (mV)", "zeeman": "B (T)", "bias": "bias (mV)"}
    table.rename(columns=lambda name: labels.get(name, f"{name} (e^2/h)")).to_csv(path, index=False)


@pytest.mark.parametrize("order", [("gate", "zeeman", "bias"), ("zeeman", "bias", "gate")])
def test_a_file_of_two_biases_is_read_in_any_order(measure, tmp_path, order):
    write_lab_file(maps := measure()[1], tmp_path / "lab.csv", order)
    assert read_maps(tmp_path / "lab.csv").g_rl.values == pytest.approx(maps.g_rl.values)


def test_lost_rows_are_missing_values(measure, tmp_path):
    write_lab_file(maps := measure()[1], path := tmp_path / "lab.csv", ("zeeman", "bias", "gate"))
    lines = path.read_text().splitlines()
    path.write_text("\n".join(lines[:21] + lines[24:]))
    expected = maps.g_ll.values.copy()
    expected[20:23, 0, 0] = np.nan
    assert read_maps(path).g_ll.values == pytest.approx(expected, nan_ok=True)
    with pytest.raises(InputError, match="needs the current"):
        read_maps(path, series_resistance=100)


def test_a_file_at_one_bias_states_it(measure, settings, tmp_path):
    write_lab_file(maps := measure()[1].isel(bias=[1]), path := tmp_path / "lab.csv")
    data = Data.of(read_maps(path), Device(**settings, g_factor=12).values())
    assert data.bias == pytest.approx([0.05])
    assert data.values[:, 0] == pytest.approx(maps.g_ll.values)
    assert "bias" not in read_maps(path, series_resistance=100).coords


def test_a_fit_near_the_noise_spends_its_descents_and_stays_poor(measure, settings):
    maps = measure(3)[1]
    maps.g_ll[30:33] += 0.008
    fit = fit_device(maps, Device(**settings | TRUE), descents=6)
    assert (fit.verdict, fit.descents) == ("does not fit", 6)


@pytest.mark.parametrize("delta", [0.15, 0.2])
def test_the_command(measure, settings, tmp_path, capsys, delta):
    potential, maps = measure(3)
    write_lab_file(maps, tmp_path / "lab.csv")
    settings |= TRUE | {"g_factor": {"uniform": [10, 15]}, "delta": delta}
    lines = (f"{name} = {json.dumps(value).replace(':', ' =')}" for name, value in settings.items())
    (tmp_path / "device.toml").write_text("\n".join(lines))
    words = f"fit {tmp_path}/lab.csv --device {tmp_path}/device.toml -o {tmp_path}/out --descents"
    with pytest.raises(SystemExit) as leaving:
        main([*words.split(), "20" if delta == 0.15 else "1"])
    assert not leaving.value.code
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert f"Verdict: {summary['verdict']}" in capsys.readouterr().out
    assert re.search(r"temperature\W+td\W+td\W+0", (tmp_path / "out/report.html").read_text())
    with np.load(tmp_path / "out/arrays.npz") as arrays:
        assert arrays["measured"][0] == pytest.approx(maps.g_ll.values)
        assert ("invariant" in arrays) == ("potential" in arrays) == (delta == 0.15)
    if delta == 0.15:
        assert summary["parameters"]["g_factor"]["value"] == pytest.approx(12, abs=0.05)
        assert summary["potential"] == pytest.approx(potential, abs=0.02)


def test_the_help_gives_the_true_default(capsys):
    with pytest.raises(SystemExit):
        main(["fit", "--help"])
    assert re.search(rf"default\W+{DESCENTS}\.", capsys.readouterr().out)
