"""Layer-wise pre-training, by each paper's recipe. It never sees a label.

It models the fixed inputs alone: the dense ones, and indicators of the common lookups.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core import inference
from .._core.architecture import WIDE, Architecture, Inputs, Layer
from .._core.arrays import Array
from .._core.equations.activations import GAINS, LOGISTIC, RELU
from .._core.equations.first_layer import as_matrix
from .._core.equations.gibbs import Machine
from .._core.equations.losses import Loss
from .._core.equations.noise import make_key
from .._core.equations.sparsity import mean_hoyer, selectivity
from .._core.equations.workspace import Network
from .._core.objectives.contrastive_divergence import ContrastiveDivergence
from .._core.objectives.supervised import Supervised, Targets
from .._core.rows import Block, Source
from .._core.training.loop import MachineTrainer, NetworkTrainer
from .._core.training.optimizers import SGD
from .._core.training.pruning import prune, pruned_share, soft_prune
from .._core.training.state import State
from .._fitting import initial
from .._fitting.failures import check_divergence
from .._fitting.monitor import Phase, Training
from .._table import knots
from .._table.dataset import Dataset
from .._table.layout import OTHER_ROW
from .recipe import Autoencoders, Machines, Pretraining

#: The standard deviations at which a basis's coefficients and a category's rows start.
_BASIS_STD, _CATEGORY_STD = 0.15, 0.35
#: Pre-training reconstructs only the most frequent lookups: this many times as many as
#: a typical row has.
_LOOKUPS_PER_VALUE = 8
_N_PROBE_ROWS = 256


class Pretrained(NamedTuple):
    """A member's lowest layers and its narrow tables, on the inputs of the layout."""

    layers: Sequence[Layer]
    narrow_tables: Array
    #: The share of each layer's weights that pruning holds at zero.
    zero_shares: Sequence[float]
    #: The public attributes that describe them.
    report: dict[str, Array]


def bases_of(recipe: Pretraining, data: Dataset) -> Array:
    """Return the bases through which a member trains its numbers' tables."""
    numbers, known = data.layout.numbers, data.layout.bases
    seed = [data.seed, recipe.member, initial.BASES]
    if (key := (*seed, *recipe.basis)) not in known:
        own = numbers.knots if numbers.table_width != WIDE else knots.joined({}, np.inf)
        known[key] = knots.bases(own, *recipe.basis, seed)
    return known[key]


def _random_tables(recipe: Pretraining, data: Dataset) -> Array:
    """Return the narrow tables from which a member starts."""
    inputs, bases = data.layout.inputs, bases_of(recipe, data)
    rng = np.random.default_rng([data.seed, recipe.member, initial.TABLES])
    tables = []
    for index, shape in enumerate(
        zip(inputs.table_sizes, inputs.table_widths, strict=True)
    ):
        if index < len(bases):
            basis = bases[index, : shape[0], : shape[0] - 1]
            table = basis @ rng.normal(0, _BASIS_STD, (basis.shape[1], shape[1]))
        else:
            table = rng.normal(0, _CATEGORY_STD, shape)
            table[OTHER_ROW : OTHER_ROW + 1] = 0
        tables.append(table.ravel())
    return np.concatenate(tables, dtype=np.float32)


