"""Each gradient against finite differences of the objective, written out naively."""

from itertools import product

import numpy as np
import pytest
from helpers import numerical_gradient, sigmoid
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import log_softmax, xlogy

from sksparse_dnn._core import inference
from sksparse_dnn._core.architecture import Architecture
from sksparse_dnn._core.compiling import entry_point
from sksparse_dnn._core.equations.activations import ACTIVATIONS
from sksparse_dnn._core.equations.input_layer import SCALE_SPEED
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
from sksparse_dnn._core.rows import Block, Inputs

N_ROWS, KEY = 9, 7
ROWS = np.arange(N_ROWS)
LEVELS = np.array([0.1, 0.5, 0.8])
RESPONSE = {"relu": lambda z: np.maximum(z, 0), "logistic": sigmoid, "tanh": np.tanh}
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
    """Return some inputs, a block of them, and that block as a matrix."""
    x = rng.normal(size=(N_ROWS, n_columns)) * (rng.random((N_ROWS, n_columns)) < 0.7)
    return Inputs.of(n_columns), Block.of(x), x


def mixed_rows(rng, n_numbers=2, n_statistics=1, n_bins=(3, 1)):
    """The same with target statistics, bins, and lookups of which one goes unused."""
    starts, centres = np.cumsum([0, *n_bins]), rng.random(sum(n_bins)).round()
    centres[1:2] = 0.3
    groups = np.array([0, 0, 0, 1, 2], np.int32)
    numbers, statistics = (
        rng.normal(size=(N_ROWS, n)) for n in (n_numbers, n_statistics)
    )
    positions, bins = np.empty((N_ROWS, len(n_bins))), []
    for column, count in enumerate(n_bins):
        position = rng.uniform(0, count, N_ROWS)
        position[:5] = -1.3, count + 0.7, 0, 1, count
        positions[:, column], half = position, (count + 1) // 2
        for k in range(count):
            # Beyond an edge, the bins of that half share the trend.
            below = np.minimum(position, 0) / half * (k < half)
            above = np.maximum(position - count, 0) / half * (k >= count - half)
            bins.append(np.clip(position - k, 0, 1) + below + above)
    # The sixth lookup is that of an unseen category, which training skips.
    lookups = rng.normal(size=(N_ROWS, 6)) * (rng.random((N_ROWS, 6)) < 0.5)
    lookups[:, 1] = 0
    csr = sparse.csr_array(lookups)
    block = Block.of(numbers)._replace(
        statistics=statistics,
        positions=positions,
        starts=csr.indptr.astype(np.int64),
        indices=csr.indices,
        values=csr.data,
    )
    bins = np.reshape(bins, (-1, N_ROWS)).T - centres
    x = np.hstack([numbers, statistics, bins, lookups[:, :5]])
    return Inputs(n_numbers + n_statistics, starts, centres, groups), block, x


def random_parameters(architecture, rng, spread=0.4):
    flat = rng.normal(spread / 4, spread, architecture.sections.total)
    architecture.log_scales(flat)[:] /= SCALE_SPEED
    return flat


def scales_of(architecture, flat):
    scales = np.exp(SCALE_SPEED * architecture.log_scales(flat))
    return scales / np.sqrt(np.mean(scales**2))


def forward(architecture, flat, x, masks=None):
    if architecture.is_scaled:
        x = x * scales_of(architecture, flat)[architecture.inputs.groups]
    response = RESPONSE[[*ACTIVATIONS][architecture.activation]]
    *hidden, output = architecture.unpack(flat)
    below, responses = x, []
    for depth, (weights, bias) in enumerate(hidden):
        reads = np.hstack([below, x]) if depth and architecture.concatenates else below
        responses.append(response(reads @ weights + bias))
        below = responses[-1] * (masks[depth] if masks else 1)
    return below @ output.weights + output.bias, responses


def penalty_of(a, activation, penalty, weights):
    p, rho = (weights @ ACTIVITY[activation](a) / weights.sum()).clip(1e-4), penalty.rho
    kl = np.sum(rho * np.log(rho / p) + (1 - rho) * np.log((1 - rho) / (1 - p)))
    l1 = np.mean(weights * np.abs(a).sum(axis=1))
    return penalty.kl * weights.mean() * kl + penalty.l1 * l1


