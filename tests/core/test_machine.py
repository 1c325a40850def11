"""The RBM against brute force on tiny models."""

from itertools import product

import numpy as np
import pytest
from helpers import numerical_gradient, sigmoid
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sksparse_dnn._core.activations import ACTIVATIONS
from sksparse_dnn._core.layers import Layers
from sksparse_dnn._core.noise import Noise
from sksparse_dnn._core.rbm import ContrastiveDivergence, machine_in
from sksparse_dnn._core.rbm_scores import (
    free_energy_gaps,
    hyvarinen_score,
    pseudo_log_likelihood,
)
from sksparse_dnn._core.stack import Coefficients, State

VISIBLE = np.array(list(product([0.0, 1.0], repeat=4)))
HIDDEN = np.array(list(product([0.0, 1.0], repeat=3)))
FLAT = np.random.default_rng(0).normal(0, 0.6, 4 * 3 + 3 + 4)


def parts(flat):
    return flat[:12].reshape(4, 3), flat[12:15], flat[15:]


def free_energy(flat, v, gaussian=False):
    W, c, b = parts(flat)
    own = -((v - b) ** 2).sum(axis=1) / 2 if gaussian else v @ b
    return -logsumexp(v @ W @ HIDDEN.T + HIDDEN @ c + own[:, None], axis=1)


def negative_log_likelihood(flat, v, gaussian):
    W, c, b = parts(flat)
    if gaussian:
        shifts = HIDDEN @ W.T
        log_z = logsumexp(HIDDEN @ c + shifts @ b + (shifts**2).sum(axis=1) / 2)
    else:
        log_z = logsumexp(-free_energy(flat, VISIBLE))
    return free_energy(flat, v, gaussian).mean() + log_z


def rbm(members, **options):
    state = State(np.tile(FLAT, (len(members), 1)))
    coefficients = Coefficients.of_stack(members, float)
    return ContrastiveDivergence(state, coefficients, Layers("logistic"), 3, **options)


def test_free_energy_and_pseudo_likelihood_match_enumeration():
    machine = machine_in(FLAT[None], 3, False)
    expected = 0
    for column in range(4):
        off, on = VISIBLE.copy(), VISIBLE.copy()
        off[:, column], on[:, column] = 0, 1
        f_off, f_on = free_energy(FLAT, off), free_energy(FLAT, on)
        (gap,) = free_energy_gaps(machine, VISIBLE, np.array([column]))
        assert_allclose(gap, f_off - f_on)
        expected += -free_energy(FLAT, VISIBLE) - np.logaddexp(-f_off, -f_on)
    assert_allclose(pseudo_log_likelihood(machine, VISIBLE, np.arange(4)), expected)


def test_hyvarinen_score_matches_finite_differences():
    v, step = np.array([[0.3, -1.0, 2.0, 0.5]]), 1e-4
    here = -free_energy(FLAT, v, True)
    up, down = (-free_energy(FLAT, v + s * np.eye(4), True) for s in (step, -step))
    slope, curvature = (up - down) / (2 * step), (up + down - 2 * here) / step**2
    score = hyvarinen_score(machine_in(FLAT[None], 3, True), v)
    assert_allclose(score, -(slope @ slope / 2 + curvature.sum()), rtol=1e-5)


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("chain", [{"cd_steps": 30}, {"persistent": True}])
def test_long_chains_give_the_likelihood_gradient(gaussian, chain):
    rng = np.random.default_rng(1)
    v = (
        rng.normal(size=(40_000, 4))
        if gaussian
        else VISIBLE[rng.integers(5, size=40_000)]
    )
    objective, noise = (
        rbm([Coefficients(1)], gaussian=gaussian, **chain),
        Noise((0,), float),
    )
    for _ in range(30 if "persistent" in chain else 1):
        objective.evaluate(np.arange(len(v)), v, noise)
    exact = numerical_gradient(lambda f: negative_log_likelihood(f, v, gaussian), FLAT)
    assert np.abs(exact).max() > 0.3
    assert_allclose(objective.gradient[0], exact, atol=0.025)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_penalty_folds_into_the_positive_phase(is_weighted):
    weights = np.linspace(0, 2, 16) if is_weighted else np.ones(16)
    objective = rbm(
        [Coefficients(1), Coefficients(1, rho=0.05, kl=0.7, response_l1=0.3)],
        gaussian=False,
        row_weights=weights[None] if is_weighted else None,
    )
    objective.evaluate(np.arange(16), VISIBLE, Noise((0,), float))

    def penalty(flat):
        W, c, _ = parts(flat)
        p = np.average(sigmoid(VISIBLE @ W + c), axis=0, weights=weights)
        kl = 0.05 * np.log(0.05 / p) + 0.95 * np.log(0.95 / (1 - p))
        return 0.7 * kl.sum() + 0.3 * p.sum()

    plain, penalised = objective.gradient
    assert_allclose(penalised - plain, numerical_gradient(penalty, FLAT), atol=1e-7)


@pytest.mark.parametrize(
    "name, mean", [("logistic", 0.3), ("tanh", -0.4), ("relu", 4.0)]
)
def test_states_are_noisy_around_the_response(name, mean):
    responses = np.full((1, 5000, 4), mean)
    states = np.empty_like(responses)
    ACTIVATIONS[name].sample(responses, Noise((0,), float), states)
    assert states.mean() == pytest.approx(mean, abs=0.02)
    assert states.std() > 0.4
