"""Giving the values that many rows share their shares of an RBM's samples.

A Gaussian unit has a density, so it never draws one value twice. Where a number has
common values, a draw is replaced by the value of the same rank in the training rows.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from .._core.arrays import Array, blocks, dense
from .._table.dataset import Dataset
from .._table.summaries import sample_rows

#: A value is common if at least this many rows have it, and this share of all.
_MIN_ROWS, _MIN_SHARE = 5, 0.005
#: The other values are described by at most this many quantiles.
_N_QUANTILES = 128


class Marginal(NamedTuple):
    """The distribution of a number, in the user's units."""

    #: Its common values and some quantiles of the others, in increasing order.
    points: Array
    #: The weight of the rows below the first point, at it, between it and the next, and
    #: so on, and last of those above all points.
    weights: Array

    @classmethod
    def of(cls, values: Array, n_common: int) -> Self:
        """Place the points for some values, of which ``n_common`` equal are common."""
        distinct, counts = np.unique(values, return_counts=True)
        points = distinct[counts >= n_common]
        others = values[~np.isin(values, points)]
        if len(others):
            # Levels that crowd towards the ends follow a long tail.
            angles = np.linspace(0, np.pi / 2, min(len(others), _N_QUANTILES))
            points = np.union1d(points, np.quantile(others, np.sin(angles) ** 2))
        return cls(points, np.zeros(2 * len(points) + 1))

    def counted(self, values: Array, weights: Array) -> Self:
        """Return the distribution after more rows."""
        slots = self.points.searchsorted(values)
        slots += self.points.searchsorted(values, "right")
        more = np.bincount(slots, weights, len(self.weights))
        return self._replace(weights=self.weights + more)

    def quantiles(self, levels: Array, low: float, high: float) -> Array:
        """Return the values at some levels, given the lowest and the highest seen."""
        edges = np.cumulative_sum(self.weights, include_initial=True)
        values = np.r_[low, np.repeat(self.points, 2), high]
        return np.interp(levels * edges[-1], edges, values)


def learn_marginals(
    data: Dataset, fields: Array, earlier: Mapping[int, Marginal]
) -> dict[int, Marginal]:
    """Return the distribution of each of some fields that has shown common values."""
    marginals = dict(earlier)
    if not len(fields):
        return marginals
    some = sample_rows(np.arange(data.n_rows), data.fields.stored_per_row)
    sample = data.fields.numbers(data.rows[some])
    weights = np.full(len(some), data.n_rows / len(some))
    if data.weights is not None:
        weights *= data.weights[some]
    n_common = max(_MIN_ROWS, int(_MIN_SHARE * len(some)))
    numbers = data.layout.numbers
    missing_codes = np.full(len(numbers.summary.low), np.nan)
    if numbers.scaling is not None:
        missing_codes[numbers.fields] = numbers.scaling.missing_code
    for part in blocks(len(fields), len(some)):
        columns = dense(sample[:, fields[part]]).T.astype(float)
        columns[columns == missing_codes[fields[part], None]] = np.nan
        ordered = np.sort(columns, axis=1)
        repeats = ordered[:, n_common - 1 :] == ordered[:, : 1 - n_common]
        for field, values, has_common in zip(
            fields[part].tolist(), columns, repeats.any(axis=1), strict=True
        ):
            if has_common or field in earlier:
                is_present = ~np.isnan(values)
                present = values[is_present]
                marginal = earlier.get(field) or Marginal.of(present, n_common)
                marginals[field] = marginal.counted(present, weights[is_present])
    return marginals
