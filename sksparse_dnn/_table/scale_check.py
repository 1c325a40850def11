"""Detecting an ``X_unlabeled`` that is not scaled as X is."""

import numpy as np

from .._core.arrays import Array
from .fields import Fields
from .summaries import quantiles, sample_rows, sorted_columns, spreads
from .table import Table


def check_same_scale(table: Table, data: Fields, rows: Array, other: Fields) -> None:
    """Refuse rows that plainly skipped a scaler that X went through."""
    width, columns = len(table.is_column_value), np.flatnonzero(table.is_column_value)
    # A few hundred columns are evidence enough.
    columns = columns[:: len(columns) // 256 + 1]
    own = data.numbers(sample_rows(rows, width))
    others = other.numbers(sample_rows(np.arange(other.n_rows), width))
    # How far the other rows lie from the centre of X, and how widely they spread.
    reach, breadth = np.full((2, width), np.nan)
    for part, ordered in sorted_columns(own, columns):
        centres = quantiles(ordered, 0.5)[:, 0]
        size = spreads(ordered, centres, 0.9)[:, 0]
        low, high = quantiles(ordered, np.array([0.0, 1.0])).T
        # The tail of a column that rarely varies is too uncertain to compare.
        size[(ordered != centres[:, None]).sum(axis=1) < 10] = np.nan
        for some, theirs in sorted_columns(others, part):
            at = np.searchsorted(part, some)
            reach[some] = spreads(theirs, centres[at], 0.5)[:, 0] / size[at]
            own_centres = quantiles(theirs, 0.5)[:, 0]
            breadth[some] = spreads(theirs, own_centres, 0.9)[:, 0] / size[at]
            # Later rows of a trend are narrow too, but lie beyond the range of X.
            breadth[some[(own_centres < low[at]) | (own_centres > high[at])]] = np.nan
    reach = reach[np.isfinite(reach)]
    if not len(reach):
        return
    is_unlike = np.mean(reach > 20) >= 0.25
    # A few rows may well be outliers, or alike, and so may one column such as a time.
    if others.shape[0] >= 20:
        is_unlike |= np.sum(reach > 3) >= max(2, len(reach) / 4) or np.median(reach) > 2
        is_unlike |= np.sum(breadth < 0.05) > max(1, len(reach) / 2)
    if is_unlike:
        raise ValueError(
            "X_unlabeled is on a very different scale from X. In a Pipeline, earlier "
            "steps don't transform it unless you enable metadata routing and pass "
            "transform_input=['X_val', 'X_unlabeled'] to the Pipeline."
        )
