"""Learning how to encode numbers: their storage, their scale and their knots."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix, blocks, dense
from .._core.equations.encoding import FAR, Scaling
from .fields import Fields
from .knots import MAX_BINS, Quantiles
from .numbers import Numbers, widened
from .summaries import (
    Summary,
    quantiles,
    sample_rows,
    sorted_columns,
    sparse_spreads,
    spreads,
)

#: Nine in ten of a normal column's distances from its centre are below this.
_NORMAL_SPREAD = 1.645
_SPREAD_LEVEL, _RANGE_LEVEL = 0.9, 0.99
#: A long tail can't make the spread more than this many median distances.
_MAX_TAIL = 20
#: Among more fields than this, the empty ones would cost more than the others.
_MANY_FIELDS = 1000
#: An image has at least this many pixels, and this many shades.
_MIN_PIXELS, _MIN_SHADES = 48, 8
#: So few rows of a stream can't show that a column has only two values.
_FEW_ROWS = 20
#: The width of a number's table, and the most values that all of them give.
_TABLE_WIDTH, _MAX_TABLE_VALUES = 4, 384


class NumberOptions(NamedTuple):
    """How to preprocess the number fields."""

    is_on: bool = True
    visible_units: str = "auto"
    #: Only a network has tables and flags. An RBM of its own models its gaps.
    for_network: bool = False
    #: Unless mapped to [0, 1], inputs are clipped smoothly here, and then multiplied.
    limit: float = 4.0
    gain: float = 1.0
    #: Whether a number with a table has an input that is linear over all its range.
    is_linear: bool = False


def learn_numbers(
    data: Fields,
    rows: Array,
    summary: Summary,
    fields: Array,
    options: NumberOptions,
    is_stream: bool,
) -> Numbers:
    """Learn the encoder of some ``fields`` from some ``rows``."""
    is_unit = options.visible_units == "bernoulli"
    is_auto = options.visible_units == "auto"
    fields, n_dense = _by_storage(summary, fields, len(rows), options)
    own, none = summary.take(fields), np.empty(0, np.int64)
    if not options.is_on:
        is_unit |= is_auto and own.low.min() >= 0 and own.high.max() <= 1
        if is_unit:
            refuse_beyond_unit(own)
        return Numbers(fields, n_dense, None, {}, 0, none, summary, bool(is_unit))

    sample = _read_sample(data, rows, fields, own.n_nonzero.sum() / len(rows), n_dense)
    of_dense, likeness = own.take(np.arange(n_dense)), _likeness(sample[:, :n_dense])
    is_image = likeness > 0.5 and _has_shades(sample[:, :n_dense], of_dense)
    if is_auto and not options.for_network and 2 * n_dense >= len(fields):
        is_unit = is_image or _is_binary(sample, own)
        if is_stream and len(rows) < _FEW_ROWS:
            is_unit &= bool(np.isin([own.low, own.high], (0, 1)).all())
    scaling, is_graded = _learn_scaling(sample, own, n_dense, is_unit, options)
    tabled = np.flatnonzero(
        (is_graded | is_stream) & options.for_network & (not is_unit)
    )
    width = min(_TABLE_WIDTH, _MAX_TABLE_VALUES // max(len(tabled), 1))
    knots = {}
    if width:
        knots = _learn_knots(sample, own, scaling, tabled, is_stream)
    if options.is_linear:
        _make_linear(scaling, np.array([*knots], int))
    flagged = np.flatnonzero(own.n_missing) if options.for_network else none
    description = bool(is_unit), likeness, bool(is_image)
    return Numbers(
        fields, n_dense, scaling, knots, width, flagged, summary, *description
    )


def refuse_beyond_unit(summary: Summary) -> None:
    """Raise unless numbers that reach Bernoulli units as they are lie in [0, 1]."""
    # Scalers can overshoot by a rounding error.
    if (low := summary.low.min()) < -1e-6 or summary.high.max() > 1 + 1e-6:
        raise ValueError(
            f"Bernoulli units need X within [0, 1], but it ranges from {low:g} to "
            f"{summary.high.max():g}. Scale X, or use preprocessing='auto' or "
            "visible_units='gaussian'."
        )


def _by_storage(
    summary: Summary, fields: Array, n_rows: int, options: NumberOptions
) -> tuple[Array, int]:
    """Return the fields to read, with the dense ones first, and the number of those.

    Skipping a field's zeros pays at a density that rises with the number of fields.
    """
    own = summary.take(fields)
    is_sparse = own.n_nonzero < n_rows * min((len(fields) - 100) / 20_000, 0.1)
    is_kept = np.ones(len(fields), bool)
    if options.is_on:
        if options.visible_units == "bernoulli":
            is_sparse &= own.low == 0
        if len(fields) > _MANY_FIELDS and own.n_nonzero.any():
            is_kept = own.n_nonzero > 0
    own_dense = fields[is_kept & ~is_sparse]
    return np.append(own_dense, fields[is_kept & is_sparse]), len(own_dense)


def _read_sample(
    data: Fields, rows: Array, fields: Array, n_nonzero: float, n_dense: int
) -> Matrix:
    """Return rows for the quantiles, as CSR if any field is sparse."""
    if n_dense == len(fields):
        return dense(data.numbers(sample_rows(rows, n_dense))[:, fields])
    rows = sample_rows(rows, n_nonzero)
    parts = blocks(len(rows), data.stored_per_row)
    sample = [sparse.csr_array(data.numbers(rows[part])) for part in parts]
    return sparse.vstack(sample, format="csr")[:, fields]


def _is_binary(sample: Matrix, summary: Summary) -> bool:
    """Say whether no number has a value between its lowest and its highest."""
    return not any(
        ((summary.low[part, None] < rows) & (rows < summary.high[part, None])).any()
        for part, rows in sorted_columns(sample, np.arange(sample.shape[1]))
    )


def _few_rows(sample: Matrix) -> Array:
    """Return at most 512 rows, of at most 4,096 columns."""
    return dense(sample[:: sample.shape[0] // 512 + 1, :4096]).astype(float)


def _likeness(sample: Matrix) -> float:
    """Return a typical column's greatest correlation with another, among many."""
    if sample.shape[1] < _MIN_PIXELS:
        return 0.0
    values = np.nan_to_num(_few_rows(sample))
    values = values[:, np.ptp(values, axis=0) > 0]
    if values.shape[1] < 2:
        return 0.0
    values -= values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0) + 1e-300
    some = values[:, :: values.shape[1] // 64 + 1]
    return float(np.median(np.sort(np.nan_to_num(some.T @ values), axis=1)[:, -2]))


def _has_shades(sample: Matrix, summary: Summary) -> bool:
    """Say whether numbers share one range of many shades, and often its lowest."""
    varying = np.flatnonzero(summary.low < summary.high)
    if len(varying) < _MIN_PIXELS:
        return False
    low, high = summary.low[varying].min(), summary.high[varying].max()
    full = varying[summary.high[varying] >= high - 0.02 * (high - low)]
    if 2 * len(full) < len(varying):
        return False
    values = _few_rows(sample[:, full])
    is_often_lowest = np.median((values == low).mean(axis=0)) >= 0.1
    return bool(is_often_lowest and len(np.unique(values[:, :256])) >= _MIN_SHADES)


def _learn_scaling(
    sample: Matrix,
    summary: Summary,
    n_dense: int,
    is_unit: bool,
    options: NumberOptions,
) -> tuple[Scaling, Array]:
    """Return the scaling, and whether each dense number has more than two values."""
    low, high = summary.low, summary.high
    levels = np.array([0.5, _RANGE_LEVEL if is_unit else _SPREAD_LEVEL])
    offset = np.zeros_like(low)
    distances = np.empty((len(low), 2))
    if n_dense < len(low):
        distances[n_dense:] = sparse_spreads(sample[:, n_dense:], levels)
    is_graded = np.zeros(n_dense, bool)
    is_mostly_zero = 2 * summary.n_nonzero < summary.n_present + summary.n_missing
    for part, ordered in sorted_columns(sample, np.arange(n_dense)):
        is_graded[part] = (np.diff(ordered) > 0).sum(axis=1) > 1
        bottom, median = quantiles(ordered, np.array([1 - _RANGE_LEVEL, 0.5])).T
        if is_unit:
            has_bottom = (bottom < median) & ~is_mostly_zero[part]
            offset[part] = np.where(has_bottom, bottom, low[part])
        else:
            median = np.where(np.isnan(median), low[part], median)
            # A value such as -9999 must not set the scale, however many rows share it.
            most = ordered.shape[1] // MAX_BINS + 1
            ordered[:, most:][ordered[:, most:] == ordered[:, :-most]] = np.nan
            offset[part] = np.where(is_mostly_zero[part], 0, _centres(ordered, median))
        distances[part] = spreads(ordered, offset[part], levels)
    middle, tail = distances.T
    size = np.minimum(tail, _MAX_TAIL * middle)
    # The sample may have missed the few rows in which a number varies.
    size = np.where(np.isnan(size), high - low, size).clip(1e-300)
    scale = np.where(low < high, (1.0 if is_unit else _NORMAL_SPREAD) / size, 0)
    ones = np.ones_like(low)
    if is_unit:
        clipping = 0 * ones, ones.copy(), np.nan * ones, np.inf * ones, ones
    else:
        kept = widened((low - offset) * scale, (high - offset) * scale)
        clipping = *kept, np.nan * ones, options.limit * ones, options.gain * ones
    return Scaling(offset, scale, *clipping), is_graded


def _centres(thinned: Array, medians: Array) -> Array:
    """Return the medians, but for those that are a common value far from the rest."""
    others = quantiles(np.sort(thinned, axis=1), 0.5)[:, 0]
    reach = _MAX_TAIL * spreads(thinned, others, 0.5)[:, 0]
    return np.where(np.abs(medians - others) > reach, others, medians)


def _learn_knots(
    sample: Matrix, summary: Summary, scaling: Scaling, numbers: Array, is_stream: bool
) -> dict[int, Quantiles]:
    """Return the knots of those numbers that have rows enough for two bins.

    A stream's later rows may need a table, so there all numbers get one.
    """
    knots = {}
    for part, columns in sorted_columns(sample, numbers):
        for number, ordered in zip(part.tolist(), columns, strict=True):
            offset, scale = scaling.offset[number], scaling.scale[number]
            n_rows = summary.n_present[number]
            n_others = n_rows * np.mean(ordered != offset)
            n_bins = int(min(MAX_BINS, 2 * n_rows / len(numbers), n_others / 4))
            if n_bins >= 2 or is_stream:
                ends = summary.low[number], summary.high[number]
                values = np.append(ordered[~np.isnan(ordered)], ends)
                z = ((values - offset) * scale).clip(-FAR, FAR)
                knots[number] = Quantiles.of(z[:-2], z[-2:], max(n_bins, 2))
    return knots


def _make_linear(scaling: Scaling, numbers: Array) -> None:
    """Shrink some numbers' range to within their limit, and clip only far beyond it.

    Their tables and normal scores still tell their usual values apart.
    """
    reach = np.maximum(-scaling.low, scaling.high)[numbers].clip(1)
    scaling.gain[numbers] /= (reach / scaling.limit[numbers]).clip(1)
    scaling.limit[numbers] *= reach
