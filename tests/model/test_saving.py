"""Kernels check no bounds, so a damaged model must never get as far as them."""

from copy import deepcopy
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest
from helpers import output, small

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier, SRSDNNRegressor
from sksparse_dnn._model.packing import unpack

MODELS = {
    "classifier": small(SRSDNNClassifier, n_networks=1, weight_sparsity=0.5),
    "quantiles": small(
        SRSDNNRegressor, n_networks=1, loss="quantile", quantile=[0.1, 0.9]
    ),
    "rbm": small(SparseRBMTransformer, persistent=True),
}
#: These parts only describe the training, and no kernel reads them.
DESCRIPTIONS = {"report", "provenance", "objective", "loss_curve"}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    y = np.digitize(X.sum(axis=1), [-1, 1])
    X["d"] = [f"d{code}" for code in rng.integers(15, size=300)]
    X["e"] = [f"e{code}" for code in rng.integers(3, size=300)]
    X.loc[::9, ["a", "e"]] = np.nan
    return MODELS[request.param].fit(X, y), X


def arrays(value, path=()):
    """Yield the path of each array in some plain data, and the array."""
    if isinstance(value, np.ndarray) and value.size:
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in DESCRIPTIONS:
                yield from arrays(item, (*path, key))


def accepted(model, X, damage):
    """Return the paths of the arrays that load and predict after some damage."""
    saved, paths = model.__getstate__(), []
    saved["_model"] = unpack(saved["_model"])
    for path, array in arrays(saved["_model"]):
        if (value := damage(path, array)) is None:
            continue
        damaged, loaded = deepcopy(saved), object.__new__(type(model))
        reduce(getitem, path[:-1], damaged["_model"])[path[-1]] = value
        try:
            loaded.__setstate__(damaged)
        except ValueError:
            continue
        output(loaded, X)
        paths.append(path)
    return paths


def test_an_undamaged_model_is_accepted(fitted):
    assert len(accepted(*fitted, lambda _, array: array)) > 20


@pytest.mark.parametrize("index", [np.s_[..., :-1], None], ids=["shorter", "deeper"])
def test_an_array_of_another_shape_is_refused(fitted, index):
    assert not accepted(*fitted, lambda _, array: array[index])


@pytest.mark.parametrize("index", [-1, 10**6])
def test_an_index_out_of_range_is_refused(fitted, index):
    def damage(path, array):
        if {"fields", "starts", "flagged", "codes"} & set(path):
            return np.append(array.ravel()[:-1], index).reshape(array.shape)

    assert not accepted(*fitted, damage)


def test_weights_that_are_not_finite_are_refused(fitted):
    def damage(path, array):
        return np.nan * array if "parameters" in path else None

    assert not accepted(*fitted, damage)


@pytest.mark.parametrize("fitted", ["classifier"], indirect=True)
@pytest.mark.parametrize(
    "name, value",
    [
        ("hidden", []),
        ("hidden", [16, 9]),
        ("hidden", [-16, 8]),
        ("n_statistics", -1),
        ("n_statistics", 0),
        ("concatenates", True),
        ("is_scaled", False),
        ("members", []),
        ("activation", "swish"),
    ],
)
def test_another_architecture_is_refused(fitted, name, value):
    saved = fitted[0].__getstate__()
    saved["_model"] = saved["_model"] | {name: value}
    with pytest.raises(ValueError, match=r"damaged|don't fit"):
        SRSDNNClassifier().__setstate__(saved)
