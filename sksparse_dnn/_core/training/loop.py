"""The one epoch loop, for RBMs, autoencoders and fine-tuning alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import inference
from ..architecture import Architecture
from ..arrays import BLOCK_ELEMENTS, Array, aligned, boolean
from ..compiling import entry_point
from ..equations.centring import Centres, shift_biases
from ..equations.gibbs import Machine, responses
from ..equations.noise import Key, branch, shuffle
from ..equations.visible_units import MAX_LOG_PRECISION, Units
from ..equations.workspace import Network
from ..objectives.contrastive_divergence import (
    ContrastiveDivergence,
    Phases,
    contrastive_gradient,
    draw_gaps,
)
from ..objectives.supervised import (
    Supervised,
    Targets,
    Workspace,
    supervised_gradient,
    weight_of,
)
from ..rows import Block, Source
from .averaging import NO_AVERAGE, Average, update_average
from .groups import NO_BASES, Groups, machine_groups, network_groups
from .optimizers import SGD, Optimizer, next_pace, update_entries, update_matrices
from .state import EPOCH, STEP, State

#: Compiled code ignores Ctrl-C, so it returns after about this many multiplications.
_WORK_PER_CALL = 1e9
#: Updating a parameter costs about as much as passing this many rows over it.
_UPDATE_ROWS = 16
#: An RBM's units are centred on their means over this many rows.
_CENTRING_ROWS = 128


class Plan(NamedTuple):
    """How a stage of training runs."""

    optimizer: Optimizer
    batch_size: int
    n_epochs: int


class _Batches(NamedTuple):
    """Some consecutive batches of an epoch."""

    rows: Array
    #: Where each batch starts among the rows, and where the last one ends.
    edges: Array
    #: The steps of this stage before the first batch, and in all.
    n_done: int
    n_steps: int
    key: Key
    #: Receives the loss of each batch.
    losses: Array


@entry_point
def _network_steps(
    objective: Supervised,
    optimizer: Optimizer,
    groups: Groups,
    network: Network,
    block: Block,
    targets: Targets,
    batches: _Batches,
    state: State,
    average: Average,
    work: Workspace,
) -> None:
    gradient = work.gradient
    for batch in range(len(batches.edges) - 1):
        rows = batches.rows[batches.edges[batch] : batches.edges[batch + 1]]
        key, n_done = branch(batches.key, state.clock[STEP]), batches.n_done + batch
        batches.losses[batch] = supervised_gradient(
            objective, network, block, targets, rows, key, state.mean_activity, work
        )
        weight = 0.0
        for row in rows:
            weight += weight_of(targets.weights, row)
        pace = next_pace(optimizer, (n_done + 0.5) / batches.n_steps, weight, state)
        used = gradient.used[: gradient.used[-1]]
        update_entries(pace, groups.entries, used, gradient.values, state)
        update_matrices(pace, groups, gradient.values, state)
        update_average(average, state.parameters, batches.n_steps - n_done - 1)


@entry_point
def _machine_steps(
    objective: ContrastiveDivergence,
    optimizer: Optimizer,
    machine: Machine,
    units: Units | None,
    centres: Centres,
    groups: Array,
    values: Array,
    weights: Array,
    gaps: Any,
    batches: _Batches,
    state: State,
    work: Phases,
    gradient: Machine,
    flat_gradient: Array,
) -> None:
    for batch in range(len(batches.edges) - 1):
        rows = batches.rows[batches.edges[batch] : batches.edges[batch + 1]]
        key = branch(batches.key, state.clock[STEP])
        if units is not None:
            draw_gaps(machine, units, values, gaps, rows, key, work)
        batches.losses[batch] = contrastive_gradient(
            objective,
            machine,
            units,
            centres,
            values,
            weights,
            rows,
            key,
            state.mean_activity,
            state.chains,
            work,
            gradient,
        )
        progress = (batches.n_done + batch + 0.5) / batches.n_steps
        if units is not None:
            shift_biases(machine, centres, boolean(True))
        pace = next_pace(optimizer, progress, np.inf, state)
        update_entries(pace, groups, rows[:0], flat_gradient, state)
        if units is not None:
            shift_biases(machine, centres, boolean(False))
            for j in range(len(machine.log_precisions)):
                size = min(machine.log_precisions[j], MAX_LOG_PRECISION)
                machine.log_precisions[j] = max(size, -2 * MAX_LOG_PRECISION)


class Trainer(ABC):
    """Trains one model on some ``rows`` of a source, an epoch at a time.

    Batch sizes differ by one row at most: a tiny last batch would take a noisy step.
    """

    def __init__(
        self, plan: Plan, state: State, source: Source, rows: Array, key: Key
    ) -> None:
        self.plan, self.state, self.losses = plan, state, list[float]()
        self._source, self._rows, self._key = source, rows, key
        self.n_batches = -(-len(rows) // plan.batch_size)
        self._edges = np.arange(self.n_batches + 1) * len(rows) // self.n_batches
        self._batch_size = -(-len(rows) // self.n_batches)
        self.batches_per_call = self.n_batches
        #: The loss before the first step.
        self.first_loss = np.nan

    def _limit_calls(self, work_per_row: float) -> None:
        """Keep each compiled call short, and the rows that it needs few."""
        most = _WORK_PER_CALL / (work_per_row * (self._batch_size + _UPDATE_ROWS))
        if self._source.whole is None:
            n_values = self._batch_size * self._source.values_per_row
            most = min(most, 2 * BLOCK_ELEMENTS / max(n_values, 1))
        self.batches_per_call = max(int(most), 1)

    @abstractmethod
    def _steps(self, rows: Array, schedule: Any) -> None:
        """Take a step for each batch of some rows.

        ``schedule`` holds the other fields of ``_Batches``.
        """

    @property
    @abstractmethod
    def responses(self) -> list[Array]:
        """Each hidden layer's responses to a recent batch."""

    def run_epoch(self, between_calls: Callable[[float], Any]) -> None:
        """Pass over the rows. ``between_calls`` is given the stage's progress."""
        order, losses = self._rows.copy(), np.empty(self.n_batches)
        shuffle(order, self._key, int(self.state.clock[EPOCH]))
        n_before = len(self.losses) * self.n_batches
        n_steps = self.plan.n_epochs * self.n_batches
        for first in range(0, self.n_batches, self.batches_per_call):
            edges = self._edges[first : first + self.batches_per_call + 1]
            rest = (
                edges - edges[0],
                n_before + first,
                n_steps,
                self._key,
                losses[first:],
            )
            self._steps(order[edges[0] : edges[-1]], rest)
            between_calls((n_before + first + len(edges) - 1) / n_steps)
        self.state.clock[EPOCH] += 1
        self.losses.append(float(losses.sum() / self.n_batches))
        self.first_loss = self.first_loss if n_before else losses[0]


