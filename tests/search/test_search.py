import pickle
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import sklearn
from helpers import ESTIMATORS, small
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.callback import ProgressBar, ScoringMonitor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning, InconsistentVersionWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    KFold,
    ParameterGrid,
    RandomizedSearchCV,
    validation_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SparsitySearchCV,
    SRSDNNClassifier,
    SRSDNNRegressor,
)
from sksparse_dnn._ensemble.pretraining import pretrain
from sksparse_dnn._search.planning import plan_jobs
from sksparse_dnn._threads import thread_pool
from sksparse_dnn.metrics import column_sparsity_scorer, response_sparsity_scorer

CV = KFold(2, shuffle=True, random_state=0)
GRID = {"lambda_kl": [0, 0.3], "tau_l1": [0, 0.01]}
RULE = SparsitySearchCV.sparsest_within_one_se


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
        elif key.startswith("param_"):
            assert ours.cv_results_[key].dtype == expected.dtype
            assert repr(ours.cv_results_[key].tolist()) == repr(expected.tolist())
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for name in ("best_index_", "best_score_", "best_params_", "multimetric_"):
        assert_equal(getattr(ours, name, None), getattr(theirs, name, None))
    return ours


@pytest.fixture
def pretrainings(monkeypatch):
    """One entry for each ensemble that is really pre-trained."""
    calls = []

    def spy(recipe, *args):
        calls.extend([None] * (recipe.member == 0))
        return pretrain(recipe, *args)

    for module in ("fitting", "member"):
        monkeypatch.setattr(f"sksparse_dnn._ensemble.{module}.pretrain", spy)
    return calls


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("l1_target", ["responses", "weights"])
def test_each_candidate_is_as_if_trained_alone(kind, l1_target, wine):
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
def test_candidates_stop_prune_and_decay_on_their_own(params, cancer):
    grid = {"tau_kl": [0, 0.01], "alpha": [0, 1], "learning_rate_init": [0.002, 0.03]}
    compare(small(**params), grid, *cancer, return_train_score=True)


def test_any_other_parameter_works(wine):
    grid = [
        {"hidden_layer_sizes": [(4,), [6, 5]], "pruning_steps": [1, 2], "rho": [0.1]},
        {"random_state": [1, 2], "loss": ["log_loss", "squared_error"]},
        {"class_weight": [None, {0: 5}], "n_networks": [1, 3]},
    ]
    compare(small(SparseSemiAutoencoderClassifier), grid, *wine)


def test_pretrains_once_per_lambda_and_fold(wine, pretrainings):
    grid = {**GRID, "max_iter": [2, 3]}
    SparsitySearchCV(small(n_networks=1), grid, cv=CV, refit=False).fit(*wine)
    assert len(pretrainings) == 4


class Subclass(SRSDNNClassifier):
    def fit(self, X, y):
        return super().fit(X, y)


