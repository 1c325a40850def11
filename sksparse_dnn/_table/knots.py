"""Where a number's table has its rows, and the bases through which it is trained."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import ndtr, ndtri

from .._core.arrays import Array
from .._core.equations.encoding import Knots

MAX_BINS = 64
#: Between two knots that nearly coincide, a table's noise would be a steep slope. So
#: a gap must be this share of the gaps around it, unless it is ample anyway.
_MIN_SHARE, _N_NEIGHBOURS, _AMPLE_GAP = 0.4, 9, 0.02
_ROUNDING = 1e-6
#: A number gets a new outer knot once its range has grown by this share.
_GROWTH = 0.25


class Quantiles(NamedTuple):
    """One number's knots."""

    #: Standardised values, in increasing order.
    positions: Array
    #: Of shape (knots, 2): the share of the values below each knot, and up to it.
    ranks: Array

    @classmethod
    def of(cls, ordered: Array, ends: Array, n_bins: int) -> Self:
        """Place knots among sorted values, and on the ``ends`` of their range.

        A value counts for at most one bin, so a common one gets a knot of its own
        and takes none from the others.
        """
        values, counts = np.unique(ordered, return_counts=True)
        if len(values) > n_bins + 1:
            while counts.max() > (per_bin := -(-counts.sum() // n_bins)):
                counts = counts.clip(max=per_bin)
            totals = np.cumsum(counts)
            values = values[
                totals.searchsorted(np.arange(n_bins) / n_bins * totals[-1])
            ]
            values[0] = ends[0]
        positions = _spaced(np.unique(np.append(values, ends)))
        if len(positions) < 3:
            return cls.usual()
        ranks = [ordered.searchsorted(positions, side) for side in ("left", "right")]
        # Half a value at each end keeps the normal scores finite.
        return cls(positions, (np.transpose(ranks) + 0.5) / (len(ordered) + 1))

    @classmethod
    def usual(cls) -> Self:
        """Return the knots of a number of which too little has been seen."""
        positions = np.array([-2.0, 0.0, 2.0])
        return cls(positions, np.tile(ndtr(positions)[:, None], 2))

    def grown(self, low: float, high: float) -> Self:
        """Add an outer knot wherever the range has outgrown the knots."""
        first, last = self.positions[[0, -1]]
        least = _GROWTH * (last - first)
        below, above = (
            [low] * int(low < first - least),
            [high] * int(high > last + least),
        )
        if not (below or above):
            return self
        ranks = np.pad(self.ranks, [(len(below), len(above)), (0, 0)], "edge")
        return type(self)(np.concatenate([below, self.positions, above]), ranks)


def _spaced(positions: Array) -> Array:
    """Leave out each position that is far closer to the last than its neighbours."""
    gaps = np.diff(positions)
    if not len(gaps):
        return positions
    usual = median_filter(gaps, _N_NEIGHBOURS, mode="mirror")
    least = (_MIN_SHARE * usual).clip(max=_AMPLE_GAP)
    is_kept = gaps > np.maximum(least, _ROUNDING * np.abs(positions[1:]).clip(1))
    return positions[np.append(True, is_kept)]


def joined(quantiles: dict[int, Quantiles], limit: float) -> Knots:
    """Return some numbers' knots as the kernels read them."""
    each = quantiles.values()
    return Knots(
        np.array([*quantiles], np.int64),
        np.cumsum([0, *(len(own.positions) for own in each)], dtype=np.int64),
        np.concatenate([np.empty(0), *(own.positions for own in each)]),
        ndtri(np.concatenate([np.empty((0, 2)), *(own.ranks for own in each)]).mean(1)),
        float(limit),
    )


def bases(knots: Knots, n_bins: int, frequency: float, seed: list[int]) -> Array:
    """Return (tables, knots, functions) values of steps, or of random waves.

    The functions are straight between ``n_bins + 1`` of the knots. A table with fewer
    bins than that uses as many functions as it has bins.
    """
    n_own = np.diff(knots.starts)[:, None] - 1
    n_functions = n_own.clip(max=n_bins)
    # A table with fewer knots than the longest repeats its last.
    rows = np.minimum(np.arange(n_own.max(initial=0) + 1), n_own)
    scores = knots.scores[knots.starts[:-1, None] + rows]
    places, numbers = rows * n_functions / n_own, np.arange(n_bins)
    if frequency:
        draws = np.random.default_rng(seed).random((len(n_own), 2, 1, n_bins))
        nodes = np.arange(n_bins + 1).clip(max=n_functions) * n_own // n_functions
        angles = np.take_along_axis(scores, nodes, 1)[..., None] * ndtri(draws[:, 0])
        waves = np.cos((frequency * angles + 2 * np.pi * draws[:, 1]).astype("f4"))
        hats = 1 - np.abs(places[..., None] - np.arange(n_bins + 1))
        values = hats.clip(0).astype("f4") @ waves
        values *= np.sqrt(n_bins / n_functions)[..., None]
    else:
        values = (places[..., None] - numbers).clip(0, 1)
    # Centred functions leave the mean to the biases.
    ranks = ndtr(scores)
    shares = np.diff((ranks[:, 1:] + ranks[:, :-1]) / 2, axis=1, prepend=0, append=1)
    return (values - shares[:, None] @ values).astype(np.float32)
