"""Unlabelled rows from the same source never cost more than the seed does."""

import numpy as np
import pytest
from helpers import CLASSIFIERS, Snapshots, mixed_table, small
from sklearn.datasets import make_friedman1

from sksparse_dnn import SRSDNNClassifier, SRSDNNRegressor


def gain(model, X, y, labelled, unlabeled, test):
    without, with_them = (
        model.fit(X[labelled], y[labelled], X_unlabeled=extra).score(X[test], y[test])
        for extra in (None, X[unlabeled])
    )
    return with_them - without


@pytest.mark.parametrize("n_labels", [100, 300, 600, 700, 790, 1000])
def test_no_number_of_labels_is_harmed(n_labels):
    X, y = make_friedman1(5000, noise=1, random_state=0)
    parts = np.s_[:n_labels], np.s_[n_labels:1200], np.s_[2000:]
    assert gain(SRSDNNClassifier(random_state=0), X, y > np.median(y), *parts) > -0.025


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("n_labels", [200, 500, 900])
def test_digits_are_not_harmed(kind, n_labels, digits):
    parts = np.split(np.random.default_rng(0).permutation(1797), [n_labels, 1100])
    assert gain(kind(random_state=0), *digits, *parts) > -0.012


def test_a_regressor_neither_trains_for_longer_nor_scores_worse():
    X, y = make_friedman1(15_000, noise=1, random_state=0)
    model = SRSDNNRegressor(random_state=0)
    change = gain(model, X, y, np.s_[:150], np.s_[5000:], np.s_[150:5000])
    assert model.n_iter_ <= 200
    assert change > -0.03


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_self_training_reads_categories_gaps_and_weights(loss):
    X, y = mixed_table()
    model = small(loss=loss, categorical_features=[2], class_weight="balanced")
    model.set_params(n_iter_no_change=50).fit(X, y, np.arange(60) % 5, X_unlabeled=X)
    assert model.n_iter_ == 2 * 50 and model.score(X, y) > 0.7


def test_a_callback_that_stops_fine_tuning_stops_the_fit(wine):
    model = small().set_callbacks(Snapshots(2))
    assert model.fit(*wine, X_unlabeled=wine[0]).n_iter_ == 2
