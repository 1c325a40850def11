"""Training any number of candidate networks, sharing all the work they can."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_memory

from ._base import Outcome, divergence_error
from ._candidate import Candidate, make_candidate
from ._collapse import has_collapsed, has_lost_units
from ._core.fine_tuning import FineTuner, Run
from ._core.layers import Layers
from ._core.pretraining import Members, Pretrained, Pretraining
from ._core.pruning import prune
from ._core.stack import Coefficients, State
from ._core.training import Epoch
from ._network_summary import describe_pretraining, fitted_attributes
from ._progress import Reporter
from ._stacking import grouped, stacks
from ._supervised_data import INIT, SupervisedData
from ._targets import prior_scores
from ._version import __version__

#: A candidate, its ensemble's state before fine-tuning, and its attributes so far.
Start = tuple[Candidate, State, dict[str, Any]]


def train_networks(
    estimators: Sequence[Any], data: SupervisedData, reporter: Reporter, resume: bool
) -> Iterator[Outcome]:
    """Pre-train once per distinct setting, and fine-tune in stacks."""
    candidates = []
    for estimator in estimators:
        try:
            candidates.append(make_candidate(estimator, data, resume))
        except (ValueError, MemoryError) as error:
            yield estimator, error
    if resume:
        for candidate in candidates:
            yield from _fine_tune([_resumed(candidate)], data, reporter)
        return
    for family in grouped(
        candidates, lambda c: (c.pretraining, c.pretraining_rows, c.recipe.n_networks)
    ):
        distinct = grouped(family, lambda c: c.pretraining_coefficients)
        for stack in stacks(distinct, family[0].values_per_step):
            yield from _train_family(stack, data, reporter)


def _train_family(
    distinct: Sequence[list[Candidate]], data: SupervisedData, reporter: Reporter
) -> Iterator[Outcome]:
    """Train groups of candidates; those of a group share their pre-training."""
    n_networks = distinct[0][0].recipe.n_networks
    seeds = [(data.seed, INIT, network) for network in range(n_networks)]
    pretrained = _pretrain([group[0] for group in distinct], seeds, data, reporter)
    ready = []
    for index, group in enumerate(distinct):
        own = pretrained.take(index * n_networks + np.arange(n_networks))
        is_suspect = "pretrain_learning_rate" in group[0].suspect_rates
        if own.diverged.any() or (
            is_suspect and has_lost_units(own.layers, data, None)
        ):
            rate = group[0].pretraining_coefficients.learning_rate
            for candidate in group:
                error = divergence_error("Pre-training", "pretrain_learning_rate", rate)
                yield candidate.estimator, error
        else:
            history = describe_pretraining(group[0].pretraining, own, data)
            ready += [(candidate, own.layers, history) for candidate in group]
    for alike in grouped(ready, lambda item: item[0].recipe):
        for stack in stacks(alike, alike[0][0].values_per_step):
            starts = [
                (candidate, _initial_state(candidate, layers, seeds, data), history)
                for candidate, layers, history in stack
            ]
            yield from _fine_tune(starts, data, reporter)


def _pretrain(
    candidates: Sequence[Candidate],
    seeds: list[tuple[int, int, int]],
    data: SupervisedData,
    reporter: Reporter,
) -> Pretrained:
    first, estimator = candidates[0], candidates[0].estimator
    each = [c.pretraining_coefficients for c in candidates for _ in seeds]
    members = Members(
        Coefficients.of_stack(each),
        seeds * len(candidates),
        *data.pretraining_rows(first.pretraining_rows),
    )
    known = _donated_layers(first, len(each))
    is_repeatable = isinstance(estimator.random_state, int | np.integer)
    # A callback could cut pre-training short, and that must not be stored.
    if estimator.memory is None or not is_repeatable or reporter.has_callbacks:
        return first.pretraining.run(members, known, reporter)
    key = (__version__, data.fingerprint, each, seeds, members.source.n_rows)
    cached = check_memory(estimator.memory).cache(_run, ignore=["members", "reporter"])
    return cached(key, first.pretraining, known, members, reporter)


def _run(
    key: Any,
    pretraining: Pretraining,
    known: Layers,
    members: Members,
    reporter: Reporter,
) -> Pretrained:
    """Pre-train. ``key`` stands for ``members`` in joblib's cache."""
    return pretraining.run(members, known, reporter)


