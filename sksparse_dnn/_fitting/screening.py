"""The starting point of the learned input scales.

Among hundreds of useless columns a network memorises its rows before it finds the
useful ones. So each group of inputs starts at a scale that follows the evidence for its
relation to the targets. Training can turn any of them up again.
"""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from .._core.arrays import Array, Matrix
from .._core.equations.input_layer import SCALE_SPEED
from .._core.rows import Block, Inputs, Source
from .._knobs import K

_MAX_ROWS, _MAX_VALUES = 8192, 2**22
#: A column's bins are tested in this many stretches.
_N_STRETCHES = 6
#: The sizes of effect that a group can have, as the factor by which it raises the
#: group's chi-squared statistic. The first is no effect at all.
_INFLATIONS = 1 + np.append(0, 2.0 ** np.arange(1, 15))
_N_ROUNDS = 30


def chi_squared(
    inputs: Inputs, source: Source, rows: Array, n_outputs: int
) -> tuple[Array, Array]:
    """Test each group of inputs for a relation to any of the targets.

    Returns the statistics and their degrees of freedom. A number is tested for a linear
    relation, and bins and lookups for different means among their cells.
    """
    # The weighted sums of 1 and of each target: overall, times x, and in each cell.
    overall, by_x, by_cell, x_squared, y_squared, n_squared = [0.0] * 6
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
    if K("screen", "old") == "old":
        p_values = chdtrc(freedom, statistics.clip(0))
        n = len(p_values)
        is_wide = n > len(rows)
        relevance = 1 / (1 + p_values * n / (10 if is_wide else 0.2))
        total = relevance.sum()
        floor = 0.1 * total / (n - total + 1e-9)
        floor = min(floor, 1) if is_wide or p_values.min() * n < 0.01 else 1
        variance = relevance + (1 - relevance) * floor
    else:
        variance = _relevance(statistics, freedom, len(some))
    sizes = np.diff(inputs.bin_starts)
    variance[inputs.n_dense : inputs.n_dense + len(sizes)] *= K(
        "bingain", 1.0
    ) / sizes ** K("binpow", 0.0)
    return np.log(variance) / (2 * SCALE_SPEED)


def _relevance(statistics: Array, freedom: Array, n_rows: int) -> Array:
    """Return each group's variance, by empirical Bayes on the sizes of the effects.

    The share of each size among the groups is estimated from all of them. So if every
    column matters a little, or none shows any effect, all start alike.
    """
    sizes = 1 + (_INFLATIONS - 1) / freedom[:, None]
    log_likelihood = (
        -(statistics[:, None] / sizes + freedom[:, None] * np.log(sizes)) / 2
    )
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    prior = np.full(len(_INFLATIONS), 1 / len(_INFLATIONS))
    for _ in range(_N_ROUNDS):
        prior *= likelihood.T @ (1 / (likelihood @ prior))
        prior = (prior + K("dirichlet", 0.05)) / (prior + K("dirichlet", 0.05)).sum()
    # An effect that is clearly there counts in full, whatever its size.
    effect = _INFLATIONS - 1
    relevance = (
        likelihood
        @ (prior * effect / (effect + K("clear", 4.0)))
        / (likelihood @ prior)
    )
    relevance **= K("relpow", 1.0)
    # The others may matter together with another column, so they keep some input.
    return relevance + K("floor", 0.1) * relevance.mean()
