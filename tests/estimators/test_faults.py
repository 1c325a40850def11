"""Divergence, global state and memory."""

import pickle
import random
import subprocess
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import CLASSIFIERS, ESTIMATORS, output, small
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info

from sksparse_dnn import SparseRBMTransformer, SparseSemiAutoencoderClassifier


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("parameter", ["learning_rate_init", "pretrain_learning_rate"])
@pytest.mark.parametrize(
    "solver, rate", [("adam", 30), ("adam", 1e3), ("sgd", 1e3), ("sgd", 1e9)]
)
@pytest.mark.parametrize("activation", ["relu", "logistic"])
def test_a_wild_rate_is_named(kind, parameter, solver, rate, activation, digits):
    model = small(kind, solver=solver, activation=activation, **{parameter: rate})
    with pytest.raises(ValueError, match=f"Lower {parameter}"):
        model.set_params(hidden_layer_sizes=(32,), max_iter=25).fit(*digits)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "solver, parameter, rate",
    [
        ("adam", "learning_rate_init", 0.1),
        ("adam", "pretrain_learning_rate", 0.02),
        ("sgd", "learning_rate_init", 0.3),
        ("sgd", "pretrain_learning_rate", 0.02),
    ],
)
@pytest.mark.parametrize("activation", ["relu", "logistic"])
def test_a_high_rate_is_survived(kind, parameter, solver, rate, activation, digits):
    model = small(kind, solver=solver, activation=activation, **{parameter: rate})
    model.set_params(hidden_layer_sizes=(32,), max_iter=25)
    assert model.fit(*digits).score(*digits) > 0.85


@pytest.mark.parametrize("units", ["bernoulli", "gaussian"])
@pytest.mark.parametrize("solver, rate", [("adam", 1e3), ("sgd", 1e3)])
def test_an_rbm_names_a_wild_rate(units, solver, rate, digits):
    model = small(SparseRBMTransformer, visible_units=units, solver=solver)
    with pytest.raises(ValueError, match="Lower learning_rate_init"):
        model.set_params(learning_rate_init=rate).fit(digits[0])


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_weights_that_make_the_loss_jump_are_no_divergence(kind):
    X, y = np.random.default_rng(0).standard_cauchy((40, 60)), np.arange(40) % 3
    for seed in range(12):
        weights = np.random.default_rng(seed).exponential(size=40) ** 3
        model = kind(max_iter=2, random_state=seed).fit(X, y, sample_weight=weights)
        assert np.isfinite(output(model, X)).all()


@pytest.mark.parametrize("seed", [628, 819, 925])
def test_dropout_that_spoils_the_last_batch_is_no_divergence(seed):
    X = np.array([(a, b) for a in (1, 2, 3) for b in (1, 2, 3, 4)])
    y = np.array([1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 2, 2])
    model = SparseSemiAutoencoderClassifier(dropout=(0.05, 0.05), random_state=seed)
    assert model.fit(X, y).score(X, y) == 1


def test_sgd_that_is_stuck_is_reported(digits):
    model = small(activation="logistic", solver="sgd", max_iter=10)
    with pytest.warns(ConvergenceWarning, match="hardly fallen"):
        model.set_params(early_stopping=False).fit(*digits)


def test_a_penalty_that_silences_the_network_is_reported(cancer):
    with pytest.warns(ConvergenceWarning, match="constant"):
        small(tau_l1=1e3, tau_kl=0, early_stopping=False, max_iter=30).fit(*cancer)


def test_a_failed_refit_keeps_the_old_columns(wine):
    X, y = wine
    model = small().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(learning_rate_init=1e9).fit(X[:, :4], y == 1)
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_threads_and_global_state(kind, digits):
    def global_state():
        seeds = pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
        numpy_settings = np.geterr(), np.getbufsize()
        return seeds, numpy_settings, [*warnings.filters], threadpool_info()

    (X, y), before = digits, global_state()
    with np.errstate(all="raise"):
        model = small(kind, max_iter=2).fit(X, y)
        parts = np.array_split(X, 64)
        expected = [output(model, part) for part in parts]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(output, [model] * 64, parts))
    assert_array_equal(np.concatenate(results), np.concatenate(expected))
    assert global_state() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_an_oversized_model_is_refused_under_a_memory_cap():
    script = """
import os
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves addresses
import resource, numpy, sksparse_dnn
resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
for width in (10**6, 20_000):
    try:
        sksparse_dnn.SRSDNNClassifier((width, width)).fit(numpy.eye(4), [0, 1, 0, 1])
    except MemoryError as error:
        print(error)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    )
    assert result.stdout.count("Reduce hidden_layer_sizes") == 2


def peak_bytes(function, *args):
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_memmap_is_never_copied_whole(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (100_000, 300))
    np.random.default_rng(0).random(dtype=np.float32, out=X)
    X, y = np.load(tmp_path / "X.npy", mmap_mode="r"), X[:, 0] > 0.5
    model = small(max_iter=1, pretrain_iter=0, n_networks=1)
    assert peak_bytes(model.fit, X, y) < X.nbytes / 3
    assert peak_bytes(model.predict, X) < X.nbytes / 8


@pytest.mark.parametrize("kind", [*CLASSIFIERS, SparseRBMTransformer])
def test_sparse_rows_are_never_densified_whole(kind):
    X = sparse.random_array((2000, 20_000), density=0.001, format="csr", random_state=0)
    model = small(kind, max_iter=1, batch_size=64, verbose=1)
    assert peak_bytes(model.fit, X, np.arange(2000) % 2) < 80e6
    assert peak_bytes(output, model, X) < 20e6


def test_a_certain_wrong_label_is_no_divergence():
    X = np.random.default_rng(0).normal(size=(400, 3))
    model = small(preprocessing=None).fit(X, X > 0)
    assert np.isfinite(model.partial_fit(1000 * X, X < 0).loss_curve_[-1])
