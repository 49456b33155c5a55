import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, r2_score, root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from torch.nn import functional

import majofast as mf
from majofast.errors import InputError
from majofast.learn import (
    CurveAutoencoder,
    VisibilityPredictor,
    VisibilityRegressor,
    Wires,
    evaluate,
    evaluate_neighbors,
)
from majofast.learn.evaluation import _place
from majofast.learn.layers import FieldConvolution, FieldDoubling
from majofast.learn.predictor import PRETRAINED
from majofast.sweep import SweepConfig, run_sweep


def test_layers_equal_torch_convolutions():
    curves = torch.randn(3, 4, 10)
    halve, double = FieldConvolution(4, 5, stride=2), FieldDoubling(4, 5)
    expected = functional.conv1d(curves, halve.weight, halve.bias, 2, 1)
    torch.testing.assert_close(halve(curves.mT).mT, expected)
    expected = functional.conv_transpose1d(curves, double.weight, double.bias, 2, 1, 1)
    torch.testing.assert_close(double(curves.mT).mT, expected)


def test_learns_and_scores_as_scikit_learn_does(predictor, wires):
    test = wires.split().test
    prediction = predictor.predict(test.read("splitting"), test.length)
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
        (lambda e: {"splitting": e * np.nan}, "NaN"),
        (lambda e: {"splitting": e + 1j}, "real numbers"),
        (lambda e: {"length": 3000}, "outside the model's 3 to 5"),
        (lambda e: {"length": [3, 3, 3]}, "one for each"),
        (lambda e: {"zeeman": np.linspace(0, 3, 37)}, "zeeman differs"),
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


def test_chain_as_a_pipeline_separates_weak_from_strong_disorder(wires):
    x = np.column_stack([wires.read("splitting"), wires.length])
    y = np.column_stack([wires.read("visibility"), wires.sigma])
    steps = VisibilityRegressor(epochs=15), CurveAutoencoder(4, epochs=6), KMeans(2, random_state=0)
    chain = clone(make_pipeline(*steps)).fit(x[::2], y[::2])
    assert adjusted_rand_score(wires.sigma[1::2] < 1, chain.predict(x[1::2])) > 0.9
    assert chain[0].predict(x).shape == y.shape


def test_shipped_model_beats_the_paper_on_fresh_wires(tmp_path):
    assert sum(path.stat().st_size for path in PRETRAINED.iterdir()) < 5e6
    config = SweepConfig(sigma="0.1:6:60", length="0.6:15:5", realizations=1, seed=987)
    run_sweep(config, tmp_path / "fresh.h5", progress=False)
    predictor = VisibilityPredictor.pretrained()
    assert predictor.domain.settings == SweepConfig().to_dict()
    wires = Wires.from_sweep(tmp_path / "fresh.h5")
    errors = evaluate(predictor, wires)
    assert errors.scores()["visibility_rmse"] < 0.242
    assert errors.scores()["sigma_rmse"] < 0.654
    assert errors.scores(sigma_max=1)["visibility_rmse"] < 0.157
    checked = predictor.predict(wires.read("splitting"), wires.length, zeeman=wires.zeeman)
    np.testing.assert_allclose(checked.sigma, errors.predicted_sigma)
