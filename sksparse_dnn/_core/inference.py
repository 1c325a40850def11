"""Running a network whose weights are fixed."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from .architecture import Architecture
from .arrays import Array, aligned, integer
from .compiling import entry_point
from .equations.activations import activate
from .equations.first_layer import prepare, write_inputs
from .equations.losses import LOGISTIC_SQUARED, PINBALL, Loss, link, pinball
from .equations.propagation import Dropout, forward
from .equations.workspace import Forward, Network
from .objectives.supervised import Targets, weight_of, write_target
from .products import add_rows, add_scaled, fill
from .rows import Block

#: The ``link`` that leaves scores, or hidden responses, as they are.
IDENTITY = PINBALL
_BATCH_ROWS = 256
#: A pruned network reads this many rows at once; they must stay in cache.
_PRUNED_ROWS = 64


@entry_point
def _prepare(network: Network, parameters: Array) -> None:
    prepare(network)


def folded(
    architecture: Architecture, parameters: Array, dtype: DTypeLike = np.float32
) -> Network:
    """Return a copy of a network that is ready to run, with no scales of its own."""
    plain, sections = architecture, architecture.sections
    if architecture.is_scaled:
        plain = architecture.with_inputs(architecture.inputs, scaled=False)
    flat = aligned((plain.sections.total,), dtype)
    flat[: sections.biases] = parameters[: sections.biases]
    flat[sections.biases :] = parameters[sections.priors :]
    if architecture.is_scaled:
        plain.matrices(flat)[0] *= architecture.scales(parameters).prod(0)[:, None]
    return Network.of(plain, flat)


def refreshed(network: Network) -> Network:
    """Make a network ready to run after its parameters have changed."""
    _prepare(network, network.parameters)
    return network


@entry_point
def _add_outputs(
    network: Network,
    block: Block,
    rows: Array,
    first: int,
    kind: int,
    share: float,
    work: Forward,
    out: Array,
) -> None:
    size, last = len(work.inputs), first + out.shape[1]
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        forward(network, block, some, Dropout(0.0, 0.0), integer(0), work)
        for i in range(len(some)):
            link(kind, work.responses[i, first:last])
            factor = out.dtype.type(share)
            add_scaled(factor, work.responses[i, first:last], out[start + i])


def forward_buffers(
    architecture: Architecture, n_rows: int, dtype: DTypeLike
) -> Forward:
    """Return the buffers with which to run a network on some rows."""
    return Forward.of(architecture, min(max(n_rows, 1), _BATCH_ROWS), dtype)


def add_outputs(
    network: Network,
    block: Block,
    rows: Array,
    kind: int,
    share: float,
    work: Forward,
    out: Array,
) -> None:
    """Add a ``share`` of the outputs for some rows, after the link of a loss's kind."""
    first = int(network.architecture.unit_starts[-2])
    _add_outputs(network, block, rows, first, kind, share, work, out)


def outputs(network: Network, block: Block, rows: Array, kind: int = IDENTITY) -> Array:
    """Return the outputs for some rows, after the link of a loss's kind."""
    architecture, dtype = network.architecture, network.parameters.dtype
    out = np.zeros((len(rows), architecture.widths[-1]), dtype)
    work = forward_buffers(architecture, len(rows), dtype)
    add_outputs(network, block, rows, kind, 1.0, work, out)
    return out


def responses(network: Network, block: Block, rows: Array) -> list[Array]:
    """Return each hidden layer's responses to some rows."""
    architecture, dtype = network.architecture, network.parameters.dtype
    starts = architecture.unit_starts.tolist()
    out = np.zeros((len(rows), starts[-2]), dtype)
    work = forward_buffers(architecture, len(rows), dtype)
    _add_outputs(network, block, rows, 0, IDENTITY, 1.0, work, out)
    return [out[:, a:b] for a, b in pairwise(starts[:-1])]


