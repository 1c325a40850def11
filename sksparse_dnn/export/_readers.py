"""A table as a graph: from the inputs to number fields and category fields."""

from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array
from .._table.table import Table
from . import _tensors
from ._tensors import Tensor, column_stack

#: One matrix of doubles, or a vector for each column.
type Columns = Tensor | Sequence[Tensor]


class Fields:
    """The fields that a table makes of a graph's inputs."""

    def __init__(self, table: Table, X: Columns) -> None:
        self._table = table
        self._X = X
        self._numbers: dict[int, Tensor] = {}
        self._codes: dict[int, Tensor] = {}
        for column in table.columns:
            inputs = map(self._input, column.positions)
            numbers, codes = column.to_graph(_tensors, *inputs)
            self._numbers.update(zip(table.number_fields(column), numbers, strict=True))
            self._codes.update(zip(table.category_fields(column), codes, strict=True))

    def _input(self, position: int) -> Tensor:
        X = self._X
        return X.take(position, axis=1) if isinstance(X, Tensor) else X[position]

    def numbers(self, fields: Array) -> Tensor:
        """Return some number fields as a matrix."""
        X = self._X
        positions = self._table.number_origins[fields]
        if isinstance(X, Tensor) and self._numbers.keys().isdisjoint(fields.tolist()):
            is_all = np.array_equal(positions, np.arange(self._table.n_columns))
            return X if is_all else X.take(positions, axis=1)
        pairs = zip(fields.tolist(), positions.tolist(), strict=True)
        return column_stack([self._numbers.get(f) or self._input(p) for f, p in pairs])

    def codes(self, fields: Array) -> Tensor:
        """Return the codes of some category fields as a matrix."""
        return column_stack([self._codes[field] for field in fields.tolist()])
