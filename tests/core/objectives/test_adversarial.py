import numpy as np
from helpers import numerical_gradient
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn._core import inference
from sksparse_dnn._core.architecture import Architecture, Inputs
from sksparse_dnn._core.equations.activations import TANH
from sksparse_dnn._core.equations.losses import SOFTMAX
from sksparse_dnn._core.equations.workspace import Backward, Network
from sksparse_dnn._core.objectives.adversarial import perturb
from sksparse_dnn._core.rows import Block


def test_rows_move_down_the_slope_of_their_likeliest_class():
    rng, rows = np.random.default_rng(0), np.arange(6)
    shape = Architecture.of(Inputs.of(4), (5, 3, 3), TANH, scaled=True)
    parameters = rng.normal(size=shape.sections.total).astype("f4")
    shape.scales(parameters)[:] = rng.uniform(0.7, 1.3, (2, 4))
    network = inference.refreshed(Network.of(shape, parameters))
    X = rng.normal(size=(6, 4)).astype("f4")

    def predict(X):
        block = Block.of(np.atleast_2d(X).astype("f4"))
        return inference.outputs(network, block, rows[: len(block.dense)], SOFTMAX)

    block, found = Block.of(X.copy()), np.empty((6, 3), "f4")
    buffers = inference.forward_buffers(shape, 4, "f4"), Backward.of(shape, 4, "f4")
    perturb(network, block, rows, SOFTMAX, (0.3, 0.0), 1, *buffers, found)
    assert_allclose(found, predict(X), atol=1e-6)
    for x, moved, top in zip(X, block.dense, found.argmax(axis=1), strict=True):
        slope = numerical_gradient(lambda x, k=top: np.log(predict(x)[0, k]), x, 1e-2)
        assert_allclose(moved - x, -0.3 * slope / np.linalg.norm(slope), atol=5e-3)


def test_blocks_are_taken_and_joined_with_their_lookups():
    block = Block.of(np.arange(3.0)[:, None])._replace(
        starts=np.array([0, 2, 2, 3]), indices=np.array([4, 5, 6]), values=np.ones(3)
    )
    joined = block.take(np.array([2, 1, 0])).followed_by(block.take(np.array([2])))
    assert_array_equal(joined.dense[:, 0], [2, 1, 0, 2])
    assert_array_equal(joined.starts, [0, 1, 1, 3, 4])
    assert_array_equal(joined.indices, [6, 4, 5, 6])
