"""The rules behind every "auto" value."""

from typing import Any, NamedTuple

import numpy as np

MIN_INTENSITY_COLUMNS = 48
STREAM_ROWS = 20_000
T: dict[str, Any] = {}


class Shape(NamedTuple):
    """What the rules may know of the data."""

    n_rows: int
    n_unlabeled: int
    #: The number of encoded columns.
    width: int
    n_outputs: int
    is_unit: bool
    is_sparse: bool


def n_bins(n_rows: int, n_numeric: int) -> int:
    """Return the number of quantile bins for each numeric column."""
    n = min(T.get("max_bins", 8), T.get("bin_budget", 160) // max(n_numeric, 1))
    return n if n >= 3 else 0


def resolve(params: dict[str, Any], shape: Shape) -> dict[str, Any]:
    """Return ``params`` with each "auto" that has a rule here replaced."""
    n = shape.n_rows
    batch = int(np.clip(n // 16, 16, 128))
    rules = {
        "hidden_layer_sizes": (128, 64) if shape.width < 1000 else (32, 32),
        "n_networks": 4,
        "batch_size": batch,
        "max_iter": 30,
        "pretrain_iter": 2,
        "learning_rate_init": T.get("lr", 1e-2) * min(1, (128 / shape.width) ** 0.5),
        "pretrain_learning_rate": T.get("plr", 3e-3) * min(1, (128 / shape.width) ** 0.5),
        "dropout": (0.0, 0.1),
        "early_stopping": n >= 200,
        "n_iter_no_change": 100,
    }
    return {
        name: rules[name] if name in rules and isinstance(value, str) else value
        for name, value in params.items()
    }


def pretraining_rows(params: dict[str, Any], shape: Shape) -> int:
    return shape.n_rows + shape.n_unlabeled
NETWORK_SETTINGS = ("hidden_layer_sizes","n_networks","batch_size","max_iter","pretrain_iter","learning_rate_init","pretrain_learning_rate","dropout","early_stopping","n_iter_no_change")
def resolve_rbm(params, shape):
    n = shape.n_rows
    rules = {"batch_size": int(np.clip(n // 16, 16, 128)), "max_iter": 20, "learning_rate_init": 1e-2}
    return {name: rules[name] if isinstance(params[name], str) else params[name] for name in rules}
