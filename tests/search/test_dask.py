"""A search on a real cluster, which the test starts on loopback."""

import os
import uuid

import cloudpickle
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import small
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification

from sksparse_dnn import SparsitySearchCV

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


def test_survives_the_loss_of_a_worker(client, data, tmp_path):
    with joblib.parallel_config(backend="dask"):
        remote = scores(data, fragile_scorer(tmp_path, crash=True))
    assert (tmp_path / "crashed").exists()
    assert_array_equal(remote, scores(data, fragile_scorer(tmp_path, False), 1))
