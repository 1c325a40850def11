import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn._core.architecture import WIDE, Architecture, Inputs
from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.activations import RELU
from sksparse_dnn._core.equations.penalties import soft_threshold
from sksparse_dnn._core.training import schedules
from sksparse_dnn._core.training.averaging import Average, update_average
from sksparse_dnn._core.training.groups import machine_groups, network_groups
from sksparse_dnn._core.training.optimizers import (
    ADAM,
    MUON,
    SGD,
    Optimizer,
    next_pace,
    update_entries,
    update_matrices,
)
from sksparse_dnn._core.training.schedules import rate_factor
from sksparse_dnn._core.training.state import State

NO_BASES = np.empty((0, 0, 0))
SOLVERS = pytest.mark.parametrize("solver", [SGD, ADAM, MUON])


@entry_point
def step(optimizer, groups, used, weight, gradient, state):
    pace = next_pace(optimizer, 0.5, weight, state)
    update_entries(pace, groups.entries, used, gradient, state)
    update_matrices(pace, groups, gradient, state)


def train(optimizer, shape, gradients, state, used=(), bases=NO_BASES, weight=1.0):
    groups = network_groups(optimizer, shape, bases)
    for gradient in gradients:
        step(optimizer, groups, np.array(used, int), weight, gradient.copy(), state)
    return state.parameters


def chain(n_inputs):
    """Return a network of some hidden weights, an output weight and two biases."""
    return Architecture.of(Inputs.of(n_inputs), (1, 1), RELU)


def run(optimizer, gradients, state):
    return train(optimizer, chain(len(state.parameters) - 3), gradients, state)


def adam_steps(gradients, beta_1, beta_2):
    """Yield the textbook's steps for a rate of 1."""
    m = v = 0
    for t, g in enumerate(gradients, 1):
        m = beta_1 * m + (1 - beta_1) * g
        v = beta_2 * v + (1 - beta_2) * g**2
        yield m / (1 - beta_1**t) / (np.sqrt(v / (1 - beta_2**t)) + 1e-8)


def muon_steps(gradients, mask):
    """Yield Muon's steps for a rate of 1, by way of the singular values."""
    momentum = 0
    for g in gradients:
        momentum = 0.95 * momentum + g
        u, s, vt = np.linalg.svd(mask * (g + 0.95 * momentum), full_matrices=False)
        s /= np.linalg.norm(s)
        for _ in range(4):
            s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
        yield mask * (u * s @ vt)


def random_problem(shape, n_steps=4):
    """Return a state, a copy of its parameters, and some gradients."""
    rng = np.random.default_rng(0)
    start, *gradients = rng.normal(size=(n_steps + 1, shape.sections.total))
    return State.of(start.copy(), 0), start, np.array(gradients)


def ones(size):
    return State.of(np.ones(size), 0)


@pytest.mark.parametrize("size, rate", [(7, 0.1), (40_000, 0.2), (70_001, 0.3)])
def test_adam_is_the_textbook_update(size, rate):
    gradients = np.random.default_rng(0).normal(size=(6, size))
    expected = -rate * sum(adam_steps(gradients, 0.8, 0.99))
    found = run(Optimizer(ADAM, rate, 0.8), gradients, State.of(np.zeros(size), 0))
    assert_allclose(found, expected, atol=1e-12)


def test_adamw_decays_the_weights_apart_from_the_gradient():
    state, expected, gradients = random_problem(chain(3))
    kept = np.exp(-0.1 * 0.5 * np.array([1, 1, 1, 1, 0, 0]))
    for move in adam_steps(gradients, 0.9, 0.99):
        expected = kept * (expected - 0.1 * move)
    assert_allclose(run(Optimizer(ADAM, 0.1, decay=0.5), gradients, state), expected)


