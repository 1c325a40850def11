"""First-layer weights as images."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from ._drawing import (
    GREY,
    SIGNED_COLORMAP,
    Display,
    checked_image_shape,
    label_ticks,
    mosaic,
    selection_label,
    size_for,
    strongest,
)
from ._fitted import fitted, layer_weights


@dataclass(eq=False, repr=False)
class FiltersDisplay(Display):
    """The weights of each hidden unit as a small image, the strongest unit first.

    Each image is scaled by its own largest weight.

    Parameters
    ----------
    filters : array-like of shape (n_units, n_pixels)
        One row of weights per unit, such as any RBM's ``components_``.
    image_shape : tuple of (height, width), default=None
        The shape of an image. None takes it to be square if ``n_pixels`` allows,
        and otherwise draws each unit as one row of a heat map.

    Attributes
    ----------
    im_ : matplotlib AxesImage
        One image that holds all the filters, in reading order.
    units_ : ndarray of int
        The units that are shown, in that order.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sksparse_dnn import SparseRBMTransformer
    >>> from sksparse_dnn.inspection import FiltersDisplay
    >>> rbm = SparseRBMTransformer(16, max_iter=5, random_state=0)
    >>> FiltersDisplay.from_estimator(rbm.fit(load_digits().data)).filters.shape
    (16, 64)
    """

    filters: Any
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        image_shape: tuple[int, int] | None = None,
        max_units: int | None = 36,
        colorbar: bool = True,
        ax: Any = None,
    ) -> Self:
        """Draw the weights from the numeric columns to the first hidden layer.

        Weights from normal scores, lookup tables and flags of gaps are left out.

        Parameters
        ----------
        $estimator
        image_shape : tuple of (height, width), default=None
            The shape of an image, as for the class.
        max_units : int or None, default=36
            Show only this many units, those with the largest weights.
        colorbar : bool, default=True
            Whether to add a colour bar.
        $ax
        $returns
        """
        ours = fitted(estimator)
        layout = ours._model.layout
        fields = np.sort(layout.numbers.fields)
        weights = layer_weights(ours, 0)
        # Empty sparse columns have no weights.
        filters = np.zeros((weights.shape[1], len(layout.table.number_origins)))
        filters[:, fields] = weights[: len(fields)].T
        if not filters.size:
            raise ValueError(
                "The estimator reads no numeric column, so it has no filters."
            )
        display = cls(filters, image_shape=image_shape)
        return display.plot(ax, max_units=max_units, colorbar=colorbar)

    def plot(
        self, ax: Any = None, *, max_units: int | None = 36, colorbar: bool = True
    ) -> Self:
        """Draw the filters.

        Parameters
        ----------
        $ax
        max_units : int or None, default=36
            Show only this many units, those with the largest weights.
        colorbar : bool, default=True
            Whether to add a colour bar.
        $returns
        """
        filters = check_array(self.filters, dtype=np.float64, input_name="filters")
        shape = checked_image_shape(self.image_shape, filters.shape[1])
        self.units_ = strongest(np.linalg.norm(filters, axis=1), max_units, "max_units")
        shown = filters[self.units_]
        shown /= np.abs(shown).max(axis=1, keepdims=True).clip(1e-300)
        label = selection_label("Hidden unit", len(shown), len(filters))
        style = {"cmap": SIGNED_COLORMAP, "vmin": -1, "vmax": 1}
        if shape is None:
            ax = self._axes(ax, size_for(self.units_))
            self.im_ = ax.imshow(shown, aspect="auto", **style)
            label_ticks(ax.yaxis, self.units_)
            ax.locator_params(axis="x", integer=True)
            ax.set(xlabel="Numeric column", ylabel=label)
        else:
            ax = self._axes(ax)
            self.im_ = ax.imshow(mosaic(shown.reshape(-1, *shape)), **style)
            ax.set(xticks=[], yticks=[], xlabel=label, facecolor=GREY)
        if colorbar:
            self.figure_.colorbar(
                self.im_, ax=ax, label="Weight, relative to the unit's largest"
            )
        return self
