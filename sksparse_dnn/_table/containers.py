"""Whole containers: validating them, slicing them and taking out their numbers."""

from collections.abc import Iterator
from decimal import Decimal
from importlib import import_module
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    is_pandas_dataframe,
    is_polars_dataframe,
    is_pyarrow_table,
)
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

Array = NDArray[Any]

#: The kinds of NumPy dtype that hold real numbers.
REAL = "fiub"
_PART_CELLS = 2**22
#: Slicing a wide frame costs too much to do it for fewer rows.
_MIN_PART_ROWS = 256
#: The keys are the names that polars and narwhals give to dtypes.
NUMPY_TYPES = {
    f"{kind}{bits}": np.dtype(f"{kind.lower()}{bits}").char
    for kind in ("Int", "UInt")
    for bits in (8, 16, 32, 64)
} | {"Float32": "f", "Float64": "d", "Boolean": "?"}


def is_frame(X: Any) -> bool:
    """Say whether X is a pandas or polars DataFrame, or a pyarrow Table."""
    return is_pandas_dataframe(X) or is_polars_dataframe(X) or is_pyarrow_table(X)


def as_container(X: Any, name: str = "X") -> Any:
    """Return X as a frame, or as a 2-D dense or CSR array, without copying."""
    if type(X) is sparse.csr_matrix:
        X = sparse.csr_array(X)
    is_matrix = type(X) in (np.ndarray, sparse.csr_array) and X.ndim == 2
    if is_matrix and 0 not in X.shape and X.dtype.kind in REAL:
        return X
    if is_frame(X):
        if 0 in X.shape:
            check_array(np.empty(X.shape), input_name=name)
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = X.astype(np.result_type(X, "f") if X.dtype.kind in REAL else object)
        X = X.filled(np.nan)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        # NumPy would turn the numbers beside a string into strings too.
        X = np.asarray(X, dtype=object)
    elif sparse.issparse(X) and X.format in ("csc", "bsr"):
        # SciPy converts these to CSR without a look at their indices.
        X.check_format(full_check=True)
    X = check_array(
        X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name=name
    )
    return sparse.csr_array(X) if sparse.issparse(X) else X


def is_real_matrix(X: Any) -> bool:
    """Say whether a container is a dense or CSR array of real numbers."""
    return isinstance(X, np.ndarray | sparse.csr_array) and X.dtype.kind in REAL


def output_dtype(container: Any) -> np.dtype[Any]:
    """Return float32 if all of a container's numbers are, and else float64."""
    if isinstance(container, np.ndarray | sparse.csr_array):
        is_single = container.dtype == np.float32
    else:
        is_single = set(number_types(container).tolist()) - {"O"} == {"f"}
    return np.dtype(np.float32 if is_single else np.float64)


def parts(container: Any) -> Iterator[Any]:
    """Yield slices of rows, each small enough to convert at once."""
    n_rows, n_columns = container.shape
    step = max(_MIN_PART_ROWS, _PART_CELLS // n_columns)
    if n_rows <= step or is_real_matrix(container) or _has_sparse_columns(container):
        yield container
        return
    for start in range(0, n_rows, step):
        yield row_slice(container, start, start + step)


def row_slice(container: Any, start: int, stop: int) -> Any:
    """Return consecutive rows of a container."""
    rows = container.iloc if is_pandas_dataframe(container) else container
    return rows[start:stop]


def take_rows(data: Any, rows: Any) -> Any:
    """Return some rows of a frame, a series, a matrix or a list, in the same form."""
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if is_pyarrow_table(data):
        # Arrow can't take rows of text that it holds as views.
        plain = data.schema
        for position, field in enumerate(plain):
            if field.type == "string_view":
                large = import_module("pyarrow").large_string()
                plain = plain.set(position, field.with_type(large))
        return data.cast(plain).take(rows).cast(data.schema)
    is_taken = hasattr(data, "take") and not isinstance(data, np.ndarray)
    return data.take(rows) if is_taken else data[rows]


def native_dtypes(frame: Any) -> list[Any]:
    """Return each column's dtype: pandas' own, and narwhals' for other libraries."""
    # narwhals knows neither pandas' sparse dtypes nor its periods.
    if is_pandas_dataframe(frame):
        return frame.dtypes.tolist()
    return nw.from_native(frame, eager_only=True).schema.dtypes()


def number_types(X: Any) -> Array:
    """Return the NumPy type character of each column, or "O" if it isn't numeric."""
    if not is_frame(X):
        return np.full(X.shape[1], number_type(X.dtype))
    if is_polars_dataframe(X):
        # Translating the dtypes would take longer than reading a row.
        return np.array(list(map(number_type, X.dtypes)))
    dtypes = native_dtypes(X)
    type_of = {dtype: number_type(dtype) for dtype in set(dtypes)}
    return np.array(list(map(type_of.get, dtypes)))


def number_type(dtype: Any) -> str:
    """Return the NumPy type character for a dtype, or "O" if it isn't numeric."""
    if not hasattr(dtype, "kind"):
        return NUMPY_TYPES.get(type(dtype).__name__, "O")
    if dtype.kind not in REAL:
        return "O"
    return getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)).char


