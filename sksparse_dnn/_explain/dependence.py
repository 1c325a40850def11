"""Partial dependence: the mean prediction when all rows share a column's value."""

import numpy as np
from scipy import sparse

from .._core.arrays import Array, dense
from .._ensemble.model import Ensemble
from .._table.fields import Fields
from .._threads import thread_pool


def partial_dependence(
    model: Ensemble, rows: Fields, column: int, grid: Fields
) -> Array:
    """Return the (grid rows, outputs) means, with a column taken from each grid row."""
    table = model.layout.table
    is_number = table.number_origins == column
    own_codes = table.category_fields(table.column_at(column))
    # The fields that join several columns have to be read anew.
    is_joint = np.diff(table.field_shares.indptr)[len(is_number) :] > 1
    others = sparse.csr_array(rows.numbers(slice(None)))[:, ~is_number]
    order = np.argsort(np.argsort(is_number, kind="stable"))
    own = dense(grid.numbers(slice(None))[:, is_number])

    def mean_prediction(point: int) -> Array:
        repeated = sparse.csr_array(np.tile(own[point], (rows.n_rows, 1)))
        values = sparse.hstack([others, repeated], format="csr")[:, order]
        codes = rows.codes.copy()
        codes[:, own_codes] = grid.codes[point, own_codes]
        if is_joint.any():
            cells = table.restore(values, codes, "array")
            codes[:, is_joint] = table.read(cells).codes[:, is_joint]
        block = model.layout.encode(Fields(values, codes), slice(None))
        mean = model.mean_output(block, model.outputs.loss.kind)
        return model.outputs.decode(mean.astype(float)).mean(axis=0)

    with thread_pool() as pool:
        means = pool.map(mean_prediction, range(grid.n_rows))
    return np.reshape(means, (grid.n_rows, -1))
