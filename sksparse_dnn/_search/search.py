"""The search's estimator: its parameters, its results and its refit."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from .._core.arrays import Array
from .._estimators.reporter import progress_bar
from .._estimators.sparsity import measured_sparsity, standard_errors
from .._estimators.wrappers import locate
from .._sklearn import Task, validate_params, with_callbacks
from .fitting import fit_model
from .job import Settings, run_job
from .planning import build, count_fixed_steps, is_thread_safe, plan_jobs, seed_alike
from .results import check_refit, choose, metric_names, report_failures, tabulate
from .scoring import named_scorers, routed_params

#: The fitted attributes that a fit may not set, and must not inherit from the last.
_OPTIONAL = (
    "best_estimator_",
    "best_index_",
    "best_params_",
    "best_score_",
    "feature_names_in_",
    "refit_time_",
)


class SparsitySearchCV(GridSearchCV):
    """Grid search that shares work between candidates and measures sparsity.

    It is used like :class:`~sklearn.model_selection.GridSearchCV`, and any parameter
    may be in the grid. It is faster because, in each split, the data is preprocessed
    once, and the layers are pre-trained once for each distinct setting of the
    parameters that affect pre-training. In a Pipeline, the steps before the first one
    that the grid varies are also fitted once per split.

    If the estimator's ``random_state`` is an integer, the scores equal those of
    GridSearchCV, apart from the exceptions described in :meth:`fit`. If it is None, one
    seed is drawn and used for all candidates.

    Candidates are fitted in parallel, on as many threads as scikit-learn's OpenMP code
    would use. They are fitted one at a time if threads might be unsafe. That is the
    case if they have callbacks or are verbose, if they contain a frozen estimator or
    code from outside this package, scikit-learn and NumPy, if each of them fits one of
    scikit-learn's randomised estimators, or if a scorer is not given by its name.

    Callbacks that are set on the search are called for its jobs and for the refit. To
    follow the epochs of each candidate, set them on the estimator instead.

    Parameters
    ----------
    estimator : estimator
        An estimator of this package, or a meta-estimator that contains one, such as a
        Pipeline.
    param_grid : dict or list of dict
        A dict from parameter names to the lists of values to try, or a list of such
        dicts. Each combination of values is called a candidate.
    scoring : str, callable, list, tuple or dict, default=None
        The metric or metrics with which to evaluate the candidates, as in GridSearchCV.
        None uses the estimator's ``score`` method.
    n_jobs : int, default=None
        The number of jobs to run in parallel, on any joblib backend. A job fits some of
        the candidates on one split.
    refit : bool, str or callable, default=True
        Whether to refit the best candidate on all the data. With several metrics, pass
        the name of the one that decides. A callable receives ``cv_results_`` and
        returns the index of a candidate; see :meth:`sparsest_within_one_se`.
    cv : int, cross-validation generator or iterable, default=None
        The cross-validation strategy, as in GridSearchCV. None gives 5 folds.
    verbose : int, default=0
        If positive, show a progress bar with the remaining time.
    pre_dispatch : int or str, default="2*n_jobs"
        The number of jobs that are dispatched ahead of time, as in GridSearchCV.
    error_score : "raise" or float, default=np.nan
        The score to assign if a fit fails, for example because training diverges. With
        "raise", the error is raised instead.
    return_train_score : bool, default=False
        Whether ``cv_results_`` also includes the scores on the training sets.

    Attributes
    ----------
    cv_results_ : dict of ndarray
        The same entries as in GridSearchCV, plus ``mean_test_``, ``std_test_`` and
        ``split<k>_test_`` entries for three measures between 0 and 1. ``sparsity`` is
        Hoyer's sparsity of the hidden activations, which is higher when fewer units are
        active (:func:`~sksparse_dnn.metrics.response_sparsity_scorer`).
        ``weight_sparsity`` is the fraction of the weights that are zero
        (:func:`~sksparse_dnn.metrics.weight_sparsity_scorer`). ``column_sparsity`` is
        the fraction of the columns that are unused
        (:func:`~sksparse_dnn.metrics.column_sparsity_scorer`). A metric of the same
        name in ``scoring`` replaces the measure. The fit times include shared work only
        for the candidates that did it or waited for it.
    best_estimator_ : estimator
        The chosen candidate, refitted on all the data.
    best_score_ : float
        The mean cross-validated score of the chosen candidate. It is not defined if
        ``refit`` is a callable.
    best_params_ : dict
        The parameters of the chosen candidate.
    best_index_ : int
        The index of the chosen candidate in the arrays of ``cv_results_``.
    scorer_ : callable or dict
        The scorer, or a dict with a scorer for each metric.
    n_splits_ : int
        The number of cross-validation splits.
    refit_time_ : float
        The time that the refit took, in seconds.
    multimetric_ : bool
        Whether ``scoring`` holds several metrics.
    classes_ : ndarray of shape (n_classes,)
        The class labels. They are defined only for a refitted classifier.
    n_features_in_ : int
        The number of columns of X. It is defined only after a refit.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of those columns. It is defined only if they are all strings.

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

    @with_callbacks
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, then refit the chosen one.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} of shape (n_samples, n_features)
            The training data.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, if the estimator needs them.
        **params : dict
            Arguments for the estimator's ``fit``, the scorer and the splitter. They are
            split and routed as in GridSearchCV, with two exceptions. First, ``X_val``,
            ``y_val`` and ``X_unlabeled`` are always passed whole. Second, without
            metadata routing, ``groups`` is also passed to the networks for their early
            stopping, whether they are alone, in a Pipeline or in a
            TransformedTargetRegressor.

        Returns
        -------
        self : object
            The fitted search.
        """
        validate_params(self, self.get_params(deep=False))
        X, y, groups = indexable(X, y, params.get("groups"))
        raises = self.error_score == "raise"
        scorer = check_scoring(self.estimator, self.scoring, raise_exc=raises)
        scorers = named_scorers(self)
        check_refit(self.refit, isinstance(scorers, dict) and scorers)
        fit_params, score_params, split_params = routed_params(self, params)
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(cv.split(X, y, **split_params))
        candidates = list(ParameterGrid(self.param_grid))
        if not (splits and candidates):
            raise ValueError("No fits were performed: cv or param_grid is empty.")
        task = Task.root(self, "fit", X, y, params)
        data = X, y, groups, fit_params, score_params
        outcomes = self._evaluate(candidates, data, splits, scorer, task)
        report_failures(outcomes, self.error_score)
        metrics = metric_names(outcomes)
        check_refit(self.refit, metrics)

        results = tabulate(candidates, outcomes)
        fitted: dict[str, Any] = choose(self.refit, results, bool(metrics)) | {
            "cv_results_": results,
            "multimetric_": bool(metrics),
            "n_splits_": len(splits),
            "scorer_": scorers,
        }
        if self.refit:
            fitted |= self._refit(
                fitted["best_params_"], task, X, y, fit_params, groups
            )
        # One assignment, so that a refit that fails leaves this search as it was.
        kept = {k: v for k, v in vars(self).items() if k not in _OPTIONAL}
        self.__dict__ = kept | fitted
        task.end()
        return self

    @staticmethod
    def sparsest_within_one_se(
        cv_results: dict[str, Any], metric: str = "score", sparsity: str = "auto"
    ) -> int:
        """Choose the sparsest candidate within one standard error of the best.

        The standard error is that of the best candidate's mean score over the splits.
        Pass this function as ``refit``, and use ``functools.partial`` to set its other
        arguments.

        Parameters
        ----------
        cv_results : dict
            The ``cv_results_`` of a search.
        metric : str, default="score"
            The name of the metric on which a candidate must be close to the best.
        sparsity : {"auto", "activations", "weights", "columns"}, default="auto"
            The kind of sparsity to maximise. "auto" compares the fraction of unused
            columns if the grid varies ``max_features``, then the fraction of zero
            weights if it varies ``weight_sparsity``, and then the sparsity of the
            activations. Each measure breaks the ties of the one before it.

        Returns
        -------
        index : int
            The index of the chosen candidate in ``cv_results``.
        """
        if f"mean_test_{metric}" not in cv_results:
            raise ValueError(
                f"cv_results has no metric {metric!r}. Name one of the search's, as in "
                "functools.partial(sparsest_within_one_se, metric='accuracy')."
            )
        means = cv_results[f"mean_test_{metric}"]
        best = int(np.nanargmax(means))
        error = standard_errors(cv_results, metric)[best]
        close = np.flatnonzero(means >= means[best] - error)
        measures = list(measured_sparsity(cv_results, sparsity).values())
        if unmeasured := close[np.isnan(measures[0][close])].tolist():
            raise ValueError(
                f"The candidates at {unmeasured} score about as well as the best, but "
                "their sparsity could not be measured."
            )
        return int(max(close, key=lambda i: [each[i] for each in (*measures, means)]))

    def _refuse_unmeasurable(self, models: list[Any]) -> None:
        """Raise before any work if the refit rule couldn't measure any sparsity."""
        rule = getattr(self.refit, "func", self.refit)
        if (
            rule is SparsitySearchCV.sparsest_within_one_se
            and not (callable(self.scoring) or isinstance(self.scoring, dict))
            and not any(locate(model, any_target=True) for model in models)
        ):
            raise ValueError(
                "sparsest_within_one_se can't measure the sparsity of "
                f"{type(self.estimator).__name__}. Search an estimator of "
                "sksparse_dnn, alone or in a Pipeline or a TransformedTargetRegressor, "
                "or add a metric named 'sparsity' to a dict in scoring."
            )

    def _evaluate(
        self,
        candidates: list[dict[str, Any]],
        data: tuple[Any, ...],
        splits: list[tuple[Array, Array]],
        scorer: Any,
        task: Task,
    ) -> list[dict[str, Any]]:
        """Return an outcome for each split of each candidate, in that order."""
        models = [build(self.estimator, candidate) for candidate in candidates]
        self._refuse_unmeasurable(models)
        seed_alike(models)
        n_splits, n_fixed = len(splits), count_fixed_steps(self.estimator, candidates)
        settings = Settings(scorer, self.error_score, self.return_train_score, n_fixed)
        is_safe = [is_thread_safe(model, n_fixed, self.scoring) for model in models]
        plan = plan_jobs(models, candidates, n_splits, effective_n_jobs(self.n_jobs))
        jobs = [(split, indices) for indices in plan for split in range(n_splits)]
        calls = (
            delayed(run_job)(
                [models[index] for index in indices],
                *data,
                splits[split],
                settings,
                on_threads=all(is_safe[index] for index in indices),
            )
            for split, indices in jobs
        )
        outcomes: list[Any] = [None] * (len(models) * n_splits)
        searching = task.begin("search", len(jobs))
        with progress_bar("search", len(outcomes), self.verbose > 0) as advance:
            results = _run_jobs(self.n_jobs, self.pre_dispatch, calls)
            for split, indices in jobs:
                job = searching.begin("candidates-split-evaluation")
                for index, outcome in zip(indices, next(results), strict=True):
                    outcomes[index * n_splits + split] = outcome
                advance(len(indices))
                job.end()
        # Let joblib see the end of its generator.
        next(results, None)
        searching.end()
        return outcomes

    def _refit(
        self, candidate: dict[str, Any], task: Task, *arguments: Any
    ) -> dict[str, Any]:
        """Fit a candidate on all the data, and return the attributes that it gives."""
        best = build(self.estimator, candidate)
        start = perf_counter()
        with task.begin("refit-with-best-params").delegated_to(best):
            fit_model(best, *arguments)
        fitted = {"best_estimator_": best, "refit_time_": perf_counter() - start}
        if hasattr(best, "feature_names_in_"):
            fitted["feature_names_in_"] = best.feature_names_in_
        return fitted


def _run_jobs(n_jobs: int | None, pre_dispatch: Any, jobs: Any) -> Iterator[Any]:
    """Yield the jobs' results in order, as they come if the backend allows that."""
    try:
        parallel = Parallel(n_jobs, pre_dispatch=pre_dispatch, return_as="generator")
    except ValueError:
        # The multiprocessing backend, for one, can only return a list.
        parallel = Parallel(n_jobs, pre_dispatch=pre_dispatch)
    return iter(parallel(jobs))
