"""The arithmetic that turns raw numbers and category codes into a network's inputs."""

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
    #: The range in which scaled values are kept.
    low: Array
    high: Array
    #: A value that stands for a missing one, such as -9999, or NaN.
    missing_code: Array
    #: The result is clipped smoothly at this size, and then multiplied by the gain.
    limit: float
    gain: float


class Bins(NamedTuple):
    """The bins of some scaled numbers."""

    fields: Array
    #: The first bin of each binned number, and last the number of all bins.
    starts: Array
    #: Each number's edges in turn; it has one more than it has bins.
    edges: Array
    #: Where the bin above each edge ends. That is the next edge, or just short of it.
    tops: Array
    #: The edges apply after a smooth clip at this size.
    limit: float
    #: Whether the trend goes on beyond the outer edges.
    extends: bool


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
def bin_position(edges: Array, tops: Array, z: Real, extends: bool) -> Real:
    """Return the number of the bin that holds ``z``, plus the share of it below."""
    n_bins, left = len(edges) - 1, 0
    for k in range(1, n_bins):
        left += edges[k] <= z
    half = (n_bins + 1) // 2
    if extends and z > edges[n_bins]:
        return n_bins + half * (z - edges[n_bins]) / (
            edges[n_bins] - edges[n_bins - half]
        )
    if extends and z < edges[0]:
        return half * (z - edges[0]) / (edges[half] - edges[0])
    return left + min(max((z - edges[left]) / (tops[left] - edges[left]), 0.0), 1.0)


@entry_point
def scale_rows(scaling: Scaling, values: Array, out: Array) -> None:
    """Scale a dense block of numbers."""
    for i in range(len(values)):
        row, scaled = values[i], out[i]
        for j in range(len(row)):
            z = standardise(scaling, j, row[j])
            scaled[j] = scaling.gain * squash(z, scaling.limit)


@entry_point
def scale_entries(scaling: Scaling, fields: Array, values: Array, out: Array) -> None:
    """Scale the stored values of a sparse block."""
    for k in range(len(values)):
        z = standardise(scaling, fields[k], values[k])
        out[k] = scaling.gain * squash(z, scaling.limit)


@entry_point
def bin_rows(scaling: Scaling, bins: Bins, values: Array, out: Array) -> None:
    """Find the position of each binned number of a dense block."""
    for column in range(len(bins.fields)):
        j, first, last = (
            bins.fields[column],
            bins.starts[column],
            bins.starts[column + 1],
        )
        edges, tops = (
            bins.edges[first + column : last + column + 1],
            bins.tops[first + column :],
        )
        for i in range(len(values)):
            z = squash(standardise(scaling, j, values[i, j]), bins.limit)
            out[i, column] = bin_position(edges, tops, z, bins.extends)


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
