"""The batch source: the one way in which rows reach the core."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from .arrays import Array, Matrix, blocks

#: Encoded rows are kept if they fit in this many bytes, and otherwise read again.
CACHE_BYTES = 64 * 2**20


class BatchSource:
    """Encoded rows, read block by block from wherever they are.

    ``read`` maps an array of row numbers to a dense or CSR block of those rows.
    """

    def __init__(
        self, read: Callable[[Array], Matrix], n_rows: int, width: int
    ) -> None:
        self.read = read
        self.n_rows = n_rows
        self.width = width
        probe = read(np.arange(0, n_rows, n_rows // 16 + 1))
        self.is_sparse = sparse.issparse(probe)
        # A sparse row stores an index beside each value.
        self._row_size = 2 * probe.nnz // probe.shape[0] if self.is_sparse else width
        self._dtype = probe.dtype

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        """Wrap rows that are already encoded."""
        if sparse.issparse(matrix):
            return cls(matrix.__getitem__, *matrix.shape)
        # take copies short rows much faster than indexing does.
        return cls(partial(matrix.take, axis=0), *matrix.shape)

    def cached(self, budget: int = CACHE_BYTES) -> Self:
        """Return a source of the same rows, held in memory if they fit the budget."""
        if self.n_rows * self._row_size * self._dtype.itemsize > budget:
            return self
        if self.is_sparse:
            return self.of(sparse.vstack([x for _, x in self.blocks()], format="csr"))
        cache = np.empty((self.n_rows, self.width), self._dtype)
        for rows, block in self.blocks():
            cache[rows] = block
        return self.of(cache)

    def subset(self, rows: Array) -> Self:
        """Return a source of some of the rows, without copying them."""
        return type(self)(lambda some: self.read(rows[some]), len(rows), self.width)

    def followed_by(self, other: Self) -> Self:
        """Return a source of these rows and then those of ``other``."""

        def read(rows: Array) -> Matrix:
            is_other = rows >= self.n_rows
            own, others = rows[~is_other], rows[is_other] - self.n_rows
            joined = join_rows(self.read(own), other.read(others))
            return joined[np.argsort(np.argsort(is_other, kind="stable"))]

        return type(self)(read, self.n_rows + other.n_rows, self.width)

    def blocks(self, extra_width: int = 0) -> Iterator[tuple[slice, Matrix]]:
        """Yield all rows in order, leaving room for ``extra_width`` values a row."""
        for rows in blocks(self.n_rows, self._row_size + extra_width, min_rows=32):
            yield rows, self.read(np.arange(rows.start, rows.stop))

    def n_batches(self, batch_size: int) -> int:
        """Return the number of batches in an epoch."""
        return -(-self.n_rows // batch_size)

    def batches(
        self, batch_size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Matrix]]:
        """Yield the row numbers and the rows of each batch of a shuffled epoch.

        Sizes differ by one row at most: a tiny last batch would take a noisy step.
        """
        order = rng.permutation(self.n_rows)
        n_batches = self.n_batches(batch_size)
        edges = [i * self.n_rows // n_batches for i in range(n_batches + 1)]
        for run in blocks(n_batches, 4 * batch_size * self._row_size):
            first = edges[run.start]
            block = self.read(order[first : edges[run.stop]])
            for batch in range(run.start, run.stop):
                start, stop = edges[batch], edges[batch + 1]
                yield order[start:stop], block[start - first : stop - first]


def join_rows(top: Matrix, bottom: Matrix) -> Matrix:
    """Stack two dense blocks, or two sparse ones."""
    if sparse.issparse(top):
        return sparse.vstack([top, bottom], format="csr")
    return np.concatenate([top, bottom])
