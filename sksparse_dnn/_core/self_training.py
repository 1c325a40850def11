"""Fine-tuning that also learns from rows without labels."""

from typing import Any

import numpy as np

from .arrays import Array, Matrix
from .batches import BatchSource, join_rows
from .network import FineTuning
from .noise import Noise

#: A row without a label counts once its likeliest class has this probability.
CONFIDENCE = 0.9
_ROWS_PER_LABELLED_ROW = 2


class SelfTraining(FineTuning):
    """Each batch gains unlabelled rows, with the network's own guess as label.

    The guess is made without dropout and then learned with it, which moves class
    boundaries away from where the rows are dense.
    """

    def __init__(self, unlabeled: BatchSource, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._unlabeled = unlabeled
        # The extra rows have no share in the penalty.
        self.penalty.is_weighted = True

    def evaluate(self, rows: Array, x: Matrix, noise: Noise) -> Array:
        n_extra = _ROWS_PER_LABELLED_ROW * len(rows)
        extra = self._unlabeled.read(
            noise.rng.integers(self._unlabeled.n_rows, size=n_extra)
        )
        guess = self.architecture.layers(self.state.parameters).scores(extra.T)
        self.loss.link(guess)
        confidence = guess.max(axis=1, keepdims=True)
        guessed_targets = (guess == confidence).astype(guess.dtype)
        guessed_shares = (confidence > CONFIDENCE).astype(guess.dtype) / n_extra
        targets, shares, loss_shares = self._labels(rows)
        return self.backpropagate(
            join_rows(x, extra),
            _append(targets, guessed_targets),
            _append(shares, np.zeros_like(guessed_shares)),
            _append(loss_shares, guessed_shares),
            noise,
        )


def _append(labelled: Array, guessed: Array) -> Array:
    shape = (len(guessed), *labelled.shape[-2:])
    return np.concatenate([np.broadcast_to(labelled, shape), guessed], axis=2)
