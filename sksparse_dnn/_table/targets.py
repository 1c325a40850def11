"""From users' ``y`` to a network's targets, and from its outputs back."""

from copy import replace
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import logit, ndtri
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from .._core.arrays import Array, dense
from .._core.equations.losses import Loss
from .cells import refuse_missing


def _check_length(y: Array, n_rows: int, name: str) -> None:
    if len(y) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: "
            f"X{name[1:]} has {n_rows} and {name} has {len(y)}."
        )


def _median_and_spread(y: Array, weights: Array | None) -> tuple[float, float]:
    """Return a centre and a size that wild values hardly move.

    On normal data they are the mean and the standard deviation.
    """
    weights = np.ones(len(y)) if weights is None else weights
    median = np.quantile(y, 0.5, weights=weights, method="inverted_cdf")
    if not (differs := y != median).any():
        return median, 0.0
    distances, weights = np.abs(y - median)[differs], weights[differs]
    middle, tail = np.quantile(
        distances, [0.5, 0.9], weights=weights, method="inverted_cdf"
    )
    return median, min(tail, 20 * middle) / ndtri(0.95)


@dataclass(frozen=True)
class Classes:
    """A classifier's outputs: one for each class, or for each label."""

    loss_name: str
    classes: Array
    #: The dtype of a multilabel y, and None if each row has one class.
    label_dtype: str | None
    #: Of shape (2, classes): the total weight of the rows outside and in each class.
    counts: Array
    needs_calibration = False

    @staticmethod
    def read(y: Any, n_rows: int, name: str = "y") -> Array:
        """Return one label per row, or a matrix of 0 and 1 for several."""
        is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iubU"
        if not is_plain:
            refuse_missing(
                y, f"{name} has missing labels. Pass such rows as X_unlabeled."
            )
            options = {"accept_sparse": "csr", "ensure_2d": False, "dtype": None}
            y = dense(check_array(y, **options, input_name=name))
        _check_length(y, n_rows, name)
        if y.ndim == 2 and y.shape[1] > 1:
            if not np.isin(y, (0, 1)).all():
                raise ValueError(
                    f"{name} has several columns, so it must hold only 0 and 1 "
                    f"(multilabel), but its type is {type_of_target(y)!r}."
                )
        elif (
            not is_plain and (y := column_or_1d(y, warn=True)).dtype.kind not in "iubU"
        ):
            check_classification_targets(y)
        return y

    @classmethod
    def learn(cls, y: Array, loss: str, classes: Any) -> Self:
        """Describe the outputs, before any row is counted."""
        is_multilabel = y.ndim == 2
        if is_multilabel:
            classes = np.arange(y.shape[1])
        classes = np.unique(y if classes is None else classes)
        if len(classes) < 2:
            raise ValueError("y must hold at least 2 classes, but has only one class.")
        log_loss = "binary" if is_multilabel else "softmax"
        name = log_loss if loss == "log_loss" else "logistic_squared"
        dtype = y.dtype.str if is_multilabel else None
        return cls(name, classes, dtype, np.zeros((2, len(classes))))

    @property
    def width(self) -> int:
        """The number of output units."""
        return len(self.classes)

    @property
    def loss(self) -> Loss:
        """The loss on those units."""
        return Loss.of(self.loss_name, self.width)

    def encode(self, y: Array, name: str = "y") -> Array:
        """Return class numbers, or the matrix of several labels."""
        classes = self.classes
        if self.label_dtype is not None:
            if y.shape[1:] != classes.shape:
                raise ValueError(
                    f"{name} must have {len(classes)} columns, one per label."
                )
            return y
        if y.ndim == 2:
            raise ValueError(
                f"{name} must hold one class per row, as during the first fit."
            )
        present, inverse = np.unique(y, return_inverse=True)
        number_of = {label: number for number, label in enumerate(classes.tolist())}
        if unknown := [label for label in present.tolist() if label not in number_of]:
            raise ValueError(
                f"{name} holds classes that the model doesn't have: {unknown[:10]}. "
                f"Its classes are {classes[:10].tolist()}"
                f"{', ...' * (len(classes) > 10)}."
            )
        return np.array([number_of[label] for label in present.tolist()])[inverse]

    def counted(self, encoded: Array, weights: Array | None) -> Classes:
        """Return the outputs with some rows added to the counts."""
        weights = np.ones(len(encoded)) if weights is None else weights.astype(float)
        if encoded.ndim == 1:
            present: Array = np.bincount(encoded, weights, minlength=self.width)
        else:
            present = weights @ encoded
        return replace(self, counts=self.counts + [weights.sum() - present, present])  # noqa: RUF005

    def row_weights(self, encoded: Array, class_weight: Any) -> Array:
        """Return each row's class weight, scaled to a mean of about 1 in training.

        A row with several labels gets the mean of their weights, and 1 with none.
        """
        classes, counts = self.classes, self.counts[1]
        if class_weight == "balanced":
            per_class = 1 / np.where(counts > 0, counts, counts.max() + 1)
        else:
            per_class = compute_class_weight(class_weight, classes=classes, y=classes)
            if not (
                np.isfinite(per_class).all() and per_class.min() >= 0 < per_class.max()
            ):
                raise ValueError(
                    "class_weight must be finite, at least 0 and not all 0."
                )
        if (total := per_class @ counts) > 0:
            per_class = per_class * counts.sum() / total
        if encoded.ndim == 1:
            return per_class[encoded]
        n_labels = encoded.sum(axis=1)
        return np.where(n_labels > 0, encoded @ per_class / n_labels.clip(1), 1)

    def prior_scores(self) -> Array:
        """Return the scores of a model that knows only how common each class is."""
        absent, present = self.counts + 1
        if self.loss_name == "softmax":
            return np.log(present / present.mean())
        return logit(present / (absent + present))

    def decode(self, mean: Array) -> Array:
        """Return probabilities, given the networks' mean output."""
        mean = np.maximum(mean, np.finfo(mean.dtype).tiny, out=mean)
        if self.loss_name == "logistic_squared" and self.label_dtype is None:
            mean /= mean.sum(axis=1, keepdims=True)
        return mean

    def labels(self, mean: Array) -> Array:
        """Return the likeliest class, or each label that is more likely than not."""
        if self.label_dtype is not None:
            return (mean > 0.5).astype(self.label_dtype)
        return self.classes[mean.argmax(axis=1)]


