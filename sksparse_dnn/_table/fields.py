"""Rows that have been read through a table."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse

from .containers import Array


@dataclass(frozen=True, eq=False)
class Fields:
    """The number fields and the category fields of some rows."""

    #: Dense or CSR. It may be the user's own, so it is never written to.
    _values: Any
    #: A column for each category field, of level numbers, OTHER and MISSING.
    codes: Array
    #: The columns of ``_values`` that are number fields, or None for all.
    _columns: Array | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.codes)

    @property
    def stored_per_row(self) -> float:
        """How many values a row of numbers takes in memory, on average."""
        if sparse.issparse(self._values):
            return self._values.nnz / self.n_rows
        return float(self._values.shape[1])

    def numbers(self, rows: slice | Array) -> Any:
        """Return the number fields of some rows, dense or as canonical CSR."""
        block = self._values[rows]
        if self._columns is not None:
            block = block[:, self._columns]
        if sparse.issparse(block):
            # Indexing has copied the rows, so the user's matrix stays as it is.
            block.sum_duplicates()
            block.eliminate_zeros()
        return block
