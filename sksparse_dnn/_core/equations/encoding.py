"""The arithmetic that turns raw numbers into a network's inputs."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Real
from ..compiling import entry_point, inlined

#: Values are cut off this many spreads from the centre, so that squares stay finite.
FAR = 1e15


class Scaling(NamedTuple):
    """How each number is brought to a size of about 1. Arrays have one entry each."""

    offset: Array
    scale: Array
    #: The range in which standardised values are kept.
    low: Array
    high: Array
    #: A value that counts as missing, or NaN. Only migrated models have any.
    missing_code: Array
    #: The input is clipped smoothly at this size, and then multiplied by the gain.
    limit: Array
    gain: Array


class Knots(NamedTuple):
    """The standardised values at which some numbers have a row in their tables."""

    #: The numbers that have knots, and the first knot of each. Each has two or more.
    numbers: Array
    starts: Array
    positions: Array
    #: The normal score of each knot's rank.
    scores: Array
    #: The positions apply after a smooth clip at this size.
    limit: float


@inlined
def squash(z: Real, limit: Real) -> Real:
    """Clip smoothly: ``z / sqrt(1 + (z / limit)**2)``."""
    return z / math.sqrt(1 + (z / limit) * (z / limit))


@inlined
def standardise(scaling: Scaling, j: int, value: Real) -> Real:
    """Centre and scale a number, and keep it in its range. A gap becomes 0."""
    z = (value - scaling.offset[j]) * scaling.scale[j]
    z = scaling.low[j] if z < scaling.low[j] else z
    z = scaling.high[j] if z > scaling.high[j] else z
    return 0.0 if z != z or value == scaling.missing_code[j] else z


@inlined
def scaled(scaling: Scaling, j: int, value: Real) -> Real:
    """Return a number's own input."""
    return scaling.gain[j] * squash(standardise(scaling, j, value), scaling.limit[j])


@inlined
def surrounding_knots(positions: Array, z: Real) -> tuple[int, int, Real]:
    """Return the two knots between which to interpolate, and the second one's share.

    Beyond an outer knot, the trend of that half of the knots goes on.
    """
    last, left = len(positions) - 1, 0
    for k in range(1, last):
        left += positions[k] <= z
    right, half = left + 1, (last + 1) // 2
    if z > positions[last]:
        left = last - half
    elif z < positions[0]:
        right = half
    return left, right, (z - positions[left]) / (positions[right] - positions[left])


@entry_point
def scale_rows(scaling: Scaling, values: Array, out: Array) -> None:
    """Write the inputs of a dense block of numbers into the first columns of out."""
    for i in range(len(values)):
        row, inputs = values[i], out[i]
        for j in range(len(row)):
            inputs[j] = scaled(scaling, j, row[j])


@entry_point
def scale_entries(scaling: Scaling, numbers: Array, values: Array, out: Array) -> None:
    """Scale the stored values of a sparse block."""
    for k in range(len(values)):
        out[k] = scaled(scaling, numbers[k], values[k])


@entry_point
def locate_rows(
    scaling: Scaling,
    knots: Knots,
    values: Array,
    dense: Array,
    lookups: Array,
    shares: Array,
) -> None:
    """Write each number's two lookups, and its normal score after the other inputs."""
    for i in range(len(values)):
        scores = dense[i, values.shape[1] :]
        for table in range(len(knots.numbers)):
            j, first = knots.numbers[table], knots.starts[table]
            positions = knots.positions[first : knots.starts[table + 1]]
            z = squash(standardise(scaling, j, values[i, j]), knots.limit)
            left, right, share = surrounding_knots(positions, z)
            lookups[i, 2 * table], shares[i, 2 * table] = first + left, 1 - share
            lookups[i, 2 * table + 1], shares[i, 2 * table + 1] = first + right, share
            low, high = knots.scores[first + left], knots.scores[first + right]
            scores[table] = low + (high - low) * min(max(share, 0.0), 1.0)


@entry_point
def scan_rows(values: Array, origin: Array, out: Array) -> None:
    """Update each number's least and greatest value, counts and sums with a block.

    The counts are of gaps and of values that aren't 0. The sums are of the distances
    from ``origin``, and of their squares.
    """
    low, high, n_missing, n_nonzero, total, square = (
        out[0],
        out[1],
        out[2],
        out[3],
        out[4],
        out[5],
    )
    for i in range(len(values)):
        row = values[i]
        for j in range(len(row)):
            low[j] = row[j] if row[j] < low[j] else low[j]
            high[j] = row[j] if row[j] > high[j] else high[j]
        for j in range(len(row)):
            n_missing[j] += 1.0 if np.isnan(row[j]) else 0.0
            n_nonzero[j] += 1.0 if row[j] != 0 else 0.0
        for j in range(len(row)):
            distance = 0.0 if np.isnan(row[j]) else row[j] - origin[j]
            total[j] += distance
            square[j] += distance * distance
