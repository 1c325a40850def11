"""A fitted restricted Boltzmann machine."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core import inference
from .._core.architecture import Architecture, Layer
from .._core.arrays import Array, for_kernel
from .._core.equations.activations import LOGISTIC
from .._core.equations.gibbs import Machine, reconstruction, run_chains
from .._core.equations.input_layer import as_matrix
from .._core.equations.noise import make_key
from .._core.equations.rbm_scores import hyvarinen_score, pseudo_log_likelihood
from .._core.equations.workspace import Network
from .._core.rows import Block
from .._core.training.state import State
from .base import Model

#: Compiled code ignores Ctrl-C, so chains return after this many multiplications.
_WORK_PER_CALL = 2**30


@dataclass(frozen=True)
class RBM(Model):
    """An RBM with logistic hidden units, and a visible unit for each input."""

    state: State
    is_gaussian: bool
    loss_curve: list[float]

    @property
    def attributes(self) -> dict[str, Any]:
        machine = self.machine(np.float32)
        return {
            "components_": machine.weights,
            "intercept_hidden_": machine.hidden_bias,
            "intercept_visible_": machine.visible_bias,
            "visible_units_": "gaussian" if self.is_gaussian else "bernoulli",
            "loss_curve_": self.loss_curve,
            "n_iter_": len(self.loss_curve),
        }

    @property
    def activation(self) -> str:
        return "logistic"

    @property
    def n_hidden(self) -> int:
        """The number of hidden units."""
        return len(self.state.mean_activity)

    def machine(self, dtype: Any) -> Machine:
        """Return the weights and the biases in some precision."""
        flat = self.state.parameters.astype(dtype, copy=False)
        return Machine.of(flat, self.n_hidden, self.is_gaussian)

    def hidden_layers(self, network: int) -> list[Layer]:
        machine = self.machine(np.float32)
        return [Layer(machine.weights.T, machine.hidden_bias)]

    @cached_property
    def _networks(self) -> dict[Any, Network]:
        return {}

    def _network(self, dtype: Any) -> Network:
        """Return the hidden layer as a network, which reads sparse rows as they are."""
        if dtype not in self._networks:
            shape = Architecture.of(self.encoding.inputs, (self.n_hidden, 0), LOGISTIC)
            none = Layer(np.empty((self.n_hidden, 0)), np.empty(0))
            flat = shape.pack([*self.hidden_layers(0), none], dtype=dtype)
            self._networks[dtype] = inference.prepared(shape, flat)
        return self._networks[dtype]

    def responses(self, X: Any, owner: str, layers: slice) -> list[Array]:
        def function(block: Block) -> list[Array]:
            network, rows = (
                self._network(block.numbers.dtype),
                np.arange(len(block.numbers)),
            )
            return inference.responses(network, block, rows)

        work = self.n_hidden * (self.encoding.inputs.n_dense + 32)
        return self.map_rows(X, owner, function, self.n_hidden, work)

    def _visible(self, block: Block) -> Array:
        lookups = np.arange(len(self.encoding.inputs.lookup_groups))
        return as_matrix(block, np.arange(len(block.numbers)), lookups)

    def scores(self, X: Any, owner: str) -> Array:
        """Return the pseudo-log-likelihood, or the negated Hyvärinen score."""
        machine = self.machine(np.float64)
        score = hyvarinen_score if self.is_gaussian else pseudo_log_likelihood

        def function(block: Block) -> list[Array]:
            visible = self._visible(block)
            return [score(machine, visible.astype(float)).astype(visible.dtype)]

        n_values = 2 * sum(machine.weights.shape)
        return self.map_rows(X, owner, function, n_values, machine.weights.size)[0]

    def reconstruct(self, hidden: Array) -> Any:
        """Return the expected rows for some hidden responses."""
        means = reconstruction(
            self.machine(hidden.dtype), for_kernel(hidden, hidden.dtype)
        )
        return self.encoding.decode(means, "array")

    def gibbs(self, X: Any, owner: str, seed: int) -> Any:
        """Return the rows after one Gibbs step."""
        rng = np.random.default_rng(seed)

        def function(block: Block) -> list[Array]:
            visible = self._visible(block)
            run_chains(
                self.machine(visible.dtype), visible, 1, int(rng.integers(2**62))
            )
            return [self.encoding.decode(visible, "array")]

        return self.map_rows(
            X, owner, function, self.encoding.inputs.width + self.n_hidden
        )[0]

    def sample(self, n_rows: int, n_steps: int, activity: float, seed: int) -> Any:
        """Return the ends of Gibbs chains that start at random hidden states."""
        machine = self.machine(np.float64)
        hidden = np.random.default_rng(seed).random((n_rows, self.n_hidden)) < activity
        visible = reconstruction(machine, hidden.astype(float))
        stride = max(_WORK_PER_CALL // (n_rows * machine.weights.size), 1)
        for step in range(0, n_steps, stride):
            run_chains(
                machine, visible, min(stride, n_steps - step), make_key(seed, step)
            )
        return self.encoding.decode(visible, "array")
