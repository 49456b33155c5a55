from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from torch import nn
from torch.nn import functional

import majofast as mf
from majofast.errors import InputError
from majofast.learn import (
    VisibilityPredictor,
    Wires,
    evaluate,
    evaluate_neighbors,
    find_phases,
)
from majofast.learn.evaluation import _place
from majofast.learn.layers import Attention, FieldConvolution, FieldDoubling
from majofast.learn.predictor import PRETRAINED
from majofast.support.parameters import declared
from majofast.sweep import SweepConfig, run_sweep


def labelled(curves, highest_field):
    zeeman = np.linspace(0, highest_field, curves.shape[1])
    return xr.DataArray(curves.T, {"zeeman": zeeman}, ("zeeman", "wire"))


def test_layers_equal_torch_convolutions():
    curves = torch.randn(3, 4, 10)
    halve, double = FieldConvolution(4, 5, stride=2), FieldDoubling(4, 5)
    expected = functional.conv1d(curves, halve.weight, halve.bias, 2, 1)
    torch.testing.assert_close(halve(curves.mT).mT, expected)
    expected = functional.conv_transpose1d(curves, double.weight, double.bias, 2, 1, 1)
    torch.testing.assert_close(double(curves.mT).mT, expected)


def test_learns_and_scores_as_scikit_learn_does(predictor, wires):
    test = wires.split().test
    prediction = predictor.predict(test.read("splitting"), test.length, zeeman=test.zeeman)
    true, predicted = test.read("visibility").ravel(), prediction.visibility.ravel()
    scores = evaluate(predictor, test).scores()
    assert scores["visibility_rmse"] == pytest.approx(
        root_mean_squared_error(true, predicted), 1e-4
    )
    assert scores["visibility_r2"] == pytest.approx(r2_score(true, predicted), 1e-4)
    assert scores["sigma_r2"] == pytest.approx(r2_score(test.sigma, prediction.sigma), 1e-4)
    assert min(scores["visibility_r2"], scores["sigma_r2"]) > 0.7


def test_baseline_equals_scikit_learns(wires):
    training, _, test = wires.split()
    peer = KNeighborsRegressor(10).fit(_place(training).numpy(), training.sigma)
    expected = peer.predict(_place(test).numpy())
    np.testing.assert_allclose(evaluate_neighbors(training, test).predicted_sigma, expected)


@pytest.mark.parametrize("architecture", ["unet", "paper"])
@pytest.mark.parametrize("fields", [1, 2, 33, 100])
def test_any_field_count_seeded_and_saved(random, tmp_path, architecture, fields):
    splitting, length = random.random((8, fields)), random.uniform(1, 2, 8)
    wires = Wires.from_arrays(splitting, 1 - 2 * splitting, length, length)
    first, again, other = (
        VisibilityPredictor.train(wires, architecture=architecture, epochs=1, seed=seed)
        for seed in (0, 0, 1)
    )
    again.save(tmp_path)
    expected = first.predict(splitting, length).visibility
    assert expected.shape == splitting.shape
    loaded = VisibilityPredictor.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict(splitting, length).visibility, expected)
    assert not np.array_equal(other.predict(splitting, length).visibility, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: {"splitting": e[:, :-1]}, "36 fields"),
        (lambda e: {"splitting": 1000 * e}, "in meV"),
        (lambda e: {"splitting": e / 1000}, "in meV"),
        (lambda e: {"splitting": -e}, "negative"),
        (lambda e: {"splitting": e * np.nan}, "finite"),
        (lambda e: {"splitting": e + 1j}, "real numbers"),
        (lambda e: {"length": 3000}, "outside the model's 3 to 5"),
        (lambda e: {"length": [3, 3, 3]}, "one for each"),
        (lambda e: {"zeeman": np.linspace(0, 3, 37)}, "zeeman differs"),
        (lambda e: {"zeeman": None}, "does not show its fields"),
        (lambda e: {"splitting": np.ma.masked_greater(e, 0.1)}, "masked"),
        (lambda e: {"splitting": labelled(e, 3), "zeeman": None}, "zeeman differs"),
        (lambda e: {"splitting": labelled(e, 3)}, "other fields"),
        (lambda e: {"wire": mf.Nanowire(3, mu=0.5)}, "mu is 0.5"),
        (lambda e: {"wire": mf.Nanowire(3, closing_field=3)}, "closing_field is 3"),
        (lambda e: {"leads": mf.Leads(mu=(25, 5))}, "lead_mu"),
    ],
)
def test_refuses_what_it_was_not_trained_on(predictor, wires, change, message):
    splitting = wires[:2].read("splitting")
    inputs = {"splitting": splitting, "length": 3, "zeeman": np.linspace(0, 2, 37)}
    inputs |= {"wire": mf.Nanowire(3), "leads": mf.Leads()}
    assert predictor.predict(**inputs).sigma.shape == (2,)
    with pytest.raises(InputError, match=message):
        predictor.predict(**inputs | change(splitting))


