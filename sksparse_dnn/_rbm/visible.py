"""From a table to the values of an RBM's visible units, and back."""

from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, dense
from .._core.equations.input_layer import as_matrix
from .._core.equations.visible_units import Units
from .._data.columns import MISSING, Table
from .._data.encoding import Encoding


class Visible(NamedTuple):
    """Some rows, with a column for each input."""

    values: Array
    #: Where the value is unknown.
    gaps: Array
    #: The unknown values that are unseen categories, rather than missing.
    unseen: Array
    #: How far each scaled number lies beyond the training range, before any clipping.
    excess: Array


def n_scaled(encoding: Encoding) -> int:
    """Return how many numbers have units other than Bernoulli ones."""
    return 0 if encoding.numbers.is_unit else len(encoding.numbers.fields)


def _starts(encoding: Encoding) -> Array:
    return (len(encoding.numbers.fields) + encoding.categories.starts).astype(np.int64)


def _is_optional(encoding: Encoding) -> Array:
    """Say of each category whether it is a marker that takes the place of a number."""
    schema, fields = encoding.schema, encoding.categories.fields
    kinds = [schema.readers[column].kind for column in schema.category_origins[fields]]
    return np.array([kind == "number as text" for kind in kinds], bool)


def units_of(encoding: Encoding, low: Array, high: Array, is_two_point: Array) -> Units:
    """Return the units of an encoding, given the values of its scaled numbers."""
    return Units(low, high, is_two_point, _starts(encoding), _is_optional(encoding))


def read_visible(encoding: Encoding, table: Table, rows: Any, dtype: Any) -> Visible:
    """Encode some rows, and find their gaps."""
    block, numbers = encoding.encode(table, rows, np.dtype(dtype)), encoding.numbers
    lookups = np.arange(len(encoding.inputs.lookup_groups))
    values = as_matrix(block, np.arange(len(block.numbers)), lookups)
    gaps, unseen = np.zeros(values.shape, bool), np.zeros(values.shape, bool)
    excess = np.zeros((len(values), n_scaled(encoding)))
    if (scaling := numbers.scaling) is not None:
        raw = dense(numbers.select(table.numbers(rows)))
        gaps[:, : raw.shape[1]] = np.isnan(raw) | (raw == scaling.missing_code)
        if excess.size:
            low, high, *_ = numbers.summary.take(numbers.fields)
            excess = np.abs(raw - raw.clip(low, high)) * scaling.scale * scaling.gain
    starts, codes = _starts(encoding), table.codes[rows]
    for index in np.flatnonzero(~_is_optional(encoding)):
        group = slice(*starts[index : index + 2])
        is_present = codes[:, [encoding.categories.fields[index]]] != MISSING
        gaps[:, group] = ~values[:, group].any(axis=1, keepdims=True)
        unseen[:, group] = gaps[:, group] & is_present
    return Visible(values, gaps, unseen, excess)


def decode(encoding: Encoding, units: Units, values: Array) -> tuple[Array, Array]:
    """Return the number fields, and the likeliest codes of the category fields."""
    categories, starts, encoder = encoding.categories, units.starts, encoding.numbers
    codes = np.full((len(values), len(encoding.schema.counts)), MISSING, np.int32)
    codes[:, categories.fields] = categories.likeliest(values[:, starts[0] :])
    for index in np.flatnonzero(units.is_optional):
        own = values[:, starts[index] : starts[index + 1]]
        is_absent = own.max(axis=1, initial=0) < 1 - own.sum(axis=1)
        codes[is_absent, categories.fields[index]] = MISSING
    numbers = encoder.decode(values[:, : starts[0]])
    # A number at a bound must be exactly that, whatever scaling has rounded.
    fields = encoder.fields[: len(units.low)]
    for bound, end in zip(units[:2], encoder.summary[:2], strict=True):
        is_bound = values[:, : len(bound)] == bound.astype(np.float32)
        exact = end[fields]
        is_bound &= np.isclose(
            numbers[:, fields], exact, atol=_ROUNDING * _spans(encoding)
        )
        numbers[:, fields] = np.where(is_bound, exact, numbers[:, fields])
    return numbers if codes.size else numbers.astype(values.dtype, copy=False), codes


#: Scaling a number in float32 and back changes it by less than this share of its range.
_ROUNDING = 1e-4


def _spans(encoding: Encoding) -> Array:
    summary = encoding.numbers.summary.take(
        encoding.numbers.fields[: n_scaled(encoding)]
    )
    return np.nan_to_num(summary.high - summary.low).clip(0)


def log_slopes(encoding: Encoding, scaled: Array) -> Array:
    """Return the logarithm of each scaled number's derivative in the raw one."""
    scaling = encoding.numbers.scaling
    if scaling is None or not scaled.size:
        return np.zeros_like(scaled)
    flatness = 1 - (scaled / (scaling.gain * scaling.limit)) ** 2
    return np.log(scaling.gain * scaling.scale * flatness.clip(1e-12) ** 1.5)
