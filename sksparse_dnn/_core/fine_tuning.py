"""Fine-tuning a stack of ensembles, each of which stops at its own epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .architecture import Architecture
from .arrays import Array
from .batches import BatchSource
from .divergence import Watchdog
from .holdout import Holdout, measure
from .network import FineTuning, Targets
from .pruning import GradualPruning
from .self_training import SelfTraining
from .stack import Coefficients, State
from .training import Epoch, Hook, Plan, train

#: Early stopping judges and keeps a running mean of the weights over this share of the
#: steps, as it may stop before the learning rate has calmed down.
_AVERAGED_SHARE = 0.04


@dataclass(frozen=True)
class Recipe:
    """What the ensembles of a stack have in common."""

    architecture: Architecture
    plan: Plan
    dropout: tuple[float, float]
    weight_sparsity: float
    n_networks: int
    patience: int


class Supervision(NamedTuple):
    """The rows to learn from."""

    source: BatchSource
    targets: Targets
    #: None, or of shape (1 or n_networks, rows), with 0 for held-out rows.
    row_weights: Array | None = None
    #: One for each network, or none without early stopping.
    holdouts: Sequence[Holdout] = ()
    unlabeled: BatchSource | None = None


@dataclass
class Run:
    """One ensemble's history, and in the end its state at the chosen epoch."""

    state: State
    losses: list[float] = field(default_factory=list)
    holdout_errors: list[float] = field(default_factory=list)
    holdout_scores: list[float] = field(default_factory=list)
    best_epoch: int | None = None
    diverged: bool = False
    is_over: bool = False

    def is_best_yet(self) -> bool:
        """Say whether the latest epoch beats the best one so far."""
        errors = self.holdout_errors
        return self.best_epoch is None or errors[-1] < errors[self.best_epoch]


class FineTuner:
    """Trains the ensembles in ``state``, where they lie one after the other.

    An ensemble that stops leaves the stack, so it costs the others nothing.
    """

    def __init__(
        self,
        recipe: Recipe,
        supervision: Supervision,
        state: State,
        coefficients: Coefficients,
        pruned_already: float = 0.0,
    ) -> None:
        self._recipe = recipe
        self._supervision = supervision
        self._state = state
        self._coefficients = coefficients
        self._pruning = GradualPruning(
            recipe.architecture, pruned_already, recipe.weight_sparsity
        )
        n_ensembles = len(state.parameters) // recipe.n_networks
        self.runs = [Run(state) for _ in range(n_ensembles)]
        self._active = self.runs
        self._average = state.parameters.copy() if supervision.holdouts else None
        n_batches = supervision.source.n_batches(recipe.plan.batch_size)
        self._stride = min(4, n_batches)
        n_averaged = _AVERAGED_SHARE * n_batches * recipe.plan.n_epochs
        self._blend = min(1.0, self._stride / n_averaged)

    def run(self, hook: Hook) -> list[Run]:
        """Train until every ensemble has stopped, and return their runs."""
        recipe = self._recipe
        weights = self._state.parameters[:, : recipe.architecture.n_weights]
        watchdog = Watchdog.of(weights, self._coefficients)
        while True:
            train(
                self._objective(),
                self._supervision.source,
                recipe.plan,
                partial(self._end_epoch, hook),
                first_epoch=len(self._active[0].losses),
                after_step=self._after_step,
                watchdog=watchdog,
            )
            goes_on = [not run.is_over for run in self._active]
            if not any(goes_on):
                return self.runs
            members = np.flatnonzero(np.repeat(goes_on, recipe.n_networks))
            self._active = [run for run in self._active if not run.is_over]
            self._state = self._state.take(members)
            self._coefficients = self._coefficients.take(members)
            watchdog = watchdog.take(members)
            if self._average is not None:
                self._average = self._average[members]

    def _after_step(self, progress: float) -> None:
        state = self._state
        self._pruning.advance(state, progress)
        if self._average is not None and state.step % self._stride == 0:
            self._average -= state.parameters
            self._average *= 1 - self._blend
            self._average += state.parameters

    def _objective(self) -> FineTuning:
        recipe, supervision = self._recipe, self._supervision
        row_weights = supervision.row_weights
        if row_weights is not None and len(row_weights) > 1:
            row_weights = np.tile(row_weights, (len(self._active), 1))
        unlabeled = supervision.unlabeled
        build = FineTuning if unlabeled is None else partial(SelfTraining, unlabeled)
        return build(
            recipe.architecture,
            self._state,
            self._coefficients,
            supervision.targets,
            row_weights=row_weights,
            dropout=recipe.dropout,
            running_mean=recipe.plan.needs_running_mean(supervision.source.n_rows),
        )

    def _end_epoch(self, hook: Hook, epoch: Epoch) -> bool:
        recipe, holdouts = self._recipe, self._supervision.holdouts
        members = np.arange(len(epoch.loss)).reshape(-1, recipe.n_networks)
        losses = epoch.loss[members].mean(axis=1)
        diverged = np.any(epoch.diverged[members], axis=1)
        if self._average is not None:
            if (mask := self._state.mask) is not None:
                self._average[:, : mask.shape[1]] *= mask
            averaged = replace(self._state, parameters=self._average)
            errors, scores = measure(
                recipe.architecture.layers(self._average), holdouts
            )
        for index, run in enumerate(self._active):
            run.losses.append(float(losses[index]))
            run.diverged = bool(diverged[index])
            run.is_over = run.diverged or epoch.is_last
            if holdouts:
                run.holdout_errors.append(float(errors[index]))
                run.holdout_scores.append(float(scores[index]))
            # Only a network that has all its zeros may be the chosen one.
            if holdouts and self._pruning.is_done:
                if run.is_best_yet():
                    run.best_epoch = epoch.number
                    run.state = averaged.take(members[index])
                assert run.best_epoch is not None
                run.is_over |= epoch.number - run.best_epoch >= recipe.patience
        is_last = all(run.is_over for run in self._active)
        if hook(epoch._replace(is_last=is_last)):
            self._pruning.advance(self._state, 1.0)
            for run in self._active:
                run.is_over = True
        for index, run in enumerate(self._active):
            if run.is_over and run.best_epoch is None:
                is_alone = len(self._active) == 1
                run.state = (
                    self._state if is_alone else self._state.take(members[index])
                )
        return any(run.is_over for run in self._active)
