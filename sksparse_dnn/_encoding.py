"""Applying a learned encoding to a block of rows.

The encoded columns are, in order: each numeric column, scaled; the quantile bins of
numeric columns; the frequent categories, one-hot; and flags for missing values.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ._column_statistics import canonical
from ._core.arrays import Array, Matrix, dense
from ._core.batches import BatchSource
from ._table import MISSING, Table

#: Plain data, as ``_preprocessing.learn_encoding`` returns it.
Encoding: TypeAlias = dict[str, Any]

_FAR = 1e6


def squash(z: Array, limit: float) -> Array:
    """Clip smoothly, in place: ``z / sqrt(1 + (z / limit)**2)``."""
    z.clip(-_FAR, _FAR, out=z)
    divisor = np.square(z)
    divisor *= limit**-2
    divisor += 1
    z /= np.sqrt(divisor, out=divisor)
    return z


def refuse_values(values: Array, is_on: bool, dtype: str) -> bool:
    """Raise on values that can't be used, and say whether any is missing."""
    if values.dtype.kind != "f" or not values.size:
        return False
    flat = values.ravel(order="K")
    # A dot product is the quickest look at every value.
    if np.vdot(flat, flat) < 1e38:
        return False
    if np.isinf(flat).any():
        raise ValueError("Input X contains infinity, which can't be learned from.")
    is_missing = bool(np.isnan(flat).any())
    if is_missing and not is_on:
        raise ValueError(
            "Input X contains NaN, which needs preprocessing='auto' or an imputer."
        )
    if not is_on and np.abs(flat).max() > np.finfo(dtype).max ** 0.5:
        raise ValueError(
            f"Input X contains a value too large for {dtype} arithmetic. Scale it, "
            "or use preprocessing='auto'."
        )
    return is_missing


def encode(encoding: Encoding, table: Table, dtype: str) -> Matrix:
    """Return a block of rows as the first layer reads them."""
    values, is_sparse = table.values, encoding["is_sparse"]
    values = canonical(values) if is_sparse else dense(values)
    if encoding["categorical"]:
        values = values[:, encoding["numeric"]]
    stored: Matrix = values.data if is_sparse else values
    is_missing = refuse_values(stored, encoding["is_on"], dtype)
    if not encoding["is_on"]:
        return values.astype(dtype, copy=False)
    offset, scale = encoding["offset"], encoding["scale"]
    if is_sparse:
        ones = sparse.csr_array(np.ones((values.shape[0], 1)))
        scaled = values - ones @ sparse.csr_array(offset[None])
        scaled.data = _scale(encoding, scaled.data, scale[scaled.indices], dtype, True)
    else:
        scaled = _scale(
            encoding, _centre(values, offset, scale, dtype), scale, dtype, is_missing
        )
    parts = [scaled]
    if len(encoding["bin_owner"]):
        parts.append(_bins(encoding, dense(scaled)))
    if encoding["categorical"]:
        parts.append(_one_hot(encoding, table.codes, dtype))
    if len(encoding["flagged"]):
        parts.append(_flags(encoding, table).astype(dtype))
    if len(parts) == 1:
        return scaled
    if is_sparse:
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts, axis=1)


def _centre(values: Array, offset: Array, scale: Array, dtype: str) -> Array:
    """Subtract as in float64, and round to ``dtype`` unless the scale forbids that."""
    if (
        dtype == "float64"
        or scale.max(initial=0) > 1e30
        or (scale[scale > 0] < 1e-30).any()
    ):
        return values - offset
    single = offset.astype(np.float32)
    if np.can_cast(values.dtype, np.float32) and (single == offset).all():
        # The result is the same, without a detour through float64.
        return values - single
    return (values - offset).clip(-1e38, 1e38).astype(np.float32)


def _scale(
    encoding: Encoding, centred: Array, scale: Array, dtype: str, is_missing: bool
) -> Array:
    centred *= scale.astype(centred.dtype, copy=False)
    z = centred.astype(dtype, copy=False)
    if is_missing:
        z[np.isnan(z)] = 0
    if encoding["is_unit"]:
        return z.clip(0.0, 1.0, out=z)
    squash(z, encoding["limit"])
    if encoding["gain"] != 1:
        z *= encoding["gain"]
    return z


