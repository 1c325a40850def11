"""Every use of scikit-learn's private or experimental API, in one place."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.base import _fit_context as fit_context
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils import _safe_indexing
from sklearn.utils._dataframe import is_pandas_df, is_polars_df
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as allowed_threads
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.validation import _check_feature_names_in as check_feature_names_in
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
