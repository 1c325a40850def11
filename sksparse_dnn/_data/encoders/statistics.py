"""Target statistics: the mean target and the count of a category, or of a pair of them.

This is target encoding. It helps most with rare categories, whose weights learn slowly.
A training row is given the statistics of the other folds, and its fold follows from
its values or its group. So no row ever sees its own target or that of a copy, in a
warm start or a stream either.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from ..._core.arrays import Array
from ..columns import MISSING, OTHER

N_FOLDS = 5
#: A field with more categories than this gets statistics.
_MIN_CATEGORIES = 12
#: Only this many outputs get statistics; the lookups serve the others.
_MAX_OUTPUTS = 8
#: There are statistics of at most this many pairs.
_MAX_PAIRS = 36
#: A mean is shrunk as if this many rows at the overall mean had been added.
_PRIOR_ROWS = 2
CODE_BITS = 26


@dataclass(frozen=True)
class KeyEncoder:
    """Finds each row's entries in the tables of statistics. It never sees a target."""

    #: Of shape (keys, 2). A key of a single field names it twice.
    fields: Array
    #: The sorted values, of all keys, that have an entry. Entry 0 is for the others.
    known: Array

    @classmethod
    def none(cls) -> Self:
        """Return an encoder with no key."""
        return cls(np.empty((0, 2), np.int64), np.empty(0, np.int64))

    @classmethod
    def learn(cls, codes: Array, fields: Array) -> Self:
        """Choose the keys among some ``fields`` of the training rows' codes."""
        sizes = {field: int(codes[:, field].max()) + 1 for field in fields.tolist()}
        large = sorted(
            (f for f in sizes if sizes[f] > _MIN_CATEGORIES),
            key=lambda f: -sizes[f],
        )
        pairs = sorted(combinations(range(len(large)), 2), key=max)[:_MAX_PAIRS]
        chosen = [(f, f) for f in large] + [(large[a], large[b]) for a, b in pairs]
        keys = np.array(chosen, np.int64).reshape(-1, 2)
        known = [np.empty(0, np.int64)]
        for number, key in enumerate(keys):
            values = _values(codes, key[None], number)
            values, counts = np.unique(values[values >= 0], return_counts=True)
            known.append(values[counts >= 2])
        return cls(keys, np.concatenate(known))

    @property
    def owners(self) -> Array:
        """The key of each entry. Entry 0, whose statistics are 0, gets the first."""
        return np.append(0, self.known >> 2 * CODE_BITS)

    def encode(self, codes: Array) -> Array:
        """Return the (rows, keys) entries."""
        if not len(self.known):
            return np.zeros((len(codes), len(self.fields)), np.int32)
        values = _values(codes, self.fields, 0)
        at = np.searchsorted(self.known, values).clip(max=len(self.known) - 1)
        return np.where(self.known[at] == values, at + 1, 0).astype(np.int32)


def _values(codes: Array, keys: Array, first: int) -> Array:
    """Return one number for each row and key, or -1 if it has an unseen category."""
    left, right = (codes.take(side, axis=1).astype(np.int64) for side in keys.T)
    numbers = first + np.arange(len(keys))
    values = (numbers << CODE_BITS | left - MISSING) << CODE_BITS | right - MISSING
    return np.where((left == OTHER) | (right == OTHER), -1, values)


def n_statistics(n_outputs: int) -> int:
    """Return how many inputs a key gives: its count, and its targets' means."""
    return 1 + min(n_outputs, _MAX_OUTPUTS)


@dataclass(frozen=True)
class TargetStatistics:
    """One network's tables, made from its own training rows."""

    #: Of shape (folds, entries, statistics): the rows' weight, then the weighted sums
    #: of their standardised targets.
    sums: Array
    #: Of shape (2, targets): the mean and the scale that standardise them.
    standard: Array

    @classmethod
    def learn(
        cls,
        n_entries: int,
        keys: Array,
        folds: Array,
        y: Array,
        weights: Array,
        previous: Self | None,
        is_stream: bool,
    ) -> Self:
        """Sum up some rows.

        A stream adds them to the ``previous`` sums. A warm start may bring the same
        rows again, so it keeps whichever sum has more weight.
        """
        y = y[:, :_MAX_OUTPUTS]
        if previous is None:
            mean = np.average(y, axis=0, weights=weights)
            variance = np.average((y - mean) ** 2, axis=0, weights=weights)
            standard = np.array([mean, np.sqrt(variance) + 1e-12])
        else:
            standard = previous.standard
        terms = (
            np.c_[np.ones(len(y)), (y - standard[0]) / standard[1]] * weights[:, None]
        )
        sums = np.zeros((N_FOLDS * n_entries, terms.shape[1]), np.float32)
        cells = keys + (folds * n_entries)[:, None]
        for column, values in enumerate(terms.T):
            repeated = np.repeat(values, keys.shape[1])
            sums[:, column] = np.bincount(cells.ravel(), repeated, len(sums))
        sums = sums.reshape(N_FOLDS, n_entries, -1)
        sums[:, 0] = 0
        if previous is not None and is_stream:
            sums += previous.sums
        elif previous is not None:
            sums = np.where(previous.sums[..., :1] > sums[..., :1], previous.sums, sums)
        return cls(sums, standard)

    @cached_property
    def table(self) -> Array:
        """The (entries, statistics) inputs for rows that were not trained on."""
        return _inputs(self.sums.sum(axis=0), (N_FOLDS - 1) / N_FOLDS)

    def encode(self, keys: Array) -> Array:
        """Return the inputs of rows that were not trained on."""
        return self.table.take(keys, axis=0).reshape(len(keys), -1)

    def cross_fitted(self) -> Array:
        """Return the (folds, entries, statistics) inputs for the training rows."""
        return _inputs(self.sums.sum(axis=0) - self.sums, 1.0)


def _inputs(sums: Array, count_factor: float) -> Array:
    """Return the logarithm of the count, and the shrunken means."""
    counts = sums[..., :1].clip(0)
    inputs = 2 * sums / (counts + _PRIOR_ROWS)
    inputs[..., :1] = np.log1p(count_factor * counts) * 0.3
    return inputs