def evaluate(
    objective,
    architecture,
    flat,
    block,
    targets,
    batches=(ROWS,),
    mean=None,
    n_threads=1,
):
    """Return the loss and the gradient of the last batch."""
    network = Network.of(architecture, flat)
    work = Workspace.of(network, N_ROWS, objective.dropout, n_threads)
    for rows in batches:
        unknown = np.full(architecture.unit_starts[-2], UNKNOWN)
        activity = unknown if mean is None else mean
        loss = compiled_gradient(
            objective, network, block, targets, rows, KEY, activity, work
        )
    gradient = work.gradient
    architecture.input_weights(gradient.values)[2][~gradient.is_used] = 0
    return loss, gradient.values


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
    rng, (inputs, block, x) = np.random.default_rng(1), rows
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
    masks = None
    if dropout:
        input_mask, *masks = dropout_masks(architecture, dropout)
        x = x * input_mask

    def data_loss(z):
        return np.mean(weights * loss_weights * LOSS[loss](z, y).sum(axis=1))

    def value(flat):
        z, responses = forward(architecture, flat, x, masks)
        penalties = sum(penalty_of(a, activation, penalty, weights) for a in responses)
        # The pressure on the scales is set by the loss, and not differentiated.
        pressure = objective.scale_l1 * min(1, reported / objective.loss.chance) ** 0.5
        size = scales_of(architecture, flat).sum() if architecture.is_scaled else 0
        return data_loss(z) + penalties + pressure * size

    assert_allclose(gradient, numerical_gradient(value, flat), atol=2e-6, rtol=1e-5)
    scores = forward(architecture, flat, x, masks)[0]
    assert reported == pytest.approx(data_loss(scores))
    if not dropout:
        network = inference.prepared(architecture, flat)
        assert_allclose(inference.outputs(network, block, ROWS), scores)


def dropout_masks(architecture, dropout):
    """Draw the masks of the inputs and of each hidden layer. Bins drop by column."""
    inputs = architecture.inputs
    n_lookups, positions = len(inputs.lookup_groups), inputs.groups.copy()
    first = inputs.n_dense + len(inputs.bin_starts) - 1
    positions[inputs.width - n_lookups :] = first + np.arange(n_lookups)

    def mask(keys, positions, rate):
        rate = np.float32(rate)
        return np.array([[dropout_factor(k, j, rate) for j in positions] for k in keys])

    with np.errstate(over="ignore"):
        keys = [branch(KEY, row) for row in range(N_ROWS)]
        masks = [mask(keys, positions, dropout.inputs)]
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
@pytest.mark.parametrize(
    "kinds",
    [(0, 0, ()), (0, 0, (4, 2, 5)), (0, 2, ()), (1, 0, (2,)), (2, 1, (3, 1))],
    ids=["lookups", "bins", "statistics", "one number", "all"],
)
def test_each_kind_of_input(kinds, scaled):
    rows = mixed_rows(np.random.default_rng(0), *kinds)
    check(rows, "tanh", "softmax", hidden=(4, 1), is_weighted=True, scaled=scaled)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("more", [False, True])
def test_dropout_leaves_the_penalty_on_whole_responses(activation, more):
    rows, dropout = mixed_rows(np.random.default_rng(0)), Dropout(0.2, 0.4)
    layout = {"hidden": (5, 3), "concatenate": more, "scaled": more}
    check(rows, activation, "half_squared", dropout=dropout, **layout)


@pytest.mark.parametrize("activation, penalty", [*product(ACTIVATIONS, PENALTIES)])
def test_autoencoder(activation, penalty):
    rng = np.random.default_rng(3)
    inputs, block, x = dense_rows(rng)
    architecture = Architecture.of(inputs, (3, 4), ACTIVATIONS[activation])
    flat, targets = random_parameters(architecture, rng), Targets.of(x, dtype="float64")
    objective = Supervised(Loss.of("squared", 4), penalty)
    _, gradient = evaluate(objective, architecture, flat, block, targets)

    def value(flat):
        z, (a,) = forward(architecture, flat, x)
        error = np.sum((z - x) ** 2) / N_ROWS
        return error + penalty_of(a, activation, penalty, np.ones(N_ROWS))

    assert_allclose(gradient, numerical_gradient(value, flat), atol=2e-6, rtol=1e-5)


def problem(rows, widths, activation="relu", penalty=PENALTIES[0], **layout):
    """Return the arguments of ``evaluate``, for a classifier."""
    rng, (inputs, block, _) = np.random.default_rng(0), rows
    architecture = Architecture.of(inputs, widths, ACTIVATIONS[activation], **layout)
    targets = Targets.of(ROWS % widths[-1], dtype="float64")
    objective = Supervised(Loss.of("softmax", widths[-1]), penalty)
    flat = random_parameters(architecture, rng, 0.1)
    return objective, architecture, flat, block, targets


@pytest.mark.parametrize("concatenate", [False, True])
def test_skipping_silent_units_gives_the_dense_gradient(concatenate):
    rows = dense_rows(np.random.default_rng(0), 70)
    arguments = problem(rows, (107, 61, 3), concatenate=concatenate)
    # If BLAS has no thread every product skips zeros, and if it has many, none does.
    skipped, full = (evaluate(*arguments, n_threads=n) for n in (0, 99))
    assert skipped[0] == pytest.approx(full[0], rel=1e-12)
    assert_allclose(skipped[1], full[1], atol=1e-14)
    assert (skipped[1] != full[1]).any(), "The two sum in different orders."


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
