"""A table of columns: its fields, its messages and its saved state."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reading import (
    LIBRARIES,
    column,
    learn,
    numbers,
    read,
    reloaded,
)
from scipy import sparse

from sksparse_dnn._table.columns import KINDS
from sksparse_dnn._table.columns.base import Column
from sksparse_dnn._table.levels import MISSING, OTHER
from sksparse_dnn._table.table import Table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_text_column_that_is_empty_in_fit_is_ignored(dtype):
    X = column([None, None, "red"], dtype)
    table = learn(X[:2])
    assert table.kinds == ["ignored"]
    assert numbers(table, X).shape == read(table, X).codes.shape == (3, 0)


def test_one_error_names_every_column_at_fault():
    days = [f"{1 + i % 12}/{1 + i // 12}/2020" for i in range(60)]
    X = pd.DataFrame({"start": days, "fine": 1.0, "end": days})
    with pytest.raises(ValueError, match=r"'start'.*ambiguous.*\n.*'end'.*ambiguous"):
        learn(X)


@pytest.mark.parametrize(
    "values", [["x", "y"] * 30, ["?", *(f"{i}.5" for i in range(59))], ["1.5", "2.5"]]
)
def test_a_column_of_unseen_values_is_named(values):
    table = learn(pd.DataFrame({"a": values, "b": "same"}))
    X = pd.DataFrame({"a": ["U", "V"] * 30, "b": "same"})
    with pytest.warns(UserWarning, match=r"columns \['a'\] were not seen"):
        read(table, X)
    for ordinary in (X[:5], X.assign(a=None), X.assign(a=values[0])):
        read(table, ordinary)


def test_new_identifiers_and_new_days_are_expected():
    X = pd.DataFrame({"id": [f"row {i}" for i in range(100)]})
    X["day"] = pd.bdate_range("2020", periods=20).repeat(5)
    later = X.assign(id=X["id"] + "b", day=pd.Timestamp("2021-01-02"))
    assert (read(learn(X), later).codes == OTHER).all()


@LIBRARIES
def test_a_saved_table_restores_the_frame(hold):
    days = [datetime(2020, 1, day) for day in (1, 2, 3, 4)]
    X = hold({"a": [1, 2, 3, 4], "b": list("xxyy"), "c": days, "d": [0.5, 1, 2, 3]})
    table = Table.from_saved(learn(X).to_saved())
    assert_allclose(numbers(table, X), numbers(learn(X), X))
    assert table.restore(numbers(table, X), read(table, X).codes, "frame").equals(X)


@pytest.mark.parametrize("hold", [np.array, sparse.csr_array, pd.DataFrame])
def test_numbers_that_are_all_missing_in_fit_are_never_read(hold):
    X = np.c_[np.full(200, np.nan), np.arange(200), np.full(200, np.nan)]
    X[101, 2] = 1
    table = learn(hold(X))
    assert table.kinds == ["ignored", "number", "number"]
    assert table.number_origins.tolist() == [1, 2]
    later = np.array([["word", 2, 3]], object)
    assert_array_equal(numbers(table, later), [[2, 3]])
    assert_array_equal(table.restore(np.ones((1, 2)), None, "array"), [[np.nan, 1, 1]])


@pytest.mark.parametrize(
    ("empty", "later", "kind"),
    [(float, 1.5, "number"), ("string", "x", "category"), ("M8[s]", "2020", "date")],
)
def test_a_stream_may_fill_a_column_that_starts_empty(empty, later, kind):
    table = learn(column([None], empty), is_stream=True)
    table, fields = table.grown(column([later] * 2, empty), None, True)
    assert table.kinds == [kind]
    assert not np.isnan(fields.numbers(slice(None))).any()
    assert (fields.codes == 0).all()


def mixed():
    steps = np.arange(120)
    return pd.DataFrame(
        {
            "price": np.where(steps % 9, [f"${i}.5" for i in steps], "n/a"),
            "city": np.array(["Lima", "Oslo", None])[steps % 3],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(steps % 2, "D"),
            "size": steps,
        }
    )


def with_pairs(table, pairs):
    """Return the saved state of a table, with its city crossed with its day."""
    saved = table.to_saved()
    _, city, day = saved["columns"]
    levels = city["levels"][0] | {"values": pairs, "counts": [2] * len(pairs)}
    crossed = {"kind": "crossed", "positions": [1, 2], "levels": [levels]}
    saved["columns"].insert(0, crossed | {"halves": [city, day], "fields": [0, 1]})
    return saved


def test_fields_are_in_the_order_of_their_columns():
    table = Table.from_saved(with_pairs(learn(mixed()), [[0, 0]]))
    assert table.kinds == ["number as text", "category", "date", "number"]
    assert table.field_names(list("pcds")) == [
        *("p", "d", "d (day of month)", "d (year sine)", "d (year cosine)", "s"),
        *("p (marker)", "c", "d (weekday)", "d (day)", "c & d"),
    ]
    assert table.is_column_value.tolist() == [1, 1, 0, 0, 0, 1]
    assert table.is_column_level.tolist() == [0, 1, 0, 0, 0]
    assert table.is_optional.tolist() == [1, 0, 0, 0, 0]
    shares = np.r_[np.eye(4)[[0, 2, 2, 2, 2, 3, 0, 1, 2, 2]], [[0, 0.5, 0.5, 0]]]
    assert_array_equal(table.field_shares.toarray(), shares)


def test_a_crossed_column_knows_its_pairs_and_never_grows():
    X = mixed()
    table = Table.from_saved(with_pairs(learn(X), [[1, 1], [MISSING, 0], [0, 0]]))
    expected = [2, 0, 1, OTHER, OTHER, OTHER]
    assert read(reloaded(table), X).codes[:6, -1].tolist() == expected
    grown, fields = table.grown(X.assign(city="Pune"), None, True)
    assert (fields.codes[:, 1] == 2).all() and (fields.codes[:, -1] == OTHER).all()
    assert read(grown, X).codes[:6, -1].tolist() == expected


@pytest.mark.parametrize(
    ("index", "damage"),
    [
        (0, {"fields": [0, 2]}),
        (0, {"positions": [2, 1]}),
        (1, {"decimal": ";"}),
        (1, {"has_markers": False}),
        (1, {"positions": [4]}),
        (1, {"positions": [1]}),
        (1, {"positions": [0, 3]}),
        (2, {"kind": "colour"}),
        (2, {"is_text": "yes"}),
        (3, {"order": "any"}),
        (3, {"holds": "time"}),
    ],
)
def test_a_damaged_table_is_refused(index, damage):
    saved = with_pairs(learn(mixed()), [[0, 0]])
    saved["columns"][index] = saved["columns"][index] | damage
    with pytest.raises(ValueError, match="damaged"):
        Table.from_saved(saved)


def test_a_pair_of_codes_that_do_not_exist_is_refused():
    with pytest.raises(ValueError, match="damaged"):
        Table.from_saved(with_pairs(learn(mixed()), [[0, 2]]))


@dataclass(frozen=True, eq=False)
class Stars(Column):
    """The example in the manual."""

    tag = "stars"

    @classmethod
    def learn(cls, cells, is_stream):
        if cells.written and all(set(str(v)) == {"*"} for v in cells.written):
            return cls((cells.position,))
        return None

    def read(self, cells):
        counts = [str(value).count("*") for value in cells.distinct.values]
        return [cells.distinct.spread(counts, np.nan)], []

    def restore(self, numbers, codes):
        return np.array(["*" * round(n) for n in np.nan_to_num(numbers[0])], object)


def test_a_new_kind_needs_only_a_line_in_the_list(monkeypatch):
    monkeypatch.setattr("sksparse_dnn._table.columns.KINDS", [Stars, *KINDS])
    X = pd.DataFrame({"word": list("xxy"), "rating": ["*", "***", "**"], "n": 7})
    table = reloaded(learn(X))
    assert table.kinds == ["category", "stars", "number"]
    assert table.field_names(X.columns) == ["rating", "n", "word"]
    table, fields = table.grown(X, None, True)
    assert_array_equal(fields.numbers(slice(None)), [[1, 7], [3, 7], [2, 7]])
    restored = table.restore(fields.numbers(slice(None)), fields.codes, "frame")
    assert restored["rating"].equals(X["rating"])
