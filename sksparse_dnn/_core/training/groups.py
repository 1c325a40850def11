"""The groups of parameters, each with its own rule, rate and decay."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..architecture import Architecture
from ..arrays import Array, aligned
from .optimizers import MUON, SGD, Optimizer

_GROUP = np.dtype(
    [(name, "i8") for name in ("start", "stop", "width")]
    + [(name, "f8") for name in ("rate", "decay", "l2", "l1")]
)
NO_BASES = np.empty((0, 0, 0), np.float32)
#: Adam's rate beside Muon, as a share of Muon's.
_BESIDE_MUON = 0.3125
#: The decay, per unit of the rate, of what is not a hidden matrix.
_OUTPUT_DECAY, _WIDE_DECAY, _SCALE_DECAY, _BASIS_DECAY, _LOOKUP_DECAY = (
    0.15,
    0.1,
    0.02,
    0.2,
    0.1,
)


class Groups(NamedTuple):
    """A network's groups, by the way in which they are updated."""

    entries: Array
    matrices: Array
    tables: Array
    #: Of shape (tables, rows, functions). A table uses as much of it as it needs.
    bases: Array
    room: Array


def _group(
    start: int,
    stop: int,
    rate: float,
    decay: float = 0.0,
    l2: float = 0.0,
    l1: float = 0.0,
    width: int = 0,
) -> tuple[Any, ...]:
    return start, stop, width, rate, decay, l2, l1


def _array(groups: list[tuple[Any, ...]]) -> Array:
    return np.array([group for group in groups if group[0] < group[1]], _GROUP)


def machine_groups(optimizer: Optimizer, n_weights: int, n_parameters: int) -> Array:
    """Return the groups of an RBM: its weights, and the rest."""
    rate, penalties = optimizer.learning_rate, (optimizer.l2, optimizer.l1)
    weights = _group(0, n_weights, rate, optimizer.decay, *penalties)
    return _array([weights, _group(n_weights, n_parameters, rate)])


def network_groups(
    optimizer: Optimizer, architecture: Architecture, bases: Array
) -> Groups:
    """Return the groups of a network, whose first narrow tables have ``bases``."""
    inputs, sections = architecture.inputs, architecture.sections
    is_muon = optimizer.solver == MUON
    rate = optimizer.learning_rate * (_BESIDE_MUON if is_muon else 1)
    decay, l2, l1 = optimizer.decay, optimizer.l2, optimizer.l1
    n_readers, starts = architecture.n_readers, architecture.weight_starts.tolist()
    first_wide = inputs.n_values * n_readers
    spans = [(0, first_wide), *pairwise(starts[1:-1])]
    widths = [n_readers, *architecture.widths[1:-1]]
    hidden = [
        _group(*span, optimizer.learning_rate, decay, l2, l1, width * is_muon)
        for span, width in zip(spans, widths, strict=True)
    ]
    wide_decay = _WIDE_DECAY if is_muon else decay
    output = (0.4 * rate, _OUTPUT_DECAY) if is_muon else (rate, decay)
    first_wide_scale = min(sections.biases + inputs.n_values, sections.scales)
    entries = [
        *([] if is_muon else hidden),
        _group(first_wide, starts[1], rate, wide_decay, l2, l1, n_readers),
        _group(sections.hidden_weights, sections.weights, *output, l2),
        _group(sections.weights, sections.biases, rate),
        _group(sections.biases, first_wide_scale, 2 * rate, _SCALE_DECAY),
        _group(first_wide_scale, sections.scales, 2 * rate, _SCALE_DECAY, width=1),
    ]
    # Unlike Adam's, SGD's step would grow with the number of a basis's functions.
    basis_rate = rate * optimizer.basis_rate
    basis_rate /= max(bases.shape[2], 1) if optimizer.solver == SGD else 1
    tables, start = [], sections.priors
    for size, width in zip(
        inputs.table_sizes[: len(bases)], inputs.table_widths, strict=False
    ):
        stop = start + size * width
        tables.append(_group(start, stop, basis_rate, _BASIS_DECAY, width=width))
        start = stop
    factor = optimizer.lookup_rate
    entries.append(_group(start, sections.total, rate * factor, _LOOKUP_DECAY / factor))
    matrices = _array(hidden if is_muon else [])
    sizes = matrices["stop"] - matrices["start"]
    n_values = 2 * bases.shape[2] * int(inputs.table_widths.max(initial=0))
    room = aligned((max(5 * int(sizes.max(initial=0)), n_values),), bases.dtype)
    return Groups(_array(entries), matrices, _array(tables), bases, room)
