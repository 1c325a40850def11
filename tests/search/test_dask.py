"""Searches and ensembles on a real cluster, which the test starts on loopback."""

import os
import uuid

import cloudpickle
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from helpers import CLASSIFIERS, mixed_table, small
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification

from sksparse_dnn import SparsitySearchCV
from sksparse_dnn._core.training.loop import Trainer
from sksparse_dnn._threads import has_remote_workers

GRID = {"lambda_kl": [0, 0.3], "tau_l1": [0, 0.01]}


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        # It serves HTTP even without a dashboard, and its usual port may be taken.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def data():
    return make_classification(2000, 200, random_state=0)


def scores(data, scoring="neg_log_loss", n_jobs=-1):
    search = SparsitySearchCV(small(max_iter=2), GRID, scoring=scoring, n_jobs=n_jobs)
    return (
        search.set_params(refit=False, error_score="raise")
        .fit(*data)
        .cv_results_["mean_test_score"]
    )


def fragile_scorer(directory, crash):
    """Return a scorer that may kill one worker, after some jobs are done."""

    def scorer(model, X, y):
        (directory / f"call-{uuid.uuid4()}").touch()
        if crash and len(list(directory.glob("call-*"))) >= 8:
            try:
                (directory / "crashed").touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os._exit(1)
        return model.predict_proba(X)[np.arange(len(y)), y].mean()

    return scorer


def test_scores_are_the_local_ones_and_data_is_sent_once(client, data, monkeypatch):
    task_sizes, scattered = [], []
    submit, scatter = client.submit, client.scatter

    def spy_on_submit(function, **arguments):
        task_sizes.append(len(cloudpickle.dumps(arguments)))
        return submit(function, **arguments)

    def spy_on_scatter(value, **options):
        scattered.append(value is data[0])
        return scatter(value, **options)

    monkeypatch.setattr(client, "submit", spy_on_submit)
    monkeypatch.setattr(client, "scatter", spy_on_scatter)
    with joblib.parallel_config(backend="dask"):
        remote = scores(data)
    assert_array_equal(remote, scores(data, n_jobs=1))
    assert len(task_sizes) > 1 and max(task_sizes) < data[0].nbytes / 10
    assert sum(scattered) == 1


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("n_networks", [1, 6])
def test_members_are_fitted_on_the_workers_as_on_one_thread(
    client, kind, n_networks, monkeypatch
):
    X, y = mixed_table()
    model = small(kind, hidden_layer_sizes="auto", n_networks=n_networks, max_iter=5)
    local = clone(model).set_params(n_jobs=1).fit(X, y)

    def refuse(*_):
        raise AssertionError("A member was trained in the client's process.")

    # The workers are other processes, which this doesn't reach.
    monkeypatch.setattr(Trainer, "run_epoch", refuse)
    with get_task_stream(client) as stream, joblib.parallel_config(backend="dask"):
        remote = model.fit(X, y)
    workers = {task["worker"] for task in stream.data}
    assert len(workers) == min(n_networks, 2)
    assert_array_equal(remote.predict_proba(X), local.predict_proba(X))
    assert remote.validation_loss_curve_ == local.validation_loss_curve_
    assert remote.member_settings_ == local.member_settings_


def test_a_fit_inside_a_task_keeps_its_members_on_that_worker(client):
    with joblib.parallel_config(backend="dask"):
        assert has_remote_workers()
        tasks = (joblib.delayed(has_remote_workers)() for _ in range(4))
        assert not any(joblib.Parallel(-1)(tasks))


def test_survives_the_loss_of_a_worker(client, data, tmp_path):
    with joblib.parallel_config(backend="dask"):
        remote = scores(data, fragile_scorer(tmp_path, crash=True))
    assert (tmp_path / "crashed").exists()
    assert_array_equal(remote, scores(data, fragile_scorer(tmp_path, False), 1))
