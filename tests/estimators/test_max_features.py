import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFIERS, REGRESSORS, output, small
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from sksparse_dnn import SparsitySearchCV, SRSDNNClassifier, SRSDNNRegressor
from sksparse_dnn.inspection import explain

USEFUL = ["x0", "shop", "day"]


def frame(seed, n_rows=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6))).add_prefix("x")
    shop, days = rng.integers(30, size=n_rows), rng.integers(400, size=n_rows)
    X["x3"] = X.x3.mask(X.x4 > 1)
    X["shop"] = [f"s{code}" for code in shop]
    X["clerk"] = [f"c{code}" for code in rng.integers(30, size=n_rows)]
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    return X, X.x0 + 2 * (shop % 2) + days / 100 + rng.normal(size=n_rows) / 4


@pytest.mark.parametrize("kind", [*CLASSIFIERS, *REGRESSORS])
def test_only_the_chosen_columns_have_any_effect(kind):
    X, y = frame(0)
    y = y > y.median() if kind in CLASSIFIERS else y
    model = kind(max_features=3, random_state=0).fit(X, y)
    assert X.columns[model.support_].tolist() == USEFUL
    assert model.score(X, y) > 0.9
    other = frame(1)[0].assign(**X[USEFUL])
    for same in (model, pickle.loads(pickle.dumps(model))):
        assert_array_equal(output(same, other), output(model, X))
    assert not model.feature_importances_[~model.support_].any()
    assert not explain(model, X[:5]).values[:, ~model.support_].any()


def test_a_copy_of_a_strong_column_leaves_room_for_a_weak_one():
    X = np.random.default_rng(0).normal(size=(2000, 12))
    X[:, 1:4] = X[:, :1]
    model = SRSDNNRegressor(max_features=2, random_state=0)
    model.fit(X, X[:, 0] + 0.6 * X[:, 4])
    assert model.support_[:4].sum() == 1 and model.support_[4]


def test_room_for_all_columns_changes_nothing(wine):
    free, limited = (small(max_features=k).fit(*wine) for k in (None, 13))
    assert free.support_.all() and limited.support_.all()
    assert_array_equal(output(free, wine[0]), output(limited, wine[0]))


def test_later_training_keeps_the_columns(cancer):
    X, y = cancer
    model = small(max_features=4, warm_start=True).fit(X, y)
    support = model.support_
    assert_array_equal(model.fit(X, y).partial_fit(X, y).support_, support)
    assert_array_equal(output(model, X * support), output(model, X))
    with pytest.raises(ValueError, match="max_features=5"):
        model.set_params(max_features=5).fit(X, y)


def test_other_rows_are_read_through_the_same_columns(cancer):
    X, y = cancer
    others = {"X_val": X[300:400], "y_val": y[300:400], "X_unlabeled": X[400:]}
    model = small(max_features=3).fit(X[:300], y[:300], **others)
    assert model.support_.sum() == 3 and model.score(X[400:], y[400:]) > 0.85


def test_sparse_columns():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((6000, 1100)) < 0.015, dtype=float)
    y = X[:, [5, 900]].sum(axis=1) > 0
    model = SRSDNNClassifier(max_features=2, random_state=0).fit(X, y)
    assert np.flatnonzero(model.support_).tolist() == [5, 900]


def test_a_pretrained_model_that_reads_more_is_refused(wine):
    donor = FrozenEstimator(small().fit(*wine))
    with pytest.raises(ValueError, match="pretrained reads 13 columns"):
        small(max_features=2, pretrained=donor).fit(*wine)


def test_a_search_trades_columns_for_score(cancer):
    search = SparsitySearchCV(small(), {"max_features": [3, 15, None]}, cv=2)
    results = search.fit(*cancer).cv_results_
    assert results["mean_test_column_sparsity"] == pytest.approx([0.9, 0.5, 0])


def test_a_stream_wakes_no_sparse_column_outside_the_support():
    first, second = (
        sparse.random_array((300, 3000), density=0.01, format="csr", random_state=seed)
        for seed in (0, 1)
    )
    y = np.arange(300) % 2
    model = small(max_features=1500).fit(first, y).partial_fit(second, y)
    assert_array_equal(output(model, second * model.support_), output(model, second))


def test_a_streams_first_batch_chooses_as_a_fit_does():
    X, y = frame(0, 600)
    model = SRSDNNRegressor(max_features=3, random_state=0).partial_fit(X, y)
    assert X.columns[model.support_].tolist() == USEFUL
