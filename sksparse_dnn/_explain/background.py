"""Synthetic rows in which each field is distributed as it was in training.

A model keeps no training row, but its encoders keep counts, moments and bin edges.
"""

import numpy as np
from scipy import sparse
from scipy.special import betaincinv
from scipy.stats import qmc

from .._core.arrays import Array
from .._data.columns import MISSING, Table
from .._data.encoders.number_rules import bin_levels
from .._data.encoders.numbers import NumberEncoder, edges_of
from .._data.encoders.summaries import Summary
from .._data.encoding import Encoding

#: Moments describe a number better than its edges do if it has fewer bins than this,
#: or if ties have merged most of them.
_MIN_BINS = 12
#: Beyond this many dimensions, a few Sobol points are no more even than random ones.
_N_EVEN_DIMENSIONS = 64


def even_points(n_points: int, n_dimensions: int, half: int) -> Array:
    """Return evenly spread points in a unit cube, from one half of their dimensions.

    One half orders the fields' quantiles and the other the columns of a walk, so that
    together they cover the combinations evenly too.
    """
    points = np.random.default_rng(half).random((n_points, n_dimensions), np.float32)
    sobol = qmc.Sobol(2 * _N_EVEN_DIMENSIONS, seed=0)
    even = sobol.random_base2((n_points - 1).bit_length())[:n_points, half::2]
    points[:, :_N_EVEN_DIMENSIONS] = even[:, :n_dimensions]
    return points


def typical_rows(encoding: Encoding, n_rows: int) -> Table:
    """Return a Latin hypercube: each field's quantiles, in an order of its own."""
    levels, numbers = (np.arange(n_rows) + 0.5) / n_rows, encoding.numbers
    (kept, values), codes = _numbers(numbers, levels), _codes(encoding, levels)
    points = even_points(n_rows, len(kept) + codes.shape[1], 0)
    orders = np.hsplit(points.argsort(axis=0).argsort(axis=0), [len(kept)])
    found = sparse.csr_array(np.take_along_axis(values, orders[0], axis=0))
    arrays = found.data, numbers.fields[kept][found.indices], found.indptr
    spread = sparse.csr_array(arrays, shape=(n_rows, len(numbers.summary.low)))
    return Table(spread, np.take_along_axis(codes, orders[1], axis=0))


def bin_edges(numbers: NumberEncoder) -> dict[int, Array]:
    """Return the edges of each binned number, in the user's units."""
    if (scaling := numbers.scaling) is None:
        return {}
    return {
        number: scaling.offset[number]
        + edges / np.sqrt(1 - (edges / numbers.bins.limit) ** 2) / scaling.scale[number]
        for number, edges in edges_of(numbers.bins).items()
    }


def _codes(encoding: Encoding, levels: Array) -> Array:
    all_counts, summary = encoding.schema.counts, encoding.numbers.summary
    flagged = encoding.categories.fields[encoding.categories.flagged]
    # The rows that no category accounts for had a missing value.
    n_seen = [*(summary.n_present + summary.n_missing)[:1]] or [*map(sum, all_counts)]
    codes = np.empty((len(levels), len(all_counts)), np.int32)
    for field, counts in enumerate(all_counts):
        total = max(counts.sum(), max(n_seen) * (field in flagged))
        found = np.searchsorted(np.cumsum(counts), levels * total)
        codes[:, field] = np.where(found < len(counts), found, MISSING)
    return codes


def _numbers(numbers: NumberEncoder, levels: Array) -> tuple[Array, Array]:
    """Return the numbers that aren't always 0, and values: gaps, others and zeros."""
    summary = _summary(numbers)
    n_seen = (summary.n_present + summary.n_missing).clip(1)
    # Leaving out the numbers that are 0 in all rows keeps wide sparse data small.
    kept = np.flatnonzero(summary.n_nonzero > levels[0] * n_seen)
    own, ranks = summary.take(kept), levels[:, None] * n_seen[kept]
    n_others = (own.n_nonzero - own.n_missing).clip(1)
    quantiles = ((ranks - own.n_missing) / n_others).clip(0, 1)
    values = _beta_quantiles(own, n_others / own.n_present.clip(1), quantiles)
    edges = bin_edges(numbers)
    least = max([_MIN_BINS, *(len(cuts) / 2 for cuts in edges.values())])
    for index in np.flatnonzero(np.isin(kept, [*edges])):
        cuts = edges[kept[index]]
        if len(cuts) > least or np.isfinite(_code(numbers, kept[index])):
            values[:, index] = _edge_quantiles(cuts, quantiles[:, index])
    values[ranks > own.n_nonzero] = 0
    values[ranks < own.n_missing] = np.nan
    return kept, values


def _code(numbers: NumberEncoder, number: int) -> float:
    return np.nan if numbers.scaling is None else numbers.scaling.missing_code[number]


def _summary(numbers: NumberEncoder) -> Summary:
    """Return the numbers' summary. Format 1 has only their centres and scales."""
    summary, scaling = numbers.summary.take(numbers.fields), numbers.scaling
    if summary.n_present.any() or scaling is None or numbers.is_sparse:
        return summary
    ones, scale = np.ones(len(numbers.fields)), scaling.scale
    spread = np.divide(1, scale, out=np.zeros_like(ones), where=scale > 0)
    mean = scaling.offset + spread / 2 * numbers.is_unit
    reach, deviation = (
        (spread / 2, spread / 3) if numbers.is_unit else (4 * spread, spread)
    )
    return Summary(mean - reach, mean + reach, 0 * ones, ones, ones, mean, deviation)


def _beta_quantiles(summary: Summary, share: Array, levels: Array) -> Array:
    """Fit a beta distribution to the ``share`` of each number's values that aren't 0.

    It has their range, mean and variance, and can be two-valued, skewed or bell-shaped.
    """
    span, mean = (summary.high - summary.low).clip(1e-300), summary.mean / share
    variance = (summary.deviation / span) ** 2 / share
    variance -= (mean / span * np.sqrt((1 - share).clip(0))) ** 2
    centre = ((mean - summary.low) / span).clip(1e-12, 1 - 1e-12)
    size = (centre * (1 - centre) / variance.clip(1e-30) - 1).clip(1e-3, 1e6)
    return summary.low + span * betaincinv(centre * size, (1 - centre) * size, levels)


def _edge_quantiles(edges: Array, levels: Array) -> Array:
    """Interpolate between bin edges, without the outer two, which may be outliers."""
    return np.interp(levels, bin_levels(len(edges) - 1)[1:-1], edges[1:-1])
