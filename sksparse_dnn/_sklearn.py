"""Every use of scikit-learn's private or experimental API, in one place."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import _fit_context as fit_context
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.metrics._scorer import _MultimetricScorer
from sklearn.model_selection import GridSearchCV
from sklearn.model_selection._validation import (
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.model_selection._validation import _score as score_or_fail
from sklearn.pipeline import Pipeline, _fit_transform_one
from sklearn.utils import _safe_indexing
from sklearn.utils._dataframe import is_pandas_df, is_polars_df
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as allowed_threads
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.metaestimators import _safe_split as split_rows
from sklearn.utils.validation import _check_feature_names_in as check_feature_names_in
from sklearn.utils.validation import _check_method_params as slice_params
from sklearn.utils.validation import _check_sample_weight as check_sample_weight

__all__ = [
    "CallbackSupportMixin",
    "HasMethods",
    "Interval",
    "StrOptions",
    "allowed_threads",
    "check_feature_names_in",
    "check_sample_weight",
    "fit_context",
    "score_or_fail",
    "slice_params",
    "split_rows",
    "with_callbacks",
]


def is_frame(X: Any) -> bool:
    """Say whether X is a pandas or polars DataFrame."""
    return is_pandas_df(X) or is_polars_df(X)


def take_column(frame: Any, position: int) -> Any:
    """Return a DataFrame's column as a Series."""
    return frame.iloc[:, position] if is_pandas_df(frame) else frame.to_series(position)


def take_rows(X: Any, rows: Any) -> Any:
    """Return some rows of any container."""
    return _safe_indexing(X, rows)


def validate_params(estimator: Any) -> None:
    """Check an estimator's parameters against its constraints."""
    estimator._validate_params()


def has_callbacks(estimator: Any) -> bool:
    """Say whether callbacks are set on an estimator."""
    return bool(getattr(estimator, "_skl_callbacks", None))


class Task:
    """A node in the tree of tasks that scikit-learn's callbacks watch."""

    def __init__(self, estimator: Any, context: Any, **data: Any) -> None:
        self._arguments = {"estimator": estimator, **data}
        self._context = context
        context.call_on_fit_task_begin(**self._arguments)

    @classmethod
    def root(cls, estimator: Any, name: str, **data: Any) -> "Task":
        """Begin the task of a whole call, which must run under ``with_callbacks``."""
        context = estimator._init_callback_context(task_name=name, max_subtasks=None)
        return cls(estimator, context, **data)

    @property
    def is_watched(self) -> bool:
        """Whether any callback is listening."""
        return bool(self._context._callbacks)

    def begin(self, name: str, n_subtasks: int = 0) -> "Task":
        """Begin a subtask."""
        context = self._context.subcontext(task_name=name, max_subtasks=n_subtasks)
        return Task(context=context, **self._arguments)

    def end(self, fitted_attributes: Any = None) -> bool:
        """End the task, and say whether a callback asks to stop."""
        return self._context.call_on_fit_task_end(
            reconstruction_attributes=fitted_attributes, **self._arguments
        )

    @contextmanager
    def delegated_to(self, estimator: Any) -> Iterator[None]:
        """Pass the callbacks on to a sub-estimator's fit, then end the task."""
        with self._context.propagate_callback_context(estimator):
            yield
        self.end()


class PipelineSteps:
    """Fits a Pipeline a few steps at a time, routing as ``Pipeline.fit`` does."""

    def __init__(self, pipeline: Pipeline, params: dict[str, Any]) -> None:
        pipeline._validate_params()
        pipeline._validate_steps()
        self._pipeline = pipeline
        self._params = params
        self._routed = pipeline._check_method_params(method="fit", props=params)

    def params_of(self, position: int) -> dict[str, dict[str, Any]]:
        """Return a step's arguments by method, once the steps before it are fitted."""
        return self._pipeline._get_metadata_for_step(
            step_idx=position,
            step_params=self._routed[self._pipeline.steps[position][0]],
            all_params=self._params,
        )

    def fit(self, positions: range, X: Any, y: Any) -> Any:
        """Fit some steps in place, and return what the next one would be given."""
        for position in positions:
            step = self._pipeline.steps[position][1]
            if step is None or step == "passthrough":
                continue
            params = self.params_of(position)
            if position + 1 == len(self._pipeline):
                step.fit(X, y, **params["fit"])
            else:
                X, _ = _fit_transform_one(step, X, y, None, params=params)
        return X


class GridSearchParts(GridSearchCV):
    """GridSearchCV, with the parts of its ``fit`` that a different one can reuse."""

    def _scorers_and_routes(self, params: dict[str, Any]) -> tuple[Any, Any]:
        scorers, _ = self._get_scorers()
        return scorers, self._get_routed_params_for_fit(params)

    def _failure_score(self, scorers: Any) -> Any:
        if isinstance(scorers, _MultimetricScorer):
            return dict.fromkeys(scorers._scorers, self.error_score)
        return self.error_score

    def _tabulate(
        self, scorers: Any, candidates: list[dict[str, Any]], outcomes: list[Any]
    ) -> dict[str, Any]:
        """Set ``scorer_`` and ``multimetric_``, and return ``cv_results_``."""
        _warn_or_raise_about_fit_failures(outcomes, self.error_score)
        if callable(self.scoring):
            _insert_error_scores(outcomes, self.error_score)
        self.multimetric_ = isinstance(outcomes[0]["test_scores"], dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(outcomes[0]["test_scores"])
        is_wrapped = isinstance(scorers, _MultimetricScorer)
        self.scorer_ = scorers._scorers if is_wrapped else scorers
        return self._format_results(candidates, self.n_splits_, outcomes)

    def _choose(self, results: dict[str, Any]) -> None:
        """Set the ``best_*`` attributes that don't need a refit."""
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
