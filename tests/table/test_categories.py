"""A category is the same in any spelling, and is a level once it repeats."""

import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reading import (
    LIBRARIES,
    categories,
    column,
    learn,
    read,
    reloaded,
)

from sksparse_dnn._table.levels import MISSING, OTHER
from sksparse_dnn._table.table import Table

pytestmark = pytest.mark.filterwarnings("error")


def test_a_number_and_its_text_are_one_category():
    table = learn(column([2, "2", 2.0, "02", "02", "x", "x"] * 2, object))
    assert table.levels[0].values == [2, "02", "x"]
    for two in (2, "2", 2.0, "2.0"):
        assert categories(table, column([two])) == [2]


def test_floats_match_in_the_precision_that_they_have():
    values = [0.1, 0.1 + 1e-12, 0.3]
    table = learn(column(values * 2), ["a"])
    assert categories(table, column(values)) == values
    assert categories(table, column([0.1, 0.3], "float32")) == [OTHER, 0.3]


@pytest.mark.parametrize("n_rows", [40, 600])
def test_gaps_are_missing_once_pickled(n_rows):
    X = column(["x", np.nan, None, pd.NA] * (n_rows // 4), object)
    X = pickle.loads(pickle.dumps(X))
    assert categories(learn(X), X) == ["x", *[MISSING] * 3] * (n_rows // 4)


@pytest.mark.parametrize("n_rows", [20, 600])
def test_identifiers_are_not_saved(n_rows):
    names = [f"secret {i}" for i in range(n_rows)]
    polars = pl.DataFrame({"a": names})
    frames = column(names), column(names, "category"), polars.cast(pl.Enum(names))
    stream = learn(frames[0][:1], is_stream=True)
    for row in range(1, 20):
        stream, _ = stream.grown(frames[0][row : row + 1], None, True)
    for table in (*map(learn, frames), stream):
        assert table.kinds == ["ignored"]
        assert b"secret" not in pickle.dumps([table, table.to_saved()])


def test_a_stream_of_single_rows_learns_the_categories_that_repeat():
    words = [None, "x", "y", "x", "once", "y", "z", "z"]
    X = column(words, "string")
    table = learn(X[:1], is_stream=True)
    for row in range(1, len(X)):
        known = table.levels[0].values
        table, _ = table.grown(X[row : row + 1], None, True)
        assert table.levels[0].values[: len(known)] == known
        table = Table.from_saved(table.to_saved())
    assert categories(table, column(list("xyz"))) == list("xyz")


def test_rows_that_do_not_count_teach_nothing():
    X = column(["x", "x", "y", "y"])
    assert learn(X, rows=np.arange(2)).levels[0].values == ["x"]


@LIBRARIES
def test_categorical_features_overrides_any_guess(hold):
    steps = list(range(40)) * 2
    X = hold(
        {
            "number": steps,
            "text": [f"${i}.50" for i in steps],
            "date": [date(2020, 1, 1) + timedelta(i) for i in steps],
            "ambiguous": [f"1/2/{1980 + i}" for i in steps],
        }
    )
    table = learn(X, [True] * 4)
    assert table.kinds == ["category"] * 4
    for codes in read(table, X).codes.T:
        assert_array_equal(codes[:40], codes[40:])
        assert_array_equal(np.sort(codes[:40]), np.arange(40))


DAY = datetime(2020, 3, 1)


@pytest.mark.parametrize(
    "forms",
    [
        ["Oslo", "Oslo ", " OSLO", "oslo\N{NO-BREAK SPACE}"],
        ["Málaga", "Ma\N{COMBINING ACUTE ACCENT}laga"],
        ["02134", 2134, 2134.0, "2134", " 2134.0", Decimal(2134)],
        ["1.50", 1.5, "01.5"],
        [True, "True", "TRUE", "true", 1, "1", 1.0, np.True_],
        [DAY, DAY.date(), pd.Timestamp(DAY), np.datetime64(DAY, "ns"), "2020-03-01"],
        [DAY.replace(tzinfo=UTC), "2020-03-01T01:00+01:00"],
        [timedelta(1, 90), pd.Timedelta(86_490, "s"), np.timedelta64(86_490, "s")],
    ],
)
def test_every_form_of_a_value_is_one_category(forms):
    for seen in forms:
        table = reloaded(learn(column([seen] * 3 + ["other"] * 2, object), ["a"]))
        for later in forms:
            assert read(table, column([later], object)).codes.tolist() == [[0]]


def test_spellings_that_both_repeat_in_fit_stay_apart():
    table = learn(column(["mg"] * 3 + ["Mg"] * 2 + ["MG ", "Zn", "zn "]))
    (levels,) = table.levels
    assert levels.values == ["mg", "Mg", "Zn"]
    assert levels.counts.tolist() == [4, 2, 2]
    assert categories(table, column(["Mg", "MG", "ZN"])) == ["Mg", "mg", "Zn"]


@given(st.lists(st.sampled_from([*"abcdefgh", "", " ", None]), min_size=1), st.data())
def test_levels_count_every_row_in_any_order_and_any_batches(cells, data):
    words = [cell for cell in cells if cell and cell.strip()]
    expected = {word: words.count(word) for word in words if words.count(word) > 1}
    X = column(data.draw(st.permutations(cells)), "string")
    size = data.draw(st.integers(1, len(X)))
    stream = learn(X[:size], ["a"], is_stream=True)
    for start in range(size, len(X), size):
        stream, _ = reloaded(stream).grown(X[start : start + size], None, True)
    whole = learn(X, ["a"])
    for (levels,) in (whole.levels, stream.levels):
        assert dict(zip(levels.values, levels.counts, strict=True)) == expected
        assert levels.n_missing == len(cells) - len(words)
        assert levels.n_other == len(words) - sum(expected.values())
    assert whole.levels[0].values == sorted(expected, key=lambda w: (-expected[w], w))


def test_fitting_the_same_rows_again_makes_no_levels():
    X = column(["x", "x", "once"])
    table = learn(X)
    for _ in range(2):
        table, _ = table.grown(X, None, False)
    assert table.levels[0].values == ["x"]
    table, fields = table.grown(column(["new"] * 9), None, False)
    assert table.levels[0].values == ["x", "new"]
    assert (fields.codes == 1).all()


def test_a_stream_remembers_a_bounded_number_of_values():
    table = learn(column([f"a{i}" for i in range(9000)]), is_stream=True)
    table, _ = table.grown(column([f"b{i}" for i in range(9000)]), None, True)
    assert len(table.levels[0].digests) == 4096


def test_saved_levels_may_be_in_any_spelling():
    saved = learn(column(list("aabbccdd"))).to_saved()
    saved["columns"][0]["levels"][0]["values"] = [2, "2", "3", " "]
    X = column([2, "2", 3, " ", ""], object)
    assert read(Table.from_saved(saved), X).codes[:, 0].tolist() == [
        0,
        1,
        2,
        3,
        MISSING,
    ]


def test_one_value_that_fit_saw_once_gives_no_warning():
    table = learn(column(["x", "y"] * 20 + ["rare"]))
    assert categories(table, column(["rare"] * 50)) == [OTHER] * 50
