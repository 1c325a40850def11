"""New categories, gaps, ranges and columns change nothing until they are trained on."""

import numpy as np
import pandas as pd
import pytest
from helpers import REGRESSORS, small
from numpy.testing import assert_allclose
from scipy import sparse


def grown(model, X, y):
    """Let a model see some rows, with a step too small to move any weight."""
    width = len(model.coefs_[0])
    model.set_params(learning_rate_init=1e-30).partial_fit(X, y)
    assert len(model.coefs_[0]) > width
    return model


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("n_categories", [3, 20])
@pytest.mark.parametrize("weight_sparsity", [0.0, 0.5])
def test_growth_leaves_old_rows_as_they_were(kind, n_categories, weight_sparsity):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    y = X.sum(axis=1)
    X["d"], X["e"] = rng.integers(n_categories, size=(2, 400)).astype(str)
    X = X.assign(d="d" + X["d"], e="e" + X["e"])
    X.loc[:30, "c"] = np.nan
    model = small(kind, weight_sparsity=weight_sparsity).fit(X, y)
    # Known categories would add to the target statistics of the old rows.
    before, new = model.predict(X), X[:40].assign(d="new", e="new", b=20 * X["b"])
    new.loc[:9, ["a", "e"]] = np.nan
    after = grown(model, new, y[:40]).predict(X)
    assert_allclose(after, before, atol=1e-4)


@pytest.mark.parametrize("n_left_empty", [1, 0])
def test_sparse_columns_may_wake_in_any_order(n_left_empty):
    rng = np.random.default_rng(0)
    X = sparse.random_array((600, 5000), density=0.002, format="lil", random_state=rng)
    X[np.arange(5000) % 600, np.arange(5000)] = 1
    X[:, :2] = 0
    y = X @ rng.normal(size=5000)
    model = small(REGRESSORS[0], n_networks=1, max_iter=5).fit(X.tocsr(), y)
    before, new = model.predict(X.tocsr()), X[:20]
    new[:5, n_left_empty:2] = 1
    after = grown(model, new.tocsr(), y[:20]).predict(X.tocsr())
    assert_allclose(after, before, atol=1e-4)
