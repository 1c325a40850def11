"""What the classifiers and regressors share, whatever their pre-training."""

from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import joblib
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_memory

from .._core.arrays import Array, read_only
from .._core.equations.activations import ACTIVATIONS
from .._ensemble import settings
from .._ensemble.fitting import Workers, fit_ensemble
from .._ensemble.model import Ensemble
from .._ensemble.recipe import recipes_of
from .._explain.measuring import measured
from .._explain.selection import with_few_columns
from .._fitting.model import Model
from .._fitting.monitor import Monitor
from .._fitting.sharing import shared
from .._sklearn import HasMethods, Interval, StrOptions, with_callbacks
from .._table.dataset import Earlier, LabeledDataset, TargetOptions
from .._table.number_rules import NumberOptions
from .base import (
    AUTO,
    BELOW_ONE,
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    SparseEstimator,
)


class _Copies(list[Array]):
    """A list that refuses new entries, which would not reach the model."""

    def __setitem__(self, index: Any, value: Any) -> None:
        raise ValueError("coefs_ and intercepts_ are read-only. Edit a copy instead.")


class NetworkEstimator(SparseEstimator):
    """An ensemble of pre-trained and fine-tuned networks."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SparseEstimator._parameter_constraints,
        "hidden_layer_sizes": ["array-like", COUNT, AUTO],
        "activation": [StrOptions({"logistic", "tanh", "relu"})],
        "pretrain_iter": [Interval(Integral, 0, None, closed="left"), AUTO],
        "pretrain_learning_rate": [POSITIVE, AUTO],
        "pretrained": [SparseEstimator, FrozenEstimator, None],
        "dropout": [BELOW_ONE, tuple, list, AUTO],
        "solver": [StrOptions({"auto", "muon", "adam", "sgd"})],
        "alpha": [NON_NEGATIVE, AUTO],
        "early_stopping": ["boolean", AUTO],
        "validation": [FRACTION, HasMethods(["split", "get_n_splits"]), list],
        "n_iter_no_change": [COUNT, AUTO],
        "weight_sparsity": [BELOW_ONE],
        "max_features": [COUNT, None],
        "n_networks": [COUNT, AUTO],
        "memory": [str, HasMethods(["cache"]), None],
        "n_jobs": [Integral, None],
    }
    _fixed_params = (
        *SparseEstimator._fixed_params,
        "loss",
        "quantile",
        "input_enhancement",
        "max_features",
    )

    @with_callbacks
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_unlabeled: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Pre-train the hidden layers, then fine-tune the whole network.

        If the call fails or is interrupted, the estimator is left unchanged.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The training data.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets: class labels, a binary indicator matrix for multilabel
            classification, or real numbers for regression.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row, in both pre-training and fine-tuning. Rows of weight
            0 are ignored.
        groups : array-like of shape (n_samples,), default=None
            The group of each row, such as a patient or a customer. Early stopping never
            divides a group between the training set and the validation set.
        X_unlabeled : array-like of shape (n_unlabeled, n_features), default=None
            Rows without targets, for semi-supervised learning. They are used in
            pre-training, and in a self-training stage that follows fine-tuning. That
            stage trains each network to give a slightly perturbed row the prediction
            that it gives the row itself, which is called its pseudo-label (virtual
            adversarial training). The result is kept only if it does clearly better on
            the validation set. Self-training is skipped without early stopping, and for
            the losses "quantile" and "absolute_error". Do not include rows on which the
            model will be evaluated.
        X_val : array-like of shape (n_validation, n_features), default=None
            The validation set for early stopping. If it is given, every network trains
            on all rows of X. With ``early_stopping=False`` it is still scored after
            each epoch, in ``validation_scores_``.
        y_val : array-like of shape (n_validation,) or (n_validation, n_outputs)
            The targets of ``X_val``.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(
            X,
            y,
            is_stream=False,
            sample_weight=sample_weight,
            groups=groups,
            X_unlabeled=X_unlabeled,
            X_val=X_val,
            y_val=y_val,
        )

    def transform(self, X: Any) -> Array:
        """Return the activations of the last hidden layer of the first network.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The input data.

        Returns
        -------
        responses : ndarray of shape (n_samples, n_units)
            The activations, which are the last array of :meth:`hidden_responses`.
        """
        last = slice(-1, None)
        return self._fitted_model().responses(X, type(self).__name__, last)[0]

    def hidden_responses(self, X: Any) -> list[Array]:
        """Return the activations of each hidden layer of the first network.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The input data.

        Returns
        -------
        responses : list of ndarray of shape (n_samples, n_units)
            One array per hidden layer, starting with the layer nearest to the input.
        """
        return self._fitted_model().responses(X, type(self).__name__, slice(None))

    @property
    def coefs_(self) -> list[Array]:
        """The first network's weights, with one (inputs, units) array per layer."""
        return _Copies(
            read_only(weights) for weights, _ in self._fitted_model().layers()
        )

    @property
    def intercepts_(self) -> list[Array]:
        """The first network's biases, with one array per layer."""
        return _Copies(read_only(bias) for _, bias in self._fitted_model().layers())

    @property
    def support_(self) -> Array:
        """A boolean mask of the columns of X that the model uses."""
        return read_only(self._fitted_model().layout.support)

    def _train(
        self,
        X: Any,
        y: Any,
        params: dict[str, Any],
        earlier: Ensemble | None,
        is_stream: bool,
        monitor: Monitor,
        **fit_params: Any,
    ) -> Ensemble:
        donor, known, widths = None, None, []
        if earlier is not None:
            widths = [member.architecture.widths[:-1] for member in earlier.members]
            shape = {
                "hidden_layer_sizes": widths[0],
                "activation": [*ACTIVATIONS][
                    earlier.members[0].architecture.activation
                ],
                "n_networks": len(widths),
            }
            known = self._earlier(earlier, params, shape, earlier.outputs)
        elif (donor := self._donor()) is not None:
            widths = [each.architecture.widths[:-1] for each in donor.networks()]
            known = Earlier(donor.layout, grows=False)
        data = self._dataset(X, y, earlier, known, is_stream, fit_params)
        if self.max_features is not None and earlier is None:
            data = with_few_columns(data, params, self.n_jobs)
        recipes = recipes_of(
            params, data, earlier.provenance if earlier else None, widths
        )
        is_cached = self.memory is not None and isinstance(self.random_state, Integral)
        memory = check_memory(self.memory) if is_cached else None
        describe = partial(measured, earlier=earlier, data=data, n_jobs=self.n_jobs)
        model = fit_ensemble(
            recipes,
            data,
            self._fixed(params),
            Workers(self.n_jobs, monitor, memory),
            earlier,
            donor,
            partial(describe, is_final=False),
        )
        return describe(model, is_final=True)

    def _dataset(
        self,
        X: Any,
        y: Any,
        earlier: Ensemble | None,
        known: Earlier | None,
        is_stream: bool,
        fit_params: dict[str, Any],
    ) -> LabeledDataset:
        classifies = is_classifier(self)
        numbers = NumberOptions(
            self.preprocessing is not None,
            getattr(self, "visible_units", "auto"),
            for_network=True,
            limit=settings.CLIP if classifies else settings.REGRESSION_CLIP,
            is_linear=not classifies,
        )
        class_weight = self.class_weight if classifies else None
        targets = TargetOptions(
            classifies,
            self.loss,
            class_weight,
            self.validation,
            getattr(self, "quantile", None),
        )
        arguments = X, y, self._options(numbers, earlier, is_stream), targets
        return shared(
            lambda: (
                joblib.hash((arguments, fit_params), coerce_mmap=True),
                known and id(known.layout),
            ),
            lambda: LabeledDataset(*arguments, known, **fit_params),
        )

    def _donor(self) -> Model | None:
        """Return the fitted model given as ``pretrained``, if any."""
        if (donor := self.pretrained) is None:
            return None
        donor = donor.estimator if isinstance(donor, FrozenEstimator) else donor
        if not (isinstance(donor, SparseEstimator) and donor.__sklearn_is_fitted__()):
            raise ValueError(
                "pretrained must be a fitted estimator of this package. Wrap it in "
                "sklearn.frozen.FrozenEstimator, or clone and searches will reset it."
            )
        table = (model := donor._fitted_model()).layout.table
        asked = table.categorical_columns(self.categorical_features)
        if others := [c for c in asked if c not in table.category_origins]:
            raise ValueError(
                f"categorical_features names the columns {others}, but pretrained "
                "reads them as numbers. Fit it with the same categorical_features."
            )
        return model

    @property
    def _n_features_out(self) -> int:
        return self._fitted_model().members[0].architecture.widths[-2]
