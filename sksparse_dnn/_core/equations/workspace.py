"""The buffers of a forward and a backward pass, as kernels allocate nothing."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from ..architecture import Architecture
from ..arrays import Array, aligned


def _unit_matrix(n_rows: int, n_units: int, dtype: DTypeLike) -> Array:
    # An odd number of cache lines per row lets the cache hold a whole column.
    return aligned((n_rows, (-(-n_units // 16) | 1) * 16), dtype)


class Network(NamedTuple):
    """A network's parameters, with what a pass derives from them before it starts."""

    architecture: Architecture
    parameters: Array
    #: The scale of each group of inputs.
    scales: Array
    #: What a binned column adds to the readers at each edge of its bins.
    knots: Array

    @classmethod
    def of(cls, architecture: Architecture, parameters: Array) -> Self:
        """Return a network whose scales and knots ``prepare`` has yet to fill."""
        inputs, dtype = architecture.inputs, parameters.dtype
        n_knots = len(inputs.bin_centres) + len(inputs.bin_starts) - 1
        knots = aligned((n_knots, architecture.n_readers), dtype)
        return cls(architecture, parameters, np.ones(inputs.n_groups, dtype), knots)


class Forward(NamedTuple):
    """What a forward pass writes, for the rows of one batch."""

    #: The dense inputs, scaled.
    dense: Array
    #: The responses of all hidden layers side by side, and then the output scores.
    responses: Array
    #: What the next layer reads: the responses themselves, unless dropout is on.
    passed: Array
    #: Room for one sparse row.
    indices: Array
    values: Array
    #: Room for an upper layer's weights, with a row for each input.
    transposed: Array
    #: The threads that BLAS has. Skipping zeros runs on one.
    n_threads: int

    @classmethod
    def of(
        cls,
        architecture: Architecture,
        n_rows: int,
        dtype: DTypeLike,
        dropout: bool = False,
        n_threads: int = 1,
    ) -> Self:
        """Allocate the buffers for batches of up to ``n_rows``."""
        inputs, n_units = architecture.inputs, int(architecture.unit_starts[-1])
        responses = _unit_matrix(n_rows, n_units, dtype)
        size = max(2 * len(inputs.bin_starts), len(inputs.lookup_groups))
        size = max(size, n_rows, n_units) + 1
        return cls(
            aligned((n_rows, inputs.n_dense), dtype),
            responses,
            _unit_matrix(n_rows, n_units, dtype) if dropout else responses,
            np.empty(size, np.int32),
            np.empty(size, dtype),
            aligned((architecture.work_per_row,), dtype),
            n_threads,
        )


class Backward(NamedTuple):
    """What back-propagating the residuals writes."""

    #: The objective's gradient in each unit's ``z``, laid out as the responses are.
    deltas: Array
    #: Each row's weight in the penalty, over the batch's number of rows.
    shares: Array
    #: The slope of the KL term in each hidden unit's mean activity.
    kl_slopes: Array
    #: The share of each layer's deltas that aren't zero.
    densities: Array

    @classmethod
    def of(cls, architecture: Architecture, n_rows: int, dtype: DTypeLike) -> Self:
        """Allocate the buffers for batches of up to ``n_rows``."""
        starts = architecture.unit_starts
        return cls(
            _unit_matrix(n_rows, int(starts[-1]), dtype),
            np.zeros(n_rows, dtype),
            np.zeros(starts[-2], dtype),
            np.ones(len(starts) - 1),
        )


class Gradient(NamedTuple):
    """A gradient, in which only the lookups that a batch has used count."""

    values: Array
    is_used: Array
    #: The used lookups, and in the last entry how many they are.
    used: Array
    #: For each knot of one column: the rows that use it, their factors, their number.
    knot_rows: Array
    knot_factors: Array
    knot_counts: Array

    @classmethod
    def of(cls, network: Network, n_rows: int) -> Self:
        """Allocate the gradient of a network, for batches of up to ``n_rows``."""
        inputs, dtype = network.architecture.inputs, network.parameters.dtype
        n_lookups, starts = len(inputs.lookup_groups), inputs.bin_starts
        n_knots = (starts[1:] - starts[:-1]).max(initial=0) + 1
        return cls(
            aligned(network.parameters.shape, dtype, np.zeros),
            np.zeros(n_lookups, bool),
            np.zeros(n_lookups + 1, np.int64),
            np.empty((n_knots, n_rows), np.int32),
            np.empty((n_knots, n_rows), dtype),
            np.empty(n_knots, np.int64),
        )
