"""The number, names and order of the columns that fit saw."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe

from .containers import Array, is_frame


@dataclass(frozen=True, eq=False)
class Header:
    """The columns of a container."""

    n_columns: int
    #: An object array, if the labels are strings.
    names: Array | None = None
    #: Any other labels: integers as they are, and the rest as text.
    labels: Array | None = None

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

    def label(self, column: int) -> Any:
        """Return a column's name or position, for messages."""
        labels = self.labels if self.names is None else self.names
        return column if labels is None else labels.item(column)

    def check(self, given: Header, owner: str) -> None:
        """Raise or warn, in scikit-learn's words, if other columns are given."""
        if self.names is not None and given.names is not None:
            if not np.array_equal(self.names, given.names):
                raise ValueError(_name_mismatch(set(self.names), set(given.names)))
        elif self.names is not None:
            warnings.warn(
                f"X does not have valid feature names, but {owner} was fitted with "
                "feature names",
                stacklevel=2,
            )
        elif given.names is not None:
            warnings.warn(
                f"X has feature names, but {owner} was fitted without feature names",
                stacklevel=2,
            )
        if given.n_columns != self.n_columns:
            raise ValueError(
                f"X has {given.n_columns} features, but {owner} is expecting "
                f"{self.n_columns} features as input."
            )
        old, new = (h.labels if h.names is None else h.names for h in (self, given))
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

    def to_saved(self) -> dict[str, Any]:
        """Return the header as plain data."""
        return {
            "n_columns": self.n_columns,
            "names": None if self.names is None else self.names.tolist(),
            "labels": None if self.labels is None else self.labels.tolist(),
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> Self:
        """Return the header that ``to_saved`` described."""
        n_columns = int(saved["n_columns"])
        names, labels = (
            None if saved[key] is None else np.array(saved[key], dtype)
            for key, dtype in (("names", object), ("labels", None))
        )
        if n_columns < 1 or any(
            each is not None and each.shape != (n_columns,) for each in (names, labels)
        ):
            raise ValueError(
                "The saved column names don't match the number of columns."
            )
        return cls(n_columns, names, labels)


def _name_mismatch(fitted: set[str], given: set[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    for title, names in (
        ("Feature names unseen at fit time:", sorted(given - fitted)),
        ("Feature names seen at fit time, yet now missing:", sorted(fitted - given)),
    ):
        if names:
            shown = names[:5] + ["..."] * (len(names) > 5)
            lines += [title, *(f"- {name}" for name in shown)]
    if fitted == given:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join(lines) + "\n"
