"""Fine-tuning one member on the targets."""

from copy import copy, replace
from typing import NamedTuple

import numpy as np

from .._core import inference
from .._core.arrays import Array, aligned_copy
from .._core.equations.noise import make_key
from .._core.equations.workspace import Network
from .._core.objectives.supervised import Supervised
from .._core.rows import Source
from .._core.training.averaging import Average
from .._core.training.loop import NetworkTrainer
from .._core.training.pruning import N_ROUNDS, GradualPruning
from .._fitting import initial
from .._fitting.failures import check_divergence
from .._fitting.monitor import Phase
from .._table.dataset import LabeledDataset
from .._table.splits import Split
from .._threads import check_cancelled
from .calibration import calibrate
from .early_stopping import History, Holdout
from .model import Member
from .pretraining import bases_of
from .recipe import FineTuning, Recipe
from .screening import scale_penalty
from .unlabeled import BATCHES_PER_CALL, MixedRows

#: Early stopping can only keep an epoch after pruning, and the best ones come early. So
#: under early stopping, pruning runs this many times as fast.
_EARLY_STOPPING_PACE = 3


class Trained(NamedTuple):
    """A member, with what its training has to report."""

    member: Member
    #: The public attributes that describe its pre-training, and its later stages.
    report: dict[str, Array]
    histories: tuple[History, ...] = ()


class FineTuner(Phase):
    """Trains a member whose state is its own to change, and keeps its best epoch."""

    trainer: NetworkTrainer

    def __init__(
        self,
        recipe: Recipe,
        tuning: FineTuning,
        data: LabeledDataset,
        split: Split | None,
        start: Trained,
        completes_pruning: bool = True,
    ) -> None:
        self._tuning = tuning
        self._data = data
        self._start = start
        self._completes_pruning = completes_pruning
        name = "self-training" if tuning.has_unlabeled else "fine-tuning"
        super().__init__(name, _trainer(recipe, tuning, data, split, start.member))
        self._holdout = None
        if split is not None:
            self._holdout = Holdout.of(data.source, data.targets, split[1])
        elif data.holdout:
            self._holdout = Holdout.of(*data.holdout)
        self._stops = self._holdout is not None and tuning.patience > 0
        targets = None if self._holdout is None else self._holdout.targets
        self._history = History(self.trainer.losses, targets, slack=tuning.slack)
        self._plan_pruning()
        measured = self.trainer.state.parameters
        if self._stops:
            n_batches = self.trainer.n_batches
            self.trainer.average = Average.of(measured, n_batches, tuning.horizon)
            measured = self.trainer.average.parameters
        self._measured = Network.of(start.member.architecture, measured)
        #: The parameters of the best epoch so far.
        self._kept: Array | None = None
        self._terms = start.member.terms if tuning.has_unlabeled else tuning.terms
        # A trained model competes as epoch 0, unless the penalties have changed.
        if self._stops and start.member.terms == self._terms:
            self._validate()
            if tuning.has_unlabeled:
                self._history.raise_the_bar()

    def _plan_pruning(self) -> None:
        trainer, tuning = self.trainer, self._tuning
        self._pruning = GradualPruning(
            self._start.member.architecture,
            trainer.state,
            tuning.weight_sparsity,
            self._data.is_stream,
        )
        trainer.state = self._pruning.start(trainer.state)
        n_epochs, self._pace = trainer.plan.n_epochs, 1.0
        if self._stops:
            self._pace = _EARLY_STOPPING_PACE * n_epochs / tuning.horizon
        if not self._pruning.is_done:
            per_round = int(trainer.n_batches * n_epochs / (2 * N_ROUNDS * self._pace))
            trainer.batches_per_call = min(trainer.batches_per_call, max(per_round, 1))

    def _between_calls(self, progress: float) -> None:
        check_cancelled()
        if not self._pruning.is_done:
            state = self._pruning.advance(self.trainer.state, progress * self._pace)
            self.trainer.state = state
            self._measured.parameters[: len(state.mask)] *= state.mask

    def _validate(self) -> None:
        assert self._holdout is not None
        network = inference.refreshed(self._measured)
        sums = self._holdout.measure(network, self._data.outputs.loss)
        is_early = 0 < len(self.trainer.losses) < self._tuning.min_epochs
        is_eligible = self._stops and self._pruning.is_done and not is_early
        if self._history.add(sums, is_eligible):
            self._kept = aligned_copy(network.parameters)

    def run_epoch(self) -> None:
        self.trainer.run_epoch(self._between_calls)
        if self._holdout is not None:
            self._validate()

    @property
    def is_over(self) -> bool:
        best, n_done = self._history.best_epoch, len(self.trainer.losses)
        has_stalled = best is not None and n_done - best >= self._tuning.patience
        return has_stalled or super().is_over

    def snapshot(self) -> Trained:
        architecture, state = self._start.member.architecture, self.trainer.state
        if self._kept is not None:
            state = state._replace(parameters=self._kept)
        state = state.copy()
        if self._completes_pruning and not self._pruning.is_done:
            state = self._pruning.finish(state)
        if self._history.best_epoch != 0:
            is_first = self._data.is_new and not self._start.histories
            self._data.layout.settle(architecture.tables(state.parameters), is_first)
        for values in state[:3]:
            values[: len(state.mask)] *= state.mask
        calibrate(architecture, state.parameters, self._data, self._holdout)
        member = replace(self._start.member, state=state, terms=self._terms)
        histories = *self._start.histories, copy(self._history)
        return Trained(member, self._start.report, histories)

    def result(self) -> Trained:
        """Return the trained member, unless training has diverged."""
        is_suspect = self._tuning.stage.is_suspect
        check_divergence(self.trainer, "Fine-tuning", "learning_rate_init", is_suspect)
        return self.snapshot()


def examples_of(data: LabeledDataset) -> Source:
    """Return a source of blocks and their targets."""
    return data.source.map(lambda block, some: (block, data.targets.take(some)))


def _trainer(
    recipe: Recipe,
    tuning: FineTuning,
    data: LabeledDataset,
    split: Split | None,
    member: Member,
) -> NetworkTrainer:
    source, index = examples_of(data), recipe.pretraining.member
    rows = np.arange(data.n_rows) if split is None else split[0]
    if tuning.has_unlabeled:
        source = MixedRows(data, source, rows, member, index)
        rows = np.arange(source.n_rows)
    priors = member.architecture.scales(member.state.parameters)[1]
    scale_l1 = scale_penalty(
        priors[: member.architecture.inputs.n_values], tuning.scale_l1
    )
    trainer = NetworkTrainer(
        Supervised(data.outputs.loss, tuning.stage.penalty, tuning.dropout, scale_l1),
        member.architecture,
        tuning.stage.plan,
        member.state,
        source,
        rows,
        make_key(data.seed, index, initial.BATCHES),
        bases=bases_of(recipe.pretraining, data),
    )
    if tuning.has_unlabeled:
        trainer.batches_per_call = min(trainer.batches_per_call, BATCHES_PER_CALL)
    return trainer
