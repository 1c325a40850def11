"""Scores of rows under one RBM with logistic hidden units.

Neither needs the partition function, so both can be compared between models.
"""

import numpy as np

from .activations import LOGISTIC
from .arrays import Array
from .losses import softplus
from .rbm import Machine


def free_energy_gap(machine: Machine, z: Array, values: Array, column: int) -> Array:
    """Return F(v with a column at 0) - F(v with it at 1), for Bernoulli units.

    ``z`` is the hidden units' input from v, and ``values`` is that column of v.
    """
    weights = machine.weights[0, column]
    hidden_when_off = z - values[:, None] * weights
    LOGISTIC.apply(hidden_when_off)
    # softplus(z + w) - softplus(z) = log(1 + logistic(z) * (exp(w) - 1))
    hidden_when_off *= np.expm1(weights.clip(-15.0, 80.0))
    hidden_when_off += 1
    gaps = np.log(hidden_when_off, out=hidden_when_off)
    return gaps.sum(axis=1) + machine.visible_bias[0, 0, column]


def pseudo_log_likelihood(machine: Machine, visible: Array, columns: Array) -> Array:
    """Return the sum of log P(v_i | the rest of v), estimated from ``columns``."""
    z = visible @ machine.weights[0] + machine.hidden_bias[0]
    values = visible[:, columns].T
    log_odds = np.stack(
        [
            free_energy_gap(machine, z, *pair)
            for pair in zip(values, columns, strict=True)
        ]
    )
    return visible.shape[1] * (values * log_odds - softplus(log_odds)).mean(axis=0)


def hyvarinen_score(machine: Machine, visible: Array) -> Array:
    """Return ``-(|grad log p|**2 / 2 + laplacian of log p)``, for Gaussian units."""
    hidden = machine.hidden_means(visible)
    slope = machine.visible_means(hidden)[0] - visible
    squared_norms = np.einsum("vh,vh->h", machine.weights[0], machine.weights[0])
    laplacian = (hidden[0] * (1 - hidden[0])) @ squared_norms - visible.shape[1]
    return -0.5 * np.vecdot(slope, slope) - laplacian
