"""The number, names and order of the columns that fit saw."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .containers import Array, is_frame
from .records import Record


@dataclass(frozen=True, eq=False)
class Header(Record):
    """The columns of a container."""

    n_columns: int
    #: An object array, if the labels are strings.
    names: Annotated[Array | None, object] = None
    #: Any other labels: integers as they are, and the rest as text.
    labels: Annotated[Array | None, None] = None

    @classmethod
    def of(cls, X: Any) -> Self:
        """Return the header of a container."""
        if not is_frame(X):
            return cls(X.shape[1])
        if is_polars_dataframe(X):
            return cls(X.width, names=np.array(X.columns, dtype=object))
        if is_pandas_dataframe(X):
            if not X.columns.is_unique:
                repeated = X.columns[X.columns.duplicated()].unique().tolist()
                raise ValueError(
                    f"Expected unique column names, but {repeated} repeat."
                )
            labels = np.asarray(X.columns)
        else:
            labels = np.array(nw.from_native(X, eager_only=True).columns, dtype=object)
        if labels.dtype.kind in "iu":
            return cls(len(labels), labels=labels)
        types = set(map(type, labels))
        if types == {str}:
            return cls(len(labels), names=labels)
        text = np.array(list(map(str, labels)), dtype=object)
        if all(issubclass(kind, str) for kind in types):
            return cls(len(labels), names=text)
        if str in types:
            raise TypeError(
                "Feature names are only supported if all input features have string "
                f"names, but your input has {sorted(t.__name__ for t in types)} as "
                "column name types. Convert them, as with "
                "X.columns = X.columns.astype(str)."
            )
        return cls(len(labels), labels=text.astype(str))

    @property
    def any_labels(self) -> Array | None:
        """The labels of a frame's columns, whether or not they are strings."""
        return self.labels if self.names is None else self.names

    def label(self, column: int) -> Any:
        """Return a column's name or position, for messages."""
        return column if self.any_labels is None else self.any_labels.item(column)

    def check(self, X: Any, owner: str) -> None:
        """Raise or warn, in scikit-learn's words, if a container has other columns."""
        given = Header.of(X)
        has_same_names = np.array_equal(self.names, given.names)  # type: ignore[arg-type]
        if not has_same_names or given.n_columns != self.n_columns:
            if given.names is not None and is_pandas_dataframe(X):
                # scikit-learn takes no subclass of str for a name.
                X = X.set_axis(given.names, axis=1)
            fitted = type(owner, (BaseEstimator,), {})()
            fitted.n_features_in_ = self.n_columns
            fitted.feature_names_in_ = self.names
            validate_data(fitted, X, reset=False, skip_check_array=True)
        old, new = self.any_labels, given.any_labels
        if old is not None and new is not None and not np.array_equal(old, new):
            old, new = old.astype(str), new.astype(str)
            if np.isin(new[new != old], old).any():
                raise ValueError("The columns must be in the order of those in fit.")

    def positions(self, categorical_features: Any) -> list[int]:
        """Return the columns that names, positions or a mask stand for."""
        if categorical_features is None:
            return []
        n_columns = self.n_columns
        features = list(categorical_features)
        if np.asarray(features).dtype.kind == "b" and len(features) == n_columns:
            return np.flatnonzero(features).tolist()
        names = [] if self.names is None else self.names.tolist()
        position_of = dict(zip(names, range(n_columns), strict=False))
        columns = set()
        for feature in features:
            feature = np.asarray(feature).tolist()
            if isinstance(feature, str) and feature in position_of:
                columns.add(position_of[feature])
            elif type(feature) is int and -n_columns <= feature < n_columns:
                columns.add(feature % n_columns)
            else:
                raise ValueError(
                    f"categorical_features holds {feature!r}, which is no column of X. "
                    f"Give column names of a DataFrame, positions below {n_columns}, "
                    f"or a boolean mask of length {n_columns}."
                )
        return sorted(columns)

    def is_sound(self) -> bool:
        given = [each for each in (self.names, self.labels) if each is not None]
        return self.n_columns > 0 and all(e.shape == (self.n_columns,) for e in given)
