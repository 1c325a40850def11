"""The numeric suite: its data sets and its protocol."""

import warnings

import numpy as np
from common import load
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

SUITE = [
    "adult", "bank_marketing", "colon", "diabetes", "eye_krajbich2010", "ionosphere",
    "isolet", "letter", "leukemia", "madelon", "magic", "optdigits", "pendigits",
    "prostate_ge", "qsar_biodeg", "segment", "usps", "waveform", "whofights_ruf",
    "wine_quality_white",
]  # fmt: skip
GENES = ["colon", "leukemia", "prostate_ge"]


def folds(name):
    """Yield the protocol's training and test sets."""
    X, y = load(name)
    order = np.random.default_rng(0).permutation(len(y))[:6000]
    X, y = X[order], y[order]
    splits = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    for train, test in splits[: 1 if len(y) >= 3000 else 3]:
        yield X[train], y[train], X[test], y[test]


def evaluate(estimator, name):
    """Return the mean error and the mean log-loss."""
    results = []
    with warnings.catch_warnings(action="ignore"):
        for X, y, X_test, y_test in folds(name):
            model = clone(estimator).fit(X, y)
            is_true = y_test[:, None] == model.classes_
            likelihood = (model.predict_proba(X_test) * is_true).sum(axis=1)
            log_loss = -np.log(likelihood.clip(1e-15)).mean()
            results.append((np.mean(model.predict(X_test) != y_test), log_loss))
    return np.mean(results, axis=0)


def evaluate_all(estimators, names):
    """Return an array of (estimator, data set, result). Each fit has one thread."""
    jobs = (delayed(evaluate)(model, name) for name in names for model in estimators)
    results = np.array(Parallel(n_jobs=-1, batch_size=1)(jobs))
    return results.reshape(len(names), len(estimators), 2).swapaxes(0, 1)


def overall_error(errors):
    """Return the geometric mean of (error + 0.01) over the last axis."""
    return np.exp(np.log(errors + 0.01).mean(axis=-1))
