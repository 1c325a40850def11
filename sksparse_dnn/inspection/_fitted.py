"""Reading weights and names from our estimator, wherever it is wrapped."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._estimators.wrappers import locate, unwrap
from ._drawing import checked_names


def fitted(estimator: Any) -> Any:
    """Return our estimator inside ``estimator``, which must be fitted."""
    ours, _ = unwrap(estimator)
    check_is_fitted(ours)
    return ours


def fitted_network(estimator: Any) -> Any:
    """Return our fitted classifier or regressor inside ``estimator``."""
    ours = fitted(estimator)
    if not hasattr(ours, "collective_weights_"):
        raise TypeError(
            f"Expected a classifier or a regressor, but got {type(ours).__name__}."
        )
    return ours


def checked_rows(estimator: Any, X: Any, name: str = "X") -> Any:
    """Return X as it reaches our estimator, if it has the columns that fit saw."""
    ours, X = unwrap(estimator, X)
    return ours._model.layout.table.check(X, name, owner=type(ours).__name__)


def layer_weights(ours: Any, layer: int) -> Array:
    """Return a layer's weights as (inputs, units); an RBM has the one layer."""
    layers = [ours.components_.T] if hasattr(ours, "components_") else ours.coefs_
    check_scalar(
        layer, "layer", Integral, min_val=-len(layers), max_val=len(layers) - 1
    )
    return layers[layer]


def column_names(estimator: Any, given: Any) -> Array:
    """Return the names of the columns that reach our estimator."""
    ours = fitted(estimator)
    if given is None:
        given = getattr(ours, "feature_names_in_", None)
    if given is None and (found := locate(estimator)):
        # A Pipeline passes arrays on, but its steps can say what the columns are.
        for step in found[0]:
            can_name = hasattr(step, "get_feature_names_out")
            was_named = hasattr(step, "feature_names_in_")
            passed_on: Any = None if was_named else given
            try:
                given = step.get_feature_names_out(passed_on) if can_name else None
            except AttributeError:
                # A nested step, such as a ColumnTransformer's, has no names.
                given = None
    return checked_names(given, ours.n_features_in_, "feature_names", "x")


def output_names(ours: Any) -> Array:
    """Return a name for each output of a classifier or regressor."""
    if hasattr(ours, "classes_"):
        return checked_names(ours.classes_, ours.n_outputs_, "classes_")
    if (outputs := ours._model.outputs).has_levels:
        return np.array([f"quantile {level:g}" for level in outputs.levels], object)
    return checked_names(None, ours.n_outputs_, "output_names", "y")


def is_binary(ours: Any) -> bool:
    """Say whether an estimator tells two classes apart."""
    is_multilabel = getattr(ours._model.outputs, "label_dtype", None) is not None
    return len(getattr(ours, "classes_", ())) == 2 and not is_multilabel


def chosen_output(ours: Any, target: Any, sizes: Any) -> int:
    """Return the position of a target, by default that with the largest size."""
    if target is None:
        return 1 if is_binary(ours) else int(np.argmax(sizes))
    known = np.asarray(getattr(ours, "classes_", range(ours.n_outputs_))).tolist()
    if target not in known:
        raise ValueError(f"target must be one of {known}, but got {target!r}.")
    return known.index(target)


def output_label(ours: Any, output: int) -> str:
    """Return what an output is, for an axis."""
    name = output_names(ours)[output]
    if hasattr(ours, "classes_"):
        return f"probability of “{name}”"
    return "prediction" if ours.n_outputs_ == 1 else f"prediction of {name}"
