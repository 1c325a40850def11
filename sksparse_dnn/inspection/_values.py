"""The values of fields, as users know them."""

from datetime import datetime, time, timedelta
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._data.columns import MISSING, OTHER, Schema
from .._data.columns.column import is_missing


def fields_of(schema: Schema, column: int) -> tuple[Array, Array]:
    """Return the number fields and the category fields of a column."""
    origins = schema.number_origins, schema.category_origins
    return np.flatnonzero(origins[0] == column), np.flatnonzero(origins[1] == column)


def own_values(schema: Schema, field: int, values: Array) -> Array:
    """Return a number field's values as the numbers, dates or times that they are."""
    reader = schema.readers.get(int(schema.number_origins[field]))
    suffix = schema.number_suffixes.get(field)
    if suffix == " (time of day)":
        return np.array([timedelta(seconds=round(value)) for value in values])
    if reader is None or reader.tag != "time" or suffix:
        return values
    return reader.restore([values], [])


def level_name(schema: Schema, field: int, code: int) -> str:
    """Return the name of a category field's code."""
    if code < 0:
        return {MISSING: "missing", OTHER: "unseen"}[code]
    name = str(schema.levels[field][code])
    return name if name.strip() else repr(name)


def as_text(value: Any, digits: int = 4) -> str:
    """Write a value briefly: a fraction rounded, and midnight as the date alone."""
    if isinstance(value, float | np.floating):
        if 10 ** (digits - 1) <= abs(float(value)) < 1e12:
            return f"{value:.0f}"
        return f"{value:.{digits}g}"
    if isinstance(value, datetime) and not is_missing(value):
        value = (value + timedelta(seconds=0.5)).replace(microsecond=0, tzinfo=None)
        return str(value.date() if value.time() == time() else value)
    return str(value)


def range_texts(schema: Schema, field: int, ends: Array) -> list[str]:
    """Write values of a number field, with enough digits to tell them apart."""
    values = own_values(schema, field, ends)
    texts, digits = [as_text(value) for value in values], 4
    while values.dtype.kind == "f" and len(set(texts)) < len(set(values)):
        digits += 1
        texts = [as_text(value, digits) for value in values]
    return texts
