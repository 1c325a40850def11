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
