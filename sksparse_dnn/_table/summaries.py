"""Statistics of number fields, for dense and sparse rows alike, in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix, blocks, dense, for_kernel
from .._core.equations.encoding import scan_rows
from .fields import Fields

#: Quantiles come from a sample of at most this many rows and stored values.
_SAMPLE_ROWS, _SAMPLE_VALUES = 8192, 2**21


def as_floats(values: Array) -> Array:
    """Return dense numbers for a kernel, in the narrowest type that holds them."""
    return for_kernel(values, "f4" if np.can_cast(values.dtype, "f4") else "f8")


def some_rows(rows: Array, part: slice) -> Array | slice:
    """Return ``rows[part]``, as a slice if they are consecutive, which saves a copy."""
    rows = rows[part]
    is_run = rows[-1] - rows[0] == len(rows) - 1
    return slice(rows[0], rows[-1] + 1) if is_run else rows


class Summary(NamedTuple):
    """The range and moments of each field in some rows, without missing values."""

    low: Array
    high: Array
    n_missing: Array
    n_nonzero: Array
    n_present: Array
    mean: Array
    deviation: Array

    @classmethod
    def of(cls, data: Fields, rows: Array) -> Self:
        """Scan some rows, which are in increasing order."""
        first = dense(data.numbers(rows[:1]))[0].astype(float)
        origin, out = np.where(np.isfinite(first), first, 0), np.zeros((6, len(first)))
        out[0], out[1] = np.inf, -np.inf
        for part in blocks(len(rows), data.stored_per_row, min_rows=16):
            values = data.numbers(some_rows(rows, part))
            if sparse.issparse(values):
                _scan_entries(values, origin, out)
            else:
                scan_rows(as_floats(values), origin, out)
        low, high, n_missing, n_nonzero, total, square = out
        n_present = len(rows) - n_missing
        mean = total / n_present.clip(1)
        deviation = np.sqrt(np.fmax(square / n_present.clip(1) - mean**2, 0))
        low, high = (np.where(n_present > 0, end, 0.0) for end in (low, high))
        return cls(low, high, n_missing, n_nonzero, n_present, origin + mean, deviation)

    def merged(self, other: Self) -> Self:
        """Return the summary of both sets of rows."""
        n_present = self.n_present + other.n_present
        share, gap = other.n_present / n_present.clip(1), other.mean - self.mean
        variance = (1 - share) * (self.deviation**2 + share * gap**2)
        ends = [
            np.where(share == 0, ours, np.where(share == 1, theirs, pick(ours, theirs)))
            for ours, theirs, pick in zip(self, other, (np.fmin, np.fmax), strict=False)
        ]
        return type(self)(
            ends[0],
            ends[1],
            self.n_missing + other.n_missing,
            self.n_nonzero + other.n_nonzero,
            n_present,
            self.mean + share * gap,
            np.sqrt(variance + share * other.deviation**2),
        )

    def take(self, fields: Array) -> Self:
        """Return the summary of some fields."""
        return type(self)(*(array[fields] for array in self))


def _scan_entries(values: Matrix, origin: Array, out: Array) -> None:
    fields, stored = values.indices, values.data.astype(float)

    def total(terms: Array | None) -> Array:
        return np.bincount(fields, terms, minlength=len(origin))

    n_stored, is_missing = total(None), np.isnan(stored)
    n_zeros = values.shape[0] - n_stored
    distances = np.where(is_missing, 0, stored - origin[fields])
    for pick, end in ((np.fmin, out[0]), (np.fmax, out[1])):
        pick.at(end, fields, stored)
        pick(end, 0, out=end, where=n_zeros > 0)
    out[2] += total(is_missing)
    out[3] += n_stored
    out[4] += total(distances) - n_zeros * origin
    out[5] += total(distances**2) + n_zeros * origin**2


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


def spreads(columns: Array, centres: Array, levels: Array | float) -> Array:
    """Return quantiles of each row's distances from its centre, 0 left out.

    Leaving out 0 gives a column that rarely varies the size of its variations.
    """
    distances = np.abs(columns - centres[:, None])
    distances[distances == 0] = np.nan
    distances.sort(axis=1)
    return quantiles(distances, levels)


def sparse_spreads(sample: Matrix, levels: Array) -> Array:
    """Return the ``spreads`` about 0 of each column of a CSR matrix."""
    is_present = ~np.isnan(sample.data)
    columns, sizes = sample.indices[is_present], np.abs(sample.data[is_present])
    counts = np.bincount(columns, minlength=sample.shape[1])[:, None]
    ranks = np.cumsum(counts, axis=0) - counts + ((counts - 1) * levels).astype(int)
    ordered = np.append(sizes[np.lexsort((sizes, columns))], np.nan)
    return ordered[np.where(counts > 0, ranks, -1)].astype(float)
