"""Array types, and the helpers that keep memory bounded."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A dense array or a SciPy sparse array; SciPy ships no type information.
Matrix: TypeAlias = Any

#: Elements in a block of rows: enough to hide Python's overhead, and still in cache.
BLOCK_ELEMENTS = 2**18

#: NumPy takes an array faster than a Python number, which shows in small networks.
ZERO, ONE, TINY = (np.array(value, np.float32) for value in (0, 1, 1e-30))


def blocks(n_rows: int, width: int, min_rows: int = 1) -> Iterator[slice]:
    """Cut ``n_rows`` rows of ``width`` elements into cache-sized slices."""
    step = max(min_rows, BLOCK_ELEMENTS // max(width, 1))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def carve(flat: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    """Cut axis 1 of a ``(K, P)`` buffer into one view per shape."""
    views, start = [], 0
    for shape in shapes:
        stop = start + prod(shape)
        views.append(flat[:, start:stop].reshape(len(flat), *shape))
        start = stop
    return views


def dense(matrix: Matrix) -> Array:
    """Return a block as a dense array."""
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
