"""Each kind of model, against its own predictions."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ESTIMATORS, mixed_table, noisy_sum, small
from numpy.testing import assert_array_equal
from saved_models.cases import CASES
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderRegressor,
    SRSDNNClassifier,
    SRSDNNRegressor,
    export,
)

SAVED = Path(__file__).parents[1] / "saved_models"
X, Y = noisy_sum(300)


def shops(n_rows=900, seed=0, n_shops=30):
    """Return a table that needs every kind of input, and a target."""
    rng = np.random.default_rng(seed)
    shop, item = rng.integers(n_shops, size=(2, n_rows))
    size, age, debt = rng.normal(size=(3, n_rows))
    table = pd.DataFrame(
        {
            "size": np.exp(size),
            "shop": pd.Series([f"s{n}" for n in shop]).mask(rng.random(n_rows) < 0.1),
            "age": np.where(rng.random(n_rows) < 0.1, np.nan, age),
            "item": pd.Categorical(item // 2),
            "debt": np.where(rng.random(n_rows) < 0.1, -9999, debt),
            "serial": 1e12 + rng.normal(size=n_rows),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "rooms": rng.integers(4, size=n_rows),
            "constant": 7.0,
        }
    )
    return table, size + np.sin(shop) + np.cos(item) + age + (table["serial"] - 1e12)


def harder(table):
    """Return versions of a table with gaps, and with numbers beyond their range."""
    numbers = table.select_dtypes("number")
    centre = numbers.median()
    moved = (centre + factor * (numbers - centre) for factor in (1.3, -3, 1e6))
    is_gap = np.random.default_rng(0).random(table.shape) < 0.3
    return [table.mask(is_gap), *(table.assign(**each) for each in moved)]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_mixed_table(check, kind):
    table, y = shops()
    model = small(kind)
    model.fit(table, np.digitize(y, [-1, 1]) if is_classifier(model) else 1e9 + y)
    check(model, table, shops(seed=1, n_shops=40)[0], table[:1], *harder(table))
    if kind is not SparseRBMTransformer:
        names = " ".join(model.encoded_feature_names_)
        for part in (
            "size (normal score)",
            "size (table 2)",
            "age (missing)",
            "shop (table 8)",
            "colour (table 4)",
        ):
            assert part in names


@pytest.mark.parametrize(
    "kind, params, y",
    [
        (SRSDNNClassifier, {"activation": "tanh"}, Y > 0),
        (SRSDNNClassifier, {"activation": "logistic", "n_networks": 1}, 2.0 * (Y > 0)),
        (SRSDNNClassifier, {"loss": "squared_error"}, X[:, :3].argmax(axis=1)),
        (SRSDNNClassifier, {"loss": "squared_error"}, X[:, :3] > 0),
        (SRSDNNClassifier, {}, 1 * (X[:, :3] > 0)),
        (SRSDNNRegressor, {"loss": "poisson"}, np.exp(Y / 3).round()),
        (SRSDNNRegressor, {"loss": "absolute_error"}, Y),
        (SRSDNNRegressor, {"loss": "quantile", "quantile": [0.5, 0.51, 0.49]}, Y),
        (SRSDNNRegressor, {"preprocessing": None}, np.c_[1e-9 * Y, 1e40 * X[:, 0]]),
        (SRSDNNRegressor, {"hidden_layer_sizes": (5,)}, Y[:, None]),
        (SparseSemiAutoencoderRegressor, {"hidden_layer_sizes": (9, 7, 5)}, Y),
        # X is noise, so longer training would leave no spread to compare errors with.
        (SparseRBMTransformer, {"visible_units": "bernoulli", "max_iter": 1}, None),
    ],
)
def test_each_link_and_layout(check, kind, params, y):
    check(small(kind, **params).fit(X, y), X, 3 * X, X.astype(np.float32))


def test_any_number_of_rows_gives_the_same_rows(check, run):
    pytest.importorskip("onnxruntime", reason="The reference evaluator needs a row.")
    model = small(SRSDNNRegressor).fit(X, Y)
    graph = check(model, X, *(X[:n] for n in (1, 2, 63, 64, 65, 129)))
    with pytest.raises(AssertionError, match="ONNXRuntimeError"):
        run(graph, {"X": X[:0]})


def test_sparse_numbers(check):
    rng = np.random.default_rng(0)
    rows = sparse.random_array(
        (300, 1500), density=0.01, random_state=rng, format="csr"
    )
    y = rows @ rng.normal(size=1500)
    rows.data[::50] = np.nan
    model = small(SRSDNNRegressor).fit(rows, y)
    assert model._model.layout.numbers.n_dense == 0
    check(model, rows, -10 * rows)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_sparse_numbers_among_dense_ones_and_categories(check, kind):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 900)) * (rng.random((300, 900)) < 0.02)
    rows[:, 400:408] = X
    rows[:, 5] = np.arange(300) % 7
    rows[:, 3] = np.arange(300) == 7
    rows[::150, [3, 401]] = np.nan
    model = small(kind, categorical_features=[5])
    model.fit(rows, Y > 0 if is_classifier(model) else Y)
    numbers = model._model.layout.numbers
    assert 3 in numbers.fields[numbers.n_dense :]
    assert 400 in numbers.fields[: numbers.n_dense]
    check(model, rows, sparse.csr_array(-2 * rows))


@pytest.mark.parametrize("kind", [SRSDNNRegressor, SparseSemiAutoencoderRegressor])
def test_members_of_different_widths(check, kind):
    table, y = shops()
    model = kind(n_networks=3, max_iter=3, random_state=0).fit(table, y)
    assert len({each["hidden_layer_sizes"] for each in model.member_settings_}) == 3
    check(model, table, *harder(table))


@pytest.mark.parametrize("kind", [SRSDNNRegressor, SparseRBMTransformer])
def test_categories_alone(check, kind):
    table, y = shops()
    table = table[["shop", "colour", "item"]]
    check(small(kind).fit(table, y), table, *harder(table))


@pytest.mark.parametrize("columns", [["shop", "colour"], ["shop", "size", "colour"]])
def test_wide_tables_from_a_pretrained_rbm(check, columns):
    table, y = shops()
    table = table[columns]
    rbm = FrozenEstimator(small(SparseRBMTransformer).fit(table))
    model = small(
        SRSDNNRegressor,
        hidden_layer_sizes=(12, 8),
        activation="logistic",
        pretrained=rbm,
    )
    model.fit(table, y)
    assert "colour=red" in model.encoded_feature_names_
    check(model, table, *harder(table))


def test_a_stream_that_meets_new_categories_and_ranges(check):
    (table, y), (later, later_y) = shops(n_shops=10), shops(seed=1)
    later["size"] *= 30
    model = small(SRSDNNRegressor).partial_fit(table, y).partial_fit(later, later_y)
    check(model, later, table, *harder(later))


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(SAVED.glob("v*/*.pkl")) if path.stem in CASES],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_saved_models_of_each_format(check, path):
    model = pickle.loads(path.read_bytes())
    rows, _, queries = CASES[path.stem].data()
    check(model, rows, *queries.values())


def test_a_pruned_model_is_small_and_holds_no_optimiser_state(check):
    params = {"hidden_layer_sizes": (256, 128), "max_iter": 8, "early_stopping": False}
    dense, pruned = (
        small(SRSDNNRegressor, weight_sparsity=share, **params).fit(X, Y)
        for share in (0.0, 0.98)
    )
    dense_size, pruned_size = (check(m, X).ByteSize() for m in (dense, pruned))
    # Pruning spares the knots, at 12 bytes each, and both networks' narrow tables.
    numbers = pruned._model.layout.numbers
    spared = len(numbers.knots.positions) * (12 + 2 * 4 * numbers.table_width)
    assert dense_size - spared > 15 * (pruned_size - spared)
    n_weights = 2 * sum(weights.size for weights in dense.coefs_)
    assert dense_size < 1.1 * 4 * n_weights


def test_a_pruned_model_without_tables_is_small_as_a_whole(check):
    params = {"hidden_layer_sizes": (256, 128), "max_iter": 8, "early_stopping": False}
    signs = np.sign(np.random.default_rng(0).normal(size=(300, 48)))
    dense, pruned = (
        small(SRSDNNRegressor, weight_sparsity=share, **params).fit(signs, Y)
        for share in (0.0, 0.98)
    )
    assert check(dense, signs).ByteSize() > 15 * check(pruned, signs).ByteSize()


def test_values_of_tables_that_no_weight_reads_are_not_stored(check):
    model = small(SRSDNNRegressor, n_networks=1, weight_sparsity=0.95).fit(X, Y)
    architecture, parameters, first_matrix = model._model.networks()[0]
    is_read = first_matrix[architecture.inputs.n_dense :].any(axis=1)
    assert 0 < is_read.sum() < len(is_read)
    values = [
        value for table in architecture.tables(parameters)[:-1] for value in table[0]
    ]
    stored = check(model, X).SerializeToString()
    assert_array_equal([value.tobytes() in stored for value in values], is_read)


@pytest.mark.parametrize("share", [0.9, 0.99])
def test_tables_that_are_pruned_away(check, share):
    table, y = shops()
    model = small(SRSDNNRegressor, hidden_layer_sizes=(16,), weight_sparsity=share)
    check(model.fit(table, y), table, *harder(table))


def test_searches_and_frozen_estimators_export_their_model():
    search = GridSearchCV(small(SRSDNNRegressor), {"alpha": [0.0]}, cv=2)
    with pytest.raises(NotFittedError):
        export.to_onnx(search)
    best = search.fit(X, Y).best_estimator_
    for wrapper in (search, FrozenEstimator(best)):
        assert export.to_onnx(wrapper) == export.to_onnx(best)
        assert_array_equal(export.onnx_inputs(wrapper, X)["X"], X)


def test_other_models_are_refused():
    with pytest.raises(NotFittedError):
        export.to_onnx(small())
    pipeline = make_pipeline(small(SparseRBMTransformer), LogisticRegression())
    with pytest.raises(TypeError, match="register_converters"):
        export.to_onnx(pipeline.fit(*mixed_table()))


def test_only_writing_a_graph_needs_onnx():
    script = (
        "import sys; sys.modules.update(onnx=None, skl2onnx=None); "
        "import sksparse_dnn; sksparse_dnn.export.to_onnx(None)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert b"pip install 'sksparse_dnn[onnx]'" in result.stderr.splitlines()[-1]
