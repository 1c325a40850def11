"""Scores of rows under one RBM with logistic hidden units.

Neither needs the partition function, so both can be compared between models.
"""

import numpy as np

from .activations import LOGISTIC
from .arrays import Array
from .losses import softplus
from .rbm import Machine


def free_energy_gaps(machine: Machine, visible: Array, columns: Array) -> Array:
    """Return F(v with a column at 0) - F(v with it at 1), of shape (columns, rows)."""
    z = visible @ machine.weights[0] + machine.hidden_bias[0]
    hidden = z.copy()
    LOGISTIC.apply(hidden)
    gaps, ratios = np.empty((len(columns), len(z)), z.dtype), np.empty_like(z)
    ones = np.ones(z.shape[1], z.dtype)
    for gap, column in zip(gaps, columns, strict=True):
        weights = machine.weights[0, column]
        # Only the rows in which the column is on need new hidden probabilities.
        on = np.flatnonzero(visible[:, column])
        changed = z[on] - visible[on, column, None] * weights
        LOGISTIC.apply(changed)
        # softplus(z + w) - softplus(z) = log(1 + logistic(z) * (exp(w) - 1))
        growth = np.expm1(weights.clip(-15.0, 80.0))
        np.multiply(hidden, growth, out=ratios)
        ratios[on] = changed * growth
        ratios += 1
        np.matmul(np.log(ratios, out=ratios), ones, out=gap)
    return gaps + machine.visible_bias[0].T[columns]


def pseudo_log_likelihood(machine: Machine, visible: Array, columns: Array) -> Array:
    """Return the sum of log P(v_i | the rest of v), estimated from ``columns``."""
    log_odds = free_energy_gaps(machine, visible, columns)
    terms = visible[:, columns].T * log_odds - softplus(log_odds)
    return visible.shape[1] * terms.mean(axis=0)


def hyvarinen_score(machine: Machine, visible: Array) -> Array:
    """Return ``-(|grad log p|**2 / 2 + laplacian of log p)``, for Gaussian units."""
    hidden = machine.hidden_means(visible)
    slope = machine.visible_means(hidden)[0] - visible
    squared_norms = np.einsum("vh,vh->h", machine.weights[0], machine.weights[0])
    laplacian = (hidden[0] * (1 - hidden[0])) @ squared_norms - visible.shape[1]
    return -0.5 * np.vecdot(slope, slope) - laplacian
