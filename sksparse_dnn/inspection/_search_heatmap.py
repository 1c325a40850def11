"""A search's scores over two of its parameters."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from .._core.arrays import Array
from .._estimators.sparsity import varied_parameters
from ._drawing import AS_TYPED, GREY, Display, checked_names, label_ticks
from ._search_results import (
    fitted_search,
    has_collapsed,
    mean_scores,
    short_names,
    value_label,
)

#: In a larger grid the numbers would overlap.
_MAX_ANNOTATED = 8


@dataclass(eq=False, repr=False)
class SearchHeatmapDisplay(Display):
    """A heat map of a search's scores over two parameters, such as two penalties.

    Scores far below all the others are grey, and don't stretch the colour scale.

    Parameters
    ----------
    scores : array-like of shape (n_y_values, n_x_values)
        The scores. NaN leaves a cell empty.
    x_values : sequence of length n_x_values
        The values of the parameter along the horizontal axis.
    y_values : sequence of length n_y_values
        The values of the other.
    x_label : str, default="x"
        The name of the first parameter.
    y_label : str, default="y"
        The name of the other.
    score_label : str, default="Score"
        The label of the colour bar.

    Attributes
    ----------
    im_ : matplotlib AxesImage
        The heat map.
    text_ : list of matplotlib Text
        The numbers in the cells, row by row. Empty for a large grid.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SparsitySearchCV, SRSDNNClassifier
    >>> from sksparse_dnn.inspection import SearchHeatmapDisplay
    >>> grid = {"lambda_kl": [0.01, 0.1], "tau_l1": [0, 0.001, 0.01]}
    >>> search = SparsitySearchCV(SRSDNNClassifier((16,), random_state=0), grid, cv=2)
    >>> search = search.fit(*load_iris(return_X_y=True))
    >>> SearchHeatmapDisplay.from_estimator(search, "tau_l1", "lambda_kl").scores.shape
    (2, 3)
    """

    scores: Any
    _: KW_ONLY
    x_values: Any
    y_values: Any
    x_label: str = "x"
    y_label: str = "y"
    score_label: str = "Score"

    @classmethod
    def from_estimator(
        cls,
        search: Any,
        x: str | None = None,
        y: str | None = None,
        *,
        metric: str | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw a search's mean test scores.

        If further parameters vary, a cell shows the highest score over them. It is
        empty if none of its candidates was tried and fitted.

        Parameters
        ----------
        search : estimator
            A fitted GridSearchCV or SparsitySearchCV, or a Pipeline that ends in one.
        x : str, default=None
            The parameter along the horizontal axis, named as in the grid. It may be
            left out if only two parameters vary.
        y : str, default=None
            The parameter along the vertical axis, likewise.
        metric : str, default=None
            One of the search's metrics, such as ``"sparsity"``. None takes the one
            that it refits by, or else its first, but no measure of sparsity.
        $ax
        $returns
        """
        search = fitted_search(search)
        means, _, score_label = mean_scores(search, metric)
        candidates = search.cv_results_["params"]
        x, y = _two_parameters(candidates, x, y)
        has_both = np.array([x in each and y in each for each in candidates])
        shown = [each for each, has in zip(candidates, has_both, strict=True) if has]
        x_values, columns = _distinct([each[x] for each in shown])
        y_values, rows = _distinct([each[y] for each in shown])
        scores = np.full((len(y_values), len(x_values)), np.nan)
        np.fmax.at(scores, (rows, columns), means[has_both])
        if set(varied_parameters(shown)) - {x, y}:
            score_label += " (highest over the rest)"
        x_label, y_label = short_names([x, y])
        return cls(
            scores,
            x_values=x_values,
            y_values=y_values,
            x_label=x_label,
            y_label=y_label,
            score_label=score_label,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the heat map.

        Parameters
        ----------
        $ax
        $returns
        """
        scores = np.asarray(self.scores, float)
        n_rows, n_columns = scores.shape
        x_ticks = checked_names(
            [*map(value_label, self.x_values)], n_columns, "x_values"
        )
        y_ticks = checked_names([*map(value_label, self.y_values)], n_rows, "y_values")
        ax = self._axes(ax)
        is_off_scale = has_collapsed(scores)
        self.im_ = ax.imshow(
            scores,
            cmap="viridis",
            vmin=np.nanmin(scores[~is_off_scale]) if is_off_scale.any() else None,
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        self.im_.set_cmap(self.im_.get_cmap().with_extremes(under=GREY))
        extend = "min" if is_off_scale.any() else "neither"
        colorbar = self.figure_.colorbar(self.im_, ax=ax, extend=extend)
        colorbar.set_label(self.score_label, **AS_TYPED)
        is_small = max(scores.shape) <= _MAX_ANNOTATED
        cells = np.argwhere(np.isfinite(scores) & is_small)
        self.text_ = [
            self._write(scores[row, column], row, column) for row, column in cells
        ]
        label_ticks(ax.xaxis, x_ticks)
        label_ticks(ax.yaxis, y_ticks)
        ax.set_xlabel(self.x_label, **AS_TYPED)
        ax.set_ylabel(self.y_label, **AS_TYPED)
        return self

    def _write(self, score: float, row: int, column: int) -> Any:
        colour = "white" if 0 <= self.im_.norm(score) <= 0.5 else "black"
        text = f"{score:.3f}" if 0.01 <= abs(score) < 10 else f"{score:.4g}"
        return self.ax_.text(column, row, text, color=colour, ha="center", va="center")


def _two_parameters(
    candidates: list[dict[str, Any]], x: str | None, y: str | None
) -> tuple[str, str]:
    """Return the parameters to draw, filling in those that leave no doubt."""
    varied = varied_parameters(candidates)
    spare = [name for name in varied if name not in (x, y)]
    if len(spare) == [x, y].count(None):
        x, y = (spare.pop() if name is None else name for name in (x, y))
    if (
        x is None
        or y is None
        or x == y
        or not any(x in c and y in c for c in candidates)
    ):
        raise ValueError(
            f"x and y must name two parameters that were searched together, but got "
            f"x={x!r} and y={y!r}. These vary: {varied}."
        )
    return x, y


def _distinct(values: list[Any]) -> tuple[list[Any], Array]:
    """Return the distinct values, sorted if numbers, and each value's place in them."""
    # Values such as lists of layer sizes can't be hashed.
    by_repr = {repr(value): value for value in values}
    keys = list(by_repr)
    if all(isinstance(value, Real) for value in values):
        keys.sort(key=by_repr.__getitem__)
    places = np.array([keys.index(repr(value)) for value in values])
    return [by_repr[key] for key in keys], places
