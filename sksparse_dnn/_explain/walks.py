"""What a network's outputs do when the columns of a row change one at a time.

What the readers get from x is a weighted sum of *addends*, one for each dense input
and one for each row of a table. To change a column is to change a few *factors* of
that sum. ``Terms.walk`` passes each such change through the upper layers. Where there
are too many changes for that, ``Terms.effects`` uses those layers' slopes instead.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.arrays import ZERO, Array, Matrix, for_kernel, integer
from .._core.compiling import entry_point, inlined
from .._core.equations.first_layer import read_inputs
from .._core.equations.losses import link
from .._core.equations.propagation import Dropout, backward, forward, propagate
from .._core.equations.workspace import Backward, Forward, Network
from .._core.inference import forward_buffers
from .._core.products import add_scaled, copy, dot, fill
from .._core.rows import Block
from .._table.layout import Layout

#: The origin of a step that goes on from the step before it.
ONWARDS = -1


class _Changes(NamedTuple):
    """A CSR matrix of changes to the factors, as kernels read it."""

    starts: Array
    addends: Array
    values: Array

    @classmethod
    def of(cls, starts: Array, addends: Array, values: Array) -> _Changes:
        return cls(
            for_kernel(starts, "i8"),
            for_kernel(addends, "i4"),
            for_kernel(values, "f4"),
        )


class Steps(NamedTuple):
    """The row and the term that each step changes, and the outputs after it."""

    rows: Array
    terms: Array
    outputs: Array


class Terms:
    """The groups of factors that change together.

    The columns of X come first. A field that joins several is a term of its own.
    """

    def __init__(self, layout: Layout) -> None:
        shares = layout.table.field_shares
        is_joint = np.diff(shares.indptr) > 1
        self._joint_shares = shares[is_joint].toarray() if is_joint.any() else None
        self._n_columns = layout.table.n_columns
        self._n_table_rows = len(layout.row_fields)
        self.count = self._n_columns + int(is_joint.sum())
        self.of_field = shares.indices[shares.indptr[:-1]].astype(np.int64)
        self.of_field[is_joint] = np.arange(self._n_columns, self.count)
        self.of_addend = self.of_field[np.r_[layout.dense_fields, layout.row_fields]]

    def factors(self, block: Block) -> Matrix:
        """Return the sparse (rows, addends) factors of some rows."""
        arrays = block.values, block.indices, block.starts
        lookups = sparse.csr_array(arrays, (len(block.dense), self._n_table_rows))
        return sparse.hstack([sparse.csr_array(block.dense), lookups], format="csr")

    def by_column(self, credits: Array) -> Array:
        """Hand credits, whose last axis is the terms, to the columns of X."""
        own, joint = np.split(credits, [self._n_columns], axis=-1)
        return own if self._joint_shares is None else own + joint @ self._joint_shares

    def walk(
        self,
        networks: list[Network],
        kind: int,
        block: Block,
        origins: Array,
        changes: Matrix,
        ranks: Array | None = None,
    ) -> Steps:
        """Apply each row of ``changes``, term by term, to the row of its origin.

        The terms follow each other in the order of their ``ranks``. Without ranks,
        each starts from the origin. Outputs are the networks' mean, after the link of
        a loss's ``kind``.
        """
        rows = np.repeat(np.arange(len(origins)), np.diff(changes.indptr))
        terms = self.of_addend[changes.indices]
        keys = rows * self.count + (terms if ranks is None else ranks[terms])
        order = keys.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
        steps = _Changes.of(starts, changes.indices[order], changes.data[order])
        firsts = order[starts[:-1]]
        own_origins = origins[rows[firsts]].astype(np.int64)
        if ranks is not None:
            own_origins[np.diff(rows[firsts], prepend=-1) == 0] = ONWARDS
        out = np.zeros((len(firsts), networks[0].architecture.widths[-1]))
        for network in networks:
            work, origin, state = (
                forward_buffers(network.architecture, n_rows, np.float32)
                for n_rows in (len(out), 1, 1)
            )
            _add_step_outputs(
                network, block, own_origins, steps, kind, work, origin, state, out
            )
        return Steps(rows[firsts], terms[firsts], out / len(networks))

    def effects(
        self, network: Network, slopes: Array, changes: Matrix, rows: Array
    ) -> Array:
        """Return the (2, terms) mean effects of some rows of changes, and mean sizes.

        They are exact up to the readers, and from there on follow each row's slopes.
        """
        entries = _Changes.of(changes.indptr, changes.indices, changes.data)
        slopes = for_kernel(slopes, "f4")
        both = slopes, slopes @ network.first_matrix.T
        out = np.zeros((3, self.count))
        _add_effects(network, *both, entries, rows, self.of_addend, out)
        return out[:2] / len(rows)

    def mean_effects(self, network: Network, slopes: Array, change: Matrix) -> Array:
        """Return each term's mean effect, if all rows take one row of changes."""
        mean = slopes.mean(axis=0, keepdims=True)
        return self.effects(network, mean, change, np.zeros(1, int))[0]


