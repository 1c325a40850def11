"""Writing values into the missing cells of a container, and into no others."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from scipy import sparse

from .._core.arrays import dense
from .cells import is_missing
from .containers import Array, as_container, is_frame, take_rows
from .frame_types import FrameTypes
from .levels import MISSING
from .table import Table


def missing_cells(table: Table, X: Any) -> Array:
    """Return a mask of the missing cells, in the columns that yield a field."""
    fields = table.read(X)
    numbers = dense(fields.numbers(slice(None)))
    has_value = np.hstack([~np.isnan(numbers), fields.codes != MISSING])
    shares = table.field_shares
    return (has_value @ shares == 0) & (shares.sum(axis=0) > 0)


def filled(X: Any, is_gap: Array, values: Array) -> Any:
    """Return a copy of X whose missing cells hold those of an array of ``values``."""
    if sparse.issparse(X):
        out = X.tocoo(copy=True)
        out.sum_duplicates()
        gaps = is_gap[out.coords]
        out.data[gaps] = values[out.coords][gaps]
        return out.asformat(X.format)
    if not is_frame(X):
        X = as_container(X)
        X = X.astype(object if X.dtype.kind in "US" else X.dtype)
        X[is_gap] = values[is_gap]
        return X
    is_pandas = is_pandas_dataframe(X)
    out = X.copy() if is_pandas else nw.from_native(X, eager_only=True)
    for column in np.flatnonzero(is_gap.any(axis=0)).tolist():
        gaps = is_gap[:, column]
        new = values[gaps, column]
        if all(isinstance(value, float) for value in new):
            new = new.astype(float)
        if all(map(is_missing, new)):
            continue
        if is_pandas:
            out.isetitem(column, _pandas_column(X.iloc[:, [column]], gaps, new))
        else:
            out = out.with_columns(_other_column(out[:, [column]], gaps, new))
    return out if is_pandas else out.to_native()


def _pandas_column(frame: Any, gaps: Array, values: Array) -> Any:
    old = frame.iloc[:, 0]
    new = FrameTypes.of(frame, []).build([0], [values])[0]
    if old.dtype == "category":
        # The new values may have brought new categories.
        cells = old.astype(new.dtype)
    else:
        cells = type(old)(old.tolist(), old.index, object)
    cells.iloc[np.flatnonzero(gaps)] = new.array
    return cells.astype(new.dtype if old.dtype != object else object)


def _other_column(frame: Any, gaps: Array, values: Array) -> Any:
    name = frame.columns[0]
    old = frame.to_native()
    new = FrameTypes.of(old, []).build([name], [values]).cast(old.schema)
    joined = nw.concat([frame, nw.from_native(new, eager_only=True)]).to_native()
    rows = np.arange(len(gaps))
    rows[gaps] = len(gaps) + np.arange(len(values))
    return nw.from_native(take_rows(joined, rows), eager_only=True)[name]
