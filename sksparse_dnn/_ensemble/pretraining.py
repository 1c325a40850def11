"""Layer-wise pre-training, by each paper's recipe. It never sees a label."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core import inference
from .._core.architecture import Architecture, Layer
from .._core.arrays import Array
from .._core.equations.activations import GAINS, LOGISTIC, RELU
from .._core.equations.gibbs import Machine
from .._core.equations.input_layer import as_matrix
from .._core.equations.losses import Loss
from .._core.equations.noise import make_key
from .._core.equations.sparsity import mean_hoyer, selectivity
from .._core.equations.workspace import Network
from .._core.objectives.contrastive_divergence import ContrastiveDivergence
from .._core.objectives.supervised import Supervised, Targets
from .._core.rows import Block, Inputs, Source
from .._core.training.loop import MachineTrainer, NetworkTrainer
from .._core.training.pruning import prune, pruned_share, soft_prune
from .._core.training.state import State
from .._data.dataset import Dataset
from .._threads import Pool
from .._version import __version__
from . import initial
from .failures import check_divergence
from .monitor import Monitor, run_stage
from .recipe import Autoencoders, Machines, Pretraining
from .sharing import shared

#: Pre-training reconstructs only the most frequent lookups: this many times as many as
#: a typical row has.
_LOOKUPS_PER_VALUE = 8
_N_PROBE_ROWS = 256


class Pretrained(NamedTuple):
    """The lowest layers of each network, on the inputs of the encoding."""

    layers: Sequence[Sequence[Layer]]
    #: The share of each layer's weights that pruning holds at zero.
    zero_shares: Sequence[float]
    #: The public attributes that describe them.
    report: dict[str, Array]


def pretrain(
    recipe: Pretraining,
    data: Dataset,
    known: Sequence[Sequence[Layer]],
    monitor: Monitor,
    pool: Pool,
    memory: Any,
) -> Pretrained:
    """Pre-train the layers above the ``known`` ones, or reuse a cached result."""
    train = partial(train_layers, recipe, data, known, monitor, pool)
    # A callback could cut pre-training short, and that must not be reused.
    if monitor.may_stop:
        return train()
    if memory is not None:
        key = __version__, data.fingerprint, data.seed, recipe, known
        train = partial(memory.cache(_call, ignore=["function"]), key, train)
    return shared(lambda: (data, recipe), train)


def _call(key: Any, function: Any) -> Any:
    """Call a function, whose result joblib caches under ``key``."""
    return function()


class _Rows:
    """The rows that pre-training reads: the labelled ones, and then the others."""

    def __init__(self, data: Dataset, max_rows: int) -> None:
        self.inputs, self._n_labeled = data.encoding.inputs, data.n_rows
        self.is_stream = data.is_stream
        self._sources = [data.source, *([data.unlabeled] if data.unlabeled else [])]
        n_rows = sum(source.n_rows for source in self._sources)
        self.chosen = np.arange(n_rows)
        if n_rows > max_rows:
            rng = np.random.default_rng([data.seed, initial.SAMPLE])
            self.chosen = np.sort(rng.choice(n_rows, max_rows, replace=False))
        self.n_rows, self.weights = n_rows, np.empty(0, np.float32)
        if data.weights is not None:
            self.weights = np.pad(
                data.weights, (0, n_rows - data.n_rows), constant_values=1
            )
        self.probe = self.chosen[:: len(self.chosen) // _N_PROBE_ROWS + 1]
        self.lookups = self._common_lookups()
        first_lookup = self.inputs.width - len(self.inputs.lookup_groups)
        #: The inputs that are reconstructed. Bins would only repeat their numbers.
        self.visible = np.append(
            np.arange(self.inputs.n_dense), first_lookup + self.lookups
        )

    def _common_lookups(self) -> Array:
        n_lookups = len(self.inputs.lookup_groups)
        if not n_lookups:
            return np.empty(0, int)
        block = self._sources[0].read(
            np.arange(0, self._n_labeled, self._n_labeled // 2048 + 1)
        )
        counts = np.bincount(
            block.indices[block.indices < n_lookups], minlength=n_lookups
        )
        n_common = _LOOKUPS_PER_VALUE * (counts.sum() // len(block.numbers) + 1)
        return np.sort(np.argsort(-counts, kind="stable")[:n_common])

    def read(self, below: Network | None, with_x: bool, rows: Array) -> Array:
        """Return the top responses of the layers ``below``, and beside them x."""
        widths = [
            below.architecture.widths[-2] if below else 0,
            with_x * len(self.visible),
        ]
        out = np.empty((len(rows), sum(widths)), np.float32)
        for index, source in enumerate(self._sources):
            own = np.flatnonzero((rows >= self._n_labeled) == index)
            if len(own):
                block, at = source.locate(rows[own] - index * self._n_labeled)
                if below:
                    out[own, : widths[0]] = inference.responses(below, block, at)[-1]
                if with_x:
                    out[own, widths[0] :] = as_matrix(block, at, self.lookups)
        return out

    def weights_of(self, rows: Array) -> Array:
        """Return some rows' weights, which are empty if all are equal."""
        return self.weights[rows] if len(self.weights) else self.weights


