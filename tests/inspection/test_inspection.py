import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier
from sksparse_dnn.inspection import input_information


def linear_rbm(X, n_units, **params):
    """Return an RBM whose weights are so small that its units are linear."""
    rbm = SparseRBMTransformer(n_units, max_iter=1, random_state=0, **params).fit(X)
    rbm.components_ = np.random.default_rng(0).normal(0, 1e-3, rbm.components_.shape)
    return rbm


def normal(*shape):
    return np.random.default_rng(1).normal(size=shape)


@pytest.mark.parametrize("n_units", [2, 5, 10])
def test_k_linear_units_hold_k_of_the_independent_columns(n_units):
    X = normal(1500, 10)
    assert_allclose(
        input_information(linear_rbm(X, n_units), X), [n_units / 10], atol=0.02
    )


def test_each_layer_agrees_with_explicit_leave_one_out():
    X = normal(100, 5) * [1, 2, 1, 0.5, 1]
    model = SRSDNNClassifier(
        (4, 2), activation="tanh", preprocessing=None, max_iter=2, random_state=0
    ).fit(X, X[:, 0] > 0)
    expected = [
        r2_score(X, cross_val_predict(LinearRegression(), layer, X, cv=LeaveOneOut()))
        for layer in model.hidden_responses(X)
    ]
    assert_allclose(input_information(model, X), expected, atol=0.02)


def test_a_layer_wider_than_the_sample_gains_nothing_by_memorising():
    X = normal(40, 2000)
    assert input_information(linear_rbm(X, 60), X)[0] < 0.05


def test_silent_units_hold_nothing():
    X = normal(50, 4)
    rbm = linear_rbm(X, 3)
    rbm.components_[:] = 0
    assert input_information(rbm, X).tolist() == [0]


def test_categories_count_and_constants_do_not():
    X = pd.DataFrame(normal(600, 2), columns=["a", "b"])
    X["constant"], X["kind"] = 1.0, ["u", "v"] * 300
    X.loc[::3, "a"] = np.nan
    rbm = linear_rbm(X, 8)
    assert input_information(rbm, X)[0] > 0.99
    is_kind = np.array([name.startswith("kind") for name in rbm.encoded_feature_names_])
    rbm.components_[:, is_kind] = 0
    # What is left is a and b, out of those and the two kinds.
    assert input_information(rbm, X)[0] == pytest.approx(2 / 4, abs=0.02)


def test_wide_sparse_input_is_never_made_dense():
    X = sparse.random_array((300, 100_000), density=1e-4, format="csr", random_state=0)
    rbm = linear_rbm(X, 4)
    tracemalloc.start()
    (information,) = input_information(rbm, X.tocoo(), max_samples=250)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert information < 0.1
    assert peak < 50e6  # The dense rows would take 200 MB.


def test_a_pipeline_and_a_sample_of_rows_give_the_same_answer():
    X = normal(1000, 6) * 50
    pipeline = make_pipeline(
        StandardScaler(), SparseRBMTransformer(3, max_iter=1, random_state=0)
    )
    expected = input_information(pipeline.fit(X)[-1], pipeline[0].transform(X))
    assert_allclose(input_information(pipeline, X), expected)
    assert_allclose(
        input_information(pipeline, X.tolist(), max_samples=500), expected, atol=0.03
    )


def test_what_cannot_be_measured_is_refused():
    X = normal(20, 3)
    rbm = linear_rbm(X, 2)
    with pytest.raises(ValueError, match="No column of X varies"):
        input_information(rbm, np.ones((5, 3)))
    with pytest.raises(ValueError, match="at least 3"):
        input_information(rbm, X[:2])
    with pytest.raises(NotFittedError):
        input_information(SparseRBMTransformer(), X)
    with pytest.raises(TypeError, match="estimator of sksparse_dnn"):
        input_information(StandardScaler().fit(X), X)


def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, sksparse_dnn; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
