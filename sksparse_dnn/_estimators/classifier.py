"""The methods of the classifiers."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from .._core.arrays import Array
from .._sklearn import StrOptions, with_callbacks
from .network import NetworkEstimator


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """A network with an output per class."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NetworkEstimator._parameter_constraints,
        "loss": [StrOptions({"log_loss", "squared_error"})],
        "class_weight": [dict, StrOptions({"balanced"}), None],
    }

    @with_callbacks
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fine-tune for one pass over a batch of rows.

        The first call also learns the preprocessing from its batch and pre-trains on
        it, so make that batch large and representative. Nothing is held out.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Class labels, or a 0/1 matrix of several labels per row.
        classes : array-like of shape (n_classes,), default=None
            All the classes of the stream. The first call needs them.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights. A later batch whose weights are all 0 changes nothing.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        is_known = classes is not None and self.__sklearn_is_fitted__()
        if is_known and np.unique(classes).tolist() != self.classes_.tolist():
            raise ValueError(
                f"classes={classes!r} is not the same as on the last call to "
                f"partial_fit, which was {self.classes_!r}."
            )
        return self._fit(X, y, True, sample_weight=sample_weight, classes=classes)

    def predict(self, X: Any) -> Array:
        """Predict the likeliest class, or each label that is more likely than not.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_labels)
            The predicted classes, or a 0/1 matrix after a multilabel fit.
        """
        return self._fitted_model().predict(X, type(self).__name__, only_labels=True)

    def predict_proba(self, X: Any) -> Array:
        """Predict each class's probability, as the mean over the networks.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``. Rows sum to 1, unless y was multilabel.
        """
        return self._fitted_model().predict(X, type(self).__name__)

    def predict_log_proba(self, X: Any) -> Array:
        """Predict the logarithm of each class's probability.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The logarithm of :meth:`predict_proba`, which is always finite.
        """
        probabilities = self.predict_proba(X)
        return np.log(probabilities, out=probabilities)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
