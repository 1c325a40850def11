"""How the prediction follows one column."""

from dataclasses import KW_ONLY, dataclass
from datetime import time, timedelta
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from .._core.arrays import Array
from .._explain.dependence import partial_dependence
from .._table.fields import Fields
from .._table.levels import MISSING, Levels
from .._table.table import Table
from ._drawing import AS_TYPED, BLUE, Display
from ._fitted import (
    checked_rows,
    chosen_output,
    column_names,
    fitted_network,
    output_label,
)
from ._values import field_values, level_name, own_values, some_rows


@dataclass(eq=False, repr=False)
class ColumnEffectDisplay(Display):
    """Partial dependence: the mean prediction if all rows had one value in a column.

    A number or a date is drawn as a curve, with a dashed line for missing values. A
    categorical column has a point for each category.

    Parameters
    ----------
    values : array-like of shape (n_values,)
        The numbers or dates along the curve. It is empty for a categorical column.
    predictions : array-like of shape (n_values,)
        The mean prediction at each.
    levels : list of (str, float), default=()
        The name and the mean prediction of each category, or of missing values.
    feature_name : str, default=""
        The name of the column.
    output_name : str, default="prediction"
        What is predicted.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve, or the points of the categories from the top down.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sksparse_dnn import SRSDNNRegressor
    >>> from sksparse_dnn.inspection import ColumnEffectDisplay
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = SRSDNNRegressor(random_state=0).fit(X, y)
    >>> display = ColumnEffectDisplay.from_estimator(model, X, "bmi")
    >>> bool(display.predictions[0] < display.predictions[-1])
    True
    """

    values: Any
    predictions: Any
    _: KW_ONLY
    levels: Any = ()
    feature_name: str = ""
    output_name: str = "prediction"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        feature: int | str,
        *,
        target: Any = None,
        grid_resolution: int = 100,
        max_samples: int = 500,
        random_state: Any = 0,
        ax: Any = None,
    ) -> Self:
        """Compute and draw a column's effect on the whole ensemble's prediction.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier or regressor of this package, or a Pipeline or search
            with one. In a Pipeline, the columns are those that reach the estimator.
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows over which to average. A curve passes through their values.
        feature : int or str
            The position or the name of the column.
        target : class label or int, default=None
            The class, or the position of a regressor's output. None takes the second
            of two classes, and otherwise the output that the column changes most.
        grid_resolution : int, default=100
            The most values to draw: evenly spaced quantiles, or the categories that
            were most frequent in training.
        max_samples : int, default=500
            Of more rows than this, a random sample is averaged over.
        random_state : int, RandomState instance or None, default=0
            Seeds that sample.
        $ax
        $returns
        """
        check_scalar(grid_resolution, "grid_resolution", Integral, min_val=2)
        check_scalar(max_samples, "max_samples", Integral, min_val=1)
        ours = fitted_network(estimator)
        names = column_names(estimator, None).tolist()
        if feature not in (names if isinstance(feature, str) else range(len(names))):
            raise ValueError(
                f"feature must be a position below {len(names)} or a column's name, "
                f"such as {names[0]!r}, but got {feature!r}."
            )
        column = names.index(feature) if isinstance(feature, str) else int(feature)
        name = names[column]
        table = ours._model.layout.table
        if ours.feature_kinds_[column] == "ignored":
            raise ValueError(f"The model ignores column {name!r}, so it has no effect.")
        data = table.read(checked_rows(estimator, X))
        make_grid = _number_grid if column in table.number_origins else _category_grid
        grid, values, levels = make_grid(table, data, column, grid_resolution)
        rows = check_random_state(random_state).permutation(data.n_rows)[:max_samples]
        means = partial_dependence(ours._model, some_rows(data, rows), column, grid)
        output = chosen_output(ours, target, np.ptp(means, axis=0))
        if len(values) and isinstance(values[0], time | timedelta):
            values = np.array([_hours(value) for value in values])
            name = f"{name} (hours)"
        return cls(
            values,
            means[: len(values), output],
            levels=list(zip(levels, means[len(values) :, output], strict=True)),
            feature_name=name,
            output_name=output_label(ours, output),
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the effect.

        Parameters
        ----------
        $ax
        $returns
        """
        labels = self.feature_name, f"Mean {self.output_name}"
        if len(self.values):
            self._draw_curve(self._axes(ax))
        else:
            self._draw_levels(
                self._axes(ax, (6.4, max(3, 1 + 0.17 * len(self.levels))))
            )
            labels = labels[::-1]
        self.ax_.set_xlabel(labels[0], **AS_TYPED)
        self.ax_.set_ylabel(labels[1], **AS_TYPED)
        return self

    def _draw_curve(self, ax: Any) -> None:
        from matplotlib import rc_context

        with rc_context({"date.converter": "concise"}):
            (self.line_,) = ax.plot(self.values, self.predictions, ".-", color=BLUE)
        lines = [
            ax.axhline(mean, linestyle="--", color=f"C{1 + index}")
            for index, (_, mean) in enumerate(self.levels)
        ]
        if lines:
            for text in ax.legend(lines, [name for name, _ in self.levels]).texts:
                text.set(**AS_TYPED)

    def _draw_levels(self, ax: Any) -> None:
        names, means = zip(
            *sorted(self.levels, key=lambda level: -level[1]), strict=True
        )
        (self.line_,) = ax.plot(means, range(len(means)), "o", color=BLUE)
        ax.set_yticks(range(len(names)), names, **AS_TYPED)
        ax.set_ylim(len(names) - 0.4, -0.6)
        ax.grid(axis="y", linewidth=0.4)


def _number_grid(
    table: Table, data: Fields, position: int, size: int
) -> tuple[Fields, Array, list[str]]:
    """Return rows at the column's quantiles and with its gaps, and what they hold."""
    column = table.column_at(position)
    field = table.number_fields(column)[0]
    values = field_values(data, field)
    distinct, rows = np.unique(values, return_index=True)
    is_kept = ~np.isnan(distinct)
    if is_kept.sum() > size:
        ranks = (np.arange(size) + 0.5) / size
        is_kept = np.isin(distinct, np.nanquantile(values, ranks, method="lower"))
    # A gap may be one of several markers, such as "refused".
    gaps = np.flatnonzero(np.isnan(values))
    codes, levels = np.full(len(gaps), MISSING), Levels()
    for own in table.category_fields(column)[:1]:
        codes, levels = data.codes[gaps, own], table.levels[own]
    codes, firsts = np.unique(codes, return_index=True)
    grid = some_rows(data, np.append(rows[is_kept], gaps[firsts]))
    names = [level_name(levels, code) for code in codes]
    return grid, own_values(table, field, distinct[is_kept]), names


def _category_grid(
    table: Table, data: Fields, position: int, size: int
) -> tuple[Fields, Array, list[str]]:
    """Return a row for each category, and one for gaps if there are any."""
    field = table.category_fields(table.column_at(position))[0]
    levels = table.levels[field]
    codes = np.argsort(-levels.counts, kind="stable")[:size].tolist()
    codes += [MISSING] * int(MISSING in data.codes[:, field])
    grid = some_rows(data, np.zeros(len(codes), int))
    grid.codes[:, field] = codes
    return grid, np.empty(0), [level_name(levels, code) for code in codes]


def _hours(value: time | timedelta) -> float:
    if isinstance(value, time):
        return value.hour + value.minute / 60 + value.second / 3600
    return value / timedelta(hours=1)
