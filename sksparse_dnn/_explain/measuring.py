"""What is measured on a trained ensemble: its sparsity, slopes and importances."""

from copy import replace

import numpy as np

from .._core.equations.sparsity import mean_hoyer
from .._data.dataset import LabeledDataset
from .._model.attribution import Sample, attribute
from .._model.ensemble import Ensemble
from .._threads import Pool
from .failures import warn_if_useless

_N_PROBE_ROWS = 256
#: A stream is measured again after this many rows, or once it has doubled in length.
_STREAM_ROWS = 8192


def measured(
    model: Ensemble,
    earlier: Ensemble | None,
    data: LabeledDataset,
    pool: Pool,
    is_final: bool,
) -> Ensemble:
    """Return the model with its measurements in its report."""
    goes_on = data.is_stream and earlier is not None
    if earlier and goes_on:
        n_rows = earlier.n_unmeasured_rows + data.n_rows
        if n_rows < min(_STREAM_ROWS, model.provenance.weight_totals[1] / 2):
            return replace(model, n_unmeasured_rows=n_rows)
    sample = Sample(model, data.table, data.rows)
    probe = np.arange(min(len(sample.codes), _N_PROBE_ROWS))
    responses = model.block_responses(sample.block, probe)
    found = attribute(model, sample, pool)
    found["response_sparsity_"] = mean_hoyer(responses)
    if goes_on:
        # A small batch says little, so a stream keeps running means.
        is_usable = found["feature_importances_"].any()
        share = min(len(probe) / _N_PROBE_ROWS, 1) * is_usable
        found = {
            k: model.report[k] + share * (v - model.report[k]) for k, v in found.items()
        }
    elif is_final and not data.is_stream and sample.rows_differ:
        losses = [] if earlier else model.report["loss_curve_"]
        warn_if_useless(responses[-1], losses, model.provenance.solver == "adam")
    model.report.update(found)
    return model
