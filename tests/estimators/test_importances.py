"""Collective weights and importances against known truth."""

import numpy as np
import pytest
from helpers import CLASSIFIERS, REGRESSORS, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE

from sksparse_dnn import SRSDNNClassifier, SRSDNNRegressor
from sksparse_dnn.datasets import make_known_inputs


def top(model, count):
    return set(np.argsort(-model.feature_importances_)[:count])


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("rule, n_columns", [("linear", 200), ("xor", 20)])
def test_relevant_columns_rank_first(kind, rule, n_columns):
    X, y, relevant = make_known_inputs(800, n_columns, rule=rule, random_state=1)
    model = kind(n_networks=2, random_state=0).fit(X, y)
    assert top(model, 4) == set(relevant)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert 0 < model.feature_importances_std_[relevant].max() < 0.1


@pytest.mark.parametrize("kind", REGRESSORS)
def test_collective_weights_are_slopes_per_deviation_in_the_units_of_y(kind):
    Z = np.random.default_rng(0).normal(size=(2000, 4))
    slopes = np.array([[30, 0], [-10, 0], [0, 0], [0, 20]])
    model = kind(n_networks=2, random_state=0).fit(
        Z * [1, 1e3, 1, 1e-3] + 5, Z @ slopes
    )
    assert_allclose(model.collective_weights_, slopes, atol=3)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_collective_weights_match_finite_differences(kind, wine):
    X, y = wine[0] / wine[0].std(axis=0), wine[1]
    X = 2 * (X - X.mean(axis=0))
    model = small(kind, activation="tanh", preprocessing=None, n_networks=1).fit(X, y)
    for column, step in enumerate(1e-4 * np.eye(13)):
        slope = (
            model.predict_log_proba(X + step) - model.predict_log_proba(X - step)
        ) / 2e-4
        expected = 2 * (slope.mean(axis=0) - slope.mean())
        assert_allclose(model.collective_weights_[column], expected, atol=1e-3)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_redundant_columns_rank_above_noise(kind):
    X, y = make_classification(
        800, 60, n_informative=3, n_redundant=6, shuffle=False, random_state=0
    )
    assert top(kind(n_networks=2, random_state=0).fit(X, y), 9) == set(range(9))


def test_a_marker_does_not_inflate_a_collective_weight():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    y = X[:, 0] + X[:, 1]
    X[::20, 0] = -999_999
    model = SRSDNNRegressor(n_networks=2, random_state=0).fit(X, y)
    assert_allclose(model.collective_weights_[:, 0], [1, 1, 0], atol=0.2)


def test_collective_weights_of_sparse_columns_in_any_container():
    X = 3.0 * (np.random.default_rng(0).random((6000, 600)) < 0.01)
    y = 2 * X[:, 5] - X[:, 300]
    model = SRSDNNRegressor(n_networks=1, random_state=0)
    for rows in X, sparse.csr_array(X):
        model.fit(rows, y)
        for column in 5, 300, 0:
            step = 0.03 * (np.arange(600) == column)
            slope = (model.predict(X + step) - model.predict(X)).mean() / 0.03
            expected = pytest.approx(slope * X[:, column].std(), rel=0.15, abs=0.01)
            assert model.collective_weights_[column, 0] == expected


def test_a_stream_that_starts_with_one_row_has_importances_that_add_up(wine):
    X, y = wine
    model = small().partial_fit(X[:1], y[:1], classes=[0, 1, 2]).partial_fit(X, y)
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_measurements_do_not_depend_on_n_jobs(wine):
    one, two = (small(n_jobs=n_jobs).fit(*wine) for n_jobs in (1, 2))
    assert_array_equal(one.collective_weights_, two.collective_weights_)
    assert_array_equal(one.feature_importances_, two.feature_importances_)


def test_importances_of_sparse_columns():
    X = sparse.random_array((12_000, 1200), density=0.015, format="csr", random_state=0)
    y = X[:, [3, 700, 1100]].sum(axis=1) > 0
    model = SRSDNNClassifier(n_networks=1, random_state=0).fit(X, y)
    assert top(model, 3) == {3, 700, 1100}


def test_pruning_drops_whole_columns():
    X, y, relevant = make_known_inputs(300, 2000, random_state=0)
    model = SRSDNNClassifier(weight_sparsity=0.98, n_networks=1, random_state=0).fit(
        X, y
    )
    is_connected = model.coefs_[0].any(axis=1)
    assert is_connected[relevant].all() and is_connected.mean() < 0.2


def test_recursive_elimination():
    X, y, relevant = make_known_inputs(400, 12, random_state=0)
    selector = RFE(small(), n_features_to_select=4, step=4).fit(X, y)
    assert selector.get_support(indices=True).tolist() == relevant.tolist()
