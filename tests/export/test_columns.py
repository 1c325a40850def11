"""Each kind of column, and the names and types of the inputs."""

import json
from datetime import datetime, timedelta, timezone
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import mixed_table, small
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn import SparseRBMTransformer, SRSDNNRegressor, export
from sksparse_dnn._table.columns.calendar import (
    days_into_month_and_year,
    wall_clock_as_graph,
)
from sksparse_dnn.export import _tensors
from sksparse_dnn.export._graph import Output
from sksparse_dnn.export._inputs import Input
from sksparse_dnn.export._tensors import DOUBLE, as_tensor, placeholder
from sksparse_dnn.export._writer import write_model

N_ROWS = 400
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=N_ROWS)
SECONDS = RNG.integers(70 * 86_400, size=N_ROWS)
DATES = pd.Series(pd.Timestamp("2024-02-01") + pd.to_timedelta(SECONDS, "s"))
AMOUNTS = pd.Series([f"${value:,.2f}" for value in 3000 * np.exp(NOISE)], dtype=object)

SIZES = pd.Series([f"{n % 90}{'MG'[n % 2]}B" for n in SECONDS], dtype=object)


def cycle(*values, dtype=object):
    return pd.Series([values[n % len(values)] for n in range(N_ROWS)], dtype=dtype)


def zoned(dates, zone):
    return dates.dt.tz_localize("UTC").dt.tz_convert(zone)


def later(dates):
    return dates + pd.to_timedelta(9 * np.arange(N_ROWS), "D")


#: A column in fit, and the same one later.
COLUMNS = {
    "dates": (DATES, later(DATES)),
    "days": (DATES.dt.date, later(DATES).dt.date),
    "dates as text": (DATES.dt.strftime("%d/%m/%Y"), later(DATES).astype(str)),
    "named zone": (zoned(DATES, "America/New_York"), zoned(later(DATES), "Asia/Tokyo")),
    "fixed offset": (
        zoned(DATES, timezone(timedelta(hours=-9.5))),
        zoned(DATES, "UTC"),
    ),
    "times": (DATES.dt.time, DATES.dt.strftime("%H:%M")),
    "durations": (DATES - DATES[0], DATES[0] - DATES),
    "one date": (cycle(datetime(2020, 1, 1)), cycle("?", datetime(2021, 2, 3))),
    "amounts": (AMOUNTS, cycle("12%", "(5.00)", "n/a", 1e4, "1e3")),
    "decimal commas": (
        AMOUNTS.str.translate(str.maketrans(",.$", ".,€")),
        cycle("1.234,5 €", "-0,25", "?", 12.5),
    ),
    "units": (SIZES, cycle("3 GB", "7mb", "2 TB", "12", "-1.5GB", "none")),
    "units and markers": (
        SIZES.mask(NOISE > 1, "not known"),
        cycle("3 GB", "not known", "5 or so", "12", "new", ""),
    ),
    "spellings": (
        cycle("Oslo", "Lima", "mg", "Mg", "True", "02134"),
        cycle("oslo ", "LIMA", "MG", "Mg", True, 2134, "  "),
    ),
    "empty": (cycle(np.nan, dtype=float), cycle("anything", 3)),
    "amounts and markers": (
        AMOUNTS.mask(NOISE > 1, "refused").mask(NOISE < -1, ""),
        cycle("$1,200", "refused", "new", "", -3, "nan", 1e-7, 1e22, " 700 "),
    ),
    "odd text": (
        cycle("", '""', '"', " ", "nan", "None", "é\n☃", "a\0b", "a"),
        cycle('""""', "", "a\0c", "a"),
    ),
    "digits": (cycle("1", "2", "01", "1.50"), cycle(1, 2.0, 1.5, "01", True)),
    "mixed": (cycle(1, "b", 0.1, False), cycle("1", "b", np.float32(0.1), 0, "c")),
    "numbers": (
        cycle(0, 2, 0.1, dtype="category"),
        cycle("2", -0.0, float(np.float32(0.1)), "b", 7),
    ),
    "float32": (
        cycle(0.1, 0.7, 3, dtype="f4").astype("category"),
        cycle(0.1, 0.7 + 1e-12, 3, 0.2),
    ),
    "large integers": (
        cycle(2**60, 2**60 + 1, 5, dtype="category"),
        cycle(2**60 + 1, 2**60 + 2, 5),
    ),
    "booleans": (cycle(True, False, dtype="boolean"), cycle(1, 0)),
    "identifiers": (cycle(*(f"id{n}" for n in range(N_ROWS))), cycle("id1", "new")),
}


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("name", COLUMNS)
def test_each_kind_of_column(check, name, has_gaps):
    seen, new = (pd.DataFrame({"x": NOISE, name: column}) for column in COLUMNS[name])
    gaps = seen.assign(**{name: seen[name].mask(np.arange(N_ROWS) % 11 == 0)})
    model = small(SRSDNNRegressor, max_iter=3, early_stopping=False)
    check(model.fit(gaps if has_gaps else seen, NOISE), seen, gaps, new)


