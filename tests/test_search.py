from functools import partial

import numpy as np
import pytest
import sklearn
from helpers import ESTIMATORS, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import FitFailedWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    RandomizedSearchCV,
    validation_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SparsitySearchCV,
    SRSDNNClassifier,
    _stacking,
)
from sksparse_dnn._core.pretraining import Pretraining
from sksparse_dnn.metrics import response_sparsity_scorer

CV = KFold(2, shuffle=True, random_state=0)
GRID = {"lambda_kl": [0, 0.3], "tau_l1": [0, 0.01]}


def compare(estimator, grid, X, y, fit=None, **options):
    """Fit both searches, and assert that they agree exactly."""
    options = {"scoring": "neg_log_loss", "cv": CV, **options}
    ours, theirs = (
        search(estimator, grid, **options).fit(X, y, **fit or {})
        for search in (SparsitySearchCV, GridSearchCV)
    )
    for key, expected in theirs.cv_results_.items():
        assert key in ours.cv_results_
        if "test_" in key or "train_" in key:
            assert_array_equal(ours.cv_results_[key], expected, err_msg=key)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for name in ("best_index_", "best_score_", "best_params_", "multimetric_"):
        assert getattr(ours, name, None) == getattr(theirs, name, None)
    return ours


@pytest.fixture
def pretrainings(monkeypatch):
    """The number of networks in each stack that is pre-trained."""
    sizes, run = [], Pretraining.run

    def spy(self, members, *args):
        sizes.append(len(members.seeds))
        return run(self, members, *args)

    monkeypatch.setattr(Pretraining, "run", spy)
    return sizes


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("l1_target", ["responses", "weights"])
def test_each_member_of_a_stack_is_as_if_trained_alone(kind, l1_target, wine):
    grid = {
        "lambda_kl": [0, 0.3],
        "lambda_l1": [0, 0.005],
        "learning_rate_init": [0.003, 0.01],
    }
    scoring = "neg_log_loss" if hasattr(kind, "predict_proba") else None
    search = compare(small(kind, l1_target=l1_target), grid, *wine, scoring=scoring)
    assert len(set(search.cv_results_["mean_test_score"])) == 8


@pytest.mark.parametrize(
    "params",
    [
        {"activation": "logistic", "persistent": True},
        {"solver": "sgd", "max_iter": 5},
        {"activation": "tanh", "dropout": (0.1, 0.2), "weight_sparsity": 0.7},
        {"early_stopping": True, "n_iter_no_change": 1, "max_iter": 30},
    ],
)
def test_members_stop_prune_and_decay_on_their_own(params, cancer):
    grid = {"tau_kl": [0, 0.01], "alpha": [0, 1], "learning_rate_init": [0.002, 0.03]}
    compare(small(**params), grid, *cancer, return_train_score=True)


def test_any_other_parameter_works_by_grouping(wine):
    grid = [
        {"hidden_layer_sizes": [(4,), [6, 5]], "pruning_steps": [1, 2], "rho": [0.1]},
        {"random_state": [1, 2], "loss": ["log_loss", "squared_error"]},
        {"class_weight": [None, {0: 5}], "n_networks": [1, 3]},
    ]
    compare(small(SparseSemiAutoencoderClassifier), grid, *wine)


def test_stacks_are_cut_to_size(wine, monkeypatch, pretrainings):
    monkeypatch.setattr(_stacking, "_STACK_VALUES", 1)
    compare(small(), GRID, *wine, refit=False)
    assert max(pretrainings) == 2


def test_pretrains_once_per_lambda_and_fold(wine, pretrainings):
    grid = {**GRID, "max_iter": [2, 3]}
    SparsitySearchCV(small(n_networks=1), grid, cv=CV, refit=False).fit(*wine)
    assert pretrainings == [2, 2]


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_pipeline_with_steps_before_and_after(wine, n_jobs):
    steps = [("scale", StandardScaler()), ("rbm", small(SparseRBMTransformer))]
    pipeline = Pipeline([*steps, ("last", LogisticRegression())])
    grid = {
        "scale": [StandardScaler(), "passthrough"],
        "rbm__lambda_kl": [0, 1],
        "last__C": [0.1, 1],
    }
    weights = {"rbm__sample_weight": np.arange(178) % 3}
    search = compare(pipeline, grid, *wine, weights, n_jobs=n_jobs)
    assert search.predict(wine[0]).shape == (178,)


def test_two_of_our_steps_a_nested_one_and_none(wine):
    both = Pipeline([("rbm", small(SparseRBMTransformer)), ("net", small())])
    compare(both, {"rbm__rho": [0.1, 0.3], "net__tau_l1": [0, 0.01]}, *wine)
    inner = make_column_transformer((small(SparseRBMTransformer), [0, 1, 2]))
    nested = Pipeline([("columns", inner), ("last", LogisticRegression())])
    compare(nested, {"columns__sparserbmtransformer__rho": [0.1, 0.3]}, *wine)


def test_groups_weights_and_several_metrics(wine):
    fit = {"groups": np.arange(178) % 7, "sample_weight": np.arange(178) % 3}
    scoring = {"log": "neg_log_loss", "accuracy": "accuracy"}
    compare(small(), GRID, *wine, fit, cv=GroupKFold(2), scoring=scoring, refit="log")


def test_metadata_routing_with_transform_input(cancer):
    X, y = cancer
    with sklearn.config_context(enable_metadata_routing=True):
        requests = dict.fromkeys(
            ["X_val", "y_val", "X_unlabeled", "sample_weight"], True
        )
        network = small().set_fit_request(**requests, groups=False)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = Pipeline(
            [("scale", scaler), ("net", network)],
            transform_input=["X_val", "X_unlabeled"],
        )
        fit = {"X_val": X[300:400], "y_val": y[300:400], "X_unlabeled": X[400:]}
        fit["sample_weight"] = np.arange(300) % 4
        scorer = get_scorer("neg_log_loss").set_score_request(sample_weight=True)
        compare(
            pipeline, {"net__tau_l1": [0, 0.01]}, X[:300], y[:300], fit, scoring=scorer
        )