@entry_point
def measure(
    loss: Loss, predictions: Array, targets: Targets, rows: Array, y: Array
) -> tuple[float, float]:
    """Return the weighted sums of some rows' errors and of their hits.

    The error is the pinball loss for quantiles, and otherwise the squared error. On
    probabilities that is the better guide to the epoch: log-loss turns up at the first
    overconfidence, while accuracy still rises. A hit is a right class, or for a
    regressor minus the squared error. ``y`` is room for one row's targets.
    """
    errors, hits = 0.0, 0.0
    for i in range(len(rows)):
        row, p, error, squared, best, n_wrong = rows[i], predictions[i], 0.0, 0.0, 0, 0
        write_target(targets, row, y)
        for j in range(len(p)):
            if loss.kind != PINBALL or loss.levels[j] == loss.middle:
                squared += (p[j] - y[j]) * (p[j] - y[j])
            if loss.kind == PINBALL:
                error += pinball(p[j] - y[j], loss.levels[j])
            best = j if p[j] > p[best] else best
            n_wrong += (p[j] > 0.5) != (y[j] > 0.5)
        hit = 1.0 * (y[best] == 1 if len(targets.classes) else n_wrong == 0)
        weight = weight_of(targets.weights, row) * weight_of(targets.loss_weights, row)
        errors += weight * (error if loss.kind == PINBALL else squared)
        hits += weight * (hit if loss.kind <= LOGISTIC_SQUARED else -squared)
    return errors, hits


def written_out(network: Network, block: Block) -> Array:
    """Return rows with a column for each input of a network that has no scales."""
    architecture, dtype = network.architecture, block.dense.dtype
    if architecture.inputs.width == architecture.inputs.n_dense:
        return block.dense
    out = np.zeros((len(block.dense), architecture.inputs.width), dtype)
    write_inputs(network, block, forward_buffers(architecture, 1, dtype), out)
    return out


class PrunedNetwork(NamedTuple):
    """A network that keeps only the weights, units and inputs that reach an output.

    Its nodes are those inputs and then those units. Each unit's weights are a row of a
    CSR matrix over the nodes, and are applied to many rows of X at once.
    """

    inputs: Array
    starts: Array
    nodes: Array
    weights: Array
    biases: Array
    activation: int

    @classmethod
    def of(cls, architecture: Architecture, parameters: Array) -> Self:
        """Compact a network without input scales."""
        n_inputs, starts = architecture.inputs.width, architecture.unit_starts
        layers, rows = architecture.unpack(parameters), []
        is_needed = np.zeros(n_inputs + starts[-1], bool)
        is_needed[n_inputs + starts[-2] :] = True
        for depth in reversed(range(len(layers))):
            weights = layers[depth].weights
            below = np.arange(starts[max(depth - 1, 0)], starts[depth]) + n_inputs
            nodes = np.append(below, np.arange(len(weights) - len(below)))
            units = is_needed[n_inputs + starts[depth] : n_inputs + starts[depth + 1]]
            kept = sparse.csr_array(weights.T[units])
            is_needed[nodes[kept.indices]] = True
            rows.append((np.diff(kept.indptr), nodes[kept.indices], kept.data))
        sizes, nodes, weights = map(np.concatenate, zip(*rows[::-1], strict=True))
        biases = np.concatenate([layer.bias for layer in layers])
        return cls(
            np.flatnonzero(is_needed[:n_inputs]),
            np.append(0, np.cumsum(sizes, dtype=np.int64)),
            (np.cumsum(is_needed) - 1)[nodes].astype(np.int32),
            weights,
            biases[is_needed[n_inputs:]],
            architecture.activation,
        )

    def add_outputs(self, x: Array, kind: int, share: float, out: Array) -> None:
        """Add a ``share`` of the outputs for rows that are ``written_out``."""
        values = aligned((len(self.inputs) + len(self.biases), _PRUNED_ROWS), x.dtype)
        _add_pruned_outputs(self, x, kind, share, values, out[0].copy(), out)


@entry_point
def _add_pruned_outputs(
    network: PrunedNetwork,
    x: Array,
    kind: int,
    share: float,
    values: Array,
    scores: Array,
    out: Array,
) -> None:
    inputs, size = network.inputs, values.shape[1]
    first_output = len(values) - len(scores)
    for start in range(0, len(x), size):
        rows = x[start : start + size]
        for node in range(len(inputs)):
            column, value = rows[:, inputs[node]], values[node]
            for i in range(len(rows)):
                value[i] = column[i]
        for unit in range(len(network.biases)):
            first, last = network.starts[unit], network.starts[unit + 1]
            z = values[len(inputs) + unit, : len(rows)]
            fill(z, network.biases[unit])
            nodes, weights = network.nodes[first:last], network.weights[first:last]
            add_rows(nodes, weights, values, integer(0), z)
            if len(inputs) + unit < first_output:
                activate(network.activation, z)
        for i in range(len(rows)):
            for j in range(len(scores)):
                scores[j] = values[first_output + j, i]
            link(kind, scores)
            add_scaled(out.dtype.type(share), scores, out[start + i])
