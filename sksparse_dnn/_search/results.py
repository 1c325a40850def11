"""A search's outcomes as ``cv_results_``, and the choice of the best candidate."""

import warnings
from collections import Counter
from numbers import Integral
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from .._core.arrays import Array
from .._estimators.sparsity import MEASURES


def report_failures(outcomes: list[Any], error_score: Any) -> None:
    """Warn if some fits have failed, and raise if all have."""
    errors = Counter(each["fit_error"] for each in outcomes if each["fit_error"])
    details = "".join(f"\n{n} fits failed with:\n{text}" for text, n in errors.items())
    if errors.total() == len(outcomes):
        raise ValueError(f"All the {len(outcomes)} fits failed.{details}")
    if errors:
        warnings.warn(
            f"{errors.total()} fits failed out of a total of {len(outcomes)}, and get "
            f"the score {error_score}. To debug, set error_score='raise'.{details}",
            FitFailedWarning,
            stacklevel=2,
        )


def metric_names(outcomes: list[Any]) -> list[str]:
    """Return the names of the metrics. There are none if the scorer gives a number."""
    scores = (outcome["test_scores"] for outcome in outcomes)
    return [*next((each for each in scores if isinstance(each, dict)), ())]


def tabulate(candidates: list[dict[str, Any]], outcomes: list[Any]) -> dict[str, Any]:
    """Return GridSearchCV's entries, and those of the measures of sparsity."""
    results: dict[str, Any] = {}

    def add(name: str, values: list[Any], by_split: bool = True) -> Array:
        table = np.array(values, float).reshape(len(candidates), -1)
        for split, column in enumerate(table.T if by_split else ()):
            results[f"split{split}_{name}"] = column
        results[f"mean_{name}"] = table.mean(axis=1)
        results[f"std_{name}"] = table.std(axis=1)
        return results[f"mean_{name}"]

    for name in ("fit_time", "score_time"):
        add(name, [outcome[name] for outcome in outcomes], by_split=False)
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = _parameter_column(name, candidates)
    results["params"] = candidates
    for metric in metric_names(outcomes) or ["score"]:
        for part in ("test", "train")[: 1 + ("train_scores" in outcomes[0])]:
            scores = [outcome[f"{part}_scores"] for outcome in outcomes]
            scores = [s[metric] if isinstance(s, dict) else s for s in scores]
            means = add(f"{part}_{metric}", scores)
            if not np.isfinite(means).all():
                message = f"One or more of the {part} scores are non-finite: {means}"
                warnings.warn(message, stacklevel=2)
            if part == "test":
                ranks = rankdata(np.where(np.isnan(means), np.inf, -means), "min")
                results[f"rank_test_{metric}"] = ranks.astype(np.int32)
    for name in MEASURES:
        if f"mean_test_{name}" not in results:
            add(f"test_{name}", [o["sparsity"].get(name, np.nan) for o in outcomes])
    return results


def _parameter_column(name: str, candidates: list[dict[str, Any]]) -> Array:
    """Return a parameter's values, masked for the candidates that don't set it."""
    values = {i: each[name] for i, each in enumerate(candidates) if name in each}
    is_numeric = all(isinstance(v, int | float | np.number) for v in values.values())
    dtype = np.array([*values.values()]).dtype if is_numeric else object
    column = np.ma.masked_all(len(candidates), dtype)
    for index, value in values.items():
        column[index] = value
    return column


def check_refit(refit: Any, metrics: Any) -> None:
    """Raise unless ``refit`` says which of several metrics decides."""
    if metrics and not (refit is False or callable(refit) or refit in metrics):
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer "
            f"key, to a callable or to False, but is {refit!r}."
        )


def choose(refit: Any, results: dict[str, Any], is_multimetric: bool) -> dict[str, Any]:
    """Return the ``best_*`` attributes that need no refit."""
    if callable(refit):
        index = refit(results)
        if not isinstance(index, Integral):
            raise TypeError("best_index_ returned is not an integer")
        if not 0 <= int(index) < len(results["params"]):
            raise IndexError("best_index_ index out of range")
        return {"best_index_": index, "best_params_": results["params"][index]}
    if is_multimetric and not refit:
        return {}
    metric = refit if is_multimetric else "score"
    index = results[f"rank_test_{metric}"].argmin()
    return {
        "best_index_": index,
        "best_params_": results["params"][index],
        "best_score_": results[f"mean_test_{metric}"][index],
    }
