"""Shapley values of an ensemble's predictions, by sampling orders of the columns.

A *walk* turns a background row into the row to explain, one column at a time, and
credits each column with the change in the prediction at its step (Štrumbelj and
Kononenko, 2014). The credits of a walk add up to the difference between its ends.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix, blocks
from .._core.inference import PrunedNetwork
from .._core.rows import Block
from .._ensemble.model import Ensemble
from .._table.fields import Fields
from .._threads import check_cancelled, thread_pool
from .background import even_points, typical_rows
from .walks import Terms

#: By default a row's walks have up to this many steps in all, within these counts.
_N_STEPS, _MIN_WALKS, _MAX_WALKS = 640, 16, 256


class Shapley:
    """Explains rows against a background, with the same walks for every row."""

    def __init__(self, model: Ensemble, background: Any, n_walks: int | None) -> None:
        self._model = model
        layout = model.layout
        self._terms = Terms(layout)
        #: Whether weights that aren't 0 lead from each term to an output.
        self._is_read = np.zeros(self._terms.count, bool)
        for architecture, parameters, _ in model.networks():
            inputs = PrunedNetwork.of(architecture, parameters).inputs
            self._is_read[self._terms.of_field[layout.input_fields[inputs]]] = True

        size = n_walks or self._default_n_walks()
        if background is None:
            rows = np.arange(-(-size // 2))
            data = typical_rows(layout, len(rows))
        else:
            data = layout.table.read(background)
            order = np.random.default_rng(0).permutation(data.n_rows)
            rows = np.sort(order[: n_walks or _MAX_WALKS])
        self._block = layout.encode(data, rows)
        self._factors = self._read_factors(self._block)
        precise = layout.encode(data, rows, np.dtype(np.float64))
        self._bases = self._decode(model.mean_output(precise, model.outputs.loss.kind))
        #: The background row of each walk. All of them start equally many.
        self._origins = np.repeat(np.arange(len(rows)), -(-size // len(rows)))
        self._ranks = _ranks(len(self._origins), self._terms.count)

    def _default_n_walks(self) -> int:
        numbers = self._model.layout.numbers
        # A sparse number takes a step only where it isn't 0.
        fields = numbers.fields[numbers.n_dense :]
        summary = numbers.summary.take(fields)
        chances = np.ones(self._terms.count)
        chances[self._terms.of_field[fields]] = (summary.n_nonzero + 1) / (
            summary.n_present + 1
        )
        n_walks = _N_STEPS / max(float(chances @ self._is_read), 1)
        # Sobol points are most even in powers of 2.
        return 2 ** int(np.log2(np.clip(n_walks, _MIN_WALKS, _MAX_WALKS)))

    def _read_factors(self, block: Block) -> Matrix:
        factors = self._terms.factors(block)
        factors.data *= self._is_read[self._terms.of_addend[factors.indices]]
        factors.sum_duplicates()
        return factors

    def _decode(self, mean: Array) -> Array:
        return self._model.outputs.decode(mean).reshape(-1, self._model.outputs.width)

    def explain(self, X: Any, predictions: Array) -> tuple[Array, Array]:
        """Return the (rows, columns, outputs) contributions, and the base values."""
        layout, n_outputs = self._model.layout, self._model.outputs.width
        predictions = predictions.reshape(-1, n_outputs)
        values = np.zeros((len(predictions), self._terms.count, n_outputs))
        bases = np.tile(self._bases.mean(axis=0), (len(values), 1))

        def run(data: Fields, start: int, part: slice) -> None:
            own = slice(start + part.start, start + part.stop)
            factors = self._read_factors(layout.encode(data, part))
            for origin, ranks in zip(self._origins.tolist(), self._ranks, strict=True):
                check_cancelled()
                self._walk(factors, origin, ranks, values[own])
            _settle(values[own], bases[own], predictions[own])

        start = 0
        with thread_pool() as pool, np.errstate(all="ignore"):
            for container in layout.table.parts(X):
                data = layout.table.read(container)
                width = layout.values_per_row(data) * (4 + n_outputs)
                pool.map(partial(run, data, start), [*blocks(data.n_rows, width)])
                start += data.n_rows
        return self._terms.by_column(values.swapaxes(1, 2)).swapaxes(1, 2), bases

    def _walk(self, factors: Matrix, origin: int, ranks: Array, out: Array) -> None:
        """Add each row's share of the credits from one walk to ``out``."""
        origins = np.full(len(out), origin)
        changes = factors - self._factors[origins]
        networks, kind = self._model.networks(), self._model.outputs.loss.kind
        steps = self._terms.walk(networks, kind, self._block, origins, changes, ranks)
        after = self._decode(steps.outputs)
        before = np.roll(after, 1, axis=0)
        before[np.diff(steps.rows, prepend=-1) > 0] = self._bases[origin]
        out[steps.rows, steps.terms] += (after - before) / len(self._origins)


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