@dataclass(frozen=True)
class Values:
    """A regressor's outputs, which are its targets scaled to a size of about 1."""

    loss_name: str
    offset: Array
    scale: Array
    #: Whether predictions are a vector.
    is_flat: bool
    #: Under the pinball loss, the quantile that each output estimates.
    levels: Array = field(default_factory=lambda: np.empty(0))
    #: Whether the outputs are several quantiles of one target.
    has_levels: bool = False

    @staticmethod
    def read(y: Any, n_rows: int, name: str = "y") -> Array:
        """Return regression targets as float64."""
        is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiu"
        if not (is_plain and np.isfinite(y).all()):
            y = check_array(y, ensure_2d=False, dtype=np.float64, input_name=name)
        _check_length(y, n_rows, name)
        return y.astype(np.float64, copy=False)

    @classmethod
    def learn(
        cls,
        y: Array,
        loss: str,
        weights: Array | None,
        is_stream: bool,
        quantile: Any = 0.5,
    ) -> Self:
        """Describe the outputs. ``quantile`` matters only to its own loss."""
        columns = y.reshape(len(y), -1)
        is_pinball = loss in ("quantile", "absolute_error")
        offset = np.average(columns, axis=0, weights=weights)
        if loss == "poisson":
            scale = offset
            offset = np.zeros_like(scale)
        elif is_pinball:
            pairs = [_median_and_spread(column, weights) for column in columns.T]
            offset, scale = np.transpose(pairs)
        else:
            reach = np.abs(columns - offset).max(axis=0).clip(1e-300)
            variance = np.average(((columns - offset) / reach) ** 2, 0, weights)
            scale = reach * np.sqrt(variance) * (np.ptp(columns, axis=0) > 0)
        if is_stream:
            scale = np.where(scale > 0, scale, np.abs(offset).clip(1))
        if not is_pinball:
            name = "poisson" if loss == "poisson" else "half_squared"
            return cls(name, offset, scale, y.ndim == 1)
        levels = np.array(quantile if loss == "quantile" else 0.5, float)
        if levels.ndim > 1 or not (levels.size and ((levels > 0) & (levels < 1)).all()):
            raise ValueError(
                "quantile must be a number or a list of numbers in (0, 1), got "
                f"{quantile!r}."
            )
        if not levels.ndim:
            return cls(
                "pinball", offset, scale, y.ndim == 1, np.full(len(scale), levels)
            )
        if len(scale) > 1:
            raise ValueError("A list of quantiles needs y to have a single column.")
        offset, scale = np.repeat([offset, scale], len(levels), axis=1)
        return cls("pinball", offset, scale, False, levels, has_levels=True)

    @property
    def n_targets(self) -> int:
        """The number of columns of y."""
        return 1 if self.has_levels else self.width

    @property
    def needs_calibration(self) -> bool:
        """Whether the output biases are set again after training."""
        return self.loss_name in ("poisson", "pinball")

    def woken(self, y: Array, weights: Array | None, is_stream: bool) -> Values:
        """Give a scale to each target that has been constant so far."""
        if self.scale.all() or y.size != len(y) * self.n_targets:
            return self
        loss = "absolute_error" if self.loss_name == "pinball" else self.loss_name
        new = self.learn(y, loss, weights, is_stream).scale
        return replace(self, scale=np.where(self.scale > 0, self.scale, new))

    @property
    def width(self) -> int:
        """The number of output units."""
        return len(self.scale)

    @property
    def loss(self) -> Loss:
        """The loss on those units."""
        return Loss.of(self.loss_name, self.width, self.levels)

    def encode(self, y: Array, name: str = "y") -> Array:
        """Return the targets of the output units."""
        columns, scale = y.reshape(len(y), -1), self.scale
        if columns.shape[1] != self.n_targets:
            raise ValueError(
                f"{name} must have {self.n_targets} columns, as in the first fit."
            )
        if self.loss_name == "poisson" and columns.min() < 0:
            raise ValueError(f"loss='poisson' needs {name} to have no negative values.")
        return (columns - self.offset) / np.where(scale > 0, scale, 1)

    def prior_scores(self) -> Array:
        """Return the scores of a model that knows only the targets' means."""
        return ndtri(self.levels) if len(self.levels) else np.zeros(self.width)

    def decode(self, mean: Array) -> Array:
        """Return predictions, given the networks' mean output.

        They keep its dtype, unless float32 would blur the targets' differences.
        """
        values = mean * self.scale + self.offset
        if self.has_levels:
            # Sorting keeps the quantiles from crossing, and can only lower their loss.
            values[:, np.argsort(self.levels)] = np.sort(values, axis=1)
        if mean.dtype == np.float32:
            is_fine = (np.abs(self.offset) < 1e3 * self.scale) & (self.scale < 1e30)
            if np.all(is_fine & (self.scale > 1e-30)):
                values = values.astype(np.float32)
        return values[:, 0] if self.is_flat else values
