"""The estimators inside scikit-learn's meta-estimators, tools and callbacks."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import CLASSIFIERS, ESTIMATORS, small
from sklearn.calibration import CalibratedClassifierCV
from sklearn.callback import FitCallback, ProgressBar, ScoringMonitor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, log_loss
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


class StopAt(FitCallback):
    def __init__(self, stage, epoch):
        self.stage, self.epoch, self.open_tasks, self.snapshots = stage, epoch, 0, []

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
    monitor = ScoringMonitor(scoring_train="accuracy")
    model = small(max_iter=4).set_callbacks(monitor).fit(*wine)
    scores = [row["accuracy"] for row in monitor.get_logs().train_scores]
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


@pytest.mark.parametrize("is_routed", [False, True])
def test_callbacks_get_the_weights(is_routed, wine):
    (X, y), weights = wine, np.arange(178) % 3
    with sklearn.config_context(enable_metadata_routing=is_routed):
        scorer = get_scorer("neg_log_loss")
        if is_routed:
            scorer.set_score_request(sample_weight=True)
        monitor = ScoringMonitor(scoring_train={"loss": scorer})
        model = small(max_iter=2).set_callbacks(monitor).fit(X, y, weights)
    expected = -log_loss(y, model.predict_proba(X), sample_weight=weights)
    assert monitor.get_logs().train_scores[0]["loss"] == pytest.approx(expected)


def test_callbacks_get_the_validation_rows(wine):
    (X, y), monitor = wine, ScoringMonitor(scoring_val="accuracy")
    with sklearn.config_context(enable_metadata_routing=True):
        model = small(max_iter=2).set_callbacks(monitor)
        model.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    assert monitor.get_logs().val_scores[0]["accuracy"] == model.score(X[1::2], y[1::2])


@pytest.mark.parametrize(
    "module, name",
    [
        ("sklearn.callback", "CallbackSupportMixin"),
        ("sklearn.callback", "with_callbacks"),
        ("sklearn.utils._param_validation", "HasMethods"),
    ],
)
def test_a_name_that_scikit_learn_drops_leaves_fits_and_searches_working(module, name):
    script = f"""
import sklearn.compose, sklearn.datasets, sklearn.frozen, sklearn.linear_model, {module}
kept = vars({module}).pop("{name}")
from sksparse_dnn import SparsitySearchCV, SRSDNNClassifier
{module}.{name} = kept  # scikit-learn's own code still needs it
search = SparsitySearchCV(SRSDNNClassifier(random_state=0), dict(tau_l1=[0]), cv=2)
assert search.fit(*sklearn.datasets.load_wine(return_X_y=True)).best_score_ > 0.9
"""
    subprocess.run([sys.executable, "-c", script], check=True)
