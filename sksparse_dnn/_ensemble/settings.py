"""The rules behind every "auto" value. The manual's tuning page explains them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from .._data.dataset import Dataset

#: A stream's length is unknown, so it is given the settings for this many rows.
STREAM_ROWS = 50_000
#: Scaled columns are clipped smoothly at this size. A regressor's target may follow a
#: column far into its tail.
CLIP, REGRESSION_CLIP = 4.0, 16.0
#: Gaussian units have a variance of 1, so the transformer gives its columns this
#: standard deviation: at 1, noise alone would explain them.
GAUSSIAN_GAIN = 2.5
#: With persistent="auto", this share of an RBM's chains persist.
_PERSISTENT_SHARE = 0.25
#: Pre-training reads about this many rows times weights at most, in each layer.
_PRETRAINING_WORK = 5e10
_MAX_PRETRAINING_ROWS = 100_000

type Params = dict[str, Any]


class Shape(NamedTuple):
    """What the rules may know of the data."""

    n_rows: int
    #: The rows of this call, which in a stream or a warm start may be fewer.
    n_present: int
    #: About how many inputs a row sets.
    width: int
    #: Whether the inputs are within [0, 1].
    is_unit: bool
    is_image: bool
    is_sparse: bool
    n_unlabeled: int
    #: The share of a warm start's rows among all that the model has seen.
    share_present: float
    n_outputs: int = 0
    classifies: bool = False
    #: The samples that a row stands for, on average, if equal ones were merged.
    samples_per_row: float = 1.0

    @property
    def n_all(self) -> int:
        """The number of rows, with or without labels."""
        return self.n_rows + self.n_unlabeled

    @property
    def is_image_set(self) -> bool:
        """Whether there are many images, of many pixels."""
        return self.is_image and self.width >= 256 and self.n_all >= 10_000

    @property
    def wideness(self) -> float:
        """A number that goes from 0 to 1 as the columns come to outnumber the rows."""
        return (
            0.0 if self.is_sparse else self.width / (self.width + 4 * self.n_all + 1000)
        )


def shape_of(data: Dataset) -> Shape:
    """Return the shape of a data set, apart from its targets."""
    inputs, numbers = data.encoding.inputs, data.encoding.numbers
    return Shape(
        max(data.n_rows, STREAM_ROWS if data.is_stream else int(data.weight_totals[1])),
        data.n_rows,
        inputs.width if numbers.is_sparse else inputs.n_groups,
        numbers.is_unit,
        numbers.is_image,
        numbers.is_sparse,
        data.unlabeled.n_rows if data.unlabeled else 0,
        1.0 if data.is_stream else data.n_rows / data.weight_totals[1],
    )


def is_auto(value: Any) -> bool:
    """Say whether a parameter is left to the rules."""
    return isinstance(value, str) and value == "auto"


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def hidden_layer_sizes(params: Params, shape: Shape) -> tuple[int, int]:
    if shape.is_sparse:
        first = second = 32.0
    elif shape.is_image_set:
        first, second = 512, 256
    else:
        first = 128 * _clip(shape.n_all / 4000, 1, 2.25) ** 0.5 * (1 - shape.wideness)
        first, second = max(first, 32), max(first / 2, 32)
    # Many outputs can't be told apart through a narrow layer.
    least = min(128, 2 * shape.n_outputs)
    return 16 * round(max(first, least) / 16), 16 * round(max(second, least) / 16)


def _narrowness(params: Params) -> float:
    """Return a factor on the penalties, which sum over the units of wide layers."""
    return min(1.0, 288 / sum(params["hidden_layer_sizes"]))


def rho(params: Params, shape: Shape) -> float:
    return max(0.05 * _narrowness(params), 0.01)


def tau_kl(params: Params, shape: Shape) -> float:
    return 2e-3 * _narrowness(params) ** 2


def tau_l1(params: Params, shape: Shape) -> float:
    return 5e-4 * _narrowness(params) ** 4


def n_networks(params: Params, shape: Shape) -> int:
    if params["n_splits"]:
        return params["n_splits"]
    n_weights = sum(
        a * b for a, b in pairwise([shape.width, *params["hidden_layer_sizes"]])
    )
    work = n_weights * max(shape.n_all, 256)
    # Small ensembles are cheap, and between them they validate on more of the rows.
    most = _clip(800 / shape.n_rows, 4, 10)
    # Larger tables repay two more. An even number keeps pairs of threads busy.
    most = 2 * round(max(most, min(shape.n_present / 200, 6)) / 2)
    return most if work < 1e9 else 4 if work < 3e9 else 2 if work < 2e10 else 1


def batch_size(params: Params, shape: Shape) -> int:
    largest = _clip(shape.n_rows // 256, 256, 1024)
    return int(_clip(shape.n_rows // 8, 16, largest))


def _slowness(params: Params) -> int:
    """SGD needs more epochs than Adam, and with logistic units many more."""
    return (
        1
        if params["solver"] == "adam"
        else 8
        if params["activation"] == "logistic"
        else 2
    )


def _n_epochs(n_rows: int) -> float:
    return max(3.0, 50 * min(1.0, 5000 / n_rows) ** 0.45)


def max_iter(params: Params, shape: Shape) -> int:
    # Under dropout, labelled images reward longer training.
    factor = 2.0 if shape.is_image_set and not shape.n_unlabeled else 1
    if params["early_stopping"] is False:
        factor *= shape.share_present**0.5
    # Merged rows have less noise, so a closer fit pays.
    factor *= min(shape.samples_per_row**0.5, 8)
    return max(round(factor * _slowness(params) * _n_epochs(shape.n_rows)), 1)


def early_stopping(params: Params, shape: Shape) -> bool:
    if params["has_holdout"] is not None:
        return params["has_holdout"]
    # Tiny data can't spare a validation set, and on images longer training only helps.
    return shape.n_rows >= 30 and not (shape.is_image_set and not shape.n_unlabeled)


def n_iter_no_change(params: Params, shape: Shape) -> int:
    # On few rows an epoch is only a few steps, and its validation loss is noisy.
    enough_steps = min(200 * params["batch_size"] // shape.n_rows, 25)
    return max(
        12, min(params["max_iter"], 4 * max_iter(params, shape)) // 4, enough_steps
    )


def dropout(params: Params, shape: Shape) -> tuple[float, float]:
    return (0.2, 0.05) if shape.is_image_set else (0.0, 0.0)


def _steadiness(params: Params, shape: Shape) -> float:
    """Return a factor on the rate for batches that are smaller than planned for."""
    planned = batch_size(params, shape) if shape.n_present < shape.n_rows else 16
    return min(1.0, min(params["batch_size"], shape.n_present) / planned) ** 0.5


def _adam_rate(params: Params, shape: Shape) -> float:
    # Wide layers sum more terms, so each must move less. The width of a table is capped
    # because screening scales most of its inputs down.
    width = shape.width if shape.is_sparse or shape.is_image else min(shape.width, 1000)
    narrowness = (
        128 / max(width, 128) * 128 / max(params["hidden_layer_sizes"][0], 128)
    ) ** 0.5
    return 0.025 * narrowness * _steadiness(params, shape)


def _for_solver(params: Params, adam: float, sgd: float) -> float:
    """Choose between rates for a cosine schedule and a momentum of 0.9."""
    rate = (
        adam
        if params["solver"] == "adam"
        else sgd * min(4, 10 * (1 - params["momentum"]))
    )
    return rate if params["learning_rate"] == "cosine" else 0.3 * rate


def learning_rate_init(params: Params, shape: Shape) -> float:
    rate = _adam_rate(params, shape) * (0.6 if shape.is_image_set else 1)
    # With nothing to stop it, a warm start on a few rows would learn them by heart.
    rate *= 1 if params["early_stopping"] else shape.share_present
    # Logistic units have a quarter of the others' slope.
    factor = (4 if params["activation"] == "logistic" else 2) * (
        1 if shape.classifies else 0.2
    )
    return _for_solver(params, rate, rate * factor)


def _reconstruction_sgd_rate(is_bernoulli: bool, widest: int) -> float:
    """Return a rate for reconstruction, which with linear outputs must follow width."""
    return 0.05 if is_bernoulli else 0.1 / max(widest, 32)


def pretrain_learning_rate(params: Params, shape: Shape) -> float:
    is_autoencoder = params["pruning_steps"] is not None
    is_bernoulli = (
        params["activation"] == "logistic" and shape.is_unit and not is_autoencoder
    )
    widest = max(shape.width, *params["hidden_layer_sizes"])
    # At higher rates, autoencoders' ReLUs die and persistent chains lag the model.
    factor = 0.1 if is_autoencoder or params["persistent"] else 0.4
    sgd = _reconstruction_sgd_rate(is_bernoulli, widest)
    return _for_solver(params, factor * _adam_rate(params, shape), sgd)


def pretrain_iter(params: Params, shape: Shape) -> int:
    n_epochs = _slowness(params) * (4 if shape.n_all <= 10_000 else 2)
    return max(min(n_epochs, 1), n_epochs // (params["pruning_steps"] or 1))


def pretraining_rows(hidden: tuple[int, ...], shape: Shape) -> int:
    """Return how many rows pre-training reads, unless its epochs are given."""
    affordable = _PRETRAINING_WORK / (shape.width * hidden[0])
    return int(min(_MAX_PRETRAINING_ROWS, max(affordable, 512)))


def min_epochs(params: Params, shape: Shape) -> int:
    """Return the first epoch that early stopping may keep.

    A handful of validation rows can't tell epochs apart. And when the columns far
    outnumber the rows, a network that fits all its rows generalises best.
    """
    if params["has_holdout"]:
        return 0
    share = params["validation"] if isinstance(params["validation"], float) else 1
    n_validation_rows = min(params["n_networks"] * share, 1) * shape.n_rows
    doubt = max(
        1 - n_validation_rows / 24, shape.wideness * (1 - shape.n_rows / 200), 0
    )
    return int(params["max_iter"] * doubt)


def scale_pressure(n_rows: float) -> float:
    """Return the L1 coefficient on the input scales; more rows need less of it."""
    return 0.008 * min(1.0, 2000 / n_rows) ** 0.5


def persistent_share(shape: Shape) -> float:
    """Return the share of an RBM's chains that persist."""
    # On a few small images, persistent chains leave the features nearly constant.
    return 0.0 if shape.is_image and not shape.is_image_set else _PERSISTENT_SHARE


