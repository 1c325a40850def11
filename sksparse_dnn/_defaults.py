"""The rules behind every "auto" value. The manual's tuning page explains them."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

#: Fewer columns than this are never taken for the pixels of an image.
MIN_PIXELS = 48
#: A stream's length is unknown, so it is given the settings for this many rows.
STREAM_ROWS = 50_000
#: A learning rate this many times the "auto" one is blamed if the network collapses.
SUSPECT_RATE = 8
#: Scaled columns are clipped smoothly at this size. A regressor's target may follow a
#: column far into its tail.
CLIP, REGRESSION_CLIP = 4.0, 16.0
#: Gaussian units have a variance of 1, so the transformer gives its columns this
#: standard deviation: at 1, noise alone would explain them.
GAUSSIAN_GAIN = 2.5
#: Pre-training reads about this many rows times weights at most, in each layer.
_PRETRAINING_WORK = 5e10
_MAX_PRETRAINING_ROWS = 100_000


class Shape(NamedTuple):
    """What the rules may know of the data."""

    n_rows: int
    #: The rows of this call, which in a stream are fewer.
    n_present: int
    #: The number of encoded columns.
    width: int
    #: Whether the encoded columns are within [0, 1].
    is_unit: bool
    is_image: bool
    is_sparse: bool
    n_unlabeled: int = 0
    n_outputs: int = 0
    classifies: bool = False


def is_auto(value: Any) -> bool:
    """Say whether a parameter is left to the rules."""
    return isinstance(value, str) and value == "auto"


def n_bins(n_numeric: int) -> int:
    """Return the number of quantile bins for each numeric column."""
    count = min(12, 160 // max(n_numeric, 1))
    return count if count >= 3 else 0


def learns_scales(shape: Shape) -> bool:
    """Say whether each input gets a learned scale. Pixels and words are all alike."""
    return not (shape.is_sparse or shape.is_image)


def scale_pressure(n_rows: int) -> float:
    """Return the L1 coefficient on the input scales; more rows need less of it."""
    return 0.008 * min(1.0, 2000 / n_rows) ** 0.5


def network_settings(params: dict[str, Any], shape: Shape) -> dict[str, Any]:
    """Return the value of each parameter of a network that may be "auto"."""
    settings: dict[str, Any] = {}

    def settle(name: str, rule: Any) -> Any:
        settings[name] = rule if is_auto(params[name]) else params[name]
        return settings[name]

    n_rows, n_all = shape.n_rows, shape.n_rows + shape.n_unlabeled
    is_autoencoder = "pruning_steps" in params
    # SGD needs more epochs than Adam, and with logistic units many more.
    is_logistic = params["activation"] == "logistic"
    slowness = 1 if params["solver"] == "adam" else 8 if is_logistic else 2
    hidden = settle("hidden_layer_sizes", _hidden_layer_sizes(shape))
    n_weights = sum(a * b for a, b in pairwise([shape.width, *hidden]))
    work = n_weights * max(n_all, 256)
    settle("n_networks", 1 if work > 4e9 or n_all > 200_000 else 2 if work > 1e9 else 4)
    batch_size = settle("batch_size", _batch_size(shape))
    # An epoch is a pass over the labelled rows, but the others need their steps too.
    n_epochs = _n_epochs(n_all) * max(1, n_all / n_rows / 2)
    max_iter = settle("max_iter", round(slowness * n_epochs))
    is_image_set = _is_image_set(shape) and not shape.n_unlabeled
    # Few rows can't spare any, and the few epochs that many rows get don't overfit.
    can_spare_rows = n_rows >= 200 and not _is_wide(shape)
    settle("early_stopping", can_spare_rows and n_rows <= 200_000 and not is_image_set)
    settle(
        "n_iter_no_change", max_iter if shape.n_unlabeled else max(12, max_iter // 4)
    )
    if shape.n_unlabeled:
        settle("dropout", (0.4, 0.2) if shape.is_image else (0.2, 0.1))
    else:
        settle("dropout", (0.2, 0.05) if is_image_set else 0.0)

    # Wide layers sum more terms, so each term has to move less.
    width = 1000 if _is_wide(shape) else shape.width  # as screening leaves few
    narrowness = (128 / max(width, 128) * 128 / max(hidden[0], 128)) ** 0.5
    rate = 0.025 * narrowness * _steadiness(shape, batch_size)
    # Logistic units have a quarter of the others' slope.
    sgd_rate = rate * (4 if is_logistic else 2) * (1 if shape.classifies else 0.2)
    settle("learning_rate_init", _for_solver(params, rate, sgd_rate))
    is_bernoulli = is_logistic and shape.is_unit and not is_autoencoder
    sgd_rate = _pretraining_sgd_rate(is_bernoulli, max(shape.width, *hidden))
    # Autoencoders lose rectified units at higher rates, and chains fall behind.
    rate *= 0.1 if is_autoencoder or params["persistent"] else 0.4
    settle("pretrain_learning_rate", _for_solver(params, rate, sgd_rate))
    n_epochs = slowness * (4 if n_all <= 10_000 else 2)
    settle("pretrain_iter", max(1, n_epochs // params.get("pruning_steps", 1)))
    return settings


def pretraining_rows(
    params: dict[str, Any], settings: dict[str, Any], shape: Shape
) -> int:
    """Return how many rows pre-training reads. Given its epochs, it reads them all."""
    n_all = shape.n_rows + shape.n_unlabeled
    if not is_auto(params["pretrain_iter"]):
        return n_all
    n_weights = shape.width * settings["hidden_layer_sizes"][0]
    affordable = _PRETRAINING_WORK / (10 if shape.is_sparse else 1) / n_weights
    return int(min(n_all, _MAX_PRETRAINING_ROWS, max(affordable, 512)))


def rbm_settings(params: dict[str, Any], shape: Shape) -> dict[str, Any]:
    """Return the value of each parameter of the transformer that may be "auto"."""
    rate = 0.02 * min(1.0, 128 / shape.width) ** 0.5 * _steadiness(shape, shape.n_rows)
    if params["persistent"]:
        # The chains have to keep up with the model.
        rate /= 5
    widest = max(shape.width, params["n_components"])
    batch_size = max(16, _batch_size(shape) // 2)
    rules = {
        "batch_size": batch_size,
        "max_iter": max(2, round(0.6 * _n_epochs(shape.n_rows))),
        "learning_rate_init": _for_solver(
            params,
            rate if shape.is_unit else rate / 2,
            _pretraining_sgd_rate(shape.is_unit, widest),
        ),
    }
    return {
        name: rule if is_auto(params[name]) else params[name]
        for name, rule in rules.items()
    }


def _is_image_set(shape: Shape) -> bool:
    n_all = shape.n_rows + shape.n_unlabeled
    return shape.is_image and shape.width >= 256 and n_all >= 10_000


def _steadiness(shape: Shape, batch_size: int) -> float:
    """Return a factor on the rate for batches that are smaller than planned for."""
    planned = _batch_size(shape) if shape.n_present < shape.n_rows else 16
    return min(1.0, min(batch_size, shape.n_present) / planned) ** 0.5


def _is_wide(shape: Shape) -> bool:
    """Say whether the data is dense, with many columns and fewer rows."""
    n_all = shape.n_rows + shape.n_unlabeled
    return not shape.is_sparse and shape.width > max(1000, n_all)


def _hidden_layer_sizes(shape: Shape) -> tuple[int, int]:
    n_all = shape.n_rows + shape.n_unlabeled
    if shape.is_sparse or _is_wide(shape):
        first, second = 32, 32
    elif _is_image_set(shape):
        first, second = 512, 256
    elif 10_000 <= n_all <= 200_000:
        first, second = 192, 96
    else:
        first, second = 128, 64
    # Many outputs can't be told apart through a narrow layer.
    least = min(128, 2 * shape.n_outputs)
    return max(first, least), max(second, least)


def _batch_size(shape: Shape) -> int:
    return int(np.clip(shape.n_rows // 8, 16, np.clip(shape.n_rows // 256, 256, 1024)))


def _n_epochs(n_rows: int) -> float:
    return max(3.0, 50 * min(1.0, 5000 / n_rows) ** 0.45)


def _pretraining_sgd_rate(is_bernoulli: bool, widest: int) -> float:
    """Return a rate for reconstruction, which with linear outputs must follow width."""
    return 0.05 if is_bernoulli else 0.1 / max(widest, 32)


def _for_solver(params: dict[str, Any], adam: float, sgd: float) -> float:
    """Choose between rates for a cosine schedule and a momentum of 0.9."""
    rate = (
        adam
        if params["solver"] == "adam"
        else sgd * min(4, 10 * (1 - params["momentum"]))
    )
    return rate if params["learning_rate"] == "cosine" else 0.3 * rate
