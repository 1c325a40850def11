"""How much of the input each hidden layer still holds."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state, check_scalar, resample

from .._core.arrays import Array
from .._core.equations.first_layer import as_matrix
from .._estimators.wrappers import unwrap
from .._table.layout import Layout

#: The result is a mean over columns, which this many estimate well enough.
_MAX_COLUMNS = 1000
_MIN_ROWS = 3
_RIDGE_PENALTIES = np.logspace(-4, 5, 10)


def input_information(
    estimator: Any, X: Any, *, max_samples: int = 2000, random_state: Any = 0
) -> Array:
    """Return the share of the input that can be read back from each hidden layer.

    A ridge regression predicts the standardised input from a layer's responses, and
    is scored by its leave-one-out R², averaged over the columns. A wide layer thus
    gains nothing by memorising rows. The read-out is linear, so a layer may hold more
    than it finds.

    The input is taken as the estimator encodes it, without its learned tables: a
    column for each number, for each category and for each flag of missing values.
    Constant columns are left out, and of more than 1,000 a random 1,000 are used.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator of this package, or a Pipeline or search that holds one.
        The input is then what reaches it. Of an ensemble, the first network is read.
    X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
        The rows, as ``estimator`` takes them.
    max_samples : int, default=2000
        Of more rows than this, a random sample is used, which bounds the memory.
    random_state : int, RandomState instance or None, default=0
        Seeds the samples of rows and of columns.

    Returns
    -------
    information : ndarray of shape (n_hidden_layers,)
        From the input upwards: 1 if the layer determines the input, and 0 if it
        predicts it no better than the columns' means do.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.inspection import input_information
    >>> X, y = load_wine(return_X_y=True)
    >>> model = SRSDNNClassifier((64, 4), random_state=0).fit(X, y)
    >>> wide, narrow = input_information(model, X)
    >>> bool(wide > narrow)
    True
    """
    check_scalar(max_samples, "max_samples", Integral, min_val=_MIN_ROWS)
    rng = check_random_state(random_state)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if n_rows < _MIN_ROWS:
        raise ValueError(f"X has {n_rows} rows, but at least {_MIN_ROWS} are needed.")
    if n_rows > max_samples:
        X = resample(X, replace=False, n_samples=max_samples, random_state=rng)
    ours, X = unwrap(estimator, X)
    layers = ours.hidden_responses(X)
    inputs = _standardised(_varying_inputs(ours._model.layout, X, rng))
    return np.array([_explained_share(inputs, layer) for layer in layers])


def _varying_inputs(layout: Layout, X: Any, rng: np.random.RandomState) -> Array:
    """Return some encoded columns that vary, without ever making all of X dense."""
    data = layout.table.read(layout.table.check(X))
    block = layout.encode(data, slice(None))
    # Knots and normal scores repeat their numbers, which would count several times.
    numbers = layout.numbers
    scores = numbers.n_dense + np.arange(len(numbers.quantiles))
    used = np.unique(block.indices[block.indices >= numbers.knots.starts[-1]])
    lookups = np.sort(rng.permutation(used)[:_MAX_COLUMNS])
    values = np.delete(as_matrix(block, np.arange(data.n_rows), lookups), scores, 1)
    if not len(columns := np.flatnonzero(np.ptp(values, axis=0))):
        raise ValueError("No column of X varies, so there is no information to find.")
    return values[:, np.sort(rng.permutation(columns)[:_MAX_COLUMNS])]


def _standardised(values: Array) -> Array:
    return StandardScaler().fit_transform(values.astype(np.float64))


def _explained_share(inputs: Array, responses: Array) -> float:
    read_out = RidgeCV(_RIDGE_PENALTIES).fit(_standardised(responses), inputs)
    # The score is minus the leave-one-out squared error, and the variances are 1.
    return max(0.0, 1 + read_out.best_score_)
