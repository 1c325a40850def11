"""One network as a graph."""

import numpy as np

from .._core.architecture import WIDE
from .._core.equations.activations import LOGISTIC, RELU, TANH
from .._core.equations.workspace import Network
from ._encoding import EncodedBlock
from ._tensors import FLOAT, Tensor, as_tensor, concatenate

_ACTIVATIONS = {RELU: "Relu", LOGISTIC: "Sigmoid", TANH: "Tanh"}


def last_sums(network: Network, block: EncodedBlock) -> Tensor:
    """Return the weighted sums of the last layer that has units."""
    architecture, parameters, _ = network
    matrices = architecture.matrices(parameters)
    biases = architecture.biases(parameters)
    starts = architecture.unit_starts
    z = from_x = _reader_sums(network, block)
    if architecture.concatenates:
        z = from_x.part(0, starts[1], axis=1)
    for depth in range(1, np.count_nonzero(architecture.widths)):
        z = z.apply(_ACTIVATIONS[architecture.activation])
        if starts[depth] < architecture.n_readers:
            z = z @ matrices[depth] + from_x.part(*starts[depth : depth + 2], axis=1)
        else:
            z = z.apply("Gemm", matrices[depth], biases[depth])
    return z


def _reader_sums(network: Network, block: EncodedBlock) -> Tensor:
    """Return what the units that read x get from it, plus their biases."""
    architecture, parameters, _ = network
    inputs = architecture.inputs
    weights = architecture.matrices(parameters)[0]
    tables = architecture.tables(parameters)
    biases = np.concatenate(architecture.biases(parameters))[: architecture.n_readers]
    sums = as_tensor(biases, FLOAT)
    matrices = [*block.matrices]
    order = block.inputs
    for lookups in block.lookups:
        stacked = np.vstack([tables[table] for table in lookups.tables])
        is_wide = inputs.table_widths[lookups.tables[0]] == WIDE
        found = as_tensor(stacked, FLOAT).take(lookups.rows)
        if lookups.shares is not None:
            found = (found * lookups.shares).sum(0)
        if is_wide:
            sums += found.sum(1)
        else:
            matrices.append(found.reshape(0, -1))
            own = np.flatnonzero(np.isin(inputs.tables, lookups.tables))
            order = np.append(order, inputs.n_dense + own)
    if not matrices:
        return sums
    return concatenate(matrices, 1).apply("Gemm", weights[order], sums)
