"""The networks as a graph: from an encoded block to their last layers' sums."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from .._core.architecture import WIDE
from .._core.arrays import Array
from .._core.equations.activations import LOGISTIC, RELU, TANH
from .._core.equations.workspace import Network
from ._encoding import EncodedBlock, Lookups
from ._tensors import FLOAT, Tensor, as_tensor, concatenate

_ACTIVATIONS = {RELU: "Relu", LOGISTIC: "Sigmoid", TANH: "Tanh"}


def last_sums(networks: Sequence[Network], block: EncodedBlock) -> list[Tensor]:
    """Return the weighted sums of each network's last layer that has units."""
    tables = [*map(_read_tables, networks)]
    found = [_look_up(tables, lookups) for lookups in block.lookups]
    return [
        _upper_layers(network, _reader_sums(network, block, own))
        for network, *own in zip(networks, *found, strict=True)
    ]


def _read_tables(network: Network) -> list[Array]:
    """Return the tables, with zeros for inputs that pruning has left no weight."""
    architecture, parameters, first_matrix = network
    inputs = architecture.inputs
    is_read = first_matrix[inputs.n_dense :].any(axis=1)
    masks = np.split(is_read, np.cumsum(inputs.table_widths)[:-1])
    pairs = zip(architecture.tables(parameters), masks, strict=True)
    return [table * mask if len(mask) else table for table, mask in pairs]


def _look_up(tables: list[list[Array]], lookups: Lookups) -> list[Tensor]:
    """Return a matrix for each network: sums from wide tables, or else inputs."""
    stacks = [np.vstack([own[table] for table in lookups.tables]) for own in tables]
    # With their tables side by side, one node looks up for all the networks.
    found = as_tensor(np.hstack(stacks), FLOAT).take(lookups.rows)
    if lookups.shares is not None:
        found = (found * lookups.shares).sum(0)
    if lookups.width == WIDE:
        found = found.sum(1, keepdims=True)
    edges = accumulate((stack.shape[1] for stack in stacks), initial=0)
    return [found.part(*span, axis=2).reshape(0, -1) for span in pairwise(edges)]


def _reader_sums(network: Network, block: EncodedBlock, found: list[Tensor]) -> Tensor:
    """Return what the units that read x get from it, plus their biases."""
    architecture, parameters, _ = network
    inputs = architecture.inputs
    biases = np.concatenate(architecture.biases(parameters))
    sums = as_tensor(biases[: architecture.n_readers], FLOAT)
    matrices = [*block.matrices]
    order = block.inputs
    for lookups, values in zip(block.lookups, found, strict=True):
        if lookups.width == WIDE:
            sums += values
        else:
            matrices.append(values)
            own = np.flatnonzero(np.isin(inputs.tables, lookups.tables))
            order = np.append(order, inputs.n_dense + own)
    if not matrices:
        return sums
    weights = architecture.matrices(parameters)[0][order]
    return concatenate(matrices, 1).apply("Gemm", weights, sums)


def _upper_layers(network: Network, from_x: Tensor) -> Tensor:
    architecture, parameters, _ = network
    matrices = architecture.matrices(parameters)
    biases = architecture.biases(parameters)
    starts = architecture.unit_starts
    z = from_x.part(0, starts[1], axis=1) if architecture.concatenates else from_x
    for depth in range(1, np.count_nonzero(architecture.widths)):
        reads_x = starts[depth] < architecture.n_readers
        own = from_x.part(starts[depth], starts[depth + 1], axis=1)
        z = z.apply(_ACTIVATIONS[architecture.activation])
        z = z.apply("Gemm", matrices[depth], own if reads_x else biases[depth])
    return z
