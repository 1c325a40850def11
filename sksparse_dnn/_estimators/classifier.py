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
        """Update the model with one epoch of fine-tuning on a batch of rows.

        The first call also learns the preprocessing and pre-trains the hidden layers,
        so its batch should be large and representative. There is no validation set and
        no early stopping.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The training data.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Class labels, or a binary indicator matrix for multilabel classification.
        classes : array-like of shape (n_classes,), default=None
            All the classes that can appear in any batch. This is required in the first
            call, unless y is multilabel.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. Weights are compared across calls, so use one scale
            for all batches. After the first call, a batch whose weights are all 0
            leaves the model unchanged.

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
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The input data.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_labels)
            The predicted classes. After a multilabel fit, this is a binary indicator
            matrix of the labels whose probability exceeds 0.5.
        """
        return self._fitted_model().predict(X, type(self).__name__, only_labels=True)

    def predict_proba(self, X: Any) -> Array:
        """Predict the probability of each class, averaged over the networks.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The input data.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The probabilities, with the classes in the order of ``classes_``. Each row
            sums to 1, unless y was multilabel.
        """
        return self._fitted_model().predict(X, type(self).__name__)

    def predict_log_proba(self, X: Any) -> Array:
        """Predict the logarithm of the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The input data.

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
