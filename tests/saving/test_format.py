"""Kernels check no bounds, so a damaged model must never get as far as them."""

import pickle
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import output, small
from saved_models.cases import pairs

from sksparse_dnn import SparseRBMTransformer, SRSDNNClassifier, SRSDNNRegressor
from sksparse_dnn._saving.format import unpack

SAVED = Path(__file__).parents[1] / "saved_models"
MODELS = {
    "classifier": small(SRSDNNClassifier, n_networks=1, weight_sparsity=0.5),
    "quantiles": small(
        SRSDNNRegressor, n_networks=1, loss="quantile", quantile=[0.1, 0.9]
    ),
    "rbm": small(SparseRBMTransformer, persistent=True),
}
#: These parts only describe the training, and no kernel reads them.
DESCRIPTIONS = {"report", "provenance", "settings", "terms", "loss_curve"}


@pytest.fixture(scope="module", params=[*MODELS, "migrated"])
def fitted(request):
    if request.param == "migrated":
        return pickle.loads((SAVED / "v2/pairs.pkl").read_bytes()), pairs().X
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
    y = np.digitize(X.sum(axis=1), [-1, 1])
    X["d"] = [f"d{code}" for code in rng.integers(15, size=300)]
    X["e"] = [f"e{code}" for code in rng.integers(3, size=300)]
    X["b"] = X["b"].clip(0)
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
        if {"fields", "starts", "flagged", "categories"} & set(path) or path[
            -1
        ] == "numbers":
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
        ("concatenates", True),
        ("is_scaled", False),
        ("activation", "swish"),
    ],
)
def test_another_architecture_is_refused(fitted, name, value):
    saved = fitted[0].__getstate__()
    saved["_model"]["members"][0][name] = value
    with pytest.raises(ValueError, match="damaged"):
        SRSDNNClassifier().__setstate__(saved)


@pytest.mark.parametrize("fitted", ["classifier"], indirect=True)
@pytest.mark.parametrize(
    "path, damage",
    [
        ("members", lambda _: []),
        ("layout category_widths", lambda widths: -widths),
        ("layout category_widths", lambda widths: widths + 1),
        ("layout categories", lambda fields: 0 * fields),
        ("layout numbers n_dense", lambda n: n + 1),
        ("layout numbers n_dense", lambda n: n - 1),
        ("layout numbers n_dense", lambda _: -1),
        ("layout numbers table_width", lambda _: -4),
        ("layout numbers table_width", lambda _: 0),
        ("layout numbers scaling", lambda _: None),
        ("layout numbers knots positions", lambda positions: positions[::-1]),
        ("layout numbers knots starts", lambda starts: np.r_[0, 1, starts[2:]]),
        ("layout numbers knots", lambda _: {}),
    ],
)
def test_another_layout_is_refused(fitted, path, damage):
    saved = fitted[0].__getstate__()
    saved["_model"] = unpack(saved["_model"])
    *parents, name = path.split()
    parent = reduce(getitem, parents, saved["_model"])
    parent[name] = damage(parent[name])
    with pytest.raises(ValueError, match="damaged"):
        SRSDNNClassifier().__setstate__(saved)
