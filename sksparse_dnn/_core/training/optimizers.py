"""Adam and SGD with momentum, and the penalties that act on the weights."""

import math
from typing import NamedTuple

import numpy as np

from ..architecture import Sections
from ..arrays import ZERO, Array, Real
from ..compiling import inlined, kernel
from ..equations.input_layer import SCALE_SPEED
from ..equations.penalties import soft_threshold
from .schedules import CONSTANT, WARM_UP, rate_factor
from .state import STEP, State

BETA_2, EPSILON = 0.99, 1e-8
#: Idle weights and their moments would decay into subnormal numbers, which are slow.
_TINY = np.float32(1e-30)


class Optimizer(NamedTuple):
    """An update rule. Under Adam, ``momentum`` is beta 1."""

    is_adam: bool
    learning_rate: float
    momentum: float = 0.9
    schedule: int = CONSTANT
    #: The coefficient of half the weights' squared norm, in the objective.
    l2: float = 0.0
    #: Weight decay that is applied apart from the gradient, as in AdamW.
    decay: float = 0.0
    #: The coefficient of the hidden weights' L1 norm.
    l1: float = 0.0
    #: The share of the steps over which a cosine schedule rises.
    warm_up: float = WARM_UP


class _Step(NamedTuple):
    """The numbers of one update of one section of the parameters."""

    is_adam: bool
    momentum: float
    size: float
    epsilon: float
    l2: float
    #: The factor that weight decay leaves.
    kept: float
    threshold: float


@inlined
def _flushed(value: Real) -> Real:
    return ZERO if abs(value) < _TINY else value


@kernel
def _update(step: _Step, state: State, gradient: Array, start: int, stop: int) -> None:
    """Update some parameters: move, decay, shrink towards 0, and mask."""
    w, g, real = state.parameters[start:stop], gradient[start:], gradient.dtype.type
    first, second = state.first_moment[start:], state.second_moment[start:]
    momentum, size, epsilon = real(step.momentum), real(step.size), real(step.epsilon)
    l2, kept, threshold = real(step.l2), real(step.kept), real(step.threshold)
    if step.is_adam:
        for j in range(len(w)):
            slope = g[j] + l2 * w[j]
            m = _flushed(momentum * first[j] + slope)
            v = _flushed(real(BETA_2) * second[j] + slope * slope)
            first[j], second[j] = m, v
            w[j] = _flushed(kept * (w[j] - size * m / (math.sqrt(v) + epsilon)))
    else:
        for j in range(len(w)):
            m = _flushed(momentum * first[j] + g[j] + l2 * w[j])
            first[j], w[j] = m, _flushed(kept * (w[j] - size * m))
    if threshold:
        # The threshold is how far a steady gradient of l1 would move the weight.
        for j in range(len(w)):
            root = math.sqrt(second[j]) + epsilon if step.is_adam else real(1)
            w[j] = soft_threshold(w[j], threshold / root)
    mask = state.mask[start:stop]
    for j in range(len(mask)):
        w[j] = w[j] if mask[j] else ZERO


@kernel
def take_step(
    optimizer: Optimizer,
    progress: float,
    sections: Sections,
    lookups: tuple[Array, int],
    gradient: Array,
    state: State,
) -> None:
    """Update the parameters. Of the ``lookups`` (rows, width), only those given."""
    state.clock[STEP] += 1
    count, is_adam, momentum = state.clock[STEP], optimizer.is_adam, optimizer.momentum
    rate = optimizer.learning_rate * rate_factor(
        optimizer.schedule, optimizer.warm_up, progress, count
    )
    size, epsilon, threshold = rate, 0.0, optimizer.l1 * rate / (1 - momentum)
    if is_adam:
        # The moments are decayed sums. These factors make them unbiased means.
        to_mean = (1 - momentum) / (1 - momentum ** float(count))
        to_root_mean = math.sqrt((1 - BETA_2) / (1 - BETA_2 ** float(count)))
        size, epsilon = rate * to_mean / to_root_mean, EPSILON / to_root_mean
        threshold = optimizer.l1 * rate / to_root_mean
    l2, kept = optimizer.l2, math.exp(-rate * optimizer.decay)
    step, (rows, width) = (
        _Step(is_adam, momentum, size, epsilon, l2, kept, threshold),
        lookups,
    )
    for k in range(len(rows)):
        _update(step, state, gradient, rows[k] * width, (rows[k] + 1) * width)
    _update(step, state, gradient, sections.lookups, sections.hidden_weights)
    step = _Step(is_adam, momentum, size, epsilon, l2, kept, 0.0)
    _update(step, state, gradient, sections.hidden_weights, sections.weights)
    step = _Step(is_adam, momentum, size, epsilon, 0.0, 1.0, 0.0)
    _update(step, state, gradient, sections.weights, sections.biases)
    # Under SGD the scales' speed would count twice, and wreck them.
    size = size if is_adam else size / SCALE_SPEED**2
    step = _Step(is_adam, momentum, size, epsilon, 0.0, 1.0, 0.0)
    _update(step, state, gradient, sections.biases, sections.total)
