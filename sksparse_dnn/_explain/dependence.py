"""Partial dependence: the mean prediction when all rows share a column's value."""

import numpy as np
from scipy import sparse

from .._core.arrays import Array, dense
from .._data.columns import Table
from .._threads import thread_pool
from .ensemble import Ensemble


def partial_dependence(model: Ensemble, rows: Table, column: int, grid: Table) -> Array:
    """Return the (grid rows, outputs) means, with a column taken from each grid row."""
    schema, every = model.encoding.schema, slice(None)
    is_number = schema.number_origins == column
    is_code = schema.category_origins == column
    others = sparse.csr_array(rows.numbers(every))[:, ~is_number]
    order = np.argsort(np.argsort(is_number, kind="stable"))
    own = dense(grid.numbers(every)[:, is_number])

    def mean_prediction(point: int) -> Array:
        repeated = sparse.csr_array(np.tile(own[point], (rows.n_rows, 1)))
        values = sparse.hstack([others, repeated], format="csr")[:, order]
        table = Table(values, np.where(is_code, grid.codes[point], rows.codes))
        mean = model.mean_output(
            model.encoding.encode(table, every), model.outputs.loss.kind
        )
        return model.outputs.decode(mean.astype(float)).mean(axis=0)

    with thread_pool() as pool:
        means = pool.map(mean_prediction, range(grid.n_rows))
    return np.reshape(means, (grid.n_rows, -1))
