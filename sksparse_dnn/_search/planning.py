"""What a search decides before any fit: its models, its jobs and their threads."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest
from math import gcd
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._estimators.base import SparseEstimator, draw_seed
from .._sklearn import callbacks_of

#: A job holds at most this many candidates, so that its shared work stays small,
#: progress shows and little is lost with a worker.
_MAX_CANDIDATES = 64
#: These only guide the order of the work. No result depends on them.
_FINE_TUNING_ONLY = (
    "tau_kl",
    "tau_l1",
    "alpha",
    "learning_rate_init",
    "max_iter",
    "dropout",
    "n_iter_no_change",
)
_THREAD_SAFE_PACKAGES = {"builtins", "numpy", "sklearn", "sksparse_dnn"}


def _parts(value: Any) -> Iterator[Any]:
    """Yield a value and all that is nested in it, except in frozen estimators."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)


def _ours(model: Any) -> list[SparseEstimator]:
    return [part for part in _parts(model) if isinstance(part, SparseEstimator)]


def build(estimator: Any, candidate: dict[str, Any]) -> Any:
    """Return a new, unfitted model with a candidate's parameters."""
    return clone(estimator).set_params(**clone(candidate, safe=False))


def seed_alike(models: list[Any]) -> None:
    """Give our unseeded estimators seeds that are the same in every model.

    They can then share work, and the order of threads can't change their results.
    """
    seeds: dict[int, int] = defaultdict(lambda: draw_seed(None))
    for model in models:
        for position, ours in enumerate(_ours(model)):
            if ours.random_state is None:
                ours.set_params(random_state=seeds[position])


def count_fixed_steps(estimator: Any, candidates: list[dict[str, Any]]) -> int:
    """Return how many of a Pipeline's steps come before the first that varies."""
    if type(estimator).fit is not Pipeline.fit:
        return 0
    positions = {name: position for position, (name, _) in enumerate(estimator.steps)}
    varied = [
        positions.get(name.partition("__")[0], 0)
        for name in set().union(*candidates)
        if len({id(candidate.get(name, ...)) for candidate in candidates}) > 1
    ]
    return min(varied, default=len(positions) - 1)


def is_thread_safe(model: Any, n_fixed_steps: int, scoring: Any) -> bool:
    """Say whether copies of a model can be fitted and scored on several threads.

    Only known code can: no user's class, function, scorer or callback. Some of
    scikit-learn's solvers keep a generator for the whole process, so its random
    estimators are safe only among the steps that are fitted once.
    """
    scorers = scoring.values() if isinstance(scoring, dict) else [scoring]
    varying = model.steps[n_fixed_steps:] if n_fixed_steps else model
    return (
        not any(map(callable, scorers))
        and all(map(_is_known_and_quiet, _parts(model)))
        and all(
            isinstance(part, SparseEstimator) or not hasattr(part, "random_state")
            for part in _parts(varying)
        )
    )


def _is_known_and_quiet(part: Any) -> bool:
    module = getattr(part, "__module__", None) or type(part).__module__
    return (
        module.partition(".")[0] in _THREAD_SAFE_PACKAGES
        and not isinstance(part, FrozenEstimator)
        and not (callbacks_of(part) or getattr(part, "verbose", False))
    )


def plan_jobs(
    models: list[Any], candidates: list[dict[str, Any]], n_splits: int, n_workers: int
) -> list[list[int]]:
    """Cut the candidates into groups, each of which is a job on every split.

    Larger jobs share more work, but there must be enough to keep all workers busy.
    """
    n_models = len(models)
    if not any(map(_ours, models)):
        return [[index] for index in range(n_models)]
    n_even = min(n_workers // gcd(n_workers, n_splits), -(-3 * n_workers // n_splits))
    n_groups = min(n_models, max(n_even, -(-n_models // _MAX_CANDIDATES)))
    pretrainings = [
        repr({k: v for k, v in each.items() if not k.endswith(_FINE_TUNING_ONLY)})
        for each in candidates
    ]

    def by_pretraining(indices: Any) -> list[list[int]]:
        alike = defaultdict(list)
        for index in indices:
            alike[pretrainings[index]].append(int(index))
        return list(alike.values())

    order = np.concatenate(by_pretraining(range(n_models)))
    # Neighbours in a job differ in pre-training, so that threads don't wait on one.
    return [
        [i for i in chain(*zip_longest(*by_pretraining(group))) if i is not None]
        for group in np.array_split(order, n_groups)
    ]
