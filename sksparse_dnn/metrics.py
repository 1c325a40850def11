"""Measures of the sparsity of hidden activations, of weights and of columns."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from ._core.arrays import Array, dense
from ._core.equations import sparsity
from ._estimators.sparsity import column_sparsity, response_sparsity, weight_sparsity

__all__ = [
    "column_sparsity_scorer",
    "dead_units",
    "hoyer_sparsity",
    "lifetime_sparseness",
    "population_sparseness",
    "response_sparsity_scorer",
    "weight_selectivity",
    "weight_sparsity_scorer",
]


def _matrix(values: Any, name: str) -> Array:
    """Return a finite 2-D array; a vector becomes one row."""
    checked = check_array(
        values, accept_sparse="csr", dtype=np.float64, ensure_2d=False, input_name=name
    )
    return np.atleast_2d(dense(checked))


def _unit_size(values: Array, axis: int) -> Array:
    """Scale each vector so that its squares neither overflow nor vanish."""
    return values / np.abs(values).max(axis=axis, keepdims=True).clip(1e-300)


def hoyer_sparsity(responses: Any) -> float:
    r"""Return Hoyer's sparsity of each row, averaged over the rows.

    Hoyer's sparsity compares the L1 and L2 norms of a vector, and does not depend on
    its scale. For a row :math:`a` of :math:`n` activations, it is
    :math:`(\sqrt n - \|a\|_1 / \|a\|_2) / (\sqrt n - 1)`.

    Parameters
    ----------
    responses : array-like of shape (n_samples, n_units) or (n_units,)
        The activations of a layer, such as an array from ``hidden_responses``.

    Returns
    -------
    sparsity : float
        A value from 0, if all units are equally active, to 1, if at most one is active.

    Examples
    --------
    >>> from sksparse_dnn.metrics import hoyer_sparsity
    >>> hoyer_sparsity([[0, 0, 0, 3], [1, 1, 1, 1]])
    0.5
    """
    rows = _unit_size(_matrix(responses, "responses"), axis=1)
    return float(sparsity.hoyer(rows, axis=1).mean())


def _treves_rolls(responses: Any, axis: int) -> float:
    sizes = np.abs(_unit_size(_matrix(responses, "responses"), axis))
    n = sizes.shape[axis]
    if n == 1:
        return 0.0
    squares = (sizes**2).mean(axis=axis)
    ratios = np.full_like(squares, 1 / n)
    np.divide(sizes.mean(axis=axis) ** 2, squares, out=ratios, where=squares > 0)
    return float(((1 - ratios) / (1 - 1 / n)).clip(0, 1).mean())


def population_sparseness(responses: Any) -> float:
    r"""Return the population sparseness, which is high if few units are active per row.

    This is the Treves–Rolls measure, scaled to [0, 1] and averaged over the rows. For a
    row :math:`a` of :math:`n` activations, it is
    :math:`(1 - \overline{|a|}^2 / \overline{a^2}) / (1 - 1/n)`, where a bar denotes
    the mean over the units.

    Parameters
    ----------
    responses : array-like of shape (n_samples, n_units)
        The activations of a layer, such as an array from ``hidden_responses``.

    Returns
    -------
    sparseness : float
        A value from 0, if all units are equally active, to 1, if at most one is active.

    Examples
    --------
    >>> from sksparse_dnn.metrics import population_sparseness
    >>> population_sparseness([[1, 0], [1, 0]])
    1.0
    """
    return _treves_rolls(responses, axis=1)


def lifetime_sparseness(responses: Any) -> float:
    """Return the lifetime sparseness, which is high if units are active for few rows.

    This is :func:`population_sparseness` with rows and units exchanged. A unit that
    is never active counts as 1, so check :func:`dead_units` as well.

    Parameters
    ----------
    responses : array-like of shape (n_samples, n_units)
        The activations of a layer, such as an array from ``hidden_responses``.

    Returns
    -------
    sparseness : float
        A value from 0, if each unit is equally active for all rows, to 1, if each is
        active for at most one row.

    Examples
    --------
    >>> from sksparse_dnn.metrics import lifetime_sparseness
    >>> lifetime_sparseness([[1, 2], [1, 0]])
    0.5
    """
    return _treves_rolls(responses, axis=0)


def dead_units(responses: Any, *, threshold: float = 0.01) -> float:
    """Return the fraction of the units that are not active for any row.

    Parameters
    ----------
    responses : array-like of shape (n_samples, n_units)
        The activations of a layer, such as an array from ``hidden_responses``.
    threshold : float, default=0.01
        A unit is active if the absolute value of its activation exceeds this. The
        default is positive because logistic units never reach 0.

    Returns
    -------
    share : float
        The fraction of dead units, between 0 and 1.

    Examples
    --------
    >>> from sksparse_dnn.metrics import dead_units
    >>> dead_units([[0.9, 0.0], [0.2, 0.0]])
    0.5
    """
    peaks = np.abs(_matrix(responses, "responses")).max(axis=0)
    return float(np.mean(peaks <= threshold))


def weight_selectivity(weights: Any) -> float:
    r"""Return the selectivity of weights, which is high if a few of them dominate.

    For :math:`n` weights :math:`w`, it is :math:`(n - \sum |w| / \max |w|) / (n - 1)`.

    Parameters
    ----------
    weights : array-like of shape (n_inputs, n_units) or (n_weights,)
        The weights of a layer, such as ``model.coefs_[0]``.

    Returns
    -------
    selectivity : float
        A value from 0, if all weights have the same absolute value, to 1, if at most
        one is not zero.

    Examples
    --------
    >>> from sksparse_dnn.metrics import weight_selectivity
    >>> weight_selectivity([2, -2, 0])
    0.5
    """
    return sparsity.selectivity(_matrix(weights, "weights"))


def response_sparsity_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score a model by the sparsity of its hidden activations.

    The score is :func:`hoyer_sparsity`, averaged over the hidden layers of the first
    network. Pass this function as ``scoring`` to a search or to ``cross_validate``.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator of this package, or a Pipeline, search or
        TransformedTargetRegressor that contains one. If a Pipeline contains several,
        the last one is scored.
    X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
        The input data, in the form that ``estimator`` accepts.
    y : None
        Not used. It is present because scorers are called with it.

    Returns
    -------
    sparsity : float
        A value between 0 and 1. Higher values mean a sparser model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.metrics import response_sparsity_scorer
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SRSDNNClassifier(random_state=0).fit(X, y)
    >>> response_sparsity_scorer(model, X) > 0.5
    True
    """
    return response_sparsity(estimator, X)