class _Rows:
    """The rows that pre-training reads: the labelled ones, and then the others."""

    def __init__(self, data: Dataset, max_rows: int) -> None:
        self.inputs, self._n_labeled = data.layout.inputs, data.n_rows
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
        self.lookups = self._common_lookups(data.layout.numbers.knots.starts[-1])
        self.n_visible = self.inputs.n_dense + len(self.lookups)

    def _common_lookups(self, n_knots: int) -> Array:
        if n_knots == (n_lookups := self.inputs.table_starts[-1]):
            return np.empty(0, int)
        some = np.arange(0, self._n_labeled, self._n_labeled // 2048 + 1)
        block, at = self._sources[0].locate(some)
        counts = np.bincount(block.take(at).indices, minlength=n_lookups)[n_knots:]
        n_common = _LOOKUPS_PER_VALUE * (int(counts.sum()) // len(some) + 1)
        n_common = min(n_common, int(np.count_nonzero(counts)) or 1)
        return n_knots + np.sort(np.argsort(-counts, kind="stable")[:n_common])

    def read(self, below: Network | None, with_x: bool, rows: Array) -> Array:
        """Return the top responses of the layers ``below``, and beside them x."""
        widths = [
            below.architecture.widths[-2] if below else 0,
            with_x * self.n_visible,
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
    recipe: Pretraining, inputs: Inputs, layers: Sequence[Layer], tables: Array
) -> Network | None:
    """Return some hidden layers as a network with no outputs."""
    if not layers:
        return None
    widths = (*recipe.hidden[: len(layers)], 0)
    shape = Architecture.of(
        inputs, widths, recipe.activation, concatenate=recipe.concatenates
    )
    none = Layer(np.empty((widths[-2], 0)), np.empty(0))
    return Network.of(shape, shape.pack([*layers, none], tables))


def pretrain(
    recipe: Pretraining, data: Dataset, donor: Network | None
) -> Training[Pretrained]:
    """Train the hidden layers one by one, above any that a ``donor`` has."""
    method, inputs = recipe.method, data.layout.inputs
    if donor is None:
        layers, tables = [], _random_tables(recipe, data)
    else:
        layers = donor.architecture.unpack(donor.parameters)[:-1]
        tables = donor.parameters[donor.architecture.sections.priors :]
    shares, curves = [0.0] * len(layers), []
    n_layers = len(recipe.hidden) if recipe.stage.plan.n_epochs else 0
    for depth in range(len(layers), n_layers):
        find_rows = partial(_Rows, data, recipe.max_rows)
        rows = data.remembered(("pre-training rows", recipe.max_rows), find_rows)
        read = partial(rows.read, _frozen(recipe, inputs, layers, tables))
        seed = data.seed, recipe.member, depth
        if isinstance(method, Machines):
            is_unit = (
                recipe.activation == LOGISTIC if depth else data.layout.numbers.is_unit
            )
            layer = yield from _train_machine(recipe, method, rows, read, seed, is_unit)
            shares.append(0.0)
        else:
            layer, curve = yield from _train_autoencoder(
                recipe, method, rows, read, seed
            )
            shares.append(method.weight_sparsity * (method.n_steps > 1))
            curves.append(curve)
        if not depth or recipe.concatenates:
            layer = _on_all_inputs(recipe, layer, rows, tables, shares[-1], seed)
        layers.append(layer)
    report = {"pretrained_sparsity_": np.empty(0)}
    if not recipe.member and (network := _frozen(recipe, inputs, layers, tables)):
        probe = np.arange(0, data.n_rows, data.n_rows // _N_PROBE_ROWS + 1)
        responses = inference.responses(network, *data.source.locate(probe))
        report["pretrained_sparsity_"] = mean_hoyer(responses)
    if isinstance(method, Autoencoders):
        report["selectivity_curve_"] = np.array(curves) if curves else np.empty((0, 0))
    return Pretrained(layers, tables, shares, report)


def _on_all_inputs(
    recipe: Pretraining,
    layer: Layer,
    rows: _Rows,
    tables: Array,
    zero_share: float,
    seed: tuple[int, ...],
) -> Layer:
    """Turn a layer on the fixed inputs into one on all inputs.

    A narrow table gets the weights that best give its indicators' effects. Inputs that
    pre-training didn't read get random weights, as sparse as the others.
    """
    inputs, n_units = rows.inputs, len(layer.bias)
    n_below = len(layer.weights) - rows.n_visible
    rng = np.random.default_rng([*seed, initial.SAMPLE])
    weights, _ = initial.random_reader(n_below, inputs, n_units, recipe.activation, rng)
    if zero_share:
        weights *= rng.random(weights.shape, np.float32) >= zero_share
    n_fixed = n_below + inputs.n_dense
    weights[:n_fixed] = layer.weights[:n_fixed]
    effects, (firsts, widths, stored) = (
        layer.weights[n_fixed:],
        inputs.places[rows.lookups].T,
    )
    weights[n_below + firsts[widths == WIDE]] = effects[widths == WIDE]
    for first in np.unique(firsts[widths != WIDE]).tolist():
        own = np.flatnonzero(firsts == first)
        width = int(widths[own[0]])
        values = tables[stored[own, None] + np.arange(width)]
        gram = values.T @ values + _CATEGORY_STD**2 * np.eye(width)
        at = n_below + first
        weights[at : at + width] = np.linalg.solve(gram, values.T @ effects[own])
    return Layer(weights, layer.bias)


def _train_machine(
    recipe: Pretraining,
    method: Machines,
    rows: _Rows,
    read: Callable[[bool, Array], Array],
    seed: tuple[int, int, int],
    is_unit: bool,
) -> Training[Layer]:
    stage, depth = recipe.stage, seed[-1]
    n_hidden, kinds = recipe.hidden[depth], (not is_unit, recipe.activation)
    mean = read(not depth, rows.probe).mean(axis=0)
    rng = np.random.default_rng([*seed, initial.WEIGHTS])
    # Adam makes up for a vanishing gradient, and SGD doesn't.
    is_steep = stage.plan.optimizer.solver == SGD
    flat = initial.random_machine(mean, n_hidden, *kinds, stage, is_steep, rng)
    machine = Machine.of(flat, n_hidden, *kinds)
    trainer = MachineTrainer(
        ContrastiveDivergence(stage.penalty, *method),
        machine,
        stage.plan,
        State.of(flat, n_hidden),
        Source(
            lambda some: (read(not depth, some), rows.weights_of(some)),
            rows.n_rows,
            len(mean),
        ),
        rows.chosen,
        make_key(*seed, initial.BATCHES),
    )
    yield Phase(f"RBM {depth + 1}", trainer)
    check_divergence(
        trainer, "Pre-training", "pretrain_learning_rate", stage.is_suspect
    )
    return Layer(machine.weights.T, machine.hidden_bias)


def _train_autoencoder(
    recipe: Pretraining,
    method: Autoencoders,
    rows: _Rows,
    read: Callable[[bool, Array], Array],
    seed: tuple[int, int, int],
) -> Training[tuple[Layer, list[float]]]:
    """Train an encoder and an untied linear decoder on squared error.

    Also returns the encoder's selectivity after each step.

    ================  ==================  ==========
    ``enhancement``   reads               reproduces
    ================  ==================  ==========
    "concatenate"     the layer below, x  x
    "reconstruct"     the layer below     x
    None              the layer below     the same
    ================  ==================  ==========
    """
    stage, depth = recipe.stage, seed[-1]
    n_below, n_hidden = (0, *recipe.hidden)[depth : depth + 2]
    with_x = not depth or method.enhancement is not None
    n_values = n_below + with_x * rows.n_visible
    n_inputs = n_values if not depth or recipe.concatenates else n_below
    n_outputs = rows.n_visible if with_x else n_below
    shape = Architecture.of(
        Inputs.of(n_inputs), (n_hidden, n_outputs), recipe.activation
    )

    def examples(some: Array) -> tuple[Block, Targets]:
        values = read(with_x, some)
        block = Block.of(np.ascontiguousarray(values[:, :n_inputs]))
        return block, Targets.of(values[:, -n_outputs:], rows.weights_of(some))

    rng = np.random.default_rng([*seed, initial.WEIGHTS])
    encoder = initial.random_layer(n_inputs, n_hidden, GAINS[recipe.activation], rng)
    decoder = initial.random_layer(n_hidden, n_outputs, initial.OUTPUT_GAIN, rng)
    probe, targets = examples(rows.probe)
    # The weights would learn the targets' mean by silencing units.
    decoder.bias[:] = targets.values.mean(axis=0)
    state, curve = State.of(shape.pack([encoder, decoder]), n_hidden), []
    for step in range(method.n_steps):
        if step:
            state = _pruned(method, shape, state, step, rows.is_stream)
        trainer = NetworkTrainer(
            Supervised(Loss.of("squared", n_outputs), stage.penalty),
            shape,
            stage.plan,
            state,
            Source(examples, rows.n_rows, 2 * n_values),
            rows.chosen,
            make_key(*seed, initial.BATCHES),
        )
        yield Phase(f"autoencoder {depth + 1}, step {step + 1}", trainer)
        # Soft pruning silences units for a while, so only the last step is judged.
        is_suspect = stage.is_suspect and step + 1 == method.n_steps
        check_divergence(trainer, "Pre-training", "pretrain_learning_rate", is_suspect)
        curve.append(selectivity(state.parameters[: shape.sections.hidden_weights]))
    layer = shape.unpack(state.parameters)[0]
    if recipe.activation == RELU:
        _revive(layer, probe.dense)
    return layer, curve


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
