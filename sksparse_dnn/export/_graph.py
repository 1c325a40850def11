"""A fitted model as a graph: the mean of its networks, and its outputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array
from .._core.equations.losses import BINARY, LOGISTIC_SQUARED, POISSON, SOFTMAX
from .._ensemble.model import Ensemble
from .._fitting.model import Model
from .._table.targets import Classes, Values
from ._encoding import encode
from ._fields import Columns, read_fields
from ._networks import last_sums
from ._tensors import DOUBLE, INDEX, TEXT, Tensor, as_tensor, concatenate, in_blocks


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
        sums = last_sums(model.networks(), block)
        scores = concatenate(sums, 1).reshape(0, len(sums), width)
        return link(scores.astype(DOUBLE)).sum(1) / len(sums)

    return in_blocks(run, [*filter(None, fields)], width)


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
