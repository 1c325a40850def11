"""Every use of scikit-learn's private or experimental API, in one place.

These names have no public counterpart. If a release removes one, only the feature that
needs it is lost: the checking of parameters, or callbacks.
"""

from .callbacks import (
    CallbackSupportMixin,
    Task,
    callbacks_of,
    with_callbacks,
)
from .parameters import HasMethods, Interval, StrOptions, validate_params

__all__ = [
    "CallbackSupportMixin",
    "HasMethods",
    "Interval",
    "StrOptions",
    "Task",
    "callbacks_of",
    "validate_params",
    "with_callbacks",
]
