"""Learning how to encode raw columns. ``_encoding`` applies the result."""

from typing import Any

import numpy as np
from scipy import sparse

from . import _defaults
from ._column_statistics import (
    Extent,
    canonical,
    column_extent,
    quantiles,
    sample_rows,
    sorted_columns,
    sparse_spread,
    spread,
)
from ._core.arrays import Array, Matrix, blocks
from ._encoding import Encoding, refuse_values, squash
from ._table import MISSING, Table

#: Nine in ten of a normal column's distances from its centre are below this.
_NORMAL_SPREAD = 1.645
_SPREAD_LEVEL, _RANGE_LEVEL = 0.9, 0.99
#: Wider and emptier data than this is kept sparse, whatever its container.
_SPARSE_WIDTH, _SPARSE_DENSITY = 1000, 0.02
#: Sparse data gets no input scales, which a table needs, so categories count for less.
_CATEGORIES_PER_COLUMN = 4
#: So few rows of a stream can't show that a column has only two values.
_FEW_ROWS = 20


def learn_encoding(
    table: Table,
    rows: Array,
    categorical: list[int],
    categories: list[Any],
    *,
    is_on: bool,
    visible_units: str,
    with_bins: bool = False,
    gain: float = 1.0,
    limit: float = _defaults.CLIP,
    is_stream: bool,
) -> Encoding:
    """Learn the encoding from some ``rows`` of a table.

    Unless they are mapped to [0, 1], scaled columns are clipped smoothly at ``limit``
    and multiplied by ``gain``.
    With ``is_stream``, columns that are constant here may still vary later.
    """
    n_columns = table.values.shape[1]
    numeric = np.setdiff1d(np.arange(n_columns), categorical)
    extent = checked_extent(table, rows, numeric, is_on)
    n_stored = extent.n_nonzero[numeric].sum() / len(rows) + len(categorical)
    n_categories = sum(map(len, categories))
    is_wide = len(numeric) + n_categories / _CATEGORIES_PER_COLUMN > _SPARSE_WIDTH
    is_sparse = is_wide and n_stored < _SPARSE_DENSITY * (len(numeric) + n_categories)
    # Without preprocessing, no quantile is needed.
    sample = _read_sample(
        table.values, rows if is_on else rows[:1], n_stored, is_sparse
    )
    is_image = is_on and not is_sparse and _holds_pixels(sample, numeric, extent)
    if visible_units == "auto" and is_on:
        is_unit = is_image or (not is_sparse and _is_binary(sample, numeric, extent))
        if is_stream and len(rows) < _FEW_ROWS:
            is_unit &= bool(
                np.isin([extent.low, extent.high], (0, 1))[:, numeric].all()
            )
    elif visible_units == "auto":
        is_unit = extent.low.min() >= 0 and extent.high.max() <= 1
    else:
        is_unit = visible_units == "bernoulli"
    offset, scale = _locations(sample, numeric, extent, len(rows), is_unit, is_sparse)
    is_constant = extent.low == extent.high
    scale[is_constant] = is_stream / np.abs(offset[is_constant]).clip(1)
    has_missing = extent.has_missing.copy()
    has_missing[categorical] = (table.codes[rows] == MISSING).any(axis=0)
    n_bins = _defaults.n_bins(len(numeric))
    has_bins = is_on and with_bins and not is_unit
    return {
        "is_on": is_on,
        "is_unit": bool(is_unit),
        "is_sparse": bool(is_sparse),
        "is_image": bool(is_image and is_unit),
        "gain": gain,
        "limit": limit,
        "n_columns": n_columns,
        "numeric": numeric,
        "offset": offset[numeric],
        "scale": scale[numeric],
        "categorical": categorical,
        "categories": categories,
        "flagged": np.flatnonzero(has_missing),
        **_bins(sample, numeric, offset, scale, n_bins * has_bins, limit),
    }


def checked_extent(table: Table, rows: Array, numeric: Array, is_on: bool) -> Extent:
    """Scan a table, and raise if a numeric column holds what can't be encoded."""
    extent = column_extent(table.values, rows)
    gaps = np.where(extent.has_missing, np.nan, 0)
    refuse_values(
        np.stack([extent.low, extent.high, gaps])[:, numeric], is_on, "float32"
    )
    return extent


