"""The priors on the input scales.

Among hundreds of useless columns a network memorises its rows before it finds the
useful ones. So each field's inputs are multiplied by a factor that follows the evidence
for its relation to the targets. Training can turn any of them up again.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from .._core.arrays import Array
from .._core.rows import Source
from .._table.layout import Layout

_MAX_ROWS, _MAX_VALUES = 8192, 2**22
#: For the test, a number's knots are merged into this many stretches.
_N_STRETCHES = 6
_FEW_FIELDS, _MANY_INPUTS = 40, 200


def chi_squared(
    layout: Layout, source: Source, rows: Array, n_outputs: int
) -> tuple[Array, Array, Array]:
    """Test the inputs for a relation to any of the targets.

    Returns each test's statistic, degrees of freedom and field. A dense input or a
    sparse number is tested for a linear relation, and a table for different means
    among its cells.
    """
    inputs = layout.inputs
    first_sparse, n_lookups = inputs.table_starts[-2:]
    # The weighted sums of 1 and of each target: overall, and times each value.
    zeros: list[Any] = [0.0] * 5
    overall, by_value, squared, y_squared, n_squared = zeros
    for (block, targets), at in source.blocks(rows, n_outputs):
        own = targets.take(at)
        y, weights = own.matrix(n_outputs), own.total_weights()
        terms = (np.c_[np.ones(len(y)), y] * weights[:, None]).astype(np.float32)
        x, starts, indices, values = block.take(at)
        lookups = sparse.csr_array((values, indices, starts), (len(x), n_lookups))
        overall += terms.sum(axis=0, dtype=float)
        by_value += np.vstack([x.T @ terms, lookups.T @ terms])
        squared += np.append(terms[:, 0] @ x**2, terms[:, 0] @ lookups**2)
        y_squared += weights @ y**2
        n_squared += weights @ weights
    total = overall[0] + 1e-30
    mean, is_tied = overall[1:] / total, len(own.classes) > 0
    # Classes' indicators are tied together, which costs one degree of freedom.
    size = mean if is_tied else (y_squared / total - mean**2).clip(0)
    n_free = max(1, np.count_nonzero(size) - is_tied)

    def covariance(sums: Array) -> Array:
        """Return the squared covariance with the standardised targets."""
        return np.square((sums[:, 1:] - sums[:, :1] * mean) / total) @ (
            1 / (size + 1e-12)
        )

    is_linear = np.ones(len(by_value), bool)
    is_linear[inputs.n_dense : inputs.n_dense + first_sparse] = False
    by_x, n_tables = by_value[is_linear], len(inputs.table_widths) - 1
    variances = squared[is_linear] / total - (by_x[:, 0] / total) ** 2
    linear = covariance(by_x) / (variances + 1e-6)
    firsts = _first_rows_of_cells(layout)
    cells = np.add.reduceat(by_value[~is_linear], firsts)
    is_filled = cells[:, 0] > 1e-5 * total
    cells = cells[is_filled]
    tables = inputs.table_starts.searchsorted(firsts[is_filled], "right") - 1
    between = np.bincount(tables, covariance(cells) * total / cells[:, 0], n_tables)
    freedom = np.append(np.ones(len(by_x)), np.bincount(tables, minlength=n_tables) - 1)
    of_rows = layout.row_fields
    fields = (
        layout.dense_fields,
        of_rows[first_sparse:],
        of_rows[inputs.table_starts[:-2]],
    )
    statistics = total**2 / (n_squared + 1e-30) * np.append(linear, between)
    return statistics, n_free * freedom.clip(1), np.concatenate(fields)


def _first_rows_of_cells(layout: Layout) -> Array:
    """Return where each stretch of knots starts, and then each row of a category."""
    starts = layout.numbers.knots.starts
    steps = np.diff(starts)[:, None] * np.arange(_N_STRETCHES) // _N_STRETCHES
    of_categories = np.arange(starts[-1], layout.inputs.table_starts[-2])
    return np.append(np.unique(starts[:-1, None] + steps), of_categories)


def input_priors(
    layout: Layout, source: Source, rows: Array, n_outputs: int, least: float
) -> Array:
    """Return the inputs' priors, judged by some rows. Their mean square is 1.

    No input's variance is less than the share ``least`` of the greatest.
    """
    used, of_input = np.unique(layout.input_fields, return_inverse=True)
    if len(used) <= _FEW_FIELDS or least == 1:
        return np.ones(len(of_input))
    most = np.clip(_MAX_VALUES // max(source.values_per_row, n_outputs), 256, _MAX_ROWS)
    some = rows
    if len(rows) > most:
        some = np.sort(np.random.default_rng(0).choice(rows, int(most), replace=False))
    statistics, freedom, fields = chi_squared(layout, source, some, n_outputs)
    at, p_values = used.searchsorted(fields), np.ones(len(used))
    np.minimum.at(p_values, at, chdtrc(freedom, statistics.clip(0)))
    # A field's tests are alike, so all of them count as two at most.
    p_values = np.where(np.bincount(at) > 1, p_values * (2 - p_values), p_values)
    variances = _variances(p_values, len(rows)).clip(least)[of_input]
    return np.sqrt(variances / variances.mean())


def _variances(p_values: Array, n_rows: int) -> Array:
    """Return each field's variance: 1 if it clearly matters, and otherwise less."""
    n_fields = len(p_values)
    wideness = (n_fields / (n_fields + n_rows)) ** 2
    # With few rows for many columns, weak evidence is all that there is.
    n_false_alarms = 0.2 * 50**wideness
    relevance = 1 / (1 + p_values * n_fields / n_false_alarms)
    # The other fields may matter through interactions, so they keep some variance.
    total = relevance.sum()
    floor = min(0.1 * total / (n_fields - total + 1e-9), 1)
    # If no field stands out, they are all left alike.
    floor **= max(1 / (1 + (p_values.min() * n_fields / 0.01) ** 2), wideness)
    # Useless fields' p-values are uniform, so few large ones mean that many matter.
    share_useful = 1 - 2 * np.mean(p_values > 0.5) - 2 / n_fields**0.5
    floor = max(floor, share_useful * (n_rows / (n_rows + n_fields)) ** 2)
    # With only a few dozen fields, training needs no help from screening.
    floor = max(floor, min(_FEW_FIELDS / n_fields, 1) ** 3)
    return relevance + (1 - relevance) * floor


def scale_penalty(priors: Array, l1: float) -> float:
    """Return the L1 coefficient on the scales. It falls if many inputs are in use."""
    sizes = priors.astype(float)
    n_in_use = sizes.sum() ** 2 / (sizes @ sizes + 1e-300)
    return l1 / max(1.0, n_in_use / _MANY_INPUTS)
