"""A layer's weights as a Hinton diagram."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from .._core.arrays import Array, blocks
from .._core.inference import written_out
from .._explain.background import typical_rows
from .._fitting.model import Model
from .._rbm.model import RBM
from ._drawing import (
    BLUE,
    VERMILION,
    Display,
    checked_names,
    label_ticks,
    selection_label,
    size_for,
    strongest,
)
from ._fitted import column_names, fitted, layer_weights, output_names

_CORNERS = 0.45 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
#: The made-up rows on which the spread of the inputs is estimated.
_N_ROWS = 256


@dataclass(eq=False, repr=False)
class HintonDisplay(Display):
    """A square for each weight: its area is the size, and its colour the sign.

    A weight of exactly zero leaves its place empty.

    Parameters
    ----------
    weights : array-like of shape (n_inputs, n_units)
        The weights of a layer.
    input_names : array-like of shape (n_inputs,), default=None
        A label for each row. None numbers them.
    unit_names : array-like of shape (n_units,), default=None
        A label for each column. None numbers them.
    input_spreads : array-like of shape (n_inputs,), default=None
        Each input's standard deviation, by which its weights are multiplied. A large
        weight on an input that rarely varies then doesn't dwarf the others.

    Attributes
    ----------
    squares_ : matplotlib PolyCollection
        The squares of the weights that are not zero, row by row.
    inputs_ : ndarray of int
        The rows of ``weights`` that are shown.
    units_ : ndarray of int
        The columns that are shown.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SparseSemiAutoencoderClassifier
    >>> from sksparse_dnn.inspection import HintonDisplay
    >>> model = SparseSemiAutoencoderClassifier((8,), random_state=0)
    >>> model = model.fit(*load_iris(return_X_y=True))
    >>> HintonDisplay.from_estimator(model).units_.tolist()
    [0, 1, 2, 3, 4, 5, 6, 7]
    """

    weights: Any
    _: KW_ONLY
    input_names: Any = None
    unit_names: Any = None
    input_spreads: Any = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        layer: int = 0,
        feature_names: Any = None,
        max_inputs: int | None = 30,
        max_units: int | None = 30,
        ax: Any = None,
    ) -> Self:
        """Draw a layer of the first network, or an RBM's weights.

        The weights of the layer that reads X are multiplied by an estimate of their
        inputs' standard deviations.

        Parameters
        ----------
        $estimator
        layer : int, default=0
            The position in ``coefs_``: 0 reads the input, and -1 gives the output.
        $feature_names
        max_inputs : int or None, default=30
            Show only this many inputs, those with the largest weights.
        max_units : int or None, default=30
            Show only this many units, likewise.
        $ax
        $returns
        """
        ours = fitted(estimator)
        weights = layer_weights(ours, layer)
        n_layers = len(getattr(ours, "intercepts_", [None]))
        layer %= n_layers
        n_below = layer_weights(ours, layer - 1).shape[1] if layer else 0
        names = [f"unit {index}" for index in range(n_below)]
        # The first layer reads the columns, and so do the others if they are enhanced.
        if len(weights) > n_below:
            names += ours._model.input_names(column_names(estimator, feature_names))
        is_output = 0 < layer == n_layers - 1
        display = cls(
            weights,
            input_names=names,
            unit_names=output_names(ours) if is_output else None,
            input_spreads=None if layer else _input_spreads(ours._model),
        )
        return display.plot(ax, max_inputs=max_inputs, max_units=max_units)

    def plot(
        self, ax: Any = None, *, max_inputs: int | None = 30, max_units: int | None = 30
    ) -> Self:
        """Draw the diagram.

        Parameters
        ----------
        $ax
        max_inputs : int or None, default=30
            Show only this many inputs, those with the largest weights.
        max_units : int or None, default=30
            Show only this many units, likewise.
        $returns
        """
        weights = check_array(self.weights, dtype=np.float64, input_name="weights")
        n_inputs, n_units = weights.shape
        title = "Weight"
        if self.input_spreads is not None:
            weights = weights * np.reshape(self.input_spreads, (n_inputs, 1))
            title = "Weight ×\ninput's spread"
        input_names = checked_names(self.input_names, n_inputs, "input_names")
        unit_names = checked_names(self.unit_names, n_units, "unit_names")
        self.inputs_ = np.sort(
            strongest(np.linalg.norm(weights, axis=1), max_inputs, "max_inputs")
        )
        self.units_ = np.sort(
            strongest(np.linalg.norm(weights, axis=0), max_units, "max_units")
        )
        ax = self._axes(ax, size_for(input_names[self.inputs_]))
        self._draw_squares(weights[np.ix_(self.inputs_, self.units_)], title)
        label_ticks(ax.yaxis, input_names[self.inputs_])
        # A square is only about one character wide.
        label_ticks(ax.xaxis, unit_names[self.units_], room=2 * len(self.units_))
        ax.set(
            aspect="equal",
            xlim=(-0.6, len(self.units_) - 0.4),
            ylim=(len(self.inputs_) - 0.4, -0.6),
            xlabel=selection_label("Unit", len(self.units_), n_units),
            ylabel=selection_label("Input", len(self.inputs_), n_inputs),
        )
        return self

    def _draw_squares(self, weights: Any, title: str) -> None:
        from matplotlib.collections import PolyCollection
        from matplotlib.patches import Patch

        rows, columns = np.nonzero(weights)
        values = weights[rows, columns]
        sides = np.sqrt(np.abs(values) / np.abs(values).max(initial=0))
        centres = np.column_stack([columns, rows])
        self.squares_ = PolyCollection(
            list(centres[:, None] + sides[:, None, None] * _CORNERS),
            facecolors=[VERMILION if value > 0 else BLUE for value in values],
            linewidths=0,
            # Snapping to pixels would make small squares oblong, or hide them.
            snap=False,
        )
        self.ax_.add_collection(self.squares_)
        self.ax_.legend(
            [Patch(color=VERMILION), Patch(color=BLUE)],
            ["Positive", "Negative"],
            title=title,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            handlelength=0.7,
            frameon=False,
        )


def _input_spreads(model: Model) -> Array:
    """Estimate the standard deviation of each input of the first network."""
    layout, network = model.layout, model.networks()[0]
    data = typical_rows(layout, _N_ROWS)
    scaler = StandardScaler()
    for rows in blocks(_N_ROWS, layout.inputs.width):
        scaler.partial_fit(written_out(network, layout.encode(data, rows)))
    shown = model.visible.inputs if isinstance(model, RBM) else layout.shown_order
    variances = scaler.var_[shown]
    # A category that is too rare to appear in the rows must not look pruned.
    return np.sqrt(np.where(variances > 0, variances, 1 / _N_ROWS))
