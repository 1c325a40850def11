"""Collective weights and importances against known truth."""

import numpy as np
import pytest
from helpers import CLASSIFIERS, REGRESSORS, small
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.stats import chi2, chi2_contingency
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE

from sksparse_dnn import SRSDNNClassifier, SRSDNNRegressor
from sksparse_dnn._core.attribution import N_ROWS, make_probe
from sksparse_dnn._core.batches import BatchSource
from sksparse_dnn._core.fine_tuning import Supervision
from sksparse_dnn._core.network import Targets
from sksparse_dnn._core.redundancy import share_among_stand_ins
from sksparse_dnn._core.screening import _p_values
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


def shared(importances, *columns):
    x = np.column_stack(columns).astype(np.float32)
    return share_among_stand_ins(np.array([importances], float), x)[0]


def test_only_columns_that_add_up_to_others_share_importance():
    a, b, c = np.random.default_rng(0).normal(size=(3, 256))
    assert_allclose(shared([6, 0, 0, 1], a, -5 * a, a, b), [2, 2, 2, 1], 1e-5)
    assert_allclose(shared([6, 0, 1], a, a + 0.5 * c, b), [6, 0, 1])
    assert_allclose(shared([1, 0], a > 2.2, a > 2.2), [1, 0])
    rows = np.array([a, b, a + b]).T
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    projection = (np.linalg.pinv(rows, rcond=1e-6) @ rows)[0]
    assert_allclose(shared([1, 0, 0], a, b, a + b), projection**2 / projection[0], 1e-5)


def test_a_rare_flag_counts_even_if_the_sample_misses_it():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    sampled = make_probe(BatchSource.of(np.arange(3000.0)[:, None]), [0], 1, 1, N_ROWS)
    X[:, 0] = 0
    X[np.setdiff1d(np.arange(3000), sampled.x.astype(int))[:15], 0] = 1
    model = SRSDNNRegressor(n_networks=1, random_state=0).fit(X, 50 * X[:, 0] + X[:, 1])
    assert model.feature_importances_[0] > max(0.05, model.feature_importances_[2])
    assert model.collective_weights_[0, 0] > 0.2


def test_importances_of_sparse_columns():
    X = sparse.random_array((3000, 1200), density=0.015, format="csr", random_state=0)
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


def test_screening_is_a_chi_squared_test_on_each_networks_own_rows():
    rng = np.random.default_rng(0)
    x, y = rng.integers(2, size=(200, 1)), rng.integers(3, size=200)
    y[150:] = x[150:, 0]
    weights = np.array([np.ones(200), np.arange(200) < 150])
    source, targets = BatchSource.of(x.astype(np.float32)), Targets(y, 3, "softmax")
    p_values = _p_values(Supervision(source, targets, weights))[:, 0]
    for p, n_rows in zip(p_values, (200, 150), strict=True):
        table = np.histogram2d(x[:n_rows, 0], y[:n_rows], (2, 3))[0]
        assert chi2.isf(p, 2) == pytest.approx(
            chi2_contingency(table).statistic, rel=1e-3
        )
