"""The states from which fine-tuning starts: a new one, or that of a fitted member."""

import numpy as np

from .._core.architecture import WIDE, Architecture
from .._core.arrays import Array, aligned
from .._core.equations.activations import GAINS
from .._core.training.pruning import prune
from .._core.training.state import State
from .._fitting import initial
from .._table.dataset import LabeledDataset
from .._table.layout import Layout
from .model import Member
from .pretraining import Pretrained


def new_state(
    architecture: Architecture,
    pretrained: Pretrained,
    priors: Array | float,
    data: LabeledDataset,
    member: int,
) -> State:
    """Return a network that has pre-trained layers below and random ones above."""
    rng = np.random.default_rng([data.seed, member, initial.WEIGHTS])
    widths, activation = architecture.widths, architecture.activation
    layers = [*pretrained.layers]
    for depth in range(len(layers), len(widths) - 1):
        n_below, width = (0, *widths)[depth : depth + 2]
        if depth and not architecture.concatenates:
            layer = initial.random_layer(n_below, width, GAINS[activation], rng)
        else:
            inputs = architecture.inputs
            layer = initial.random_reader(n_below, inputs, width, activation, rng)
        layers.append(layer)
    output = initial.random_layer(widths[-2], widths[-1], initial.OUTPUT_GAIN, rng)
    output.bias[:] = data.outputs.prior_scores()
    parameters = architecture.pack([*layers, output], pretrained.narrow_tables)
    architecture.scales(parameters)[1] = priors
    state = State.of(parameters, sum(widths[:-1]))
    sizes = [layer.weights.size for layer in layers]
    if n_zeros := sum(map(np.multiply, pretrained.zero_shares, sizes, strict=False)):
        zero_share = round(n_zeros / sum(sizes), 12)
        state = prune(architecture, state, zero_share, zero_share)
    return state


def resumed_state(
    member: Member, old_layout: Layout, layout: Layout, architecture: Architecture
) -> State:
    """Return a copy of a member's state that predicts the same on a grown layout."""
    state, old = member.state, member.architecture
    if old.sections == architecture.sections:
        return state.copy()
    inputs, shifts = architecture.inputs, old_layout.shifts_in(layout)
    spans = [
        slice(a, a + n) for a, n in zip(shifts, old.inputs.table_sizes, strict=True)
    ]
    rows = np.concatenate(
        [
            first + np.r_[span]
            for first, span in zip(inputs.table_starts, spans, strict=False)
        ]
    )
    places = inputs.places[rows]
    positions = np.r_[
        : old.inputs.n_dense,
        inputs.n_dense : inputs.n_values,
        places[places[:, 1] == WIDE, 0],
    ]

    def widened(flat: Array, fill: float = 0.0) -> Array:
        wider = aligned((architecture.sections.total,), flat.dtype)
        wider[:] = fill
        architecture.matrices(wider)[0][positions] = old.matrices(flat)[0]
        upper = flat[old.weight_starts[1] : old.sections.biases]
        wider[architecture.weight_starts[1] : architecture.sections.biases] = upper
        if old.is_scaled:
            architecture.scales(wider)[:, positions] = old.scales(flat)
        for table, span, own in zip(
            architecture.tables(wider), spans, old.tables(flat), strict=True
        ):
            table[span] = own
        return wider

    parameters, network = widened(state.parameters), member.network()
    if old.is_scaled:
        architecture.scales(parameters)[:] = 1
        architecture.scales(parameters)[:, positions] = old.scales(state.parameters)
    extended = old_layout.extended(
        network.architecture.tables(network.parameters), layout
    )
    for table, span, values in zip(
        architecture.tables(parameters), spans, extended, strict=True
    ):
        table[: span.start] = values[: span.start]
        table[span.stop :] = values[span.stop :]
    mask = state.mask
    if len(mask):
        flags = np.pad(mask, (0, old.sections.total - len(mask)))
        mask = widened(flags, True)[: architecture.sections.hidden_weights].copy()
    moments = widened(state.first_moment), widened(state.second_moment)
    return State(parameters, *moments, mask, *map(np.array, state[4:]))
