"""Speed on the same work as the peers: architecture, batch size and epochs."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from common import factors, load, main, mnist, race, report, timed
from raw_suite import read
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.neural_network import BernoulliRBM, MLPClassifier

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier

CONTAINERS = {
    "array": np.asarray,
    "DataFrame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "CSR": sparse.csr_array,
}
#: Each network's widths, with its rows, its epochs and the batch sizes to try.
NETWORKS = [
    ((30, 32, 16, 2), 4096, 20, (32, 256)),
    ((54, 128, 64, 7), 8192, 8, (32, 128, 512)),
    ((784, 500, 200, 10), 8192, 2, (32, 128, 512)),
]


def problem(widths, n_rows):
    X, y = make_classification(
        n_rows, widths[0], n_informative=20, n_classes=widths[-1], random_state=0
    )
    return (X / X.std(axis=0)).astype(np.float32), y


def ours(widths, batch_size, n_epochs):
    """One network with the sparsity penalties on, and nothing that the peers lack."""
    return SRSDNNClassifier(
        widths[1:-1],
        batch_size=batch_size,
        max_iter=n_epochs,
        learning_rate_init=1e-3,
        pretrain_iter=0,
        n_networks=1,
        early_stopping=False,
        dropout=0.0,
        preprocessing=None,
        random_state=0,
    )


def mlp(widths, batch_size, n_epochs):
    return MLPClassifier(
        widths[1:-1],
        batch_size=batch_size,
        max_iter=n_epochs,
        n_iter_no_change=n_epochs,
        random_state=0,
    )


def torch_loop(widths, batch_size, n_epochs, X, y):
    """Fused Adam, no DataLoader, and no sparsity penalty to compute."""
    layers = [
        m
        for pair in pairwise(widths)
        for m in (torch.nn.Linear(*pair), torch.nn.ReLU())
    ]
    network = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    X, y = torch.from_numpy(X), torch.from_numpy(y).long()
    for _ in range(n_epochs):
        for rows in torch.randperm(len(y)).split(batch_size):
            optimizer.zero_grad()
            scores = network(X.index_select(0, rows))
            torch.nn.functional.cross_entropy(scores, y[rows]).backward()
            optimizer.step()


def _name(widths):
    return "-".join(map(str, widths))


def fine_tuning():
    """How many times faster a whole fit is than each peer's, in float32."""

    def rows():
        for widths, n_rows, n_epochs, batch_sizes in NETWORKS:
            X, y = problem(widths, n_rows)
            for batch_size in batch_sizes:
                work = widths, batch_size, n_epochs
                own, *peers = race(
                    partial(ours(*work).fit, X, y),
                    partial(mlp(*work).fit, X, y),
                    partial(torch_loop, *work, X, y),
                )
                yield _name(widths), batch_size, *factors(*(peers / own))

    report("fine_tuning", ["network", "batch", "MLPClassifier", "PyTorch"], rows())


def silent_units():
    """How many times faster 2 epochs on MNIST are with the default penalties."""
    (X, y, *_), work = mnist(), ((784, 500, 200, 10), 128, 2)
    own, *others = race(
        partial(ours(*work).fit, X, y),
        partial(ours(*work).set_params(tau_kl=0, tau_l1=0).fit, X, y),
        partial(mlp(*work).fit, X, y),
        partial(torch_loop, *work, X, y),
        rounds=2,
    )
    header = ["network", "batch", "our own τ = 0", "MLPClassifier", "PyTorch"]
    report(
        "silent_units", header, [[_name(work[0]), work[1], *factors(*(others / own))]]
    )


