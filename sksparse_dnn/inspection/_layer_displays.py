"""Displays of one share, between 0 and 1, for each hidden layer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from ._drawing import AS_TYPED, BLUE, GREY, Display, label_ticks
from ._fitted import fitted_network
from ._information import input_information


def _label_axes(ax: Any, n_layers: int, quantity: str) -> None:
    # Another model's curve on the same axes may have more layers.
    if not ax.get_xlabel() or n_layers > len(ax.get_xticks()):
        label_ticks(ax.xaxis, range(1, n_layers + 1))
    ax.set(xlabel="Hidden layer", ylabel=quantity, ylim=(0, 1.05))


@dataclass(eq=False, repr=False)
class ResponseSparsityDisplay(Display):
    """Bars of each hidden layer's response sparsity, before and after fine-tuning.

    A layer's responses are its activations. Their sparsity is Hoyer's measure, which is
    0 if all units are equally active on a row, and 1 if only one unit is active.

    Parameters
    ----------
    fine_tuned : array-like of shape (n_hidden_layers,)
        Hoyer's sparsity of each layer's responses after fine-tuning.
    pretrained : array-like of shape (n_hidden_layers,), default=None
        The same before fine-tuning. None or empty if there was no pre-training.

    Attributes
    ----------
    fine_tuned_bars_ : matplotlib BarContainer
        The bars after fine-tuning.
    pretrained_bars_ : matplotlib BarContainer or None
        The bars before it.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.inspection import ResponseSparsityDisplay
    >>> model = SRSDNNClassifier((16, 8), random_state=0)
    >>> model = model.fit(*load_iris(return_X_y=True))
    >>> len(ResponseSparsityDisplay.from_estimator(model).fine_tuned_bars_)
    2
    """

    fine_tuned: Any
    _: KW_ONLY
    pretrained: Any = None

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw the sparsities that a network recorded on its training rows.

        Parameters
        ----------
        $network
        $ax
        $returns
        """
        ours = fitted_network(estimator)
        display = cls(ours.response_sparsity_, pretrained=ours.pretrained_sparsity_)
        return display.plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the bars.

        Parameters
        ----------
        $ax
        $returns
        """
        ax = self._axes(ax)
        self.pretrained_bars_, shift = None, 0.0
        if self.pretrained is not None and len(self.pretrained):
            shift = 0.2
            left = np.arange(len(self.pretrained)) - shift
            self.pretrained_bars_ = ax.bar(
                left, self.pretrained, 0.4, color=GREY, label="Pre-trained"
            )
        right = np.arange(len(self.fine_tuned)) + shift
        self.fine_tuned_bars_ = ax.bar(
            right, self.fine_tuned, 0.4, color=BLUE, label="Fine-tuned"
        )
        _label_axes(ax, len(right), "Response sparsity (Hoyer)")
        # Headroom, so that the legend never hides a bar.
        ax.set(ylim=(0, 1.15), yticks=np.linspace(0, 1, 6))
        ax.legend(loc="upper center", ncols=2, frameon=False)
        return self


@dataclass(eq=False, repr=False)
class InputInformationDisplay(Display):
    """A curve of how much of the input each hidden layer holds.

    Draw several models on the same axes to compare them.

    Parameters
    ----------
    information : array-like of shape (n_hidden_layers,)
        The result of :func:`input_information`.
    name : str, default=None
        The curve's name in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The curve.
    $axes

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sksparse_dnn import SRSDNNClassifier
    >>> from sksparse_dnn.inspection import InputInformationDisplay
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SRSDNNClassifier((16, 8), random_state=0).fit(X, y)
    >>> InputInformationDisplay.from_estimator(model, X).information.shape
    (2,)
    """

    information: Any
    _: KW_ONLY
    name: str | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        max_samples: int = 2000,
        random_state: Any = 0,
        name: str | None = None,
        ax: Any = None,
        **line_kwargs: Any,
    ) -> Self:
        """Measure :func:`input_information` on some rows, and draw it.

        Parameters
        ----------
        $estimator
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows, as ``estimator`` takes them.
        max_samples : int, default=2000
            Of more rows than this, a random sample is used.
        random_state : int, RandomState instance or None, default=0
            Seeds the samples of rows and of columns.
        name : str, default=None
            The curve's name in the legend.
        $ax
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.
        $returns
        """
        information = input_information(
            estimator, X, max_samples=max_samples, random_state=random_state
        )
        return cls(information, name=name).plot(ax, **line_kwargs)

    def plot(self, ax: Any = None, **line_kwargs: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        $ax
        **line_kwargs : dict
            Passed to matplotlib's ``plot``.
        $returns
        """
        ax = self._axes(ax)
        # Markers tell the curves apart where colours don't.
        style = {"marker": "os^Dv"[len(ax.lines) % 5], "label": self.name} | line_kwargs
        (self.line_,) = ax.plot(np.asarray(self.information), **style)
        _label_axes(ax, len(self.information), "Input recovered (R²)")
        if style["label"] is not None:
            for text in ax.legend().get_texts():
                text.set(**AS_TYPED)
        return self
