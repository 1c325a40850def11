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
        """Update the model with one epoch of fine-tuning on a batch of rows.

        The first call also learns the preprocessing and the scale of y, and pre-trains
        the hidden layers, so its batch should be large and representative. There is no
        validation set and no early stopping.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The training data.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The target values.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. Weights are compared across calls, so use one scale
            for all batches. After the first call, a batch whose weights are all 0
            leaves the model unchanged.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, True, sample_weight=sample_weight)

    def predict(self, X: Any) -> Array:
        """Predict the targets, averaged over the networks.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The input data.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions, with as many dimensions as y had in ``fit``. With a list
            of quantiles there is one column per quantile, and a higher quantile is
            never predicted below a lower one.
        """
        return self._fitted_model().predict(X, type(self).__name__)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R², of the predictions.

        With a list of quantiles, the one nearest to 0.5 is scored.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The input data.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true values.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.

        Returns
        -------
        score : float
            The best possible score is 1. A model that always predicts the mean of y
            scores 0, and a worse model has a negative score.
        """
        outputs, predictions = self._fitted_model().outputs, self.predict(X)
        if outputs.has_levels:
            predictions = predictions[:, np.abs(outputs.levels - 0.5).argmin()]
        return r2_score(y, predictions, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
