"""Learning how to encode numbers: their scale, their bins and their missing codes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._core.arrays import Array, Matrix, blocks, dense
from ..._core.equations.encoding import FAR, Scaling
from ..columns import Table
from .numbers import MIN_BIN_WIDTH, NumberEncoder, make_bins, widened
from .summaries import (
    Summary,
    quantiles,
    sample_rows,
    sorted_columns,
    sparse_spread,
    spreads,
)

#: Nine in ten of a normal column's distances from its centre are below this.
_NORMAL_SPREAD = 1.645
_SPREAD_LEVEL, _RANGE_LEVEL = 0.9, 0.99
#: A long tail can't make the spread more than this many median distances.
_MAX_TAIL = 20
#: Data with more columns and a lower density than this is encoded as sparse.
_SPARSE_WIDTH, _SPARSE_DENSITY = 1000, 0.02
#: An image has at least this many pixels, and this many shades.
_MIN_PIXELS, _MIN_SHADES = 48, 8
#: So few rows of a stream can't show that a column has only two values.
_FEW_ROWS = 20
#: A missing-value code lies this many times the other values' range away from them.
_CODE_DISTANCE = 5
_MAX_BINS, _MAX_TOTAL_BINS = 48, 1000


class NumberOptions(NamedTuple):
    """How to preprocess the numeric fields."""

    is_on: bool = True
    visible_units: str = "auto"
    with_bins: bool = False
    #: Unless mapped to [0, 1], they are clipped smoothly here, and then multiplied.
    limit: float = 4.0
    gain: float = 1.0
    #: Whether a column with missing values gets an input that marks them.
    with_flags: bool = True


def learn_numbers(
    table: Table,
    rows: Array,
    summary: Summary,
    fields: Array,
    options: NumberOptions,
    is_stream: bool,
) -> NumberEncoder:
    """Learn the encoder of some ``fields`` from some ``rows`` of a table."""
    n_stored = summary.n_nonzero[fields].sum() / len(rows)
    is_sparse = len(fields) > _SPARSE_WIDTH and n_stored < _SPARSE_DENSITY * len(fields)
    if is_sparse and options.is_on:
        # An empty column would cost time and memory for nothing.
        varying = fields[summary.low[fields] < summary.high[fields]]
        fields = varying if len(varying) else fields[:1]
    own, is_unit = summary.take(fields), options.visible_units == "bernoulli"
    flagged, is_auto = np.flatnonzero(own.n_missing), options.visible_units == "auto"
    if not options.is_on:
        is_unit |= is_auto and own.low.min() >= 0 and own.high.max() <= 1
        if is_unit:
            refuse_beyond_unit(own)
        kinds = bool(is_sparse), bool(is_unit), False
        return NumberEncoder(fields, None, make_bins({}), flagged, summary, *kinds)

    sample = _read_sample(table, rows, fields, n_stored if is_sparse else None)
    is_image = not is_sparse and _holds_pixels(sample, own)
    if is_auto and not is_sparse:
        is_unit = is_image or _is_binary(sample, own)
        if is_stream and len(rows) < _FEW_ROWS:
            is_unit &= bool(np.isin([own.low, own.high], (0, 1)).all())
    has_bins = options.with_bins and not (is_unit or is_sparse)
    scaling, edges = _learn_scaling(
        sample, own, is_unit, is_sparse, n_bins(len(rows), len(fields)) * has_bins
    )
    if not is_unit:
        scaling = scaling._replace(limit=options.limit, gain=options.gain)
    flagged = np.union1d(flagged, np.flatnonzero(~np.isnan(scaling.missing_code)))
    kinds = bool(is_sparse), bool(is_unit), bool(is_image and is_unit)
    return NumberEncoder(fields, scaling, make_bins(edges), flagged, summary, *kinds)


def refuse_beyond_unit(summary: Summary) -> None:
    """Raise unless numbers that reach Bernoulli units as they are lie in [0, 1]."""
    # Scalers can overshoot by a rounding error.
    if (low := summary.low.min()) < -1e-6 or summary.high.max() > 1 + 1e-6:
        raise ValueError(
            f"Bernoulli units need X within [0, 1], but it ranges from {low:g} to "
            f"{summary.high.max():g}. Scale X, or use preprocessing='auto' or "
            "visible_units='gaussian'."
        )


def n_bins(n_rows: int, n_numbers: int) -> int:
    """Return the number of bins for each number. It falls to 0 on wide tables."""
    n_in_all = min(n_rows / 2, _MAX_TOTAL_BINS)
    return int(min(0.3 * n_rows**0.5, _MAX_BINS, n_in_all / max(n_numbers, 1)))


def _read_sample(
    table: Table, rows: Array, fields: Array, n_stored: float | None
) -> Matrix:
    """Return rows for the quantiles, as CSR if they store only ``n_stored`` values."""
    if n_stored is None:
        return table.numbers(sample_rows(rows, len(fields)))[:, fields]
    rows = sample_rows(rows, n_stored)
    parts = blocks(len(rows), table.stored_per_row)
    sample = [sparse.csr_array(table.numbers(rows[part])) for part in parts]
    return sparse.vstack(sample, format="csr")[:, fields]


def _is_binary(sample: Matrix, summary: Summary) -> bool:
    """Say whether no number has a value between its lowest and its highest."""
    return not any(
        ((summary.low[part, None] < rows) & (rows < summary.high[part, None])).any()
        for part, rows in sorted_columns(sample, np.arange(sample.shape[1]))
    )


def _holds_pixels(sample: Matrix, summary: Summary) -> bool:
    """Say whether the numbers are the pixels of images, in any order.

    Pixels share one range of many shades, and are often at its lowest. Unlike
    genotypes or survey answers, each also has a neighbour that it closely resembles.
    """
    varying = np.flatnonzero(summary.low < summary.high)
    if len(varying) < _MIN_PIXELS:
        return False
    low, high = summary.low[varying].min(), summary.high[varying].max()
    full = varying[summary.high[varying] >= high - 0.02 * (high - low)]
    if 2 * len(full) < len(varying):
        return False
    rows = sample[np.arange(0, sample.shape[0], sample.shape[0] // 512 + 1)]
    values = np.nan_to_num(dense(rows[:, full]).astype(float) - low) / (high - low)
    if np.median((values == 0).mean(axis=0)) < 0.1:
        return False
    values -= values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0) + 1e-300
    some = values[:, :: len(full) // 64 + 1]
    likeness = np.sort(some.T @ values, axis=1)[:, -2]
    n_shades = len(np.unique(dense(rows[:, full[:256]])))
    return bool(n_shades >= _MIN_SHADES and np.median(likeness) > 0.5)


def _missing_codes(ordered: Array) -> Array:
    """Return each sorted row's repeated value that lies far beyond all its others."""
    codes = np.full(len(ordered), np.nan)
    for end in quantiles(ordered, np.array([0.0, 1.0])).T:
        is_end = ordered == end[:, None]
        others = np.where(is_end, np.nan, ordered)
        low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
        distance = np.minimum(np.abs(end - low), np.abs(end - high))
        is_far = (low < high) & (distance > _CODE_DISTANCE * (high - low))
        is_code = is_far & (is_end.sum(axis=1) > 2) & (end != 0)
        codes[is_code] = end[is_code]
    return codes


