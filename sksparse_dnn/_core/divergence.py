"""Telling when a learning rate has ruined a member of a stack."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .arrays import Array
from .stack import Coefficients

#: A loss this many times that of the untrained model has blown up, if it stays there
#: for this many epochs. Training recovers from shorter spikes.
_LOSS_FACTOR, _N_STRIKES = 3.0, 4
#: At the end fewer epochs will do, if they have this many batches in all.
_N_LAST_BATCHES = 8
#: Bounded losses and dead units hide that. Large weights that go on growing like a
#: random walk with steps of this size show it.
_WILD_STEP = 0.06


def _root_mean_square(weights: Array) -> Array:
    return np.sqrt(np.vecdot(weights, weights) / weights.shape[1])


@dataclass
class Watchdog:
    """Flags members for good. Arrays have one entry per member."""

    #: Where the rate is safe, a high loss comes from dropout or from the batch's rows.
    is_safe: Array
    weight_size: Array
    diverged: Array
    #: The loss before the first step; NaN until it is known.
    first_loss: Array
    strikes: Array

    @classmethod
    def of(cls, weights: Array, coefficients: Coefficients) -> Self:
        """Start watching members with these (K, n) weights."""
        is_safe = (coefficients.learning_rate <= coefficients.safe_rate)[:, 0]
        size = _root_mean_square(weights)
        zeros = np.zeros(len(size), int)
        return cls(is_safe, size, zeros > 0, np.full(len(size), np.nan), zeros)

    def take(self, members: Array) -> Self:
        """Go on watching some of the members."""
        return type(self)(*(array[members] for array in vars(self).values()))

    def check(
        self, losses: Array, weights: Array, chance_loss: float, is_last: bool
    ) -> Array:
        """Return the flags, after an epoch with these (K, batches) losses."""
        np.copyto(self.first_loss, losses[:, 0], where=np.isnan(self.first_loss))
        n_batches = losses.shape[1]
        size = _root_mean_square(weights)
        # Most batches must agree, as one with an outlier proves nothing.
        limit = _LOSS_FACTOR * np.maximum(self.first_loss, chance_loss)
        is_high = 2 * (losses <= limit[:, None]).sum(axis=1) < n_batches
        self.strikes = (self.strikes + 1) * is_high
        is_sound = self.strikes < _N_STRIKES
        if is_last:
            is_sound &= self.strikes * n_batches < _N_LAST_BATCHES
        wild_growth = _WILD_STEP * np.sqrt(n_batches + 9)
        is_sound &= size <= np.maximum(self.weight_size + wild_growth, 1)
        is_sound |= self.is_safe
        is_sound &= np.isfinite(losses.sum(axis=1) + size)
        self.weight_size = size
        self.diverged = self.diverged | ~is_sound
        return self.diverged
