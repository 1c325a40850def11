"""A grid search that shares the work between its candidates."""

import time
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from ._core.arrays import Array
from ._progress import progress_bar
from ._search_tasks import Scoring, evaluate, plan_jobs
from ._sklearn import GridSearchParts, Task, fit_context, slice_params


class SparsitySearchCV(GridSearchParts):
    """Exhaustive search over a grid, with GridSearchCV's results in less time.

    In each fold it preprocesses once, pre-trains once for each distinct setting of
    the parameters that affect pre-training, and trains the candidates that differ
    only in coefficients as one stack. The coefficients are ``rho``, the λ and τ
    parameters, ``alpha`` and the two learning rates. Any other parameter may be in
    the grid too.

    With an integer ``random_state`` on the estimator, the scores are those of
    :class:`~sklearn.model_selection.GridSearchCV`, exactly so on one BLAS thread.
    Callbacks set on the search see its jobs and the refit. To watch each candidate's
    epochs, set them on the estimator; candidates are then fitted one at a time.

    Parameters
    ----------
    estimator : estimator
        An estimator of this package, or a Pipeline with one as a step. Anything else
        is fitted one candidate at a time.
    param_grid : dict or list of dict
        The values to try for each parameter.
    scoring : str, callable, list, tuple or dict, default=None
        One metric or several, as in GridSearchCV.
    n_jobs : int, default=None
        The number of parallel jobs. Any joblib backend can run them, Dask's included.
    refit : bool, str or callable, default=True
        Whether, and by which metric or rule, to refit on all the data. See
        :meth:`sparsest_within_one_se`.
    cv : int, cross-validation generator or iterable, default=None
        The splits, as in GridSearchCV. None gives 5 folds.
    verbose : int, default=0
        Show a progress bar, with the time left, if positive.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs are dispatched ahead.
    error_score : "raise" or float, default=np.nan
        The score of a candidate whose fit fails, for instance by diverging.
    return_train_score : bool, default=False
        Whether ``cv_results_`` also holds the scores on the training rows.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        GridSearchCV's entries, and ``mean_test_sparsity``, ``std_test_sparsity`` and
        ``split<k>_test_sparsity``, from
        :func:`~sksparse_dnn.metrics.response_sparsity_scorer` unless ``scoring`` has
        a metric of that name. The time of shared work is divided among its sharers.
    best_estimator_ : estimator
        The chosen candidate, refitted on all the data.
    best_score_ : float
        Its mean score. Not set when ``refit`` is a callable.
    best_params_ : dict
        Its parameters.
    best_index_ : int
        Its position in ``cv_results_``.
    scorer_ : callable or dict
        The scorer, or one for each metric.
    n_splits_ : int
        The number of splits.
    refit_time_ : float
        The seconds that the refit took.
    multimetric_ : bool
        Whether there are several metrics.
    classes_ : ndarray of shape (n_classes,)
        The class labels, for a refitted classifier.
    n_features_in_ : int
        The number of columns of X, after a refit.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had string column names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sksparse_dnn import SparsitySearchCV, SRSDNNClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> search = SparsitySearchCV(
    ...     SRSDNNClassifier((32, 16), random_state=0),
    ...     {"lambda_kl": [0.01, 0.1], "tau_l1": [0, 0.01]},
    ...     refit=SparsitySearchCV.sparsest_within_one_se,
    ...     cv=3,
    ... ).fit(X, y)
    >>> search.cv_results_["mean_test_sparsity"].shape
    (4,)
    """

    __module__ = "sksparse_dnn"

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, then refit the chosen one.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, if the estimator needs them.
        **params : dict
            Arguments for the estimator's ``fit``, the scorer and the splitter, sliced
            and routed as GridSearchCV does.

        Returns
        -------
        self : object
            The fitted search.
        """
        X, y = indexable(X, y)
        scorers, routed = self._scorers_and_routes(slice_params(X, params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(cv.split(X, y, **routed.splitter.split))
        candidates = list(ParameterGrid(self.param_grid))
        if not (splits and candidates):
            raise ValueError("No fits were performed: cv or param_grid is empty.")
        task = Task.root(self, "fit", X=X, y=y)
        scoring = Scoring(
            scorers,
            routed.scorer.score,
            self.error_score,
            self._failure_score(scorers),
            self.return_train_score,
        )
        outcomes = self._evaluate(
            X, y, routed.estimator.fit, scoring, candidates, splits, task
        )

        # Work on a copy, so that a refit that fails leaves this search as it was.
        done = object.__new__(type(self))
        done.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")}
        done.n_splits_ = len(splits)
        sparsity = np.reshape(
            [each["sparsity"] for each in outcomes], (-1, len(splits))
        )
        results = done._tabulate(scorers, candidates, outcomes)
        if "mean_test_sparsity" not in results:
            results |= _sparsity_results(sparsity)
        done.cv_results_ = results
        done._choose(results)
        if self.refit:
            done._refit(X, y, routed.estimator.fit, task)
        self.__dict__ = done.__dict__
        task.end()
        return self

    @staticmethod
    def sparsest_within_one_se(
        cv_results: dict[str, Any], metric: str = "score"
    ) -> int:
        """Choose the sparsest candidate within one standard error of the best.

        Pass it as ``refit``. With several metrics, name one through
        ``functools.partial``.

        Parameters
        ----------
        cv_results : dict
            A search's ``cv_results_``, with ``mean_test_sparsity``.
        metric : str, default="score"
            The metric by which candidates must be close to the best.

        Returns
        -------
        index : int
            The position of the chosen candidate.
        """
        if f"mean_test_{metric}" not in cv_results:
            raise ValueError(
                f"cv_results has no metric {metric!r}. Name one of the search's, as in "
                "functools.partial(sparsest_within_one_se, metric='accuracy')."
            )
        means = cv_results[f"mean_test_{metric}"]
        best = int(np.nanargmax(means))
        n_splits = 1
        while f"split{n_splits}_test_{metric}" in cv_results:
            n_splits += 1
        # The stored deviation divides by n, where a sample's divides by n - 1.
        error = cv_results[f"std_test_{metric}"][best] / np.sqrt(max(n_splits - 1, 1))
        sparsity = np.nan_to_num(cv_results["mean_test_sparsity"], nan=-1)
        close = np.flatnonzero(means >= means[best] - error)
        return int(max(close, key=lambda index: (sparsity[index], means[index])))

    def _evaluate(
        self,
        X: Any,
        y: Any,
        fit_params: dict[str, Any],
        scoring: Scoring,
        candidates: list[dict[str, Any]],
        splits: list[tuple[Array, Array]],
        task: Task,
    ) -> list[dict[str, Any]]:
        """Return an outcome for each split of each candidate, in that order."""
        n_splits, estimator = len(splits), clone(self.estimator)
        groups = plan_jobs(
            estimator, candidates, n_splits, effective_n_jobs(self.n_jobs)
        )
        jobs = [(split, group) for group in groups for split in range(n_splits)]
        outcomes: list[Any] = [None] * (len(candidates) * n_splits)
        results = _run_jobs(
            self.n_jobs,
            self.pre_dispatch,
            (
                delayed(evaluate)(
                    estimator,
                    [candidates[i] for i in group],
                    X,
                    y,
                    splits[split],
                    fit_params,
                    scoring,
                )
                for split, group in jobs
            ),
        )
        searching = task.begin("search", len(jobs))
        with progress_bar("search", len(outcomes), self.verbose > 0) as advance:
            for split, group in jobs:
                job = searching.begin("candidates-split-evaluation")
                for index, outcome in zip(group, next(results), strict=True):
                    outcomes[index * n_splits + split] = outcome
                advance(len(group))
                job.end()
        # Let joblib see the end of its generator.
        next(results, None)
        searching.end()
        return outcomes

    def _refit(self, X: Any, y: Any, fit_params: dict[str, Any], task: Task) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        start = time.perf_counter()
        with task.begin("refit-with-best-params").delegated_to(best):
            best.fit(*((X,) if y is None else (X, y)), **fit_params)
        self.refit_time_ = time.perf_counter() - start
        self.best_estimator_ = best
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


def _run_jobs(n_jobs: int | None, pre_dispatch: Any, jobs: Any) -> Any:
    """Yield the jobs' results in order, as they come if the backend allows that."""
    try:
        parallel = Parallel(n_jobs, pre_dispatch=pre_dispatch, return_as="generator")
    except ValueError:
        # The multiprocessing backend, for one, can only return a list.
        parallel = Parallel(n_jobs, pre_dispatch=pre_dispatch)
    return iter(parallel(jobs))


def _sparsity_results(sparsity: Array) -> dict[str, Array]:
    return {
        **{f"split{k}_test_sparsity": values for k, values in enumerate(sparsity.T)},
        "mean_test_sparsity": sparsity.mean(axis=1),
        "std_test_sparsity": sparsity.std(axis=1),
    }
