import pickle

import numpy as np
import pytest
from helpers import CLASSIFIERS, sigmoid, small
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn import SparseSemiAutoencoderClassifier
from sksparse_dnn.metrics import weight_selectivity


def zeros(model):
    return np.concatenate([weights.ravel() == 0 for weights in model.coefs_[:-1]])


@settings(max_examples=60)
@given(
    kind=st.sampled_from(CLASSIFIERS),
    share=st.sampled_from([0.0, 0.2, 0.5, 0.9]),
    max_iter=st.sampled_from([1, 8]),
    pretrain_iter=st.sampled_from([0, 1]),
    early_stopping=st.booleans(),
    solver=st.sampled_from(["adam", "sgd"]),
)
def test_the_share_of_zeros_is_reached_and_kept(kind, share, **params):
    X = np.random.default_rng(0).normal(size=(60, 5))
    y = X[:, 0] > 0
    model = small(
        kind, weight_sparsity=share, n_iter_no_change=1, warm_start=True, **params
    )
    before = zeros(model.fit(X, y))
    assert share <= before.mean() < share + 3 / len(before)
    assert_array_equal(zeros(model.fit(X, y).partial_fit(X, y)), before)


def test_the_share_can_be_raised_and_lowered(cancer):
    model = small(warm_start=True)
    for share in (0.5, 0.9, 0.3, 0.0):
        model.set_params(weight_sparsity=share).fit(*cancer)
        assert share <= zeros(model).mean() <= share + 0.02


def test_selectivity_rises_with_each_step_and_survives(digits):
    model = SparseSemiAutoencoderClassifier(n_networks=1, random_state=0).fit(*digits)
    curve = model.selectivity_curve_
    assert curve.shape == (2, model.pruning_steps)
    assert (np.diff(curve) > 0).all()
    assert ([weight_selectivity(w) for w in model.coefs_[:-1]] > curve[:, 0]).all()


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("n_networks", [1, 2])
def test_sparse_and_dense_products_agree(kind, n_networks, digits):
    X, y = digits
    model = small(
        kind, hidden_layer_sizes=(200, 100), weight_sparsity=0.97, n_networks=n_networks
    )
    model.fit(X, y)
    few_at_a_time = np.vstack(
        [model.predict_proba(rows) for rows in np.array_split(X, 100)]
    )
    assert_allclose(model.predict_proba(X), few_at_a_time, atol=1e-12)
    assert model.score(X, y) > 0.9
    X[-1, 0] = np.inf
    with pytest.raises(ValueError, match="infinity"):
        model.predict(X)


def test_coefs_describe_the_network(wine):
    X, y = wine[0] / wine[0].max(axis=0), wine[1]
    model = small(
        SparseSemiAutoencoderClassifier, activation="logistic", preprocessing=None
    )
    W, b = model.set_params(n_networks=1).fit(X, y).coefs_, model.intercepts_
    top = sigmoid(np.hstack([sigmoid(X @ W[0] + b[0]), X]) @ W[1] + b[1])
    odds = np.exp(top @ W[2] + b[2])
    assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1, keepdims=True))


def test_a_pruned_model_is_saved_compactly(digits):
    dense, pruned = (
        pickle.dumps(
            small(hidden_layer_sizes=(200, 100), weight_sparsity=share, max_iter=2).fit(
                *digits
            )
        )
        for share in (0.0, 0.95)
    )
    assert len(dense) > 5 * len(pruned)
