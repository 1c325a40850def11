"""The three measures of a fitted model's sparsity, and their place in a search."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.equations.sparsity import mean_hoyer
from .wrappers import unwrap


def response_sparsity(estimator: Any, X: Any) -> float:
    """Return Hoyer's sparsity, averaged over the rows and the hidden layers."""
    ours, X = unwrap(estimator, X, any_target=True)
    return float(mean_hoyer(ours.hidden_responses(X)).mean())


def weight_sparsity(estimator: Any, X: Any) -> float:
    """Return the fraction of the hidden layers' weights that are exactly 0."""
    ours, _ = unwrap(estimator, any_target=True)
    layers = [ours.components_] if hasattr(ours, "components_") else ours.coefs_[:-1]
    return float(1 - sum(map(np.count_nonzero, layers)) / sum(map(np.size, layers)))


def column_sparsity(estimator: Any, X: Any) -> float:
    """Return the fraction of the model's input columns that it doesn't use."""
    ours, _ = unwrap(estimator, any_target=True)
    # The transformer has no mask, and reads every column.
    return float(1 - np.mean(getattr(ours, "support_", True)))


#: For each choice of ``sparsity``, its metric's name in ``cv_results_``.
METRICS = {
    "activations": "sparsity",
    "weights": "weight_sparsity",
    "columns": "column_sparsity",
}
MEASURES = {
    "sparsity": response_sparsity,
    "weight_sparsity": weight_sparsity,
    "column_sparsity": column_sparsity,
}


def varied_parameters(candidates: Sequence[dict[str, Any]]) -> list[str]:
    """Return the parameters on which the candidates differ."""
    names = sorted({name for candidate in candidates for name in candidate})
    return [
        name
        for name in names
        if len({repr(candidate.get(name, ...)) for candidate in candidates}) > 1
    ]


def measured_sparsity(results: dict[str, Any], sparsity: str) -> dict[str, Array]:
    """Return the candidates' means by each measure that ``sparsity`` stands for.

    The first measure is the main one, and the others break its ties.
    """
    if sparsity != "auto" and sparsity not in METRICS:
        raise ValueError(
            f"sparsity must be one of {['auto', *METRICS]}, but got {sparsity!r}."
        )
    means = {
        choice: np.asarray(results[f"mean_test_{metric}"], float)
        for choice, metric in METRICS.items()
        if np.isfinite(results.get(f"mean_test_{metric}", np.nan)).any()
    }
    choices = [sparsity]
    if sparsity == "auto":
        varied = varied_parameters(results.get("params", []))
        swept = {name.rpartition("__")[2] for name in varied}
        levers = {"columns": "max_features", "weights": "weight_sparsity"}
        # Another step's parameter of the same name leaves the measure constant.
        choices = [
            choice
            for choice, lever in levers.items()
            if lever in swept
            and choice in means
            and np.nanmax(means[choice]) > np.nanmin(means[choice])
        ] + ["activations"]
    if choices[0] not in means:
        metric = METRICS[choices[0]]
        raise ValueError(
            f"The search did not measure the sparsity of the {choices[0]}. Use "
            "SparsitySearchCV on an estimator of sksparse_dnn, alone or in a Pipeline "
            f"or a TransformedTargetRegressor. Or add {metric!r}: sksparse_dnn.metrics."
            f"{MEASURES[metric].__name__}_scorer to a dict of metrics in scoring."
        )
    return {choice: means[choice] for choice in choices if choice in means}


def standard_errors(results: dict[str, Any], metric: str) -> Array:
    """Return the standard error of each candidate's mean over the splits."""
    n_splits = 1
    while f"split{n_splits}_test_{metric}" in results:
        n_splits += 1
    # The stored deviation divides by n, where a sample's divides by n - 1.
    return np.asarray(results[f"std_test_{metric}"]) / np.sqrt(max(n_splits - 1, 1))
