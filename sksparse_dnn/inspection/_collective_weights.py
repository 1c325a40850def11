"""How each output depends on each column."""

from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array

from .._core.arrays import Array
from ._drawing import (
    AS_TYPED,
    BLUE,
    SIGNED_COLORMAP,
    VERMILION,
    Display,
    checked_names,
    label_ticks,
    selection_label,
    size_for,
    strongest,
)
from ._fitted import column_names, fitted_network, output_names

_UNIT = "per standard deviation"


class CollectiveWeightsDisplay(Display):
    """The mean change in each output's score per standard deviation of a column.

    One output is drawn as bars and several as a heat map, the strongest column first.
    A column that raises the score in some rows and lowers it in others averages out
    here; ``feature_importances_`` still finds it.

    Parameters
    ----------
    collective_weights : array-like of shape (n_features, n_outputs)
        The weights.
    feature_names : array-like of shape (n_features,), default=None
        The names of the columns. None numbers them.
    output_names : array-like of shape (n_outputs,), default=None
        The names of the classes or targets. None numbers them.

    Attributes
    ----------
    bars_ : matplotlib BarContainer or None
        The bars, for one output.
    im_ : matplotlib AxesImage or None
        The heat map, for several.
    features_ : ndarray of int
        The columns that are shown, from the top down.
    ax_ : matplotlib Axes
        The axes that were drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.datasets import make_known_inputs
    >>> from sksparse_dnn.inspection import CollectiveWeightsDisplay
    >>> X, y, relevant = make_known_inputs(500, 10, n_relevant=2, random_state=0)
    >>> model = SRSDNNClassifier((16,), random_state=0).fit(X, y)
    >>> display = CollectiveWeightsDisplay.from_estimator(model)
    >>> set(display.features_[:2]) == set(relevant)
    True
    """

    def __init__(
        self,
        collective_weights: Any,
        *,
        feature_names: Any = None,
        output_names: Any = None,
    ) -> None:
        self.collective_weights = collective_weights
        self.feature_names = feature_names
        self.output_names = output_names

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Any = None,
        max_features: int | None = 20,
        ax: Any = None,
    ) -> Self:
        """Draw an estimator's ``collective_weights_``.

        Of two classes whose weights mirror each other, only the second is drawn. A
        categorical column is labelled with the category that its weight stands for.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier or regressor of this package, or a Pipeline or search
            with one.
        feature_names : array-like of shape (n_features,), default=None
            Names for the columns that reach the estimator. None takes them from the
            estimator, or from the steps before it in a Pipeline.
        max_features : int or None, default=20
            Show only this many columns, those with the largest weights.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : CollectiveWeightsDisplay
            The display, with its artists.
        """
        ours = fitted_network(estimator)
        weights, outputs = ours.collective_weights_, output_names(ours)
        is_pair = is_classifier(ours) and len(outputs) == 2
        if is_pair and np.allclose(weights[:, 0], -weights[:, 1]):
            weights, outputs = weights[:, 1:], outputs[1:]
        names, schema = (
            column_names(estimator, feature_names),
            ours._model.encoding.schema,
        )
        for field, column in enumerate(schema.category_origins):
            if field not in schema.category_suffixes and schema.levels[field]:
                names[column] += f"={schema.levels[field][0]}"
        display = cls(weights, feature_names=names, output_names=outputs)
        return display.plot(ax, max_features=max_features)

    def plot(self, ax: Any = None, *, max_features: int | None = 20) -> Self:
        """Draw the weights.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.
        max_features : int or None, default=20
            Show only this many columns, those with the largest weights.

        Returns
        -------
        display : CollectiveWeightsDisplay
            The display, with its artists.
        """
        weights = check_array(self.collective_weights, input_name="collective_weights")
        names = checked_names(self.feature_names, len(weights), "feature_names", "x")
        outputs = checked_names(self.output_names, weights.shape[1], "output_names")
        self.features_ = strongest(
            np.abs(weights).max(axis=1), max_features, "max_features"
        )
        ax = self._axes(ax, size_for(names[self.features_]))
        self.bars_ = self.im_ = None
        if len(outputs) == 1:
            self._draw_bars(weights[self.features_, 0], outputs[0])
        else:
            self._draw_heat_map(weights[self.features_], outputs)
        label_ticks(ax.yaxis, names[self.features_])
        ax.set_ylabel(selection_label("Feature", len(self.features_), len(names)))
        return self

    def _draw_bars(self, weights: Array, output: str) -> None:
        colours = np.where(weights > 0, VERMILION, BLUE)
        self.bars_ = self.ax_.barh(np.arange(len(weights)), weights, color=colours)
        self.ax_.axvline(0, color="black", linewidth=0.8)
        self.ax_.set_ylim(len(weights) - 0.4, -0.6)
        self.ax_.set_xlabel(f"Change in the score for “{output}” {_UNIT}", **AS_TYPED)

    def _draw_heat_map(self, weights: Array, outputs: Array) -> None:
        limit = np.abs(weights).max() or 1.0
        self.im_ = self.ax_.imshow(
            weights,
            cmap=SIGNED_COLORMAP,
            vmin=-limit,
            vmax=limit,
            aspect="auto",
            interpolation="nearest",
        )
        self.figure_.colorbar(self.im_, ax=self.ax_, label=f"Change in score\n{_UNIT}")
        label_ticks(self.ax_.xaxis, outputs)
        self.ax_.set_xlabel("Output")
