"""Accuracy and sparsity on MNIST: pixels in any order, and no augmentation."""

import warnings

import numpy as np
from common import main, mnist, report, spread
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neural_network import BernoulliRBM, MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from suite import folds

from sksparse_dnn import (
    SparseRBMTransformer,
    SparseSemiAutoencoderClassifier,
    SRSDNNClassifier,
)
from sksparse_dnn.metrics import dead_units, hoyer_sparsity

NO_TAU = {"tau_kl": 0.0, "tau_l1": 0.0}
STRONGER = {"n_networks": 4, "max_iter": 60, "dropout": (0.35, 0.05), "alpha": 0.05}
STRONGER |= {"loss": "squared_error", "tau_kl": 7e-5, "tau_l1": 0.0}


def _error(model, X, y):
    return 100 * (1 - model.score(X, y))


def _describe(model, seed):
    X, y, X_test, y_test = mnist()
    model = clone(model).set_params(random_state=seed).fit(X, y)
    layers = model.hidden_responses(X_test)
    measured = [f(a) for f in (hoyer_sparsity, dead_units) for a in layers]
    return _error(model, X_test, y_test), *measured


def _report(name, models, seeds):
    jobs = (delayed(_describe)(model, s) for model in models.values() for s in seeds)
    results = np.reshape(Parallel(-1, batch_size=1)(jobs), (len(models), len(seeds), 5))
    rows = (
        [
            label,
            spread(own[:, 0]) if len(seeds) > 1 else f"{own[0, 0]:.2f}",
            *("{:.2f} / {:.2f}".format(*p) for p in own.mean(0)[1:].reshape(2, 2)),
        ]
        for label, own in zip(models, results, strict=True)
    )
    report(name, ["model", "error, %", "Hoyer", "dead units"], rows)


def accuracy():
    """Test error and the sparsity of each hidden layer; one seed."""
    models = {
        "SRS-DNN, stronger": SRSDNNClassifier(**STRONGER, n_jobs=2),
        "SRS-DNN": SRSDNNClassifier(),
        "semi-autoencoder": SparseSemiAutoencoderClassifier(),
    }
    _report("mnist", models, [0])


def penalties():
    """What the default τ costs 784-500-200-10; 3 seeds."""
    models = {
        "default τ": SRSDNNClassifier((500, 200)),
        "τ = 0": SRSDNNClassifier((500, 200), **NO_TAU),
    }
    _report("mnist_penalties", models, range(3))


def _few_labels(seed):
    X, y, X_test, y_test = mnist()
    few, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [1000])
    with warnings.catch_warnings(action="ignore"):
        models = [
            MLPClassifier(random_state=seed).fit(X[few], y[few]),
            SRSDNNClassifier(random_state=seed).fit(X[few], y[few]),
        ]
        models.append(clone(models[-1]).fit(X[few], y[few], X_unlabeled=X[rest]))
    return [_error(model, X_test, y_test) for model in models]


def few_labels():
    """1,000 labelled rows, with and without the other 59,000; 3 draws."""
    errors = np.array(Parallel(-1)(delayed(_few_labels)(seed) for seed in (1, 2, 3))).T
    names = ["MLPClassifier", "SRS-DNN", "SRS-DNN with X_unlabeled"]
    rows = (
        [name, spread(e), f"{e.mean() / errors[0].mean():.2f}×"]
        for name, e in zip(names, errors, strict=True)
    )
    report("few_labels", ["model", "error, %", "against MLPClassifier"], rows)


def _streamed(kind, is_stream):
    X, y, X_test, y_test = mnist()
    model, rng = (
        kind((300, 100), n_networks=1, max_iter=10, random_state=0),
        np.random.default_rng(0),
    )
    if not is_stream:
        return _error(model.fit(X, y), X_test, y_test)
    for _ in range(model.max_iter):
        for rows in np.split(rng.permutation(len(y)), 60):
            model.partial_fit(X[rows], y[rows], classes=range(10))
    return _error(model, X_test, y_test)


def streaming():
    """Error in % of 784-300-100-10 after 10 passes, whole or 1,000 rows at a time."""
    rows = (
        [
            kind.__name__,
            *map(
                "{:.2f}".format,
                Parallel(-1)(delayed(_streamed)(kind, s) for s in (False, True)),
            ),
        ]
        for kind in (SRSDNNClassifier, SparseSemiAutoencoderClassifier)
    )
    report("streaming", ["estimator", "fit", "partial_fit"], rows)


def _features(name, is_ours):
    if name == "mnist":
        X, y, X_test, y_test = mnist()
        X, y = X[::6], y[::6]
    else:
        X, y, X_test, y_test = next(folds(name))
    if is_ours:
        steps, grid = [("rbm", SparseRBMTransformer(256, random_state=0))], {}
    else:
        rbm = BernoulliRBM(256, n_iter=15, batch_size=20, random_state=0)
        steps = [("scale", MinMaxScaler(clip=True)), ("rbm", rbm)]
        grid = {"rbm__learning_rate": [0.01, 0.03, 0.1]}
    model = Pipeline([*steps, ("probe", LogisticRegression(max_iter=300))])
    split = ShuffleSplit(1, test_size=0.2, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model = (
            GridSearchCV(clone(model), grid, cv=split).fit(X, y).best_estimator_
            if grid
            else model.fit(X, y)
        )
    responses = model[:-1].transform(X_test)
    return (
        f"{_error(model, X_test, y_test):.1f}",
        f"{hoyer_sparsity(responses):.2f}",
        f"{responses.mean():.2f}",
    )


def rbm_features():
    """256 units into logistic regression; BernoulliRBM's rate is tuned on a split."""
    names = ["mnist", "pendigits", "magic", "qsar_biodeg"]
    cases = [(name, is_ours) for name in names for is_ours in (False, True)]
    results = Parallel(-1, batch_size=1)(delayed(_features)(*case) for case in cases)
    labels = ["BernoulliRBM", "SparseRBMTransformer"]
    rows = (
        [name, labels[ours], *cells]
        for (name, ours), cells in zip(cases, results, strict=True)
    )
    report(
        "rbm_features", ["data", "machine", "error, %", "Hoyer", "mean response"], rows
    )


if __name__ == "__main__":
    main(accuracy, penalties, few_labels, streaming, rbm_features)
