"""Early stopping, resuming, streams, reuse, and what the penalties do."""

import pickle

import numpy as np
import pytest
import sklearn
from helpers import CLASSIFIERS, ESTIMATORS, output, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier, SRSDNNRegressor
from sksparse_dnn.metrics import dead_units


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_defaults_learn_raw_sorted_data(kind, digits):
    X, y = digits
    train = 2 * np.argsort(y[::2])
    models = [kind(random_state=seed).fit(X[train], y[train]) for seed in range(3)]
    assert np.mean([model.score(X[1::2], y[1::2]) for model in models]) > 0.96
    model = models[0]
    assert_array_equal(model.transform(X), model.hidden_responses(X)[-1])


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_one_seed_gives_one_result(kind, wine):
    first, again, other = (
        output(small(kind, random_state=seed).fit(*wine), wine[0]) for seed in (3, 3, 4)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_the_first_network_does_not_depend_on_the_others(wine):
    alone, among = (
        small(n_networks=n, early_stopping=False).fit(*wine) for n in (1, 3)
    )
    assert_array_equal(alone.transform(wine[0]), among.transform(wine[0]))
    assert not np.allclose(alone.predict_proba(wine[0]), among.predict_proba(wine[0]))


@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh"])
def test_tau_keeps_responses_sparse(activation, digits):
    plain = small(activation=activation, tau_kl=0, tau_l1=0, max_iter=20)
    penalised = clone(plain).set_params(tau_kl=0.01, tau_l1=0.005)
    without, with_tau = (
        np.hstack(model.fit(*digits).hidden_responses(digits[0]))
        for model in (plain, penalised)
    )
    assert np.abs(with_tau).mean() < 0.7 * np.abs(without).mean()


def test_default_penalties_act_without_killing_units(digits):
    model = SRSDNNClassifier(n_networks=1, random_state=0).fit(*digits)
    plain = (
        clone(model)
        .set_params(lambda_kl=0, lambda_l1=0, tau_kl=0, tau_l1=0)
        .fit(*digits)
    )
    assert (model.response_sparsity_ > plain.response_sparsity_ + 0.05).all()
    assert max(map(dead_units, model.hidden_responses(digits[0]))) < 0.1


def test_l1_on_weights_makes_exact_zeros(digits):
    model = small(l1_target="weights", tau_l1=0.005)
    assert np.mean(model.fit(*digits).coefs_[0] == 0) > 0.1


def test_the_best_epoch_is_restored():
    X, y = make_classification(600, 30, flip_y=0.4, random_state=0)
    model = small(
        max_iter=200, n_iter_no_change=5, n_networks=1, learning_rate="constant"
    )
    model.fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    curve = model.validation_loss_curve_
    assert model.n_iter_ == len(curve) == model.best_iter_ + 5 == np.argmin(curve) + 6
    brier = np.sum((model.predict_proba(X[300:]) - np.eye(2)[y[300:]]) ** 2) / 300
    assert brier == pytest.approx(min(curve), rel=1e-4)
    assert (
        model.score(X[300:], y[300:]) == model.validation_scores_[model.best_iter_ - 1]
    )


def test_without_early_stopping_all_epochs_run(cancer):
    model = small(early_stopping=False, n_iter_no_change=1, max_iter=25).fit(*cancer)
    assert model.n_iter_ == len(model.loss_curve_) == 25
    assert model.validation_scores_ == []


def test_held_out_labels_are_not_learned_from(cancer):
    X, y = cancer
    fold = np.where(np.arange(len(y)) < 200, 0, -1)
    flipped = np.where(fold == 0, 1 - y, y)
    model = small(validation=PredefinedSplit(fold), max_iter=1, batch_size=4).fit(
        X, flipped
    )
    assert model.score(X, y) > 0.9 and model.validation_scores_[0] < 0.15


@pytest.mark.parametrize("validation", [0.3, GroupKFold(3)])
def test_the_epoch_is_chosen_on_unseen_groups(validation):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 8)
    X, y = rng.normal(size=(60, 10))[groups], rng.integers(2, size=60)[groups]
    # Exact copies would stay together even without groups.
    X += 0.01 * rng.normal(size=X.shape)
    params = {"max_iter": 40, "n_iter_no_change": 40, "early_stopping": True}
    grouped = small(validation=validation, **params).fit(X, y, groups=groups)
    leaky = small(validation=0.3, **params).fit(X, y)
    assert grouped.validation_scores_[-1] < 0.75 < 0.9 < leaky.validation_scores_[-1]
    with pytest.raises(ValueError, match="group-aware"), pytest.warns(UserWarning):
        small(validation=KFold(3, shuffle=True, random_state=0)).fit(
            X, y, groups=groups
        )


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_warm_start_goes_on_where_it_stopped(kind, solver, wine):
    params = {"learning_rate": "constant", "solver": solver, "batch_size": 20}
    if "early_stopping" in kind().get_params():
        params["early_stopping"] = False
    if "persistent" in kind().get_params():
        params["persistent"] = True
    whole = small(kind, max_iter=6, **params).fit(*wine)
    half = small(kind, max_iter=3, warm_start=True, **params).fit(*wine)
    resumed = pickle.loads(pickle.dumps(half)).fit(*wine)
    assert_array_equal(output(resumed, wine[0]), output(whole, wine[0]))
    assert resumed.loss_curve_ == whole.loss_curve_


