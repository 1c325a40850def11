"""The RBM against brute force on tiny models."""

from itertools import product

import numpy as np
import pytest
from helpers import numerical_gradient, sigmoid
from numpy.testing import assert_allclose
from scipy.special import logsumexp, roots_legendre
from scipy.stats import kstest, truncnorm

from sksparse_dnn._core.equations import gibbs
from sksparse_dnn._core.equations.gibbs import Machine
from sksparse_dnn._core.equations.penalties import ResponsePenalty
from sksparse_dnn._core.equations.visible_units import Units
from sksparse_dnn._core.objectives.contrastive_divergence import ContrastiveDivergence
from sksparse_dnn._core.rows import Source
from sksparse_dnn._core.training.loop import MachineTrainer, Plan
from sksparse_dnn._core.training.optimizers import ADAM, SGD, Optimizer
from sksparse_dnn._core.training.state import State
from sksparse_dnn._rbm import annealing
from sksparse_dnn._rbm.imputation import fill_gaps
from sksparse_dnn._rbm.scores import log_conditionals

# A Gaussian, a two-point, a softmax, an optional softmax and a Bernoulli unit.
UNITS = Units(
    np.array([-1.0, -0.5]),
    np.array([2.0, 1.5]),
    np.array([False, True]),
    np.array([2, 5, 7]),
    np.array([False, True]),
)
SPANS = [slice(0, 1), slice(1, 2), slice(2, 5), slice(5, 7), slice(7, 8)]
NODES, NODE_WEIGHTS = roots_legendre(20)
STATES = (
    0.5 + 1.5 * NODES[:, None],
    [[-0.5], [1.5]],
    np.eye(3),
    np.eye(3, 2),
    [[0], [1]],
)
VISIBLE = np.array([np.concatenate(row) for row in product(*STATES)])
LOG_VOLUMES = np.log(1.5 * NODE_WEIGHTS).repeat(36)
HIDDEN = np.array(list(product([0.0, 1.0], repeat=3)))
FLAT = np.random.default_rng(0).normal(0, 0.6, 8 * 3 + 3 + 8 + 2).astype(np.float32)
MACHINE = Machine.of(FLAT, 3, True, n_scaled=2)
ROWS = VISIBLE[[5, 130, 333, 402, 719]]
NO_PENALTY = ResponsePenalty()


def log_mass(flat, v):
    """Return log(P(v) * Z), by summing over the hidden states."""
    W, c, b, log_precisions = np.split(flat.astype(float), [24, 27, 35])
    own = v @ b - v[:, :2] ** 2 @ np.exp(log_precisions) / 2
    return own + logsumexp((v @ W.reshape(3, 8).T + c) @ HIDDEN.T, axis=1)


def log_sum(flat, row, gaps):
    """Return ``log_mass`` summed over all the values of a row's gaps."""
    every = np.where(gaps, VISIBLE, row)
    every, first = np.unique(every, axis=0, return_index=True)
    return logsumexp(log_mass(flat, every) + gaps[0] * LOG_VOLUMES[first])


def mask(*units):
    gaps = np.zeros(8, bool)
    for unit in units:
        gaps[SPANS[unit]] = True
    return gaps


EVERYTHING = mask(*range(5))


def gradient(objective, machine, flat, rows, n_epochs=1, is_adam=False, **given):
    """Return the gradient that the last epoch finds, at a rate too small to matter."""
    rows, state = rows.astype(np.float32), State.of(flat.copy(), 3)
    block = rows, given.get("weights", np.empty(0, np.float32))
    if units := given.get("units"):
        block += (given.get("gaps", np.empty((len(rows), 0), bool)),)
    source = Source(lambda _: block, len(rows), 8).cached()
    plan = Plan(
        Optimizer(ADAM if is_adam else SGD, 1e-20, momentum=0.0), len(rows), n_epochs
    )
    trainer = MachineTrainer(
        objective,
        machine.on(state.parameters),
        *(plan, state, source, np.arange(len(rows)), 0),
        units=units,
    )
    for _ in range(n_epochs):
        trainer.run_epoch(lambda _: None)
    return state.first_moment


