"""How the readers read x, in a time that follows the values that a row holds.

A category is one row of weights. The bins of a column, each of which is an input that
rises by 1 across its bin, add up to a piecewise linear function, so a value needs only
the two knots around it.
"""

import math
from typing import Any

import numpy as np

from ..arrays import ONE, ZERO, Array, Real, integer
from ..compiling import entry_point, inlined, kernel
from ..products import add_rows, add_scaled, copy, dot, fill, multiply
from ..rows import Block, Inputs
from .noise import Key, branch, dropout_factor
from .workspace import Forward, Gradient, Network

#: Input scales are stored as logarithms over this, so they learn this much faster.
SCALE_SPEED = 8.0


@kernel
def input_scales(log_scales: Array, out: Array) -> None:
    """Find each input's scale. Their mean square is 1, so inputs compete."""
    for j in range(len(log_scales)):
        out[j] = math.exp(out.dtype.type(SCALE_SPEED) * log_scales[j])
    if len(log_scales):
        factor = out.dtype.type(math.sqrt(len(out) / dot(out, out)))
        for j in range(len(out)):
            out[j] *= factor


@kernel
def prepare(network: Network) -> None:
    """Derive the scales and the knots from the parameters."""
    architecture, parameters, scales, knots = network
    inputs, width = architecture.inputs, architecture.n_readers
    input_scales(parameters[architecture.sections.biases :], scales)
    weights, real = parameters[architecture.sections.lookups :], knots.dtype.type
    for column in range(len(inputs.bin_starts) - 1):
        first, last = inputs.bin_starts[column], inputs.bin_starts[column + 1]
        scale = scales[inputs.n_dense + column]
        fill(knots[first + column], ZERO)
        for k in range(first, last):
            if inputs.bin_centres[k]:
                centre = scale * real(inputs.bin_centres[k])
                add_scaled(-centre, weights[k * width :], knots[first + column])
        for k in range(first, last):
            left, right, rise = (
                knots[k + column],
                knots[k + column + 1],
                weights[k * width :],
            )
            for j in range(width):
                right[j] = left[j] + scale * rise[j]


@inlined
def surrounding_knots(position: Real, n_bins: int) -> tuple[int, int, Real]:
    """Return two knots, and the share of the second, for a position among bins.

    Beyond the first or the last bin, the trend of that half of the bins goes on.
    """
    half = (n_bins + 1) // 2
    if position > n_bins:
        left, right = n_bins - half, n_bins
    elif position >= 0:
        left = min(int(position), n_bins - 1)
        right = left + 1
    else:
        left, right = 0, half
    return left, right, (position - np.float32(left)) / np.float32(right - left)


@kernel
def bin_entries(
    inputs: Inputs, positions: Array, rate: Real, key: Key, out: tuple[Array, Array]
) -> int:
    """Write the knots that a row uses, with their factors, and return how many."""
    (indices, values), count = out, 0
    for column in range(len(positions)):
        first, last = inputs.bin_starts[column], inputs.bin_starts[column + 1]
        left, right, share = surrounding_knots(positions[column], last - first)
        kept = dropout_factor(key, inputs.n_dense + column, rate) if rate else ONE
        for knot, factor in ((left, ONE - share), (right, share)):
            indices[count], values[count] = first + column + knot, kept * factor
            count += 1
    return count


@kernel
def lookup_entries(
    network: Network,
    block: Block,
    row: int,
    rate: Real,
    key: Key,
    out: tuple[Array, Array],
) -> int:
    """Write the lookups that a row uses, with their factors, and return how many."""
    inputs, (indices, values), count = network.architecture.inputs, out, 0
    first_group = inputs.n_dense + len(inputs.bin_starts) - 1
    for k in range(block.starts[row], block.starts[row + 1]):
        index = block.indices[k]
        # The lookups of unseen categories come last, and only a predictor has them.
        if index < len(inputs.lookup_groups):
            value = network.scales[first_group + inputs.lookup_groups[index]]
            if rate:
                value *= dropout_factor(key, first_group + index, rate)
            indices[count], values[count] = index, value * block.values[k]
            count += 1
    return count


@kernel
def read_inputs(
    network: Network, block: Block, rows: Array, rate: Real, key: Key, work: Forward
) -> None:
    """Start each unit's ``z`` at its bias, and add what the readers get from x."""
    architecture, parameters, scales, knots = network
    inputs, sections = architecture.inputs, architecture.sections
    width, n_numbers = architecture.n_readers, block.numbers.shape[1]
    if n_numbers + block.statistics.shape[1] != inputs.n_dense:
        raise ValueError("The rows don't have the inputs of the network.")
    lookups = parameters[: sections.lookups].reshape(len(inputs.lookup_groups), width)
    biases, zero = parameters[sections.weights : sections.biases], integer(0)
    entries = work.indices, work.values
    for i in range(len(rows)):
        row, x, z, row_key = rows[i], work.dense[i], work.responses[i], branch(key, i)
        numbers, statistics = block.numbers[row], block.statistics[row]
        for j in range(n_numbers):
            x[j] = numbers[j] * scales[j]
        for j in range(len(statistics)):
            x[n_numbers + j] = statistics[j] * scales[n_numbers + j]
        if rate:
            for j in range(len(x)):
                x[j] *= dropout_factor(row_key, j, rate)
        copy(biases, z[: len(biases)])
        if len(knots):
            n = bin_entries(inputs, block.positions[row], rate, row_key, entries)
            add_rows(work.indices[:n], work.values[:n], knots, zero, z[:width])
        if len(lookups):
            n = lookup_entries(network, block, row, rate, row_key, entries)
            add_rows(work.indices[:n], work.values[:n], lookups, zero, z[:width])
    start, stop = architecture.weight_starts[0], architecture.weight_starts[1]
    weights = parameters[start:stop].reshape(width, inputs.n_dense)
    n_rows = len(rows)
    multiply(work.dense[:n_rows], weights.T, work.responses[:n_rows, :width], 1.0)