@pytest.mark.parametrize(
    "network", [small(), small(Subclass), small(random_state=None)]
)
def test_pretraining_is_shared_in_a_pipeline(network, wine, pretrainings):
    pipeline = Pipeline([("scale", StandardScaler()), ("net", network)])
    # Equal floats that are distinct objects, as after pickling.
    grid = [{"net__rho": [float("0.1")], "net__tau_l1": [tau]} for tau in (0, 0.01)]
    SparsitySearchCV(pipeline, grid, cv=CV, refit=False).fit(*wine)
    assert len(pretrainings) == 2


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_pipeline_with_steps_before_and_after(wine, n_jobs):
    steps = [("scale", StandardScaler()), ("rbm", small(SparseRBMTransformer))]
    pipeline = Pipeline([*steps, ("last", LogisticRegression())])
    grid = {
        "scale": [StandardScaler(), "passthrough"],
        "rbm__lambda_kl": [0, 1],
        "last__alpha": [0.1, 1e-3],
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
    # Without routing, GridSearchCV keeps the groups from the networks' early stopping.
    model = small(early_stopping=False)
    compare(model, GRID, *wine, fit, cv=GroupKFold(2), scoring=scoring, refit="log")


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
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(SRSDNNClassifier, "fit", interrupt)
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
    model.set_params(max_iter=3, dropout=0.3, tau_l1=0).fit(X, y[::-1])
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


def test_a_precomputed_kernel_may_be_set_by_the_grid(wine):
    X, y = StandardScaler().fit_transform(wine[0]), wine[1]
    compare(
        SVC(), {"kernel": ["precomputed"], "C": [0.01, 1]}, X @ X.T, y, scoring=None
    )


def test_steps_that_work_in_place(wine):
    steps = [("first", StandardScaler(copy=False)), ("next", MinMaxScaler(copy=False))]
    pipeline = Pipeline([*steps, ("net", small())])
    grid = {"next__feature_range": [(0, 1), (-5, 9)], "net__tau_l1": [0, 0.01]}
    options = {"refit": False, "scoring": "neg_log_loss", "cv": CV}
    ours = compare(pipeline, grid, *wine, **options).cv_results_
    pipeline.set_params(first__copy=True, next__copy=True)
    copied = SparsitySearchCV(pipeline, grid, **options).fit(*wine).cv_results_
    assert_array_equal(ours["mean_test_sparsity"], copied["mean_test_sparsity"])


@pytest.fixture
def scalings(monkeypatch):
    """The sample weights of each fit of a StandardScaler."""
    calls, fit = [], StandardScaler.fit

    def spy(self, X, y=None, sample_weight=None):
        calls.append(sample_weight)
        return fit(self, X, y, sample_weight)

    monkeypatch.setattr(StandardScaler, "fit", spy)
    return calls


def test_fixed_steps_are_fitted_once_with_their_metadata(wine, scalings):
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight="scaling")
        steps = [("skip", "passthrough"), ("range", MinMaxScaler()), ("scale", scaler)]
        pipeline = Pipeline([*steps, ("net", small())])
        grid, fit = {"net__tau_l1": [0, 0.001, 0.01]}, {"scaling": np.arange(178) % 3}
        SparsitySearchCV(pipeline, grid, cv=CV, refit=False).fit(*wine, **fit)
        assert [len(weights) for weights in scalings] == [89, 89]
        compare(pipeline, grid, *wine, fit)


def test_a_pipelines_memory_is_used(wine, tmp_path, scalings):
    pipeline = make_pipeline(StandardScaler(), small(), memory=str(tmp_path))
    search = SparsitySearchCV(pipeline, {"srsdnnclassifier__rho": [0.1, 0.2]}, cv=CV)
    search.fit(*wine).fit(*wine)
    assert len(scalings) == 3
    assert search.best_estimator_.memory == str(tmp_path)


@pytest.mark.parametrize(
    "wrap, argument",
    [
        (lambda net: net, "groups"),
        (lambda net: Pipeline([("s", StandardScaler()), ("net", net)]), "net__groups"),
        (TransformedTargetRegressor, "groups"),
    ],
)
def test_groups_reach_early_stopping(wrap, argument, cancer):
    X, y, groups = cancer[0][:, 1:], cancer[0][:, 0], np.arange(569) % 20
    model, cv = wrap(small(SRSDNNRegressor, early_stopping=True)), GroupKFold(2)
    search = SparsitySearchCV(model, {}, cv=cv).fit(X, y, groups=groups)
    train, test = next(cv.split(X, y, groups))
    model.fit(X[train], y[train], **{argument: groups[train]})
    assert search.cv_results_["split0_test_score"][0] == model.score(X[test], y[test])
    model.fit(X, y, **{argument: groups})
    assert_array_equal(search.predict(X), model.predict(X))


@pytest.mark.parametrize("names", [["X_unlabeled"], ["X_val", "y_val"]])
def test_other_rows_are_never_sliced(names, cancer):
    X, y = (part[:200] for part in cancer)
    fit = {f"net__{name}": cancer[name == "y_val"][200:400] for name in names}
    model = Pipeline([("net", small())])
    search = SparsitySearchCV(model, {}, cv=CV, scoring="neg_log_loss").fit(X, y, **fit)
    train, test = next(CV.split(X))
    expected = search.scorer_(model.fit(X[train], y[train], **fit), X[test], y[test])
    assert search.cv_results_["split0_test_score"][0] == expected


