"""What the classifiers and regressors share, whatever their pre-training."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from . import _defaults
from ._base import (
    AUTO,
    BELOW_ONE,
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Outcome,
    SparseEstimator,
)
from ._blocks import Work
from ._core.architecture import Architecture
from ._core.arrays import Array
from ._core.layers import Layers
from ._core.predictor import (
    build_predictor,
    compact_scorer,
    csr_pays,
    dense_scorer,
    mean_output,
    stacked_layers,
)
from ._core.pretraining import Pretraining
from ._core.training import Plan
from ._encoding import Encoding
from ._network_training import train_networks
from ._progress import Reporter
from ._sklearn import (
    HasMethods,
    Interval,
    StrOptions,
    fit_context,
)
from ._supervised_data import SupervisedData


class Network(SparseEstimator):
    """An ensemble of pre-trained and fine-tuned networks."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SparseEstimator._parameter_constraints,
        "hidden_layer_sizes": ["array-like", COUNT, AUTO],
        "activation": [StrOptions({"logistic", "tanh", "relu"})],
        "pretrain_iter": [Interval(Integral, 0, None, closed="left"), AUTO],
        "pretrain_learning_rate": [POSITIVE, AUTO],
        "pretrained": [SparseEstimator, FrozenEstimator, None],
        "dropout": [BELOW_ONE, tuple, list, AUTO],
        "alpha": [NON_NEGATIVE],
        "early_stopping": ["boolean", AUTO],
        "validation": [FRACTION, HasMethods(["split", "get_n_splits"]), list],
        "n_iter_no_change": [COUNT, AUTO],
        "weight_sparsity": [BELOW_ONE],
        "n_networks": [COUNT, AUTO],
        "memory": [str, HasMethods(["cache"]), None],
    }
    _data_params = (
        *SparseEstimator._data_params,
        "loss",
        "class_weight",
        "validation",
        "pretrained",
    )

    @abstractmethod
    def _pretraining(
        self, hidden: tuple[int, ...], plan: Plan, encoding: Encoding
    ) -> Pretraining:
        """Return the recipe that pre-trains the hidden layers."""

    @fit_context(prefer_skip_nested_validation=True)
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

        If the call fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels, a 0/1 matrix of several labels per row, or target values.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights, in every stage. A row of weight 0 is left out.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are held out together for early stopping.
        X_unlabeled : array-like of shape (n_unlabeled, n_features), default=None
            Rows without labels. Pre-training uses them, and a classifier with one
            class per row and ``loss="log_loss"`` also learns from its confident
            guesses at their classes. They must not include rows that will be scored.
        X_val : array-like of shape (n_validation, n_features), default=None
            Rows on which to choose the epoch. Every network then trains on all of X.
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
        """Return the responses of the first network's last hidden layer.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        responses : ndarray of shape (n_samples, n_units)
            The last array of :meth:`hidden_responses`.
        """
        return self._responses(X, slice(-1, None))[0]

    def hidden_responses(self, X: Any) -> list[Array]:
        """Return the responses of each hidden layer of the first network.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        responses : list of ndarray of shape (n_samples, n_units)
            One array per hidden layer, from the input upwards.
        """
        return self._responses(X, slice(None))

    @property
    def coefs_(self) -> list[Array]:
        """The first network's weights, with one (inputs, units) array per layer."""
        layers = self._first_network("float32").weights
        return [np.vstack([block[0] for block in blocks]) for blocks in layers]

    @property
    def intercepts_(self) -> list[Array]:
        """The first network's biases, with one array per layer."""
        return [bias.flatten() for bias in self._first_network("float32").biases]

    def _train(
        self,
        candidates: Sequence[Self],
        X: Any,
        y: Any,
        reporter: Reporter,
        *,
        resume: bool = False,
        is_stream: bool = False,
        **params: Any,
    ) -> Iterator[Outcome]:
        data = SupervisedData(self, X, y, resume=resume, is_stream=is_stream, **params)
        return train_networks(candidates, data, reporter, resume)

    def _encoding_options(self) -> dict[str, Any]:
        return {
            "visible_units": getattr(self, "visible_units", "auto"),
            "with_bins": True,
            "limit": _defaults.CLIP
            if is_classifier(self)
            else _defaults.REGRESSION_CLIP,
        }

    def _donor(self) -> SparseEstimator | None:
        """Return the fitted estimator given as ``pretrained``, if any."""
        donor = self.pretrained
        if isinstance(donor, FrozenEstimator):
            donor = donor.estimator
        if donor is None or (
            isinstance(donor, SparseEstimator) and donor.__sklearn_is_fitted__()
        ):
            return donor
        raise ValueError(
            "pretrained must be a fitted estimator of this package. Wrap it in "
            "sklearn.frozen.FrozenEstimator, or clone and searches will reset it."
        )

    def _derived(self, attributes: dict[str, Any]) -> dict[str, Any]:
        model = attributes["_model"]
        architecture = Architecture(**model["architecture"])
        layers = architecture.layers(model["state"]["parameters"])
        return {"_predictor": build_predictor(layers)}

    def _hidden_layers(self) -> Layers:
        layers = stacked_layers(self._predictor, "float32")
        return Layers(layers.activation, layers.weights[:-1], layers.biases[:-1])

    def _first_network(self, dtype: str) -> Layers:
        self._check_fitted()
        return stacked_layers(self._predictor, dtype).take(slice(1))

    def _responses(self, X: Any, wanted: slice) -> list[Array]:
        def prepare(dtype: str, n_rows: int) -> Work:
            network = self._first_network(dtype)
            return Work(
                lambda x: [a[0].T for a in network.responses(x.T, -1)][wanted],
                self._values_per_row,
            )

        return self._map_rows(X, prepare)

    def _predict(
        self, X: Any, finish: Callable[[Array], Array], only_ranks: bool = False
    ) -> Array:
        """Return what ``finish`` makes of the ensemble's mean output."""

        def prepare(dtype: str, n_rows: int) -> Work:
            predictor, loss = self._predictor, self._model["outputs"]["loss"]
            is_compact = not self._encoding["is_sparse"] and csr_pays(predictor, n_rows)
            scores = (compact_scorer if is_compact else dense_scorer)(predictor, dtype)
            return Work(
                lambda x: [finish(mean_output(scores(x), loss, only_ranks))],
                self._values_per_row,
                needs_threads=is_compact,
            )

        return self._map_rows(X, prepare)[0]

    @property
    def _values_per_row(self) -> int:
        return sum(self._model["architecture"]["hidden"]) + self.n_outputs_

    @property
    def _n_features_out(self) -> int:
        return self._model["architecture"]["hidden"][-1]
