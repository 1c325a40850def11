"""Warm starts, streams, snapshots and donated layers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import Snapshots, noisy_sum, score_on_rest, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.frozen import FrozenEstimator

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SRSDNNClassifier,
    SRSDNNRegressor,
)


def test_best_iter_indexes_the_curves_after_a_stream_and_a_warm_start():
    X = np.random.default_rng(0).normal(size=(400, 6))
    y = X[:, :3].argmax(axis=1)
    model = SRSDNNClassifier(warm_start=True, max_iter=10, random_state=0)
    for _ in range(12):
        model.partial_fit(X, y, classes=range(3))
    curve = model.fit(X, y).validation_loss_curve_
    assert model.best_iter_ == np.nanargmin(curve) + 1
    assert len(model.validation_scores_) == len(curve)


def test_a_warm_start_on_the_same_rows_never_keeps_a_worse_model():
    X, y = noisy_sum(500)
    model, kept = SRSDNNRegressor(warm_start=True, random_state=0), []
    for _ in range(5):
        kept.append(model.fit(X, y).validation_loss_curve_[model.best_iter_ - 1])
    assert np.diff(kept).max() <= 1e-6


def test_the_model_that_a_warm_start_keeps_is_the_one_that_it_reports():
    X, y = noisy_sum(900)
    model = small(SRSDNNRegressor, n_networks=1, warm_start=True)
    for _ in range(3):
        model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
        best = max(model.validation_scores_)
        assert model.score(X[300:], y[300:]) == pytest.approx(best, abs=1e-4)


def test_lowering_the_share_of_zeros_favours_no_position():
    X = np.random.default_rng(0).normal(size=(600, 60))
    y = X.sum(axis=1) > 0
    model = SRSDNNClassifier(
        weight_sparsity=0.9, warm_start=True, max_iter=15, random_state=0
    )
    model.fit(X, y).set_params(weight_sparsity=0.3).fit(X, y)
    zeros = (model.coefs_[0] == 0).mean(axis=1)
    assert zeros[:15].mean() == pytest.approx(zeros[-15:].mean(), abs=0.2)


def test_the_kl_penalty_makes_a_stream_of_single_rows_no_denser():
    X = np.random.default_rng(0).normal(size=(1000, 10))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0

    def active_share(size, **params):
        model = SRSDNNClassifier(n_networks=1, random_state=0, **params)
        model.partial_fit(X[:200], y[:200], classes=[False, True])
        for start in range(200, 1000, size):
            model.partial_fit(X[start : start + size], y[start : start + size])
        return np.mean(model.hidden_responses(X)[0] > 0)

    assert active_share(1) < max(active_share(1, tau_kl=0), active_share(32)) + 0.1


@pytest.mark.parametrize("hold", [pl.Series, pd.Series, list])
def test_a_stream_takes_weights_in_any_container(hold):
    X, weights = noisy_sum(100)[0], 1.0 + np.arange(100) % 3
    plain, held = small(SRSDNNRegressor), small(SRSDNNRegressor)
    for _ in range(3):
        plain.partial_fit(X, X[:, 0], sample_weight=weights)
        held.partial_fit(X, X[:, 0], sample_weight=hold(weights))
    assert_array_equal(held.predict(X), plain.predict(X))


@pytest.mark.parametrize("unit", [1, 1e6])
def test_weights_compare_across_the_batches_of_a_stream(unit):
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = SRSDNNRegressor(random_state=0)
    for _ in range(60):
        model.partial_fit(X, X[:, 0], sample_weight=np.full(200, unit))
        model.partial_fit(X, -X[:, 0], sample_weight=np.full(200, 1e-6 * unit))
    assert model.score(X, X[:, 0]) > 0.9


def test_a_stream_learns_a_range_that_grows():
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(20_000.0), rng.normal(size=20_000)]
    y, model = X[:, 0] / 5000 + X[:, 1], SRSDNNRegressor(random_state=0)
    for rows in np.split(np.r_[:20_000, rng.permutation(20_000)], 400):
        model.partial_fit(X[rows], y[rows])
    assert model.score(X, y) > 0.9


def test_a_stream_learns_counts_whose_first_batch_looks_binary():
    rng, model = np.random.default_rng(0), SRSDNNRegressor(random_state=0)
    for high in [2] + [10] * 150:
        X = rng.integers(0, high, (100, 3))
        model.partial_fit(X, X.sum(axis=1))
    assert model.score(X, X.sum(axis=1)) > 0.9


def test_a_stream_learns_new_categories():
    rng = np.random.default_rng(0)

    def batch(labels):
        group = rng.choice([*labels], 200)
        X = pd.DataFrame({"group": group, "x": rng.normal(size=200)})
        return X, np.isin(group, ["a", "c"])

    model = SRSDNNClassifier(random_state=0)
    model.partial_fit(*batch("ab"), classes=[False, True])
    for _ in range(40):
        model.partial_fit(*batch("abcd"))
    assert model.score(*batch("cd")) > 0.9
    assert model.score(*batch("ab")) > 0.9


def float_arrays(state):
    if isinstance(state, dict | list | tuple):
        for item in state.values() if isinstance(state, dict) else state:
            yield from float_arrays(item)
    elif isinstance(state, np.ndarray) and state.dtype.kind == "f":
        yield state


def test_idle_weights_leave_no_subnormal_numbers_which_are_slow():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    X[50:, 1] = 0
    model = small(SRSDNNRegressor, n_networks=1, batch_size=1, preprocessing=None)
    model.partial_fit(X[:50], X[:50, 0]).partial_fit(X[50:], X[50:, 0])
    arrays = [*float_arrays(model.__getstate__())]
    assert sum(array.size for array in arrays) > sum(w.size for w in model.coefs_)
    for array in arrays:
        assert not np.any((array != 0) & (abs(array) < np.finfo(array.dtype).tiny))


@pytest.mark.parametrize(
    "params", [{}, {"early_stopping": False}, {"weight_sparsity": 0.8}], ids=str
)
def test_a_snapshot_is_the_model_that_stopping_there_gives(params):
    (X, y), snapshots = noisy_sum(500), Snapshots(15)
    model = SRSDNNRegressor(random_state=0, **params).set_callbacks(snapshots).fit(X, y)
    assert_allclose(snapshots.models[-1].predict(X), model.predict(X), atol=1e-6)


def test_taking_snapshots_does_not_change_the_fit():
    X, y = noisy_sum(300)
    plain, watched = (small(SRSDNNRegressor, weight_sparsity=0.8) for _ in range(2))
    watched.set_callbacks(Snapshots(None))
    assert_array_equal(watched.fit(X, y).predict(X), plain.fit(X, y).predict(X))


def test_donated_layers_are_not_pruned_before_they_have_trained():
    X, snapshots = np.random.default_rng(0).normal(size=(600, 20)), Snapshots(1)
    rbm = FrozenEstimator(SparseRBMTransformer(64, random_state=0).fit(X))
    model = SparseSemiAutoencoderClassifier(
        pretrained=rbm, activation="logistic", random_state=0
    )
    model.set_callbacks(snapshots).fit(X, X[:, 0] > 0)
    assert np.mean(snapshots.models[0].coefs_[0] == 0) <= 0.25


def test_categorical_features_must_agree_with_those_of_pretrained():
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(0, 40, 1000), rng.normal(size=1000)]
    y = rng.permutation(40)[X[:, 0].astype(int)] % 2

    def model(donor_categorical):
        rbm = SparseRBMTransformer(
            32, categorical_features=donor_categorical, random_state=0
        )
        return SRSDNNClassifier(
            pretrained=FrozenEstimator(rbm.fit(X)),
            activation="logistic",
            categorical_features=[0],
            random_state=0,
        )

    assert score_on_rest(model([0]), X, y, 400) > 0.9
    with pytest.raises(ValueError, match="categorical"):
        model(None).fit(X, y)


@pytest.mark.parametrize("n_rows", [1, 5, 20, 29])
@pytest.mark.parametrize("early_stopping", ["auto", False])
def test_a_warm_start_on_few_rows_keeps_what_was_learned(n_rows, early_stopping):
    X, y = make_friedman1(4000, noise=1, random_state=1)
    model = SRSDNNRegressor(warm_start=True, early_stopping=early_stopping)
    before = 1 - score_on_rest(model.set_params(random_state=0), X[100:], y[100:], 2000)
    for start in (0, 50):
        model.fit(X[start : start + n_rows], y[start : start + n_rows])
        assert 1 - model.score(X[2100:], y[2100:]) < 1.25 * before


def test_a_warm_start_on_a_narrow_slice_takes_the_same_validation_rows():
    X = np.random.default_rng(0).normal(size=(1500, 1)) + np.zeros(3)
    given = {"X_val": X[:200], "y_val": X[:200, 0]}
    model = small(SRSDNNRegressor, warm_start=True).fit(X[200:], X[200:, 0], **given)
    latest = X[X[:, 0] > 1] / 50 + 1
    assert model.fit(latest, latest[:, 0], **given).score(*given.values()) > 0.9