def reader_slopes(
    network: Network, block: Block, rows: Array, directions: Array
) -> Array:
    """Return the gradient of ``scores @ direction`` in the readers' z, for each row."""
    architecture = network.architecture
    work = forward_buffers(architecture, len(rows), np.float32)
    back = Backward.of(architecture, len(work.inputs), np.float32)
    out = np.empty((len(rows), architecture.n_readers), np.float32)
    _back_propagate(network, block, rows, for_kernel(directions, "f4"), work, back, out)
    return out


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
    units, size = network.architecture.unit_starts, len(work.inputs)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        forward(network, block, some, Dropout(0.0, 0.0), integer(0), work)
        for i in range(len(some)):
            copy(directions[start + i], back.deltas[i, units[-2] : units[-1]])
        backward(network, len(some), 0.0, Dropout(0.0, 0.0), integer(0), work, back)
        for i in range(len(some)):
            copy(back.deltas[i], out[start + i])


@inlined
def _place(network: Network, addend: int) -> tuple[int, int, int]:
    """Return an addend's first input, and the span of its values if it has any."""
    inputs = network.architecture.inputs
    if addend < inputs.n_dense:
        return integer(addend), 0, 0
    place = inputs.places[addend - inputs.n_dense]
    start = network.architecture.sections.priors + integer(place[2])
    return integer(place[0]), start, start + integer(place[1])


@inlined
def _take_step(network: Network, steps: _Changes, step: int, state: Forward) -> None:
    """Update the readers' z. The ``inputs`` gather a narrow table's changes first."""
    parameters, n_readers = network.parameters, network.architecture.n_readers
    z = state.responses[0, :n_readers]
    gathered = state.inputs[0]
    for k in range(steps.starts[step], steps.starts[step + 1]):
        j, start, stop = _place(network, steps.addends[k])
        if start == stop:
            add_scaled(steps.values[k], parameters[j * n_readers :], z)
        for stored in range(start, stop):
            gathered[j + stored - start] += steps.values[k] * parameters[stored]
    for k in range(steps.starts[step], steps.starts[step + 1]):
        first, start, stop = _place(network, steps.addends[k])
        for j in range(first, first + stop - start):
            if gathered[j]:
                add_scaled(gathered[j], network.first_matrix[j], z)
                gathered[j] = ZERO


@entry_point
def _add_step_outputs(
    network: Network,
    block: Block,
    origins: Array,
    steps: _Changes,
    kind: int,
    work: Forward,
    origin: Forward,
    state: Forward,
    out: Array,
) -> None:
    units, size = network.architecture.unit_starts, len(work.inputs)
    z = state.responses[0, : units[-1]]
    fill(state.inputs[0], ZERO)
    row_read = ONWARDS
    for start in range(0, len(out), size):
        n_steps = min(size, len(out) - start)
        for step in range(start, start + n_steps):
            if origins[step] != ONWARDS:
                if origins[step] != row_read:
                    row = origins[step : step + 1]
                    read_inputs(network, block, row, ZERO, integer(0), origin)
                    row_read = row[0]
                copy(origin.responses[0], z)
            _take_step(network, steps, step, state)
            copy(z, work.responses[step - start, : len(z)])
        propagate(network, n_steps, Dropout(0.0, 0.0), integer(0), work)
        for i in range(n_steps):
            scores = work.responses[i, units[-2] : units[-1]]
            link(kind, scores)
            add_scaled(1.0, scores, out[start + i])


@entry_point
def _add_effects(
    network: Network,
    slopes: Array,
    input_slopes: Array,
    changes: _Changes,
    rows: Array,
    terms: Array,
    out: Array,
) -> None:
    sums, sizes, of_row = out[0], out[1], out[2]
    for i in range(len(rows)):
        first, last = changes.starts[rows[i]], changes.starts[rows[i] + 1]
        for k in range(first, last):
            j, start, stop = _place(network, changes.addends[k])
            if start < stop:
                slope = dot(network.parameters[start:stop], input_slopes[i, j:])
            elif j < input_slopes.shape[1]:
                slope = input_slopes[i, j]
            else:
                slope = dot(slopes[i], network.parameters[j * slopes.shape[1] :])
            of_row[terms[changes.addends[k]]] += changes.values[k] * slope
        for k in range(first, last):
            term = terms[changes.addends[k]]
            sums[term] += of_row[term]
            sizes[term] += abs(of_row[term])
            of_row[term] = 0
