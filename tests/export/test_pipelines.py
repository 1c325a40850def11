"""Pipelines that skl2onnx converts."""

import numpy as np
import pandas as pd
import pytest
import skl2onnx
from helpers import ESTIMATORS, noisy_sum, output, small
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sksparse_dnn import SparseRBMTransformer, SRSDNNRegressor, export

X, Y = noisy_sum(300)
LABELS = np.array(["low", "mid", "ü high"])[np.digitize(Y, [-1, 1])]
TABLE = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "city": LABELS[::-1]})


@pytest.fixture(autouse=True)
def _register():
    export.register_converters()


def assert_close(found, expected):
    assert_allclose(
        found, expected.reshape(len(found), -1), atol=1e-4 * np.ptp(expected)
    )


def by_column(table):
    return {name: table[[name]].to_numpy() for name in table}


@pytest.mark.parametrize("dtype, opset", [("f4", None), ("f8", None), ("f4", 13)])
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_pipeline_that_ends_in_each_estimator(run, kind, dtype, opset):
    pipeline, rows = make_pipeline(StandardScaler(), small(kind)), X.astype(dtype)
    pipeline.fit(rows, LABELS if is_classifier(pipeline) else Y)
    options = {"zipmap": False} if is_classifier(pipeline) else None
    graph = skl2onnx.to_onnx(pipeline, rows[:1], options=options, target_opset=opset)
    (found,) = run(graph, {"X": rows})
    assert_close(found[-1], output(pipeline, rows))
    if is_classifier(pipeline):
        assert_array_equal(found[0], pipeline.predict(rows))


@pytest.mark.parametrize("y", [LABELS, Y > 0, 10 * (Y > 0)])
def test_probabilities_come_by_class_by_default(run, y):
    pytest.importorskip("onnxruntime", reason="The reference evaluator has no ZipMap.")
    rows = X.astype("f4")
    pipeline = make_pipeline(StandardScaler(), small()).fit(rows, y)
    ((labels, by_class),) = run(skl2onnx.to_onnx(pipeline, rows[:1]), {"X": rows})
    assert_array_equal(labels, pipeline.predict(rows))
    found = [[row[label] for label in pipeline.classes_] for row in by_class]
    assert_close(found, pipeline.predict_proba(rows))


def test_several_labels(run):
    pipeline = make_pipeline(StandardScaler(), small()).fit(X, 1 * (X[:, :3] > 0))
    graph = skl2onnx.to_onnx(pipeline, X[:1], options={"zipmap": False})
    assert_array_equal(run(graph, {"X": X})[0][0], pipeline.predict(X))


def test_the_rbm_can_come_before_other_steps(run):
    rbms = small(SparseRBMTransformer), small(SparseRBMTransformer)
    pipeline = make_pipeline(*rbms, Ridge()).fit(X, Y)
    ((found,),) = run(skl2onnx.to_onnx(pipeline, X[:1]), {"X": X})
    assert_close(found, pipeline.predict(X))


def test_a_network_cannot_come_before_other_steps():
    pipeline = make_pipeline(small(SRSDNNRegressor), StandardScaler()).fit(X, Y)
    with pytest.raises(ValueError, match="must be the last step"):
        skl2onnx.to_onnx(pipeline, X[:1])


@pytest.mark.parametrize("is_encoded", [False, True])
def test_a_frame_with_text(run, is_encoded):
    table = TABLE.assign(shop=[f"s{n % 20}" for n in range(300)])
    encoder = make_column_transformer(
        (StandardScaler(), ["x", "z"]), (OneHotEncoder(), ["city"])
    )
    pipeline = make_pipeline(*[encoder] * is_encoded, small(SRSDNNRegressor))
    table = table.drop(columns=["shop"] * is_encoded).astype({"x": "f4", "z": "f4"})
    graph = skl2onnx.to_onnx(pipeline.fit(table, Y), table[:1])
    assert_close(run(graph, by_column(table))[0][0], pipeline.predict(table))


def test_categories_held_as_numbers(run):
    rows = np.c_[X, np.arange(300) % 20 / 10].astype("f4")
    model = small(SRSDNNRegressor, categorical_features=[8]).fit(rows, Y)
    ((found,),) = run(skl2onnx.to_onnx(make_pipeline(model), rows[:1]), {"X": rows})
    assert_close(found, model.predict(rows))


def test_inputs_that_cannot_work_are_refused():
    model = small(SRSDNNRegressor).fit(TABLE, Y)
    for width, opset, error, message in [
        (3, None, TypeError, "Column 2 holds text"),
        (4, None, ValueError, "fitted on 3 columns"),
        (3, 12, ValueError, "target_opset of 13"),
    ]:
        types = [("X", FloatTensorType([None, width]))]
        with pytest.raises(error, match=message):
            skl2onnx.convert_sklearn(model, initial_types=types, target_opset=opset)
    with pytest.raises(ValueError, match="order"):
        skl2onnx.to_onnx(model, TABLE[["z", "x", "city"]])


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda net: make_pipeline(net, Ridge()),
        lambda net: make_union(net, StandardScaler()),
        lambda net: make_pipeline(make_union(make_pipeline(net)), Ridge()),
        lambda net: make_column_transformer((net, [0, 1])),
    ],
)
def test_a_network_that_transforms_is_never_converted_to_its_predictions(wrap, width):
    model = wrap(small(SRSDNNRegressor, hidden_layer_sizes=(width,), activation="tanh"))
    with pytest.raises(ValueError, match="rather than to its transform"):
        skl2onnx.to_onnx(model.fit(X, Y), X[:1])


def test_the_rbm_can_be_in_a_union(run):
    union = make_union(small(SparseRBMTransformer), StandardScaler()).fit(X)
    ((found,),) = run(skl2onnx.to_onnx(union, X[:1]), {"X": X})
    assert_close(found, union.transform(X))
