"""The private and experimental parts of scikit-learn that only the search needs."""

from typing import Any

from sklearn.base import _fit_context as fit_context
from sklearn.callback import AutoPropagatedCallback
from sklearn.model_selection import GridSearchCV
from sklearn.model_selection._validation import (
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.model_selection._validation import _score as score_or_fail

__all__ = ["fit_context", "score_or_fail"]


def callbacks_of(estimator: Any) -> list[Any]:
    """Return the callbacks that are set on an estimator."""
    return getattr(estimator, "_skl_callbacks", [])


def must_be_outermost(estimator: Any) -> bool:
    """Say whether it has a callback, like ProgressBar, that refuses a parent task."""
    return any(isinstance(c, AutoPropagatedCallback) for c in callbacks_of(estimator))


class GridSearchParts(GridSearchCV):
    """GridSearchCV, with the parts of its ``fit`` that a different one can reuse."""

    def _scorer_and_routes(self, params: dict[str, Any]) -> tuple[Any, Any]:
        return self._get_scorers()[0], self._get_routed_params_for_fit(params)

    def _tabulate(
        self, scorer: Any, candidates: list[dict[str, Any]], outcomes: list[Any]
    ) -> dict[str, Any]:
        """Set ``scorer_`` and ``multimetric_``, and return ``cv_results_``."""
        _warn_or_raise_about_fit_failures(outcomes, self.error_score)
        _insert_error_scores(outcomes, self.error_score)
        self.multimetric_ = isinstance(outcomes[0]["test_scores"], dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(outcomes[0]["test_scores"])
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        return self._format_results(candidates, self.n_splits_, outcomes)

    def _choose(self, results: dict[str, Any]) -> None:
        """Set the ``best_*`` attributes that don't need a refit."""
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