def rbm_batch_size(params: Params, shape: Shape) -> int:
    return max(16, batch_size(params, shape) // 2)


def rbm_max_iter(params: Params, shape: Shape) -> int:
    return max(2, round(30 * min(4.0, 5000 / shape.n_rows) ** 0.45))


def rbm_lambda_kl(params: Params, shape: Shape) -> float:
    # The likelihood sums over the inputs, so with few the penalty would outweigh it.
    return min(shape.width / 20, 2.0)


def rbm_learning_rate(params: Params, shape: Shape) -> float:
    rate = (0.04 if shape.is_unit else 0.016) * min(1.0, 128 / shape.width) ** 0.5
    rate *= _steadiness(params | {"batch_size": shape.n_rows}, shape)
    # Persistent chains have to keep up with the model.
    rate /= 5 if params["persistent"] and not is_auto(params["persistent"]) else 1
    widest = max(shape.width, params["n_components"])
    return _for_solver(params, rate, _reconstruction_sgd_rate(shape.is_unit, widest))


type Rules = dict[str, Callable[[Params, Shape], Any]]
#: Each rule may use the values of those before it.
NETWORK_RULES: Rules = {
    rule.__name__: rule
    for rule in (
        hidden_layer_sizes,
        rho,
        tau_kl,
        tau_l1,
        n_networks,
        batch_size,
        max_iter,
        early_stopping,
        n_iter_no_change,
        dropout,
        learning_rate_init,
        pretrain_learning_rate,
        pretrain_iter,
    )
}
RBM_RULES: Rules = {
    "batch_size": rbm_batch_size,
    "max_iter": rbm_max_iter,
    "lambda_kl": rbm_lambda_kl,
    "learning_rate_init": rbm_learning_rate,
}


def resolved(rules: Rules, params: Params, shape: Shape) -> Params:
    """Return the parameters, with each "auto" replaced by the value of its rule."""
    params = dict(params)
    for name, rule in rules.items():
        if is_auto(params[name]):
            params[name] = rule(params, shape)
    return params
