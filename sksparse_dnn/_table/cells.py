"""One column of any container, as numbers, as times or as its distinct values."""

from collections import defaultdict
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from scipy import sparse

from .containers import REAL, Array, is_frame, number_type, objects_as_floats

#: Up to this many rows, a dict finds distinct values faster than pandas or polars.
_SHORT_COLUMN = 500


def is_missing(value: Any) -> bool:
    """Say whether a value is None, NaN, NaT or pandas.NA."""
    # pandas.NA can't be compared, and pandas may not be installed.
    return value is None or type(value).__name__ == "NAType" or value != value


def refuse_missing(values: Any, message: str) -> None:
    """Raise if a label is missing, before NumPy converts it to a string."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "kind", "O") == "O" or not isinstance(dtype, np.dtype):
        labels = np.asarray(values, dtype=object)
        if labels.ndim == 1 and any(map(is_missing, labels.tolist())):
            raise ValueError(message)


class Distinct(NamedTuple):
    """The distinct values of a column, apart from missing values."""

    values: list[Any]
    #: Each row's position in ``values``, or -1 for a gap.
    positions: Array
    #: How many of the training rows hold each value. It may be 0.
    counts: Array

    @classmethod
    def of(cls, values: list[Any], positions: Array, rows: Array | None) -> Distinct:
        """Count the values in some rows, and turn the missing ones into gaps."""
        kept = [i for i, v in enumerate(values) if type(v) is str or not is_missing(v)]
        if len(kept) < len(values):
            renumbered = np.full(len(values) + 1, -1)
            renumbered[kept] = np.arange(len(kept))
            values, positions = [values[i] for i in kept], renumbered[positions]
        counted = positions if rows is None else positions[rows]
        counts = np.bincount(counted + 1, minlength=len(values) + 1)[1:]
        return cls(values, positions, counts)

    def seen(self) -> list[Any]:
        """Return the values that occur in the training rows."""
        return [self.values[i] for i in np.flatnonzero(self.counts).tolist()]

    def spread(self, results: Any, gap: Any, dtype: Any = np.float64) -> Array:
        """Return each row's result, given one for each distinct value."""
        return np.array([*results, gap], dtype)[self.positions]


class Cells:
    """One column of X. Only the training ``rows`` are learned from or raise errors.

    An error's message is worded to follow the column's name, which the caller adds.
    """

    def __init__(self, cells: Any, rows: Array | None = None) -> None:
        #: A 1-D array, a pandas Series, or a narwhals Series of another library.
        self._cells = cells
        self.rows = rows

    @staticmethod
    def source(X: Any) -> Any:
        """Return a container in the form from which ``take`` is quickest."""
        is_wrapped = is_frame(X) and not is_pandas_dataframe(X)
        return nw.from_native(X, eager_only=True) if is_wrapped else X

    @classmethod
    def take(cls, source: Any, position: int, rows: Array | None) -> Cells:
        """Return a column of a ``source``."""
        if isinstance(source, np.ndarray | nw.DataFrame):
            return cls(source[:, position], rows)
        if sparse.issparse(source):
            return cls(source[:, [position]].toarray()[:, 0], rows)
        return cls(source.iloc[:, position], rows)

    def counted(self, values: Array) -> Array:
        """Return the entries of the training rows."""
        return values if self.rows is None else values[self.rows]

    @property
    def is_categorical(self) -> bool:
        """Whether the column's dtype says that it holds categories."""
        dtype = self._cells.dtype
        if _is_pandas(self._cells):
            return dtype.name.startswith(("category", "dictionary", "interval"))
        return isinstance(dtype, nw.Categorical | nw.Enum)

    @property
    def is_float32(self) -> bool:
        """Whether the column's dtype is a 32-bit float."""
        return number_type(self._cells.dtype) == "f"

    @cached_property
    def numbers(self) -> Array | None:
        """The column as floats, if that takes no parsing."""
        cells = self._cells
        if isinstance(cells.dtype, np.dtype) and cells.dtype == object:
            return objects_as_floats(np.asarray(cells))
        if number_type(cells.dtype) == "O":
            return None
        if _is_pandas(cells):
            return cells.to_numpy(np.float64, na_value=np.nan)
        return np.asarray(cells).astype(np.float64)

    @cached_property
    def times(self) -> tuple[Array, Any] | None:
        """The column as datetime64 or timedelta64, and its tzinfo, if it has that type.

        With a tzinfo, the values are in UTC.
        """
        cells, dtype = self._cells, self._cells.dtype
        if isinstance(dtype, np.dtype):
            return (np.asarray(cells), None) if dtype.kind in "mM" else None
        if _is_pandas(cells):
            if dtype.name.startswith("period"):
                return cells.dt.to_timestamp().to_numpy(), None
            if dtype.kind not in "mM":
                return None
            values = cells.to_numpy(f"{dtype.kind}8[us]", na_value=None)
        elif isinstance(dtype, nw.Datetime | nw.Date | nw.Duration):
            values = np.asarray(cells.to_native())
        else:
            return None
        first = int(np.isnat(values).argmin())
        value = cells.iloc[first] if _is_pandas(cells) else cells[first]
        value = value.as_py() if hasattr(value, "as_py") else value
        return values, getattr(value, "tzinfo", None)

    @cached_property
    def distinct(self) -> Distinct:
        """The column's distinct values."""
        try:
            return Distinct.of(*_factorize(self._cells), self.rows)
        except TypeError as error:
            raise TypeError(
                "holds lists, dicts or other containers, but each cell of the "
                "argument must be a string, a number or a date."
            ) from error


def _is_pandas(cells: Any) -> bool:
    return not isinstance(cells, np.ndarray | nw.Series)


def _factorize(cells: Any) -> tuple[list[Any], Array]:
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in REAL and len(cells) > _SHORT_COLUMN:
            values, positions = np.unique(cells, return_inverse=True)
            return values.tolist(), positions
        if cells.dtype.kind in "mM":
            # Nanoseconds would turn into integers.
            cells = cells.astype(f"{cells.dtype.kind}8[us]")
        return _factorize_list(cells.tolist())
    if len(cells) <= _SHORT_COLUMN:
        return _factorize_list(cells.to_list())
    if _is_pandas(cells):
        positions, values = cells.factorize()
        return values.tolist(), positions
    if isinstance(cells.dtype, nw.Categorical | nw.Enum):
        native = cells.to_native()
        if cells.implementation.is_pyarrow():
            cells = nw.from_native(
                native.cast(native.type.value_type), series_only=True
            )
        else:
            cells = cells.cast(nw.String)
    if not (cells.dtype == nw.String or cells.dtype.is_integer()):
        return _factorize_list(cells.to_list())
    distinct = cells.drop_nulls().unique()
    if distinct.is_empty():
        return [], np.full(len(cells), -1)
    values = distinct.to_list()
    numbered = cells.replace_strict(
        values, list(range(len(values))), default=-1, return_dtype=nw.Int64
    )
    return values, numbered.fill_null(-1).to_numpy()


def _factorize_list(cells: list[Any]) -> tuple[list[Any], Array]:
    position_of = defaultdict[Any, int](count().__next__)
    positions = np.fromiter(map(position_of.__getitem__, cells), np.intp, len(cells))
    return list(position_of), positions
