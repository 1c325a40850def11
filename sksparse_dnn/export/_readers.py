"""The column readers as graphs: from the inputs to number and category fields."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._data.columns import MISSING, OTHER, Schema
from .._data.columns.column import Column, Distinct
from .._data.columns.levels import Levels
from .._data.columns.moments import DAY
from .._data.columns.readers import CategoryReader, NumberTextReader, Reader
from .._data.columns.time_reader import TimeReader
from ._calendar import days_into_month_and_year, wall_clock
from ._inputs import MISSING_TEXT, as_number, as_text
from ._tensors import BOOL, DOUBLE, FLOAT, TEXT, Tensor, column_stack, look_up, where

#: One matrix of doubles, or a vector for each column.
type Columns = Tensor | Sequence[Tensor]

_PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


class Fields:
    """The fields that a schema makes of a graph's inputs."""

    def __init__(self, schema: Schema, X: Columns) -> None:
        self._schema, self._X = schema, X
        self._numbers: dict[int, Tensor] = {}
        self._codes: dict[int, Tensor] = {}
        for column, reader in schema.readers.items():
            numbers, codes = _read(reader, self._column(column))
            self._numbers.update(
                zip(schema.number_fields[column], numbers, strict=True)
            )
            self._codes.update(zip(schema.category_fields[column], codes, strict=True))

    def _column(self, column: int) -> Tensor:
        X = self._X
        return X.take(column, axis=1) if isinstance(X, Tensor) else X[column]

    def numbers(self, fields: Array) -> Tensor:
        """Return some number fields as a matrix."""
        X, columns = self._X, self._schema.number_origins[fields]
        if isinstance(X, Tensor) and self._numbers.keys().isdisjoint(fields.tolist()):
            is_all = np.array_equal(columns, np.arange(self._schema.n_columns))
            return X if is_all else X.take(columns, axis=1)
        pairs = zip(fields.tolist(), columns.tolist(), strict=True)
        return column_stack([self._numbers.get(f) or self._column(c) for f, c in pairs])

    def codes(self, fields: Array) -> Tensor:
        """Return the codes of some category fields as a matrix."""
        return column_stack([self._codes[field] for field in fields.tolist()])


def _read(reader: Reader, values: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    match reader:
        case CategoryReader():
            return [], [_codes(reader.levels[0], values)]
        case NumberTextReader(levels=()):
            return [values], []
        case NumberTextReader():
            is_number = values.apply(
                "RegexFullMatch", dtype=BOOL, pattern=_PLAIN_NUMBER
            )
            numbers = where(is_number, values, "NaN").astype(DOUBLE)
            markers = _codes(reader.levels[0], values)
            return [numbers], [where(is_number, MISSING, markers)]
        case TimeReader():
            return _read_time(reader, values)
    raise NotImplementedError(f"A {reader.kind} column has no ONNX form.")


def _codes(levels: Levels, values: Tensor) -> Tensor:
    """Match values to levels, which may have passed through float32 on either side."""
    spell: Any = as_text if values.dtype == TEXT else as_number
    if len(set(map(spell, levels.values))) < len(levels.values):
        raise ValueError(
            "A column has categories that differ only in their type, such as 2 and "
            "'2', which an ONNX input can't tell apart. Give it one type, and refit."
        )
    with np.errstate(over="ignore"):
        rounded = [float(np.float32(v)) for v in levels.values if isinstance(v, float)]
    known = [*rounded, *levels.values]
    codes = levels.codes(Distinct.of(known, np.arange(len(known)), None))
    table = dict(zip(map(spell, known), codes.tolist(), strict=True))
    if values.dtype == TEXT:
        return look_up(values, table | {MISSING_TEXT: MISSING}, OTHER)
    if levels.is_single:
        is_whole = values.equals(values.apply("Floor"))
        values = where(is_whole, values, values.astype(FLOAT).astype(DOUBLE))
    return where(values.isnan(), MISSING, look_up(values, table, OTHER))


def _read_time(
    reader: TimeReader, seconds: Tensor
) -> tuple[list[Tensor], list[Tensor]]:
    wall = wall_clock(seconds, reader.zone)
    days = wall // DAY
    into_month, into_year = days_into_month_and_year(days)
    angle = into_year * (2 * np.pi / 365.25)
    numbers = {
        "trend": seconds,
        "time of day": wall - days * DAY,
        "day of month": into_month + 1,
        "year sine": angle.apply("Sin"),
        # Few runtimes have the cosine of a double.
        "year cosine": (angle + np.pi / 2).apply("Sin"),
    }
    codes, n_numbers = [], len(reader.number_suffixes)
    for name, levels in zip(reader.fields[n_numbers:], reader.levels, strict=True):
        keys, known = (days, levels.values) if name == "day" else (days % 7, range(7))
        dates = np.array(known, "M8[D]")
        _, (named,) = replace(reader, fields=[name], zone=None).read(Column(dates))
        table = dict(zip(dates.astype(float), levels.codes(named), strict=True))
        codes.append(where(seconds.isnan(), MISSING, look_up(keys, table, OTHER)))
    return [numbers[name] for name in reader.fields[:n_numbers]], codes
