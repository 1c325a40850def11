"""One job of a search: some candidates, fitted and scored on one split."""

import warnings
from dataclasses import dataclass
from time import perf_counter
from traceback import format_exc
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils import get_tags, indexable

from .._core.arrays import Array
from .._estimators.sparsity import MEASURES
from .._estimators.wrappers import locate
from .._fitting.sharing import SharedWork
from .._table.containers import take_rows
from .._threads import thread_pool
from .fitting import fit_model, sharing_steps
from .scoring import score_or_fail

#: These arguments are never sliced, even if they have as many rows as X.
_NEVER_SLICED = ("X_val", "y_val", "X_unlabeled")


@dataclass(frozen=True)
class Settings:
    """What all the jobs of a search have in common."""

    scorer: Any
    error_score: Any
    with_train_scores: bool
    n_fixed_steps: int


def run_job(
    models: list[Any],
    X: Any,
    y: Any,
    groups: Any,
    fit_params: dict[str, Any],
    score_params: dict[str, Any],
    split: tuple[Array, Array],
    settings: Settings,
    on_threads: bool,
) -> list[dict[str, Any]]:
    """Return the outcome of each model on a split, in GridSearchCV's terms."""
    train, test = split
    work = SharedWork()
    config = get_config()

    def evaluate(unfitted: Any) -> dict[str, Any]:
        model = clone(unfitted)
        is_pairwise = get_tags(model).input_tags.pairwise

        # Every use gets its own copy of the rows, since a step may work in place.
        def rows(indices: Array) -> tuple[Any, Any]:
            part = _kernel(X, indices, train) if is_pairwise else take_rows(X, indices)
            return part, None if y is None else take_rows(y, indices)

        def score(indices: Array) -> Any:
            params = _slice(score_params, X, indices)
            return score_or_fail(
                model, *rows(indices), settings.scorer, params, settings.error_score
            )

        parts = {"test_scores": test}
        if settings.with_train_scores:
            parts["train_scores"] = train
        start = perf_counter()
        arguments = *rows(train), _slice(fit_params, X, train)
        train_groups = None if groups is None else take_rows(groups, train)
        try:
            with work.active(), sharing_steps(model, settings.n_fixed_steps, work):
                fit_model(model, *arguments, train_groups)
        except Exception:
            if settings.error_score == "raise":
                raise
            times = {"fit_time": perf_counter() - start, "score_time": 0.0}
            scores = dict.fromkeys(parts, settings.error_score)
            return {"fit_error": format_exc(), "sparsity": {}} | times | scores
        fitted = perf_counter()
        scores = {name: score(indices) for name, indices in parts.items()}
        times = {"fit_time": fitted - start, "score_time": perf_counter() - fitted}
        sparsity = {}
        if locate(model, any_target=True):
            X_test, _ = rows(test)
            for name, measure in MEASURES.items():
                sparsity[name] = score_or_fail(model, X_test, None, measure, {}, np.nan)
        return {"fit_error": None, "sparsity": sparsity} | times | scores

    def evaluate_as_caller(unfitted: Any) -> dict[str, Any]:
        with config_context(**config):
            return evaluate(unfitted)

    if not on_threads or len(models) == 1:
        return [evaluate(model) for model in models]
    # Threads that overlap in catch_warnings leave each other's filters behind.
    with warnings.catch_warnings(), thread_pool() as pool:
        return pool.map(evaluate_as_caller, models)


def _kernel(X: Any, rows: Array, train: Array) -> Any:
    """Return a precomputed kernel between some rows and the training rows."""
    if not hasattr(X, "shape") or X.shape[0] != X.shape[1]:
        raise ValueError("X should be a square kernel matrix, as an array or sparse.")
    return X[np.ix_(rows, train)]


def _slice(params: dict[str, Any], X: Any, rows: Array) -> dict[str, Any]:
    """Return the arguments, with those that have a value per row cut to some rows."""
    return {
        name: take_rows(indexable(value)[0], rows)
        if _length(value) == _length(X) and name.split("__")[-1] not in _NEVER_SLICED
        else value
        for name, value in params.items()
    }


def _length(value: Any) -> int | None:
    if hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    if hasattr(value, "__len__"):
        return None if isinstance(value, str | dict) else len(value)
    return len(np.asarray(value)) if hasattr(value, "__array__") else None
