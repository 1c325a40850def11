"""Choosing the epoch to keep, on rows that the networks aren't trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import inference
from .._core.arrays import Array
from .._core.equations.losses import LOGISTIC_SQUARED, PINBALL, Loss
from .._core.equations.workspace import Network
from .._core.objectives.supervised import Targets
from .._core.rows import Source
from .._model.ensemble import Member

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
    def of(
        cls, source: Source, targets: Targets, rows: Array, member: Member
    ) -> Holdout:
        """Return some rows of a source of blocks, as a member reads them."""
        own = source.map(
            lambda block, some: (member.with_statistics(block), targets.take(some))
        )
        return cls(own, rows, targets.take(rows))

    def measure(self, network: Network, loss: Loss) -> tuple[float, float]:
        """Return the weighted sums of a network's errors and of its hits."""
        errors = hits = 0.0
        for (block, targets), rows in self.source.blocks(self.rows):
            predictions = inference.outputs(network, block, rows, loss.kind)
            room = np.empty(predictions.shape[1], predictions.dtype)
            error, hit = inference.measure(loss, predictions, targets, rows, room)
            errors, hits = errors + error, hits + hit
        return errors, hits


class EarlyStopping:
    """Pools the networks' measurements, and remembers the best epoch."""

    def __init__(self, holdouts: Sequence[Holdout], loss: Loss, patience: int) -> None:
        self.errors, self.scores = list[float](), list[float]()
        #: The best epoch of this call, counting from 1; 0 is the model it started from.
        self.best_epoch: int | None = None
        self.best = np.inf, np.nan
        self._patience, self._variation, self._to_beat = patience, None, np.inf
        weights = np.concatenate(
            [holdout.targets.total_weights() for holdout in holdouts]
        )
        self._weight, self._n_rows = weights.sum() + 1e-300, len(weights)
        if loss.kind > LOGISTIC_SQUARED:
            y = np.vstack([holdout.targets.values for holdout in holdouts], dtype=float)
            y = y[:, loss.levels == loss.middle] if loss.kind == PINBALL else y
            deviations = y - weights @ y / self._weight
            self._variation = weights @ np.square(deviations).sum(axis=1)

    def add(
        self,
        sums: Sequence[tuple[float, float]],
        is_eligible: bool,
        is_start: bool = False,
    ) -> bool:
        """Take in each network's measurement, and say whether they are the best yet."""
        error, hits = map(sum, zip(*sums, strict=True))
        score = hits / self._weight
        if self._variation is not None:
            # As in r2_score, a constant target scores 0 unless it is met exactly.
            score = (
                1 + hits / self._variation if self._variation > 0 else float(not hits)
            )
        result = float(error / self._weight), float(score)
        if not is_start:
            self.errors.append(result[0])
            self.scores.append(result[1])
        is_best = is_eligible and (self.best_epoch is None or result[0] < self._to_beat)
        if is_best:
            self.best_epoch, self.best = len(self.errors), result
            self._to_beat = result[0]
        return is_best

    def raise_the_bar(self) -> None:
        """Ask for a clear gain on the best so far, since luck gives small ones."""
        self._to_beat *= self._n_rows / (self._n_rows + _LUCKY_ROWS)

    @property
    def is_over(self) -> bool:
        """Whether ``patience`` epochs have passed since the best one."""
        best = self.best_epoch
        return best is not None and len(self.errors) - best >= self._patience
