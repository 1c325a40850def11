"""One prediction, column by column."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array, check_scalar

from .._core.arrays import Array
from .._table.containers import as_container, take_rows
from ._drawing import (
    AS_TYPED,
    GREY,
    Display,
    checked_image_shape,
    checked_names,
    draw_bars,
    draw_signed,
    label_ticks,
    pixel_shape,
    size_for,
    strongest,
)
from ._explain import explanation_parts
from ._fitted import chosen_output, fitted_network, output_label
from ._values import as_text


@dataclass(eq=False, repr=False)
class ContributionsDisplay(Display):
    """A waterfall from the base value to one row's prediction, with a bar per column.

    The contributions of pixels are drawn as an image instead.

    Parameters
    ----------
    contributions : array-like of shape (n_features,)
        One row's ``values`` from :func:`explain`, for one output.
    base_value : float
        The base value of that row and output.
    feature_names : array-like of shape (n_features,), default=None
        The names of the columns. None numbers them.
    data : array-like of shape (n_features,), default=None
        The row's values, to write beside the names.
    output_name : str, default="prediction"
        What the contributions add up to.
    image_shape : tuple of (height, width), default=None
        The shape of an image, if the columns are its pixels.

    Attributes
    ----------
    bars_ : matplotlib BarContainer or None
        The bars, from the top down. If columns are left out, the last is their sum.
    im_ : matplotlib AxesImage or None
        The image, for pixels.
    features_ : ndarray of int
        The columns that are shown, from the top down.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.inspection import ContributionsDisplay
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = SRSDNNClassifier(random_state=0).fit(X, y)
    >>> ContributionsDisplay.from_estimator(model, X, row=0).output_name
    'probability of “0”'
    """

    contributions: Any
    base_value: float
    _: KW_ONLY
    feature_names: Any = None
    data: Any = None
    output_name: str = "prediction"
    image_shape: tuple[int, int] | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        row: int = 0,
        target: Any = None,
        background: Any = None,
        n_permutations: int | None = None,
        image_shape: tuple[int, int] | None = None,
        max_features: int | None = 10,
        ax: Any = None,
    ) -> Self:
        """Explain one row, and draw the result.

        Parameters
        ----------
        $network
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            One row or more.
        row : int, default=0
            The position in X of the row to explain.
        target : class label or int, default=None
            The class, or the position of a regressor's output. None takes the second
            of two classes, and otherwise the output with the highest prediction.
        background : {array-like, sparse matrix, DataFrame}, default=None
            The rows to compare with, as for :func:`explain`.
        n_permutations : int, default=None
            The number of orders of the columns, as for :func:`explain`.
        image_shape : tuple of (height, width), default=None
            Draw the columns as the pixels of such an image. None does so if the
            estimator took them for pixels, and their number is a square.
        max_features : int or None, default=10
            Show only this many columns, and one bar for all the others.
        $ax
        $returns
        """
        ours, X = fitted_network(estimator), as_container(X)
        check_scalar(row, "row", Integral, min_val=-X.shape[0], max_val=X.shape[0] - 1)
        X = take_rows(X, [row % X.shape[0]])
        parts = explanation_parts(estimator, X, background, n_permutations)
        bases = parts.base_values.ravel()
        values = parts.values.reshape(-1, len(bases))
        output = chosen_output(ours, target, bases + values.sum(axis=0))
        display = cls(
            values[:, output],
            bases[output],
            feature_names=parts.feature_names,
            data=parts.data[0],
            output_name=output_label(ours, output),
            image_shape=pixel_shape(ours, image_shape),
        )
        return display.plot(ax, max_features=max_features)

    def plot(self, ax: Any = None, *, max_features: int | None = 10) -> Self:
        """Draw the waterfall, which starts at the bottom, or the image.

        Parameters
        ----------
        $ax
        max_features : int or None, default=10
            Show only this many columns, and one bar for all the others.
        $returns
        """
        values = check_array(
            self.contributions, ensure_2d=False, input_name="contributions"
        )
        if values.ndim != 1:
            raise ValueError("contributions must be those of one row and one output.")
        self.bars_ = self.im_ = None
        if (shape := self.image_shape) is None:
            self._draw_waterfall(ax, values, max_features)
        else:
            checked_image_shape(shape, len(values))
            self.features_ = np.arange(len(values))
            self.im_ = draw_signed(
                self._axes(ax), values.reshape(shape), "Contribution"
            )
            self.ax_.set(xticks=[], yticks=[])
        start, end = as_text(self.base_value), as_text(self.base_value + values.sum())
        label = f"The {self.output_name},\nfrom a base value of {start} to {end}"
        self.ax_.set_xlabel(label, **AS_TYPED)
        return self

    def _draw_waterfall(self, ax: Any, values: Array, max_features: int | None) -> None:
        names = checked_names(self.feature_names, len(values), "feature_names", "x")
        self.features_ = strongest(np.abs(values), max_features, "max_features")
        labels, widths = list(names[self.features_]), values[self.features_]
        if self.data is not None:
            cells = np.asarray(self.data, object)[self.features_]
            labels = [
                f"{a} = {as_text(b, 6)}" for a, b in zip(labels, cells, strict=True)
            ]
        if n_others := len(values) - len(widths):
            labels.append(f"{n_others} other{'s' * (n_others > 1)}")
            widths = np.append(widths, np.delete(values, self.features_).sum())
        prediction = self.base_value + values.sum()
        ax = self._axes(ax, size_for(labels))
        self.bars_ = draw_bars(
            ax, widths, prediction - np.cumsum(widths), self.base_value
        )
        texts = [f"{'+' * int(width > 0)}{as_text(width, 3)}" for width in widths]
        backing = {"facecolor": "white", "linewidth": 0, "pad": 1}
        ax.bar_label(self.bars_, texts, padding=3, fontsize="small", bbox=backing)
        ax.axvline(prediction, color=GREY, linestyle="--", linewidth=0.8)
        ax.use_sticky_edges = False
        ax.margins(x=0.2)
        label_ticks(ax.yaxis, labels)
