"""The scorers of a search, and the arguments that reach them."""

import warnings
from inspect import signature
from numbers import Number
from traceback import format_exc
from typing import Any

from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import process_routing


def named_scorers(search: Any) -> Any:
    """Return a search's scorer, or a dict of them if it has several metrics."""
    scoring = search.scoring
    if not isinstance(scoring, list | tuple | set | dict):
        return check_scoring(search.estimator, scoring)
    names = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    return {name: check_scoring(search.estimator, each) for name, each in names.items()}


def routed_params(search: Any, params: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the arguments of the estimator, of the scorer and of the splitter."""
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(search, "fit", **params)
        return [routed.estimator.fit, routed.scorer.score, routed.splitter.split]
    for_fit = {name: value for name, value in params.items() if name != "groups"}
    for_scorer = {}
    if params.get("sample_weight") is not None:
        scorers = named_scorers(search)
        for scorer in scorers.values() if isinstance(scorers, dict) else [scorers]:
            if _takes_weights(scorer):
                for_scorer["sample_weight"] = params["sample_weight"]
            else:
                warnings.warn(
                    f"The scoring {scorer} does not support sample_weight, so its "
                    "scores are unweighted.",
                    stacklevel=2,
                )
    return [for_fit, for_scorer, {"groups": params.get("groups")}]


def _takes_weights(scorer: Any) -> bool:
    if not hasattr(scorer, "get_metadata_routing"):
        return "sample_weight" in signature(scorer).parameters
    # A meta-estimator's own score has a router, which lists no arguments.
    request = getattr(scorer.get_metadata_routing(), "score", None)
    return request is None or "sample_weight" in request.requests


def score_or_fail(
    model: Any, X: Any, y: Any, scorer: Any, params: dict[str, Any], error_score: Any
) -> Any:
    """Return a score or a dict of them, with ``error_score`` for any that fails."""
    try:
        scores = scorer(model, *((X,) if y is None else (X, y)), **params)
    except Exception:
        if error_score == "raise":
            raise
        scores = format_exc()
    if isinstance(scores, dict):
        return {name: _checked(score, error_score) for name, score in scores.items()}
    return _checked(scores, error_score)


def _checked(score: Any, error_score: Any) -> Any:
    """Return a score as a number. A scorer that has failed gives its traceback."""
    if isinstance(score, str):
        message = f"Scoring failed, so the score is set to {error_score}:\n{score}"
        warnings.warn(message, stacklevel=2)
        return error_score
    score = score.item() if hasattr(score, "item") else score
    if not isinstance(score, Number):
        raise ValueError(f"scoring must return a number, but returned {score!r}.")
    return score
