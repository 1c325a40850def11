"""Which inputs of a network come from which field of a table.

The numbers give the dense inputs. The lookup tables are those of the numbers that have
knots, then one for each category field, and last a wide one for the sparse numbers.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.architecture import WIDE, Inputs
from .._core.arrays import Array, Matrix, for_kernel
from .._core.equations.encoding import surrounding_knots
from .._core.rows import Block, Source
from .fields import Fields
from .levels import MISSING, OTHER, Levels
from .number_rules import NumberOptions, learn_numbers, refuse_beyond_unit
from .numbers import Numbers
from .summaries import Summary
from .table import Table

#: A category's table has these two rows, and then one for each level.
MISSING_ROW, OTHER_ROW, FIRST_LEVEL_ROW = 0, OTHER - MISSING, -MISSING
#: With this many rows of rare values, an unseen one is halfway to the average level.
_RARE_ROWS = 20
_FLOAT32 = np.dtype(np.float32)


@dataclass(frozen=True, eq=False)
class Layout:
    """A table's columns, and how their fields become inputs.

    Where all fields are numbered together, category fields follow number fields.
    """

    table: Table
    numbers: Numbers
    #: The category fields that are read, and the width of each one's table.
    categories: Array
    category_widths: Array
    #: Whether each column of X is read.
    support: Array

    @classmethod
    def learn(
        cls,
        table: Table,
        data: Fields,
        rows: Array,
        options: NumberOptions,
        is_stream: bool,
        support: Array | None = None,
    ) -> Self:
        """Learn from some rows. With a ``support``, only its columns are read."""
        summary = checked_summary(table, data, rows, options.is_on)
        support = np.ones(table.n_columns, bool) if support is None else support
        fields = np.flatnonzero(support[table.number_origins])
        numbers = learn_numbers(data, rows, summary, fields, options, is_stream)
        n_levels = np.array([len(levels.values) for levels in table.levels], int)
        has_gaps = np.array([levels.n_missing for levels in table.levels], bool)
        is_read = support[table.category_origins]
        if not (len(numbers.fields) or n_levels[is_read].any()):
            raise ValueError("X has nothing to learn from: no category appears twice.")
        categories = np.flatnonzero(is_read & ((n_levels > 0) | has_gaps | is_stream))
        widths = np.where((n_levels[categories] > 4) | is_stream, 8, 4)
        widths[:] = widths if options.for_network else WIDE
        return cls(table, numbers, categories, widths, support)

    def grown(
        self, X: Any, rows: Array, options: NumberOptions, is_stream: bool
    ) -> tuple[Layout, Fields]:
        """Return the layout that also knows some rows of X, and the fields of X."""
        table, data = self.table.grown(X, rows, is_stream)
        if self.numbers.scaling is None:
            if self.numbers.is_unit and not options.for_network:
                refuse_beyond_unit(Summary.of(data, rows))
            return self, data
        seen = checked_summary(table, data, rows, True)
        is_read = self.support[table.number_origins]
        numbers = self.numbers.grown(seen, is_read, for_network=options.for_network)
        grown = replace(self, table=table, numbers=numbers)
        if grown._sizes == self._sizes:
            # These take longer to derive than a small batch takes to train on.
            vars(grown).update(inputs=self.inputs, bases=self.bases)
        return grown, data

    @cached_property
    def levels(self) -> list[Levels]:
        """The levels of each category field that is read."""
        return [self.table.levels[field] for field in self.categories]

    @cached_property
    def _sizes(self) -> tuple[int, list[int]]:
        """The number of dense inputs, and of each table's rows. They only grow."""
        numbers = self.numbers
        return len(numbers.input_numbers), [
            *np.diff(numbers.knots.starts).tolist(),
            *(FIRST_LEVEL_ROW + len(levels.values) for levels in self.levels),
            len(numbers.fields) - numbers.n_dense,
        ]

    @cached_property
    def inputs(self) -> Inputs:
        """What a network reads."""
        of_numbers = [self.numbers.table_width] * len(self.numbers.quantiles)
        return Inputs.of(*self._sizes, [*of_numbers, *self.category_widths, WIDE])

    @cached_property
    def bases(self) -> dict[Any, Array]:
        """The bases that members have derived from these knots so far."""
        return {}

    @property
    def category_tables(self) -> slice:
        """The positions of the category fields' tables among all tables."""
        return slice(len(self.numbers.quantiles), -1)

    def encode(self, data: Fields, rows: Array | slice, dtype: Any = _FLOAT32) -> Block:
        """Encode some rows."""
        values, starts = data.numbers(rows), self.inputs.table_starts
        refuse_values(self.table, values, self.numbers.scaling is not None, dtype)
        n_rows, n_located = values.shape[0], 2 * len(self.numbers.quantiles)
        lookups = np.empty((n_rows, n_located + len(self.categories)), np.int32)
        shares = np.ones(lookups.shape, dtype)
        dense, rest = self.numbers.encode(values, lookups, shares)
        if len(self.categories):
            firsts = starts[:-1][self.category_tables] + FIRST_LEVEL_ROW
            lookups[:, n_located:] = data.codes[rows].take(self.categories, 1) + firsts
        edges = np.arange(n_rows + 1, dtype=np.int64) * lookups.shape[1]
        block = Block(for_kernel(dense, dtype), edges, lookups.ravel(), shares.ravel())
        if rest is None:
            return block
        at = np.repeat(rest.indptr[:-1], lookups.shape[1])
        indices = np.insert(rest.indices + starts[-2], at, block.indices)
        factors = np.insert(rest.data, at, block.values)
        return Block(block.dense, edges + rest.indptr, indices.astype("i4"), factors)

    def values_per_row(self, data: Fields) -> float:
        """Return about how many values an encoded row takes."""
        numbers, summary = self.numbers, self.numbers.summary
        n_lookups: float = 2 * len(numbers.quantiles) + len(self.categories)
        if len(rest := numbers.fields[numbers.n_dense :]):
            n_lookups += summary.n_nonzero[rest].sum() / summary.n_present.max(
                initial=1
            )
        return max(self.inputs.n_dense + 2 * n_lookups + 2, data.stored_per_row)

    def source(self, data: Fields, rows: Array) -> Source:
        """Return a source of some rows, encoded for training."""
        is_all = len(rows) == data.n_rows
        return Source(
            lambda some: self.encode(data, some if is_all else rows[some]),
            len(rows),
            self.values_per_row(data),
        )

    @property
    def dense_fields(self) -> Array:
        """The field of each dense input."""
        return self.numbers.fields[self.numbers.input_numbers]

    @cached_property
    def row_fields(self) -> Array:
        """The field of each row of the tables."""
        numbers, n_numbers = self.numbers, len(self.table.number_origins)
        owners = np.append(
            numbers.fields[numbers.knots.numbers], n_numbers + self.categories
        )
        of_own = np.repeat(owners, self.inputs.table_sizes[:-1])
        return np.append(of_own, numbers.fields[numbers.n_dense :])

    @cached_property
    def input_fields(self) -> Array:
        """The field of each input."""
        inputs = self.inputs
        firsts = np.repeat(inputs.table_starts[:-1], inputs.table_widths)
        rows = np.append(firsts, np.flatnonzero(inputs.places[:, 1] == WIDE))
        return np.append(self.dense_fields, self.row_fields[rows])

    @cached_property
    def shown_order(self) -> Array:
        """The inputs in the order that users see: first each number's own, as in X."""
        numbers, width = self.numbers, self.inputs.width
        first_sparse = width - self.inputs.table_sizes[-1]
        own = np.r_[: numbers.n_dense, first_sparse:width]
        return np.r_[own[numbers.fields.argsort()], numbers.n_dense : first_sparse]

    def input_names(self, names: Sequence[str] | Array) -> list[str]:
        """Return a label for each input, in the ``shown_order``."""
        numbers, inputs = self.numbers, self.inputs
        narrow = [""] * numbers.n_dense + [" (normal score)"] * len(numbers.quantiles)
        narrow += [" (missing)"] * len(numbers.flagged)
        wide, n_tabled = [], len(numbers.quantiles)
        for table, width in enumerate(inputs.table_widths[:-1]):
            if width != WIDE:
                narrow += [f" (table {n + 1})" for n in range(width)]
            elif table < n_tabled:
                wide += [f" (knot {n + 1})" for n in range(inputs.table_sizes[table])]
            else:
                values = self.levels[table - n_tabled].values
                wide += [" (missing)", " (other)", *(f"={value}" for value in values)]
        suffixes = narrow + wide + [""] * inputs.table_sizes[-1]
        labels, fields = self.table.field_names(names), self.input_fields.tolist()
        return [labels[fields[j]] + suffixes[j] for j in self.shown_order.tolist()]

    def settle(self, tables: Sequence[Array], is_first: bool = True) -> None:
        """Give values to those rows of trained tables that saw few samples, or none.

        An unseen category is like the rare ones, or like the average one if those
        were few. A gap in a column that had none is like an unseen category. What
        rare ones have taught is doubted only after the first training.
        """
        for levels, table in zip(
            self.levels, tables[self.category_tables], strict=True
        ):
            if (total := levels.counts.sum()) and (is_first or not levels.n_other):
                average = levels.counts @ table[FIRST_LEVEL_ROW:] / total
                doubt = _RARE_ROWS / (_RARE_ROWS + levels.n_other)
                table[OTHER_ROW] += doubt * (average - table[OTHER_ROW])
            if not levels.n_missing:
                table[MISSING_ROW] = table[OTHER_ROW]

    def shifts_in(self, grown: Self) -> list[int]:
        """Return how many rows a grown layout puts before those of each table."""
        pairs = zip(
            self.numbers.quantiles.values(),
            grown.numbers.quantiles.values(),
            strict=True,
        )
        shifts = [int(new.positions[0] < old.positions[0]) for old, new in pairs]
        return shifts + [0] * (len(self.categories) + 1)

    def extended(self, tables: Sequence[Array], grown: Self) -> list[Array]:
        """Return tables with the rows of a grown layout, which predict the same."""
        out = []
        for table, (number, old) in zip(
            tables, self.numbers.quantiles.items(), strict=False
        ):
            positions = grown.numbers.quantiles[number].positions
            if len(positions) > len(table):
                left, right, shares = map(
                    np.array,
                    zip(
                        *(surrounding_knots(old.positions, z) for z in positions),
                        strict=True,
                    ),
                )
                table = table[left] + shares[:, None] * (table[right] - table[left])
            out.append(table)
        sizes = grown.inputs.table_sizes
        for table, size in zip(tables[len(out) : -1], sizes[len(out) :], strict=False):
            out.append(
                table[
                    np.r_[: len(table), [OTHER_ROW] * (size - len(table))].astype(int)
                ]
            )
        return [*out, np.pad(tables[-1], [(0, sizes[-1] - len(tables[-1])), (0, 0)])]


