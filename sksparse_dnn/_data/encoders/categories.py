"""One-hot encoding of the categories that occur more than once.

A one-hot input is called a lookup, because the network looks up its row of weights
instead of multiplying by zeros.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._core.arrays import Array
from ..columns import MISSING, Schema

#: With this many rows of rare categories, an unseen one gets half the average lookup.
_RARE_ROWS = 20


@dataclass(frozen=True)
class CategoryEncoder:
    """Encodes some of a table's category fields. Its lists have an entry for each."""

    fields: Array
    #: The codes that have a lookup, in the order of those.
    codes: list[Array]
    #: An unseen category gets the sum of those lookups, weighted by these shares.
    unseen_shares: list[Array]
    #: The categories that have an input for being missing.
    flagged: Array

    @classmethod
    def empty(cls, fields: Array) -> Self:
        """Return an encoder that has seen no row."""
        codes, shares = [np.empty(0, int)] * len(fields), [np.empty(0)] * len(fields)
        return cls(fields, codes, shares, np.empty(0, int))

    def grown(self, schema: Schema, table_codes: Array, is_stream: bool) -> Self:
        """Return the encoder after more rows. Old lookups keep their order.

        A category gets a lookup once it is seen twice in a call, or in a stream.
        """
        codes, shares, flagged = [], [], {*self.flagged.tolist()}
        for index, (field, old) in enumerate(zip(self.fields, self.codes, strict=True)):
            own, totals = table_codes[:, field], schema.counts[field]
            counts = np.bincount(own[own >= 0], minlength=len(totals))
            is_new = (totals if is_stream else counts) >= 2
            is_new[old] = False
            codes.append(np.append(old, np.flatnonzero(is_new)))
            # Rare categories have no lookup, so the network learns what that means.
            # Without them it can't, and an unseen one is given the average lookup.
            n_rows = totals[codes[-1]]
            n_rare = totals.sum() - n_rows.sum()
            has_learned = len(old) > 0 and not self.unseen_shares[index].any()
            trust = 0.0 if has_learned else _RARE_ROWS / (_RARE_ROWS + n_rare)
            shares.append(trust * n_rows / max(n_rows.sum(), 1))
            if field not in schema.category_suffixes and (own == MISSING).any():
                flagged.add(index)
        return type(self)(self.fields, codes, shares, np.array(sorted(flagged), int))

    @cached_property
    def starts(self) -> Array:
        """The first lookup of each field, and last the number of all lookups."""
        return np.cumsum([0, *map(len, self.codes)])

    def likeliest(self, one_hot: Array) -> Array:
        """Return the code of each field's highest input, or MISSING if it has none."""
        out = np.full((len(one_hot), len(self.fields)), MISSING, np.int32)
        for index, codes in enumerate(self.codes):
            if len(codes):
                own = one_hot[:, self.starts[index] : self.starts[index + 1]]
                out[:, index] = codes[own.argmax(axis=1)]
        return out