@pytest.mark.parametrize(
    "low, high",
    [(-1, 2), (-0.1, 0.3), (0, 9), (3, 3.1), (-12, -5), (40, 50), (-np.inf, np.inf)],
)
def test_a_gaussian_unit_is_a_truncated_normal(low, high):
    ends = np.array([[1 + low / 2], [1 + high / 2]])
    units = Units(*ends, np.array([False]), np.array([1]), np.empty(0, bool))
    machine = Machine.of(np.array([0, 0, 4, np.log(4)]), 1, True, n_scaled=1)
    hidden, truth = np.zeros((5000, 1)), truncnorm(low, high, loc=1, scale=0.5)
    drawn = gibbs.reconstruction(machine, units, hidden, np.random.default_rng(0))
    assert kstest(drawn[:, 0], truth.cdf).pvalue > 0.001
    assert_allclose(gibbs.reconstruction(machine, units, hidden), truth.mean(), 1e-5)


def test_chains_reach_the_models_distribution():
    hidden, rng = np.zeros((20_000, 3), np.float32), np.random.default_rng(0)
    v = gibbs.run_chains(MACHINE, UNITS, hidden, 15, rng)
    shares = np.exp(log_mass(FLAT, VISIBLE) + LOG_VOLUMES)
    expected = VISIBLE.T * shares @ VISIBLE / shares.sum()
    assert_allclose(v.T @ v / len(v), expected, atol=0.025)


@pytest.mark.parametrize("gaps", [mask(0, 3), mask(1, 2, 4)])
def test_gaps_get_their_conditional_means(gaps):
    rows = VISIBLE[::5]
    found, expected = np.where(gaps, 0, rows), []
    fill_gaps(MACHINE, UNITS, found, np.tile(gaps, (len(rows), 1)))
    for row in rows:
        every = np.where(gaps, VISIBLE, row)
        shares = np.exp(log_mass(FLAT, every) + LOG_VOLUMES)
        expected.append(np.average(every, axis=0, weights=shares))
    assert np.abs(found - expected)[:, gaps].mean() < 0.03


def test_conditionals_match_enumeration():
    found = log_conditionals(MACHINE.on(FLAT.astype(float)), UNITS, ROWS)
    for unit, span in enumerate(SPANS):
        totals = [log_sum(FLAT, row, mask(unit)) for row in ROWS]
        assert_allclose(found[:, span].sum(1), log_mass(FLAT, ROWS) - totals, 1e-5)


@pytest.mark.parametrize("is_reverse", [False, True])
@pytest.mark.parametrize("gaps", [EVERYTHING, mask(0, 3), mask(1, 2, 4)])
def test_annealing_matches_enumeration(gaps, is_reverse):
    rng, flat = np.random.default_rng(0), 2 * FLAT
    machine, rows = MACHINE.on(flat), np.where(gaps, VISIBLE, ROWS[1]).astype("f4")
    shares = np.exp(log_mass(flat, rows) + LOG_VOLUMES)
    rows = rng.choice(rows, 1000, p=shares / shares.sum())
    start = annealing.independent_machine(machine, UNITS, VISIBLE.astype("f4"))
    every, sign = np.tile(gaps, (1000, 1)), -1 if is_reverse else 1
    runs = annealing.log_weights(
        machine, start, UNITS, rows, every, 100, rng, is_reverse
    )
    found = sign * (logsumexp(sign * runs) - np.log(1000))
    assert found == pytest.approx(log_sum(flat, ROWS[1], gaps), abs=0.04)


@pytest.mark.parametrize("gaps", [mask(), mask(0, 2)])
@pytest.mark.parametrize("chain", [{"n_steps": 15}, {"persistent": True}])
def test_long_chains_give_the_likelihoods_gradient(chain, gaps):
    def loss(flat):
        observed = np.mean([log_sum(flat, row, gaps) for row in ROWS])
        return log_sum(flat, ROWS[0], EVERYTHING) - observed

    rows = np.tile(np.where(gaps, 0, ROWS), (6000, 1))
    objective, n_epochs = ContrastiveDivergence(NO_PENALTY, **chain), 3
    n_epochs *= 5 if objective.persistent else 1
    given = {"units": UNITS, "gaps": np.tile(gaps, (len(rows), 1))}
    found = gradient(objective, MACHINE, FLAT, rows, n_epochs, **given)
    exact = numerical_gradient(loss, FLAT.astype(float))
    assert np.abs(exact).max() > 0.3
    # A two-point unit's precision would only repeat its bias.
    assert_allclose(found, [*exact[:-1], 0], atol=0.025)


