"""The verdict `topological` needs more confidence than trivial devices reach, and a bulk."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

import majofast as mf
from majofast.inference.maps import fitting
from majofast.inference.maps.calibration import Case, Prediction, calibrate
from majofast.inference.maps.decision import decide
from majofast.inference.maps.model import MapClassifier
from majofast.inference.maps.view import CHANNELS, Scan
from majofast.measured import EXAMPLES, classify
from majofast.studies.classify import classify_file

ZEEMAN, BIAS = np.linspace(0, 2, 41), np.linspace(-0.4, 0.4, 81)
WIRE = mf.Nanowire(4, mu=0.5, delta=0.22, alpha=0.4, spacing=20)
FROM_MIDDLE = np.abs(WIRE.positions - 1.9)
# Written by release 0.2.0. Its small network has random weights, and calls every field topological.
STORED = Path(__file__).parent / "stored-map-classifier"


def scan_of(wire=WIRE, potential=None, noise=0.001):
    leads = mf.Leads(barrier_sites=1, normal_conductance=0.4)
    maps = mf.conductance(
        wire, ZEEMAN, potential, bias=BIAS, leads=leads, temperature=0.03, dissipation=0.002
    )
    maps = np.stack([maps[name].values for name in CHANNELS])
    maps += np.random.default_rng(1).normal(0, noise, maps.shape)
    return Scan(ZEEMAN, BIAS, np.float32(maps), 0.4, 1.0, wire.length, True)


@pytest.fixture(scope="module")
def scan():
    return scan_of()


def prediction(p, fields=ZEEMAN > 1, strangeness=-1.0):
    logits, gap = np.where(fields, logit(p), -9), np.tile([0.4, 0.5, 0.6], (len(ZEEMAN), 1))
    return Prediction(logits, gap, np.ones((len(ZEEMAN), 9)), np.ones(3), strangeness)


def saying(*given, **named):
    """The shipped model's thresholds, behind a network whose answer is fixed."""
    shipped, answer = MapClassifier.pretrained(), prediction(*given, **named)
    return SimpleNamespace(**vars(shipped), predict=lambda scan: answer)


def test_the_network_must_be_confident_over_a_range(scan):
    threshold = MapClassifier.pretrained().calibrations["nonlocal"].verdict_logit
    assert threshold >= logit(0.9)
    assert decide(scan, saying(expit(threshold + 0.01))).windows == ((ZEEMAN[21], 2),)
    assert not decide(scan, saying(expit(threshold - 0.01))).windows
    assert not decide(scan, saying(0.9999, np.abs(ZEEMAN - 1.25) < 0.06)).windows
    assert not decide(scan, saying(0.9999, strangeness=0.1)).windows


NOT_SIGNALS = {
    "noise": lambda local, noise, random: noise,
    "rounded noise": lambda local, noise, random: 0.003 * np.round(noise / 0.003),
    "smoothed noise": lambda local, noise, random: gaussian_filter1d(noise, 1, axis=1),
    "spikes": lambda local, noise, random: 0.002 * random.standard_t(2, noise.shape),
    "noise of the local map": lambda local, noise, random: noise * local**2 * 100,
    "a copy of the local map": lambda local, noise, random: noise + 0.2 * local,
    "an offset": lambda local, noise, random: noise + 0.02,
}


@pytest.mark.parametrize("instead", NOT_SIGNALS.values(), ids=NOT_SIGNALS)
def test_what_an_instrument_adds_is_no_evidence(scan, instead):
    assert decide(scan, MapClassifier.pretrained()).windows
    for seed in range(10):
        random, maps = np.random.default_rng(seed), scan.conductances.copy()
        maps[1::2] = instead(maps[::2], random.normal(0, 0.001, maps[::2].shape), random)
        assert not decide(replace(scan, conductances=maps), MapClassifier.pretrained()).windows


DIVIDED = {
    "cut": (WIRE, 12 * np.exp(-((FROM_MIDDLE / 0.06) ** 2) / 2)),
    "filled middle": (WIRE, -3.0 * (FROM_MIDDLE < 1.1)),
    "middle with a low g": (replace(WIRE, g_profile=1 - 0.9 * (FROM_MIDDLE < 1.1)), None),
    "π junction": (replace(WIRE, delta=0.22 * np.sign(WIRE.positions - 1.9)), None),
}


@pytest.mark.parametrize("noise", [0, 0.001])
@pytest.mark.parametrize("divided", DIVIDED.values(), ids=DIVIDED)
def test_a_wire_with_four_majoranas_is_not_topological(divided, noise):
    decision = decide(scan_of(*divided, noise), MapClassifier.pretrained())
    assert (decision.windows, decision.refusal) == ((), None)


