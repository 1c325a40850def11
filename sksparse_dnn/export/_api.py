"""The public functions. They import ``onnx`` and ``skl2onnx`` only when called."""

import json
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._estimators.base import SparseEstimator
from .._estimators.rbm import SparseRBMTransformer
from .._estimators.semi_autoencoder import (
    SparseSemiAutoencoderClassifier,
    SparseSemiAutoencoderRegressor,
)
from .._estimators.srs_dnn import SRSDNNClassifier, SRSDNNRegressor
from ._graph import class_labels, outputs_of
from ._inputs import cast, inputs_of
from ._tensors import placeholder

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any) -> ModelProto:
    """Return a fitted model, with all its preprocessing, as an ONNX graph.

    The graph runs without this package or scikit-learn. It has one input for each
    column of a DataFrame, or one matrix ``X``; :func:`onnx_inputs` gives their types.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package, or a search that has refitted one. For a
        Pipeline, see :func:`register_converters`.

    Returns
    -------
    graph : onnx.ModelProto
        Its outputs are a classifier's ``label`` and ``probabilities``, a regressor's
        ``predictions``, or the RBM's ``responses``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SRSDNNClassifier, export
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SRSDNNClassifier(n_networks=1, random_state=0).fit(X, y)
    >>> [output.name for output in export.to_onnx(model).graph.output]
    ['label', 'probabilities']
    """
    if find_spec("onnx") is None:
        raise ImportError("to_onnx needs onnx: pip install 'sksparse_dnn[onnx]'")
    from ._writer import write_model

    estimator = _unwrapped(model)
    fitted = estimator._fitted_model()
    inputs = inputs_of(fitted.layout.table)
    tensors = [placeholder(each.name, each.dtype) for each in inputs]
    outputs = outputs_of(fitted, tensors[0] if inputs[0].shape else tensors)
    metadata = {}
    if is_classifier(estimator):
        metadata["classes"] = json.dumps(class_labels(estimator.classes_).tolist())
    return write_model(type(estimator).__name__, inputs, outputs, metadata)


def onnx_inputs(model: Any, X: Any) -> dict[str, Array]:
    """Cast X to the arrays that the graph from :func:`to_onnx` takes.

    Numbers become doubles, with NaN for a missing value. Dates, times and durations
    become seconds, also as doubles; those of dates count from 1970. Text becomes
    strings, with the empty string for a missing value. Nothing is scaled or encoded,
    so any program can build the same arrays: see :ref:`onnx_inputs`.

    Parameters
    ----------
    model : estimator
        The model that was passed to :func:`to_onnx`.
    X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
        The rows, as ``predict`` takes them. Sparse rows become dense.

    Returns
    -------
    inputs : dict of str to ndarray
        An array of shape (n_samples,) for each column, by its name. A model that was
        fitted on an array without text has only ``X``, which has the shape of X.
    """
    estimator = _unwrapped(model)
    return cast(estimator._fitted_model().layout, X, type(estimator).__name__)


def register_converters() -> None:
    """Let skl2onnx convert this package's estimators, and Pipelines that end in one.

    Call it once, before ``skl2onnx.to_onnx`` or ``skl2onnx.convert_sklearn``. It needs
    skl2onnx, which is a separate install. The RBM may be any step of a Pipeline.
    """
    from ._skl2onnx import register

    register(SRSDNNClassifier)
    register(SRSDNNRegressor)
    register(SparseSemiAutoencoderClassifier)
    register(SparseSemiAutoencoderRegressor)
    register(SparseRBMTransformer)


def _unwrapped(model: Any) -> Any:
    """Return our estimator, from inside wrappers that don't change what it predicts."""
    if isinstance(model, SparseEstimator):
        return model
    if isinstance(model, FrozenEstimator):
        return _unwrapped(model.estimator)
    if getattr(model, "refit", False):
        check_is_fitted(model)
    if hasattr(model, "best_estimator_"):
        return _unwrapped(model.best_estimator_)
    raise TypeError(
        "Expected an estimator of sksparse_dnn, or a search that has refitted one, but "
        f"got {type(model).__name__}. To convert a Pipeline, call "
        "export.register_converters() and then skl2onnx.to_onnx."
    )
