"""Accuracy on the numeric suite, beside the peers' recorded scores."""

import pandas as pd
from common import DATA, main, report
from suite import GENES, SUITE, evaluate_all, overall_error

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


if __name__ == "__main__":
    main(classification)
