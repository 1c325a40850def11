"""One job of a search: some candidates, fitted together and scored on one split."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from math import gcd
from traceback import format_exception
from typing import Any

import numpy as np

from ._core.arrays import Array
from ._responses import locate
from ._shared_fit import fit_candidates
from ._sklearn import score_or_fail, slice_params, split_rows
from ._stacking import grouped
from .metrics import response_sparsity_scorer

#: A job holds at most this many candidates, so that progress shows and little is
#: lost with a worker.
_MAX_CANDIDATES = 256
_FINE_TUNING_ONLY = (
    "tau_kl",
    "tau_l1",
    "alpha",
    "learning_rate_init",
    "max_iter",
    "dropout",
    "n_iter_no_change",
)


@dataclass(frozen=True)
class Scoring:
    """How a search scores its models."""

    scorer: Any
    params: dict[str, Any]
    error_score: Any
    #: What stands for the scores of a fit that failed.
    failure: Any
    with_train: bool


def plan_jobs(
    estimator: Any, candidates: Sequence[dict[str, Any]], n_splits: int, n_workers: int
) -> list[list[int]]:
    """Cut the candidates into groups, each of which is a job on every split.

    Few jobs share the most, but all workers should be busy until the end.
    """
    n_candidates = len(candidates)
    if locate(estimator) is None:
        return [[index] for index in range(n_candidates)]
    n_even = min(n_workers // gcd(n_workers, n_splits), -(-3 * n_workers // n_splits))
    n_groups = min(n_candidates, max(n_even, -(-n_candidates // _MAX_CANDIDATES)))

    def pretraining(index: int) -> tuple[Any, ...]:
        values = candidates[index].items()
        return tuple((k, id(v)) for k, v in values if not k.endswith(_FINE_TUNING_ONLY))

    order = np.concatenate(grouped(range(n_candidates), pretraining))
    return [group.tolist() for group in np.array_split(order, n_groups)]


def evaluate(
    estimator: Any,
    candidates: Sequence[dict[str, Any]],
    X: Any,
    y: Any,
    split: tuple[Array, Array],
    fit_params: dict[str, Any],
    scoring: Scoring,
) -> list[dict[str, Any]]:
    """Fit the candidates on a split's training rows, and return their outcomes."""
    start = time.perf_counter()
    train, test = split
    X_train, y_train = split_rows(estimator, X, y, train)
    X_test, y_test = split_rows(estimator, X, y, test, train)
    parts = {"test_scores": (X_test, y_test, slice_params(X, scoring.params, test))}
    if scoring.with_train:
        parts["train_scores"] = X_train, y_train, slice_params(X, scoring.params, train)
    outcomes: list[Any] = [None] * len(candidates)
    params = slice_params(X, fit_params, train)
    for index, model in fit_candidates(estimator, candidates, X_train, y_train, params):
        outcomes[index] = _score(model, parts, scoring)
    scoring_time = sum(outcome["score_time"] for outcome in outcomes)
    fit_time = (time.perf_counter() - start - scoring_time) / len(outcomes)
    return [{**outcome, "fit_time": fit_time} for outcome in outcomes]


def _score(model: Any, parts: dict[str, Any], scoring: Scoring) -> dict[str, Any]:
    if isinstance(model, Exception):
        if scoring.error_score == "raise":
            raise model
        return {name: copy(scoring.failure) for name in parts} | {
            "fit_error": "".join(format_exception(model)),
            "sparsity": np.nan,
            "score_time": 0.0,
        }
    start = time.perf_counter()
    outcome = {
        name: score_or_fail(model, X, y, scoring.scorer, params, scoring.error_score)
        for name, (X, y, params) in parts.items()
    }
    outcome["sparsity"] = np.nan
    if locate(model) is not None:
        X, scorer = parts["test_scores"][0], response_sparsity_scorer
        outcome["sparsity"] = score_or_fail(model, X, None, scorer, {}, np.nan)
    return outcome | {"fit_error": None, "score_time": time.perf_counter() - start}
