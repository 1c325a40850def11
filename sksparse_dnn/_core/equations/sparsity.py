"""Measures of sparsity that training reports."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array


def hoyer(values: Array, axis: int) -> Array:
    """Return ``(sqrt(n) - L1 / L2) / (sqrt(n) - 1)``; 1 for zeros, 0 if n is 1."""
    root = np.sqrt(values.shape[axis])
    l1 = np.abs(values).sum(axis=axis)
    l2 = np.linalg.norm(values, axis=axis)
    if root == 1:
        return np.zeros_like(l2)
    ratio = np.divide(l1, l2, out=np.ones_like(l2), where=l2 > 0)
    return ((root - ratio) / (root - 1)).clip(0, 1)


def mean_hoyer(responses: Sequence[Array]) -> Array:
    """Return each layer's sparsity, as the mean over the rows."""
    return np.array([hoyer(layer, axis=1).mean() for layer in responses], float)


def selectivity(weights: Array) -> float:
    """Return ``(n - sum|w| / max|w|) / (n - 1)``; 1 for zeros, 0 if n is 1."""
    sizes = np.abs(weights)
    if sizes.size == 1:
        return 0.0
    spread = sizes.sum(dtype=np.float64) / sizes.max() if sizes.any() else 1.0
    return float((sizes.size - spread) / (sizes.size - 1))
