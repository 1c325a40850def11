import naive
import numpy as np
import pytest
from layouts import FOR_NETWORK, encoded, grown, layout_of, named_inputs, random_network
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import norm, rankdata

from sksparse_dnn._table import number_rules
from sksparse_dnn._table.number_rules import NumberOptions

FOR_REGRESSOR = FOR_NETWORK._replace(limit=16.0, is_linear=True)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def mostly_zero(n_rows=400, n_columns=700):
    """Return a few full columns among many that are mostly zero, with some gaps."""
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(n_rows, n_columns))
    densities = np.where(np.arange(n_columns) % 100 == 50, 1, 0.01)
    X *= rng.random(X.shape) < densities
    X[::9, 50] = np.nan
    X[7, 3] = np.nan
    return X


def test_normal_data_is_standardised_and_then_clipped_smoothly():
    z = normal(8000, 2)
    X = z * [1e-6, 1e6] + [1, -5e7]
    found = encoded(layout_of(X), X).dense[:, :2]
    assert_allclose(found, z / np.sqrt(1 + z**2 / 16), atol=0.05)


def test_a_normal_score_follows_the_rank_and_stays_level_beyond_the_range():
    X = np.exp(2 * normal(4000, 1))
    layout = layout_of(X)
    scores = encoded(layout, X).dense[:, 1]
    expected = norm.ppf(rankdata(X) / 4001)
    is_inner = np.abs(expected) < 1.8
    assert_allclose(scores[is_inner], expected[is_inner], atol=0.03)
    beyond = encoded(layout, np.array([[-1e9], [1e9]])).dense[:, 1]
    assert_allclose(beyond, [scores.min(), scores.max()])


def test_a_table_is_interpolated_between_knots_in_the_users_units():
    X = normal(300, 2) * [5, 0.1] + [100, 0]
    layout = layout_of(X)
    architecture, flat = random_network(layout)
    inputs = named_inputs(layout, X, (architecture, flat))
    for j, table in enumerate(architecture.tables(flat)[:2]):
        knots = layout.numbers.knot_values(j)
        assert_allclose(knots[[0, -1]], [X[:, j].min(), X[:, j].max()])
        for k, values in enumerate(table.T, 1):
            expected = np.interp(X[:, j], knots, values)
            assert_allclose(inputs[f"x{j} (table {k})"], expected, atol=1e-9)


def test_a_trend_goes_on_for_half_the_range_and_no_further():
    X = np.linspace(0, 10, 200)[:, None]
    layout = layout_of(X)
    new = np.array([[-1e30], [-5], [-2], [12], [15], [1e30]])
    lookups = naive.lookups_of(layout.inputs, encoded(layout, new))
    assert_allclose(lookups @ layout.numbers.knot_values(0), [-5, -5, -2, 12, 15, 15])


@pytest.mark.parametrize("common", [-9999, 99_999])
@pytest.mark.parametrize("share", [0.03, 0.3, 0.49, 0.6, 0.9])
def test_a_common_value_has_a_knot_and_does_not_flatten_the_others(common, share):
    X = normal(4000, 1)
    n_common = int(share * len(X))
    X[:n_common] = common
    layout = layout_of(X)
    block = encoded(layout, X)
    lookups = naive.lookups_of(layout.inputs, block)
    knot = lookups[0].argmax()
    assert lookups[0, knot] == pytest.approx(1)
    # The table tells the others apart, and few of them share the common value's row.
    assert np.count_nonzero(lookups[n_common:].any(axis=0)) > 30
    assert np.mean(lookups[n_common:, knot] > 0.01) < 0.05
    assert not len(layout.numbers.flagged)
    # Where the common value still makes the tail, the limit on a tail sets the scale.
    assert block.dense[n_common:, 0].std() > (0.3 if share < 0.9 else 0.08)


def test_a_gap_is_at_the_centre_and_has_a_flag_if_fit_saw_one():
    X = normal(101, 2)
    X[:10, 1] = np.nan
    layout = layout_of(X)
    new = np.array([[np.nan, np.nan], np.nanmedian(X, axis=0)])
    inputs = named_inputs(layout, new, random_network(layout))
    assert_array_equal(inputs.pop("x1 (missing)"), [1, 0])
    assert_allclose(*np.transpose([*inputs.values()]), atol=1e-12)


def test_flags_and_constants_have_no_table():
    X = np.c_[np.ones(200), np.arange(200) % 2, np.arange(200) % 3]
    layout = layout_of(X)
    assert [*layout.numbers.quantiles] == [2]
    assert not encoded(layout, X + 5).dense[:, 0].any()


def test_tables_shrink_to_none_as_the_columns_multiply():
    sizes = [
        layout_of(normal(200, n)).inputs.table_sizes[:-1].max(initial=0)
        for n in (2, 10, 50, 150, 300)
    ]
    assert sizes == sorted(set(sizes), reverse=True) and sizes[-1] == 0


def test_a_regressors_input_is_linear_far_into_a_long_tail():
    X = np.exp(2 * normal(2000, 1))
    own = encoded(layout_of(X, FOR_REGRESSOR), X).dense[:, 0]
    assert np.corrcoef(own, X[:, 0])[0, 1] > 0.9999
    # The range and its margin together fill the limit.
    assert own.max() == pytest.approx(FOR_REGRESSOR.limit / 1.5, rel=0.02)


@pytest.mark.parametrize("options", [FOR_NETWORK, FOR_REGRESSOR, NumberOptions()])
def test_decoding_undoes_encoding(options):
    X = np.c_[normal(200, 2) * [1e-3, 50] + 7, np.full(200, 3.0)]
    layout = layout_of(X, options)
    assert_allclose(layout.numbers.decode(encoded(layout, X).dense[:, :3]), X)


@pytest.mark.parametrize("hold", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("n_columns", [60, 700, 1500])
@pytest.mark.parametrize(
    "options",
    [FOR_NETWORK, NumberOptions(), NumberOptions(is_on=False)],
    ids=["network", "RBM", "plain"],
)
def test_sparse_and_dense_containers_give_the_same_block(hold, n_columns, options):
    X = mostly_zero(n_columns=n_columns)
    X = X if options.is_on else np.nan_to_num(X)
    layout = layout_of(X, options)
    expected = encoded(layout, X)
    assert (layout.numbers.n_dense < len(layout.numbers.fields)) == (n_columns > 100)
    for learned in (layout, layout_of(hold(X), options)):
        for found, own in zip(encoded(learned, hold(X)), expected, strict=True):
            assert_array_equal(found, own)


def test_storage_changes_no_input_of_a_network(monkeypatch):
    X = mostly_zero()
    layouts = [layout_of(X)]
    monkeypatch.setattr(
        number_rules, "_by_storage", lambda _, fields, *__: (fields, len(fields))
    )
    layouts.append(layout_of(X))
    assert [layout.numbers.n_dense for layout in layouts] == [7, 700]
    stored, full = (named_inputs(each, X, random_network(each)) for each in layouts)
    for name in [*(f"x{j}" for j in range(700)), "x3 (missing)", "x50 (missing)"]:
        assert_allclose(stored[name], full[name], err_msg=name)


def test_a_constant_wakes_when_it_varies_and_keeps_its_old_input():
    X = np.c_[normal(50, 1), np.full(50, 1e6)]
    new = X + np.c_[np.zeros(50), 1e-3 * normal(50)]
    layout = grown(layout_of(X, is_stream=True), new)
    assert not encoded(layout, X).dense[:, 1].any()
    assert 0.2 < encoded(layout, new).dense[:, 1].std() < 2
