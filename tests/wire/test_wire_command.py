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
    assert (tmp_path / "report.html").read_text().count("<img") == 3
    assert "Majorana overlap" in capsys.readouterr().out

    with pytest.raises(SystemExit, match="other settings"):
        main([*WORDS, "-o", str(tmp_path)])


def test_an_axis_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="one value of mu"):
        main([*WORDS, "--set", "mu=0,1", "-o", str(tmp_path)])
