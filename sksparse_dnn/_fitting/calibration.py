"""Moving a trained network's output biases, so that its predictions add up."""

import numpy as np

from .._core import inference
from .._core.architecture import Architecture
from .._core.equations.losses import POISSON
from .._data.dataset import LabeledDataset
from .._model.ensemble import Member
from .early_stopping import Holdout


def calibrate(
    architecture: Architecture,
    member: Member,
    data: LabeledDataset,
    holdout: Holdout | None,
) -> None:
    """Make a Poisson model's weighted total on the training rows the observed one."""
    if not data.outputs.needs_calibration or data.is_stream:
        return
    network = inference.prepared(architecture, member.state.parameters)
    everything = Holdout.of(data.source, data.targets, np.arange(data.n_rows), member)
    predicted = sum(
        targets.take(rows).total_weights()
        @ inference.outputs(network, block, rows, POISSON)
        for (block, targets), rows in everything.source.blocks(everything.rows)
    )
    observed = data.targets.total_weights() @ data.targets.values
    ratio = np.where(observed > 0, observed / predicted, 1)
    architecture.biases(member.state.parameters)[-1] += np.log(ratio)
