"""Which rows each network of an ensemble holds out.

Each row gets a place in [0, 1) from a seeded hash of its values or of its group, and
each network's validation set is an interval of places. So duplicate rows stay together,
and a warm start holds out the same rows whatever their order.
"""

import zlib
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length, column_or_1d

from .._core.arrays import Array, Matrix, blocks, dense
from .._core.equations.hashing import combine, hash_rows
from .cells import refuse_missing
from .fields import Fields
from .numbers import Numbers
from .summaries import some_rows

#: The rows to train on and the rows to hold out.
type Split = tuple[Array, Array]

#: Equal rows are not duplicates if chance alone would explain this share of them.
_CHANCE_SHARE = 0.05
_MAX_COLUMNS = 256
#: Of more samples than this, a tenth held out at random would be expected to take one.
_HEAVY_COUNT = 9.5
#: Scaled numbers are rounded this finely. No round value lies on a step's edge.
_STEPS_PER_UNIT = 1000 * np.pi


def read_groups(groups: Any, y: Array) -> Array | None:
    """Return a hash of each row's group, if there are groups."""
    if groups is None:
        return None
    check_consistent_length(y, groups)
    refuse_missing(groups, "groups has missing values.")
    labels, inverse = np.unique(
        column_or_1d(groups, input_name="groups"), return_inverse=True
    )
    texts = (str(label).removesuffix(".0").encode() for label in labels.tolist())
    return np.array([zlib.crc32(t) << 31 ^ zlib.adler32(t) for t in texts])[inverse]


def row_hashes(data: Fields, rows: Array, numbers: Numbers | None = None) -> Array:
    """Return a hash of the values of each of some rows.

    With ``numbers`` that scale them, their units and offsets make no difference.
    """
    hashes = np.empty(len(rows), np.int64)
    for part in blocks(len(rows), data.stored_per_row + data.codes.shape[1]):
        some = some_rows(rows, part)
        values, rest = data.numbers(some), None
        if numbers is not None and (scaling := numbers.scaling) is not None:
            (values, rest), n = numbers.split(values), numbers.n_dense
            factors = _STEPS_PER_UNIT * scaling.scale
            values = np.rint((values - scaling.offset[:n]) * factors[:n])
            if rest is not None:
                rest.data = np.rint(rest.data * factors[n + rest.indices])
        own = _hashes(values) ^ (0 if rest is None else _hashes(rest))
        hashes[part] = combine(own, hash_rows(data.codes[some]))
    return hashes


def _hashes(values: Matrix) -> Array:
    if sparse.issparse(values):
        return hash_rows(values.data, values.indptr, values.indices)
    return hash_rows(values)


def sample_hashes(
    data: Fields, rows: Array, hashes: Array, y: Array
) -> tuple[Array, Array]:
    """Return hashes that only copies of one sample share, and rows to keep in training.

    Equal rows are separate samples if the table has few distinct rows: if their
    targets differ, if they outnumber the distinct rows, or if chance explains them.
    Holding them out together would leave a whole category untrained.
    """
    _, first, unit, counts = np.unique(hashes, True, True, True)
    is_kept = np.zeros(len(rows), bool)
    if len(first) == len(rows):
        return hashes, is_kept
    labels = hash_rows(y.reshape(len(y), -1))
    is_separate = 2 * counts > len(first)
    is_separate[unit[labels != labels[first][unit]]] = True
    unsure = np.flatnonzero(~is_separate & (counts > 1))
    is_separate[unsure] = _agree_by_chance(
        data, rows, rows[first[unsure]], counts[unsure]
    )
    at = np.flatnonzero(is_separate[unit])
    own = combine(hashes[at], labels[at])
    # Rows that agree in their targets too are told apart by counting them.
    order = np.argsort(own, kind="stable")
    own[order] = combine(
        own[order], np.arange(len(at)) - np.searchsorted(own[order], own[order])
    )
    order = np.lexsort((own, unit[at]))
    is_kept[at[order[np.unique(unit[at[order]], return_index=True)[1]]]] = True
    hashes = hashes.copy()
    hashes[at] = own
    return hashes, is_kept


