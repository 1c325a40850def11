"""Reading the results of a fitted search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array

_PREFIX = "mean_test_"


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


def mean_scores(search: Any, metric: str | None) -> tuple[Array, str]:
    """Return each candidate's mean test score, and an axis label for it."""
    results = search.cv_results_
    metrics = [key.removeprefix(_PREFIX) for key in results if key.startswith(_PREFIX)]
    if metric is None:
        preferred = [name for name in (search.refit, *metrics) if name != "sparsity"]
        metric = next((name for name in preferred if name in metrics), metrics[0])
    if metric not in metrics:
        raise ValueError(f"metric must be one of {metrics}, but got {metric!r}.")
    is_named = metric == "score" and isinstance(search.scoring, str)
    label = f"Mean test {search.scoring if is_named else metric}"
    return np.asarray(results[_PREFIX + metric], float), label


def varied_parameters(candidates: Sequence[dict[str, Any]]) -> list[str]:
    """Return the parameters on which the candidates differ."""
    names = sorted({name for candidate in candidates for name in candidate})
    return [
        name
        for name in names
        if len({repr(candidate.get(name, ...)) for candidate in candidates}) > 1
    ]


def short_names(names: Sequence[str]) -> list[str]:
    """Drop the Pipeline steps from parameters' names, unless two would then agree."""
    short = [name.rpartition("__")[2] for name in names]
    return short if len(set(short)) == len(short) else list(names)


def value_label(value: Any) -> str:
    """Return a parameter's value without the noise in a float's last digits."""
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
