"""The weights from which training starts."""

from math import sqrt

import numpy as np
from scipy.special import logit

from .._core.architecture import WIDE, Inputs, Layer
from .._core.arrays import Array, aligned
from .._core.equations.activations import GAINS, LOGISTIC
from .._core.equations.gibbs import Machine
from .stage import Stage

#: Tags that keep apart the random streams of one seed.
WEIGHTS, BATCHES, SAMPLE, UNLABELED, TABLES, BASES = range(11, 17)
#: The variance of an output weight, times the number of inputs.
OUTPUT_GAIN = 0.1


def uniform(shape: tuple[int, ...], std: float, rng: np.random.Generator) -> Array:
    """Return centred noise with some standard deviation."""
    values = rng.random(shape, np.float32)
    values -= 0.5
    values *= std * sqrt(12)
    return values


def random_layer(
    fan_in: int, width: int, gain: float, rng: np.random.Generator
) -> Layer:
    """Return a layer on dense inputs."""
    return Layer(
        uniform((fan_in, width), sqrt(gain / fan_in), rng), np.zeros(width, "f4")
    )


def random_reader(
    n_below: int, inputs: Inputs, width: int, activation: int, rng: np.random.Generator
) -> Layer:
    """Return a hidden layer that reads ``n_below`` units and the encoded input.

    The rows of wide tables start small, so that the first fit is a smooth one.
    """
    is_wide = inputs.table_widths == WIDE
    sizes = inputs.table_sizes[is_wide]
    n_read = n_below + inputs.n_values + np.count_nonzero(sizes)
    std = sqrt(GAINS[activation] / n_read)
    weights = uniform((n_below + inputs.width, width), std, rng)
    weights[n_below + inputs.n_values :] /= np.sqrt(np.repeat(sizes, sizes))[:, None]
    return Layer(weights, np.zeros(width, "f4"))


def random_machine(
    visible_mean: Array,
    n_hidden: int,
    is_gaussian: bool,
    activation: int,
    stage: Stage,
    is_steep: bool,
    rng: np.random.Generator,
) -> Array:
    """Return the flat parameters of an RBM that reproduces ``visible_mean``.

    Logistic units under a KL penalty start at rho, which the bias is slow to reach.
    With ``is_steep`` their weights start large, so that a gradient can pass the layer.
    """
    n_visible = len(visible_mean)
    flat = aligned(((n_visible + 1) * (n_hidden + 1) - 1,), np.float32, np.zeros)
    machine = Machine.of(flat, n_hidden, is_gaussian)
    variance = 0.3 if activation != LOGISTIC else 32.0 if is_steep else 1.2
    std = sqrt(variance / (n_visible + n_hidden))
    machine.weights[...] = uniform(machine.weights.shape, std, rng)
    if activation == LOGISTIC and stage.penalty.kl:
        machine.hidden_bias[:] = logit(stage.penalty.rho)
    means = visible_mean if is_gaussian else logit(visible_mean.clip(0.01, 0.99))
    machine.visible_bias[:] = means
    return flat
