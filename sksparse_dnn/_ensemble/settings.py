"""The rules behind every "auto" value. The manual's tuning page explains them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._core.equations.activations import ACTIVATIONS, GAINS
from .._fitting.shape import (
    Params,
    Rules,
    Shape,
    clip,
    for_solver,
    is_auto,
    reconstruction_sgd_rate,
    resolved,
)

#: Inputs are clipped smoothly at this size. A regressor's target may follow a column
#: far into its tail.
CLIP, REGRESSION_CLIP = 4.0, 16.0
#: Pre-training reads about this many rows times weights at most, in each layer.
_PRETRAINING_WORK = 5e10
_MAX_PRETRAINING_ROWS = 100_000
_MUON_RATE = 0.08
#: Beyond this many multiplications, Muon would take most of a step's time.
_MAX_MUON_WORK = 6e7


class Style(NamedTuple):
    """What sets a member apart, before the size of the data is taken into account."""

    hidden: tuple[int, int]
    #: A number's table is trained through this many steps, or waves of a frequency.
    n_bins: int
    frequency: float
    n_epochs: int
    #: The L1 coefficient on the input scales.
    scale_l1: float
    #: The weight decay under Muon.
    alpha: float
    #: Factors on the rate, for the tables of numbers and for those of categories.
    number_rate: float
    category_rate: float
    #: Muon learns noise as fast as signal, so it needs this many rows for each input.
    rows_for_muon: float


_FIRST_STYLES = [
    Style((64, 64), 16, 0, 45, 1e-3, 0.4, 1.0, 1.0, 1),
    Style((128, 32), 16, 5, 20, 3e-4, 0.05, 0.3, 2.0, 4),
    Style((48, 48), 32, 5, 30, 3e-4, 0.2, 1.0, 2.0, 2),
    Style((64, 32), 16, 0, 30, 3e-3, 0.1, 0.3, 2.0, 3),
    Style((48, 48), 64, 0, 30, 3e-4, 0.1, 0.3, 0.4, np.inf),
    Style((128, 32), 64, 2, 20, 1e-3, 0.1, 1.0, 0.4, 1.5),
    Style((64, 32), 16, 0, 20, 3e-4, 0.2, 1.0, 1.0, 2.5),
    Style((64, 64), 16, 5, 45, 8e-3, 0.05, 0.3, 2.0, 3.5),
]


def style_of(member: int) -> Style:
    """Return a member's style. Later ones take each trait from one of the first."""
    if member < len(_FIRST_STYLES):
        return _FIRST_STYLES[member]
    rng = np.random.default_rng(member)
    parents = rng.integers(len(_FIRST_STYLES), size=len(Style._fields))
    return Style(*(_FIRST_STYLES[p][trait] for trait, p in enumerate(parents)))


def hidden_layer_sizes(params: Params, shape: Shape) -> tuple[int, ...]:
    sizes = []
    growth = clip(shape.n_all / 16_000, 1, 4) ** 0.5 * (1 - shape.wideness)
    for own, rich in zip(params["style"].hidden, (512, 256), strict=True):
        size = (own * growth) ** (1 - shape.richness) * rich**shape.richness
        # Many outputs can't be told apart through a narrow layer.
        sizes.append(16 * round(max(size, 32, min(128, 2 * shape.n_outputs)) / 16))
    return tuple(sizes)


def _matrices(params: Params, shape: Shape) -> list[tuple[int, int]]:
    """Return the shapes of the hidden matrices."""
    hidden = params["hidden_layer_sizes"]
    n_readers = (
        sum(hidden) if params["input_enhancement"] == "concatenate" else hidden[0]
    )
    return [(shape.n_values, n_readers), *pairwise(hidden)]


def solver(params: Params, shape: Shape) -> str:
    # Values that a user has chosen for Adam would mean something else to Muon.
    is_plain = (
        not (is_auto(params["learning_rate_init"]) and is_auto(params["alpha"]))
        or params["learning_rate"] == "constant"
        or params["l1_target"] == "weights"
        or params["preprocessing"] is None
    )
    sides = map(sorted, _matrices(params, shape))
    work = sum(2 * long * short**2 + 13 * short**3 for short, long in sides)
    has_few_rows = shape.n_rows < params["style"].rows_for_muon * (shape.n_values + 1)
    return "adam" if is_plain or has_few_rows or work > _MAX_MUON_WORK else "muon"


def alpha(params: Params, shape: Shape) -> float:
    if params["solver"] != "muon":
        return 0.1
    n_samples = shape.n_rows * shape.samples_per_row
    # Decay bounds the weights, and logistic units need large ones.
    own = params["style"].alpha / GAINS[ACTIVATIONS[params["activation"]]]
    return own * min((4000 / n_samples) ** 0.5, 3)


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
    """Return the size of the ensemble, given its first member's parameters."""
    if params["n_splits"]:
        return params["n_splits"]
    n_weights = sum(a * b for a, b in _matrices(params, shape))
    affordable = 1.2e10 / (n_weights * max(shape.n_all, 512) + 1)
    # An even number keeps pairs of threads busy.
    return max(2 * round(min(affordable, 8) / 2), 1)


