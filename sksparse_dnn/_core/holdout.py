"""Measuring a stack on the rows that its networks have not been fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .batches import BatchSource
from .layers import Layers
from .losses import LOSSES, sum_over_units
from .network import Targets


class Holdout(NamedTuple):
    """The rows on which one network of an ensemble is measured."""

    source: BatchSource
    targets: Targets


def measure(layers: Layers, holdouts: Sequence[Holdout]) -> tuple[Array, Array]:
    """Return each ensemble's squared error and score, pooled over its networks.

    The stack holds whole ensembles one after the other, and network ``i`` of each
    is measured on ``holdouts[i]``. The score is accuracy or R². On probabilities,
    squared error (the Brier score) is the better guide to the epoch: log-loss turns
    up at the first overconfidence, while accuracy still rises.
    """
    n_networks = len(holdouts)
    error, hits = np.zeros((2, len(layers.biases[0]) // n_networks))
    target_sum, target_square = np.zeros((2, layers.biases[-1].shape[1]))
    total_weight = 1e-300
    width = sum(bias.shape[1] for bias in layers.biases)
    loss = LOSSES[holdouts[0].targets.loss]
    for index, (source, targets) in enumerate(holdouts):
        networks = layers.take(slice(index, None, n_networks))
        for rows, x in source.blocks(width):
            expected, weights = targets.block(rows), np.ones(x.shape[0])
            if targets.loss_weights is not None:
                weights *= targets.loss_weights[rows]
            total_weight += weights.sum()
            outputs = networks.scores(x.T)
            loss.link(outputs)
            if not loss.classifies:
                target_sum += expected @ weights
                target_square += expected**2 @ weights
            elif targets.values.ndim == 1:
                hits += np.vecdot(outputs.argmax(1) == targets.values[rows], weights)
            else:
                hits += np.vecdot(((outputs > 0.5) == expected).all(1), weights)
            outputs -= expected
            error += np.vecdot(sum_over_units(outputs, outputs), weights)
    if loss.classifies:
        return error / total_weight, hits / total_weight
    variation = (target_square - target_sum**2 / total_weight).sum()
    # As in r2_score, a constant target scores 0 unless it is met exactly.
    score = 1 - error / variation if variation > 0 else 1.0 * (error == 0)
    return error / total_weight, score
