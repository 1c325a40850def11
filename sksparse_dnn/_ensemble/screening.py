"""The starting point of the learned input scales.

Among hundreds of useless columns a network memorises its rows before it finds the
useful ones. So each group of inputs starts at a scale that follows the evidence for its
relation to the targets. Training can turn any of them up again.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from .._core.arrays import Array, Matrix
from .._core.equations.input_layer import SCALE_SPEED
from .._core.rows import Block, Inputs, Source

_MAX_ROWS, _MAX_VALUES = 8192, 2**22
#: For the test, a column's bins are merged into this many intervals.
_N_STRETCHES = 6
_FEW_GROUPS, _MANY_INPUTS = 60, 100


def chi_squared(
    inputs: Inputs, source: Source, rows: Array, n_outputs: int
) -> tuple[Array, Array]:
    """Test each group of inputs for a relation to any of the targets.

    Returns the statistics and their degrees of freedom. A number is tested for a linear
    relation, and bins and lookups for different means among their cells.
    """
    # The weighted sums of 1 and of each target: overall, times x, and in each cell.
    zeros: list[Any] = [0.0] * 6
    overall, by_x, by_cell, x_squared, y_squared, n_squared = zeros
    for (block, targets), at in source.blocks(
        rows, 16 * len(inputs.bin_starts) + n_outputs
    ):
        own = targets.take(at)
        y, weights = own.matrix(n_outputs), own.total_weights()
        terms = (np.c_[np.ones(len(y)), y] * weights[:, None]).astype(np.float32)
        x = np.hstack([block.numbers[at], block.statistics[at]])
        overall += terms.sum(axis=0, dtype=float)
        by_x += x.T @ terms
        by_cell += _cells(inputs, block, at).T @ terms
        x_squared += terms[:, 0] @ x**2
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

    linear = covariance(by_x) / (x_squared / total - (by_x[:, 0] / total) ** 2 + 1e-6)
    n_binned, n_groups = len(inputs.bin_starts) - 1, inputs.n_groups - inputs.n_dense
    groups = np.append(
        np.repeat(np.arange(n_binned), _N_STRETCHES), n_binned + inputs.lookup_groups
    )
    # The rows that are in no cell of a group make one more.
    rest = np.tile(overall, (n_groups, 1))
    np.subtract.at(rest, groups, by_cell)
    cells, groups = np.vstack([by_cell, rest]), np.append(groups, np.arange(n_groups))
    is_filled = cells[:, 0] > 1e-5 * total
    cells, groups = cells[is_filled], groups[is_filled]
    between = np.bincount(groups, covariance(cells) * total / cells[:, 0], n_groups)
    freedom = np.append(
        np.ones(inputs.n_dense), np.bincount(groups, minlength=n_groups) - 1
    )
    return total**2 / (n_squared + 1e-30) * np.append(
        linear, between
    ), n_free * freedom.clip(1)


def _cells(inputs: Inputs, block: Block, rows: Array) -> Matrix:
    """Return whether each row is in each stretch of bins, and has each lookup."""
    n_bins, n_lookups = np.diff(inputs.bin_starts), len(inputs.lookup_groups)
    stretches = (block.positions[rows] / n_bins * _N_STRETCHES).clip(
        0, _N_STRETCHES - 1
    )
    columns = stretches.astype(int) + _N_STRETCHES * np.arange(len(n_bins))
    starts = np.arange(len(rows) + 1) * len(n_bins)
    shape = len(rows), _N_STRETCHES * len(n_bins)
    binned = sparse.csr_array(
        (np.ones(columns.size, "f4"), columns.ravel(), starts), shape
    )
    indices, shape = (
        block.indices.clip(max=n_lookups),
        (len(block.numbers), n_lookups + 1),
    )
    looked_up = sparse.csr_array((block.values, indices, block.starts), shape)[
        rows, :-1
    ]
    return sparse.hstack([binned, looked_up], format="csr")


def initial_log_scales(
    inputs: Inputs, source: Source, rows: Array, n_outputs: int
) -> Array:
    """Return where one network's scales start, judged by its own training rows."""
    most = np.clip(_MAX_VALUES // max(source.values_per_row, n_outputs), 256, _MAX_ROWS)
    some = rows
    if len(rows) > most:
        some = np.sort(np.random.default_rng(0).choice(rows, int(most), replace=False))
    statistics, freedom = chi_squared(inputs, source, some, n_outputs)
    variances = _variances(chdtrc(freedom, statistics.clip(0)), len(rows))
    return np.log(variances) / (2 * SCALE_SPEED)


def _variances(p_values: Array, n_rows: int) -> Array:
    """Return each group's variance: 1 if it clearly matters, and otherwise less."""
    n_groups = len(p_values)
    wideness = (n_groups / (n_groups + n_rows)) ** 2
    # With few rows for many columns, weak evidence is all that there is.
    n_false_alarms = 0.2 * 50**wideness
    relevance = 1 / (1 + p_values * n_groups / n_false_alarms)
    # The other groups may matter through interactions, so they keep some variance.
    total = relevance.sum()
    floor = min(0.1 * total / (n_groups - total + 1e-9), 1)
    # If no group stands out, they are all left alike.
    floor **= max(1 / (1 + (p_values.min() * n_groups / 0.01) ** 2), wideness)
    # Useless groups' p-values are uniform, so few large ones mean that many matter.
    share_useful = 1 - 2 * np.mean(p_values > 0.5) - 2 / n_groups**0.5
    floor = max(floor, share_useful * (n_rows / (n_rows + n_groups)) ** 2)
    # With only a few dozen groups, training needs no help from screening.
    floor = max(floor, min(_FEW_GROUPS / n_groups, 1) ** 3)
    return relevance + (1 - relevance) * floor


def scale_penalty(log_scales: Array, l1: float) -> float:
    """Return the L1 coefficient on the scales. It falls if many inputs are in use."""
    scales = np.exp(SCALE_SPEED * log_scales.astype(float))
    n_in_use = scales.sum() ** 2 / (scales @ scales + 1e-300)
    return l1 / max(1.0, n_in_use / _MANY_INPUTS)
