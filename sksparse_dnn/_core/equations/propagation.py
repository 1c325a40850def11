"""The forward pass, and back-propagation that keeps the responses sparse."""

from typing import NamedTuple

import numpy as np

from ..arrays import ONE, ZERO, Array
from ..compiling import inlined, kernel
from ..products import add_scaled, fill, multiply
from ..rows import Block
from .activations import activate
from .first_layer import drop_out, read_inputs
from .noise import Key, branch
from .penalties import penalised_residual
from .workspace import Backward, Forward, Network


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


@inlined
def _matrix(network: Network, layer: int) -> tuple[int, int, tuple[int, int]]:
    """Return the start, the end and the shape of a layer's weights from the last."""
    units, starts = network.architecture.unit_starts, network.architecture.weight_starts
    shape = units[layer] - units[layer - 1], units[layer + 1] - units[layer]
    return starts[layer], starts[layer + 1], shape


@kernel
def propagate(
    network: Network, n_rows: int, dropout: Dropout, key: Key, work: Forward
) -> None:
    """Finish a forward pass, once each unit's ``z`` has its bias and its part of x."""
    units, rate = network.architecture.unit_starts, np.float32(dropout.hidden)
    for layer in range(1, len(units) - 1):
        below, first, last = units[layer - 1], units[layer], units[layer + 1]
        for i in range(n_rows):
            a = work.responses[i, below:first]
            activate(network.architecture.activation, a)
            if rate:
                row_key = branch(branch(key, i), layer)
                drop_out(a, rate, row_key, work.passed[i, below:first])
        start, stop, shape = _matrix(network, layer)
        multiply(
            work.passed[:n_rows, below:first],
            network.parameters[start:stop].reshape(shape),
            work.responses[:n_rows, first:last],
            1.0,
        )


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
    """Apply ``delta = (delta above @ W.T + the penalty's slope) * f'(z)`` downwards."""
    units, rate = network.architecture.unit_starts, np.float32(dropout.hidden)
    deltas = back.deltas[:n_rows]
    for layer in range(len(units) - 2, 0, -1):
        below, first, last = units[layer - 1], units[layer], units[layer + 1]
        start, stop, shape = _matrix(network, layer)
        weights = network.parameters[start:stop].reshape(shape)
        multiply(deltas[:, first:last], weights.T, deltas[:, below:first], 0.0)
        for i in range(n_rows):
            delta = deltas[i, below:first]
            if rate:
                drop_out(delta, rate, branch(branch(key, i), layer), delta)
            penalised_residual(
                network.architecture.activation,
                work.responses[i, below:first],
                back.kl_slopes[below:first],
                delta.dtype.type(l1),
                back.shares[i],
                delta,
            )


@kernel
def upper_gradients(
    network: Network, n_rows: int, work: Forward, back: Backward, out: Array
) -> None:
    """Find ``inputs.T @ delta`` for each upper layer, and the biases' gradient."""
    units, sections = network.architecture.unit_starts, network.architecture.sections
    for layer in range(1, len(units) - 1):
        inputs = work.passed[:n_rows, units[layer - 1] : units[layer]]
        deltas = back.deltas[:n_rows, units[layer] : units[layer + 1]]
        start, stop, shape = _matrix(network, layer)
        multiply(inputs.T, deltas, out[start:stop].reshape(shape), 0.0)
    biases = out[sections.weights : sections.biases]
    fill(biases, ZERO)
    for i in range(n_rows):
        add_scaled(ONE, back.deltas[i], biases)
