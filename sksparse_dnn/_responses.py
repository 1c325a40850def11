"""Finding this package's estimator inside Pipelines and searches."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ._base import SparseEstimator
from ._core.arrays import Array


def locate(estimator: Any) -> tuple[list[Any], Any] | None:
    """Return the transformers that lead to the last of our estimators, and that one."""
    if isinstance(estimator, SparseEstimator):
        return [], estimator
    if isinstance(estimator, FrozenEstimator):
        return locate(estimator.estimator)
    if isinstance(estimator, Pipeline):
        steps = [
            step for _, step in estimator.steps if step not in (None, "passthrough")
        ]
        for position in reversed(range(len(steps))):
            if found := locate(steps[position]):
                return steps[:position] + found[0], found[1]
    if hasattr(estimator, "best_estimator_"):
        return locate(estimator.best_estimator_)
    return None


def unwrap(estimator: Any, X: Any = None) -> tuple[Any, Any]:
    """Return our estimator inside ``estimator``, and X as it would reach it."""
    if (found := locate(estimator)) is None:
        raise TypeError(
            f"Expected an estimator of sksparse_dnn, or a Pipeline or fitted search "
            f"that holds one, but got {estimator!r}."
        )
    transformers, ours = found
    for transformer in transformers if X is not None else ():
        X = transformer.transform(X)
    return ours, X


def responses_of(estimator: Any, X: Any) -> list[Array]:
    """Return the responses of each hidden layer of our estimator in ``estimator``."""
    ours, X = unwrap(estimator, X)
    return ours.hidden_responses(X)
