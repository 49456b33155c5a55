import json

import numpy as np
import pytest

from majofast.cli.main import main

QUICK = ["--repeats", "2", "--steps", "150", "--latent-size", "2"]


def run(folder, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["entanglement", *arguments, "-o", str(folder)])
    return stop.value.code


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize(
    ("arguments", "phases", "exact"),
    [
        ("kitaev --range -5:5:401 --sites 4", 3, [-1, 1]),
        ("kitaev --range -5:5:401 --input ii", 2, [-1, 1]),
        ("kitaev --range -5:5:401 --input 3 --encoder VAE --sites 6 --cnn-sites 8", 3, [-1, 1]),
        # The default training: a shorter one moves this boundary to 1.5.
        ("ssh --range 10:0:401 --encoder vae --steps 500 --latent-size 1", 2, [1]),
    ],
)
def test_the_command_finds_the_phases(tmp_path, capsys, arguments, phases, exact):
    assert run(tmp_path, *QUICK, *arguments.split()) == 0
    found = summary(tmp_path)
    assert found["phases"] == phases
    assert found["transitions"]["speed_peak"] == pytest.approx(exact, abs=0.025)
    for route in ("kmeans", "cnn"):
        assert found["transitions"][route] == pytest.approx(exact, abs=0.3)
    assert f"Phases: {phases}" in capsys.readouterr().out
    assert (tmp_path / "report.html").read_text().count("<img") == 6
    with np.load(tmp_path / "arrays.npz") as arrays:
        assert arrays["probabilities"].shape == (2, 401, phases)


def test_one_phase_and_a_folder_in_use(tmp_path, capsys):
    assert run(tmp_path, "kitaev", "--range", "1.3:4:100", "--delta", "0.5") == 0
    assert "No transition here" in capsys.readouterr().out
    first = summary(tmp_path)
    assert (first["phases"], first["transitions"]["kmeans"]) == (1, [])
    assert run(tmp_path, "kitaev", "--range", "1.3:4:100", "--delta", "0.5") == 0
    assert "--overwrite" in run(tmp_path, "ssh", "--range", "2:3:100")
    assert summary(tmp_path) == first
    assert run(tmp_path, "ssh", "--range", "2:3:100", "--overwrite") == 0
    assert summary(tmp_path)["settings"]["model"] == "ssh"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ising", "'kitaev', 'ssh'"),
        ("kitaev --input IV", "'I', 'II', 'III'"),
        ("kitaev --range 0:1", "START:STOP:COUNT"),
        ("kitaev --range 0:2:0.01", "whole number"),
        ("kitaev --range 1:1:100", "two different"),
        ("kitaev --range 0:1:1000000000", "200,001"),
        ("kitaev --sites 100", "cnn_sites"),
        ("kitaev --repeats 0", "repeats"),
        ("ssh --sites 5", "even"),
        ("ssh --delta 1", "no pairing"),
    ],
)
def test_bad_arguments_leave_nothing_behind(tmp_path, arguments, message):
    assert message in run(tmp_path / "out", *arguments.split())
    assert not (tmp_path / "out").exists()
