"""The papers' recipes, with every addition off, against their appendices."""

import numpy as np
import pytest
from helpers import sigmoid
from numpy.testing import assert_allclose

from sksparse_dnn import SparseSemiAutoencoderClassifier, SRSDNNClassifier

PLAIN = {
    "loss": "squared_error",
    "solver": "sgd",
    "momentum": 0.0,
    "learning_rate": "constant",
    "dropout": 0.0,
    "alpha": 0.0,
    "n_networks": 1,
    "early_stopping": False,
    "preprocessing": None,
    "random_state": 3,
}
#: A learning rate at which a step changes nothing in float32.
STILL = 1e-20


@pytest.fixture
def data():
    return np.random.default_rng(0).random((12, 5)), np.arange(12) % 3


def test_one_srs_dnn_update_follows_the_appendix(data):
    X, y = data
    rho, tau_1, tau_2, rate = 0.05, 0.02, 0.03, 0.7
    model = SRSDNNClassifier(
        (4, 3), activation="logistic", rho=rho, tau_kl=tau_1, tau_l1=tau_2, **PLAIN
    ).set_params(batch_size=12, max_iter=1, learning_rate_init=rate, warm_start=True)
    W, b = model.fit(X, y).coefs_, model.intercepts_
    a = [X]
    for weights, bias in zip(W, b, strict=True):
        a.append(sigmoid(a[-1] @ weights + bias))
    delta = (a[3] - np.eye(3)[y]) * a[3] * (1 - a[3])
    model.fit(X, y)
    for layer in (2, 1, 0):
        change = sum(np.outer(a[layer][q], delta[q]) for q in range(12)) / 12
        assert np.abs(change).max() > 1e-4
        assert_allclose(model.coefs_[layer], W[layer] - rate * change, atol=1e-6)
        assert_allclose(
            model.intercepts_[layer], b[layer] - rate * delta.mean(0), atol=1e-6
        )
        p = a[layer].mean(axis=0)
        sparsity = tau_1 * (-rho / p + (1 - rho) / (1 - p)) + tau_2 * np.sign(a[layer])
        delta = (delta @ W[layer].T + sparsity) * a[layer] * (1 - a[layer])


def test_soft_pruning_follows_the_appendix(data):
    def encoder(n_steps):
        model = SparseSemiAutoencoderClassifier(
            (4,), activation="tanh", pruning_steps=n_steps, weight_sparsity=0.0, **PLAIN
        )
        model.set_params(
            learning_rate_init=STILL, pretrain_learning_rate=STILL, max_iter=1
        )
        return model.fit(*data).coefs_[0]

    w = encoder(1)
    for n_steps in (2, 3):
        w = w * np.abs(w) / np.abs(w).max()
        assert_allclose(encoder(n_steps), w, rtol=1e-5)


def test_soft_pruning_ends_on_training(data):
    model = SparseSemiAutoencoderClassifier(
        (4,), activation="tanh", pruning_steps=10, weight_sparsity=0.0, **PLAIN
    )
    model.set_params(learning_rate_init=STILL, pretrain_learning_rate=0.05, max_iter=1)
    assert np.median(np.abs(model.fit(*data).coefs_[0])) > 1e-3
