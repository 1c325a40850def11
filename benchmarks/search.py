"""SparsitySearchCV against GridSearchCV: 36 candidates, 5 folds, all cores."""

from functools import partial

import numpy as np
from common import factors, main, race, report
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from sksparse_dnn import SparsitySearchCV, SRSDNNClassifier

GRID = {
    "lambda_kl": [0.01, 0.1, 1.0],
    "lambda_l1": [1e-4, 1e-3],
    "tau_kl": [1e-4, 1e-3],
    "tau_l1": [1e-4, 5e-4, 2e-3],
}
MLP_GRID = {"alpha": np.logspace(-6, -1, 36)}


def _search(kind, model, grid, X, y):
    return partial(kind(model, grid, n_jobs=-1, refit=False).fit, X, y)


def _one_network(hidden, batch_size, max_iter, pretrain_iter):
    """Return our estimator and MLPClassifier, set to do the same fine-tuning."""
    same = {"batch_size": batch_size, "max_iter": max_iter, "random_state": 0}
    ours = SRSDNNClassifier(
        hidden,
        n_networks=1,
        pretrain_iter=pretrain_iter,
        early_stopping=False,
        preprocessing=None,
        **same,
    )
    return ours, MLPClassifier(hidden, n_iter_no_change=max_iter, **same)


def sweeps():
    """How many times faster the search is; 1,000 × 30, with 32-16 hidden units."""
    X, y = make_classification(1000, 30, n_informative=10, random_state=0)
    X = scale(X).astype(np.float32)

    def row(batch_size):
        ours, peer = _one_network((32, 16), batch_size, 30, 5)
        kinds = SparsitySearchCV, GridSearchCV
        # Start the workers and load the kernels, so that no search pays for that.
        for kind in kinds:
            _search(kind, ours, {"rho": [0.1]}, X, y)()
        searches = [_search(kind, ours, GRID, X, y) for kind in kinds]
        own, *others = race(
            *searches, _search(GridSearchCV, peer, MLP_GRID, X, y), rounds=1
        )
        return batch_size, *factors(*(others / own))

    header = ["batch", "GridSearchCV, same estimator", "GridSearchCV, MLPClassifier"]
    report("search", header, map(row, (32, 200)))


if __name__ == "__main__":
    main(sweeps)
