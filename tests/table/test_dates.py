"""Dates, times of day and durations, with a type or as text."""

from datetime import UTC, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reading import (
    LIBRARIES,
    categories,
    column,
    learn,
    named_fields,
    numbers,
    read,
    reloaded,
)

from sksparse_dnn._table.levels import MISSING

pytestmark = pytest.mark.filterwarnings("error")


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


DAYS = [
    *("%Y/%m/%d", "%d.%m.%Y", "%m-%d-%y", "%y/%m/%d", "%d%b%Y", "%d-%b-%y", "%Y%m%d"),
    *("%d%m%Y", "%A, %B %dth, %Y", "%b. %d %Y", "%Y %b %d", "%Y年%m月%d日"),
]
CLOCKS = [" %H:%M:%S", "T%H:%M:%S.000", ", %I:%M:%S %p", " at %H:%M:%S EST"]
WHOLE = [
    *("%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S CEST %Y", "%Y:%m:%d %H:%M:%S"),
    *("%d/%b/%Y:%H:%M:%S +0000", "%Y-%m-%d_%H-%M-%S", "%H:%M:%S %d-%m-%Y"),
    *("%Y%m%d%H%M%S", "%d%b%y:%H:%M:%S", "%a %b %d %Y %H:%M:%S GMT+0000 (Iceland)"),
]
LAYOUTS = st.one_of(
    st.sampled_from(DAYS + WHOLE),
    st.builds(
        str.__add__, st.sampled_from(DAYS[:6] + DAYS[8:]), st.sampled_from(CLOCKS)
    ),
)


@given(layout=LAYOUTS, spell=st.sampled_from([str, str.upper]), seed=st.integers(0, 99))
def test_dates_in_any_layout_are_read_back(layout, spell, seed):
    seconds = np.random.default_rng(seed).integers(1.2e9, 1.6e9, 150)
    seconds -= 0 if "%S" in layout else seconds % 86_400
    X = column([spell(f"{datetime.fromtimestamp(s, UTC):{layout}}") for s in seconds])
    table = reloaded(learn(X))
    assert_array_equal(numbers(table, X)[:, 0], seconds)
    for row in range(5):
        assert numbers(table, X[row : row + 1])[0, 0] == seconds[row]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("Sep-16", "2016-09-01"),
        ("Sept 2016", "2016-09-01"),
        ("09.2016", "2016-09-01"),
        ("2016Q3", "2016-07-01"),
        ("Q3 2016", "2016-07-01"),
        ("2016-W38-1", "2016-09-19"),
        ("19 Sep 2016 3 pm", "2016-09-19T15"),
        ("19 Sep 2016 12:05 am GMT", "2016-09-19T00:05"),
    ],
)
def test_months_quarters_and_hours(text, moment):
    X = column([text, "1999-01-01"])
    assert numbers(learn(X), X)[0, 0] == np.datetime64(moment, "s").astype(float)


def test_offsets_in_text_are_applied():
    X = column(["19 Sep 2016 2:30 PM+02:00", "19 Sep 2016 7:00:01 -0530"])
    noon = datetime(2016, 9, 19, 12, tzinfo=UTC).timestamp()
    assert_array_equal(numbers(learn(X), X)[:, 0] - noon, [1800, 1801])


def seasons(years):
    return column([f"{year}-{(year + 1) % 100:02}" for year in years] * 3)


def test_a_guess_never_refuses_a_label():
    table = learn(seasons(range(2001, 2012)))
    assert np.isnan(numbers(table, column(["2012-13", "later"]))).all()
    assert learn(seasons(range(2001, 2013))).kinds == ["category"]


@pytest.mark.parametrize("text", ["01/25/2020", "2020-01-25T10:00+02:00"])
def test_a_date_in_another_layout_is_a_gap_with_a_warning(text):
    table = learn(column([f"{day}/01/2020" for day in range(1, 30)]))
    with pytest.warns(UserWarning, match=r"\['a'\] hold dates that are not written"):
        assert np.isnan(numbers(table, column([text]))).all()


def test_both_orders_in_one_column_are_refused():
    cells = [f"{day}/01/2020" for day in range(1, 30)]
    with pytest.raises(ValueError, match=r"'a' holds '01/25/2020', but .* day first"):
        learn(column([*cells, "01/25/2020"]))


def test_a_column_that_had_a_date_type_refuses_words_and_numbers():
    table = learn(column(pd.date_range("2020", periods=9)))
    gaps = column(["?", " ", "NaT", "0000-00-00", None])
    assert np.isnan(numbers(table, gaps)).all()
    assert np.isnan(numbers(table, column([np.nan]))).all()
    for cell, message in ("soon", "'soon', which is no date"), (1.5, "numbers"):
        with pytest.raises(ValueError, match=f"'a' holds {message}"):
            read(table, column([cell]))


def test_days_written_as_digits_may_come_back_as_integers():
    days = [20200101 + i for i in range(25)]
    table = learn(column(list(map(str, days))))
    expected = np.datetime64("2020-01-01", "s").astype(float) + 86_400 * np.arange(25)
    assert_array_equal(numbers(table, column(days))[:, 0], expected)
