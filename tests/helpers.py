import numpy as np
from sklearn.callback import FitCallback

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
    SRSDNNClassifier,
    SRSDNNRegressor,
)

CLASSIFIERS = [SRSDNNClassifier, SparseSemiAutoencoderClassifier]
REGRESSORS = [SRSDNNRegressor, SparseSemiAutoencoderRegressor]
ESTIMATORS = [*CLASSIFIERS, *REGRESSORS, SparseRBMTransformer]


def small(kind=SRSDNNClassifier, **params):
    """Return a seeded estimator of few units, which otherwise trains as by default.

    With fewer epochs, early stopping would have too few steps to average weights over.
    """
    if kind is SparseRBMTransformer:
        size = {"n_components": 12, "max_iter": 10}
    else:
        size = {"hidden_layer_sizes": (16, 8), "n_networks": 2, "pretrain_iter": 1}
    return kind(**{**size, "random_state": 0, **params})


def output(model, X):
    """Return a model's finest-grained output."""
    for method in ("predict_proba", "predict", "transform"):
        if hasattr(model, method):
            return getattr(model, method)(X)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def numerical_gradient(function, point, step=1e-6):
    gradient = np.empty_like(point)
    for index, shift in enumerate(step * np.eye(len(point))):
        gradient[index] = (function(point + shift) - function(point - shift)) / (
            2 * step
        )
    return gradient


def mixed_table():
    """Return fixed rows with numbers, gaps and a string column, and their classes."""
    steps = np.arange(60)
    X = np.empty((60, 3), object)
    X[:, 0], X[:, 1] = np.sin(steps), np.where(steps % 7, steps**2, np.nan)
    X[:, 2] = np.array(["a", "b", "c", "d"])[steps % 4].tolist()
    return X, (np.sin(steps) > 0) + steps % 2


def noisy_sum(n_rows, seed=0):
    """Return eight columns and a target on which the best R² is 0.5."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    return X, X[:, :4].sum(axis=1) + 2 * rng.normal(size=n_rows)


def score_on_rest(model, X, y, n_rows, **params):
    """Fit on the first rows, and return the score on the others."""
    return model.fit(X[:n_rows], y[:n_rows], **params).score(X[n_rows:], y[n_rows:])


class Snapshots(FitCallback):
    """Keeps the model of each epoch of fine-tuning, and stops after ``n_epochs``."""

    def __init__(self, n_epochs):
        self.n_epochs, self.models = n_epochs, []

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if context.parent is None or context.parent.task_name != "fine-tuning":
            return False
        self.models.append(fitted_estimator)
        return len(self.models) == self.n_epochs
