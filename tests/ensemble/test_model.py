import layouts
import naive
import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFIERS, small
from numpy.testing import assert_allclose
from scipy.special import softmax

from sksparse_dnn._core.inference import PrunedNetwork


def compacted(model):
    """Return the pruned networks that a model has made so far."""
    made = [n for member in model._model.members for n in member._compiled.values()]
    return [network for network in made if isinstance(network, PrunedNetwork)]


def through_both_networks(model, X):
    """Return the probabilities of all rows at once, and of a few at a time."""
    # Measuring the importances in fit may have made some.
    for member in model._model.members:
        member._compiled.clear()
    few = [model.predict_proba(X[start : start + 18]) for start in range(0, len(X), 18)]
    assert not compacted(model)
    many = model.predict_proba(X)
    assert compacted(model)
    return many, np.vstack(few)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("n_networks", [1, 2])
def test_many_rows_go_through_a_compact_pruned_network(kind, n_networks, digits):
    X, y = digits
    model = small(
        kind, hidden_layer_sizes=(200, 100), weight_sparsity=0.97, n_networks=n_networks
    )
    assert_allclose(*through_both_networks(model.fit(X, y), X), atol=1e-12)
    pruned = compacted(model)[0]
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


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_members_of_different_shapes_are_averaged(kind, wine):
    X, y = wine
    model = small(kind, hidden_layer_sizes="auto", n_networks=4, max_iter=3).fit(X, y)
    members = model._model.members
    assert len({member.architecture.widths for member in members}) > 2
    block = layouts.encoded(model._model.layout, X)
    scores, responses = zip(
        *(naive.forward(m.architecture, m.state.parameters, block) for m in members),
        strict=True,
    )
    expected = softmax(scores, axis=2).mean(axis=0)
    assert_allclose(model.predict_proba(X), expected, atol=1e-5)
    assert_allclose(model.transform(X), responses[0][-1], atol=1e-5)
