import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.orthogonalising import orthogonalise

SHAPES = pytest.mark.parametrize("shape", [(40, 7), (7, 40), (9, 9), (1, 5), (5, 1)])

compiled = entry_point(orthogonalise)


def orthogonalised(matrix):
    room = np.full(4 * min(matrix.shape) ** 2, np.nan, matrix.dtype)
    out = np.full_like(matrix, np.nan)
    compiled(matrix, room, out)
    return out


def newton_schulz(matrix):
    x = matrix / np.linalg.norm(matrix)
    for _ in range(4):
        gram = x @ x.T
        x = 3.4445 * x - 4.775 * gram @ x + 2.0315 * gram @ gram @ x
    return x


def of_rank(rank, shape):
    rng = np.random.default_rng(0)
    return rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))


@SHAPES
@pytest.mark.parametrize("rank", [1, 3, 50])
@pytest.mark.parametrize("size", [1e-5, 1.0, 1e8])
def test_steps_on_the_gram_matrix_are_plain_newton_schulz_steps(shape, rank, size):
    matrix = size * of_rank(rank, shape)
    assert_allclose(orthogonalised(matrix), newton_schulz(matrix), atol=1e-6)


@SHAPES
@pytest.mark.parametrize("rank", [1, 3, 50])
def test_singular_vectors_stay_and_their_values_come_close_to_1(shape, rank):
    matrix = of_rank(rank, shape)
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    core = u.T @ orthogonalised(matrix) @ vt.T
    values = np.diag(core)
    assert_allclose(core, np.diag(values), atol=1e-9)
    assert_allclose(values[s > 0.01 * np.linalg.norm(s)], 1, atol=0.35)
    assert_allclose(values[rank:], 0, atol=1e-9)


@pytest.mark.parametrize("shape", [(300, 64), (64, 300), (128, 128)])
@pytest.mark.parametrize("rank", [1, 4, 300])
def test_single_precision_is_enough_even_if_the_rank_is_low(shape, rank):
    matrix = of_rank(rank, shape)
    error = orthogonalised(matrix.astype(np.float32)) - newton_schulz(matrix)
    assert np.linalg.norm(error, 2) < 0.01


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_gradient_gives_no_step(dtype):
    assert_array_equal(orthogonalised(np.zeros((4, 3), dtype)), 0)
