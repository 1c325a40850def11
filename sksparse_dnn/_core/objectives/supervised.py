"""A loss on the outputs, plus the response penalty on every hidden layer.

An autoencoder has the same objective, with its rows as its targets.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ..arrays import ONE, ZERO, Array
from ..compiling import inlined, kernel
from ..equations.first_layer import first_gradients, prepare, scale_gradients
from ..equations.losses import Loss, residual
from ..equations.noise import Key
from ..equations.penalties import ResponsePenalty, kl_slopes
from ..equations.propagation import Dropout, backward, forward, upper_gradients
from ..equations.workspace import Backward, Forward, Gradient, Network
from ..products import copy, fill
from ..rows import Block


class Targets(NamedTuple):
    """What the outputs should be, and how much each row counts.

    An array that isn't needed is empty, and empty weights are all 1.
    """

    #: Of shape (rows, outputs).
    values: Array
    #: The class of each row, in place of ``values``.
    classes: Array
    weights: Array
    #: A further factor on each row's loss, which leaves the penalties alone.
    loss_weights: Array

    @classmethod
    def of(
        cls,
        y: Array,
        weights: Array | None = None,
        loss_weights: Array | None = None,
        dtype: str = "float32",
    ) -> Self:
        """Return targets, given class numbers or a matrix of values."""
        return cls(
            np.ascontiguousarray(y if y.ndim == 2 else np.empty((0, 0)), dtype),
            np.array(y if y.ndim == 1 else (), np.int32),
            np.array(() if weights is None else weights, dtype),
            np.array(() if loss_weights is None else loss_weights, dtype),
        )

    def take(self, rows: Array | slice) -> Self:
        """Return the targets of some rows."""
        return type(self)(*(part[rows] if len(part) else part for part in self))

    def matrix(self, n_outputs: int) -> Array:
        """Return the targets with a column for each output."""
        if len(self.classes):
            return (self.classes[:, None] == np.arange(n_outputs)).astype(np.float32)
        return self.values

    def total_weights(self) -> Array:
        """Return each row's weight in the loss."""
        total = np.ones(max(len(self.values), len(self.classes)))
        for factor in (self.weights, self.loss_weights):
            total *= factor if len(factor) else 1
        return total


class Supervised(NamedTuple):
    """The terms of the objective."""

    loss: Loss
    penalty: ResponsePenalty
    dropout: Dropout = Dropout()
    #: The L1 coefficient on the input scales, while the loss is at chance.
    scale_l1: float = 0.0


class Workspace(NamedTuple):
    """The buffers of a training step."""

    forward: Forward
    backward: Backward
    gradient: Gradient

    @classmethod
    def of(cls, network: Network, n_rows: int, dropout: Dropout) -> Self:
        """Allocate the buffers for batches of up to ``n_rows``."""
        shape = network.architecture, n_rows, network.parameters.dtype
        work = Forward.of(*shape, dropout.hidden > 0)
        return cls(work, Backward.of(*shape), Gradient.of(network))


@inlined
def weight_of(weights: Array, row: int) -> float:
    """Return a row's entry of some weights, or 1 if there are none."""
    return weights[row] if len(weights) else weights.dtype.type(1)


@inlined
def write_target(targets: Targets, row: int, out: Array) -> None:
    """Write what a row's outputs should be."""
    if len(targets.classes):
        fill(out, ZERO)
        out[targets.classes[row]] = ONE
    else:
        copy(targets.values[row], out)


@kernel
def supervised_gradient(
    objective: Supervised,
    network: Network,
    block: Block,
    targets: Targets,
    rows: Array,
    key: Key,
    mean_activity: Array,
    workspace: Workspace,
) -> float:
    """Find the gradient for a batch, and return its mean loss without the penalties."""
    (work, back, gradient), architecture = workspace, network.architecture
    n_rows, real, dropout = len(rows), work.values.dtype.type, objective.dropout
    first, last = architecture.unit_starts[-2], architecture.unit_starts[-1]
    prepare(network)
    forward(network, block, rows, dropout, key, work)
    loss, y = 0.0, work.values[: last - first]
    for i in range(n_rows):
        back.shares[i] = weight_of(targets.weights, rows[i]) / real(n_rows)
        share = back.shares[i] * weight_of(targets.loss_weights, rows[i])
        z, delta = work.responses[i, first:last], back.deltas[i, first:last]
        write_target(targets, rows[i], y)
        loss += share * residual(objective.loss, z, y)
        for j in range(len(z)):
            delta[j] = share * z[j]
    penalty, shares = objective.penalty, back.shares[:n_rows]
    activation = architecture.activation
    kl_slopes(
        penalty, activation, work.responses, shares, mean_activity, back.kl_slopes
    )
    backward(network, n_rows, penalty.l1, dropout, key, work, back)
    upper_gradients(network, n_rows, work, back, gradient.values)
    # As in the square-root lasso, the L1 pressure follows the noise level. It fades
    # once the rows are fitted, when Adam would otherwise follow it alone.
    noise_level = math.sqrt(min(max(loss / objective.loss.chance, 0.0), 1.0))
    rate = np.float32(dropout.inputs)
    first_gradients(network, block, rows, rate, key, work, back, gradient)
    scale_gradients(network, objective.scale_l1 * noise_level, gradient)
    return loss
