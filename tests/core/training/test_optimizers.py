import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn._core.architecture import Sections
from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.penalties import soft_threshold
from sksparse_dnn._core.training import schedules
from sksparse_dnn._core.training.averaging import Average, update_average
from sksparse_dnn._core.training.optimizers import (
    BETA_2,
    EPSILON,
    Optimizer,
    take_step,
)
from sksparse_dnn._core.training.schedules import rate_factor
from sksparse_dnn._core.training.state import State

NO_LOOKUPS = np.empty(0, np.int64), 1

compiled_step = entry_point(take_step)


def run(optimizer, gradients, state, n_weights=0, n_hidden=0):
    size = len(state.parameters)
    sections = Sections(0, n_hidden, n_weights, size, size)
    for gradient in gradients:
        compiled_step(optimizer, 0.5, sections, NO_LOOKUPS, gradient, state)
    return state.parameters


def ones(size):
    return State.of(np.ones(size), 0)


@pytest.mark.parametrize("size, rate", [(7, 0.1), (40_000, 0.2), (70_001, 0.3)])
def test_adam_is_the_textbook_update(size, rate):
    gradients = np.random.default_rng(0).normal(size=(6, size))
    expected, m, v = np.zeros((3, size))
    for t, g in enumerate(gradients, 1):
        m, v = 0.8 * m + 0.2 * g, BETA_2 * v + (1 - BETA_2) * g**2
        root = np.sqrt(v / (1 - BETA_2**t))
        expected -= rate * m / (1 - 0.8**t) / (root + EPSILON)
    optimizer, state = Optimizer(True, rate, 0.8), State.of(np.zeros(size), 0)
    found = run(optimizer, gradients, state, size - 2, size - 4)
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("momentum", [0.0, 0.9])
def test_sgd_with_a_squared_penalty_on_the_weights_alone(momentum):
    gradients = np.random.default_rng(0).normal(size=(5, 4))
    expected, velocity = np.ones(4), 0
    for g in gradients:
        velocity = momentum * velocity - 0.05 * (g + 0.3 * expected * [1, 1, 1, 0])
        expected = expected + velocity
    optimizer = Optimizer(False, 0.05, momentum, l2=0.3)
    assert_allclose(run(optimizer, gradients, ones(4), 3, 1), expected)


@pytest.mark.parametrize(
    "term, expected", [("decay", np.exp([-0.4, -0.4, 0])), ("l1", [0.6, 1, 1])]
)
def test_decay_and_weight_l1_touch_only_their_weights(term, expected):
    optimizer = Optimizer(False, 0.05, 0.0, **{term: 0.5})
    assert_allclose(run(optimizer, np.zeros((16, 3)), ones(3), 2, 1), expected)


@pytest.mark.parametrize("is_adam", [False, True])
def test_weight_l1_reaches_the_lasso_solution(is_adam):
    target, state = np.array([2.0, -1.0, 0.2]), ones(3)
    gradients = (state.parameters - target for _ in range(1000))
    found = run(Optimizer(is_adam, 0.02, l1=0.5), gradients, state, 3, 3)
    assert_allclose(found, [1.5, -0.5, 0], rtol=1e-3)


@pytest.mark.parametrize("is_adam", [False, True])
def test_only_the_used_lookups_move_and_they_move_as_other_weights(is_adam):
    optimizer, state = Optimizer(is_adam, 0.1, decay=0.5, l1=0.1), ones(8)
    gradients = np.random.default_rng(0).normal(size=(3, 8))
    for gradient in gradients:
        used = np.array([2, 0]), 2
        compiled_step(optimizer, 0.5, Sections(6, 8, 8, 8, 8), used, gradient, state)
    expected = run(optimizer, gradients, ones(8), 8, 8)
    expected[2:4] = 1
    assert_allclose(state.parameters, expected, rtol=1e-12)
    assert not state.first_moment[2:4].any() and not state.second_moment[2:4].any()


@pytest.mark.parametrize("is_adam", [False, True])
def test_pruned_weights_stay_at_zero(is_adam):
    state = ones(4)._replace(mask=np.array([True, False]))
    found = run(Optimizer(is_adam, 0.1), np.ones((3, 4)), state, 3, 2)
    assert_array_equal(found == 0, [False, True, False, False])


@pytest.mark.parametrize("is_adam", [False, True])
@pytest.mark.parametrize("l1", [0.0, 100.0])
def test_a_step_never_hides_a_nan(is_adam, l1):
    gradients = np.array([[np.nan] * 99, [1.0] * 99])
    found = run(Optimizer(is_adam, 0.1, l1=l1), gradients, ones(99), 66, 33)
    assert np.isnan(found).all()


def test_soft_threshold_leaves_exact_zeros():
    shrunk = [soft_threshold(weight, 0.5) for weight in (-2.0, -0.2, 0.5, 1.5)]
    assert_array_equal(shrunk, [-1.5, 0, 0, 1])


def test_schedules():
    cosine = [rate_factor(schedules.COSINE, 0.1, p, 1) for p in (0, 0.05, 0.1, 0.55, 1)]
    assert_allclose(cosine, [0, 0.5, 1, 0.5, 0], atol=1e-12)
    assert rate_factor(schedules.CONSTANT, 0.1, 0.9, 5) == 1
    first, peak, late = (
        rate_factor(schedules.STREAM, 0.1, 0.5, n) for n in (1, 30, 10_000)
    )
    assert first < 0.1 < 0.9 < peak and 0 < late < 0.2
    assert rate_factor(schedules.SETTLED_STREAM, 0.1, 0.5, 30) < 0.2


def test_the_average_blends_when_due_and_keeps_zeros_and_nans():
    average, parameters = Average(np.ones(3), 2, 0.25), np.array([5, 0, np.nan])
    update_average(average, parameters, 3)
    assert_array_equal(average.parameters, 1)
    update_average(average, parameters, 2)
    assert_array_equal(average.parameters, [2, 0, np.nan])
