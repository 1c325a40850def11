import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sksparse_dnn._core.activations import LOGISTIC
from sksparse_dnn._core.optimizers import SGD, Adam, rate_factor
from sksparse_dnn._core.penalties import ResponsePenalty, soft_threshold
from sksparse_dnn._core.stack import Coefficients, State


def run(kind, gradients, start, members, momentum, n_weights=0, n_hidden=0):
    state, buffer = State(start.copy()), np.empty_like(start)
    coefficients = Coefficients.of_stack(members, float)
    optimizer = kind(state, buffer, coefficients, momentum, n_weights, n_hidden)
    for gradient in gradients:
        buffer[...] = gradient
        optimizer.step(0.5)
    return state.parameters


@pytest.mark.parametrize("size", [7, 40_000, 70_000])
def test_adam_is_the_textbook_update(size):
    gradients = np.random.default_rng(0).normal(size=(6, 3, size))
    rates = np.array([[0.1], [0.2], [0.3]])
    expected, m, v = np.zeros((3, 3, size))
    for t, g in enumerate(gradients, 1):
        m, v = 0.8 * m + 0.2 * g, Adam.BETA_2 * v + (1 - Adam.BETA_2) * g**2
        root = np.sqrt(v / (1 - Adam.BETA_2**t))
        expected -= 0.5 * rates * m / (1 - 0.8**t) / (root + Adam.EPSILON)
    members = [Coefficients(rate) for rate in rates[:, 0]]
    assert_allclose(run(Adam, gradients, 0 * m, members, 0.8), expected, atol=1e-12)


@pytest.mark.parametrize("momentum", [0.0, 0.9])
def test_sgd_with_a_squared_penalty_on_the_weights_alone(momentum):
    gradients = np.random.default_rng(0).normal(size=(5, 1, 4))
    expected, velocity = np.ones((1, 4)), 0
    for g in gradients:
        velocity = momentum * velocity - 0.05 * (g + 0.3 * expected * [1, 1, 1, 0])
        expected = expected + velocity
    members = [Coefficients(0.1, weight_l2=0.3)]
    assert_allclose(
        run(SGD, gradients, np.ones((1, 4)), members, momentum, 3), expected
    )


def test_decay_and_weight_l1_touch_only_their_weights():
    members = [Coefficients(0.1, decay=0.5), Coefficients(0.1, weight_l1=0.5)]
    result = run(SGD, np.zeros((16, 2, 3)), np.ones((2, 3)), members, 0.0, 2, 1)
    assert_allclose(result, [[np.exp(-0.4), np.exp(-0.4), 1], [0.6, 1, 1]])


@pytest.mark.parametrize("kind, rate", [(SGD, 0.02), (Adam, 0.02)])
def test_weight_l1_reaches_the_lasso_solution(kind, rate):
    target, state = np.array([[2.0, -1.0, 0.2]]), State(np.ones((1, 3)))
    gradient = np.empty((1, 3))
    coefficients = Coefficients.of_stack([Coefficients(rate, weight_l1=0.5)], float)
    optimizer = kind(state, gradient, coefficients, 0.9, 3, 3)
    for _ in range(1000):
        gradient[...] = state.parameters - target
        optimizer.step(1.0)
    assert_allclose(state.parameters, [[1.5, -0.5, 0]], rtol=1e-3)


def test_soft_threshold_leaves_exact_zeros():
    weights = np.array([[-2.0, -0.2, 0.5, 1.5]])
    soft_threshold(weights, np.array([[0.5]]))
    assert_array_equal(weights, [[-1.5, 0, 0, 1]])


def test_schedules():
    cosine = [rate_factor("cosine", p, 1) for p in (0, 0.05, 0.1, 0.55, 1)]
    assert_allclose(cosine, [0, 0.5, 1, 0.5, 0], atol=1e-12)
    assert rate_factor("constant", 0.9, 5) == 1
    first, peak, late = (rate_factor("stream", 0.5, step) for step in (1, 30, 10_000))
    assert first < 0.1 < 0.9 < peak and 0 < late < 0.2


def test_running_mean_spans_about_a_hundred_rows():
    state, coefficients = (
        State(np.empty(0)),
        Coefficients.of_stack([Coefficients(1, kl=1)]),
    )
    penalty = ResponsePenalty(LOGISTIC, coefficients, state, True, False)
    for level in (0.2, 0.7):
        responses = np.full((1, 2, 10), level)
        penalty.gradient(responses, np.full((1, 1, 10), 0.1), np.empty_like(responses))
    assert_allclose(state.mean_activity, 0.25)
