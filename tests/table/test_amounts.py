"""Numbers as people write them are read in one notation for each column."""

import time as clock
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reading import (
    LIBRARIES,
    categories,
    column,
    learn,
    numbers,
    read,
    reloaded,
)

from sksparse_dnn._table.levels import MISSING, OTHER

pytestmark = pytest.mark.filterwarnings("error")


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


NOTATIONS = [
    *((".", group) for group in ("", ",", " ", "'", "\N{NO-BREAK SPACE}")),
    *((",", group) for group in ("", ".", " ", "\N{NARROW NO-BREAK SPACE}")),
]
AFFIXES = ["{}", "${}", "R$ {}", "CHF {}", "{} €", "{}%", "{} km/h", "{}m²", " {} zł"]


@given(
    notation=st.sampled_from(NOTATIONS),
    affix=st.sampled_from(AFFIXES),
    places=st.integers(0, 4),
    seed=st.integers(0, 100),
)
def test_numbers_in_any_notation_are_read_back(notation, affix, places, seed):
    rng = np.random.default_rng(seed)
    values = np.append(np.exp(rng.uniform(0, 16, 60)), 12_345_678).round(places)
    marks = str.maketrans({".": notation[0], ",": notation[1]})
    cells = [affix.format(f"{v:,.{places}f}".translate(marks)) for v in values]
    X = column([f"-{cell.strip()}" for cell in cells[:9]] + cells[9:])
    values[:9] *= -1
    table = reloaded(learn(X))
    assert_array_equal(numbers(table, X)[:, 0], values)
    for row in range(0, 60, 7):
        assert numbers(table, X[row : row + 1])[0, 0] == values[row]
    restored = table.restore(numbers(table, X), read(table, X).codes, "frame")
    assert_array_equal(numbers(table, restored)[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["950", "1,200", "25,000"], [950, 1200, 25_000]),
        (["800 €", "950 €", "1.200 €", "25.000 €"], [800, 950, 1200, 25_000]),
        (["1.200", "2.345", "0"], [1.2, 2.345, 0]),
        (["$1,200", "$25,000"], [1200, 25_000]),
        (["1,23,456", "7"], [123_456, 7]),
        (["１２．５", "3"], [12.5, 3]),
        (["12-", "1.200,-", "1,5E3"], [-12, 1200, 1500]),
    ],
)
def test_the_whole_column_decides_what_a_mark_means(cells, expected):
    X = column(cells)
    assert_array_equal(numbers(learn(X), X)[:, 0], expected)


def test_two_decimal_marks_in_one_column_are_refused():
    with pytest.raises(ValueError, match=r"'a' holds both '2.5' and '3,5'"):
        learn(column(["1", "2.5", "3,5"]))


@pytest.mark.parametrize(
    ("seen", "later"),
    [
        ([1.5, 2.25], "1,964"),
        ([1.5, 2.25], "1,5"),
        (["1.5", "2.25"], "1,964"),
        (["1,5", "2,25"], "1.964"),
        (["1.234,5", "2,25"], "1234.5"),
        (["1,234.5", "2.25"], "1.234,5"),
    ],
)
def test_a_number_in_another_notation_is_refused(seen, later):
    with pytest.raises(ValueError, match=f"'a' holds '{later}'"):
        read(learn(column(seen)), column([later]))


def test_a_number_with_one_reading_needs_no_notation():
    X = column(["1,234.5", "1,234,567", "$1,200", "1.964", "TRUE", " false"])
    values = numbers(learn(column([1.5, 2.5])), X)[:, 0]
    assert_array_equal(values, [1234.5, 1_234_567, 1200, 1.964, 1, 0])


def test_units_that_differ_are_a_category_beside_the_number():
    X = column([f"{i}MB" for i in range(100, 140)] + [f"{i}.5 GB" for i in range(9)])
    table = reloaded(learn(X))
    assert table.field_names(["a"]) == ["a", "a (unit)"]
    assert not table.is_optional.any()
    later = column(["512 mb", "8GB", "2 TB", "3", None])
    assert_array_equal(numbers(table, later)[:, 0], [512, 8, 2, 3, np.nan])
    assert categories(table, later) == ["MB", "GB", OTHER, MISSING, MISSING]
    restored = table.restore(numbers(table, later), read(table, later).codes, "frame")
    assert restored["a"][:2].tolist() == ["512 MB", "8 GB"]


def test_a_number_in_another_unit_is_not_taken_for_the_columns_own():
    table = learn(column([f"{i}.5 kg" for i in range(40)]))
    values = numbers(table, column(["3 KG", "3", "3 lb"]))
    assert_array_equal(values, [[3], [3], [np.nan]])


def test_words_that_go_with_one_number_are_a_marker():
    X = column(["5 or more"] * 2 + [f"{i / 10}" for i in range(40)])
    table = learn(X)
    assert categories(table, X)[:3] == ["5 or more", "5 or more", MISSING]
    assert table.is_optional.tolist() == [True]


def test_a_stray_leading_zero_makes_no_codes():
    X = column(["007", *(f"{i}.5" for i in range(100, 140))])
    assert numbers(learn(X), X)[:2, 0].tolist() == [7, 100.5]


@pytest.mark.parametrize("pattern", ["{:05}", "row {}", "V{}", "{0} Street{0}"])
def test_labels_with_digits_are_no_numbers(pattern):
    X = column([pattern.format(9995 + i) for i in range(300)] * 2)
    assert learn(X).kinds == ["category"]


@pytest.mark.parametrize("filler", ["1", " ", "1 ", "1,", ":1", "a"])
def test_a_long_cell_is_not_parsed(filler):
    long = f"1{filler * 200_000}y!"
    others = ["a", "b"], ["1.5", "2.5"], ["2020-01-01", "2020-01-02"]
    start = clock.process_time()
    for values in others:
        learn(column([*values, long]))
    assert clock.process_time() - start < 1