class NetworkTrainer(Trainer):
    """Back-propagation. The source gives a ``Block`` and its ``Targets``."""

    def __init__(
        self,
        objective: Supervised,
        architecture: Architecture,
        *args: Any,
        bases: Array = NO_BASES,
    ) -> None:
        super().__init__(*args)
        self._groups = network_groups(self.plan.optimizer, architecture, bases)
        self.average = NO_AVERAGE
        self.objective = objective
        self._network = Network.of(architecture, self.state.parameters)
        self._work = Workspace.of(self._network, self._batch_size, objective.dropout)
        from_tables = self._source.values_per_row * architecture.n_readers
        self._limit_calls(architecture.work_per_row + from_tables)

    def _steps(self, rows: Array, schedule: Any) -> None:
        (block, targets), rows = self._source.locate(rows)
        self._last = block, rows[: self._batch_size]
        _network_steps(
            self.objective,
            self.plan.optimizer,
            self._groups,
            self._network,
            block,
            targets,
            _Batches(rows, *schedule),
            self.state,
            self.average,
            self._work,
        )

    @property
    def responses(self) -> list[Array]:
        return inference.responses(inference.refreshed(self._network), *self._last)


class MachineTrainer(Trainer):
    """Contrastive divergence. The source gives a matrix and its rows' weights.

    With ``units`` it also gives a mask of the gaps, which has no columns if none is.
    """

    def __init__(
        self,
        objective: ContrastiveDivergence,
        machine: Machine,
        *args: Any,
        units: Units | None = None,
        n_threads: int = 1,
    ) -> None:
        super().__init__(*args)
        self.objective, self.machine, self._units = objective, machine, units
        n_hidden, parameters = len(machine.hidden_bias), self.state.parameters
        if objective.persistent:
            n_new = max(self._batch_size - len(self.state.chains), 0)
            new = np.full((n_new, n_hidden), np.nan, parameters.dtype)
            self.state = self.state._replace(chains=np.vstack([self.state.chains, new]))
        self._groups = machine_groups(
            self.plan.optimizer, machine.weights.size, len(parameters)
        )
        self._work = Phases.of(machine, self._batch_size, n_threads)
        self._gradient = aligned(parameters.shape, parameters.dtype)
        self._limit_calls(machine.weights.size * (objective.n_steps + 1))

    def _steps(self, rows: Array, schedule: Any) -> None:
        (values, weights, *gaps), rows = self._source.locate(rows)
        machine = self.machine
        # SGD stays the textbook algorithm.
        is_centred = self._units is not None and self.plan.optimizer.solver != SGD
        _machine_steps(
            self.objective,
            self.plan.optimizer,
            machine,
            self._units,
            Centres.of(machine, values[rows[: _CENTRING_ROWS * is_centred]]),
            self._groups,
            values,
            weights,
            gaps[0] if gaps else None,
            _Batches(rows, *schedule),
            self.state,
            self._work,
            machine.on(self._gradient),
            self._gradient,
        )

    @property
    def responses(self) -> list[Array]:
        return [responses(self.machine, self._work.visible[: self._edges[1]])]
