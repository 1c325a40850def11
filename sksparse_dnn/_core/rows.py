"""Encoded rows, and the one way in which they reach the core."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Array, blocks

#: Encoded rows are kept if they fit in this many bytes, and otherwise read again.
CACHE_BYTES = 64 * 2**20


class Block(NamedTuple):
    """Encoded rows, in a form whose size follows the values that they hold."""

    dense: Array
    #: The weighted lookups, as a CSR matrix with a column for each row of a table.
    starts: Array
    indices: Array
    values: Array

    @classmethod
    def of(cls, dense: Array) -> Self:
        """Return a block that has no lookups."""
        starts = np.zeros(len(dense) + 1, np.int64)
        return cls(dense, starts, np.empty(0, np.int32), np.empty(0, dense.dtype))

    def take(self, rows: Array) -> Self:
        """Return a copy of some rows."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, np.cumsum(sizes))
        at = np.repeat(self.starts[rows] - starts[:-1], sizes) + np.arange(starts[-1])
        return type(self)(self.dense[rows], starts, self.indices[at], self.values[at])

    def followed_by(self, other: Self) -> Self:
        """Return the rows of two blocks in one."""
        other = other._replace(starts=other.starts[1:] + self.starts[-1])
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))


class Source:
    """Rows that are read block by block from wherever they are, or kept if few.

    ``read`` takes row numbers or a slice, and returns a ``Block`` or anything else
    that a kernel indexes by row.
    """

    def __init__(
        self, read: Callable[[Any], Any], n_rows: int, values_per_row: float
    ) -> None:
        self.read = read
        self.n_rows = n_rows
        self.values_per_row = values_per_row
        self.whole: Any = None

    def cached(self, budget: int = CACHE_BYTES) -> Self:
        """Keep the rows in memory if they fit the budget."""
        if 4 * self.n_rows * self.values_per_row <= budget:
            self.whole = self.read(slice(0, self.n_rows))
        return self

    def map(self, function: Callable[[Any, Any], Any], more_values: int = 0) -> Self:
        """Return a source of ``function(block, rows)``, kept if this one is."""
        mapped = type(self)(
            lambda rows: function(self.read(rows), rows),
            self.n_rows,
            self.values_per_row + more_values,
        )
        if self.whole is not None:
            mapped.whole = function(self.whole, slice(0, self.n_rows))
        return mapped

    def locate(self, rows: Array) -> tuple[Any, Array]:
        """Return a block that holds some rows, and their positions in it."""
        if self.whole is not None:
            return self.whole, rows
        return self.read(rows), np.arange(len(rows))

    def blocks(self, rows: Array, more_values: int = 0) -> Iterator[tuple[Any, Array]]:
        """Locate many rows, leaving room for ``more_values`` in each."""
        for part in blocks(len(rows), (self.values_per_row + more_values) / 4, 32):
            yield self.locate(rows[part])