def test_a_progress_bar_on_the_estimator(wine, capsys):
    model = small().set_callbacks(ProgressBar())
    search = SparsitySearchCV(model, {"rho": [0.1]}, cv=CV).fit(*wine)
    assert search.score(*wine) > 0.85 and "100%" in capsys.readouterr().out


def test_a_global_seed_repeats_an_unseeded_search(wine):
    search = SparsitySearchCV(small(random_state=None), GRID, cv=CV)
    sparsity = []
    for seed in (0, 0, 1):
        np.random.seed(seed)  # noqa: NPY002
        sparsity.append(search.fit(*wine).cv_results_["mean_test_sparsity"].tolist())
    assert sparsity[0] == sparsity[1] != sparsity[2]
    assert search.best_estimator_.random_state is None


@pytest.fixture
def pools(monkeypatch):
    """One entry for each pool that the search opens, which has two threads."""
    opened = []

    def two_threads():
        opened.append(None)
        return thread_pool(2)

    monkeypatch.setattr("sksparse_dnn._search.job.thread_pool", two_threads)
    return opened


def test_threads_keep_the_scores_the_configuration_and_the_filters(wine, pools):
    filters = list(warnings.filters)
    with sklearn.config_context(enable_metadata_routing=True):
        network = small().set_fit_request(sample_weight="weights")
        pipeline = Pipeline([("range", MinMaxScaler()), ("net", network)])
        grid = {f"net__{name}": values for name, values in GRID.items()}
        compare(pipeline, grid, *wine, {"weights": np.arange(178) % 3})
    assert len(pools) == 2 and warnings.filters == filters


@pytest.mark.parametrize(
    "steps, scoring, on_threads",
    [
        ([PCA(3), small()], ["accuracy"], True),
        ([small(), LogisticRegression()], None, False),
        ([FunctionTransformer(lambda X: X), small()], None, False),
        ([small(Subclass)], None, False),
        ([small(verbose=1)], None, False),
        (
            [small().set_callbacks(ScoringMonitor(scoring_train="accuracy"))],
            None,
            False,
        ),
        ([small()], lambda model, X, y: 0.0, False),
    ],
)
def test_only_known_code_runs_on_threads(steps, scoring, on_threads, wine, pools):
    pipeline = make_pipeline(*steps)
    grid = {name: [0, 0.01] for name in pipeline.get_params() if "tau_l1" in name}
    SparsitySearchCV(pipeline, grid, cv=CV, scoring=scoring, refit=False).fit(*wine)
    assert bool(pools) == on_threads


def test_jobs_keep_a_pretraining_together_and_its_candidates_apart():
    candidates = list(ParameterGrid({"alpha": [0, 1], "rho": [0.1, 0.2, 0.3, 0.4]}))
    jobs = plan_jobs([small()] * 8, candidates, n_splits=1, n_workers=2)
    rhos = [[candidates[index]["rho"] for index in job] for job in jobs]
    assert rhos == [[0.1, 0.2, 0.1, 0.2], [0.3, 0.4, 0.3, 0.4]]


def tied_results(name):
    """Four candidates of equal score, of which each measure prefers another."""
    return {
        "params": [{name: index} for index in range(4)],
        "mean_test_score": np.ones(4),
        "std_test_score": np.zeros(4),
        "mean_test_sparsity": np.array([0.9, 0.1, 0.1, 0.2]),
        "mean_test_weight_sparsity": np.array([0, 0.9, 0, 0]),
        "mean_test_column_sparsity": np.array([0, 0, 0.5, 0.5]),
    }


@pytest.mark.parametrize(
    "name, sparsity, expected",
    [
        ("tau_l1", "auto", 0),
        ("net__weight_sparsity", "auto", 1),
        ("max_features", "auto", 3),
        ("max_features", "activations", 0),
        ("tau_l1", "weights", 1),
        ("tau_l1", "columns", 2),
    ],
)
def test_the_rules_measure_of_sparsity(name, sparsity, expected):
    assert RULE(tied_results(name), sparsity=sparsity) == expected


