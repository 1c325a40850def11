import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import sigmoid, small
from numpy.testing import assert_allclose, assert_array_equal
from saved_models.cases import CASES
from scipy import sparse
from scipy.special import log_softmax
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM

from sksparse_dnn import SparseRBMTransformer


@pytest.mark.parametrize(
    "data, units", [("digits", "bernoulli"), ("cancer", "gaussian")]
)
@pytest.mark.parametrize("rho", [0.1, 0.2])
def test_the_mean_response_lands_near_rho(data, units, rho, request):
    X, _ = request.getfixturevalue(data)
    model = SparseRBMTransformer(rho=rho, random_state=0).fit(X)
    assert model.visible_units_ == units
    assert model.transform(X).mean() == pytest.approx(rho, rel=0.2)


@pytest.mark.parametrize("data", ["digits", "cancer"])
def test_reconstructions_are_in_the_units_of_x(data, request):
    X, _ = request.getfixturevalue(data)
    model = SparseRBMTransformer(random_state=0).fit(X)
    error = model.inverse_transform(model.transform(X)) - X
    assert np.mean(error**2) < 0.4 * X.var(axis=0).mean()
    assert model.gibbs(X, random_state=0).mean() == pytest.approx(X.mean(), rel=0.15)


def test_attributes_mean_what_bernoulli_rbms_do(digits):
    X = (digits[0][:, 20:32] > 7).astype(float)
    model = small(SparseRBMTransformer, preprocessing=None).fit(X)
    peer = BernoulliRBM(12, n_iter=1, random_state=0).fit(X)
    for name in ("components_", "intercept_hidden_", "intercept_visible_"):
        setattr(peer, name, getattr(model, name))
    hidden = model.transform(X)
    assert_allclose(hidden, peer.transform(X))
    means = sigmoid(hidden @ model.components_ + model.intercept_visible_)
    assert_allclose(model.inverse_transform(hidden), means)
    assert model.score(X) == pytest.approx(
        peer.score_samples(np.tile(X, (20, 1))).mean(), rel=0.03
    )


@pytest.mark.parametrize("units", ["bernoulli", "gaussian"])
def test_scores_depend_on_the_row_alone_and_rank_models(units, digits):
    X = digits[0]
    model = small(SparseRBMTransformer, n_components=32, visible_units=units).fit(X)
    assert_allclose(model.score_samples(X[::-7]), model.score_samples(X)[::-7])
    assert model.score(X) > model.score(np.random.default_rng(0).permuted(X, axis=0))
    search = GridSearchCV(model, {"lambda_l1": [10.0, 0.0]}, cv=2).fit(X)
    assert search.best_params_ == {"lambda_l1": 0.0}


def test_samples_come_from_the_learned_modes():
    modes = np.kron(np.eye(2), np.ones(4))
    X = modes[np.arange(400) % 2]
    model = SparseRBMTransformer(
        16, persistent=True, lambda_kl=0, max_iter=60, random_state=0
    ).fit(X)
    samples = model.sample(200)
    is_mode = (samples[:, None] == modes).all(axis=2).any(axis=1)
    assert is_mode.mean() > 0.8  # chance: 0.008
    assert 0.1 < samples[:, 0].mean() < 0.9
    assert_array_equal(samples, model.sample(200))


def customers(n_rows=1500):
    """Return a table whose columns depend on each other, with one of each kind."""
    rng = np.random.default_rng(0)
    plan, months = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2]), rng.integers(0, 73, n_rows)
    return pd.DataFrame(
        {
            "plan": pd.Categorical(np.array(["basic", "plus", "none"])[plan]),
            "months": months,
            "fee": np.array([30, 60, 0])[plan] + rng.exponential(4, n_rows),
            "support": np.where(plan == 2, "no plan", rng.choice(["a", "b"], n_rows)),
            "is_loyal": months > 36,
            "since": pd.Timestamp("2020-01-01") - pd.to_timedelta(30 * months, "D"),
        }
    )


@pytest.fixture(scope="module")
def fitted():
    return SparseRBMTransformer(random_state=0).fit(customers())


def test_samples_of_a_table_look_like_it(fitted):
    X, samples = customers(), fitted.sample(1000)
    assert samples.dtypes.equals(X.dtypes)
    for name in ("months", "fee", "since"):
        assert samples[name].between(X[name].min(), X[name].max()).all()
    # The chains have only a batch of starts, and mix slowly along this column.
    assert samples["months"].mean() == pytest.approx(36, abs=9)
    assert samples["months"].std() == pytest.approx(21, abs=4)
    assert (
        np.mean((samples["plan"] == "none") == (samples["support"] == "no plan")) > 0.95
    )
    assert np.mean(samples["is_loyal"] == (samples["months"] > 36)) > 0.85


