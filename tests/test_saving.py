import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from helpers import ESTIMATORS, mixed_table, output, small
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sksparse_dnn import _persistence

SAVED = Path(__file__).parent / "saved_models"


@pytest.fixture(params=ESTIMATORS)
def model(request):
    return small(request.param, categorical_features=[2]).fit(*mixed_table())


def test_round_trips(model, tmp_path):
    X, y = mixed_table()
    joblib.dump(model, tmp_path / "model")
    copies = [
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
        skops.io.loads(
            skops.io.dumps(model), trusted=[f"sksparse_dnn.{type(model).__name__}"]
        ),
    ]
    before, after = output(model, X), output(model.partial_fit(X, y), X)
    for copy in copies:
        assert_array_equal(output(copy, X), before)
        assert_array_equal(output(copy.partial_fit(X, y), X), after)


def test_a_saved_model_holds_only_plain_data(model):
    modules = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(model))).load()
    assert {module for module in modules if not module.startswith("numpy")} == {
        "sksparse_dnn"
    }


def test_a_saved_model_holds_no_rows():
    X = np.random.default_rng(0).normal(size=(20_000, 4))
    few, many = (
        pickle.dumps(small(max_iter=1).fit(x, x[:, 0] > 0)) for x in (X[:500], X)
    )
    assert len(many) < 1.1 * len(few)


@pytest.mark.parametrize("version", range(1, _persistence.FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_models_of_every_format_load_whole(version, kind):
    X, y = mixed_table()
    path = SAVED / f"v{version}" / f"{kind.__name__}.pkl"
    model = pickle.loads(path.read_bytes())
    assert_allclose(output(model, X), np.load(path.with_suffix(".npy")), atol=1e-6)
    fresh = clone(model).fit(X, y)
    assert vars(model).keys() == vars(fresh).keys()
    assert model.partial_fit(X, y).n_iter_ == fresh.n_iter_ + 1


def test_a_newer_format_is_refused(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_persistence, "FORMAT_VERSION", 99)
        saved = pickle.dumps(model)
    with pytest.raises(ValueError, match="format version 99, by a newer release"):
        pickle.loads(saved)
