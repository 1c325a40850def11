"""Matrix products for kernels: by BLAS, or by rows when most entries are zero."""

from typing import Any

import numpy as np

from .arrays import ZERO, Array
from .compiling import inlined, kernel
from .intrinsics import add_strip, gemm

_AS_STORED, _TRANSPOSED = ord("N"), ord("T")
#: Adding rows costs about this many times what BLAS takes for a multiplication ...
SPARSE_COST = 1.4
#: ... and looking at an entry to see whether it is zero, this many.
_SCAN_COST = 24.0


@inlined
def _storage(matrix: Array) -> tuple[Any, Any]:
    """Return whether a matrix is transposed, and its leading dimension."""
    axis = 0 if matrix.strides[1] == matrix.itemsize else 1
    step = max(matrix.strides[axis] // matrix.itemsize, matrix.shape[1 - axis], 1)
    return np.uint8(_TRANSPOSED if axis else _AS_STORED), np.int32(step)


@kernel
def multiply(a: Array, b: Array, out: Array, keep: float) -> None:
    """Set ``out`` to ``keep * out + a @ b``. Operands may be slices or transposes."""
    if a.shape[1] != b.shape[0] or out.shape != (a.shape[0], b.shape[1]):
        raise ValueError("The shapes of a matrix product don't match.")
    if out.size:
        real, (a_order, a_step), (b_order, b_step) = (
            out.dtype.type,
            _storage(a),
            _storage(b),
        )
        m, n, k = np.int32(out.shape[0]), np.int32(out.shape[1]), np.int32(len(b))
        # BLAS reads by columns, so it is asked for the product of the transposes.
        gemm(
            (b_order, a_order, n, m, k, real(1), b, b_step, a, a_step)  # noqa: RUF005
            + (real(keep), out, _storage(out)[1])
        )


@inlined
def add_scaled(factor: Any, values: Array, out: Array) -> None:
    """Add ``factor * values`` to ``out``."""
    for j in range(len(out)):
        out[j] += factor * values[j]


@inlined
def fill(out: Array, value: Any) -> None:
    """Set all of a vector to one value. Slice assignment is slow to compile."""
    for j in range(len(out)):
        out[j] = value


@inlined
def copy(values: Array, out: Array) -> None:
    """Copy the start of a vector into ``out``."""
    for j in range(len(out)):
        out[j] = values[j]


@inlined
def dot(left: Array, right: Array) -> Any:
    """Return the inner product of two vectors."""
    total = left.dtype.type(0)
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@kernel
def add_rows(
    rows: Array, factors: Array, matrix: Array, start: int, out: Array
) -> None:
    """Add ``factors @ matrix[rows, start:]`` to ``out``, in strips of columns."""
    j, n = 0, len(out)
    # This loop compiles to nothing, unless Numba is asked to check bounds.
    for k in range(len(rows) if n else 0):
        _ = matrix[rows[k], start + n - 1] * factors[k]
    while j + 64 <= n:
        add_strip(64, rows, factors, matrix[:, start + j :], out[j:])
        j += 64
    if j + 32 <= n:
        add_strip(32, rows, factors, matrix[:, start + j :], out[j:])
        j += 32
    while j + 8 <= n:
        add_strip(8, rows, factors, matrix[:, start + j :], out[j:])
        j += 8
    while j < n:
        add_strip(1, rows, factors, matrix[:, start + j :], out[j:])
        j += 1


@inlined
def is_faster_sparse(density: float, width: int, n_threads: int) -> bool:
    """Say whether skipping zeros beats BLAS on its threads, for rows of some width."""
    # The columns beyond the last whole strip take as long as a strip each.
    cost = SPARSE_COST * density * (width + 16 * (width % 8) + 2 * (width % 32))
    return (_SCAN_COST + cost) * n_threads**0.7 < width


@kernel
def add_sparse_product(
    a: Array,
    b: Array,
    b_start: int,
    out: Array,
    out_columns: tuple[int, int],
    scratch: tuple[Array, Array],
) -> None:
    """Add ``a @ b[:, b_start:]`` to some columns of ``out``, skipping a's zeros."""
    (start, stop), (rows, factors) = out_columns, scratch
    for i in range(len(a)):
        count, row = np.uint64(0), a[i]
        for k in range(len(row)):
            # Without a branch, which the processor could not predict.
            rows[count], factors[count] = k, row[k]
            count += np.uint64(row[k] != ZERO)
        add_rows(rows[:count], factors[:count], b, b_start, out[i, start:stop])


@kernel
def multiply_by_density(
    a: Array,
    b: Array,
    b_start: int,
    out: Array,
    out_columns: tuple[int, int],
    density: float,
    n_threads: int,
    scratch: tuple[Array, Array],
) -> None:
    """Set some columns of ``out`` to ``a @ b[:, b_start:]``, in the faster way."""
    start, stop = out_columns
    if is_faster_sparse(density, stop - start, n_threads):
        for i in range(len(a)):
            fill(out[i, start:stop], ZERO)
        add_sparse_product(a, b, b_start, out, out_columns, scratch)
    else:
        right = b[: a.shape[1], b_start : b_start + stop - start]
        multiply(a, right, out[: len(a), start:stop], 0.0)


@inlined
def count_nonzero(values: Array) -> int:
    """Return the number of a vector's entries that aren't zero."""
    count = np.int32(0)
    for j in range(len(values)):
        count = np.int32(count + (values[j] != ZERO))
    return int(count)


@kernel
def transpose(matrix: Array, out: Array) -> None:
    """Copy a matrix's transpose, in bands that stay in cache."""
    for first in range(0, len(matrix), 16):
        band = matrix[first : first + 16]
        for j in range(len(out)):
            copy(band[:, j], out[j, first : first + len(band)])
