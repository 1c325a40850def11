"""The sparsity penalties, shared by pre-training and fine-tuning."""

import numpy as np

from .activations import Activation
from .arrays import TINY, Array
from .stack import Coefficients, State

#: The mean activity is kept away from 0 and 1, where the KL term has poles.
_LOWEST, _HIGHEST = np.array(1e-4, np.float32), np.array(1 - 1e-4, np.float32)
#: Smaller batches estimate the mean activity by a running mean over about this many.
ROWS_PER_MEAN = 100


def kl_slope(p: Array, rho: Array) -> Array:
    """Return the derivative of KL(rho || p) in p, ``-rho/p + (1-rho)/(1-p)``."""
    p = np.minimum(np.maximum(p, _LOWEST), _HIGHEST)
    return (p - rho) / (p - p * p)


def soft_threshold(weights: Array, amount: Array) -> None:
    """Take the proximal step of an L1 penalty, which leaves exact zeros."""
    weights -= np.minimum(np.maximum(weights, -amount), amount)


class ResponsePenalty:
    """``kl * KL(rho || mean activity) + response_l1 * mean(sum(|a|))``."""

    def __init__(
        self,
        activation: Activation,
        coefficients: Coefficients,
        state: State,
        running_mean: bool,
        is_weighted: bool,
    ) -> None:
        self.is_on = bool(coefficients.kl.any() or coefficients.response_l1.any())
        self._activation = activation
        self._state = state
        self._running_mean = running_mean
        self.is_weighted = is_weighted
        self._rho = coefficients.rho[:, :, None]
        self._kl = coefficients.kl[:, :, None]
        self._l1 = coefficients.response_l1[:, :, None]

    def gradient(self, responses: Array, shares: Array, scratch: Array) -> Array:
        """Return the penalty's gradient in ``responses``, of shape (K, units, rows).

        ``shares``, of shape (1 or K, 1, rows), holds each row's weight divided by
        the batch's row count. The result broadcasts to the shape of ``responses``,
        and may live in ``scratch``.
        """
        activity = self._activation.activity(responses, scratch)
        pull = self._kl * kl_slope(self._mean(activity, shares), self._rho)
        if self.is_weighted:
            slope = self._activation.penalty_slope(responses, activity, pull, self._l1)
            return np.multiply(slope, shares, out=scratch)
        # Equal shares go into the coefficients, which saves a pass over the batch.
        share = shares[0, 0, 0, ...]
        return self._activation.penalty_slope(
            responses, activity, pull * share, self._l1 * share
        )

    def _mean(self, activity: Array, shares: Array) -> Array:
        p = activity @ shares.mT
        if self.is_weighted:
            # A member may have no row of its own in a batch.
            p /= np.add.reduce(shares, axis=2, keepdims=True) + TINY
        if self._running_mean:
            if (previous := self._state.mean_activity) is not None:
                p = previous + activity.shape[2] / ROWS_PER_MEAN * (p - previous)
            self._state.mean_activity = p
        return p