def test_a_date_that_never_changed_is_never_read(check):
    table = pd.DataFrame({"x": NOISE, "day": cycle(datetime(2020, 1, 1))})
    model = small(SRSDNNRegressor, max_iter=3).fit(table, NOISE)
    check(model, table, table.assign(day="anything"))


def evaluate(run, function, values):
    results = function(placeholder("x", DOUBLE))
    outputs = [Output(f"y{n}", result, ()) for n, result in enumerate(results)]
    return run(write_model("test", [Input("x", DOUBLE)], outputs, {}), {"x": values})[0]


def test_every_day_of_eight_centuries(run):
    days = np.arange("1599-12-01", "2400-04-01", dtype="M8[D]")
    found = evaluate(
        run, partial(days_into_month_and_year, _tensors), days.astype(float)
    )
    for unit, own in zip("MY", found, strict=True):
        assert_array_equal(own, (days - days.astype(f"M8[{unit}]")).astype(float))


@pytest.mark.parametrize("zone", ["Europe/London", "Australia/Lord_Howe", "Asia/Dubai"])
def test_the_wall_clock_in_any_year(run, zone):
    half_hours = np.arange("2024-03-29", "2024-04-09", 1800, dtype="M8[s]").astype(
        float
    )
    anytime = np.random.default_rng(0).integers(-1e10, 1e11, 5000)
    seconds = np.r_[half_hours, half_hours - 1, anytime, anytime // 30]
    offsets = [datetime.fromtimestamp(s, ZoneInfo(zone)).utcoffset() for s in seconds]
    (found,) = evaluate(
        run, lambda x: [wall_clock_as_graph(_tensors, x, zone)], seconds
    )
    assert_array_equal(found - seconds, [each.total_seconds() for each in offsets])


@pytest.mark.parametrize("density", [0, 1e-5, 0.02, 1])
@pytest.mark.parametrize("pool", [[3, 255], [-1, 70_000], [0.5, np.nan], [0.1, np.inf]])
def test_constants_are_stored_without_loss(run, density, pool):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(300_000) < density, rng.choice(pool, 300_000), 0.0)
    (found,) = evaluate(run, lambda x: [x + as_tensor(values, DOUBLE)], 0 * values[:1])
    assert_array_equal(found, values)


