"""Fitting an ensemble: pre-training, and then fine-tuning."""

from collections.abc import Sequence
from typing import Any

from .._core.architecture import Architecture, Layer
from .._core.equations.activations import ACTIVATIONS
from .._data.dataset import LabeledDataset
from .._model.base import Model
from .._model.ensemble import Ensemble
from .._threads import training_pool
from .fine_tuning import fine_tune
from .members import architecture_of
from .monitor import Monitor
from .pretraining import pretrain
from .recipe import Recipe


def train_ensemble(
    recipe: Recipe,
    data: LabeledDataset,
    earlier: Ensemble | None,
    donor: Model | None,
    monitor: Monitor,
    n_jobs: int | None,
    memory: Any,
) -> Ensemble:
    """Continue an ``earlier`` ensemble, or train a new one.

    ``donor`` is the model given as ``pretrained``, whose hidden layers are reused.
    """
    architecture, n_networks = (
        architecture_of(recipe, data),
        recipe.pretraining.n_networks,
    )
    n_rows = min(recipe.fine_tuning.stage.plan.batch_size, data.n_rows)
    with training_pool(n_jobs, n_networks, n_rows * architecture.work_per_row) as pool:
        if earlier is not None:
            return fine_tune(recipe, architecture, earlier, data, monitor, pool)
        known = [_donated(donor, n, architecture, data) for n in range(n_networks)]
        layers = pretrain(recipe.pretraining, data, known, monitor, pool, memory)
        return fine_tune(recipe, architecture, layers, data, monitor, pool)


def _donated(
    donor: Model | None, network: int, architecture: Architecture, data: LabeledDataset
) -> Sequence[Layer]:
    """Return a donor's hidden layers, if they fit the lowest ones of a network."""
    if donor is None:
        return []
    if ACTIVATIONS[donor.activation] != architecture.activation:
        raise ValueError(
            f"pretrained has {donor.activation} units, so it needs "
            f"activation={donor.activation!r}."
        )
    layers = donor.hidden_layers(network)
    shape = architecture.with_inputs(data.encoding.inputs, scaled=False)
    have = [layer.weights.shape for layer in layers]
    need = [*zip(shape.fan_ins, shape.widths, strict=True)][:-1]
    if have != need[: len(have)]:
        raise ValueError(
            f"pretrained has weights of shapes {have}, but hidden_layer_sizes and "
            f"input_enhancement ask for {need}."
        )
    return layers
