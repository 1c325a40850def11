"""Fitting one candidate: its arguments, and the Pipeline steps that it shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from inspect import signature
from typing import Any

from sklearn import get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_memory

from .._estimators.base import SparseEstimator
from .._fitting.sharing import SharedWork


def fit_model(model: Any, X: Any, y: Any, params: dict[str, Any], groups: Any) -> None:
    """Fit a model. Where metadata is not routed, its networks also get the groups."""
    if groups is not None and not get_config()["enable_metadata_routing"]:
        params = dict.fromkeys(_groups_arguments(model), groups) | params
    # A step that works in place would change these for the next fit.
    transformed = getattr(model, "transform_input", None) or ()
    params = {k: deepcopy(v) if k in transformed else v for k, v in params.items()}
    model.fit(*((X,) if y is None else (X, y)), **params)


def _groups_arguments(model: Any) -> Iterator[str]:
    """Yield the arguments of a model's ``fit`` that take groups to its networks."""
    if isinstance(model, Pipeline):
        for name, step in model.steps:
            yield from (f"{name}__{inner}" for inner in _groups_arguments(step))
    elif isinstance(model, TransformedTargetRegressor):
        yield from _groups_arguments(model.regressor)
    elif isinstance(model, SparseEstimator) and hasattr(model, "predict"):
        # A subclass's fit may take fewer arguments.
        arguments = signature(model.fit).parameters.values()
        if any(a.name == "groups" or a.kind is a.VAR_KEYWORD for a in arguments):
            yield "groups"


class _StepMemory:
    """A Pipeline's ``memory`` that fits its first steps once for all candidates."""

    #: If ``location`` is None, the Pipeline passes its own steps rather than clones.
    location = None

    def __init__(self, pipeline: Pipeline, n_steps: int, work: SharedWork) -> None:
        self._names = {id(step): name for name, step in pipeline.steps[:n_steps]}
        self._memory = pipeline.memory
        self._work = work

    def cache(self, function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        fit_transform = check_memory(self._memory).cache(function, **options)

        def fit_transform_once(step: Any, *args: Any, **kwargs: Any) -> Any:
            if id(step) not in self._names:
                return fit_transform(step, *args, **kwargs)
            X, fitted = self._work.get(
                ("pipeline step", self._names[id(step)]),
                lambda: fit_transform(step, *args, **kwargs),
            )
            # The next step may work in place.
            return deepcopy(X), fitted

        return fit_transform_once


@contextmanager
def sharing_steps(model: Any, n_steps: int, work: SharedWork) -> Iterator[None]:
    """Let a Pipeline take its first ``n_steps`` fitted steps from ``work``."""
    if not n_steps:
        yield
        return
    memory, model.memory = model.memory, _StepMemory(model, n_steps, work)
    try:
        yield
    finally:
        model.memory = memory
