"""The displays of one row, one column and the hidden units."""

import pickle
from datetime import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import small
from numpy.testing import assert_allclose, assert_array_equal
from saved_models.cases import CASES
from scipy import sparse
from sklearn.datasets import load_digits

from sksparse_dnn import SparseSemiAutoencoderRegressor, SRSDNNRegressor
from sksparse_dnn.inspection import (
    ColumnEffectDisplay,
    ContributionsDisplay,
    UnitsDisplay,
    describe_units,
    explain,
)

# As mathtext this is a syntax error, so drawing it at all shows that it was not parsed.
AWKWARD = "price_$_per_$"
RNG, N = np.random.default_rng(0), 400
X = pd.DataFrame(
    {
        "age": np.where(np.arange(N) % 10, RNG.uniform(20, 80, N), np.nan),
        AWKWARD: RNG.choice(["low", AWKWARD, None], N),
        "day": pd.Timestamp("2024-01-01")
        + pd.to_timedelta(RNG.integers(20, size=N), "D"),
        "hour": [time(hour) for hour in RNG.integers(24, size=N)],
        "id": [f"row {row}" for row in range(N)],
    }
)
Y = np.where((X["age"] > 50) & (X[AWKWARD] != "low"), AWKWARD, "no")


@pytest.fixture(scope="module")
def model():
    return small().fit(X, Y)


def ticks(display):
    display.figure_.canvas.draw()
    return [text.get_text() for text in display.ax_.get_yticklabels()]


def mean_probability(model, column, value):
    changed = X.copy()
    changed[column] = pd.Series([value] * N, dtype=X[column].dtype)
    return model.predict_proba(changed)[:, 1].mean()


def test_the_waterfall_leads_from_the_base_value_to_the_prediction(model):
    display = ContributionsDisplay.from_estimator(model, X, row=3, max_features=2)
    result = explain(model, X[3:4])
    assert_allclose(display.contributions, result.values[0, :, 1])
    starts = np.array([bar.get_x() for bar in display.bars_])
    ends = starts + display.bars_.datavalues
    assert_allclose(ends, [model.predict_proba(X)[3, 1], *starts[:-1]])
    assert_allclose(starts[-1], result.base_values[0, 1])
    expected = {f"age = {X['age'][3]:.6g}", f"{AWKWARD} = {X[AWKWARD][3]}", "3 others"}
    assert set(ticks(display)) == expected
    other = ContributionsDisplay.from_estimator(model, X, row=3, target="no")
    assert_allclose(other.contributions, -display.contributions, atol=1e-6)


def test_the_contributions_of_pixels_are_an_image():
    pixels, digits = load_digits(return_X_y=True)
    model = small(max_iter=2).fit(pixels, digits)
    display = ContributionsDisplay.from_estimator(model, pixels, row=5, target=3)
    expected = explain(model, pixels[5:6]).values[0, :, 3]
    assert_allclose(display.im_.get_array(), expected.reshape(8, 8))
    with pytest.raises(ValueError, match="product is 64"):
        ContributionsDisplay.from_estimator(model, pixels, image_shape=(3, 3))


@pytest.mark.parametrize("column", ["age", "day"])
def test_a_curve_is_the_mean_prediction_at_the_users_values(model, column):
    display = ColumnEffectDisplay.from_estimator(model, X, column, grid_resolution=5)
    values, means = display.line_.get_data()
    assert (
        len(values) == 5 and X[column].min() < values[0] < values[-1] < X[column].max()
    )
    expected = [mean_probability(model, column, value) for value in values]
    assert_allclose(means, expected, atol=1e-5)
    gaps = {"missing": mean_probability(model, column, None)} if column == "age" else {}
    assert dict(display.levels) == pytest.approx(gaps, abs=1e-5)
    display.figure_.canvas.draw()


def test_every_category_has_its_mean_prediction(model):
    display = ColumnEffectDisplay.from_estimator(model, X, 1)
    found = dict(zip(ticks(display), display.line_.get_xdata(), strict=True))
    levels = {"low": "low", AWKWARD: AWKWARD, "missing": None}
    expected = {k: mean_probability(model, AWKWARD, v) for k, v in levels.items()}
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_categorys_effect_includes_that_of_its_pairs():
    path = Path(__file__).parents[1] / "saved_models" / "v2" / "pairs.pkl"
    model = pickle.loads(path.read_bytes())
    rows = next(iter(CASES["pairs"].data().queries.values())).dropna()
    display = ColumnEffectDisplay.from_estimator(
        model, rows, "a", target=model.classes_[0]
    )
    for level, mean in display.levels:
        expected = model.predict_proba(rows.assign(a=level))[:, 0].mean()
        assert mean == pytest.approx(expected, abs=1e-5)


