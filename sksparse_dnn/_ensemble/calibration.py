"""Moving a trained network's output biases, so that its predictions are calibrated."""

import numpy as np

from .._core import inference
from .._core.architecture import Architecture
from .._core.arrays import Array
from .._core.equations.losses import POISSON, Loss
from .._core.equations.workspace import Network
from .._data.dataset import LabeledDataset
from .._model.ensemble import Member
from .early_stopping import Holdout


def calibrate(
    architecture: Architecture,
    member: Member,
    data: LabeledDataset,
    holdout: Holdout | None,
) -> None:
    """Calibrate a network in place, if its loss needs that.

    A Poisson model's weighted total on the training rows becomes the observed one. A
    quantile q is shifted until a fraction q of the validation rows lie below it.
    """
    if not data.outputs.needs_calibration or data.is_stream:
        return
    loss, parameters = data.outputs.loss, member.state.parameters
    network, bias = (
        inference.prepared(architecture, parameters),
        architecture.biases(parameters)[-1],
    )
    if loss.kind == POISSON:
        rows = Holdout.of(data.source, data.targets, np.arange(data.n_rows), member)
        weights = data.targets.total_weights()
        observed, predicted = (
            weights @ data.targets.values,
            weights @ _predict(network, rows, loss),
        )
        bias += np.log(np.where(observed > 0, observed / predicted, 1))
    elif holdout is not None:
        errors = holdout.targets.values - _predict(network, holdout, loss)
        weights = holdout.targets.total_weights()
        bias += [
            np.quantile(own, level, weights=weights, method="inverted_cdf")
            for own, level in zip(errors.T, loss.levels, strict=True)
        ]


def _predict(network: Network, rows: Holdout, loss: Loss) -> Array:
    parts = rows.source.blocks(rows.rows)
    return np.vstack(
        [inference.outputs(network, block, at, loss.kind) for (block, _), at in parts]
    )
