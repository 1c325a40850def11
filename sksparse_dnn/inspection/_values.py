"""The values of fields, as users know them."""

from datetime import datetime, time, timedelta
from typing import Any

import numpy as np

from .._core.arrays import Array, dense
from .._table.fields import Fields
from .._table.levels import MISSING, OTHER, Levels
from .._table.table import Table


def some_rows(data: Fields, rows: Array) -> Fields:
    """Return a copy of some rows."""
    return Fields(data.numbers(rows), data.codes[rows])


def field_values(data: Fields, field: int) -> Array:
    """Return one number field of all rows."""
    return dense(data.numbers(slice(None))[:, [field]])[:, 0].astype(float)


def own_values(table: Table, field: int, values: Array) -> Array:
    """Return a number field's values as the numbers, dates or times that they are."""
    column = table.column_at(table.number_origins[field])
    return column.shown(field - table.number_fields(column).start, values)


def level_name(levels: Levels, code: int) -> str:
    """Return the name of a category field's code."""
    if code < 0:
        return {MISSING: "missing", OTHER: "unseen"}[code]
    name = str(levels.values[code])
    return name if name.strip() else repr(name)


def as_text(value: Any, digits: int = 4) -> str:
    """Write a value briefly: a fraction rounded, and midnight as the date alone."""
    if isinstance(value, float | np.floating):
        if 10 ** (digits - 1) <= abs(float(value)) < 1e12:
            return f"{value:.0f}"
        return f"{value:.{digits}g}"
    # A missing date differs from itself.
    if isinstance(value, datetime) and value == value:
        value = (value + timedelta(seconds=0.5)).replace(microsecond=0, tzinfo=None)
        return str(value.date() if value.time() == time() else value)
    return str(value)


def distinct_texts(values: Array) -> list[str]:
    """Write some values, with enough digits to tell them apart."""
    digits = 4
    texts = [as_text(value, digits) for value in values]
    while values.dtype.kind == "f" and len(set(texts)) < len(set(values)):
        digits += 1
        texts = [as_text(value, digits) for value in values]
    return texts
