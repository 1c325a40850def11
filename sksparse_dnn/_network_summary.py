"""From a trained ensemble to a network estimator's fitted attributes."""

import warnings
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._candidate import Candidate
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


def has_lost_units(layers: Layers, data: SupervisedData, depth: int | None) -> bool:
    """Say whether half of the units of some layer respond alike to all rows."""
    if data.probe.x.shape[0] < 8 or not data.probe.deviations.any():
        return False
    responses = layers.responses(data.probe.x.T, depth)
    return any(np.mean(np.ptp(layer, axis=2) < 1e-4) >= 0.5 for layer in responses)


def has_collapsed(candidate: Candidate, run: Run, data: SupervisedData) -> bool:
    """Say whether fine-tuning has lost half of a layer, or what it had learned."""
    layers = candidate.recipe.architecture.layers(run.state.parameters)
    has_relapsed = run.losses[-1] > 1.2 * min(run.losses) + 0.1
    return has_relapsed or has_lost_units(layers, data, -1)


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
    _warn_if_constant(responses[-1], data)
    n_before = len(history["loss_curve_"])
    if not n_before:
        _warn_if_stuck(candidate, run)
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


def _warn_if_constant(last_hidden: Array, data: SupervisedData) -> None:
    rows_differ = not data.is_stream and data.probe.deviations.any()
    if rows_differ and not (np.ptp(last_hidden, axis=2) > 1e-6).any():
        warnings.warn(
            "The last hidden layer responds alike to all rows, so the predictions are "
            "constant. Lower learning_rate_init, the penalties or weight_sparsity.",
            ConvergenceWarning,
            stacklevel=2,
        )


def _warn_if_stuck(candidate: Candidate, run: Run) -> None:
    """SGD can sit on the plateau where it starts, above all with logistic units."""
    losses = run.losses
    is_sgd = candidate.recipe.plan.solver == "sgd"
    if is_sgd and len(losses) >= 10 and min(losses) > 0.97 * losses[0]:
        warnings.warn(
            "The training loss has hardly fallen. Raise max_iter, pretrain_iter or "
            "learning_rate_init, or use solver='adam'.",
            ConvergenceWarning,
            stacklevel=2,
        )
