"""From a table to the values of an RBM's visible units, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, dense
from .._core.equations.first_layer import as_matrix
from .._core.equations.visible_units import Units
from .._table.fields import Fields
from .._table.layout import FIRST_LEVEL_ROW, MISSING_ROW, Layout
from .._table.levels import MISSING, OTHER

#: Scaling a number in float32 and back changes it by less than this share of its range.
_ROUNDING = 1e-4


class VisibleRows(NamedTuple):
    """Some rows, with a column for each visible unit."""

    values: Array
    #: Where the value is unknown.
    gaps: Array
    #: The unknown values that are unseen categories, rather than missing.
    unseen: Array
    #: How far each scaled number lies beyond the training range, before any clipping.
    excess: Array


@dataclass(frozen=True, eq=False)
class VisibleLayer:
    """Which of a layout's inputs are visible units.

    They are the numbers in the order of X, each category's levels, the flags of
    ``Numbers.flagged``, and last the MISSING rows of the flagged categories.
    """

    layout: Layout
    #: Positions among ``layout.categories``.
    flagged_categories: Sequence[int] = ()

    @cached_property
    def _numbers(self) -> Array:
        """The number behind each of the first units."""
        return self.layout.numbers.fields.argsort()

    @cached_property
    def fields(self) -> Array:
        """The number field behind each of the first units."""
        return self.layout.numbers.fields[self._numbers]

    @cached_property
    def scaled_fields(self) -> Array:
        """The number fields whose units aren't Bernoulli ones."""
        return self.fields[:0] if self.layout.numbers.is_unit else self.fields

    @cached_property
    def starts(self) -> Array:
        """The first unit of each category, and last the end of them all."""
        sizes = [len(levels.values) for levels in self.layout.levels]
        return np.cumsum([len(self.fields), *sizes], dtype=np.int64)

    def _level_positions(self, firsts: Array) -> Array:
        """Return a position for each level, given that of each category's first."""
        shifts = np.repeat(firsts - self.starts[:-1], np.diff(self.starts))
        return np.arange(self.starts[0], self.starts[-1]) + shifts

    @cached_property
    def inputs(self) -> Array:
        """The input of the layout that each unit is."""
        layout = self.layout
        edges = layout.inputs.n_dense + layout.inputs.table_starts
        firsts = edges[:-1][layout.category_tables]
        return np.concatenate(
            [
                layout.shown_order[: len(self.fields)],
                self._level_positions(firsts + FIRST_LEVEL_ROW),
                np.arange(layout.numbers.n_dense, layout.inputs.n_dense),
                firsts[[*self.flagged_categories]] + MISSING_ROW,
            ]
        )

    @property
    def width(self) -> int:
        """The number of units."""
        return len(self.inputs)

    def positions_in(self, grown: VisibleLayer) -> Array:
        """Return where each unit is among those of a grown layout."""
        numbers = grown.fields.searchsorted(self.fields)
        levels = self._level_positions(grown.starts[:-1])
        return np.r_[numbers, levels, grown.starts[-1] : grown.width]

    def units(self, low: Array, high: Array, is_two_point: Array) -> Units:
        """Return the units' kinds, given the values that the scaled numbers take."""
        return Units(low, high, is_two_point, self.starts, self._is_optional)

    @cached_property
    def _is_optional(self) -> Array:
        return self.layout.table.is_optional[self.layout.categories]

    @cached_property
    def _is_dense(self) -> bool:
        """Whether the units are the dense inputs, in their order."""
        return np.array_equal(self.inputs, np.arange(self.layout.inputs.n_dense))

    @cached_property
    def has_seen_gaps(self) -> bool:
        """Whether any of the rows from which the layout has learned may have a gap."""
        numbers = self.layout.numbers
        scaling = numbers.scaling
        has_codes = scaling is not None and np.isfinite(scaling.missing_code).any()
        return bool(has_codes or self.layout.levels or numbers.summary.n_missing.any())

    def values(self, data: Fields, rows: Any, dtype: Any) -> Array:
        """Return the units' values in some rows."""
        block = self.layout.encode(data, rows, np.dtype(dtype))
        if self._is_dense:
            return block.dense
        lookups = np.arange(self.layout.inputs.table_starts[-1])
        values = as_matrix(block, np.arange(len(block.dense)), lookups)
        return values.take(self.inputs, axis=1)

    def gaps(self, data: Fields, rows: Any) -> Array:
        """Return where the units' values are unknown in some rows."""
        codes = data.codes[rows]
        gaps = np.zeros((len(codes), self.width), bool)
        if (scaling := self.layout.numbers.scaling) is not None:
            raw = dense(data.numbers(rows)).take(self.fields, axis=1)
            is_coded = raw == scaling.missing_code[self._numbers]
            gaps[:, : len(self.fields)] = np.isnan(raw) | is_coded
        self._mark(codes < 0, gaps)
        return gaps

    def _mark(self, is_marked: Array, out: Array) -> None:
        """Mark all units of the marked category fields, unless those are optional."""
        is_marked = is_marked[:, self.layout.categories] & ~self._is_optional
        sizes = np.diff(self.starts)
        out[:, self.starts[0] : self.starts[-1]] = is_marked.repeat(sizes, axis=1)

    def read(self, data: Fields, rows: Any, dtype: Any) -> VisibleRows:
        """Return some rows' values, and all that their scores must know besides."""
        values = self.values(data, rows, dtype)
        gaps = self.gaps(data, rows)
        unseen = np.zeros_like(gaps)
        self._mark(data.codes[rows] == OTHER, unseen)
        numbers = self.layout.numbers
        excess = np.zeros((len(values), len(self.scaled_fields)))
        if numbers.scaling is not None and excess.size:
            raw = dense(data.numbers(rows)).take(self.fields, axis=1)
            low, high, *_ = numbers.summary.take(self.fields)
            slopes = (numbers.scaling.scale * numbers.scaling.gain)[self._numbers]
            excess = np.abs(raw - raw.clip(low, high)) * slopes
        return VisibleRows(values, gaps, unseen, excess)

    def decode(self, units: Units, values: Array) -> tuple[Array, Array]:
        """Return the number fields, and the likeliest codes of the category fields."""
        layout = self.layout
        fields = self.scaled_fields
        codes = np.full((len(values), len(layout.table.levels)), MISSING, np.int32)
        for index in np.flatnonzero(np.diff(self.starts)):
            shares = values[:, self.starts[index] : self.starts[index + 1]]
            likeliest = shares.argmax(axis=1)
            if self._is_optional[index]:
                likeliest[shares.max(axis=1) < 1 - shares.sum(axis=1)] = MISSING
            codes[:, layout.categories[index]] = likeliest
        numbers = layout.numbers.decode(values[:, self._numbers.argsort()])
        # A number at a bound must be exactly that, whatever scaling has rounded.
        low, high, *_ = layout.numbers.summary.take(fields)
        tolerance = _ROUNDING * np.nan_to_num(high - low).clip(0)
        for bound, exact in ((units.low, low), (units.high, high)):
            is_bound = values[:, : len(fields)] == bound.astype(np.float32)
            is_bound &= np.isclose(numbers[:, fields], exact, atol=tolerance)
            numbers[:, fields] = np.where(is_bound, exact, numbers[:, fields])
        if not codes.size:
            numbers = numbers.astype(values.dtype, copy=False)
        return numbers, codes

    def log_slopes(self, scaled: Array) -> Array:
        """Return the logarithm of each scaled number's derivative in the raw one."""
        scaling = self.layout.numbers.scaling
        if scaling is None or not scaled.size:
            return np.zeros_like(scaled)
        reach = (scaling.gain * scaling.limit)[self._numbers]
        slopes = (scaling.gain * scaling.scale)[self._numbers]
        return np.log(slopes * (1 - (scaled / reach) ** 2).clip(1e-12) ** 1.5)
