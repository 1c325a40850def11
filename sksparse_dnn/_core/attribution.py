"""How the outputs of trained networks depend on their input columns."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .activations import ACTIVATIONS
from .arrays import Array, Matrix, blocks, dense
from .batches import BatchSource
from .layers import Layers
from .redundancy import share_among_stand_ins

N_ROWS = 256
#: Columns that don't vary in that sample are looked up in this many rows.
_N_RARE_ROWS = 2**14
#: Collective weights take a backward pass per output, on this many rows in all.
_N_PASSES = 1024


class Probe(NamedTuple):
    """A sample of encoded rows, with what attribution needs to know of them."""

    x: Matrix
    #: Of shape (encoded, rows or 1): how far each value is from its column's mean.
    deviations: Array
    #: The change in each encoded column per standard deviation of its original one.
    slopes: Array
    #: Of shape (original, encoded): 1 where a column was encoded from another.
    membership: Matrix
    #: The original columns that are dense numbers. They lead the encoded ones.
    numeric: Array

    @property
    def rows_differ(self) -> bool:
        """Whether a sound network would respond differently to some of the rows."""
        return bool((self.x[1:] != self.x[:-1]).sum())


def make_probe(
    source: BatchSource, origins: Array, n_columns: int, n_numeric: int, n_rows: int
) -> Probe:
    """Sample ``source``, whose column ``i`` was encoded from ``origins[i]``."""
    rng = np.random.default_rng(0)
    rows = rng.choice(source.n_rows, min(n_rows, source.n_rows), replace=False)
    x, encoded = source.read(rows), np.arange(source.width)
    membership = sparse.csr_array(
        (np.ones(source.width, np.float32), (origins, encoded)),
        shape=(n_columns, source.width),
    )
    # An original column is represented by the first column encoded from it.
    _, first, group = np.unique(origins, return_index=True, return_inverse=True)
    leader = first[group]
    is_leader = leader == encoded
    if source.is_sparse:
        # A sample would miss most columns, so take their spread from all rows.
        _, spread = _moments(source, encoded)
        return Probe(x, spread[:, None], spread * is_leader, membership, origins[:0])
    deviations = (x - x.mean(axis=0)).T
    covariance = (deviations * deviations[leader]).mean(axis=1)
    slopes = covariance / (np.sqrt(covariance[leader]) + 1e-30)
    missed = np.flatnonzero((x == x[0]).all(axis=0))
    if len(missed) and len(rows) < source.n_rows:
        # A rare flag may decide a lot. Its few rows hold half of its deviations.
        more = rng.permutation(source.n_rows)[:_N_RARE_ROWS]
        mean, spread = _moments(source.subset(more), missed, x[0, missed])
        deviations[missed] = -2 * mean[:, None]
        slopes[missed] = spread * is_leader[missed]
    return Probe(x, deviations, slopes, membership, origins[:n_numeric])


def _moments(
    source: BatchSource, columns: Array, origin: Array | None = None
) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of columns, less an ``origin``."""
    mean, square = np.zeros((2, len(columns)))
    for _, block in source.blocks():
        values = block if origin is None else block[:, columns] - origin
        mean += values.sum(axis=0) / source.n_rows
        square += (values * values).sum(axis=0) / source.n_rows
    return mean, np.sqrt((square - mean**2).clip(0)).astype(block.dtype)


def _residuals(
    layers: Layers, responses: list[Array], delta: Array
) -> list[tuple[Array, Array]]:
    """Back-propagate ``delta``; return the weights that read x, each with its own."""
    pairs = []
    for depth in reversed(range(len(responses))):
        delta = layers.weights[depth + 1][0] @ delta
        response = responses[depth][:, :, : delta.shape[2]]
        ACTIVATIONS[layers.activation].chain(response, delta, np.empty_like(delta))
        if depth == 0 or len(layers.weights[depth]) == 2:
            pairs.append((layers.weights[depth][-1], delta))
    return pairs


def attribute(layers: Layers, probe: Probe, centre: bool) -> tuple[Array, Array]:
    """Return the collective weights and each network's importances.

    Their shapes are (columns, outputs) and (K, columns). With ``centre``, each
    output is taken relative to the mean of all, as only that matters to a softmax.
    """
    responses = list(layers.responses(probe.x.T, -1))
    n_networks, n_outputs, _ = layers.biases[-1].shape
    n_rows, width = probe.x.shape

    n_used = min(n_rows, max(16, _N_PASSES // n_outputs))
    jacobian = np.empty((width, n_outputs))
    for output in range(n_outputs):
        delta = np.zeros((n_outputs, n_used), probe.x.dtype)
        delta[output] = 1
        jacobian[:, output] = sum(
            (weights @ residual.mean(axis=2, keepdims=True)).mean(axis=0)[:, 0]
            for weights, residual in _residuals(layers, responses, delta)
        )
    if centre:
        jacobian -= jacobian.mean(axis=1, keepdims=True)
    collective = probe.membership @ (jacobian * probe.slopes[:, None])

    # Random signs let one backward pass stand for all the outputs.
    directions = np.random.default_rng(0).choice([-1.0, 1.0], (n_outputs, n_rows))
    if centre:
        directions[0] = -directions[-1]
        directions -= directions.mean(axis=0)
    pairs = _residuals(layers, responses, directions.astype(probe.x.dtype))
    deviations = np.broadcast_to(probe.deviations, (width, n_rows))
    importances = np.zeros((n_networks, len(collective)))
    for rows in blocks(n_rows, width, min_rows=16):
        for member in range(n_networks):
            gradient = sum(w[member] @ delta[member][:, rows] for w, delta in pairs)
            effects = dense(probe.membership @ (gradient * deviations[:, rows]))
            importances[member] += np.abs(effects).sum(axis=1)
    importances[:, probe.numeric] = share_among_stand_ins(
        importances[:, probe.numeric], dense(probe.x[:, : len(probe.numeric)])
    )
    return collective, importances / (importances.sum(axis=1, keepdims=True) + 1e-300)