def test_the_rule_prefers_a_pruned_network(cancer):
    model = TransformedTargetRegressor(small(SRSDNNRegressor))
    grid = {"regressor__weight_sparsity": [0, 0.8, 0.5]}
    search = SparsitySearchCV(model, grid, cv=CV, refit=RULE, scoring=lambda *_: 1.0)
    results = search.fit(*cancer).cv_results_
    assert search.best_index_ == 1
    assert_allclose(results["mean_test_weight_sparsity"], [0, 0.8, 0.5], atol=0.01)
    assert (results["mean_test_sparsity"] > 0).all()


def test_column_sparsity_is_the_share_outside_the_support(wine):
    model = small().fit(*wine)
    masked = type("Masked", (SRSDNNClassifier,), {"support_": np.arange(4) < 1})()
    assert column_sparsity_scorer(model, None) == 0
    assert column_sparsity_scorer(masked, None) == 0.75


def test_the_rule_refuses_what_it_cannot_measure(wine, scalings):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    with pytest.raises(ValueError, match="can't measure the sparsity"):
        SparsitySearchCV(model, {}, refit=RULE).fit(*wine)
    assert not scalings
    with pytest.raises(ValueError, match="did not measure"):
        RULE(SparsitySearchCV(model, {}).fit(*wine).cv_results_)
    results = tied_results("rho")
    with pytest.raises(ValueError, match="sparsity must be one of"):
        RULE(results, sparsity="typo")
    results["mean_test_sparsity"][2] = np.nan
    with pytest.raises(ValueError, match=r"\[2\] .* could not be measured"):
        RULE(results)


def test_a_search_saved_in_format_1_loads(wine):
    saved = Path(__file__).with_name("search_v1.pkl").read_bytes()
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        search, expected = pickle.loads(saved)
    assert_allclose(search.predict_proba(wine[0][::20]), expected, atol=1e-5)
    assert search.refit is RULE and RULE(search.cv_results_) == search.best_index_


def broken(model, X, y):
    raise ZeroDivisionError


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize("scoring", [broken, {"a": "accuracy", "b": broken}])
def test_a_scorer_that_fails_gives_the_error_score(scoring, wine):
    with pytest.warns(UserWarning, match="Scoring failed"):
        compare(small(), {}, *wine, scoring=scoring, refit=False)


def test_a_scorer_without_weights_is_named(wine):
    fit = {"sample_weight": np.arange(178) % 3}
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        compare(small(), {}, *wine, fit, scoring=lambda model, X, y: model.score(X, y))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"scoring": ["accuracy"]}, "refit must be set"),
        ({"scoring": lambda *_: {"a": 1}}, "refit must be set"),
        ({"scoring": lambda *_: [1]}, "must return a number"),
        ({"param_grid": {"rho": [-1]}}, "All the 2 fits failed"),
        ({"error_score": "typo"}, "error_score"),
    ],
)
def test_a_search_that_cannot_choose_says_why(options, message, wine):
    with pytest.raises(ValueError, match=message):
        SparsitySearchCV(small(), {}, cv=CV).set_params(**options).fit(*wine)


def test_a_failure_with_several_metrics(wine):
    options = {"scoring": ["accuracy", "neg_log_loss"], "refit": "accuracy"}
    options |= {"error_score": -9, "return_train_score": True}
    with pytest.warns(FitFailedWarning, match="2 fits failed"):
        search = compare(small(), {"rho": [-1, 0.1]}, *wine, **options)
    assert set(search.scorer_) == {"accuracy", "neg_log_loss"}


def test_a_second_fit_drops_old_results_but_not_other_attributes(wine):
    search = SparsitySearchCV(small(), {}, cv=CV).fit(*wine)
    search.scaler_ = "set by a subclass"
    search.set_params(refit=False).fit(*wine)
    assert search.scaler_ and not hasattr(search, "best_estimator_")
