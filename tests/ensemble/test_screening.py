import numpy as np
import pandas as pd
import pytest
from layouts import layout_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import chi2_contingency, f_oneway, pearsonr
from scipy.stats.contingency import crosstab

from sksparse_dnn._core.objectives.supervised import Targets
from sksparse_dnn._core.rows import Source
from sksparse_dnn._ensemble.screening import chi_squared, input_priors


def columns():
    """Return a flag, a number of six values and a category, and classes."""
    rng = np.random.default_rng(0)
    flag, number, category = (rng.integers(n, size=200) for n in (2, 6, 5))
    X = pd.DataFrame({"a": flag, "b": number, "c": np.array([*"pqrst"])[category]})
    y = rng.integers(3, size=200)
    y[150:] = flag[150:]
    return X, y


def examples(X, y, weights=None):
    """Return a layout, and a source of its blocks and their targets."""
    layout = layout_of(X)
    # Rows this wide are read in several blocks.
    source = Source(None, len(y), 20_000)
    block = layout.encode(layout.table.read(layout.table.check(X)), slice(None))
    source.whole = block, Targets.of(y, weights)
    return layout, source


@pytest.mark.parametrize("n_rows", [200, 150])
def test_screening_is_a_chi_squared_test_on_the_given_rows(n_rows):
    X, y = columns()
    statistics, freedom, fields = chi_squared(*examples(X, y), np.arange(n_rows), 3)
    tests = [chi2_contingency(crosstab(X[c][:n_rows], y[:n_rows]).count) for c in X]
    # The number's own input and its normal score come between the flag and the tables.
    assert_array_equal(fields, [0, 1, 1, 1, 2])
    assert_allclose(statistics[[0, 3, 4]], [t.statistic for t in tests], rtol=1e-3)
    assert_array_equal(freedom[[0, 3, 4]], [test.dof for test in tests])


def test_values_are_tested_by_correlation_and_by_analysis_of_variance():
    X, y = columns()
    statistics, freedom, _ = chi_squared(*examples(X, y[:, None]), np.arange(200), 1)
    assert statistics[0] == pytest.approx(200 * pearsonr(X["a"], y)[0] ** 2, rel=1e-3)
    ratio = f_oneway(*(y[X["c"] == level] for level in "pqrst")).statistic * 4 / 195
    assert statistics[-1] == pytest.approx(200 * ratio / (1 + ratio), rel=1e-3)
    assert_array_equal(freedom, [1, 1, 1, 5, 4])


def test_a_sparse_number_is_tested_as_a_dense_one():
    rng = np.random.default_rng(0)
    X = rng.random((500, 900)) < 0.015
    X[0] = True
    X[:, 7] = rng.random(500) < 0.5
    y = rng.normal(size=(500, 1))
    layout, source = examples(sparse.csr_array(X * 1.0), y)
    assert layout.numbers.n_dense == 1
    statistics, _, fields = chi_squared(layout, source, np.arange(500), 1)
    expected = 500 * pearsonr(X * 1.0, y).statistic ** 2
    assert_allclose(statistics, expected[fields], rtol=2e-3, atol=1e-4)


def test_rows_without_weight_count_for_nothing():
    X, y = columns()
    weights = 3.0 * (np.arange(200) < 150)
    found = chi_squared(*examples(X, y, weights), np.arange(200), 3)
    expected = chi_squared(*examples(X, y), np.arange(150), 3)
    assert_allclose(found, expected, rtol=1e-4)


def priors(X, y, least=0.0):
    """Return each column's prior, judged by the first 300 rows."""
    layout, source = examples(X, y)
    found = input_priors(layout, source, np.arange(300), 2, least)
    assert np.mean(found**2) == pytest.approx(1)
    assert_array_equal(found, found[layout.input_fields])
    return found[: X.shape[1]]


def haystack(n_columns):
    """Return rows whose class follows one column, and the size of another."""
    X = np.random.default_rng(0).normal(size=(400, n_columns))
    return X, (X[:, 3] + 2 * np.abs(X[:, 8]) > 1.5) * 1


def test_columns_that_matter_get_the_greatest_priors():
    found = priors(*haystack(100))
    assert found[[3, 8]].min() > 3 * np.median(found)
    assert set(found.argsort()[-2:]) == {3, 8}
    limited = priors(*haystack(100), least=0.25)
    assert limited.max() / limited.min() == pytest.approx(2, rel=1e-3)


def test_a_few_columns_are_left_alike():
    assert_array_equal(priors(*haystack(40)), 1)


def test_a_network_is_screened_on_its_own_rows():
    X, y = haystack(100)
    assert_array_equal(priors(X, np.append(y[:300], 1 - y[300:])), priors(X, y))
