"""A column of numbers held as text, perhaps with units and a few other values."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..cells import Cells, Distinct
from ..containers import Array, is_number_type
from ..levels import MISSING, OTHER, Levels
from ..spellings import FLAGS, plain_value
from .base import (
    DOUBLE,
    FEW_VALUES,
    TEXT,
    UNSEEN,
    Builder,
    Column,
    Encoded,
    GraphFields,
    Tensor,
    are_few,
    has_few_values,
    is_nearly_all,
    mostly,
    read_each,
)
from .category import codes_as_graph, labels_as_input, may_be_rare
from .numerals import PLAIN, Notation, Written, as_float, split_amount

_MARKER = " (marker)"
_UNIT = " (unit)"
_PADDED = re.compile(r"0\d+(?:\.\d+)?")
_LETTER_CODE = re.compile(r"[A-Za-z]+-?\d[\w.]*")
_GRAPH_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


#: A cell's number, marker and unit.
type _Parts = tuple[float, str | None, str | None]


@dataclass(frozen=True, eq=False)
class Amount(Column):
    """Gives a number, and category fields for markers such as "n/a" and for units."""

    tag = "number as text"
    optional_suffixes = (_MARKER,)

    #: The column's ``Notation``.
    decimal: str = "."
    is_grouped: bool = False
    has_markers: bool = False
    #: Whether the units differ, so that they are a field.
    has_units: bool = False
    #: Otherwise the word that the numbers have, if any. Another makes a marker.
    unit: str = ""

    @classmethod
    def learn(cls, cells: Cells, is_stream: bool) -> Self | None:
        values = cells.written
        if not mostly(_split, values) or has_few_values(cells):
            return None
        split = [_split(value) for value in values]
        # A word that goes with only one number, as in "5 or more", is no unit.
        uses = Counter(each.unit.casefold() for each in split if each)
        units = [unit for unit, n_values in uses.items() if n_values > 1]
        amounts = []
        markers = []
        for value, each in zip(values, split, strict=True):
            if each and (uses[each.unit.casefold()] > 1 or not each.has_word):
                amounts.append(each)
            else:
                markers.append(str(value))
        n_rows = int(cells.distinct.counts.sum())
        if len(units) > FEW_VALUES or not _are_quantities(amounts, markers, n_rows):
            return None

        words = [each.unit for each in amounts if each.unit and each.has_word]
        column = cls(
            (cells.position,),
            (),
            *Notation.learn(amounts),
            has_markers=None in split or (len(units) < 2 and bool(markers)),
            has_units=len(units) > 1,
            unit=min(words) if words and len(units) == 1 else "",
        )
        fields = column.read(cells)[1] if column.category_suffixes else []
        return replace(column, levels=tuple(Levels.learn(f, is_stream) for f in fields))

    def is_sound(self) -> bool:
        return super().is_sound() and self.decimal in (".", ",")

    @property
    def category_suffixes(self) -> list[str]:
        return [_MARKER] * self.has_markers + [_UNIT] * self.has_units

    def read(self, cells: Cells) -> tuple[list[Array], list[Distinct]]:
        numbers, markers, units = self._parts(cells)
        return [numbers], [markers] * self.has_markers + [units] * self.has_units

    def _parts(self, cells: Cells) -> tuple[Array, Distinct, Distinct]:
        """Return the numbers, the text of the cells that hold none, and the units."""
        if cells.numbers is not None:
            gaps = Distinct.of([], np.full(len(cells), -1), cells.rows)
            return cells.numbers, gaps, gaps
        distinct = cells.distinct
        known = set(self.levels[0].values) if self.has_markers and self.levels else ()
        notation = Notation(self.decimal, self.is_grouped)

        def read(value: Any) -> _Parts:
            if not isinstance(value, str):
                return as_float(value), None, None
            if self.decimal == "." and PLAIN.fullmatch(value):
                return float(value), None, None
            amount = None if value in known else split_amount(value)
            if amount is None or not self._takes_unit_of(amount):
                return np.nan, value, None
            return notation.read(amount), None, amount.unit

        gap: _Parts = np.nan, None, None
        parts = read_each(distinct, read, gap)
        return (
            distinct.spread([number for number, _, _ in parts], np.nan),
            _regrouped([marker for _, marker, _ in parts], cells),
            _regrouped([unit for _, _, unit in parts], cells),
        )

    def _takes_unit_of(self, amount: Written) -> bool:
        if self.has_units or not amount.has_word:
            return True
        return amount.unit.casefold() == self.unit.casefold()

    def doubt(self, cells: Cells, encoded: Encoded) -> str | None:
        for levels, codes in zip(self.levels, encoded.codes, strict=True):
            if is_nearly_all(codes == OTHER) and not may_be_rare(levels, cells):
                return UNSEEN
        if self.has_markers or cells.numbers is not None:
            return None
        is_lost = np.isnan(encoded.numbers[0]) & cells.is_written
        return UNSEEN if is_nearly_all(is_lost) else None

    def restore(self, numbers: list[Array], codes: list[Array]) -> Array:
        values = numbers[0]
        if self.has_units or self.unit or self.decimal != ".":
            # Only text in the column's own notation is read back as it is meant.
            units: Any = [self.unit] * len(values)
            if self.has_units:
                units = self.levels[-1].decode(codes[-1])
            written = map(self._write, values.tolist(), units, strict=True)
            values = np.fromiter(written, object)
        if self.has_markers:
            return np.where(codes[0] >= 0, self.levels[0].decode(codes[0]), values)
        return values

    def _write(self, number: float, unit: str | None) -> str | None:
        if np.isnan(number):
            return None
        digits = str(plain_value(number)).replace(".", self.decimal)
        return f"{digits} {unit}" if unit else digits

    @property
    def input_dtype(self) -> np.dtype[Any]:
        return TEXT if self.levels else DOUBLE

    def to_input(self, cells: Cells) -> Array:
        numbers, markers, units = self._parts(cells)
        if not self.levels:
            return numbers
        text = np.full(len(numbers), "", TEXT)
        if self.has_markers:
            text = labels_as_input(self.levels[0], markers, TEXT)
        is_number = ~np.isnan(numbers)
        text[is_number] = list(map(repr, numbers[is_number].tolist()))
        if self.has_units:
            spelled = labels_as_input(self.levels[-1], units, TEXT)
            has_unit = spelled != ""
            text[has_unit] += " " + spelled[has_unit]
        return text

    def to_graph(self, builder: Builder, *inputs: Tensor) -> GraphFields:
        (text,) = inputs
        if not self.levels:
            return [text], []

        def is_number_with(unit: str) -> Tensor:
            pattern = _GRAPH_NUMBER + unit
            return text.apply("RegexFullMatch", dtype=np.dtype(bool), pattern=pattern)

        is_number = is_number_with("( .+)?" if self.has_units else "")
        digits = builder.where(is_number, text, "NaN")
        codes = []
        if self.has_markers:
            markers = codes_as_graph(builder, self.levels[0], text)
            codes.append(builder.where(is_number, MISSING, markers))
        if self.has_units:
            words = digits.apply("StringSplit", delimiter=" ", maxsplit=1)
            digits = words.part(0, 1, axis=1).reshape(-1)
            units = is_number_with(" .+").astype(np.int64) * (OTHER - MISSING) + MISSING
            for code, unit in enumerate(self.levels[-1].values):
                is_unit = is_number_with(re.escape(f" {unit}"))
                units = builder.where(is_unit, code, units)
            codes.append(units)
        return [digits.astype(DOUBLE)], codes


def _split(value: Any) -> Written | None:
    """Return the parts of a value that shows a column to hold numbers."""
    if isinstance(value, str):
        return None if value.strip().lower() in FLAGS else split_amount(value)
    # A cell that is a number already says nothing of the notation.
    return Written(str(value), "0") if is_number_type(type(value)) else None


def _are_quantities(amounts: list[Written], markers: list[str], n_rows: int) -> bool:
    """Say whether values that are mostly numbers measure something, or are codes."""
    n_values = len(amounts) + len(markers)
    n_padded = sum(_PADDED.fullmatch(each.text) is not None for each in amounts)
    if not are_few(len(markers), n_values) or not are_few(n_padded, n_values):
        return False
    # Zeros that fill all the values to one width are no strays.
    widths = {len(each.digits.partition(".")[0]) for each in amounts}
    if n_padded > 3 and len(widths) == 1:
        return False
    n_codes = sum(_LETTER_CODE.fullmatch(marker) is not None for marker in markers)
    if 4 * n_values > n_rows:
        return n_codes < 2
    is_whole = not markers and all(each.text.isdigit() for each in amounts)
    return n_codes == 0 and not is_whole


def _regrouped(labels: list[str | None], cells: Cells) -> Distinct:
    """Return the distinct labels, given one for each distinct value of some cells."""
    position_of = {label: i for i, label in enumerate(dict.fromkeys(labels))}
    positions = cells.distinct.spread(map(position_of.get, labels), -1, np.intp)
    return Distinct.of(list(position_of), positions, cells.rows)
