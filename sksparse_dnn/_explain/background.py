"""Synthetic rows in which each field is distributed as it was in training.

A model keeps no training row, but it keeps counts, moments and the ranks of its knots.
"""

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, ndtri
from scipy.stats import qmc

from .._core.arrays import Array
from .._table.fields import Fields
from .._table.layout import Layout
from .._table.levels import MISSING
from .._table.numbers import Numbers
from .._table.summaries import Summary

#: Moments describe a number better than fewer knots than this do.
_MIN_KNOTS = 6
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


def typical_rows(layout: Layout, n_rows: int) -> Fields:
    """Return a Latin hypercube: each field's quantiles, in an order of its own."""
    ranks = (np.arange(n_rows) + 0.5) / n_rows
    kept, values = _numbers(layout.numbers, ranks)
    codes = np.empty((n_rows, len(layout.table.levels)), np.int32)
    for field, levels in enumerate(layout.table.levels):
        # Format 1 has no counts, so its levels are equally likely.
        totals = np.cumsum([levels.n_missing, levels.n_other, *levels.counts.clip(1)])
        codes[:, field] = MISSING + totals.searchsorted(ranks * totals[-1])
    points = even_points(n_rows, len(kept) + codes.shape[1], 0)
    orders = np.hsplit(points.argsort(axis=0).argsort(axis=0), [len(kept)])
    found = sparse.csr_array(np.take_along_axis(values, orders[0], axis=0))
    arrays = found.data, layout.numbers.fields[kept][found.indices], found.indptr
    spread = sparse.csr_array(arrays, shape=(n_rows, len(layout.table.number_origins)))
    return Fields(spread, np.take_along_axis(codes, orders[1], axis=0))


def _numbers(numbers: Numbers, ranks: Array) -> tuple[Array, Array]:
    """Return the numbers that aren't always 0, and their quantiles, gaps first."""
    summary = _summary(numbers)
    n_seen = (summary.n_present + summary.n_missing).clip(1)
    # Leaving out the numbers that are 0 in all rows keeps wide sparse data small.
    kept = np.flatnonzero(summary.n_nonzero > ranks[0] * n_seen)
    own = summary.take(kept)
    n_below = ranks[:, None] * n_seen[kept] - own.n_missing
    n_others = (own.n_nonzero - own.n_missing).clip(1)
    share = n_others / own.n_present.clip(1)
    values = _beta_quantiles(own, share, (n_below / n_others).clip(0, 1))
    values[n_below > n_others] = 0
    for index in np.flatnonzero(np.isin(kept, numbers.knots.numbers)):
        knots = numbers.quantiles[kept[index]]
        if len(knots.positions) >= _MIN_KNOTS:
            # On the scale of normal scores, an outer knot draws few values to itself.
            scores = ndtri(n_below[:, index] / max(own.n_present[index], 1))
            known = ndtri(np.maximum.accumulate(knots.ranks.ravel()))
            positions = numbers.knot_values(kept[index]).repeat(2)
            values[:, index] = np.interp(scores, known, positions)
    values[n_below < 0] = np.nan
    return kept, values


def _summary(numbers: Numbers) -> Summary:
    """Return the numbers' summary. Format 1 has only their centres and scales."""
    summary, scaling = numbers.summary.take(numbers.fields), numbers.scaling
    if summary.n_present.any() or scaling is None:
        return summary
    counts = 1.0 * (np.arange(len(numbers.fields)) < numbers.n_dense)
    spread = np.divide(1, scaling.scale, out=0 * counts, where=scaling.scale > 0)
    mean = scaling.offset + spread / 2 * numbers.is_unit
    reach = spread / 2 if numbers.is_unit else 4 * spread
    deviation = spread / 3 if numbers.is_unit else spread
    ends = mean - reach, mean + reach
    return Summary(*ends, 0 * counts, counts, counts, mean, deviation)


def _beta_quantiles(summary: Summary, share: Array, levels: Array) -> Array:
    """Fit a beta distribution to the ``share`` of each number's values that aren't 0.

    It has their range, mean and variance, and can be two-valued, skewed or bell-shaped.
    """
    span = (summary.high - summary.low).clip(1e-300)
    mean = summary.mean / share
    variance = (summary.deviation / span) ** 2 / share
    variance -= (mean / span * np.sqrt((1 - share).clip(0))) ** 2
    centre = ((mean - summary.low) / span).clip(1e-12, 1 - 1e-12)
    size = (centre * (1 - centre) / variance.clip(1e-30) - 1).clip(1e-3, 1e6)
    return summary.low + span * betaincinv(centre * size, (1 - centre) * size, levels)
