import pickle
import sys
import tracemalloc
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import output, small
from numpy.testing import assert_allclose, assert_array_equal
from saved_models.cases import CASES
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
    SRSDNNClassifier,
    SRSDNNRegressor,
)
from sksparse_dnn._explain.background import typical_rows
from sksparse_dnn.inspection import explain

RNG, N = np.random.default_rng(0), 800
NUMBERS = RNG.normal(size=(N, 4))
SIGNAL = NUMBERS[:, 0] * NUMBERS[:, 1] + NUMBERS[:, 2]
SHOPS, ITEMS, DAYS = RNG.integers(14, size=(3, N))
TABLE = pd.DataFrame(
    {
        "size": np.where(np.arange(N) % 5, 100 + 10 * NUMBERS[:, 0], np.nan),
        "shop": [f"shop {shop}" for shop in SHOPS],
        "item": [f"item {item}" for item in ITEMS],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(DAYS, "D"),
        "id": [f"row {row}" for row in range(N)],
    }
)
SALES = NUMBERS[:, 0] + SHOPS % 3 + (SHOPS + ITEMS) % 2 + DAYS / 7


def brute_force(model, X, background):
    """Return exact Shapley values, from the predictions for every set of columns."""
    X, background = pd.DataFrame(X), pd.DataFrame(background)
    own = X.iloc[np.repeat(range(len(X)), len(background))].reset_index(drop=True)
    other = pd.concat([background] * len(X), ignore_index=True)
    n_columns, means = X.shape[1], []
    for mask in range(2**n_columns):
        mixed = pd.DataFrame(
            {c: (own if mask >> j & 1 else other)[c] for j, c in enumerate(X)}
        )
        found = output(model, mixed)
        means.append(found.reshape(len(X), -1, *found.shape[1:]).mean(axis=1))
    values = [
        sum(
            (means[mask | 1 << j] - means[mask]) / comb(n_columns - 1, mask.bit_count())
            for mask in range(2**n_columns)
            if not mask >> j & 1
        )
        for j in range(n_columns)
    ]
    return np.stack(values, axis=1) / n_columns


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def assert_adds_up(result, model, X):
    total = result.values.sum(axis=1) + result.base_values
    assert_allclose(total, output(model, X), rtol=1e-12, atol=1e-12)


@pytest.fixture(scope="module")
def shop_model():
    return small(SRSDNNRegressor).fit(TABLE, SALES)


