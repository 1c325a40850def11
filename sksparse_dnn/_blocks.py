"""Applying a fitted model to rows block by block, in memory that stays bounded."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ._column_statistics import stored_per_row
from ._core.arrays import Array, Matrix, blocks
from ._encoding import Encoding, encode
from ._sklearn import allowed_threads, is_frame, take_rows
from ._table import Table, read_table

#: DataFrames are converted this many values at a time, as each slice has a price.
_FRAME_VALUES = 2**21
#: A block has at least this many rows, unless they are very wide.
_BLOCK_ROWS = 1024


class Work(NamedTuple):
    """What to do with each block of encoded rows."""

    function: Callable[[Matrix], Sequence[Array]]
    #: About how many values it computes for a row.
    values_per_row: int
    #: Whether it makes a sparse block dense.
    densifies: bool = False
    #: Whether it keeps to one core, so that blocks should run side by side.
    needs_threads: bool = False


def map_rows(work: Work, encoding: Encoding, X: Any, dtype: str) -> list[Array]:
    """Encode X block by block, and gather what ``work`` makes of each block."""

    def run(table: Table, rows: slice) -> Sequence[Array]:
        with np.errstate(all="ignore"):
            # With a buffer longer than a block's rows, NumPy copies each bias into it.
            # errstate restores the size.
            np.setbufsize(_BLOCK_ROWS)
            return work.function(encode(encoding, table.take(rows), dtype))

    gathered: list[Array] = []
    stays_sparse = encoding["is_sparse"] and not work.densifies
    for start, table in _tables(encoding, X):
        width = stored_per_row(table.values) if stays_sparse else X.shape[1]
        width += work.values_per_row
        min_rows = min(_BLOCK_ROWS, 2**22 // width + 1)
        slices = [*blocks(len(table.codes), width, min_rows)]
        mapper = _threaded_map if work.needs_threads else map
        for rows, results in zip(
            slices, mapper(partial(run, table), slices), strict=True
        ):
            gathered = gathered or [
                np.empty((X.shape[0], *r.shape[1:]), r.dtype) for r in results
            ]
            for whole, result in zip(gathered, results, strict=True):
                whole[start + rows.start : start + rows.stop] = result
    return gathered


def _tables(encoding: Encoding, X: Any) -> Iterator[tuple[int, Table]]:
    """Yield the parts of X, each with the number of its first row."""
    n_rows = X.shape[0]
    step = max(1, _FRAME_VALUES // X.shape[1]) if is_frame(X) else _FRAME_VALUES
    for start in range(0, n_rows, step):
        part = X if n_rows <= step else take_rows(X, slice(start, start + step))
        yield start, read_table(part, encoding["categorical"], encoding["categories"])


def _threaded_map(function: Callable[..., Any], items: list[slice]) -> Iterator[Any]:
    # joblib polls for results every 10 ms, which is longer than many calls take.
    with ThreadPoolExecutor(allowed_threads()) as pool:
        yield from pool.map(function, items)
