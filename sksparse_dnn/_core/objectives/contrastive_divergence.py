"""An RBM's negative log-likelihood by CD-k, plus the response penalty."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import ZERO, Array, aligned
from ..compiling import kernel
from ..equations.gibbs import Machine, gibbs_step, hidden_means
from ..equations.noise import Key, branch
from ..equations.penalties import (
    ResponsePenalty,
    kl_slopes,
    penalised_residual,
)
from ..products import add_scaled, copy, fill, multiply
from .supervised import weight_of


class ContrastiveDivergence(NamedTuple):
    """The terms of the objective."""

    penalty: ResponsePenalty
    n_steps: int = 1
    persistent: bool = False


class Phases(NamedTuple):
    """The buffers of a training step.

    The model's samples lie below the data, so that one product gives the gradient.
    """

    visible: Array
    hidden: Array
    shares: Array
    kl_slopes: Array
    delta: Array

    @classmethod
    def of(cls, machine: Machine, n_rows: int) -> Self:
        """Allocate the buffers for batches of up to ``n_rows``."""
        (n_hidden, n_visible), dtype = machine.weights.shape, machine.weights.dtype
        matrices = (aligned((2 * n_rows, n), dtype) for n in (n_visible, n_hidden))
        vectors = (np.empty(n, dtype) for n in (n_rows, n_hidden, n_hidden))
        return cls(*matrices, *vectors)


@kernel
def contrastive_gradient(
    objective: ContrastiveDivergence,
    machine: Machine,
    values: Array,
    weights: Array,
    rows: Array,
    key: Key,
    mean_activity: Array,
    chains: Array,
    work: Phases,
    gradient: Machine,
) -> float:
    """Find the gradient for a batch. ``chains`` holds persistent chains' hidden means.

    The likelihood is intractable, so this returns the mean squared distance between
    the rows and the ends of their chains.
    """
    n, real = len(rows), values.dtype.type
    visible, hidden, shares = (
        work.visible[: 2 * n],
        work.hidden[: 2 * n],
        work.shares[:n],
    )
    data, samples, positive, negative = visible[:n], visible[n:], hidden[:n], hidden[n:]
    for i in range(n):
        copy(values[rows[i]], data[i])
        shares[i] = weight_of(weights, rows[i]) / real(n)
    hidden_means(machine, data, positive)
    for i in range(n):
        goes_on = objective.persistent and not np.isnan(chains[i, 0])
        copy(chains[i] if goes_on else positive[i], negative[i])
    # CD-1 does best on the visible means; longer chains must be true Gibbs chains.
    is_sampled = objective.persistent or objective.n_steps > 1
    for step in range(objective.n_steps):
        gibbs_step(machine, negative, is_sampled, branch(key, step), samples)

    penalty, activation, delta = objective.penalty, machine.activation, work.delta
    kl_slopes(penalty, activation, positive, shares, mean_activity, work.kl_slopes)
    fill(gradient.hidden_bias, ZERO)
    fill(gradient.visible_bias, ZERO)
    loss, l1 = 0.0, real(penalty.l1)
    for i in range(n):
        up, down, share = positive[i], negative[i], shares[i]
        if objective.persistent:
            copy(down, chains[i])
        # Folded into the positive phase, the penalty needs no product of its own.
        fill(delta, ZERO)
        penalised_residual(activation, up, work.kl_slopes, l1, share, delta)
        for j in range(len(delta)):
            up[j], down[j] = delta[j] - share * up[j], share * down[j]
        add_scaled(real(1), up, gradient.hidden_bias)
        add_scaled(real(1), down, gradient.hidden_bias)
        row, sample, distance = data[i], samples[i], real(0)
        for j in range(len(row)):
            gradient.visible_bias[j] += share * (sample[j] - row[j])
            distance += (sample[j] - row[j]) * (sample[j] - row[j])
        loss += share * distance
    multiply(hidden.T, visible, gradient.weights, 0.0)
    return loss
