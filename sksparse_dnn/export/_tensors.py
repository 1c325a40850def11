"""Expressions of ONNX operators, written as NumPy's are. They don't need ``onnx``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partialmethod
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core.arrays import Array

TEXT, DOUBLE, FLOAT, INDEX, BOOL = map(np.dtype, ("O", "f8", "f4", "i8", "?"))
#: The kinds of tensor that no operator makes.
INPUT, CONSTANT, BLOCK = "input", "constant", "block"

#: The nodes that unpack a constant take about this many bytes.
_UNPACKING_BYTES = 256
_BLOCK_ROWS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """The result of an operator. Only those that an output needs are written."""

    operator: str
    dtype: np.dtype[Any]
    operands: Sequence[Tensor] = ()
    attributes: dict[str, Any] = field(default_factory=dict)

    def apply(
        self, operator: str, *others: Any, dtype: Any = None, **attributes: Any
    ) -> Tensor:
        """Apply an operator. Plain values among the ``others`` get this one's dtype."""
        operands = [self, *(as_tensor(other, self.dtype) for other in others)]
        dtype = self.dtype if dtype is None else dtype
        return Tensor(operator, dtype, operands, attributes)

    __add__ = partialmethod(apply, "Add")
    __sub__ = partialmethod(apply, "Sub")
    __mul__ = partialmethod(apply, "Mul")
    __truediv__ = partialmethod(apply, "Div")
    __or__ = partialmethod(apply, "Or")
    __lt__ = partialmethod(apply, "Less", dtype=BOOL)
    __gt__ = partialmethod(apply, "Greater", dtype=BOOL)
    __ge__ = partialmethod(apply, "GreaterOrEqual", dtype=BOOL)
    equals = partialmethod(apply, "Equal", dtype=BOOL)
    isnan = partialmethod(apply, "IsNaN", dtype=BOOL)

    def __floordiv__(self, divisor: float) -> Tensor:
        return (self / divisor).apply("Floor")

    def __mod__(self, divisor: float) -> Tensor:
        return self - self // divisor * divisor

    def astype(self, dtype: DTypeLike) -> Tensor:
        to = np.dtype(dtype)
        return self if to == self.dtype else self.apply("Cast", dtype=to, to=to)

    def clip(self, low: Any, high: Any) -> Tensor:
        return self.apply("Max", low).apply("Min", high)

    def take(self, indices: Any, axis: int = 0) -> Tensor:
        return self.apply("Gather", as_tensor(indices, INDEX), axis=axis)

    def part(self, start: Any, stop: Any, axis: int) -> Tensor:
        bounds = [start], stop if isinstance(stop, Tensor) else [stop], [axis]
        return self.apply("Slice", *(as_tensor(each, INDEX) for each in bounds))

    def reshape(self, *shape: int) -> Tensor:
        """Reshape. A size of 0 keeps that of the axis."""
        return self.apply("Reshape", as_tensor(shape, INDEX))

    def unsqueeze(self, axis: int) -> Tensor:
        return self.apply("Unsqueeze", as_tensor([axis], INDEX))

    def sum(self, axis: int, keepdims: bool = False) -> Tensor:
        return self.apply("ReduceSum", as_tensor([axis], INDEX), keepdims=int(keepdims))


def placeholder(name: str, dtype: DTypeLike) -> Tensor:
    """Return an input of the graph."""
    return Tensor(INPUT, np.dtype(dtype), attributes={"name": name})


def as_tensor(value: Any, dtype: DTypeLike) -> Tensor:
    """Return a tensor as it is, and anything else as a constant.

    A large constant is stored in few bytes and without loss. The nodes that unpack it
    read only constants, so a runtime evaluates them once, when it loads the graph.
    """
    if isinstance(value, Tensor):
        return value
    array = np.asarray(value, dtype)
    if array.dtype == TEXT or array.nbytes < _UNPACKING_BYTES:
        return _stored(array)
    flat = array.ravel()
    if np.array_equal(flat[1:], flat[:-1], equal_nan=True):
        return _stored(flat[:1]).apply("Expand", _stored(np.array(array.shape, INDEX)))
    positions = np.flatnonzero(flat)
    values = _narrowed(flat[positions])
    steps = _narrowed(np.diff(positions, prepend=0))
    if values.nbytes + steps.nbytes + _UNPACKING_BYTES > flat.size * values.itemsize:
        return _stored(array.astype(values.dtype)).astype(dtype)
    # ONNX's own sparse tensors spend eight bytes on each position.
    zeros = as_tensor([0], dtype).apply("Expand", as_tensor([flat.size], INDEX))
    at = _stored(steps).astype(INDEX).apply("CumSum", 0)
    filled = zeros.apply("ScatterElements", at, _stored(values).astype(dtype))
    return filled.reshape(*array.shape)


