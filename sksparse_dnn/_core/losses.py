"""Output layers: a link from scores to predictions, a loss, and its residual."""

from abc import ABC, abstractmethod

import numpy as np

from .activations import LOGISTIC
from .arrays import TINY, Array


def sum_over_units(left: Array, right: Array) -> Array:
    """Return the sum over units of a product, with the shape (K, rows)."""
    return np.add.reduce(left * right, axis=-2)


class Loss(ABC):
    """A loss on scores ``z`` of shape (K, outputs, rows)."""

    #: Whether the predictions are probabilities.
    classifies = False

    @abstractmethod
    def link(self, z: Array) -> None:
        """Replace scores by predictions."""

    @abstractmethod
    def residual(self, z: Array, targets: Array) -> Array:
        """Replace ``z`` by the loss's gradient in it, and return each row's loss."""

    def chance(self, n_outputs: int) -> float:
        """Return about the loss of a guess, for targets of unit size."""
        return n_outputs


class SoftmaxLogLoss(Loss):
    """Cross-entropy of a softmax, for one class per row."""

    classifies = True

    def link(self, z: Array) -> None:
        z -= np.maximum.reduce(z, axis=1, keepdims=True)
        np.exp(z, out=z)
        z /= np.add.reduce(z, axis=1, keepdims=True)

    def residual(self, z: Array, targets: Array) -> Array:
        self.link(z)
        likelihood = sum_over_units(z, targets)
        z -= targets
        likelihood += TINY
        return -np.log(likelihood)

    def chance(self, n_outputs: int) -> float:
        return float(np.log(max(n_outputs, 2)))


class BinaryLogLoss(Loss):
    """Cross-entropy of independent logistic outputs, for several labels per row."""

    classifies = True

    def link(self, z: Array) -> None:
        LOGISTIC.apply(z)

    def residual(self, z: Array, targets: Array) -> Array:
        loss = softplus(z).sum(axis=1) - sum_over_units(z, targets)
        self.link(z)
        z -= targets
        return loss


class LogisticSquaredError(BinaryLogLoss):
    """Half the squared error of logistic outputs: the SRS-DNN paper's loss."""

    def residual(self, z: Array, targets: Array) -> Array:
        self.link(z)
        error = z - targets
        z *= 1 - z
        z *= error
        return 0.5 * sum_over_units(error, error)


class SquaredError(Loss):
    """A multiple of the squared error of linear outputs."""

    def __init__(self, factor: float) -> None:
        self.factor = factor

    def link(self, z: Array) -> None:
        pass

    def residual(self, z: Array, targets: Array) -> Array:
        z -= targets
        loss = self.factor * sum_over_units(z, z)
        z *= 2 * self.factor
        return loss


class PoissonLoss(Loss):
    """Half the Poisson deviance of exponential outputs, for counts and rates."""

    def link(self, z: Array) -> None:
        np.exp(z, out=z)

    def residual(self, z: Array, targets: Array) -> Array:
        loss = sum_over_units(np.log(targets + 1e-30) - z, targets)
        self.link(z)
        z -= targets
        return loss + z.sum(axis=1)


def softplus(z: Array) -> Array:
    """Return ``log(1 + exp(z))`` without overflow."""
    return z.clip(0.0, np.inf) + np.log(1 + np.exp(-np.abs(z)))


LOSSES: dict[str, Loss] = {
    "softmax": SoftmaxLogLoss(),
    "binary": BinaryLogLoss(),
    "logistic_squared": LogisticSquaredError(),
    "half_squared": SquaredError(0.5),
    "poisson": PoissonLoss(),
    "reconstruction": SquaredError(1.0),
}