def merged_counts(hashes: Array, y: Array, weights: Array) -> Array | None:
    """If equal rows were merged, and counted in their weights, return the counts."""
    labels = hash_rows(y.reshape(len(y), -1))
    n_pairs = len(np.unique(combine(hashes, labels)))
    # Where rows aren't merged, equal ones often agree in their targets too.
    is_merged = 2 * (len(y) - n_pairs) < n_pairs - len(np.unique(hashes))
    if not is_merged or 2 * len(np.unique(labels)) > len(y):
        return None
    # Only ratios matter, so one sample weighs the least difference between weights.
    steps = np.diff(np.unique(weights), prepend=0)
    return weights / steps[steps > 1e-6 * steps.sum()].min()


def heavy_cells(hashes: Array, counts: Array) -> Array:
    """Mark the merged rows that are trained on even when they are validated on.

    A *cell* holds the rows that agree in X. Holding out one of its merged rows would
    distort its class shares, so a cell is held out whole. But a heavy cell stands for
    so many samples that, had they not been merged, some would be on each side.
    """
    _, cell, n_rows = np.unique(hashes, return_inverse=True, return_counts=True)
    totals = np.bincount(cell, counts)
    return (((n_rows > 1) & (totals > _HEAVY_COUNT)) | (2 * totals > len(totals)))[cell]


def _agree_by_chance(
    data: Fields, rows: Array, repeated: Array, counts: Array
) -> Array:
    """Say of each repeated row whether independent columns would repeat it as often."""
    expected = np.full(len(repeated), float(len(rows)))
    unsure = np.arange(len(repeated))
    n_numbers = data.numbers(rows[:1]).shape[1]
    numbers = np.arange(n_numbers)[:: n_numbers // _MAX_COLUMNS + 1]

    def column(field: int, some: Array) -> Array:
        if field < 0:
            return data.codes[some, field]
        parts = blocks(len(some), data.stored_per_row)
        values = [dense(data.numbers(some_rows(some, p))[:, [field]]) for p in parts]
        return np.concatenate(values)[:, 0]

    for field in [*range(-data.codes.shape[1], 0), *numbers]:
        if not len(unsure):
            break
        values = column(field, rows)
        ordered, own = np.sort(values), values[np.searchsorted(rows, repeated[unsure])]
        n_equal = np.searchsorted(ordered, own, "right") - np.searchsorted(ordered, own)
        expected[unsure] *= n_equal / len(rows)
        unsure = unsure[expected[unsure] >= _CHANCE_SHARE * counts[unsure]]
    return expected >= _CHANCE_SHARE * counts


def places(hashes: Array, seed: int) -> Array:
    """Return a seeded number in [0, 1) for each hash."""
    return (combine(hashes, seed) >> 10) / 2.0**53


def fraction_splits(
    fraction: float, n_networks: int, place: Array, is_kept: Array, classes: Array
) -> list[Split]:
    """Let each network hold out the rows in its own interval of places.

    Each holds out some row, and trains on some row of every class and on those that
    ``is_kept`` marks. The list is empty if that can't be done.
    """
    splits = []
    for network in range(n_networks):
        distance = (place - network * fraction) % 1
        farthest = np.zeros(classes.max() + 1)
        np.maximum.at(farthest, classes, distance)
        is_free = ~is_kept & ~np.isin(distance, farthest[np.bincount(classes) > 0])
        if not is_free.any():
            return []
        is_held = is_free & (distance <= max(fraction, distance[is_free].min()))
        splits.append((np.flatnonzero(~is_held), np.flatnonzero(is_held)))
    return splits


def splitter_splits(
    validation: Any, X: Any, y: Array, groups: Any, hashes: Array | None, rows: Array
) -> list[Split]:
    """Return a splitter's splits of X, as positions among the kept ``rows``."""
    splits = []
    for split in check_cv(validation).split(X, y, groups):
        train, held = (
            np.flatnonzero(np.isin(rows, np.arange(len(y))[p])) for p in split
        )
        if not (len(train) and len(held)):
            raise ValueError("validation gave a split with no rows of positive weight.")
        if hashes is not None and np.isin(hashes[held], hashes[train]).any():
            raise ValueError(
                "validation puts one group on both sides of a split. With groups, "
                "use a fraction or a group-aware splitter such as GroupKFold."
            )
        splits.append((train, held))
    if not splits:
        raise ValueError("validation gave no split.")
    return splits
