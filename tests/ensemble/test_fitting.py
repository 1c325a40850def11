"""A member depends on no other member, no worker and no observer."""

from threading import get_ident

import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFIERS, Snapshots, small
from numpy.testing import assert_array_equal
from sklearn.model_selection import ShuffleSplit

from sksparse_dnn import SRSDNNRegressor
from sksparse_dnn._ensemble import fitting
from sksparse_dnn._table.layout import Layout


@pytest.fixture(autouse=True)
def _threads_for_any_work(monkeypatch):
    monkeypatch.setattr(fitting, "_BRIEF_WORK", 0)


@pytest.fixture(scope="module")
def table():
    """Return rows that have enough columns to be screened, and their classes."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 45))).add_prefix("x")
    y = X["x0"] + rng.normal(size=300) > 0
    X.loc[::9, "x1"] = np.nan
    return X.assign(kind=rng.choice([*"abcdef"], 300)), y.to_numpy()


@pytest.fixture(scope="module", params=CLASSIFIERS)
def fit(request, table):
    """Return a function that fits members of several shapes and solvers."""
    X, y = table

    def fit(callbacks=(), **params):
        own = {"hidden_layer_sizes": "auto", "n_networks": 5, "n_jobs": 1}
        own |= {"max_iter": 12, "n_iter_no_change": 2, "dropout": (0.1, 0.1)}
        model = small(request.param, **own | params).set_callbacks(*callbacks)
        return model.fit(X, y, X_unlabeled=X[::3])

    return fit


@pytest.fixture(scope="module")
def expected(fit):
    return fit()


def assert_same_members(model, expected):
    for ours, theirs in zip(
        model._model.members, expected._model.members, strict=False
    ):
        assert ours.settings == theirs.settings
        for own, other in zip(ours.state, theirs.state, strict=True):
            assert_array_equal(own, other)


def assert_same_model(model, expected):
    assert_same_members(model, expected)
    np.testing.assert_equal(model._model.attributes, expected._model.attributes)


@pytest.mark.parametrize("n_networks", [1, 2])
def test_a_member_is_the_same_whatever_follows_it(fit, expected, n_networks):
    assert {each["solver"] for each in expected.member_settings_} == {"muon", "adam"}
    assert_same_members(fit(n_networks=n_networks), expected)


@pytest.mark.parametrize("n_jobs", [2, 3])
def test_threads_change_nothing(fit, expected, n_jobs):
    assert_same_model(fit(n_jobs=n_jobs), expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_callbacks_and_their_snapshots_change_nothing(fit, expected, n_jobs):
    snapshots = Snapshots(n_epochs=None)
    assert_same_model(fit([snapshots], n_jobs=n_jobs), expected)
    assert len(snapshots.models) > 2


def test_progress_bars_change_nothing(fit, expected, capsys):
    assert_same_model(fit(verbose=True), expected)
    assert "fine-tuning" in capsys.readouterr().out


def test_cached_pretraining_changes_nothing(fit, expected, tmp_path, monkeypatch):
    assert_same_model(fit(memory=str(tmp_path)), expected)
    monkeypatch.setattr(fitting, "pretrain", lambda *_: pytest.fail("Not cached."))
    assert_same_model(fit(memory=str(tmp_path)), expected)


@pytest.mark.parametrize("n_fits", [1, 2])
def test_no_validation_target_reaches_a_members_training(table, n_fits):
    X, _ = table
    y = X["x0"].to_numpy().round(1) * 10
    split = next(ShuffleSplit(test_size=0.3, random_state=0).split(X))
    # Exchanging targets keeps their overall mean and spread.
    exchanged = y.copy()
    exchanged[split[1]] = y[split[1][::-1]]
    models = []
    for target in (y, exchanged):
        model = small(SRSDNNRegressor, n_networks=1, max_iter=1, validation=[split])
        model.set_params(warm_start=True)
        for n in range(n_fits):
            # Under other penalties, the earlier epoch doesn't compete.
            model.set_params(tau_l1=1e-4 * n).fit(X, target)
        models.append(model)
    assert_same_members(*models)
    assert models[0].validation_scores_ != models[1].validation_scores_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_target_reaches_an_input(table):
    X, y = table
    layouts = [
        small(max_iter=1, n_networks=1).fit(X, target)._model.layout
        for target in (y, np.roll(y, 1))
    ]
    blocks = [each.encode(each.table.read(X), slice(None)) for each in layouts]
    for first, second in zip(*blocks, strict=True):
        assert_array_equal(first, second)


def test_threads_share_one_copy_of_the_encoded_rows(table, monkeypatch):
    threads = []
    source = Layout.source

    def spy(*args):
        threads.append(get_ident())
        return source(*args)

    monkeypatch.setattr(Layout, "source", spy)
    small(n_jobs=2).fit(*table)
    assert set(threads) == {get_ident()}
