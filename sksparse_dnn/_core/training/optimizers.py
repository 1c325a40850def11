"""SGD with momentum, AdamW and Muon, and the penalties that act on the weights."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import ZERO, Array, Real
from ..compiling import inlined, kernel
from ..equations.orthogonalising import orthogonalise
from ..equations.penalties import soft_threshold
from ..products import fill, multiply
from .schedules import CONSTANT, WARM_UP, rate_factor
from .state import STEP, State

SGD, ADAM, MUON = range(3)
SOLVERS = {"sgd": SGD, "adam": ADAM, "muon": MUON}
BETA_2, EPSILON = 0.99, 1e-8
#: Beside Muon's large steps, Adam has to forget sooner.
BETA_2_BESIDE_MUON, MUON_MOMENTUM = 0.95, 0.95
#: Idle weights and their moments would decay into subnormal numbers, which are slow.
_TINY = np.float32(1e-30)


class Optimizer(NamedTuple):
    """An update rule. Under Adam and Muon, ``momentum`` is Adam's beta 1."""

    solver: int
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
    #: Factors on the rate for the narrow tables that have a basis, and for the others.
    basis_rate: float = 1.0
    lookup_rate: float = 1.0
    #: Decay and Muon's step ignore a gradient's size, so they shrink for a batch that
    #: weighs less than this.
    full_weight: float = 0.0


class Pace(NamedTuple):
    """What all groups have in common in one step."""

    is_adam: bool
    momentum: float
    beta_2: float
    #: The schedule's factor on the rates, and the batch's share of a full weight.
    factor: float
    fullness: float
    #: The moments are decayed sums. These factors make them unbiased means.
    to_mean: float
    to_root_mean: float


@kernel
def next_pace(
    optimizer: Optimizer, progress: float, weight: float, state: State
) -> Pace:
    """Count a step, and return its pace, given the batch's total weight."""
    state.clock[STEP] += 1
    count, momentum = state.clock[STEP], optimizer.momentum
    beta_2 = BETA_2_BESIDE_MUON if optimizer.solver == MUON else BETA_2
    return Pace(
        optimizer.solver != SGD,
        momentum,
        beta_2,
        rate_factor(optimizer.schedule, optimizer.warm_up, progress, count),
        weight / optimizer.full_weight if weight < optimizer.full_weight else 1.0,
        (1 - momentum) / (1 - momentum ** float(count)),
        math.sqrt((1 - beta_2) / (1 - beta_2 ** float(count))),
    )


@inlined
def _flushed(value: Real) -> Real:
    return ZERO if abs(value) < _TINY else value


@inlined
def _kept(pace: Pace, group: Any) -> float:
    """Return the factor that weight decay leaves."""
    return math.exp(-pace.factor * pace.fullness * group.rate * group.decay)


@inlined
def _apply_mask(mask: Array, values: Array) -> None:
    for j in range(len(mask)):
        values[j] = values[j] if mask[j] else ZERO


@kernel
def _descend(
    pace: Pace, group: Any, kept: float, state: State, start: int, g: Array, w: Array
) -> None:
    """Move ``w`` by SGD or Adam, decay it, and shrink it towards 0.

    Its moments are those from ``start`` on.
    """
    first, second = state.first_moment[start:], state.second_moment[start:]
    real, rate = g.dtype.type, pace.factor * group.rate
    momentum, l2, decayed = real(pace.momentum), real(group.l2), real(kept)
    epsilon, beta_2 = real(EPSILON / pace.to_root_mean), real(pace.beta_2)
    if pace.is_adam:
        size = real(rate * pace.to_mean / pace.to_root_mean)
        for j in range(len(w)):
            slope = g[j] + l2 * w[j]
            m = _flushed(momentum * first[j] + slope)
            v = _flushed(beta_2 * second[j] + slope * slope)
            first[j], second[j] = m, v
            w[j] = _flushed(decayed * (w[j] - size * m / (math.sqrt(v) + epsilon)))
    else:
        for j in range(len(w)):
            m = _flushed(momentum * first[j] + g[j] + l2 * w[j])
            first[j], w[j] = m, _flushed(decayed * (w[j] - real(rate) * m))
    if group.l1:
        # The threshold is how far a steady gradient of l1 would move the weight.
        steady = pace.to_root_mean if pace.is_adam else 1 - pace.momentum
        threshold = real(group.l1 * rate / steady)
        for j in range(len(w)):
            root = math.sqrt(second[j]) + epsilon if pace.is_adam else real(1)
            w[j] = soft_threshold(w[j], threshold / root)


@kernel
def update_entries(
    pace: Pace, groups: Array, used: Array, gradient: Array, state: State
) -> None:
    """Update the groups whose entries move on their own.

    One that has a width is a wide table's, and only its ``used`` rows move.
    """
    for group in groups:
        kept = _kept(pace, group)
        for k in range(len(used) if group.width else 1):
            start = group.start + (used[k] * group.width if group.width else 0)
            stop = start + group.width if group.width else group.stop
            w = state.parameters[start:stop]
            _descend(pace, group, kept, state, start, gradient[start:], w)
            _apply_mask(state.mask[start:stop], w)


@kernel
def _muon(pace: Pace, group: Any, gradient: Array, room: Array, state: State) -> None:
    """Step along the orthogonalised Nesterov momentum of a matrix."""
    start, stop, real = group.start, group.stop, gradient.dtype.type
    w, g = state.parameters[start:stop], gradient[start:stop]
    first, second = state.first_moment[start:], state.second_moment[start:]
    for j in range(len(w)):
        first[j] = _flushed(real(MUON_MOMENTUM) * first[j] + g[j])
        # Only pruning reads the second moment.
        second[j] = _flushed(real(pace.beta_2) * second[j] + g[j] * g[j])
        g[j] += real(MUON_MOMENTUM) * first[j]
    _apply_mask(state.mask[start:stop], g)
    shape, direction = (len(w) // group.width, group.width), room[: len(w)]
    orthogonalise(g.reshape(shape), room[len(w) :], direction.reshape(shape))
    kept = real(_kept(pace, group))
    size = real(pace.factor * pace.fullness * group.rate)
    for j in range(len(w)):
        w[j] = _flushed(kept * w[j] - size * direction[j])
    _apply_mask(state.mask[start:stop], w)


@kernel
def _descend_in_basis(
    pace: Pace, group: Any, basis: Array, gradient: Array, room: Array, state: State
) -> None:
    """Move a table as if it were ``basis @ theta``, and theta were the parameter."""
    start, stop, width = group.start, group.stop, group.width
    n_rows = (stop - start) // width
    n_functions = min(basis.shape[1], n_rows - 1)
    basis, size = basis[:n_rows, :n_functions], n_functions * width
    slopes, move = room[:size], room[size : 2 * size]
    in_table = gradient[start:stop].reshape(n_rows, width)
    multiply(basis.T, in_table, slopes.reshape(n_functions, width), 0.0)
    fill(move, ZERO)
    _descend(pace, group, 1.0, state, start, slopes, move)
    table = state.parameters[start:stop].reshape(n_rows, width)
    multiply(basis, move.reshape(n_functions, width), table, _kept(pace, group))


@kernel
def update_matrices(pace: Pace, groups: Any, gradient: Array, state: State) -> None:
    """Update Muon's matrices, and the tables that have a basis."""
    for group in groups.matrices:
        _muon(pace, group, gradient, groups.room, state)
    for k in range(len(groups.tables)):
        _descend_in_basis(
            pace, groups.tables[k], groups.bases[k], gradient, groups.room, state
        )
