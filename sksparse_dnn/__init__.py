"""Sparse, interpretable neural networks for scikit-learn.

A network can be sparse in three ways: few hidden units are active for each row, most
weights are exactly zero (``weight_sparsity``), or few columns of X are used
(``max_features``). The SRS-DNN estimators are designed for sparse activations, and the
sparse semi-autoencoders for sparse weights.
"""

from . import datasets, export, inspection, metrics
from ._estimators.rbm import SparseRBMTransformer
from ._estimators.semi_autoencoder import (
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
)
from ._estimators.srs_dnn import SRSDNNClassifier, SRSDNNRegressor
from ._search import SparsitySearchCV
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
    "export",
    "inspection",
    "metrics",
]