@pytest.mark.parametrize(
    "change",
    [
        {"hidden_layer_sizes": (3,)},
        {"activation": "tanh"},
        {"n_networks": 5},
        {"preprocessing": None},
    ],
)
def test_warm_start_refuses_another_shape(change, wine):
    model = small(warm_start=True).fit(*wine)
    with pytest.raises(ValueError, match=next(iter(change))):
        model.set_params(**change).fit(*wine)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_stream_learns_classes_and_columns_that_its_first_batch_lacks(kind, digits):
    X, y = digits
    model = kind(n_networks=1, random_state=0)
    model.partial_fit(
        X[y < 5][:300] * (np.arange(64) < 32), y[y < 5][:300], classes=range(10)
    )
    for rows in np.array_split(
        np.random.default_rng(0).integers(1500, size=20_000), 40
    ):
        model.partial_fit(X[rows], y[rows])
    assert model.score(X[1500:], y[1500:]) > 0.88
    assert model.feature_importances_[32:].sum() > 0.1
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_partial_fit_after_fit_and_with_zero_weights(kind, cancer):
    X, y = cancer
    model = small(kind).fit(X, y)
    before, n_iter = output(model, X), model.n_iter_
    model.partial_fit(X[:9], y[:9], sample_weight=np.zeros(9))
    assert_array_equal(output(model, X), before)
    model.partial_fit(X[:1], y[:1]).partial_fit(X, y)
    assert model.n_iter_ == n_iter + 2
    assert 0 < np.abs(output(model, X) - before).mean() < 0.2


def test_partial_fit_checks_the_classes(wine):
    X, y = wine
    with pytest.raises(ValueError, match="classes must be passed"):
        small().partial_fit(X, y)
    with pytest.raises(ValueError, match=r"doesn't have: \[2\]"):
        small().partial_fit(X, y, classes=[0, 1])


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_sgd_keeps_the_columns_that_it_needs(kind):
    X, y = make_classification(
        1500, 16, n_informative=16, n_redundant=0, n_classes=20,
        n_clusters_per_class=1, class_sep=2, random_state=0,
    )  # fmt: skip
    model = kind((64,), solver="sgd", n_networks=1, random_state=0)
    assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.85


