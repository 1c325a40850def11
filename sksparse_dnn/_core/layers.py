"""A layer's matrix products, and the forward pass through fixed layers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .activations import ACTIVATIONS
from .arrays import Array, Matrix


def product(weights: Matrix, inputs: Matrix, out: Array | None = None) -> Array:
    """Return ``weights.T @ inputs`` for each member, of shape (K, units, rows).

    Either side may be sparse. Sparse weights are a single network's, transposed.
    """
    if not isinstance(weights, np.ndarray):
        return (weights @ inputs.reshape(inputs.shape[-2:]))[None]
    if isinstance(inputs, np.ndarray):
        return np.matmul(weights.mT, inputs, out=out)
    if out is None:
        shape = (len(weights), weights.shape[2], inputs.shape[1])
        out = np.empty(shape, weights.dtype)
    for member, matrix in enumerate(weights):
        out[member] = (inputs.T @ matrix).T
    return out


def affine(
    weights: Sequence[Matrix],
    bias: Array,
    inputs: Sequence[Matrix],
    out: Array | None = None,
) -> Array:
    """Return a layer's ``z``, given one block of weights for each of its inputs."""
    z = product(weights[0], inputs[0], out)
    if len(inputs) == 2:
        z += product(weights[1], inputs[1])
    z += bias
    return z


def weight_gradient(inputs: Matrix, delta: Array, out: Array) -> None:
    """Write ``inputs @ delta.T`` for each member to ``out``."""
    if isinstance(inputs, np.ndarray):
        np.matmul(inputs, delta.mT, out=out)
        return
    used = np.unique(inputs.indices)
    compact = inputs.tocsr()[used]
    out.fill(0)
    for member, residual in enumerate(delta):
        out[member, used] = compact @ residual.T


@dataclass(frozen=True)
class Layers:
    """Layers with fixed weights.

    Each layer has one block of weights, of shape (K, inputs, units), for what it
    reads from below, and a second one if it also reads the network's input.
    Biases have the shape (K, units, 1).
    """

    activation: str
    weights: Sequence[Sequence[Matrix]] = ()
    biases: Sequence[Array] = ()

    def responses(self, x: Matrix, depth: int | None = None) -> Iterator[Array]:
        """Yield the responses of the first ``depth`` layers, from the bottom up."""
        below, activation = x, ACTIVATIONS[self.activation]
        for weights, bias in zip(self.weights[:depth], self.biases, strict=False):
            below = affine(weights, bias, (below, x)[: len(weights)])
            activation.apply(below)
            yield below

    def top(self, x: Matrix, depth: int | None = None) -> Matrix:
        """Return the last of the ``responses``, or ``x`` if there is none."""
        return [x, *self.responses(x, depth)][-1]

    def scores(self, x: Matrix) -> Array:
        """Return ``z`` of the last layer, which is taken as the output layer."""
        return affine(self.weights[-1], self.biases[-1], (self.top(x, -1),))

    def take(self, members: Array | slice) -> Self:
        """Return the layers of some members."""
        return replace(
            self,
            weights=[[block[members] for block in layer] for layer in self.weights],
            biases=[bias[members] for bias in self.biases],
        )

    def topped_with(self, weights: Sequence[Array], bias: Array) -> Self:
        """Return these layers and one more."""
        return replace(
            self, weights=[*self.weights, weights], biases=[*self.biases, bias]
        )
