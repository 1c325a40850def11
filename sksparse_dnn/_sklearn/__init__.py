"""Every use of scikit-learn's private or experimental API, in one place."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearn import get_config
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads as allowed_threads
from sklearn.utils._param_validation import (
    HasMethods,
    Interval,
    StrOptions,
    validate_parameter_constraints,
)

__all__ = [
    "CallbackSupportMixin",
    "HasMethods",
    "Interval",
    "StrOptions",
    "allowed_threads",
    "take_rows",
    "with_callbacks",
]


def validate_params(estimator: Any, params: dict[str, Any]) -> None:
    """Check some of an estimator's parameters, with scikit-learn's own messages."""
    if not get_config()["skip_parameter_validation"]:
        constraints, name = estimator._parameter_constraints, type(estimator).__name__
        validate_parameter_constraints(constraints, params, name)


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
