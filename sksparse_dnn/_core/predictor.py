"""Trained networks in the form that predicts fastest, as plain arrays."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .arrays import Array, Matrix
from .layers import Layers
from .losses import LOSSES

Predictor: TypeAlias = dict[str, Any]

#: CSR products beat BLAS below this share of non-zero weights ...
_MAX_DENSITY = 0.15
#: ... once a call has this many multiplications to save.
_MIN_WORK = 2**23
_CSR_ROWS = 512
#: Among CSR layers, BLAS's threads would compete with ours, so it must gain more.
_MAX_LAYER_DENSITY = 0.4


def build_predictor(layers: Layers) -> Predictor:
    """Return the layers in both precisions, with a compact form if they are sparse."""
    hidden = [block for layer in layers.weights[:-1] for block in layer]
    size = sum(block.size for block in hidden)
    is_sparse = sum(map(np.count_nonzero, hidden)) < _MAX_DENSITY * size
    predictor: Predictor = {"activation": layers.activation, "size": size}
    if is_sparse:
        readers = [layers.weights[0][0], *(b for w in layers.weights for b in w[1:])]
        is_read = np.any([block.any(axis=(0, 2)) for block in readers], axis=0)
        predictor["columns"] = np.flatnonzero(is_read)
    for dtype in ("float32", "float64"):
        weights = [[np.asarray(b, dtype) for b in layer] for layer in layers.weights]
        biases = [np.asarray(bias, dtype) for bias in layers.biases]
        cast = Layers(layers.activation, weights, biases)
        members = range(len(biases[0]) if is_sparse else 0)
        predictor[dtype] = {
            "weights": weights,
            "biases": biases,
            "compact": [
                _compact(cast.take(slice(k, k + 1)), predictor["columns"])
                for k in members
            ],
        }
    return predictor


def _compact(network: Layers, columns: Array) -> dict[str, Any]:
    """Keep the units that are read and the ``columns`` of x, as the parts of CSR."""
    weights, biases = [], []
    units = np.arange(network.biases[-1].shape[1])
    for depth in reversed(range(len(network.weights))):
        blocks = [block[0][:, units] for block in network.weights[depth]]
        biases.append(network.biases[depth][:, units])
        if depth:
            units = np.flatnonzero(blocks[0].any(axis=1))
        inputs = (units if depth else columns, columns)
        weights.append(
            [_pack(b[kept]) for b, kept in zip(blocks, inputs, strict=False)]
        )
    return {"weights": weights[::-1], "biases": biases[::-1]}


def _pack(block: Array) -> Array | list[Any]:
    if np.count_nonzero(block) >= _MAX_LAYER_DENSITY * block.size:
        return block[None]
    matrix = sparse.csr_array(block.T)
    return [matrix.data, matrix.indices, matrix.indptr, *matrix.shape]


def _unpack(block: Array | list[Any]) -> Matrix:
    if isinstance(block, np.ndarray):
        return block
    return sparse.csr_array(tuple(block[:3]), shape=tuple(block[3:]))


def stacked_layers(predictor: Predictor, dtype: str) -> Layers:
    """Return all networks as one dense stack."""
    arrays = predictor[dtype]
    return Layers(predictor["activation"], arrays["weights"], arrays["biases"])


def csr_pays(predictor: Predictor, n_rows: int) -> bool:
    """Say whether the compact form is the faster one for this many dense rows."""
    n_compact = len(predictor["float32"]["compact"])
    return 0 < _MIN_WORK * n_compact <= n_rows * predictor["size"]


def dense_scorer(predictor: Predictor, dtype: str) -> Callable[[Matrix], Array]:
    """Return the function from rows to scores of shape (K, outputs, rows)."""
    layers = stacked_layers(predictor, dtype)
    return lambda x: layers.scores(x.T)


def compact_scorer(predictor: Predictor, dtype: str) -> Callable[[Array], Array]:
    """Return the function of ``dense_scorer``, made of CSR products."""
    networks = [
        Layers(
            predictor["activation"],
            [[_unpack(block) for block in layer] for layer in network["weights"]],
            network["biases"],
        )
        for network in predictor[dtype]["compact"]
    ]

    def scores(x: Array) -> Array:
        # A CSR product reads its input transposed and many times, so keep it in cache.
        starts = range(0, len(x), _CSR_ROWS)
        parts = (x[i : i + _CSR_ROWS].T[predictor["columns"]] for i in starts)
        return np.dstack(
            [np.vstack([n.scores(part) for n in networks]) for part in parts]
        )

    return scores


def mean_output(scores: Array, loss: str, only_ranks: bool) -> Array:
    """Return the mean of the networks' predictions, of shape (rows, outputs).

    With ``only_ranks``, just the order of each row's outputs has to be right.
    """
    if len(scores) > 1 or not only_ranks:
        LOSSES[loss].link(scores)
    return (scores[0] if len(scores) == 1 else scores.mean(axis=0)).T
