"""Whether a model's importances find the columns that are known to matter."""

import warnings
from itertools import combinations

import numpy as np
from common import load, main, report, spread
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from sksparse_dnn import SparseSemiAutoencoderClassifier, SRSDNNClassifier
from sksparse_dnn.datasets import make_known_inputs

MODELS = {
    "SRS-DNN": SRSDNNClassifier(),
    "semi-autoencoder": SparseSemiAutoencoderClassifier(),
    "random forest": RandomForestClassifier(300),
    "elastic net": LogisticRegression(C=0.1, l1_ratio=0.5, solver="saga", tol=1e-2),
}


def top_columns(model, X, y, count, seed):
    with warnings.catch_warnings(action="ignore"):
        model = clone(model).set_params(random_state=seed).fit(scale(X), y)
    is_linear = hasattr(model, "coef_")
    sizes = np.abs(model.coef_[0]) if is_linear else model.feature_importances_
    return set(np.argsort(-sizes)[:count].tolist())


def recall(model, X, y, relevant, seed):
    return len(top_columns(model, X, y, len(relevant), seed) & {*relevant}) / len(
        relevant
    )


def madelon():
    """Its 20 relevant columns are the only ones that correlate with another."""
    X, y = load("madelon")
    correlations = np.abs(np.corrcoef(X.T) - np.eye(X.shape[1])).max(axis=0)
    return X, y, np.argsort(-correlations)[:20]


def known_columns():
    """The share of the k relevant columns that are ranked in the top k; 5 seeds."""
    problems = {
        "linear, 10 of 200": lambda seed: make_known_inputs(
            600, 200, n_relevant=10, random_state=seed
        ),
        "XOR, 4 of 20": lambda seed: make_known_inputs(
            1000, 20, rule="xor", random_state=seed
        ),
        "XOR, 4 of 100": lambda seed: make_known_inputs(
            2000, 100, rule="xor", random_state=seed
        ),
        "madelon, 20 of 500": lambda _: madelon(),
    }

    def cell(model, make):
        jobs = (delayed(recall)(model, *make(seed), seed) for seed in range(10, 15))
        return spread(Parallel(-1)(jobs))

    rows = (
        [name, *(cell(m, make) for m in MODELS.values())]
        for name, make in problems.items()
    )
    report("known_columns", ["problem", *MODELS], rows)


def _resampled(model, seed, is_shuffled):
    X, y, relevant = make_known_inputs(
        300, 5000, n_relevant=20, block_size=10, random_state=seed
    )
    rng, tops = np.random.default_rng(seed), []
    for draw in range(3):
        rows = rng.choice(300, 240, replace=False)
        labels = rng.permutation(y[rows]) if is_shuffled else y[rows]
        tops.append(top_columns(model, X[rows], labels, 20, draw))
    found = np.mean([len(top & {*relevant}) for top in tops])
    return found / 20, np.mean([len(a & b) for a, b in combinations(tops, 2)]) / 20


def genes():
    """300 × 5,000 with 20 true columns: 4 data sets, each resampled 3 times to 80%."""

    def rows():
        for name, model in MODELS.items():
            real, shuffled = (
                np.array(
                    Parallel(-1)(delayed(_resampled)(model, s, flag) for s in seeds)
                )
                for flag, seeds in [(False, range(10, 14)), (True, range(10, 12))]
            )
            yield name, spread(real[:, 0]), spread(real[:, 1]), spread(shuffled[:, 1])

    header = [
        "model",
        "top-20 recall",
        "overlap of resamples",
        "overlap, labels shuffled",
    ]
    report("genes", header, rows())


if __name__ == "__main__":
    main(known_columns, genes)
