"""Moving a trained network's output biases, so that its predictions are calibrated."""

import numpy as np

from .._core import inference
from .._core.architecture import Architecture
from .._core.arrays import Array
from .._core.equations.losses import POISSON
from .._table.dataset import LabeledDataset
from .early_stopping import Holdout


def calibrate(
    architecture: Architecture,
    parameters: Array,
    data: LabeledDataset,
    holdout: Holdout | None,
) -> None:
    """Calibrate a network in place, if its loss needs that.

    A Poisson model's weighted total on the training rows becomes the observed one. A
    quantile q is shifted until a fraction q of the validation rows lie below it.
    """
    if not data.outputs.needs_calibration or data.is_stream:
        return
    loss, network = data.outputs.loss, inference.folded(architecture, parameters)
    bias = architecture.biases(parameters)[-1]
    if loss.kind == POISSON:
        weights = data.targets.total_weights()
        observed = weights @ data.targets.values
        predicted = weights @ Holdout.of(data.source, data.targets).predict(
            network, loss
        )
        bias += np.log(np.where(observed > 0, observed / predicted, 1))
    elif holdout is not None:
        errors = holdout.targets.values - holdout.predict(network, loss)
        weights = holdout.targets.total_weights()
        bias += [
            np.quantile(own, level, weights=weights, method="inverted_cdf")
            for own, level in zip(errors.T, loss.levels, strict=True)
        ]
