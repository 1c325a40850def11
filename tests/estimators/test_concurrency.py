"""Threads, processes, Ctrl-C and the cache of compiled code."""

import _thread
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import helpers
import joblib
import numba
import numpy as np
import pytest
from helpers import CLASSIFIERS, ESTIMATORS, REGRESSORS, output, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_info, threadpool_limits

import sksparse_dnn
from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.noise import shuffle

#: Only a hang takes this many seconds.
HANG = 180


@pytest.fixture
def two_threads(cancer):
    """Lift the suite's limit of one thread, once all libraries are loaded."""
    small(max_iter=1).fit(*cancer)
    with threadpool_limits(2):
        yield


@pytest.mark.parametrize("kind", [*CLASSIFIERS, *REGRESSORS])
def test_the_result_does_not_depend_on_n_jobs(kind, cancer, two_threads):
    X, y = cancer
    first, *others = (
        small(kind, n_networks=3, dropout=0.1, n_jobs=n_jobs)
        .fit(X, y)
        .partial_fit(X, y)
        for n_jobs in (1, 2, 5, -1, None)
    )
    for other in others:
        assert_array_equal(output(other, X), output(first, X))
        assert other.loss_curve_ == first.loss_curve_


def test_overlapping_fits_agree_and_restore_the_thread_limits(cancer, two_threads):
    X, y = cancer
    models = [small(kind, max_iter=n) for n in (2, 9) for kind in ESTIMATORS]
    limits = threadpool_info()
    expected = [output(clone(model).fit(X, y), X) for model in models]
    assert threadpool_info() == limits
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda model: output(model.fit(X, y), X), models, timeout=HANG)
        for ours, alone in zip(found, expected, strict=True):
            assert_array_equal(ours, alone)
    assert threadpool_info() == limits


def test_a_failed_fit_leaves_no_thread_and_restores_the_limits(cancer, two_threads):
    threads, limits = set(threading.enumerate()), threadpool_info()
    with pytest.raises(ValueError, match="diverged"):
        small(n_networks=4, learning_rate_init=1e9).fit(*cancer)
    assert set(threading.enumerate()) <= threads
    assert threadpool_info() == limits


class ThreadWatch(FitCallback):
    def __init__(self):
        self.callers, self.alive = set(), set()

    def on_fit_task_end(self, estimator, context):
        self.callers.add(threading.current_thread())
        self.alive.update(threading.enumerate())


def test_callbacks_run_on_the_calling_thread(cancer, two_threads):
    watch = ThreadWatch()
    small(n_networks=4).set_callbacks(watch).fit(*cancer)
    assert watch.callers == {threading.current_thread()}


