import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sksparse_dnn._core.rows import Source


@pytest.mark.parametrize("budget", [100, 10_000])
def test_sources_compose_whether_they_are_kept_or_not(budget):
    X, order = np.arange(40.0).reshape(20, 2), np.random.default_rng(0).permutation(20)
    source = Source(X.__getitem__, 20, 2).cached(budget)
    source = source.map(lambda block, rows: block + X[rows, :1])
    assert (source.whole is None) == (budget == 100)
    block, positions = source.locate(order)
    assert_array_equal(block[positions], (X + X[:, :1])[order])


def test_blocks_cover_the_rows_in_order():
    rows = np.random.default_rng(0).permutation(100)
    parts = [block[at] for block, at in Source(np.negative, 100, 1e6).blocks(rows)]
    assert len(parts) > 1
    assert_array_equal(np.concatenate(parts), -rows)
