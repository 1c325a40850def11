"""Output layers: a link from scores to predictions, a loss, and its gradient."""

import math
from typing import NamedTuple, Self

import numpy as np

from ..arrays import HALF, ONE, TWO, ZERO, Array, Real
from ..compiling import inlined, kernel
from .activations import logistic

SOFTMAX, BINARY, LOGISTIC_SQUARED, POISSON, HALF_SQUARED, SQUARED, PINBALL = range(7)
LOSSES = {
    "softmax": SOFTMAX,
    "binary": BINARY,
    "logistic_squared": LOGISTIC_SQUARED,
    "poisson": POISSON,
    "half_squared": HALF_SQUARED,
    "squared": SQUARED,
    "pinball": PINBALL,
}
_TINY = np.float32(1e-30)


class Loss(NamedTuple):
    """A loss, summed over the outputs."""

    kind: int
    #: For the pinball loss, the quantile that each output estimates.
    levels: Array
    #: About the loss of a guess, for targets of unit size.
    chance: float
    #: The level nearest to a half, which stands for the prediction in scores.
    middle: float

    @classmethod
    def of(cls, name: str, n_outputs: int, levels: Array | None = None) -> Self:
        """Return the loss with a name from ``LOSSES``."""
        chance = math.log(max(n_outputs, 2)) if name == "softmax" else float(n_outputs)
        levels = np.empty(0) if levels is None else levels
        middle = min(levels.tolist(), key=lambda level: abs(level - 0.5), default=0.5)
        return cls(LOSSES[name], levels, chance, middle)


@kernel
def link(kind: int, z: Array) -> None:
    """Replace a row's scores by its predictions."""
    if kind == SOFTMAX:
        top, total = z[0], z.dtype.type(0)
        for j in range(len(z)):
            top = z[j] if z[j] > top else top
        for j in range(len(z)):
            z[j] = math.exp(z[j] - top)
            total += z[j]
        for j in range(len(z)):
            z[j] /= total
    elif kind <= LOGISTIC_SQUARED:
        for j in range(len(z)):
            z[j] = logistic(z[j])
    elif kind == POISSON:
        for j in range(len(z)):
            z[j] = math.exp(z[j])


@inlined
def pinball(error: Real, level: Real) -> Real:
    """Return the loss of a quantile that is ``error`` above the target."""
    return error * ((ONE if error > ZERO else ZERO) - level)


@inlined
def _log_ratio(y: Real, p: Real) -> Real:
    """Return ``y * log(y / p)``."""
    return y * math.log(y / max(p, _TINY)) if y > ZERO else ZERO


@kernel
def residual(loss: Loss, z: Array, y: Array) -> Real:
    """Replace a row's scores by the loss's gradient in them, and return the loss."""
    kind, total = loss.kind, z.dtype.type(0)
    link(kind, z)
    if kind in (HALF_SQUARED, SQUARED):
        factor = HALF if kind == HALF_SQUARED else ONE
        for j in range(len(z)):
            error = z[j] - y[j]
            total += factor * error * error
            z[j] = TWO * factor * error
        return total
    for j in range(len(z)):
        p, error = z[j], z[j] - y[j]
        if kind == LOGISTIC_SQUARED:
            total += HALF * error * error
            error *= p * (ONE - p)
        elif kind == PINBALL:
            level = z.dtype.type(loss.levels[j])
            total += pinball(error, level)
            error = (ONE if error > ZERO else ZERO) - level
        else:
            total += _log_ratio(y[j], p)
            if kind == BINARY:
                total += _log_ratio(ONE - y[j], ONE - p)
            elif kind == POISSON:
                total += error
        # Products with a vanishing error would be subnormal, and so very slow.
        z[j] = ZERO if abs(error) < np.float32(1e-15) else error
    return total
