"""From users' ``y`` to the network's targets, and from its outputs back."""

from typing import Any, TypeAlias

import numpy as np
from scipy.special import logit
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from ._core.arrays import Array, dense
from ._core.network import Targets
from ._table import refuse_missing

#: Plain data on the outputs: their "loss", and "classes" or "offset" and "scale".
Outputs: TypeAlias = dict[str, Any]


def _check_length(y: Array, n_rows: int, name: str) -> None:
    if len(y) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: "
            f"X{name[1:]} has {n_rows} and {name} has {len(y)}."
        )


def read_labels(y: Any, n_rows: int, name: str = "y") -> Array:
    """Return one label per row, or a matrix of 0 and 1 for several."""
    refuse_missing(y, f"{name} has missing labels. Pass such rows as X_unlabeled.")
    y = dense(
        check_array(
            y, accept_sparse="csr", ensure_2d=False, dtype=None, input_name=name
        )
    )
    _check_length(y, n_rows, name)
    if y.ndim == 2 and y.shape[1] > 1:
        if not np.isin(y, (0, 1)).all():
            raise ValueError(
                f"{name} has several columns, so it must hold only 0 and 1 "
                f"(multilabel), but its type is {type_of_target(y)!r}."
            )
        return y
    y = column_or_1d(y, warn=True)
    if y.dtype.kind not in "iubU":
        check_classification_targets(y)
    return y


def learn_classes(y: Array, loss: str, classes: Any = None) -> Outputs:
    """Describe a classifier's outputs."""
    is_multilabel = y.ndim == 2
    if is_multilabel:
        classes = np.arange(y.shape[1])
    classes = np.unique(y if classes is None else classes)
    if len(classes) < 2:
        raise ValueError("y must hold at least 2 classes, but has only one class.")
    log_loss = "binary" if is_multilabel else "softmax"
    return {
        "loss": log_loss if loss == "log_loss" else "logistic_squared",
        "classes": classes,
        "label_dtype": y.dtype.str if is_multilabel else None,
        # The weight seen so far without and with each class, for class_weight.
        "counts": np.zeros((2, len(classes))),
    }


def class_targets(outputs: Outputs, y: Array, name: str = "y") -> Targets:
    """Return labels as targets."""
    classes = outputs["classes"]
    if outputs["label_dtype"] is not None:
        if y.shape[1:] != classes.shape:
            raise ValueError(f"{name} must have {len(classes)} columns, one per label.")
        return Targets(y.astype(np.float32), len(classes), outputs["loss"])
    if y.ndim == 2:
        raise ValueError(
            f"{name} must hold one class per row, as during the first fit."
        )
    present, inverse = np.unique(y, return_inverse=True)
    number_of = {label: number for number, label in enumerate(classes.tolist())}
    if unknown := [label for label in present.tolist() if label not in number_of]:
        raise ValueError(
            f"{name} holds classes that the model doesn't have: {unknown[:10]}. Its "
            f"classes are {classes[:10].tolist()}{', ...' * (len(classes) > 10)}."
        )
    numbers = np.array([number_of[label] for label in present.tolist()])
    return Targets(numbers[inverse], len(classes), outputs["loss"])


def counted(outputs: Outputs, targets: Targets, weights: Array | None) -> Outputs:
    """Return ``outputs`` with these rows added to the counts of the classes."""
    values = targets.values
    weights = np.ones(len(values)) if weights is None else weights.astype(float)
    if values.ndim == 1:
        present: Array = np.bincount(values, weights, minlength=targets.n_outputs)
    else:
        present = weights @ values
    added = np.stack([weights.sum() - present, present])
    return {**outputs, "counts": outputs["counts"] + added}


def class_weights(outputs: Outputs, targets: Targets, class_weight: Any) -> Array:
    """Return each row's class weight, scaled to a mean of about 1 in training.

    A row with several labels gets the mean of their weights, and 1 with none.
    """
    classes, counts = outputs["classes"], outputs["counts"][1]
    if class_weight == "balanced":
        per_class = 1 / np.where(counts > 0, counts, counts.max() + 1)
    else:
        per_class = compute_class_weight(class_weight, classes=classes, y=classes)
        if not (
            np.isfinite(per_class).all() and per_class.min() >= 0 < per_class.max()
        ):
            raise ValueError("class_weight must be finite, at least 0 and not all 0.")
    if (total := per_class @ counts) > 0:
        per_class = per_class * counts.sum() / total
    values = targets.values
    if values.ndim == 1:
        return per_class[values].astype(np.float32)
    n_labels = values.sum(axis=1)
    means = values @ per_class / n_labels.clip(1)
    return np.where(n_labels > 0, means, 1).astype(np.float32)


def read_values(y: Any, n_rows: int, name: str = "y") -> Array:
    """Return regression targets as float64."""
    y = check_array(y, ensure_2d=False, dtype=np.float64, input_name=name)
    _check_length(y, n_rows, name)
    return y


def learn_values(
    y: Array, loss: str, weights: Array | None, is_stream: bool
) -> Outputs:
    """Describe a regressor's outputs, which are scaled to a size of about 1."""
    columns = y.reshape(len(y), -1)
    mean = np.average(columns, axis=0, weights=weights)
    if loss == "poisson":
        offset, scale = np.zeros_like(mean), mean
    else:
        reach = np.abs(columns - mean).max(axis=0).clip(1e-300)
        variance = np.average(((columns - mean) / reach) ** 2, axis=0, weights=weights)
        offset, scale = mean, reach * np.sqrt(variance) * (np.ptp(columns, axis=0) > 0)
    if is_stream:
        scale = np.where(scale > 0, scale, np.abs(offset).clip(1))
    return {
        "loss": "poisson" if loss == "poisson" else "half_squared",
        "offset": offset,
        "scale": scale,
        "is_flat": y.ndim == 1,
    }


def value_targets(outputs: Outputs, y: Array, name: str = "y") -> Targets:
    """Return values as targets."""
    columns, scale = y.reshape(len(y), -1), outputs["scale"]
    if columns.shape[1] != len(scale):
        raise ValueError(f"{name} must have {len(scale)} columns, as in the first fit.")
    if outputs["loss"] == "poisson" and columns.min() < 0:
        raise ValueError(f"loss='poisson' needs {name} to have no negative values.")
    scaled = (columns - outputs["offset"]) / np.where(scale > 0, scale, 1)
    return Targets(scaled.astype(np.float32), len(scale), outputs["loss"])


def prior_scores(outputs: Outputs) -> Array | float:
    """Return the output biases of a model that knows only how common each class is."""
    if "classes" not in outputs:
        return 0.0
    absent, present = outputs["counts"] + 1
    if outputs["loss"] == "softmax":
        return np.log(present / present.mean())[:, None]
    return logit(present / (absent + present))[:, None]
