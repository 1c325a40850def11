"""Sparse, interpretable neural networks for scikit-learn.

A network can be sparse in three ways: few hidden units are active for each row, most
weights are exactly zero (``weight_sparsity``), or few columns of X are used
(``max_features``). The SRS-DNN estimators are designed for sparse activations, and the
sparse semi-autoencoders for sparse weights.
"""

from typing import TYPE_CHECKING, Any

from . import datasets, export, inspection, metrics
from ._estimators.rbm import SparseRBMTransformer
from ._estimators.semi_autoencoder import (
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
)
from ._estimators.srs_dnn import SRSDNNClassifier, SRSDNNRegressor
from ._version import __version__

if TYPE_CHECKING:
    from ._search import SparsitySearchCV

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


def __getattr__(name: str) -> Any:
    # The search needs private parts of scikit-learn. If a release removes one, saved
    # models must still load.
    if name == "SparsitySearchCV":
        from ._search import SparsitySearchCV

        return SparsitySearchCV
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
