"""Speed on the same work as the peers: architecture, batch size and epochs."""

from functools import partial
from itertools import pairwise

import numpy as np
import torch
from common import main, race, report
from sklearn.datasets import make_classification
from sklearn.neural_network import BernoulliRBM, MLPClassifier

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier

#: Each network's widths, with its rows and epochs.
NETWORKS = [
    ((30, 32, 16, 2), 4096, 20),
    ((54, 128, 64, 7), 8192, 8),
    ((784, 500, 200, 10), 8192, 3),
]


def problem(widths, n_rows):
    X, y = make_classification(
        n_rows, widths[0], n_informative=20, n_classes=widths[-1], random_state=0
    )
    return (X / X.std(axis=0)).astype(np.float32), y


def ours(widths, batch_size, n_epochs, activation="relu"):
    """One network with the sparsity penalties on, and nothing that the peers lack."""
    return SRSDNNClassifier(
        widths[1:-1],
        activation=activation,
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


def mlp(widths, batch_size, n_epochs, activation="relu"):
    return MLPClassifier(
        widths[1:-1],
        activation=activation,
        batch_size=batch_size,
        max_iter=n_epochs,
        n_iter_no_change=n_epochs,
        random_state=0,
    )


def torch_loop(widths, batch_size, n_epochs, activation, X, y):
    """Fused Adam, no DataLoader, and no sparsity penalty to compute."""
    unit = {"relu": torch.nn.ReLU, "logistic": torch.nn.Sigmoid}[activation]
    layers = [m for pair in pairwise(widths) for m in (torch.nn.Linear(*pair), unit())]
    network = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    X, y = torch.from_numpy(X), torch.from_numpy(y)
    for _ in range(n_epochs):
        for rows in torch.randperm(len(y)).split(batch_size):
            optimizer.zero_grad()
            scores = network(X.index_select(0, rows))
            torch.nn.functional.cross_entropy(scores, y[rows]).backward()
            optimizer.step()


def bare_products(widths, batch_size, n_steps):
    weights = [np.full(pair, 0.01, np.float32) for pair in pairwise(widths)]
    gradients = [w.copy() for w in weights]
    values = [np.ones((batch_size, width), np.float32) for width in widths]
    outputs = [v.copy() for v in values]
    for _ in range(n_steps):
        for layer, w in enumerate(weights):
            np.matmul(values[layer], w, out=outputs[layer + 1])
            np.matmul(values[layer].T, values[layer + 1], out=gradients[layer])
            if layer:
                np.matmul(values[layer + 1], w.T, out=outputs[layer])


def _name(widths):
    return "-".join(map(str, widths))


def fine_tuning():
    """How many times faster a whole fit is than each peer's."""

    def rows():
        for widths, n_rows, n_epochs in NETWORKS:
            X, y = problem(widths, n_rows)
            X64 = X.astype(np.float64)
            settings = [(32, "relu"), (128, "relu"), (512, "relu"), (128, "logistic")]
            for batch_size, activation in settings:
                work = (widths, batch_size, n_epochs, activation)
                own, own64, peer, peer64, loop, bare = race(
                    partial(ours(*work).fit, X, y),
                    partial(ours(*work).fit, X64, y),
                    partial(mlp(*work).fit, X, y),
                    partial(mlp(*work).fit, X64, y),
                    partial(torch_loop, *work, X, y),
                    partial(bare_products, *work[:2], n_epochs * n_rows // batch_size),
                    rounds=4,
                )
                ratios = peer / own, peer64 / own64, loop / own, own / bare
                yield (
                    _name(widths),
                    activation,
                    batch_size,
                    *map("{:.2f}×".format, ratios),
                )

    header = ["network", "units", "batch", "MLPClassifier float32"]
    header += ["MLPClassifier float64", "PyTorch", "our time / bare products"]
    report("fine_tuning", header, rows())


def rbm():
    """How many times faster a fit is than BernoulliRBM's, with penalties on."""

    def rows():
        rng = np.random.default_rng(0)
        for n_visible, n_hidden, n_epochs in [(64, 100, 10), (784, 256, 2)]:
            X = (rng.random((5120, n_visible)) < 0.2).astype(np.float32)
            X64 = X.astype(np.float64)
            for batch_size in (10, 64, 256):
                same = {"batch_size": batch_size, "random_state": 0}
                peer = BernoulliRBM(n_hidden, n_iter=n_epochs, **same)
                adam = SparseRBMTransformer(
                    n_hidden, max_iter=n_epochs, preprocessing=None, **same
                )
                sgd = SparseRBMTransformer(**adam.get_params()).set_params(
                    solver="sgd", momentum=0.0, learning_rate_init=0.1, persistent=True
                )
                fits = [
                    partial(model.fit, data)
                    for model in (peer, sgd, adam)
                    for data in (X, X64)
                ]
                times = race(*fits, rounds=4).reshape(3, 2)
                ratios = (times[0] / times[1:]).ravel()
                yield (
                    f"{n_visible}-{n_hidden}",
                    batch_size,
                    *map("{:.2f}×".format, ratios),
                )

    header = ["machine", "batch", "SGD float32", "SGD float64"]
    report("rbm_speed", [*header, "Adam float32", "Adam float64"], rows())


def prediction():
    """How many times faster predict is than MLPClassifier's."""

    def rows():
        for widths, _, _ in NETWORKS:
            X, y = problem(widths, 2000)
            ratios = []
            for n_rows, n_calls in [(1, 1000), (100_000, 1)]:
                for dtype in (np.float32, np.float64):
                    new = np.resize(X.astype(dtype), (n_rows, widths[0]))
                    models = [
                        m(widths, 200, 2).fit(X.astype(dtype), y) for m in (ours, mlp)
                    ]
                    own, peer = race(
                        *(partial(_predict, m, new, n_calls) for m in models)
                    )
                    ratios.append(f"{peer / own:.2f}×")
            yield _name(widths), *ratios

    header = ["network", "1 row, float32", "1 row, float64"]
    report("prediction", [*header, "100,000, float32", "100,000, float64"], rows())


def _predict(model, X, n_calls):
    for _ in range(n_calls):
        model.predict(X)


if __name__ == "__main__":
    main(fine_tuning, rbm, prediction)
