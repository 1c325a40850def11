"""What makes the hidden units of an ensemble's first network fire, and what they do."""

import numpy as np
from scipy import sparse

from .._core import inference
from .._core.architecture import Architecture, Layer
from .._core.arrays import Array
from .._core.equations.activations import LOGISTIC
from .._core.equations.workspace import Network
from .._ensemble.model import Ensemble
from .._table.fields import Fields
from .walks import Terms, reader_slopes


class HiddenLayer:
    """One hidden layer of the first network, on some rows."""

    def __init__(self, model: Ensemble, layer: int, data: Fields) -> None:
        self._outputs = model.outputs
        self._block = model.layout.encode(data, slice(None))
        self._terms = Terms(model.layout)
        self._factors = self._terms.factors(self._block)
        architecture, parameters, _ = model.members[0].network()
        self._network = Network.of(architecture, parameters.copy())
        self._outgoing = architecture.views(self._network.parameters)[layer + 1][0]
        self._lower = _up_to(self._network, layer)
        every = np.arange(data.n_rows)
        responses = inference.responses(self._network, self._block, every)[layer]
        #: Of shape (rows, units): whether a unit's weighted sum is positive.
        self.is_firing = responses > 0.5 * (architecture.activation == LOGISTIC)
        self._predictions = self._predict(every)

    def _predict(self, rows: Array) -> Array:
        kind = self._outputs.loss.kind
        found = inference.outputs(self._network, self._block, rows, kind)
        return self._outputs.decode(found.astype(float)).reshape(len(rows), -1)

    def effect(self, unit: int, rows: Array) -> Array:
        """Return how much a unit raises some rows' predictions, by removing it."""
        weights = self._outgoing[unit].copy()
        self._outgoing[unit] = 0
        without = self._predict(rows)
        self._outgoing[unit] = weights
        return (self._predictions[rows] - without).mean(axis=0)

    def drives(self, unit: int) -> Array:
        """Return how much more than usual each column adds to a unit when it fires.

        For an upper layer this is to first order, with the slopes of the firing rows.
        """
        rows = np.flatnonzero(self.is_firing[:, unit])
        directions = np.zeros((len(rows), self.is_firing.shape[1]))
        directions[:, unit] = 1
        slopes = reader_slopes(self._lower, self._block, rows, directions)
        change = sparse.csr_array(excess(self.is_firing[:, unit])[None]) @ self._factors
        effects = self._terms.mean_effects(self._lower, slopes, change)
        return self._terms.by_column(effects)


def excess(is_firing: Array) -> Array:
    """Return each row's weight in a mean over the firing rows, less that over all."""
    return is_firing / is_firing.sum() - 1 / len(is_firing)


def _up_to(network: Network, layer: int) -> Network:
    """Return a network whose outputs are the responses of one of the hidden layers."""
    whole, parameters, _ = network
    widths = *whole.widths[: layer + 1], whole.widths[layer]
    lower = Architecture.of(
        whole.inputs, widths, whole.activation, concatenate=whole.concatenates
    )
    top = Layer(np.eye(widths[-1]), np.zeros(widths[-1]))
    layers = [*whole.unpack(parameters)[: layer + 1], top]
    return Network.of(lower, lower.pack(layers, parameters[whole.sections.priors :]))
