"""A fitted model as a graph: the mean of its networks, and its outputs."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from .._core.architecture import WIDE
from .._core.arrays import Array
from .._core.equations.activations import LOGISTIC, RELU, TANH
from .._core.equations.losses import BINARY, LOGISTIC_SQUARED, POISSON, SOFTMAX
from .._core.equations.workspace import Network
from .._ensemble.model import Ensemble
from .._fitting.model import Model
from .._table.targets import Classes, Values
from ._encoding import Columns, EncodedBlock, Lookups, encode, read_fields
from ._tensors import (
    DOUBLE,
    FLOAT,
    INDEX,
    TEXT,
    Tensor,
    as_tensor,
    concatenate,
    in_blocks,
)

_ACTIVATIONS = {RELU: "Relu", LOGISTIC: "Sigmoid", TANH: "Tanh"}


class Output(NamedTuple):
    """An output of the graph."""

    name: str
    tensor: Tensor
    #: The shape of one row.
    shape: tuple[int, ...]


def outputs_of(model: Model, X: Columns) -> list[Output]:
    """Return a model's outputs. A classifier's probabilities come last."""
    if not isinstance(model, Ensemble):
        width = model.networks()[0].architecture.widths[0]
        return [Output("responses", _mean_output(model, X, _logistic, width), (width,))]
    outputs = model.outputs
    link = _LINKS.get(outputs.loss.kind, lambda scores: scores)
    mean = _mean_output(model, X, link, outputs.width)
    if isinstance(outputs, Classes):
        return [_labels(outputs, mean), _probabilities(outputs, mean)]
    return [_values(outputs, mean)]


def _logistic(z: Tensor) -> Tensor:
    # Runtimes round a small result of Sigmoid to 0, and these may yet be normalised.
    return ((z * -1).apply("Exp") + 1).apply("Reciprocal")


_LINKS: dict[int, Callable[[Tensor], Tensor]] = {
    SOFTMAX: lambda scores: scores.apply("Softmax", axis=-1),
    BINARY: _logistic,
    LOGISTIC_SQUARED: _logistic,
    POISSON: lambda scores: scores.apply("Exp"),
}


def _mean_output(
    model: Model, X: Columns, link: Callable[[Tensor], Tensor], width: int
) -> Tensor:
    """Return the mean of the networks' outputs. They share each encoded block."""
    fields = read_fields(model.layout, X)

    def run(rows: Tensor) -> Tensor:
        block = encode(model.layout, *(each and each.take(rows) for each in fields))
        sums = _last_sums(model.networks(), block)
        scores = concatenate(sums, 1).reshape(0, len(sums), width)
        return link(scores.astype(DOUBLE)).sum(1) / len(sums)

    return in_blocks(run, [*filter(None, fields)], width)


def _last_sums(networks: Sequence[Network], block: EncodedBlock) -> list[Tensor]:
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


def class_labels(classes: Array) -> Array:
    """Return classes as numbers or booleans if they are such, and else as text."""
    values = np.array(classes.tolist())
    if values.dtype.kind in "biuf" and classes.dtype.kind not in "mM":
        return values
    return np.array(list(map(str, classes)), TEXT)


def _labels(outputs: Classes, mean: Tensor) -> Output:
    if outputs.label_dtype is not None:
        return Output("label", (mean > 0.5).astype(INDEX), (outputs.width,))
    classes = class_labels(outputs.classes)
    likeliest = mean.apply("ArgMax", dtype=INDEX, axis=1, keepdims=0)
    return Output("label", as_tensor(classes, classes.dtype).take(likeliest), ())


def _probabilities(outputs: Classes, mean: Tensor) -> Output:
    mean = mean.apply("Max", np.finfo(DOUBLE).tiny)
    if outputs.loss.kind == LOGISTIC_SQUARED and outputs.label_dtype is None:
        mean /= mean.sum(1, keepdims=True)
    return Output("probabilities", mean, (outputs.width,))


def _values(outputs: Values, mean: Tensor) -> Output:
    values = mean * outputs.scale + outputs.offset
    if outputs.has_levels:
        ordered = values.apply("TopK", as_tensor([outputs.width], INDEX), largest=0)
        values = ordered.take(np.argsort(np.argsort(outputs.levels)), axis=1)
    if outputs.is_flat:
        return Output("predictions", values.reshape(-1), ())
    return Output("predictions", values, (outputs.width,))
