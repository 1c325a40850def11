import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2_contingency, pearsonr
from scipy.stats.contingency import crosstab

from sksparse_dnn._core.objectives.supervised import Targets
from sksparse_dnn._core.rows import Block, Inputs, Source
from sksparse_dnn._fitting.screening import chi_squared, initial_log_scales

INPUTS = Inputs(1, np.array([0, 6]), np.zeros(6), np.zeros(4, np.int32))


def columns():
    """Return a flag, a bin and a category of which one has no lookup, and a block."""
    rng = np.random.default_rng(0)
    flag, bins, category = (rng.integers(n, size=200) for n in (2, 6, 5))
    block = Block.of(flag[:, None].astype(np.float32))._replace(
        positions=bins[:, None] + np.float32(0.5),
        starts=np.arange(201),
        indices=category.astype(np.int32),
        values=np.ones(200, np.float32),
    )
    y = rng.integers(3, size=200)
    y[150:] = flag[150:]
    return (flag, bins, category), block, y


def source_of(block, y):
    # Rows this wide are read in several blocks.
    source = Source(None, len(y), 20_000)
    source.whole = block, Targets.of(y)
    return source


@pytest.mark.parametrize("n_rows", [200, 150])
def test_screening_is_a_chi_squared_test_on_the_given_rows(n_rows):
    values, block, y = columns()
    found = chi_squared(INPUTS, source_of(block, y), np.arange(n_rows), 3)
    tests = [chi2_contingency(crosstab(v[:n_rows], y[:n_rows]).count) for v in values]
    assert_allclose(found[0], [test.statistic for test in tests], rtol=1e-3)
    assert_array_equal(found[1], [test.dof for test in tests])


def test_a_number_is_tested_against_values_by_their_correlation():
    (flag, *_), block, y = columns()
    statistics, _ = chi_squared(INPUTS, source_of(block, y[:, None]), np.arange(200), 1)
    assert statistics[0] == pytest.approx(200 * pearsonr(flag, y)[0] ** 2, rel=1e-3)


def test_a_network_is_screened_on_its_own_rows():
    (flag, *_), block, y = columns()
    y[:100] = flag[:100]

    def scales(y):
        return initial_log_scales(INPUTS, source_of(block, y), np.arange(150), 3)

    assert scales(y).argmax() == 0
    assert_array_equal(scales(np.append(y[:150], np.full(50, 2))), scales(y))