MODELS = {
    "binary": (small(), SIGNAL > 0),
    "classes": (small(activation="tanh"), np.digitize(SIGNAL, [-1, 1])),
    "normalised": (small(loss="squared_error"), np.digitize(SIGNAL, [-1, 1])),
    "multilabel": (small(), 1 * (NUMBERS[:, :3] > 0)),
    "targets": (small(SRSDNNRegressor), np.c_[SIGNAL, 1e6 + NUMBERS[:, 3]]),
    "poisson": (small(SRSDNNRegressor, loss="poisson"), np.abs(SIGNAL)),
    "quantiles": (
        small(SRSDNNRegressor, loss="quantile", quantile=[0.51, 0.49, 0.5]),
        SIGNAL,
    ),
    "autoencoder": (small(SparseSemiAutoencoderClassifier), SIGNAL > 0),
    "concatenated": (
        small(SparseSemiAutoencoderRegressor, input_enhancement="concatenate"),
        SIGNAL,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_two_columns_that_differ_get_their_exact_shapley_values(name):
    model, y = MODELS[name]
    model.fit(NUMBERS, y)
    background, X = NUMBERS[:1], NUMBERS[1:20].copy()
    X[:, 2:] = background[:, 2:]
    result = explain(model, X, background=background, n_permutations=2)
    assert_allclose(result.values, brute_force(model, X, background), atol=2e-5)
    assert not result.values[:, 2:].any()
    assert_adds_up(explain(model, NUMBERS[:20], n_permutations=3), model, NUMBERS[:20])


@pytest.mark.parametrize("pair", [["shop", "item"], ["item", "day"], ["size", "shop"]])
def test_two_columns_of_any_kind_are_split_exactly(shop_model, pair):
    X = TABLE.iloc[[0] * 20].reset_index(drop=True)
    X[pair] = TABLE[pair][1:21].reset_index(drop=True)
    X.loc[0, pair[1]] = None
    X.loc[1, "shop" if "shop" in pair else "item"] = "unseen"
    result = explain(shop_model, X, background=TABLE[:1], n_permutations=2)
    assert_allclose(result.values, brute_force(shop_model, X, TABLE[:1]), atol=2e-5)


def test_a_mixed_table_agrees_with_brute_force(shop_model):
    X, background = TABLE[:10], TABLE[-100:]
    expected = brute_force(shop_model, X, background)
    given, default = (
        explain(shop_model, X, background=background),
        explain(shop_model, X),
    )
    assert relative_error(given.values, expected) < 0.1
    assert relative_error(default.values, expected) < 0.25
    assert_allclose(given.base_values, shop_model.predict(background).mean())
    assert_adds_up(default, shop_model, X)
    assert not default.values[:, -1].any()


def test_both_columns_of_an_xor_get_half():
    model = small().fit(NUMBERS, NUMBERS[:, 0] * NUMBERS[:, 1] > 0)
    X = NUMBERS[np.abs(NUMBERS[:, :2]).min(axis=1) > 0.3][:20]
    values = explain(model, X).values[..., 1]
    assert_allclose(values, brute_force(model, X, NUMBERS[:400])[..., 1], atol=0.08)
    assert (values[:, :2] * np.sign(X[:, [0]] * X[:, [1]]) > 0.12).all()


def test_a_row_is_explained_alike_alone_and_in_any_container(shop_model):
    expected = explain(shop_model, TABLE, n_permutations=4).values
    for row in (0, N - 1):
        alone = explain(shop_model, TABLE.iloc[[row]], n_permutations=4)
        assert_allclose(alone.values[0], expected[row], atol=1e-5)
    result = explain(shop_model, pl.from_pandas(TABLE[:3]), n_permutations=4)
    assert_allclose(result.values, expected[:3], atol=1e-5)
    assert result.data[1].tolist() == TABLE.iloc[1].tolist()
    assert result.feature_names == list(TABLE)


def test_pruned_and_constant_columns_get_exactly_zero():
    X = np.c_[np.ones(N), np.random.default_rng(1).normal(size=(N, 20))]
    model = small(SRSDNNRegressor, weight_sparsity=0.97, n_networks=1).fit(X, X[:, 1])
    names = np.array([name.split()[0] for name in model.encoded_feature_names_])
    read = set(names[model.coefs_[0].any(axis=1)]) - {"x0"}
    unread = [column for column in range(21) if f"x{column}" not in read]
    result = explain(model, X[:50] + 1)
    assert len(unread) > 1 and not result.values[:, unread].any()
    assert result.values[:, 1].all()
    assert_adds_up(result, model, X[:50] + 1)


def test_sparse_rows_credit_only_the_words_that_they_hold():
    X = sparse.random_array((400, 5000), density=2e-3, format="csr", random_state=0)
    model = small(SRSDNNRegressor, max_iter=3).fit(X, X[:, :500].sum(axis=1))
    empty = sparse.csr_array((1, 5000))
    result = explain(model, X[:20], background=empty)
    assert_array_equal(result.values != 0, X[:20].toarray() != 0)
    assert_array_equal(result.data, X[:20].toarray())
    assert_adds_up(result, model, X[:20])
    word = empty.tolil()
    word[0, X.indices[0]] = 0.5
    (values,) = explain(model, word, background=empty).values
    assert_allclose(values[X.indices[0]], model.predict(word) - model.predict(empty))
    assert_adds_up(explain(model, X[:20]), model, X[:20])


SAVED = Path(__file__).parents[1] / "saved_models"


@pytest.mark.parametrize(
    "path",
    [
        path
        for path in sorted(SAVED.glob("v*/*.pkl"))
        if path.stem in CASES and "rbm" not in path.stem
    ],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_saved_models_are_explained(path):
    model = pickle.loads(path.read_bytes())
    for X in CASES[path.stem].data().queries.values():
        result = explain(model, X, n_permutations=4)
        assert_adds_up(result, model, X)
        assert result.values.any()


def test_a_crossed_field_credits_its_two_columns():
    model = pickle.loads((SAVED / "v2" / "pairs.pkl").read_bytes())
    X = next(iter(CASES["pairs"].data().queries.values()))[:10]
    background = X[:1]
    X = X[1:].assign(x=background["x"].iloc[0])
    result = explain(model, X, background=background)
    assert result.values.any(axis=(0, 2)).tolist() == [False, True, True, True]
    assert_allclose(result.base_values[0], model.predict_proba(background)[0], 1e-5)
    assert_adds_up(result, model, X)


def test_the_made_up_background_resembles_the_training_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "skewed": rng.lognormal(size=4000),
            "flag": 1.0 * (rng.random(4000) < 0.2),
            "zeros": rng.uniform(5, 9, 4000) * (rng.random(4000) < 0.3),
            "gaps": np.where(rng.random(4000) < 0.25, np.nan, rng.normal(size=4000)),
            "kind": rng.choice(["a", "b", None], 4000, p=[0.6, 0.3, 0.1]),
        }
    )
    model = small(SRSDNNRegressor, max_iter=1).fit(X, X["flag"])
    table = typical_rows(model._model.layout, 200)
    numbers, levels = table.numbers(slice(None)).toarray(), [0.1, 0.5, 0.9]
    assert_allclose(
        np.nanquantile(numbers, levels, axis=0),
        X.iloc[:, :4].quantile(levels),
        0.1,
        0.05,
    )
    assert_allclose(np.isnan(numbers).mean(axis=0), [0, 0, 0, 0.25], atol=0.02)
    shares = [np.mean(table.codes == code) for code in (0, 1, -2)]
    assert_allclose(shares, [0.6, 0.3, 0.1], atol=0.02)


def test_memory_beyond_the_result_does_not_grow_with_the_rows():
    model, peaks = small().fit(NUMBERS, SIGNAL > 0), []
    explain(model, NUMBERS[:2])
    for X in (np.tile(NUMBERS, (n, 1)) for n in (10, 100)):
        tracemalloc.start()
        size = explain(model, X, n_permutations=2).values.nbytes
        peaks.append(tracemalloc.get_traced_memory()[1] - 2 * size)
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_pipelines_and_searches_are_unwrapped():
    X = pd.DataFrame(50 * NUMBERS, columns=[*"abcd"])
    pipeline = make_pipeline(StandardScaler(), small(max_iter=3))
    search = GridSearchCV(pipeline, {}, cv=2).fit(X, SIGNAL > 0)
    result = explain(search, X[:5], background=X[5:9])
    assert_adds_up(result, search, X[:5])
    assert_allclose(result.base_values[0], search.predict_proba(X[5:9]).mean(axis=0))
    assert result.feature_names == [*"abcd"]


def test_shap_plots_the_result_as_it_is(shop_model):
    shap = pytest.importorskip("shap")
    classifier = small(max_iter=3).fit(TABLE, SALES > 2)
    by_class = explain(classifier, TABLE[:30], n_permutations=2)
    assert by_class.output_names == ["False", "True"]
    for result in explain(shop_model, TABLE[:30], n_permutations=2), by_class[..., 1]:
        for plot, shown in (
            ("waterfall", result[3]),
            ("beeswarm", result),
            ("bar", result),
        ):
            ax = getattr(shap.plots, plot)(shown, show=False)
            assert any("shop" in label.get_text() for label in ax.get_yticklabels())
            ax.figure.clear()


def test_shap_is_not_needed(shop_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    assert_adds_up(explain(shop_model, TABLE[:2]), shop_model, TABLE[:2])


def test_what_cannot_be_explained_is_refused(shop_model):
    with pytest.raises(NotFittedError):
        explain(SRSDNNClassifier(), NUMBERS)
    with pytest.raises(TypeError, match="classifier or a regressor"):
        explain(small(SparseRBMTransformer, max_iter=1).fit(NUMBERS), NUMBERS)
    with pytest.raises(ValueError, match="n_permutations"):
        explain(shop_model, TABLE, n_permutations=0)
    with pytest.raises(ValueError, match="background must have the columns of X"):
        explain(shop_model, TABLE, background=TABLE[["size"]])