def _frozen(
    recipe: Pretraining, inputs: Inputs, layers: Sequence[Layer]
) -> Network | None:
    """Return some hidden layers as a network with no outputs."""
    if not layers:
        return None
    widths = (*recipe.hidden[: len(layers)], 0)
    shape = Architecture.of(
        inputs, widths, recipe.activation, concatenate=recipe.concatenates
    )
    none = Layer(np.empty((widths[-2], 0)), np.empty(0))
    return inference.prepared(shape, shape.pack([*layers, none]))


def train_layers(
    recipe: Pretraining,
    data: Dataset,
    known: Sequence[Sequence[Layer]],
    monitor: Monitor,
    pool: Pool,
) -> Pretrained:
    """Train the hidden layers one by one, each on top of the frozen ones below."""
    stacks, method = [list(layers) for layers in known], recipe.method
    shares, curves = [0.0] * len(stacks[0]), []
    depths = range(len(shares), len(recipe.hidden) if recipe.stage.plan.n_epochs else 0)
    rows = _Rows(data, recipe.max_rows) if depths else None
    for depth in depths:
        assert rows is not None
        seeds = [(data.seed, network, depth) for network in range(len(stacks))]
        below = [_frozen(recipe, rows.inputs, layers) for layers in stacks]
        share = 0.0
        if isinstance(method, Machines):
            is_gaussian = (
                recipe.activation != LOGISTIC
                if depth
                else not data.encoding.numbers.is_unit
            )
            layers = _train_machines(
                recipe, method, rows, below, seeds, is_gaussian, monitor, pool
            )
        else:
            layers, curve = _train_autoencoders(
                recipe, method, rows, below, seeds, monitor, pool
            )
            share = method.weight_sparsity * (method.n_steps > 1)
            curves.append(curve)
        shares.append(share)
        for stack, layer, seed in zip(stacks, layers, seeds, strict=True):
            reads_x = not depth or recipe.concatenates
            stack.append(
                _on_all_inputs(recipe, layer, rows, share, seed) if reads_x else layer
            )
    report = {"pretrained_sparsity_": _sparsity(recipe, data, stacks[0])}
    if isinstance(method, Autoencoders):
        report["selectivity_curve_"] = np.array(curves).reshape(
            len(curves), -1 if curves else 0
        )
    return Pretrained(stacks, shares, report)


