"""The measures of a data set from which "auto" values follow, and their basic rules."""

from collections.abc import Callable
from math import log
from typing import Any, NamedTuple, Self

from .._table.dataset import Dataset

#: A stream's length is unknown, so it is given the settings for this many rows.
STREAM_ROWS = 50_000

type Params = dict[str, Any]
#: Each rule may use the values of those before it.
type Rules = dict[str, Callable[[Params, Shape], Any]]


class Shape(NamedTuple):
    """What the rules may know of the data."""

    n_rows: int
    #: The rows of this call, which in a stream or a warm start may be fewer.
    n_present: int
    #: The number of fields, and that of the inputs of a network's first matrix.
    width: int
    n_values: int
    #: Whether the inputs are within [0, 1].
    is_unit: bool
    #: How much a typical column resembles its nearest other one, from 0 to 1.
    likeness: float
    n_unlabeled: int
    #: The share of a warm start's rows among all that the model has seen.
    share_present: float
    n_outputs: int = 0
    classifies: bool = False
    #: The samples that a row stands for, on average, if equal ones were merged.
    samples_per_row: float = 1.0

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """Return the shape of a data set, apart from its targets."""
        layout, n_seen = data.layout, data.weight_totals[1]
        return cls(
            max(data.n_rows, STREAM_ROWS if data.is_stream else int(n_seen)),
            data.n_rows,
            len(layout.numbers.fields) + len(layout.categories),
            layout.inputs.n_values,
            layout.numbers.is_unit,
            layout.numbers.likeness,
            data.unlabeled.n_rows if data.unlabeled else 0,
            1.0 if data.is_stream else data.n_rows / n_seen,
        )

    @property
    def n_all(self) -> int:
        """The number of rows, with or without labels."""
        return self.n_rows + self.n_unlabeled

    @property
    def richness(self) -> float:
        """Goes from 0 to 1 as many rows have many columns that repeat each other.

        Images and other signals are rich. They repay wide layers, and dropout.
        """
        return (
            clip((self.likeness - 0.4) / 0.3, 0, 1)
            * clip(log(self.width / 64, 4), 0, 1)
            * clip(log(self.n_all / 2500, 4), 0, 1)
        )

    @property
    def wideness(self) -> float:
        """Goes from 0 to 1 as the columns come to outnumber the rows."""
        return self.width / (self.width + 4 * self.n_all + 1000)


def is_auto(value: Any) -> bool:
    """Say whether a parameter is left to the rules."""
    return isinstance(value, str) and value == "auto"


def resolved(rules: Rules, params: Params, shape: Shape) -> Params:
    """Return the parameters, with each "auto" replaced by the value of its rule."""
    params = dict(params)
    for name, rule in rules.items():
        if is_auto(params[name]):
            params[name] = rule(params, shape)
    return params


def clip(value: float, low: float, high: float) -> float:
    """Keep a number within bounds."""
    return min(max(value, low), high)


def for_solver(params: Params, adam: float, sgd: float) -> float:
    """Choose between rates for a cosine schedule and a momentum of 0.9."""
    rate = adam
    if params["solver"] == "sgd":
        rate = sgd * min(4, 10 * (1 - params["momentum"]))
    return rate if params["learning_rate"] == "cosine" else 0.3 * rate


def reconstruction_sgd_rate(is_bernoulli: bool, widest: int) -> float:
    """Return a rate for reconstruction, which with linear outputs must follow width."""
    return 0.05 if is_bernoulli else 0.1 / max(widest, 32)