def test_times_of_day_are_drawn_in_hours(model):
    display = ColumnEffectDisplay.from_estimator(model, X, "hour")
    assert_array_equal(display.values, range(24))


@pytest.mark.parametrize("layer", [0, -1])
def test_units_agree_with_the_weights(layer):
    numbers = np.random.default_rng(1).normal(size=(N, 3))
    model = small(SRSDNNRegressor, n_networks=1).fit(numbers, numbers[:, 0] ** 2)
    first, last = model.hidden_responses(numbers)
    weights, biases = model.coefs_, model.intercepts_
    scale = model.predict(numbers).std() / (last @ weights[2]).std()
    responses, units = (first, last)[layer], describe_units(model, numbers, layer=layer)
    assert {u.unit for u in units} == set(np.flatnonzero(responses.any(axis=0)))
    for unit, rate, _, effect in units:
        is_firing = responses[:, unit] > 0
        without = responses * (np.arange(responses.shape[1]) != unit)
        if layer == 0:
            without = (without @ weights[1] + biases[1]).clip(0)
        changes = scale * (last - without)[is_firing] @ weights[2]
        assert rate == is_firing.mean()
        assert effect == pytest.approx(changes.mean(), abs=1e-4)
    own = describe_units(model, numbers, row=7, layer=layer, max_samples=50)
    assert {u.unit for u in own} == set(np.flatnonzero(responses[7]))


@pytest.mark.parametrize("layer", [0, 1])
@pytest.mark.parametrize("enhancement", ["concatenate", None])
def test_the_strongest_unit_names_the_true_threshold(layer, enhancement):
    grades = np.random.default_rng(1).integers(10, size=(N, 4))
    params = {"input_enhancement": enhancement} if enhancement else {}
    model = small(SparseSemiAutoencoderRegressor, **params).fit(
        grades, grades[:, 2] > 6
    )
    unit = describe_units(model, grades, layer=layer)[0]
    name, sign, bound = unit.conditions[0].split()
    holds = grades[:, 2] >= int(bound) if sign == "≥" else grades[:, 2] <= int(bound)
    is_firing = model.hidden_responses(grades)[layer][:, unit.unit] > 0
    assert name == "x2" and np.mean(holds == is_firing) > 0.85


def test_a_unit_names_its_categories_or_the_few_that_it_leaves_out():
    kinds = pd.DataFrame({"kind": [*"abcde"] * 80})
    model = small(SRSDNNRegressor).fit(kinds, kinds["kind"] != "c")
    responses, seen = model.hidden_responses(kinds)[0], set()
    for unit in describe_units(model, kinds):
        if unit.firing_rate < 1:
            (condition,) = unit.conditions
            is_negated = condition.startswith("kind is not ")
            named = condition.removeprefix("kind is ").removeprefix("not ")
            holds = kinds["kind"].isin(named.split(" or ")) != is_negated
            assert_array_equal(holds, responses[:, unit.unit] > 0)
            seen.add(is_negated)
    assert seen == {False, True}


def test_the_units_of_a_row_are_drawn_with_their_conditions(model):
    display = UnitsDisplay.from_estimator(model, X, row=3, max_units=None)
    assert set(display.units_) == set(np.flatnonzero(model.hidden_responses(X)[0][3]))
    effects = {unit.unit: unit.effect[1] for unit in display.units}
    assert_allclose(
        display.bars_.datavalues, [effects[unit] for unit in display.units_]
    )
    every_unit = UnitsDisplay.from_estimator(model, X, max_units=None)
    assert set(ticks(display)) and f"{AWKWARD} is " in " ".join(ticks(every_unit))


def test_sparse_rows_can_be_read():
    words = sparse.random_array((N, 2000), density=3e-3, format="lil", random_state=0)
    words[::4, 5] = 1
    model = small(SRSDNNRegressor).fit(words, np.arange(N) % 4 == 0)
    conditions = [unit.conditions[:1] for unit in describe_units(model, words)]
    assert ["x5 is 1"] in conditions or ["x5 is 0"] in conditions
    assert (
        np.diff(ColumnEffectDisplay.from_estimator(model, words, 5).predictions).sum()
        > 0.3
    )
    assert ticks(ContributionsDisplay.from_estimator(model, words))[0] == "x5 = 1"


def test_bad_choices_are_refused(model):
    for feature in ("typo", 5, -1):
        with pytest.raises(ValueError, match="feature must be"):
            ColumnEffectDisplay.from_estimator(model, X, feature)
    with pytest.raises(ValueError, match="ignores column 'id'"):
        ColumnEffectDisplay.from_estimator(model, X, "id")
    with pytest.raises(ValueError, match="target must be one of"):
        ContributionsDisplay.from_estimator(model, X, target="typo")
    for name, value in ("row", N), ("layer", 2):
        with pytest.raises(ValueError, match=name):
            describe_units(model, X, **{name: value})
