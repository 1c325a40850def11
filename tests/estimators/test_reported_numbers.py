"""Attributes and predictions are the numbers that the manual says they are."""

import numpy as np
import pandas as pd
import pytest
from helpers import ESTIMATORS, REGRESSORS, score_on_rest, sigmoid, small
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier, SRSDNNRegressor


def spread(values):
    """Return the standard deviation, or less if a long tail makes it."""
    middle, tail = (values - values.median()).abs().quantile([0.5, 0.9])
    return min(values.std(), min(tail, 20 * middle) / 1.645)


def slopes(predict, X, column):
    """Return each row's slope per spread of the column, over a tenth each way."""
    step = 0.1 * spread(X[column])
    centres = X[column].clip(X[column].min() + step, X[column].max() - step)
    up, down = (predict(X.assign(**{column: centres + h})) for h in (step, -step))
    return (up - down) / 0.2


def skewed_table(n_rows, seed):
    """Return columns that bins and clipping bend, a category, and a target."""
    rng = np.random.default_rng(seed)
    a, b, c, noise = rng.normal(size=(4, n_rows))
    X = pd.DataFrame(
        {
            "normal": 100 * a + 500,
            "skewed": np.exp(1.2 * b),
            "clumped": np.where(c > 0, 1000, 0) + rng.normal(size=n_rows),
            "plan": rng.choice(["basic", "plus"], n_rows, p=[0.7, 0.3]),
        }
    )
    return X, a + b + np.sign(c) + 2 * (X.plan == "plus") + 0.3 * noise


NUMERIC = ["normal", "skewed", "clumped"]


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("seed", range(2))
def test_collective_weights_are_the_slopes_that_predict_shows(kind, seed):
    X, y = skewed_table(250, seed)
    model = kind(random_state=seed).fit(X, y)
    expected = [slopes(model.predict, X, column).mean() for column in NUMERIC]
    assert_allclose(model.collective_weights_[:3, 0], expected, rtol=0.2, atol=0.04)


def test_collective_weights_are_slopes_of_the_centred_log_odds():
    X, y = skewed_table(250, 0)
    model = SRSDNNClassifier(n_networks=1, random_state=0)
    model.fit(X, np.digitize(y, [-0.5, 1.5]))
    expected = np.array(
        [slopes(model.predict_log_proba, X, c).mean(0) for c in NUMERIC]
    )
    expected -= expected.mean(axis=1, keepdims=True)
    assert_allclose(model.collective_weights_[:3], expected, rtol=0.2, atol=0.1)


def test_collective_weights_are_slopes_of_a_poisson_rates_logarithm():
    X, y = skewed_table(250, 0)
    counts = np.random.default_rng(0).poisson(np.exp(1 + y / 3))
    model = SRSDNNRegressor(loss="poisson", n_networks=1, random_state=0).fit(X, counts)
    expected = [
        slopes(lambda X: np.log(model.predict(X)), X, c).mean() for c in NUMERIC
    ]
    assert_allclose(model.collective_weights_[:3, 0], expected, rtol=0.2, atol=0.02)


def test_a_categorical_columns_collective_weight_is_its_commonest_categorys():
    X, y = skewed_table(1000, 0)
    model = SRSDNNRegressor(random_state=0).fit(X, y)
    basic, plus = (model.predict(X.assign(plan=plan)) for plan in ("basic", "plus"))
    expected = np.mean(basic - plus) * np.std(X.plan == "basic")
    assert model.collective_weights_[3, 0] == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_importances_are_shares_of_the_effects_that_predict_shows(kind):
    X, _ = skewed_table(1000, 0)
    X["plan"] = np.random.default_rng(1).choice([*"abcd"], 1000)
    X["clumped"] = np.random.default_rng(2).uniform(size=1000)
    # The target is linear, so a slope times a deviation is the effect of a column.
    y = X.normal / 100 + X.skewed / 2 + X.plan.map({"a": 0, "b": 1, "c": 3, "d": -1})
    model = kind(random_state=0).fit(X, y)
    effects = [
        slopes(model.predict, X, c) * (X[c] - X[c].mean()) / spread(X[c])
        for c in NUMERIC
    ]
    average = np.mean([model.predict(X.assign(plan=plan)) for plan in "abcd"], axis=0)
    sizes = np.abs([*effects, model.predict(X) - average]).mean(axis=1)
    assert_allclose(model.feature_importances_, sizes / sizes.sum(), atol=0.05)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_importances_follow_the_effects_of_columns_that_bins_bend(kind):
    X, y = skewed_table(1000, 0)
    model, sizes = kind(random_state=0).fit(X, y), []
    for column in X:
        others = [model.predict(X.assign(**{column: v})) for v in X[column][:60]]
        sizes.append(np.abs(model.predict(X) - np.mean(others, axis=0)).mean())
    assert_allclose(model.feature_importances_, sizes / np.sum(sizes), atol=0.08)


