"""Muon's direction: a matrix with its singular values moved close to 1."""

import math

from ..arrays import Array
from ..compiling import kernel
from ..products import copy, multiply

#: A Newton-Schulz step takes a singular value s to ``a s + b s**3 + c s**5``.
A, B, C = 3.4445, -4.775, 2.0315
N_STEPS = 4


@kernel
def orthogonalise(matrix: Array, room: Array, out: Array) -> None:
    """Take Newton-Schulz steps from a matrix over its norm.

    Each step multiplies it by a polynomial in its Gram matrix. So the steps are taken
    on the smaller Gram matrix alone, and ``room`` holds four of those.
    """
    n, real = min(matrix.shape), matrix.dtype.type
    is_tall = matrix.shape[1] == n
    flat = room[: 4 * n * n].reshape(4, n * n)
    gram, factor = flat[0].reshape(n, n), flat[1].reshape(n, n)
    total, spare = flat[2].reshape(n, n), flat[3].reshape(n, n)
    if is_tall:
        multiply(matrix.T, matrix, gram, 0.0)
    else:
        multiply(matrix, matrix.T, gram, 0.0)
    squared_norm = 1e-18
    for j in range(n):
        squared_norm += gram[j, j]
    for j in range(n * n):
        flat[0, j] *= real(1 / squared_norm)
    for step in range(N_STEPS):
        multiply(gram, gram, factor, 0.0)
        for j in range(n * n):
            flat[1, j] = real(B) * flat[0, j] + real(C) * flat[1, j]
        for j in range(n):
            factor[j, j] += real(A)
        if step:
            multiply(total, factor, spare, 0.0)
            copy(flat[3], flat[2])
        else:
            for j in range(n * n):
                flat[2, j] = flat[1, j] * real(1 / math.sqrt(squared_norm))
        if step + 1 < N_STEPS:
            multiply(gram, factor, spare, 0.0)
            multiply(factor, spare, gram, 0.0)
    if is_tall:
        multiply(matrix, total, out, 0.0)
    else:
        multiply(total, matrix, out, 0.0)
