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
NO_PENALTY = {**NO_TAU, "lambda_kl": 0.0, "lambda_l1": 0.0}
#: On wide layers the KL penalty alone costs the least accuracy.
GENTLE = {"rho": 0.01, "tau_kl": 0.0005, "tau_l1": 0.0, "alpha": 0.3}
STRONGER = {"n_networks": 4, "max_iter": 60, "dropout": (0.35, 0.05), "alpha": 0.05}
STRONGER |= {"loss": "squared_error", "rho": 0.01, "tau_kl": 7e-5, "tau_l1": 0.0}


def _error(model, X, y):
    return 100 * (1 - model.score(X, y))


def _describe(name, model):
    X, y, X_test, y_test = mnist()
    layers = model.set_params(random_state=0).fit(X, y).hidden_responses(X_test)
    measures = hoyer_sparsity, lambda layer: np.abs(layer).mean(), dead_units
    cells = (" / ".join(f"{measure(a):.2f}" for a in layers) for measure in measures)
    return name, f"{_error(model, X_test, y_test):.2f}", *cells


def accuracy():
    """Test error and the sparsity of each hidden layer; one seed."""
    models = {
        "SRS-DNN, stronger": SRSDNNClassifier(**STRONGER),
        "its first network at λ = τ = 0": SRSDNNClassifier(
            **STRONGER | NO_PENALTY | {"n_networks": 1}
        ),
        "SRS-DNN, defaults": SRSDNNClassifier(),
        "SRS-DNN, 500-200": SRSDNNClassifier((500, 200)),
        "SRS-DNN, 500-200, τ = 0": SRSDNNClassifier((500, 200), **NO_TAU),
        "SRS-DNN, 500-200, gentle": SRSDNNClassifier((500, 200), **GENTLE),
        "SRS-DNN, 500-200, gentle, τ = 0": SRSDNNClassifier(
            (500, 200), **GENTLE | NO_TAU
        ),
        "semi-autoencoder, defaults": SparseSemiAutoencoderClassifier(),
        "semi-autoencoder, 500-200": SparseSemiAutoencoderClassifier((500, 200)),
    }
    rows = Parallel(-1, batch_size=1)(
        delayed(_describe)(*item) for item in models.items()
    )
    report("mnist", ["model", "error, %", "Hoyer", "mean response", "dead units"], rows)


def _few_labels(seed):
    X, y, X_test, y_test = mnist()
    few, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [1000])
    with warnings.catch_warnings(action="ignore"):
        models = [
            MLPClassifier(random_state=seed).fit(X[few], y[few]),
            SRSDNNClassifier(random_state=seed).fit(X[few], y[few]),
        ]
        for n_epochs in ("auto", 0):
            model = SRSDNNClassifier(pretrain_iter=n_epochs, random_state=seed)
            models.append(model.fit(X[few], y[few], X_unlabeled=X[rest]))
    return [_error(model, X_test, y_test) for model in models]


def few_labels():
    """1,000 labelled rows, with and without the other 59,000; 3 draws."""
    errors = np.array(Parallel(-1)(delayed(_few_labels)(seed) for seed in (1, 2, 3))).T
    names = ["MLPClassifier", "SRS-DNN", "SRS-DNN with X_unlabeled"]
    names.append("the same without pre-training")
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
    main(accuracy, few_labels, streaming, rbm_features)
