"""A network's shape, and where its parameters lie in one flat buffer."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, aligned

#: The width of a table whose rows add straight to the sums of the units that read x.
WIDE = 0


class Inputs(NamedTuple):
    """What a network reads: dense inputs, and weighted lookups in tables.

    The inputs are the dense ones, then the values of the narrow tables, and then the
    rows of the wide tables. The rows of all tables are numbered in one sequence.
    """

    n_dense: int
    #: The number of dense inputs and narrow tables' values, and that of all inputs.
    n_values: int
    width: int
    #: The first row of each table, and last the number of all rows.
    table_starts: Array
    table_widths: Array
    #: For each row: its first input, its width, and where its values are stored.
    places: Array

    @classmethod
    def of(cls, n_dense: int, table_sizes: Any = (), table_widths: Any = ()) -> Self:
        """Return the inputs, given each table's number of rows and its width."""
        sizes = np.array(table_sizes, np.int64)
        widths = np.array(table_widths, np.int64)
        n_values = int(n_dense + widths.sum())
        row_widths = np.repeat(widths, sizes)
        is_wide = row_widths == WIDE
        firsts = np.repeat(n_dense + np.cumsum(widths) - widths, sizes)
        width = n_values + int(is_wide.sum())
        firsts[is_wide] = np.arange(n_values, width)
        places = np.c_[firsts, row_widths, np.cumsum(row_widths) - row_widths]
        starts = np.cumulative_sum(sizes, include_initial=True)
        return cls(int(n_dense), n_values, width, starts, widths, places.astype("u4"))

    @property
    def table_sizes(self) -> Array:
        """The number of rows of each table."""
        return np.diff(self.table_starts)

    @property
    def tables(self) -> Array:
        """The table of each input that isn't dense."""
        numbers = np.arange(len(self.table_widths))
        n_wide_rows = self.table_sizes * (self.table_widths == WIDE)
        return np.append(
            np.repeat(numbers, self.table_widths), np.repeat(numbers, n_wide_rows)
        )


class Layer(NamedTuple):
    """A layer as users see it. Its inputs are the layer below and then x."""

    #: Of shape (inputs, units).
    weights: Array
    bias: Array


class Sections(NamedTuple):
    """Where each part of a flat buffer ends."""

    hidden_weights: int
    weights: int
    biases: int
    #: Each input is multiplied by a learned scale and by a fixed prior.
    scales: int
    priors: int
    #: The narrow tables come last.
    total: int


class Architecture(NamedTuple):
    """The shape of a feed-forward network.

    The units of all layers are numbered in one sequence, so the *readers*, which are
    those that read x, come first. The buffer starts with their weights from x, and
    each upper layer's weights from the layer below follow.
    """

    inputs: Inputs
    activation: int
    #: The first unit of each layer, and last the number of all units.
    unit_starts: Array
    n_readers: int
    #: Where each matrix of weights starts, and where the last one ends.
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
        input has a scale.
        """
        widths = [int(width) for width in widths]
        n_readers = sum(widths[:-1]) if concatenate else widths[0]
        sizes = [inputs.width * n_readers, *(a * b for a, b in pairwise(widths))]
        starts = [0, *accumulate(sizes)]
        n_scales = inputs.width if scaled else 0
        in_tables = int(inputs.table_sizes @ inputs.table_widths)
        others = [starts[-2], sizes[-1], sum(widths), n_scales, n_scales, in_tables]
        units = np.array([0, *accumulate(widths)], np.int64)
        sections = Sections(*accumulate(others))
        return cls(inputs, activation, units, n_readers, np.array(starts), sections)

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
        """Whether the inputs have scales."""
        return self.sections.scales > self.sections.biases

    @property
    def fan_ins(self) -> list[int]:
        """The number of inputs of each layer."""
        reads_x = (self.unit_starts[:-1] < self.n_readers).tolist()
        below = (0, *self.widths[:-1])
        return [n + x * self.inputs.width for n, x in zip(below, reads_x, strict=True)]

    @property
    def work_per_row(self) -> int:
        """The multiplications of a forward pass, apart from its lookups."""
        n_wide_rows = self.inputs.width - self.inputs.n_values
        return self.sections.weights - n_wide_rows * self.n_readers

    def with_inputs(self, inputs: Inputs, *, scaled: bool) -> Self:
        """Return the same layers on other inputs."""
        concatenate = self.concatenates
        return self.of(
            inputs, self.widths, self.activation, concatenate=concatenate, scaled=scaled
        )

    def matrices(self, flat: Array) -> list[Array]:
        """Return views of the readers' weights from x, and of each upper layer's."""
        shapes = [(self.inputs.width, self.n_readers), *pairwise(self.widths)]
        spans = zip(pairwise(self.weight_starts), shapes, strict=True)
        return [flat[start:stop].reshape(shape) for (start, stop), shape in spans]

    def views(self, flat: Array) -> list[list[Array]]:
        """Return each layer's weights, as views that stack to (inputs, units)."""
        from_x, *upper = self.matrices(flat)
        layers = [[], *([matrix] for matrix in upper)]
        for parts, (first, last) in zip(
            layers, pairwise(self.unit_starts), strict=True
        ):
            if first < self.n_readers:
                parts.append(from_x[:, first:last])
        return layers

    def biases(self, flat: Array) -> list[Array]:
        """Return a view of each layer's biases."""
        edges = self.sections.weights + self.unit_starts
        return [flat[start:stop] for start, stop in pairwise(edges)]

    def scales(self, flat: Array) -> Array:
        """Return a (2, inputs) view of the learned scales and of their priors."""
        return flat[self.sections.biases : self.sections.priors].reshape(2, -1)

    def tables(self, flat: Array) -> list[Array]:
        """Return a view of each table's rows. Those of a wide one are weights."""
        inputs, from_x = self.inputs, self.matrices(flat)[0]
        narrow, wide = flat[self.sections.priors :], from_x[inputs.n_values :]
        tables = []
        for size, width in zip(inputs.table_sizes, inputs.table_widths, strict=True):
            if width == WIDE:
                table, wide = wide[:size], wide[size:]
            else:
                table = narrow[: size * width].reshape(size, width)
                narrow = narrow[size * width :]
            tables.append(table)
        return tables

    def unpack(self, flat: Array) -> list[Layer]:
        """Return a copy of the layers in a buffer."""
        return [
            Layer(np.vstack(parts), bias.copy())
            for parts, bias in zip(self.views(flat), self.biases(flat), strict=True)
        ]

    def pack(
        self,
        layers: Sequence[Layer],
        narrow_tables: Array | float = 0.0,
        scales: Array | float = 1.0,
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
            bias[:] = layer.bias
            parts[0][...] = layer.weights[: len(parts[0])]
            parts[-1][...] = layer.weights[len(layer.weights) - len(parts[-1]) :]
        self.scales(flat)[:] = scales
        flat[self.sections.priors :] = narrow_tables
        return flat
