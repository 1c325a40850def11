"""What a search's candidates pay in score for their sparsity."""

from textwrap import fill
from typing import Any, Self

import numpy as np

from .._core.arrays import Array
from ._drawing import AS_TYPED, BLUE, GREY, VERMILION, Display
from ._search_results import (
    fitted_search,
    mean_scores,
    short_names,
    value_label,
    varied_parameters,
)


class SparsityFrontDisplay(Display):
    """Each candidate's score against its sparsity, with the Pareto front.

    The front holds the candidates that no other beats in one respect without losing
    in the other.

    Parameters
    ----------
    sparsity : array-like of shape (n_candidates,)
        Each candidate's sparsity.
    scores : array-like of shape (n_candidates,)
        Each candidate's score; higher is better. NaN leaves the candidate out.
    chosen : int, default=None
        The position of a candidate to mark.
    chosen_label : str, default="Chosen"
        Its label in the legend.
    score_label : str, default="Score"
        The label of the vertical axis.

    Attributes
    ----------
    front_ : ndarray of int
        The positions of the candidates on the front, the sparsest last. They index
        a search's ``cv_results_``.
    scatter_ : matplotlib PathCollection
        All the candidates.
    line_ : matplotlib Line2D
        The front.
    chosen_marker_ : matplotlib PathCollection or None
        The ring around the chosen candidate.
    ax_ : matplotlib Axes
        The axes that were drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sksparse_dnn.inspection import SparsityFrontDisplay
    >>> display = SparsityFrontDisplay([0.2, 0.5, 0.6, 0.9], [0.95, 0.9, 0.93, 0.8])
    >>> display.plot().front_.tolist()
    [0, 2, 3]
    """

    def __init__(
        self,
        sparsity: Any,
        scores: Any,
        *,
        chosen: int | None = None,
        chosen_label: str = "Chosen",
        score_label: str = "Score",
    ) -> None:
        self.sparsity = sparsity
        self.scores = scores
        self.chosen = chosen
        self.chosen_label = chosen_label
        self.score_label = score_label

    @classmethod
    def from_estimator(
        cls, search: Any, *, metric: str | None = None, ax: Any = None
    ) -> Self:
        """Draw a search's candidates, and mark the one that it chose.

        Parameters
        ----------
        search : estimator
            A fitted GridSearchCV or SparsitySearchCV, or a Pipeline that ends in one.
            A GridSearchCV needs a metric named ``"sparsity"`` in its ``scoring``, such
            as :func:`~sksparse_dnn.metrics.response_sparsity_scorer`.
        metric : str, default=None
            The metric along the vertical axis. None takes the one that the search
            refits by, or else its first, but passes over ``"sparsity"``.
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : SparsityFrontDisplay
            The display, with its artists.
        """
        search = fitted_search(search)
        results = search.cv_results_
        if "mean_test_sparsity" not in results:
            raise ValueError(
                "The search measured no sparsity. Use SparsitySearchCV, or add "
                "'sparsity': sksparse_dnn.metrics.response_sparsity_scorer to a dict "
                "of metrics in scoring."
            )
        scores, score_label = mean_scores(search, metric)
        best = getattr(search, "best_params_", {})
        names = [name for name in varied_parameters(results["params"]) if name in best]
        settings = ", ".join(
            f"{short}={value_label(best[name])}"
            for name, short in zip(names, short_names(names), strict=True)
        )
        return cls(
            results["mean_test_sparsity"],
            scores,
            chosen=getattr(search, "best_index_", None),
            chosen_label=fill(f"Chosen: {settings}", 40) if settings else "Chosen",
            score_label=score_label,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the candidates and the front.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. None makes a new figure.

        Returns
        -------
        display : SparsityFrontDisplay
            The display, with its artists.
        """
        points = np.column_stack([self.sparsity, self.scores]).astype(float)
        self.front_ = _pareto_front(points)
        ax = self._axes(ax)
        self.scatter_ = ax.scatter(*points.T, color=GREY, label="Candidates")
        # Steps, as nothing between two candidates was measured.
        (self.line_,) = ax.step(
            *points[self.front_].T, "s-", where="pre", color=BLUE, label="Pareto front"
        )
        self.chosen_marker_ = None
        if self.chosen is not None:
            self.chosen_marker_ = ax.scatter(
                *points[self.chosen],
                s=220,
                facecolors="none",
                edgecolors=VERMILION,
                linewidths=2,
                label=self.chosen_label,
            )
        ax.set_xlabel("Mean test sparsity")
        ax.set_ylabel(self.score_label, **AS_TYPED)
        for text in ax.legend().get_texts():
            text.set(**AS_TYPED)
        return self


def _pareto_front(points: Array) -> Array:
    """Return the undominated rows of (sparsity, score), the first of any equal ones."""
    finite = np.flatnonzero(np.isfinite(points).all(axis=1))
    sparsity, scores = points[finite].T
    order = np.lexsort((-scores, -sparsity))
    best_of_sparser = np.maximum.accumulate(np.r_[-np.inf, scores[order]])[:-1]
    return finite[order[scores[order] > best_of_sparser]][::-1]
