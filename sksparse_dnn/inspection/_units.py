"""The hidden units in words: when each fires, and what it does to the prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from .._core.arrays import Array
from .._explain.units import HiddenLayer, excess
from .._table.fields import Fields
from .._table.table import Table
from ._drawing import (
    AS_TYPED,
    Display,
    draw_bars,
    label_ticks,
    selection_label,
    strongest,
)
from ._fitted import (
    checked_rows,
    chosen_output,
    column_names,
    fitted_network,
    output_label,
)
from ._values import distinct_texts, field_values, level_name, own_values, some_rows

#: A unit is described by at most this many columns, and a column by this many levels.
_MAX_CONDITIONS, _MAX_LEVELS = 3, 3
#: A column is named if it drives the unit at least this much, relative to the first.
_MIN_DRIVE = 0.2


class Unit(NamedTuple):
    """A hidden unit, as ``describe_units`` documents it."""

    unit: int
    firing_rate: float
    conditions: list[str]
    effect: Any


def describe_units(
    model: Any,
    X: Any,
    *,
    row: int | None = None,
    layer: int = 0,
    max_samples: int = 2000,
    random_state: Any = 0,
) -> list[Unit]:
    """Say when each hidden unit fires, and what it does to the prediction.

    A unit fires on a row if the weighted sum that it receives is positive. Of an
    ensemble, the first network is read.

    Parameters
    ----------
    model : estimator
        A fitted classifier or regressor of this package, or a Pipeline or search with
        one. In a Pipeline, the columns are those that reach the estimator.
    X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
        The rows on which to watch the units, such as the training rows.
    row : int, default=None
        The position of a row of X. Only the units that fire on it are then returned,
        each with its effect on that row.
    layer : int, default=0
        The hidden layer: 0 is the first and -1 the last.
    max_samples : int, default=2000
        Of more rows than this, a random sample is used.
    random_state : int, RandomState instance or None, default=0
        Seeds that sample.

    Returns
    -------
    units : list of named tuples
        The units that fire, from the largest total effect down. ``pandas.DataFrame``
        makes a table of them. Their fields are:

        unit : int
            The unit's column in ``hidden_responses``.
        firing_rate : float
            The share of the rows on which it fires.
        conditions : list of str
            Up to three columns that drive it most, each with the range or the
            categories that best tell the rows on which it fires from the others. They
            are tendencies, not an exact rule.
        effect : float or ndarray of shape (n_outputs,)
            How much higher the network's prediction is than with the unit's response
            set to 0, on average over the rows on which it fires.

    Examples
    --------
    >>> import numpy as np
    >>> from sksparse_dnn import SRSDNNRegressor
    >>> from sksparse_dnn.inspection import describe_units
    >>> X = np.random.default_rng(0).integers(10, size=(1000, 4))
    >>> model = SRSDNNRegressor((8,), random_state=0).fit(X, X[:, 2] > 6)
    >>> describe_units(model, X)[0].conditions[0]
    'x2 ...'
    """
    check_scalar(max_samples, "max_samples", Integral, min_val=2)
    ensemble = fitted_network(model)._fitted_model()
    table = ensemble.layout.table
    depth = len(ensemble.members[0].architecture.widths) - 1
    check_scalar(layer, "layer", Integral, min_val=-depth, max_val=depth - 1)
    data = table.read(checked_rows(model, X))
    n_rows = data.n_rows
    rows = check_random_state(random_state).permutation(n_rows)[:max_samples]
    if row is not None:
        check_scalar(row, "row", Integral, min_val=-n_rows, max_val=n_rows - 1)
        rows = np.append(row % n_rows, rows[rows != row % n_rows])
    data = some_rows(data, rows)
    hidden = HiddenLayer(ensemble, layer % depth, data)
    names = table.field_names(column_names(model, None))
    is_flat = getattr(ensemble.outputs, "is_flat", False)

    units, sizes = [], []
    for unit, is_firing in enumerate(hidden.is_firing.T):
        if not len(own := np.flatnonzero(is_firing if row is None else is_firing[:1])):
            continue
        drives = hidden.drives(unit)
        effect = hidden.effect(unit, own)
        conditions = [
            max(_conditions(table, column, names, data, excess(is_firing)))[1]
            for column in np.argsort(-drives)[:_MAX_CONDITIONS]
            if drives[column] > _MIN_DRIVE * drives.max()
        ]
        sizes.append(len(own) * np.abs(effect).max())
        effect = effect.item() if is_flat else effect
        units.append(Unit(unit, float(is_firing.mean()), conditions, effect))
    return [units[index] for index in np.argsort(sizes)[::-1]]


def _conditions(
    table: Table, position: int, names: list[str], data: Fields, weights: Array
) -> Iterator[tuple[float, str]]:
    """Yield conditions on a column, each with the weight of the rows that meet it."""
    column = table.column_at(position)
    for field in table.number_fields(column):
        name = names[field]
        values = field_values(data, field)
        if (is_gap := np.isnan(values)).any():
            yield weights[is_gap].sum(), f"{name} is missing"
        distinct, positions = np.unique(values[~is_gap], return_inverse=True)
        if len(distinct):
            total, first, last = _heaviest_run(np.bincount(positions, weights[~is_gap]))
            low, high = distinct_texts(
                own_values(table, field, distinct[[first, last]])
            )
            if first == last:
                yield total, f"{name} is {low}"
            elif (first == 0) == (last == len(distinct) - 1):
                yield total, f"{name} is {low} to {high}"
            else:
                yield total, f"{name} ≥ {low}" if first else f"{name} ≤ {high}"
    for field in table.category_fields(column):
        distinct, positions = np.unique(data.codes[:, field], return_inverse=True)
        totals = np.bincount(positions, weights)
        order = np.argsort(-totals)
        n_usual = max(int((totals > 0).sum()), 1)
        named, verb = order[:n_usual], "is"
        # Name the other categories if there are fewer of them, and room for all.
        if 0 < len(order) - n_usual < min(n_usual, _MAX_LEVELS + 1):
            named, verb = order[n_usual:], "is not"
        codes = distinct[named[:_MAX_LEVELS]]
        levels = [level_name(table.levels[field], code) for code in codes]
        levels += [f"{len(named) - _MAX_LEVELS} more"] * (len(named) > _MAX_LEVELS)
        name = names[len(table.number_origins) + field]
        total = abs(totals[named[:_MAX_LEVELS]].sum())
        yield total, f"{name} {verb} {' or '.join(levels)}"


def _heaviest_run(weights: Array) -> tuple[float, int, int]:
    """Return the largest sum of consecutive weights, and the ends of that run."""
    sums = np.append(0, np.cumsum(weights))
    gains = sums[1:] - np.minimum.accumulate(sums[:-1])
    last = int(gains.argmax())
    return gains[last], int(sums[: last + 1].argmin()), last


@dataclass(eq=False, repr=False)
class UnitsDisplay(Display):
    """A bar for each hidden unit's effect, labelled with what makes the unit fire.

    Parameters
    ----------
    units : list of named tuples
        The result of :func:`describe_units`.
    output : int, default=-1
        Which of several outputs to draw, by position.
    output_name : str, default="prediction"
        What the effects change.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        The bars.
    units_ : ndarray of int
        The units that are shown, from the top down.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.inspection import UnitsDisplay
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = SRSDNNClassifier(random_state=0).fit(X, y)
    >>> len(UnitsDisplay.from_estimator(model, X, row=0, max_units=3).bars_)
    3
    """

    units: Sequence[Unit]
    _: KW_ONLY
    output: int = -1
    output_name: str = "prediction"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        row: int | None = None,
        layer: int = 0,
        target: Any = None,
        max_units: int | None = 8,
        ax: Any = None,
    ) -> Self:
        """Draw the units of the first network, or those that fire on one row.

        Parameters
        ----------
        $network
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows on which to watch the units.
        row : int, default=None
            The position in X of the row whose units to draw. None draws the units
            with their mean effects over the rows on which they fire.
        layer : int, default=0
            The hidden layer: 0 is the first and -1 the last.
        target : class label or int, default=None
            The class, or the position of a regressor's output. None takes the second
            of two classes, and otherwise the output that the units change most.
        max_units : int or None, default=8
            Show only this many units, those with the largest effects.
        $ax
        $returns
        """
        ours = fitted_network(estimator)
        units = describe_units(estimator, X, row=row, layer=layer)
        output = chosen_output(ours, target, sum(np.abs(unit.effect) for unit in units))
        display = cls(units, output=output, output_name=output_label(ours, output))
        return display.plot(ax, max_units=max_units)

    def plot(self, ax: Any = None, *, max_units: int | None = 8) -> Self:
        """Draw the units.

        Parameters
        ----------
        $ax
        max_units : int or None, default=8
            Show only this many units, those with the largest effects.
        $returns
        """
        if not len(self.units):
            raise ValueError("No unit fires, so there is nothing to draw.")
        effects = np.array([np.ravel(unit.effect)[self.output] for unit in self.units])
        order = strongest(np.abs(effects), max_units, "max_units")
        shown = [self.units[index] for index in order]
        self.units_ = np.array([unit.unit for unit in shown])
        longest = max((len(text) for u in shown for text in u.conditions), default=0)
        ax = self._axes(ax, (6 + 0.07 * longest, max(3.6, 1 + 0.6 * len(shown))))
        self.bars_ = draw_bars(ax, effects[order])
        label_ticks(
            ax.yaxis, ["\n".join(unit.conditions) or "always" for unit in shown]
        )
        rates = [f"unit {u.unit}\n{100 * u.firing_rate:.3g}% of rows" for u in shown]
        ax.secondary_yaxis("right").set_ticks(
            range(len(shown)), rates, fontsize="small"
        )
        ax.tick_params(axis="y", labelsize="small")
        ax.set_xlabel(f"Effect on the {self.output_name}", **AS_TYPED)
        ax.set_ylabel(selection_label("Firing unit", len(shown), len(self.units)))
        return self
