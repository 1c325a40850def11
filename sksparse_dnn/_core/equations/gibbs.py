"""The restricted Boltzmann machine's conditional distributions."""

from typing import NamedTuple, Self

import numpy as np

from ..architecture import Sections
from ..arrays import Array
from ..compiling import entry_point, kernel
from ..products import copy, multiply
from .activations import LOGISTIC, activate, sample_states
from .noise import Key, branch, normal


class Machine(NamedTuple):
    """An RBM. Gaussian visible units have a variance of 1."""

    #: Of shape (hidden, visible).
    weights: Array
    hidden_bias: Array
    visible_bias: Array
    is_gaussian: bool
    activation: int

    @classmethod
    def of(
        cls, flat: Array, n_hidden: int, is_gaussian: bool, activation: int = LOGISTIC
    ) -> Self:
        """Return the machine whose arrays are views of a flat buffer."""
        n_weights = (len(flat) - n_hidden) // (n_hidden + 1) * n_hidden
        weights, biases = flat[:n_weights].reshape(n_hidden, -1), flat[n_weights:]
        hidden, visible = biases[:n_hidden], biases[n_hidden:]
        return cls(weights, hidden, visible, is_gaussian, activation)

    @property
    def sections(self) -> Sections:
        """The parts of the flat buffer."""
        n_weights = self.weights.size
        total = n_weights + sum(self.weights.shape)
        return Sections(0, n_weights, n_weights, total, total)


@kernel
def hidden_means(machine: Machine, visible: Array, out: Array) -> None:
    """Find the hidden units' responses to some rows."""
    for i in range(len(out)):
        copy(machine.hidden_bias, out[i])
    multiply(visible, machine.weights.T, out, 1.0)
    activate(machine.activation, out.reshape(out.size))


@kernel
def visible_means(machine: Machine, hidden: Array, out: Array) -> None:
    """Find the visible units' means, given the hidden units."""
    for i in range(len(out)):
        copy(machine.visible_bias, out[i])
    multiply(hidden, machine.weights, out, 1.0)
    if not machine.is_gaussian:
        activate(np.int64(LOGISTIC), out.reshape(out.size))


@kernel
def gibbs_step(
    machine: Machine, hidden: Array, is_sampled: bool, key: Key, visible: Array
) -> None:
    """Go from the hidden means to their states, the visible units and new means.

    Unless ``is_sampled``, the visible units stay at their means.
    """
    states, values = hidden.reshape(hidden.size), visible.reshape(visible.size)
    sample_states(machine.activation, states, key, states)
    visible_means(machine, hidden, visible)
    key = branch(key, len(values))
    if is_sampled and machine.is_gaussian:
        for j in range(len(values)):
            values[j] += normal(key, j)
    elif is_sampled:
        sample_states(np.int64(LOGISTIC), values, key, values)
    hidden_means(machine, visible, hidden)


@entry_point
def _reconstruct(machine: Machine, hidden: Array, out: Array) -> None:
    visible_means(machine, hidden, out)


@entry_point
def _run_chains(
    machine: Machine, n_steps: int, key: Key, hidden: Array, visible: Array
) -> None:
    hidden_means(machine, visible, hidden)
    for step in range(n_steps):
        gibbs_step(machine, hidden, n_steps > 0, branch(key, step), visible)


def reconstruction(machine: Machine, hidden: Array) -> Array:
    """Return the visible units' means, given the hidden units."""
    out = np.empty((len(hidden), len(machine.visible_bias)), hidden.dtype)
    _reconstruct(machine, hidden, out)
    return out


def run_chains(machine: Machine, visible: Array, n_steps: int, key: Key) -> Array:
    """Advance Gibbs chains in place, and return the hidden means at their ends."""
    hidden = np.empty((len(visible), len(machine.hidden_bias)), visible.dtype)
    _run_chains(machine, n_steps, key, hidden, visible)
    return hidden
