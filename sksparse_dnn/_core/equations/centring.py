"""The centring trick: learning an RBM's weights as if its units had a mean of 0.

Otherwise a step in the weights also acts as a large step in the biases. The model stays
the same; only the direction of the updates changes.
"""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import ONE, Array
from ..compiling import kernel
from ..products import add_scaled, dot
from .gibbs import Machine, responses


class Centres(NamedTuple):
    """The units' means. They are empty if training isn't centred."""

    hidden: Array
    visible: Array

    @classmethod
    def of(cls, machine: Machine, visible: Array) -> Self:
        """Return the means over some rows."""
        if not len(visible):
            return cls(*np.empty((2, 0), visible.dtype))
        return cls(responses(machine, visible).mean(axis=0), visible.mean(axis=0))


@kernel
def shift_biases(machine: Machine, centres: Centres, is_centring: bool) -> None:
    """Turn the biases into those of the centred units, or back."""
    sign = ONE if is_centring else -ONE
    for k in range(len(centres.hidden)):
        weights = machine.weights[k]
        machine.hidden_bias[k] += sign * dot(weights, centres.visible)
        add_scaled(sign * centres.hidden[k], weights, machine.visible_bias)
