"""The visible units of a table's RBM, one for each kind of column.

Given the hidden states, a unit with input ``z`` takes the value ``v`` with a
probability that is proportional to ``exp(z * v - precision * v**2 / 2)``. Units differ
in the values that they can take, and only those of scaled numbers have a precision.

=========  ===========================  ================================
unit       values                       models
=========  ===========================  ================================
Gaussian   those from low to high       a scaled number
two-point  low and high                 a scaled number with two values
softmax    one input of a group is 1    a category
Bernoulli  0 and 1                      pixels and bits
=========  ===========================  ================================
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import ONE, ZERO, Array, integer
from ..compiling import inlined, kernel
from .activations import LOGISTIC, activate, logistic, sample_states
from .noise import Key, branch, normal, uniform

#: Which units are drawn at random. The others take their means.
NONE, NUMBERS, ALL = range(3)
#: A column of few distinct values would drive its precision up for ever.
MAX_LOG_PRECISION = 4.0
#: Over a third of all proposals are accepted, unless training has overflowed.
_MAX_PROPOSALS = 64
#: This many deviations into a normal tail, its mass is about to underflow.
_FAR_TAIL = 30.0


class Units(NamedTuple):
    """The scaled numbers come first. Inputs not described here are Bernoulli."""

    low: Array
    high: Array
    is_two_point: Array
    #: The first input of each softmax unit, and last the end of them all.
    starts: Array
    #: Whether a softmax unit has one more state, in which all its inputs are 0.
    is_optional: Array

    @property
    def groups(self) -> list[tuple[slice, bool]]:
        """The inputs of each softmax unit that has any, and whether it is optional."""
        spans = zip(pairwise(self.starts), self.is_optional, strict=True)
        return [(slice(a, b), optional) for (a, b), optional in spans if a < b]

    def bernoulli(self, n_visible: int) -> Array:
        """Return the inputs that are Bernoulli units."""
        return np.r_[len(self.low) : self.starts[0], self.starts[-1] : n_visible]


@kernel
def truncated_mean(low: float, high: float) -> float:
    """Return the mean of a standard normal number between two bounds.

    The interval's middle must not be negative.
    """
    if low > _FAR_TAIL:
        return min(low + 1 / low, (low + high) / 2)
    mass = math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2))
    fall = math.exp(-low * low / 2) - math.exp(-high * high / 2)
    return math.sqrt(2 / math.pi) * fall / mass if mass > 0 else low


@kernel
def truncated_normal(low: float, high: float, key: Key) -> float:
    """Draw such a number by rejection, from the proposal that suits its interval."""
    peak = max(low, 0.0)
    for attempt in range(_MAX_PROPOSALS):
        if high * high - peak * peak < 2:
            x = low + (high - low) * uniform(key, 2 * attempt)
            log_ratio = (peak * peak - x * x) / 2
        elif low < 0:
            x, log_ratio = np.float64(normal(key, attempt)), 0.0
        else:
            rate = (low + math.sqrt(low * low + 4)) / 2
            x = low - math.log(ONE - uniform(key, 2 * attempt)) / rate
            log_ratio = -(x - rate) * (x - rate) / 2
        if low <= x <= high and (
            log_ratio == 0 or uniform(key, 2 * attempt + 1) < math.exp(log_ratio)
        ):
            return x
    return peak


@inlined
def _number(
    units: Units, j: int, z: float, log_precision: float, is_drawn: bool, key: Key
) -> float:
    low, high, deviation = units.low[j], units.high[j], math.exp(-log_precision / 2)
    if units.is_two_point[j]:
        p = logistic((high - low) * (z - (low + high) / (2 * deviation * deviation)))
        if is_drawn:
            return high if uniform(key, 0) < p else low
        return low + p * (high - low)
    mean = z * deviation * deviation
    a, b = (low - mean) / deviation, (high - mean) / deviation
    if a + b < 0:
        a, b, deviation = -b, -a, -deviation
    x = truncated_normal(a, b, key) if is_drawn else truncated_mean(a, b)
    value = mean + deviation * x
    return low if value < low else high if value > high else value


@kernel
def _softmax(z: Array, is_optional: bool, is_drawn: bool, chance: float) -> None:
    top = 0.0 if is_optional else -np.inf
    for j in range(len(z)):
        top = max(top, z[j])
    total = math.exp(-top) if is_optional else 0.0
    for j in range(len(z)):
        z[j] = math.exp(z.dtype.type(z[j] - top))
        total += z[j]
    left = chance * total
    for j in range(len(z)):
        is_chosen = 0 <= left < z[j]
        left -= z[j]
        z[j] = (ONE if is_chosen else ZERO) if is_drawn else z[j] / total


@kernel
def respond(
    units: Units, log_precisions: Array, drawn: int, key: Key, gaps: Array, z: Array
) -> None:
    """Replace a row of inputs by the units' values.

    Unless ``gaps`` is empty, only the values that it marks are needed.
    """
    starts, n_scaled, n_groups = units.starts, len(units.low), len(units.is_optional)
    for j in range(n_scaled):
        if not len(gaps) or gaps[j]:
            z[j] = _number(
                units, j, z[j], log_precisions[j], drawn != NONE, branch(key, j)
            )
    for k in range(n_groups):
        group = z[starts[k] : starts[k + 1]]
        if len(group) and (not len(gaps) or gaps[starts[k]]):
            _softmax(group, units.is_optional[k], drawn == ALL, uniform(key, k))
    for first, last in ((n_scaled, starts[0]), (starts[-1], len(z))):
        if first == last:
            continue
        bits = z[first:last]
        activate(integer(LOGISTIC), bits)
        if drawn == ALL:
            sample_states(integer(LOGISTIC), bits, branch(key, last + n_scaled), bits)
