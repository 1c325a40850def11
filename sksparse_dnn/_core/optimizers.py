"""SGD with momentum, Adam, and learning-rate schedules."""

from abc import ABC, abstractmethod
from math import cos, pi, sqrt

import numpy as np

from .architecture import SCALE_SPEED
from .arrays import Array
from .penalties import soft_threshold
from .stack import Coefficients, State

#: An update makes many passes, so it takes the parameters in pieces that fit in cache.
_PIECE = 2**16
_WARM_UP = 0.1
_STREAM_WARM_UP_STEPS = 30
_STREAM_HALVING_STEPS = 600
#: Steps between the passes that change parameters too little to be worth every step.
_CHORE_STEPS = 8


def rate_factor(schedule: str, progress: float, step: int) -> float:
    """Return the share of the peak learning rate, at ``progress`` in (0, 1)."""
    if schedule == "constant":
        return 1.0
    if schedule == "stream":
        # A stream has no known end to anneal towards.
        warm_up = min(1.0, step / _STREAM_WARM_UP_STEPS)
        return warm_up / (1 + step / _STREAM_HALVING_STEPS)
    if schedule == "settled stream":
        # The peak rate would undo what a whole fit has learned.
        return min(0.1, rate_factor("stream", progress, step))
    if progress < _WARM_UP:
        return progress / _WARM_UP
    return 0.5 * (1 + cos(pi * (progress - _WARM_UP) / (1 - _WARM_UP)))


class Optimizer(ABC):
    """Updates ``state.parameters`` from ``gradient``, which it overwrites."""

    def __init__(
        self,
        state: State,
        gradient: Array,
        coefficients: Coefficients,
        momentum: float,
        n_weights: int,
        n_hidden_weights: int,
        n_scales: int = 0,
    ) -> None:
        self._state = state
        self._gradient = gradient
        self._scale_gradient = gradient[:, -n_scales:] if n_scales else None
        self._momentum = momentum
        self._beta_1 = np.array(momentum, gradient.dtype)
        rates = coefficients.learning_rate
        # NumPy multiplies by a scalar faster than it broadcasts a column.
        self._peak_rate = rates[0, 0] if (rates == rates[0]).all() else rates
        self._weights = state.parameters[:, :n_weights]
        self._hidden_weights = state.parameters[:, :n_hidden_weights]
        self._l1, self._l2, self._decay = (
            column if column.any() else None
            for column in (
                coefficients.weight_l1,
                coefficients.weight_l2,
                coefficients.decay,
            )
        )
        self._moments = self._allocate_moments()
        n_members, size = gradient.shape
        rows, columns = max(1, _PIECE // size), min(size, _PIECE)
        scratch = np.empty((rows, columns), gradient.dtype)
        self._pieces = []
        for row in range(0, n_members, rows):
            for column in range(0, size, columns):
                piece = np.s_[row : row + rows, column : column + columns]
                views = [a[piece] for a in (state.parameters, gradient, *self._moments)]
                views.append(scratch[: len(views[0]), : views[0].shape[1]])
                self._pieces.append((piece[0], views))

    def step(self, factor: float) -> None:
        """Take one step, at ``factor`` times each member's peak learning rate."""
        state = self._state
        state.step += 1
        rate = self._peak_rate * factor
        if self._l2 is not None:
            self._gradient[:, : self._weights.shape[1]] += self._l2 * self._weights
        if state.mask is not None:
            self._gradient[:, : state.mask.shape[1]] *= state.mask
        size = np.asarray(self._step_size(rate))
        for members, views in self._pieces:
            self._update(size[members] if size.ndim else size, *views)
        if self._l1 is not None:
            soft_threshold(self._hidden_weights, self._l1 * self._reach(rate))
        if self._decay is not None and state.step % _CHORE_STEPS == 0:
            self._weights *= np.exp(-_CHORE_STEPS * rate * self._decay)
        if state.step % (16 * _CHORE_STEPS) == 0:
            # The moments of idle weights would decay into slow subnormal numbers.
            for moment in self._moments[:1]:
                moment += 1e-18
                moment -= 1e-18

    def _moment(self, name: str) -> Array:
        if getattr(self._state, name) is None:
            setattr(self._state, name, np.zeros_like(self._gradient))
        return getattr(self._state, name)

    def _step_size(self, rate: Array) -> Array:
        return rate

    @abstractmethod
    def _reach(self, rate: Array) -> Array:
        """Return how far a steady gradient of 1 would move each hidden weight."""

    @abstractmethod
    def _allocate_moments(self) -> list[Array]: ...

    @abstractmethod
    def _update(self, size: Array, *views: Array) -> None:
        """Update one piece, given as parameters, gradient, moments and scratch."""


class SGD(Optimizer):
    """Gradient descent with heavy-ball momentum."""

    def step(self, factor: float) -> None:
        if self._scale_gradient is not None:
            # The speed that suits Adam counts twice here, and would wreck the scales.
            self._scale_gradient /= SCALE_SPEED**2
        super().step(factor)

    def _allocate_moments(self) -> list[Array]:
        return [self._moment("first_moment")] if self._momentum else []

    def _reach(self, rate: Array) -> Array:
        return rate / (1 - self._momentum)

    def _update(self, size: Array, *views: Array) -> None:
        parameters, gradient, direction = views[0], views[1], views[-2]
        if self._momentum:
            direction *= self._beta_1
            direction += gradient
        np.multiply(direction, size, out=gradient)
        parameters -= gradient


class Adam(Optimizer):
    """Adam, with ``momentum`` as beta 1.

    The moments are kept as decayed sums rather than means, which saves two passes.
    The missing factors are folded into the step size and epsilon.
    """

    BETA_2 = 0.99
    EPSILON = 1e-8

    def _allocate_moments(self) -> list[Array]:
        self._beta_2 = np.array(self.BETA_2, self._gradient.dtype)
        return [self._moment("first_moment"), self._moment("second_moment")]

    def _step_size(self, rate: Array) -> Array:
        step = self._state.step
        to_mean = (1 - self._momentum) / (1 - self._momentum**step)
        to_root_mean = sqrt((1 - self.BETA_2) / (1 - self.BETA_2**step))
        self._epsilon = self.EPSILON / to_root_mean
        self._to_root_mean = to_root_mean
        return rate * (to_mean / to_root_mean)

    def _reach(self, rate: Array) -> Array:
        second = self._moments[1][:, : self._hidden_weights.shape[1]]
        return rate / (np.sqrt(second) * self._to_root_mean + self.EPSILON)

    def _update(self, size: Array, *views: Array) -> None:
        parameters, gradient, first, second, scratch = views
        first *= self._beta_1
        first += gradient
        np.square(gradient, out=scratch)
        second *= self._beta_2
        second += scratch
        np.sqrt(second, out=scratch)
        scratch += self._epsilon
        np.divide(first, scratch, out=scratch)
        scratch *= size
        parameters -= scratch


OPTIMIZERS: dict[str, type[Optimizer]] = {"sgd": SGD, "adam": Adam}