def test_a_program_can_build_the_documented_inputs(run):
    table = pd.DataFrame(
        {
            "age": pd.Series(40 + 10 * NOISE).mask(NOISE > 1),
            "city": cycle("Oslo", "Lima", None, ""),
            "floor": cycle(1, 2, 3, dtype="category"),
            "joined": zoned(DATES, "Europe/Paris"),
            "income": AMOUNTS.mask(NOISE > 1, "refused"),
            "disk": SIZES,
        }
    )
    model = small(SRSDNNRegressor).fit(table, NOISE)
    rows = pd.DataFrame(
        {
            "age": [None, 31, 50],
            "city": ["Lima", None, ""],
            "floor": [2, 9, None],
            "joined": pd.to_datetime(["2024-03-01T01:00+01:00", None, None]),
            "income": ["$1,200.50", "refused", None],
            "disk": ["512MB", "8.5 gb", None],
        }
    )
    by_hand = {
        "age": np.array([np.nan, 31, 50]),
        "city": np.array(["Lima", "", ""], object),
        "floor": np.array([2, 9, np.nan]),
        "joined": np.array([1_709_251_200, np.nan, np.nan]),
        "income": np.array(["1200.5", "refused", ""], object),
        "disk": np.array(["512.0 MB", "8.5 GB", ""], object),
    }
    np.testing.assert_equal(export.onnx_inputs(model, rows), by_hand)
    # Empty text may also be quoted, and a whole number needs no point.
    respelled = by_hand | {
        "city": np.array(["Lima", "", '""'], object),
        "disk": np.array(["512 MB", "8.5 GB", ""], object),
    }
    for (found,) in run(export.to_onnx(model), by_hand, respelled):
        assert_allclose(found, model.predict(rows), atol=1e-5)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_give_the_same_inputs(check, convert):
    table = pd.DataFrame(
        {"x": NOISE, "c": cycle("a", None, "b"), "d": zoned(DATES, "Europe/Paris")}
    )
    model = small(SparseRBMTransformer).fit(convert(table))
    check(model, convert(table))
    inputs = [export.onnx_inputs(model, X) for X in (table, convert(table))]
    np.testing.assert_equal(*inputs)


def test_names_and_labels_stay_text(check):
    names = ["label", "label_", "probabilities", "t0", "t7", "X", "rows", "x8", ""]
    names += ["a b/c:0", "ü☃\n", '"); drop', "{0}%s"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 13)), columns=names)
    classes = np.array(["", "007", "label", 'ü"☃\n'], object)
    model = small().fit(table, classes[table.to_numpy()[:, :4].argmax(axis=1)])
    graph = check(model, table)
    assert [each.name for each in graph.graph.input] == [n or "x8_" for n in names]
    assert [each.name for each in graph.graph.output] == ["label__", "probabilities_"]
    assert json.loads(graph.metadata_props[0].value) == classes.tolist()


def test_columns_without_names(check):
    X, y = mixed_table()
    codes = np.c_[X[:, :2].astype(float), np.arange(60) % 3]
    for rows, params, names in [
        (X, {}, ["x0", "x1", "x2"]),
        (pd.DataFrame(X, columns=[7, 0, 3]), {}, ["7", "0", "3"]),
        (codes, {"categorical_features": [2]}, ["X"]),
    ]:
        graph = check(small(**params).fit(rows, y), rows)
        assert [each.name for each in graph.graph.input] == names


def test_columns_outside_the_support_have_no_effect(check, run):
    table = pd.DataFrame(
        {
            "a": NOISE[::-1],
            "b": NOISE,
            "c": cycle(*"abcdefghijklmnopq"),
            "d": cycle(*"abcdefghijklmno"),
            "e": DATES,
            "f": later(DATES),
        }
    )
    model = small(SRSDNNRegressor, max_features=3).fit(table, NOISE)
    inputs, unread = export.onnx_inputs(model, table), table.columns[~model.support_]
    shuffled = inputs | {name: inputs[name][::-1].copy() for name in unread}
    assert_array_equal(*run(check(model, table), inputs, shuffled))


def test_inputs_are_refused_as_in_predict():
    table = pd.DataFrame({"x": NOISE, "day": DATES})
    model = small(SparseRBMTransformer).fit(table)
    for rows, message in [
        (table[["day", "x"]], "same order"),
        (table.assign(x=np.inf), "infinity"),
        (table.assign(x="many"), "'x' is not numeric"),
        (table.assign(day=zoned(DATES, "UTC")), "'day' has a time zone"),
    ]:
        with pytest.raises(ValueError, match=message):
            export.onnx_inputs(model, rows)
