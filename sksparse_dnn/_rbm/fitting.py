"""Training an RBM of its own, on all the fields of a table."""

from copy import replace
from operator import itemgetter
from typing import Any

import numpy as np

from .._core.arrays import Array, aligned, aligned_copy
from .._core.equations.activations import LOGISTIC
from .._core.equations.gibbs import Machine
from .._core.equations.noise import make_key
from .._core.equations.visible_units import Units
from .._core.rows import Source
from .._core.training.loop import MachineTrainer
from .._core.training.state import State
from .._fitting import initial
from .._fitting.failures import check_divergence, refuse_oversized
from .._fitting.monitor import Monitor, Phase, Training, run_in_rounds
from .._fitting.shape import Params
from .._table.dataset import Dataset
from .._threads import training_pool
from .marginals import learn_marginals
from .model import RBM
from .recipe import RBMRecipe
from .visible import VisibleLayer


def _source(data: Dataset, visible: VisibleLayer) -> Source:
    """Return a source of the visible units' values, the rows' weights and the gaps."""

    def read(some: Any) -> tuple[Array, Array, Array]:
        rows = data.rows[some]
        values = visible.values(data.fields, rows, np.float32)
        weights = np.empty(0, "f4") if data.weights is None else data.weights[some]
        if visible.has_seen_gaps and (gaps := visible.gaps(data.fields, rows)).any():
            return values, weights, gaps
        return values, weights, np.empty((len(rows), 0), bool)

    return Source(read, data.n_rows, visible.width).cached()


def _units(visible: VisibleLayer, source: Source, earlier: RBM | None) -> Units:
    """Return visible units whose ranges cover the rows and the ``earlier`` ranges."""
    n = len(visible.scaled_fields)
    # Each column holds a number's lowest, highest, and any value between those.
    seen = np.full((3, n), np.nan)
    if earlier is not None:
        low, high, is_two_point, *_ = earlier.units
        middle = np.where(is_two_point, np.nan, low / 2 + high / 2)
        positions = visible.fields.searchsorted(earlier.visible.scaled_fields)
        seen[:, positions] = low, high, middle
    for (values, _, gaps), at in source.blocks(np.arange(source.n_rows)) if n else ():
        values = values[at, :n]
        if gaps.size:
            values[gaps[at, :n]] = np.nan
        values = np.vstack([seen, values])
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        inner = np.where((low < values) & (values < high), values, np.nan)
        seen = np.array([low, high, np.fmax.reduce(inner)])
    low, high = np.where(np.isnan(seen[:2]), 0, seen[:2])
    return visible.units(low, high, np.isnan(seen[2]))


def _first_state(
    recipe: RBMRecipe, data: Dataset, source: Source, units: Units
) -> State:
    """Return a random machine whose visible units have about the rows' means."""
    probe = np.arange(0, data.n_rows, data.n_rows // 256 + 1)
    total = sum(values[at].sum(axis=0) for (values, *_), at in source.blocks(probe))
    means = np.asarray(total) / len(probe)
    n = len(units.low)
    rng = np.random.default_rng([data.seed, initial.WEIGHTS])
    flat = initial.random_machine(
        means, recipe.n_hidden, False, LOGISTIC, recipe.stage, False, rng
    )
    bias = flat[len(flat) - len(means) :]
    bias[:n] = np.where(units.is_two_point, (units.low + units.high) / 2, means[:n])
    for group, _ in units.groups:
        bias[group] = np.log(means[group] + 0.5 / len(probe))
    flat = aligned_copy(np.pad(flat, (0, n)))
    return State.of(flat, recipe.n_hidden)


def _resumed_state(model: RBM, visible: VisibleLayer) -> State:
    """Return a copy of an RBM's state, with zero weights for any new units."""
    state = model.state.copy()
    if visible.width == model.visible.width:
        return state
    positions = model.visible.positions_in(visible)
    n_scaled = len(visible.scaled_fields)
    size = (visible.width + 1) * (model.n_hidden + 1) - 1 + n_scaled

    def widened(flat: Array) -> Array:
        wider = aligned((size,), np.float32, np.zeros)
        old = model.machine(np.float32).on(flat)
        new = Machine.of(wider, model.n_hidden, old.is_gaussian, n_scaled=n_scaled)
        new.weights[:, positions] = old.weights
        new.visible_bias[positions] = old.visible_bias
        new.hidden_bias[:] = old.hidden_bias
        new.log_precisions[positions[: len(old.log_precisions)]] = old.log_precisions
        return wider

    return State._make([*map(widened, state[:3]), *state[3:]])


class _MachinePhase(Phase):
    """The one stage of an RBM's training, which may be stopped after any epoch."""

    def __init__(self, trainer: MachineTrainer, start: RBM) -> None:
        super().__init__("RBM", trainer)
        self._start = start

    def model(self, state: State) -> RBM:
        """Return the model that has a state, and the losses so far."""
        curve = [*self._start.loss_curve, *self.trainer.losses]
        return replace(self._start, state=state, loss_curve=curve)

    def snapshot(self) -> RBM:
        return self.model(self.trainer.state.copy())

    def training(self) -> Training[RBM]:
        """Return a training that has no other phase."""
        yield self
        return self.model(self.trainer.state)


def train_rbm(
    params: Params, fixed: Params, earlier: RBM | None, data: Dataset, monitor: Monitor
) -> RBM:
    """Train a new RBM, or go on from an ``earlier`` one."""
    visible = VisibleLayer(data.layout, earlier.flagged_categories if earlier else ())
    provenance = earlier.provenance if earlier else None
    recipe = RBMRecipe.of(params, data, visible, provenance, fixed)
    n_weights = visible.width * recipe.n_hidden
    n_rows = min(recipe.stage.plan.batch_size, data.n_rows)
    n_responses = n_rows * (visible.width + recipe.n_hidden)
    refuse_oversized(n_weights, n_responses, "n_components or batch_size")
    source = _source(data, visible)
    units = _units(visible, source, earlier)
    if earlier is None:
        state = _first_state(recipe, data, source, units)
    else:
        state = _resumed_state(earlier, visible)
        if earlier.provenance.settings["solver"] != params["solver"]:
            state.forget_moments()
    graded = visible.scaled_fields[~units.is_two_point]
    start = RBM(
        data.layout,
        recipe.provenance,
        state,
        units,
        earlier.loss_curve if earlier else [],
        learn_marginals(data, graded, earlier.marginals if earlier else {}),
        visible.flagged_categories,
    )
    with training_pool(None, 1, n_rows * n_weights) as pool:
        trainer = MachineTrainer(
            recipe.objective,
            start.machine(np.float32),
            recipe.stage.plan,
            state,
            source,
            np.arange(data.n_rows),
            make_key(data.seed, initial.BATCHES),
            units=units,
            n_threads=pool.n_blas_threads,
        )
        training = _MachinePhase(trainer, start).training()
        (model,) = run_in_rounds([training], monitor, pool, itemgetter(0))
    check_divergence(trainer, "Training", "learning_rate_init", recipe.stage.is_suspect)
    return model
