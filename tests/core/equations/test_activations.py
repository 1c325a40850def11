import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.activations import (
    ACTIVATIONS,
    LOGISTIC,
    RELU,
    TANH,
    activate,
    sample_states,
)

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


@pytest.mark.parametrize(
    "name, mean", [("logistic", 0.3), ("tanh", -0.4), ("relu", 4.0)]
)
def test_states_are_noisy_around_the_response(name, mean):
    states = np.empty(20_000)
    with np.errstate(over="ignore"):
        sample_states(ACTIVATIONS[name], np.full(20_000, mean), 0, states)
    assert states.mean() == pytest.approx(mean, abs=0.02)
    assert states.std() > 0.4