def _donated_layers(candidate: Candidate, n_members: int) -> Layers:
    """Return the layers of the estimator given as ``pretrained``, if any."""
    architecture = candidate.recipe.architecture
    if (donor := candidate.estimator._donor()) is None:
        return Layers(architecture.activation)
    layers = donor._hidden_layers()
    if layers.activation != architecture.activation:
        raise ValueError(
            f"pretrained has {layers.activation} units, so it needs "
            f"activation={layers.activation!r}."
        )
    have = [[block.shape[1:] for block in layer] for layer in layers.weights]
    hidden = zip(architecture.fan_ins, architecture.hidden, strict=False)
    need = [[(fan_in, width) for fan_in in fan_ins] for fan_ins, width in hidden]
    if have != need[: len(have)]:
        raise ValueError(
            f"pretrained has weights of shapes {have}, but hidden_layer_sizes and "
            f"input_enhancement ask for {need}."
        )
    return layers.take(
        np.arange(n_members) % candidate.recipe.n_networks % len(layers.biases[0])
    )


def _initial_state(
    candidate: Candidate,
    layers: Layers,
    seeds: Sequence[tuple[int, ...]],
    data: SupervisedData,
) -> State:
    architecture = candidate.recipe.architecture
    state = State(architecture.initial_parameters([(*s, 2) for s in seeds], layers))
    parameters = architecture.split(state.parameters)
    parameters.biases[-1][...] = prior_scores(data.outputs)
    # Layers that are reused must start on the inputs that they know.
    if architecture.scaled and candidate.estimator.pretrained is None:
        parameters.log_scale[...] = data.log_scales(
            len(seeds), candidate.recipe.patience > 0
        )
    return state


def _resumed(candidate: Candidate) -> Start:
    estimator = candidate.estimator
    fitted = estimator._model["architecture"]
    estimator._refuse_changes(
        hidden_layer_sizes=fitted["hidden"],
        activation=fitted["activation"],
        n_networks=estimator.settings_["n_networks"],
    )
    return candidate, estimator._resumed_state(), dict(vars(estimator))


def _fine_tune(
    starts: Sequence[Start], data: SupervisedData, reporter: Reporter
) -> Iterator[Outcome]:
    first, _, first_history = starts[0]
    recipe = first.recipe
    state = State.join([state for _, state, _ in starts])
    each = [c.coefficients for c, _, _ in starts for _ in range(recipe.n_networks)]
    # Zeros that are there already are kept, as far as they are wanted.
    pruned = min(
        recipe.weight_sparsity, had := first_history["_model"]["weight_sparsity"]
    )
    if not pruned:
        state.mask = None
    elif state.mask is None or pruned < had:
        prune(recipe.architecture, state, pruned, pruned)
    supervision = data.supervision(recipe.n_networks, recipe.patience > 0)
    tuner = FineTuner(recipe, supervision, state, Coefficients.of_stack(each), pruned)

    def snapshot(epoch: Epoch) -> dict[str, Any]:
        now = epoch.objective.state.take(range(recipe.n_networks))
        run = Run(now, [*tuner.runs[0].losses])
        attributes = fitted_attributes(first, run, first_history, data)
        return attributes | first.estimator._derived(attributes)

    with reporter("fine-tuning", recipe.plan.n_epochs, snapshot) as hook:
        runs = tuner.run(hook)
    for (candidate, _, history), run in zip(starts, runs, strict=True):
        is_suspect = "learning_rate_init" in candidate.suspect_rates
        is_resumed = bool(history["loss_curve_"])
        if run.diverged or (
            is_suspect and has_collapsed(candidate, run, data, is_resumed)
        ):
            rate = candidate.coefficients.learning_rate
            error = divergence_error("Fine-tuning", "learning_rate_init", rate)
            yield candidate.estimator, error
        else:
            yield candidate.estimator, fitted_attributes(candidate, run, history, data)
