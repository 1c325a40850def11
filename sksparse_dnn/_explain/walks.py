"""Running a network on rows that differ from each other in one column at a time.

What the readers get from x is a weighted sum of *addends*: the weights of the dense
inputs, the knots of the bins, and the lookups. To change a column is to change a few
factors of that sum, so a step of a walk costs little more than the upper layers.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .arrays import ZERO, Array, Matrix
from .compiling import entry_point
from .equations.input_layer import bin_entries, lookup_entries
from .equations.losses import link
from .equations.propagation import Dropout, propagate
from .equations.workspace import Forward, Network
from .inference import forward_buffers
from .products import add_scaled, copy
from .rows import Block


def addends(network: Network) -> Array:
    """Return the (addends, readers) matrix of a network without input scales."""
    dense, _, lookups = network.architecture.input_weights(network.parameters)
    return np.ascontiguousarray(np.vstack([dense, network.knots, lookups]))


def addend_inputs(network: Network) -> Array:
    """Return the input of each addend. That of a knot is its column's first bin."""
    inputs = network.architecture.inputs
    starts = inputs.n_dense + inputs.bin_starts
    knots = np.repeat(starts[:-1], np.diff(starts) + 1)
    return np.r_[: inputs.n_dense, knots, starts[-1] : inputs.width]


@entry_point
def _write_factors(
    network: Network, block: Block, starts: Array, indices: Array, values: Array
) -> None:
    inputs, key, end = network.architecture.inputs, np.int64(0), 0
    for row in range(len(block.numbers)):
        for part in range(2):
            out, first = (indices[end:], values[end:]), part * len(network.knots)
            if part:
                count = lookup_entries(network, block, row, ZERO, key, out)
            else:
                count = bin_entries(inputs, block.positions[row], ZERO, key, out)
            for k in range(end, end + count):
                indices[k] += first
            end += count
        starts[row + 1] = end


def factors(network: Network, block: Block) -> Matrix:
    """Return the sparse (rows, addends) factors. Absent statistics count as 0."""
    inputs, n_rows = network.architecture.inputs, len(block.numbers)
    size = 2 * block.positions.size + len(block.indices)
    starts, indices = np.zeros(n_rows + 1, np.int32), np.zeros(size, np.int32)
    values = np.zeros(size, np.float32)
    _write_factors(network, block, starts, indices, values)
    shape = n_rows, len(network.knots) + len(inputs.lookup_groups)
    tables = sparse.csr_array((values, indices, starts), shape=shape)
    dense = sparse.csr_array(np.hstack([block.numbers, block.statistics]))
    dense.resize(n_rows, inputs.n_dense)
    return sparse.hstack([dense, tables], format="csr")


class Walker(NamedTuple):
    """A network, with all that a step can add to its readers."""

    network: Network
    addends: Array
    #: The target statistics of each entry of their table, and the first of the dense
    #: inputs that these fill.
    statistics: Array
    statistics_starts: Array


class Steps(NamedTuple):
    """Changes to the factors. The first step leads to the row where all walks start."""

    #: Where each step's changes start, and last the number of all changes.
    starts: Array
    #: The addend of each change. Entries of the statistics are numbered after those.
    indices: Array
    values: Array
    #: Whether a step starts a walk, rather than going on from the step before.
    is_first: Array


@entry_point
def _add_step_outputs(
    walker: Walker,
    steps: Steps,
    kind: int,
    share: float,
    work: Forward,
    states: Array,
    out: Array,
) -> None:
    network, addends, statistics, statistics_starts = walker
    architecture, size = network.architecture, len(work.dense)
    origin, z, readers = states[0], states[1], states[1, : architecture.n_readers]
    copy(network.parameters[architecture.sections.weights :], z)
    for start in range(0, len(out), size):
        n_steps = min(size, len(out) - start)
        for step in range(start, start + n_steps):
            if steps.is_first[step]:
                copy(origin, z)
            for k in range(steps.starts[step], steps.starts[step + 1]):
                index, value = steps.indices[k], steps.values[k]
                if index < len(addends):
                    add_scaled(value, addends[index], readers)
                    continue
                entry = index - len(addends)
                for j in range(statistics.shape[1]):
                    weights = addends[statistics_starts[entry] + j]
                    add_scaled(value * statistics[entry, j], weights, readers)
            if step == 0:
                copy(z, origin)
            copy(z, work.responses[step - start, : len(z)])
        propagate(network, n_steps, Dropout(0.0, 0.0), np.int64(0), work)
        for i in range(n_steps):
            scores = work.responses[i, architecture.unit_starts[-2] : len(z)]
            link(kind, scores)
            add_scaled(share, scores, out[start + i])


def mean_step_outputs(walkers: list[Walker], steps: Steps, kind: int) -> Array:
    """Return the networks' mean output after each step, under a loss's link."""
    architecture, n_steps = walkers[0].network.architecture, len(steps.is_first)
    work = forward_buffers(architecture, n_steps, np.float32)
    states = np.empty((2, architecture.unit_starts[-1]), np.float32)
    out = np.zeros((n_steps, architecture.widths[-1]))
    for walker in walkers:
        _add_step_outputs(walker, steps, kind, 1 / len(walkers), work, states, out)
    return out
