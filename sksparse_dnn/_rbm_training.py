"""Training any number of candidate RBM transformers, in stacks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _defaults
from ._base import Outcome, divergence_error, draw_seed
from ._core.arrays import Array
from ._core.layers import Layers
from ._core.pretraining import Members, StackedRBMs
from ._core.rbm import machine_in
from ._core.stack import Coefficients, State
from ._core.training import Epoch, Plan, train
from ._data import Inputs, read_inputs
from ._progress import Reporter
from ._stacking import grouped, refuse_oversized, stacks

_N_SCORED_COLUMNS = 32


class _Candidate(NamedTuple):
    estimator: Any
    settings: dict[str, Any]
    recipe: StackedRBMs
    coefficients: Coefficients
    resumption: dict[str, Any]


def train_rbms(
    estimators: Sequence[Any],
    X: Any,
    reporter: Reporter,
    resume: bool,
    is_stream: bool,
    sample_weight: Any = None,
) -> Iterator[Outcome]:
    """Encode X once, and train the estimators that differ only in coefficients."""
    first = estimators[0]
    if resume:
        first._refuse_changes(n_components=len(first.components_))
    known = first if resume else None
    inputs = read_inputs(first, X, sample_weight, known=known, is_stream=is_stream)
    seed = first._model["seed"] if resume else draw_seed(first.random_state)
    candidates = [_resolve(each, inputs, seed, is_stream) for each in estimators]
    for alike in grouped(candidates, lambda candidate: candidate.recipe):
        width, (n_hidden,) = inputs.source.width, alike[0].recipe.hidden
        n_rows = min(alike[0].recipe.plan.batch_size, inputs.source.n_rows)
        sizes = width * n_hidden, n_rows * (width + n_hidden)
        refuse_oversized(*sizes, "n_components or batch_size")
        for stack in stacks(alike, sum(sizes)):
            yield from _train_stack(stack, inputs, reporter, resume)


def _resolve(estimator: Any, inputs: Inputs, seed: int, is_stream: bool) -> _Candidate:
    shape = inputs.shape(is_stream)
    params = estimator.get_params(deep=False)
    settings = _defaults.rbm_settings(params, shape)
    usual = _defaults.rbm_settings(params | {"learning_rate_init": "auto"}, shape)
    schedule = estimator._schedule(is_stream)
    n_epochs = 1 if is_stream else settings["max_iter"]
    momentum, batch_size = float(estimator.momentum), int(settings["batch_size"])
    recipe = StackedRBMs(
        (int(estimator.n_components),),
        "logistic",
        Plan(estimator.solver, momentum, schedule, batch_size, n_epochs, (seed,)),
        not shape.is_unit,
        estimator.cd_steps,
        bool(estimator.persistent),
    )
    coefficients = estimator._coefficients(
        settings["learning_rate_init"],
        usual["learning_rate_init"],
        estimator.lambda_kl,
        estimator.lambda_l1,
        weight_l2=estimator.lambda_decay,
    )
    return _Candidate(
        estimator, settings, recipe, coefficients, estimator._resumption(is_stream)
    )


def _train_stack(
    stack: Sequence[_Candidate], inputs: Inputs, reporter: Reporter, resume: bool
) -> Iterator[Outcome]:
    first, recipe = stack[0].estimator, stack[0].recipe
    members = Members(
        Coefficients.of_stack([candidate.coefficients for candidate in stack]),
        [(*recipe.plan.seed, 2)] * len(stack),
        inputs.source,
        None if inputs.weights is None else inputs.weights[None],
    )
    state = None
    if resume:
        arrays = (
            first.components_.T,
            first.intercept_hidden_,
            first.intercept_visible_,
        )
        flat = np.concatenate([array.ravel() for array in arrays], dtype=np.float32)
        state = first._resumed_state(parameters=flat[None])
    rbm = recipe.objective(Layers("logistic"), members, state)
    curves = [[*first.loss_curve_] if resume else [] for _ in stack]
    scored = first._model["scored"] if resume else _scored_columns(inputs)

    def attributes(index: int) -> dict[str, Any]:
        state = rbm.state.take([index])
        return _attributes(stack[index], state, [*curves[index]], scored, inputs)

    with reporter("RBM", recipe.plan.n_epochs, lambda _: attributes(0)) as hook:

        def on_epoch(epoch: Epoch) -> bool:
            for curve, loss in zip(curves, epoch.loss.tolist(), strict=True):
                curve.append(loss)
            return hook(epoch)

        diverged = train(rbm, inputs.source, recipe.plan, on_epoch)
    for index, candidate in enumerate(stack):
        rate = candidate.coefficients.learning_rate
        error = divergence_error("Training", "learning_rate_init", rate)
        yield candidate.estimator, error if diverged[index] else attributes(index)


def _scored_columns(inputs: Inputs) -> Array:
    """Return the columns of the pseudo-likelihood; they don't depend on the seed."""
    width = inputs.source.width
    return np.sort(np.random.default_rng(0).permutation(width)[:_N_SCORED_COLUMNS])


def _attributes(
    candidate: _Candidate,
    state: State,
    curve: list[float],
    scored: Array,
    inputs: Inputs,
) -> dict[str, Any]:
    recipe = candidate.recipe
    machine = machine_in(state.parameters, recipe.hidden[0], recipe.gaussian)
    return inputs.attributes | {
        "components_": machine.weights[0].T,
        "intercept_hidden_": machine.hidden_bias[0, 0],
        "intercept_visible_": machine.visible_bias[0, 0],
        "visible_units_": "gaussian" if recipe.gaussian else "bernoulli",
        "settings_": candidate.settings,
        "loss_curve_": curve,
        "n_iter_": len(curve),
        "_model": {
            "state": {k: v for k, v in vars(state).items() if k != "parameters"},
            "scored": scored,
            "seed": recipe.plan.seed[0],
            **candidate.resumption,
        },
    }
