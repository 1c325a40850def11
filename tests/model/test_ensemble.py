import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFIERS, small
from numpy.testing import assert_allclose


def through_both_networks(model, X):
    """Return the probabilities of all rows at once, and of a few at a time."""
    assert not any("pruned" in key for key in model._model._networks)
    few = [model.predict_proba(X[start : start + 18]) for start in range(0, len(X), 18)]
    assert not any("pruned" in key for key in model._model._networks)
    many = model.predict_proba(X)
    assert any("pruned" in key for key in model._model._networks)
    return many, np.vstack(few)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("n_networks", [1, 2])
def test_many_rows_go_through_a_compact_pruned_network(kind, n_networks, digits):
    X, y = digits
    model = small(
        kind, hidden_layer_sizes=(200, 100), weight_sparsity=0.97, n_networks=n_networks
    )
    assert_allclose(*through_both_networks(model.fit(X, y), X), atol=1e-12)
    pruned = model._model._pruned(0, X.dtype)
    assert len(pruned.biases) < 300 and len(pruned.inputs) < len(model.coefs_[0])
    # The first layer, too, has units that reach no output.
    _, second, output = model.coefs_
    assert second[:200, output.any(axis=1)].any(axis=1).sum() < 200


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_pruned_network_reads_every_kind_of_input(kind, dtype):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)).astype(dtype), columns=["a", "b"])
    codes = rng.integers(15, size=300)
    y = X.sum(axis=1) + codes % 2 > 0.5
    X["c"], X.loc[::9, "a"] = [f"c{code}" for code in codes], np.nan
    model = small(kind, hidden_layer_sizes=(200, 100), weight_sparsity=0.95).fit(X, y)
    X[["a", "b"]] *= 3
    X.loc[::7, "c"], X.loc[::11, "c"] = "unseen", None
    atol = 100 * np.finfo(dtype).eps
    assert_allclose(*through_both_networks(model, X), atol=atol)