def test_l1_on_weights_keeps_its_exact_zeros_under_early_stopping():
    X = np.random.default_rng(0).normal(size=(1800, 60))

    def share_of_zeros(**params):
        model = SRSDNNClassifier(l1_target="weights", tau_l1=0.005, random_state=0)
        model.set_params(**params).fit(X, X[:, :3].argmax(axis=1))
        return np.mean(np.concatenate(model.coefs_[:-1], axis=None) == 0)

    assert share_of_zeros() > 0.8 * share_of_zeros(early_stopping=False) > 0.5


@pytest.mark.parametrize("kind", REGRESSORS)
def test_float32_columns_do_not_round_a_large_float64_target(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 5))
    y = 1.7e9 + 25 * X[:, 0] + 15 * X[:, 1] + rng.normal(size=1000)
    single, double = (score_on_rest(small(kind), x, y, 600) for x in (np.float32(X), X))
    assert single > double - 0.01 > 0.95


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("seed", range(4))
def test_poisson_predictions_add_up_to_the_observed_total(kind, seed):
    rng = np.random.default_rng(seed)
    X, exposure = rng.normal(size=(3000, 8)), rng.uniform(0.05, 1, 3000)
    claims = rng.poisson(exposure * np.exp(-2.2 + X[:, :3] @ [0.4, -0.3, 0.2]))
    model = kind(loss="poisson", random_state=seed)
    model.fit(X, claims / exposure, sample_weight=exposure)
    assert model.predict(X) @ exposure == pytest.approx(claims.sum(), rel=0.03)


def test_a_rare_value_lowers_the_rbms_score_in_whichever_column():
    X = np.random.default_rng(0).random((2000, 200)) < 0.02
    rbm = SparseRBMTransformer(16, random_state=0).fit(X.astype(float))
    drops = rbm.score_samples(np.zeros((1, 200))) - rbm.score_samples(np.eye(200))
    # The truth is log(0.98 / 0.02), or 3.9.
    assert 2.5 < drops.min() <= drops.max() < 6


def test_the_rbms_score_is_the_pseudo_likelihood_of_all_columns(digits):
    X = 1.0 * (digits[0][:300] > 8)
    rbm = small(SparseRBMTransformer, preprocessing=None).fit(X)

    def free_energy(v):
        inputs = v @ rbm.components_.T + rbm.intercept_hidden_
        return -v @ rbm.intercept_visible_ - np.logaddexp(0, inputs).sum(axis=-1)

    flipped = abs(X[:, None] - np.eye(64))
    conditionals = sigmoid(free_energy(flipped) - free_energy(X)[:, None])
    assert_allclose(rbm.score_samples(X), np.log(conditionals).sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_bernoulli_units_refuse_unscaled_values(method):
    X = np.random.default_rng(0).integers(0, 17, (500, 64))
    rbm = small(SparseRBMTransformer, preprocessing=None, visible_units="bernoulli")
    with pytest.raises(ValueError, match=r"(?i)bernoulli") as error:
        getattr(rbm, method)(X)
    assert "diverged" not in str(error.value)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_fit_keeps_the_fitted_attributes_of_a_subclass(kind, wine):
    class Scaling(kind):
        def fit(self, X, y):
            self.scaler_ = StandardScaler().fit(X)
            return super().fit(self.scaler_.transform(X), y)

    X, y = wine
    model = Scaling(max_iter=2, random_state=0).fit(X, y).partial_fit(X / X.max(0), y)
    assert_allclose(model.scaler_.mean_, X.mean(axis=0))
