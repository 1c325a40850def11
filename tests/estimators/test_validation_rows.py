"""Early stopping validates on rows that the network has not been trained on."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import noisy_sum, small
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import KFold, PredefinedSplit

from sksparse_dnn import SRSDNNClassifier, SRSDNNRegressor


def kept_score(model):
    return model.validation_scores_[model.best_iter_ - 1]


def untrained_loss(X, y, **params):
    """Return the held-out loss before training, which tells splits apart."""
    model = small(SRSDNNRegressor, learning_rate_init=1e-20, pretrain_iter=0, **params)
    return model.set_params(max_iter=1).fit(X, y).validation_loss_curve_[0]


@pytest.fixture
def rows():
    """Values that every container holds exactly, and a heavy-tailed target."""
    rng = np.random.default_rng(0)
    return rng.integers(-9, 10, (400, 5)).astype(float), rng.lognormal(size=400)


@pytest.mark.parametrize("seed", range(3))
def test_the_split_does_not_depend_on_the_order_of_the_rows(seed, rows):
    (X, y), order = rows, np.random.default_rng(seed).permutation(400)
    assert untrained_loss(X[order], y[order]) == pytest.approx(
        untrained_loss(X, y), rel=1e-4
    )


@pytest.mark.parametrize(
    "hold",
    [
        pytest.param(np.asfortranarray, id="Fortran order"),
        pytest.param(np.float32, id="float32"),
        pytest.param(np.int16, id="int16"),
        pytest.param(lambda X: np.where(X == 0, -0.0, X), id="negative zero"),
        pytest.param(lambda X: X.astype(object), id="objects"),
        pytest.param(np.ndarray.tolist, id="lists"),
        pytest.param(sparse.csr_array, id="CSR"),
        pytest.param(sparse.csc_matrix, id="CSC"),
        pytest.param(pd.DataFrame, id="pandas"),
        pytest.param(lambda X: pd.DataFrame(X, dtype="Int64"), id="nullable"),
        pytest.param(pl.DataFrame, id="polars"),
        pytest.param(lambda X: pa.table([*X.T], names=[*"abcde"]), id="pyarrow"),
    ],
)
def test_the_split_does_not_depend_on_the_container(hold, rows):
    X, y = rows
    assert untrained_loss(hold(X), y) == pytest.approx(untrained_loss(X, y), rel=1e-4)


def test_the_split_does_not_depend_on_how_categories_are_coded(rows):
    X, y = rows
    columns = {"x": X[:, 0], "z": X[:, 1], "c": [f"c{x % 5:.0f}" for x in X[:, 2]]}
    backwards = pd.CategoricalDtype(sorted(set(columns["c"]), reverse=True))
    expected = pytest.approx(untrained_loss(pd.DataFrame(columns), y), rel=1e-4)
    assert untrained_loss(pd.DataFrame(columns).astype({"c": backwards}), y) == expected
    assert untrained_loss(pl.DataFrame(columns), y) == expected
    assert untrained_loss(pa.table(columns), y) == expected


@pytest.mark.parametrize("has_gaps", [False, True])
def test_copies_of_a_row_are_held_out_together(has_gaps):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 10)), rng.integers(2, size=300)
    if has_gaps:
        X[rng.random(X.shape) < 0.1] = np.nan
    copies = rng.permutation(np.repeat(np.arange(300), 3))
    model = SRSDNNClassifier(random_state=0).fit(X[copies], y[copies])
    # The labels are random, so only a remembered copy can beat chance.
    assert max(model.validation_scores_) < 0.67


def test_oversampling_neither_inflates_the_score_nor_costs_accuracy():
    inflation, cost = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(11_500, 15))
        y = rng.random(len(X)) < expit(X[:, :4] @ [1, 0.8, -0.6, 0.5] - 3.3)
        X, X_test, y, y_test = X[:1500], X[1500:], y[:1500], y[1500:]
        rows = np.r_[:1500, rng.choice(np.flatnonzero(y), 1500 - 2 * y.sum())]
        over = SRSDNNClassifier(random_state=seed).fit(X[rows], y[rows])
        weighted = SRSDNNClassifier(class_weight="balanced", random_state=seed)
        areas = [
            roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
            for model in (weighted.fit(X, y), over)
        ]
        truth = balanced_accuracy_score(y_test, over.predict(X_test))
        inflation.append(kept_score(over) - truth)
        cost.append(areas[0] - areas[1])
    assert np.mean(inflation) < 0.05
    assert np.mean(cost) < 0.02


def test_a_warm_start_on_reordered_rows_holds_out_the_same_ones():
    (X, y), rng = noisy_sum(500), np.random.default_rng(0)
    model = SRSDNNRegressor(warm_start=True, random_state=0)
    orders = [rng.permutation(500) for _ in range(5)]
    first, *later = (kept_score(model.fit(X[order], y[order])) for order in orders)
    assert np.mean(later) < first + 0.04


def test_a_warm_start_on_more_rows_holds_out_none_that_it_was_trained_on():
    X, y = noisy_sum(500)
    model = SRSDNNRegressor(warm_start=True, random_state=0)
    first, *later = (kept_score(model.fit(X[n:], y[n:])) for n in (8, 6, 4, 2, 0))
    assert np.mean(later) < first + 0.04


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_copies", [1, 5])
def test_every_class_keeps_a_training_row(n_copies, seed):
    rng = np.random.default_rng(seed)
    common, rare = rng.normal(size=(200, 6)), 6 * np.eye(6)
    X = np.r_[common, np.repeat(rare, n_copies, axis=0)]
    y = np.r_[common[:, 0] > 0, np.repeat(np.arange(2, 8), n_copies)]
    model = SRSDNNClassifier(
        n_networks=1, validation=0.5, class_weight="balanced", random_state=seed
    )
    assert model.fit(X, y).predict(rare).tolist() == [*range(2, 8)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_distinct", [2, 6, 24])
def test_a_table_of_few_distinct_rows_is_split_within_each(n_distinct, seed):
    codes = np.arange(720) % n_distinct
    X = pd.DataFrame({"code": [f"c{code}" for code in codes]})
    y = np.random.default_rng(seed).permutation(n_distinct)[codes]
    model = SRSDNNRegressor(n_networks=1, random_state=seed).fit(X, y)
    assert np.abs(model.predict(X) - y).max() < 0.2 * y.std()
    assert kept_score(model) > 0.95


def test_a_given_split_comes_before_keeping_copies_together(rows):
    X, y = np.tile(rows[0], (2, 1)), np.tile(rows[1], 2)
    split = PredefinedSplit(np.repeat([-1, 0], 400))
    model = small(SRSDNNRegressor, n_networks=1, validation=split).fit(X, y)
    assert kept_score(model) == pytest.approx(model.score(*rows), abs=0.02)
    model.set_params(validation=0.1).fit(*rows, X_val=rows[0], y_val=rows[1])
    assert kept_score(model) == pytest.approx(model.score(*rows), abs=0.02)


def test_a_category_that_names_its_row_does_not_leak_held_out_targets():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"pair": [f"p{row // 2}" for row in range(1200)]})
    X["x"] = rng.normal(size=1200)
    model = SRSDNNRegressor(random_state=0).fit(X, rng.normal(size=1200))
    assert max(model.validation_scores_) < 0.05


@pytest.mark.parametrize("unit", [1, 1e-4])
@pytest.mark.parametrize("shape", [(4, 3, 5), (12,), (2, 2)], ids=str)
def test_merged_rows_keep_the_class_shares_of_their_cells(shape, unit):
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(np.ndindex(shape)).astype("category")
    trials = rng.integers(200, 1000, len(cells))
    hits = rng.binomial(trials, expit(rng.normal(size=shape[0])[cells[0]]))
    X, y = pd.concat([cells, cells]), np.repeat([1, 0], len(cells))
    model = SRSDNNClassifier(early_stopping=True, random_state=0)
    model.fit(X, y, unit * np.r_[hits, trials - hits])
    assert np.abs(model.predict_proba(cells)[:, 1] - hits / trials).mean() < 0.03


def test_weights_on_rows_that_are_not_merged_leak_no_label():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(300, 10)), 3, axis=0)
    model = SRSDNNClassifier(random_state=0)
    model.fit(X, rng.integers(2, size=900), rng.exponential(size=900))
    assert max(model.validation_scores_) < 0.6


@pytest.mark.parametrize("given", ["share", "splitter", "rows"])
def test_columns_are_chosen_without_the_validation_rows(given):
    scores = []
    for rng in map(np.random.default_rng, range(5)):
        X, y = rng.normal(size=(140, 1000)), rng.integers(2, size=140)
        model = SRSDNNClassifier(max_features=10, random_state=0)
        model.set_params(validation=KFold(5) if given == "splitter" else 0.1)
        rows = {"X_val": X[100:], "y_val": y[100:]} if given == "rows" else {}
        scores.append(kept_score(model.fit(X[:100], y[:100], **rows)))
    assert np.mean(scores) < 0.62
