"""What all the estimators share: their parameters, safe fitting, and saving."""

from abc import ABCMeta, abstractmethod
from functools import cache
from inspect import signature
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from .._core.arrays import Array, read_only
from .._fitting.model import Model
from .._fitting.monitor import Monitor
from .._fitting.shape import is_auto
from .._saving import format as saving
from .._sklearn import (
    CallbackSupportMixin,
    Interval,
    StrOptions,
    Task,
    validate_params,
)
from .._table.dataset import Earlier, Options, read_weights
from .._table.number_rules import NumberOptions
from .reporter import Reporter, fitted_attributes

AUTO = StrOptions({"auto"})
COUNT = Interval(Integral, 1, None, closed="left")
POSITIVE = Interval(Real, 0, 1e30, closed="neither")
NON_NEGATIVE = Interval(Real, 0, 1e30, closed="left")
BELOW_ONE = Interval(Real, 0, 1, closed="left")
FRACTION = Interval(Real, 0, 1, closed="neither")
RBM_CONSTRAINTS = {
    "visible_units": [StrOptions({"auto", "bernoulli", "gaussian"})],
    "cd_steps": [COUNT],
    "persistent": ["boolean"],
    "lambda_decay": [NON_NEGATIVE],
}


class SparseEstimator(
    CallbackSupportMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseEstimator,
    metaclass=ABCMeta,
):
    """The base class. Training returns a model, which then replaces the old one."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "solver": [StrOptions({"adam", "sgd"})],
        "learning_rate_init": [POSITIVE, AUTO],
        "learning_rate": [StrOptions({"constant", "cosine"})],
        "momentum": [BELOW_ONE],
        "batch_size": [COUNT, AUTO],
        "max_iter": [COUNT, AUTO],
        "rho": [FRACTION],
        "lambda_kl": [NON_NEGATIVE],
        "lambda_l1": [NON_NEGATIVE],
        "l1_target": [StrOptions({"responses", "weights"})],
        "preprocessing": [AUTO, None],
        "categorical_features": ["array-like", None],
        "warm_start": ["boolean"],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    #: The parameters that can't change in a warm start or in ``partial_fit``.
    _fixed_params: ClassVar[tuple[str, ...]] = (
        "preprocessing",
        "categorical_features",
        "visible_units",
    )

    @abstractmethod
    def _train(
        self,
        X: Any,
        y: Any,
        params: dict[str, Any],
        earlier: Any,
        is_stream: bool,
        monitor: Monitor,
        **fit_params: Any,
    ) -> Model:
        """Return a new model, or one that continues from an ``earlier`` one."""

    def _store_params(self, arguments: dict[str, Any]) -> None:
        """Set an attribute for each argument of ``__init__``, given its locals."""
        self.__dict__.update({k: v for k, v in arguments.items() if k != "self"})

    def _fit(self, X: Any, y: Any, is_stream: bool, **fit_params: Any) -> Self:
        own, defaults = vars(self), _defaults(type(self))
        params = {name: own[name] for name in self._parameter_constraints}
        # Checking the defaults again would be most of a small call to partial_fit.
        changed = {k: v for k, v in params.items() if v is not defaults.get(k, self)}
        validate_params(self, changed)
        weights, earlier = fit_params["sample_weight"], None
        if is_stream or self.warm_start:
            earlier = self._current_model()
        name = "partial_fit" if is_stream else "fit"
        task = Task.root(self, name, X, y, fit_params)
        if not (is_stream and earlier and _weighs_nothing(earlier, X, weights)):
            reporter = Reporter(task, bool(self.verbose))
            with np.errstate(all="ignore"):
                model = self._train(
                    X, y, params, earlier, is_stream, reporter, **fit_params
                )
            self._commit(model)
        task.end(fitted_attributes={})
        return self

    def _commit(self, model: Model) -> None:
        """Replace the model in one assignment, so Ctrl-C leaves no partial state."""
        self.__dict__ = self._unfitted() | fitted_attributes(model)

    def _unfitted(self) -> dict[str, Any]:
        """Return the attributes that don't come from the model, a subclass's too."""
        attributes = dict(vars(self))
        for name in fitted_attributes(self._model) if "_model" in attributes else ():
            attributes.pop(name, None)
        return attributes

    def _options(
        self, numbers: NumberOptions, earlier: Model | None, is_stream: bool
    ) -> Options:
        """Return how to read the rows."""
        seed = earlier.provenance.seed if earlier else draw_seed(self.random_state)
        name = type(self).__name__
        return Options(name, numbers, self.categorical_features, is_stream, seed)

    def _fixed(self, params: dict[str, Any]) -> dict[str, Any]:
        """Return the fixed parameters as plain data."""
        values = {name: params[name] for name in self._fixed_params if name in params}
        return {
            name: value
            if value is None or type(value) is str
            else np.asarray(value).tolist()
            for name, value in values.items()
        }

    def _earlier(
        self, model: Model, params: dict[str, Any], shape: dict[str, Any], outputs: Any
    ) -> Earlier:
        """Check that training can continue from a model, and return its encoders.

        The parameters in ``shape`` must have those values, which replace "auto".
        """
        for name, fitted in (shape | model.provenance.fixed_params).items():
            value = params[name]
            is_same = value is fitted or (name in shape and is_auto(value))
            if not is_same and np.ravel(value).tolist() != np.ravel(fitted).tolist():
                raise ValueError(
                    f"Training can't go on with {name}={value!r}: the model was fitted "
                    f"with {fitted!r}. Call fit with warm_start=False to start afresh."
                )
        params.update(shape)
        return Earlier(model.layout, outputs, model.provenance.weight_totals)

    def _current_model(self) -> Any:
        """Return the model, or None before the first fit."""
        return vars(self).get("_model")

    def _fitted_model(self) -> Any:
        """Return the model. Call it once per method, as a refit may replace it."""
        # check_is_fitted builds the tags, which costs as much as predicting a row.
        if (model := self._current_model()) is None:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' "
                "with appropriate arguments before using this estimator."
            )
        return model

    @property
    def encoded_feature_names_(self) -> Array:
        """The name of each input that preprocessing makes from X."""
        model = self._fitted_model()
        table = model.layout.table
        names = table.feature_names
        if names is None:
            names = [f"x{column}" for column in range(table.n_columns)]
        return np.array(model.input_names(names), dtype=object)

    @property
    def feature_kinds_(self) -> Array:
        """How each column of X is interpreted, such as "number" or "category"."""
        return read_only(np.array(self._fitted_model().layout.table.kinds, object))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.preprocessing is not None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return saving.to_saved(self._unfitted(), self._current_model())

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes, model = saving.from_saved(state)
        # Parameters that are newer than the file get their defaults.
        super().__setstate__(_defaults(type(self)) | attributes)
        if model is not None:
            self._commit(model)


@cache
def _defaults(kind: type) -> dict[str, Any]:
    """Return the defaults of a class's parameters, and of those that it inherits."""
    ours = next(base for base in kind.__mro__ if base.__module__ == "sksparse_dnn")
    return {name: p.default for name, p in signature(ours).parameters.items()}


def _weighs_nothing(model: Model, X: Any, sample_weight: Any) -> bool:
    if sample_weight is None:
        return False
    n_rows = model.layout.table.check(X).shape[0]
    return not read_weights(sample_weight, n_rows).any()


def draw_seed(random_state: Any) -> int:
    """Return a seed for NumPy's generators, given a ``random_state`` argument."""
    return int(check_random_state(random_state).randint(2**31 - 1))
