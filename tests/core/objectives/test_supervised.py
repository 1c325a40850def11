"""Each gradient against finite differences of the objective, written out naively."""

from itertools import product

import naive
import numpy as np
import pytest
from helpers import numerical_gradient, sigmoid
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, xlogy

from sksparse_dnn._core import inference
from sksparse_dnn._core.architecture import WIDE, Architecture, Inputs
from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.activations import ACTIVATIONS
from sksparse_dnn._core.equations.losses import LOSSES, Loss
from sksparse_dnn._core.equations.noise import branch, dropout_factor
from sksparse_dnn._core.equations.penalties import UNKNOWN, ResponsePenalty
from sksparse_dnn._core.equations.propagation import Dropout
from sksparse_dnn._core.equations.workspace import Network
from sksparse_dnn._core.objectives.supervised import (
    Supervised,
    Targets,
    Workspace,
    supervised_gradient,
)
from sksparse_dnn._core.rows import Block

N_ROWS, KEY = 9, 7
ROWS = np.arange(N_ROWS)
LEVELS = np.array([0.1, 0.5, 0.8])
ACTIVITY = {"relu": lambda a: a / (1 + a), "logistic": lambda a: a, "tanh": np.square}
LOSS = {
    "softmax": lambda z, y: -y * log_softmax(z, axis=1),
    "binary": lambda z, y: -y * np.log(sigmoid(z)) - (1 - y) * np.log(sigmoid(-z)),
    "logistic_squared": lambda z, y: (sigmoid(z) - y) ** 2 / 2,
    "half_squared": lambda z, y: (z - y) ** 2 / 2,
    "squared": lambda z, y: (z - y) ** 2,
    "poisson": lambda z, y: xlogy(y, y) - y * z - y + np.exp(z),
    "pinball": lambda z, y: np.maximum(LEVELS * (y - z), (LEVELS - 1) * (y - z)),
}
PENALTIES = [
    ResponsePenalty(rho=0.1, kl=0.3, l1=0.2),
    ResponsePenalty(rho=0.3, kl=0.0, l1=0.1),
    ResponsePenalty(rho=0.2, kl=0.5, l1=0.0),
]

compiled_gradient = entry_point(supervised_gradient)


def dense_rows(rng, n_columns=4):
    """Return some inputs, and a block of them."""
    x = rng.normal(size=(N_ROWS, n_columns)) * (rng.random((N_ROWS, n_columns)) < 0.7)
    return Inputs.of(n_columns), Block.of(x)


def mixed_rows(rng, n_dense=2, widths=(3, WIDE, 5, WIDE)):
    """The same with tables. One row looks nothing up, and no row the second entry."""
    inputs = Inputs.of(n_dense, [3 + n % 2 for n in range(len(widths))], widths)
    shape = N_ROWS, inputs.table_starts[-1]
    lookups = rng.normal(size=shape) * (rng.random(shape) < 0.5)
    lookups[4] = 0
    lookups[:, inputs.table_starts[:-1] + 1] = 0
    return inputs, naive.block_of(rng.normal(size=(N_ROWS, n_dense)), lookups)


def random_parameters(architecture, rng, spread=0.4):
    flat = rng.normal(spread / 4, spread, architecture.sections.total)
    scales = architecture.scales(flat)
    scales[:] = rng.uniform(0.5, 1.5, scales.shape)
    scales[0, ::3] *= -1
    return flat


def trained_entries(architecture, block, rows=ROWS):
    """Mark all but the priors, and the wide rows that a batch doesn't look up."""
    inputs = architecture.inputs
    is_used = naive.lookups_of(inputs, block)[rows].any(axis=0)
    is_wide = np.repeat(inputs.table_widths, inputs.table_sizes) == WIDE
    is_trained = np.ones(architecture.sections.total, bool)
    architecture.matrices(is_trained)[0][inputs.n_values :] = is_used[is_wide, None]
    if architecture.is_scaled:
        learned, prior = architecture.scales(is_trained)
        learned[inputs.n_values :] = is_used[is_wide]
        prior[:] = False
    return is_trained


def penalty_of(a, activation, penalty, weights):
    p, rho = (weights @ ACTIVITY[activation](a) / weights.sum()).clip(1e-4), penalty.rho
    kl = np.sum(rho * np.log(rho / p) + (1 - rho) * np.log((1 - rho) / (1 - p)))
    l1 = np.mean(weights * np.abs(a).sum(axis=1))
    return penalty.kl * weights.mean() * kl + penalty.l1 * l1