def rbm():
    """How many times faster a float32 fit is than BernoulliRBM's, with penalties on."""

    def rows():
        rng = np.random.default_rng(0)
        for n_visible, n_hidden, n_epochs in [(64, 100, 10), (784, 256, 2)]:
            X = (rng.random((5120, n_visible)) < 0.2).astype(np.float32)
            for batch_size in (10, 64, 256):
                same = {"batch_size": batch_size, "random_state": 0}
                peer = BernoulliRBM(n_hidden, n_iter=n_epochs, **same)
                adam = SparseRBMTransformer(
                    n_hidden, max_iter=n_epochs, preprocessing=None, **same
                )
                sgd = SparseRBMTransformer(**adam.get_params()).set_params(
                    solver="sgd", momentum=0.0, learning_rate_init=0.1, persistent=True
                )
                times = race(*(partial(model.fit, X) for model in (peer, sgd, adam)))
                ratios = times[0] / times[1:]
                yield _name((n_visible, n_hidden)), batch_size, *factors(*ratios)

    report("rbm_speed", ["machine", "batch", "SGD", "Adam"], rows())


def _repeat(n_calls, function, *args):
    for _ in range(n_calls):
        function(*args)


def calls():
    """How many times faster than MLPClassifier's each call is, on pendigits."""
    values, labels = load("pendigits")
    values = (values / values.max()).astype(np.float32)
    same = {"hidden_layer_sizes": (128, 64), "batch_size": 200, "max_iter": 2}
    equal = SRSDNNClassifier(n_networks=1, **same), MLPClassifier(**same)
    defaults = SRSDNNClassifier(random_state=0), MLPClassifier(random_state=0)
    cases = [
        ("fit, defaults", defaults, 200, 1),
        ("partial_fit, equal widths", equal, 200, 50),
        ("predict, equal widths", equal, 1, 200),
        ("predict, equal widths", equal, 200, 100),
        ("predict, equal widths", equal, 10_000, 5),
    ]

    def ratio(container, label, models, n_rows, n_calls):
        method, X = label.split(",")[0], container(values[:n_rows])
        arguments = [X] if method == "predict" else [X, labels[:n_rows]]
        models = [
            m.fit(container(values[:2000]), labels[:2000]) if m in equal else m
            for m in models
        ]
        own, peer = race(
            *(partial(_repeat, n_calls, getattr(m, method), *arguments) for m in models)
        )
        return peer / own

    rows = (
        [
            case[0],
            f"{case[2]:,}",
            *factors(*(ratio(c, *case) for c in CONTAINERS.values())),
        ]
        for case in cases
    )
    report("calls", ["call", "rows", *CONTAINERS], rows)


def threads():
    """How many times faster a default fit is on two threads than on one."""

    def row(name):
        table = read(name)
        X, y, *_ = table.split()
        models = [SRSDNNClassifier(n_jobs=n, random_state=0) for n in (1, 2)]
        one, two = race(*(partial(model.fit, X, y) for model in models), rounds=2)
        return name, *factors(one / two)

    report("threads", ["table", "faster"], map(row, ["telco_churn", "electricity"]))


def start_up():
    """The seconds that a new process takes to import, fit 200 rows and predict."""

    def run(cache, module, name):
        script = (
            "from sklearn.datasets import load_digits\n"
            f"from {module} import {name}\n"
            "X, y = load_digits(return_X_y=True)\n"
            f"{name}().fit(X[:200], y[:200]).predict(X)"
        )
        command = [sys.executable, "-W", "ignore", "-c", script]
        subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)

    with tempfile.TemporaryDirectory() as cache:
        own = partial(run, cache, "sksparse_dnn", "SRSDNNClassifier")
        other = partial(run, cache, "sklearn.neural_network", "MLPClassifier")
        first, (later, peer) = timed(own)[1], race(own, other)
    rows = [
        ["compiling, in the first process", f"{first - later:.1f}"],
        ["a later process", f"{later:.1f}"],
        ["a process with MLPClassifier", f"{peer:.1f}"],
    ]
    report("start_up", ["work", "seconds"], rows)


if __name__ == "__main__":
    main(fine_tuning, silent_units, rbm, calls, threads, start_up)
