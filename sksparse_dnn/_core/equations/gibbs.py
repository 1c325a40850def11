"""The restricted Boltzmann machine's conditional distributions.

Pre-training's machines have no ``Units``: their visible units are all Bernoulli, or all
Gaussian with a variance of 1. Numba then compiles none of the code for tables.
"""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import ONE, Array, integer
from ..compiling import entry_point, kernel
from ..products import (
    add_scaled,
    add_sparse_product,
    copy,
    dot,
    multiply,
    multiply_by_density,
)
from .activations import LOGISTIC, activate, sample_states
from .noise import Key, branch, normal
from .visible_units import ALL, NONE, Units, respond


class Machine(NamedTuple):
    """An RBM's parameters."""

    #: Of shape (hidden, visible).
    weights: Array
    hidden_bias: Array
    visible_bias: Array
    #: One for each scaled number among the ``Units``.
    log_precisions: Array
    is_gaussian: bool
    activation: int

    @classmethod
    def of(
        cls,
        flat: Array,
        n_hidden: int,
        is_gaussian: bool,
        activation: int = LOGISTIC,
        n_scaled: int = 0,
    ) -> Self:
        """Return the machine whose arrays are views of a flat buffer."""
        end = len(flat) - n_scaled
        n_weights = (end - n_hidden) // (n_hidden + 1) * n_hidden
        weights, biases = flat[:n_weights].reshape(n_hidden, -1), flat[n_weights:end]
        hidden, visible = biases[:n_hidden], biases[n_hidden:]
        return cls(weights, hidden, visible, flat[end:], is_gaussian, activation)

    def on(self, flat: Array) -> Self:
        """Return a machine of the same shape on another buffer."""
        kinds = self.is_gaussian, self.activation, len(self.log_precisions)
        return self.of(flat, len(self.hidden_bias), *kinds)


@kernel
def hidden_means(machine: Machine, visible: Array, out: Array) -> None:
    """Find the hidden units' responses to some rows."""
    for i in range(len(out)):
        copy(machine.hidden_bias, out[i])
    multiply(visible, machine.weights.T, out, 1.0)
    activate(machine.activation, out.reshape(out.size))


@kernel
def sparse_hidden_means(
    machine: Machine,
    by_visible: Array,
    visible: Array,
    scratch: tuple[Array, Array],
    out: Array,
) -> None:
    """Find them by skipping zeros, given the transposed weights."""
    for i in range(len(out)):
        copy(machine.hidden_bias, out[i])
    zero = integer(0)
    add_sparse_product(visible, by_visible, zero, out, (zero, out.shape[1]), scratch)
    activate(machine.activation, out.reshape(out.size))


@kernel
def visible_inputs(machine: Machine, hidden: Array, out: Array) -> None:
    """Find what the visible units get from their biases and the hidden units."""
    for i in range(len(out)):
        copy(machine.visible_bias, out[i])
    multiply(hidden, machine.weights, out, 1.0)


@kernel
def draw_visible(
    machine: Machine,
    units: Units | None,
    hidden: Array,
    drawn: int,
    key: Key,
    n_threads: int,
    scratch: tuple[Array, Array],
    visible: Array,
) -> None:
    """Replace the hidden means by states, and find the visible units given those."""
    states, values = hidden.reshape(hidden.size), visible.reshape(visible.size)
    sample_states(machine.activation, states, key, states)
    key = branch(key, len(values))
    if units is not None:
        zero, density = integer(0), dot(hidden[0], hidden[0]) / hidden.shape[1]
        columns, no_gaps = (zero, visible.shape[1]), units.is_optional[:0]
        multiply_by_density(
            hidden, machine.weights, zero, visible, columns, density, n_threads, scratch
        )
        for i in range(len(visible)):
            add_scaled(ONE, machine.visible_bias, visible[i])
            row_key = branch(key, i)
            respond(units, machine.log_precisions, drawn, row_key, no_gaps, visible[i])
    else:
        visible_inputs(machine, hidden, visible)
        if not machine.is_gaussian:
            activate(integer(LOGISTIC), values)
        if drawn == ALL and machine.is_gaussian:
            for j in range(len(values)):
                values[j] += normal(key, j)
        elif drawn == ALL:
            sample_states(integer(LOGISTIC), values, key, values)


@kernel
def redraw_gaps(
    machine: Machine,
    units: Units,
    gaps: Array,
    key: Key,
    hidden: Array,
    scratch: Array,
    visible: Array,
) -> None:
    """Take a Gibbs step in which only the ``gaps`` change."""
    hidden_means(machine, visible, hidden)
    states, drawn = hidden.reshape(hidden.size), integer(ALL)
    sample_states(machine.activation, states, key, states)
    visible_inputs(machine, hidden, scratch)
    for i in range(len(visible)):
        row, new, is_gap = visible[i], scratch[i], gaps[i]
        respond(units, machine.log_precisions, drawn, branch(key, i), is_gap, new)
        for j in range(len(row)):
            row[j] = new[j] if is_gap[j] else row[j]


@entry_point
def _hidden_means(machine: Machine, visible: Array, out: Array) -> None:
    hidden_means(machine, visible, out)


@entry_point
def _visible_values(
    machine: Machine, units: Units, hidden: Array, drawn: int, key: Key, out: Array
) -> None:
    visible_inputs(machine, hidden, out)
    no_gaps = units.is_optional[:0]
    for i in range(len(out)):
        respond(units, machine.log_precisions, drawn, branch(key, i), no_gaps, out[i])


def responses(machine: Machine, visible: Array) -> Array:
    """Return the hidden units' means, given the visible units."""
    out = np.empty((len(visible), len(machine.hidden_bias)), visible.dtype)
    _hidden_means(machine, visible, out)
    return out


def reconstruction(
    machine: Machine,
    units: Units,
    hidden: Array,
    rng: np.random.Generator | None = None,
) -> Array:
    """Return the visible units' means, or with ``rng`` draw both layers' states."""
    out = np.empty((len(hidden), len(machine.visible_bias)), hidden.dtype)
    drawn, key = NONE, 0
    if rng is not None:
        hidden = (rng.random(hidden.shape, np.float32) < hidden).astype(hidden.dtype)
        drawn, key = ALL, int(rng.integers(2**62))
    _visible_values(machine, units, hidden, drawn, key, out)
    return out


def run_chains(
    machine: Machine,
    units: Units,
    hidden: Array,
    n_steps: int,
    rng: np.random.Generator,
) -> Array:
    """Return the rows at the ends of Gibbs chains that start at some hidden means."""
    visible = reconstruction(machine, units, hidden, rng)
    for _ in range(n_steps - 1):
        visible = reconstruction(machine, units, responses(machine, visible), rng)
    return visible
