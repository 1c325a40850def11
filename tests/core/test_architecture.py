import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksparse_dnn._core.architecture import WIDE, Architecture, Inputs, Layer
from sksparse_dnn._core.equations.activations import RELU

INPUTS = Inputs.of(2, [2, 2, 1, 1], [3, WIDE, 2, WIDE])


def test_inputs_are_the_dense_ones_then_narrow_values_then_wide_rows():
    assert (INPUTS.n_values, INPUTS.width) == (7, 10)
    assert_array_equal(INPUTS.places[:, 0], [2, 2, 7, 8, 5, 9])
    assert_array_equal(INPUTS.places[:, 1], [3, 3, 0, 0, 2, 0])
    assert_array_equal(INPUTS.places[[0, 1, 4], 2], [0, 3, 6])


@pytest.mark.parametrize(
    "concatenate, fan_ins", [(False, [10, 4, 3]), (True, [10, 14, 3])]
)
def test_a_buffer_holds_each_parameter_once(concatenate, fan_ins):
    shape = Architecture.of(
        INPUTS, (4, 3, 2), RELU, concatenate=concatenate, scaled=True
    )
    assert shape.fan_ins == fan_ins
    flat = np.arange(shape.sections.total, dtype=float)
    layers = shape.unpack(flat)
    first, wide, second, last = shape.tables(flat)
    narrow = np.append(first, second)
    parts = [*(part for layer in layers for part in layer), shape.scales(flat), narrow]
    assert sorted(np.concatenate(parts, axis=None)) == flat.tolist()
    assert_array_equal(np.vstack([wide, last])[:, :4], layers[0].weights[7:])
    assert_array_equal(shape.pack(layers, narrow, shape.scales(flat)), flat)


def test_layers_of_other_shapes_are_refused():
    layers = [Layer(np.ones((1, 4)), np.ones(4)), Layer(np.ones((4, 2)), np.ones(2))]
    with pytest.raises(ValueError, match="don't fit"):
        Architecture.of(INPUTS, (4, 2), RELU).pack(layers)