def test_a_limit_of_one_thread_is_obeyed(cancer):
    watch, threads = ThreadWatch(), set(threading.enumerate())
    with threadpool_limits(1):
        small(n_networks=4).set_callbacks(watch).fit(*cancer)
    assert len(watch.alive - threads) <= 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_fit_after_a_fork(cancer, two_threads):
    X, y = cancer
    model = small(max_iter=5).fit(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(clone(model).fit, (X, y)).get(HANG)
    assert_array_equal(child.predict_proba(X), model.predict_proba(X))


def test_fits_in_joblibs_workers(cancer):
    X, y = cancer
    model = small(max_iter=5).fit(X, y)
    fits = [joblib.delayed(clone(model).fit)(X, y) for _ in range(2)]
    for other in joblib.Parallel(2, timeout=HANG)(fits):
        assert_array_equal(other.predict_proba(X), model.predict_proba(X))


def test_predict_never_mixes_two_models_while_another_thread_refits():
    X = np.random.default_rng(0).normal(size=(40, 4))
    old, new = (X, X[:, 0] > 0), (X + 100, X[:, 0] < 0)
    model = small(max_iter=1, n_networks=1, pretrain_iter=0)
    valid = [model.fit(*data).predict_proba(X).tolist() for data in (old, new)]
    answers, calls_left = [], 0

    # The refit happens at each call in turn, where a thread switch could.
    def refit_in_time(frame, event, argument):
        nonlocal calls_left
        if event == "call" and (calls_left := calls_left - 1) == 0:
            model.fit(*new)

    while calls_left <= 0:
        model.fit(*old)
        calls_left = len(answers) + 1
        sys.setprofile(refit_in_time)
        try:
            answer = model.predict_proba(X)
        finally:
            sys.setprofile(None)
        answers.append(answer.tolist())
    assert [index for index, answer in enumerate(answers) if answer not in valid] == []
    assert answers[0] != answers[-1]


@contextmanager
def interrupted():
    """Press Ctrl-C soon, and expect it to end the block."""
    # A process that was started in the background ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, _thread.interrupt_main)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("call", ["first fit", "fit", "warm start", "partial_fit"])
def test_ctrl_c_leaves_the_estimator_as_it_was(kind, call, two_threads):
    X = np.random.default_rng(0).normal(size=(300_000, 4))
    y = X[:, 0] > 0
    model = kind(max_iter=1, warm_start=call == "warm start", random_state=0)
    model.fit(X[:300], y[:300]).set_params(batch_size=1, max_iter=10)
    if call == "first fit":
        model = clone(model)
    before = pickle.dumps(model)
    threads, limits = set(threading.enumerate()), threadpool_info()
    with interrupted():
        if call == "partial_fit":
            model.partial_fit(X, y)
        else:
            model.fit(X[:30_000], y[:30_000])
    assert pickle.dumps(model) == before
    assert set(threading.enumerate()) <= threads
    assert threadpool_info() == limits
    if call == "first fit":
        with pytest.raises(NotFittedError):
            output(model, X)


def run_python(script, package=Path(sksparse_dnn.__file__).parent, **variables):
    """Return what a new process prints."""
    path = os.pathsep.join([str(package.parent), str(Path(helpers.__file__).parent)])
    return subprocess.check_output(
        [sys.executable, "-P", "-c", script],
        env=os.environ | {"PYTHONPATH": path} | variables,
        text=True,
        timeout=HANG,
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs setitimer")
def test_ctrl_c_is_answered_within_an_epoch():
    # The epoch would take many times as long as a hang.
    script = """
import signal, numpy
from helpers import small
from sklearn.callback import FitCallback

class Alarm(FitCallback):
    def on_fit_task_begin(self, estimator, context):
        if context.task_name == "fine-tuning":
            signal.setitimer(signal.ITIMER_REAL, 0.5)

signal.signal(signal.SIGALRM, signal.default_int_handler)
X = numpy.random.default_rng(0).normal(size=(1_000_000, 2))
model = small(batch_size=1, max_iter=1, pretrain_iter=0, activation="tanh")
model.fit(X[:300], X[:300, 0] > 0).set_params(hidden_layer_sizes=(1500, 1500))
try:
    model.set_callbacks(Alarm()).fit(X, X[:, 0] > 0)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert run_python(script).strip() == "interrupted"


FIT = """
import numpy, helpers, sksparse_dnn
X = numpy.eye(4)
model = helpers.small(max_iter=2, pretrain_iter=0).fit(X, [0, 1, 0, 1])
print(sksparse_dnn.__file__, *model.predict_proba(X)[:, 0], sep="\\n")
"""


def assert_fitted_alike(printed):
    model = small(max_iter=2, pretrain_iter=0).fit(np.eye(4), [0, 1, 0, 1])
    found = np.array(printed.splitlines()[1:], float)
    assert_allclose(found, model.predict_proba(np.eye(4))[:, 0], rtol=1e-5)


def test_a_fit_where_no_cache_folder_can_be_written(tmp_path):
    package = tmp_path / "sksparse_dnn"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sksparse_dnn.__file__).parent, package, ignore=ignore)
    # A file in a folder's place stops even a superuser, as permissions would not.
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    names = ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "LOCALAPPDATA"]
    blocked = dict.fromkeys(names, str(package / "__pycache__" / "cache"))
    printed = run_python(FIT, package, **blocked)
    assert printed.startswith(str(package))
    assert_fitted_alike(printed)


def test_several_processes_fill_one_empty_cache_at_once(tmp_path):
    def fit(_):
        return run_python(FIT, NUMBA_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(2) as pool:
        at_once = list(pool.map(fit, range(2)))
    for printed in [*at_once, fit("from the cache")]:
        assert_fitted_alike(printed)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_file_is_written_again(suffix, kept, tmp_path, monkeypatch):
    def shuffled():
        rows = np.arange(9)
        entry_point(shuffle.__wrapped__)(rows, 0, 0)
        return rows

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    expected, (path,) = shuffled(), tmp_path.rglob(f"*.{suffix}")
    size = path.stat().st_size
    path.write_bytes(path.read_bytes()[: int(kept * size)])
    assert_array_equal(shuffled(), expected)
    assert path.stat().st_size > 0.9 * size


def test_a_full_disk_only_costs_the_cache(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(os, "replace", full)
    entry_point(shuffle.__wrapped__)(rows := np.arange(9), 0, 0)
    assert sorted(rows) == [*range(9)] != rows.tolist()
