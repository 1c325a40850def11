"""Recipes: an estimator's parameters, in the terms that a member's training needs."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.equations.activations import ACTIVATIONS
from .._core.equations.propagation import Dropout
from .._core.training import schedules
from .._core.training.loop import Plan
from .._fitting.model import Provenance
from .._fitting.shape import Params, Shape, is_auto
from .._fitting.stage import Stage, schedule_of
from .._table.dataset import LabeledDataset
from . import settings

#: Pre-training prunes at most this share, as it can't tell what the labels need.
_MAX_PRETRAINED_SPARSITY = 0.5
#: The share of fine-tuning over which Muon's rate rises.
_MUON_WARM_UP = 0.03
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
    """All that decides a member's pre-trained layers, apart from the data."""

    member: int
    method: Machines | Autoencoders
    stage: Stage
    hidden: tuple[int, ...]
    activation: int
    #: The number of bins and the frequency of the basis of the numbers' tables.
    basis: tuple[int, float]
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
    #: The share of validation error by which a later epoch may be worse, and be kept.
    slack: float
    #: The L1 coefficient on the input scales.
    scale_l1: float
    #: The least variance of an input's prior.
    least_prior: float
    #: Whether the batches hold unlabelled rows too.
    has_unlabeled: bool = False

    @property
    def terms(self) -> list[float]:
        """The penalties. Only a model that had the same can compete with new epochs."""
        penalty, optimizer = self.stage.penalty, self.stage.plan.optimizer
        on_weights = optimizer.l1, optimizer.decay
        return [*penalty[:3], *on_weights, *self.dropout, self.weight_sparsity]


class Recipe(NamedTuple):
    """How to make one member."""

    pretraining: Pretraining
    fine_tuning: FineTuning
    #: A second stage of fine-tuning, if there are unlabelled rows to learn from.
    self_training: FineTuning | None
    #: What users see of it.
    settings: Params

    def shortened(self) -> Self:
        """Return a recipe that is just long enough to tell which columns matter."""
        tuning, pretraining = self.fine_tuning, self.pretraining
        n_epochs = max(round(tuning.horizon / 4), 1)
        return self._replace(
            pretraining=pretraining._replace(stage=pretraining.stage.lasting(0)),
            fine_tuning=tuning._replace(
                stage=tuning.stage.lasting(n_epochs),
                horizon=n_epochs,
                weight_sparsity=0.0,
                min_epochs=n_epochs * tuning.min_epochs // tuning.horizon,
            ),
            self_training=None,
        )


def recipes_of(
    params: Params,
    data: LabeledDataset,
    earlier: Provenance | None = None,
    known_widths: Sequence[tuple[int, ...]] = (),
) -> list[Recipe]:
    """Return each member's recipe.

    ``known_widths`` are those of the hidden layers that members take over, in turn.
    """
    shape = Shape.of(data)._replace(
        n_outputs=data.outputs.width, classifies=data.target_options.classifies
    )
    if data.merged_counts is not None:
        shape = shape._replace(samples_per_row=float(data.merged_counts.mean()))
    given = _ABSENT | params | _context(params, data)
    sizes = given["hidden_layer_sizes"] = _sizes(given["hidden_layer_sizes"])
    if given["solver"] == "muon" and given["l1_target"] == "weights":
        raise ValueError("l1_target='weights' needs solver='adam' or 'sgd'.")
    schedule = schedule_of(data, earlier)

    def own_params(member: int) -> Params:
        own = dict(given)
        if known_widths:
            lower = known_widths[member % len(known_widths)]
            upper = () if is_auto(sizes) else sizes[len(lower) :]
            own["hidden_layer_sizes"] = (*lower, *upper)
        own = settings.member_params(own, shape, member)
        own["dropout"] = _dropout(own["dropout"])
        own["early_stopping"] = bool(own["early_stopping"]) and not data.is_stream
        return own

    def recipe(member: int, own: Params) -> Recipe:
        # The stages that read unlabelled rows take the settings of all the rows.
        whole = dict(own)
        for name in filter(
            lambda name: is_auto(given[name]), ("batch_size", "max_iter", "alpha")
        ):
            whole[name] = settings.RULES[name](own, shape._replace(n_rows=shape.n_all))
        tuning, second = _fine_tuning(own, shape, data.is_stream, schedule), None
        # Only a validation set can tell whether it helps. Under the pinball loss, a
        # predicted quantile is a biased pseudo-label.
        is_safe = own["early_stopping"] and data.outputs.loss_name != "pinball"
        if shape.n_unlabeled and is_safe:
            second = _self_training(tuning, given, whole, shape)
        first = _pretraining(member, given, whole, shape)
        return Recipe(first, tuning, second, settings.shown(own))

    if (
        known_widths
        and not is_auto(sizes)
        and sizes[: len(known_widths[0])] != known_widths[0]
    ):
        raise ValueError(
            f"pretrained has hidden layers of the sizes {known_widths[0]}, but "
            f"hidden_layer_sizes asks for {sizes}."
        )
    first, n_networks = own_params(0), params["n_networks"]
    if is_auto(n_networks):
        n_networks = settings.n_networks(first, shape)
    return [recipe(n, own_params(n) if n else first) for n in range(n_networks)]


