"""A leak shows as an input that moves with a target that it must not know."""

import numpy as np
import pandas as pd
import pytest
from helpers import small
from numpy.testing import assert_allclose

from sksparse_dnn import SRSDNNRegressor
from sksparse_dnn._data.encoders.statistics import N_FOLDS, TargetStatistics
from sksparse_dnn._fitting import fine_tuning

N_ROWS = 400

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(30, size=(N_ROWS, 2)), columns=["a", "b"])
    return X.astype("category").assign(x=rng.normal(size=N_ROWS)), rng.normal(
        size=N_ROWS
    )


@pytest.fixture
def inputs(monkeypatch):
    """Collect the statistics that a network trains on, and its training rows."""
    calls, share_of = [], fine_tuning.share_of

    def spy(*args):
        share = share_of(*args)
        calls.append((share.source.whole[0].statistics, share.rows))
        return share

    monkeypatch.setattr(fine_tuning, "share_of", spy)
    return calls


def regressor():
    return small(
        SRSDNNRegressor, n_networks=1, max_iter=1, early_stopping=True, warm_start=True
    )


def test_sums_are_those_of_each_fold_and_entry():
    rng = np.random.default_rng(0)
    keys, folds = rng.integers(1, 4, (200, 1)), rng.integers(N_FOLDS, size=200)
    y, weights = rng.normal(size=(200, 1)), rng.random(200)
    found = TargetStatistics.learn(4, keys, folds, y, weights, None, False)
    z = y[:, 0] - np.average(y[:, 0], weights=weights)
    z /= np.average(z**2, weights=weights) ** 0.5
    for fold, entry in np.ndindex(N_FOLDS, 4):
        own = weights * (folds == fold) * (keys[:, 0] == entry)
        assert_allclose(found.sums[fold, entry], [own.sum(), own @ z], atol=1e-5)


def once(X, y, **params):
    return regressor().fit(X, y, **params)


def warm_start(X, y, **params):
    backwards = {name: value[::-1] for name, value in params.items()}
    return once(X[::-1], y[::-1], **backwards).fit(X, y, **params)


def stream(X, y):
    return once(X, y).partial_fit(X, y)


def moved(inputs, train, X, y, rows, **params):
    """Return whether each row's statistics move with the targets of some rows.

    Through the overall mean and spread every row moves a little, which doesn't count.
    """
    found = []
    for target in (1, -1):
        train(X, np.where(np.isin(np.arange(len(y)), rows), target, y), **params)
        found.append(inputs[-1][0])
    return np.abs(found[0] - found[1]).max(axis=1) > 0.025 * len(rows)


def training_rows(inputs, X, y, **params):
    once(X, y, **params)
    return inputs[-1][1]


@pytest.mark.parametrize("train", [once, warm_start, stream])
def test_a_row_sees_neither_its_own_target_nor_that_of_a_copy(inputs, table, train):
    X, y = table
    X, y = pd.concat([X, X[:20]], ignore_index=True), np.append(y, y[:20])
    rows = training_rows(inputs, X, y)
    for own in ([rows[100]], [rows[200]], *([r, N_ROWS + r] for r in rows[:3])):
        has_moved = moved(inputs, train, X, y, own)
        assert has_moved.any() and not has_moved[own].any()


@pytest.mark.parametrize("train", [once, warm_start])
def test_a_row_sees_no_target_of_its_group(inputs, table, train):
    X, y = table
    groups = np.arange(N_ROWS) // 2
    X.loc[1::2, ["a", "b"]] = X.loc[::2, ["a", "b"]].to_numpy()
    for row in training_rows(inputs, X, y, groups=groups)[:10:2]:
        has_moved = moved(inputs, train, X, y, [row, row + 1], groups=groups)
        assert has_moved.any() and not has_moved[[row, row + 1]].any()


@pytest.mark.parametrize("train", [once, warm_start])
def test_no_row_sees_a_validation_target(inputs, table, train):
    X, y = table
    held = np.setdiff1d(np.arange(N_ROWS), training_rows(inputs, X, y))
    tables = []
    # Exchanging targets keeps their overall mean and spread.
    for order in (held, held[::-1]):
        y[held] = y[order]
        statistics = train(X, y)._model.members[0].statistics
        tables.append([inputs[-1][0], statistics.table])
    for first, second in zip(*tables, strict=True):
        assert_allclose(first, second, atol=1e-5)


def test_a_warm_start_on_the_same_rows_counts_them_once(inputs, table):
    warm_start(*table)
    assert_allclose(inputs[1][0], inputs[0][0][::-1], atol=1e-5)
