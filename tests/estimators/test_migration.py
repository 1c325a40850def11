"""The rows of the manual's migration tables, checked by running both libraries."""

import numpy as np
import pytest
from helpers import noisy_sum, output, small
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.neural_network import BernoulliRBM, MLPClassifier, MLPRegressor

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier, SRSDNNRegressor

pytestmark = pytest.mark.filterwarnings(
    "ignore:Stochastic Optimizer:sklearn.exceptions.ConvergenceWarning"
)

PLAIN = {
    "n_networks": 1,
    "pretrain_iter": 0,
    "tau_kl": 0,
    "tau_l1": 0,
    "dropout": 0,
    "preprocessing": None,
}
SHARED = {
    "hidden_layer_sizes": (6, 5),
    "alpha": 0,
    "batch_size": 200,
    "learning_rate": "constant",
    "early_stopping": False,
    "random_state": 0,
}
X, Y = noisy_sum(200)
TARGETS = {
    "three classes": (SRSDNNClassifier, X[:, :3].argmax(axis=1)),
    "multilabel": (SRSDNNClassifier, 1 * (X[:, :3] > 0)),
    "standardised": (SRSDNNRegressor, (Y - Y.mean()) / Y.std()),
}


def twins(kind, y, momentum=0.9, **params):
    """Return an unfitted network, and an MLP that will start from the same weights."""
    ours = kind(momentum=momentum, **PLAIN, **SHARED, **params)
    start = kind(**ours.get_params() | {"learning_rate_init": 1e-20, "max_iter": 1})
    start.fit(X, y)
    mlp = (MLPClassifier if is_classifier(ours) else MLPRegressor)(**SHARED, **params)
    mlp.set_params(momentum=momentum, beta_1=momentum, beta_2=0.99, warm_start=True)
    mlp.set_params(nesterovs_momentum=False).fit(X, y)
    mlp.coefs_ = [weights.astype(float) for weights in start.coefs_]
    # A bias of 1e-20 rather than 0 would turn a rectified unit on.
    mlp.intercepts_ = [biases.astype(float).round(12) for biases in start.intercepts_]
    mlp.loss_curve_ = []
    return ours, mlp


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh"])
@pytest.mark.parametrize("solver, rate", [("sgd", 0.05), ("adam", 0.01)])
@pytest.mark.parametrize("momentum", [0.5, 0.9])
def test_a_plain_network_trains_as_the_mlp_does(
    target, activation, solver, rate, momentum
):
    kind, y = TARGETS[target]
    params = {"activation": activation, "solver": solver, "learning_rate_init": rate}
    ours, mlp = twins(kind, y, momentum, max_iter=8, **params)
    assert_allclose(ours.fit(X, y).loss_curve_, mlp.fit(X, y).loss_curve_, rtol=1e-3)
    assert ours.n_iter_ == mlp.n_iter_ == 8
    for found, expected in zip(
        ours.coefs_ + ours.intercepts_, mlp.coefs_ + mlp.intercepts_, strict=True
    ):
        assert_allclose(found, expected, atol=2e-3)
    assert_allclose(output(ours, X), output(mlp, X), atol=2e-3)