def _bins(encoding: Encoding, scaled: Array) -> Array:
    """Return ramps that rise by 1 across each bin, and are 0 at the column's centre."""
    low, high = (
        encoding[name].astype(scaled.dtype) for name in ("bin_low", "bin_high")
    )
    ramps = scaled.take(encoding["bin_owner"], axis=1)
    np.maximum(ramps, low, out=ramps)
    np.minimum(ramps, high, out=ramps)
    ramps -= np.minimum(np.maximum(low, 0), high)
    ramps /= high - low
    return ramps


def _one_hot(encoding: Encoding, codes: Array, dtype: str) -> Matrix:
    """Return one column per category; rare and unseen ones are 0 in all of them."""
    starts = np.cumsum([0, *map(len, encoding["categories"])])
    rows, columns = np.nonzero(codes >= 0)
    where, shape = (
        (rows, starts[columns] + codes[rows, columns]),
        (len(codes), starts[-1]),
    )
    if encoding["is_sparse"]:
        return sparse.csr_array((np.ones(len(rows), dtype), where), shape=shape)
    one_hot = np.zeros(shape, dtype)
    one_hot[where] = 1
    return one_hot


def _flags(encoding: Encoding, table: Table) -> Array:
    flagged = encoding["flagged"]
    flags = np.isnan(dense(table.values[:, flagged]))
    _, at, coded = np.intersect1d(flagged, encoding["categorical"], return_indices=True)
    flags[:, at] = table.codes[:, coded] == MISSING
    return flags


def decode(encoding: Encoding, encoded: Array) -> Array:
    """Map encoded rows back to the columns of X, as far as clipping allows.

    Categorical columns get their likeliest category.
    """
    if not encoding["is_on"]:
        return encoded
    numeric, scale = encoding["numeric"], encoding["scale"]
    z = encoded[:, : len(numeric)].astype(np.float64)
    if not encoding["is_unit"]:
        limit = encoding["limit"]
        z = (z / encoding["gain"]).clip(-0.99 * limit, 0.99 * limit)
        z /= np.sqrt(1 - (z / limit) ** 2)
    values = np.divide(z, scale, out=np.zeros_like(z), where=scale > 0)
    values += encoding["offset"]
    if not encoding["categorical"]:
        return values.astype(encoded.dtype, copy=False)
    decoded = np.full((len(z), encoding["n_columns"]), np.nan, dtype=object)
    decoded[:, numeric] = values
    start = len(numeric) + len(encoding["bin_owner"])
    for column, known in zip(
        encoding["categorical"], encoding["categories"], strict=True
    ):
        if known:
            likeliest = encoded[:, start : start + len(known)].argmax(axis=1)
            decoded[:, column] = np.array(known, dtype=object)[likeliest]
        start += len(known)
    return decoded


def origins(encoding: Encoding) -> Array:
    """Return the column of X from which each encoded column comes."""
    numeric, sizes = encoding["numeric"], list(map(len, encoding["categories"]))
    categorical = np.repeat(np.array(encoding["categorical"], int), sizes)
    binned = numeric[encoding["bin_owner"]]
    return np.concatenate([numeric, binned, categorical, encoding["flagged"]])


def encoded_names(encoding: Encoding, names: Sequence[str] | Array) -> Array:
    """Return a label for each encoded column, given the names of those of X."""
    owners = encoding["bin_owner"]
    numbers = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    suffixes = [""] * len(encoding["numeric"])
    suffixes += [f" (bin {number})" for number in numbers]
    suffixes += [f"={label}" for known in encoding["categories"] for label in known]
    suffixes += [" (missing)"] * len(encoding["flagged"])
    pairs = zip(origins(encoding).tolist(), suffixes, strict=True)
    return np.array([names[column] + suffix for column, suffix in pairs], dtype=object)


def encoded_source(encoding: Encoding, table: Table, rows: Array) -> BatchSource:
    """Return a source of some ``rows`` of a table, encoded for training."""
    return BatchSource(
        lambda some: encode(encoding, table.take(rows[some]), "float32"),
        len(rows),
        len(origins(encoding)),
    )
