"""Reading the results of a fitted search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._estimators.sparsity import MEASURES

_PREFIX = "mean_test_"
#: Scores have collapsed if they lie this many times the others' range below them.
_COLLAPSE = 2


def fitted_search(search: Any) -> Any:
    """Return the fitted search that ``search`` is, or that ends it as a Pipeline."""
    while isinstance(search, Pipeline):
        search = search[-1]
    if not hasattr(search, "cv_results_"):
        check_is_fitted(search)
        raise TypeError(
            f"Expected a search, such as SparsitySearchCV, but got {search!r}."
        )
    return search


def mean_scores(search: Any, metric: str | None) -> tuple[Array, str, str]:
    """Return each candidate's mean test score, the metric, and an axis label."""
    results = search.cv_results_
    metrics = [key.removeprefix(_PREFIX) for key in results if key.startswith(_PREFIX)]
    if metric is None:
        scores = [name for name in metrics if name not in MEASURES] or metrics
        metric = search.refit if search.refit in scores else scores[0]
    if metric not in metrics:
        raise ValueError(f"metric must be one of {metrics}, but got {metric!r}.")
    is_named = metric == "score" and isinstance(search.scoring, str)
    label = f"Mean test {search.scoring if is_named else metric}"
    return np.asarray(results[_PREFIX + metric], float), metric, label


def has_collapsed(scores: Array, errors: Array | float = 0.0) -> Array:
    """Mark the scores so far below the better half that they would flatten it."""
    is_finite = np.isfinite(scores)
    tops, bottoms = scores + errors, scores - errors
    levels = np.sort(scores[is_finite])
    for n_below in range(len(levels) // 2, 0, -1):
        is_kept = is_finite & (scores >= levels[n_below])
        span = tops[is_kept].max() - bottoms[is_kept].min()
        if 0 < _COLLAPSE * span < levels[n_below] - levels[n_below - 1]:
            return is_finite & ~is_kept
    return np.zeros_like(is_finite)


def short_names(names: Sequence[str]) -> list[str]:
    """Drop the Pipeline steps from parameters' names, unless two would then agree."""
    short = [name.rpartition("__")[2] for name in names]
    return short if len(set(short)) == len(short) else list(names)


def value_label(value: Any) -> str:
    """Return a parameter's value without the noise in a float's last digits."""
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
