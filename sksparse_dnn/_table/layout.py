"""How a table becomes a network's inputs.

The inputs are, in order: the numbers, the target statistics, the bins, the categories
and the flags for missing values. Sparse numbers follow the statistics.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.arrays import Array, Matrix, for_kernel
from .._core.rows import Block, Inputs, Source
from .columns import MISSING, Schema, Table
from .encoders.categories import CategoryEncoder
from .encoders.number_rules import NumberOptions, learn_numbers, refuse_beyond_unit
from .encoders.numbers import NumberEncoder, edges_of
from .encoders.statistics import KeyEncoder
from .encoders.summaries import Summary

#: The index of a lookup that no network has, so that kernels skip it.
_NO_LOOKUP = np.iinfo(np.int32).max
_FLOAT32 = np.dtype(np.float32)


@dataclass(frozen=True)
class Encoding:
    """A schema, and an encoder for each kind of field."""

    schema: Schema
    numbers: NumberEncoder
    categories: CategoryEncoder
    keys: KeyEncoder
    #: Whether each column of X is read.
    support: Array

    @classmethod
    def learn(
        cls,
        schema: Schema,
        table: Table,
        rows: Array,
        options: NumberOptions,
        is_stream: bool,
        support: Array | None = None,
    ) -> Self:
        """Learn from some rows. With a ``support``, only its columns are read."""
        summary = checked_summary(schema, table, rows, options.is_on)
        support = np.ones(schema.n_columns, bool) if support is None else support
        fields = np.flatnonzero(support[schema.number_origins])
        numbers = learn_numbers(table, rows, summary, fields, options, is_stream)
        fields, codes = (
            np.flatnonzero(support[schema.category_origins]),
            table.codes[rows],
        )
        categories = CategoryEncoder.empty(fields).grown(schema, codes, is_stream)
        has_keys = options.with_bins and not is_stream
        keys = KeyEncoder.learn(codes, fields) if has_keys else KeyEncoder.none()
        if not options.with_flags:
            numbers = replace(numbers, flagged=numbers.flagged[:0])
            categories = replace(categories, flagged=categories.flagged[:0])
        encoding = cls(schema, numbers, categories, keys, support)
        if not (len(numbers.fields) or categories.starts[-1]):
            raise ValueError("X has nothing to learn from: no category appears twice.")
        return encoding

    def grown(
        self, X: Any, rows: Array, options: NumberOptions, is_stream: bool
    ) -> tuple[Encoding, Table]:
        """Return the encoding that also knows some rows of X, and X as a table."""
        schema, table = self.schema.grown(X, rows)
        if self.numbers.scaling is None:
            if self.numbers.is_unit and not options.with_bins:
                refuse_beyond_unit(Summary.of(table, rows))
            return self, table
        seen = checked_summary(schema, table, rows, True)
        is_read = self.support[schema.number_origins]
        numbers = self.numbers.grown(seen, is_read, with_bins=options.with_bins)
        categories = self.categories
        if len(categories.fields):
            categories = categories.grown(schema, table.codes[rows], is_stream)
        if not options.with_flags:
            numbers = replace(numbers, flagged=self.numbers.flagged)
            categories = replace(categories, flagged=self.categories.flagged)
        grown = replace(self, schema=schema, numbers=numbers, categories=categories)
        if numbers.bins is self.numbers.bins and grown.sizes == self.sizes:
            # These take longer to derive than a small batch takes to train on.
            vars(grown)["inputs"] = self.inputs
        return grown, table

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs of each kind. They only grow."""
        numbers, categories = self.numbers, self.categories
        n_flags = len(numbers.flagged) + len(categories.flagged)
        n_bins = len(numbers.bins.edges) - len(numbers.bins.fields)
        return len(numbers.fields), n_bins, int(categories.starts[-1]), n_flags

    @cached_property
    def inputs(self) -> Inputs:
        """The inputs that don't depend on the targets: all but the statistics."""
        (n_numbers, *_, n_flags), numbers = self.sizes, self.numbers
        sizes = [n_numbers] * numbers.is_sparse + np.diff(
            self.categories.starts
        ).tolist()
        sizes = [size for size in sizes if size] + [1] * n_flags
        groups = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        n_dense = 0 if numbers.is_sparse else n_numbers
        return Inputs(n_dense, numbers.bins.starts, numbers.bin_centres, groups)

    @cached_property
    def _flag_order(self) -> Array:
        """The flags of the numbers and of the categories, by their column of X."""
        numbers, categories, schema = self.numbers, self.categories, self.schema
        origins = np.append(
            schema.number_origins[numbers.fields[numbers.flagged]],
            schema.category_origins[categories.fields[categories.flagged]],
        )
        return np.argsort(origins, kind="stable")

    @cached_property
    def flag_lookups(self) -> Array:
        """The lookup of each number's flag, and then of each category's."""
        first = len(self.inputs.lookup_groups) - self.sizes[-1]
        return first + np.argsort(self._flag_order)

    @cached_property
    def category_lookups(self) -> list[Array]:
        """For each category, the lookup of MISSING, of OTHER and then of each code.

        That of an unseen category comes after all those that training learns.
        """
        categories, n_lookups = self.categories, len(self.inputs.lookup_groups)
        first = self.sizes[0] * self.numbers.is_sparse + categories.starts
        flags = self.flag_lookups[len(self.numbers.flagged) :]
        flag_of, tables = dict(zip(categories.flagged, flags, strict=True)), []
        for index, field in enumerate(categories.fields.tolist()):
            table = np.full(len(self.schema.counts[field]) - MISSING, n_lookups + index)
            table[categories.codes[index] - MISSING] = range(*first[index : index + 2])
            is_derived = field in self.schema.category_suffixes
            table[0] = flag_of.get(index, _NO_LOOKUP if is_derived else table[1])
            tables.append(table)
        return tables

    @cached_property
    def _joined_lookups(self) -> tuple[Array, Array]:
        sizes = [len(table) for table in self.category_lookups]
        offsets = np.cumsum([0, *sizes])[:-1] - MISSING
        return np.concatenate(self.category_lookups, dtype=np.int32), offsets

    def encode(
        self,
        table: Table,
        rows: Array | slice,
        dtype: Any = _FLOAT32,
        shift: Any = None,
    ) -> Block:
        """Encode some rows, with the dense numbers moved by any ``shift``."""
        numbers, values = self.numbers, table.numbers(rows)
        refuse_values(self.schema, values, numbers.scaling is not None, dtype)
        values = numbers.select(values)
        scaled, positions, flags = numbers.encode(
            values if shift is None else values + shift, dtype
        )
        n_rows = len(positions)
        lookups = keys = np.empty((n_rows, 0), np.int32)
        if len(self.categories.fields):
            codes, (joined, offsets) = table.codes[rows], self._joined_lookups
            lookups = joined[codes.take(self.categories.fields, axis=1) + offsets]
            keys = self.keys.encode(codes)
        if flags.size:
            own = self.flag_lookups[: flags.shape[1]]
            lookups = np.hstack([lookups, np.where(flags, own, _NO_LOOKUP)], dtype="i4")
        starts = np.arange(n_rows + 1, dtype=np.int64) * lookups.shape[1]
        indices, factors = lookups.ravel(), np.ones(lookups.size, dtype)
        none = np.empty((n_rows, 0), dtype)
        if not numbers.is_sparse:
            scaled = for_kernel(scaled, dtype)
            return Block(scaled, none, positions, starts, indices, factors, keys)
        at = np.repeat(scaled.indptr[1:], lookups.shape[1])
        indices = np.insert(scaled.indices.astype(np.int32), at, indices)
        factors = np.insert(scaled.data, at, factors)
        return Block(
            none, none, positions, starts + scaled.indptr, indices, factors, keys
        )

    def values_per_row(self, table: Table) -> float:
        """Return about how many values an encoded row of a table takes."""
        numbers, n_rows = self.numbers, self.numbers.summary.n_present.max(initial=1)
        stored: float = len(numbers.fields)
        if numbers.is_sparse:
            stored = 2 * numbers.summary.n_nonzero.sum() / n_rows
            stored = max(stored, table.stored_per_row)
        n_lookups = len(self.categories.fields) + len(numbers.flagged)
        return (
            stored
            + len(numbers.bins.fields)
            + 2 * n_lookups
            + len(self.keys.fields)
            + 2
        )

    def source(self, table: Table, rows: Array) -> Source:
        """Return a source of some rows of a table, encoded for training."""
        is_all = len(rows) == table.n_rows
        return Source(
            lambda some: self.encode(table, some if is_all else rows[some]),
            len(rows),
            self.values_per_row(table),
        )

    @cached_property
    def input_fields(self) -> Array:
        """The field of each of the ``inputs``. Category fields follow number fields."""
        numbers, categories = self.numbers, self.categories
        coded = len(self.schema.number_origins) + categories.fields
        binned = np.repeat(numbers.bins.fields, np.diff(numbers.bins.starts))
        flagged = np.append(numbers.fields[numbers.flagged], coded[categories.flagged])
        looked_up = np.repeat(coded, np.diff(categories.starts))
        parts = numbers.fields, numbers.fields[binned], looked_up
        return np.concatenate([*parts, flagged[self._flag_order]])

    @cached_property
    def field_origins(self) -> Array:
        """The column of X that each number field and category field comes from."""
        return np.append(self.schema.number_origins, self.schema.category_origins)

    def field_names(self, names: Sequence[str] | Array) -> list[str]:
        """Return a label for each field, given the names of the columns of X."""
        schema, n_numbers = self.schema, len(self.schema.number_origins)
        suffixes = {n_numbers + f: text for f, text in schema.category_suffixes.items()}
        suffixes |= schema.number_suffixes
        origins = enumerate(self.field_origins.tolist())
        return [names[column] + suffixes.get(field, "") for field, column in origins]

    def input_names(self, names: Sequence[str] | Array) -> list[str]:
        """Return a label for each of the ``inputs``."""
        suffixes, categories = [""] * self.sizes[0], self.categories
        for n_bins in np.diff(self.numbers.bins.starts):
            suffixes += [f" (bin {number + 1})" for number in range(n_bins)]
        for field, codes in zip(categories.fields, categories.codes, strict=True):
            suffixes += [f"={self.schema.levels[field][code]}" for code in codes]
        suffixes += [" (missing)"] * self.sizes[-1]
        labels, fields = self.field_names(names), self.input_fields.tolist()
        return [labels[f] + suffix for f, suffix in zip(fields, suffixes, strict=True)]

    def positions_in(self, grown: Self) -> Array:
        """Return where each of the ``inputs`` is among those of a grown encoding."""
        (n_numbers, n_bins, *_), old, new = grown.sizes, self.numbers, grown.numbers
        parts, edges = [np.arange(self.sizes[0])], edges_of(new.bins)
        for start, (number, own) in zip(
            new.bins.starts, edges_of(old.bins).items(), strict=False
        ):
            first = n_numbers + start + np.searchsorted(edges[number], own[0])
            parts.append(first + np.arange(len(own) - 1))
        starts = n_numbers + n_bins + grown.categories.starts
        for start, codes in zip(starts, self.categories.codes, strict=False):
            parts.append(start + np.arange(len(codes)))
        flagged = grown.input_fields[starts[-1] :].tolist()
        position = {field: starts[-1] + at for at, field in enumerate(flagged)}
        own = self.input_fields[self.inputs.width - self.sizes[-1] :].tolist()
        return np.concatenate([*parts, np.array([position[f] for f in own], int)])


def checked_summary(
    schema: Schema, table: Table, rows: Array, is_on: bool, name: str = "X"
) -> Summary:
    """Scan a table, so as to fail before training rather than in the middle of it."""
    summary = Summary.of(table, rows)
    gaps = np.where(summary.n_missing, np.nan, 0)
    refuse_values(
        schema, np.array([summary.low, summary.high, gaps]), is_on, _FLOAT32, name
    )
    return summary


def refuse_values(
    schema: Schema, values: Matrix, is_on: bool, dtype: Any, name: str = "X"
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
        if len(columns := np.unique(schema.number_origins[fields])):
            names = (
                columns
                if schema.feature_names is None
                else schema.feature_names[columns]
            )
            raise ValueError(
                f"Input {name} contains {fault} The columns at fault are "
                f"{names[:20].tolist()}{' and more' * (len(names) > 20)}."
            )
