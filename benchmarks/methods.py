"""Every public method through every container, beside the nearest peer."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
from common import load, main, race, report, timed
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.neural_network import BernoulliRBM, MLPClassifier
from suite import scaled

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier

CONTAINERS = {
    "array": np.asarray,
    "DataFrame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "CSR": sparse.csr_array,
}


def _repeated(function, *args):
    """Return a function that makes enough calls to be timed."""
    n_calls = 10 if args[0].shape[0] <= 200 else 1
    return lambda: [function(*args) for _ in range(n_calls)]


def every_method():
    """How many times faster each call is than the peer's; 200 and 20,000 × 60."""
    rng = np.random.default_rng(0)
    values = rng.random((20_000, 60), np.float32) * (rng.random((20_000, 60)) < 0.3)
    labels = (values @ rng.normal(size=(60, 3))).argmax(axis=1)
    same = {"hidden_layer_sizes": (128, 64), "batch_size": 200, "max_iter": 2}
    networks = SRSDNNClassifier(n_networks=1, **same), MLPClassifier(**same)
    defaults = SRSDNNClassifier(max_iter=2), MLPClassifier(max_iter=2)
    rbms = (
        SparseRBMTransformer(max_iter=1, batch_size=200),
        BernoulliRBM(n_iter=1, batch_size=200),
    )
    cases = [
        ("same widths", networks, m)
        for m in ("partial_fit", "predict", "predict_proba")
    ]
    cases += [("default widths and ensemble", defaults, "predict")]
    cases += [("RBM", rbms, m) for m in ("partial_fit", "transform", "score_samples")]

    def cell(pair, method, container, n_rows):
        X, y = container(values[:n_rows]), labels[:n_rows]
        arguments = (X, y) if method == "partial_fit" else (X,)
        models = [clone(model).fit(X, y) for model in pair]
        if method == "partial_fit" and pair is rbms:
            # BernoulliRBM takes one step per call, so give both one batch at a time.
            X, y = container(values[:200]), labels[:200]
            arguments = X, y
        own, peer = race(
            *(_repeated(getattr(m, method), *arguments) for m in models), rounds=2
        )
        return f"{peer / own:.2f}×"

    columns = [(name, n_rows) for n_rows in (200, 20_000) for name in CONTAINERS]
    rows = (
        [
            f"{method}, {label}",
            *(cell(pair, method, CONTAINERS[c], n) for c, n in columns),
        ]
        for label, pair, method in cases
    )
    report("methods", ["call", *(f"{name}, {n:,}" for name, n in columns)], rows)


def default_fits():
    """How many times faster each default fit is than the peer's, and the import."""
    X, y = load("pendigits")
    X = X / X.max()
    pairs = {
        "SRSDNNClassifier.fit": (
            SRSDNNClassifier(random_state=0),
            MLPClassifier(random_state=0),
        ),
        "SparseRBMTransformer.fit": (
            SparseRBMTransformer(random_state=0),
            BernoulliRBM(random_state=0),
        ),
    }
    columns = [(name, n_rows) for n_rows in (200, 5000) for name in CONTAINERS]

    def rows():
        for label, pair in pairs.items():
            times = (
                race(
                    *(partial(m.fit, CONTAINERS[c](X[:n]), y[:n]) for m in pair),
                    rounds=1,
                )
                for c, n in columns
            )
            yield label, *(f"{peer / own:.2f}×" for own, peer in times)
        modules = "sksparse_dnn", "sklearn.neural_network"
        own, peer = race(
            *(
                partial(
                    subprocess.run, [sys.executable, "-c", f"import {m}"], check=True
                )
                for m in modules
            )
        )
        yield "import", f"{peer / own:.2f}×", *[""] * 5

    report("default_fits", ["call", *(f"{name}, {n:,}" for name, n in columns)], rows())


def time_to_accuracy():
    """Our time to reach MLPClassifier's final accuracy, at its width of 100 units.

    The epochs are chosen on a validation split, and that choice is not timed.
    """

    def row(name):
        X, y = load(name)
        X, X_new, y, y_new = train_test_split(X, y, test_size=0.3, random_state=0)
        X_val, X_test, y_val, y_test = train_test_split(
            X_new, y_new, test_size=0.5, random_state=0
        )
        peer = scaled(MLPClassifier(random_state=0))
        if name == "mnist":
            peer[0].set_params(with_std=False)
            X, X_val, X_test = (part / np.float32(255) for part in (X, X_val, X_test))
        _, peer_time = timed(peer.fit, X, y)
        for n_epochs in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48):
            ours = SRSDNNClassifier(
                (100,),
                n_networks=1,
                max_iter=n_epochs,
                pretrain_iter=0,
                early_stopping=False,
                random_state=0,
            )
            _, own_time = timed(ours.fit, X, y)
            if ours.score(X_val, y_val) >= peer.score(X_val, y_val):
                break
        scores = (f"{100 * model.score(X_test, y_test):.2f}" for model in (peer, ours))
        return name, *scores, n_epochs, f"{own_time / peer_time:.2f}"

    header = [
        "data",
        "MLPClassifier's accuracy",
        "ours",
        "our epochs",
        "our time / its time",
    ]
    report("time_to_accuracy", header, map(row, ["mnist", "pendigits", "magic"]))


if __name__ == "__main__":
    main(every_method, default_fits, time_to_accuracy)
