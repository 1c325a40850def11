"""SparsitySearchCV against GridSearchCV: 36 candidates, 5 folds, all cores."""

from functools import partial

import numpy as np
from common import main, mnist, race, report
from sklearn.datasets import load_digits, make_classification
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
    """How many times faster the search is."""
    small = make_classification(1000, 30, n_informative=10, random_state=0)
    small = scale(small[0]).astype(np.float32), small[1]
    X, y = load_digits(return_X_y=True)
    digits = (X / 16).astype(np.float32), y
    X, y, *_ = mnist()
    large = X[::24], y[::24]
    cases = [
        ("1,000 rows, 32-16, batch 32", small, _one_network((32, 16), 32, 30, 5)),
        ("1,000 rows, 32-16, batch 200", small, _one_network((32, 16), 200, 30, 5)),
        ("digits, 100-50, batch 32", digits, _one_network((100, 50), 32, 20, 5)),
        ("digits, 100-50, batch 200", digits, _one_network((100, 50), 200, 20, 5)),
        (
            "1,000 rows, 32-16, other defaults",
            small,
            [SRSDNNClassifier((32, 16), random_state=0)],
        ),
        (
            "400 rows, all defaults",
            [part[:400] for part in small],
            [SRSDNNClassifier(random_state=0)],
        ),
        ("2,500 MNIST rows, 500-200", large, _one_network((500, 200), 128, 1, 1)[:1]),
    ]
    # Start the workers, so that no search pays for that.
    _search(SparsitySearchCV, cases[1][2][0], {"rho": [0.1]}, *small)()

    def rows():
        for name, data, (ours, *peers) in cases:
            searches = [
                _search(k, ours, GRID, *data) for k in (SparsitySearchCV, GridSearchCV)
            ]
            searches += [_search(GridSearchCV, peer, MLP_GRID, *data) for peer in peers]
            own, *others = race(*searches, rounds=1)
            yield name, *(f"{t / own:.1f}×" for t in others), *[""] * (not peers)

    header = ["problem", "GridSearchCV, same estimator", "GridSearchCV, MLPClassifier"]
    report("search", header, rows())


if __name__ == "__main__":
    main(sweeps)