def test_two_classes_have_two_outputs_and_the_mlps_loss():
    ours = SRSDNNClassifier(max_iter=1, learning_rate_init=1e-20, **PLAIN, **SHARED)
    mlp = MLPClassifier(max_iter=1, warm_start=True, **SHARED).fit(X, Y > 0)
    *hidden, last = ours.fit(X, Y > 0).coefs_
    assert (last.shape[1], mlp.coefs_[-1].shape[1]) == (2, 1)
    mlp.coefs_ = [*map(np.copy, hidden), np.diff(last)]
    mlp.intercepts_ = [
        *map(np.copy, ours.intercepts_[:-1]),
        np.diff(ours.intercepts_[-1]),
    ]
    assert ours.loss_curve_ == pytest.approx(mlp.fit(X, Y > 0).loss_curve_[-1:], 1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("n_targets", [1, 3])
def test_a_regressors_loss_is_summed_over_its_scaled_targets(loss, n_targets):
    y = np.random.default_rng(0).poisson([3, 20, 100][:n_targets], (200, n_targets))
    y = y.squeeze()
    offset, scale = (0, y.mean(0)) if loss == "poisson" else (y.mean(0), y.std(0))
    ours, mlp = twins(
        SRSDNNRegressor, y, loss=loss, max_iter=1, learning_rate_init=1e-9
    )
    ours.fit(X, y)
    mlp.fit(X, (y - offset) / scale)
    assert_allclose(ours.predict(X), mlp.predict(X) * scale + offset, rtol=1e-4)
    # The MLP averages squared errors over the targets, but sums Poisson deviances.
    factor = 1 if loss == "poisson" else n_targets
    # The MLP starts from the calibrated bias, with which our first fit has ended.
    ours.set_params(warm_start=True).fit(X, y)
    assert ours.loss_curve_[-1] == pytest.approx(factor * mlp.loss_curve_[0], rel=1e-4)


def test_the_mlp_waits_one_epoch_more():
    params = {"early_stopping": True, "n_iter_no_change": 4, "max_iter": 200}
    ours = small(SRSDNNRegressor, **params).fit(X, Y)
    mlp = MLPRegressor(tol=0, learning_rate_init=0.02, random_state=0, **params)
    assert ours.n_iter_ == ours.best_iter_ + 4
    assert mlp.fit(X, Y).n_iter_ == (np.argmax(mlp.validation_scores_) + 1) + 5


def test_only_the_mlp_stops_on_its_training_loss():
    params = {"n_iter_no_change": 2, "max_iter": 20, "learning_rate_init": 1e-9}
    ours = SRSDNNRegressor(**PLAIN, **SHARED, **params).fit(X, Y)
    mlp = MLPRegressor(**SHARED, **params).fit(X, Y)
    assert (ours.n_iter_, mlp.n_iter_) == (20, 4)
    assert (ours.validation_scores_, mlp.validation_scores_) == ([], None)


def test_only_the_mlp_forgets_its_epochs_and_optimiser_in_a_warm_start():
    kind, y = TARGETS["three classes"]
    params = {"solver": "sgd", "learning_rate_init": 0.1}
    whole, _ = twins(kind, y, max_iter=6, **params)
    ours, mlp = twins(kind, y, max_iter=3, **params)
    ours.set_params(warm_start=True).fit(X, y).fit(X, y)
    assert (ours.n_iter_, mlp.fit(X, y).fit(X, y).n_iter_) == (6, 3)
    assert_allclose(ours.loss_curve_, whole.fit(X, y).loss_curve_)
    assert_allclose(mlp.loss_curve_[:4], whole.loss_curve_[:4], rtol=1e-5)
    assert mlp.loss_curve_[-1] > whole.loss_curve_[-1] + 1e-3


def test_what_the_mlp_has_and_the_networks_lack():
    ours, mlp = small().fit(X, Y > 0), MLPClassifier(max_iter=1).fit(X, Y > 0)
    assert mlp.get_params().keys() - ours.get_params().keys() == {
        *("beta_1", "beta_2", "epsilon", "max_fun", "nesterovs_momentum", "power_t"),
        *("shuffle", "tol", "validation_fraction"),
    }
    assert {n for n in vars(mlp) if n.endswith("_") and not hasattr(ours, n)} == {
        *("best_loss_", "best_validation_score_", "loss_", "n_layers_"),
        *("out_activation_", "t_"),
    }


@pytest.fixture
def bits(digits):
    return 1.0 * (digits[0][:, 16:40] > 8)


def plain_rbm(rate):
    return SparseRBMTransformer(
        16, visible_units="bernoulli", persistent=True, solver="sgd", momentum=0,
        learning_rate="constant", learning_rate_init=rate, batch_size=10, max_iter=10,
        lambda_kl=0, lambda_l1=0, lambda_decay=0, preprocessing=None, random_state=0,
    )  # fmt: skip


@pytest.mark.parametrize("rate", [0.05, 0.1])
def test_a_plain_rbm_learns_at_the_pace_of_bernoulli_rbm(rate, bits):
    # Both start alike, as larger first weights would give ours a head start.
    ours = plain_rbm(1e-20).set_params(max_iter=1).fit(bits)
    ours.components_ = np.random.default_rng(0).normal(0, 0.01, (16, 24))
    ours.intercept_visible_ = np.zeros(24)
    ours.set_params(**plain_rbm(rate).get_params() | {"warm_start": True}).fit(bits)
    theirs = BernoulliRBM(16, learning_rate=rate, random_state=0).fit(bits)
    sizes = [np.linalg.norm(model.components_) for model in (ours, theirs)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.1)
    expected = theirs.score_samples(np.tile(bits, (20, 1))).mean()
    assert ours.score(bits) == pytest.approx(expected, rel=0.1)


def test_an_rbms_attributes_and_methods_mean_what_bernoulli_rbms_do(bits):
    ours = plain_rbm(0.1).fit(bits)
    theirs = BernoulliRBM(16, n_iter=0, random_state=0).fit(bits)
    for name in ("components_", "intercept_hidden_", "intercept_visible_"):
        setattr(theirs, name, getattr(ours, name))
    assert_allclose(ours.transform(bits), theirs.transform(bits), atol=1e-6)
    copies = np.repeat(bits[:1], 50_000, axis=0)
    assert ours.score_samples(bits[:1])[0] == pytest.approx(
        theirs.score_samples(copies).mean(), rel=0.03
    )
    steps = ours.gibbs(copies, random_state=0), theirs.gibbs(copies)
    assert_allclose(*(step.mean(axis=0) for step in steps), atol=0.015)
    assert [step.dtype for step in steps] == [float, bool]