def objects_as_floats(objects: Array) -> Array | None:
    """Return an object array as floats, if it holds only numbers and None."""
    types = set(map(type, objects.flat)) - {type(None)}
    return objects.astype(np.float64) if all(map(is_number_type, types)) else None


def is_number_type(kind: type) -> bool:
    """Say whether the instances of a class are real numbers."""
    return kind is not np.timedelta64 and issubclass(kind, Real | Decimal | np.bool_)


def plain_numbers(X: Any, columns: Array, types: Array) -> Any:
    """Return numeric columns as one matrix: a frame's in the narrowest exact float."""
    if len(columns) == 0:
        return np.empty((X.shape[0], 0), np.float32)
    if not is_frame(X):
        return X[:, columns]
    distinct = set(types[columns].tolist())
    dtype = np.result_type(np.float32, *distinct)
    is_whole = len(columns) == X.shape[1]
    # polars would make objects of booleans with gaps, and no integer holds all others.
    is_simple = distinct.isdisjoint("?" + np.dtype(np.uint64).char)
    if is_polars_dataframe(X) and is_whole and is_simple:
        return X.to_numpy().astype(dtype, copy=False)
    if not is_pandas_dataframe(X):
        series = X.get_columns() if is_polars_dataframe(X) else X.columns
        return np.array([np.asarray(series[column]) for column in columns], dtype).T
    X = X if is_whole else X.take(columns, axis=1)
    dtypes = set(native_dtypes(X))
    if all(isinstance(each, np.dtype) for each in dtypes):
        return X.to_numpy(dtype if len(dtypes) > 1 else None)
    if any(map(_is_sparse, dtypes)):
        return _sparse_numbers(X, dtype)
    return X.to_numpy(dtype, na_value=np.nan)


def _is_sparse(dtype: Any) -> bool:
    return hasattr(dtype, "fill_value")


def _has_sparse_columns(X: Any) -> bool:
    return is_pandas_dataframe(X) and any(map(_is_sparse, set(native_dtypes(X))))


def _sparse_numbers(frame: Any, dtype: np.dtype[Any]) -> sparse.csr_array:
    values = []
    rows = []
    for _, series in frame.items():
        # Any other fill value, such as NaN, has to be stored.
        if str(getattr(series.dtype, "fill_value", None)) in ("0", "0.0", "False"):
            rows.append(series.array.sp_index.to_int_index().indices)
            values.append(series.array.sp_values)
        else:
            column = series.to_numpy(dtype, na_value=np.nan)
            rows.append(np.flatnonzero(column))
            values.append(column[rows[-1]])
    starts = np.cumsum([0, *map(len, rows)])
    arrays = np.concatenate(values, dtype=dtype), np.concatenate(rows), starts
    return sparse.csc_array(arrays, shape=frame.shape).tocsr()
