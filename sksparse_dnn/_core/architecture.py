"""A network's shape, and where its parameters lie in the flat buffer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .activations import ACTIVATIONS
from .arrays import Array, carve
from .layers import Layers

#: Input scales are stored as logarithms over this, so they learn this much faster.
SCALE_SPEED = 8.0


class Parameters(NamedTuple):
    """Views into a flat buffer of parameters or of their gradients."""

    weights: list[list[Array]]
    biases: list[Array]
    all_biases: Array
    log_scale: Array


@dataclass(frozen=True)
class Architecture:
    """The shape of a feed-forward network."""

    #: The width of each of the first layer's inputs; the last of them is x.
    inputs: tuple[int, ...]
    hidden: tuple[int, ...]
    n_outputs: int
    activation: str
    #: Whether each hidden layer above the first reads x as well.
    concatenate: bool = False
    #: Whether each column of x has a learned scale.
    scaled: bool = False

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each layer, the output layer included."""
        return (*self.hidden, self.n_outputs)

    @cached_property
    def fan_ins(self) -> list[tuple[int, ...]]:
        """The widths of the inputs of each layer."""
        skip = self.inputs[-1:] if self.concatenate else ()
        upper = [(width, *skip) for width in self.hidden[:-1]]
        return [self.inputs, *upper, self.hidden[-1:]]

    @cached_property
    def _weight_shapes(self) -> list[tuple[int, int]]:
        layers = zip(self.fan_ins, self.widths, strict=True)
        return [(fan_in, width) for fan_ins, width in layers for fan_in in fan_ins]

    @cached_property
    def n_weights(self) -> int:
        """The number of weights, which lead the buffer."""
        return sum(map(prod, self._weight_shapes))

    @property
    def n_hidden_weights(self) -> int:
        """The number of weights into hidden layers, which lead the weights."""
        return self.n_weights - self.hidden[-1] * self.n_outputs

    @property
    def n_scales(self) -> int:
        """The number of input scales, which end the buffer."""
        return self.scaled * self.inputs[-1]

    @property
    def n_parameters(self) -> int:
        """The length of one member's buffer."""
        return self.n_weights + sum(self.widths) + self.n_scales

    def split(self, flat: Array) -> Parameters:
        """Return views of the parts of a (K, n_parameters) buffer."""
        others = [(sum(self.widths), 1), (self.n_scales,)]
        *blocks, all_biases, log_scale = carve(flat, [*self._weight_shapes, *others])
        remaining = iter(blocks)
        weights = [[next(remaining) for _ in fan_ins] for fan_ins in self.fan_ins]
        biases = carve(all_biases, [(width, 1) for width in self.widths])
        return Parameters(weights, biases, all_biases, log_scale)

    def input_blocks(self, weights: Sequence[Sequence[Array]]) -> list[Array]:
        """Return the blocks of weights that read x."""
        n_readers = len(self.hidden) if self.concatenate else 1
        return [layer[-1] for layer in weights[:n_readers]]

    def initial_parameters(
        self,
        seeds: Sequence[tuple[int, ...]],
        pretrained: Layers | None = None,
        dtype: DTypeLike = np.float32,
    ) -> Array:
        """Draw one member per seed, and start its lowest layers as ``pretrained``."""
        flat = np.zeros((len(seeds), self.n_parameters), dtype)
        parameters = self.split(flat)
        known = pretrained or Layers(self.activation)
        for layer, blocks in enumerate(parameters.weights):
            if layer < len(known.weights):
                for block, values in zip(blocks, known.weights[layer], strict=True):
                    block[...] = values
                parameters.biases[layer][...] = known.biases[layer]
                continue
            is_hidden = layer < len(self.hidden)
            gain = ACTIVATIONS[self.activation].gain if is_hidden else 0.1
            std = sqrt(gain / sum(self.fan_ins[layer]))
            for part, block in enumerate(blocks):
                fill_uniform(block, std, [(*seed, layer, part) for seed in seeds])
        return flat

    def layers(self, flat: Array) -> Layers:
        """Return the layers in a buffer, with input scales folded into weights."""
        parameters = self.split(flat.copy() if self.scaled else flat)
        if self.scaled:
            for block in self.input_blocks(parameters.weights):
                block *= input_scale(parameters.log_scale)[:, :, None]
        return Layers(self.activation, parameters.weights, parameters.biases)


def input_scale(log_scale: Array) -> Array:
    """Return each input's scale. Their mean square is 1, so inputs compete."""
    scale = np.exp(SCALE_SPEED * log_scale)
    scale /= np.sqrt(np.vecdot(scale, scale) / scale.shape[1])[:, None]
    return scale


def fill_uniform(out: Array, std: float, seeds: Sequence[tuple[int, ...]]) -> None:
    """Fill each member's part of ``out`` with centred noise from its own seed."""
    first_with: dict[tuple[int, ...], int] = {}
    for member, seed in enumerate(seeds):
        if (twin := first_with.setdefault(seed, member)) != member:
            out[member] = out[twin]
        else:
            np.random.default_rng(seed).random(dtype=out.dtype, out=out[member])
    out -= 0.5
    out *= std * sqrt(12)
