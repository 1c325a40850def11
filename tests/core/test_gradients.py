"""Each gradient against finite differences of the objective, written out naively."""

import numpy as np
import pytest
from helpers import numerical_gradient, sigmoid
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import log_softmax, xlogy
from sksparse_dnn._core.autoencoder import SemiAutoencoder, autoencoder_architecture
from sksparse_dnn._core.batches import BatchSource
from sksparse_dnn._core.layers import Layers
from sksparse_dnn._core.network import FineTuning, Targets
from sksparse_dnn._core.noise import Noise
from sksparse_dnn._core.self_training import CONFIDENCE, SelfTraining
from sksparse_dnn._core.stack import Coefficients, State

from sksparse_dnn._core.architecture import SCALE_SPEED, Architecture

N_ROWS = 9
ROWS = np.arange(N_ROWS)
RESPONSE = {"logistic": sigmoid, "tanh": np.tanh, "relu": lambda z: np.maximum(z, 0)}
ACTIVITY = {"logistic": lambda a: a, "tanh": np.square, "relu": lambda a: a / (1 + a)}
LOSS = {
    "softmax": lambda z, y: -y * log_softmax(z, axis=1),
    "binary": lambda z, y: -y * np.log(sigmoid(z)) - (1 - y) * np.log(sigmoid(-z)),
    "logistic_squared": lambda z, y: (sigmoid(z) - y) ** 2 / 2,
    "half_squared": lambda z, y: (z - y) ** 2 / 2,
    "poisson": lambda z, y: xlogy(y, y) - y * z - y + np.exp(z),
}
MEMBERS = [
    Coefficients(1, rho=0.1, kl=0.3, response_l1=0.2),
    Coefficients(1, rho=0.3, kl=0.0, response_l1=0.1),
    Coefficients(1, rho=0.2, kl=0.5, response_l1=0.0, scale_l1=0.1),
]
STACK = Coefficients.of_stack(MEMBERS, float)


def penalty(a, activation, member, weights):
    p, rho = np.average(ACTIVITY[activation](a), axis=0, weights=weights), member.rho
    p = p.clip(1e-4)
    kl = np.sum(rho * np.log(rho / p) + (1 - rho) * np.log((1 - rho) / (1 - p)))
    l1 = np.mean(weights * np.abs(a).sum(axis=1))
    return member.kl * weights.mean() * kl + member.response_l1 * l1


def forward(architecture, flat, x, masks=None):
    weights, biases, _, log_scale = architecture.split(flat[None])
    if architecture.scaled:
        scale = np.exp(SCALE_SPEED * log_scale[0])
        x = x * scale / np.sqrt(np.mean(scale**2))
    below, responses = x, []
    for layer, (blocks, bias) in enumerate(zip(weights, biases, strict=True)):
        inputs = np.hstack([below, x][: len(blocks)])
        z = inputs @ np.vstack([block[0] for block in blocks]) + bias[0, :, 0]
        if layer < len(architecture.hidden):
            responses.append(RESPONSE[architecture.activation](z))
            below = responses[-1] * (masks[layer] if masks else 1)
    return z, responses


def random_state(architecture, rng):
    flat = rng.normal(0.1, 0.4, (len(MEMBERS), architecture.n_parameters))
    architecture.split(flat).log_scale[...] /= SCALE_SPEED
    return State(flat)


def assert_gradients(objective, value):
    for k, flat in enumerate(objective.state.parameters):
        expected = numerical_gradient(lambda point, k=k: value(k, point), flat)
        assert_allclose(objective.gradient[k], expected, atol=2e-6, rtol=1e-5)


@pytest.mark.parametrize("activation", RESPONSE)
@pytest.mark.parametrize("loss", LOSS)
@pytest.mark.parametrize(
    "extras", ["none", "weights", "concatenate and scale", "sparse"]
)
def test_fine_tuning(activation, loss, extras):
    rng = np.random.default_rng(0)
    both = extras == "concatenate and scale"
    concatenate = both or extras == "sparse"
    architecture = Architecture((4,), (5, 3, 3), 3, activation, concatenate, both)
    x = rng.normal(size=(N_ROWS, 4)) * (rng.random((N_ROWS, 4)) < 0.7)
    labels = rng.integers(3, size=N_ROWS)
    y = np.eye(3)[labels]
    weights, class_weights = np.ones((3, N_ROWS)), np.ones(N_ROWS)
    if is_weighted := extras == "weights":
        weights, class_weights = rng.random((3, N_ROWS)), rng.random(N_ROWS)
        weights[0, :3] = 0
    values = labels if loss == "softmax" else y
    objective = FineTuning(
        architecture,
        random_state(architecture, rng),
        STACK,
        Targets(values, 3, loss, class_weights if is_weighted else None),
        row_weights=weights if is_weighted else None,
    )
    batch = sparse.csr_array(x) if extras == "sparse" else x
    reported = objective.evaluate(ROWS, batch, Noise((0,), float))

    def data_loss(k, z):
        return np.mean(weights[k] * class_weights * LOSS[loss](z, y).sum(axis=1))

    def value(k, flat):
        z, responses = forward(architecture, flat, x)
        penalties = (penalty(a, activation, MEMBERS[k], weights[k]) for a in responses)
        # The pressure on the scales is set by the loss, and not differentiated.
        pressure = (
            MEMBERS[k].scale_l1 * min(1, reported[k] / objective.chance_loss) ** 0.5
        )
        scale = np.exp(SCALE_SPEED * architecture.split(flat[None]).log_scale)
        size = scale.sum() / np.sqrt(np.mean(scale**2)) if both else 0
        return data_loss(k, z) + sum(penalties) + pressure * size

    assert_gradients(objective, value)
    for k, flat in enumerate(objective.state.parameters):
        scores = forward(architecture, flat, x)[0]
        assert reported[k] == pytest.approx(data_loss(k, scores))
        predicted = architecture.layers(objective.state.parameters).scores(x.T)[k].T
        assert_allclose(predicted, scores)


