"""Scores of rows under an RBM with logistic hidden units.

They need no partition function, so they can be compared between models.
"""

import math

import numpy as np
from scipy.special import expit, log_softmax, logsumexp, roots_legendre

from .._core.arrays import Array
from .._core.compiling import entry_point, kernel
from .._core.equations.activations import expm1
from .._core.equations.gibbs import Machine
from .._core.equations.visible_units import Units

#: One logarithm serves a product of this many factors, which can't overflow.
_FACTORS_PER_LOG = 32
_MAX_WEIGHT = 20.0
#: A number's conditional density is normalised by Gauss-Legendre quadrature.
_NODES, _NODE_WEIGHTS = roots_legendre(64)


@kernel
def _log_mean(hidden: Array, factors: Array) -> float:
    """Return the sum over the hidden units of ``log(1 - h + h * factor)``."""
    total = 0.0
    for start in range(0, len(hidden), _FACTORS_PER_LOG):
        some, theirs, product = (
            hidden[start : start + _FACTORS_PER_LOG],
            factors[start:],
            1.0,
        )
        for j in range(len(some)):
            product *= 1 - some[j] + some[j] * theirs[j]
        total += math.log(product)
    return total


@entry_point
def _add_free_energy_gaps(
    weights: Array,
    growths: Array,
    visible: Array,
    hidden: Array,
    factors: Array,
    out: Array,
) -> None:
    for column in range(len(weights)):
        w = weights[column]
        for i in range(len(visible)):
            value = visible[i, column]
            for state in range(2):
                shift = state - value
                if shift == 0:
                    continue
                changed = growths[state, column]
                if abs(shift) != 1:
                    changed = factors
                    for j in range(len(w)):
                        size = 1 + expm1(abs(shift * w[j]))
                        changed[j] = size if shift * w[j] > 0 else 1 / size
                out[i, column] += (2 * state - 1) * _log_mean(hidden[i], changed)


@entry_point
def _log_means(hidden: Array, factors: Array, out: Array) -> None:
    for i in range(len(hidden)):
        for state in range(len(factors)):
            out[i, state] = _log_mean(hidden[i], factors[state])


def _log_gains(inputs: Array, changes: Array) -> Array:
    """Return how far each change of the hidden inputs lowers each row's free energy."""
    out = np.empty((len(inputs), len(changes)))
    hidden = expit(inputs.clip(max=1.5 * _MAX_WEIGHT))
    _log_means(hidden, np.ascontiguousarray(np.exp(changes)), out)
    return out


def _bernoulli_terms(
    machine: Machine, columns: Array, visible: Array, inputs: Array
) -> Array:
    weights = machine.weights.T.take(columns, axis=0).clip(-_MAX_WEIGHT, _MAX_WEIGHT)
    bits = visible.take(columns, axis=1)
    log_odds = np.tile(machine.visible_bias[columns], (len(bits), 1))
    growths, factors = np.exp([-weights, weights]), np.empty(inputs.shape[1])
    _add_free_energy_gaps(weights, growths, bits, expit(inputs), factors, log_odds)
    return bits * log_odds - np.logaddexp(0, log_odds)


def _number_terms(
    machine: Machine, units: Units, j: int, values: Array, inputs: Array
) -> Array:
    low, high, weights = units.low[j], units.high[j], machine.weights[:, j]
    bias, precision = machine.visible_bias[j], np.exp(machine.log_precisions[j])
    if low == high:
        return np.zeros(len(values))
    is_two_point = units.is_two_point[j]
    points = low + (high - low) * (np.arange(2) if is_two_point else (_NODES + 1) / 2)
    rest = inputs - np.outer(values, weights)
    log_shares = _log_gains(rest, np.outer(points, weights))
    log_shares += points * (bias - precision * points / 2)
    if is_two_point:
        at_low, at_high = log_softmax(log_shares, axis=1).T
        return at_low + (at_high - at_low) * (values - low) / (high - low)
    gain = np.log((1 + np.exp(inputs)) / (1 + np.exp(rest))).sum(axis=1)
    total = logsumexp(log_shares + np.log(_NODE_WEIGHTS * (high - low) / 2), axis=1)
    return gain + values * (bias - precision * values / 2) - total


def log_conditionals(machine: Machine, units: Units, visible: Array) -> Array:
    """Return log P(unit | the rest of the row), at the first input of each unit.

    A softmax unit in a state that it doesn't have counts as in its least likely one.
    """
    inputs = visible @ machine.weights.T + machine.hidden_bias
    out, bits = np.zeros_like(visible), units.bernoulli(visible.shape[1])
    out[:, bits] = _bernoulli_terms(machine, bits, visible, inputs)
    for j in range(len(units.low)):
        out[:, j] = _number_terms(machine, units, j, visible[:, j], inputs)
    for group, is_optional in units.groups:
        weights, states = machine.weights.T[group], visible[:, group]
        scores = _log_gains(inputs - states @ weights, weights)
        scores = np.pad(
            scores + machine.visible_bias[group], [(0, 0), (0, int(is_optional))]
        )
        scores = log_softmax(scores, axis=1)
        otherwise = scores[:, -1] if is_optional else scores.min(axis=1)
        own = np.vecdot(states, scores[:, : len(weights)])
        out[:, group.start] = np.where(states.any(axis=1), own, otherwise)
    return out
