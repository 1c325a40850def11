"""A layout as a graph: from X to the inputs and lookups that all members read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.arrays import Array
from .._core.equations.encoding import Knots
from .._table.layout import FIRST_LEVEL_ROW, Layout
from .._table.numbers import Numbers
from . import _tensors
from ._tensors import (
    DOUBLE,
    FLOAT,
    INDEX,
    Tensor,
    as_tensor,
    column_stack,
    concatenate,
    count_reached,
    where,
)

#: One matrix of doubles, or a vector for each column.
type Columns = Tensor | Sequence[Tensor]


class Lookups(NamedTuple):
    """A block's lookups in some tables of one width."""

    tables: Array
    width: int
    #: Of shape (rows, tables). They count through the rows of these tables alone.
    rows: Tensor
    #: With shares, both have a first axis more, over which the lookups add up.
    shares: Tensor | None = None


class EncodedBlock(NamedTuple):
    """A block of rows as the networks read it."""

    #: The inputs that need no table, as matrices, and their numbers in the layout.
    matrices: list[Tensor]
    inputs: Array
    lookups: list[Lookups]


def read_fields(layout: Layout, X: Columns) -> tuple[Tensor | None, Tensor | None]:
    """Return a matrix of the numbers and one of the codes, or None if it is empty."""
    table = layout.table

    def input_at(position: int) -> Tensor:
        return X.take(position, axis=1) if isinstance(X, Tensor) else X[position]

    derived: dict[int, Tensor] = {}
    codes: dict[int, Tensor] = {}
    for column in table.columns:
        numbers, own_codes = column.to_graph(_tensors, *map(input_at, column.positions))
        derived.update(zip(table.number_fields(column), numbers, strict=True))
        codes.update(zip(table.category_fields(column), own_codes, strict=True))

    def read_numbers(fields: list[int]) -> Tensor:
        positions = table.number_origins[fields]
        if isinstance(X, Tensor) and derived.keys().isdisjoint(fields):
            is_all = np.array_equal(positions, np.arange(table.n_columns))
            return X if is_all else X.take(positions, axis=1)
        pairs = zip(fields, positions.tolist(), strict=True)
        return column_stack([derived.get(field) or input_at(at) for field, at in pairs])

    number_fields = layout.numbers.fields.tolist()
    read_codes = [codes[field] for field in layout.categories.tolist()]
    return (
        read_numbers(number_fields) if number_fields else None,
        column_stack(read_codes) if read_codes else None,
    )


def encode(layout: Layout, values: Tensor | None, codes: Tensor | None) -> EncodedBlock:
    """Return what ``Layout.encode`` does, but with the sparse numbers written out."""
    numbers = layout.numbers
    inputs = layout.inputs
    matrices, lookups = ([], []) if values is None else _encode_numbers(numbers, values)
    if codes is not None:
        lookups += _encode_categories(layout, codes)
    sparse = np.arange(inputs.width - inputs.table_sizes[-1], inputs.width)
    order = np.r_[: numbers.n_dense, sparse, numbers.n_dense : inputs.n_dense]
    return EncodedBlock([each.astype(FLOAT) for each in matrices], order, lookups)


def _encode_numbers(
    numbers: Numbers, values: Tensor
) -> tuple[list[Tensor], list[Lookups]]:
    """Return the numbers' own inputs, normal scores and flags, and their lookups."""
    if (scaling := numbers.scaling) is None:
        return [values], []
    is_missing = values.isnan() | values.equals(scaling.missing_code)
    z = ((values - scaling.offset) * scaling.scale).clip(scaling.low, scaling.high)
    z = where(is_missing, 0, z)
    matrices = [_squash(z, scaling.limit) * scaling.gain]
    lookups = []
    if numbers.quantiles:
        knots = numbers.knots
        located = _squash(z.take(knots.numbers, axis=1), knots.limit)
        left, right, share = _surrounding_knots(knots, located)
        scores = as_tensor(knots.scores, FLOAT)
        rise = scores.take(right) - scores.take(left)
        matrices.append(scores.take(left) + rise * share.clip(0, 1))
        rows = _stack(left, right)
        shares = _stack(as_tensor(1, FLOAT) - share, share).unsqueeze(-1)
        tables = np.arange(len(knots.numbers))
        lookups.append(Lookups(tables, numbers.table_width, rows, shares))
    if len(numbers.flagged):
        matrices.append(is_missing.take(numbers.flagged, axis=1))
    return matrices, lookups


def _stack(*tensors: Tensor) -> Tensor:
    return concatenate([tensor.unsqueeze(0) for tensor in tensors], 0)


def _squash(z: Tensor, limit: Array | float) -> Tensor:
    if np.isinf(limit).all():
        return z
    ratio = z / limit
    return z / (ratio * ratio + 1).apply("Sqrt")


def _surrounding_knots(knots: Knots, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the two knots between which to interpolate, and the second one's share.

    Beyond an outer knot, the trend of that half of the knots goes on.
    """
    first = knots.starts[:-1]
    last = knots.starts[1:] - 1
    half = (last - first + 1) // 2
    positions = as_tensor(knots.positions, DOUBLE)
    # A number with fewer knots than the longest repeats its last.
    longest = np.diff(knots.starts).max()
    padded = as_tensor(np.arange(longest), INDEX) + first[:, None]
    reached = count_reached(z, positions.take(padded.apply("Min", last[:, None])))
    below = (reached + (first - 1)).clip(first, last - 1)
    left = where(reached.equals(longest), last - half, below)
    right = where(reached.equals(0), first + half, below + 1)
    low = positions.take(left)
    return left, right, ((z - low) / (positions.take(right) - low)).astype(FLOAT)


def _encode_categories(layout: Layout, codes: Tensor) -> list[Lookups]:
    widths = layout.category_widths
    lookups = []
    for width in np.unique(widths):
        fields = np.flatnonzero(widths == width)
        tables = layout.category_tables.start + fields
        sizes = layout.inputs.table_sizes[tables]
        firsts = np.cumsum(sizes) - sizes + FIRST_LEVEL_ROW
        lookups.append(Lookups(tables, width, codes.take(fields, axis=1) + firsts))
    return lookups
