import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from sksparse_dnn._core import inference
from sksparse_dnn._core.architecture import WIDE, Architecture, Inputs, Layer
from sksparse_dnn._core.equations.activations import ACTIVATIONS
from sksparse_dnn._core.equations.first_layer import as_matrix
from sksparse_dnn._core.equations.losses import SOFTMAX
from sksparse_dnn._core.equations.workspace import Network
from sksparse_dnn._core.rows import Block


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
    first = naive.RESPONSE[activation](x @ layers[0].weights + layers[0].bias)
    reads = np.hstack([first, x]) if concatenate else first
    second = naive.RESPONSE[activation](reads @ layers[1].weights + layers[1].bias)
    expected = softmax(second @ layers[2].weights + layers[2].bias, axis=1)

    network = inference.folded(architecture, flat, float)
    arguments = network, Block.of(x), np.arange(len(x))
    assert_allclose(inference.outputs(*arguments, SOFTMAX), expected)
    found = np.hstack(inference.responses(*arguments))
    assert_allclose(found, np.hstack([first, second]))
    pruned, out = inference.PrunedNetwork.of(architecture, flat), np.ones((len(x), 3))
    pruned.add_outputs(x, SOFTMAX, 0.5, out)
    assert_allclose(out, 1 + expected / 2)
    assert (len(pruned.biases) == sum(widths)) == (density == 1)


def with_tables(concatenate):
    """Return a scaled network that has both kinds of table, and rows for it."""
    rng = np.random.default_rng(0)
    inputs = Inputs.of(3, [4, 2, 6, 5, 0], [5, WIDE, 1, WIDE, WIDE])
    architecture = Architecture.of(
        inputs, (7, 4, 2), ACTIVATIONS["tanh"], concatenate=concatenate, scaled=True
    )
    lookups = rng.normal(size=(301, 17)) * (rng.random((301, 17)) < 0.3)
    block = naive.block_of(rng.normal(size=(301, 3)), lookups)
    return architecture, rng.normal(size=architecture.sections.total), block


@pytest.mark.parametrize("concatenate", [False, True])
def test_tables_and_scales_predict_alike_in_every_form_of_a_network(concatenate):
    architecture, flat, block = with_tables(concatenate)
    expected, _ = naive.forward(architecture, flat, block)
    rows = np.random.default_rng(0).permutation(301)
    folded = inference.folded(architecture, flat, float)
    assert not folded.architecture.is_scaled
    for network in (folded, inference.refreshed(Network.of(architecture, flat))):
        assert_allclose(inference.outputs(network, block, rows), expected[rows])

    x = inference.written_out(folded, block)
    assert_allclose(x, naive.inputs_of(architecture, flat, block), atol=1e-12)
    out = np.zeros_like(expected)
    pruned = inference.PrunedNetwork.of(folded.architecture, folded.parameters)
    pruned.add_outputs(x, inference.IDENTITY, 1.0, out)
    assert_allclose(out, expected)


@pytest.mark.parametrize("columns", [[], [9, 2, 3], range(17)])
def test_chosen_lookups_become_columns_beside_the_dense_inputs(columns):
    architecture, _, block = with_tables(False)
    columns = np.array(columns, int)
    rows = np.array([300, 5, 5, 0])
    lookups = naive.lookups_of(architecture.inputs, block)
    expected = np.hstack([block.dense, lookups[:, columns]])
    assert_allclose(as_matrix(block, rows, columns), expected[rows])
