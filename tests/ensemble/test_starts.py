"""New categories, gaps, ranges and columns change nothing until they are trained on."""

from copy import replace

import layouts
import naive
import numpy as np
import pandas as pd
import pytest
from helpers import REGRESSORS, small
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sksparse_dnn._core.architecture import WIDE
from sksparse_dnn._core.training.state import State
from sksparse_dnn._ensemble.model import Member
from sksparse_dnn._ensemble.starts import resumed_state

CHANGES = {
    "above": lambda X: X.assign(a=X["a"] + 30),
    "below": lambda X: X.assign(b=X["b"] - 30),
    "both ends": lambda X: X.assign(a=X["a"] * 20, c=X["c"] * 20),
    "levels": lambda X: X.assign(d=X["d"] + "x", e="new"),
    "gaps": lambda X: X.assign(a=X["a"].where(X.index > 3), e=None),
    "constant": lambda X: X.assign(f=X["c"]),
}


def frame(rng, n_rows):
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    X.loc[::5, "c"] = np.nan
    return X.assign(
        d=rng.choice([*"pqr"], n_rows), e=rng.choice([*"stuvwx"], n_rows), f=2.0
    )


def random_member(layout, seed, **options):
    architecture, flat = layouts.random_network(layout, seed, **options)
    rng = np.random.default_rng(seed)
    mask = rng.random(architecture.sections.hidden_weights) < 0.7
    flat[: len(mask)] *= mask
    state = State.of(flat, 8)._replace(mask=mask)
    # Each moment can then be told by its parameter.
    state.first_moment[:] = flat
    state.second_moment[:] = flat**2
    return Member(architecture, state, {})


def check_growth(member, old, new, X):
    """Resume a member on a grown layout, and compare what it holds and predicts."""
    before = member.state.copy()
    scaled = member.architecture.is_scaled
    architecture = member.architecture.with_inputs(new.inputs, scaled=scaled)
    state = resumed_state(member, old, new, architecture)
    expected, _ = naive.forward(
        member.architecture, before.parameters, layouts.encoded(old, X)
    )
    found, _ = naive.forward(architecture, state.parameters, layouts.encoded(new, X))
    assert_allclose(found, expected, atol=1e-5)
    has_moment = state.first_moment != 0
    assert has_moment.sum() == np.count_nonzero(before.first_moment)
    assert_array_equal(state.first_moment[has_moment], state.parameters[has_moment])
    assert_array_equal(state.second_moment, state.first_moment**2)
    assert len(state.mask) == architecture.sections.hidden_weights
    assert np.sum(~state.mask) == np.sum(~before.mask)
    assert not state.parameters[: len(state.mask)][~state.mask].any()
    for ours, theirs, original in zip(state, member.state, before, strict=True):
        assert not np.shares_memory(ours, theirs)
        assert_array_equal(theirs, original)
    return Member(architecture, state, {})


@settings(max_examples=40)
@given(
    seed=st.integers(0, 99),
    n_rows=st.sampled_from([12, 40, 200]),
    changes=st.lists(st.sampled_from([*CHANGES]), min_size=1, max_size=4),
    is_stream=st.booleans(),
    is_wide=st.booleans(),
    options=st.fixed_dictionaries(
        {"concatenate": st.booleans(), "scaled": st.booleans()}
    ),
)
def test_a_resumed_member_predicts_the_same(
    seed, n_rows, changes, is_stream, is_wide, options
):
    rng = np.random.default_rng(seed)
    X = frame(rng, n_rows)
    layout = layouts.layout_of(X, is_stream=is_stream)
    if is_wide:
        numbers = replace(layout.numbers, table_width=WIDE)
        widths = np.full_like(layout.category_widths, WIDE)
        layout = replace(layout, numbers=numbers, category_widths=widths)
    member = random_member(layout, seed, **options)
    # A value that was seen only once becomes a level when it comes again.
    X = X[X.duplicated("d", keep=False) & X.duplicated("e", keep=False)]
    for change in changes:
        new = layouts.grown(layout, CHANGES[change](X), is_stream=is_stream)
        member = check_growth(member, layout, new, X)
        layout = new


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("width", [WIDE, 4])
def test_new_knots_and_levels_start_at_what_was_predicted_for_them(scaled, width):
    X = frame(np.random.default_rng(0), 200)
    layout = layouts.layout_of(X)
    layout = replace(layout, category_widths=np.array([width, width]))
    new = X.assign(a=X["a"] * 1.7, d="new")
    wider = layouts.grown(layout, new)
    assert_array_equal(
        wider.inputs.table_sizes - layout.inputs.table_sizes, [2, 0, 0, 1, 0, 0]
    )
    check_growth(random_member(layout, 0, scaled=scaled), layout, wider, new)


def test_sparse_fields_and_their_flags_are_added_to_a_resumed_member():
    X = sparse.eye_array(300, 1500, k=100, format="csr")
    layout = layouts.layout_of(X)
    member = random_member(layout, 0, scaled=True)
    for offset in (900, 0):
        new = sparse.eye_array(50, 1500, k=offset, format="csr")
        for value in (1.0, np.nan):
            new[3, offset + 3] = value
            wider = layouts.grown(layout, new)
            assert wider.inputs.width > layout.inputs.width
            member = check_growth(member, layout, wider, X)
            layout = wider


def after_seeing(model, X, y):
    """Let a model see some rows, with a step too small to move any weight."""
    width = len(model.coefs_[0])
    model.set_params(learning_rate_init=1e-30).partial_fit(X, y)
    assert len(model.coefs_[0]) > width
    return model


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("n_categories", [3, 20])
@pytest.mark.parametrize("weight_sparsity", [0.0, 0.5])
def test_growth_leaves_old_rows_as_they_were(kind, n_categories, weight_sparsity):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    y = X.sum(axis=1)
    X["d"], X["e"] = rng.integers(n_categories, size=(2, 400)).astype(str)
    X = X.assign(d="d" + X["d"], e="e" + X["e"])
    X.loc[:30, "c"] = np.nan
    model = small(kind, weight_sparsity=weight_sparsity).fit(X, y)
    before, new = model.predict(X), X[:40].assign(d="new", e="new", b=20 * X["b"])
    new.loc[:9, ["a", "e"]] = np.nan
    after = after_seeing(model, new, y[:40]).predict(X)
    assert_allclose(after, before, atol=1e-4)


@pytest.mark.parametrize("n_left_empty", [1, 0])
def test_sparse_columns_may_wake_in_any_order(n_left_empty):
    rng = np.random.default_rng(0)
    X = sparse.random_array((600, 5000), density=0.002, format="lil", random_state=rng)
    X[np.arange(5000) % 600, np.arange(5000)] = 1
    X[:, :2] = 0
    y = X @ rng.normal(size=5000)
    model = small(REGRESSORS[0], n_networks=1, max_iter=5).fit(X.tocsr(), y)
    before, new = model.predict(X.tocsr()), X[:20]
    new[:5, n_left_empty:2] = 1
    after = after_seeing(model, new.tocsr(), y[:20]).predict(X.tocsr())
    assert_allclose(after, before, atol=1e-4)
