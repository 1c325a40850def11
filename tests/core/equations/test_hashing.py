from itertools import product

import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse

from sksparse_dnn._core.equations.hashing import hash_rows

ROWS = np.array([*product([0, 1, -1, 2, 0.5, np.nan], repeat=5)])


def test_rows_that_differ_in_any_value_or_in_their_order_hash_apart():
    hashes = hash_rows(ROWS)
    assert len(set(hashes)) == len(ROWS) and hashes.min() >= 0


def test_a_hash_depends_on_the_values_alone():
    expected, csr = hash_rows(ROWS), sparse.csr_array(ROWS)
    other_bits = np.where((ROWS == 0) | np.isnan(ROWS), -ROWS, ROWS)
    for values in (ROWS.astype(np.float32), np.asfortranarray(ROWS), other_bits):
        assert_array_equal(hash_rows(values), expected)
    assert_array_equal(hash_rows(csr.data, csr.indptr, csr.indices), expected)
    assert_array_equal(hash_rows(ROWS[::-3]), expected[::-3])
