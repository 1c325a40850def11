"""Synthetic data sets in which the relevant columns are known."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from ._core.arrays import Array

__all__ = ["make_known_inputs"]


def make_known_inputs(
    n_samples: int = 1000,
    n_features: int = 20,
    *,
    n_relevant: int = 4,
    rule: str = "linear",
    block_size: int = 1,
    correlation: float = 0.5,
    noise: float = 0.1,
    random_state: Any = None,
) -> tuple[Array, Array, Array]:
    """Generate a binary classification problem whose relevant columns are known.

    Use it to check whether feature importances or feature selection find the right
    columns. Every column follows a standard normal distribution. A score of unit
    variance is computed from the relevant columns, and noise is added to it. The class
    is 1 where the result is positive, so the classes are about equally frequent.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    n_features : int, default=20
        The number of columns.
    n_relevant : int, default=4
        The number of columns on which the score depends.
    rule : {"linear", "xor"}, default="linear"
        How the score is computed from the relevant columns ``a, b, c, ...``. With
        ``"linear"`` it is proportional to ``a - b + c - d + ...``. With ``"xor"`` it is
        proportional to ``a * b + c * d + ...``, so that no single column predicts the
        class. If ``n_relevant`` is odd, the last product has three factors.
    block_size : int, default=1
        The columns form blocks of this many adjacent, correlated columns. Relevant
        columns are placed in different blocks, so that each is correlated only with
        irrelevant ones. If there are too few blocks for that, the score's variance is
        no longer 1, and the classes of ``"xor"`` may be imbalanced.
    correlation : float, default=0.5
        The correlation of any two columns of a block, between 0 and 1.
    noise : float, default=0.1
        The standard deviation of the normal noise that is added to the score.
    random_state : int, RandomState instance or None, default=None
        Controls the generated values and the choice of the relevant columns. Pass an
        integer for reproducible results.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The generated data.
    y : ndarray of shape (n_samples,)
        The class of each row, which is 0 or 1.
    relevant : ndarray of shape (n_relevant,)
        The indices of the relevant columns, in increasing order.

    Examples
    --------
    >>> from sksparse_dnn.datasets import make_known_inputs
    >>> X, y, relevant = make_known_inputs(n_relevant=2, noise=0, random_state=0)
    >>> a, b = X[:, relevant].T
    >>> bool((y == (a - b > 0)).all())
    True

    The next example has many correlated columns, like gene expression data:

    >>> X, y, relevant = make_known_inputs(300, 5000, n_relevant=20, block_size=10)
    >>> X.shape, relevant.shape
    ((300, 5000), (20,))
    """
    if rule not in ("linear", "xor"):
        raise ValueError(f"rule must be 'linear' or 'xor', but got {rule!r}.")
    fewest = 2 if rule == "xor" else 1
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(n_features, "n_features", Integral, min_val=1)
    check_scalar(n_relevant, "n_relevant", Integral, min_val=fewest, max_val=n_features)
    check_scalar(block_size, "block_size", Integral, min_val=1)
    check_scalar(correlation, "correlation", Real, min_val=0, max_val=1)
    check_scalar(noise, "noise", Real, min_val=0)
    if not np.isfinite(correlation + noise):
        raise ValueError("correlation and noise must be finite.")
    rng = check_random_state(random_state)

    blocks = np.arange(n_features) // block_size
    X = rng.standard_normal((n_samples, n_features))
    if block_size > 1:
        shared = rng.standard_normal((n_samples, blocks[-1] + 1))
        X *= np.sqrt(1 - correlation)
        X += np.sqrt(correlation) * shared[:, blocks]
    relevant = _spread_over_blocks(blocks, n_relevant, rng)
    terms = _terms(X[:, relevant], rule)
    score = terms.sum(axis=1) / np.sqrt(terms.shape[1])
    score += noise * rng.standard_normal(n_samples)
    return X, (score > 0).astype(int), relevant


def _spread_over_blocks(blocks: Array, count: int, rng: np.random.RandomState) -> Array:
    """Draw columns at random, spread as evenly as possible over the blocks."""
    by_block = np.lexsort((rng.random_sample(len(blocks)), blocks))
    turns = np.arange(len(blocks)) - np.searchsorted(blocks, blocks)
    by_turn = np.lexsort((rng.random_sample(len(blocks)), turns))
    return np.sort(by_block[by_turn[:count]])


def _terms(columns: Array, rule: str) -> Array:
    """Return the terms whose sum decides the class."""
    count = columns.shape[1]
    if rule == "linear":
        return columns * (-1.0) ** np.arange(count)
    return np.multiply.reduceat(columns, np.arange(0, count - 1, 2), axis=1)
