"""A fitted model as a graph: its layers, its link and its outputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.architecture import Layer
from .._core.arrays import Array
from .._core.equations.losses import BINARY, LOGISTIC_SQUARED, POISSON, SOFTMAX
from .._data.outputs import Classes, Values
from .._model.base import Model
from .._model.ensemble import Ensemble
from ._first_layer import Rows, weighted_inputs, weighted_statistics
from ._readers import Columns, Fields
from ._tensors import DOUBLE, INDEX, TEXT, Tensor, as_tensor, in_blocks

_ACTIVATIONS = {"relu": "Relu", "logistic": "Sigmoid", "tanh": "Tanh"}


class Output(NamedTuple):
    """An output of the graph."""

    name: str
    tensor: Tensor
    #: The shape of one row.
    shape: tuple[int, ...]


def outputs_of(model: Model, X: Columns) -> list[Output]:
    """Return a model's outputs. A classifier's probabilities come last."""
    if not isinstance(model, Ensemble):
        layers = model.hidden_layers(0)
        responses = _mean_output(model, X, [layers], [], _logistic)
        return [Output("responses", responses, layers[-1].bias.shape)]
    networks = map(model.network, range(len(model.members)))
    outputs = model.outputs
    mean = _mean_output(
        model,
        X,
        [network.architecture.unpack(network.parameters) for network in networks],
        [member.statistics.table for member in model.members if member.statistics],
        _LINKS.get(outputs.loss.kind, lambda scores: scores),
    )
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
    model: Model,
    X: Columns,
    networks: list[list[Layer]],
    tables: list[Array],
    link: Callable[[Tensor], Tensor],
) -> Tensor:
    """Return the mean of the networks' outputs, given their tables of statistics."""
    encoding, fields = model.encoding, Fields(model.encoding.schema, X)
    number_fields, category_fields = encoding.numbers.fields, encoding.categories.fields
    whole = Rows(
        fields.numbers(number_fields) if len(number_fields) else None,
        fields.codes(category_fields) if len(category_fields) else None,
    )

    def run(block: Tensor) -> Tensor:
        rows = Rows(*(part and part.take(block) for part in whole))
        scores = _scores(model, rows, networks, tables)
        return link(scores.astype(DOUBLE)).sum(0) / len(networks)

    return in_blocks(run, [*filter(None, whole)], width=len(networks[0][-1].bias))


def _scores(
    model: Model, rows: Rows, networks: list[list[Layer]], tables: list[Array]
) -> Tensor:
    """Return the last layer's scores, of shape (networks, rows, units)."""
    layers = [
        Layer(*map(np.stack, zip(*same_depth, strict=True)))
        for same_depth in zip(*networks, strict=True)
    ]
    # A layer's inputs are the units below it, and then x if it reads that.
    widths = [layer.bias.shape[1] for layer in layers]
    readers = [
        Layer(weights[:, n_below:], bias)
        for (weights, bias), n_below in zip(layers, [0, *widths], strict=False)
        if weights.shape[1] > n_below
    ]
    joined = Layer(*(np.concatenate(part, -1) for part in zip(*readers, strict=True)))
    from_x = _read_x(model, rows, joined, tables)
    starts = np.cumsum([0, *widths])
    z = from_x.part(0, widths[0], axis=2) if len(readers) > 1 else from_x
    for depth, (weights, bias) in enumerate(layers[1:], 1):
        z = z.apply(_ACTIVATIONS[model.activation]) @ weights[:, : widths[depth - 1]]
        if depth < len(readers):
            z += from_x.part(starts[depth], starts[depth + 1], axis=2)
        else:
            z += bias[:, None]
    return z


def _read_x(model: Model, rows: Rows, readers: Layer, tables: list[Array]) -> Tensor:
    """Return the weighted inputs plus biases of the units that read the input."""
    encoding, (weights, bias) = model.encoding, readers
    n_statistics = len(encoding.keys.fields) * tables[0].shape[1] if tables else 0
    own = encoding.inputs.n_dense + np.arange(n_statistics)
    shared = np.hstack([*np.delete(weights, own, axis=1)])
    z = weighted_inputs(encoding, rows, shared, bias.ravel())
    z = z.reshape(0, *bias.shape).transpose(1, 0, 2)
    if rows.codes and weights[:, own].any():
        z += weighted_statistics(
            encoding, rows.codes, np.array(tables), weights[:, own]
        )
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