@pytest.mark.parametrize("momentum", [0.0, 0.9])
def test_sgd_with_a_squared_penalty_on_the_weights_alone(momentum):
    gradients = np.random.default_rng(0).normal(size=(5, 5))
    expected, velocity = np.ones(5), 0
    for g in gradients:
        velocity = momentum * velocity - 0.05 * (g + 0.3 * expected * [1, 1, 1, 0, 0])
        expected = expected + velocity
    optimizer = Optimizer(SGD, 0.05, momentum, l2=0.3)
    assert_allclose(run(optimizer, gradients, ones(5)), expected)


@pytest.mark.parametrize(
    "term, expected", [("decay", np.exp([-0.4, -0.4, 0, 0])), ("l1", [0.6, 1, 1, 1])]
)
def test_decay_and_weight_l1_touch_only_their_weights(term, expected):
    optimizer = Optimizer(SGD, 0.05, 0.0, **{term: 0.5})
    assert_allclose(run(optimizer, np.zeros((16, 4)), ones(4)), expected)


@pytest.mark.parametrize("solver", [SGD, ADAM])
def test_weight_l1_reaches_the_lasso_solution(solver):
    target = np.array([2.0, -1.0, 0.2, 1, 1, 1])
    state = ones(6)
    gradients = (state.parameters - target for _ in range(1000))
    found = run(Optimizer(solver, 0.02, l1=0.5), gradients, state)
    assert_allclose(found[:3], [1.5, -0.5, 0], rtol=1e-3)


def test_an_rbm_penalises_its_weights_alone():
    optimizer = Optimizer(SGD, 0.1, 0.0, l2=0.5, l1=1.0)
    groups = network_groups(optimizer, chain(1), NO_BASES)
    groups = groups._replace(entries=machine_groups(optimizer, 2, 4))
    state = ones(4)
    step(optimizer, groups, np.empty(0, int), 1.0, np.ones(4), state)
    assert_allclose(state.parameters, [0.75, 0.75, 0.9, 0.9])


@pytest.mark.parametrize("solver", [SGD, ADAM])
def test_only_the_used_wide_rows_move_and_they_move_as_other_weights(solver):
    optimizer = Optimizer(solver, 0.1, decay=0.5, l1=0.1)
    wide, dense = (
        Architecture.of(inputs, (2, 1), RELU, scaled=True)
        for inputs in (Inputs.of(1, [3], [WIDE]), Inputs.of(4))
    )
    state, start, gradients = random_problem(wide)
    expected = train(optimizer, dense, gradients, state.copy())
    is_idle = np.zeros(len(start), bool)
    wide.matrices(is_idle)[0][2] = True
    wide.scales(is_idle)[:, 2] = True
    expected[is_idle] = start[is_idle]
    assert_allclose(train(optimizer, wide, gradients, state, [2, 0]), expected, 1e-12)
    assert not state.first_moment[is_idle].any()
    assert not state.second_moment[is_idle].any()


@pytest.mark.parametrize("concatenate", [False, True])
@pytest.mark.parametrize("density", [1.0, 0.6])
@pytest.mark.parametrize("weight", [8.0, 2.0])
def test_muon_moves_each_hidden_matrix(concatenate, density, weight):
    inputs = Inputs.of(3, [2, 3], [2, WIDE])
    shape = Architecture.of(inputs, (7, 4, 3, 2), RELU, concatenate=concatenate)
    state, start, gradients = random_problem(shape)
    mask = np.random.default_rng(1).random(len(start)) < density
    state = state._replace(mask=mask[: shape.sections.hidden_weights])
    optimizer = Optimizer(MUON, 0.1, decay=0.5, full_weight=4.0)
    found = train(optimizer, shape, gradients, state, weight=weight)
    rate = 0.1 * min(weight / 4, 1)

    def hidden(flat):
        first, *upper, _ = shape.matrices(flat)
        return first[: inputs.n_values], *upper

    for layer, own_mask in enumerate(hidden(mask)):
        expected = hidden(start)[layer] * own_mask
        for move in muon_steps([hidden(g)[layer] for g in gradients], own_mask):
            expected = np.exp(-rate * 0.5) * expected - rate * move
        assert_allclose(hidden(found)[layer], expected, atol=1e-9)