def test_dropout_leaves_the_penalty_on_whole_responses():
    rng = np.random.default_rng(1)
    architecture = Architecture((4,), (5, 3), 2, "tanh")
    x, y = rng.normal(size=(N_ROWS, 4)), rng.normal(size=(N_ROWS, 2))
    state, targets = random_state(architecture, rng), Targets(y, 2, "half_squared")
    objective = FineTuning(architecture, state, STACK, targets, dropout=(0.2, 0.4))
    objective.evaluate(ROWS, x, Noise((0,), float))
    twin = Noise((0,), float)
    dropped = x * twin.dropout_mask(x.shape, 0.2)
    masks = [twin.dropout_mask((width, N_ROWS), 0.4).T for width in (5, 3)]

    def value(k, flat):
        z, responses = forward(architecture, flat, dropped, masks)
        penalties = (penalty(a, "tanh", MEMBERS[k], np.ones(N_ROWS)) for a in responses)
        return np.sum((z - y) ** 2) / 2 / N_ROWS + sum(penalties)

    assert_gradients(objective, value)


def test_self_training_adds_the_loss_of_confident_guesses():
    rng = np.random.default_rng(2)
    architecture = Architecture((4,), (5,), 2, "tanh")
    x, extra = rng.normal(size=(N_ROWS, 4)), 3 * rng.normal(size=(1, 4))
    labels = rng.integers(2, size=N_ROWS)
    state = random_state(architecture, rng)
    architecture.split(state.parameters).biases[-1][0, 0] += 6
    source, targets = BatchSource.of(extra), Targets(labels, 2, "softmax")
    objective = SelfTraining(source, architecture, state, STACK, targets)
    objective.evaluate(ROWS, x, Noise((0,), float))
    guesses = [forward(architecture, flat, extra)[0][0] for flat in state.parameters]
    is_sure = [log_softmax(guess).max() > np.log(CONFIDENCE) for guess in guesses]
    assert any(is_sure) and not all(is_sure)

    def value(k, flat):
        z, (a,) = forward(architecture, flat, x)
        guessed = -log_softmax(forward(architecture, flat, extra)[0][0])[
            guesses[k].argmax()
        ]
        labelled = LOSS["softmax"](z, np.eye(2)[labels]).sum() / N_ROWS
        return (
            labelled
            + is_sure[k] * guessed
            + penalty(a, "tanh", MEMBERS[k], np.ones(N_ROWS))
        )

    assert_gradients(objective, value)


@pytest.mark.parametrize("activation", RESPONSE)
@pytest.mark.parametrize("enhancement", ["concatenate", "reconstruct", None])
@pytest.mark.parametrize("depth", [0, 1])
def test_semi_autoencoder(activation, enhancement, depth):
    rng = np.random.default_rng(3)
    x, frozen = rng.normal(size=(N_ROWS, 4)), Layers(activation)
    weights, bias = rng.normal(size=(3, 4, 5)), rng.normal(size=(3, 5, 1))
    if depth:
        frozen = frozen.topped_with([weights], bias)
    architecture = autoencoder_architecture(frozen, 4, 3, enhancement)
    state = random_state(architecture, rng)
    objective = SemiAutoencoder(architecture, state, STACK, frozen, enhancement)
    objective.evaluate(ROWS, x, Noise((0,), float))

    def value(k, flat):
        below = RESPONSE[activation](x @ weights[k] + bias[k].T) if depth else x
        reads = (
            np.hstack([below, x]) if depth and enhancement == "concatenate" else below
        )
        (encoder, (decoder,)), biases, *_ = architecture.split(flat[None])
        a = RESPONSE[activation](reads @ np.hstack(encoder)[0] + biases[0][0].T)
        error = a @ decoder[0] + biases[1][0].T - (x if enhancement else below)
        return np.sum(error**2) / N_ROWS + penalty(
            a, activation, MEMBERS[k], np.ones(N_ROWS)
        )

    assert_gradients(objective, value)
