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
from .._core.objectives.supervised import Targets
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
    inputs: Inputs, block: Block, rows: Array, targets: Targets, n_outputs: int
) -> tuple[Array, Array]:
    """Test each group of inputs for a relation to any of the targets.

    Returns the statistics and their degrees of freedom. A number is tested for a linear
    relation, and its bins for what is left beyond that.
    """
    weights, y = targets.total_weights(), targets.matrix(n_outputs)
    share = (weights / (weights.sum() + 1e-30)).astype(np.float32)
    centred, n_effective = y - share @ y, 1 / (share @ share + 1e-30)
    # Classes' indicators are tied together, which costs one degree of freedom.
    is_tied = len(targets.classes) > 0
    size = share @ y if is_tied else share @ centred**2
    weighted = centred * share[:, None] / np.sqrt(size + 1e-12)
    n_free = max(1, np.count_nonzero(size) - is_tied)

    x = np.hstack([block.numbers[rows], block.statistics[rows]])
    x -= share @ x
    variance = share @ x**2 + 1e-6
    covariance = x.T @ weighted
    linear = (covariance**2).sum(axis=1) / variance
    cells, groups = _cells(inputs, block, rows)
    mass, n_groups = cells.T @ share, inputs.n_groups - inputs.n_dense
    between = ((cells.T @ weighted) ** 2).sum(axis=1) / (mass + 1e-12)
    explained = np.bincount(groups, between, n_groups).astype(float)
    n_cells = np.bincount(groups, mass > 0, n_groups)
    # Rows with no lookup in a group are one more cell.
    rest = 1 - np.bincount(groups, mass, n_groups)
    totals = [
        np.bincount(groups, column, n_groups) for column in (cells.T @ weighted).T
    ]
    explained += np.where(
        rest > 1e-4, np.square(totals).sum(axis=0) / rest.clip(1e-4), 0
    )
    freedom = np.append(np.ones(inputs.n_dense), n_cells + (rest > 1e-4) - 1)
    return n_effective * np.append(linear, explained), n_free * freedom.clip(1)


def _cells(inputs: Inputs, block: Block, rows: Array) -> tuple[Matrix, Array]:
    """Return whether each row is in each stretch of bins or lookup, and their groups."""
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
    groups = np.repeat(np.arange(len(n_bins)), _N_STRETCHES)
    groups = np.append(groups, len(n_bins) + inputs.lookup_groups)
    return sparse.hstack([binned, looked_up], format="csr"), groups


def initial_log_scales(
    inputs: Inputs, source: Source, rows: Array, n_outputs: int
) -> Array:
    """Return where one network's scales start, judged by its own training rows."""
    most = np.clip(_MAX_VALUES // max(source.values_per_row, n_outputs), 256, _MAX_ROWS)
    some = rows
    if len(rows) > most:
        some = np.sort(np.random.default_rng(0).choice(rows, int(most), replace=False))
    (block, targets), at = source.locate(some)
    statistics, freedom = chi_squared(inputs, block, at, targets.take(at), n_outputs)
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
