"""Noticing a network that has finished training without learning."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._candidate import Candidate
from ._core.arrays import Array
from ._core.fine_tuning import Run
from ._core.layers import Layers
from ._supervised_data import SupervisedData


def has_lost_units(layers: Layers, data: SupervisedData, depth: int | None) -> bool:
    """Say whether half of the units of some layer respond alike to all rows."""
    if data.probe.x.shape[0] < 8 or not data.probe.rows_differ:
        return False
    responses = layers.responses(data.probe.x.T, depth)
    return any(np.mean(np.ptp(layer, axis=2) < 1e-4) >= 0.5 for layer in responses)


def has_collapsed(
    candidate: Candidate, run: Run, data: SupervisedData, is_resumed: bool
) -> bool:
    """Say whether fine-tuning has lost half of a layer, or has not kept learning."""
    layers = candidate.recipe.architecture.layers(run.state.parameters)
    has_relapsed = any(run.losses > 1.2 * np.minimum.accumulate(run.losses) + 0.1)
    # A model that is resumed may have nothing left to learn.
    is_stuck = not is_resumed and _is_stuck(run)
    return has_relapsed or is_stuck or has_lost_units(layers, data, -1)


def _is_stuck(run: Run) -> bool:
    return len(run.losses) >= 10 and min(run.losses) > 0.97 * run.losses[0]


def warn_if_constant(last_hidden: Array, data: SupervisedData) -> None:
    """Warn if the penalties or a learning rate have silenced the network."""
    rows_differ = not data.is_stream and data.probe.rows_differ
    if rows_differ and not (np.ptp(last_hidden, axis=2) > 1e-6).any():
        warnings.warn(
            "The last hidden layer responds alike to all rows, so the predictions are "
            "constant. If X does say something about y, lower learning_rate_init, the "
            "penalties or weight_sparsity.",
            ConvergenceWarning,
            stacklevel=2,
        )


def warn_if_stuck(candidate: Candidate, run: Run) -> None:
    """SGD can sit on the plateau where it starts, above all with logistic units."""
    if candidate.recipe.plan.solver == "sgd" and _is_stuck(run):
        warnings.warn(
            "The training loss has hardly fallen. Raise max_iter, pretrain_iter or "
            "learning_rate_init, or use solver='adam'.",
            ConvergenceWarning,
            stacklevel=2,
        )
