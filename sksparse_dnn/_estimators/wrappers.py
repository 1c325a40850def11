"""Finding this package's estimator inside Pipelines and searches."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .base import SparseEstimator


def locate(estimator: Any, any_target: bool = False) -> tuple[list[Any], Any] | None:
    """Return the transformers that lead to the last of our estimators, and that one.

    With ``any_target`` it may be one that predicts a transformed target, and whose
    outputs are therefore not in the user's units.
    """
    if isinstance(estimator, SparseEstimator):
        return [], estimator
    if isinstance(estimator, FrozenEstimator):
        return locate(estimator.estimator, any_target)
    if isinstance(estimator, TransformedTargetRegressor) and any_target:
        return locate(getattr(estimator, "regressor_", estimator.regressor), any_target)
    if isinstance(estimator, Pipeline):
        steps = [
            step for _, step in estimator.steps if step not in (None, "passthrough")
        ]
        for position in reversed(range(len(steps))):
            if found := locate(steps[position], any_target):
                return steps[:position] + found[0], found[1]
    if hasattr(estimator, "best_estimator_"):
        return locate(estimator.best_estimator_, any_target)
    if getattr(estimator, "refit", False):
        return locate(getattr(estimator, "estimator", None), any_target)
    return None


def unwrap(estimator: Any, X: Any = None, any_target: bool = False) -> tuple[Any, Any]:
    """Return our estimator inside ``estimator``, and X as it would reach it."""
    if (found := locate(estimator, any_target)) is None:
        raise TypeError(
            f"Expected an estimator of sksparse_dnn, or a Pipeline or fitted search "
            f"that holds one, but got {estimator!r}."
        )
    transformers, ours = found
    for transformer in transformers if X is not None else ():
        X = transformer.transform(X)
    return ours, X
