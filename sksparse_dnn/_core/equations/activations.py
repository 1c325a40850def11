"""Hidden units: the response ``a = f(z)``, and the activity ``g(a)`` in [0, 1].

========  =====================  ===========
unit      f(z)                   g(a)
========  =====================  ===========
relu      max(z, 0)              a / (1 + a)
logistic  1 / (1 + exp(-z))      a
tanh      tanh(z)                a ** 2
========  =====================  ===========
"""

import math

import numpy as np

from ..arrays import ONE, TWO, ZERO, Array, Real
from ..compiling import inlined, kernel
from .noise import Key, jitter, uniform

RELU, LOGISTIC, TANH = range(3)
ACTIVATIONS = {"relu": RELU, "logistic": LOGISTIC, "tanh": TANH}
#: The variance of an initial weight, times the number of inputs.
GAINS = {RELU: 1.0, LOGISTIC: 16.0, TANH: 1.0}


@inlined
def expm1(x: Real) -> Real:
    """Return ``exp(min(x, 60)) - 1`` for x >= 0. Unlike the library's, it vectorises.

    It takes the Taylor series at x / 256, and squares the exponential eight times.
    """
    t = (np.float32(60) if x > np.float32(60) else x) * np.float32(1 / 256)
    u = np.float32(210) + t * (np.float32(42) + t * (np.float32(7) + t))
    u = np.float32(5040) + t * (np.float32(2520) + t * (np.float32(840) + t * u))
    u = t * u / np.float32(5040)
    for _ in range(8):
        u *= u + TWO
    return u


@inlined
def logistic(z: Real) -> Real:
    """Return ``1 / (1 + exp(-z))``."""
    u = expm1(abs(z))
    return (ONE if z < ZERO else ONE + u) / (TWO + u)


@kernel
def activate(activation: int, z: Array) -> None:
    """Replace ``z`` by ``f(z)``."""
    if activation == RELU:
        for j in range(len(z)):
            z[j] = ZERO if z[j] < ZERO else z[j]
    elif activation == LOGISTIC:
        for j in range(len(z)):
            z[j] = logistic(z[j])
    else:
        for j in range(len(z)):
            u = expm1(TWO * abs(z[j]))
            z[j] = math.copysign(u / (u + TWO), z[j])


@inlined
def response_slope(activation: int, a: Real) -> Real:
    """Return ``f'(z)``, given the response."""
    if activation == RELU:
        return ONE if a > ZERO else ZERO
    return a * (ONE - a) if activation == LOGISTIC else ONE - a * a


@inlined
def activity(activation: int, a: Real) -> Real:
    """Return ``g(a)``, whose mean the KL penalty draws to rho."""
    if activation == RELU:
        return a / (ONE + a)
    return a if activation == LOGISTIC else a * a


@inlined
def activity_slope(activation: int, a: Real) -> Real:
    """Return ``g'(a)``."""
    if activation == RELU:
        return ONE / ((ONE + a) * (ONE + a))
    return ONE if activation == LOGISTIC else TWO * a


@kernel
def sample_states(activation: int, means: Array, key: Key, out: Array) -> None:
    """Draw the states of an RBM's units. Those of tanh units are -1 and 1."""
    if activation == RELU:
        # Noisy rectified units, with a variance that is 0 for a silent unit.
        for j in range(len(out)):
            state = means[j] + math.sqrt(activity(RELU, means[j])) * jitter(key, j)
            out[j] = ZERO if state < ZERO else state
    else:
        off = ZERO if activation == LOGISTIC else -ONE
        for j in range(len(out)):
            out[j] = ONE if means[j] > off + (ONE - off) * uniform(key, j) else off