@kernel
def lookup_gradients(
    network: Network,
    block: Block,
    rows: Array,
    rate: Real,
    key: Key,
    deltas: Array,
    entries: tuple[Array, Array],
    gradient: Gradient,
) -> None:
    """Find the gradient in the lookups that a batch uses."""
    (indices, values), width = entries, network.architecture.n_readers
    is_used, used = gradient.is_used, gradient.used
    for k in range(used[-1]):
        is_used[used[k]] = False
    used[-1] = 0
    for i in range(len(rows)):
        for k in range(
            lookup_entries(network, block, rows[i], rate, branch(key, i), entries)
        ):
            index = indices[k]
            out = gradient.values[index * width : (index + 1) * width]
            if not is_used[index]:
                is_used[index], used[used[-1]] = True, index
                used[-1] += 1
                fill(out, ZERO)
            add_scaled(values[k], deltas[i], out)


@kernel
def bin_gradients(
    network: Network,
    positions: Array,
    rows: Array,
    rate: Real,
    key: Key,
    deltas: Array,
    total: Array,
    gradient: Gradient,
) -> None:
    """Find the gradient in the bins' weights. ``total`` is room for one of its rows."""
    inputs, width = network.architecture.inputs, network.architecture.n_readers
    users, factors, counts = (
        gradient.knot_rows,
        gradient.knot_factors,
        gradient.knot_counts,
    )
    out = gradient.values[network.architecture.sections.lookups :]
    for column in range(len(inputs.bin_starts) - 1):
        first, last = inputs.bin_starts[column], inputs.bin_starts[column + 1]
        group = inputs.n_dense + column
        fill(counts, integer(0))
        for i in range(len(rows)):
            left, right, share = surrounding_knots(
                positions[rows[i], column], last - first
            )
            scale = network.scales[group]
            scale *= dropout_factor(branch(key, i), group, rate) if rate else ONE
            for knot, factor in ((left, ONE - share), (right, share)):
                users[knot, counts[knot]], factors[knot, counts[knot]] = (
                    i,
                    scale * factor,
                )
                counts[knot] += factor != ZERO
        # A bin's weights move all the knots to its right.
        fill(total, ZERO)
        for knot in range(last - first, -1, -1):
            n = counts[knot]
            add_rows(users[knot, :n], factors[knot, :n], deltas, integer(0), total)
            if knot:
                copy(total, out[(first + knot - 1) * width : (first + knot) * width])
        for k in range(first, last):
            centre = total.dtype.type(inputs.bin_centres[k])
            add_scaled(-centre, total, out[k * width : (k + 1) * width])


@kernel
def scale_gradients(network: Network, l1: float, gradient: Gradient) -> None:
    """Find the gradient in the scales, which are under an L1 penalty.

    Scaling an input is scaling its weights, so their gradient holds all that it takes.
    """
    architecture, parameters, scales, _ = network
    inputs, width, flat = architecture.inputs, architecture.n_readers, gradient.values
    out, n_dense = flat[architecture.sections.biases :], inputs.n_dense
    n_binned = len(inputs.bin_starts) - 1
    for j in range(len(out)):
        out[j] = out.dtype.type(l1) * scales[j]
    for unit in range(width):
        start = architecture.weight_starts[0] + unit * n_dense
        weights, slopes = parameters[start:], flat[start:]
        for j in range(n_dense):
            out[j] += weights[j] * slopes[j]
    for column in range(n_binned):
        start = architecture.sections.lookups + inputs.bin_starts[column] * width
        stop = architecture.sections.lookups + inputs.bin_starts[column + 1] * width
        out[n_dense + column] += dot(parameters[start:stop], flat[start:stop])
    for k in range(gradient.used[-1]):
        start = gradient.used[k] * width
        group = n_dense + n_binned + inputs.lookup_groups[gradient.used[k]]
        out[group] += dot(parameters[start : start + width], flat[start:])
    # Keeping the mean square at 1 takes from each scale what the others gain.
    total = 0.0
    for j in range(len(out)):
        total += out[j]
    mean, speed = out.dtype.type(total / len(out)), out.dtype.type(SCALE_SPEED)
    for j in range(len(out)):
        out[j] = speed * (out[j] - scales[j] * scales[j] * mean)


@entry_point
def _write_out(block: Block, rows: Array, slots: Array, out: Array) -> None:
    n_numbers = block.numbers.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        copy(block.numbers[row], out[i, :n_numbers])
        for k in range(block.starts[row], block.starts[row + 1]):
            if block.indices[k] < len(slots) and slots[block.indices[k]] >= 0:
                out[i, n_numbers + slots[block.indices[k]]] = block.values[k]


def as_matrix(block: Block, rows: Array, lookups: Any) -> Array:
    """Return the numbers of some rows, and beside them some ``lookups`` as columns."""
    slots = np.full(np.max(lookups, initial=-1) + 1, -1)
    slots[lookups] = np.arange(len(lookups))
    shape = len(rows), block.numbers.shape[1] + len(lookups)
    out = np.zeros(shape, block.numbers.dtype)
    _write_out(block, rows, slots, out)
    return out
