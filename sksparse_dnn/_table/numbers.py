"""The encoder of numbers: each is scaled, and may also be binned and flagged."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._core.arrays import Array, Matrix, dense
from ..._core.equations.encoding import (
    FAR,
    Bins,
    Scaling,
    bin_rows,
    scale_entries,
    scale_rows,
)
from .summaries import Summary, as_floats

#: Scaled numbers may exceed their training range by this share of its width.
MARGIN = 0.5
#: A narrower bin would be lost in rounding.
MIN_BIN_WIDTH = 1e-4
#: A number gets a new bin once its range has grown by this share.
_BIN_GROWTH = 0.25


def make_bins(
    edges: dict[int, Array], limit: float = np.inf, extends: bool = True
) -> Bins:
    """Return bins, given the edges of each binned number."""
    sizes = [len(own) - 1 for own in edges.values()]
    starts = np.cumsum([0, *sizes], dtype=np.int64)
    flat = np.concatenate([np.empty(0), *edges.values()])
    return Bins(
        np.array([*edges], np.int64),
        starts,
        flat,
        np.roll(flat, -1),
        float(limit),
        extends,
    )


def edges_of(bins: Bins) -> dict[int, Array]:
    """Return the edges of each binned number."""
    ends = bins.starts[1:] + np.arange(1, len(bins.starts))
    return dict(zip(bins.fields.tolist(), np.split(bins.edges, ends), strict=False))


class EncodedNumbers(NamedTuple):
    """What a block of numbers becomes."""

    #: Dense, or CSR if the encoder is sparse.
    scaled: Matrix
    positions: Array
    #: Whether each flagged number is missing.
    flags: Array


@dataclass(frozen=True)
class NumberEncoder:
    """Encodes some of a table's number fields. Its arrays have an entry for each."""

    fields: Array
    #: None leaves the numbers as they are.
    scaling: Scaling | None
    bins: Bins
    #: The numbers that have an input for being missing.
    flagged: Array
    #: Statistics of all the table's number fields, before scaling.
    summary: Summary
    #: Whether the numbers are lookups, whose zeros cost nothing.
    is_sparse: bool
    #: Whether they are mapped to [0, 1], and whether that is because they are pixels.
    is_unit: bool
    is_image: bool

    @cached_property
    def bin_centres(self) -> Array:
        """How far each bin's input has risen at the centre of its number."""
        is_low = np.ones(len(self.bins.edges), bool)
        is_low[self.bins.starts[1:] + np.arange(len(self.bins.fields))] = False
        low, high = self.bins.edges[is_low], self.bins.tops[is_low]
        return (-low / (high - low)).clip(0, 1)

    @cached_property
    def _is_in_order(self) -> bool:
        """Whether the fields are sorted. Sparse ones that vary only later come last."""
        return bool((np.diff(self.fields) > 0).all())

    def select(self, values: Matrix) -> Matrix:
        """Return the encoder's own fields, in the container in which it reads them."""
        if len(self.fields) < values.shape[1] or not self._is_in_order:
            values = values[:, self.fields]
        return sparse.csr_array(values) if self.is_sparse else dense(values)

    def encode(self, values: Matrix, dtype: np.dtype) -> EncodedNumbers:
        """Encode what ``select`` has returned."""
        n_rows, scaling = values.shape[0], self.scaling
        positions = np.empty((n_rows, len(self.bins.fields)), dtype)
        if scaling is None:
            return EncodedNumbers(
                values.astype(dtype, copy=False), positions, positions
            )
        flags = positions[:, :0]
        if len(self.flagged):
            some = dense(values[:, self.flagged])
            flags = np.isnan(some) | (some == scaling.missing_code[self.flagged])
        if self.is_sparse:
            ones = sparse.csr_array(np.ones((n_rows, 1)))
            scaled = values - ones @ sparse.csr_array(scaling.offset[None])
            centred = scaling._replace(offset=np.zeros_like(scaling.offset))
            fields, out = scaled.indices.astype(np.int64), np.empty(scaled.nnz, dtype)
            scale_entries(centred, fields, as_floats(scaled.data), out)
            scaled.data = out
        else:
            values, scaled = as_floats(values), np.empty(values.shape, dtype)
            scale_rows(scaling, values, scaled)
            if positions.size:
                bin_rows(scaling, self.bins, values, positions)
        return EncodedNumbers(scaled, positions, flags)

    def decode(self, scaled: Array) -> Array:
        """Return all fields in the user's units, as far as clipping allows.

        Those that the encoder doesn't read get their mean.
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

    def grown(self, seen: Summary, is_read: Array, *, with_bins: bool) -> NumberEncoder:
        """Return the encoder after more rows: ranges, fields and flags only grow.

        Values inside the old ranges keep their inputs. Only a field that ``is_read``
        marks can be added.
        """
        summary, scaling = self.summary.merged(seen), self.scaling
        is_same = all(map(np.array_equal, summary[:2], self.summary[:2], strict=False))
        flagged = np.union1d(self.flagged, np.flatnonzero(seen.n_missing[self.fields]))
        if scaling is None or (is_same and len(flagged) == len(self.flagged)):
            return replace(self, summary=summary)
        new = np.flatnonzero((summary.low < summary.high) & is_read)
        new = np.setdiff1d(new, self.fields) if self.is_sparse else new[:0]
        fields, blank = np.append(self.fields, new), np.zeros(len(new))
        offset, scale, low, high, code = (np.append(a, blank) for a in scaling[:5])
        code[len(self.fields) :] = np.nan
        ends = np.array(summary.take(fields)[:2])
        ends = np.where(ends == code, offset, ends) - offset
        reach = np.abs(ends).max(axis=0)
        has_woken = (scale == 0) & (ends[0] < ends[1])
        scale[has_woken] = 1 / reach[has_woken].clip(1e-300)
        ends *= scale
        if with_bins or not self.is_unit:
            wider = widened(ends[0], ends[1])
            low, high = np.minimum(low, wider[0]), np.maximum(high, wider[1])
        else:
            high[has_woken] = 1
        bins = self.bins
        if with_bins and not (self.is_sparse or self.is_image):
            bins = _grown_bins(bins, ends)
        return replace(
            self,
            fields=fields,
            scaling=Scaling(offset, scale, low, high, code, *scaling[5:]),
            bins=bins,
            flagged=flagged,
            summary=summary,
        )


def widened(low: Array, high: Array) -> tuple[Array, Array]:
    """Return the range in which scaled values are kept, given that of the rows."""
    margin = MARGIN * np.minimum(high - low, FAR)
    return (low - margin).clip(-FAR, 0), (high + margin).clip(0, FAR)


def _grown_bins(bins: Bins, ends: Array) -> Bins:
    """Add an outer bin wherever the scaled range has outgrown the bins."""
    edges = edges_of(bins)
    ends = ends.clip(-FAR, FAR)
    ends = ends / np.sqrt(1 + (ends / bins.limit) ** 2)
    # Without bins, values beyond the smooth clipping limit would look alike.
    for number in np.flatnonzero(np.abs(ends).max(axis=0) > 8).tolist():
        edges.setdefault(number, np.array([-1.0, 1.0]))
    for number, own in edges.items():
        (low, high), least = ends[:, number], _BIN_GROWTH * (own[-1] - own[0])
        below, above = (
            [low] * int(low < own[0] - least),
            [high] * int(high > own[-1] + least),
        )
        edges[number] = np.concatenate([below, own, above])
    grown = make_bins(edges, bins.limit, bins.extends)
    return bins if len(grown.edges) == len(bins.edges) else grown