def test_unlabelled_rows_help(digits):
    X, y = digits
    order = np.random.default_rng(0).permutation(len(y))
    few, unlabeled, test = np.split(order, [80, 1200])
    plain, helped = (
        SRSDNNClassifier((64,), n_networks=4, random_state=0)
        .fit(X[few], y[few], X_unlabeled=extra)
        .score(X[test], y[test])
        for extra in (None, X[unlabeled])
    )
    assert helped > plain + 0.01


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()])
@pytest.mark.parametrize("data", ["wine", "cancer", "digits"])
def test_unlabelled_rows_that_skipped_the_scaler_are_refused(scaler, data, request):
    X, y = request.getfixturevalue(data)
    pipeline = Pipeline([("scale", clone(scaler)), ("net", small(max_iter=1))])
    with pytest.raises(ValueError, match=r"transform_input=\['X_val', 'X_unlabeled'"):
        pipeline.fit(X[::2], y[::2], net__X_unlabeled=X[1::2])
    pipeline.fit(X[::2], y[::2], net__X_unlabeled=pipeline[0].transform(X[1::2]))
    # Self-training is a stage of its own.
    assert pipeline[1].n_iter_ == 2


def test_a_pipeline_scales_the_validation_rows(wine):
    X, y = wine
    with sklearn.config_context(enable_metadata_routing=True):
        network = small(n_networks=1).set_fit_request(X_val=True, y_val=True)
        pipeline = Pipeline([("scale", StandardScaler()), ("net", network)])
        pipeline.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    kept = network.validation_scores_[network.best_iter_ - 1]
    assert kept == pipeline.score(X[1::2], y[1::2]) > 0.9


def test_validation_rows_are_scored_without_early_stopping(wine):
    X, y = wine
    plain, scored = (small(n_networks=1, early_stopping=False) for _ in range(2))
    scored.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    assert_array_equal(output(scored, X), output(plain.fit(X[::2], y[::2]), X))
    assert len(scored.validation_scores_) == scored.best_iter_ == plain.n_iter_
    assert scored.validation_scores_[-1] == scored.score(X[1::2], y[1::2])


@pytest.mark.parametrize("params", [{}, {"weight_sparsity": 0.5}], ids=str)
def test_a_huge_max_iter_leaves_the_end_to_early_stopping(params):
    X, y = make_friedman1(3000, noise=1, random_state=1)
    usual, huge = (
        SRSDNNRegressor(max_iter=n, random_state=0, **params).fit(X[:1000], y[:1000])
        for n in ("auto", 100_000)
    )
    errors = [1 - model.score(X[1000:], y[1000:]) for model in (usual, huge)]
    assert errors[1] < 1.25 * errors[0]
    assert huge.n_iter_ < 500


@pytest.mark.parametrize("name", ["coefs_", "intercepts_"])
def test_an_edit_to_the_weights_is_refused(name, wine):
    model = small(max_iter=1).fit(*wine)
    with pytest.raises(ValueError, match="read-only"):
        getattr(model, name)[0][...] = 0
    with pytest.raises(ValueError, match="read-only"):
        getattr(model, name)[0] = 0
    with pytest.raises(AttributeError):
        setattr(model, name, [])


@pytest.mark.parametrize("donor", [small(SparseRBMTransformer), small()])
@pytest.mark.parametrize("data", ["digits", "cancer"])
def test_pretrained_layers_are_reused_for_new_labels(donor, data, request):
    X, y = request.getfixturevalue(data)
    donor = clone(donor).fit(X, y)
    before = donor.transform(X)
    activation = getattr(donor, "activation", "logistic")
    model = SRSDNNClassifier(
        pretrained=FrozenEstimator(donor), activation=activation, random_state=0
    )
    still = clone(model).set_params(learning_rate_init=1e-20, max_iter=1)
    assert_allclose(still.fit(X[:99], y[:99] % 2).transform(X), before, atol=1e-5)
    assert model.fit(X, y % 2).score(X, y % 2) > 0.93
    assert_array_equal(donor.transform(X), before)
    with pytest.raises(ValueError, match="FrozenEstimator"):
        clone(SRSDNNClassifier(pretrained=donor)).fit(X, y)
    with pytest.raises(ValueError, match="hidden_layer_sizes"):
        model.set_params(hidden_layer_sizes=(5,)).fit(X, y)


