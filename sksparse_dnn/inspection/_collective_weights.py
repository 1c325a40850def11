"""How each output depends on each column."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from .._core.arrays import Array
from ._drawing import (
    AS_TYPED,
    Display,
    checked_image_shape,
    checked_names,
    draw_bars,
    draw_signed,
    label_ticks,
    mosaic,
    pixel_shape,
    selection_label,
    size_for,
    strongest,
)
from ._fitted import column_names, fitted_network, is_binary, output_names

_UNIT = "per standard deviation"


@dataclass(eq=False, repr=False)
class CollectiveWeightsDisplay(Display):
    """The mean change in each output's score per standard deviation of a column.

    A classifier's scores are its outputs before they are turned into probabilities.
    One output is drawn as bars and several as a heat map, the strongest column first.
    Pixels are drawn as one image per output. A column that raises the score in some
    rows and lowers it in others averages out here; ``feature_importances_`` still
    finds it.

    Parameters
    ----------
    collective_weights : array-like of shape (n_features, n_outputs)
        The weights.
    feature_names : array-like of shape (n_features,), default=None
        The names of the columns. None numbers them.
    output_names : array-like of shape (n_outputs,), default=None
        The names of the classes or targets. None numbers them.
    image_shape : tuple of (height, width), default=None
        The shape of an image, if the columns are its pixels.
    score_name : str, default="score"
        What the weights change, such as "log-odds".

    Attributes
    ----------
    bars_ : matplotlib BarContainer or None
        The bars, for one output.
    im_ : matplotlib AxesImage or None
        The heat map for several outputs, or all the images.
    features_ : ndarray of int
        The columns that are shown, from the top down.
    $axes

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

    collective_weights: Any
    _: KW_ONLY
    feature_names: Any = None
    output_names: Any = None
    image_shape: tuple[int, int] | None = None
    score_name: str = "score"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Any = None,
        image_shape: tuple[int, int] | None = None,
        max_features: int | None = 20,
        ax: Any = None,
    ) -> Self:
        """Draw an estimator's ``collective_weights_``.

        Two classes are drawn as the log-odds of the second. A categorical column is
        labelled with the category that its weight stands for.

        Parameters
        ----------
        $network
        $feature_names
        image_shape : tuple of (height, width), default=None
            Draw the columns as the pixels of such images. None does so if the
            estimator took them for pixels, and their number is a square.
        max_features : int or None, default=20
            Show only this many columns, those with the largest weights.
        $ax
        $returns
        """
        ours = fitted_network(estimator)
        weights, outputs = ours.collective_weights_, output_names(ours)
        loss, score_name = ours._model.outputs.loss_name, "score"
        if is_binary(ours) and loss == "softmax":
            weights, outputs, score_name = np.diff(weights), outputs[1:], "log-odds"
        elif not hasattr(ours, "classes_"):
            score_name = "log of the prediction" if loss == "poisson" else "prediction"
        names = column_names(estimator, feature_names)
        table = ours._model.layout.table
        for field in np.flatnonzero(table.is_column_level):
            if levels := table.levels[field].values:
                names[table.category_origins[field]] += f"={levels[0]}"
        display = cls(
            weights,
            feature_names=names,
            output_names=outputs,
            image_shape=pixel_shape(ours, image_shape),
            score_name=score_name,
        )
        return display.plot(ax, max_features=max_features)

    def plot(self, ax: Any = None, *, max_features: int | None = 20) -> Self:
        """Draw the weights.

        Parameters
        ----------
        $ax
        max_features : int or None, default=20
            Show only this many columns, those with the largest weights.
        $returns
        """
        weights = check_array(self.collective_weights, input_name="collective_weights")
        names = checked_names(self.feature_names, len(weights), "feature_names", "x")
        outputs = checked_names(self.output_names, weights.shape[1], "output_names")
        self.bars_ = self.im_ = None
        if self.image_shape is not None:
            checked_image_shape(self.image_shape, len(weights))
            self.features_ = np.arange(len(weights))
            self._axes(ax)
            self._draw_images(weights.T.reshape(-1, *self.image_shape), outputs)
            return self
        self.features_ = strongest(
            np.abs(weights).max(axis=1), max_features, "max_features"
        )
        ax = self._axes(ax, size_for(names[self.features_]))
        if len(outputs) == 1:
            self.bars_ = draw_bars(ax, weights[self.features_, 0])
            label = f"Change in the {self.score_name} for “{outputs[0]}”\n{_UNIT}"
            ax.set_xlabel(label, **AS_TYPED)
        else:
            self._draw_heat_map(weights[self.features_], "auto")
            label_ticks(ax.xaxis, outputs)
            ax.set_xlabel("Output")
        label_ticks(ax.yaxis, names[self.features_])
        ax.set_ylabel(selection_label("Feature", len(self.features_), len(names)))
        return self

    def _draw_images(self, images: Array, outputs: Array) -> None:
        _, height, width = images.shape
        gap = -(-height // 4)
        self._draw_heat_map(tiles := mosaic(images, gap), "equal")
        for index, output in enumerate(outputs):
            row, column = divmod(index, (tiles.shape[1] + gap) // (width + gap))
            x, y = column * (width + gap) + (width - 1) / 2, row * (height + gap) - 0.6
            self.ax_.text(x, y, output, ha="center", va="bottom", **AS_TYPED)
        self.ax_.set_axis_off()

    def _draw_heat_map(self, weights: Array, aspect: str) -> None:
        label = f"Change in the {self.score_name}\n{_UNIT}"
        self.im_ = draw_signed(self.ax_, weights, label, aspect)
