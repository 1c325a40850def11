import numpy as np
import pytest
from helpers import sigmoid
from numpy.testing import assert_allclose
from scipy.special import softmax

from sksparse_dnn._core import inference
from sksparse_dnn._core.architecture import Architecture, Layer
from sksparse_dnn._core.equations.activations import ACTIVATIONS
from sksparse_dnn._core.equations.losses import SOFTMAX
from sksparse_dnn._core.rows import Block, Inputs

RESPONSE = {"relu": lambda z: np.maximum(z, 0), "logistic": sigmoid, "tanh": np.tanh}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("concatenate", [False, True])
@pytest.mark.parametrize("density", [0.0, 0.1, 1.0])
def test_pruned_and_dense_networks_predict_alike(activation, concatenate, density):
    rng, widths = np.random.default_rng(0), (20, 9, 3)
    architecture = Architecture.of(
        Inputs.of(15), widths, ACTIVATIONS[activation], concatenate=concatenate
    )
    layers = [
        Layer(rng.normal(size=s) * (rng.random(s) < density), rng.normal(size=s[1]))
        for s in zip(architecture.fan_ins, widths, strict=True)
    ]
    # The rows fill more than one batch, and the last one partly.
    x, flat = rng.normal(size=(301, 15)), architecture.pack(layers, dtype=float)
    first = RESPONSE[activation](x @ layers[0].weights + layers[0].bias)
    reads = np.hstack([first, x]) if concatenate else first
    second = RESPONSE[activation](reads @ layers[1].weights + layers[1].bias)
    expected = softmax(second @ layers[2].weights + layers[2].bias, axis=1)

    arguments = inference.prepared(architecture, flat), Block.of(x), np.arange(len(x))
    assert_allclose(inference.outputs(*arguments, SOFTMAX), expected)
    found = np.hstack(inference.responses(*arguments))
    assert_allclose(found, np.hstack([first, second]))
    pruned, out = inference.PrunedNetwork.of(architecture, flat), np.ones((len(x), 3))
    pruned.add_outputs(x, SOFTMAX, 0.5, out)
    assert_allclose(out, 1 + expected / 2)
    assert (len(pruned.biases) == sum(widths)) == (density == 1)
