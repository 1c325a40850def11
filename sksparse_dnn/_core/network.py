"""Back-propagation that keeps responses sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from .activations import ACTIVATIONS
from .architecture import SCALE_SPEED, Architecture, input_scale
from .arrays import Array, Matrix, carve
from .layers import affine, weight_gradient
from .losses import LOSSES
from .noise import Noise
from .penalties import ResponsePenalty
from .stack import Coefficients, State
from .training import Objective


@dataclass(frozen=True)
class Targets:
    """What the outputs should be, and how much each row's loss counts."""

    #: Class numbers of shape (rows,), or values of shape (rows, outputs).
    values: Array
    n_outputs: int
    loss: str
    #: A factor on each row's loss that leaves the penalties alone.
    loss_weights: Array | None = None

    def block(self, rows: Array | slice) -> Array:
        """Return the targets of some rows, with the shape (outputs, rows)."""
        if self.values.ndim == 2:
            return np.ascontiguousarray(self.values[rows].T)
        return (self._classes == self.values[rows]).astype(np.float32)

    @cached_property
    def _classes(self) -> Array:
        return np.arange(self.n_outputs)[:, None]

    def take(self, rows: Array) -> Self:
        """Return the targets of a subset of the rows."""
        weights = None if self.loss_weights is None else self.loss_weights[rows]
        return type(self)(self.values[rows], self.n_outputs, self.loss, weights)


class _Buffers:
    """Work space for one batch size. All layers share each array, unit after unit,
    so that the penalty and the biases' gradient take one call for the whole network.
    """

    def __init__(self, architecture: Architecture, like: Array, n_rows: int) -> None:
        n_hidden = sum(architecture.hidden)
        shapes = [(width, n_rows) for width in architecture.widths]

        def allocate(*shape: int) -> Array:
            return np.empty((len(like), *shape), like.dtype)

        self.all_deltas = allocate(sum(architecture.widths), n_rows)
        self.all_responses = allocate(n_hidden, n_rows)
        self.all_scratch = allocate(n_hidden, n_rows)
        self.deltas = carve(self.all_deltas.reshape(len(like), -1), shapes)
        self.responses, self.scratch, self.dropped = (
            carve(array.reshape(len(like), -1), shapes[:-1])
            for array in (
                self.all_responses,
                self.all_scratch,
                allocate(n_hidden, n_rows),
            )
        )
        edges = [0, *accumulate(architecture.hidden)]
        self.units = [slice(*pair) for pair in pairwise(edges)]
        self.scaled_x = allocate(n_rows, architecture.n_scales)
        self.ones = np.ones((n_rows, 1), like.dtype)


