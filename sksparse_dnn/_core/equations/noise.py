"""Random numbers for shuffling, dropout and sampling.

Each is a hash of a key and a position. So a network's noise depends on no thread and
no other network, a loop that draws it vectorises, and the backward pass can draw the
forward pass's dropout again.
"""

import math
from typing import Any

import numpy as np

from ..arrays import ONE, ZERO, Array, Real
from ..compiling import entry_point, inlined

#: A 64-bit integer that stands for a stream of random numbers.
type Key = Any


def make_key(*seeds: int) -> int:
    """Return the key for a sequence of seeds."""
    return int(np.random.SeedSequence(seeds).generate_state(1, np.uint64)[0] >> 1)


@inlined
def branch(key: Key, number: Any) -> Key:
    """Return the key of an independent stream, by SplitMix64's mixing function."""
    x = np.uint64(key) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(1))


@inlined
def _bits(key: Key, position: int) -> Any:
    x = np.uint32(np.uint32(key) + np.uint32(position) * np.uint32(0x9E3779B9))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(16))) * np.uint32(0x21F0AAAD))
    x = np.uint32(np.uint32(x ^ (x >> np.uint32(15))) * np.uint32(0x735A2D97))
    return np.uint32(x ^ (x >> np.uint32(15)))


@inlined
def uniform(key: Key, position: int) -> Real:
    """Return a number in [0, 1)."""
    return np.float32(np.int32(_bits(key, position) >> 8)) * np.float32(2**-24)


@inlined
def normal(key: Key, position: int) -> Real:
    """Return a standard normal number, by the Box-Muller transform."""
    radius = math.sqrt(np.float32(-2) * math.log(ONE - uniform(key, 2 * position)))
    return radius * math.cos(np.float32(2 * math.pi) * uniform(key, 2 * position + 1))


@inlined
def jitter(key: Key, position: int) -> Real:
    """Return triangular noise of variance 1, which is much cheaper than ``normal``."""
    bits = _bits(key, position)
    difference = np.int32(np.int32(bits >> 16) - np.int32(bits & 0xFFFF))
    return np.float32(difference) * np.float32(6**0.5 / 2**16)


@inlined
def dropout_factor(key: Key, position: int, rate: Real) -> Real:
    """Return 0 with probability ``rate``, and otherwise ``1 / (1 - rate)``."""
    return ONE / (ONE - rate) if uniform(key, position) >= rate else ZERO


@entry_point
def shuffle(rows: Array, key: Key, epoch: int) -> None:
    """Put rows in a random order, in place."""
    key = branch(key, -2 - epoch)
    for i in range(len(rows) - 1, 0, -1):
        j = branch(key, i) % (i + 1)
        rows[i], rows[j] = rows[j], rows[i]