def test_frames_come_back_as_frames_and_arrays_as_arrays(fitted):
    X = customers()
    rebuilt = fitted.inverse_transform(fitted.transform(X))
    assert rebuilt.dtypes.equals(X.dtypes)
    assert np.mean(rebuilt["plan"] == X["plan"]) > 0.98
    assert fitted.gibbs(X).dtypes.equals(X.dtypes)
    array = X[["months", "fee", "is_loyal"]].to_numpy(float) / 7
    samples = small(SparseRBMTransformer).fit(array).sample(500)
    assert set(samples[:, 2]) == {0, 1 / 7}
    assert (samples >= array.min(axis=0)).all()
    assert (samples <= array.max(axis=0)).all()


def test_a_marker_among_numbers_is_sampled_at_its_own_rate():
    cells = [str(i / 8) if i % 5 else "refused" for i in range(1000)]
    X = pd.DataFrame({"income": cells, "age": np.arange(1000.0)})
    model = SparseRBMTransformer(16, random_state=0).fit(X)
    assert np.mean(model.sample(1000)["income"] == "refused") == pytest.approx(
        0.2, abs=0.07
    )
    assert model.impute(X).equals(X)


def test_a_stream_widens_the_units():
    rng = np.random.default_rng(0)
    model = small(SparseRBMTransformer, visible_units="gaussian")
    model.partial_fit(rng.integers(2, size=(50, 2)))
    assert set(model.sample(100).ravel()) == {0, 1}
    samples = model.partial_fit([[0.5, 1], [0.5, 1]]).sample(100)
    assert [len(set(column)) > 2 for column in samples.T] == [True, False]


def with_gaps(X):
    X = X.astype({"months": "Int64", "is_loyal": "boolean"})
    return X.mask(np.random.default_rng(1).random(X.shape) < 0.2)


def test_imputation_uses_the_rest_of_the_row():
    X = customers()
    gappy = with_gaps(X)
    model = SparseRBMTransformer(64, random_state=0).fit(gappy)
    found, gaps = model.impute(gappy), gappy.isna()
    assert gappy.equals(with_gaps(X))
    assert not found.isna().any(axis=None)
    assert found.mask(gaps).equals(gappy)
    assert (found["plan"] == X["plan"])[gaps["plan"]].mean() > 0.85  # commonest: 0.5
    for name in ("fee", "months"):
        error = (found[name] - X[name])[gaps[name]].abs().mean()
        assert error < 0.5 * (X[name] - X[name].median()).abs().mean()
    assert_allclose(model.impute(gappy[::-9])["fee"], found["fee"][::-9], rtol=1e-3)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_imputation_keeps_other_frames_as_they_are(library, fitted):
    module, gappy = pytest.importorskip(library), with_gaps(customers(100))
    X = module.from_pandas(gappy) if library == "polars" else module.table(gappy)
    found = fitted.impute(X)
    assert found.schema == X.schema
    for name, expected in fitted.impute(gappy).items():
        assert found.to_pandas()[name].tolist() == expected.tolist()


def test_imputation_fills_a_column_that_has_no_value_to_show_its_type(fitted):
    row = customers(1).assign(plan=np.nan, support=None, fee=np.nan)
    assert not fitted.impute(row).isna().any(axis=None)


@pytest.mark.parametrize(
    "container", [np.float32, sparse.csr_array, sparse.csc_matrix, np.ndarray.tolist]
)
def test_imputation_of_arrays(container):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 1)) + 0.1 * rng.normal(size=(1000, 4))
    gaps = np.eye(4, dtype=bool)[np.arange(1000) % 4]
    gappy = container(np.where(gaps, np.nan, X))
    found = SparseRBMTransformer(32, random_state=0).fit(gappy).impute(gappy)
    assert type(found) is (np.ndarray if isinstance(gappy, list) else type(gappy))
    found = found.toarray() if sparse.issparse(found) else found
    assert_array_equal(found[~gaps], X[~gaps].astype(found.dtype))
    assert np.abs(found - X)[gaps].mean() < 0.25  # The mean's is 0.8.


def test_training_does_not_take_gaps_for_the_median():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    X[rng.random(3000) < 0.6, 0] = np.nan
    samples = SparseRBMTransformer(16, random_state=0).fit(X).sample(2000)
    assert samples[:, 0].std() == pytest.approx(1, abs=0.15)  # Otherwise it is 0.63.


