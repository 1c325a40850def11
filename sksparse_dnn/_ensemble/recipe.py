"""Recipes: an estimator's parameters, in the terms that training works with."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.equations.activations import ACTIVATIONS
from .._core.equations.penalties import ROWS_PER_MEAN, ResponsePenalty
from .._core.equations.propagation import Dropout
from .._core.objectives.contrastive_divergence import ContrastiveDivergence
from .._core.training import schedules
from .._core.training.loop import Plan
from .._core.training.optimizers import Optimizer
from .._data.dataset import Dataset, LabeledDataset
from .._model.base import Provenance
from . import defaults
from .defaults import Params, Shape

#: A learning rate this many times the automatic one is blamed for a ruined network.
_SUSPECT_RATE = 4
#: Pre-training prunes at most this share, as it can't tell what the labels need.
_MAX_PRETRAINED_SPARSITY = 0.5
#: What the parameters mean for a method that doesn't have them.
_ABSENT = {
    "tau_kl": 0.0,
    "tau_l1": 0.0,
    "lambda_decay": 0.0,
    "cd_steps": 1,
    "persistent": False,
    "pruning_steps": None,
    "input_enhancement": None,
}


class Stage(NamedTuple):
    """How one stage trains."""

    plan: Plan
    penalty: ResponsePenalty
    #: Whether the learning rate is far above what "auto" would be.
    is_suspect: bool

    @classmethod
    def of(
        cls,
        params: Params,
        shape: Shape,
        rate: tuple[str, Callable[[Params, Shape], float]],
        n_epochs: int,
        penalties: tuple[float, float],
        schedule: int,
        **weight_penalties: float,
    ) -> Self:
        """Describe a stage, given its rate's name and rule, and its KL and L1 terms."""
        (name, rule), (kl, l1) = rate, map(float, penalties)
        on_weights = params["l1_target"] == "weights"
        optimizer = Optimizer(
            params["solver"] == "adam",
            float(params[name]),
            float(params["momentum"]),
            schedule if params["learning_rate"] == "cosine" else schedules.CONSTANT,
            l1=l1 * on_weights,
            **{key: float(value) for key, value in weight_penalties.items()},
        )
        batch_size = int(params["batch_size"])
        # A batch that holds all the rows has their exact mean activity.
        n_mean_rows = ROWS_PER_MEAN if batch_size < shape.n_rows else 1
        penalty = ResponsePenalty(
            float(params["rho"]), kl, l1 * (not on_weights), n_mean_rows
        )
        is_suspect = params[name] > _SUSPECT_RATE * rule(params, shape)
        return cls(
            Plan(optimizer, batch_size, int(n_epochs)), penalty, bool(is_suspect)
        )

    def lasting(self, n_epochs: int) -> Self:
        """Return the same stage with another number of epochs."""
        optimizer = self.plan.optimizer._replace(warm_up=schedules.WARM_UP)
        return self._replace(plan=Plan(optimizer, self.plan.batch_size, n_epochs))


class Machines(NamedTuple):
    """Pre-training by a sparse RBM for each hidden layer, as in SRS-DNN."""

    cd_steps: int
    persistent: bool


class Autoencoders(NamedTuple):
    """Pre-training by semi-autoencoders, with soft pruning between their steps."""

    enhancement: str | None
    n_steps: int
    #: The share of zeros to reach; 0 gives the paper's soft pruning.
    weight_sparsity: float


class Pretraining(NamedTuple):
    """All that decides the pre-trained layers, apart from the data."""

    method: Machines | Autoencoders
    stage: Stage
    hidden: tuple[int, ...]
    activation: int
    n_networks: int
    max_rows: int

    @property
    def concatenates(self) -> bool:
        """Whether every hidden layer reads x."""
        return getattr(self.method, "enhancement", None) == "concatenate"


class FineTuning(NamedTuple):
    """How the whole networks are trained on the targets."""

    stage: Stage
    #: The epochs of which the running mean and pruning take their shares.
    horizon: int
    dropout: Dropout
    weight_sparsity: float
    #: The epochs without a new best after which to stop; 0 holds no rows out.
    patience: int
    #: The first epoch that may be kept.
    min_epochs: int
    #: The L1 coefficient on the input scales, or None if the inputs have none.
    scale_l1: float | None
    #: Whether the batches hold unlabelled rows too.
    has_unlabeled: bool = False


