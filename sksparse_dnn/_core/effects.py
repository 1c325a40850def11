"""How a network's outputs depend on its inputs, to first order."""

import numpy as np

from .arrays import ZERO, Array, integer
from .compiling import entry_point
from .equations.input_layer import bin_entries, lookup_entries
from .equations.propagation import Dropout, backward, forward
from .equations.workspace import Backward, Forward, Network
from .inference import forward_buffers
from .products import copy, dot
from .rows import Block


@entry_point
def _back_propagate(
    network: Network,
    block: Block,
    rows: Array,
    directions: Array,
    work: Forward,
    back: Backward,
    out: Array,
) -> None:
    units, size = network.architecture.unit_starts, len(work.dense)
    dropout, key = Dropout(0.0, 0.0), integer(0)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        forward(network, block, some, dropout, key, work)
        for i in range(len(some)):
            copy(directions[start + i], back.deltas[i, units[-2] : units[-1]])
        backward(network, len(some), 0.0, dropout, key, work, back)
        for i in range(len(some)):
            copy(back.deltas[i], out[start + i])


def reader_slopes(
    network: Network, block: Block, rows: Array, directions: Array
) -> Array:
    """Return the gradient of ``scores @ direction`` in the readers' z, for each row."""
    architecture, dtype = network.architecture, network.parameters.dtype
    work = forward_buffers(architecture, len(rows), dtype)
    back = Backward.of(architecture, len(work.dense), dtype)
    out = np.empty((len(rows), architecture.n_readers), dtype)
    _back_propagate(network, block, rows, directions, work, back, out)
    return out


@entry_point
def _add_effects(
    network: Network,
    block: Block,
    rows: Array,
    slopes: Array,
    dense_slopes: Array,
    terms: Array,
    factor: float,
    entries: tuple[Array, Array],
    out: Array,
) -> None:
    inputs, width = network.architecture.inputs, network.architecture.n_readers
    (indices, values), key = entries, integer(0)
    n_numbers, first_lookup = block.numbers.shape[1], inputs.bin_starts[-1]
    for i in range(len(rows)):
        row, effects = rows[i], out[i]
        for j in range(inputs.n_dense):
            x = (
                block.numbers[row, j]
                if j < n_numbers
                else block.statistics[row, j - n_numbers]
            )
            effects[terms[j]] += factor * x * network.scales[j] * dense_slopes[i, j]
        for k in range(bin_entries(inputs, block.positions[row], ZERO, key, entries)):
            term = terms[inputs.n_dense + inputs.bin_starts[k // 2]]
            effect = values[k] * dot(slopes[i], network.knots[indices[k]])
            effects[term] += factor * effect
        for k in range(lookup_entries(network, block, row, ZERO, key, entries)):
            term = terms[inputs.n_dense + first_lookup + indices[k]]
            if term >= 0:
                weights = network.parameters[indices[k] * width :]
                effects[term] += factor * values[k] * dot(slopes[i], weights)


class Effects:
    """The change in a network's scores between two versions of some rows.

    It is exact in the inputs' effect on the readers, and linear from there on, with
    the given ``reader_slopes``. ``terms`` says to which column of the result each
    input belongs, and is -1 for lookups that are left out.
    """

    def __init__(self, network: Network, slopes: Array, terms: Array) -> None:
        self._network, self._slopes, self._terms = network, slopes, terms
        weights = network.architecture.input_weights(network.parameters)[0]
        self.dense_slopes = slopes @ weights.T
        work = forward_buffers(network.architecture, 1, slopes.dtype)
        self._entries = work.indices, work.values

    def between(self, start: tuple[Block, Array], end: tuple[Block, Array]) -> Array:
        """Return the (rows, terms) changes. Each side is a block and rows of it."""
        out = np.zeros((len(self._slopes), self._terms.max(initial=-1) + 1))
        fixed = self._slopes, self.dense_slopes, self._terms
        for side, sign in ((end, 1.0), (start, -1.0)):
            _add_effects(self._network, *side, *fixed, sign, self._entries, out)
        return out
