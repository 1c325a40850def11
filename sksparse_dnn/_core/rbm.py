"""The sparse restricted Boltzmann machine.

Arrays of states have the shape (K, rows, units) here, so that the data and the
model's samples can lie one after the other and share a single gradient product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import logit

from .activations import ACTIVATIONS, LOGISTIC
from .architecture import fill_uniform
from .arrays import Array, Matrix, carve, dense
from .layers import Layers
from .noise import Noise
from .penalties import ResponsePenalty
from .stack import Coefficients, State
from .training import Objective


@dataclass(frozen=True)
class Machine:
    """A stack of RBMs. Gaussian visible units have unit variance."""

    weights: Array  # (K, visible, hidden)
    hidden_bias: Array  # (K, 1, hidden)
    visible_bias: Array  # (K, 1, visible)
    gaussian: bool
    activation: str = "logistic"

    def hidden_means(self, visible: Array, out: Array | None = None) -> Array:
        """Return the hidden units' responses to ``visible``."""
        z = np.matmul(visible, self.weights, out=out)
        z += self.hidden_bias
        ACTIVATIONS[self.activation].apply(z)
        return z

    def visible_means(self, hidden: Array, out: Array | None = None) -> Array:
        """Return the visible units' means given ``hidden``."""
        z = np.matmul(hidden, self.weights.mT, out=out)
        z += self.visible_bias
        if not self.gaussian:
            LOGISTIC.apply(z)
        return z

    def sample_visible(self, means: Array, noise: Noise) -> None:
        """Replace the visible units' means by states."""
        if self.gaussian:
            means += noise.normal(means.shape[1:])
        else:
            LOGISTIC.sample(means, noise, means)


def _shapes(n_visible: int, n_hidden: int) -> list[tuple[int, int]]:
    return [(n_visible, n_hidden), (1, n_hidden), (1, n_visible)]


def machine_in(
    flat: Array, n_hidden: int, gaussian: bool, activation: str = "logistic"
) -> Machine:
    """Return the machine whose arrays are views of a flat buffer."""
    n_visible = (flat.shape[1] - n_hidden) // (n_hidden + 1)
    weights, hidden_bias, visible_bias = carve(flat, _shapes(n_visible, n_hidden))
    return Machine(weights, hidden_bias, visible_bias, gaussian, activation)


def initial_machine(
    seeds: Sequence[tuple[int, ...]],
    visible_mean: Array,
    n_hidden: int,
    gaussian: bool,
    activation: str,
    coefficients: Coefficients,
    is_steep: bool,
) -> Array:
    """Return flat parameters that reproduce ``visible_mean``, of shape (.., visible).

    Logistic units under a KL penalty start at rho, which the bias is slow to reach.
    With ``is_steep`` their weights start large, so that a gradient can pass the layer.
    """
    n_visible = visible_mean.shape[-1]
    size = (n_visible + 1) * (n_hidden + 1) - 1
    flat = np.zeros((len(seeds), size), visible_mean.dtype)
    machine = machine_in(flat, n_hidden, gaussian)
    variance = 0.3 if activation != "logistic" else 32.0 if is_steep else 1.2
    fill_uniform(machine.weights, sqrt(variance / (n_visible + n_hidden)), seeds)
    if activation == "logistic":
        machine.hidden_bias[:, 0] = logit(coefficients.rho) * (coefficients.kl > 0)
    if not gaussian:
        visible_mean = logit(visible_mean.clip(0.01, 0.99))
    machine.visible_bias[:, 0] = visible_mean
    return flat


class ContrastiveDivergence(Objective):
    """The negative log-likelihood by CD-k, plus the response penalty.

    The loss that it reports is the squared error of the reconstruction, or for
    persistent chains of their distance to the batch: the likelihood is intractable.
    """

    def __init__(
        self,
        state: State,
        coefficients: Coefficients,
        frozen: Layers,
        n_hidden: int,
        *,
        gaussian: bool,
        cd_steps: int = 1,
        persistent: bool = False,
        row_weights: Array | None = None,
        running_mean: bool = False,
    ) -> None:
        super().__init__(state, coefficients, row_weights)
        self.machine = machine_in(
            state.parameters, n_hidden, gaussian, frozen.activation
        )
        self._gradients = machine_in(self.gradient, n_hidden, gaussian)
        self.n_weights = self.n_hidden_weights = self.machine.weights[0].size
        self.chance_loss = self.machine.weights.shape[1]
        self._frozen = frozen
        self._cd_steps = cd_steps
        self._persistent = persistent
        self._activation = ACTIVATIONS[frozen.activation]
        self._penalty = ResponsePenalty(
            self._activation, coefficients, state, running_mean, row_weights is not None
        )
        self._buffers: dict[int, list[Array]] = {}

    def evaluate(self, rows: Array, x: Matrix, noise: Noise) -> Array:
        n_rows = len(rows)
        visible, hidden, responses, scratch, pull = self._buffers_for(n_rows)
        data, fantasy = visible[:, :n_rows], visible[:, n_rows:]
        positive, negative = hidden[:, :n_rows], hidden[:, n_rows:]
        data[...] = self._frozen.top(x.T).mT if self._frozen.biases else dense(x)
        self.machine.hidden_means(data, responses)
        self.responses = [responses.mT]
        self._run_chains(responses, fantasy, negative, scratch, noise)

        shares = self.shares(rows)
        column = shares.mT if self._penalty.is_weighted else shares[0, 0, 0, ...]
        np.multiply(responses, -column, out=positive)
        negative *= column
        if self._penalty.is_on:
            # Folded into the positive phase, the penalty needs no product of its own.
            pull.mT[...] = self._penalty.gradient(responses.mT, shares, pull.mT)
            self._activation.chain(responses, pull, scratch)
            positive += pull
        np.matmul(visible.mT, hidden, out=self._gradients.weights)
        np.add.reduce(hidden, axis=1, keepdims=True, out=self._gradients.hidden_bias)
        fantasy -= data
        np.matmul(shares, fantasy, out=self._gradients.visible_bias)
        return np.vecdot(np.vecdot(fantasy, fantasy), shares[:, 0])

    def _run_chains(
        self,
        responses: Array,
        visible: Array,
        hidden: Array,
        states: Array,
        noise: Noise,
    ) -> None:
        """Leave the model's samples in ``visible`` and their means in ``hidden``."""
        means, n_rows = responses, responses.shape[1]
        if self._persistent:
            if self.state.chains is None or self.state.chains.shape[1] < n_rows:
                self.state.chains = responses.copy()
            means = chains = self.state.chains[:, :n_rows]
        for _ in range(self._cd_steps):
            self._activation.sample(means, noise, states)
            self.machine.visible_means(states, visible)
            # CD-1 does best on the means; longer chains must be true Gibbs chains.
            if self._persistent or self._cd_steps > 1:
                self.machine.sample_visible(visible, noise)
            means = self.machine.hidden_means(visible, hidden)
        if self._persistent:
            chains[...] = means

    def _buffers_for(self, n_rows: int) -> list[Array]:
        if n_rows not in self._buffers:
            n_members, n_visible, n_hidden = self.machine.weights.shape
            shapes = [(2 * n_rows, n_visible), (2 * n_rows, n_hidden)]
            self._buffers[n_rows] = [
                np.empty((n_members, *shape), self.gradient.dtype)
                for shape in shapes + 3 * [(n_rows, n_hidden)]
            ]
        return self._buffers[n_rows]
