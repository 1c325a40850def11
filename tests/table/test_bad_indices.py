"""Arguments that would send a kernel beyond its arrays are refused first."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import output, small
from scipy import sparse

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier, SRSDNNRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("kind", [SRSDNNClassifier, SparseRBMTransformer])
@pytest.mark.parametrize("index", [-1, 50])
def test_a_csr_matrix_with_an_index_out_of_range(kind, index):
    X, y = sparse.eye_array(50, format="csr"), np.arange(50) % 2
    model = small(kind, max_iter=1).fit(X, y)
    X.indices[3] = index
    for call in (model.fit, model.partial_fit, lambda X, _: output(model, X)):
        with pytest.raises(ValueError, match="ind"):
            call(X, y)


def test_a_csc_matrix_with_an_index_out_of_range():
    # An unchecked conversion writes beyond SciPy's arrays, and can end the process.
    script = """
from scipy import sparse
from sksparse_dnn import SparseRBMTransformer
X = sparse.csc_array(([1.0, 1.0], [0, -1], [0, 1, 2]), shape=(2, 2))
SparseRBMTransformer().fit(X)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 1 and "ValueError: ind" in run.stderr


@pytest.mark.parametrize("kind", [SRSDNNClassifier, SRSDNNRegressor])
@pytest.mark.parametrize("shape", [(50,), (50, 2), (50, 4), (49, 3)])
def test_targets_of_another_shape(kind, shape):
    rng = np.random.default_rng(0)
    X, y, other = (rng.integers(2, size=s) for s in [(50, 9), (50, 3), shape])
    model = small(kind, max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match=r"columns|rows|samples"):
        model.partial_fit(X, other)
    with pytest.raises(ValueError, match=r"columns|rows|samples"):
        model.fit(X, y, X_val=X, y_val=other)
