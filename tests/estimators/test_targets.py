from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFIERS, ESTIMATORS, REGRESSORS, output, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.metrics import balanced_accuracy_score

from sksparse_dnn import SRSDNNClassifier, SRSDNNRegressor


@pytest.mark.parametrize("names", [["no", "yes"], [False, True], [-7.0, 3.0]])
def test_labels_of_any_type_with_early_stopping(names, cancer):
    X, y = cancer
    expected = small(early_stopping=True).fit(X, y).predict(X)
    predicted = small(early_stopping=True).fit(X, np.array(names)[y]).predict(X)
    assert_array_equal(predicted, np.array(names)[expected], strict=True)


def test_a_class_with_one_row_is_trained_on(wine):
    X, y = np.vstack([wine[0], 9 * wine[0][:1]]), np.append(wine[1], 9)
    model = small(
        early_stopping=True, validation=0.9, n_networks=1, class_weight="balanced"
    )
    assert model.set_params(max_iter=100).fit(X, y).predict(X[-1:]) == 9


def test_a_thousand_classes():
    X, y = make_blobs(4000, 12, centers=1000, cluster_std=0.2, random_state=0)
    model = SRSDNNClassifier(n_networks=1, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95


def test_one_in_a_thousand():
    X, y = make_blobs([20_000, 20], centers=[[0, 0], [5, 5]], random_state=0)
    model = small(class_weight="balanced", max_iter=3).fit(X, y)
    assert balanced_accuracy_score(y, model.predict(X)) > 0.95


def test_weights_move_the_probabilities_as_repeats_would():
    X, y = np.ones((400, 1)), np.arange(400) % 2
    params = {"early_stopping": False, "max_iter": 60}
    by_class = small(class_weight={1: 3}, **params).fit(X, y)
    by_row = small(**params).fit(X, y, sample_weight=1 + 2 * y)
    balanced = small(class_weight="balanced", **params).fit(
        X, y, sample_weight=1 + 2 * y
    )
    for model, expected in [(by_class, 0.75), (by_row, 0.75), (balanced, 0.5)]:
        assert model.predict_proba(X[:1])[0, 1] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_row_of_weight_zero_has_no_influence(kind, cancer):
    X, y = cancer
    weights = np.arange(len(y)) % 3
    is_kept = weights > 0
    spoiled = np.where(is_kept[:, None], X, np.nan)
    spoiled[0] = 1e9
    full = small(kind).fit(
        spoiled, np.where(is_kept, y, 1 - y), sample_weight=8 * weights
    )
    trimmed = small(kind).fit(X[is_kept], y[is_kept], sample_weight=weights[is_kept])
    assert_array_equal(output(full, X), output(trimmed, X))


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_multilabel(kind, loss):
    X = np.random.default_rng(0).normal(size=(500, 4))
    Y = (X[:, :3] > 0).astype(np.int8)
    model = small(kind, loss=loss, max_iter=40, class_weight="balanced")
    assert model.fit(X, sparse.csr_array(Y)).score(X, Y) > 0.85
    assert model.predict(X).dtype == np.int8
    assert_array_equal(model.predict_proba(X) > 0.5, model.predict(X))


@pytest.mark.parametrize("kind", REGRESSORS)
def test_targets_of_any_scale(kind):
    X, y = make_friedman1(900, random_state=0)
    Y = np.c_[1e-9 * y, 1e12 + y, 1e12 * X[:, 7], np.full_like(y, 3)]
    predicted = kind(random_state=0).fit(X[:700], Y[:700]).predict(X[700:])
    errors = np.mean((predicted - Y[700:]) ** 2, axis=0)
    assert (errors[:3] < 0.1 * Y[:, :3].var(axis=0)).all()
    assert_allclose(predicted[:, 3], 3)


def test_poisson_recovers_a_rate():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 2))
    rate = np.exp(1 + X[:, 0])
    model = small(SRSDNNRegressor, loss="poisson").fit(X, rng.poisson(rate))
    assert np.abs(model.predict(X) / rate - 1).mean() < 0.1
    with pytest.raises(ValueError, match="negative"):
        model.fit(X, -rate)


@pytest.mark.parametrize(
    "y, cause",
    [
        (np.zeros(178), "one class"),
        (np.linspace(0, 1, 178), "Unknown label type"),
        (np.arange(10), "inconsistent numbers"),
        (np.arange(356).reshape(178, 2), "only 0 and 1"),
        (np.array(["a", None] * 89), "missing labels"),
    ],
)
def test_bad_labels_name_their_cause(y, cause, wine):
    with pytest.raises(ValueError, match=cause):
        small().fit(wine[0], y)


@pytest.mark.parametrize(
    "container", [list, pd.Series, partial(pd.Series, dtype="string")]
)
def test_gaps_in_labels_and_groups_are_named(container, wine):
    gappy = container(["a", "b", *[np.nan] * 176])
    with pytest.raises(ValueError, match="y has missing labels"):
        small().fit(wine[0], gappy)
    with pytest.raises(ValueError, match="groups has missing"):
        small().fit(*wine, groups=gappy)


def test_class_weight_may_name_a_class_that_a_fold_lacks(cancer):
    extra, exact = (small(class_weight={0: 1, 1: 2, **more}) for more in ({2: 5}, {}))
    assert extra.fit(*cancer).loss_curve_ == exact.fit(*cancer).loss_curve_


def test_a_regressor_follows_a_column_into_its_tail():
    X = np.random.default_rng(0).lognormal(size=(2000, 3))
    y = 3 * X[:, 0] + X[:, 1]
    model = SRSDNNRegressor(n_networks=1, random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.97


def test_a_target_that_was_constant_can_start_to_vary(wine):
    X, y = wine
    model = small(SRSDNNRegressor, warm_start=True, max_iter=1).fit(X, 0 * y)
    assert model.set_params(max_iter=20).fit(X, y).score(X, y) > 0.8
