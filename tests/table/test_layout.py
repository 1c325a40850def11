import naive
import numpy as np
import pandas as pd
import pytest
from layouts import encoded, layout_of, named_inputs, random_network
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sksparse_dnn._table.layout import FIRST_LEVEL_ROW, MISSING_ROW, OTHER_ROW
from sksparse_dnn._table.number_rules import NumberOptions


def frame(n_sparse=0):
    rng = np.random.default_rng(0)
    rare = (np.arange(300)[:, None] == np.arange(n_sparse) % 300) * 2.0
    X = pd.DataFrame(rare, columns=[f"s{j}" for j in range(n_sparse)])
    X = X.assign(
        city=rng.choice(["Oslo", "Rome", "Bern"], 300, p=[0.6, 0.3, 0.1]),
        size=rng.normal(size=300),
        kind=rng.choice([*"abcdefg"], 300),
        age=rng.integers(80, size=300).astype(float),
    )
    X.loc[::7, ["age", "kind"]] = np.nan
    return X


def test_a_category_looks_up_its_own_row_or_that_of_gaps_or_of_others():
    X = frame()
    layout = layout_of(X)
    new = X[:5].assign(city=["Bern", None, "Paris", "Oslo", "Rome"])
    lookups = naive.lookups_of(layout.inputs, encoded(layout, new))
    first, last = layout.inputs.table_starts[2:4]
    rows = [FIRST_LEVEL_ROW + 2, MISSING_ROW, OTHER_ROW, *FIRST_LEVEL_ROW + np.r_[:2]]
    assert_array_equal(lookups[:, first:last], np.eye(5)[rows])


def test_an_rbm_has_an_indicator_for_each_level_and_no_narrow_table():
    X = frame()
    layout = layout_of(X, NumberOptions())
    assert layout.inputs.n_values == 2
    inputs = named_inputs(layout, X, random_network(layout))
    assert_array_equal(inputs["city=Rome"], X["city"] == "Rome")
    assert_array_equal(inputs["kind (missing)"], X["kind"].isna())


@pytest.mark.parametrize("n_sparse", [0, 400])
def test_each_input_is_named_after_the_one_column_that_moves_it(n_sparse):
    X = frame(n_sparse)
    layout = layout_of(X)
    assert layout.inputs.table_sizes[-1] == n_sparse
    network = random_network(layout)
    before = named_inputs(layout, X, network)
    assert len(before) == layout.inputs.width
    assert [*before][: n_sparse + 2] == [*X.select_dtypes("number")]
    fields = np.array(layout.table.field_names(X.columns))
    owners = fields[layout.input_fields[layout.shown_order]]
    assert [name.split()[0] for name in before] == owners.tolist()
    for column in X.columns[-6:]:
        moved = X.assign(**{column: np.roll(X[column], 1)})
        after = named_inputs(layout, moved, network)
        has_moved = [(before[name] != after[name]).any() for name in before]
        assert_array_equal(has_moved, owners == column)


@pytest.mark.parametrize("n_sparse", [0, 400])
def test_a_source_encodes_any_of_its_rows(n_sparse):
    X = frame(n_sparse)
    layout = layout_of(X)
    data = layout.table.read(X)
    rows = np.arange(1, 300, 2)
    some = np.array([140, 3, 3, 0])
    expected = encoded(layout, X).take(rows[some])
    for found, own in zip(layout.source(data, rows).read(some), expected, strict=True):
        assert_allclose(found, own, rtol=1e-6)


def test_columns_outside_the_support_are_not_read():
    X = frame()
    layout = layout_of(X, support=np.array([False, False, True, True]))
    inputs = named_inputs(layout, X, random_network(layout))
    assert {name.split()[0] for name in inputs} == {"kind", "age"}


@pytest.mark.parametrize("n_rare, doubt", [(0, 1), (20, 0.5), (60, 0.25)])
@pytest.mark.parametrize("n_gaps", [0, 3])
def test_rows_that_saw_few_samples_are_settled(n_rare, doubt, n_gaps):
    rare = [f"rare{chr(65 + n // 26)}{chr(65 + n % 26)}" for n in range(n_rare)]
    X = pd.DataFrame({"a": ["x"] * 150 + ["y"] * 50 + rare + [None] * n_gaps})
    layout = layout_of(X.assign(b=np.arange(len(X))))
    architecture, flat = random_network(layout)
    expected = flat.copy()
    missing, other, x, y = architecture.tables(expected)[1]
    other[:] = doubt * (0.75 * x + 0.25 * y) + (1 - doubt) * other
    if not n_gaps:
        missing[:] = other
    layout.settle(architecture.tables(flat))
    assert_allclose(flat, expected, atol=1e-7)


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "value, is_on, fault",
    [(-np.inf, True, "infinity"), (np.nan, False, "NaN"), (1e200, False, "too large")],
)
def test_unusable_numbers_are_refused_with_their_columns(hold, value, is_on, fault):
    good = np.random.default_rng(0).normal(size=(20, 4))
    bad = good.copy()
    bad[5, [1, 3]] = value
    options = NumberOptions(is_on)
    with (
        pytest.raises(ValueError, match=rf"{fault}.*\[1, 3\]"),
        np.errstate(all="ignore"),
    ):
        layout_of(hold(bad), options)
    with pytest.raises(ValueError, match=rf"{fault}.*\[1, 3\]"):
        encoded(layout_of(good, options), hold(bad))


def test_a_table_of_identifiers_is_refused():
    with pytest.raises(ValueError, match="nothing to learn from"):
        layout_of(pd.DataFrame({"a": [*"abcdefgh"]}))
