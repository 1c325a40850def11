"""Reading users' containers: numbers stay where they are, categories become codes."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from ._core.arrays import Array, Matrix, dense
from ._sklearn import is_frame, take_column

#: Rarer categories, and any beyond this many, share the bucket of unseen ones.
MAX_CATEGORIES = 1000
MIN_CATEGORY_ROWS = 2
#: The codes that stand for no category.
OTHER, MISSING = -1, -2
#: Digits among separators, as in "$1,200.50", "12%" or "2020-01-31T08:00Z" ...
_QUANTITY = re.compile(r"\W*\d[\d\WTZ]*")
#: ... can be categories if a column has no more than this many.
_MAX_QUANTITIES = 20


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
        X = np.ma.filled(X.astype(float), np.nan)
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
    requested = [] if requested is None else requested
    if np.asarray(requested).dtype.kind == "b" and len(requested) == n_columns:
        requested = np.flatnonzero(requested)
    for feature in requested:
        feature = np.asarray(feature).tolist()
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
    if is_frame(X) and not _is_all_numeric(X):
        others = [(i, dtype) for i, dtype in enumerate(X.dtypes) if i not in columns]
        columns |= {i for i, dtype in others if _holds_labels(X, i, dtype)}
    return sorted(columns)


def learn_categories(X: Any, columns: Sequence[int], rows: Array | None) -> list[Any]:
    """Return the frequent categories of each of the columns, most frequent first."""
    learned = []
    for column in columns:
        labels, counts = _labels(X, column), Counter[Any]()
        kept = labels if rows is None else map(labels.__getitem__, rows)
        for label, count in Counter(kept).items():
            counts[_category(label)] += count
        del counts[None]
        frequent = [label for label, n in counts.items() if n >= MIN_CATEGORY_ROWS]
        # Ties go by value, so that the order of the rows doesn't matter.
        frequent.sort(key=lambda label: (-counts[label], isinstance(label, str), label))
        learned.append(frequent[:MAX_CATEGORIES])
    return learned


def read_table(X: Any, columns: Sequence[int], categories: Sequence[Any]) -> Table:
    """Return the numbers in a container, and the codes of its categorical columns."""
    codes = np.empty((X.shape[0], len(columns)), np.int16)
    for index, (column, known) in enumerate(zip(columns, categories, strict=True)):
        labels = _labels(X, column)
        category_of = {label: _category(label) for label in set(labels)}
        _check_same_kind(X, column, known, {*category_of.values()} - {None})
        number_of = {None: MISSING} | {label: n for n, label in enumerate(known)}
        code_of = {k: number_of.get(v, OTHER) for k, v in category_of.items()}
        codes[:, index] = np.fromiter(map(code_of.get, labels), np.int16)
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


def refuse_missing(values: Any, message: str) -> None:
    """Raise if a vector of labels has a gap, before NumPy makes a label of it."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "kind", "O") == "O" or not isinstance(dtype, np.dtype):
        labels = np.asarray(values, dtype=object)
        if labels.ndim == 1 and any(map(is_missing, labels.tolist())):
            raise ValueError(message)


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
    if name.startswith(("categor", "enum", "dictionary")):
        return True
    if name not in ("object", "str") and not name.startswith(("string", "large_str")):
        return False
    labels = _labels(X, column)
    if name == "object" and not any(isinstance(label, str) for label in labels):
        return False
    _refuse_quantities(_column_name(X, column), labels[:: len(labels) // 2000 + 1])
    return True


def _refuse_quantities(name: Any, labels: list[Any]) -> None:
    """Refuse numbers, amounts and dates as text: as categories they would be lost."""
    distinct = set(labels)
    others = sorted(str(label) for label in distinct if not _is_number(label))
    words = [label for label in others if not _QUANTITY.fullmatch(label)]
    # Bare digits that repeat often are usually codes.
    most = _MAX_QUANTITIES if others else max(_MAX_QUANTITIES, len(labels) // 4)
    if len(distinct) > most and len(words) < 0.1 * len(distinct):
        example = f", with values such as {(words or others)[0]!r}" if others else ""
        raise ValueError(
            f"Column {name!r} holds many different numbers or dates as text{example}. "
            "Convert it to numbers, drop it, or if they really are categories, name "
            "it in categorical_features."
        )


def _is_number(label: Any) -> bool:
    try:
        float("nan" if is_missing(label) else label)
    except (TypeError, ValueError):
        return False
    return True


def _category(label: Any) -> Any:
    """Return the plain value by which a label is matched, or None if it is missing."""
    if is_missing(label):
        return None
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, float) and not label.is_integer():
        # The same category may come in either precision.
        return float(str(np.float32(label)))
    return label if isinstance(label, int | float) else str(label)


def _labels(X: Any, column: int) -> list[Any]:
    if not is_frame(X):
        return dense(X[:, [column]])[:, 0].tolist()
    labels = take_column(X, column).to_list()
    if not all(issubclass(kind, Hashable) for kind in set(map(type, labels))):
        raise TypeError(
            f"Column {X.columns[column]!r} holds lists or other containers. Each "
            "cell must be a single number or label."
        )
    return labels


def is_missing(label: Any) -> bool:
    """Say whether a value is None, NaN or pandas.NA."""
    # pandas.NA can't be compared, and pandas may not be installed.
    return label is None or type(label).__name__ == "NAType" or label != label


def _check_same_kind(X: Any, column: int, known: list[Any], labels: set[Any]) -> None:
    """Refuse numbers for strings, or the reverse: all of them would count as unseen."""
    were_text = {isinstance(label, str) for label in known}
    are_text = {isinstance(label, str) for label in labels}
    if were_text and are_text and were_text.isdisjoint(are_text):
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
    labels = [np.nan if is_missing(label) else label for label in values.tolist()]
    odd = next((label for label in labels if not isinstance(label, Real)), 0)
    if is_time or type(odd).__name__.lower().startswith(_TIMES):
        raise TypeError(
            f"Column {name!r} holds dates or times. Turn it into numbers that suit "
            "the problem, such as an age or a day of the week, or drop it."
        )
    try:
        return np.fromiter(map(float, labels), float)
    except ValueError as error:
        raise ValueError(
            f"Column {name!r} is not numeric ({error}). If it is categorical, name "
            "it in categorical_features, with preprocessing='auto'."
        ) from error
    except TypeError as error:
        raise TypeError(f"Column {name!r} is not numeric: {error}") from error
