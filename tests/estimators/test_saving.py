import io
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from helpers import ESTIMATORS, mixed_table, output, small
from numpy.testing import assert_allclose, assert_array_equal
from saved_models.cases import CASES, attributes, outputs
from sklearn.base import clone

from sksparse_dnn import SRSDNNRegressor

SAVED = Path(__file__).parents[1] / "saved_models"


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


@pytest.mark.parametrize("solver", ["muon", "adam", "sgd"])
@pytest.mark.parametrize("weight_sparsity", [0, 0.5])
def test_a_warm_start_is_the_same_after_saving(solver, weight_sparsity):
    X, y = mixed_table()
    model = SRSDNNRegressor(
        solver=solver,
        weight_sparsity=weight_sparsity,
        categorical_features=[2],
        n_networks=3,
        max_iter=4,
        warm_start=True,
        random_state=0,
    ).fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.member_settings_ == model.member_settings_
    assert len({own["hidden_layer_sizes"] for own in copy.member_settings_}) > 1
    assert_array_equal(copy.fit(2 * X, y).predict(X), model.fit(2 * X, y).predict(X))
    assert copy.validation_loss_curve_ == model.validation_loss_curve_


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
    X = np.random.default_rng(0).normal(size=(120_000, 4))
    few, many = (
        pickle.dumps(small(max_iter=1).fit(x, x[:, 0] > 0)) for x in (X[:30_000], X)
    )
    assert len(many) < 1.1 * len(few)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_each_estimator_of_format_1_loads_whole(kind):
    X, y = mixed_table()
    path = SAVED / "v1" / f"{kind.__name__}.pkl"
    model = pickle.loads(path.read_bytes())
    assert_allclose(output(model, X), np.load(path.with_suffix(".npy")), atol=1e-6)
    assert vars(model).keys() == vars(clone(model).fit(X, y)).keys()
    n_iter = model.n_iter_
    assert model.partial_fit(X, y).n_iter_ == n_iter + 1


def each_saved_model(*, but=None):
    paths = [path for path in sorted(SAVED.glob("v*/*.npz")) if path.stem != but]
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


def load(path):
    return pickle.loads(path.with_suffix(".pkl").read_bytes())


def is_migrated(path):
    return path.parent.name in ("v1", "v2")


def recorded(path, *, are_outputs):
    """Return the outputs, whose names hold a colon, or the attributes."""
    with np.load(path) as arrays:
        return {n: a for n, a in arrays.items() if (":" in n) == are_outputs}


def of_inputs(values, names):
    """Return attributes with only the entries of some inputs, in that order."""
    values = dict(values)
    every = values["encoded_feature_names_"].tolist()
    at = [every.index(name) for name in names]
    values["encoded_feature_names_"] = np.array(names)
    if "components_" in values:
        values["components_"] = values["components_"][:, at]
        values["intercept_visible_"] = values["intercept_visible_"][at]
    n_below = 0
    for name in sorted(name for name in values if name.startswith("coefs_")):
        below, from_x = np.split(values[name], [n_below])
        values[name] = np.vstack([below, from_x[at]]) if len(from_x) else below
        n_below = below.shape[1]
    return values


def lasting_inputs(names):
    """Return the inputs of formats 1 and 2 whose weights a migration leaves alone.

    Bins become knots, and target statistics are folded into their categories' rows.
    """
    keys = [name.removesuffix(" (count)") for name in names if "(count)" in name]
    folded = tuple(key + end for key in keys for end in ("=", " ("))
    return [n for n in names if " (bin " not in n and not n.startswith(folded)]


def assert_same(found, expected):
    assert expected
    for name, array in expected.items():
        assert found[name].shape == array.shape, name
        assert found[name].dtype == array.dtype, name
        if array.dtype.kind == "f":
            # Weights are float32, and the order of their sums may change.
            present = array[~np.isnan(array)]
            atol = 1e-5 * present.std() + 1e-9 if present.size else 0
            assert_allclose(found[name], array, rtol=1e-5, atol=atol, err_msg=name)
        else:
            assert_array_equal(found[name], array, err_msg=name)


def test_every_case_is_saved_in_the_current_format():
    folder = SAVED / f"v{small().__getstate__()['_format_version']}"
    assert {path.stem for path in folder.glob("*.npz")} == set(CASES)


@each_saved_model()
@pytest.mark.filterwarnings("ignore:.*(unseen|not seen|never seen):UserWarning")
def test_a_saved_model_predicts_the_same(path):
    queries = CASES[path.stem].data().queries
    for model in (load(path), pickle.loads(pickle.dumps(load(path)))):
        assert_same(outputs(model, queries), recorded(path, are_outputs=True))


