"""Checking parameters, with scikit-learn's own messages and type of error."""

from typing import Any

from sklearn import get_config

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
    """Check some of an estimator's parameters."""
    if not get_config()["skip_parameter_validation"]:
        constraints = getattr(estimator, "_parameter_constraints", {})
        validate_parameter_constraints(constraints, params, type(estimator).__name__)