@pytest.mark.parametrize("is_gaussian", [False, True])
def test_pre_trainings_machines_follow_the_likelihoods_gradient(is_gaussian):
    bits, flat = np.array(list(product([0.0, 1.0], repeat=8))), FLAT[:35] / 2

    def loss(flat):
        W, c, b = np.split(flat, [24, 27])
        inputs = HIDDEN @ W.reshape(3, 8) + b
        own = inputs**2 / 2 if is_gaussian else np.logaddexp(0, inputs)
        joint = bits[:5] @ inputs.T + HIDDEN @ c
        return logsumexp(HIDDEN @ c + own.sum(1)) - logsumexp(joint, axis=1).mean()

    objective, rows = (
        ContrastiveDivergence(NO_PENALTY, 15),
        np.tile(bits[:5], (6000, 1)),
    )
    found = gradient(objective, Machine.of(flat, 3, is_gaussian), flat, rows)
    assert_allclose(found, numerical_gradient(loss, flat.astype(float)), atol=0.025)


@pytest.mark.parametrize("weights", [np.ones(5), np.linspace(0, 2, 5)])
def test_the_penalty_folds_into_the_positive_phase(weights):
    def penalty(flat):
        responses = sigmoid(ROWS @ flat[:24].reshape(3, 8).T + flat[24:27])
        p = np.average(responses, axis=0, weights=weights)
        kl = 0.05 * np.log(0.05 / p) + 0.95 * np.log(0.95 / (1 - p))
        return 0.7 * kl.sum() + 0.3 * p.sum()

    given = {"units": UNITS, "weights": weights.astype(np.float32)}
    plain, penalised = (
        gradient(ContrastiveDivergence(own), MACHINE, FLAT, ROWS, **given)
        for own in (NO_PENALTY, ResponsePenalty(0.05, 0.7, 0.3))
    )
    expected = numerical_gradient(penalty, FLAT.astype(float))
    assert_allclose(penalised - plain, expected, atol=1e-5)


def test_adam_follows_the_gradient_in_the_centred_parameters():
    objective = ContrastiveDivergence(ResponsePenalty(0.05, 0.7, 0.3))
    plain, centred = (
        MACHINE.on(gradient(objective, MACHINE, FLAT, ROWS, 1, is_adam, units=UNITS))
        for is_adam in (False, True)
    )
    hidden = sigmoid(ROWS @ MACHINE.weights.T + MACHINE.hidden_bias).mean(axis=0)
    expected = plain.weights - np.outer(plain.hidden_bias, ROWS.mean(axis=0))
    expected -= np.outer(hidden, plain.visible_bias)
    assert_allclose(centred.weights, expected, atol=1e-5)


@pytest.mark.parametrize("is_adam", [False, True])
def test_skipping_zeros_changes_no_gradient(is_adam):
    rng, none = np.random.default_rng(0), np.empty(0)
    rows = (rng.random((200, 50)) < 0.05).astype(np.float32)
    flat = rng.normal(-0.1, 0.3, 51 * 129 - 1).astype(np.float32)
    units = Units(none, none, none > 0, np.array([50]), none > 0)
    block = rows, np.empty(0, np.float32), np.empty((200, 0), bool)
    source, found = Source(lambda _: block, 200, 50).cached(), []
    plan = Plan(Optimizer(ADAM if is_adam else SGD, 1e-20, momentum=0.0), 200, 1)
    # With that many threads, BLAS is always the faster.
    for n_threads in (1, 1000):
        state = State.of(flat.copy(), 128)
        trainer = MachineTrainer(
            ContrastiveDivergence(NO_PENALTY, 2),
            Machine.of(state.parameters, 128, False),
            *(plan, state, source, np.arange(200), 0),
            units=units,
            n_threads=n_threads,
        )
        trainer.run_epoch(lambda _: None)
        found.append(state.first_moment)
    assert not np.array_equal(*found)
    assert_allclose(*found, atol=1e-5)
