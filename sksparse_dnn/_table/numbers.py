"""A table's number fields as one block: their inputs, tables and flags."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .._core.arrays import Array, Matrix, dense
from .._core.equations.encoding import (
    FAR,
    Knots,
    Scaling,
    locate_rows,
    scale_entries,
    scale_rows,
)
from .._core.rows import Block
from .knots import Quantiles, joined
from .summaries import Summary, as_floats

#: Standardised numbers may exceed their training range by this share of its width.
MARGIN = 0.5


@dataclass(frozen=True, eq=False)
class Numbers:
    """Encodes some number fields. A *number* is a position among those ``fields``.

    The dense inputs are each dense number's own, the normal score of each that has
    knots, and the flags. A sparse number is a row of one wide table.
    """

    #: The dense ones come first.
    fields: Array
    n_dense: int
    #: None leaves the numbers as they are.
    scaling: Scaling | None
    #: The knots of each number that has a table, and those tables' width.
    quantiles: dict[int, Quantiles]
    table_width: int
    #: The numbers that have an input for being missing.
    flagged: Array
    #: Statistics of all the table's number fields, before scaling.
    summary: Summary
    #: Whether the inputs are within [0, 1], as Bernoulli units need.
    is_unit: bool = False
    #: How much a typical number resembles its nearest other one, from 0 to 1.
    likeness: float = 0.0
    #: This guides only the RBM transformer's choice of units, and the displays.
    looks_like_pixels: bool = False
    #: Format 1 placed its knots after a smooth clip at this size.
    knot_limit: float = np.inf

    @cached_property
    def knots(self) -> Knots:
        """The knots of all numbers."""
        return joined(self.quantiles, self.knot_limit)

    @property
    def input_numbers(self) -> Array:
        """The number behind each dense input."""
        own = np.arange(self.n_dense)
        return np.concatenate([own, self.knots.numbers, self.flagged])

    @cached_property
    def _is_whole(self) -> bool:
        """Whether the dense numbers are all the fields, in their order."""
        every = np.arange(len(self.summary.low))
        return np.array_equal(self.fields[: self.n_dense], every)

    def split(self, values: Matrix) -> tuple[Array, Matrix | None]:
        """Return the dense numbers among all fields, and any sparse ones as CSR."""
        if self._is_whole:
            return dense(values), None
        own, others = np.split(self.fields, [self.n_dense])
        rest = sparse.csr_array(values[:, others]) if len(others) else None
        return dense(values[:, own]), rest

    def encode(
        self, values: Matrix, lookups: Array, shares: Array
    ) -> tuple[Array, Matrix | None]:
        """Return the dense inputs and any sparse ones, given all fields' values.

        The lookups in the numbers' tables fill the first columns of the two matrices.
        """
        (own, rest), scaling, dtype = self.split(values), self.scaling, shares.dtype
        if scaling is None:
            return own, None if rest is None else rest.astype(dtype)
        n_scaled = self.n_dense + len(self.quantiles)
        inputs = np.empty((len(own), n_scaled + len(self.flagged)), dtype)
        own = as_floats(own)
        scale_rows(scaling, own, inputs)
        if self.quantiles:
            locate_rows(scaling, self.knots, own, inputs, lookups, shares)
        if len(self.flagged):
            some = dense(values[:, self.fields[self.flagged]])
            is_coded = some == scaling.missing_code[self.flagged]
            inputs[:, n_scaled:] = np.isnan(some) | is_coded
        if rest is not None:
            numbers = self.n_dense + rest.indices.astype(np.int64)
            scaled = np.empty(rest.nnz, dtype)
            scale_entries(scaling, numbers, as_floats(rest.data), scaled)
            rest.data = scaled
        return inputs, rest

    def decode(self, scaled: Array) -> Array:
        """Return all fields in the user's units, given each number's own input.

        Fields that aren't read get their mean.
        """
        values = np.tile(self.summary.mean, (len(scaled), 1))
        if (scaling := self.scaling) is None:
            values[:, self.fields] = scaled
            return values
        limit, scale = scaling.limit, scaling.scale
        z = (scaled.astype(float) / scaling.gain).clip(-0.99 * limit, 0.99 * limit)
        z /= np.sqrt(1 - (z / limit) ** 2)
        distances = np.divide(z, scale, out=np.zeros_like(z), where=scale > 0)
        values[:, self.fields] = scaling.offset + distances
        return values

    def relocate(self, block: Block) -> None:
        """Make a block's normal scores and lookups follow its numbers' own inputs."""
        if self.scaling is None or not self.quantiles:
            return
        own = np.zeros((len(block.dense), len(self.fields)))
        own[:, : self.n_dense] = block.dense[:, : self.n_dense]
        values = as_floats(self.decode(own)[:, self.fields[: self.n_dense]])
        # These lookups come first in each row.
        at = block.starts[:-1, None] + np.arange(2 * len(self.quantiles))
        lookups, shares = block.indices[at], block.values[at]
        locate_rows(self.scaling, self.knots, values, block.dense, lookups, shares)
        block.indices[at] = lookups
        block.values[at] = shares

    def knot_values(self, number: int) -> Array:
        """Return a number's knots in the user's units."""
        assert self.scaling is not None
        z, scale = self.quantiles[number].positions, self.scaling.scale[number]
        z = z / np.sqrt((1 - (z / self.knot_limit) ** 2).clip(1e-12))
        return self.scaling.offset[number] + (z / scale if scale else 0 * z)

    def grown(self, seen: Summary, is_read: Array, *, for_network: bool) -> Numbers:
        """Return the encoder after more rows. Ranges, knots, fields and flags grow.

        Values inside the old ranges keep their inputs. Only a field that ``is_read``
        marks can be added.
        """
        summary, scaling = self.summary.merged(seen), self.scaling
        flagged = self.flagged
        if for_network and seen.n_missing.any():
            new = np.setdiff1d(np.flatnonzero(seen.n_missing[self.fields]), flagged)
            flagged = np.append(flagged, new)
        is_same = all(map(np.array_equal, summary[:2], self.summary[:2], strict=False))
        if scaling is None or is_same:
            grown = replace(self, summary=summary, flagged=flagged)
            vars(grown)["knots"] = self.knots
            return grown
        varying = np.flatnonzero((summary.low < summary.high) & is_read)
        fields = np.append(self.fields, np.setdiff1d(varying, self.fields))
        padding = 0, len(fields) - len(self.fields)
        offset, scale, low, high = (np.pad(each, padding) for each in scaling[:4])
        code = np.pad(scaling.missing_code, padding, constant_values=np.nan)
        clipping = (np.pad(each, padding, "edge") for each in scaling[5:])
        ends = np.array(summary.take(fields)[:2])
        ends = np.where(ends == code, offset, ends) - offset
        has_woken = (scale == 0) & (ends[0] < ends[1])
        scale[has_woken] = 1 / np.abs(ends[:, has_woken]).max(axis=0).clip(1e-300)
        ends = (ends * scale).clip(-FAR, FAR)
        if for_network or not self.is_unit:
            wider = widened(*ends)
            low, high = np.minimum(low, wider[0]), np.maximum(high, wider[1])
        else:
            high[has_woken] = 1
        ends /= np.sqrt(1 + (ends / self.knot_limit) ** 2)
        return replace(
            self,
            fields=fields,
            scaling=Scaling(offset, scale, low, high, code, *clipping),
            quantiles={n: own.grown(*ends[:, n]) for n, own in self.quantiles.items()},
            flagged=flagged,
            summary=summary,
        )


def widened(low: Array, high: Array) -> tuple[Array, Array]:
    """Return the range in which standardised values are kept, given the rows'."""
    margin = MARGIN * np.minimum(high - low, FAR)
    return (low - margin).clip(-FAR, 0), (high + margin).clip(0, FAR)
