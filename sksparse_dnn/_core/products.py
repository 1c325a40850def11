"""Matrix products for kernels: by BLAS, or by rows when most entries are zero."""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from .arrays import ZERO, Array
from .compiling import inlined, kernel

# Numba's np.dot can neither add to its output nor work on some columns of a matrix.
# Unlike a function pointer, a named symbol survives in Numba's cache.
_SYMBOLS = {types.float32: "sgemm", types.float64: "dgemm"}
for _name in _SYMBOLS.values():
    _address = get_cython_function_address("scipy.linalg.cython_blas", _name)
    binding.add_symbol(f"sksparse_dnn_{_name}", _address)

_AS_STORED, _TRANSPOSED = ord("N"), ord("T")
#: Adding rows costs about this many times what BLAS takes for a multiplication ...
SPARSE_COST = 2.2
#: ... and looking at an entry to see whether it is zero, this many.
_SCAN_COST = 40.0


@intrinsic
def _gemm(typing_context: Any, arguments: Any) -> Any:
    """Call BLAS's gemm with a tuple of arguments, each passed by reference."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte_pointer, pointers = ir.IntType(8).as_pointer(), []
        for kind, value in zip(
            arguments, cgutils.unpack_tuple(builder, values[0]), strict=True
        ):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, byte_pointer))
        prototype = ir.FunctionType(ir.VoidType(), [byte_pointer] * len(pointers))
        name = f"sksparse_dnn_{_SYMBOLS[arguments[-2].dtype]}"
        builder.call(
            cgutils.get_or_insert_function(builder.module, prototype, name), pointers
        )
        return context.get_dummy_value()

    return types.void(arguments), generate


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
        _gemm(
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
    """Add ``factors @ matrix[rows, start:]`` to ``out``, four rows in each pass."""
    n_fours = len(rows) // 4 * 4
    for k in range(0, n_fours, 4):
        a, b = matrix[rows[k], start:], matrix[rows[k + 1], start:]
        c, d = matrix[rows[k + 2], start:], matrix[rows[k + 3], start:]
        p, q, r, s = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        for j in range(len(out)):
            out[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for k in range(n_fours, len(rows)):
        add_scaled(factors[k], matrix[rows[k], start:], out)


@kernel
def multiply_sparse(
    a: Array,
    b: Array,
    b_start: int,
    out: Array,
    out_columns: tuple[int, int],
    density: float,
    scratch: tuple[Array, Array],
) -> None:
    """Set some columns of ``out`` to ``a @ b[:, b_start:]``, skipping a's zeros.

    It does so only if that is faster than BLAS, given the ``density`` of ``a``.
    """
    (start, stop), (rows, factors) = out_columns, scratch
    width = stop - start
    if _SCAN_COST + SPARSE_COST * density * width > width:
        right = b[: a.shape[1], b_start : b_start + width]
        multiply(a, right, out[: len(a), start:stop], 0.0)
        return
    for i in range(len(a)):
        count = 0
        for k in range(a.shape[1]):
            # Without a branch, which the processor could not predict.
            rows[count], factors[count] = k, a[i, k]
            count += a[i, k] != ZERO
        fill(out[i, start:stop], ZERO)
        add_rows(rows[:count], factors[:count], b, b_start, out[i, start:stop])
