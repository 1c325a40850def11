"""The networks from which fine-tuning starts: new ones, or those of a fitted model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import inference
from .._core.architecture import Architecture, Layer
from .._core.arrays import Array
from .._core.equations.activations import GAINS
from .._core.equations.input_layer import SCALE_SPEED
from .._core.rows import Block, Source
from .._core.training.pruning import prune
from .._core.training.state import State
from .._data.dataset import LabeledDataset
from .._data.encoders.statistics import N_FOLDS, TargetStatistics, n_statistics
from .._data.encoding import Encoding
from .._model.ensemble import Ensemble, Member
from . import initial
from .failures import refuse_oversized
from .pretraining import Pretrained
from .recipe import Recipe
from .screening import initial_log_scales


def architecture_of(recipe: Recipe, data: LabeledDataset) -> Architecture:
    """Return the shape of the networks, if there is memory for them."""
    pretraining, inputs, outputs = (
        recipe.pretraining,
        data.encoding.inputs,
        data.outputs,
    )
    n_targets = len(range(outputs.width)[outputs.distinct_outputs])
    n_dense = inputs.n_dense + len(data.encoding.keys.fields) * n_statistics(n_targets)
    architecture = Architecture.of(
        inputs._replace(n_dense=n_dense),
        (*pretraining.hidden, outputs.width),
        pretraining.activation,
        concatenate=pretraining.concatenates,
        scaled=recipe.fine_tuning.scale_l1 is not None,
    )
    n_rows = min(recipe.fine_tuning.stage.plan.batch_size, data.n_rows)
    refuse_oversized(
        pretraining.n_networks * architecture.sections.total,
        pretraining.n_networks * n_rows * sum(architecture.widths),
        "hidden_layer_sizes, n_networks or batch_size",
    )
    return architecture


class Share(NamedTuple):
    """One network's training rows and target statistics."""

    #: Gives a ``Block`` and its ``Targets``, for the rows to train on.
    source: Source
    rows: Array
    statistics: TargetStatistics | None


def share_of(
    data: LabeledDataset, network: int, rows: Array, earlier: TargetStatistics | None
) -> Share:
    """Return the source of a network's training rows, with its target statistics."""
    targets, keys = data.targets, data.encoding.keys
    if not len(keys.fields):
        return Share(
            data.source.map(lambda b, some: (b, targets.take(some))), rows, None
        )
    own, outputs, folds = targets.take(rows), data.outputs, data.folds(N_FOLDS, network)
    statistics = TargetStatistics.learn(
        len(keys.known) + 1,
        data.keys[rows],
        folds[rows],
        own.matrix(outputs.width)[:, outputs.distinct_outputs],
        own.weights if len(own.weights) else np.ones(len(rows)),
        earlier,
        data.is_stream,
    )
    tables = statistics.cross_fitted()

    def examples(block: Block, some: Array) -> tuple[Block, object]:
        values = tables[folds[some, None], block.keys].reshape(len(block.keys), -1)
        return block._replace(statistics=values), targets.take(some)

    return Share(
        data.source.map(examples, tables.shape[2] * len(keys.fields)), rows, statistics
    )


def new_member(
    architecture: Architecture,
    pretrained: Pretrained,
    data: LabeledDataset,
    network: int,
    share: Share,
    is_screened: bool,
) -> Member:
    """Return a network that has pre-trained layers below and random ones above."""
    inputs, known, layers = architecture.inputs, pretrained.layers[network], []
    label_free = _label_free(data.encoding.inputs.n_dense, architecture)
    rng = np.random.default_rng([data.seed, network, initial.WEIGHTS])
    widths, activation = architecture.widths, architecture.activation
    for depth, (n_below, width) in enumerate(
        zip((0, *widths), widths[:-1], strict=False)
    ):
        reads_x = not depth or architecture.concatenates
        if depth < len(known) and not (reads_x and len(label_free) < inputs.width):
            layer = known[depth]
        elif not reads_x:
            layer = initial.random_layer(n_below, width, GAINS[activation], rng)
        else:
            layer = initial.random_reader(n_below, inputs, width, activation, rng)
            if depth < len(known):
                layer.weights[
                    rng.random(layer.weights.shape, "f4")
                    < pretrained.zero_shares[depth]
                ] = 0
                layer = _inserted(known[depth], layer, label_free, inputs.width)
        layers.append(layer)
    layers.append(
        initial.random_layer(widths[-2], widths[-1], initial.OUTPUT_GAIN, rng)
    )
    layers[-1].bias[:] = data.outputs.prior_scores()
    log_scales: Array | float = 0.0
    if architecture.is_scaled and is_screened:
        log_scales = data.remembered(
            ("screening", network, len(share.rows)),
            lambda: initial_log_scales(inputs, share.source, share.rows, widths[-1]),
        )
    state = State.of(architecture.pack(layers, log_scales), sum(widths[:-1]))
    sizes = [layer.weights.size for layer in layers[:-1]]
    if n_zeros := sum(map(np.multiply, pretrained.zero_shares, sizes, strict=False)):
        zero_share = round(n_zeros / sum(sizes), 12)
        state = prune(architecture, state, zero_share, zero_share)
    return Member(state, share.statistics)