def test_labelled_curves_need_no_fields(predictor, wires):
    splitting, length = wires[:3].read("splitting"), wires[:3].length
    expected = predictor.predict(splitting, length, zeeman=wires.zeeman)
    np.testing.assert_array_equal(predictor.predict(labelled(splitting, 2), length)[0], expected[0])


def test_clusters_need_the_fields_too(wires):
    model = find_phases(wires, [2], encoder="pca").model
    splitting, visibility = wires.read("splitting"), wires.read("visibility")
    names = model.classify(labelled(splitting, 2), visibility, 2)
    assert set(names[wires.sigma < 1]) == {"topological"}
    for fields, message in ((None, "does not show"), (1.5 * wires.zeeman, "differs")):
        with pytest.raises(InputError, match=message):
            model.classify(splitting, visibility, 2, zeeman=fields)


def test_attention_equals_torchs_layer():
    ours = Attention(16, merge_bias=True)
    peer = nn.TransformerEncoderLayer(16, 4, 32, 0.0, "gelu", batch_first=True, norm_first=True)
    peer.self_attn.in_proj_weight, peer.self_attn.in_proj_bias = ours.project[1].parameters()
    peer.self_attn.out_proj, peer.linear1, peer.linear2 = ours.merge, ours.dense[1], ours.dense[3]
    tokens = torch.randn(3, 7, 16)
    torch.testing.assert_close(ours(tokens), peer(tokens))


@pytest.mark.parametrize("name", sorted(set(declared(mf.Nanowire)) - {"length"}))
def test_refuses_a_change_of_any_declared_parameter(predictor, name):
    quantity, default = declared(mf.Nanowire)[name]
    if quantity.names:
        value = next(word for word in quantity.names if word != default)
    else:
        value = (default or 1) + 1 if quantity.whole else 1.25 * (default or 0.4)
    with pytest.raises(InputError, match=name):
        predictor.domain.check_device(mf.Nanowire(3, **{name: value}), None)


def test_released_model_keeps_its_leads_and_its_answers():
    folder = Path(__file__).with_name("format-1")
    model, stored = VisibilityPredictor.load(folder), np.load(folder / "expected.npz")
    given = stored["splitting"], stored["length"]
    found = model.predict(*given, zeeman=model.zeeman, leads=mf.Leads(mu=25))
    np.testing.assert_allclose(found.visibility, stored["visibility"], atol=1e-4)
    np.testing.assert_allclose(found.sigma, stored["sigma"], rtol=1e-4)
    with pytest.raises(InputError, match=r"lead_mu is unset, but .* 25"):
        model.predict(*given, zeeman=model.zeeman, leads=mf.Leads())


def test_refuses_a_sweep_with_other_leads(predictor, config, tmp_path):
    run_sweep(config.replace(lead_mu=10, realizations=1), tmp_path / "other.h5", progress=False)
    with pytest.raises(InputError, match="lead_mu is 10"):
        evaluate(predictor, Wires.from_sweep(tmp_path / "other.h5"))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("predictor.safetensors", lambda b: b[:-100], "damaged"),
        ("predictor.safetensors", lambda b: b[:-1] + bytes([b[-1] ^ 1]), "damaged"),
        ("predictor.json", lambda b: b[:50], "damaged"),
        ("predictor.json", lambda b: b"[]", "damaged"),
        ("predictor.json", lambda b: b.replace(b'"mu": 1.0', b'"mu": 2.0'), "damaged"),
        ("predictor.json", lambda b: b.replace(b'_version": 1', b'_version": 9'), "upgrade"),
    ],
)
def test_damaged_model(predictor, tmp_path, name, damage, message):
    with pytest.raises(InputError, match="holds no predictor"):
        VisibilityPredictor.load(tmp_path)
    predictor.save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        VisibilityPredictor.load(tmp_path)


def test_shipped_model_beats_the_paper_on_fresh_wires(tmp_path):
    assert sum(path.stat().st_size for path in PRETRAINED.iterdir()) < 5e6
    config = SweepConfig(sigma="0.1:6:60", length="0.6:15:5", realizations=1, seed=987)
    run_sweep(config, tmp_path / "fresh.h5", progress=False)
    predictor = VisibilityPredictor.pretrained()
    assert SweepConfig.from_stored(predictor.domain.settings).physics() == SweepConfig().physics()
    wires = Wires.from_sweep(tmp_path / "fresh.h5")
    errors = evaluate(predictor, wires)
    assert errors.scores()["visibility_rmse"] < 0.242
    assert errors.scores()["sigma_rmse"] < 0.654
    assert errors.scores(sigma_max=1)["visibility_rmse"] < 0.157
    checked = predictor.predict(wires.read("splitting"), wires.length, zeeman=wires.zeeman)
    np.testing.assert_allclose(checked.sigma, errors.predicted_sigma)
