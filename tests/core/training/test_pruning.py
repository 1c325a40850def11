import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sksparse_dnn._core.architecture import Architecture, Inputs
from sksparse_dnn._core.equations.activations import TANH
from sksparse_dnn._core.training.pruning import prune, pruned_share
from sksparse_dnn._core.training.state import State


def one_unit(*parameters):
    architecture = Architecture.of(Inputs.of(len(parameters) - 3), (1, 1), TANH)
    return architecture, State.of(np.array(parameters, float), 1)


def test_the_weakest_are_cut_and_the_next_are_softly_pruned():
    state = prune(*one_unit(4, -1, 2, -3, 5, 0.1, 7, 7), 0.2, 0.6)
    assert_allclose(state.parameters, [4, 0, 2 * 2 / 4, -3 * 3 / 4, 5, 0.1, 7, 7])


def test_the_ramp_is_cubic():
    shares = [pruned_share(0.1, 0.9, progress) for progress in (0, 0.5, 1, 2)]
    assert_allclose(shares, [0.1, 0.8, 0.9, 0.9])


def test_under_adam_a_large_weight_that_matters_little_goes_first():
    architecture, state = one_unit(3, 1, 1, 0, 0)
    state.second_moment[:] = 1e-4, 1, 1, 1, 1
    assert_array_equal(prune(architecture, state, 0.5, 0.5).parameters[:2], [0, 1])


def test_an_input_that_is_scaled_down_loses_its_weights_first():
    architecture = Architecture.of(Inputs.of(3), (1, 1), TANH, scaled=True)
    state = State.of(np.ones(architecture.sections.total), 1)
    state.parameters[:3] = 2, 1, 2
    architecture.scales(state.parameters)[:] = [0.01, -1, 1], [1, 1, 0.01]
    assert_array_equal(prune(architecture, state, 0.6, 0.6).mask, [False, True, False])


@given(st.lists(st.integers(-2, 2), min_size=20, max_size=20), st.integers(0, 19))
def test_exactly_the_share_is_cut_even_among_ties(weights, n_zeros):
    state = prune(*one_unit(*weights, 1, 1, 1), n_zeros / 20, n_zeros / 20)
    assert np.count_nonzero(~state.mask) == n_zeros
    sizes = np.abs(weights)
    assert sizes[~state.mask].max(initial=0) <= sizes[state.mask].min()
