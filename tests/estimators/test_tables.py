"""Tables as users hold them give the results that clean ones would."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import ESTIMATORS, REGRESSORS, output, score_on_rest, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sksparse_dnn import SRSDNNClassifier, SRSDNNRegressor


def with_numpy_labels(columns):
    labels = pd.Index([np.str_(name) for name in columns], dtype=object)
    return pd.DataFrame(columns).set_axis(labels, axis=1)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("hold", [pa.table, pl.DataFrame, with_numpy_labels])
def test_columns_in_another_order_are_refused(kind, hold, wine):
    columns, y = dict(zip("abcd", wine[0].T, strict=False)), wine[1]
    model = small(kind, max_iter=1).fit(hold(columns), y)
    backwards = hold(dict(reversed(columns.items())))
    with pytest.raises(ValueError, match="order"):
        output(model, backwards)
    with pytest.raises(ValueError, match="order"):
        model.partial_fit(backwards, y)
    assert model.feature_names_in_.tolist() == [*"abcd"]


@pytest.mark.parametrize("hold", [pa.table, pl.DataFrame, with_numpy_labels])
@pytest.mark.parametrize("name", ["X_val", "X_unlabeled"])
def test_further_rows_with_columns_in_another_order_are_refused(hold, name):
    columns = dict(zip("ab", np.random.default_rng(0).random((2, 99)), strict=True))
    y = columns["a"] > 0.5
    params = {name: hold(dict(reversed(columns.items())))}
    with pytest.raises(ValueError, match="order"):
        small().fit(hold(columns), y, y_val=y if name == "X_val" else None, **params)


def test_a_text_column_with_gaps_is_the_same_once_pickled():
    colour = pd.Series(np.random.default_rng(0).choice(["red", "green", ""], 400))
    X, y = colour.astype(object).mask(colour == "").to_frame("colour"), colour == "red"
    copy = pickle.loads(pickle.dumps(X))
    model = small().fit(copy, y)
    assert model.score(copy, y) == 1
    assert_array_equal(model.predict_proba(copy), small().fit(X, y).predict_proba(X))


def test_categories_that_float32_would_merge_stay_apart():
    codes = np.array([20240101.25, 20240101.5, 20240101.75, 20240102.25])
    y = np.random.default_rng(0).integers(0, 4, 400)
    model = SRSDNNClassifier(categorical_features=[0], random_state=0)
    assert model.fit(codes[y, None], y).score(codes[y, None], y) == 1


def test_thousands_of_categories_do_as_well_as_ridge_on_dummies():
    rng = np.random.default_rng(0)
    maker = rng.integers(2000, size=12_500)
    X = pd.DataFrame({"maker": [f"m{i}" for i in maker], "x": rng.normal(size=12_500)})
    y = rng.normal(size=2000)[maker] + 0.5 * X.x + rng.normal(0, 0.2, 12_500)
    dummies = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["maker"]), remainder="passthrough"
    )
    ridge = score_on_rest(make_pipeline(dummies, Ridge(0.1)), X, y, 9500)
    assert score_on_rest(SRSDNNRegressor(random_state=0), X, y, 9500) > ridge - 0.05


@pytest.mark.parametrize("seed", range(3))
def test_a_category_of_many_levels_is_found_in_a_noisy_target(seed):
    rng = np.random.default_rng(0)
    day, Z = rng.integers(365, size=6000), rng.normal(size=(6000, 3))
    X = pd.DataFrame(Z).add_prefix("x").assign(day=[f"d{d}" for d in day])
    signal = 0.4 * Z[:, 0] + 0.5 * rng.exponential(size=365)[day]
    y = signal + rng.exponential(size=6000) ** 1.5 / 2
    dummies = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["day"]), remainder="passthrough"
    )
    ridge = score_on_rest(make_pipeline(dummies, Ridge(5)), X, y, 4000)
    assert score_on_rest(SRSDNNRegressor(random_state=seed), X, y, 4000) > ridge - 0.04


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("effects", [[0, 1, 5], [4, 0, 0, 0, 0, 0, 0, -1]], ids=str)
def test_an_unseen_category_acts_as_the_average_one(kind, effects):
    rng = np.random.default_rng(0)
    # The first category is the commonest, so the average must be over the rows.
    codes = np.maximum(rng.integers(-3, len(effects), size=600), 0)
    X = pd.DataFrame({"shop": [f"s{c}" for c in codes], "x": rng.normal(size=600)})
    shop_effects = np.take(effects, codes)
    models = [kind(random_state=seed).fit(X, shop_effects + X.x) for seed in range(4)]
    X.loc[:49, "shop"] = "new"
    unseen = np.mean([(model.predict(X) - X.x)[:50] for model in models])
    assert unseen == pytest.approx(shop_effects.mean(), abs=0.2 * shop_effects.std())


def test_a_column_of_nearly_all_unseen_values_is_named():
    X = pd.DataFrame({"shop": [*"abc"] * 100, "x": np.arange(300.0)})
    model = small().fit(X, X.shop == "a")
    with pytest.warns(UserWarning, match="shop"):
        model.predict(X.assign(shop=X.shop + "1"))


@pytest.mark.parametrize(
    "share, marker", [(0.05, -9999), (0.15, -9999), (0.15, -999_999), (0.15, np.nan)]
)
def test_codes_for_missing_values_cost_no_more_than_they_cost_trees(share, marker):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6)) * [5, 1, 0.1, 2, 1, 1] + [15, 4, 0.4, 0, 0, 0]
    y = 0.2 * X[:, 0] + np.sin(2 * X[:, 1]) + 8 * X[:, 2] + rng.normal(0, 0.2, 3000)
    X[rng.random(X.shape) < share] = marker
    trees = score_on_rest(HistGradientBoostingRegressor(random_state=0), X, y, 2000)
    assert score_on_rest(SRSDNNRegressor(random_state=0), X, y, 2000) > trees - 0.05


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning:sklearn")
def test_a_trend_goes_on_past_the_training_range(kind):
    rng, day = np.random.default_rng(0), np.arange(1500)
    X = np.c_[day, day % 7, rng.normal(size=1500)]
    y = 200 + 0.2 * day + 12 * (day % 7 > 4) + 5 * X[:, 2] + rng.normal(0, 3, 1500)
    mlp = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), MLPRegressor(random_state=0)),
        transformer=StandardScaler(),
    )
    ours, theirs = (
        np.linalg.norm(model.fit(X[:1200], y[:1200]).predict(X[1200:]) - y[1200:])
        for model in (kind(random_state=0), mlp)
    )
    assert ours <= 1.5 * theirs


@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_skewed_amount_is_not_clipped_within_the_training_range(kind):
    X = np.random.default_rng(0).lognormal(0, 2, (1000, 2))
    y = X[:, 0]
    largest = np.argsort(y)[-5:]
    model = kind(random_state=0).fit(X, y)
    assert_allclose(model.predict(X[largest]), y[largest], rtol=0.25)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("kind", REGRESSORS)
def test_an_input_100_times_too_large_gives_a_sane_prediction(kind, loss):
    X = np.random.default_rng(0).normal(10, 2, (600, 3))
    y = 3 * X[:, 0] + X[:, 1]
    model = kind(loss=loss, random_state=0).fit(X, y)
    wild = np.concatenate([X[:20] * factors for factors in 1 + 99 * np.eye(3)])
    # A straight line would be off by 70 times the target's range.
    assert np.abs(model.predict(wild) - y.mean()).max() < 5 * np.ptp(y)


def test_a_categorys_weight_is_the_change_that_switching_it_makes():
    rng = np.random.default_rng(0)
    plan = rng.choice(["a", "b", "c"], 2000, p=[0.6, 0.2, 0.2])
    X = pd.DataFrame({"plan": plan, "x": rng.normal(size=2000), "empty": None})
    X["id"] = [f"u{row}" for row in range(2000)]
    model = SRSDNNRegressor(random_state=0).fit(X, (plan == "a") * (4 + np.abs(X.x)))
    a, b, c = (model.predict(X.assign(plan=level)).mean() for level in "abc")
    expected = (a - (b + c) / 2) * np.std(plan == "a")
    assert model.collective_weights_[0, 0] == pytest.approx(expected, rel=0.05)
    assert not model.collective_weights_[2:].any()
