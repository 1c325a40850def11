"""Fitting many candidates on the same rows, with shared work done once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ._network import Network
from ._progress import Reporter
from ._rbm import SparseRBMTransformer
from ._sklearn import PipelineSteps, has_callbacks, validate_params
from ._stacking import grouped

#: A candidate's position, with its fitted model or the error that its fit met.
Fitted = tuple[int, Any]


def fit_candidates(
    estimator: Any,
    candidates: Sequence[dict[str, Any]],
    X: Any,
    y: Any,
    params: dict[str, Any],
) -> Iterator[Fitted]:
    """Yield each candidate's model, in any order, and keep none of them."""

    def build(index: int) -> Any:
        return clone(estimator).set_params(**clone(candidates[index], safe=False))

    models = {index: build(index) for index in range(len(candidates))}
    varied = {name for candidate in candidates for name in candidate}
    positions = {index: _shared_step(models[index], varied) for index in models}

    def upstream(index: int) -> Any:
        """Return what a candidate sets among the things that lead to training."""
        model, position = models[index], positions[index]
        if position is None:
            return index
        if isinstance(model, Pipeline):
            own, later = model.steps[position][0], model.steps[position + 1 :]
            prefix, ours = f"{own}__", model[position]
            apart = (prefix, *(f"{name}__" for name, _ in later))
        else:
            prefix, ours, apart = "", model, ("",)
        data_params = [prefix + name for name in ours._data_params]
        return position, *(
            (name, id(value))
            for name, value in sorted(candidates[index].items())
            if name in data_params or not name.startswith(apart)
        )

    for indices in grouped(models, upstream):
        group, position = {i: models.pop(i) for i in indices}, positions[indices[0]]
        waiting = set(indices)
        if position is not None:
            is_pipeline = isinstance(group[indices[0]], Pipeline)
            fit = partial(_fit_pipelines, position) if is_pipeline else _fit_estimators
            # Only fitting the rest one by one can tell whose fault an error is.
            with suppress(Exception):
                for index, model in fit(group, X, y, params):
                    waiting.remove(index)
                    yield index, model
        for index in sorted(waiting):
            yield index, _fit_alone(build(index), X, y, params)


def _shared_step(model: Any, varied: set[str]) -> int | None:
    """Return the position of the step to train in stacks; 0 for a bare estimator."""
    steps = model.steps if isinstance(model, Pipeline) else [("", model)]
    # Callbacks watch one fit at a time.
    if has_callbacks(model) or any(has_callbacks(step) for _, step in steps):
        return None
    if isinstance(model, Pipeline) and type(model).fit is not Pipeline.fit:
        return None
    ours = [i for i, (_, step) in enumerate(steps) if _has_our_fit(step)]
    swept = [
        i for i in ours if any(name.startswith(f"{steps[i][0]}__") for name in varied)
    ]
    return max(swept or ours, default=None)


def _has_our_fit(step: Any) -> bool:
    """Shared work skips ``fit``, and would skip what a subclass has added to it."""
    return getattr(type(step), "fit", None) in (Network.fit, SparseRBMTransformer.fit)


def _fit_alone(model: Any, X: Any, y: Any, params: dict[str, Any]) -> Any:
    try:
        model.fit(*((X,) if y is None else (X, y)), **params)
    except Exception as error:
        return error
    return model


def _fit_estimators(
    estimators: dict[int, Any], X: Any, y: Any, params: dict[str, Any]
) -> Iterator[Fitted]:
    valid, index_of = [], {}
    for index, estimator in estimators.items():
        with suppress(ValueError):
            validate_params(estimator)
            valid.append(estimator)
            index_of[id(estimator)] = index
    if not valid:
        return
    with np.errstate(all="ignore"):
        outcomes = valid[0]._train(valid, X, y, Reporter(), **params)
    while True:
        # The scorers run between outcomes, and must keep the user's error settings.
        with np.errstate(all="ignore"):
            estimator, outcome = next(outcomes, (None, None))
            if estimator is None:
                return
            if not isinstance(outcome, Exception):
                fitted = copy(estimator)
                fitted._adopt(outcome)
                outcome = fitted
        yield index_of[id(estimator)], outcome


def _fit_pipelines(
    position: int,
    pipelines: dict[int, Pipeline],
    X: Any,
    y: Any,
    params: dict[str, Any],
) -> Iterator[Fitted]:
    """Fit the steps before ``position`` once, and those after it for each candidate."""
    first = next(iter(pipelines.values()))
    head = PipelineSteps(first, params)
    X = head.fit(range(position), X, y)
    own_params = head.params_of(position)["fit"]
    estimators = {index: pipeline[position] for index, pipeline in pipelines.items()}
    for index, fitted in _fit_estimators(estimators, X, y, own_params):
        if isinstance(fitted, Exception):
            yield index, fitted
            continue
        pipeline = copy(pipelines.pop(index))
        (name, _), *tail = pipeline.steps[position:]
        pipeline.steps = [*first.steps[:position], (name, fitted), *tail]
        if tail:
            rest = range(position + 1, len(pipeline))
            PipelineSteps(pipeline, params).fit(rest, fitted.transform(X), y)
        yield index, pipeline
