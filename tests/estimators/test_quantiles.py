import pickle

import numpy as np
import pytest
from helpers import REGRESSORS, small
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss, r2_score

from sksparse_dnn import SRSDNNRegressor


def widening(n_rows, seed):
    """Return rows, targets whose noise grows with their mean, and both moments."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 4))
    mean, deviation = 100 + 50 * X[:, 0], 2 + 20 * X[:, 0]
    return X, rng.normal(mean, deviation), mean, deviation


@pytest.mark.parametrize("kind", REGRESSORS)
def test_an_interval_covers_its_share_everywhere(kind):
    levels = [0.05, 0.5, 0.95]
    model = kind(loss="quantile", quantile=levels, random_state=0)
    model.fit(*widening(4000, 0)[:2])
    X, y, mean, deviation = widening(20_000, 1)
    low, median, high = found = model.predict(X).T
    is_covered = (low <= y) & (y <= high)
    assert 0.88 < is_covered.mean() < 0.92
    assert is_covered[median > np.quantile(median, 0.75)].mean() > 0.85
    for own, level in zip(found, levels, strict=True):
        best = mean_pinball_loss(y, norm.ppf(level, mean, deviation), alpha=level)
        assert mean_pinball_loss(y, own, alpha=level) < 1.05 * best
    assert model.score(X, y) == r2_score(y, median)


def test_levels_keep_their_order_and_never_cross():
    X, y, *_ = widening(300, 0)
    model = small(SRSDNNRegressor, loss="quantile", quantile=[0.51, 0.49, 0.5])
    found = model.fit(X, y).predict(np.vstack([X, -100 * X]))
    assert (np.diff(found[:, [1, 2, 0]]) >= 0).all()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), found[:300])


def test_absolute_error_estimates_the_median():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    y = X[:, 0] + rng.exponential(size=4000)
    median, half = (
        SRSDNNRegressor(loss=loss, random_state=0).fit(X, y).predict(X)
        for loss in ("absolute_error", "quantile")
    )
    assert median.shape == y.shape
    assert_allclose((median - X[:, 0]).mean(), np.log(2), atol=0.06)
    assert_array_equal(median, half)


@pytest.mark.parametrize("quantile", [[], [0.5, 1], [[0.1, 0.9]], 0])
def test_bad_levels_are_refused(quantile):
    with pytest.raises(ValueError, match="quantile"):
        small(SRSDNNRegressor, loss="quantile", quantile=quantile).fit(
            *widening(50, 0)[:2]
        )


def test_the_validation_score_is_that_of_the_middle_level():
    (X, y, *_), (X_val, y_val, *_) = widening(300, 0), widening(300, 1)
    model = small(SRSDNNRegressor, loss="quantile", quantile=[0.05, 0.6, 0.95])
    model.set_params(n_networks=1).fit(X, y, X_val=X_val, y_val=y_val)
    best = model.validation_scores_[model.best_iter_ - 1]
    # Calibration moves the bias a little afterwards.
    assert best == pytest.approx(model.score(X_val, y_val), abs=0.03)


@pytest.mark.parametrize("loss", ["absolute_error", "quantile"])
@pytest.mark.parametrize("factor", [1e5, -1e12])
def test_wild_targets_do_not_spoil_a_quantile(loss, factor):
    X, y, mean, _ = widening(2000, 0)
    wild = np.where(np.arange(2000) < 10, factor * y, y)
    clean, spoiled = (
        np.abs(SRSDNNRegressor(loss=loss, random_state=0).fit(X, own).predict(X) - y)
        for own in (y, wild)
    )
    assert spoiled.mean() < 1.05 * clean.mean() < 1.1 * np.abs(mean - y).mean()
