"""What all the estimators share: safe fitting, prediction in blocks, and saving."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_consistent_length, check_random_state

from ._blocks import Work, map_rows
from ._core.arrays import Array
from ._core.stack import Coefficients, State
from ._data import check_columns
from ._defaults import is_auto
from ._encoding import encoded_names
from ._persistence import from_saved, to_saved
from ._progress import Reporter
from ._sklearn import (
    CallbackSupportMixin,
    Interval,
    StrOptions,
    Task,
    check_feature_names_in,
)
from ._table import output_dtype

#: An estimator, with its fitted attributes or the error that its training met.
Outcome: TypeAlias = tuple[Any, dict[str, Any] | Exception]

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
    """The base class. Training returns attributes, which are then set all at once."""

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
    #: Estimators that agree on these parameters can share their prepared data.
    _data_params: ClassVar[tuple[str, ...]] = (
        "preprocessing",
        "categorical_features",
        "visible_units",
        "random_state",
    )

    @abstractmethod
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
        """Train candidates that agree with this one on ``_data_params``.

        Outcomes come in any order. Nothing is changed on any estimator.
        """

    @abstractmethod
    def _encoding_options(self) -> dict[str, Any]:
        """Return the estimator's own arguments for ``learn_encoding``."""

    def _store_params(self, arguments: dict[str, Any]) -> None:
        """Set an attribute for each argument of ``__init__``, given its locals."""
        self.__dict__.update({k: v for k, v in arguments.items() if k != "self"})

    def _derived(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """Return the fitted attributes that are rebuilt rather than saved."""
        return {}

    def _fit(self, X: Any, y: Any, is_stream: bool, **params: Any) -> Self:
        weights = params["sample_weight"]
        task = Task.root(
            self,
            "partial_fit" if is_stream else "fit",
            X=X,
            y=y,
            metadata=None if weights is None else {"sample_weight": weights},
        )
        is_fitted = self.__sklearn_is_fitted__()
        if is_stream and is_fitted and weights is not None and not np.any(weights):
            check_consistent_length(check_columns(self, X), weights)
        else:
            with np.errstate(all="ignore"):
                ((_, outcome),) = self._train(
                    [self],
                    X,
                    y,
                    Reporter(task, bool(self.verbose)),
                    resume=is_fitted and (is_stream or self.warm_start),
                    is_stream=is_stream,
                    **params,
                )
            self._adopt(outcome)
        task.end(fitted_attributes={})
        return self

    def _adopt(self, outcome: dict[str, Any] | Exception) -> None:
        """Replace the fitted attributes, or raise the error that training met."""
        if isinstance(outcome, Exception):
            raise outcome
        kept = {name: v for name, v in vars(self).items() if not name.endswith("_")}
        # One assignment, so that Ctrl-C or another thread never sees a mixture.
        self.__dict__ = kept | outcome | self._derived(outcome)

    def _coefficients(
        self, rate: float, auto_rate: float, kl: float, l1: float, **more: float
    ) -> Coefficients:
        more["weight_l1" if self.l1_target == "weights" else "response_l1"] = l1
        # Adam's steps are bounded by its rate, whatever the data. SGD's are not.
        safe_rate = auto_rate if self.solver == "adam" else 0.0
        return Coefficients(rate, self.rho, kl, safe_rate=safe_rate, **more)

    def _schedule(self, is_stream: bool) -> str:
        """Return the core's name for the learning rate's schedule in this call."""
        if not is_stream or self.learning_rate == "constant":
            return self.learning_rate
        is_settled = self.__sklearn_is_fitted__() and self._model["is_settled"]
        return "settled stream" if is_settled else "stream"

    def _resumption(self, is_stream: bool, *fixed: str) -> dict[str, Any]:
        """Return what a later call needs to know of this one in order to go on."""
        fixed = ("preprocessing", "categorical_features", "visible_units", *fixed)
        names = [name for name in fixed if hasattr(self, name)]
        return {
            "solver": self.solver,
            "is_settled": self._schedule(is_stream) != "stream",
            "params": {n: np.asarray(getattr(self, n)).tolist() for n in names},
        }

    def _resumed_state(self, **arrays: Any) -> State:
        """Return a copy of the training state, without another solver's moments."""
        state = State(**self._model["state"], **arrays)
        state = state.take(range(len(state.parameters)))
        if self.solver != self._model["solver"]:
            state.first_moment, state.second_moment, state.step = None, None, 0
        return state

    def _refuse_changes(self, **fitted_values: Any) -> None:
        """Raise if a parameter that shapes the model has changed since the fit.

        Those in ``fitted_values`` may also be "auto".
        """
        for name, fitted in (fitted_values | self._model["params"]).items():
            value = getattr(self, name)
            is_open = name in fitted_values and is_auto(value)
            if not is_open and np.ravel(value).tolist() != np.ravel(fitted).tolist():
                raise ValueError(
                    f"Training can't go on with {name}={value!r}: the model was fitted "
                    f"with {fitted!r}. Call fit with warm_start=False to start afresh."
                )

    def _check_fitted(self) -> None:
        # check_is_fitted builds the tags, which costs as much as predicting a row.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' "
                "with appropriate arguments before using this estimator."
            )

    def _map_rows(self, X: Any, prepare: Callable[[str, int], Work]) -> list[Array]:
        """Run the work that ``prepare`` returns, given the dtype and the row count."""
        self._check_fitted()
        X = check_columns(self, X)
        dtype = output_dtype(X)
        return map_rows(prepare(dtype, X.shape[0]), self._encoding, X, dtype)

    @property
    def encoded_feature_names_(self) -> Array:
        """The label of each column that the first layer reads."""
        self._check_fitted()
        return encoded_names(self._encoding, check_feature_names_in(self))

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.preprocessing is not None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return to_saved(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = from_saved(state)
        if "_model" in attributes:
            attributes |= self._derived(attributes)
        super().__setstate__(attributes)


def draw_seed(random_state: Any) -> int:
    """Return a seed for NumPy's generators, given a ``random_state`` argument."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def divergence_error(stage: str, parameter: str, value: float) -> ValueError:
    """Return the error for a stage that a learning rate has ruined."""
    return ValueError(
        f"{stage} diverged with {parameter}={value:g}. Lower {parameter}. If "
        "preprocessing is None, scale X or use preprocessing='auto'."
    )
