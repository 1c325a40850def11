"""Columns as users hold them are read as the values that they stand for."""

import io
import pickle
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sksparse_dnn._table.levels import MISSING, OTHER
from sksparse_dnn._table.table import Table

pytestmark = pytest.mark.filterwarnings("error")
LIBRARIES = pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])


def learn(X, categorical=None, rows=None, **options):
    return Table.learn(X, categorical, rows, numbers_only=False, **options)[0]


def read(table, X):
    return table.read(table.check(X), warn_unseen=True)


def numbers(table, X):
    return read(table, X).numbers(slice(None))


def categories(table, X, field=0):
    """Return each row's level, or else its code."""
    codes = read(table, X).codes[:, field]
    return [table.levels[field].values[code] if code >= 0 else code for code in codes]


def column(values, dtype=None):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})


def named_fields(table, X):
    names = (name.strip(" ()") for name in table.field_names([""]))
    return dict(zip(names, numbers(table, X).T, strict=False))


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
def test_markers_among_numbers_are_categories(hold):
    table = learn(
        hold({"a": [" ", "?", "<1"] * 2 + [*(str(i / 4) for i in range(60))]})
    )
    X = hold({"a": ["2.75", "<1", " ", "n/a", None]})
    assert_array_equal(numbers(table, X)[:, 0], [2.75, *[np.nan] * 4])
    assert categories(table, X) == [MISSING, "<1", MISSING, OTHER, MISSING]
    assert_array_equal(numbers(table, hold({"a": [1.5]})), [[1.5]])


@LIBRARIES
def test_a_blank_in_a_column_that_held_numbers_is_missing(hold):
    table = learn(hold({"a": [1.0, 2.0]}))
    X = hold({"a": ["1.5", " ", "?"]})
    assert_array_equal(numbers(table, X)[:, 0], [1.5, np.nan, np.nan])
    with pytest.raises(ValueError, match="'a' is not numeric: it holds 'red'"):
        read(table, hold({"a": ["red"]}))


def test_amounts_and_percentages():
    written = {"$1,200.50": 1200.5, "12%": 12, "(30.25)": -30.25, "-€4": -4, "1e3": 1e3}
    X = column(list(written))
    assert_array_equal(numbers(learn(X), X)[:, 0], list(written.values()))
    X = column([Decimal("1.25"), None])
    assert_array_equal(numbers(learn(X), X)[:, 0], [1.25, np.nan])


def test_a_comma_that_may_be_decimal_is_refused():
    with pytest.raises(ValueError, match=r"'a' .* comma"):
        learn(column([f"1,{i:03}" for i in range(40)]))


def test_a_comma_that_must_be_decimal_is_read():
    X = column([f"{i},5" for i in range(40)])
    assert_array_equal(numbers(learn(X), X)[:, 0], np.arange(40) + 0.5)


@pytest.mark.parametrize(
    "codes",
    [["V54", "V57", *(f"{i}.1" for i in range(40))], [f"{i:04}" for i in range(40)]],
)
def test_codes_stay_categories(codes):
    X = column(codes * 2)
    assert list(map(str, categories(learn(X), X))) == codes * 2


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


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_text_column_that_is_empty_in_fit_is_ignored(dtype):
    X = column([None, None, "red"], dtype)
    table = learn(X[:2])
    assert table.kinds == ["ignored"]
    assert numbers(table, X).shape == read(table, X).codes.shape == (3, 0)


@LIBRARIES
def test_dates_follow_the_clocks_of_their_time_zone(hold):
    moments = pd.date_range("2021-03-20", periods=90, freq="7h", tz="Europe/Paris")
    table = learn(hold({"a": list(moments.to_pydatetime())}))
    for zone in ("Europe/Paris", "Asia/Tokyo"):
        X = hold({"a": [None, *moments.tz_convert(zone).to_pydatetime()]})
        fields = named_fields(table, X)
        assert_array_equal(fields[""], [np.nan, *(m.timestamp() for m in moments)])
        assert_array_equal(fields["time of day"][1:], 3600 * moments.hour)
        assert_array_equal(fields["day of month"][1:], moments.day)
        assert categories(table, X) == [MISSING, *moments.day_name().str[:3]]
    with pytest.raises(ValueError, match="'a' has no time zone"):
        read(table, hold({"a": [datetime(2021, 1, 1)]}))


@LIBRARIES
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([timedelta(0, 90), timedelta(0, 7200), None], "duration"),
        (["0 days 00:01:30", "0 days 02:00:00", None], "duration"),
        ([time(0, 1, 30), time(2), None], "time"),
        (["00:01:30", "2:00 AM", None], "time"),
    ],
)
def test_durations_and_times_of_day_are_seconds(hold, values, kind):
    X = hold({"a": values})
    assert learn(X).kinds == [kind]
    assert_array_equal(numbers(learn(X), X)[:, 0], [90, 7200, np.nan])


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y %H:%M",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y%m%dT%H%M%S",
    ],
)
def test_dates_as_text(layout):
    days = [datetime(2020, 1, 1, tzinfo=UTC) + timedelta(3 * i) for i in range(50)]
    X = column([day.strftime(layout) for day in days])
    table = learn(X)
    assert_array_equal(numbers(table, X)[:, 0], [day.timestamp() for day in days])
    # By itself, the 4th of January could be the 1st of April.
    assert numbers(table, X[1:2])[0, 0] == days[1].timestamp()


def test_one_error_names_every_column_at_fault():
    days = [f"{1 + i % 12}/{1 + i // 12}/2020" for i in range(60)]
    X = pd.DataFrame({"start": days, "fine": 1.0, "end": days})
    with pytest.raises(ValueError, match=r"'start'.*ambiguous.*\n.*'end'.*ambiguous"):
        learn(X)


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


@LIBRARIES
def test_a_saved_table_restores_the_frame(hold):
    days = [datetime(2020, 1, day) for day in (1, 2, 3, 4)]
    X = hold({"a": [1, 2, 3, 4], "b": list("xxyy"), "c": days, "d": [0.5, 1, 2, 3]})
    table = Table.from_saved(learn(X).to_saved())
    assert_allclose(numbers(table, X), numbers(learn(X), X))
    assert table.restore(numbers(table, X), read(table, X).codes, "frame").equals(X)