def test_beside_muon_the_biases_follow_adam():
    shape = Architecture.of(Inputs.of(3), (4, 2), RELU)
    state, start, gradients = random_problem(shape)
    found = train(Optimizer(MUON, 0.08, decay=0.5), shape, gradients, state)
    expected = start - 0.025 * sum(adam_steps(gradients, 0.9, 0.95))
    assert_allclose(*(np.hstack(shape.biases(flat)) for flat in (found, expected)))


@pytest.mark.parametrize("sizes", [(9, 3), (2, 5), (4, 4)])
def test_a_table_with_a_basis_moves_as_adam_would_move_its_coefficients(sizes):
    shape = Architecture.of(Inputs.of(1, [*sizes, 3], [3, 2, 4]), (2, 1), RELU)
    state, _, gradients = random_problem(shape)
    rng = np.random.default_rng(1)
    bases = rng.normal(size=(2, max(sizes), 4))
    optimizer = Optimizer(ADAM, 0.1, basis_rate=0.3)
    groups = network_groups(optimizer, shape, bases).tables
    expected = []
    for k, size in enumerate(sizes):
        basis = bases[k, :size, : size - 1]
        table = shape.tables(state.parameters)[k]
        theta = rng.normal(size=(basis.shape[1], table.shape[1]))
        table[:] = basis @ theta
        slopes = [basis.T @ shape.tables(g)[k] for g in gradients]
        for move in adam_steps(slopes, 0.9, 0.99):
            theta = np.exp(-0.03 * groups["decay"][k]) * theta - 0.03 * move
        expected.append(basis @ theta)
    found = shape.tables(train(optimizer, shape, gradients, state, bases=bases))
    for table, own in zip(found, expected, strict=False):
        assert_allclose(table, own)


def full_network(scaled=True):
    """Return a network that has every group of parameters, and its tables' bases."""
    inputs = Inputs.of(2, [4, 3, 3], [2, 3, WIDE])
    shape = Architecture.of(inputs, (4, 3, 2), RELU, concatenate=True, scaled=scaled)
    return shape, np.random.default_rng(0).normal(size=(1, 4, 2))


@SOLVERS
@pytest.mark.parametrize("scaled", [False, True])
def test_each_parameter_but_the_priors_is_in_one_group(solver, scaled):
    shape, bases = full_network(scaled)
    groups = network_groups(Optimizer(solver, 0.1), shape, bases)
    counts = np.zeros(shape.sections.total)
    for group in (*groups.entries, *groups.matrices, *groups.tables):
        counts[group["start"] : group["stop"]] += 1
    expected = np.ones_like(counts)
    shape.scales(expected)[1] = 0
    assert_array_equal(counts, expected)


@SOLVERS
def test_pruned_weights_stay_at_zero_and_priors_as_they_are(solver):
    shape, bases = full_network()
    state, start, gradients = random_problem(shape)
    mask = np.arange(shape.sections.hidden_weights) % 3 > 0
    state = state._replace(mask=mask)
    found = train(Optimizer(solver, 0.1), shape, gradients, state, range(3), bases)
    assert_array_equal(np.flatnonzero(found == 0), np.flatnonzero(~mask))
    priors = np.arange(shape.sections.scales, shape.sections.priors)
    assert_array_equal(np.flatnonzero(found == start), priors)


@SOLVERS
@pytest.mark.parametrize("l1", [0.0, 100.0])
def test_a_step_never_hides_a_nan(solver, l1):
    shape, bases = full_network(scaled=False)
    state, _, gradients = random_problem(shape)
    gradients[0] = np.nan
    found = train(
        Optimizer(solver, 0.1, l1=l1), shape, gradients, state, range(3), bases
    )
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
