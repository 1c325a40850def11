"""How the readers read x, in a time that follows the values that a row holds.

A row has dense inputs, and weighted lookups in tables. Those in a narrow table add up
to more inputs of the first matrix. Those in a wide one add to the readers' sums.
"""

from typing import Any

import numpy as np

from ..arrays import ONE, ZERO, Array, Real, integer
from ..compiling import entry_point, inlined, kernel
from ..products import add_rows, add_scaled, copy, dot, fill, multiply
from ..rows import Block
from .noise import Key, branch, dropout_factor
from .workspace import Backward, Forward, Gradient, Network

#: Unsigned positions spare Numba a test for negative ones.
_0, _1, _2, _3, _4 = np.arange(5, dtype=np.uint64)


@inlined
def _add_run(factor: Real, values: Array, j: Any, out: Array, k: Any, n: Any) -> None:
    """Add ``factor * values[j : j + n]`` to ``out[k : k + n]``, for a small n."""
    while n >= _4:
        # Reading all before writing any lets the four become one instruction.
        a = out[k] + factor * values[j]
        b = out[k + _1] + factor * values[j + _1]
        c = out[k + _2] + factor * values[j + _2]
        d = out[k + _3] + factor * values[j + _3]
        out[k], out[k + _1], out[k + _2], out[k + _3] = a, b, c, d
        j, k, n = j + _4, k + _4, n - _4
    while n > _0:
        n -= _1
        out[k + n] += factor * values[j + n]


@inlined
def _place(network: Network, block: Block, lookup: Any) -> tuple[Any, Any, Any]:
    """Return a lookup's first input, its width, and where its values are stored."""
    place = network.architecture.inputs.places[np.uint32(block.indices[lookup])]
    return np.uint64(place[0]), np.uint64(place[1]), np.uint64(place[2])


@inlined
def _lookups(block: Block, row: int) -> range:
    return range(np.uint64(block.starts[row]), np.uint64(block.starts[row + 1]))


@inlined
def _shape(network: Network) -> tuple[int, int]:
    """Return the shape of the readers' weights from x, with which a buffer starts."""
    return network.architecture.inputs.width, network.architecture.n_readers


@inlined
def input_scale(network: Network, j: int) -> Real:
    """Return the product of an input's learned scale and its prior."""
    sections, parameters = network.architecture.sections, network.parameters
    if sections.scales == sections.biases:
        return parameters.dtype.type(1)
    return parameters[sections.biases + j] * parameters[sections.scales + j]


@kernel
def drop_out(values: Array, rate: Real, key: Key, out: Array) -> None:
    """Apply dropout to a row, or to the gradient in it."""
    for j in range(len(values)):
        out[j] = values[j] * dropout_factor(key, j, rate)


@kernel
def prepare(network: Network) -> None:
    """Scale the first matrix, which is cheaper than scaling its inputs."""
    sections = network.architecture.sections
    end = network.architecture.weight_starts[1]
    weights = network.parameters[:end].reshape(_shape(network))
    for j in range(min(len(network.first_matrix), sections.scales - sections.biases)):
        scale, row, out = input_scale(network, j), weights[j], network.first_matrix[j]
        for unit in range(len(out)):
            out[unit] = scale * row[unit]


@inlined
def read_row(network: Network, block: Block, row: int, x: Array, work: Forward) -> int:
    """Write a row's inputs of the first matrix, and count its wide lookups.

    Their inputs and their scaled weights go to ``work.indices`` and ``work.values``.
    """
    n_dense, count = network.architecture.inputs.n_dense, 0
    tables = network.parameters[network.architecture.sections.priors :]
    copy(block.dense[row], x[:n_dense])
    fill(x[n_dense:], ZERO)
    for k in _lookups(block, row):
        j, width, stored = _place(network, block, k)
        if width:
            _add_run(block.values[k], tables, stored, x, j, width)
        else:
            work.indices[count] = j
            work.values[count] = block.values[k] * input_scale(network, integer(j))
            count += 1
    return count


@kernel
def read_inputs(
    network: Network, block: Block, rows: Array, rate: Real, key: Key, work: Forward
) -> None:
    """Start each unit's ``z`` at its bias, and add what the readers get from x."""
    architecture, sections = network.architecture, network.architecture.sections
    if block.dense.shape[1] != architecture.inputs.n_dense:
        raise ValueError("The rows don't have the inputs of the network.")
    biases = network.parameters[sections.weights : sections.biases]
    n_readers, end = architecture.n_readers, architecture.weight_starts[1]
    weights = network.parameters[:end].reshape(_shape(network))
    for i in range(len(rows)):
        x, z = work.inputs[i], work.responses[i]
        n = read_row(network, block, rows[i], x, work)
        if rate:
            drop_out(x, rate, branch(key, i), x)
            for k in range(n):
                work.values[k] *= dropout_factor(branch(key, i), work.indices[k], rate)
        copy(biases, z[: len(biases)])
        if n:
            add_rows(
                work.indices[:n], work.values[:n], weights, integer(0), z[:n_readers]
            )
    sums = work.responses[: len(rows), :n_readers]
    multiply(work.inputs[: len(rows)], network.first_matrix, sums, 1.0)


