"""The methods of the regressors."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from .._core.arrays import Array
from .._sklearn import StrOptions, with_callbacks
from .base import FRACTION
from .network import NetworkEstimator


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """A network with an output per target."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NetworkEstimator._parameter_constraints,
        "loss": [
            StrOptions({"squared_error", "absolute_error", "poisson", "quantile"})
        ],
        "quantile": [FRACTION, "array-like"],
    }

    @with_callbacks
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fine-tune for one pass over a batch of rows.

        The first call also learns the preprocessing and the scale of y from its batch
        and pre-trains on it, so make that batch large and representative.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The target values.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights. A later batch whose weights are all 0 changes nothing.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, True, sample_weight=sample_weight)

    def predict(self, X: Any) -> Array:
        """Predict the targets, as the mean over the networks.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions, with as many dimensions as y had in ``fit``. With a list
            of quantiles there is one column for each, and they never cross.
        """
        return self._fitted_model().predict(X, type(self).__name__)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R², of the predictions.

        With a list of quantiles, the one nearest to 0.5 is scored.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true values.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights.

        Returns
        -------
        score : float
            1 is the best score, and always predicting the mean scores 0.
        """
        outputs, predictions = self._fitted_model().outputs, self.predict(X)
        if outputs.has_levels:
            predictions = predictions[:, np.abs(outputs.levels - 0.5).argmin()]
        return r2_score(y, predictions, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
