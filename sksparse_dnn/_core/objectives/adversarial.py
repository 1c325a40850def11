"""Moving rows a little, in the direction that changes a network's answer the most."""

import math

import numpy as np

from ..arrays import ONE, ZERO, Array, integer
from ..compiling import entry_point
from ..equations.first_layer import input_slopes, prepare
from ..equations.losses import LOGISTIC_SQUARED, SOFTMAX, link
from ..equations.noise import Key, branch, jitter
from ..equations.propagation import Dropout, backward, forward
from ..equations.workspace import Backward, Forward, Network
from ..products import add_scaled, copy, dot
from ..rows import Block


@entry_point
def perturb(
    network: Network,
    block: Block,
    rows: Array,
    kind: int,
    distances: tuple[float, float],
    key: Key,
    work: Forward,
    back: Backward,
    predictions: Array,
) -> None:
    """Write the rows' ``predictions``, and then move their dense inputs in place.

    They move by the first of the ``distances`` towards another class, or along the
    steepest slope of a regressor, and by the second in a random direction.
    """
    architecture, size = network.architecture, len(work.inputs)
    first, last = architecture.unit_starts[-2], architecture.unit_starts[-1]
    dropout, real = Dropout(0.0, 0.0), predictions.dtype.type
    prepare(network)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        forward(network, block, some, dropout, key, work)
        for i in range(len(some)):
            p, delta = work.responses[i, first:last], back.deltas[i, first:last]
            link(kind, p)
            copy(p, predictions[start + i])
            top, total = 0, 1e-30
            for j in range(len(p)):
                top = j if p[j] > p[top] else top
                if kind > LOGISTIC_SQUARED:
                    delta[j] = jitter(branch(key, -1 - start - i), j)
                else:
                    delta[j] = p[j] - (ONE if kind and p[j] > 0.5 else ZERO)
            if kind == SOFTMAX:
                # The other classes' share has a precision that 1 - p has not.
                delta[top] = ZERO
                for j in range(len(p)):
                    total += delta[j]
                for j in range(len(p)):
                    delta[j] = delta[j] / total if delta[j] > 1e-6 * total else ZERO
                delta[top] = -ONE
        backward(network, len(some), 0.0, dropout, key, work, back)
        input_slopes(network, len(some), integer(0), back)
        for i in range(len(some)):
            x, row_key = block.dense[some[i]], branch(key, start + i)
            slopes = back.slopes[i, : len(x)]
            step = distances[0] / (math.sqrt(dot(slopes, slopes)) + 1e-20)
            add_scaled(real(step), slopes, x)
            noise = np.float32(distances[1] / math.sqrt(len(x) + 1e-9))
            for j in range(len(x)):
                x[j] += noise * jitter(row_key, j)
