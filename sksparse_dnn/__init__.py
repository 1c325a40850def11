"""Sparse, readable neural networks for scikit-learn."""

from . import datasets, inspection, metrics
from ._rbm import SparseRBMTransformer
from ._search import SparsitySearchCV
from ._semi_autoencoder import (
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
)
from ._srs_dnn import SRSDNNClassifier, SRSDNNRegressor
from ._version import __version__

__all__ = [
    "SRSDNNClassifier",
    "SRSDNNRegressor",
    "SparseRBMTransformer",
    "SparseSemiAutoencoderClassifier",
    "SparseSemiAutoencoderRegressor",
    "SparsitySearchCV",
    "__version__",
    "datasets",
    "inspection",
    "metrics",
]
