"""The names and types of a graph's inputs, and casting X to them."""

from collections.abc import Container
from copy import replace
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, dense
from .._data.columns import Schema, output_dtype
from .._data.columns.column import Column
from .._data.columns.levels import plain_value
from .._data.columns.readers import CategoryReader, NumberTextReader, Reader
from .._data.columns.time_reader import TimeReader
from .._data.encoding import Encoding, refuse_values
from ._tensors import DOUBLE, TEXT

#: ONNX has no missing string, so the empty one stands for it.
MISSING_TEXT = ""


class Input(NamedTuple):
    """A column of X, or all of it."""

    name: str
    dtype: np.dtype[Any]
    #: The shape of one row.
    shape: tuple[int, ...] = ()


def inputs_of(schema: Schema) -> list[Input]:
    """Return one matrix for an array of numbers, and else an input for each column."""
    readers, columns = schema.readers, range(schema.n_columns)
    labels = schema.column_labels
    if labels is None and TEXT not in map(dtype_of, readers.values()):
        return [Input("X", DOUBLE, (schema.n_columns,))]
    names = [""] * len(columns) if labels is None else list(map(str, labels))
    taken = set(names)
    return [
        Input(name or unused_name(f"x{column}", taken), dtype_of(readers.get(column)))
        for column, name in enumerate(names)
    ]


def unused_name(name: str, taken: Container[str]) -> str:
    """Append underscores to a name until it is free."""
    while name in taken:
        name += "_"
    return name


def dtype_of(reader: Reader | None) -> np.dtype[Any]:
    """Return a column's dtype: double, or text if some value isn't a double."""
    if isinstance(reader, CategoryReader):
        is_text = reader.is_text or any(
            isinstance(value, str) or float(value) != value
            for value in reader.levels[0].values
        )
        return TEXT if is_text else DOUBLE
    return TEXT if isinstance(reader, NumberTextReader) and reader.levels else DOUBLE


def as_text(value: Any) -> str:
    """Return a value that isn't missing as the graph's string."""
    value = plain_value(value)
    text = str(int(value) if isinstance(value, bool) else value)
    # As in a CSV file, quotes tell the empty string from a missing one.
    return text if text.strip('"') else f'"{text}"'


def as_number(value: Any) -> float:
    """Return a category as the graph's number. Any that has none is a new category."""
    value = plain_value(value)
    return np.inf if isinstance(value, str) or float(value) != value else float(value)


def cast(encoding: Encoding, X: Any, owner: str) -> dict[str, Array]:
    """Return the array for each input. It refuses what the model itself would."""
    schema = encoding.schema
    X = schema.check(X, owner=owner)
    numbers = schema.read(X).numbers(slice(None))
    is_on = encoding.numbers.scaling is not None
    refuse_values(schema, numbers, is_on, output_dtype(X))
    matrix = np.empty(X.shape)
    matrix[:, schema.number_origins] = dense(numbers)
    source, texts = Column.source(X), {}
    for position, reader in schema.readers.items():
        values = _cast_column(reader, Column.take(source, position, None), len(matrix))
        if values.dtype == TEXT:
            texts[position] = values
        else:
            matrix[:, position] = values
    inputs = inputs_of(schema)
    if inputs[0].shape:
        return {inputs[0].name: matrix}
    return {
        each.name: texts[position] if position in texts else matrix[:, position].copy()
        for position, each in enumerate(inputs)
    }


def _cast_column(reader: Reader, column: Column, n_rows: int) -> Array:
    if isinstance(reader, TimeReader):
        if not reader.fields:
            return np.full(n_rows, np.nan)
        return replace(reader, fields=["trend"]).read(column)[0][0]
    numbers, categories = reader.read(column)
    if not categories:
        return numbers[0]
    distinct = categories[0]
    if dtype_of(reader) == DOUBLE:
        return distinct.spread(map(as_number, distinct.values), np.nan)
    text = distinct.spread(map(as_text, distinct.values), MISSING_TEXT, TEXT)
    if numbers:
        is_number = ~np.isnan(numbers[0])
        text[is_number] = list(map(repr, numbers[0][is_number].tolist()))
    return text
