"""Two operations that Numba's own functions can't express, for kernels to call."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

# Unlike a function pointer, a named symbol survives in Numba's cache.
_SYMBOLS = {types.float32: "sgemm", types.float64: "dgemm"}
for _name in _SYMBOLS.values():
    _address = get_cython_function_address("scipy.linalg.cython_blas", _name)
    binding.add_symbol(f"sksparse_dnn_{_name}", _address)

# Callers leave out the typing context, which a type checker can't know.
_intrinsic: Any = intrinsic


@_intrinsic
def gemm(typing_context: Any, arguments: Any) -> Any:
    """Call BLAS's gemm with a tuple of arguments, each passed by reference.

    Numba's np.dot can neither add to its output nor work on some columns of a matrix.
    """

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


@_intrinsic(prefer_literal=True)
def add_strip(
    typing_context: Any, width: Any, rows: Any, factors: Any, matrix: Any, out: Any
) -> Any:
    """Add ``factors @ matrix[rows, :width]`` to ``out[:width]``, for a constant width.

    The sum stays in vector registers, which is about twice as fast as the plain loop.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, factors, matrix, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[1:], values[1:], strict=True)
        )
        vector = ir.VectorType(context.get_value_type(real), width.literal_value)
        first = ir.VectorType(ir.IntType(32), width.literal_value)(None)
        target = builder.bitcast(out.data, vector.as_pointer())
        total = cgutils.alloca_once_value(builder, builder.load(target, align=4))
        stride = builder.extract_value(matrix.strides, 0)
        with cgutils.for_range(builder, rows.nitems) as loop:
            row, factor = (
                builder.load(builder.gep(a.data, [loop.index])) for a in (rows, factors)
            )
            offset = builder.mul(builder.sext(row, stride.type), stride)
            source = cgutils.pointer_add(builder, matrix.data, offset, target.type)
            factor = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
            factor = builder.shuffle_vector(factor, factor, first)
            term = builder.fmul(
                factor, builder.load(source, align=4), flags=["contract"]
            )
            builder.store(
                builder.fadd(builder.load(total), term, flags=["contract"]), total
            )
        builder.store(builder.load(total), target, align=4)
        return context.get_dummy_value()

    real = out.dtype
    if factors.dtype == matrix.dtype == real and rows.layout == out.layout == "C":
        return types.void(width, rows, factors, matrix, out), generate
    return None
