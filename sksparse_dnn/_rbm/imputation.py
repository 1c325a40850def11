"""The expected values of a row's gaps, given the rest of it, by Gibbs sampling.

Mean-field iteration would be cheaper, but it settles in one mode, where the answer with
the least error lies between them all.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import ZERO, Array, integer
from .._core.compiling import entry_point, kernel
from .._core.equations.activations import activate, sample_states
from .._core.equations.gibbs import Machine
from .._core.equations.noise import Key, branch
from .._core.equations.visible_units import ALL, NONE, Units, respond
from .._core.products import add_scaled, copy, dot, fill

#: Each chain takes this many steps, of which the first few don't count.
_N_CHAINS, _N_STEPS, _N_BURN_IN = 8, 14, 6


class _Work(NamedTuple):
    """The buffers for one row."""

    #: The weights, with a row for each visible unit.
    weights: Array
    #: What the hidden units get from their biases and the known values.
    known: Array
    hidden: Array
    drawn: Array
    means: Array
    total: Array


@kernel
def _step(
    machine: Machine, units: Units, is_gap: Array, counts: bool, key: Key, work: _Work
) -> None:
    """Draw the hidden units and then the gaps. If it ``counts``, add up their means."""
    weights, known, hidden, drawn, means, total = work
    copy(known, hidden)
    for j in range(len(drawn)):
        if is_gap[j] and drawn[j]:
            add_scaled(drawn[j], weights[j], hidden)
    activate(machine.activation, hidden)
    sample_states(machine.activation, hidden, branch(key, -2), hidden)
    for j in range(len(drawn)):
        z = machine.visible_bias[j] + dot(weights[j], hidden) if is_gap[j] else ZERO
        drawn[j] = means[j] = z
    respond(units, machine.log_precisions, integer(ALL), key, is_gap, drawn)
    if counts:
        respond(units, machine.log_precisions, integer(NONE), key, is_gap, means)
        add_scaled(total.dtype.type(1), means, total)


@entry_point
def _fill_gaps(
    machine: Machine,
    units: Units,
    gaps: Array,
    rows: Array,
    work: _Work,
    visible: Array,
) -> None:
    for i in rows:
        row, is_gap, key = visible[i], gaps[i], integer(0)
        copy(machine.hidden_bias, work.known)
        for j in range(len(row)):
            if row[j] and not is_gap[j]:
                add_scaled(row[j], work.weights[j], work.known)
                # A row seeds its own chains, so the other rows don't matter.
                key = branch(key + j, integer(row[j] * 2**10))
        fill(work.total, ZERO)
        for chain in range(_N_CHAINS):
            copy(row, work.drawn)
            for step in range(_N_STEPS):
                own = branch(key, chain * _N_STEPS + step)
                _step(machine, units, is_gap, step >= _N_BURN_IN, own, work)
        for j in range(len(row)):
            if is_gap[j]:
                row[j] = work.total[j] / (_N_CHAINS * (_N_STEPS - _N_BURN_IN))


def fill_gaps(machine: Machine, units: Units, visible: Array, gaps: Array) -> None:
    """Replace the gaps by their expected values, with a float32 machine."""
    if len(rows := np.flatnonzero(gaps.any(axis=1))):
        n_hidden, n_visible = machine.weights.shape
        hidden, own = np.empty((2, n_hidden), "f4"), np.empty((3, n_visible), "f4")
        values = visible.astype("f4")
        work = _Work(machine.weights.T.copy(), *hidden, *own)
        _fill_gaps(machine, units, gaps, rows, work, values)
        visible[gaps] = values[gaps]
