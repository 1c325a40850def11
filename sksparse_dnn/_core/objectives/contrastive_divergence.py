"""An RBM's negative log-likelihood by CD-k, plus the response penalty."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import ZERO, Array, aligned, integer
from ..compiling import inlined, kernel
from ..equations.centring import Centres
from ..equations.gibbs import (
    Machine,
    draw_visible,
    hidden_means,
    redraw_gaps,
    sparse_hidden_means,
)
from ..equations.noise import Key, branch
from ..equations.penalties import (
    ResponsePenalty,
    kl_slopes,
    penalised_residual,
)
from ..equations.visible_units import ALL, NUMBERS, Units
from ..products import (
    add_scaled,
    add_sparse_product,
    copy,
    count_nonzero,
    fill,
    is_faster_sparse,
    multiply,
    transpose,
)
from .supervised import weight_of

#: The Gibbs steps that a missing value takes before each use.
_GAP_STEPS = 2
#: Transposing the weights costs about as much as passing this many rows over them.
_TRANSPOSE_ROWS = 40


class ContrastiveDivergence(NamedTuple):
    """The terms of the objective."""

    penalty: ResponsePenalty
    n_steps: int = 1
    persistent: bool = False
    #: The share of a batch's chains that persist. The others start at the data.
    persistent_share: float = 1.0


class Phases(NamedTuple):
    """The buffers of a training step.

    The model's samples lie below the data, so that one product gives the gradient.
    Two more rows centre it.
    """

    visible: Array
    hidden: Array
    shares: Array
    kl_slopes: Array
    delta: Array
    #: Room for the indices and the values of one sparse row or column.
    scratch: tuple[Array, Array]
    #: Room for the weights or their gradient, with a row for each visible unit.
    by_visible: Array
    #: The rows of a batch that have gaps, and where those are.
    rows: Array
    gaps: Array
    #: The threads that BLAS has. Skipping zeros runs on one.
    n_threads: int

    @classmethod
    def of(cls, machine: Machine, n_rows: int, n_threads: int) -> Self:
        """Allocate the buffers for batches of up to ``n_rows``."""
        (n_hidden, n_visible), dtype = machine.weights.shape, machine.weights.dtype
        matrices = (aligned((2 * n_rows + 2, n), dtype) for n in (n_visible, n_hidden))
        vectors = (np.empty(n, dtype) for n in (n_rows, n_hidden, n_hidden))
        gaps = np.empty((n_rows, n_visible), bool)
        size, rows = (
            max(n_hidden, n_visible, 2 * n_rows + 2),
            np.empty(n_rows, np.int64),
        )
        scratch = np.empty(size, np.int32), np.empty(size, dtype)
        by_visible = aligned((n_visible, n_hidden), dtype)
        return cls._make(
            [*matrices, *vectors, scratch, by_visible, rows, gaps, n_threads]
        )


@kernel
def draw_gaps(
    machine: Machine,
    units: Units,
    values: Array,
    gaps: Array,
    rows: Array,
    key: Key,
    work: Phases,
) -> None:
    """Draw the missing values of a batch given the others, as in stochastic EM.

    They stay in ``values``, so that their chains go on in the next epoch.
    """
    n = 0
    for row in rows:
        has_gap = False
        for j in range(gaps.shape[1]):
            has_gap |= gaps[row, j]
        if has_gap:
            copy(values[row], work.visible[n])
            copy(gaps[row], work.gaps[n])
            work.rows[n] = row
            n += 1
    data, scratch, hidden = work.visible[:n], work.visible[n : 2 * n], work.hidden[:n]
    for step in range(_GAP_STEPS if n else 0):
        own = branch(key, -2 - step)
        redraw_gaps(machine, units, work.gaps, own, hidden, scratch, data)
    for i in range(n):
        copy(data[i], values[work.rows[i]])


@inlined
def _should_skip_zeros(data: Array, work: Phases) -> bool:
    """Say whether a batch, and so its samples, has enough zeros for that to pay."""
    density = count_nonzero(data.reshape(data.size)) / max(data.size, 1)
    density += _TRANSPOSE_ROWS / (2 * len(data))
    return is_faster_sparse(density, len(work.delta), work.n_threads)


@inlined
def _hidden_phase(
    machine: Machine,
    units: Units | None,
    is_sparse: bool,
    visible: Array,
    work: Phases,
    out: Array,
) -> None:
    if units is not None:  # noqa: SIM102 - Numba drops only a branch on None alone.
        if is_sparse:
            sparse_hidden_means(machine, work.by_visible, visible, work.scratch, out)
            return
    hidden_means(machine, visible, out)


@kernel
def contrastive_gradient(
    objective: ContrastiveDivergence,
    machine: Machine,
    units: Units | None,
    centres: Centres,
    values: Array,
    weights: Array,
    rows: Array,
    key: Key,
    mean_activity: Array,
    chains: Array,
    work: Phases,
    gradient: Machine,
) -> float:
    """Find the gradient for a batch. ``chains`` holds persistent chains' hidden means.

    The likelihood is intractable, so this returns the mean squared distance between
    the rows and the ends of their chains, leaving out persistent ones if any aren't.
    """
    n, real = len(rows), values.dtype.type
    visible, hidden, shares = (
        work.visible[: 2 * n],
        work.hidden[: 2 * n],
        work.shares[:n],
    )
    data, samples, positive, negative = visible[:n], visible[n:], hidden[:n], hidden[n:]
    for i in range(n):
        copy(values[rows[i]], data[i])
        shares[i] = weight_of(weights, rows[i]) / real(n)
    # CD-1 does best on the visible means; longer chains must be true Gibbs chains.
    # Precisions can be learned only from numbers that are drawn.
    drawn = ALL if objective.persistent or objective.n_steps > 1 else NUMBERS
    is_sparse = False
    if units is not None:
        is_sparse = drawn == ALL and _should_skip_zeros(data, work)
        if is_sparse:
            transpose(machine.weights, work.by_visible)
    _hidden_phase(machine, units, is_sparse, data, work, positive)
    n_persistent = int(objective.persistent * objective.persistent_share * n)
    for i in range(n):
        goes_on = i < n_persistent and not np.isnan(chains[i, 0])
        copy(chains[i] if goes_on else positive[i], negative[i])
    for step in range(objective.n_steps):
        own = branch(key, step)
        draw_visible(
            machine, units, negative, drawn, own, work.n_threads, work.scratch, samples
        )
        _hidden_phase(machine, units, is_sparse, samples, work, negative)

    penalty, activation, delta = objective.penalty, machine.activation, work.delta
    kl_slopes(penalty, activation, positive, shares, mean_activity, work.kl_slopes)
    fill(gradient.hidden_bias, ZERO)
    fill(gradient.visible_bias, ZERO)
    fill(gradient.log_precisions, ZERO)
    loss, l1 = 0.0, real(penalty.l1)
    for i in range(n):
        up, down, share = positive[i], negative[i], shares[i]
        if objective.persistent:
            copy(down, chains[i])
        # Folded into the positive phase, the penalty needs no product of its own.
        fill(delta, ZERO)
        penalised_residual(activation, up, work.kl_slopes, l1, share, delta)
        for j in range(len(delta)):
            up[j], down[j] = delta[j] - share * up[j], share * down[j]
        add_scaled(real(1), up, gradient.hidden_bias)
        add_scaled(real(1), down, gradient.hidden_bias)
        row, sample, distance = data[i], samples[i], real(0)
        for j in range(len(row)):
            gradient.visible_bias[j] += share * (sample[j] - row[j])
            distance += (sample[j] - row[j]) * (sample[j] - row[j])
        if i >= n_persistent or n_persistent == n:
            loss += share * distance
        if units is not None:
            for j in range(len(units.low)):
                squares = row[j] * row[j] - sample[j] * sample[j]
                gradient.log_precisions[j] += share * squares
    if units is not None:
        for j in range(len(units.low)):
            precision = np.exp(machine.log_precisions[j])
            gradient.log_precisions[j] *= 0 if units.is_two_point[j] else precision / 2
        if len(centres.hidden):
            hidden, visible = work.hidden[: 2 * n + 2], work.visible[: 2 * n + 2]
            for j in range(len(delta)):
                hidden[-2, j], hidden[-1, j] = (
                    -centres.hidden[j],
                    -gradient.hidden_bias[j],
                )
            copy(gradient.visible_bias, visible[-2])
            copy(centres.visible, visible[-1])
        if is_sparse:
            out, zero = work.by_visible, integer(0)
            fill(out.reshape(out.size), ZERO)
            add_sparse_product(
                visible.T, hidden, zero, out, (zero, len(delta)), work.scratch
            )
            transpose(out, gradient.weights)
    if not is_sparse:
        multiply(hidden.T, visible, gradient.weights, 0.0)
    return loss * n / (n - n_persistent % n)
