"""The library and the dtype that hold a column make no difference."""

import io
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reading import (
    LIBRARIES,
    learn,
    numbers,
    read,
)
from scipy import sparse

from sksparse_dnn._table.containers import take_rows
from sksparse_dnn._table.filling import filled, missing_cells

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("n_rows", [100, 700])
def test_a_file_is_the_same_from_any_library(n_rows):
    lines = ["amount,word,day,flag,count"] + [
        f"{i / 4 if i % 9 else '?'},{'xyz'[i % 3]},{date(2020, 1, 1) + timedelta(i)},"
        f"{i % 2 == 0},{i if i % 5 else ''}"
        for i in range(n_rows)
    ]
    text = "\n".join(lines).encode()
    readers = pd.read_csv, pl.read_csv, pyarrow.csv.read_csv
    frames = [reader(io.BytesIO(text)) for reader in readers]
    expected = read(learn(frames[0]), frames[0])
    for table in map(learn, frames):
        assert table.kinds == ["number as text", "category", "date", *["number"] * 2]
        for X in frames:
            assert_array_equal(numbers(table, X), expected.numbers(slice(None)))
            assert_array_equal(read(table, X).codes, expected.codes)


@LIBRARIES
@pytest.mark.parametrize("n_rows", [3, 600])
def test_a_dict_in_a_cell_is_a_type_error(hold, n_rows):
    with pytest.raises(TypeError, match="'a' holds lists, dicts"):
        learn(hold({"a": [{"b": 1}] * n_rows}))


@LIBRARIES
def test_booleans_and_integers_with_gaps_are_floats(hold):
    X = hold({"a": [True, False, None], "b": [1, None, 2**40 + 1], "c": [True] * 3})
    X = X.convert_dtypes() if hold is pd.DataFrame else X
    values = numbers(learn(X), X)
    assert values.dtype == np.float64
    assert_array_equal(values, [[1, 1, 1], [0, np.nan, 1], [np.nan, 2**40 + 1, 1]])


def test_sparse_columns_stay_sparse():
    X = pd.get_dummies(pd.Series(list("xyzx")), sparse=True)
    X["gaps"] = pd.arrays.SparseArray([np.nan, 0, 2, np.nan])
    expected = np.c_[np.eye(3)[[0, 1, 2, 0]], [np.nan, 0, 2, np.nan]]
    for held in (X, X.assign(word=list("aabb"))):
        values = numbers(learn(held), held)
        assert sparse.issparse(values)
        assert_array_equal(values.toarray(), expected)


@pytest.mark.parametrize("label", [str, np.str_])
@LIBRARIES
def test_columns_in_another_order_are_refused(hold, label):
    X = pd.DataFrame([[1.0, 2.0]], columns=pd.Index(map(label, "ab"), dtype=object))
    for table in (learn(X), learn(hold({"a": [1.0], "b": [2.0]}))):
        for swapped in (X.iloc[:, ::-1], hold({"b": [2.0], "a": [1.0]})):
            with pytest.raises(ValueError, match="same order"):
                read(table, swapped)


WORDS = np.array(list("abcd"))[np.arange(600) % 4]
COUNTS = np.arange(600) % 100
DAYS = np.datetime64("2020-01-01") + np.arange(600) % 50
ARROW_TYPES = [
    *((WORDS, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    (WORDS, pa.dictionary(pa.int8(), pa.string())),
    *((COUNTS, kind) for kind in (pa.uint8(), pa.float16(), pa.decimal128(25, 2))),
    (COUNTS % 2, pa.bool_()),
    (COUNTS.astype(np.uint64) * 2**50 + 1, pa.uint64()),
    *((DAYS, kind) for kind in (pa.date32(), pa.date64(), pa.timestamp("ns"))),
    (COUNTS.astype("m8[s]"), pa.duration("ms")),
]
FROM_ARROW = {
    "pyarrow": lambda X: X,
    "pandas": pa.Table.to_pandas,
    "pandas on Arrow": lambda X: X.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
}


@pytest.mark.parametrize("library", FROM_ARROW)
@pytest.mark.parametrize(("values", "kind"), ARROW_TYPES, ids=lambda v: str(v)[:20])
@pytest.mark.parametrize("n_rows", [220, 600])
def test_arrow_types_with_nulls_are_read_as_from_numpy(library, values, kind, n_rows):
    values = values[:n_rows]
    is_null = np.arange(n_rows) % 7 == 0
    plain = values.astype(object)
    plain[is_null] = None
    expected = read(learn(plain[:, None]), plain[:, None])
    X = FROM_ARROW[library](pa.table({"a": pa.array(values, mask=is_null).cast(kind)}))
    table = learn(X)
    assert_array_equal(numbers(table, X), expected.numbers(slice(None)))
    assert_array_equal(read(table, X).codes, expected.codes)

    assert_array_equal(missing_cells(table, X)[:, 0], is_null)
    second = [1] * n_rows
    fills = table.restore(numbers(table, X)[second], expected.codes[second], "array")
    full = filled(X, is_null[:, None], fills)
    rows = np.where(is_null, 1, np.arange(n_rows))
    assert_allclose(numbers(table, full), expected.numbers(rows))
    assert_array_equal(read(table, full).codes, expected.codes[rows])


def test_rows_can_be_taken_from_views_of_text():
    X = pa.table({"a": pa.array(list("xyz"), pa.string_view())})
    assert take_rows(X, [2, 0])["a"].to_pylist() == ["z", "x"]


@LIBRARIES
def test_dates_as_categories_are_the_same_in_every_library(hold):
    frames = [each({"a": DAYS}) for each in (pd.DataFrame, pl.DataFrame, pa.table)]
    table = learn(hold({"a": DAYS}), ["a"])
    for X in frames:
        assert_array_equal(read(table, X).codes[:, 0], np.arange(600) % 50)
    own = hold({"a": DAYS})
    assert table.restore(numbers(table, own), read(table, own).codes, "frame").equals(
        own
    )


@LIBRARIES
def test_blanks_are_missing_cells(hold):
    X = hold({"a": ["x", "x", "", "  ", None, "once"]})
    assert missing_cells(learn(X), X)[:, 0].tolist() == [0, 0, 1, 1, 1, 0]