class ReversingNetwork(SRSDNNClassifier):
    def fit(self, X, y):
        return super().fit(X, y[::-1])


class ReversingPipeline(Pipeline):
    def fit(self, X, y):
        return super().fit(X, y[::-1])


@pytest.mark.parametrize(
    "pipeline",
    [
        Pipeline([("net", small(ReversingNetwork))]),
        ReversingPipeline([("net", small())]),
    ],
)
def test_a_subclass_keeps_its_own_fit(pipeline, wine):
    ours, theirs = (
        kind(pipeline, {"net__tau_l1": [0, 0.01]}, cv=CV).fit(*wine).cv_results_
        for kind in (SparsitySearchCV, GridSearchCV)
    )
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


def test_sparsity_is_the_scorers(wine):
    pipeline, grid = (
        make_pipeline(StandardScaler(), small()),
        {"srsdnnclassifier__tau_l1": [0, 0.01]},
    )
    ours = SparsitySearchCV(pipeline, grid, cv=CV).fit(*wine)
    theirs = GridSearchCV(
        pipeline, grid, cv=CV, scoring=response_sparsity_scorer, n_jobs=2
    )
    expected = theirs.fit(*wine).cv_results_["mean_test_score"]
    assert_allclose(ours.cv_results_["mean_test_sparsity"], expected)
    assert expected[1] > expected[0]


@pytest.mark.parametrize(
    "grid",
    [
        {"learning_rate_init": [0.01, 1e6, 0.02]},
        {"pretrain_learning_rate": [0.01, 1e6, 0.02]},
        {"rho": [0.1, -1, 0.2]},
        {"hidden_layer_sizes": [(4,), (0,), (5,)]},
    ],
)
def test_a_failure_leaves_its_neighbours_untouched(grid, wine):
    with pytest.warns(FitFailedWarning, match="2 fits failed"):
        search = compare(small(), grid, *wine, error_score=-9)
    assert search.cv_results_["mean_test_score"][1] == -9
    with pytest.raises(ValueError, match=next(iter(grid))):
        SparsitySearchCV(small(), grid, cv=CV, error_score="raise").fit(*wine)


def test_an_interrupt_is_not_scored(wine, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Pretraining, "run", interrupt)
    search = SparsitySearchCV(small(), GRID, cv=CV)
    with pytest.raises(KeyboardInterrupt):
        search.fit(*wine)
    assert not hasattr(search, "cv_results_")


def test_sparsest_within_one_standard_error(wine):
    folds = np.array([[0.8, 1.0], [0.81, 0.81], [0.79, 0.79], [np.nan, np.nan]])
    results = {f"split{k}_test_f1": column for k, column in enumerate(folds.T)}
    results |= {"mean_test_f1": folds.mean(axis=1), "std_test_f1": folds.std(axis=1)}
    results["mean_test_sparsity"] = np.array([0.1, 0.5, 0.9, np.nan])
    rule = SparsitySearchCV.sparsest_within_one_se
    assert rule(results, metric="f1") == 1
    search = SparsitySearchCV(small(), GRID, cv=CV, scoring=["accuracy"])
    search.set_params(refit=partial(rule, metric="accuracy")).fit(*wine)
    assert search.best_index_ == rule(search.cv_results_, "accuracy")


def test_progress_bar(wine, capsys):
    SparsitySearchCV(small(), GRID, cv=CV, verbose=1).fit(*wine)
    assert "8/8" in capsys.readouterr().out


def test_memory_is_keyed_on_data_and_pretraining_parameters(
    wine, tmp_path, pretrainings
):
    X, y = wine
    expected = small(tau_l1=0.01).fit(X, y).predict_proba(X)
    model = small(memory=str(tmp_path)).fit(X, y)
    assert_array_equal(
        model.set_params(tau_l1=0.01).fit(X, y).predict_proba(X), expected
    )
    model.set_params(max_iter=3, dropout=0.3).fit(X, y[::-1])
    assert len(pretrainings) == 2
    changes = [{"rho": 0.2}, {"batch_size": 7}, {"cd_steps": 2}, {"random_state": 1}]
    for change in [*changes, {"random_state": None}, {"random_state": None}]:
        clone(model).set_params(**change).fit(X, y)
    model.fit(X[::-1], y)
    model.fit(X, y, sample_weight=np.arange(178) + 1)
    model.fit(X, y, X_unlabeled=X[::5])
    assert len(pretrainings) == 11


def test_scikit_learns_own_searches(wine, tmp_path):
    model = small(memory=str(tmp_path), max_iter=20)
    halving = HalvingGridSearchCV(
        model, GRID, resource="max_iter", max_resources=30, cv=CV
    )
    for search in (halving, RandomizedSearchCV(model, GRID, n_iter=2, cv=CV)):
        assert search.fit(*wine).best_score_ > 0.85
    _, scores = validation_curve(
        model, *wine, param_name="tau_l1", param_range=[0, 1e-3], cv=CV
    )
    assert scores.min() > 0.85


def test_a_failure_in_shared_work_is_blamed_on_its_owner(wine):
    fit, grid = {"net__groups": np.zeros(178)}, {"net__early_stopping": [True, False]}
    pipeline = Pipeline([("net", small())])
    with pytest.warns(FitFailedWarning, match="2 fits failed"):
        compare(pipeline, grid, *wine, fit, error_score=-9)
