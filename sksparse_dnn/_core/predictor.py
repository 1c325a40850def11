"""Trained networks in the form that predicts fastest, as plain arrays."""

from collections.abc import Sequence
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
_CSR_ROWS = 256


def build_predictor(layers: Layers) -> Predictor:
    """Return the layers in both precisions, with a compact form if they are sparse."""
    hidden = [block for layer in layers.weights[:-1] for block in layer]
    size = sum(block.size for block in hidden)
    is_sparse = sum(map(np.count_nonzero, hidden)) < _MAX_DENSITY * size
    predictor: Predictor = {"activation": layers.activation, "size": size}
    for dtype in ("float32", "float64"):
        weights = [[np.asarray(b, dtype) for b in layer] for layer in layers.weights]
        biases = [np.asarray(bias, dtype) for bias in layers.biases]
        cast = Layers(layers.activation, weights, biases)
        members = range(len(biases[0]) if is_sparse else 0)
        predictor[dtype] = {
            "weights": weights,
            "biases": biases,
            "compact": [_compact(cast.take(slice(k, k + 1))) for k in members],
        }
    return predictor


def _compact(network: Layers) -> dict[str, Any]:
    """Drop the units that nothing reads, and keep the parts of CSR weights."""
    weights, biases = [], []
    units = np.arange(network.biases[-1].shape[1])
    for depth in reversed(range(len(network.weights))):
        blocks = [block[0][:, units] for block in network.weights[depth]]
        biases.append(network.biases[depth][:, units])
        if depth:
            units = np.flatnonzero(blocks[0].any(axis=1))
            blocks[0] = blocks[0][units]
        weights.append([_pack(block) for block in blocks])
    return {"weights": weights[::-1], "biases": biases[::-1]}


def _pack(block: Array) -> Array | list[Any]:
    if np.count_nonzero(block) >= _MAX_DENSITY * block.size:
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


def fastest_layers(predictor: Predictor, dtype: str, n_dense_rows: int) -> list[Layers]:
    """Return the networks in the form that suits this many dense rows."""
    compact = predictor[dtype]["compact"]
    if not compact or n_dense_rows * predictor["size"] < _MIN_WORK * len(compact):
        return [stacked_layers(predictor, dtype)]
    return [
        Layers(
            predictor["activation"],
            [[_unpack(block) for block in layer] for layer in network["weights"]],
            network["biases"],
        )
        for network in compact
    ]


def mean_output(
    networks: Sequence[Layers], loss: str, x: Matrix, only_ranks: bool = False
) -> Array:
    """Return the mean of the networks' predictions for rows ``x``.

    With ``only_ranks``, just the order of each row's outputs has to be right.
    """
    if isinstance(networks[0].weights[0][0], np.ndarray) and len(networks) == 1:
        outputs = networks[0].scores(x.T)
    else:
        # A CSR product reads its input transposed and many times, so keep it in cache.
        parts = (x[i : i + _CSR_ROWS].T.copy() for i in range(0, len(x), _CSR_ROWS))
        outputs = np.dstack(
            [np.vstack([n.scores(part) for n in networks]) for part in parts]
        )
    if len(outputs) > 1 or not only_ranks:
        LOSSES[loss].link(outputs)
    return (outputs[0] if len(outputs) == 1 else outputs.mean(axis=0)).T
