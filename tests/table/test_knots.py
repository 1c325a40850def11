import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from sksparse_dnn._table.knots import Quantiles, bases, joined

NORMAL = norm.ppf((np.arange(4000) + 0.5) / 4000)


def knots_of(values, n_bins):
    ordered = np.sort(np.array(values, float))
    return Quantiles.of(ordered, ordered[[0, -1]], n_bins)


def test_knots_are_quantiles_and_scores_are_those_of_their_ranks():
    values = np.exp(NORMAL)
    knots = joined({0: knots_of(values, 8)}, np.inf)
    assert_allclose(knots.positions, np.quantile(values, np.arange(9) / 8), rtol=2e-3)
    assert_allclose(knots.scores[1:-1], np.log(knots.positions[1:-1]), atol=2e-3)
    assert_allclose(knots.scores[[0, -1]], NORMAL[[0, -1]], atol=0.2)


def test_few_values_are_each_a_knot_with_the_score_of_their_middle_rank():
    knots = joined({0: knots_of(np.repeat([0, 1, 7], [1000, 6000, 3000]), 8)}, np.inf)
    assert_array_equal(knots.positions, [0, 1, 7])
    assert_allclose(knots.scores, norm.ppf([0.05, 0.4, 0.85]), atol=1e-3)


@pytest.mark.parametrize("common", [-9999, 0.123, 50])
@pytest.mark.parametrize("share", [0.07, 0.5, 0.9])
def test_a_common_value_gets_a_knot_and_leaves_the_others_theirs(common, share):
    n_common = round(len(NORMAL) * share / (1 - share))
    positions = knots_of(np.append(NORMAL, [common] * n_common), 16).positions
    assert common in positions
    # Without the common value there would be 17, and it may take the place of two.
    assert len(positions) >= 15


@given(st.lists(st.floats(-1e15, 1e15), min_size=1, max_size=60), st.integers(2, 20))
def test_knots_increase_and_their_scores_are_finite(values, n_bins):
    knots = joined({0: knots_of(values, n_bins)}, np.inf)
    assert 3 <= len(knots.positions) <= n_bins + 1
    assert (np.diff(knots.positions.astype(np.float32)) > 0).all()
    assert np.isfinite(knots.scores).all() and (np.diff(knots.scores) >= 0).all()


@pytest.mark.parametrize(
    "low, high, expected",
    [
        (-0.9, 4.9, [0, 1, 4]),
        (-3, 4.9, [-3, 0, 1, 4]),
        (1, 6, [0, 1, 4, 6]),
        (-3, 6, [-3, 0, 1, 4, 6]),
    ],
)
def test_knots_grow_outwards_and_change_no_score(low, high, expected):
    old = knots_of([0, 1, 1, 4], 4)
    before, after = (joined({0: own}, np.inf) for own in (old, old.grown(low, high)))
    assert_array_equal(after.positions, expected)
    scores = np.interp(after.positions, before.positions, before.scores)
    assert_allclose(after.scores, scores)


def tables(*n_bins):
    return joined({j: knots_of(NORMAL, n) for j, n in enumerate(n_bins)}, np.inf)


@pytest.mark.parametrize("frequency", [0, 5])
def test_a_basis_is_centred_and_straight_between_the_coarser_knots(frequency):
    knots = tables(64, 4)
    fine, short = bases(knots, 16, frequency, [0])
    interpolated = [np.interp(range(65), range(0, 65, 4), f[::4]) for f in fine.T]
    assert_allclose(fine.T, interpolated, atol=1e-6)
    for basis, n_functions in ((fine, 16), (short[:5], 4)):
        # The knots are equally far apart in rank.
        means = np.trapezoid(basis[:, :n_functions], axis=0) / (len(basis) - 1)
        assert_allclose(means, 0, atol=2e-3)
    assert np.linalg.matrix_rank(short[:5, :4]) == 4


def test_steps_rise_by_one_over_one_stretch_each():
    rises = np.diff(bases(tables(64), 16, 0, [0])[0, ::4], axis=0)
    assert_allclose(rises, np.eye(16), atol=1e-6)


def test_waves_come_from_the_seed_and_differ_among_tables():
    first, again, other = (bases(tables(8, 8), 8, 2, [seed]) for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert np.abs(first - other).max() > 0.5 < np.abs(first[0] - first[1]).max()


@pytest.mark.parametrize("frequency", [0, 5])
def test_no_knots_give_no_bases(frequency):
    assert len(bases(tables(), 16, frequency, [0])) == 0
