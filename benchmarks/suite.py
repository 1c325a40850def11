"""The tabular suite: its data sets, its protocol and its classical peers."""

import time
import warnings

import numpy as np
from common import load
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

#: The defaults were chosen on reshuffled splits of these sets ...
DEVELOPMENT = [
    "adult", "colon", "diabetes", "ionosphere", "letter", "leukemia", "madelon",
    "optdigits", "segment", "usps", "waveform", "whofights_ruf", "wine_quality_white",
]  # fmt: skip
#: ... and these played no part in that.
HELD_OUT = [
    "bank_marketing", "eye_krajbich2010", "isolet", "magic", "pendigits",
    "prostate_ge", "qsar_biodeg",
]  # fmt: skip
SUITE = DEVELOPMENT + HELD_OUT


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


PEERS = {
    "logistic regression": scaled(LogisticRegression()),
    "SVC": scaled(SVC()),
    "k-NN": scaled(KNeighborsClassifier()),
    "MLPClassifier": scaled(MLPClassifier(random_state=0)),
    "random forest": RandomForestClassifier(random_state=0),
    "HistGradientBoosting": HistGradientBoostingClassifier(random_state=0),
}


def folds(name):
    """Yield the protocol's training and test sets."""
    X, y = load(name)
    order = np.random.default_rng(0).permutation(len(y))[:6000]
    X, y = X[order], y[order]
    splits = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    for train, test in splits[: 1 if len(y) >= 3000 else 3]:
        yield X[train], y[train], X[test], y[test]


def evaluate(estimator, name):
    """Return the mean error, the mean log-loss and the total seconds of fitting."""
    results = []
    with warnings.catch_warnings(action="ignore"):
        for X, y, X_test, y_test in folds(name):
            start = time.perf_counter()
            model = clone(estimator).fit(X, y)
            seconds, log_loss = time.perf_counter() - start, np.nan
            if hasattr(model, "predict_proba"):
                is_true = y_test[:, None] == model.classes_
                likelihood = (model.predict_proba(X_test) * is_true).sum(axis=1)
                log_loss = -np.log(likelihood.clip(1e-15)).mean()
            results.append(
                (np.mean(model.predict(X_test) != y_test), log_loss, seconds)
            )
    return np.mean(results, axis=0) * (1, 1, len(results))


def evaluate_all(estimators, names):
    """Return an array of (estimator, data set, result). Each fit has one thread."""
    jobs = (delayed(evaluate)(model, name) for name in names for model in estimators)
    results = np.array(Parallel(n_jobs=-1, batch_size=1)(jobs))
    return results.reshape(len(names), len(estimators), 3).swapaxes(0, 1)


def overall_error(errors):
    """Return the geometric mean of (error + 0.01) over the last axis."""
    return np.exp(np.log(errors + 0.01).mean(axis=-1))