class Backpropagation(Objective):
    """A loss on the outputs, plus the response penalty on every hidden layer."""

    def __init__(
        self,
        architecture: Architecture,
        state: State,
        coefficients: Coefficients,
        loss: str,
        *,
        row_weights: Array | None = None,
        dropout: tuple[float, float] = (0.0, 0.0),
        running_mean: bool = False,
    ) -> None:
        super().__init__(state, coefficients, row_weights)
        self.architecture = architecture
        self.n_weights = architecture.n_weights
        self.n_hidden_weights = architecture.n_hidden_weights
        self.n_scales = architecture.n_scales
        self.loss = LOSSES[loss]
        self.chance_loss = self.loss.chance(architecture.n_outputs)
        self._input_dropout, self._hidden_dropout = dropout
        self._activation = ACTIVATIONS[architecture.activation]
        self.penalty = ResponsePenalty(
            self._activation, coefficients, state, running_mean, row_weights is not None
        )
        self.parameters = architecture.split(state.parameters)
        self._gradients = architecture.split(self.gradient)
        self._buffers: dict[int, _Buffers] = {}

    def backpropagate(
        self,
        x: Matrix,
        targets: Array,
        shares: Array,
        loss_shares: Array,
        noise: Noise,
        below: Sequence[Array] = (),
    ) -> Array:
        """Fill ``gradient`` and return the loss.

        The first layer reads ``below``, if given, and ``x``, of shape (rows,
        columns), unless that is None. The ``shares`` weigh rows in the penalty.
        """
        n_rows = shares.shape[2]
        if (buffers := self._buffers.get(n_rows)) is None:
            buffers = _Buffers(self.architecture, self.gradient, n_rows)
            self._buffers[n_rows] = buffers
        self.responses = buffers.responses
        if self._input_dropout:
            x = _drop_inputs(x, self._input_dropout, noise)
        if self.architecture.scaled:
            scale = input_scale(self.parameters.log_scale)
            x = np.multiply(x, scale[:, None], out=buffers.scaled_x).mT
        elif x is not None:
            x = x.T
        inputs, masks = self._forward(
            below if x is None else (*below, x), buffers, noise
        )
        row_losses = self.loss.residual(buffers.deltas[-1], targets)
        buffers.deltas[-1] *= loss_shares
        self._backward(inputs, masks, shares, buffers)
        loss = np.vecdot(row_losses, loss_shares[:, 0])
        if self.architecture.scaled:
            self._scale_gradient(scale, loss)
        return loss

    def _forward(
        self, first: Sequence[Matrix], buffers: _Buffers, noise: Noise
    ) -> tuple[list[Sequence[Matrix]], list[Array]]:
        """Return each layer's inputs and dropout mask; the scores go to the deltas."""
        weights, biases = self.parameters[:2]
        inputs, masks = [first], []
        for layer, response in enumerate(buffers.responses):
            affine(weights[layer], biases[layer], inputs[layer], response)
            self._activation.apply(response)
            passed = response
            if self._hidden_dropout:
                mask = noise.dropout_mask(response.shape[1:], self._hidden_dropout)
                passed = np.multiply(response, mask, out=buffers.dropped[layer])
                masks.append(mask)
            inputs.append((passed, first[-1])[: len(weights[layer + 1])])
        affine(weights[-1], biases[-1], inputs[-1], buffers.deltas[-1])
        return inputs, masks

    def _backward(
        self,
        inputs: list[Sequence[Matrix]],
        masks: list[Array],
        shares: Array,
        buffers: _Buffers,
    ) -> None:
        """Apply ``delta = (delta above @ W.T + penalty's gradient) * f'(z)``."""
        deltas, scratch = buffers.deltas, buffers.scratch
        if self.penalty.is_on:
            pull = self.penalty.gradient(
                buffers.all_responses, shares, buffers.all_scratch
            )
        for layer in reversed(range(len(buffers.responses))):
            above, delta = self.parameters.weights[layer + 1][0], deltas[layer]
            np.matmul(above, deltas[layer + 1], out=delta)
            if masks:
                delta *= masks[layer]
            if self.penalty.is_on:
                delta += pull[:, buffers.units[layer]]
            self._activation.chain(buffers.responses[layer], delta, scratch[layer])
        for layer, blocks in enumerate(self._gradients.weights):
            for part, block in enumerate(blocks):
                weight_gradient(inputs[layer][part], deltas[layer], block)
        np.matmul(buffers.all_deltas, buffers.ones, out=self._gradients.all_biases)

    def _scale_gradient(self, scale: Array, loss: Array) -> None:
        # Scaling an input is scaling its weights, so no further product is needed.
        blocks = self.architecture.input_blocks
        pull = sum(
            map(
                np.vecdot,
                blocks(self.parameters.weights),
                blocks(self._gradients.weights),
            ),
            start=np.zeros_like(scale),
        )
        # As in the square-root lasso, the L1 pressure follows the noise level. It fades
        # once the rows are fitted, when Adam would otherwise follow it alone.
        noise_level = np.sqrt((loss / self.chance_loss).clip(0, 1))[:, None]
        pull += self.coefficients.scale_l1 * noise_level * scale
        # Keeping the mean square at 1 takes from each scale what the others gain.
        pull -= scale * scale * (np.add.reduce(pull, 1, keepdims=True) / pull.shape[1])
        np.multiply(pull, SCALE_SPEED, out=self._gradients.log_scale)


class FineTuning(Backpropagation):
    """Back-propagation towards the labels."""

    def __init__(
        self,
        architecture: Architecture,
        state: State,
        coefficients: Coefficients,
        targets: Targets,
        *,
        row_weights: Array | None = None,
        dropout: tuple[float, float] = (0.0, 0.0),
        running_mean: bool = False,
    ) -> None:
        super().__init__(
            architecture,
            state,
            coefficients,
            targets.loss,
            row_weights=row_weights,
            dropout=dropout,
            running_mean=running_mean,
        )
        self._targets = targets

    def evaluate(self, rows: Array, x: Matrix, noise: Noise) -> Array:
        return self.backpropagate(x, *self._labels(rows), noise)

    def _labels(self, rows: Array) -> tuple[Array, Array, Array]:
        """Return a batch's targets, and its rows' shares of penalty and of loss."""
        shares = loss_shares = self.shares(rows)
        if self._targets.loss_weights is not None:
            loss_shares = shares * self._targets.loss_weights[rows]
        return self._targets.block(rows), shares, loss_shares


def _drop_inputs(x: Matrix, rate: float, noise: Noise) -> Matrix:
    if isinstance(x, np.ndarray):
        return x * noise.dropout_mask(x.shape, rate)
    x = x.copy()
    # The number of stored values varies too much for a pool of each size.
    x.data *= (noise.rng.random(x.nnz, np.float32) >= rate) / (1 - rate)
    return x
