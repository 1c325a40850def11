"""From the arguments of ``fit`` to encoded rows and weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ._core.arrays import Array
from ._core.batches import CACHE_BYTES, BatchSource
from ._defaults import STREAM_ROWS, Shape
from ._encoding import Encoding, encoded_source
from ._preprocessing import checked_extent, learn_encoding
from ._scale_check import check_same_scale
from ._sklearn import check_sample_weight, is_frame
from ._table import (
    Table,
    as_container,
    categorical_columns,
    learn_categories,
    read_table,
)


def check_columns(fitted: Any, X: Any, name: str = "X") -> Any:
    """Return X as a container, if it has the columns that ``fitted`` has seen."""
    container = as_container(X, name)
    is_plain = type(X) is np.ndarray and not hasattr(fitted, "feature_names_in_")
    if is_plain and X.shape[1] == fitted.n_features_in_:
        return container
    try:
        validate_data(fitted, container, reset=False, skip_check_array=True)
    except ValueError as error:
        if name == "X":
            raise
        raise ValueError(
            f"{name} must have the columns of X. In a Pipeline, earlier steps don't "
            f"transform it unless it is named in transform_input. {error}"
        ) from error
    labels = _other_labels(X)
    seen, known = fitted._column_labels, set(fitted._column_labels)
    if any(new != old and new in known for new, old in zip(labels, seen, strict=False)):
        raise ValueError(f"The columns of {name} must be in the order of those in fit.")
    return container


def _other_labels(X: Any) -> list[str]:
    """Return column labels that aren't strings, which scikit-learn doesn't check."""
    if not is_frame(X) or isinstance(X.columns[0], str):
        return []
    return [str(label) for label in X.columns]


@dataclass
class Inputs:
    """The rows of one call to ``fit`` or ``partial_fit``, less those of weight 0."""

    #: A bare estimator with the fitted attributes that describe the columns.
    columns: Any
    table: Table
    rows: Array
    #: Scaled to a mean of 1, or None if they are all equal.
    weights: Array | None
    source: BatchSource

    @property
    def encoding(self) -> Encoding:
        """How the columns are encoded."""
        return self.columns._encoding

    @property
    def attributes(self) -> dict[str, Any]:
        """The fitted attributes that describe the columns."""
        return _column_attributes(self.columns)

    def shape(self, is_stream: bool) -> Shape:
        """Return what the "auto" values are chosen from."""
        n_rows, encoding = self.source.n_rows, self.encoding
        return Shape(
            max(n_rows, STREAM_ROWS * is_stream),
            n_rows,
            self.source.width,
            encoding["is_unit"],
            encoding["is_image"],
            encoding["is_sparse"],
        )

    def companion(self, X: Any, name: str) -> tuple[Table, BatchSource]:
        """Read another argument of ``fit`` that is in the same space as X."""
        encoding = self.encoding
        X = check_columns(self.columns, X, name)
        table = read_table(X, encoding["categorical"], encoding["categories"])
        rows = np.arange(X.shape[0])
        _refuse_bad_values(encoding, table, rows, name)
        check_same_scale(encoding, self.table, self.rows, table, name)
        return table, encoded_source(encoding, table, rows).cached(CACHE_BYTES // 2)


def _column_attributes(fitted: Any) -> dict[str, Any]:
    names = ("n_features_in_", "feature_names_in_", "_column_labels", "_encoding")
    return {name: getattr(fitted, name) for name in names if hasattr(fitted, name)}


def read_inputs(
    estimator: Any, X: Any, sample_weight: Any, *, known: Any, is_stream: bool
) -> Inputs:
    """Validate X, and learn its encoding unless a fitted estimator is ``known``.

    ``estimator`` is left as it is, so a fit that fails changes nothing.
    """
    columns = object.__new__(type(estimator))
    columns.preprocessing = estimator.preprocessing  # for the estimator's tags
    if known is None:
        container = as_container(X)
        validate_data(columns, container, skip_check_array=True)
        columns._column_labels = _other_labels(X)
    else:
        container = check_columns(known, X)
        vars(columns).update(_column_attributes(known))
    rows, weights = _weighted_rows(sample_weight, container.shape[0])
    if known is None:
        table, columns._encoding = _learn(estimator, container, rows, is_stream)
    else:
        encoding = known._encoding
        table = read_table(container, encoding["categorical"], encoding["categories"])
    source = encoded_source(columns._encoding, table, rows).cached()
    return Inputs(columns, table, rows, weights, source)


def _weighted_rows(sample_weight: Any, n_rows: int) -> tuple[Array, Array | None]:
    if sample_weight is None:
        return np.arange(n_rows), None
    weights = check_sample_weight(
        sample_weight, np.empty((n_rows, 0)), dtype=np.float64, ensure_non_negative=True
    )
    rows = np.flatnonzero(weights)
    weights = weights[rows] / weights.max()
    if (weights == 1).all():
        return rows, None
    return rows, (weights / weights.mean()).astype(np.float32)


def _learn(
    estimator: Any, X: Any, rows: Array, is_stream: bool
) -> tuple[Table, Encoding]:
    is_on = estimator.preprocessing is not None
    if not is_on and estimator.categorical_features is not None:
        raise ValueError("categorical_features needs preprocessing='auto'.")
    categorical = (
        categorical_columns(X, estimator.categorical_features) if is_on else []
    )
    categories = learn_categories(
        X, categorical, rows if len(rows) < X.shape[0] else None
    )
    table = read_table(X, categorical, categories)
    if len(categorical) == X.shape[1] and not any(categories):
        raise ValueError("X has nothing to learn from: no category appears twice.")
    encoding = learn_encoding(
        table,
        rows,
        categorical,
        categories,
        is_on=is_on,
        is_stream=is_stream,
        **estimator._encoding_options(),
    )
    return table, encoding


def _refuse_bad_values(
    encoding: Encoding, table: Table, rows: Array, name: str
) -> None:
    """Fail before training rather than in the middle of it."""
    try:
        checked_extent(table, rows, encoding["numeric"], encoding["is_on"])
    except ValueError as error:
        raise ValueError(str(error).replace("Input X", f"Input {name}")) from None
