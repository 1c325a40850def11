"""The estimators inside scikit-learn's meta-estimators, tools and callbacks."""

import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFIERS, ESTIMATORS, small
from sklearn.calibration import CalibratedClassifierCV
from sklearn.callback import ProgressBar, ScoringMonitor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import SelfTrainingClassifier

from sksparse_dnn import SparsitySearchCV


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: BaggingClassifier(model, n_estimators=2, random_state=0),
        lambda model: StackingClassifier([("net", model)], cv=2),
        lambda model: VotingClassifier([("net", model)], voting="soft"),
        lambda model: GridSearchCV(model, {"rho": [0.1, 0.2]}, cv=2, n_jobs=2),
    ],
)
def test_meta_estimators(kind, wrap, cancer):
    X, y = cancer
    assert wrap(small(kind)).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_self_training(cancer):
    X, y = cancer
    partial = np.where(np.arange(len(y)) % 4, -1, y)
    assert SelfTrainingClassifier(small(), max_iter=2).fit(X, partial).score(X, y) > 0.9


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_as_a_middle_step_with_named_output(kind, cancer):
    X, y = pd.DataFrame(cancer[0]).add_prefix("x"), cancer[1]
    columns = make_column_transformer((small(kind), list(X)[:25]))
    pipeline = make_pipeline(columns, LogisticRegression()).set_output(
        transform="pandas"
    )
    assert pipeline.fit(X, y).score(X, y) > 0.9
    assert pipeline[-1].feature_names_in_[0].endswith(f"{kind.__name__.lower()}0")


def test_inspection_tools():
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = X[:, 1] > 0
    model = small().fit(X, y)
    assert (
        permutation_importance(model, X, y, random_state=0).importances_mean.argmax()
        == 1
    )
    curve = (
        PartialDependenceDisplay.from_estimator(model, X, [1]).pd_results[0].average[0]
    )
    assert curve[0] < 0.2 and curve[-1] > 0.8


class StopAt:
    def __init__(self, stage, epoch):
        self.stage, self.epoch, self.open_tasks, self.snapshots = stage, epoch, 0, []

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        self.open_tasks += 1

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.open_tasks -= 1
        if context.parent is None or context.parent.task_name != self.stage:
            return False
        self.snapshots.append(fitted_estimator)
        return context.task_id + 1 == self.epoch


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_callback_can_watch_and_stop(kind, wine):
    model = small(kind)
    is_network = hasattr(model, "predict")
    callback = StopAt("fine-tuning" if is_network else "RBM", 3)
    assert model.set_callbacks(callback).fit(*wine).n_iter_ == 3
    assert callback.open_tasks == 0
    first, _, last = (snapshot.transform(wine[0]) for snapshot in callback.snapshots)
    assert (last == model.transform(wine[0])).all() and (first != last).any()


def test_stopping_at_once_still_reaches_the_share_of_zeros(wine):
    model = small(hidden_layer_sizes=(30,), weight_sparsity=0.8, max_iter=50)
    model.set_callbacks(StopAt("fine-tuning", 1)).fit(*wine)
    assert np.mean(model.coefs_[0] == 0) == pytest.approx(0.8, abs=0.002)


def test_scikit_learns_own_callbacks(wine, capsys):
    monitor = ScoringMonitor(scoring="accuracy")
    model = small(max_iter=4).set_callbacks(monitor).fit(*wine)
    scores = [row["accuracy"] for row in monitor.get_logs().data]
    assert len(scores) == 5 and model.score(*wine) in scores
    search = SparsitySearchCV(small(), {"rho": [0.1, 0.2]}, cv=2)
    search.set_callbacks(ProgressBar()).fit(*wine)
    assert "100%" in capsys.readouterr().out


@pytest.mark.parametrize(
    "kind, stage", [(CLASSIFIERS[0], "RBM 2"), (CLASSIFIERS[1], "autoencoder 2")]
)
def test_verbose_shows_each_stage(kind, stage, wine, capsys):
    small(kind).fit(*wine)
    assert capsys.readouterr().out == ""
    small(kind, verbose=1).fit(*wine)
    shown = capsys.readouterr().out
    assert all(word in shown for word in (stage, "fine-tuning", "loss", "sparsity"))