def checked_summary(
    table: Table, data: Fields, rows: Array, is_on: bool, name: str = "X"
) -> Summary:
    """Scan some rows, so as to fail before training rather than in the middle of it."""
    summary = Summary.of(data, rows)
    gaps = np.where(summary.n_missing, np.nan, 0)
    refuse_values(
        table, np.array([summary.low, summary.high, gaps]), is_on, _FLOAT32, name
    )
    return summary


def refuse_values(
    table: Table, values: Matrix, is_on: bool, dtype: Any, name: str = "X"
) -> None:
    """Raise on numbers that can't be used, and name their columns."""
    is_dense = isinstance(values, np.ndarray)
    stored = values.ravel(order="K") if is_dense else values.data
    # A dot product is the quickest look at every value.
    if stored.dtype.kind != "f" or np.vdot(stored, stored) < 1e38:
        return
    remedy = "Scale it, or use preprocessing='auto'."
    faults: dict[str, Any] = {"infinity, which can't be learned from.": np.isinf}
    if not is_on:
        faults["NaN, which needs preprocessing='auto' or an imputer."] = np.isnan
        faults[f"a value too large for {dtype} arithmetic. {remedy}"] = lambda x: (
            np.abs(x) > np.finfo(dtype).max ** 0.5
        )
    for fault, test in faults.items():
        fields = (
            np.nonzero(test(values).any(axis=0))[0]
            if is_dense
            else values.indices[test(stored)]
        )
        if len(columns := np.unique(table.number_origins[fields])):
            names = (
                columns if table.feature_names is None else table.feature_names[columns]
            )
            raise ValueError(
                f"Input {name} contains {fault} The columns at fault are "
                f"{names[:20].tolist()}{' and more' * (len(names) > 20)}."
            )
