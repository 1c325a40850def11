"""Each column's contribution to each prediction."""

from numbers import Integral
from types import SimpleNamespace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_scalar

from .._core.arrays import dense
from .._explain.shapley import Shapley
from .._table.containers import is_frame, number_types
from ._fitted import checked_rows, column_names, fitted_network, output_names


def explain(
    model: Any, X: Any, *, background: Any = None, n_permutations: int | None = None
) -> Any:
    """Split each prediction into a base value and a contribution from each column.

    The contributions estimate Shapley values. A background row is turned into the row
    to explain, one column at a time and in a random order, and each column is credited
    with the change in the prediction at its turn. The credits are averaged over
    several background rows and orders.

    They add up exactly to the whole ensemble's ``predict_proba``, or to a regressor's
    ``predict``. A column that the model doesn't read gets exactly 0. The same orders
    serve every row and every call, so a row's result doesn't depend on the other rows.

    Parameters
    ----------
    model : estimator
        A fitted classifier or regressor of this package, or a Pipeline or search with
        one. In a Pipeline, the columns are those that reach the estimator.
    X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
        The rows to explain.
    background : {array-like, sparse matrix, DataFrame}, default=None
        The rows to compare with, such as training rows. Of more than
        ``n_permutations`` rows, or by default 256, a random sample is used. Each row
        takes at least one order, so the time grows with their number. None makes up
        rows in which each column is distributed about as it was in training,
        independently of the others. Their mean prediction can differ from that of
        the training rows.
    n_permutations : int, default=None
        The number of orders, rounded up so that each background row has equally many.
        Four times as many halve the sampling error. None takes from 256 for one or
        two columns down to 16 for more than 20.

    Returns
    -------
    explanation : shap.Explanation or types.SimpleNamespace
        If shap is installed this is its ``Explanation``, which its plots take. Either
        has these attributes. The axis of outputs is left out if predictions are 1-D.

        values : ndarray of shape (n_samples, n_features, n_outputs)
            The contributions, in the units of the prediction.
        base_values : ndarray of shape (n_samples, n_outputs)
            The mean prediction for the background rows.
        data : ndarray of shape (n_samples, n_features)
            The values of the columns.
        feature_names : list of str
            The names of the columns.
        output_names : list of str or None
            The classes, targets or quantiles.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_diabetes
    >>> from sksparse_dnn import SRSDNNRegressor
    >>> from sksparse_dnn.inspection import explain
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = SRSDNNRegressor(random_state=0).fit(X, y)
    >>> result = explain(model, X[:5])
    >>> result.values.shape
    (5, 10)
    >>> totals = result.base_values + result.values.sum(axis=1)
    >>> np.allclose(totals, model.predict(X[:5]))
    True
    """
    parts = explanation_parts(model, X, background, n_permutations)
    try:
        # shap's plots refuse any other class.
        from shap import Explanation
    except ImportError:
        return parts
    return Explanation(**vars(parts))


def explanation_parts(
    model: Any, X: Any, background: Any, n_permutations: int | None
) -> SimpleNamespace:
    """Return the attributes of ``explain``'s result."""
    if n_permutations is not None:
        check_scalar(n_permutations, "n_permutations", Integral, min_val=1)
    ours = fitted_network(model)
    ensemble = ours._fitted_model()
    X = checked_rows(model, X)
    if background is not None:
        background = checked_rows(model, background, "background")
    predictions = ensemble.predict(X, type(ours).__name__)
    shapley = Shapley(ensemble, background, n_permutations)
    values, bases = shapley.explain(X, predictions)
    return SimpleNamespace(
        values=values.reshape(*X.shape, *predictions.shape[1:]),
        base_values=bases.reshape(predictions.shape),
        data=_cells(X),
        feature_names=column_names(model, None).tolist(),
        output_names=output_names(ours).tolist() if predictions.ndim > 1 else None,
    )


def _cells(X: Any) -> Any:
    """Return a container's values, each of the type that its column gives it."""
    if not is_frame(X):
        return dense(X)
    if hasattr(X, "iloc"):
        return X.to_numpy()
    frame = nw.from_native(X, eager_only=True)
    is_mixed = "O" in number_types(X)
    return np.array(frame.rows(), object) if is_mixed else frame.to_numpy()
