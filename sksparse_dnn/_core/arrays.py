"""Array types, and the helpers that keep memory aligned and bounded."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Array = NDArray[Any]
#: A dense array or a SciPy sparse array; SciPy ships no type information.
type Matrix = Any
#: A float32 or a float64 inside a kernel.
type Real = Any

#: Elements in a block of rows: enough to hide Python's overhead, and still in cache.
BLOCK_ELEMENTS = 2**18
_CACHE_LINE = 64
#: Aligning a smaller array takes longer than it saves.
_MIN_ALIGNED_SIZE = 1024

#: Numba widens float32 arithmetic to float64 when it meets a Python number.
ZERO, HALF, ONE, TWO = (np.float32(value) for value in (0, 0.5, 1, 2))
#: Numba would compile a kernel again for each bare constant that it is called with.
integer: Any = np.int64
boolean: Any = np.bool_


def blocks(n_rows: int, width: float, min_rows: int = 1) -> Iterator[slice]:
    """Cut ``n_rows`` rows of ``width`` elements into cache-sized slices."""
    step = max(min_rows, int(BLOCK_ELEMENTS / max(width, 1)))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def aligned(shape: tuple[int, ...], dtype: DTypeLike, fill: Any = np.empty) -> Array:
    """Return an array that starts on a cache line, which speeds vector loops up."""
    if (size := prod(shape)) < _MIN_ALIGNED_SIZE:
        return fill(shape, dtype)
    buffer = fill(size + _CACHE_LINE, dtype)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def aligned_copy(array: Array) -> Array:
    """Return an ``aligned`` copy."""
    copy = aligned(array.shape, array.dtype)
    copy[...] = array
    return copy


def for_kernel(array: Array, dtype: DTypeLike) -> Array:
    """Return an array with the one layout for which the kernels are compiled."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.carray else array.copy()


def read_only(array: Array) -> Array:
    """Return a view that refuses edits."""
    view = array.view()
    view.flags.writeable = False
    return view


def dense(matrix: Matrix) -> Array:
    """Return a block as a dense array."""
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