class Recipe(NamedTuple):
    """How to make an ensemble."""

    pretraining: Pretraining
    fine_tuning: FineTuning
    #: A second stage of fine-tuning, if there are unlabelled rows to learn from.
    self_training: FineTuning | None
    provenance: Provenance

    @classmethod
    def of(
        cls,
        params: Params,
        data: LabeledDataset,
        earlier: Provenance | None,
        fixed: Params,
    ) -> Self:
        """Resolve a network's parameters. ``fixed`` must not change in later calls."""
        shape = defaults.shape_of(data)._replace(
            n_outputs=data.outputs.width, classifies=data.target_options.classifies
        )
        if data.merged_counts is not None:
            shape = shape._replace(samples_per_row=float(data.merged_counts.mean()))
        given = _ABSENT | params | _context(params, data)
        given["hidden_layer_sizes"] = _sizes(given["hidden_layer_sizes"])
        p = defaults.resolved(defaults.NETWORK_RULES, given, shape)
        p["dropout"] = _dropout(p["dropout"])
        p["early_stopping"] = bool(p["early_stopping"]) and not data.is_stream
        hidden, schedule = p["hidden_layer_sizes"], _schedule(data, earlier)
        method: Machines | Autoencoders = Machines(
            int(p["cd_steps"]), bool(p["persistent"])
        )
        if p["pruning_steps"] is not None:
            share = min(float(p["weight_sparsity"]), _MAX_PRETRAINED_SPARSITY)
            method = Autoencoders(
                p["input_enhancement"], int(p["pruning_steps"]), share
            )
        max_rows = shape.n_all
        if defaults.is_auto(params["pretrain_iter"]):
            max_rows = min(max_rows, defaults.pretraining_rows(hidden, shape))
        rate = "pretrain_learning_rate", defaults.pretrain_learning_rate
        terms = p["pretrain_iter"], (p["lambda_kl"], p["lambda_l1"]), schedules.COSINE
        # The stages that read unlabelled rows take the batches of all the rows.
        whole, p_whole = shape._replace(n_rows=shape.n_all), dict(p)
        for name in ("batch_size", "max_iter"):
            if defaults.is_auto(given[name]):
                p_whole[name] = defaults.NETWORK_RULES[name](p, whole)
        stage = Stage.of(p_whole, shape, rate, *terms, l2=p["lambda_decay"])
        activation, n_networks = ACTIVATIONS[p["activation"]], int(p["n_networks"])
        pretraining = Pretraining(
            method, stage, hidden, activation, n_networks, max_rows
        )

        rate = "learning_rate_init", defaults.learning_rate_init
        terms = (
            1 if data.is_stream else p["max_iter"],
            (p["tau_kl"], p["tau_l1"]),
            schedule,
        )
        # Pixels and word counts are homogeneous, so they get no learned input scales.
        is_scaled = data.encoding.numbers.scaling is not None and not (
            shape.is_sparse or shape.is_image
        )
        # A huge max_iter leaves the end to early stopping, and slows nothing down.
        horizon = int(p["max_iter"])
        if p["early_stopping"]:
            horizon = min(horizon, defaults.max_iter(p, shape))
        warm_up = schedules.WARM_UP * horizon / p["max_iter"]
        fine_tuning = FineTuning(
            Stage.of(p, shape, rate, *terms, decay=p["alpha"], warm_up=warm_up),
            horizon,
            Dropout(*p["dropout"]),
            float(p["weight_sparsity"]),
            int(p["n_iter_no_change"]) * p["early_stopping"],
            defaults.min_epochs(p | {"max_iter": horizon}, shape),
            defaults.scale_pressure(shape.n_rows * shape.samples_per_row)
            if is_scaled
            else None,
        )
        provenance = _provenance(p, defaults.NETWORK_RULES, data, schedule, fixed)
        self_training = None
        # Only a validation set can tell whether it helps. Under the pinball loss, a
        # predicted quantile is a biased pseudo-label.
        is_safe = p["early_stopping"] and data.outputs.loss_name != "pinball"
        if shape.n_unlabeled and is_safe:
            self_training = _self_training(fine_tuning, given, p_whole, shape)
        return cls(pretraining, fine_tuning, self_training, provenance)

    def shortened(self) -> Self:
        """Return a recipe that is just long enough to tell which columns matter."""
        tuning, pretraining = self.fine_tuning, self.pretraining
        n_epochs = max(round(tuning.horizon / 4), 1)
        return self._replace(
            pretraining=pretraining._replace(
                stage=pretraining.stage.lasting(0),
                n_networks=-(-pretraining.n_networks // 2),
            ),
            fine_tuning=tuning._replace(
                stage=tuning.stage.lasting(n_epochs),
                horizon=n_epochs,
                weight_sparsity=0.0,
                min_epochs=n_epochs * tuning.min_epochs // tuning.horizon,
            ),
            self_training=None,
        )


def _self_training(
    tuning: FineTuning, given: Params, params: Params, shape: Shape
) -> FineTuning:
    """Return the second stage of fine-tuning, which also uses the unlabelled rows."""
    plan = tuning.stage.plan._replace(
        batch_size=int(params["batch_size"]), n_epochs=int(params["max_iter"])
    )
    # On images longer training only helps, so the stage runs to its end.
    n_epochs = plan.n_epochs * shape.is_image
    return tuning._replace(
        stage=tuning.stage._replace(plan=plan),
        horizon=min(plan.n_epochs, tuning.horizon),
        patience=max(tuning.patience, n_epochs),
        min_epochs=n_epochs,
        has_unlabeled=True,
        # The perturbations already regularise, so "auto" adds no dropout.
        dropout=Dropout() if defaults.is_auto(given["dropout"]) else tuning.dropout,
    )


class RBMRecipe(NamedTuple):
    """How to make an RBM."""

    objective: ContrastiveDivergence
    stage: Stage
    n_hidden: int
    provenance: Provenance

    @classmethod
    def of(
        cls, params: Params, data: Dataset, earlier: Provenance | None, fixed: Params
    ) -> Self:
        """Resolve an RBM's parameters. ``fixed`` must not change in later calls."""
        shape = defaults.shape_of(data)._replace(width=data.encoding.inputs.width)
        p, schedule = (
            defaults.resolved(defaults.RBM_RULES, params, shape),
            _schedule(data, earlier),
        )
        rate = "learning_rate_init", defaults.rbm_learning_rate
        terms = 1 if data.is_stream else p["max_iter"], (p["lambda_kl"], p["lambda_l1"])
        stage = Stage.of(p, shape, rate, *terms, schedule, l2=p["lambda_decay"])
        is_auto = defaults.is_auto(p["persistent"])
        share = defaults.persistent_share(shape) if is_auto else float(p["persistent"])
        return cls(
            ContrastiveDivergence(
                stage.penalty, int(p["cd_steps"]), share > 0, share or 1.0
            ),
            stage,
            int(p["n_components"]),
            _provenance(p, defaults.RBM_RULES, data, schedule, fixed),
        )


def _schedule(data: Dataset, earlier: Provenance | None) -> int:
    if not data.is_stream:
        return schedules.COSINE
    return (
        schedules.SETTLED_STREAM if earlier and earlier.is_settled else schedules.STREAM
    )


def _provenance(
    params: Params, rules: defaults.Rules, data: Dataset, schedule: int, fixed: Params
) -> Provenance:
    is_settled = schedule != schedules.STREAM or params["learning_rate"] == "constant"
    settings = {name: params[name] for name in rules}
    return Provenance(
        data.seed, params["solver"], is_settled, data.weight_totals, fixed, settings
    )


def _context(params: Params, data: LabeledDataset) -> Params:
    """Return what the rules need to know of the validation rows that the user gave."""
    if params["early_stopping"] and (data.holdout or data.given_splits):
        return {"has_holdout": True, "n_splits": len(data.given_splits)}
    return {"has_holdout": False if data.has_one_group else None, "n_splits": 0}


def _sizes(value: Any) -> Any:
    if defaults.is_auto(value):
        return value
    sizes = (
        value
        if type(value) is tuple
        else np.atleast_1d(np.array(value, object)).tolist()
    )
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
