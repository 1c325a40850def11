import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sksparse_dnn._core.equations import encoding


def scaling_of(offset, scale, bound, missing_code, limit=np.inf, gain=1.0):
    arrays = np.broadcast_arrays(
        offset, scale, -bound, bound, missing_code, limit, gain
    )
    return encoding.Scaling(*np.array(arrays, float))


def test_numbers_are_centred_clipped_and_squashed_whether_dense_or_sparse():
    values = 5 * np.random.default_rng(0).normal(size=(40, 3))
    values[:3] = np.nan, -999, 1e300
    scaling = scaling_of([1, -2, 0], [0.5, 2, 0.1], 4, -999, limit=3.0, gain=1.5)
    z = ((values - scaling.offset) * scaling.scale).clip(-4, 4)
    z[np.isnan(values) | (values == -999)] = 0
    expected, out = 1.5 * z / np.sqrt(1 + z**2 / 9), np.empty_like(values)
    encoding.scale_rows(scaling, values, out)
    assert_allclose(out, expected)
    csr, out = sparse.csr_array(values), np.empty(values.size)
    encoding.scale_entries(scaling, csr.indices.astype(np.int64), csr.data, out)
    assert_allclose(out, expected.ravel())


@pytest.mark.parametrize("limit", [np.inf, 6.0])
def test_a_number_is_interpolated_between_knots_and_follows_a_trend_beyond(limit):
    positions = np.array([-2, -1, 0.5, 3, 0, 1])
    scores, table = np.random.default_rng(0).normal(size=(2, 6))
    knots = encoding.Knots(
        np.array([2, 0]), np.array([0, 4, 6]), positions, scores, limit
    )
    grid = np.arange(-5, 5, 0.25)
    values = np.c_[grid, 0 * grid, grid]
    dense = np.zeros((len(grid), 5))
    lookups = np.empty((len(grid), 4), np.int32)
    shares = np.empty(lookups.shape)
    scaling = scaling_of(np.zeros(3), 1, 99, np.nan)
    encoding.locate_rows(scaling, knots, values, dense, lookups, shares)
    found = (table[lookups] * shares).reshape(-1, 2, 2).sum(axis=2)

    z = grid / np.sqrt(1 + (grid / limit) ** 2)
    # The slope is that of the outer two of three bins, or of the only bin.
    first = np.interp(z, positions[:4], table[:4])
    first += (z - 3).clip(0) * (table[3] - table[1]) / 4
    first += (z + 2).clip(max=0) * (table[2] - table[0]) / 2.5
    second = table[4] + z * (table[5] - table[4])
    assert_allclose(found, np.c_[first, second], atol=1e-12)
    for column, part in ((3, slice(0, 4)), (4, slice(4, 6))):
        assert_allclose(dense[:, column], np.interp(z, positions[part], scores[part]))
    assert not dense[:, :3].any()


def test_a_scan_adds_up_over_blocks():
    rng = np.random.default_rng(0)
    values = rng.integers(-3, 4, (50, 3)) + np.where(
        rng.random((50, 3)) < 0.2, np.nan, 0
    )
    origin, out = np.array([1.0, 0, -2]), np.zeros((6, 3))
    out[0], out[1] = np.inf, -np.inf
    for block in np.split(values, 2):
        encoding.scan_rows(block, origin, out)
    ends = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    counts = np.isnan(values).sum(axis=0), (values != 0).sum(axis=0)
    sums = (np.nansum((values - origin) ** power, axis=0) for power in (1, 2))
    assert_allclose(out, [*ends, *counts, *sums])