def _label_free(n_numbers: int, architecture: Architecture) -> Array:
    """Return the positions of the inputs that aren't target statistics."""
    inputs = architecture.inputs
    return np.append(np.arange(n_numbers), np.arange(inputs.n_dense, inputs.width))


def _inserted(old: Layer, new: Layer, positions: Array, width: int) -> Layer:
    """Write a layer into one with ``width`` inputs from x, its own at ``positions``."""
    n_below = len(new.weights) - width
    new.weights[np.append(np.arange(n_below), n_below + positions)] = old.weights
    return Layer(new.weights, old.bias)


def _start_as_unseen(old: Encoding, new: Encoding, lookups: Array) -> None:
    """Give each new category the weights that it had while it was an unseen one."""
    starts = len(new.numbers.fields) * new.numbers.is_sparse + new.categories.starts
    for start, stop, shares in zip(
        starts, starts[1:], old.categories.unseen_shares, strict=False
    ):
        first_new = start + len(shares)
        lookups[first_new:stop] = shares @ lookups[start:first_new]


def resumed_state(
    model: Ensemble, network: int, architecture: Architecture, data: LabeledDataset
) -> State:
    """Return a copy of a network's state, widened for any new inputs."""
    state, old = model.members[network].state, model.architecture
    if old.sections == architecture.sections:
        return state.copy()
    positions = model.encoding.positions_in(data.encoding)
    positions = _label_free(data.encoding.inputs.n_dense, architecture)[positions]
    n_numbers = model.encoding.inputs.n_dense
    statistics = np.arange(data.encoding.inputs.n_dense, architecture.inputs.n_dense)
    positions = np.insert(positions, n_numbers, statistics)

    def widened(flat: Array, fill: float = 0.0, scale_fill: float = 0.0) -> Array:
        layers: Sequence[Layer] = old.unpack(flat)
        layers = [
            _inserted(
                layer,
                Layer(np.full((n, len(layer.bias)), fill, "f4"), layer.bias),
                positions,
                architecture.inputs.width,
            )
            if n > len(layer.weights)
            else layer
            for layer, n in zip(layers, architecture.fan_ins, strict=True)
        ]
        wider = architecture.pack(layers, scale_fill)
        if old.is_scaled:
            groups = architecture.inputs.groups[positions]
            architecture.log_scales(wider)[groups] = old.log_scales(flat)[
                old.inputs.groups
            ]
        return wider

    typical = 0.0
    if old.is_scaled:
        # New scales at the root mean square leave the old ones as they are.
        scale = inference.prepared(old, state.parameters).scales[0]
        typical = old.log_scales(state.parameters)[0] - np.log(scale) / SCALE_SPEED
    mask = state.mask
    if len(mask):
        flags = np.pad(mask, (0, old.sections.total - len(mask))).astype(np.float32)
        mask = widened(flags, 1.0)[: architecture.sections.hidden_weights] > 0
    parameters = widened(state.parameters, 0.0, typical)
    lookups = architecture.input_weights(parameters)[2]
    _start_as_unseen(model.encoding, data.encoding, lookups)
    parameters[: len(mask)] *= mask
    return State(
        parameters,
        widened(state.first_moment),
        widened(state.second_moment),
        mask,
        *map(np.array, state[4:]),
    )
