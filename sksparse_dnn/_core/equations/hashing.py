"""Hashes of rows, which depend on their values alone."""

import numpy as np

from ..arrays import Array
from ..compiling import entry_point
from .noise import branch


@entry_point
def _add_hashes(starts: Array, columns: Array, bits: Array, out: Array) -> None:
    for i in range(len(out)):
        for k in range(starts[i], starts[i + 1]):
            # Zeros add nothing, so sparse rows agree with dense ones.
            if bits[k]:
                column = columns[k] if len(columns) else k - starts[i]
                out[i] ^= branch(branch(bits[k], column), bits[k] >> 32)


def hash_rows(values: Array, starts: Array | None = None, columns: Array = ()) -> Array:  # type: ignore[assignment]
    """Return a hash in [0, 2**63) of each row of a dense or a CSR matrix."""
    if starts is None:
        starts = np.arange(len(values) + 1) * values.shape[1]
    # Adding 0 turns -0.0 into 0.0, and NaN has many bit patterns.
    flat = np.add(values, 0.0, dtype=np.float64, order="C").ravel()
    flat[np.isnan(flat)] = np.nan
    out = np.zeros(len(starts) - 1, np.int64)
    starts, columns = np.array(starts, np.int64), np.array(columns, np.int64)
    _add_hashes(starts, columns, flat.view(np.int64), out)
    return out


def combine(hashes: Array, other: Array | int) -> Array:
    """Return new hashes, which depend on the given ones and on other integers."""
    with np.errstate(over="ignore"):
        return branch(branch(hashes, 0) ^ other, 1)