@each_saved_model()
def test_a_saved_model_keeps_its_attributes(path):
    for model in (load(path), pickle.loads(pickle.dumps(load(path)))):
        found = attributes(model)
        expected = recorded(path, are_outputs=False)
        if is_migrated(path) and "encoded_feature_names_" in expected:
            names = lasting_inputs(expected["encoded_feature_names_"].tolist())
            found = of_inputs(found, names)
            expected = of_inputs(expected, names)
        assert_same(found, expected)


@each_saved_model()
def test_a_saved_model_can_be_cloned_and_fitted_afresh(path):
    case = CASES[path.stem]
    X = case.data().X
    refitted = case._replace(estimator=load(path)).fit()
    assert output(refitted, X).shape == output(load(path), X).shape


@each_saved_model(but="search")
@pytest.mark.parametrize("method", ["partial_fit", "fit"])
def test_a_saved_model_goes_on_training(path, method):
    case, model = CASES[path.stem], load(path).set_params(warm_start=True, max_iter=10)
    if hasattr(model, "n_iter_no_change"):
        model.set_params(n_iter_no_change=10)
    X, signal, _ = case.data()
    y, n_inputs = case.target(signal), len(model.encoded_feature_names_)
    before, score, curve = output(model, X), model.score(X, y), [*model.loss_curve_]
    getattr(model, method)(X, y)
    assert model.loss_curve_[: len(curve)] == curve
    assert model.n_iter_ == len(curve) + (10 if method == "fit" else 1)
    # Format 1 measured the loss of another kind of Gaussian unit.
    is_gaussian = getattr(model, "visible_units_", None) == "gaussian"
    if not (is_gaussian and path.parent.name == "v1"):
        assert model.loss_curve_[-1] < 1.3 * max(curve[-4:]) + 0.02
    # An RBM that has learned new categories has more to predict.
    if hasattr(model, "predict") or len(model.encoded_feature_names_) == n_inputs:
        assert model.score(X, y) > score - 0.05 * max(1, abs(score))
    # Early stopping may find no better epoch than the one that it had.
    if not model.get_params().get("early_stopping"):
        assert not np.array_equal(output(model, X), before)
    assert_array_equal(output(pickle.loads(pickle.dumps(model)), X), output(model, X))


@each_saved_model(but="search")
def test_a_saved_model_goes_on_from_its_own_weights(path):
    case, model = CASES[path.stem], load(path)
    X, signal, _ = case.data()
    before = output(model, X)
    if is_migrated(path) and hasattr(model, "predict"):
        # Whatever its rate, training prunes.
        model.set_params(weight_sparsity=0)
    model.set_params(learning_rate_init=1e-12).partial_fit(X, case.target(signal))
    assert_allclose(output(model, X), before, atol=0.05 * before.std())


@pytest.mark.parametrize("path", sorted(SAVED.glob("v*/pruned.npz")))
@pytest.mark.parametrize("method", ["partial_fit", "fit"])
def test_a_saved_model_reaches_its_sparsity_unharmed(path, method):
    model = load(path).set_params(warm_start=True)
    X, signal, _ = CASES["pruned"].data()
    score = model.score(X, signal > 0)
    getattr(model, method)(X, signal > 0)
    hidden = np.concatenate(model.coefs_[:-1], axis=None)
    assert np.mean(hidden == 0) == pytest.approx(0.8, abs=0.01)
    assert model.score(X, signal > 0) >= score - 0.01


@pytest.mark.parametrize("path", sorted(SAVED.glob("v*/pruned.npz")))
def test_a_saved_model_keeps_its_zeros_in_training(path):
    model, (X, signal, _) = load(path), CASES["pruned"].data()
    if is_migrated(path):
        # Its knots have another share of zeros than its bins had.
        model = pickle.loads(pickle.dumps(model.partial_fit(X, signal > 0)))
    before = [weights == 0 for weights in model.coefs_]
    model.partial_fit(X, signal > 0).set_params(warm_start=True).fit(X, signal > 0)
    for weights, is_zero in zip(model.coefs_, before, strict=True):
        assert_array_equal(weights == 0, is_zero)


def test_a_newer_format_is_refused(model):
    state = model.__getstate__() | {"_format_version": 99}
    with pytest.raises(ValueError, match="format version 99, by a newer release"):
        clone(model).__setstate__(state)