@inlined
def input_slopes(network: Network, n_rows: int, first: int, back: Backward) -> None:
    """Find the gradient in the first matrix's inputs, from the ``first`` on."""
    deltas = back.deltas[:n_rows, : network.architecture.n_readers]
    multiply(deltas, network.first_matrix[first:].T, back.slopes[:n_rows, first:], 0.0)


@kernel
def first_gradients(
    network: Network,
    block: Block,
    rows: Array,
    rate: Real,
    key: Key,
    work: Forward,
    back: Backward,
    gradient: Gradient,
) -> None:
    """Find the gradient in the narrow tables, and in the scaled weights from x."""
    architecture, (flat, is_used, used) = network.architecture, gradient
    n_values, n_rows = architecture.inputs.n_values, len(rows)
    from_x = flat[: architecture.weight_starts[1]].reshape(_shape(network))
    tables = flat[architecture.sections.priors :]
    deltas = back.deltas[:n_rows, : architecture.n_readers]
    multiply(work.inputs[:n_rows].T, deltas, from_x[:n_values], 0.0)
    input_slopes(network, n_rows, architecture.inputs.n_dense, back)
    fill(tables, ZERO)
    for k in range(used[-1]):
        is_used[used[k]] = False
    used[-1] = 0
    for i in range(n_rows):
        slopes = back.slopes[i]
        if rate and len(tables):
            drop_out(slopes, rate, branch(key, i), slopes)
        for k in _lookups(block, rows[i]):
            j, width, stored = _place(network, block, k)
            if width:
                _add_run(block.values[k], slopes, j, tables, stored, width)
                continue
            wide_row = integer(j) - n_values
            if not is_used[wide_row]:
                is_used[wide_row] = True
                used[used[-1]] = wide_row
                used[-1] += 1
                fill(from_x[j], ZERO)
            kept = dropout_factor(branch(key, i), j, rate) if rate else ONE
            add_scaled(kept * block.values[k], back.deltas[i], from_x[j])


@kernel
def scale_gradients(network: Network, l1: float, gradient: Gradient) -> None:
    """Split the gradient in the scaled weights between weights and scales.

    The scales are under an L1 penalty.
    """
    sections, parameters = network.architecture.sections, network.parameters
    if sections.scales == sections.biases:
        return
    end = network.architecture.weight_starts[1]
    weights = parameters[:end].reshape(_shape(network))
    slopes = gradient.values[:end].reshape(_shape(network))
    n_values = network.architecture.inputs.n_values
    for k in range(n_values + gradient.used[-1]):
        j = k if k < n_values else n_values + gradient.used[k - n_values]
        learned, prior = (
            parameters[sections.biases + j],
            parameters[sections.scales + j],
        )
        row = slopes[j]
        slope = prior * dot(weights[j], row) + l1 * np.sign(learned)
        gradient.values[sections.biases + j] = slope
        for unit in range(len(row)):
            row[unit] *= learned * prior


@entry_point
def write_inputs(network: Network, block: Block, work: Forward, out: Array) -> None:
    """Write each row's inputs into a matrix of zeros."""
    for i in range(len(out)):
        x = out[i, : network.architecture.inputs.n_values]
        for k in range(read_row(network, block, i, x, work)):
            out[i, work.indices[k]] = work.values[k]


@entry_point
def _write_out(block: Block, rows: Array, slots: Array, out: Array) -> None:
    n_dense = block.dense.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        copy(block.dense[row], out[i, :n_dense])
        for k in range(block.starts[row], block.starts[row + 1]):
            if block.indices[k] < len(slots) and slots[block.indices[k]] >= 0:
                out[i, n_dense + slots[block.indices[k]]] = block.values[k]


def as_matrix(block: Block, rows: Array, lookups: Any) -> Array:
    """Return some rows' dense inputs, and beside them some ``lookups`` as columns."""
    slots = np.full(np.max(lookups, initial=-1) + 1, -1)
    slots[lookups] = np.arange(len(lookups))
    shape = len(rows), block.dense.shape[1] + len(lookups)
    out = np.zeros(shape, block.dense.dtype)
    _write_out(block, rows, slots, out)
    return out
