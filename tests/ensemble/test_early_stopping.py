"""How the members' histories are pooled into one set of curves."""

import numpy as np
import pytest
from helpers import noisy_sum, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

from sksparse_dnn import SRSDNNRegressor
from sksparse_dnn._core.equations.losses import Loss
from sksparse_dnn._core.objectives.supervised import Targets
from sksparse_dnn._ensemble.early_stopping import History, with_stage

LOSS = Loss.of("softmax", 2)


def history(errors, n_rows=1, first_eligible=1, start=None):
    """Return a history whose losses are ten times, and whose hits minus, its errors."""
    own = History([], Targets.of(np.zeros(n_rows, int)))
    if start is not None:
        own.add((start, -start), True)
    for epoch, error in enumerate(errors, 1):
        own.losses.append(10 * error)
        own.add((error, -error), epoch >= first_eligible)
    return own


def test_a_finished_member_repeats_its_kept_value():
    report = with_stage({}, [history([5, 2, 4]), history([9, 8, 3, 2, 6], 3)], LOSS)
    errors = np.array([14, 10, 7, 4, 8])
    assert_allclose(report["validation_loss_curve_"], errors / 4)
    assert_allclose(report["validation_scores_"], -errors / 4)
    assert_allclose(report["loss_curve_"], 10 * errors / 2)
    assert report["best_iter_"] == 4


def test_the_best_epoch_is_one_that_every_member_may_keep():
    members = [history([1, 5, 3, 4], first_eligible=3), history([1, 2, 3, 4])]
    assert with_stage({}, members, LOSS)["best_iter_"] == 3


def test_a_stage_that_beats_no_member_keeps_the_earlier_best_epoch():
    first = with_stage({}, [history([5, 2, 4])], LOSS)
    worse = with_stage(first, [history([3, 4], start=2)], LOSS)
    better = with_stage(first, [history([3, 1], start=2)], LOSS)
    assert worse["validation_loss_curve_"] == [5, 2, 4, 3, 4]
    assert (worse["best_iter_"], better["best_iter_"]) == (2, 5)
    assert len(first["loss_curve_"]) == 3


def test_a_curve_has_an_entry_for_each_epoch_or_none():
    unvalidated = [History([1.0, 2.0], None)]
    report = with_stage({}, unvalidated, LOSS)
    assert report["validation_loss_curve_"] == [] and report["best_iter_"] == 2
    report = with_stage(with_stage(report, [history([7])], LOSS), unvalidated, LOSS)
    expected = [np.nan, np.nan, 7, np.nan, np.nan]
    assert_array_equal(report["validation_loss_curve_"], expected)


def test_a_regressors_score_is_r2_on_all_members_rows():
    y, predicted, weights = np.random.default_rng(0).random((3, 20))
    members = []
    for rows in (slice(0, 5), slice(5, 20)):
        error = weights[rows] @ (y - predicted)[rows] ** 2
        members.append(History([1.0], Targets.of(y[rows, None], weights[rows])))
        members[-1].add((error, -error), True)
    scores = with_stage({}, members, Loss.of("squared", 1))["validation_scores_"]
    assert scores == [pytest.approx(r2_score(y, predicted, sample_weight=weights))]


def test_members_stop_on_their_own_and_the_best_epoch_is_the_argmin():
    X, y = noisy_sum(400)
    params = {"n_iter_no_change": 3, "max_iter": 60}
    alone, four = (
        small(SRSDNNRegressor, n_networks=n, **params).fit(X, y) for n in (1, 4)
    )
    assert alone.n_iter_ == alone.best_iter_ + 3
    assert alone.n_iter_ <= four.n_iter_ < 60
    assert len(four.loss_curve_) == len(four.validation_loss_curve_) == four.n_iter_
    assert four.best_iter_ == np.argmin(four.validation_loss_curve_) + 1


@pytest.mark.parametrize("slack, kept", [(0, 2), (0.15, 4)])
def test_slack_prefers_later_epochs_that_are_nearly_the_best(slack, kept):
    history = History([], None, slack=slack)
    for error in (2.0, 1.0, 1.1, 1.14, 1.2):
        history.losses.append(0.0)
        history.add((error, 0.0), is_eligible=True)
    assert history.best_epoch == kept
