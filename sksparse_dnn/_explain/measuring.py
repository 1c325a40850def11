"""What is measured on a trained ensemble: its sparsity, slopes and importances."""

from copy import replace

import numpy as np

from .._core import inference
from .._core.equations.sparsity import mean_hoyer
from .._ensemble.model import Ensemble
from .._fitting.failures import warn_if_useless
from .._table.dataset import LabeledDataset
from .._threads import thread_pool
from .attribution import Sample, attribute

_N_PROBE_ROWS = 256
#: A stream is measured again after this many rows, or once it has doubled in length.
_STREAM_ROWS = 8192


def measured(
    model: Ensemble,
    earlier: Ensemble | None,
    data: LabeledDataset,
    n_jobs: int | None,
    is_final: bool,
) -> Ensemble:
    """Return the model with its measurements in its report."""
    goes_on = data.is_stream and earlier is not None
    if earlier and goes_on:
        n_rows = earlier.n_unmeasured_rows + data.n_rows
        if n_rows < min(_STREAM_ROWS, model.provenance.weight_totals[1] / 2):
            return replace(model, n_unmeasured_rows=n_rows)
    sample = Sample(model, data.fields, data.rows)
    probe = np.arange(min(sample.n_rows, _N_PROBE_ROWS))
    with thread_pool(n_jobs) as pool:
        responses = inference.responses(model.members[0].network(), sample.block, probe)
        found = attribute(model, sample, pool)
    found["response_sparsity_"] = mean_hoyer(responses)
    if goes_on and model.report["feature_importances_"].any():
        # A small batch says little, so a stream keeps running means.
        share = len(probe) / _N_PROBE_ROWS * found["feature_importances_"].any()
        for name, value in found.items():
            found[name] = model.report[name] + share * (value - model.report[name])
    elif is_final and not data.is_stream and sample.swaps.nnz:
        losses = [] if earlier else model.report["loss_curve_"]
        is_sgd = model.provenance.settings["solver"] == "sgd"
        warn_if_useless(responses[-1], losses, is_sgd)
    return replace(model, report=model.report | found)
