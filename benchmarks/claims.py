"""Experiments on the two papers' claims. Tables give mean ± deviation over seeds."""

import warnings
from itertools import product

import numpy as np
from common import load, main, mnist, report, spread, timed
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedKFold,
    StratifiedShuffleSplit,
)
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sksparse_dnn import (
    SparseSemiAutoencoderClassifier,
    SparsitySearchCV,
    SRSDNNClassifier,
)
from sksparse_dnn.datasets import make_known_inputs
from sksparse_dnn.inspection import input_information
from sksparse_dnn.metrics import hoyer_sparsity, weight_selectivity

SEEDS = range(3)
SEMI = SparseSemiAutoencoderClassifier


def _over_seeds(function, *args):
    return np.array(Parallel(-1)(delayed(function)(seed, *args) for seed in SEEDS)).T


def _logistic_network(seed, model):
    X, y, X_test, y_test = mnist()
    model = clone(model).set_params(random_state=seed)
    _, seconds = timed(model.fit, X[::6], y[::6])
    sparsities = model.pretrained_sparsity_.mean(), model.response_sparsity_.mean()
    mean = np.hstack(model.hidden_responses(X_test)).mean()
    return 100 * model.score(X_test, y_test), *sparsities, mean, seconds


def conventional_networks():
    """Logistic 784-200-100-10 on 10,000 MNIST rows: 5 + 20 epochs, one network."""
    same = {"hidden_layer_sizes": (200, 100), "activation": "logistic", "rho": 0.05}
    same |= {"n_networks": 1, "pretrain_iter": 5, "max_iter": 20}
    no_tau = {"tau_kl": 0, "tau_l1": 0}
    paper = {"lambda_kl": 0.005, "lambda_l1": 1e-4, "tau_kl": 1e-4, "tau_l1": 2e-4}
    stacked = {"input_enhancement": None, "pruning_steps": 1, "weight_sparsity": 0}
    models = {
        "deep belief network": SRSDNNClassifier(
            lambda_kl=0, lambda_l1=0, **no_tau, **same
        ),
        "stacked sparse autoencoder": SEMI(lambda_kl=1.0, **stacked, **same),
        "sparse RBMs, τ = 0": SRSDNNClassifier(**no_tau, **same),
        "SRS-DNN, the paper's λ and τ": SRSDNNClassifier(**paper, **same),
        "SRS-DNN, our λ and τ": SRSDNNClassifier(**same),
    }
    results = [_over_seeds(_logistic_network, model) for model in models.values()]
    rows = (
        [
            name,
            *map(spread, result[:-1]),
            f"{result[-1].min() / results[0][-1].min():.2f}×",
        ]
        for name, result in zip(models, results, strict=True)
    )
    header = ["model", "accuracy, %", "Hoyer, pre-trained", "Hoyer, fine-tuned"]
    report("conventional", [*header, "mean response", "fit time"], rows)


def table_6():
    """Accuracy in % and Hoyer sparsity of logistic 64-100-50-10 on digits; 3 folds."""
    lambdas = [(0.005, 1e-4), (0.005, 1e-2), (0.5, 1e-4), (0.5, 1e-2)]
    taus = [(0.0, 0.0), (1e-4, 2e-4), (1e-3, 2e-4), (1e-4, 2e-3), (1e-2, 2e-2)]
    names = "lambda_kl", "lambda_l1", "tau_kl", "tau_l1"
    grid = [
        {name: [value] for name, value in zip(names, (*a, *b), strict=True)}
        for a, b in product(lambdas, taus)
    ]
    X, y = load_digits(return_X_y=True)
    cv, runs = StratifiedKFold(3, shuffle=True, random_state=0), []
    for seed in SEEDS:
        model = SRSDNNClassifier(
            (100, 50),
            activation="logistic",
            n_networks=1,
            pretrain_iter=10,
            random_state=seed,
        )
        search = SparsitySearchCV(model, grid, cv=cv, refit=False, n_jobs=-1).fit(X, y)
        runs.append(
            [search.cv_results_[f"mean_test_{key}"] for key in ("score", "sparsity")]
        )
    cells = [f"{spread(100 * a, 1)} ({s.mean():.2f})" for a, s in np.transpose(runs)]
    cells = np.reshape(cells, (len(lambdas), len(taus)))
    rows = ([f"{a:g}, {b:g}", *row] for (a, b), row in zip(lambdas, cells, strict=True))
    report("table_6", ["λ2, λ3 by τ1, τ2", *(f"{a:g}, {b:g}" for a, b in taus)], rows)


