"""Choosing the epoch to keep, on rows that the networks aren't trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from .._core import inference
from .._core.arrays import Array
from .._core.equations.losses import LOGISTIC_SQUARED, PINBALL, Loss
from .._core.equations.workspace import Network
from .._core.objectives.supervised import Targets
from .._core.rows import Source

_CURVES = "loss_curve_", "validation_loss_curve_", "validation_scores_"
#: Some epoch gains about this many rows' loss by luck.
_LUCKY_ROWS = 10


class Holdout(NamedTuple):
    """The validation set of one network."""

    #: Gives a ``Block`` and its ``Targets``.
    source: Source
    rows: Array
    #: The targets of those rows alone.
    targets: Targets

    @classmethod
    def of(cls, source: Source, targets: Targets, rows: Array | None = None) -> Self:
        """Return some rows of a source of blocks, or all of them."""
        rows = np.arange(source.n_rows) if rows is None else rows
        own = source.map(lambda block, some: (block, targets.take(some)))
        return cls(own, rows, targets.take(rows))

    def predict(self, network: Network, loss: Loss) -> Array:
        """Return a network's outputs for the rows."""
        parts = self.source.blocks(self.rows)
        return np.vstack(
            [
                inference.outputs(network, block, at, loss.kind)
                for (block, _), at in parts
            ]
        )

    def measure(self, network: Network, loss: Loss) -> tuple[float, float]:
        """Return the weighted sums of a network's errors and of its hits."""
        errors = hits = 0.0
        for (block, targets), rows in self.source.blocks(self.rows):
            predictions = inference.outputs(network, block, rows, loss.kind)
            room = np.empty(predictions.shape[1], predictions.dtype)
            error, hit = inference.measure(loss, predictions, targets, rows, room)
            errors, hits = errors + error, hits + hit
        return errors, hits


@dataclass
class History:
    """One member's epochs in one stage, and the best of them so far."""

    losses: list[float]
    #: The validation rows' targets, and the sums of the errors and hits of each epoch.
    targets: Targets | None
    sums: list[tuple[float, float]] = field(default_factory=list)
    #: Epochs count from 1, and 0 is the model from which the stage started.
    first_eligible: int | None = None
    best_epoch: int | None = None
    best: tuple[float, float] = (np.inf, np.nan)
    to_beat: float = np.inf
    #: A later epoch is kept even if its error is this share above the least.
    slack: float = 0.0

    def add(self, sums: tuple[float, float], is_eligible: bool) -> bool:
        """Take in the latest epoch's sums, and say whether they are the best yet."""
        if epoch := len(self.losses):
            self.sums.append(sums)
        if is_eligible and self.first_eligible is None:
            self.first_eligible = epoch
        is_best = is_eligible and (self.best_epoch is None or sums[0] < self.to_beat)
        if is_best:
            if sums[0] > self.best[0]:
                self.first_eligible = epoch
            self.best_epoch = epoch
            self.best = sums
            slack = self.slack if epoch else 0.0
            self.to_beat = min(self.to_beat, sums[0] * (1 + slack))
        return is_best

    def raise_the_bar(self) -> None:
        """Ask for a clear gain on the best so far, since luck gives small ones."""
        assert self.targets is not None
        n_rows = len(self.targets.total_weights())
        self.to_beat *= n_rows / (n_rows + _LUCKY_ROWS)

    def padded(self, n_epochs: int) -> tuple[list[float], list[tuple[float, float]]]:
        """Return the losses and the sums, with the kept ones repeated after the end."""
        n_more = n_epochs - len(self.losses)
        loss = self.losses[(self.best_epoch or 0) - 1]
        kept = self.sums[-1:] if self.best_epoch is None else [self.best]
        return self.losses + [loss] * n_more, self.sums + kept * n_more


def _pooled(sums: Array, histories: Sequence[History], loss: Loss) -> Array:
    """Turn rows of the members' total errors and hits into mean errors and scores."""
    targets = [history.targets for history in histories if history.targets]
    weights = np.concatenate([own.total_weights() for own in targets])
    errors, hits = sums.T
    total = weights.sum() + 1e-300
    scores = hits / total
    if loss.kind > LOGISTIC_SQUARED:
        y = np.vstack([own.values for own in targets], dtype=float)
        y = y[:, loss.levels == loss.middle] if loss.kind == PINBALL else y
        variation = weights @ np.square(y - weights @ y / total).sum(axis=1)
        # As in r2_score, a constant target scores 0 unless it is met exactly.
        scores = 1 + hits / variation if variation > 0 else 1.0 * (hits == 0)
    return np.array([errors / total, scores])


def with_stage(
    report: dict[str, Any], histories: Sequence[History], loss: Loss
) -> dict[str, Any]:
    """Return a report whose curves go on with the members' pooled histories.

    A curve has an entry for each epoch, or none at all.
    """
    losses, errors, scores = ([*report.get(name, ())] for name in _CURVES)
    n_before = len(losses)
    n_epochs = max(len(history.losses) for history in histories)
    own_losses, sums = zip(*(each.padded(n_epochs) for each in histories), strict=True)
    losses += np.mean(own_losses, axis=0).tolist()
    best = len(losses)
    if histories[0].targets is not None:
        kept = [history.best for history in histories]
        totals = np.vstack([np.sum(sums, axis=0), np.sum(kept, axis=0)])
        pooled = _pooled(totals, histories, loss)
        for curve, new in zip((errors, scores), pooled, strict=True):
            curve += [np.nan] * (n_before - len(curve)) + new[:-1].tolist()
        firsts = [history.first_eligible for history in histories]
        if all(history.best_epoch == 0 for history in histories):
            best = int(report["best_iter_"])
        elif None not in firsts:
            skipped = n_before + max(first or 1 for first in firsts) - 1
            best = skipped + int(np.argmin(errors[skipped:])) + 1
        if 0 in firsts:
            # Some members may have kept their start, which no new epoch shows.
            errors[best - 1], scores[best - 1] = pooled[:, -1].tolist()
    elif errors:
        errors += [np.nan] * n_epochs
        scores += [np.nan] * n_epochs
    curves = dict(zip(_CURVES, (losses, errors, scores), strict=True))
    return report | curves | {"best_iter_": best}
