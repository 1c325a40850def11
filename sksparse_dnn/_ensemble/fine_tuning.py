"""Fine-tuning an ensemble, whose networks are synchronised only between epochs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core import inference
from .._core.architecture import Architecture
from .._core.arrays import Array, aligned_copy
from .._core.equations.noise import make_key
from .._core.equations.workspace import Network
from .._core.objectives.supervised import Supervised
from .._core.training.averaging import Average
from .._core.training.loop import NetworkTrainer
from .._core.training.pruning import N_ROUNDS, GradualPruning
from .._core.training.state import State
from .._data.dataset import LabeledDataset
from .._model.ensemble import Ensemble, Member
from .._threads import Pool, check_cancelled
from . import initial
from .calibration import calibrate
from .early_stopping import EarlyStopping, Holdout
from .failures import check_divergence
from .measuring import measured
from .members import Share, new_member, resumed_state, share_of
from .monitor import Epoch, Monitor, has_overflowed
from .pretraining import Pretrained
from .recipe import FineTuning, Recipe
from .screening import scale_penalty
from .unlabeled import BATCHES_PER_CALL, MixedRows

_CURVES = "loss_curve_", "validation_loss_curve_", "validation_scores_"
#: Early stopping can only keep an epoch after pruning, and the best ones come early. So
#: under early stopping, pruning runs this many times as fast.
_EARLY_STOPPING_PACE = 3


class _Learner:
    """One network in training."""

    def __init__(
        self,
        trainer: NetworkTrainer,
        architecture: Architecture,
        share: Share,
        holdout: Holdout | None,
        pruning: GradualPruning,
        tuning: FineTuning,
    ) -> None:
        self.trainer, self.share, self.holdout = trainer, share, holdout
        self.pruning = pruning
        trainer.state = self.pruning.start(trainer.state)
        n_batches, n_epochs = trainer.n_batches, trainer.plan.n_epochs
        stops = holdout is not None and tuning.patience > 0
        self._pace = _EARLY_STOPPING_PACE * n_epochs / tuning.horizon if stops else 1
        if not self.pruning.is_done:
            per_round = max(int(n_batches * n_epochs / (2 * N_ROUNDS * self._pace)), 1)
            trainer.batches_per_call = min(trainer.batches_per_call, per_round)
        #: The parameters of the best epoch so far.
        self.kept: Array | None = None
        if holdout:
            measured = trainer.state.parameters
            if stops:
                trainer.average = Average.of(measured, n_batches, tuning.horizon)
                measured = trainer.average.parameters
            self._averaged = Network.of(architecture, measured)

    def _between_calls(self, progress: float) -> None:
        check_cancelled()
        if not self.pruning.is_done:
            progress *= self._pace
            self.trainer.state = self.pruning.advance(self.trainer.state, progress)
            if self.holdout:
                mask = self.trainer.state.mask
                self._averaged.parameters[: len(mask)] *= mask

    def run(self, n_epochs: int) -> tuple[float, float]:
        """Train for some epochs, and then measure the running mean of the weights."""
        for _ in range(n_epochs):
            self.trainer.run_epoch(self._between_calls)
            if has_overflowed(self.trainer):
                break
        if self.holdout is None:
            return 0.0, 0.0
        network = inference.refreshed(self._averaged)
        return self.holdout.measure(network, self.trainer.objective.loss)

    def keep(self) -> None:
        """Remember the running mean as the best weights so far."""
        if self.kept is None:
            self.kept = aligned_copy(self._averaged.parameters)
        else:
            self.kept[:] = self._averaged.parameters

    def result(self, is_final: bool, completes_pruning: bool) -> State:
        """Return the state that stopping now gives, as a copy unless it is final."""
        state = self.trainer.state
        if self.kept is not None:
            state = state._replace(parameters=self.kept)
        state = state if is_final else state.copy()
        if completes_pruning and not self.pruning.is_done:
            state = self.pruning.finish(state)
        if len(mask := state.mask):
            state.first_moment[: len(mask)] *= mask
            state.second_moment[: len(mask)] *= mask
        return state


class _FineTuner:
    """One call's fine-tuning, from pre-trained layers or from a fitted ensemble."""

    def __init__(
        self,
        recipe: Recipe,
        architecture: Architecture,
        start: Pretrained | Ensemble,
        data: LabeledDataset,
        pool: Pool,
    ) -> None:
        self._recipe, self._architecture, self._start = recipe, architecture, start
        self._data, self._pool = data, pool
        tuning, n_networks = recipe.fine_tuning, recipe.pretraining.n_networks
        self._splits = []
        if tuning.patience and not data.holdout:
            self._splits = data.remembered(
                ("splits", n_networks), partial(data.splits, n_networks)
            )
        penalty, optimizer = tuning.stage.penalty, tuning.stage.plan.optimizer
        self._terms = [
            *penalty[:3],
            optimizer.l1,
            optimizer.decay,
            *tuning.dropout,
            tuning.weight_sparsity,
        ]
        if tuning.has_unlabeled and isinstance(start, Ensemble):
            self._terms = start.objective
        self.was_stopped = False
        self.learners = pool.map(self._learner, range(n_networks))
        self.stopping = None
        if holdouts := [
            learner.holdout for learner in self.learners if learner.holdout
        ]:
            self.stopping = EarlyStopping(holdouts, data.outputs.loss, tuning.patience)
            # The starting model competes as epoch 0, unless the penalties changed.
            is_same = isinstance(start, Ensemble) and start.objective == self._terms
            if is_same and tuning.patience:
                self._run(0)
                if tuning.has_unlabeled:
                    self.stopping.raise_the_bar()

    def _learner(self, network: int) -> _Learner:
        data, start, tuning = self._data, self._start, self._recipe.fine_tuning
        rows = self._splits[network][0] if self._splits else np.arange(data.n_rows)
        if isinstance(start, Ensemble):
            share = share_of(data, network, rows, start.members[network].statistics)
            state = resumed_state(start, network, self._architecture, data)
            if start.provenance.solver != self._recipe.provenance.solver:
                state.forget_moments()
            member = Member(state, share.statistics)
        else:
            share = share_of(data, network, rows, None)
            member = new_member(
                self._architecture, start, data, network, share, data.is_new
            )
        holdout = None
        if self._splits:
            holdout = Holdout.of(
                data.source, data.targets, self._splits[network][1], member
            )
        elif data.holdout:
            holdout = Holdout.of(
                *data.holdout, np.arange(data.holdout[0].n_rows), member
            )
        key = make_key(data.seed, network, initial.BATCHES)
        source = share.source
        if tuning.has_unlabeled:
            source = MixedRows(data, share, member, self._architecture, network)
            rows = np.arange(source.n_rows)
        arguments = tuning.stage.plan, member.state, source, rows, key
        log_scales = self._architecture.log_scales(member.state.parameters)
        scale_l1 = scale_penalty(log_scales, tuning.scale_l1 or 0.0)
        trainer = NetworkTrainer(
            Supervised(
                data.outputs.loss, tuning.stage.penalty, tuning.dropout, scale_l1
            ),
            self._architecture,
            *arguments,
            n_threads=self._pool.n_blas_threads,
        )
        if tuning.has_unlabeled:
            trainer.batches_per_call = min(trainer.batches_per_call, BATCHES_PER_CALL)
        pruning = GradualPruning(
            self._architecture, member.state, tuning.weight_sparsity, data.is_stream
        )
        return _Learner(trainer, self._architecture, share, holdout, pruning, tuning)

    def _run(self, n_epochs: int) -> None:
        sums = self._pool.map(partial(_Learner.run, n_epochs=n_epochs), self.learners)
        # An epoch can be kept only once pruning is complete.
        is_eligible = all(learner.pruning.is_done for learner in self.learners)
        is_eligible &= self._recipe.fine_tuning.patience > 0
        n_done = len(self.learners[0].trainer.losses)
        is_eligible &= not 0 < n_done < self._recipe.fine_tuning.min_epochs
        if self.stopping and self.stopping.add(
            sums, is_eligible, is_start=not n_epochs
        ):
            for learner in self.learners:
                learner.keep()

    def run(self, monitor: Monitor) -> Ensemble:
        """Train until the plan ends, or early stopping or an observer ends it."""
        stage, stopping = self._recipe.fine_tuning.stage, self.stopping
        trainers, n_epochs = (
            [learner.trainer for learner in self.learners],
            stage.plan.n_epochs,
        )
        is_second = self._recipe.fine_tuning.has_unlabeled
        name = "self-training" if is_second else "fine-tuning"
        with monitor.stage(name, n_epochs) as observer:
            is_last = False
            while not is_last:
                self._run(1 if stopping or observer else n_epochs)
                has_failed = any(map(has_overflowed, trainers))
                is_last = has_failed or len(trainers[0].losses) == n_epochs
                is_last |= stopping is not None and stopping.is_over
                snapshot: Callable[[], Ensemble] | None = partial(self._model, False)
                if observer is not None:
                    epoch = Epoch(trainers, is_last, None if has_failed else snapshot)
                    self.was_stopped = observer(epoch)
                    is_last |= self.was_stopped
        check_divergence(
            trainers, "Fine-tuning", "learning_rate_init", stage.is_suspect
        )
        return self._model(True)

    def _model(self, is_final: bool) -> Ensemble:
        data, start = self._data, self._start
        # Finishing the pruning in one step would ruin the layers from ``pretrained``.
        is_donated = isinstance(start, Pretrained) and not data.is_new

        def member(learner: _Learner) -> Member:
            found = Member(
                learner.result(is_final, not is_donated), learner.share.statistics
            )
            calibrate(self._architecture, found, data, learner.holdout)
            return found

        model = Ensemble(
            data.encoding,
            self._recipe.provenance,
            data.outputs,
            self._architecture,
            self._pool.map(member, self.learners)
            if data.outputs.needs_calibration
            else [*map(member, self.learners)],
            start.report | self._curves(),
            self._terms,
        )
        earlier = start if isinstance(start, Ensemble) else None
        return measured(model, earlier, data, self._pool, is_final)

    def _curves(self) -> dict[str, Any]:
        """Return the curves so far, which have an entry for each epoch or none."""
        report, stopping = self._start.report, self.stopping
        losses, errors, scores = ([*report.get(name, ())] for name in _CURVES)
        n_before = len(losses)
        each = [learner.trainer.losses for learner in self.learners]
        losses += [sum(epoch) / len(each) for epoch in zip(*each, strict=True)]
        best = len(losses)
        for index, curve in enumerate((errors, scores)):
            if stopping:
                curve += [np.nan] * (n_before - len(curve))
                curve += (stopping.errors, stopping.scores)[index]
                if stopping.best_epoch is not None:
                    best = (
                        n_before + stopping.best_epoch
                        if stopping.best_epoch
                        else int(report["best_iter_"])
                    )
                    curve[best - 1] = stopping.best[index]
            elif curve:
                curve += [np.nan] * (len(losses) - len(curve))
        return dict(zip(_CURVES, (losses, errors, scores), strict=True)) | {
            "best_iter_": best
        }


def fine_tune(
    recipe: Recipe,
    architecture: Architecture,
    start: Pretrained | Ensemble,
    data: LabeledDataset,
    monitor: Monitor,
    pool: Pool,
) -> Ensemble:
    """Train whole networks on the targets, and then on any unlabelled rows too."""
    tuner = _FineTuner(recipe, architecture, start, data, pool)
    model = tuner.run(monitor)
    if recipe.self_training is None or tuner.was_stopped:
        return model
    recipe = recipe._replace(fine_tuning=recipe.self_training)
    return _FineTuner(recipe, architecture, model, data, pool).run(monitor)
