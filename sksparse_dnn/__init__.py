"""Sparse, readable neural networks for scikit-learn."""

from ._rbm import SparseRBMTransformer
from ._semi_autoencoder import (
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
)
from ._srs_dnn import SRSDNNClassifier, SRSDNNRegressor
from ._version import __version__