@pytest.mark.parametrize("n_rows", [1, 5, 200])
def test_partial_fit_keeps_what_a_fit_has_learned(n_rows, digits):
    X, y = digits
    model = SRSDNNClassifier(n_networks=1, random_state=0).fit(X[:500], y[:500])
    before = model.score(X[500:], y[500:])
    for rows in np.random.default_rng(0).integers(500, size=(20, n_rows)):
        model.partial_fit(X[rows], y[rows])
    assert model.score(X[500:], y[500:]) > before - 0.02


@pytest.mark.parametrize("n_rows", [1, 2])
def test_a_tiny_first_batch_does_not_make_columns_binary(n_rows):
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = small(SparseRBMTransformer)
    assert clone(model).partial_fit(X[:n_rows]).visible_units_ == "gaussian"
    assert clone(model).partial_fit(X[:n_rows] > 0).visible_units_ == "bernoulli"


def test_one_group_turns_automatic_early_stopping_off(cancer):
    groups = np.zeros(len(cancer[1]))
    assert not small().fit(*cancer, groups=groups).settings_["early_stopping"]
    with pytest.raises(ValueError, match="2 groups"):
        small(early_stopping=True).fit(*cancer, groups=groups)


def test_narrow_rows_that_skipped_the_scaler_are_refused(wine):
    X, y = StandardScaler().fit_transform(wine[0]), wine[1]
    with pytest.raises(ValueError, match="transform_input"):
        small().fit(X, y, X_unlabeled=X / 100)


def test_later_rows_of_a_time_series_are_a_valid_x_val():
    noise = np.random.default_rng(0).normal(size=1000)
    X = np.c_[np.arange(1000), noise, np.cumsum(noise**2)]
    y = X[:, 1] > 0
    model = small().fit(X[:960], y[:960], X_val=X[960:], y_val=y[960:])
    assert max(model.validation_scores_) > 0.9


def test_the_splitter_is_unused_without_early_stopping(wine):
    model = small(early_stopping=False, validation=GroupKFold(30), n_networks="auto")
    assert model.fit(*wine).settings_["n_networks"] < 30


def test_the_best_epoch_of_a_regressor_is_scored_by_r2(wine):
    X, y = wine[0][:, 1:], wine[0][:, 0]
    model = small(SRSDNNRegressor, n_networks=1).fit(
        X[::2], y[::2], X_val=X[1:99:2], y_val=y[1:99:2]
    )
    best = model.validation_scores_[model.best_iter_ - 1]
    assert best == pytest.approx(model.score(X[1:99:2], y[1:99:2]), abs=1e-4)


def test_the_best_epoch_is_judged_with_weights(cancer):
    X, y = cancer[0][:, :2], cancer[1]
    weights, fold = 1 + np.arange(len(y)) % 5, np.arange(len(y)) % 2 - 1
    model = small(validation=PredefinedSplit(fold), n_networks=1, class_weight={0: 4})
    best = model.fit(X, y, weights).validation_scores_[model.best_iter_ - 1]
    both = weights * np.where(y == 0, 4, 1)
    assert best == pytest.approx(model.score(X[1::2], y[1::2], both[1::2]))


def test_the_best_epoch_keeps_a_running_mean_of_the_weights(wine):
    X, y = wine
    params = {"learning_rate": "constant", "batch_size": 500, "preprocessing": None}
    model = small(pretrain_iter=0, learning_rate_init=1e-4, max_iter=50, **params)
    model.fit(X / 1000, y, X_val=X / 1000, y_val=y)
    assert model.best_iter_ == 50
    stepper = clone(model).set_params(max_iter=1, warm_start=True, early_stopping=False)
    mean = 0
    for _ in range(50):
        # 4% of 50 steps is 2, so each step has a weight of a half.
        mean = (mean + stepper.fit(X / 1000, y).coefs_[-1]) / 2
    assert_allclose(model.coefs_[-1], mean, atol=1e-6)
