"""What exact zeros cost in accuracy, and what they save in time and size."""

import pickle
from copy import deepcopy
from functools import partial

import numpy as np
from common import main, mnist, race, report
from joblib import Parallel, delayed
from suite import SUITE, evaluate_all, overall_error
from threadpoolctl import threadpool_limits

from sksparse_dnn import SRSDNNClassifier
from sksparse_dnn._core.architecture import Architecture

SHARES = (0.9, 0.95, 0.98)


def network(**params):
    return SRSDNNClassifier(
        (300, 100), **{"n_networks": 1, "tau_l1": 0, "random_state": 0, **params}
    )


def _cut(model, share):
    """Keep the largest hidden weights of a fitted model, in one shot.

    The estimators only prune gradually, so this baseline edits the fitted state.
    """
    model = deepcopy(model)
    state = model._model["state"]
    n_weights = Architecture(**model._model["architecture"]).n_hidden_weights
    sizes = np.abs(state["parameters"][:, :n_weights])
    state["mask"] = (sizes > np.quantile(sizes, share)).astype(np.float32)
    for name in ("parameters", "first_moment", "second_moment"):
        state[name][:, :n_weights] *= state["mask"]
    model._model["weight_sparsity"] = share
    return model.set_params(weight_sparsity=share, warm_start=True)


def _gradual(share):
    X, y, X_test, y_test = mnist()
    return 100 * network(weight_sparsity=share, max_iter=24).fit(X, y).score(
        X_test, y_test
    )


def _cut_and_retrained(**params):
    X, y, X_test, y_test = mnist()
    dense = network(max_iter=16, **params).fit(X, y)
    retrained = (_cut(dense, s).set_params(max_iter=8, tau_l1=0) for s in SHARES)
    return [100 * model.fit(X, y).score(X_test, y_test) for model in retrained]


def accuracy():
    """MNIST accuracy of 784-300-100-10; one seed."""
    l1 = [{"l1_target": "weights", "tau_l1": strength} for strength in (2e-5, 1e-4)]
    jobs = [delayed(_cut_and_retrained)(**params) for params in [{}, *l1]]
    jobs += [delayed(_gradual)(share) for share in (0.0, *SHARES)]
    one_shot, weak, strong, dense, *ours = Parallel(-1, batch_size=1)(jobs)
    columns = np.array([[dense] * 3, ours, one_shot, np.maximum(weak, strong)])
    rows = (
        [f"{share:.0%}", *map("{:.2f}".format, row)]
        for share, row in zip(SHARES, columns.T, strict=True)
    )
    report("pruning", ["zeros", "dense", "weight_sparsity", "one shot", "L1"], rows)


def tables():
    """The suite's error as weights are pruned."""
    shares = (0.0, 0.9, 0.98)
    models = [SRSDNNClassifier(weight_sparsity=s, random_state=0) for s in shares]
    errors = evaluate_all(models, SUITE)[:, :, 0]
    genes = [SUITE.index(name) for name in ("colon", "leukemia", "prostate_ge")]
    rows = (
        [f"{share:.0%}", f"{overall_error(e):.3f}", f"{overall_error(e[genes]):.3f}"]
        for share, e in zip(shares, errors, strict=True)
    )
    report("pruning_tables", ["zeros", "all 20 sets", "the 3 gene sets"], rows)


def savings():
    """Against the dense 784-300-100-10: predict on 60,000 rows, and the pickle."""
    X, y, *_ = mnist()
    X64 = X.astype(np.float64)

    def rows():
        for preprocessing in (None, "auto"):
            dense, *pruned = models = [
                network(
                    weight_sparsity=share, max_iter=3, preprocessing=preprocessing
                ).fit(X[::6], y[::6])
                for share in (0.0, *SHARES)
            ]
            ratios = []
            for data, n_threads in [(X, 1), (X64, 1), (X, None)]:
                with threadpool_limits(n_threads):
                    times = race(*(partial(m.predict, data) for m in models), rounds=2)
                ratios.append(times[0] / times[1:])
            ratios.append(
                [len(pickle.dumps(dense)) / len(pickle.dumps(m)) for m in pruned]
            )
            for share, row in zip(SHARES, np.transpose(ratios), strict=True):
                yield preprocessing, f"{share:.0%}", *map("{:.1f}×".format, row)

    header = ["preprocessing", "zeros", "float32, 1 thread", "float64, 1 thread"]
    report(
        "pruning_savings", [*header, "float32, all threads", "smaller pickle"], rows()
    )


if __name__ == "__main__":
    main(accuracy, tables, savings)
