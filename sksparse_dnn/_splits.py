"""Which rows each network of an ensemble holds out."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length, column_or_1d

from ._core.arrays import Array
from ._table import refuse_missing

#: The rows to train on and the rows to hold out.
Split = tuple[Array, Array]

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def is_fraction(validation: Any) -> bool:
    """Say whether ``validation`` is a share of the rows rather than a splitter."""
    return isinstance(validation, Real)


def read_groups(groups: Any, y: Array) -> Array | None:
    """Return one group per row, if there are groups."""
    if groups is None:
        return None
    check_consistent_length(y, groups)
    refuse_missing(groups, "groups has missing values.")
    return column_or_1d(groups, input_name="groups")


def fraction_splits(
    fraction: float,
    n_networks: int,
    strata: Array,
    groups: Array | None,
    rng: np.random.Generator,
) -> list[Split]:
    """Hold out a different share for each network: whole groups, or else by strata.

    scikit-learn's splitters refuse a class with one row, or can't keep the held-out
    parts apart at an arbitrary fraction.
    """
    n_rows = len(strata)
    if groups is not None:
        _, unit_of = np.unique(groups, return_inverse=True)
        n_units = int(unit_of.max()) + 1
        if n_units < 2:
            raise ValueError("Early stopping needs at least 2 groups, to hold one out.")
        place = rng.permutation(n_units)[unit_of]
    else:
        order = rng.permutation(n_rows)
        order = order[np.argsort(strata[order], kind="stable")]
        # Each class keeps one row that is never held out.
        order = np.delete(order, np.unique(strata[order], return_index=True)[1])
        n_units = len(order)
        if not n_units:
            return []
        # Steps of the golden ratio spread each run of one class evenly over [0, 1).
        spread = np.argsort(np.arange(n_units) * _GOLDEN_RATIO % 1)
        place = np.full(n_rows, -1)
        place[order[spread]] = np.arange(n_units)
    n_held = int(np.clip(round(fraction * n_units), 1, max(n_units - 1, 1)))
    splits = []
    for network in range(n_networks):
        is_held = (place >= 0) & ((place - network * n_held) % n_units < n_held)
        splits.append((np.flatnonzero(~is_held), np.flatnonzero(is_held)))
    return splits


def splitter_splits(
    validation: Any, X: Any, y: Array, groups: Array | None, rows: Array
) -> Sequence[Split]:
    """Return a splitter's splits of X, as positions among the kept ``rows``."""
    splits = []
    for split in check_cv(validation).split(X, y, groups):
        train, held = (
            np.flatnonzero(np.isin(rows, np.arange(len(y))[p])) for p in split
        )
        if not (len(train) and len(held)):
            raise ValueError("validation gave a split with no rows of positive weight.")
        if (
            groups is not None
            and np.isin(groups[rows[held]], groups[rows[train]]).any()
        ):
            raise ValueError(
                "validation puts one group on both sides of a split. With groups, "
                "use a fraction or a group-aware splitter such as GroupKFold."
            )
        splits.append((train, held))
    if not splits:
        raise ValueError("validation gave no split.")
    return splits