def _pretraining(
    member: int, given: Params, params: Params, shape: Shape
) -> Pretraining:
    method: Machines | Autoencoders
    if params["pruning_steps"] is None:
        method = Machines(int(params["cd_steps"]), bool(params["persistent"]))
    else:
        share = min(float(params["weight_sparsity"]), _MAX_PRETRAINED_SPARSITY)
        n_steps = int(params["pruning_steps"])
        method = Autoencoders(params["input_enhancement"], n_steps, share)
    hidden, max_rows = params["hidden_layer_sizes"], shape.n_all
    if is_auto(given["pretrain_iter"]):
        max_rows = min(max_rows, settings.pretraining_rows(hidden, shape))
    stage = Stage.of(
        params | {"solver": "sgd" if params["solver"] == "sgd" else "adam"},
        shape,
        ("pretrain_learning_rate", settings.pretrain_learning_rate),
        params["pretrain_iter"],
        (params["lambda_kl"], params["lambda_l1"]),
        schedules.COSINE,
        l2=params["lambda_decay"],
    )
    activation, style = ACTIVATIONS[params["activation"]], params["style"]
    basis = style.n_bins, style.frequency
    return Pretraining(member, method, stage, hidden, activation, basis, max_rows)


def _fine_tuning(
    params: Params, shape: Shape, is_stream: bool, schedule: int
) -> FineTuning:
    # A huge max_iter leaves the end to early stopping, and slows nothing down.
    horizon, is_muon = int(params["max_iter"]), params["solver"] == "muon"
    if params["early_stopping"]:
        horizon = min(horizon, settings.max_iter(params, shape))
    warm_up = _MUON_WARM_UP if is_muon else schedules.WARM_UP
    # With the rate, which follows its root, Muon's step follows a batch's weight.
    steadiness = settings.steadiness(params, shape)
    is_partial = is_stream or shape.n_present < shape.n_rows
    full_weight = min(params["batch_size"], shape.n_present) / steadiness
    stage = Stage.of(
        params,
        shape,
        ("learning_rate_init", settings.learning_rate_init),
        1 if is_stream else params["max_iter"],
        (params["tau_kl"], params["tau_l1"]),
        schedule,
        decay=params["alpha"],
        warm_up=warm_up * horizon / params["max_iter"],
        basis_rate=params["style"].number_rate,
        lookup_rate=params["style"].category_rate,
        full_weight=full_weight * (is_muon and is_partial),
    )
    return FineTuning(
        stage,
        horizon,
        Dropout(*params["dropout"]),
        float(params["weight_sparsity"]),
        int(params["n_iter_no_change"]) * params["early_stopping"],
        settings.min_epochs(params | {"max_iter": horizon}, shape),
        settings.slack(shape),
        params["scale_l1"],
        shape.richness,
    )


def _self_training(
    tuning: FineTuning, given: Params, params: Params, shape: Shape
) -> FineTuning:
    """Return the second stage of fine-tuning, which also uses the unlabelled rows."""
    optimizer = tuning.stage.plan.optimizer._replace(decay=float(params["alpha"]))
    plan = Plan(optimizer, int(params["batch_size"]), int(params["max_iter"]))
    # On rich data longer training only helps.
    n_epochs = int(plan.n_epochs * shape.richness)
    return tuning._replace(
        stage=tuning.stage._replace(plan=plan),
        horizon=min(plan.n_epochs, tuning.horizon),
        patience=max(tuning.patience, n_epochs),
        min_epochs=n_epochs,
        has_unlabeled=True,
        # The perturbations already regularise, so "auto" adds no dropout.
        dropout=Dropout() if is_auto(given["dropout"]) else tuning.dropout,
    )


def _context(params: Params, data: LabeledDataset) -> Params:
    """Return what the rules need to know of the validation rows that the user gave."""
    if params["early_stopping"] and (data.holdout or data.given_splits):
        return {"has_holdout": True, "n_splits": len(data.given_splits)}
    return {"has_holdout": False if data.has_one_group else None, "n_splits": 0}


def _sizes(value: Any) -> Any:
    if is_auto(value):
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