def _information(seed, enhancement):
    X, y = load_digits(return_X_y=True)
    model = SEMI(
        (16,) * 8,
        activation="tanh",
        input_enhancement=enhancement,
        pruning_steps=1,
        weight_sparsity=0,
        pretrain_iter=30,
        n_networks=1,
        learning_rate_init=0.003,
        random_state=seed,
    )
    return input_information(model.fit(X, y), X)[[0, 3, 7]]


def information():
    """R² of the input from each layer of a fine-tuned 8 × 16 tanh stack, on digits."""
    kinds = ("concatenate", "reconstruct", None)
    rows = ([kind, *map(spread, _over_seeds(_information, kind))] for kind in kinds)
    report("information", ["input_enhancement", "layer 1", "layer 4", "layer 8"], rows)


def _selectivity(seed, params):
    X, y, relevant = make_known_inputs(2000, 20, random_state=seed)
    model = SEMI(
        (16,),
        activation="tanh",
        pretrain_iter=10,
        n_networks=1,
        preprocessing=None,
        random_state=seed,
        **params,
    )
    weights = model.fit(X[:1000], y[:1000]).coefs_[0]
    share = np.abs(weights[relevant]).sum() / np.abs(weights).sum()
    curve, accuracy = model.selectivity_curve_[0], model.score(X[1000:], y[1000:])
    return (
        curve[0],
        curve[-1],
        weight_selectivity(weights),
        hoyer_sparsity(weights.ravel()),
        share,
        100 * accuracy,
    )


def selectivity():
    """The weights of a 20-16-2 tanh network, where 4 of the 20 inputs matter."""
    settings = {
        "no soft pruning": {"pruning_steps": 1, "weight_sparsity": 0},
        "the paper's, 10 steps": {"pruning_steps": 10, "weight_sparsity": 0},
        "ours, 50% zeros": {},
        "ours, 90% zeros": {"weight_sparsity": 0.9},
    }
    rows = (
        [name, *map(spread, _over_seeds(_selectivity, p))]
        for name, p in settings.items()
    )
    header = ["soft pruning", "selectivity, first step", "last step", "fine-tuned"]
    report(
        "selectivity", [*header, "Hoyer", "weight on true inputs", "accuracy, %"], rows
    )


def _split_score(model, X, y, groups, train, test):
    is_ours = groups is not None and hasattr(model, "n_networks")
    with warnings.catch_warnings(action="ignore"):
        model = clone(model).fit(
            X[train], y[train], **({"groups": groups[train]} if is_ours else {})
        )
    return 100 * model.score(X[test], y[test])


def stand_ins():
    """Accuracy in % over 20 splits of 70:30, by subject for the eye tracking."""
    models = {
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
        "MLPClassifier": make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
        "random forest": RandomForestClassifier(random_state=0),
        "HistGradientBoosting": HistGradientBoostingClassifier(random_state=0),
        "bagging": BaggingClassifier(n_estimators=100, random_state=0),
        "SRS-DNN": SRSDNNClassifier(random_state=0),
        "semi-autoencoder": SEMI(random_state=0),
    }
    eye = load("eye_krajbich2010", "X", "y", "groups")
    problems = [
        (eye, GroupShuffleSplit),
        ([*load("whofights_ruf"), None], StratifiedShuffleSplit),
    ]

    def cell(model, data, splitter):
        splits = splitter(20, test_size=0.3, random_state=0).split(*data)
        return spread(
            Parallel(-1)(delayed(_split_score)(model, *data, *s) for s in splits), 1
        )

    rows = (
        [name, *(cell(model, *p) for p in problems)] for name, model in models.items()
    )
    report("stand_ins", ["model", "eye tracking", "rebel participation"], rows)


def relations():
    """The semi-autoencoder's five most important columns, over 10 seeds."""

    def rows():
        for name in ("eye_krajbich2010", "whofights_ruf"):
            X, y, columns = load(name, "X", "y", "feature_names")
            fit = {"groups": load(name, "groups")[0]} if name.startswith("eye") else {}
            models = Parallel(-1)(
                delayed(SEMI(random_state=s).fit)(X, y, **fit) for s in range(10)
            )
            slopes = np.array(
                [np.diff(model.collective_weights_)[:, 0] for model in models]
            )
            importances = np.array([model.feature_importances_ for model in models])
            for column in np.argsort(-importances.mean(axis=0))[:5]:
                n_agreeing = max(
                    np.sum(slopes[:, column] > 0), np.sum(slopes[:, column] < 0)
                )
                cells = spread(importances[:, column]), spread(slopes[:, column])
                yield name, f"``{columns[column]}``", *cells, f"{n_agreeing} of 10"

    report(
        "relations",
        [
            "data",
            "column",
            "importance",
            "log-odds of y = 1 per deviation",
            "same sign",
        ],
        rows(),
    )


if __name__ == "__main__":
    main(conventional_networks, table_6, information, selectivity, stand_ins, relations)
