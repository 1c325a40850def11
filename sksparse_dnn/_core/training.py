"""The one epoch loop, for RBMs, autoencoders and fine-tuning alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from .arrays import Array, Matrix
from .batches import BatchSource
from .divergence import Watchdog
from .noise import Noise
from .optimizers import OPTIMIZERS, rate_factor
from .penalties import ROWS_PER_MEAN
from .stack import Coefficients, State


@dataclass(frozen=True)
class Plan:
    """How a stage runs, for all members of a stack."""

    solver: str
    momentum: float
    schedule: str
    batch_size: int
    n_epochs: int
    #: Seeds the order of the rows and the noise.
    seed: tuple[int, ...]

    def needs_running_mean(self, n_rows: int) -> bool:
        """Say whether a batch is too small to estimate a unit's mean activity."""
        return self.batch_size < min(n_rows, ROWS_PER_MEAN)


class Objective(ABC):
    """What a stage minimises, for a stack of members.

    ``row_weights`` has the shape (1 or K, rows), or is None for equal weights.
    """

    n_weights: int
    n_hidden_weights: int
    #: The number of input scales, which end the buffer.
    n_scales = 0
    #: About the loss of a model that has learned nothing, on standardised data.
    chance_loss: float
    #: The last batch's responses of each hidden layer, of shape (K, units, rows).
    responses: list[Array]

    def __init__(
        self, state: State, coefficients: Coefficients, row_weights: Array | None
    ) -> None:
        self.state = state
        self.coefficients = coefficients
        self.gradient = np.zeros_like(state.parameters)
        self._row_weights = row_weights
        self._equal_shares: dict[int, Array] = {}

    @abstractmethod
    def evaluate(self, rows: Array, x: Matrix, noise: Noise) -> Array:
        """Fill ``gradient`` for a batch, and return each member's data loss.

        ``x`` has the shape (rows, columns).
        """

    def shares(self, rows: Array) -> Array:
        """Return the rows' weights over their count, of shape (1 or K, 1, rows)."""
        n_rows = len(rows)
        if self._row_weights is not None:
            return self._row_weights.take(rows, axis=1)[:, None] / n_rows
        if n_rows not in self._equal_shares:
            ones = np.ones((1, 1, n_rows), self.gradient.dtype)
            self._equal_shares[n_rows] = ones / n_rows
        return self._equal_shares[n_rows]


class Epoch(NamedTuple):
    """What the per-epoch hook is told. Arrays have one entry per member."""

    number: int
    loss: Array
    diverged: Array
    objective: Objective
    #: Whether the stage ends here, whatever the hook says.
    is_last: bool


#: Called after each epoch; returns True to stop.
Hook: TypeAlias = Callable[[Epoch], bool]
#: Opens a stage, given its name and its number of epochs, and lends the stage's hook.
Monitor: TypeAlias = Callable[[str, int], AbstractContextManager[Hook]]


def train(
    objective: Objective,
    source: BatchSource,
    plan: Plan,
    on_epoch: Hook,
    *,
    first_epoch: int = 0,
    after_step: Callable[[float], None] | None = None,
    watchdog: Watchdog | None = None,
) -> Array:
    """Train until the plan ends, the hook says so, or all members have diverged.

    ``after_step`` is given the share of the plan that is done. Returns which members
    have diverged.
    """
    state = objective.state
    optimizer = OPTIMIZERS[plan.solver](
        state,
        objective.gradient,
        objective.coefficients,
        plan.momentum,
        objective.n_weights,
        objective.n_hidden_weights,
        objective.n_scales,
    )
    weights = state.parameters[:, : objective.n_weights]
    watchdog = watchdog or Watchdog.of(weights, objective.coefficients)
    noise = Noise(plan.seed, state.parameters.dtype)
    n_batches = source.n_batches(plan.batch_size)
    n_steps = n_batches * plan.n_epochs
    losses = np.empty((len(weights), n_batches))
    for epoch in range(first_epoch, plan.n_epochs):
        noise.start_epoch(state.epoch)
        for batch, (rows, x) in enumerate(source.batches(plan.batch_size, noise.rng)):
            losses[:, batch] = objective.evaluate(rows, x, noise)
            step = epoch * n_batches + batch
            progress = (step + 0.5) / n_steps
            optimizer.step(rate_factor(plan.schedule, progress, state.step + 1))
            if after_step is not None:
                after_step((step + 1) / n_steps)
        state.epoch += 1
        is_last = epoch + 1 == plan.n_epochs
        diverged = watchdog.check(losses, weights, objective.chance_loss, is_last)
        is_last |= bool(diverged.all())
        report = Epoch(epoch, losses.mean(axis=1), diverged, objective, is_last)
        if on_epoch(report) or is_last:
            break
    return watchdog.diverged
