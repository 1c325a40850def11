"""A network's shape, and where its parameters lie in one flat buffer."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, aligned
from .rows import Inputs


class Layer(NamedTuple):
    """A layer as users see it. Its inputs are the layer below and then x."""

    #: Of shape (inputs, units).
    weights: Array
    bias: Array


class Sections(NamedTuple):
    """Where each part of a flat buffer ends. The optimiser treats them differently."""

    lookups: int
    hidden_weights: int
    weights: int
    biases: int
    #: The logarithms of the input scales come last.
    total: int


class Architecture(NamedTuple):
    """The shape of a feed-forward network.

    The units of all layers are numbered in one sequence, so the *readers*, which are
    those that read x, come first. The buffer holds their weights from the lookups and
    the bins, as (inputs, readers), and from the dense inputs, as (readers, inputs).
    Each layer's weights from the one below follow, as (units, inputs).
    """

    inputs: Inputs
    activation: int
    #: The first unit of each layer, and last the number of all units.
    unit_starts: Array
    n_readers: int
    #: Where the dense inputs' weights start, and then each upper layer's.
    weight_starts: Array
    sections: Sections

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        widths: Sequence[int],
        activation: int,
        *,
        concatenate: bool = False,
        scaled: bool = False,
    ) -> Self:
        """Lay out a network, given the widths of its hidden and output layers.

        With ``concatenate`` every hidden layer reads x, and with ``scaled`` each
        group of inputs has a learned scale.
        """
        n_readers = int(sum(widths[:-1]) if concatenate else widths[0])
        sizes = [inputs.n_dense * n_readers, *(a * b for a, b in pairwise(widths))]
        first = (inputs.width - inputs.n_dense) * n_readers
        starts = [int(start) for start in accumulate(sizes, initial=first)]
        n_biases = starts[-1] + int(sum(widths))
        sections = Sections(
            len(inputs.lookup_groups) * n_readers,
            starts[-2],
            starts[-1],
            n_biases,
            n_biases + (inputs.n_groups if scaled else 0),
        )
        units = np.array([0, *accumulate(widths)], np.int64)
        weights = np.array(starts, np.int64)
        return cls(inputs, activation, units, n_readers, weights, sections)

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each layer, the output layer included."""
        return tuple(b - a for a, b in pairwise(self.unit_starts.tolist()))

    @property
    def concatenates(self) -> bool:
        """Whether upper hidden layers read x too."""
        return bool(self.n_readers > self.unit_starts[1])

    @property
    def is_scaled(self) -> bool:
        """Whether the inputs have learned scales."""
        return self.sections.total > self.sections.biases

    @property
    def fan_ins(self) -> list[int]:
        """The number of inputs of each layer."""
        reads_x = (self.unit_starts[:-1] < self.n_readers).tolist()
        below = (0, *self.widths[:-1])
        return [n + x * self.inputs.width for n, x in zip(below, reads_x, strict=True)]

    @property
    def work_per_row(self) -> int:
        """The multiplications of a forward pass, apart from bins and lookups."""
        return self.sections.weights - int(self.weight_starts[0])

    def with_inputs(self, inputs: Inputs, *, scaled: bool) -> Self:
        """Return the same layers on other inputs."""
        concatenate = self.concatenates
        return self.of(
            inputs, self.widths, self.activation, concatenate=concatenate, scaled=scaled
        )

    def input_weights(self, flat: Array) -> list[Array]:
        """Return (inputs, readers) views of the dense, bin and lookup weights."""
        n_readers, (start, stop) = self.n_readers, self.weight_starts[:2]
        return [
            flat[start:stop].reshape(n_readers, -1).T,
            flat[self.sections.lookups : start].reshape(-1, n_readers),
            flat[: self.sections.lookups].reshape(-1, n_readers),
        ]

    def views(self, flat: Array) -> list[list[Array]]:
        """Return each layer's weights, as views that stack to (inputs, units)."""
        layers, from_x, starts = [], self.input_weights(flat), self.weight_starts
        for depth, (first, last) in enumerate(pairwise(self.unit_starts)):
            parts = [part[:, first:last] for part in from_x if first < self.n_readers]
            if depth:
                shape = last - first, first - self.unit_starts[depth - 1]
                parts.insert(
                    0, flat[starts[depth] : starts[depth + 1]].reshape(shape).T
                )
            layers.append(parts)
        return layers

    def biases(self, flat: Array) -> list[Array]:
        """Return a view of each layer's biases."""
        edges = self.sections.weights + self.unit_starts
        return [flat[start:stop] for start, stop in pairwise(edges)]

    def log_scales(self, flat: Array) -> Array:
        """Return a view of the input scales' logarithms."""
        return flat[self.sections.biases :]

    def unpack(self, flat: Array) -> list[Layer]:
        """Return a copy of the layers in a buffer."""
        return [
            Layer(np.vstack(parts), bias.copy())
            for parts, bias in zip(self.views(flat), self.biases(flat), strict=True)
        ]

    def pack(
        self,
        layers: Sequence[Layer],
        log_scales: Array | float = 0.0,
        dtype: DTypeLike = np.float32,
    ) -> Array:
        """Return a buffer that holds some layers, whose shapes must be right."""
        shapes = [(*layer.weights.shape, *layer.bias.shape) for layer in layers]
        if shapes != [*zip(self.fan_ins, self.widths, self.widths, strict=True)]:
            raise ValueError(f"Layers of shapes {shapes} don't fit the network.")
        flat = aligned((self.sections.total,), dtype)
        for parts, bias, layer in zip(
            self.views(flat), self.biases(flat), layers, strict=True
        ):
            start, bias[:] = 0, layer.bias
            for part in parts:
                part[...] = layer.weights[start : start + len(part)]
                start += len(part)
        self.log_scales(flat)[:] = log_scales
        return flat