def _read_sample(
    values: Matrix, rows: Array, n_stored: float, is_sparse: bool
) -> Matrix:
    if is_sparse:
        rows = sample_rows(rows, n_stored)
        width = n_stored if sparse.issparse(values) else values.shape[1]
        parts = blocks(len(rows), int(width))
        return sparse.vstack([canonical(values[rows[p]]) for p in parts], format="csr")
    return values[sample_rows(rows, values.shape[1])]


def _is_binary(sample: Matrix, numeric: Array, extent: Extent) -> bool:
    """Say whether no numeric column has a value between its lowest and its highest."""
    return not any(
        ((extent.low[part, None] < rows) & (rows < extent.high[part, None])).any()
        for part, rows in sorted_columns(sample, numeric)
    )


def _holds_pixels(sample: Matrix, numeric: Array, extent: Extent) -> bool:
    """Say whether many graded columns share one range, and are often at its floor."""
    varying = numeric[extent.low[numeric] < extent.high[numeric]]
    if len(varying) < _defaults.MIN_PIXELS:
        return False
    low, high = extent.low[varying].min(), extent.high[varying].max()
    candidates = varying[extent.high[varying] >= high - 0.02 * (high - low)]
    if 2 * len(candidates) < len(varying):
        return False
    n_pixels = sum(
        np.sum(((rows == low).mean(1) >= 0.1) & ((low < rows) & (rows < high)).any(1))
        for _, rows in sorted_columns(sample, candidates)
    )
    return bool(2 * n_pixels >= len(varying))


def _locations(
    sample: Matrix,
    numeric: Array,
    extent: Extent,
    n_rows: int,
    is_unit: bool,
    is_sparse: bool,
) -> tuple[Array, Array]:
    """Return the offset and the scale of every column."""
    level = _RANGE_LEVEL if is_unit else _SPREAD_LEVEL
    offset = extent.low.copy() if is_unit else np.zeros_like(extent.low)
    size = np.full_like(offset, np.nan)
    is_mostly_zero = 2 * extent.n_nonzero < n_rows
    if is_sparse:
        size = sparse_spread(sample, level)
        numeric = numeric[~is_mostly_zero[numeric] | (offset[numeric] != 0)]
    for columns, ordered in sorted_columns(sample, numeric):
        low = extent.low[columns]
        bottom, median = quantiles(ordered, np.array([1 - _RANGE_LEVEL, 0.5])).T
        if is_unit:
            is_graded = (bottom < median) & ~is_mostly_zero[columns]
            offset[columns] = np.where(is_graded, bottom, low)
        else:
            median = np.where(np.isnan(median), low, median)
            offset[columns] = np.where(is_mostly_zero[columns], 0, median)
        size[columns] = spread(ordered, offset[columns], level)
    # The sample may have missed the few rows in which a column varies.
    size = np.where(np.isnan(size), extent.high - extent.low, size)
    return offset, (1.0 if is_unit else _NORMAL_SPREAD) / size.clip(1e-300)


def _bins(
    sample: Matrix,
    numeric: Array,
    offset: Array,
    scale: Array,
    n_bins: int,
    limit: float,
) -> dict[str, Array]:
    """Cut numeric columns at their quantiles, in the units of the scaled column."""
    owners, lows, highs = [np.empty(0, int)], [np.empty(0)], [np.empty(0)]
    for columns, ordered in sorted_columns(sample, numeric if n_bins else numeric[:0]):
        edges = quantiles(ordered, np.linspace(0, 1, n_bins + 1))
        edges = squash((edges - offset[columns, None]) * scale[columns, None], limit)
        is_bin = np.diff(edges, axis=1) > 1e-4
        # A single bin would repeat the column itself.
        is_bin &= is_bin.sum(axis=1, keepdims=True) > 1
        owners.append(np.searchsorted(numeric, columns)[np.nonzero(is_bin)[0]])
        lows.append(edges[:, :-1][is_bin])
        highs.append(edges[:, 1:][is_bin])
    return {
        "bin_owner": np.concatenate(owners),
        "bin_low": np.concatenate(lows),
        "bin_high": np.concatenate(highs),
    }