@pytest.mark.parametrize("reverse", [False, True])
def test_the_likelihood_is_a_density_in_the_units_of_x(reverse):
    rng = np.random.default_rng(0)
    is_large = rng.random(1000) < 0.3
    size = 1000 * (rng.gamma(3, size=1000) + 5 * is_large)
    X = pd.DataFrame({"size": size, "kind": np.where(is_large, "large", "small")})
    model = SparseRBMTransformer(8, random_state=0).fit(X)
    sizes = np.linspace(size.min(), size.max(), 400)
    grid = pd.DataFrame({"size": np.tile(sizes, 3)})
    grid["kind"] = np.repeat(["large", "small", None], 400)
    logs = model.log_likelihood(grid, n_steps=300, reverse=reverse)
    large, small, either = np.trapezoid(np.exp(logs).reshape(3, -1), sizes)
    assert large + small == pytest.approx(1, abs=0.05)
    assert either == pytest.approx(large + small, abs=0.03)


def test_the_likelihood_of_bits_matches_enumeration(digits):
    X = 1.0 * (digits[0][:, 18:28] > 7)
    model = small(SparseRBMTransformer, preprocessing=None).fit(X)
    every = np.array(list(product([0.0, 1.0], repeat=10)))
    inputs = every @ model.components_.T + model.intercept_hidden_
    logs = every @ model.intercept_visible_ + np.logaddexp(0, inputs).sum(axis=1)
    found = model.log_likelihood(every, n_steps=300)
    assert_allclose(found, log_softmax(logs), atol=0.05)


@pytest.mark.parametrize(
    "change", [{"fee": -500.0}, {"fee": 1e9}, {"support": "no plan"}, {"plan": "new"}]
)
def test_an_impossible_row_scores_low(change, fitted):
    X = customers().query("plan == 'plus'")[:25]
    assert (
        fitted.score_samples(X.assign(**change)) < fitted.score_samples(X) - 2
    ).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_in_place", [False, True])
def test_edited_weights_take_effect(is_in_place, dtype, digits):
    X, rng = (digits[0][:, 20:32] > 7).astype(dtype), np.random.default_rng(0)
    model = small(SparseRBMTransformer, preprocessing=None).fit(X)
    model.transform(X)
    names = "components_", "intercept_hidden_", "intercept_visible_"
    W, c, b = arrays = [rng.normal(size=getattr(model, name).shape) for name in names]
    for name, array in zip(names, arrays, strict=True):
        if is_in_place:
            getattr(model, name)[:] = array
        else:
            setattr(model, name, array)
    hidden = sigmoid(X @ W.T + c)
    for own in (model, pickle.loads(pickle.dumps(model))):
        assert_allclose(own.transform(X), hidden, atol=1e-5)
        assert_allclose(
            own.inverse_transform(hidden), sigmoid(hidden @ W + b), atol=1e-5
        )
    model.set_params(learning_rate_init=1e-9).partial_fit(X)
    assert_allclose(model.components_, W, atol=1e-5)


def test_hidden_units_can_be_removed(digits):
    X = digits[0]
    model = small(SparseRBMTransformer).fit(X)
    before = model.transform(X)
    model.components_ = model.components_[:5]
    with pytest.raises(ValueError, match=r"components_ has shape \(5, 64\)"):
        model.transform(X)
    model.intercept_hidden_ = model.intercept_hidden_[:5]
    assert_allclose(model.transform(X), before[:, :5], atol=1e-6)
    assert model.sample(3).shape == (3, 64)


def test_an_rbm_of_format_1_scores_and_trains_as_any_other():
    path = Path(__file__).parents[1] / "saved_models" / "v1" / "rbm_gaussian.pkl"
    model = pickle.loads(path.read_bytes())
    X = CASES["rbm_gaussian"].data().X
    shuffled = np.random.default_rng(0).permuted(X, axis=0)
    for own in (model, pickle.loads(pickle.dumps(model)).partial_fit(X)):
        assert own.score(X) > own.score(shuffled) > -np.inf


def with_common_values(n_rows=2000):
    """Return numbers with common values at their ends, in the middle and far out."""
    rng = np.random.default_rng(0)
    is_member = rng.random(n_rows) < 0.6
    hours = rng.normal(40, 9, n_rows)
    return pd.DataFrame(
        {
            "gain": rng.normal(2000, 3000, n_rows) * (rng.random(n_rows) < 0.15),
            "hours": np.where(rng.random(n_rows) < 0.45, 37.5, hours),
            "capped": rng.normal(size=n_rows).clip(-0.7, 1.1),
            "coded": np.where(rng.random(n_rows) < 0.1, -999.9, rng.random(n_rows)),
            "stars": rng.choice([1, 2.5, 4, 5], n_rows, p=[0.2, 0.05, 0.25, 0.5]),
            "fee": np.where(is_member, 0, rng.gamma(9, 5, n_rows)),
            "is_member": is_member,
            "age": rng.normal(45, 12, n_rows),
        }
    )