def batch_size(params: Params, shape: Shape) -> int:
    largest = clip(shape.n_rows // 256, 256, 1024)
    # A step of Muon costs as much as dozens of rows.
    least = 32 if params["solver"] == "muon" else 16
    return int(clip(shape.n_rows // 13, least, largest))


def _slowness(params: Params) -> int:
    """SGD needs more epochs than the others, and with logistic units many more."""
    if params["solver"] != "sgd":
        return 1
    return 8 if params["activation"] == "logistic" else 2


def max_iter(params: Params, shape: Shape) -> int:
    n_epochs = 50 * min(1.0, 5000 / shape.n_rows) ** 0.45
    if params["solver"] == "muon":
        n_epochs = params["style"].n_epochs * min(1.0, 12_000 / shape.n_rows) ** 0.45
    n_epochs = max(n_epochs, 3.0)
    # Under dropout, labelled images reward longer training.
    n_epochs *= 1 + shape.richness * shape.n_rows / shape.n_all
    if params["early_stopping"] is False:
        n_epochs *= shape.share_present**0.5
    # Merged rows have less noise, so a closer fit pays.
    n_epochs *= min(shape.samples_per_row**0.5, 8)
    return max(round(_slowness(params) * n_epochs), 1)


def early_stopping(params: Params, shape: Shape) -> bool:
    if params["has_holdout"] is not None:
        return params["has_holdout"]
    # Tiny data can't spare a validation set.
    return shape.n_rows >= 30


def n_iter_no_change(params: Params, shape: Shape) -> int:
    # The best epoch often comes late, as the learning rate falls.
    planned = min(params["max_iter"], 2 * max_iter(params, shape))
    return max(12, 2 * planned // 3)


def dropout(params: Params, shape: Shape) -> tuple[float, float]:
    return 0.2 * shape.richness, 0.05 * shape.richness


def steadiness(params: Params, shape: Shape) -> float:
    """Return a factor on the rate for batches that are smaller than planned for."""
    is_planned = shape.n_present < shape.n_rows or params["solver"] == "muon"
    planned = batch_size(params, shape) if is_planned else 16
    return min(1.0, min(params["batch_size"], shape.n_present) / planned) ** 0.5


def _adam_rate(params: Params, shape: Shape, n_inputs: int) -> float:
    # Wide layers sum more terms, so each must move less. The inputs are capped
    # because screening scales most of a great many down.
    n_terms = clip(n_inputs, 128, 1000) * max(params["hidden_layer_sizes"][0], 128)
    return 0.025 * 128 / n_terms**0.5 * steadiness(params, shape)


def learning_rate_init(params: Params, shape: Shape) -> float:
    rate = _adam_rate(params, shape, max(shape.width, shape.n_values))
    rate *= 1 - 0.4 * shape.richness
    if params["solver"] == "muon":
        rate = _MUON_RATE * steadiness(params, shape)
    # With nothing to stop it, a warm start on a few rows would learn them by heart.
    rate *= 1 if params["early_stopping"] else shape.share_present
    # Logistic units have a quarter of the others' slope.
    for_sgd = 4 if params["activation"] == "logistic" else 2
    return for_solver(params, rate, rate * for_sgd * (1 if shape.classifies else 0.2))


def pretrain_learning_rate(params: Params, shape: Shape) -> float:
    is_autoencoder = params["pruning_steps"] is not None
    is_bernoulli = (
        params["activation"] == "logistic" and shape.is_unit and not is_autoencoder
    )
    widest = max(shape.width, shape.n_values // 3, *params["hidden_layer_sizes"])
    # At higher rates, autoencoders' ReLUs die and persistent chains lag the model.
    factor = 0.1 if is_autoencoder or params["persistent"] else 0.4
    adam = factor * _adam_rate(params | {"solver": "adam"}, shape, shape.width)
    return for_solver(params, adam, reconstruction_sgd_rate(is_bernoulli, widest))


def pretrain_iter(params: Params, shape: Shape) -> int:
    n_epochs = _slowness(params) * (4 if shape.n_all <= 10_000 else 2)
    return max(n_epochs // (params["pruning_steps"] or 1), 1)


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
    few_rows = 1 - share * shape.n_rows / 8
    doubt = max(few_rows, shape.wideness * (1 - shape.n_rows / 200), 0)
    return int(params["max_iter"] * doubt)


def slack(shape: Shape) -> float:
    """Return how much worse than the best a later epoch may validate, and be kept.

    On rich data accuracy goes on rising, while overconfidence costs a little error.
    """
    return 0.15 * shape.richness


def scale_l1(params: Params, shape: Shape) -> float:
    # More samples need less of it.
    n_samples = shape.n_rows * shape.samples_per_row
    factor = min(1.0, 16_000 / n_samples) ** 0.5 * (1 - shape.richness)
    return 1.4 * params["style"].scale_l1 * factor


RULES: Rules = {
    rule.__name__: rule
    for rule in (
        hidden_layer_sizes,
        solver,
        alpha,
        rho,
        tau_kl,
        tau_l1,
        batch_size,
        max_iter,
        early_stopping,
        n_iter_no_change,
        dropout,
        learning_rate_init,
        pretrain_learning_rate,
        pretrain_iter,
        scale_l1,
    )
}


def member_params(params: Params, shape: Shape, member: int) -> Params:
    """Return a member's parameters, with its style and with no "auto" but the size."""
    return resolved(
        RULES, params | {"style": style_of(member), "scale_l1": "auto"}, shape
    )


def shown(params: Params) -> Params:
    """Return those of a member's parameters that users see as its settings."""
    style = params["style"]
    traits = "n_bins", "frequency", "number_rate", "category_rate"
    return {name: params[name] for name in RULES} | {
        name: getattr(style, name) for name in traits
    }
