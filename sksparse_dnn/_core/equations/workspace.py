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
    """A network's parameters, with the first matrix as a pass uses it."""

    architecture: Architecture
    parameters: Array
    #: Of shape (values, readers). It includes the scales, once ``prepare`` has run.
    first_matrix: Array

    @classmethod
    def of(cls, architecture: Architecture, parameters: Array) -> Self:
        """Return a network that shares the parameters."""
        matrix = architecture.matrices(parameters)[0][: architecture.inputs.n_values]
        if architecture.is_scaled:
            matrix = aligned(matrix.shape, matrix.dtype)
        return cls(architecture, parameters, matrix)


class Forward(NamedTuple):
    """What a forward pass writes, for the rows of one batch."""

    #: The inputs of the first matrix.
    inputs: Array
    #: The responses of all hidden layers side by side, and then the output scores.
    responses: Array
    #: What the next layer reads: the responses themselves, unless dropout is on.
    passed: Array
    #: Room for one row's lookups in the wide tables, or for its targets.
    indices: Array
    values: Array

    @classmethod
    def of(
        cls,
        architecture: Architecture,
        n_rows: int,
        dtype: DTypeLike,
        dropout: bool = False,
    ) -> Self:
        """Allocate the buffers for batches of up to ``n_rows``."""
        inputs, n_units = architecture.inputs, int(architecture.unit_starts[-1])
        responses = _unit_matrix(n_rows, n_units, dtype)
        size = max(inputs.width - inputs.n_values, n_units)
        return cls(
            aligned((n_rows, inputs.n_values), dtype),
            responses,
            _unit_matrix(n_rows, n_units, dtype) if dropout else responses,
            np.empty(size, np.int32),
            np.empty(size, dtype),
        )


class Backward(NamedTuple):
    """What back-propagating the residuals writes."""

    #: The objective's gradient in each unit's ``z``, laid out as the responses are.
    deltas: Array
    #: Its gradient in the inputs of the first matrix.
    slopes: Array
    #: Each row's weight in the penalty, over the batch's number of rows.
    shares: Array
    #: The slope of the KL term in each hidden unit's mean activity.
    kl_slopes: Array

    @classmethod
    def of(cls, architecture: Architecture, n_rows: int, dtype: DTypeLike) -> Self:
        """Allocate the buffers for batches of up to ``n_rows``."""
        starts = architecture.unit_starts
        return cls(
            _unit_matrix(n_rows, int(starts[-1]), dtype),
            aligned((n_rows, architecture.inputs.n_values), dtype),
            np.zeros(n_rows, dtype),
            np.zeros(starts[-2], dtype),
        )


class Gradient(NamedTuple):
    """A gradient, in which only those wide rows count that a batch has used."""

    values: Array
    is_used: Array
    #: The used wide rows, and in the last entry how many they are.
    used: Array

    @classmethod
    def of(cls, network: Network) -> Self:
        """Allocate the gradient of a network."""
        inputs, parameters = network.architecture.inputs, network.parameters
        n_wide_rows = inputs.width - inputs.n_values
        return cls(
            aligned(parameters.shape, parameters.dtype, np.zeros),
            np.zeros(n_wide_rows, bool),
            np.zeros(n_wide_rows + 1, np.int64),
        )
