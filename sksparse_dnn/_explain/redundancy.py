"""Sharing importance among collinear columns."""

import numpy as np

from .._core.arrays import Array

#: Only the most important columns pass importance on, and each needs this many rows.
_MAX_LEADERS, _ROWS_PER_LEADER = 32, 8
#: A linear relation counts as exact if it leaves less than this share of variance.
_TOLERANCE = 0.05
#: Columns whose variance comes from fewer rows than this can agree by chance.
_MIN_ROWS = 16


def share_among_equivalents(importances: Array, x: Array) -> Array:
    """Spread (K, columns) importances over the columns that repeat important ones.

    A network reads whichever of several equivalent columns it happens on first.
    Projecting onto the directions in which the rows ``x`` really vary undoes that
    choice, and leaves a column alone if no others add up to it.
    """
    deviations = (x - x.mean(axis=0, dtype=np.float64)).T
    squares = np.square(deviations)
    norms = np.sqrt(squares.sum(axis=1))
    columns = np.flatnonzero(norms**4 > _MIN_ROWS * np.vecdot(squares, squares))
    unit = deviations[columns] / norms[columns, None]
    n_leaders = min(_MAX_LEADERS, unit.shape[1] // _ROWS_PER_LEADER)
    leaders = np.argsort(-importances.sum(axis=0)[columns], kind="stable")[:n_leaders]
    correlations = unit[leaders] @ unit.T
    variances, directions = np.linalg.eigh(correlations[:, leaders])
    is_real = variances > _TOLERANCE
    coordinates = (directions[:, is_real] / variances[is_real] ** 0.5).T @ correlations
    is_spanned = np.square(coordinates).sum(axis=0) > 1 - _TOLERANCE
    is_spanned[leaders] = True
    if is_spanned.sum() == is_real.sum():
        return importances
    spanned = coordinates[:, is_spanned]
    duals = np.linalg.solve(spanned @ spanned.T, coordinates[:, leaders])
    projection = duals.T @ spanned
    shares = projection**2 / np.vecdot(projection, projection)[:, None]
    shared = importances.copy()
    shared[:, columns[leaders]] = 0
    shared[:, columns[is_spanned]] += importances[:, columns[leaders]] @ shares
    return shared
