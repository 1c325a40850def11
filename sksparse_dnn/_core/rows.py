"""Encoded rows, and the one way in which they reach the core."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Array, blocks

#: Encoded rows are kept if they fit in this many bytes, and otherwise read again.
CACHE_BYTES = 64 * 2**20


class Block(NamedTuple):
    """Encoded rows, in a form whose size follows the values that they hold."""

    numbers: Array
    #: Target statistics, which differ between the networks of an ensemble.
    statistics: Array
    #: For each binned column, the bin's number plus the share of it that is passed.
    positions: Array
    #: Categories, flags and sparse numbers, as the three arrays of a CSR matrix.
    starts: Array
    indices: Array
    values: Array
    #: The entries of the tables from which ``statistics`` are read.
    keys: Array

    @classmethod
    def of(cls, numbers: Array) -> Self:
        """Return a block that has only dense numbers."""
        n_rows, none = len(numbers), np.empty((len(numbers), 0), numbers.dtype)
        starts, indices = np.zeros(n_rows + 1, np.int64), np.empty(0, np.int32)
        keys = np.empty((n_rows, 0), np.int32)
        return cls(numbers, none, none, starts, indices, none.ravel(), keys)

    def take(self, rows: Array) -> Self:
        """Return a copy of some rows."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, np.cumsum(sizes))
        at = np.repeat(self.starts[rows] - starts[:-1], sizes) + np.arange(starts[-1])
        dense = self.numbers[rows], self.statistics[rows], self.positions[rows]
        lookups = starts, self.indices[at], self.values[at]
        return type(self)(*dense, *lookups, self.keys[rows])

    def followed_by(self, other: Self) -> Self:
        """Return the rows of two blocks in one."""
        other = other._replace(starts=other.starts[1:] + self.starts[-1])
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))


class Inputs(NamedTuple):
    """The inputs of a network. Their order is numbers, statistics, bins, lookups."""

    #: The numbers and the statistics.
    n_dense: int
    #: The first bin of each binned column, and last the number of all bins.
    bin_starts: Array
    #: A bin's input rises by 1 across the bin. This is subtracted from it.
    bin_centres: Array
    #: Lookups of one group, such as a column's categories, share an input scale.
    lookup_groups: Array

    @classmethod
    def of(cls, n_dense: int) -> Self:
        """Return the inputs of a network that reads only dense numbers."""
        return cls(n_dense, np.zeros(1, np.int64), np.empty(0), np.empty(0, np.int32))

    @property
    def width(self) -> int:
        """The number of inputs."""
        return self.n_dense + len(self.bin_centres) + len(self.lookup_groups)

    @property
    def n_groups(self) -> int:
        """The number of input scales."""
        n_lookup_groups = int(self.lookup_groups.max(initial=-1)) + 1
        return self.n_dense + len(self.bin_starts) - 1 + n_lookup_groups

    @property
    def groups(self) -> Array:
        """The number of each input's scale. The bins of a column share one."""
        sizes = np.diff(self.bin_starts)
        binned = self.n_dense + np.repeat(np.arange(len(sizes)), sizes)
        looked_up = self.n_dense + len(sizes) + self.lookup_groups
        return np.concatenate([np.arange(self.n_dense), binned, looked_up])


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
