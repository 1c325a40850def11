"""The names and types of a graph's inputs, and casting X to them."""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, dense
from .._table.cells import Cells
from .._table.containers import output_dtype
from .._table.layout import Layout, refuse_values
from .._table.table import Table
from ._tensors import DOUBLE, TEXT


class Input(NamedTuple):
    """A column of X, or all of it."""

    name: str
    dtype: np.dtype[Any]
    #: The shape of one row.
    shape: tuple[int, ...] = ()


def inputs_of(table: Table) -> list[Input]:
    """Return one matrix for an array of numbers, and else an input for each column."""
    labels = table.column_labels
    if labels is None and not has_text_input(table):
        return [Input("X", DOUBLE, (table.n_columns,))]
    names = [""] * table.n_columns if labels is None else list(map(str, labels))
    taken = set(names)
    return [
        Input(name or unused_name(f"x{at}", taken), table.column_at(at).input_dtype)
        for at, name in enumerate(names)
    ]


def has_text_input(table: Table) -> bool:
    """Say whether some column can't be given as doubles."""
    return any(column.input_dtype == TEXT for column in table.columns)


def unused_name(name: str, taken: Container[str]) -> str:
    """Append underscores to a name until it is free."""
    while name in taken:
        name += "_"
    return name


def cast(layout: Layout, X: Any, owner: str) -> dict[str, Array]:
    """Return the array for each input. It refuses what the model itself would."""
    table = layout.table
    X = table.check(X, owner=owner)
    numbers = table.read(X).numbers(slice(None))
    refuse_values(table, numbers, layout.numbers.scaling is not None, output_dtype(X))
    matrix = np.empty(X.shape)
    matrix[:, table.number_origins] = dense(numbers)
    cells_at = Cells.of(X)
    texts = {}
    for column in table.columns:
        if column.is_whole:
            (position,) = column.positions
            values = column.to_input(cells_at(position))
            if values.dtype == TEXT:
                texts[position] = values
            else:
                matrix[:, position] = values
    inputs = inputs_of(table)
    if inputs[0].shape:
        return {inputs[0].name: matrix}
    return {
        each.name: texts[position] if position in texts else matrix[:, position].copy()
        for position, each in enumerate(inputs)
    }
