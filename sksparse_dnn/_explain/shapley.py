"""Shapley values of an ensemble's predictions, by sampling orders of the columns.

A *walk* turns a background row into the row to explain, one column at a time, and
credits each column with the change in the prediction at its step (Štrumbelj and
Kononenko, 2014). The credits of a walk add up to the difference between its ends.
"""

from copy import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix, blocks
from .._core.inference import PrunedNetwork
from .._core.walks import (
    Steps,
    Walker,
    addend_inputs,
    addends,
    factors,
    mean_step_outputs,
)
from .._data.columns import Table
from .._threads import check_cancelled, thread_pool
from .attribution import terms_of
from .background import even_points, typical_rows
from .ensemble import Ensemble

#: By default a row's walks have up to this many steps in all, within these counts.
_N_STEPS, _MIN_WALKS, _MAX_WALKS = 640, 16, 256


class _Rows(NamedTuple):
    """Rows as a walk reads them."""

    factors: Matrix
    codes: Array
    keys: Array


class Shapley:
    """Explains rows against a background, with the same walks for every row."""

    def __init__(self, model: Ensemble, background: Any, n_walks: int | None) -> None:
        self._model, encoding = model, model.encoding
        self._walkers = [_walker(model, index) for index in range(len(model.members))]
        terms = terms_of(model, with_sparse=True)
        shares, network = terms.shares[terms.of_input], model.network(0)
        self._is_read = shares[_needed_inputs(model)].sum(axis=0) > 0
        self._columns = shares.indices[shares.indptr[addend_inputs(network)]]
        self._key_columns = encoding.schema.category_origins[encoding.keys.fields]

        size = n_walks or self._default_n_walks()
        if background is None:
            rows = np.arange(-(-size // 2))
            table = typical_rows(encoding, len(rows))
        else:
            table, most = encoding.schema.read(background), n_walks or _MAX_WALKS
            rows = np.sort(np.random.default_rng(0).permutation(table.n_rows)[:most])
        self._background = self._read(table, rows)
        block = encoding.encode(table, rows, np.dtype(np.float64))
        self._base = self._decode(model.mean_output(block, model.outputs.loss.kind))
        #: The background row of each walk. All of them start equally many.
        self._origins = np.repeat(np.arange(len(rows)), -(-size // len(rows)))
        self._ranks = _ranks(len(self._origins), encoding.schema.n_columns)

    def _default_n_walks(self) -> int:
        n_steps, numbers = self._is_read.sum(), self._model.encoding.numbers
        if numbers.is_sparse and numbers.summary.n_present.any():
            n_steps = numbers.summary.n_nonzero.sum() / numbers.summary.n_present.max()
        n_walks = np.clip(_N_STEPS / max(n_steps, 1), _MIN_WALKS, _MAX_WALKS)
        # Sobol points are most even in powers of 2.
        return 2 ** int(np.log2(n_walks))

    def _read(self, table: Table, rows: Array | slice) -> _Rows:
        block = self._model.encoding.encode(table, rows)
        found = factors(self._model.network(0), block)
        return _Rows(found, table.codes[rows], block.keys)

    def _decode(self, mean: Array) -> Array:
        return self._model.outputs.decode(mean).reshape(len(mean), -1)

    def explain(self, X: Any, predictions: Array) -> tuple[Array, Array]:
        """Return the (rows, columns, outputs) values, and the (rows, outputs) bases."""
        encoding, n_outputs, start = self._model.encoding, self._base.shape[1], 0
        predictions = predictions.reshape(-1, n_outputs)
        values = np.zeros((len(predictions), encoding.schema.n_columns, n_outputs))
        bases = np.tile(self._base.mean(axis=0), (len(values), 1))

        def run(table: Table, start: int, part: slice) -> None:
            own = slice(start + part.start, start + part.stop)
            rows = self._read(table, part)
            for origin, ranks in zip(self._origins.tolist(), self._ranks, strict=True):
                check_cancelled()
                self._walk(rows, origin, ranks, values[own])
            _settle(values[own], bases[own], predictions[own])

        with thread_pool() as pool, np.errstate(all="ignore"):
            for container in encoding.schema.parts(X):
                table = encoding.schema.read(container)
                width = encoding.values_per_row(table) * (16 + n_outputs)
                pool.map(partial(run, table, start), [*blocks(table.n_rows, width)])
                start += table.n_rows
        return values, bases

    def _walk(self, rows: _Rows, origin: int, ranks: Array, out: Array) -> None:
        """Add each row's share of the credits from one walk to ``out``."""
        steps, row, column = self._steps(rows, origin, ranks)
        kind = self._model.outputs.loss.kind
        after = self._decode(mean_step_outputs(self._walkers, steps, kind))
        before = np.where(steps.is_first[1:, None], after[0], after[:-1])
        out[row, column] += (after[1:] - before) / len(self._origins)

    def _steps(
        self, rows: _Rows, origin: int, ranks: Array
    ) -> tuple[Steps, Array, Array]:
        """Return the steps from a background row to some rows, and their cells of X."""
        n_rows, n_addends = rows.factors.shape
        start = self._background.factors[[origin]]
        start_keys = self._background.keys[origin]
        changes = (rows.factors - start[np.zeros(n_rows, int)]).tocoo()
        parts = [(changes.row, self._columns[changes.col], changes.col, changes.data)]
        if len(start_keys):
            # Between the steps of its two columns, a pair has a value from each row.
            keys, key_ranks = self._model.encoding.keys, ranks[self._key_columns]
            is_later = key_ranks > key_ranks[:, ::-1]
            codes = np.broadcast_arrays(rows.codes, self._background.codes[origin])
            fields = keys.fields + is_later * rows.codes.shape[1]
            mixed = replace(keys, fields=fields).encode(np.hstack(codes))
            columns = np.take_along_axis(self._key_columns, key_ranks.argsort(), 1).T
            ends = np.broadcast_arrays(start_keys, mixed, rows.keys)
            for column, old, new in zip(columns, ends, ends[1:], strict=False):
                row, key = np.nonzero(old != new)
                for entries, sign in ((old, -1), (new, 1)):
                    signs = np.full(len(row), sign, np.float32)
                    parts.append(
                        (row, column[key], n_addends + entries[row, key], signs)
                    )
        row, column, index, value = map(np.concatenate, zip(*parts, strict=True))
        kept = np.flatnonzero(self._is_read[column])
        order = row[kept].astype(np.int64) * len(ranks) + ranks[column[kept]]
        kept = kept[sorting := order.argsort(kind="stable")]
        starts = np.flatnonzero(np.diff(order[sorting], prepend=-1))
        row, column = row[kept[starts]].astype(np.int64), column[kept[starts]]
        n_first = start.nnz + len(start_keys)
        steps = Steps(
            np.r_[0, n_first + starts, n_first + len(kept)],
            np.r_[start.indices, n_addends + start_keys, index[kept]].astype(np.int64),
            np.r_[start.data, np.ones(len(start_keys)), value[kept]].astype(np.float32),
            np.r_[False, np.diff(row, prepend=-1) > 0],
        )
        return steps, row, column


def _walker(model: Ensemble, member: int) -> Walker:
    network, statistics = model.network(member), model.members[member].statistics
    table = np.empty((0, 0)) if statistics is None else statistics.table
    starts = model.encoding.inputs.n_dense + model.encoding.keys.owners * table.shape[1]
    return Walker(network, addends(network), table.astype(np.float32), starts)


def _needed_inputs(model: Ensemble) -> Array:
    """Return the inputs from which weights that aren't 0 lead to an output."""
    networks = map(model.network, range(len(model.members)))
    found = [PrunedNetwork.of(n.architecture, n.parameters).inputs for n in networks]
    return np.unique(np.concatenate(found))


def _ranks(n_walks: int, n_columns: int) -> Array:
    """Return each column's place in each walk. Every second walk reverses the last.

    Such a pair of walks is exact if columns interact at most two at a time.
    """
    points = even_points(-(-n_walks // 2), n_columns, 1)
    ranks = np.repeat(points.argsort().argsort().astype(np.int32), 2, axis=0)
    ranks[1::2] = n_columns - 1 - ranks[1::2]
    return ranks[:n_walks]


def _settle(values: Array, bases: Array, predictions: Array) -> None:
    """Share out the rounding error of walks in float32, so that the sums are exact."""
    cells = np.nonzero(values.any(axis=2))
    rows, credits = cells[0], values[cells]
    totals = sparse.eye_array(len(values), format="csc")[:, rows]
    errors, sizes = predictions - bases - totals @ credits, totals @ np.abs(credits)
    values[cells] += errors[rows] * np.abs(credits) / sizes[rows].clip(1e-300)
    bases += errors * (sizes == 0)
