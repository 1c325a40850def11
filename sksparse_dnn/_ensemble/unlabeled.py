"""Learning from unlabelled rows, by virtual adversarial training.

A network's prediction for a row is the row's pseudo-label. The network is trained to
predict it for a slightly perturbed copy of the row too, which pushes its decision
boundaries out of the regions where rows are dense.
"""

import numpy as np
from sklearn.metrics import pairwise_distances

from .._core import inference
from .._core.arrays import Array
from .._core.equations.losses import SOFTMAX
from .._core.equations.workspace import Backward, Network
from .._core.objectives.adversarial import perturb
from .._core.objectives.supervised import Targets
from .._core.rows import Block, Source
from .._fitting import initial
from .._table.dataset import LabeledDataset
from .model import Member

#: This share of the rows of a batch have labels.
_LABELED_SHARE = 0.25
#: Perturbations and pseudo-labels are computed for this many batches at a time.
BATCHES_PER_CALL = 4
_MAX_EPOCH_ROWS = 50_000
_N_NEIGHBOURS = 1000
#: The adversarial step, as a share of the distance to a row's nearest neighbour.
_ADVERSARIAL_STEP = 0.25
#: Predicted probabilities are raised to this power to make the pseudo-labels.
_SHARPNESS = 1.1


def neighbour_distance(data: LabeledDataset) -> float:
    """Return the typical distance from a row's numbers to those of the nearest row."""
    assert data.unlabeled is not None
    n_rows = data.unlabeled.n_rows
    rng = np.random.default_rng([data.seed, initial.SAMPLE])
    rows = np.sort(rng.choice(n_rows, min(n_rows, _N_NEIGHBOURS), replace=False))
    numbers = data.unlabeled.read(rows).dense
    if not numbers.size or n_rows < 2:
        return 0.0
    return float(np.median(np.partition(pairwise_distances(numbers), 1)[:, 1]))


class MixedRows(Source):
    """Draws labelled and unlabelled rows, perturbs them, and adds pseudo-labels."""

    def __init__(
        self,
        data: LabeledDataset,
        labeled: Source,
        rows: Array,
        member: Member,
        index: int,
    ) -> None:
        assert data.unlabeled is not None
        n_rows = min(data.unlabeled.n_rows, _MAX_EPOCH_ROWS)
        n_rows = max(round(n_rows / (1 - _LABELED_SHARE)), 2)
        super().__init__(self._draw, n_rows, labeled.values_per_row)
        self._labeled = labeled
        self._rows = rows
        self._numbers = data.layout.numbers
        self._unlabeled = data.unlabeled
        architecture = member.architecture
        self._network = Network.of(architecture, member.state.parameters)
        self._work = inference.forward_buffers(architecture, n_rows, np.float32)
        self._back = Backward.of(architecture, len(self._work.inputs), np.float32)
        self._rng = np.random.default_rng([data.seed, index, initial.UNLABELED])
        self._kind, self._width = data.outputs.loss.kind, data.outputs.width
        distance = data.remembered("distance", lambda: neighbour_distance(data))
        self._distances = _ADVERSARIAL_STEP * distance, distance
        own = data.targets.take(rows)
        self._class_shares = np.average(own.matrix(self._width), 0, own.total_weights())

    def locate(self, rows: Array) -> tuple[tuple[Block, Targets], Array]:
        return self._draw(rows), self._rng.permutation(len(rows))

    def _draw(self, rows: Array) -> tuple[Block, Targets]:
        n_labeled = max(round(_LABELED_SHARE * len(rows)), 1)
        n_others, rng = max(len(rows) - n_labeled, 1), self._rng
        some = np.sort(rng.choice(self._rows, n_labeled))
        (labeled, targets), at = self._labeled.locate(some)
        targets = targets.take(at)
        others, at_others = self._unlabeled.locate(
            np.sort(rng.integers(self._unlabeled.n_rows, size=n_others))
        )
        block = labeled.take(at).followed_by(others.take(at_others))
        values = np.empty((n_labeled + n_others, self._width), np.float32)
        rest = self._kind, self._distances, int(rng.integers(2**62))
        buffers = self._work, self._back, values
        perturb(self._network, block, np.arange(len(values)), *rest, *buffers)
        self._numbers.relocate(block)
        values[:n_labeled] = targets.matrix(self._width)
        if self._kind == SOFTMAX:
            values[n_labeled:] = _sharpened(values[n_labeled:], self._class_shares)
        weights = np.append(targets.total_weights(), np.ones(n_others))
        return block, Targets.of(values, loss_weights=weights)


def _sharpened(probabilities: Array, class_shares: Array) -> Array:
    """Make predictions more certain, while keeping each class near its share."""
    targets = probabilities.astype(float) ** _SHARPNESS + 1e-12
    targets /= targets.sum(axis=1, keepdims=True)
    targets *= class_shares / targets.mean(axis=0)
    return targets / targets.sum(axis=1, keepdims=True)