def _learn_scaling(
    sample: Matrix, summary: Summary, is_unit: bool, is_sparse: bool, n_bins: int
) -> tuple[Scaling, dict[int, Array]]:
    """Return the scaling, and the edges of the binned numbers in scaled units."""
    low, high, level = summary.low.copy(), summary.high.copy(), _SPREAD_LEVEL
    offset, size = np.zeros_like(low), np.full_like(low, np.nan)
    codes, columns = size.copy(), np.arange(len(low))
    if is_unit:
        offset, level = low.copy(), _RANGE_LEVEL
    is_mostly_zero = 2 * summary.n_nonzero < summary.n_present + summary.n_missing
    if is_sparse:
        size = sparse_spread(sample, level)
        columns = columns[~is_mostly_zero | (offset != 0)]
    cuts = np.empty((len(low), n_bins + 1))
    for part, ordered in sorted_columns(sample, columns):
        if not (is_unit or is_sparse):
            codes[part] = _missing_codes(ordered)
        if (coded := ~np.isnan(codes[part])).any():
            ordered = np.sort(np.where(ordered == codes[part, None], np.nan, ordered))
            ends = quantiles(ordered[coded], np.array([0.0, 1.0]))
            low[part[coded]], high[part[coded]] = ends.T
        bottom, median = quantiles(ordered, np.array([1 - _RANGE_LEVEL, 0.5])).T
        if is_unit:
            is_graded = (bottom < median) & ~is_mostly_zero[part]
            offset[part] = np.where(is_graded, bottom, low[part])
        else:
            median = np.where(np.isnan(median), low[part], median)
            offset[part] = np.where(is_mostly_zero[part], 0, median)
        middle, tail = spreads(ordered, offset[part], np.array([0.5, level])).T
        size[part] = np.minimum(tail, _MAX_TAIL * middle)
        cuts[part] = quantiles(ordered, bin_levels(n_bins))
    # The sample may have missed the few rows in which a number varies.
    size = np.where(np.isnan(size), high - low, size)
    scale = np.where(
        low < high, (1.0 if is_unit else _NORMAL_SPREAD) / size.clip(1e-300), 0
    )
    ends = (np.array([low, high]) - offset) * scale
    kept = (np.zeros_like(low), np.ones_like(low)) if is_unit else widened(*ends)
    edges = {}
    if n_bins > 1:
        cuts[:, 0], cuts[:, -1] = low, high
        cuts = ((cuts - offset[:, None]) * scale[:, None]).clip(-FAR, FAR)
        is_edge = np.diff(cuts, axis=1, prepend=-np.inf) > MIN_BIN_WIDTH
        # A single bin would repeat the number itself.
        binned = np.flatnonzero(is_edge.sum(axis=1) > 2).tolist()
        edges = {number: cuts[number, is_edge[number]] for number in binned}
    return Scaling(offset, scale, *kept, codes, np.inf, 1.0), edges


def bin_levels(n_bins: int) -> Array:
    """Return the quantiles at which to cut. They are closer together in the tails."""
    even = np.linspace(0, 1, n_bins + 1)
    return (even + 0.6 * (np.sin(even * np.pi / 2) ** 2 - even)).clip(0, 1)
