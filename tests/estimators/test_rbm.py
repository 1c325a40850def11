import numpy as np
import pandas as pd
import pytest
from helpers import sigmoid, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM

from sksparse_dnn import SparseRBMTransformer


@pytest.mark.parametrize(
    "data, units", [("digits", "bernoulli"), ("cancer", "gaussian")]
)
@pytest.mark.parametrize("rho", [0.1, 0.2])
def test_the_mean_response_lands_near_rho(data, units, rho, request):
    X, _ = request.getfixturevalue(data)
    model = SparseRBMTransformer(rho=rho, random_state=0).fit(X)
    assert model.visible_units_ == units
    assert model.transform(X).mean() == pytest.approx(rho, rel=0.2)


@pytest.mark.parametrize("data", ["digits", "cancer"])
def test_reconstructions_are_in_the_units_of_x(data, request):
    X, _ = request.getfixturevalue(data)
    model = SparseRBMTransformer(random_state=0).fit(X)
    error = model.inverse_transform(model.transform(X)) - X
    assert np.mean(error**2) < 0.4 * X.var(axis=0).mean()
    assert model.gibbs(X, random_state=0).mean() == pytest.approx(X.mean(), rel=0.15)


def test_attributes_mean_what_bernoulli_rbms_do(digits):
    X = (digits[0][:, 20:32] > 7).astype(float)
    model = small(SparseRBMTransformer, preprocessing=None).fit(X)
    peer = BernoulliRBM(12, n_iter=1, random_state=0).fit(X)
    for name in ("components_", "intercept_hidden_", "intercept_visible_"):
        setattr(peer, name, getattr(model, name))
    hidden = model.transform(X)
    assert_allclose(hidden, peer.transform(X))
    means = sigmoid(hidden @ model.components_ + model.intercept_visible_)
    assert_allclose(model.inverse_transform(hidden), means)
    assert model.score(X) == pytest.approx(
        peer.score_samples(np.tile(X, (20, 1))).mean(), rel=0.03
    )


@pytest.mark.parametrize("units", ["bernoulli", "gaussian"])
def test_scores_depend_on_the_row_alone_and_rank_models(units, digits):
    X = digits[0]
    model = small(SparseRBMTransformer, n_components=32, visible_units=units).fit(X)
    assert_allclose(model.score_samples(X[::-7]), model.score_samples(X)[::-7])
    assert model.score(X) > model.score(np.random.default_rng(0).permuted(X, axis=0))
    search = GridSearchCV(model, {"lambda_l1": [10.0, 0.0]}, cv=2).fit(X)
    assert search.best_params_ == {"lambda_l1": 0.0}


def test_samples_come_from_the_learned_modes():
    modes = np.kron(np.eye(2), np.ones(4))
    X = modes[np.arange(400) % 2]
    model = SparseRBMTransformer(
        16, persistent=True, lambda_kl=0, max_iter=60, random_state=0
    ).fit(X)
    samples = model.sample(200)
    is_mode = (samples[:, None] == modes).all(axis=2).any(axis=1)
    assert is_mode.mean() > 0.8  # chance: 0.008
    assert 0.1 < samples[:, 0].mean() < 0.9
    assert_array_equal(samples, model.sample(200))


def test_categories_are_decoded():
    X = pd.DataFrame(
        {"size": np.tile([1.0, 5.0], 100), "colour": ["red", "blue"] * 100}
    )
    model = SparseRBMTransformer(16, random_state=0).fit(X)
    assert (
        model.inverse_transform(model.transform(X))[:, 1].tolist()
        == X["colour"].tolist()
    )
