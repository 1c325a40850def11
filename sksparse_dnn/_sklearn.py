"""Every use of scikit-learn's private or experimental API, in one place.

These names have no public counterpart. If a release removes one, only the feature that
needs it is lost: the checking of parameters, or callbacks.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """Gives no ``set_callbacks``."""

    def with_callbacks(method: Any) -> Any:
        """Return the method as it is."""
        return method


try:
    from sklearn.utils._param_validation import (
        HasMethods,
        Interval,
        StrOptions,
        validate_parameter_constraints,
    )
except ImportError:

    def _unchecked(*args: Any, **kwargs: Any) -> None:
        pass

    HasMethods = Interval = StrOptions = validate_parameter_constraints = _unchecked


def validate_params(estimator: Any, params: dict[str, Any]) -> None:
    """Check some of an estimator's parameters, with scikit-learn's own errors."""
    if not get_config()["skip_parameter_validation"]:
        constraints = getattr(estimator, "_parameter_constraints", {})
        validate_parameter_constraints(constraints, params, type(estimator).__name__)


def callbacks_of(estimator: Any) -> list[Any]:
    """Return the callbacks that are set on an estimator."""
    return getattr(estimator, "_skl_callbacks", [])


class Task:
    """A node in the tree of tasks that callbacks watch. Unwatched, it does nothing."""

    def __init__(
        self, context: Any, arguments: dict[str, Any], metadata: dict[str, Any]
    ) -> None:
        self._context = context
        self._arguments = arguments
        #: What the callbacks ask for, by the name of their hook.
        self._metadata = metadata
        if self.is_watched:
            routed = metadata["on_fit_task_begin"]
            context.call_on_fit_task_begin(metadata=routed, **arguments)

    @classmethod
    def root(
        cls, estimator: Any, method: str, X: Any, y: Any, params: dict[str, Any]
    ) -> Task:
        """Begin the task of a whole call, which must run under ``with_callbacks``."""
        if not callbacks_of(estimator):
            return cls(None, {}, {})
        given = {name: value for name, value in params.items() if value is not None}
        metadata = {"on_fit_task_begin": given, "on_fit_task_end": given}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(estimator, method, **given)["callback"]
            metadata = {hook: routed[hook] for hook in metadata}
        context = estimator._init_callback_context(task_name=method, max_subtasks=None)
        return cls(context, {"estimator": estimator, "X": X, "y": y}, metadata)

    @property
    def is_watched(self) -> bool:
        """Whether any callback is listening."""
        return self._context is not None

    def begin(self, name: str, n_subtasks: int = 0) -> Task:
        """Begin a subtask."""
        if not self.is_watched:
            return self
        context = self._context.subcontext(task_name=name, max_subtasks=n_subtasks)
        return Task(context, self._arguments, self._metadata)

    def end(self, fitted_attributes: Any = None) -> bool:
        """End the task, and say whether a callback asks to stop."""
        return self.is_watched and self._context.call_on_fit_task_end(
            reconstruction_attributes=fitted_attributes,
            metadata=self._metadata["on_fit_task_end"],
            **self._arguments,
        )

    @contextmanager
    def delegated_to(self, estimator: Any) -> Iterator[None]:
        """Pass the callbacks on to a sub-estimator's fit, then end the task."""
        # One that would itself be passed on, such as ProgressBar, refuses a parent.
        is_passed = self.is_watched and not any(
            hasattr(callback, "max_propagation_depth")
            for callback in callbacks_of(estimator)
        )
        context = self._context
        with (
            context.propagate_callback_context(estimator)
            if is_passed
            else nullcontext()
        ):
            yield
        self.end()
