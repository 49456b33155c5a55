from contextlib import suppress

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from majofast.errors import InputError
from majofast.learn import CurveAutoencoder, VisibilityPredictor, VisibilityRegressor


class AnyTarget(VisibilityRegressor):
    """The checks bring arbitrary tables. This makes theirs into lengths and a y as wide as X."""

    def fit(self, X, y):
        return super().fit(X, y if y is None else self.widened(X, y))

    def score(self, X, y):
        return super().score(X, self.widened(X, y))

    def widened(self, X, y):
        shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
        return np.resize(np.asarray(y, float) % 1, shape)

    def _inputs(self, X, reset=False):
        with suppress(InputError):  # a length of zero
            return super()._inputs(X, reset)
        return np.asarray(X, float)[:, :-1], np.asarray(X, float)[:, -1] + 1


CANNOT_APPLY = {
    "check_regressors_train": "it needs a y whose width is not that of X",
    "check_regressor_multioutput": "it needs a y whose width is not that of X",
}
# Some builds of BLAS round a row by its place in the batch.
TOO_FINE = dict.fromkeys(
    ["check_methods_subset_invariance", "check_methods_sample_order_invariance"],
    "it allows 1e-7, less than float32 rounds by",
)


def inapplicable(estimator):
    return TOO_FINE | (CANNOT_APPLY if isinstance(estimator, VisibilityRegressor) else {})


@parametrize_with_checks(
    [CurveAutoencoder(2, epochs=1), AnyTarget(epochs=1)],
    expected_failed_checks=inapplicable,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table(wires):
    x = np.column_stack([wires.read("splitting"), wires.length])
    return x, np.column_stack([wires.read("visibility"), wires.sigma])


def test_chain_as_a_pipeline_separates_weak_from_strong_disorder(wires, table):
    x, y = table
    steps = VisibilityRegressor(epochs=15), CurveAutoencoder(4, epochs=6), KMeans(2, random_state=0)
    chain = clone(make_pipeline(*steps)).fit(x[::2], y[::2])
    assert adjusted_rand_score(wires.sigma[1::2] < 1, chain.predict(x[1::2])) > 0.9
    assert chain[0].predict(x).shape == y.shape


def test_a_wire_gets_the_same_answer_in_any_batch(table):
    chain = make_pipeline(VisibilityRegressor(epochs=1), CurveAutoencoder(2, epochs=1)).fit(*table)
    x = table[0]
    chosen = np.random.default_rng(0).permutation(len(x))[:7]
    for steps in chain[:1], chain:
        whole = steps.transform(x)
        rounding = 16 * np.finfo(np.float32).eps * abs(whole).max()
        np.testing.assert_allclose(steps.transform(x[chosen]), whole[chosen], 0, rounding)


def test_data_frames_change_no_number(table):
    plain = make_pipeline(VisibilityRegressor(epochs=1), CurveAutoencoder(2, epochs=1))
    frame = clone(plain).set_output(transform="pandas").fit_transform(*table)
    assert list(frame.columns) == ["curveautoencoder0", "curveautoencoder1"]
    np.testing.assert_array_equal(frame, plain.fit_transform(*table))


@pytest.mark.parametrize("noise", [1e-3, 0.3])
def test_score_pools_the_fields(table, random, noise):
    x, y = table
    guess = y + noise * random.normal(size=y.shape)
    regressor = VisibilityRegressor()
    regressor.predict = lambda _: guess
    pooled = r2_score(y[:, :-1].ravel(), guess[:, :-1].ravel()), r2_score(y[:, -1], guess[:, -1])
    assert regressor.score(x, y) == pytest.approx(np.mean(pooled))
    assert (regressor.score(x, y) > 0.9999) == (noise < 0.01)
    weights = random.integers(3, size=len(y))
    weighted = regressor.score(x, y, weights)
    guess = guess.repeat(weights, axis=0)
    assert weighted == pytest.approx(regressor.score(x, y.repeat(weights, axis=0)))


@pytest.mark.parametrize(
    "state", [None, np.int32(3), np.random.RandomState(1), np.random.default_rng(1)]
)
def test_usual_values_train_and_save(table, tmp_path, monkeypatch, state):
    monkeypatch.setenv("HOME", str(tmp_path))
    x, y = table[0][::10], table[1][::10]
    regressor = VisibilityRegressor(epochs=np.int64(1), random_state=state).fit(x, y)
    regressor.predictor_.save("~/model")
    assert (tmp_path / "model" / "predictor.json").exists()
    assert VisibilityPredictor.load("~/model").training["epochs"] == 1
    encoder = CurveAutoencoder(np.int64(2), epochs=np.float32(1), random_state=state)
    assert encoder.fit_transform(x).shape == (len(x), 2)


@pytest.mark.parametrize("estimator", [CurveAutoencoder(), VisibilityRegressor()])
def test_masked_values_are_no_data(table, estimator):
    with pytest.raises(InputError, match="masked"):
        estimator.fit(np.ma.masked_less(table[0], 0.01), table[1])
