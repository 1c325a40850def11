"""The starting point of the learned input scales."""

import numpy as np
from scipy.special import chdtrc

from .architecture import SCALE_SPEED
from .arrays import Array
from .fine_tuning import Supervision

_MAX_ROWS, _MAX_VALUES = 8192, 2**22
#: A column counts as relevant if this many useless ones would look as good by chance.
_CHANCE_COLUMNS, _WIDE_CHANCE_COLUMNS = 0.2, 10.0
#: The other columns start with this much input in all, relative to the relevant ones.
_OTHERS_SHARE = 0.1


def initial_log_scales(supervision: Supervision) -> Array:
    """Turn down the columns that show no relation to the targets, if they are many.

    Among hundreds of useless columns a network memorises its rows before it finds
    the useful ones. Each network looks only at its own training rows, and training
    can turn a column up again. The shape is (1 or n_networks, columns).
    """
    p_values = _p_values(supervision)
    n_columns = p_values.shape[1]
    # Too many columns for the rows have to be narrowed down, even on weak evidence.
    is_wide = n_columns > supervision.source.n_rows
    n_chance = _WIDE_CHANCE_COLUMNS if is_wide else _CHANCE_COLUMNS
    relevance = 1 / (1 + p_values * n_columns / n_chance)
    total = relevance.sum(axis=1, keepdims=True)
    floor = _OTHERS_SHARE * total / (n_columns - total + 1e-9)
    # Otherwise, without one clear finding, all columns start alike.
    strongest = p_values.min(axis=1, keepdims=True) * n_columns
    floor = np.where(is_wide | (strongest < 0.01), floor.clip(0, 1), 1)
    variance = relevance + (1 - relevance) * floor
    return np.log(variance) / (2 * SCALE_SPEED)


def _p_values(supervision: Supervision) -> Array:
    """Test each column for a linear relation to any of the targets."""
    source, targets, weights = supervision[:3]
    rows = np.arange(source.n_rows)
    limit = np.clip(_MAX_VALUES // max(source.width, targets.n_outputs), 256, _MAX_ROWS)
    if len(rows) > limit:
        rows = np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
    weights = np.ones((1, len(rows))) if weights is None else weights[:, rows]
    if targets.loss_weights is not None:
        weights = weights * targets.loss_weights[rows]
    shares = (weights / (weights.sum(axis=1, keepdims=True) + 1e-30)).astype(np.float32)
    y = targets.block(rows)
    p_values = np.empty((len(shares), source.width))
    x = source.read(rows)
    for network, share in enumerate(shares):
        centred = y - (y @ share)[:, None]
        # Classes' indicators are tied together, which costs one degree of freedom.
        is_tied = targets.values.ndim == 1
        size = y @ share if is_tied else centred**2 @ share
        covariance = (centred * share) @ x
        variance = share @ x**2 - (share @ x) ** 2
        explained = (1 / (size + 1e-12)) @ covariance**2 / (variance + 1e-6)
        freedom = max(1, np.count_nonzero(size) - is_tied)
        p_values[network] = chdtrc(freedom, explained.clip(0) / (share @ share))
    return p_values
