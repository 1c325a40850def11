"""Data as users hold it gives the ordinary result, and bad data a clear error."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ESTIMATORS, output, small
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.inspection import partial_dependence

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier, SRSDNNRegressor


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_duplicates(X):
    half = sparse.csr_array(X / 2)
    parts = np.repeat(half.data, 2), np.repeat(half.indices, 2), 2 * half.indptr
    return sparse.csr_array(parts, shape=X.shape)


CONTAINERS = [
    np.asfortranarray,
    read_only,
    np.ndarray.tolist,
    lambda X: X.astype(np.int16),
    lambda X: X.astype(object),
    pd.DataFrame,
    lambda X: pd.DataFrame(X).astype("Int64"),
    pl.DataFrame,
    sparse.csr_matrix,
    sparse.csc_array,
    sparse.coo_array,
    wide_indices,
    with_duplicates,
]


@settings(max_examples=120)
@given(
    kind=st.sampled_from(ESTIMATORS),
    container=st.sampled_from(CONTAINERS),
    n_rows=st.integers(3, 60),
    columns=st.sampled_from([(1, 1), (5, 0.9), (7, 0.3), (70, 0.3), (1100, 0.005)]),
    preprocessing=st.sampled_from(["auto", None]),
    batch_size=st.sampled_from([2, 16, 500]),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_container_makes_no_difference(
    kind, container, n_rows, columns, preprocessing, batch_size
):
    rng, shape = np.random.default_rng(n_rows), (n_rows, columns[0])
    X = rng.integers(-1, 4, shape) * (rng.random(shape) < columns[1]) * 1.0
    X[:, 0] = rng.integers(1, 4, n_rows)
    y, held = np.arange(n_rows) % 3, container(X)
    params = {"max_iter": 2, "preprocessing": preprocessing, "batch_size": batch_size}
    expected = output(small(kind, **params).fit(X.copy(), y), X.copy())
    assert np.isfinite(expected).all()
    assert_allclose(
        output(small(kind, **params).fit(held, y), held), expected, atol=1e-6
    )
    assert_array_equal(held.toarray() if sparse.issparse(held) else held, X)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_units_and_offsets_make_no_difference(kind, wine):
    X, y = np.round(wine[0] * 128), wine[1]
    moved = (X + 2.0**40) * 2.0 ** np.linspace(-70, 40, 13).round()
    assert_allclose(
        output(small(kind).fit(moved, y), moved), output(small(kind).fit(X, y), X)
    )


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_float32_in_gives_float32_out(kind, wine):
    X, y = wine
    model = small(kind).fit(X, y)
    single = output(model, X.astype(np.float32))
    assert (
        single.dtype == np.float32 and output(model, X.astype(int)).dtype == np.float64
    )
    assert_allclose(single, output(model, X), atol=1e-4)


def test_awkward_columns_and_wild_values(cancer):
    X, y = cancer
    tails = np.random.default_rng(0).standard_cauchy((len(y), 1)) ** 3
    X = np.hstack([np.full((len(y), 1), 7), X[:, :1], tails, X.mean(axis=0) < X, X])
    model = SRSDNNClassifier(random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.93
    changed = X.copy()
    changed[:, 0] = -1e300
    assert_array_equal(model.predict_proba(changed), model.predict_proba(X))
    assert np.isfinite(model.predict_proba(np.full_like(X, 1e308))).all()


def test_a_dense_column_with_an_offset_among_sparse_ones():
    rng = np.random.default_rng(0)
    year = 2000 + rng.normal(size=(600, 1))
    X = sparse.hstack(
        [sparse.random_array((600, 1500), density=0.001, random_state=0), year]
    )
    X, y = X.tocsr(), year[:, 0] > 2000
    assert small().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.85


def test_a_column_that_varies_only_outside_the_sample_is_kept():
    X = np.zeros((40_000, 30))
    X[np.arange(30) * 1000, np.arange(30)] = 5
    model = small(SparseRBMTransformer, max_iter=1, batch_size=4096).fit(X)
    assert len(np.unique(model.transform(5 * np.eye(30)), axis=0)) == 30


def frame(n_rows=400):
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue"], n_rows)
    code, size = rng.integers(5, size=n_rows), rng.normal(size=n_rows)
    y = (colour == "green") ^ (code % 2 == 0)
    return pd.DataFrame({"colour": colour, "size": size, "code": code}), y


def test_categories_match_by_value():
    X, y = frame()
    model = small(categorical_features=["code"], max_iter=30).fit(X, y)
    expected = model.predict_proba(X)
    assert model.score(X, y) > 0.97
    recoded = X.astype(
        {"colour": pd.CategoricalDtype(["x", "red", "blue", "green"]), "code": float}
    )
    polars = pl.DataFrame(X.to_dict("list"))
    for same in (
        recoded,
        X.astype(object),
        polars,
        polars.cast({"colour": pl.Categorical}),
    ):
        assert_allclose(model.predict_proba(same), expected)
        twin = small(categorical_features=[False, False, True], max_iter=30).fit(
            same, y
        )
        assert_allclose(twin.predict_proba(same), expected)
    twin = small(categorical_features=[0, 2], max_iter=30).fit(X.to_numpy().tolist(), y)
    assert_allclose(twin.predict_proba(X.to_numpy()), expected)
    assert "colour (table 1)" in model.encoded_feature_names_
    assert len(model.encoded_feature_names_) == len(model.coefs_[0])
    assert model.feature_importances_.argmin() == 1
    assert_array_equal(model.predict_proba(X.astype({"code": str})), expected)


def test_unseen_categories_are_alike_and_a_few_give_no_warning():
    X, y = frame()
    model = small().fit(X, y)
    new, other, red = (
        model.predict_proba(X[:10].assign(colour=c)) for c in ("new", "other", "red")
    )
    assert_array_equal(new, other)
    assert not np.allclose(new, red)


@pytest.mark.filterwarnings("error")
def test_partial_dependence_on_a_rare_category_gives_no_warning():
    X, y = frame()
    X.loc[0, "colour"] = "rare"
    model = small().fit(X, y)
    result = partial_dependence(model, X, ["colour"], categorical_features=["colour"])
    assert result["grid_values"][0].tolist() == ["blue", "green", "rare", "red"]


def test_every_category_that_repeats_has_values_of_its_own():
    X = pd.DataFrame({"id": [f"row {i // 2}" for i in range(6000)]})
    model = small(SRSDNNRegressor, max_iter=1).fit(X, np.arange(6000) % 2)
    assert len(np.unique(model.predict(X))) == 3000


@pytest.mark.parametrize("column", ["size", "colour"])
def test_missing_values_are_flagged(column):
    X, _ = frame()
    y = np.arange(len(X)) % 4 == 0
    complete = small().fit(X, y)
    X.loc[y, column] = None
    model = small(max_iter=30).fit(X, y)
    assert ("size (missing)" in model.encoded_feature_names_) == (column == "size")
    assert model.score(X, y) == model.score(X.convert_dtypes(), y) > 0.98
    assert np.isfinite(complete.predict_proba(X)).all()


def test_values_first_missing_at_prediction_get_the_median(wine):
    X, y = wine[0][:177], wine[1][:177]
    model, gaps, filled = small().fit(X, y), X.copy(), X.copy()
    gaps[:, 3], filled[:, 3] = np.nan, np.median(X[:, 3])
    assert_array_equal(model.predict_proba(gaps), model.predict_proba(filled))


@pytest.mark.parametrize(
    "when",
    [
        pd.date_range("2020", periods=400),
        pd.date_range("2020", periods=400, tz="UTC"),
        pd.date_range("2020", periods=400).date,
        pd.to_timedelta(np.arange(400), "s"),
    ],
)
def test_a_trend_in_time_is_learned(when):
    X, y = pd.DataFrame({"when": when}), np.arange(400) > 150
    model = small().fit(X[::2], y[::2])
    assert model.feature_kinds_[0] in ("date", "duration")
    assert model.score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize("names", [list("abc"), [0, 1, 2]])
def test_reordered_columns_are_refused(names, cancer):
    X = pd.DataFrame(cancer[0][:, :3], columns=names)
    model = small(early_stopping=True).fit(X, cancer[1])
    with pytest.raises(ValueError, match="order"):
        model.predict(X[names[::-1]])
    with pytest.raises(ValueError, match="order"):
        model.fit(X, cancer[1], X_unlabeled=X[names[::-1]])


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_bad_input_names_its_cause(kind, wine):
    X, y = wine
    model = small(kind, preprocessing=None).fit(X / 1000, y)
    cases = {"NaN": np.nan, "infinity": np.inf, "too large": 1e200}
    bad = {cause: np.where(X[5, 5] == X, value, X) for cause, value in cases.items()}
    for cause, values in {**bad, "0 sample": X[:0], "2D": X[:, 0]}.items():
        with pytest.raises(ValueError, match=cause):
            output(model, values)
        with pytest.raises(ValueError, match=cause):
            model.fit(values, y)
    with pytest.raises(ValueError, match="expecting 13 features"):
        output(model, X[:, :5])
    with pytest.raises(ValueError, match="infinity"):
        small(kind).fit(bad["infinity"], y)
    with pytest.raises(ValueError, match="categorical_features holds 13"):
        small(kind, categorical_features=[13]).fit(X, y)


def test_numbers_held_as_text_are_numbers_unless_named_categorical():
    X, y = frame()
    text = X.assign(size=X["size"].map(repr))
    expected = small().fit(X, y).predict_proba(X)
    assert_allclose(small().fit(text, y).predict_proba(text), expected)
    text.loc[:4, "size"] = "?"
    model = small().fit(text, y)
    assert model.feature_kinds_.tolist() == ["category", "number as text", "number"]
    assert "size (marker) (table 1)" in model.encoded_feature_names_
    model = small(categorical_features=["size"]).fit(text, y)
    assert "size" not in model.encoded_feature_names_


@pytest.mark.parametrize(
    "pattern", ["2020-01-01 08:{:02}", "{}/01/2020", "$1,{:03}.50", "{}%"]
)
def test_dates_and_amounts_held_as_text_keep_their_order(pattern):
    steps = np.arange(400) % 28 + 1
    X, y = pd.DataFrame({"text": map(pattern.format, steps)}), steps > 14
    is_new = np.isin(steps, [3, 6, 23, 26])
    assert small().fit(X[~is_new], y[~is_new]).score(X[is_new], y[is_new]) == 1


def test_repeated_digits_are_codes():
    X, y = frame()
    X["zip"] = (X.index % 40).astype(str)
    assert small().fit(X, y).feature_kinds_[-1] == "category"


def test_lists_in_cells_are_refused_by_name():
    X, y = frame()
    with pytest.raises(TypeError, match="'tags' holds lists"):
        small().fit(X.assign(tags=[[1]] * len(X)), y)


def test_categorical_features_may_mix_names_and_positions():
    X, y = frame()
    model = small(categorical_features=["colour", np.int64(2)]).fit(X, y)
    assert model.feature_kinds_.tolist() == ["category", "number", "category"]


@pytest.mark.parametrize("n_useless", [1, 5])
def test_columns_of_many_categories_leave_the_numbers_their_tables(n_useless):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=6000)})
    for column in range(n_useless):
        X[f"id {column}"] = pd.Categorical(rng.integers(1100, size=6000))
    model = small(max_iter=3, n_networks=1).fit(X, X["x"].abs() > 0.7)
    assert "x (table 1)" in model.encoded_feature_names_
    X["x"] = rng.normal(size=6000)
    assert model.score(X, X["x"].abs() > 0.7) > 0.9


def test_intervals_and_floats_of_either_precision_are_categories():
    X, _ = frame()
    X = pd.DataFrame({"band": pd.cut(X["size"], 3), "dose": X["code"] / 10})
    model = small(categorical_features=["dose"]).fit(X, X["dose"] == 0.3)
    assert_array_equal(model.predict(X.astype({"dose": "float32"})), X["dose"] == 0.3)
    assert [len(levels.values) for levels in model._model.layout.levels] == [3, 5]


@pytest.mark.parametrize("units", ["auto", "bernoulli"])
def test_an_outlier_among_counts_does_not_erase_a_column(units):
    rng = np.random.default_rng(0)
    X = np.c_[rng.poisson(1, (800, 59)), rng.normal(100, 1, 800)]
    y, X[0, -1] = X[:, -1] > 100, 0
    model = SRSDNNClassifier(visible_units=units, random_state=0)
    assert model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.93
