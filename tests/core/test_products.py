import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.products import multiply, multiply_by_density

SIZES = st.integers(0, 6)


@entry_point
def multiply_corners(a, b, out, shape, a_flips, b_flips, keep):
    m, k, n = shape
    left = a[:k, :m].T if a_flips else a[:m, :k]
    right = b[:n, :k].T if b_flips else b[:k, :n]
    multiply(left, right, out[:m, :n], keep)


@given(
    st.tuples(SIZES, SIZES, SIZES),
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from([0.0, 1.0]),
    st.integers(0, 2),
)
def test_products_of_slices_and_transposes(shape, flips, keep, margin):
    (m, k, n), rng = shape, np.random.default_rng(0)
    left, right = rng.normal(size=(m, k)), rng.normal(size=(k, n))
    a, b = (
        np.pad((x.T if flip else x).copy(), (0, margin), constant_values=np.nan)
        for x, flip in zip((left, right), flips, strict=True)
    )
    out = rng.normal(size=(m + margin, n + margin))
    expected = out.copy()
    expected[:m, :n] = keep * out[:m, :n] + left @ right
    if not keep:
        out[:m, :n] = np.nan
    multiply_corners(a, b, out, shape, *flips, keep)
    assert_allclose(out, expected, atol=1e-12)


def test_shapes_that_do_not_match_are_refused():
    a, b, out = np.ones((2, 3)), np.ones((2, 2)), np.ones((2, 2))
    with pytest.raises(ValueError, match="don't match"):
        multiply_corners(a, b, out, (2, 3, 2), False, False, 0.0)


compiled_sparse = entry_point(multiply_by_density)


@given(st.integers(1, 13), st.integers(0, 200), st.floats(0, 1), st.booleans())
def test_skipping_zeros_gives_the_same_product(k, width, share, skips):
    rng = np.random.default_rng(k)
    a = rng.normal(size=(5, k)) * (rng.random((5, k)) < share)
    a[0, 0] = np.nan
    b, out = rng.normal(size=(k, width + 3)), np.full((6, width + 9), 7.0)
    scratch, n_threads = (np.empty(k, np.int32), np.empty(k)), 0 if skips else 99
    compiled_sparse(a, b, 3, out, (5, 5 + width), share, n_threads, scratch)
    assert_allclose(out[:5, 5:-4], a @ b[:, 3:], atol=1e-12)
    out[:5, 5:-4] = 7
    assert_array_equal(out, 7)
