"""Reading users' containers: numbers stay where they are, categories become codes."""

from collections import Counter
from collections.abc import Sequence
from itertools import repeat
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ._core.arrays import Array, Matrix, dense
from ._sklearn import is_frame, take_column

#: Rarer categories, and any beyond this many, share the bucket of unseen ones.
MAX_CATEGORIES = 255
MIN_CATEGORY_ROWS = 2
#: The codes that stand for no category.
OTHER, MISSING = -1, -2


class Table(NamedTuple):
    """Validated rows, in the columns of X."""

    #: Dense or CSR, of any numeric type. Categorical columns may hold anything.
    values: Matrix
    #: One column of category numbers for each categorical column.
    codes: Array

    def take(self, rows: Array | slice) -> "Table":
        """Return some of the rows."""
        return Table(self.values[rows], self.codes[rows])


def as_container(X: Any, name: str = "X") -> Any:
    """Return X as a DataFrame, or as a 2-D dense or CSR array, without copying."""
    if is_frame(X):
        if 0 in X.shape:
            check_array(np.empty(X.shape), input_name=name)
        return X
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = X.astype(float).filled(np.nan)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        # NumPy would turn the numbers beside a string into strings too.
        X = np.asarray(X, dtype=object)
    X = check_array(
        X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name=name
    )
    return sparse.csr_array(X) if sparse.issparse(X) else X


def categorical_columns(X: Any, requested: Any) -> list[int]:
    """Return the columns that are categorical by their type, or by request."""
    n_columns = X.shape[1]
    names = list(X.columns) if is_frame(X) else []
    columns = set()
    if is_frame(X) and not _is_all_numeric(X):
        columns = {i for i, dtype in enumerate(X.dtypes) if _holds_labels(X, i, dtype)}
    requested = np.asarray([] if requested is None else requested)
    if requested.dtype.kind == "b" and requested.shape == (n_columns,):
        requested = np.flatnonzero(requested)
    for feature in requested.tolist():
        if isinstance(feature, str) and feature in names:
            columns.add(names.index(feature))
        elif type(feature) is int and -n_columns <= feature < n_columns:
            columns.add(feature % n_columns)
        else:
            raise ValueError(
                f"categorical_features holds {feature!r}, which is no column of X. "
                f"Give column names of a DataFrame, positions below {n_columns}, or "
                f"a boolean mask of length {n_columns}."
            )
    return sorted(columns)


def learn_categories(X: Any, columns: Sequence[int], rows: Array | None) -> list[Any]:
    """Return the frequent categories of each of the columns, most frequent first."""
    learned = []
    for column in columns:
        labels = _labels(X, column)
        counts = Counter(labels if rows is None else map(labels.__getitem__, rows))
        frequent = [
            label.item() if isinstance(label, np.generic) else label
            for label, count in counts.items()
            if count >= MIN_CATEGORY_ROWS and not _is_missing(label)
        ]
        for label in frequent:
            if not isinstance(label, str | int | float):
                raise TypeError(
                    f"Column {_column_name(X, column)!r} holds a category of type "
                    f"{type(label).__name__}. Categories must be strings or numbers."
                )
        # Ties go by value, so that the order of the rows doesn't matter.
        frequent.sort(key=lambda label: (-counts[label], isinstance(label, str), label))
        learned.append(frequent[:MAX_CATEGORIES])
    return learned


def read_table(X: Any, columns: Sequence[int], categories: Sequence[Any]) -> Table:
    """Return the numbers in a container, and the codes of its categorical columns."""
    codes = np.empty((X.shape[0], len(columns)), np.int16)
    for index, (column, known) in enumerate(zip(columns, categories, strict=True)):
        labels = _labels(X, column)
        code_of = {label: code for code, label in enumerate(known)}
        if labels and known:
            _check_same_kind(X, column, known, set(labels))
        code_of.update({label: MISSING for label in set(labels) if _is_missing(label)})
        codes[:, index] = np.fromiter(map(code_of.get, labels, repeat(OTHER)), np.int16)
    if not is_frame(X) and X.dtype.kind in "fiub":
        return Table(X, codes)
    if is_frame(X) and _is_all_numeric(X):
        values = X.to_numpy()
        if values.dtype.kind in "fiub":
            return Table(values, codes)
    values = np.zeros(X.shape, order="F")
    for column in set(range(X.shape[1])).difference(columns):
        values[:, column] = _numbers(X, column)
    return Table(values, codes)


def output_dtype(X: Any) -> str:
    """Return "float32" if all of a container's numbers are, and else "float64"."""
    if not is_frame(X):
        return "float32" if X.dtype == np.float32 else "float64"
    kinds = {kind for kind in _type_names(X) if kind.startswith(_NUMERIC)}
    return "float32" if kinds == {"float32"} else "float64"


_NUMERIC = ("float", "int", "uint", "bool")
_TIMES = ("date", "time", "duration", "period", "interval")


def _type_names(X: Any) -> set[str]:
    return {str(dtype).lower() for dtype in set(X.dtypes)}


def _is_all_numeric(X: Any) -> bool:
    return all(
        name.startswith(_NUMERIC) and not name.startswith(_TIMES)
        for name in _type_names(X)
    )


def _column_name(X: Any, column: int) -> Any:
    return X.columns[column] if is_frame(X) else column


def _holds_labels(X: Any, column: int, dtype: Any) -> bool:
    name = str(dtype).lower()
    if name == "object":
        return any(isinstance(label, str) for label in _labels(X, column))
    return name.startswith(("categor", "enum", "str", "large_str", "dictionary"))


def _labels(X: Any, column: int) -> list[Any]:
    if is_frame(X):
        return take_column(X, column).to_list()
    return dense(X[:, [column]])[:, 0].tolist()


def _is_missing(label: Any) -> bool:
    # pandas.NA can't be compared, and pandas may not be installed.
    return label is None or type(label).__name__ == "NAType" or label != label


def _check_same_kind(X: Any, column: int, known: list[Any], labels: set[Any]) -> None:
    """Refuse numbers for strings, or the reverse: all of them would count as unseen."""
    were_text = {isinstance(label, str) for label in known}
    are_text = {isinstance(label, str) for label in labels if not _is_missing(label)}
    if are_text and were_text.isdisjoint(are_text):
        then, now = ("strings", "numbers")[:: 1 if True in were_text else -1]
        raise ValueError(
            f"The categories of column {_column_name(X, column)!r} were {then} "
            f"during fit, and are {now} now."
        )


def _numbers(X: Any, column: int) -> Array:
    name = _column_name(X, column)
    series = take_column(X, column) if is_frame(X) else X[:, column]
    is_time = str(series.dtype).lower().startswith(_TIMES)
    values = np.asarray(series)
    if values.dtype.kind in "fiub" and not is_time:
        return values
    labels = [np.nan if _is_missing(label) else label for label in values.tolist()]
    odd = next((label for label in labels if not isinstance(label, Real)), 0)
    if is_time or type(odd).__name__.lower().startswith(_TIMES):
        raise TypeError(
            f"Column {name!r} holds dates or times. Turn it into numbers that suit "
            "the problem, such as an age or a day of the week, or drop it."
        )
    try:
        return np.array(labels, dtype=float)
    except ValueError as error:
        raise ValueError(
            f"Column {name!r} is not numeric ({error}). If it is categorical, name "
            "it in categorical_features, with preprocessing='auto'."
        ) from error
    except TypeError as error:
        raise TypeError(f"Column {name!r} is not numeric: {error}") from error
