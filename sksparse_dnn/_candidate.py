"""One network estimator's parameters, in the terms that the core works with."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _defaults
from ._core.architecture import Architecture
from ._core.fine_tuning import Recipe
from ._core.pretraining import Pretraining
from ._core.stack import Coefficients
from ._core.training import Plan
from ._stacking import refuse_oversized
from ._supervised_data import BATCHES, SupervisedData


@dataclass(frozen=True)
class Candidate:
    """An estimator with its "auto" values resolved."""

    estimator: Any
    settings: dict[str, Any]
    #: The learning rates that are far above what "auto" would be.
    suspect_rates: set[str]
    pretraining: Pretraining
    pretraining_rows: int
    pretraining_coefficients: Coefficients
    recipe: Recipe
    coefficients: Coefficients

    @property
    def values_per_step(self) -> int:
        """About how many values one step of the ensemble touches."""
        recipe = self.recipe
        architecture = recipe.architecture
        n_units = sum(architecture.widths) + architecture.n_scales
        per_network = architecture.n_parameters + recipe.plan.batch_size * n_units
        return recipe.n_networks * per_network


def make_candidate(estimator: Any, data: SupervisedData, resume: bool) -> Candidate:
    """Resolve an estimator's parameters for this data."""
    # get_params inspects a signature, which shows in a small partial_fit.
    params = {name: vars(estimator)[name] for name in estimator._parameter_constraints}
    chosen = _fixed_by_context(estimator, data, resume)
    autos = [name for name, value in params.items() if _defaults.is_auto(value)]
    given = params | {name: chosen[name] for name in autos if name in chosen}
    given["hidden_layer_sizes"] = _sizes(given["hidden_layer_sizes"])
    settings = _defaults.network_settings(given, data.shape)
    settings["dropout"] = _dropout(settings["dropout"])
    settings["early_stopping"] = bool(settings["early_stopping"]) and not data.is_stream
    encoding, n_rows = data.inputs.encoding, data.inputs.source.n_rows
    architecture = Architecture(
        (data.shape.width,),
        settings["hidden_layer_sizes"],
        data.targets.n_outputs,
        estimator.activation,
        concatenate=params.get("input_enhancement") == "concatenate",
        scaled=encoding["is_on"] and _defaults.learns_scales(data.shape),
    )
    n_networks, batch_size = int(settings["n_networks"]), int(settings["batch_size"])
    refuse_oversized(
        n_networks * architecture.n_parameters,
        n_networks * min(batch_size, n_rows) * sum(architecture.widths),
        "hidden_layer_sizes, n_networks or batch_size",
    )

    def plan(n_epochs: int, schedule: str, stage: int) -> Plan:
        seed = (data.seed, BATCHES, stage)
        momentum = float(estimator.momentum)
        return Plan(estimator.solver, momentum, schedule, batch_size, n_epochs, seed)

    pretraining_plan = plan(settings["pretrain_iter"], estimator.learning_rate, 1)
    n_epochs = 1 if data.is_stream else settings["max_iter"]
    rates = ("learning_rate_init", "pretrain_learning_rate")
    usual = _defaults.network_settings(given | dict.fromkeys(rates, "auto"), data.shape)
    return Candidate(
        estimator,
        settings,
        {
            name
            for name in rates
            if settings[name] > _defaults.SUSPECT_RATE * usual[name]
        },
        estimator._pretraining(architecture.hidden, pretraining_plan, encoding),
        _defaults.pretraining_rows(given, settings, data.shape),
        estimator._coefficients(
            settings["pretrain_learning_rate"],
            usual["pretrain_learning_rate"],
            estimator.lambda_kl,
            estimator.lambda_l1,
            weight_l2=params.get("lambda_decay", 0.0),
        ),
        Recipe(
            architecture,
            plan(n_epochs, estimator._schedule(data.is_stream), 2),
            settings["dropout"],
            float(estimator.weight_sparsity),
            n_networks,
            settings["n_iter_no_change"] if settings["early_stopping"] else 0,
        ),
        estimator._coefficients(
            settings["learning_rate_init"],
            usual["learning_rate_init"],
            params.get("tau_kl", 0.0),
            params.get("tau_l1", 0.0),
            decay=estimator.alpha,
            scale_l1=_defaults.scale_pressure(data.shape.n_rows),
        ),
    )


def _fixed_by_context(
    estimator: Any, data: SupervisedData, resume: bool
) -> dict[str, Any]:
    """Return the "auto" values that follow from the call rather than from a rule."""
    chosen: dict[str, Any] = {}
    if estimator.early_stopping and data.has_given_holdout:
        chosen["early_stopping"] = True
        if data.given_splits:
            chosen["n_networks"] = len(data.given_splits)
    elif data.has_one_group:
        chosen["early_stopping"] = False
    if resume:
        for name in ("hidden_layer_sizes", "n_networks"):
            chosen[name] = estimator.settings_[name]
    elif (donor := estimator._donor()) is not None:
        biases = donor._hidden_layers().biases
        chosen["hidden_layer_sizes"] = [bias.shape[1] for bias in biases]
    return chosen


def _sizes(value: Any) -> Any:
    if _defaults.is_auto(value):
        return value
    sizes = np.atleast_1d(np.array(value, dtype=object)).tolist()
    if not sizes or not all(
        isinstance(size, Integral) and int(size) > 0 for size in sizes
    ):
        raise ValueError(
            f"hidden_layer_sizes must hold positive integers, got {value!r}."
        )
    return tuple(map(int, sizes))


def _dropout(value: Any) -> tuple[float, float]:
    rates = [0.0, value] if isinstance(value, Real) else list(value)
    if len(rates) != 2 or not all(
        isinstance(r, Real) and 0 <= float(r) < 1 for r in rates
    ):
        raise ValueError(
            "dropout must be a rate in [0, 1), or a pair of them for the input and "
            f"the hidden layers, got {value!r}."
        )
    return float(rates[0]), float(rates[1])