def _stored(array: Array) -> Tensor:
    return Tensor(CONSTANT, array.dtype, attributes={"value": array})


def _narrowed(array: Array) -> Array:
    """Return an array in the smallest dtype that holds it exactly."""
    with np.errstate(all="ignore"):
        for dtype in (np.uint8, np.uint16, np.int32, np.float32):
            if np.array_equal(array.astype(dtype), array, equal_nan=True):
                return array.astype(dtype)
    return array


def where(condition: Tensor, chosen: Any, other: Any) -> Tensor:
    """Choose between two values, of which at least one is a tensor."""
    dtype = (chosen if isinstance(chosen, Tensor) else other).dtype
    values = as_tensor(chosen, dtype), as_tensor(other, dtype)
    return condition.apply("Where", *values, dtype=dtype)


def concatenate(tensors: Sequence[Tensor], axis: int) -> Tensor:
    """Join tensors along an axis."""
    first, *others = tensors
    return first.apply("Concat", *others, axis=axis) if others else first


def column_stack(vectors: Sequence[Tensor]) -> Tensor:
    """Join vectors into a matrix, with as few nodes for many as for one."""
    rows = concatenate(vectors, 0).reshape(len(vectors), -1)
    return rows.apply("Transpose", perm=(1, 0))


def count_reached(values: Tensor, edges: Tensor) -> Tensor:
    """Count the edges, along their last axis, that are at most each value."""
    # Runtimes add floats faster than integers.
    return (values.unsqueeze(-1) >= edges).astype(FLOAT).sum(-1).astype(INDEX)


def search_sorted(ordered: Array, values: Tensor) -> Tensor:
    """Count the entries of a sorted array that are at most each value of a vector."""
    # Search in two levels, to avoid comparing each value with every entry.
    side = isqrt(len(ordered)) + 1
    padding = np.full(side**2 - len(ordered), np.nan)
    square = np.append(ordered, padding).reshape(side, side)
    row = count_reached(values, as_tensor(square[:, -1], DOUBLE))
    return row * side + count_reached(values, as_tensor(square, DOUBLE).take(row))


def look_up(keys: Tensor, table: Mapping[Any, int], default: int) -> Tensor:
    """Map text, integers or a vector of doubles to integers."""
    if keys.dtype == DOUBLE:
        # LabelEncoder takes doubles only from a version that skl2onnx can't write.
        known = np.array(sorted(table), DOUBLE)
        at = search_sorted(known, keys)
        is_known = as_tensor(np.append(np.nan, known), DOUBLE).take(at).equals(keys)
        found = as_tensor([default, *map(table.get, known)], INDEX).take(at)
        return where(is_known, found, default)
    # ONNX can't write an empty list of keys.
    table = table or {"" if keys.dtype == TEXT else 0: default}
    attributes: dict[str, Any] = {
        "keys_strings" if keys.dtype == TEXT else "keys_int64s": [*table],
        "values_int64s": [*table.values()],
        "default_int64": default,
    }
    return keys.apply("LabelEncoder", dtype=INDEX, **attributes)


def in_blocks(
    function: Callable[[Tensor], Tensor], matrices: Sequence[Tensor], width: int
) -> Tensor:
    """Compute a matrix from the rows of others, in blocks so as to bound the memory.

    ``function`` is given a block's row numbers. A loop's results must have one shape,
    so the last block is filled up with the last row.
    """
    # Counting the rows of every matrix puts them all before the loop, and outside it.
    first, *others = (each.apply("Shape", dtype=INDEX).take([0]) for each in matrices)
    n_rows = first.apply("Max", *others)
    n_blocks = ((n_rows + (_BLOCK_ROWS - 1)) / _BLOCK_ROWS).apply("Max", 1)
    size = (n_rows + n_blocks - 1) / n_blocks
    rows = as_tensor(0, INDEX).apply("Range", (n_blocks * size).take(0), 1)
    rows = rows.apply("Min", n_rows - 1)
    rows = rows.apply("Reshape", concatenate([n_blocks, size], 0))
    block = Tensor(BLOCK, INDEX)
    result = function(block)
    results = rows.apply(
        "Scan", dtype=result.dtype, body=(block, result), num_scan_inputs=1
    )
    return results.reshape(-1, width).part(0, n_rows, axis=0)
