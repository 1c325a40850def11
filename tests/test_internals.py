"""Private parts of attribution, screening, pruning and splitting."""

import numpy as np
import pytest
from helpers import CLASSIFIERS, small
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2, chi2_contingency
from sksparse_dnn._core.attribution import N_ROWS, make_probe
from sksparse_dnn._core.batches import BatchSource
from sksparse_dnn._core.fine_tuning import Supervision
from sksparse_dnn._core.network import Targets
from sksparse_dnn._core.predictor import csr_pays
from sksparse_dnn._core.pruning import prune, pruned_share
from sksparse_dnn._core.redundancy import share_among_stand_ins
from sksparse_dnn._core.screening import _p_values
from sksparse_dnn._core.stack import State
from sksparse_dnn._splits import fraction_splits

from sksparse_dnn import SRSDNNRegressor
from sksparse_dnn._core.architecture import Architecture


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


def test_the_weakest_are_cut_and_the_next_are_softly_pruned():
    architecture = Architecture((5,), (1,), 1, "tanh")
    state = State(np.array([[4.0, -1, 2, -3, 5, 0.1, 7, 7]]))
    prune(architecture, state, 0.2, 0.6)
    assert_allclose(state.parameters, [[4, 0, 2 * 2 / 4, -3 * 3 / 4, 5, 0.1, 7, 7]])


def test_the_ramp_is_cubic():
    shares = [pruned_share(0.1, 0.9, progress) for progress in (0, 0.5, 1, 2)]
    assert_allclose(shares, [0.1, 0.8, 0.9, 0.9])


def test_under_adam_a_large_weight_that_matters_little_goes_first():
    architecture = Architecture((2,), (1,), 1, "tanh")
    state = State(
        np.array([[3.0, 1, 1, 0, 0]]), second_moment=np.array([[1e-4, 1, 1, 1, 1]])
    )
    prune(architecture, state, 0.5, 0.5)
    assert_array_equal(state.parameters[0, :2], [0, 1])


@given(st.lists(st.integers(1, 80), min_size=2, max_size=6), st.floats(0.05, 0.24))
def test_fraction_splits_are_stratified_and_apart(counts, fraction):
    strata = np.repeat(np.arange(len(counts) + 1), [*counts, 100])
    splits = fraction_splits(fraction, 3, strata, None, np.random.default_rng(0))
    held = np.concatenate([rows for _, rows in splits])
    assert len(set(held)) == len(held)
    for train, rows in splits:
        assert sorted([*train, *rows]) == list(range(len(strata)))
        assert set(strata[train]) == set(strata)
        shares = np.bincount(strata[rows], minlength=len(counts) + 1)
        assert_allclose(shares, fraction * np.bincount(strata), atol=3.5)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("n_networks", [1, 2])
def test_many_rows_go_through_a_compact_pruned_network(kind, n_networks, digits):
    X, y = digits
    model = small(
        kind, hidden_layer_sizes=(200, 100), weight_sparsity=0.97, n_networks=n_networks
    )
    model.fit(X, y)
    predictor = model._predictor
    assert csr_pays(predictor, len(X)) and not csr_pays(predictor, len(X) // 99)
    assert predictor["float64"]["compact"][0]["biases"][0].shape[1] < 200
    assert len(predictor["columns"]) < len(model.coefs_[0])