def test_the_scores_count_the_verdicts_that_users_get(scan, monkeypatch):
    is_topological, zero_level = ZEEMAN > 1, np.zeros(len(ZEEMAN))
    one_end_stops, without_nonlocal = scan.conductances.copy(), scan.conductances.copy()
    one_end_stops[2:, 20:] = without_nonlocal[1::2] = np.nan
    scans = [replace(scan, conductances=maps) for maps in (one_end_stops, without_nonlocal)]
    devices = [
        (each, (ZEEMAN, ("disorder",), truth, zero_level, zero_level, 0.0))
        for each in (scan, replace(scan, length=4000), *scans)
        for truth in (is_topological, ~np.ones_like(is_topological))
    ]
    monkeypatch.setattr(fitting, "_measured", lambda *_: devices)
    verdicts = fitting.score(saying(0.9999), devices, "nonlocal", None)["verdicts"]
    assert verdicts == {"found": 0.25, "false_alarms": {"disorder": [1, 4]}}


def case(p, group, is_topological=False, gap=0.5):
    zeros, truth = np.zeros(len(ZEEMAN)), (ZEEMAN > 1) & is_topological
    return Case(prediction(p), ZEEMAN, (group,), truth, zeros, zeros + gap, 0.0)


@pytest.mark.parametrize(("fooling", "least"), [(0.6, 0.9), (0.9989, 0.91)])
def test_the_threshold_shuts_out_the_most_deceptive_family(fooling, least):
    deceptive = [case(p, "cut") for p in [0.5] * 97 + [fooling] * 3]
    cases = [case(0.999, "plain", True)] * 1000 + [case(0.01, "plain")] * 1000 + deceptive
    fitted = calibrate(cases, [], may_decide=True)
    highest = [one.prediction.corrected(fitted).logit.max() for one in (cases[0], *deceptive)]
    assert np.sum(np.array(highest[1:]) > fitted.verdict_logit) <= 1
    assert logit(least) <= fitted.verdict_logit < highest[0]
    assert calibrate(cases[900:1100], [], may_decide=True).verdict_logit is None


def test_the_gaps_interval_holds_in_the_family_that_hides_a_level():
    hiding = [case(0.999, "cut", True, gap) for gap in np.linspace(0.1, 0.5, 81)]
    cases = [case(0.999, "plain", True)] * 1700 + [case(0.01, "plain")] * 200 + hiding
    lower, _, _ = prediction(0.9999).corrected(calibrate(cases, [], may_decide=True)).gap[-1]
    assert lower == pytest.approx(0.12, abs=0.02)


def test_the_gaps_interval_starts_at_zero_where_a_hidden_level_is_as_convincing():
    cases = [case(0.9999, "plain", True)] * 1000 + [case(0.01, "plain")] * 1000
    fitted = calibrate(cases, [case(0.99, "cut", True, gap=0.1)] * 5, may_decide=True)
    unsure, sure = (prediction(p).corrected(fitted).gap[-1, 0] for p in (0.98, 0.9999))
    assert unsure == 0 < sure


def test_a_model_of_the_last_release_predicts_as_it_did(tmp_path):
    maps = np.sin(np.arange(4 * 14 * 31).reshape(4, 14, 31) / 7)
    maps += np.array([2, 0, 3, 0])[:, None, None]
    axes = np.linspace(0, 2, 14), np.linspace(-0.3, 0.3, 31)
    MapClassifier.load(STORED).save(tmp_path)
    for model in map(MapClassifier.load, (STORED, tmp_path)):
        found = model.predict(Scan(*axes, np.float32(maps), 0.3, 1.0, 3.0, True))
        found = found._replace(family=found.family[:, :6])
        for name, values in json.loads((STORED / "expected.json").read_text()).items():
            np.testing.assert_allclose(getattr(found, name), values, atol=1e-4)
        assert not model.knows_uneven_wires


def test_a_model_of_the_last_release_needs_the_shipped_one_to_agree(tmp_path):
    decision = decide(scan_of(*DIVIDED["filled middle"]), MapClassifier.load(STORED))
    assert not decision.windows
    assert "Train it again" in decision.withheld.remedy
    path, layout = EXAMPLES / "simulated-matrix.csv", mf.measured.Layout(g_factor=20)
    answer = classify_file(path, 3, layout, model=STORED, folder=tmp_path)
    assert answer.windows == classify(path, 3, g_factor=20).windows != ()
    assert (tmp_path / "figures" / "nearest.png").exists()
