import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn.datasets import make_known_inputs


@pytest.mark.parametrize(
    ("rule", "n_relevant", "score"),
    [
        ("linear", 3, lambda a, b, c: a - b + c),
        ("xor", 2, lambda a, b: a * b),
        ("xor", 5, lambda a, b, c, d, e: a * b + c * d * e),
    ],
)
def test_classes_follow_the_documented_rule(rule, n_relevant, score):
    X, y, relevant = make_known_inputs(
        n_relevant=n_relevant, rule=rule, noise=0, random_state=0
    )
    assert_array_equal(y, score(*X[:, relevant].T) > 0)
    assert y.mean() == pytest.approx(0.5, abs=0.05)


def test_no_single_column_tells_the_xor_class():
    X, y, _ = make_known_inputs(20_000, rule="xor", block_size=4, random_state=0)
    assert np.abs(np.corrcoef(X.T, y)[-1, :-1]).max() < 0.03


def test_noise_is_relative_to_a_score_of_unit_variance():
    X, y, relevant = make_known_inputs(20_000, noise=1, random_state=0)
    flipped = y != (X[:, relevant] @ [1, -1, 1, -1] > 0)
    # Normal noise of size s flips the sign with probability arctan(s) / π.
    assert flipped.mean() == pytest.approx(0.25, abs=0.01)


def test_blocks_have_the_stated_covariance():
    X, _, _ = make_known_inputs(
        40_000, 7, block_size=3, correlation=0.7, random_state=0
    )
    expected = np.kron(np.eye(3), np.full((3, 3), 0.7))[:7, :7] + 0.3 * np.eye(7)
    assert_allclose(np.cov(X.T), expected, atol=0.03)


@pytest.mark.parametrize(("n_relevant", "per_block"), [(5, 1), (10, 2), (20, 4)])
def test_relevant_columns_are_spread_over_the_blocks(n_relevant, per_block):
    _, _, relevant = make_known_inputs(
        5, 20, n_relevant=n_relevant, block_size=4, random_state=0
    )
    assert_array_equal(np.bincount(relevant // 4), [per_block] * 5)
    assert (np.diff(relevant) > 0).all()


def test_the_seed_decides_everything():
    first, again, other = (make_known_inputs(random_state=seed) for seed in (0, 0, 1))
    for a, b, c in zip(first, again, other, strict=True):
        assert_array_equal(a, b)
        assert not np.array_equal(a, c)


@pytest.mark.parametrize(
    "params",
    [
        {"rule": "parity"},
        {"n_samples": 0},
        {"n_relevant": 21},
        {"n_relevant": 1, "rule": "xor"},
        {"block_size": 0},
        {"correlation": 1.5},
        {"noise": -1},
        {"noise": np.nan},
    ],
)
def test_a_bad_argument_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make_known_inputs(**params)
