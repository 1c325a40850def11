"""One column of any container, as numbers, as times or as its distinct values."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from scipy import sparse

from .containers import REAL, Array, is_frame, number_type, objects_as_floats
from .spellings import as_python_time, is_blank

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
    #: How many of the training rows hold none.
    n_gaps: int
    #: Whether the values were float32, and may have been rounded to that.
    is_float32: bool = False

    @classmethod
    def of(cls, values: list[Any], positions: Array, rows: Array | None) -> Distinct:
        """Count the values in some rows, and turn the missing ones into gaps."""
        kept = [i for i, v in enumerate(values) if type(v) is str or not is_missing(v)]
        if len(kept) < len(values):
            renumbered = np.full(len(values) + 1, -1)
            renumbered[kept] = np.arange(len(kept))
            values = [values[i] for i in kept]
            positions = renumbered[positions]
        counted = positions if rows is None else positions[rows]
        counts = np.bincount(counted + 1, minlength=len(values) + 1)
        return cls(values, positions, counts[1:], int(counts[0]))

    def seen(self) -> list[Any]:
        """Return the values that occur in the training rows."""
        return [self.values[i] for i in np.flatnonzero(self.counts).tolist()]

    def items(self) -> Iterator[tuple[Any, int]]:
        """Yield the values that occur in the training rows, with their counts."""
        return zip(self.seen(), self.counts[self.counts > 0].tolist(), strict=True)

    def spread(self, results: Any, gap: Any, dtype: Any = np.float64) -> Array:
        """Return each row's result, given one for each distinct value."""
        return np.array([*results, gap], dtype)[self.positions]


class Cells:
    """One column of X. Only the training ``rows`` are learned from or raise errors.

    An error's message is worded to follow the column's name, which the caller adds.
    """

    def __init__(self, cells: Any, position: int, rows: Array | None = None) -> None:
        #: A 1-D array, a pandas Series, or a narwhals Series of another library.
        self._cells = cells
        self.position = position
        self.rows = rows

    @classmethod
    def of(cls, X: Any, rows: Array | None = None) -> Callable[[int], Cells]:
        """Return a function that gives the cells of a container's column."""
        if is_pandas_dataframe(X):
            return lambda position: cls(X.iloc[:, position], position, rows)
        if sparse.issparse(X):
            return lambda at: cls(X[:, [at]].toarray()[:, 0], at, rows)
        source = nw.from_native(X, eager_only=True) if is_frame(X) else X
        return lambda position: cls(source[:, position], position, rows)

    def __len__(self) -> int:
        return len(self._cells)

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
        cells = self._cells
        dtype = cells.dtype
        if isinstance(dtype, np.dtype):
            return (np.asarray(cells), None) if dtype.kind in "mM" else None
        if _is_pandas(cells):
            if dtype.name.startswith("period"):
                return cells.dt.to_timestamp().to_numpy(), None
            if dtype.kind not in "mM":
                return None
            if hasattr(dtype, "pyarrow_dtype"):
                values = np.asarray(cells.array.__arrow_array__())
            else:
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
            distinct = Distinct.of(*_factorize(self._cells), self.rows)
        except TypeError as error:
            raise TypeError(
                "holds lists, dicts or other containers, but each cell of the "
                "argument must be a string, a number or a date."
            ) from error
        return distinct._replace(is_float32=number_type(self._cells.dtype) == "f")

    @cached_property
    def written(self) -> list[Any]:
        """The distinct values of the training rows, apart from blanks."""
        return [value for value in self.distinct.seen() if not is_blank(value)]

    @property
    def is_written(self) -> Array:
        """Whether each row holds something else than a gap or a blank."""
        return ~self.distinct.spread(map(is_blank, self.distinct.values), True, bool)


def _is_pandas(cells: Any) -> bool:
    return not isinstance(cells, np.ndarray | nw.Series)


def _factorize(cells: Any) -> tuple[list[Any], Array]:
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in REAL and len(cells) > _SHORT_COLUMN:
            values, positions = np.unique(cells, return_inverse=True)
            return values.tolist(), positions
        is_time = cells.dtype.kind in "mM"
        return _factorize_list(as_python_time(cells) if is_time else cells.tolist())
    if len(cells) > _SHORT_COLUMN:
        # No library can do this for all of its own dtypes.
        with suppress(NotImplementedError):
            return _factorize_natively(cells)
    return _factorize_list(cells.to_list())


def _factorize_natively(cells: Any) -> tuple[list[Any], Array]:
    if _is_pandas(cells):
        positions, values = cells.factorize()
        return values.tolist(), positions
    if cells.implementation.is_pyarrow():
        encoded = cells.to_native().dictionary_encode().combine_chunks()
        positions = encoded.indices.cast("int64").fill_null(-1)
        return encoded.dictionary.to_pylist(), positions.to_numpy()
    if isinstance(cells.dtype, nw.Categorical | nw.Enum):
        cells = cells.cast(nw.String)
    if not (cells.dtype == nw.String or cells.dtype.is_integer()):
        raise NotImplementedError
    values = cells.drop_nulls().unique().to_list()
    numbered = cells.replace_strict(
        values, list(range(len(values))), default=-1, return_dtype=nw.Int64
    )
    return values, numbered.fill_null(-1).to_numpy()


def _factorize_list(cells: list[Any]) -> tuple[list[Any], Array]:
    position_of = defaultdict[Any, int](count().__next__)
    positions = np.fromiter(map(position_of.__getitem__, cells), np.intp, len(cells))
    return list(position_of), positions