def evaluate(objective, architecture, flat, block, targets, batches=(ROWS,), mean=None):
    """Return the loss and the gradient of the last batch."""
    network = Network.of(architecture, flat)
    work = Workspace.of(network, N_ROWS, objective.dropout)
    # Nothing may be read before it is written.
    for buffer in (work.gradient.values, work.forward.inputs, work.backward.slopes):
        buffer[:] = np.nan
    for rows in batches:
        unknown = np.full(architecture.unit_starts[-2], UNKNOWN)
        activity = unknown if mean is None else mean
        loss = compiled_gradient(
            objective, network, block, targets, rows, KEY, activity, work
        )
    values, is_used, used = work.gradient
    is_trained = trained_entries(architecture, block, rows)
    wide_rows = architecture.matrices(is_trained)[0][architecture.inputs.n_values :, 0]
    assert_array_equal(is_used, wide_rows)
    assert sorted(used[: used[-1]]) == np.flatnonzero(wide_rows).tolist()
    return loss, np.where(is_trained, values, 0)


def check(
    rows,
    activation,
    loss,
    penalty=PENALTIES[0],
    *,
    hidden=(5, 3, 3),
    is_weighted=False,
    dropout=None,
    **layout,
):
    rng = np.random.default_rng(1)
    inputs, block = rows
    architecture = Architecture.of(
        inputs, (*hidden, 3), ACTIVATIONS[activation], **layout
    )
    flat, labels = random_parameters(architecture, rng), rng.integers(3, size=N_ROWS)
    y = np.eye(3)[labels]
    if loss in ("half_squared", "squared", "poisson", "pinball"):
        y = y * 3 * rng.random(y.shape)
    weights = loss_weights = np.ones(N_ROWS)
    if is_weighted:
        weights, loss_weights = rng.random((2, N_ROWS))
        weights[:3] = 0
    factors = (weights, loss_weights) if is_weighted else ()
    targets = Targets.of(labels if loss == "softmax" else y, *factors, dtype="float64")
    objective = Supervised(Loss.of(loss, 3, LEVELS), penalty, dropout or Dropout(), 0.1)
    reported, gradient = evaluate(objective, architecture, flat, block, targets)
    masks = dropout_masks(architecture, dropout) if dropout else None

    def data_loss(z):
        return np.mean(weights * loss_weights * LOSS[loss](z, y).sum(axis=1))

    def value(flat):
        z, responses = naive.forward(architecture, flat, block, masks)
        penalties = sum(penalty_of(a, activation, penalty, weights) for a in responses)
        # The pressure on the scales is set by the loss, and not differentiated.
        pressure = objective.scale_l1 * min(1, reported / objective.loss.chance) ** 0.5
        size = np.abs(architecture.scales(flat)[0]).sum()
        return data_loss(z) + penalties + pressure * size

    expected = numerical_gradient(value, flat) * trained_entries(architecture, block)
    assert_allclose(gradient, expected, atol=2e-6, rtol=1e-5)
    scores = naive.forward(architecture, flat, block, masks)[0]
    assert reported == pytest.approx(data_loss(scores))
    if not dropout:
        network = inference.folded(architecture, flat, float)
        assert_allclose(inference.outputs(network, block, ROWS), scores)


def dropout_masks(architecture, dropout):
    """Draw the masks of the inputs and of each hidden layer."""

    def mask(keys, positions, rate):
        rate = np.float32(rate)
        return np.array([[dropout_factor(k, j, rate) for j in positions] for k in keys])

    with np.errstate(over="ignore"):
        keys = [branch(KEY, row) for row in range(N_ROWS)]
        masks = [mask(keys, range(architecture.inputs.width), dropout.inputs)]
        for layer, width in enumerate(architecture.widths[:-1], 1):
            own = [branch(key, layer) for key in keys]
            masks.append(mask(own, range(width), dropout.hidden))
    assert all(0 < np.mean(mask == 0) < 1 for mask in masks)
    return masks


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("loss", LOSSES)
def test_each_unit_and_loss(activation, loss):
    rng = np.random.default_rng(0)
    check(dense_rows(rng), activation, loss, PENALTIES[1])
    check(dense_rows(rng), activation, loss, PENALTIES[2], is_weighted=True)
    check(mixed_rows(rng), activation, loss, concatenate=True, scaled=True)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("hidden", [(4, 1), (1,)])
@pytest.mark.parametrize(
    "kinds",
    [(0, [WIDE]), (0, [2, 1]), (1, []), (1, [1]), (2, [WIDE, 4, WIDE, 3])],
    ids=["wide", "narrow", "one number", "one value", "all"],
)
def test_each_kind_of_input(kinds, hidden, scaled):
    rows = mixed_rows(np.random.default_rng(0), *kinds)
    check(rows, "tanh", "softmax", hidden=hidden, is_weighted=True, scaled=scaled)


