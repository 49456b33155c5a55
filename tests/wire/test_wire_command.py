import json

import numpy as np
import pytest

import majofast as mf
from majofast.cli.main import main

WORDS = ["wire", "--length", "1", "--sigma", "0.5", "--zeeman", "0:2:9", "--realization", "2"]


def test_the_report_shows_the_wire_that_a_sweep_would_hold(tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*WORDS, "--set", "mu=0.5", "--field", "1", "-o", str(tmp_path)])
    wire = mf.Nanowire(1.0, mu=0.5)
    potential = mf.gaussian_disorder(wire, 0.5, realization=2)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["splitting"] == mf.splitting(wire, 1.0, potential)[0]
    with np.load(tmp_path / "arrays.npz") as arrays:
        assert np.array_equal(arrays["potential"], potential)
        assert arrays["g_lr"].shape == (9, len(arrays["bias"]))
    assert (tmp_path / "report.html").read_text().count("<img") == 4
    assert "Majorana overlap" in capsys.readouterr().out

    with pytest.raises(SystemExit, match="other settings"):
        main([*WORDS, "-o", str(tmp_path)])


def test_an_axis_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="one value of mu"):
        main([*WORDS, "--set", "mu=0,1", "-o", str(tmp_path)])


def run(folder, *words):
    with pytest.raises(SystemExit, match="0"):
        main(["wire", *words, "-o", str(folder)])
    with np.load(folder / "arrays.npz") as arrays:
        return json.loads((folder / "summary.json").read_text()), dict(arrays)


def test_a_stated_barrier_is_the_probe_and_does_not_hide_the_phase(tmp_path):
    words = ["--length", "3", "--zeeman", "0:2:101", "--set", "map_zeeman=1.2,1.5"]
    summary, arrays = run(tmp_path, *words, "--set", "barrier_height=30", "--set", "bias=0,0.1")
    assert "2 sites of 30 meV" in (tmp_path / "report.html").read_text()
    wire, probe = mf.Nanowire(3.0), mf.Leads(barrier_sites=2, barrier_height=30)
    expected = mf.conductance(wire, [1.2, 1.5], bias=[0, 0.1], leads=probe, temperature=0.03)
    assert np.array_equal(arrays["g_ll"], expected.g_ll)
    assert np.array_equal(arrays["visibility"], mf.visibility(wire, arrays["zeeman"]))
    assert summary["splitting"] > summary["splitting_nearby"] / 3


def test_a_parity_crossing_is_named(tmp_path, capsys):
    wire, fields = mf.Nanowire(3.0), np.linspace(1.2, 1.8, 601)
    crossing = fields[mf.splitting(wire, fields).argmin()]
    summary, _ = run(tmp_path, "--length", "3", "--zeeman", "0,2", "--field", str(crossing))
    assert summary["splitting_nearby"] > 30 * summary["splitting"]
    assert "near a parity crossing" in capsys.readouterr().out


def test_a_named_device_with_one_lead_beyond_its_closing_field(tmp_path, capsys):
    settings = ["closing_field=1.5", "ends=right", "normal_conductance=0.5"]
    words = [word for setting in settings for word in ("--set", setting)]
    _, arrays = run(tmp_path, *WORDS[1:], "--device", "inas-al", "--field", "2", *words)
    assert "No state lies below" in capsys.readouterr().out
    wire = mf.Nanowire.named("InAs-Al", 1.0, closing_field=1.5)
    assert np.array_equal(
        arrays["levels"], mf.spectrum(wire, arrays["zeeman"], arrays["potential"], levels=6)
    )
    assert arrays["ldos"].shape == (len(arrays["ldos_energy"]), wire.sites)
    assert np.abs(arrays["g_ll"]).max() < 1e-12 < arrays["g_rr"].min()
