import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sksparse_dnn._core.batches import BatchSource
from sksparse_dnn._core.noise import Noise

from sksparse_dnn._core.arrays import dense


@given(
    st.integers(1, 300), st.integers(1, 400), st.sampled_from([2, 5000]), st.booleans()
)
def test_an_epoch_holds_each_row_once_in_even_batches(n_rows, size, width, is_sparse):
    X = np.zeros((n_rows, width), np.float32)
    X[:, 1] = np.arange(n_rows)
    source = BatchSource.of(sparse.csr_array(X) if is_sparse else X)
    batches = list(source.batches(size, np.random.default_rng(0)))
    for rows, x in batches:
        assert_array_equal(dense(x)[:, 1], rows)
    assert sorted(np.concatenate([rows for rows, _ in batches])) == list(range(n_rows))
    sizes = [len(rows) for rows, _ in batches]
    assert max(sizes) <= min(size, min(sizes) + 1)
    assert len(sizes) == np.ceil(n_rows / size)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_sources_compose(container):
    X = np.arange(40.0).reshape(20, 2)
    top, bottom = BatchSource.of(container(X[:7])), BatchSource.of(container(X[7:]))
    order = np.random.default_rng(0).permutation(20)
    shuffled = top.followed_by(bottom).subset(order)
    assert_array_equal(dense(shuffled.cached().read(np.arange(20))), X[order])
    assert shuffled.cached(budget=100) is shuffled


def test_dropout_keeps_the_mean_and_changes_from_step_to_step():
    noise = Noise((0,), np.float32)
    first, second = (noise.dropout_mask((200, 100), 0.25) for _ in range(2))
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(0.25**2, abs=0.01)
