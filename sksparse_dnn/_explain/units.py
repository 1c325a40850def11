"""What makes the hidden units of an ensemble's first network fire, and what they do."""

import numpy as np

from .._core import inference
from .._core.architecture import Architecture, Layer
from .._core.arrays import Array
from .._core.effects import reader_slopes
from .._core.equations.activations import LOGISTIC
from .._core.equations.workspace import Network
from .._core.walks import addend_inputs, addends, factors
from .._data.columns import Table
from .attribution import terms_of
from .ensemble import Ensemble


class HiddenLayer:
    """One hidden layer of the first network, on some rows."""

    def __init__(self, model: Ensemble, layer: int, table: Table, rows: Array) -> None:
        self._model, self._layer = model, layer
        network, block = model.network(0), model.encoding.encode(table, rows)
        self._block = model.members[0].with_statistics(block)
        every = np.arange(len(rows))
        responses = inference.responses(network, self._block, every)[layer]
        #: Of shape (rows, units): whether a unit's weighted sum is positive.
        self.is_firing = responses > 0.5 * (network.architecture.activation == LOGISTIC)
        self._predictions = self._predict(network, every)
        self._silenced = network._replace(parameters=network.parameters.copy())
        self._lower = _up_to(network, layer)
        self._factors = factors(network, self._block)
        self._addends = addends(self._lower)
        terms = terms_of(model, with_sparse=True)
        self._shares = terms.shares[terms.of_input[addend_inputs(network)]]

    def _predict(self, network: Network, rows: Array) -> Array:
        outputs = self._model.outputs
        found = inference.outputs(network, self._block, rows, outputs.loss.kind)
        return outputs.decode(found.astype(float)).reshape(len(rows), -1)

    def effect(self, unit: int, rows: Array) -> Array:
        """Return how much a unit raises some rows' predictions, by removing it."""
        network = self._silenced
        layers = network.architecture.views(network.parameters)
        outgoing = layers[self._layer + 1][0][unit]
        weights, outgoing[:] = outgoing.copy(), 0
        without = self._predict(network, rows)
        outgoing[:] = weights
        return (self._predictions[rows] - without).mean(axis=0)

    def drives(self, unit: int) -> Array:
        """Return how much more than usual each column adds to a unit when it fires.

        For an upper layer this is to first order, with the slopes of the firing rows.
        """
        is_firing = self.is_firing[:, unit]
        rows = np.flatnonzero(is_firing)
        directions = np.zeros((len(rows), self.is_firing.shape[1]), np.float32)
        directions[:, unit] = 1
        slopes = reader_slopes(self._lower, self._block, rows, directions).mean(axis=0)
        return (
            excess(is_firing) @ self._factors * (self._addends @ slopes)
        ) @ self._shares


def excess(is_firing: Array) -> Array:
    """Return each row's weight in a mean over the firing rows, less that over all."""
    return is_firing / is_firing.sum() - 1 / len(is_firing)


def _up_to(network: Network, layer: int) -> Network:
    """Return a network whose outputs are the responses of one of the hidden layers."""
    whole = network.architecture
    layers, widths = whole.unpack(network.parameters), whole.widths[: layer + 1]
    lower = Architecture.of(
        whole.inputs,
        (*widths, widths[-1]),
        whole.activation,
        concatenate=whole.concatenates,
    )
    top = Layer(np.eye(widths[-1]), np.zeros(widths[-1]))
    return inference.prepared(lower, lower.pack([*layers[: layer + 1], top]))