@pytest.mark.parametrize("width", range(1, 10))
def test_each_width_of_a_narrow_table(width):
    rows = mixed_rows(np.random.default_rng(0), 1, [width, 2, width])
    check(rows, "tanh", "softmax", hidden=(3,), scaled=True)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("more", [False, True])
def test_dropout_leaves_the_penalty_on_whole_responses(activation, more):
    rows, dropout = mixed_rows(np.random.default_rng(0)), Dropout(0.2, 0.4)
    layout = {"hidden": (5, 3), "concatenate": more, "scaled": more}
    check(rows, activation, "half_squared", dropout=dropout, **layout)


@pytest.mark.parametrize("activation, penalty", [*product(ACTIVATIONS, PENALTIES)])
def test_autoencoder(activation, penalty):
    rng = np.random.default_rng(3)
    inputs, block = dense_rows(rng)
    x = block.dense
    architecture = Architecture.of(inputs, (3, 4), ACTIVATIONS[activation])
    flat, targets = random_parameters(architecture, rng), Targets.of(x, dtype="float64")
    objective = Supervised(Loss.of("squared", 4), penalty)
    _, gradient = evaluate(objective, architecture, flat, block, targets)

    def value(flat):
        z, (a,) = naive.forward(architecture, flat, block)
        error = np.sum((z - x) ** 2) / N_ROWS
        return error + penalty_of(a, activation, penalty, np.ones(N_ROWS))

    assert_allclose(gradient, numerical_gradient(value, flat), atol=2e-6, rtol=1e-5)


def problem(rows, widths, activation="relu", penalty=PENALTIES[0], **layout):
    """Return the arguments of ``evaluate``, for a classifier."""
    rng = np.random.default_rng(0)
    inputs, block = rows
    architecture = Architecture.of(inputs, widths, ACTIVATIONS[activation], **layout)
    targets = Targets.of(ROWS % widths[-1], dtype="float64")
    objective = Supervised(Loss.of("softmax", widths[-1]), penalty)
    flat = random_parameters(architecture, rng, 0.1)
    return objective, architecture, flat, block, targets


@pytest.mark.parametrize("concatenate", [False, True])
def test_layers_wider_than_a_strip_of_the_kernels(concatenate):
    rng = np.random.default_rng(0)
    rows = mixed_rows(rng, 70)
    arguments = problem(
        rows, (107, 61, 3), "relu", ResponsePenalty(), concatenate=concatenate
    )
    _, architecture, flat, block, _ = arguments
    gradient = evaluate(*arguments)[1]
    directions = rng.normal(size=(5, len(flat)))

    def value(steps):
        z, _ = naive.forward(architecture, flat + steps @ directions, block)
        return -log_softmax(z, axis=1)[ROWS, ROWS % 3].mean()

    expected = numerical_gradient(value, np.zeros(5), 1e-7)
    assert_allclose(directions @ gradient, expected, rtol=1e-6)


def test_a_batch_leaves_nothing_behind_for_the_next():
    arguments = problem(mixed_rows(np.random.default_rng(0)), (5, 3), scaled=True)
    few = np.array([6, 2])
    alone, after = (evaluate(*arguments, b)[1] for b in ([few], [ROWS, few]))
    assert_allclose(after, alone, rtol=1e-12)


def test_the_running_mean_spans_its_number_of_rows():
    rows, penalty = dense_rows(np.random.default_rng(0)), PENALTIES[0]
    penalty = penalty._replace(n_mean_rows=10 * N_ROWS)
    objective, architecture, flat, *rest = problem(rows, (2, 3), "logistic", penalty)
    flat[:], mean = 0, np.full(2, UNKNOWN)
    for level in (0.2, 0.7):
        architecture.biases(flat)[0][:] = np.log(level / (1 - level))
        evaluate(objective, architecture, flat, *rest, mean=mean)
    assert_allclose(mean, 0.25)


@pytest.mark.parametrize("activation, loss", [*product(ACTIVATIONS, LOSSES)])
def test_a_nan_in_any_parameter_shows_in_the_loss(activation, loss):
    rows = dense_rows(np.random.default_rng(0))
    objective, architecture, flat, *rest = problem(
        rows, (3, 2, 3), activation, scaled=True
    )
    objective = objective._replace(loss=Loss.of(loss, 3, LEVELS))
    for is_nan in np.eye(len(flat), dtype=bool):
        damaged = np.where(is_nan, np.nan, flat)
        assert np.isnan(evaluate(objective, architecture, damaged, *rest)[0])


def test_rows_with_other_inputs_are_refused():
    rng = np.random.default_rng(0)
    objective, architecture, flat, _, targets = problem(dense_rows(rng), (2, 3))
    with pytest.raises(ValueError, match="don't have the inputs"):
        evaluate(objective, architecture, flat, dense_rows(rng, 5)[1], targets)
