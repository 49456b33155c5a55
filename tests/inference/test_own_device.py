"""The route for a device outside the shipped model: a TOML file, `run`, then `classify --model`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from majofast import Nanowire, gaussian_disorder, splitting
from majofast.cli.main import main
from majofast.errors import InputError
from majofast.inference.classifier import Classifier
from majofast.measured import EXAMPLES, classify, read_curve
from majofast.studies.train_classifier import train_classifier
from majofast.sweep import SweepConfig, run_sweep

STORED = Path(__file__).parent / "stored-classifier"


def succeed(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    assert stop.value.code == 0


def test_device_file_to_verdict(tmp_path, capsys):
    wire, zeeman = Nanowire(1.2, mu=2.0, delta=0.8), np.linspace(0, 4.5, 60)
    energy = splitting(wire, zeeman, gaussian_disorder(wire, sigma=1.0))
    path, header = tmp_path / "curve.csv", "zeeman (meV),energy (meV)"
    np.savetxt(path, np.c_[zeeman, energy], delimiter=",", header=header)
    assert classify(path, wire.length).verdict == "outside-model"

    folder, small = tmp_path / "device", ["--realizations", 600, "--zeeman", "0:5:64"]
    budget = ["--only", "curves", "--classifier-minutes", 0.1]
    succeed("run", EXAMPLES / "device.toml", "-o", folder, *small, *budget)
    capsys.readouterr()
    succeed("classify", path, "--length", wire.length, "--model", folder, "--json")
    answer = json.loads(capsys.readouterr().out)
    assert answer["verdict"] != "outside-model"
    p = np.array(answer["p_topological"])
    assert p[zeeman > wire.critical_field].mean() > 3 * p[zeeman < 0.5].mean()
    assert "length" in classify(path, 5.0, model=folder).reasons[0]
    with pytest.raises(InputError, match="other settings"):
        train_classifier(folder / "sweep.h5", folder / "classifier", epochs=1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"realizations": 20}, "realizations"),
        ({"zeeman": "0:2:10"}, "fields"),
        ({"zeeman": "0:0.3:32", "sigma": 0.1}, "both phases"),
        ({"kind": "smooth", "smooth_height": 1, "smooth_width": 0.1}, "bulk_visibility"),
    ],
)
def test_sweep_that_cannot_serve(tmp_path, settings, cause):
    base = {"sigma": 1.0, "length": 0.6, "realizations": 200, "zeeman": "0:2:32"}
    run_sweep(SweepConfig(**base | settings), tmp_path / "sweep.h5", progress=False)
    with pytest.raises(InputError, match=cause):
        train_classifier(tmp_path / "sweep.h5", tmp_path / "model", epochs=1)


def test_model_saved_in_the_first_format_predicts_as_it_did():
    stored = json.loads((STORED / "expected.json").read_text())
    prediction = Classifier.load(STORED).predict(*np.array(stored["curve"]), stored["length"])
    for name, value in prediction._asdict().items():
        np.testing.assert_allclose(value, stored[name], atol=1e-5)


def test_a_model_of_the_first_format_still_answers_for_maps():
    path, options = EXAMPLES / "simulated-map.csv", {"g_factor": 20, "model": STORED}
    answer, curve = classify(path, 3, **options), read_curve(path, g_factor=20)
    assert answer.verdict == classify(curve, 3, model=STORED).verdict
    assert any("knows only curves" in note for note in answer.notes)
    with pytest.raises(InputError, match="g_factor"):
        classify(path, 3, model=STORED)


def test_missing_or_damaged_model(tmp_path):
    with pytest.raises(InputError, match="no classifier"):
        Classifier.load(tmp_path)
    shutil.copytree(STORED, tmp_path / "model")
    (tmp_path / "model" / "classifier.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        Classifier.load(tmp_path / "model")
