import json
import subprocess
import sys

import numpy as np
import pytest

from majofast.cli.main import main
from majofast.learn import PhaseModel, VisibilityPredictor


def majofast(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def test_cluster_then_train(sweep, wires, tmp_path):
    clusters, model = tmp_path / "clusters", tmp_path / "model"
    options = ["--max-k", 3, "--repeats", 2, "--epochs", 5]
    assert majofast("cluster", sweep, "-o", clusters, *options) == 0
    summary = summary_of(clusters)
    assert (summary["sigma"], summary["length"]) == ([0.2, 0.6, 5, 6], [3, 5])
    assert list(summary["silhouette"]) == ["2", "3"]
    assert summary["phase_diagram"]["2"] == 2 * [2 * ["topological"]] + 2 * [2 * ["trivial"]]
    assert min(summary["stability"]["2"]["adjusted_rand"]) > 0.9
    labels = PhaseModel.load(clusters).labels({name: wires.read(name) for name in wires.channels})
    np.testing.assert_array_equal(labels[3], np.load(clusters / "arrays.npz")["labels_3"])

    assert "other settings" in majofast("train", sweep, "-o", clusters)
    assert majofast("train", sweep, "-o", model, "--epochs", 4, "--clusters", clusters) == 0
    summary = summary_of(model)
    assert summary["wires"] == {"training": 294, "validation": 10, "test": 16}
    assert summary["chain"]["2"]["agreement"] > 0.9
    assert VisibilityPredictor.load(model).domain.settings["lead_mu"] is None


def test_results_are_replaced_only_on_request(sweep, tmp_path):
    command = ["cluster", sweep, "-o", tmp_path, "--encoder", "pca", "--sigma-max", 0.2]
    (tmp_path / "report.html").write_text("mine")
    assert "unknown origin" in majofast(*command)
    assert "unknown origin" in majofast(*command, "--overwrite")
    assert (tmp_path / "report.html").read_text() == "mine"
    (tmp_path / "report.html").unlink()
    assert majofast(*command, "--overwrite") == 0
    assert summary_of(tmp_path)["sigma"] == [0.2]
    assert "latent_size must" in majofast(*command, "--latent-size", 0, "--overwrite")
    assert "latent_size was 15, now 3" in majofast(*command, "--latent-size", 3)


def test_run_skips_finished_stages(tmp_path):
    settings = tmp_path / "device.toml"
    settings.write_text('sigma = [0.5, 4]\nlength = [1, 3]\nzeeman = "0:2:40"\nrealizations = 55\n')
    folder = tmp_path / "study"
    command = ["run", settings, "-o", folder, "--epochs", 1, "--classifier-minutes", 0.01]
    assert majofast(*command) == 0
    page = (folder / "report.html").read_text()
    for figure in ("2", "3 (a–c)", "3 (d–f)", "4 (b, c)", "4 (d, e)", "S2", "S3", "S4"):
        assert f"<figcaption>Figure {figure}." in page
    assert "Calibration error" in page
    stages = {path: path.stat().st_mtime_ns for path in folder.glob("*/summary.json")}
    assert len(stages) >= 5
    assert majofast(*command) == 0
    assert stages == {path: path.stat().st_mtime_ns for path in stages}
    assert "epochs was 1.0, now 2.0" in majofast(*command, "--epochs", 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cluster", "--encoder", "umap"], "encoder is"),
        (["cluster", "--latent-size", 0], "latent_size must be"),
        (["cluster", "--max-k", 1000], "k must be"),
        (["cluster", "--sigma-min", 7], "no wire has sigma"),
        (["train", "--architecture", "huge"], "architecture is"),
        (["train", "--epochs", -1], "epochs must be"),
        (["train", "--clusters", "nowhere"], "holds no clusters"),
    ],
)
def test_bad_options(sweep, tmp_path, arguments, message):
    assert message in majofast(*arguments, sweep, "-o", tmp_path)


@pytest.mark.parametrize("command", [["cluster", "sweep.h5"], ["train", "sweep.h5"], ["run"]])
def test_missing_ml_extra(tmp_path, command):
    script = (
        "import sys; sys.modules.update(torch=None, sklearn=None);"
        "from majofast.cli.main import main; main()"
    )
    arguments = [sys.executable, "-c", script, *command, "-o", tmp_path / "out"]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("majofast: learning needs the `ml` extra")
    assert not (tmp_path / "out").exists()
