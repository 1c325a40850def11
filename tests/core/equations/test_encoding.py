import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sksparse_dnn._core.equations import encoding
from sksparse_dnn._data.encoders.numbers import make_bins


def scaling_of(offset, scale, bound, missing_code, limit=np.inf, gain=1.0):
    arrays = np.broadcast_arrays(offset, scale, -bound, bound, missing_code)
    return encoding.Scaling(*np.array(arrays, float), limit, gain)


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


@pytest.mark.parametrize("extends", [False, True])
def test_a_position_among_bins_interpolates_their_edges(extends):
    edges = {2: np.array([-2, -1, 0.5, 3]), 0: np.array([0.0, 1])}
    grid = np.arange(-5, 5, 0.25)
    values, out = np.c_[grid, 0 * grid, grid], np.empty((len(grid), 2))
    scaling = scaling_of(np.zeros(3), 1, 99, np.nan)
    encoding.bin_rows(scaling, make_bins(edges, extends=extends), values, out)
    expected = np.array([np.interp(grid, e, range(len(e))) for e in edges.values()]).T
    if extends:
        # The slope is that of the outer two of three bins, or of the only bin.
        expected[:, 0] += (grid - 3).clip(0) * 2 / 4 + (grid + 2).clip(max=0) * 2 / 2.5
        expected[:, 1] = grid
    assert_allclose(out, expected, atol=1e-12)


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
