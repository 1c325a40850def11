"""Hidden units. Every method works in place, on buffers that the caller owns."""

from abc import ABC, abstractmethod

import numpy as np

from .arrays import ONE, ZERO, Array
from .noise import Noise

_INFINITY = np.array(np.inf, np.float32)


class Activation(ABC):
    """A kind of unit, with the response ``a = f(z)``."""

    #: The variance of an initial weight, times the number of inputs.
    gain: float

    @abstractmethod
    def apply(self, z: Array) -> None:
        """Replace ``z`` by ``f(z)``."""

    @abstractmethod
    def chain(self, a: Array, delta: Array, scratch: Array) -> None:
        """Multiply ``delta`` by ``f'(z)``."""

    @abstractmethod
    def activity(self, a: Array, out: Array) -> Array:
        """Return ``g(a)``, in [0, 1], whose mean the KL penalty draws to rho."""

    @abstractmethod
    def penalty_slope(self, a: Array, g: Array, kl: Array, l1: Array) -> Array:
        """Return ``kl * g'(a) + l1 * sign(a)``. May overwrite ``g``."""

    @abstractmethod
    def sample(self, a: Array, noise: Noise, out: Array) -> None:
        """Draw the states of RBM units, from responses of shape (K, rows, units)."""


class Logistic(Activation):
    """``f(z) = 1 / (1 + exp(-z))`` and ``g(a) = a``."""

    gain = 16.0

    def apply(self, z: Array) -> None:
        # Over twice as fast as scipy.special.expit, which isn't vectorised.
        np.negative(z, out=z)
        np.exp(z, out=z)
        z += ONE
        np.divide(ONE, z, out=z)

    def chain(self, a: Array, delta: Array, scratch: Array) -> None:
        np.subtract(ONE, a, out=scratch)
        scratch *= a
        delta *= scratch

    def activity(self, a: Array, out: Array) -> Array:
        return a

    def penalty_slope(self, a: Array, g: Array, kl: Array, l1: Array) -> Array:
        return kl + l1

    def sample(self, a: Array, noise: Noise, out: Array) -> None:
        np.greater(a, noise.uniform(a.shape[1:]), out=out)


class Tanh(Activation):
    """``f(z) = tanh(z)`` and ``g(a) = a**2``. In an RBM its states are -1 and 1."""

    gain = 1.0

    def apply(self, z: Array) -> None:
        np.tanh(z, out=z)

    def chain(self, a: Array, delta: Array, scratch: Array) -> None:
        np.square(a, out=scratch)
        np.subtract(ONE, scratch, out=scratch)
        delta *= scratch

    def activity(self, a: Array, out: Array) -> Array:
        return np.square(a, out=out)

    def penalty_slope(self, a: Array, g: Array, kl: Array, l1: Array) -> Array:
        np.multiply(a, 2 * kl, out=g)
        g += l1 * np.sign(a)
        return g

    def sample(self, a: Array, noise: Noise, out: Array) -> None:
        np.greater(a, 2 * noise.uniform(a.shape[1:]) - 1, out=out)
        out *= 2
        out -= 1


class ReLU(Activation):
    """``f(z) = max(z, 0)`` and ``g(a) = a / (1 + a)``."""

    gain = 1.0

    def apply(self, z: Array) -> None:
        # Unlike np.maximum, clip is vectorised for scalar bounds.
        z.clip(ZERO, _INFINITY, out=z)

    def chain(self, a: Array, delta: Array, scratch: Array) -> None:
        delta *= a > ZERO

    def activity(self, a: Array, out: Array) -> Array:
        np.add(a, ONE, out=out)
        return np.divide(a, out, out=out)

    def penalty_slope(self, a: Array, g: Array, kl: Array, l1: Array) -> Array:
        # g' = (1 - g)**2, and sign(a) = 1 wherever f' isn't 0.
        g -= ONE
        np.square(g, out=g)
        g *= kl
        g += l1
        return g

    def sample(self, a: Array, noise: Noise, out: Array) -> None:
        # Noisy rectified units, with a variance that is 0 for a silent unit.
        np.sqrt(self.activity(a, out), out=out)
        out *= noise.normal(a.shape[1:])
        out += a
        self.apply(out)


ACTIVATIONS: dict[str, Activation] = {
    "logistic": Logistic(),
    "tanh": Tanh(),
    "relu": ReLU(),
}
LOGISTIC = ACTIVATIONS["logistic"]