def test_common_values_keep_their_shares_of_the_samples():
    X = with_common_values()
    model = SparseRBMTransformer(64, random_state=0).fit(X)
    samples = model.sample(2000)
    # The column of two values has a unit that draws them itself.
    for name, column in X.select_dtypes(float).items():
        shares = column.value_counts(normalize=True)
        for value, share in shares[shares > 0.02].items():
            assert np.mean(samples[name] == value) == pytest.approx(share, abs=0.01)
    assert set(samples["stars"]) == set(X["stars"])
    assert np.mean((samples["fee"] == 0) == samples["is_member"]) > 0.9
    gains, others = (own["gain"][own["gain"] != 0] for own in (X, samples))
    assert ks_2samp(gains, others).statistic < 0.1
    assert others.isin(gains).mean() < 0.05
    assert pickle.loads(pickle.dumps(model)).sample(2000).equals(samples)


def test_a_single_sample_has_a_common_value_as_often_as_a_row():
    X = with_common_values(500)[["gain", "age"]].to_numpy()
    model = small(SparseRBMTransformer).fit(X)
    drawn = [model.sample(n_steps=2, random_state=seed)[0, 0] for seed in range(200)]
    assert np.mean(np.equal(drawn, 0)) == pytest.approx(np.mean(X[:, 0] == 0), abs=0.08)


def test_the_shares_of_common_values_follow_weights_gaps_and_streams():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    X[:500:2, 0] = 0.25
    X[::5, 0] = np.nan
    model = small(SparseRBMTransformer)

    def share():
        return np.mean(model.sample(2000)[:, 0] == 0.25)

    model.fit(X, sample_weight=np.repeat([3, 1], 500))
    assert share() == pytest.approx(3 / 8, abs=0.01)
    model = small(SparseRBMTransformer).partial_fit(X[:500])
    assert share() == pytest.approx(1 / 2, abs=0.01)
    for rows in np.split(X[500:], 250):
        model.partial_fit(rows)
    assert share() == pytest.approx(1 / 4, abs=0.01)


def test_outliers_score_low_even_if_they_are_equal():
    X = np.random.default_rng(0).normal(size=(1500, 5))
    X[:6, 0] = 500
    scores = SparseRBMTransformer(32, random_state=0).fit(X).score_samples(X)
    assert scores[:6].mean() < np.quantile(scores, 0.05)


def test_the_units_are_the_numbers_in_their_order_and_then_the_levels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(1.0 * (rng.random((400, 600)) < 0.005)).add_prefix("n")
    X["n7"] = rng.normal(size=400)
    X.insert(3, "kind", rng.choice(["a", "b", None], 400))
    model = small(SparseRBMTransformer).fit(X)
    names = model.encoded_feature_names_.tolist()
    assert names[:-2] == X.columns.drop("kind").tolist()
    assert sorted(names[-2:]) == ["kind=a", "kind=b"]
    last = X.columns[(X == 1).any()][-1]
    causes = {"n7": X["n7"] > X["n7"].median(), last: X[last] == 1}
    for name, is_on in (causes | {"kind=b": X["kind"] == "b"}).items():
        model.components_[:] = model.intercept_hidden_[:] = 0
        model.components_[0, names.index(name)] = 1
        responses = model.transform(X)[:, 0]
        assert responses[is_on].min() > responses[~is_on].max()


def test_a_stream_adds_units_without_changing_the_others():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(["a", "b"], 200) for name in ("one", "two")})
    X["size"] = rng.normal(size=200)
    model = small(SparseRBMTransformer).partial_fit(X)
    before = model.transform(X)
    model.set_params(learning_rate_init=1e-9).partial_fit(X.assign(one="c"))
    assert model.encoded_feature_names_[3] == "one=c"
    assert_allclose(model.transform(X), before, atol=1e-5)


def test_default_features_of_small_images_serve_a_linear_model(digits):
    X, y = digits
    features = SparseRBMTransformer(random_state=0).fit(X[::2]).transform(X)
    probe = LogisticRegression(max_iter=500).fit(features[::2], y[::2])
    assert probe.score(features[1::2], y[1::2]) > 0.94
