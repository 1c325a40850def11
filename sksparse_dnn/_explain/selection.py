"""Choosing the columns of X that a model with ``max_features`` reads.

Short fits drop the least important columns in a few rounds. Unlike one ranking, that
lets a column inherit the importance of the dropped ones that resemble it.
"""

import numpy as np

from .._data.dataset import LabeledDataset
from .._model.attribution import Sample, own_importances
from .defaults import Params
from .ensemble import train_ensemble
from .monitor import Monitor
from .recipe import Recipe


def with_few_columns(
    data: LabeledDataset, params: Params, fixed: Params, n_jobs: int | None
) -> LabeledDataset:
    """Return the data with an encoding that reads at most ``max_features`` columns."""
    most, n_read = params["max_features"], data.encoding.support.sum()
    if n_read <= most:
        return data
    if not data.is_new:
        raise ValueError(
            f"max_features is {most}, but pretrained reads {n_read} columns. Fit "
            "pretrained on fewer columns, or leave out one of the two."
        )
    # The last columns to go are the hardest to judge, so the steps shrink.
    n_rounds = round(1 + np.log2(n_read / most))
    steps = np.linspace(1, 0, n_rounds + 1)[1:] ** 1.5
    sizes = np.unique((most * (n_read / most) ** steps).astype(int))
    validates = Recipe.of(params, data, None, fixed).fine_tuning.patience > 0
    own = params | {"early_stopping": True} if validates else params
    for size in sizes[::-1]:
        whole = data.for_selection(validates)
        recipe = Recipe.of(own, whole, None, fixed).shortened()
        model = train_ensemble(recipe, whole, None, None, Monitor(), n_jobs, None)
        importances = own_importances(model, Sample(model, data.table, data.rows))
        importances[~data.encoding.support] = -1
        support = np.zeros(len(importances), bool)
        support[np.argsort(-importances, kind="stable")[:size]] = True
        data = data.restricted(support)
    return data
