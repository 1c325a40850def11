"""Choosing the columns of X that a model with ``max_features`` reads.

Short fits drop the least important columns in a few rounds. Unlike one ranking, that
lets a column inherit the importance of the dropped ones that resemble it.
"""

import numpy as np

from .._ensemble.fitting import Workers, fit_ensemble
from .._ensemble.recipe import recipes_of
from .._fitting.shape import Params
from .._table.dataset import LabeledDataset
from .._threads import thread_pool
from .attribution import Sample, as_shares


def with_few_columns(
    data: LabeledDataset, params: Params, n_jobs: int | None
) -> LabeledDataset:
    """Return the data with a layout that reads at most ``max_features`` columns."""
    most, n_read = params["max_features"], data.layout.support.sum()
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
    validates = recipes_of(params, data)[0].fine_tuning.patience > 0
    own = params | {"early_stopping": True} if validates else params
    for size in sizes[::-1]:
        whole = data.for_selection(validates)
        recipes = [recipe.shortened() for recipe in recipes_of(own, whole)]
        half = recipes[: -(-len(recipes) // 2)]
        model = fit_ensemble(half, whole, {}, Workers(n_jobs))
        sample = Sample(model, data.fields, data.rows)
        with thread_pool(n_jobs) as pool, np.errstate(all="ignore"):
            each = pool.map(sample.importances, range(len(half)))
        importances = as_shares(np.array(each)).mean(axis=0)
        importances[~data.layout.support] = -1
        support = np.zeros(len(importances), bool)
        support[np.argsort(-importances, kind="stable")[:size]] = True
        data = data.restricted(support)
    return data
