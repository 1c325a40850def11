import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.activations import LOGISTIC, RELU, TANH, activate

compiled_activate = entry_point(activate)


@pytest.mark.parametrize(
    "activation, function",
    [(RELU, lambda z: np.maximum(z, 0)), (LOGISTIC, expit), (TANH, np.tanh)],
)
def test_responses_are_exact_to_single_precision_over_all_sizes(activation, function):
    sizes = np.r_[0, np.geomspace(1e-10, 1e30, 2000), np.inf, np.nan]
    z = np.r_[sizes, -sizes].astype(np.float32)
    expected = function(z.astype(float))
    compiled_activate(activation, z)
    assert_allclose(z, expected, rtol=2e-5, atol=1e-25)
