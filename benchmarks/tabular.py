"""Accuracy on the numeric suite, beside the peers' recorded scores."""

import numpy as np
import pandas as pd
from common import DATA, few_and_rest, main, report
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.semi_supervised import SelfTrainingClassifier
from suite import GENES, SUITE, evaluate_all, folds, overall_error

from sksparse_dnn import SparseSemiAutoencoderClassifier, SRSDNNClassifier

PEERS = {
    "logistic_regression": "logistic regression",
    "svc": "SVC",
    "knn": "k-NN",
    "mlp": "MLPClassifier",
    "random_forest": "random forest",
    "hist_gradient_boosting": "HistGradientBoosting",
    "realmlp": "RealMLP",
}
OURS = {
    "SRS-DNN": SRSDNNClassifier(random_state=0),
    "semi-autoencoder": SparseSemiAutoencoderClassifier(random_state=0),
}


def classification():
    """The suite, with every estimator at its defaults."""
    recorded = pd.read_csv(DATA / "peers.csv").pivot(
        index="data", columns="peer", values="accuracy"
    )
    errors = 1 - recorded.loc[SUITE, [*PEERS]].rename(columns=PEERS)
    errors[[*OURS]] = evaluate_all([*OURS.values()], SUITE)[:, :, 0].T
    # The peers' scores have four decimals, and ties must stay ties.
    ranks = errors.round(4).rank(axis=1).mean()
    rows = (
        [
            name,
            f"{overall_error(own.to_numpy()):.3f}",
            f"{overall_error(own.drop([*GENES, 'madelon']).to_numpy()):.3f}",
            f"{ranks[name]:.2f}",
            f"{100 * (own - errors['MLPClassifier']).max():.1f}",
        ]
        for name, own in errors.items()
    )
    header = ["estimator", "error", "without the gene sets and madelon", "mean rank"]
    report("suite", [*header, "worst gap to MLP, points"], rows)
    by_set = (
        [name, *map("{:.1f}".format, 100 * row)] for name, row in errors.iterrows()
    )
    report("suite_by_set", ["data set", *errors], by_set)


def _few_labels(name):
    errors = []
    for X, y, X_test, y_test in folds(name):
        few, rest = few_and_rest(y, True)
        model, codes = OURS["SRS-DNN"], np.unique(y, return_inverse=True)[1]
        hidden = np.where(np.isin(np.arange(len(y)), few), codes, -1)
        peer = SelfTrainingClassifier(model, max_iter=3).fit(X, hidden)
        answers = [
            clone(model).fit(X[few], y[few], X_unlabeled=others).predict(X_test)
            for others in (None, X[rest])
        ] + [np.unique(y)[peer.predict(X_test)]]
        errors.append([np.mean(own != y_test) for own in answers])
    return np.mean(errors, axis=0)


def few_labels():
    """SRS-DNN with 5% of the training rows labelled, without the gene sets."""
    names = [name for name in SUITE if name not in GENES]
    errors = np.transpose(Parallel(-1)(delayed(_few_labels)(name) for name in names))
    labels = ["labelled rows alone", "with X_unlabeled", "in SelfTrainingClassifier"]
    rows = (
        [label, f"{overall_error(own):.3f}", f"{100 * (own - errors[0]).max():.1f}"]
        for label, own in zip(labels, errors, strict=True)
    )
    report("suite_few_labels", ["SRS-DNN", "error", "largest loss, points"], rows)


if __name__ == "__main__":
    main(classification, few_labels)
