"""The forward pass, and back-propagation that keeps the responses sparse."""

from typing import NamedTuple

import numpy as np

from ..arrays import ONE, ZERO, Array, integer
from ..compiling import kernel
from ..products import (
    add_scaled,
    add_sparse_product,
    copy,
    count_nonzero,
    fill,
    is_faster_sparse,
    multiply,
    multiply_by_density,
)
from ..rows import Block
from .activations import activate
from .input_layer import read_inputs
from .noise import Key, branch, dropout_factor
from .penalties import penalised_residual
from .workspace import Backward, Forward, Network

#: Transposing a weight takes about as long as this many multiplications by BLAS.
_TRANSPOSING_COST = 16


class Dropout(NamedTuple):
    """The dropout rates of the inputs and of the hidden layers."""

    inputs: float = 0.0
    hidden: float = 0.0


@kernel
def forward(
    network: Network,
    block: Block,
    rows: Array,
    dropout: Dropout,
    key: Key,
    work: Forward,
) -> None:
    """Find each hidden layer's responses to some rows, and the output scores."""
    read_inputs(network, block, rows, np.float32(dropout.inputs), key, work)
    propagate(network, len(rows), dropout, key, work)


@kernel
def propagate(
    network: Network, n_rows: int, dropout: Dropout, key: Key, work: Forward
) -> None:
    """Finish a forward pass, once each unit's ``z`` has its bias and its part of x."""
    architecture, parameters = network.architecture, network.parameters
    units, starts = architecture.unit_starts, architecture.weight_starts
    rate = np.float32(dropout.hidden)
    for layer in range(1, len(units) - 1):
        below, first, last = units[layer - 1], units[layer], units[layer + 1]
        n_active = 0
        for i in range(n_rows):
            a, passed = work.responses[i, below:first], work.passed[i, below:first]
            activate(architecture.activation, a)
            if rate:
                row_key = branch(branch(key, i), layer)
                for j in range(len(a)):
                    passed[j] = a[j] * dropout_factor(row_key, j, rate)
            n_active += count_nonzero(passed)
        fan_in, width = first - below, last - first
        weights = parameters[starts[layer] : starts[layer + 1]].reshape(width, fan_in).T
        inputs, density = (
            work.passed[:n_rows, below:first],
            n_active / (n_rows * fan_in),
        )
        if is_faster_sparse(
            density + _TRANSPOSING_COST / n_rows, width, work.n_threads
        ):
            by_input = work.transposed[: weights.size].reshape(fan_in, width)
            for j in range(fan_in):
                copy(weights[j], by_input[j])
            scratch = work.indices, work.values
            add_sparse_product(
                inputs, by_input, integer(0), work.responses, (first, last), scratch
            )
        else:
            multiply(inputs, weights, work.responses[:n_rows, first:last], 1.0)


@kernel
def backward(
    network: Network,
    n_rows: int,
    l1: float,
    dropout: Dropout,
    key: Key,
    work: Forward,
    back: Backward,
) -> None:
    """Apply ``delta = (delta above @ W + the penalty's gradient) * f'(z)`` downwards.

    A silent ReLU has no delta, which ``densities`` measures.
    """
    architecture, parameters = network.architecture, network.parameters
    units, starts = architecture.unit_starts, architecture.weight_starts
    rate, deltas = np.float32(dropout.hidden), back.deltas
    for layer in range(len(units) - 2, 0, -1):
        below, first, last = units[layer - 1], units[layer], units[layer + 1]
        weights = parameters[starts[layer] : starts[layer + 1]]
        multiply_by_density(
            deltas[:n_rows, first:last],
            weights.reshape(last - first, first - below),
            integer(0),
            deltas,
            (below, first),
            back.densities[layer],
            work.n_threads,
            (work.indices, work.values),
        )
        count = 0
        for i in range(n_rows):
            delta = deltas[i, below:first]
            if rate:
                row_key = branch(branch(key, i), layer)
                for j in range(len(delta)):
                    delta[j] *= dropout_factor(row_key, j, rate)
            penalised_residual(
                architecture.activation,
                work.responses[i, below:first],
                back.kl_slopes[below:first],
                delta.dtype.type(l1),
                back.shares[i],
                delta,
            )
            count += count_nonzero(delta)
        back.densities[layer - 1] = count / (n_rows * (first - below))


@kernel
def dense_gradients(
    network: Network, n_rows: int, work: Forward, back: Backward, out: Array
) -> None:
    """Find ``delta.T @ inputs`` for each layer, and the biases' gradient."""
    architecture = network.architecture
    units, starts = architecture.unit_starts, architecture.weight_starts
    for layer in range(len(units) - 1):
        first, last = units[layer], units[layer + 1]
        if layer:
            inputs, below = work.passed, units[layer - 1]
            fan_in = first - below
        else:
            inputs, below, last = work.dense, integer(0), architecture.n_readers
            fan_in = architecture.inputs.n_dense
        multiply_by_density(
            back.deltas[:n_rows, first:last].T,
            inputs,
            below,
            out[starts[layer] : starts[layer + 1]].reshape(last - first, fan_in),
            (integer(0), fan_in),
            back.densities[layer],
            work.n_threads,
            (work.indices, work.values),
        )
    biases = out[architecture.sections.weights : architecture.sections.biases]
    fill(biases, ZERO)
    for i in range(n_rows):
        add_scaled(ONE, back.deltas[i], biases)
