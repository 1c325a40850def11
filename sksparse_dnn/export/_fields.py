"""A table as a graph: from the inputs to the fields that a layout reads."""

from collections.abc import Sequence

import numpy as np

from .._table.layout import Layout
from . import _tensors
from ._tensors import Tensor, column_stack

#: One matrix of doubles, or a vector for each column.
type Columns = Tensor | Sequence[Tensor]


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
