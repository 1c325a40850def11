"""The scores of a search's candidates against their sparsity."""

from dataclasses import KW_ONLY, dataclass
from textwrap import fill
from typing import Any, Self

import numpy as np

from .._core.arrays import Array
from .._estimators.sparsity import measured_sparsity, standard_errors, varied_parameters
from ._drawing import AS_TYPED, BLUE, GREY, VERMILION, Display
from ._search_results import (
    fitted_search,
    has_collapsed,
    mean_scores,
    short_names,
    value_label,
)

_SPARSITY_LABELS = {
    "activations": "Mean test sparsity of the activations",
    "weights": "Share of weights that are zero",
    "columns": "Share of columns that are not read",
}


@dataclass(eq=False, repr=False)
class SparsityFrontDisplay(Display):
    """Each candidate's score against its sparsity, with the Pareto front.

    The front holds the candidates that no other matches in both score and sparsity
    while beating it in one. Scores far below all the others are marked on the lower
    edge, and don't stretch the axis.

    Parameters
    ----------
    sparsity : array-like of shape (n_candidates,)
        Each candidate's sparsity.
    scores : array-like of shape (n_candidates,)
        Each candidate's score; higher is better. NaN leaves the candidate out.
    errors : array-like of shape (n_candidates,), default=None
        The standard error of each score, drawn as a bar.
    chosen : int, default=None
        The position of a candidate to mark.
    chosen_label : str, default="Chosen"
        Its label in the legend.
    score_label : str, default="Score"
        The label of the vertical axis.
    sparsity_label : str, default="Mean test sparsity"
        The label of the horizontal axis.

    Attributes
    ----------
    front_ : ndarray of int
        The positions of the candidates on the front, the sparsest last. They index
        a search's ``cv_results_``.
    scatter_ : matplotlib PathCollection
        All the candidates.
    line_ : matplotlib Line2D
        The front.
    errorbar_ : matplotlib ErrorbarContainer or None
        The error bars.
    off_scale_ : matplotlib Line2D or None
        The marks of the candidates that lie below the axis.
    chosen_marker_ : matplotlib PathCollection or None
        The ring around the chosen candidate.
    $axes

    Examples
    --------
    >>> from sksparse_dnn.inspection import SparsityFrontDisplay
    >>> display = SparsityFrontDisplay([0.2, 0.5, 0.6, 0.9], [0.95, 0.9, 0.93, 0.8])
    >>> display.plot().front_.tolist()
    [0, 2, 3]
    """

    sparsity: Any
    scores: Any
    _: KW_ONLY
    errors: Any = None
    chosen: int | None = None
    chosen_label: str = "Chosen"
    score_label: str = "Score"
    sparsity_label: str = "Mean test sparsity"

    @classmethod
    def from_estimator(
        cls,
        search: Any,
        *,
        metric: str | None = None,
        sparsity: str = "auto",
        ax: Any = None,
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
            refits by, or else its first, but no measure of sparsity.
        sparsity : {"auto", "activations", "weights", "columns"}, default="auto"
            The measure along the horizontal axis. "auto" takes the one that the
            search's refit rule was given, or else chooses as
            :meth:`~sksparse_dnn.SparsitySearchCV.sparsest_within_one_se` does.
        $ax
        $returns
        """
        search = fitted_search(search)
        results = search.cv_results_
        if sparsity == "auto":
            sparsity = getattr(search.refit, "keywords", {}).get("sparsity", "auto")
        measure, values = next(iter(measured_sparsity(results, sparsity).items()))
        scores, metric, score_label = mean_scores(search, metric)
        best = getattr(search, "best_params_", {})
        names = [name for name in varied_parameters(results["params"]) if name in best]
        settings = ", ".join(
            f"{short}={value_label(best[name])}"
            for name, short in zip(names, short_names(names), strict=True)
        )
        return cls(
            values,
            scores,
            errors=standard_errors(results, metric),
            chosen=getattr(search, "best_index_", None),
            chosen_label=fill(f"Chosen: {settings}", 40) if settings else "Chosen",
            score_label=score_label,
            sparsity_label=_SPARSITY_LABELS[measure],
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the candidates and the front.

        Parameters
        ----------
        $ax
        $returns
        """
        points = np.column_stack([self.sparsity, self.scores]).astype(float)
        self.front_ = _pareto_front(points)
        ax = self._axes(ax)
        self.scatter_ = ax.scatter(*points.T, color=GREY, label="Candidates")
        # Steps, as nothing between two candidates was measured.
        (self.line_,) = ax.step(
            *points[self.front_].T, "s-", where="pre", color=BLUE, label="Pareto front"
        )
        self.errorbar_ = self.chosen_marker_ = self.off_scale_ = None
        errors = np.zeros(len(points))
        if self.errors is not None:
            errors = np.nan_to_num(np.asarray(self.errors, float), posinf=0)
            self.errorbar_ = ax.errorbar(
                *points.T, errors, fmt="none", color=GREY, linewidth=1, zorder=0
            )
            self.scatter_.set_label("Candidates ± standard error")
        if self.chosen is not None:
            self.chosen_marker_ = ax.scatter(
                *points[self.chosen],
                s=220,
                facecolors="none",
                edgecolors=VERMILION,
                linewidths=2,
                label=self.chosen_label,
            )
        self._leave_out_collapsed(points, errors)
        ax.set_xlabel(self.sparsity_label, **AS_TYPED)
        ax.set_ylabel(self.score_label, **AS_TYPED)
        self._add_legend()
        return self

    def _leave_out_collapsed(self, points: Array, errors: Array) -> None:
        sparsity, scores = points.T
        is_off_scale = has_collapsed(scores, errors)
        if self.chosen is not None:
            is_off_scale &= scores < scores[self.chosen]
        if not is_off_scale.any():
            return
        is_shown = np.isfinite(scores) & ~is_off_scale
        low, high = (scores - errors)[is_shown].min(), (scores + errors)[is_shown].max()
        self.ax_.set_ylim(low - 0.15 * (high - low), high + 0.05 * (high - low))
        (self.off_scale_,) = self.ax_.plot(
            sparsity[is_off_scale],
            np.full(is_off_scale.sum(), 0.02),
            "kv",
            transform=self.ax_.get_xaxis_transform(),
            label=f"Below the axis, down to {scores[is_off_scale].min():.3g}",
        )

    def _add_legend(self) -> None:
        """Put the legend in a band of its own, above all that is drawn."""
        legend = self.ax_.legend(loc="upper center", ncols=2, fontsize="small")
        for text in legend.get_texts():
            text.set(**AS_TYPED)
        box = legend.get_window_extent().transformed(self.ax_.transAxes.inverted())
        low, high = self.ax_.get_ylim()
        self.ax_.set_ylim(low, low + (high - low) / max(box.y0, 0.3))


def _pareto_front(points: Array) -> Array:
    """Return the undominated rows of (sparsity, score), the first of any equal ones."""
    finite = np.flatnonzero(np.isfinite(points).all(axis=1))
    sparsity, scores = points[finite].T
    order = np.lexsort((-scores, -sparsity))
    best_of_sparser = np.maximum.accumulate(np.r_[-np.inf, scores[order]])[:-1]
    return finite[order[scores[order] > best_of_sparser]][::-1]
