"""Scores of rows under an RBM with logistic hidden units.

Neither needs the partition function, so both can be compared between models.
"""

import math

import numpy as np

from ..arrays import Array
from ..compiling import entry_point, kernel
from .activations import expm1
from .gibbs import Machine, reconstruction, run_chains

#: One logarithm serves a product of this many factors, which can't overflow.
_FACTORS_PER_LOG = 32
_MAX_WEIGHT = 20.0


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


def pseudo_log_likelihood(machine: Machine, visible: Array) -> Array:
    """Return the sum over all visible units of log P(v_i | the rest of v)."""
    weights = np.array(machine.weights.T, order="C").clip(-_MAX_WEIGHT, _MAX_WEIGHT)
    hidden = run_chains(machine, visible, 0, 0)
    log_odds = np.tile(machine.visible_bias, (len(visible), 1))
    growths, factors = np.exp([-weights, weights]), np.empty(hidden.shape[1])
    _add_free_energy_gaps(weights, growths, visible, hidden, factors, log_odds)
    return (visible * log_odds - np.logaddexp(0, log_odds)).sum(axis=1)


def hyvarinen_score(machine: Machine, visible: Array) -> Array:
    """Return ``-(|grad log p|**2 / 2 + laplacian of log p)``, for Gaussian units."""
    hidden = run_chains(machine, visible, 0, 0)
    slope = reconstruction(machine, hidden) - visible
    squared_norms = np.vecdot(machine.weights, machine.weights)
    laplacian = (hidden * (1 - hidden)) @ squared_norms - visible.shape[1]
    return -0.5 * np.vecdot(slope, slope) - laplacian
