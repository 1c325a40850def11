"""From a trained ensemble to a network estimator's fitted attributes."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ._candidate import Candidate
from ._collapse import warn_if_constant, warn_if_stuck
from ._core.arrays import Array
from ._core.attribution import N_ROWS, attribute
from ._core.fine_tuning import Run
from ._core.layers import Layers
from ._core.pretraining import Pretrained, Pretraining
from ._core.sparsity import hoyer
from ._supervised_data import SupervisedData


def _responses(layers: Layers, data: SupervisedData, depth: int | None) -> list[Array]:
    """Return the first network's responses to the probe."""
    return list(layers.take(slice(1)).responses(data.probe.x.T, depth))


def _sparsity(responses: list[Array]) -> Array:
    return np.array([hoyer(layer, axis=1).mean() for layer in responses], float)


def describe_pretraining(
    pretraining: Pretraining, pretrained: Pretrained, data: SupervisedData
) -> dict[str, Any]:
    """Return the attributes that are known before fine-tuning."""
    attributes: dict[str, Any] = {
        "_model": {"weight_sparsity": pretraining.pruned_share},
        "pretrained_sparsity_": _sparsity(_responses(pretrained.layers, data, None)),
        "loss_curve_": [],
        "validation_scores_": [],
        "validation_loss_curve_": [],
    }
    if hasattr(pretraining, "n_steps"):
        attributes["selectivity_curve_"] = pretrained.selectivity[0]
    return attributes


def fitted_attributes(
    candidate: Candidate, run: Run, history: dict[str, Any], data: SupervisedData
) -> dict[str, Any]:
    """Return all fitted attributes, given those from before this fine-tuning."""
    estimator, architecture = candidate.estimator, candidate.recipe.architecture
    layers = architecture.layers(run.state.parameters)
    responses = _responses(layers, data, -1)
    warn_if_constant(responses[-1], data)
    n_before = len(history["loss_curve_"])
    if not n_before:
        warn_if_stuck(candidate, run)
    n_iter = n_before + len(run.losses)
    attributes = {name: value for name, value in history.items() if name.endswith("_")}
    attributes |= data.inputs.attributes
    attributes |= _description(layers, responses, history, data)
    if "classes" in data.outputs:
        attributes["classes_"] = data.outputs["classes"]
    return attributes | {
        "settings_": candidate.settings,
        "n_outputs_": architecture.n_outputs,
        "n_iter_": n_iter,
        "best_iter_": n_iter
        if run.best_epoch is None
        else n_before + run.best_epoch + 1,
        "loss_curve_": history["loss_curve_"] + run.losses,
        "validation_scores_": history["validation_scores_"] + run.holdout_scores,
        "validation_loss_curve_": history["validation_loss_curve_"]
        + run.holdout_errors,
        "_model": {
            "architecture": asdict(architecture),
            "state": dict(vars(run.state)),
            "outputs": data.outputs,
            "seed": data.seed,
            "weight_sparsity": candidate.recipe.weight_sparsity,
            **estimator._resumption(data.is_stream, "loss", "input_enhancement"),
        },
    }


def _description(
    layers: Layers,
    responses: list[Array],
    history: dict[str, Any],
    data: SupervisedData,
) -> dict[str, Array]:
    collective, importances = attribute(
        layers, data.probe, data.targets.loss == "softmax"
    )
    if data.targets.loss == "half_squared":
        collective *= data.outputs["scale"]
    description = {
        "collective_weights_": collective,
        "feature_importances_": importances.mean(axis=0),
        "feature_importances_std_": importances.std(axis=0),
        "response_sparsity_": _sparsity(responses),
    }
    if data.is_stream and history["loss_curve_"]:
        # One batch says little, so a stream keeps running means.
        share = data.probe.x.shape[0] / N_ROWS if importances.any() else 0.0
        for name, value in description.items():
            description[name] = history[name] + share * (value - history[name])
    return description