def _sparsity(recipe: Pretraining, data: Dataset, layers: Sequence[Layer]) -> Array:
    if (network := _frozen(recipe, data.encoding.inputs, layers)) is None:
        return np.empty(0)
    probe = np.arange(0, data.n_rows, data.n_rows // _N_PROBE_ROWS + 1)
    return mean_hoyer(inference.responses(network, *data.source.locate(probe)))


def _on_all_inputs(
    recipe: Pretraining, layer: Layer, rows: _Rows, share: float, seed: tuple[int, ...]
) -> Layer:
    """Give random weights, as sparse as the others, to the inputs not yet read."""
    if len(rows.visible) == rows.inputs.width:
        return layer
    n_below, rng = (
        len(layer.weights) - len(rows.visible),
        np.random.default_rng([*seed, initial.SAMPLE]),
    )
    weights, _ = initial.random_reader(
        n_below, rows.inputs, len(layer.bias), recipe.activation, rng
    )
    if share:
        weights *= rng.random(weights.shape, np.float32) >= share
    weights[np.append(np.arange(n_below), n_below + rows.visible)] = layer.weights
    return Layer(weights, layer.bias)


def _train_machines(
    recipe: Pretraining,
    method: Machines,
    rows: _Rows,
    below: Sequence[Network | None],
    seeds: Sequence[tuple[int, int, int]],
    is_gaussian: bool,
    monitor: Monitor,
    pool: Pool,
) -> list[Layer]:
    stage, depth = recipe.stage, seeds[0][-1]
    objective, n_hidden = (
        ContrastiveDivergence(stage.penalty, *method),
        recipe.hidden[depth],
    )

    def start(network: int) -> MachineTrainer:
        read = partial(rows.read, below[network], not depth)
        mean = read(rows.probe).mean(axis=0)
        rng = np.random.default_rng([*seeds[network], initial.WEIGHTS])
        # Adam makes up for a vanishing gradient, and SGD doesn't.
        is_steep = not stage.plan.optimizer.is_adam
        kinds = is_gaussian, recipe.activation
        flat = initial.random_machine(mean, n_hidden, *kinds, stage, is_steep, rng)
        source = Source(
            lambda some: (read(some), rows.weights_of(some)), rows.n_rows, len(mean)
        )
        key = make_key(*seeds[network], initial.BATCHES)
        machine, state = Machine.of(flat, n_hidden, *kinds), State.of(flat, n_hidden)
        return MachineTrainer(
            objective, machine, stage.plan, state, source, rows.chosen, key
        )

    trainers = pool.map(start, range(len(seeds)))
    run_stage(f"RBM {depth + 1}", trainers, monitor, pool)
    check_divergence(
        trainers, "Pre-training", "pretrain_learning_rate", stage.is_suspect
    )
    return [Layer(t.machine.weights.T, t.machine.hidden_bias) for t in trainers]


def _train_autoencoders(
    recipe: Pretraining,
    method: Autoencoders,
    rows: _Rows,
    below: Sequence[Network | None],
    seeds: Sequence[tuple[int, int, int]],
    monitor: Monitor,
    pool: Pool,
) -> tuple[list[Layer], list[float]]:
    """Train an encoder and an untied linear decoder on squared error.

    Also returns the first encoder's selectivity after each step.

    ================  ==================  ==========
    ``enhancement``   reads               reproduces
    ================  ==================  ==========
    "concatenate"     the layer below, x  x
    "reconstruct"     the layer below     x
    None              the layer below     the same
    ================  ==================  ==========
    """
    stage, depth = recipe.stage, seeds[0][-1]
    n_below, n_hidden = (0, *recipe.hidden)[depth : depth + 2]
    with_x = not depth or method.enhancement is not None
    n_values = n_below + with_x * len(rows.visible)
    n_inputs = n_values if not depth or recipe.concatenates else n_below
    n_outputs = len(rows.visible) if with_x else n_below
    shape = Architecture.of(
        Inputs.of(n_inputs), (n_hidden, n_outputs), recipe.activation
    )
    objective = Supervised(Loss.of("squared", n_outputs), stage.penalty)

    def examples(network: int, some: Array) -> tuple[Block, Targets]:
        values = rows.read(below[network], with_x, some)
        block = Block.of(np.ascontiguousarray(values[:, :n_inputs]))
        return block, Targets.of(values[:, -n_outputs:], rows.weights_of(some))

    def start(step: int, network: int) -> NetworkTrainer:
        if step:
            state = _pruned(
                method, shape, trainers[network].state, step, rows.is_stream
            )
        else:
            rng = np.random.default_rng([*seeds[network], initial.WEIGHTS])
            encoder = initial.random_layer(
                n_inputs, n_hidden, GAINS[recipe.activation], rng
            )
            decoder = initial.random_layer(
                n_hidden, n_outputs, initial.OUTPUT_GAIN, rng
            )
            # The weights would learn the targets' mean by silencing units.
            decoder.bias[:] = examples(network, rows.probe)[1].values.mean(axis=0)
            state = State.of(shape.pack([encoder, decoder]), n_hidden)
        source = Source(partial(examples, network), rows.n_rows, 2 * n_values)
        key = make_key(*seeds[network], initial.BATCHES)
        return NetworkTrainer(
            objective, shape, stage.plan, state, source, rows.chosen, key
        )

    curve, trainers = [], list[NetworkTrainer]()
    for step in range(method.n_steps):
        trainers = pool.map(partial(start, step), range(len(seeds)))
        run_stage(f"autoencoder {depth + 1}, step {step + 1}", trainers, monitor, pool)
        # Soft pruning silences units for a while, so only the last step is judged.
        is_suspect = stage.is_suspect and step + 1 == method.n_steps
        check_divergence(trainers, "Pre-training", "pretrain_learning_rate", is_suspect)
        curve.append(
            selectivity(trainers[0].state.parameters[: shape.sections.hidden_weights])
        )
    layers = [shape.unpack(trainer.state.parameters)[0] for trainer in trainers]
    if recipe.activation == RELU:
        for network, layer in enumerate(layers):
            _revive(layer, examples(network, rows.probe)[0].numbers)
    return layers, curve


def _revive(layer: Layer, inputs: Array) -> None:
    """Raise each silent rectified unit's bias until it fires on half of some rows.

    Such a unit has no gradient, so it could never come back by itself.
    """
    z = inputs @ layer.weights + layer.bias
    is_silent = (z > 0).mean(axis=0) < 0.02
    layer.bias[is_silent] -= np.median(z[:, is_silent], axis=0)


def _pruned(
    method: Autoencoders, shape: Architecture, state: State, step: int, is_stream: bool
) -> State:
    """Prune an encoder before one of the later steps."""
    if not method.weight_sparsity:
        soft_prune(state.parameters[: shape.sections.hidden_weights])
        return state
    share = pruned_share(0, method.weight_sparsity, step / (method.n_steps - 1))
    return prune(shape, state, share, (1 + share) / 2, is_stream)
