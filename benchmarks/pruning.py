"""What exact zeros cost in accuracy, and what they save in time and size."""

import pickle
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
from common import factors, main, mnist, race, report
from joblib import Parallel, delayed
from suite import GENES, SUITE, evaluate_all, overall_error
from threadpoolctl import threadpool_limits

from sksparse_dnn import SRSDNNClassifier
from sksparse_dnn._core.training.pruning import count_of

SHARES = (0.9, 0.95, 0.98, 0.988)


def network(**params):
    return SRSDNNClassifier(
        (300, 100), **{"n_networks": 1, "tau_l1": 0, "random_state": 0, **params}
    )


def _cut(model, share):
    """Keep the largest hidden weights of a fitted model, in one shot.

    The estimators only prune gradually, so this baseline edits the fitted state.
    """
    model = deepcopy(model)
    (member,) = model._model.members
    state = member.state.copy()
    sizes = np.abs(state.parameters[: member.architecture.sections.hidden_weights])
    mask = sizes.argsort().argsort() >= count_of(share, len(sizes))
    for values in (state.parameters, state.first_moment, state.second_moment):
        values[: len(mask)] *= mask
    members = [replace(member, state=state._replace(mask=mask))]
    model._commit(replace(model._model, members=members))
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
    columns = np.array(
        [[dense] * len(SHARES), ours, one_shot, np.maximum(weak, strong)]
    )
    rows = (
        [f"{share:.1%}", *map("{:.2f}".format, row)]
        for share, row in zip(SHARES, columns.T, strict=True)
    )
    report("pruning", ["zeros", "dense", "weight_sparsity", "one shot", "L1"], rows)


def tables():
    """The suite's error as weights are pruned."""
    shares = (0.0, 0.9, 0.98)
    models = [SRSDNNClassifier(weight_sparsity=s, random_state=0) for s in shares]
    errors = evaluate_all(models, SUITE)[:, :, 0]
    genes = [SUITE.index(name) for name in GENES]
    rows = (
        [f"{share:.0%}", f"{overall_error(e):.3f}", f"{overall_error(e[genes]):.3f}"]
        for share, e in zip(shares, errors, strict=True)
    )
    report("pruning_tables", ["zeros", "all 20 sets", "the 3 gene sets"], rows)


def savings():
    """Against the dense 784-300-100-10: predict on 60,000 rows, and the pickle."""
    digits, y, *_ = mnist()
    # A pruned network needn't read a blank border, so one set of images has none.
    background = np.random.default_rng(0).random(digits.shape, np.float32) / 2
    images = {"MNIST": digits, "on a noisy background": np.maximum(digits, background)}

    def rows():
        for name, X in images.items():
            models = [
                network(weight_sparsity=share, max_iter=3).fit(X[::6], y[::6])
                for share in (0.0, *SHARES)
            ]
            costs = []
            for n_threads in (1, None):
                with threadpool_limits(n_threads):
                    costs.append(race(*(partial(m.predict, X) for m in models)))
            dense, *pruned = np.transpose(
                [*costs, [len(pickle.dumps(m)) for m in models]]
            )
            for share, cost in zip(SHARES, pruned, strict=True):
                yield name, f"{share:.1%}", *factors(*(dense / cost))

    header = ["images", "zeros", "faster, 1 thread", "faster, all threads"]
    report("pruning_savings", [*header, "smaller pickle"], rows())


if __name__ == "__main__":
    main(accuracy, tables, savings)
