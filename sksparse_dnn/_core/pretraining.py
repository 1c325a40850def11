"""Layer-wise pre-training, by each paper's recipe."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .arrays import Array
from .autoencoder import SemiAutoencoder, autoencoder_architecture
from .batches import BatchSource
from .layers import Layers
from .pruning import prune, pruned_share, soft_prune
from .rbm import ContrastiveDivergence, initial_machine
from .sparsity import selectivity
from .stack import Coefficients, State
from .training import Monitor, Plan, train

#: Pre-training can't tell which weights the labels need, so it prunes no more.
MAX_PRETRAINED_SPARSITY = 0.5


class Members(NamedTuple):
    """The members of a stack, and the rows that they learn from."""

    coefficients: Coefficients
    seeds: Sequence[tuple[int, ...]]
    source: BatchSource
    row_weights: Array | None


class Pretrained(NamedTuple):
    """Hidden layers after pre-training."""

    layers: Layers
    diverged: Array
    #: For autoencoders, the selectivity after each step: (K, layers, steps).
    selectivity: Array

    def take(self, members: Array) -> Self:
        """Return the part that belongs to some members."""
        layers = self.layers.take(members)
        return type(self)(layers, self.diverged[members], self.selectivity[members])


def _mean_response(layers: Layers, source: BatchSource) -> Array:
    """Return the top layer's mean response to a sample of rows; with no layer, x's."""
    sample = source.subset(np.arange(0, source.n_rows, source.n_rows // 256 + 1))
    total = sum(layers.top(x.T).sum(axis=-1) for _, x in sample.blocks())
    return np.asarray(total / sample.n_rows, np.float32)


@dataclass(frozen=True)
class Pretraining(ABC):
    """Trains hidden layers one by one, each on top of the frozen ones below."""

    hidden: tuple[int, ...]
    activation: str
    plan: Plan

    def run(self, members: Members, known: Layers, monitor: Monitor) -> Pretrained:
        """Add layers to the ``known`` ones until there are as many as ``hidden``."""
        n_members = len(members.seeds)
        layers, diverged, curves = known, np.zeros(n_members, bool), []
        for depth in range(len(known.weights), len(self.hidden) * self._is_on):
            seeds = [(*seed, 1, depth) for seed in members.seeds]
            plan = replace(self.plan, seed=(*self.plan.seed, 1, depth))
            layers, failed, curve = self._add_layer(
                layers, members._replace(seeds=seeds), plan, monitor
            )
            diverged |= failed
            curves.append(curve)
        curves = curves or [np.empty((n_members, 0, 0))]
        return Pretrained(layers, diverged, np.concatenate(curves, axis=1))

    @property
    def pruned_share(self) -> float:
        """The share of each new layer's weights that ends at zero."""
        return 0.0

    @property
    def _is_on(self) -> bool:
        return self.plan.n_epochs > 0

    @abstractmethod
    def _add_layer(
        self, frozen: Layers, members: Members, plan: Plan, monitor: Monitor
    ) -> Pretrained: ...


@dataclass(frozen=True)
class StackedRBMs(Pretraining):
    """SRS-DNN's pre-training: a sparse RBM for each hidden layer."""

    #: Whether the first RBM's visible units are Gaussian.
    gaussian: bool
    cd_steps: int
    persistent: bool

    def objective(
        self,
        frozen: Layers,
        members: Members,
        state: State | None = None,
        is_steep: bool = False,
    ) -> ContrastiveDivergence:
        """Set up the RBM above ``frozen``, afresh unless it has a ``state``."""
        depth, source = len(frozen.weights), members.source
        gaussian = self.activation != "logistic" if depth else self.gaussian
        if state is None:
            mean = _mean_response(frozen, source)
            state = State(
                initial_machine(
                    members.seeds,
                    mean,
                    self.hidden[depth],
                    gaussian,
                    self.activation,
                    members.coefficients,
                    is_steep,
                )
            )
        return ContrastiveDivergence(
            state,
            members.coefficients,
            frozen,
            self.hidden[depth],
            gaussian=gaussian,
            cd_steps=self.cd_steps,
            persistent=self.persistent,
            row_weights=members.row_weights,
            running_mean=self.plan.needs_running_mean(source.n_rows),
        )

    def _add_layer(
        self, frozen: Layers, members: Members, plan: Plan, monitor: Monitor
    ) -> Pretrained:
        # Adam makes up for a vanishing gradient, and SGD doesn't.
        rbm = self.objective(frozen, members, is_steep=plan.solver == "sgd")
        with monitor(f"RBM {len(frozen.weights) + 1}", plan.n_epochs) as hook:
            diverged = train(rbm, members.source, plan, hook)
        machine = rbm.machine
        layers = frozen.topped_with([machine.weights], machine.hidden_bias.mT)
        return Pretrained(layers, diverged, np.empty((len(diverged), 0, 0)))


@dataclass(frozen=True)
class StackedAutoencoders(Pretraining):
    """Semi-autoencoders, each trained in steps with soft pruning between them."""

    enhancement: str | None
    n_steps: int
    #: The share of zeros to reach; 0 gives the paper's soft pruning.
    weight_sparsity: float

    @property
    def pruned_share(self) -> float:
        return self.weight_sparsity if self._is_on and self.n_steps > 1 else 0.0

    def _add_layer(
        self, frozen: Layers, members: Members, plan: Plan, monitor: Monitor
    ) -> Pretrained:
        depth, source = len(frozen.weights), members.source
        architecture = autoencoder_architecture(
            frozen, source.width, self.hidden[depth], self.enhancement
        )
        state = State(architecture.initial_parameters(members.seeds))
        autoencoder = SemiAutoencoder(
            architecture,
            state,
            members.coefficients,
            frozen,
            self.enhancement,
            row_weights=members.row_weights,
            running_mean=plan.needs_running_mean(source.n_rows),
        )
        weights, biases = autoencoder.parameters[:2]
        # Left to the weights, the targets' mean would be learned by silencing units.
        reproduced = frozen if self.enhancement is None else Layers(self.activation)
        biases[1][:, :, 0] = _mean_response(reproduced, source)
        encoders = state.parameters[:, : architecture.n_hidden_weights]
        diverged = np.zeros(len(encoders), bool)
        curve = np.empty((len(encoders), 1, self.n_steps))
        for step in range(self.n_steps):
            if step and self.weight_sparsity:
                progress = step / (self.n_steps - 1)
                share = pruned_share(0, self.weight_sparsity, progress)
                prune(architecture, state, share, next_share=(1 + share) / 2)
            elif step:
                soft_prune(encoders)
            name = f"autoencoder {depth + 1}, step {step + 1}"
            with monitor(name, plan.n_epochs) as hook:
                diverged |= train(autoencoder, source, plan, hook)
            curve[:, 0, step] = [selectivity(encoder) for encoder in encoders]
        return Pretrained(frozen.topped_with(weights[0], biases[0]), diverged, curve)
