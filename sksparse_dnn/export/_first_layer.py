"""The encoders as graphs, joined with the weights that read their inputs.

The weights of all networks lie side by side, so each step is one node for them all.
Bins and statistics whose weights are all pruned are left out.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array
from .._core.equations.encoding import Bins, Scaling
from .._data.columns import MISSING
from .._data.encoders.statistics import CODE_BITS
from .._data.encoding import Encoding
from ._tensors import (
    DOUBLE,
    FLOAT,
    INDEX,
    Tensor,
    as_tensor,
    concatenate,
    count_reached,
    look_up,
    where,
)


class Rows(NamedTuple):
    """The fields that the encoders read. Those of a kind that has none are None."""

    numbers: Tensor | None
    codes: Tensor | None


def weighted_inputs(
    encoding: Encoding, rows: Rows, weights: Array, bias: Array
) -> Tensor:
    """Return ``inputs @ weights + bias`` for all inputs but the target statistics.

    ``weights`` may go on with the lookups of unseen categories.
    """
    numbers, inputs = encoding.numbers, encoding.inputs
    dense, rises, lookups = np.split(
        weights, [inputs.n_dense, inputs.n_dense + len(inputs.bin_centres)]
    )
    total = as_tensor(bias - inputs.bin_centres @ rises, FLOAT)
    if (values := rows.numbers) is not None:
        own = lookups[: len(numbers.fields)] if numbers.is_sparse else dense
        if (scaling := numbers.scaling) is None:
            total += values.astype(FLOAT) @ own
        else:
            is_missing, z = _standardise(scaling, values)
            total += (_squash(z, scaling.limit) * scaling.gain).astype(FLOAT) @ own
            if len(numbers.flagged):
                flags = is_missing.take(numbers.flagged, axis=1).astype(FLOAT)
                total += flags @ lookups[encoding.flag_lookups[: len(numbers.flagged)]]
            if rises.any():
                total += _weighted_bins(z, *_without_unread(numbers.bins, rises))
    if rows.codes is not None:
        total += _weighted_categories(encoding.category_lookups, rows.codes, lookups)
    return total


def _standardise(scaling: Scaling, values: Tensor) -> tuple[Tensor, Tensor]:
    """Return which numbers are missing, and the numbers scaled and kept in range."""
    is_missing = values.isnan() | values.equals(scaling.missing_code)
    z = ((values - scaling.offset) * scaling.scale).clip(scaling.low, scaling.high)
    return is_missing, where(is_missing, 0, z)


def _squash(z: Tensor, limit: float) -> Tensor:
    return z if np.isinf(limit) else z / (z * z / limit**2 + 1).apply("Sqrt")


def _without_unread(bins: Bins, rises: Array) -> tuple[Bins, Array]:
    n_bins = np.diff(bins.starts)
    is_read = np.logical_or.reduceat(rises.any(axis=1), bins.starts[:-1])
    is_kept = np.repeat(is_read, n_bins + 1)
    kept = bins._replace(
        fields=bins.fields[is_read],
        starts=np.append(0, np.cumsum(n_bins[is_read])),
        edges=bins.edges[is_kept],
        tops=bins.tops[is_kept],
    )
    return kept, rises[np.repeat(is_read, n_bins)]


def _weighted_bins(z: Tensor, bins: Bins, rises: Array) -> Tensor:
    """Interpolate between the two knots around each number, and add up the results."""
    n_bins, columns = np.diff(bins.starts), np.arange(len(bins.fields))
    # The tables have a row for each number, which repeats its last entry as needed.
    length = int(n_bins.max()) + 1
    steps = as_tensor(np.arange(length), INDEX).apply("Min", n_bins[:, None])
    entries = steps + (bins.starts[:-1] + columns)[:, None]
    edges = as_tensor(bins.edges, DOUBLE).take(entries)
    # The rises are stored rather than the knots, since only they keep pruning's zeros.
    stored = as_tensor(np.insert(rises, bins.starts[:-1], 0, axis=0), FLOAT)
    knots = stored.take(entries).cumsum(1).reshape(-1, rises.shape[1])

    z, first = _squash(z.take(bins.fields, axis=1), bins.limit), columns * length
    reached = count_reached(z, edges)
    left = (reached - 1).clip(0, n_bins - 1)
    right = left + 1
    if bins.extends:
        # Beyond the outer edges, extrapolate the mean slope of the nearer half of the
        # bins.
        half = (n_bins + 1) // 2
        left = where(reached.equals(length), n_bins - half, left)
        right = where(reached.equals(0), half, right)
    left, right, edges = left + first, right + first, edges.reshape(-1)
    low = edges.take(left)
    if bins.extends:
        share = (z - low) / (edges.take(right) - low)
    else:
        tops = as_tensor(bins.tops, DOUBLE).take(entries).reshape(-1)
        share = ((z - low) / (tops.take(left) - low)).clip(0, 1)
    factors = concatenate([as_tensor(1, DOUBLE) - share, share], 1).astype(FLOAT)
    around = knots.take(concatenate([left, right], 1))
    return (factors.unsqueeze(1) @ around).reshape(0, -1)


def _weighted_categories(tables: list[Array], codes: Tensor, lookups: Array) -> Tensor:
    """Add up the row of weights of each category, given each code's lookup."""
    # A lookup that the network doesn't have is a row of zeros.
    lookups = np.pad(lookups, [(0, 1), (0, 0)])
    joined = np.concatenate(tables).clip(max=len(lookups) - 1)
    used, row_of = np.unique(joined, return_inverse=True)
    firsts = np.cumsum([0, *map(len, tables[:-1])]) - MISSING
    rows = as_tensor(row_of, INDEX).take(codes + firsts)
    return as_tensor(lookups[used], FLOAT).take(rows).sum(1)


def weighted_statistics(
    encoding: Encoding, codes: Tensor, tables: Array, weights: Array
) -> Tensor:
    """Return ``statistics @ weights``. Like the result, both arrays are per network."""
    keys, fields = encoding.keys, encoding.categories.fields
    by_key = weights.reshape(len(tables), len(keys.fields), -1, weights.shape[2])
    is_read, key_of = np.asarray(by_key.any(axis=3)), keys.known >> 2 * CODE_BITS
    read = np.flatnonzero(is_read.any(axis=(0, 2)))
    kept = np.flatnonzero(np.isin(key_of, read))
    # Entry 0 is for all values that aren't known.
    known = tables[:, 1 + kept] * is_read[:, key_of[kept]]
    tables = np.concatenate([tables[:, :1], known], axis=1)

    # The fewest bits that hold every code take fewer bytes than the encoder's.
    bits = max(map(len, encoding.category_lookups)).bit_length()
    high, low = np.divmod(keys.known[kept] % 4**CODE_BITS, 2**CODE_BITS)
    values = (key_of[kept] << bits | high) << bits | low
    entry_of = {value: entry for entry, value in enumerate([-1, *values.tolist()])}
    left, right = (
        codes.take(side, axis=1) - MISSING
        for side in np.searchsorted(fields, keys.fields[read].T)
    )
    entries = look_up((left + (read << bits)) * 2**bits + right, entry_of, 0)
    statistics = as_tensor(tables, FLOAT).take(entries, axis=1).reshape(0, 0, -1)
    return statistics @ by_key[:, read].reshape(len(tables), -1, weights.shape[2])
