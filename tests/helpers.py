import numpy as np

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
    """Return a seeded estimator that fits in a few milliseconds."""
    if kind is SparseRBMTransformer:
        size = {"n_components": 12}
    else:
        size = {"hidden_layer_sizes": (16, 8), "n_networks": 2, "pretrain_iter": 1}
    return kind(**{**size, "max_iter": 10, "random_state": 0, **params})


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