def weight_sparsity_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score a model by the fraction of its hidden layers' weights that are exactly 0.

    For an ensemble, the weights are those of the first network.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator, as for :func:`response_sparsity_scorer`.
    X : object
        Not used. It is present because scorers are called with it.
    y : None
        Not used. It is present because scorers are called with it.

    Returns
    -------
    sparsity : float
        A value between 0 and 1. Higher values mean a sparser model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.metrics import weight_sparsity_scorer
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SRSDNNClassifier(weight_sparsity=0.9, random_state=0).fit(X, y)
    >>> round(weight_sparsity_scorer(model, X), 2)
    0.9
    """
    return weight_sparsity(estimator, X)


def column_sparsity_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score a model by the fraction of the columns of X that it does not use.

    These are the columns outside ``support_``. In a Pipeline, the fraction refers to
    the columns that this package's estimator receives from the step before it.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator, as for :func:`response_sparsity_scorer`.
    X : object
        Not used. It is present because scorers are called with it.
    y : None
        Not used. It is present because scorers are called with it.

    Returns
    -------
    sparsity : float
        A value between 0 and 1. Higher values mean a sparser model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.metrics import column_sparsity_scorer
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SRSDNNClassifier(random_state=0).fit(X, y)
    >>> round(column_sparsity_scorer(model, X), 2)
    0.0
    """
    return column_sparsity(estimator, X)
