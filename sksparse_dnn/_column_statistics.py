"""Statistics of numeric columns, for dense and sparse rows alike, in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ._core.arrays import Array, Matrix, blocks, dense

#: Quantiles come from a sample of at most this many rows and stored values.
_SAMPLE_ROWS, _SAMPLE_VALUES = 8192, 2**21


class Extent(NamedTuple):
    """What one pass over all rows shows of each column."""

    low: Array
    high: Array
    n_nonzero: Array
    has_missing: Array


def canonical(block: Matrix) -> Matrix:
    """Return a CSR copy of a block that stores each non-zero value once, in order."""
    block = sparse.csr_array(block, dtype=np.float64, copy=True)
    block.sum_duplicates()
    block.eliminate_zeros()
    return block


def stored_per_row(values: Matrix) -> int:
    """Return the mean number of values that a row takes in memory."""
    if sparse.issparse(values):
        return values.nnz // values.shape[0] + 1
    return values.shape[1]


def column_extent(values: Matrix, rows: Array) -> Extent:
    """Scan the ``rows`` of a dense or CSR matrix."""
    n_columns = values.shape[1]
    low, high = np.full((2, n_columns), np.nan)
    n_nonzero, has_missing = np.zeros(n_columns, int), np.zeros(n_columns, bool)
    for part in blocks(len(rows), stored_per_row(values), min_rows=16):
        block = values[rows[part]]
        if sparse.issparse(block):
            block = canonical(block)
            np.fmin.at(low, block.indices, block.data)
            np.fmax.at(high, block.indices, block.data)
            n_nonzero += np.bincount(block.indices, minlength=n_columns)
            has_missing[block.indices[np.isnan(block.data)]] = True
        else:
            np.fmin(low, np.fmin.reduce(block), out=low)
            np.fmax(high, np.fmax.reduce(block), out=high)
            n_nonzero += (block != 0).sum(axis=0, dtype=np.int32)
            has_missing |= np.isnan(block).any(axis=0)
    # Take in the zeros that aren't stored, and give 0 to columns with no value.
    zero = np.where((n_nonzero < len(rows)) | np.isnan(low), 0.0, np.nan)
    return Extent(np.fmin(low, zero), np.fmax(high, zero), n_nonzero, has_missing)


def sample_rows(rows: Array, values_per_row: float) -> Array:
    """Return the rows on which to estimate quantiles."""
    size = int(np.clip(_SAMPLE_VALUES / max(values_per_row, 1), 256, _SAMPLE_ROWS))
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), size, False))]


def sorted_columns(sample: Matrix, columns: Array) -> Iterator[tuple[Array, Array]]:
    """Yield some column numbers, and those columns as sorted rows with NaN last."""
    for part in blocks(len(columns), sample.shape[0]):
        block = np.array(dense(sample[:, columns[part]]).T, np.float64, order="C")
        block.sort(axis=1)
        yield columns[part], block


def quantiles(ordered: Array, levels: Array | float) -> Array:
    """Return quantiles of sorted rows, which are always values of the row.

    A row that is all NaN gives NaN.
    """
    n_present = ordered.shape[1] - np.isnan(ordered).sum(axis=1, keepdims=True)
    ranks = ((n_present - 1).clip(0) * levels).astype(int)
    return np.take_along_axis(ordered, ranks, axis=1)


def spread(columns: Array, centres: Array, level: float) -> Array:
    """Return a quantile of each row's distances from its centre, 0 left out.

    Leaving out 0 gives a column that rarely varies the size of its variations.
    """
    distances = np.abs(columns - centres[:, None])
    distances[distances == 0] = np.nan
    distances.sort(axis=1)
    return quantiles(distances, level)[:, 0]


def sparse_spread(sample: Matrix, level: float) -> Array:
    """Return the ``spread`` about 0 of each column of a canonical sparse matrix."""
    is_present = ~np.isnan(sample.data)
    columns, sizes = sample.indices[is_present], np.abs(sample.data[is_present])
    counts = np.bincount(columns, minlength=sample.shape[1])
    ranks = np.cumsum(counts) - counts + ((counts - 1) * level).astype(int)
    ordered = np.append(sizes[np.lexsort((sizes, columns))], np.nan)
    return ordered[np.where(counts > 0, ranks, -1)]
