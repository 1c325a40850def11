"""Fitting one member: pre-training, fine-tuning, and any self-training."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.architecture import Architecture
from .._core.arrays import Array
from .._core.equations.workspace import Network
from .._fitting.monitor import Training
from .._table.dataset import LabeledDataset
from .._table.layout import Layout
from .._table.splits import Split
from .fine_tuning import FineTuner, Trained, examples_of
from .model import Member
from .pretraining import Pretrained, pretrain
from .recipe import Recipe
from .screening import input_priors
from .starts import new_state, resumed_state


class Resumed(NamedTuple):
    """A fitted member, and the layout with which it was fitted."""

    member: Member
    layout: Layout


#: What a member starts from. A ``Network`` is a donor's, whose hidden layers it takes.
type Start = Resumed | Pretrained | Network | None


def architecture_of(recipe: Recipe, data: LabeledDataset, start: Start) -> Architecture:
    """Return the shape of a member."""
    inputs, pretraining = data.layout.inputs, recipe.pretraining
    if isinstance(start, Resumed):
        old = start.member.architecture
        return (
            old
            if old.inputs is inputs
            else old.with_inputs(inputs, scaled=old.is_scaled)
        )
    return Architecture.of(
        inputs,
        (*pretraining.hidden, data.outputs.width),
        pretraining.activation,
        concatenate=pretraining.concatenates,
        scaled=data.layout.numbers.scaling is not None,
    )


def fit_member(
    recipe: Recipe, data: LabeledDataset, split: Split | None, start: Start
) -> Training[Trained]:
    """Train one network. It changes none of its arguments."""
    architecture = architecture_of(recipe, data, start)
    # Finishing the pruning in one step would ruin the layers from ``pretrained``.
    completes_pruning = data.is_new or isinstance(start, Resumed)
    if isinstance(start, Resumed):
        state = resumed_state(*start, data.layout, architecture)
        if start.member.settings["solver"] != recipe.settings["solver"]:
            state.forget_moments()
        member = Member(architecture, state, recipe.settings, start.member.terms)
        trained = Trained(member, {})
    else:
        if not isinstance(start, Pretrained):
            start = yield from pretrain(recipe.pretraining, data, start)
        priors = _priors(recipe, data, split) if architecture.is_scaled else 1.0
        state = new_state(architecture, start, priors, data, recipe.pretraining.member)
        trained = Trained(Member(architecture, state, recipe.settings), start.report)
    phase = FineTuner(
        recipe, recipe.fine_tuning, data, split, trained, completes_pruning
    )
    yield phase
    trained = phase.result()
    if recipe.self_training is None or phase.was_stopped:
        return trained
    phase = FineTuner(recipe, recipe.self_training, data, split, trained)
    yield phase
    return phase.result()


def _priors(recipe: Recipe, data: LabeledDataset, split: Split | None) -> Array | float:
    """Return each input's prior, judged by the member's own training rows."""
    if not data.is_new:
        return 1.0
    rows = np.arange(data.n_rows) if split is None else split[0]
    least = recipe.fine_tuning.least_prior
    arguments = data.layout, examples_of(data), rows, data.outputs.width, least
    key = "priors", recipe.pretraining.member, len(rows), least
    return data.remembered(key, partial(input_priors, *arguments))
